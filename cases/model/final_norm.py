# expect: PROVED
# why: one block for each row; its i32 offsets can wrap only with padded rows, so a bound on the span is inferred
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:final_norm", grid=("T",), bind={"BLOCK": "next_power_of_2(H)"}
)
@triton.jit
def final_norm_kernel(x_ptr, w_ptr, y_ptr, x_stride, y_stride, H, eps, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    cols = tl.arange(0, BLOCK)
    mask = cols < H
    x = tl.load(x_ptr + row * x_stride + cols, mask=mask, other=0.0).to(tl.float32)
    w = tl.load(w_ptr + cols, mask=mask, other=0.0).to(tl.float32)
    normed = x / tl.sqrt(tl.sum(x * x, 0) / H + eps)
    y = normed + normed * w
    tl.store(y_ptr + row * y_stride + cols, y.to(y_ptr.dtype.element_ty), mask=mask)
