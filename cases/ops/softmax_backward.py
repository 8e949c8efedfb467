# expect: PROVED
# why: both factors of the row's dot product are zero in the masked lanes
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/softmax-backward-9b62@1.0")


@spec.node(
    "softmax_backward",
    inputs={"y": "fp32[M, N]", "dy": "fp32[M, N]"},
    outputs={"dx": "fp32[M, N]"},
    dims={"M": (1, 2**20), "N": (1, 16384)},
)
def softmax_backward(y, dy):
    return y * (dy - (dy * y).sum(-1, keepdim=True))


@tfe.implements(
    "ops/softmax-backward-9b62@1.0:softmax_backward",
    grid=("M",),
    bind={"BLOCK": "next_power_of_2(N)"},
)
@triton.jit
def softmax_backward_kernel(Y, DY, DX, stride_y, stride_dy, stride_dx, N, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    cols = tl.arange(0, BLOCK)
    mask = cols < N
    y = tl.load(Y + row * stride_y + cols, mask=mask, other=0.0)
    dy = tl.load(DY + row * stride_dy + cols, mask=mask, other=0.0)
    weighted = y * dy
    dx = weighted - y * tl.sum(weighted, axis=0)
    tl.store(DX + row * stride_dx + cols, dx.to(DX.dtype.element_ty), mask=mask)
