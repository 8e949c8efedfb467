# expect: PROVED
# why: rotates the first 64 dims of each head and copies the rest
import triton
import triton.language as tl

import theformalera as tfe


@triton.jit
def rotate_head(src, dst, cos, sin, D: tl.constexpr, R: tl.constexpr):
    first = tl.arange(0, R // 2)
    second = first + R // 2
    a = tl.load(src + first).to(tl.float32)
    b = tl.load(src + second).to(tl.float32)
    tl.store(dst + first, (a * cos - b * sin).to(dst.dtype.element_ty))
    tl.store(dst + second, (b * cos + a * sin).to(dst.dtype.element_ty))
    d = tl.arange(0, D)
    tl.store(dst + d, tl.load(src + d, mask=d >= R), mask=d >= R)


@tfe.implements("Qwen/Qwen3.8-27B@1.0:layers[*].attn.rope", grid=("T", "heads + kv_heads"))
@triton.jit
def rope_kernel(
    q_ptr,
    k_ptr,
    cos_ptr,
    sin_ptr,
    q_out_ptr,
    k_out_ptr,
    heads: tl.constexpr,
    kv_heads: tl.constexpr,
    D: tl.constexpr,
    R: tl.constexpr,
):
    t = tl.program_id(0).to(tl.int64)
    h = tl.program_id(1)
    table = t * (R // 2) + tl.arange(0, R // 2)
    cos = tl.load(cos_ptr + table)
    sin = tl.load(sin_ptr + table)
    if h < heads:
        q_head = (t * heads + h) * D
        rotate_head(q_ptr + q_head, q_out_ptr + q_head, cos, sin, D, R)
    else:
        k_head = (t * kv_heads + h - heads) * D
        rotate_head(k_ptr + k_head, k_out_ptr + k_head, cos, sin, D, R)
