# expect: PROVED
# why: both halves are loaded before either is stored, and the unrotated dims are already in place
import triton
import triton.language as tl

import theformalera as tfe


@triton.jit
def rotate_token(
    base, cos, sin, HEADS: tl.constexpr, BLOCK_H: tl.constexpr, D: tl.constexpr, R: tl.constexpr
):
    h = tl.arange(0, BLOCK_H)[:, None]
    first = base + h * D + tl.arange(0, R // 2)[None, :]
    second = first + R // 2
    mask = h < HEADS
    a = tl.load(first, mask=mask).to(tl.float32)
    b = tl.load(second, mask=mask).to(tl.float32)
    tl.store(first, (a * cos - b * sin).to(base.dtype.element_ty), mask=mask)
    tl.store(second, (b * cos + a * sin).to(base.dtype.element_ty), mask=mask)


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].attn.rope",
    grid=("T",),
    bind={
        "q_ptr": "q -> q_out",
        "k_ptr": "k -> k_out",
        "BLOCK_QH": "next_power_of_2(heads)",
        "BLOCK_KH": "next_power_of_2(kv_heads)",
    },
)
@triton.jit
def rope_inplace_kernel(
    q_ptr,
    k_ptr,
    cos_ptr,
    sin_ptr,
    heads: tl.constexpr,
    kv_heads: tl.constexpr,
    D: tl.constexpr,
    R: tl.constexpr,
    BLOCK_QH: tl.constexpr,
    BLOCK_KH: tl.constexpr,
):
    t = tl.program_id(0).to(tl.int64)
    table = t * (R // 2) + tl.arange(0, R // 2)[None, :]
    cos = tl.load(cos_ptr + table)
    sin = tl.load(sin_ptr + table)
    rotate_token(q_ptr + t * (heads * D), cos, sin, heads, BLOCK_QH, D, R)
    rotate_token(k_ptr + t * (kv_heads * D), cos, sin, kv_heads, BLOCK_KH, D, R)
