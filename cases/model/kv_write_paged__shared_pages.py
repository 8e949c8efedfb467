# expect: FAILED RACE|MISMATCH
# why: without distinct pages two sequences can write different tokens to one slot
# witness: B=2 S=1 fill.table_ptr=0
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].attn.kv_write",
    grid=("B",),
    bind={
        "k_cache": "k -> k_out",
        "v_cache": "v -> v_out",
        "table_width": "cdiv(S, 16)",
        "WIDTH": "kv_heads * D",
    },
    layout={
        "k_cache": tfe.layout.paged_kv("table_ptr", 16),
        "v_cache": tfe.layout.paged_kv("table_ptr", 16),
    },
)
@triton.jit
def kv_write_kernel(
    k_new_ptr,
    v_new_ptr,
    k_cache,
    v_cache,
    table_ptr,
    seq_lens_ptr,
    table_width,
    WIDTH: tl.constexpr,
    PAGE_SIZE: tl.constexpr,
):
    b = tl.program_id(0)
    cols = tl.arange(0, WIDTH)
    pos = tl.load(seq_lens_ptr + b) - 1
    page = tl.load(table_ptr + b * table_width + pos // PAGE_SIZE)
    slot = page.to(tl.int64) * PAGE_SIZE + pos % PAGE_SIZE
    k = tl.load(k_new_ptr + b * WIDTH + cols)
    v = tl.load(v_new_ptr + b * WIDTH + cols)
    tl.store(k_cache + slot * WIDTH + cols, k.to(k_cache.dtype.element_ty))
    tl.store(v_cache + slot * WIDTH + cols, v.to(v_cache.dtype.element_ty))
