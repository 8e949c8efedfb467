# expect: FAILED GRID
# why: the row tiles are on grid axis 1, which passes 65535 when M exceeds 1048560
# witness: M=1048561 N=1 BLOCK_N=64 program=0,0
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/bias-add-96a0@1.0")


@spec.node(
    "bias_add",
    inputs={"x": "fp16[M, N]", "bias": "fp16[N]"},
    outputs={"y": "fp16[M, N]"},
    dims={"M": (1, 2**22), "N": (1, 65536)},
)
def bias_add(x, bias):
    return x + bias


@tfe.implements(
    "ops/bias-add-96a0@1.0:bias_add",
    grid=("cdiv(N, BLOCK_N)", "cdiv(M, BLOCK_M)"),
    bind={"BLOCK_M": 16, "BLOCK_N": [64, 128]},
)
@triton.jit
def bias_add_kernel(
    X, Bias, Y, M, N, stride_x, stride_y, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr
):
    pid_n, pid_m = tl.program_id(0), tl.program_id(1)
    rows = pid_m.to(tl.int64) * BLOCK_M + tl.arange(0, BLOCK_M)
    cols = pid_n * BLOCK_N + tl.arange(0, BLOCK_N)
    mask = (rows[:, None] < M) & (cols[None, :] < N)
    x = tl.load(X + rows[:, None] * stride_x + cols[None, :], mask=mask)
    bias = tl.load(Bias + cols, mask=cols < N)
    y = x + bias[None, :]
    tl.store(Y + rows[:, None] * stride_y + cols[None, :], y.to(Y.dtype.element_ty), mask=mask)
