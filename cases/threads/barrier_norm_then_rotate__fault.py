# expect: FAILED RACE
# why: the mirrored entries were stored by other warps, and no barrier waits for them
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/barrier_norm_then_rotate@1.0")


@spec.node(
    "ref", inputs={"x": "fp32[M, 4096]"}, outputs={"y": "fp32[M, 4096]"}, dims={"M": (1, 65536)}
)
def ref(x):
    x = x * torch.rsqrt((x * x).mean(1, True) + 1e-6)
    return x + x.flip(1)


@tfe.implements(
    "sound/barrier_norm_then_rotate@1.0:ref",
    grid=("M",),
    bind={"Tmp": tfe.scratch("fp32[M, 4096]")},
)
@triton.jit
def kernel(X, Y, Tmp):
    base, c = tl.program_id(0) * 4096, tl.arange(0, 4096)
    x = tl.load(X + base + c)
    x = x * tl.rsqrt(tl.sum(x * x) / 4096 + 1e-6)
    tl.store(Tmp + base + c, x)
    tl.store(Y + base + c, x + tl.load(Tmp + base + 4095 - c))
