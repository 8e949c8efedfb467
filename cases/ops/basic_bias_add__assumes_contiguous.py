# expect: FAILED MISMATCH|UNDEFINED
# why: x is addressed with N in place of its row stride, so padded rows are misread
# witness: M=2 N=3 stride_x=5 stride_y=3 BLOCK_N=64
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/bias-add-834c@1.0")


@spec.node(
    "bias_add",
    inputs={"x": "fp16[M, N]", "bias": "fp16[N]"},
    outputs={"y": "fp16[M, N]"},
    dims={"M": (1, 2**22), "N": (1, 65536)},
)
def bias_add(x, bias):
    return x + bias


@tfe.implements(
    "ops/bias-add-834c@1.0:bias_add",
    grid=("cdiv(M, BLOCK_M)", "cdiv(N, BLOCK_N)"),
    bind={"BLOCK_M": 16, "BLOCK_N": [64, 128]},
)
@triton.jit
def bias_add_kernel(
    X, Bias, Y, M, N, stride_x, stride_y, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr
):
    pid_m, pid_n = tl.program_id(0), tl.program_id(1)
    rows = pid_m.to(tl.int64) * BLOCK_M + tl.arange(0, BLOCK_M)
    cols = pid_n * BLOCK_N + tl.arange(0, BLOCK_N)
    mask = (rows[:, None] < M) & (cols[None, :] < N)
    x = tl.load(X + rows[:, None] * N + cols[None, :], mask=mask)
    bias = tl.load(Bias + cols, mask=cols < N)
    y = x + bias[None, :]
    tl.store(Y + rows[:, None] * stride_y + cols[None, :], y.to(Y.dtype.element_ty), mask=mask)
