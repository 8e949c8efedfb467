# expect: FAILED MISMATCH
# why: k and v are addressed without the sequence's start, so every sequence attends to the first one's keys
# witness: B=2 S=3 len=3,2
import triton
import triton.language as tl

import theformalera as tfe

PACKED = tfe.layout.ragged("cu_seqlens")


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].attn.prefill",
    grid=("cdiv(S, BLOCK_M)", "heads", "B"),
    bind={"BLOCK_M": 64, "BLOCK_N": 32},
    layout={"q_ptr": PACKED, "k_ptr": PACKED, "v_ptr": PACKED, "o_ptr": PACKED},
)
@triton.jit
def prefill_kernel(
    q_ptr,
    k_ptr,
    v_ptr,
    o_ptr,
    cu_seqlens,
    scale,
    heads: tl.constexpr,
    kv_heads: tl.constexpr,
    G: tl.constexpr,
    D: tl.constexpr,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
):
    first = tl.program_id(0) * BLOCK_M
    h = tl.program_id(1)
    b = tl.program_id(2)
    begin = tl.load(cu_seqlens + b)
    length = tl.load(cu_seqlens + b + 1) - begin
    if first >= length:
        return
    base = begin.to(tl.int64)
    rows = (first + tl.arange(0, BLOCK_M))[:, None]
    d = tl.arange(0, D)[None, :]
    q_offs = ((base + rows) * heads + h) * D + d
    q = tl.load(q_ptr + q_offs, mask=rows < length, other=0.0)

    m = tl.full((BLOCK_M,), float("-inf"), tl.float32)
    total = tl.zeros((BLOCK_M,), tl.float32)
    acc = tl.zeros((BLOCK_M, D), tl.float32)
    for start in range(0, tl.minimum(first + BLOCK_M, length), BLOCK_N):
        keys = start + tl.arange(0, BLOCK_N)
        kv_offs = (keys[:, None] * kv_heads + h // G) * D + d
        k = tl.load(k_ptr + kv_offs, mask=keys[:, None] < length, other=0.0)
        v = tl.load(v_ptr + kv_offs, mask=keys[:, None] < length, other=0.0)
        scores = tl.dot(q, tl.trans(k)) * (scale * 1.4426950408889634)
        scores = tl.where(keys[None, :] <= rows, scores, float("-inf"))
        m_new = tl.maximum(m, tl.max(scores, 1))
        alpha = tl.exp2(m - m_new)
        p = tl.exp2(scores - m_new[:, None])
        total = total * alpha + tl.sum(p, 1)
        acc = acc * alpha[:, None] + tl.dot(p.to(v.dtype), v)
        m = m_new
    tl.store(o_ptr + q_offs, (acc / total[:, None]).to(o_ptr.dtype.element_ty), mask=rows < length)
