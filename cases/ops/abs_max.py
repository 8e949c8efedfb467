# expect: PROVED
# why: an atomic max into zero, which is no larger than any magnitude
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/abs-max-0c6f@1.0")


@spec.node("abs_max", inputs={"x": "bf16[N]"}, outputs={"peak": "fp32[1]"}, dims={"N": (1, 2**30)})
def abs_max(x):
    return x.abs().amax(0, keepdim=True)


@tfe.implements(
    "ops/abs-max-0c6f@1.0:abs_max",
    grid=("cdiv(N, BLOCK)",),
    bind={"BLOCK": 1024},
    assume=["zeros(Peak)"],
)
@triton.jit
def abs_max_kernel(X, Peak, N, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(X + offs, mask=offs < N, other=0.0).to(tl.float32)
    tl.atomic_max(Peak, tl.max(tl.abs(x), axis=0))
