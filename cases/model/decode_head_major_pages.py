# expect: PROVED
# why: the six query heads of a KV head share one dot; pages are stored as [page, head, slot, dim]
import triton
import triton.language as tl

import theformalera as tfe

HEAD_MAJOR = tfe.layout.paged_kv("table_ptr", 16, inner=tfe.layout.permuted(0, 2, 1, 3))


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].attn.core",
    grid=("B", "kv_heads"),
    bind={"table_width": "cdiv(S, 16)", "BLOCK_G": 16, "BLOCK_N": 32},
    layout={"k_ptr": HEAD_MAJOR, "v_ptr": HEAD_MAJOR},
)
@triton.jit
def grouped_decode_kernel(
    q_ptr,
    k_ptr,
    v_ptr,
    table_ptr,
    seq_lens_ptr,
    o_ptr,
    scale,
    table_width,
    kv_heads: tl.constexpr,
    G: tl.constexpr,
    D: tl.constexpr,
    PAGE: tl.constexpr,
    BLOCK_G: tl.constexpr,
    BLOCK_N: tl.constexpr,
):
    b = tl.program_id(0)
    kv_head = tl.program_id(1)
    g = tl.arange(0, BLOCK_G)[:, None]
    d = tl.arange(0, D)[None, :]
    q_offs = ((b * kv_heads + kv_head) * G + g) * D + d
    q = tl.load(q_ptr + q_offs, mask=g < G, other=0.0)
    length = tl.load(seq_lens_ptr + b)

    m = tl.full((BLOCK_G,), float("-inf"), tl.float32)
    total = tl.zeros((BLOCK_G,), tl.float32)
    acc = tl.zeros((BLOCK_G, D), tl.float32)
    for start in range(0, length, BLOCK_N):
        pos = start + tl.arange(0, BLOCK_N)
        live = pos < length
        page = tl.load(table_ptr + b * table_width + pos // PAGE, mask=live, other=0).to(tl.int64)
        offs = ((page * kv_heads + kv_head) * PAGE + pos % PAGE)[:, None] * D + d
        k = tl.load(k_ptr + offs, mask=live[:, None], other=0.0)
        v = tl.load(v_ptr + offs, mask=live[:, None], other=0.0)
        scores = tl.dot(q, tl.trans(k)) * scale
        scores = tl.where(live[None, :], scores, float("-inf"))
        m_new = tl.maximum(m, tl.max(scores, 1))
        alpha = tl.exp(m - m_new)
        p = tl.exp(scores - m_new[:, None])
        total = total * alpha + tl.sum(p, 1)
        acc = acc * alpha[:, None] + tl.dot(p.to(v.dtype), v)
        m = m_new
    tl.store(o_ptr + q_offs, (acc / total[:, None]).to(o_ptr.dtype.element_ty), mask=g < G)
