# expect: FAILED UNWRITTEN
# why: the step is fixed at 132, so rows are skipped with fewer programs
# witness: M=3 N=2 num_sms=2
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/softmax-persistent-286c@1.0")


@spec.node(
    "softmax",
    inputs={"x": "fp16[M, N]"},
    outputs={"y": "fp16[M, N]"},
    dims={"M": (1, 2**20), "N": (1, 8192)},
)
def softmax(x):
    return x.softmax(-1)


@tfe.implements(
    "ops/softmax-persistent-286c@1.0:softmax",
    grid=("min(M, num_sms)",),
    bind={"num_sms": tfe.free(1, 132), "BLOCK": "next_power_of_2(N)"},
)
@triton.jit
def softmax_persistent_kernel(X, Y, stride_x, stride_y, M, N, num_sms, BLOCK: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    mask = cols < N
    for i in tl.range(tl.program_id(0), M, 132, num_stages=2):
        row = tl.cast(i, tl.int64)
        x = tl.load(X + row * stride_x + cols, mask=mask, other=float("-inf")).to(tl.float32)
        e = tl.exp(x - tl.max(x, axis=0))
        y = e * (1.0 / tl.sum(e, axis=0))
        tl.store(Y + row * stride_y + cols, y.to(Y.dtype.element_ty), mask=mask)
