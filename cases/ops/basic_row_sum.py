# expect: PROVED
# why: a vector accumulator over column blocks, with zeros in the masked lanes
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/row-sum-7610@1.0")


@spec.node(
    "row_sum",
    inputs={"x": "bf16[M, N]"},
    outputs={"y": "fp32[M]"},
    dims={"M": (1, 2**20), "N": (1, 2**20)},
)
def row_sum(x):
    return x.float().sum(-1)


@tfe.implements("ops/row-sum-7610@1.0:row_sum", grid=("M",), bind={"BLOCK": [128, 1024]})
@triton.jit
def row_sum_kernel(X, Y, stride_x, N, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    acc = tl.zeros([BLOCK], dtype=tl.float32)
    for start in range(0, N, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        acc += tl.load(X + row * stride_x + cols, mask=cols < N, other=0.0).to(tl.float32)
    tl.store(Y + row, tl.sum(acc, axis=0).to(Y.dtype.element_ty))
