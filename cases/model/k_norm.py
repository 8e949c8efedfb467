# expect: PROVED
# why: normalises k where it lies in the fused q/gate, k, v projection output
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].attn.k_norm",
    grid=("T",),
    bind={"qkv_ptr": "x"},
    layout={"qkv_ptr": tfe.layout.strided("2 * (heads + kv_heads) * D", "D", 1, offset=12288)},
)
@triton.jit
def k_norm_kernel(
    qkv_ptr, w_ptr, y_ptr, eps, heads: tl.constexpr, kv_heads: tl.constexpr, D: tl.constexpr
):
    t = tl.program_id(0).to(tl.int64)
    d = tl.arange(0, D)[None, :]
    tile = tl.arange(0, kv_heads)[:, None] * D + d
    k_start = 2 * heads * D
    x = tl.load(qkv_ptr + t * (2 * (heads + kv_heads) * D) + k_start + tile).to(tl.float32)
    w = tl.load(w_ptr + d).to(tl.float32)
    y = x * tl.rsqrt(tl.sum(x * x, 1, keep_dims=True) / D + eps) * (1.0 + w)
    tl.store(y_ptr + t * (kv_heads * D) + tile, y.to(y_ptr.dtype.element_ty))
