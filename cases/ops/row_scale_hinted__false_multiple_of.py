# expect: FAILED ASSERTION
# why: rows are promised to start at multiples of 16, but N is only a multiple of 8
# witness: M=2 N=8
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/row-scale-hinted-fc12@1.0")


@spec.node(
    "row_scale",
    inputs={"x": "fp16[M, N]", "factor": "fp32[M]"},
    outputs={"y": "fp16[M, N]"},
    dims={"M": (1, 2**20), "N": (1, 65536)},
)
def row_scale(x, factor):
    return x * factor.unsqueeze(1)


@tfe.implements(
    "ops/row-scale-hinted-fc12@1.0:row_scale",
    grid=("M", "cdiv(N, BLOCK)"),
    bind={"BLOCK": 512},
    assume=["N % 8 == 0"],
)
@triton.jit
def row_scale_kernel(X, Factor, Y, N, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK % 16 == 0)
    tl.assume(N > 0)
    row = tl.program_id(0).to(tl.int64)
    base = tl.multiple_of(row * N, 16)
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    cols = tl.max_contiguous(tl.multiple_of(cols, BLOCK), BLOCK)
    x = tl.load(X + base + cols, mask=cols < N).to(tl.float32)
    y = x * tl.load(Factor + row)
    tl.store(Y + base + cols, y.to(Y.dtype.element_ty), mask=cols < N)
