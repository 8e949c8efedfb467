# expect: PROVED
# why: a block scan plus the total of the blocks before it
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/cumsum-efd2@1.0")


@spec.node(
    "cumsum",
    inputs={"x": "fp32[M, N]"},
    outputs={"y": "fp32[M, N]"},
    dims={"M": (1, 65536), "N": (1, 2**20)},
)
def cumsum(x):
    return x.cumsum(-1)


@tfe.implements("ops/cumsum-efd2@1.0:cumsum", grid=("M",), bind={"BLOCK": [64, 512]})
@triton.jit
def cumsum_kernel(X, Y, stride_x, stride_y, N, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    carry = 0.0
    for start in range(0, N, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(X + row * stride_x + cols, mask=cols < N, other=0.0)
        y = carry + tl.cumsum(x, axis=0)
        tl.store(Y + row * stride_y + cols, y.to(Y.dtype.element_ty), mask=cols < N)
        carry += tl.sum(x, axis=0)
