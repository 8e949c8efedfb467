# expect: FAILED GRID
# why: tokens are on grid axis 1, which cannot exceed 65535
# witness: T=65536
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements("Qwen/Qwen3.8-27B@1.0:layers[*].attn.gate", grid=("heads", "T"))
@triton.jit
def attn_gate_kernel(
    X, Gate, Y, stride_xt, stride_xh, stride_gt, stride_gh, stride_yt, stride_yh, D: tl.constexpr
):
    t = tl.program_id(1).to(tl.int64)
    h = tl.program_id(0).to(tl.int64)
    d = tl.arange(0, D)
    x = tl.load(X + t * stride_xt + h * stride_xh + d).to(tl.float32)
    gate = tl.load(Gate + t * stride_gt + h * stride_gh + d).to(tl.float32)
    y = x * tl.sigmoid(gate)
    tl.store(Y + t * stride_yt + h * stride_yh + d, y.to(Y.dtype.element_ty))
