# expect: FAILED MISMATCH
# why: masked lanes hold 0, which wins when the whole row is negative
# witness: M=1 N=3 fill.x=-1
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/row-max-93a8@1.0")


@spec.node(
    "row_max",
    inputs={"x": "fp32[M, N]"},
    outputs={"y": "fp32[M]"},
    dims={"M": (1, 2**20), "N": (1, 2**20)},
)
def row_max(x):
    return x.amax(-1)


@tfe.implements("ops/row-max-93a8@1.0:row_max", grid=("M",), bind={"BLOCK": 256})
@triton.jit
def row_max_kernel(X, Y, stride_x, N, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    best = tl.full([BLOCK], float("-inf"), dtype=tl.float32)
    for i in range(tl.cdiv(N, BLOCK)):
        cols = i * BLOCK + tl.arange(0, BLOCK)
        x = tl.load(X + row * stride_x + cols, mask=cols < N, other=0.0)
        best = tl.maximum(best, x)
    tl.store(Y + row, tl.max(best, axis=0).to(Y.dtype.element_ty))
