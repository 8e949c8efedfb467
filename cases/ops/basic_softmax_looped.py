# expect: PROVED
# why: three passes over the row: maximum, sum, normalise
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/softmax-looped-ac10@1.0")


@spec.node(
    "softmax",
    inputs={"x": "fp32[M, N]"},
    outputs={"y": "fp32[M, N]"},
    dims={"M": (1, 65536), "N": (1, 262144)},
)
def softmax(x):
    return torch.softmax(x, dim=1)


@tfe.implements("ops/softmax-looped-ac10@1.0:softmax", grid=("M",), bind={"BLOCK": 512})
@triton.jit
def softmax_looped_kernel(X, Y, N, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    X += row * N
    Y += row * N
    lanes = tl.arange(0, BLOCK)

    peak = tl.full([BLOCK], float("-inf"), dtype=tl.float32)
    for start in range(0, N, BLOCK):
        cols = start + lanes
        peak = tl.maximum(peak, tl.load(X + cols, mask=cols < N, other=float("-inf")))
    m = tl.max(peak, axis=0)

    partial = tl.zeros([BLOCK], dtype=tl.float32)
    for start in range(0, N, BLOCK):
        cols = start + lanes
        x = tl.load(X + cols, mask=cols < N)
        partial += tl.where(cols < N, tl.exp(x - m), 0.0)
    total = tl.sum(partial, axis=0)

    for start in range(0, N, BLOCK):
        cols = start + lanes
        y = tl.exp(tl.load(X + cols, mask=cols < N) - m) / total
        tl.store(Y + cols, y.to(Y.dtype.element_ty), mask=cols < N)
