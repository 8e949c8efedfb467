# expect: FAILED PRECISION
# why: the fp16 running sum stalls at 2048
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/row-sum-half-b32e@1.0")


@spec.node(
    "row_sum",
    inputs={"x": "fp16[M, N]"},
    outputs={"y": "fp16[M]"},
    dims={"M": (1, 2**20), "N": (1, 2**20)},
)
def row_sum(x):
    return x.sum(-1)


@tfe.implements("ops/row-sum-half-b32e@1.0:row_sum", grid=("M",), bind={"BLOCK": 128})
@triton.jit
def row_sum_kernel(X, Y, stride_x, N, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    acc = tl.zeros([BLOCK], dtype=tl.float16)
    for start in range(0, N, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        acc += tl.load(X + row * stride_x + cols, mask=cols < N, other=0.0)
    tl.store(Y + row, tl.sum(acc, axis=0).to(Y.dtype.element_ty))
