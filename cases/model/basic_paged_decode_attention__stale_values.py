# expect: FAILED UNDEFINED
# why: V is read unmasked, so a zero weight multiplies the garbage in the rest of the last page
# witness: B=1 S=16 len=3
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].attn.core",
    grid=("B", "heads"),
    bind={
        "Q": "q",
        "K": "k",
        "V": "v",
        "SL": "seq_lens",
        "O": "o",
        "sm_scale": "scale",
        "stride_bt": "cdiv(S, 16)",
    },
    layout={
        "K": tfe.layout.paged_kv(block_table="BT", page=16),
        "V": tfe.layout.paged_kv(block_table="BT", page=16),
    },
    domain={"B": (1, 256), "S": (1, 262144)},
)
@triton.jit
def paged_decode_attention(
    Q, K, V, BT, SL, O, sm_scale, stride_bt, D: tl.constexpr, G: tl.constexpr, PAGE: tl.constexpr
):
    b = tl.program_id(0)
    h = tl.program_id(1)
    heads = tl.num_programs(1)
    kv_heads = heads // G
    kv_head = h // G
    d = tl.arange(0, D)
    slot = tl.arange(0, PAGE)
    length = tl.load(SL + b)
    q = tl.load(Q + (b * heads + h) * D + d).to(tl.float32)

    m = float("-inf")
    total = 0.0
    acc = tl.zeros((D,), tl.float32)
    for i in range(tl.cdiv(length, PAGE)):
        page = tl.load(BT + b * stride_bt + i).to(tl.int64)
        live = i * PAGE + slot < length
        offs = ((page * PAGE + slot[:, None]) * kv_heads + kv_head) * D + d[None, :]
        k = tl.load(K + offs, mask=live[:, None], other=0.0).to(tl.float32)
        v = tl.load(V + offs).to(tl.float32)
        scores = tl.where(live, tl.sum(k * q[None, :], 1) * sm_scale, float("-inf"))
        m_new = tl.maximum(m, tl.max(scores, 0))
        alpha = tl.exp(m - m_new)
        p = tl.exp(scores - m_new)
        total = total * alpha + tl.sum(p, 0)
        acc = acc * alpha + tl.sum(p[:, None] * v, 0)
        m = m_new
    tl.store(O + (b * heads + h) * D + d, (acc / total).to(O.dtype.element_ty))
