# expect: FAILED MISMATCH
# why: the sink is not converted to base 2 as the scores are
# witness: S=1 KV=1
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/sinks-mla-a-6e02@1.0")


@spec.node(
    "sink_attention",
    inputs={
        "q": "bf16[S, KV * G, D]",
        "k": "bf16[S, KV, D]",
        "v": "bf16[S, KV, D]",
        "sinks": "fp32[KV * G]",
    },
    outputs={"o": "bf16[S, KV * G, D]"},
    dims={"S": (1, 131072), "KV": (1, 8), "G": 4, "D": 64},
)
def sink_attention(q, k, v, sinks, S, G, D):
    k, v = k.repeat_interleave(G, 1), v.repeat_interleave(G, 1)
    scores = torch.einsum("ihd,jhd->hij", q, k) * D**-0.5 + torch.full((S, S), -torch.inf).triu(1)
    scores = torch.cat([scores, sinks[:, None, None].expand(-1, S, 1)], dim=-1)
    return torch.einsum("hij,jhd->ihd", scores.softmax(-1)[..., :-1], v)


@tfe.implements(
    "reach/sinks-mla-a-6e02@1.0:sink_attention",
    grid=("cdiv(S, BLOCK_Q)", "KV * G"),
    bind={"scale": 0.125, "BLOCK_Q": 32, "BLOCK_K": 32},
)
@triton.jit
def sink_attention_kernel(
    Q,
    K,
    V,
    Sinks,
    O,
    scale,
    S,
    KV,
    G: tl.constexpr,
    D: tl.constexpr,
    BLOCK_Q: tl.constexpr,
    BLOCK_K: tl.constexpr,
):
    LOG2E: tl.constexpr = 1.4426950408889634
    head = tl.program_id(1)
    rows = tl.program_id(0) * BLOCK_Q + tl.arange(0, BLOCK_Q)
    d = tl.arange(0, D)
    q_offs = (rows[:, None] * KV * G + head) * D + d[None, :]
    q = tl.load(Q + q_offs, mask=rows[:, None] < S, other=0.0)
    m = tl.zeros([BLOCK_Q], tl.float32) + tl.load(Sinks + head)
    denom = tl.full([BLOCK_Q], 1.0, tl.float32)
    acc = tl.zeros([BLOCK_Q, D], tl.float32)
    for start in range(0, tl.minimum((tl.program_id(0) + 1) * BLOCK_Q, S), BLOCK_K):
        cols = start + tl.arange(0, BLOCK_K)
        kv_offs = (cols[:, None] * KV + head // G) * D + d[None, :]
        k = tl.load(K + kv_offs, mask=cols[:, None] < S, other=0.0)
        v = tl.load(V + kv_offs, mask=cols[:, None] < S, other=0.0)
        s = tl.where(
            cols[None, :] <= rows[:, None], tl.dot(q, tl.trans(k)) * (scale * LOG2E), float("-inf")
        )
        m_new = tl.maximum(m, tl.max(s, 1))
        rescale = tl.exp2(m - m_new)
        p = tl.exp2(s - m_new[:, None])
        denom = denom * rescale + tl.sum(p, 1)
        acc = acc * rescale[:, None] + tl.dot(p.to(v.dtype), v)
        m = m_new
    tl.store(O + q_offs, (acc / denom[:, None]).to(tl.bfloat16), mask=rows[:, None] < S)
