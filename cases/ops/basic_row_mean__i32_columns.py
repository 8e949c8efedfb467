# expect: FAILED OVERFLOW|OUT_OF_BOUNDS
# why: cols * stride_n wraps in i32 for a large dense transposed input
# witness: M=2097152 N=1025 stride_m=1 stride_n=2097152 program=0
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/row-mean-1d6d@1.0")


@spec.node(
    "row_mean",
    inputs={"x": "fp16[M, N]"},
    outputs={"y": "fp16[M]"},
    dims={"M": (1, 2**24), "N": (1, 2048)},
)
def row_mean(x):
    return x.mean(-1)


@tfe.implements(
    "ops/row-mean-1d6d@1.0:row_mean",
    grid=("cdiv(M, ROWS)",),
    bind={"ROWS": 4, "BLOCK": "next_power_of_2(N)"},
    layout={"X": tfe.layout.strided("stride_m", "stride_n")},
)
@triton.jit
def row_mean_kernel(X, Y, M, N, stride_m, stride_n, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    rows = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    cols = tl.arange(0, BLOCK)
    mask = (rows[:, None] < M) & (cols[None, :] < N)
    x = tl.load(X + rows[:, None] * stride_m + cols[None, :] * stride_n, mask=mask, other=0.0)
    mean = tl.sum(x.to(tl.float32), axis=1) / N
    tl.store(Y + rows, mean.to(Y.dtype.element_ty), mask=rows < M)
