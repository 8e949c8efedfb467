# expect: PROVED
# why: the sum between the passes makes every warp wait
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("threads/two_pass_norm_in_place@1.0")


@spec.node(
    "ref",
    inputs={"x": "fp16[M, N]"},
    outputs={"y": "fp16[M, N]"},
    dims={"M": (1, 4096), "N": (1, 4096)},
)
def ref(x):
    return x * torch.rsqrt((x * x).mean(1, True) + 1e-6)


@tfe.implements(
    "threads/two_pass_norm_in_place@1.0:ref", grid=("M",), bind={"X": "x -> y", "BLOCK": [64, 1024]}
)
@triton.jit
def kernel(X, stride, N, BLOCK: tl.constexpr):
    X += tl.program_id(0).to(tl.int64) * stride
    total = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, N, BLOCK):
        c = start + tl.arange(0, BLOCK)
        x = tl.load(X + c, mask=c < N, other=0.0).to(tl.float32)
        total += x * x
    scale = tl.rsqrt(tl.sum(total) / N + 1e-6)
    for start in range(0, N, BLOCK):
        c = start + tl.arange(0, BLOCK)
        tl.store(X + c, tl.load(X + c, mask=c < N).to(tl.float32) * scale, mask=c < N)
