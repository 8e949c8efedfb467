# expect: PROVED
# why: i32 offsets are enough because the pool has at most 131072 pages, which is exactly 2^31 elements
import triton
import triton.language as tl

import theformalera as tfe

POOL = tfe.layout.paged_kv("table_ptr", 16, pages=131072)


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].attn.kv_write",
    grid=("B", "kv_heads"),
    bind={"k_cache": "k -> k_out", "v_cache": "v -> v_out"},
    layout={"k_cache": POOL, "v_cache": POOL, "table_ptr": tfe.layout.strided("stride_table", 1)},
    assume=["distinct(table_ptr)", "stride_table <= 16384"],
    domain={"B": (1, 256), "S": (1, 8192)},
)
@triton.jit
def kv_write_heads_kernel(
    k_new_ptr,
    v_new_ptr,
    k_cache,
    v_cache,
    table_ptr,
    seq_lens_ptr,
    stride_table,
    kv_heads: tl.constexpr,
    D: tl.constexpr,
    PAGE: tl.constexpr,
):
    b = tl.program_id(0)
    h = tl.program_id(1)
    d = tl.arange(0, D)
    pos = tl.load(seq_lens_ptr + b) - 1
    page = tl.load(table_ptr + b * stride_table + pos // PAGE)
    src = (b * kv_heads + h) * D + d
    dst = ((page * PAGE + pos % PAGE) * kv_heads + h) * D + d
    tl.store(k_cache + dst, tl.load(k_new_ptr + src).to(k_cache.dtype.element_ty))
    tl.store(v_cache + dst, tl.load(v_new_ptr + src).to(v_cache.dtype.element_ty))
