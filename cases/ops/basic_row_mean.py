# expect: PROVED
# why: several rows per program, with both strides free
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/row-mean-5fa9@1.0")


@spec.node(
    "row_mean",
    inputs={"x": "fp16[M, N]"},
    outputs={"y": "fp16[M]"},
    dims={"M": (1, 2**24), "N": (1, 2048)},
)
def row_mean(x):
    return x.mean(-1)


@tfe.implements(
    "ops/row-mean-5fa9@1.0:row_mean",
    grid=("cdiv(M, ROWS)",),
    bind={"ROWS": 4, "BLOCK": "next_power_of_2(N)"},
    layout={"X": tfe.layout.strided("stride_m", "stride_n")},
)
@triton.jit
def row_mean_kernel(X, Y, M, N, stride_m, stride_n, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    rows = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    cols = tl.arange(0, BLOCK).to(tl.int64)
    mask = (rows[:, None] < M) & (cols[None, :] < N)
    x = tl.load(X + rows[:, None] * stride_m + cols[None, :] * stride_n, mask=mask, other=0.0)
    mean = tl.sum(x.to(tl.float32), axis=1) / N
    tl.store(Y + rows, mean.to(Y.dtype.element_ty), mask=rows < M)
