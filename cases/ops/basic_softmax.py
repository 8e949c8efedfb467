# expect: PROVED
# why: one block holds the row; masked lanes are -inf and add 0 to the sum
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/softmax-a71f@1.0")


@spec.node(
    "softmax",
    inputs={"x": "fp16[M, N]"},
    outputs={"y": "fp16[M, N]"},
    dims={"M": (1, 2**20), "N": (1, 16384)},
)
def softmax(x):
    return x.softmax(-1)


@tfe.implements("ops/softmax-a71f@1.0:softmax", grid=("M",), bind={"BLOCK": "next_power_of_2(N)"})
@triton.jit
def softmax_kernel(X, Y, stride_x, stride_y, N, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    cols = tl.arange(0, BLOCK)
    mask = cols < N
    x = tl.load(X + row * stride_x + cols, mask=mask, other=float("-inf")).to(tl.float32)
    e = tl.exp(x - tl.max(x, axis=0))
    y = e / tl.sum(e, axis=0)
    tl.store(Y + row * stride_y + cols, y.to(Y.dtype.element_ty), mask=mask)
