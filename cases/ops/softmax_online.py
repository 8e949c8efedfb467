# expect: PROVED
# why: a running maximum and a rescaled running sum; every block has a real lane
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/softmax-online-d95e@1.0")


@spec.node(
    "softmax",
    inputs={"x": "bf16[M, N]"},
    outputs={"y": "bf16[M, N]"},
    dims={"M": (1, 65536), "N": (1, 262144)},
)
def softmax(x):
    return F.softmax(x, dim=-1)


@tfe.implements("ops/softmax-online-d95e@1.0:softmax", grid=("M",), bind={"BLOCK": [128, 2048]})
@triton.jit
def softmax_online_kernel(X, Y, stride_x, stride_y, N, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    X += row * stride_x
    Y += row * stride_y
    m = float("-inf")
    total = 0.0
    for start in range(0, N, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(X + cols, mask=cols < N, other=float("-inf")).to(tl.float32)
        m_new = tl.maximum(m, tl.max(x, axis=0))
        total = total * tl.exp(m - m_new) + tl.sum(tl.exp(x - m_new), axis=0)
        m = m_new
    for start in range(0, N, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(X + cols, mask=cols < N).to(tl.float32)
        tl.store(Y + cols, (tl.exp(x - m) / total).to(Y.dtype.element_ty), mask=cols < N)
