# expect: FAILED MISMATCH
# why: the log of the shifted sum is subtracted from the unshifted row
# witness: M=1 N=2
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/log-softmax-52b4@1.0")


@spec.node(
    "log_softmax",
    inputs={"x": "fp32[M, N]"},
    outputs={"y": "fp32[M, N]"},
    dims={"M": (1, 2**20), "N": (1, 32768)},
)
def log_softmax(x):
    return x.log_softmax(-1)


@tfe.implements(
    "ops/log-softmax-52b4@1.0:log_softmax", grid=("M",), bind={"BLOCK": "next_power_of_2(N)"}
)
@triton.jit
def log_softmax_kernel(x_ptr, y_ptr, x_stride, y_stride, N, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    cols = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + row * x_stride + cols, mask=cols < N, other=-float("inf"))
    shifted = x - tl.max(x)
    y = x - tl.log(tl.sum(tl.exp(shifted)))
    tl.store(y_ptr + row * y_stride + cols, y.to(y_ptr.dtype.element_ty), mask=cols < N)
