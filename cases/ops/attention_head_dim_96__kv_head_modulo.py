# expect: FAILED MISMATCH
# why: query heads are dealt to kv heads in turn instead of in groups
# witness: S=2 H=8
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/attention-head-dim-96-baec@1.0")


@spec.node(
    "attention",
    inputs={"q": "fp16[S, H, D]", "k": "fp16[S, H // 4, D]", "v": "fp16[S, H // 4, D]"},
    outputs={"o": "fp16[S, H, D]"},
    dims={"S": (1, 131072), "H": (4, 128), "D": 96},
    requires=["H % 4 == 0"],
)
def attention(q, k, v, D):
    k, v = k.repeat_interleave(4, dim=1), v.repeat_interleave(4, dim=1)
    scores = torch.einsum("ihd,jhd->hij", q, k) * D**-0.5
    return torch.einsum("hij,jhd->ihd", scores.softmax(-1), v)


@tfe.implements(
    "ops/attention-head-dim-96-baec@1.0:attention",
    grid=("cdiv(S, BLOCK)", "H"),
    bind={"GROUP": 4, "BLOCK": 32, "BLOCK_D": "next_power_of_2(D)"},
)
@triton.jit
def attention_gqa_kernel(
    Q,
    K,
    V,
    O,
    S,
    H,
    D: tl.constexpr,
    GROUP: tl.constexpr,
    BLOCK: tl.constexpr,
    BLOCK_D: tl.constexpr,
):
    head = tl.program_id(1)
    kv_heads = H // GROUP
    kv_head = head % kv_heads
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    ds = tl.arange(0, BLOCK_D)[None, :]
    q_offs = (rows * H + head) * D + ds
    q = tl.load(Q + q_offs, mask=(rows < S) & (ds < D), other=0.0)
    m = tl.full([BLOCK], float("-inf"), dtype=tl.float32)
    total = tl.zeros([BLOCK], dtype=tl.float32)
    acc = tl.zeros([BLOCK, BLOCK_D], dtype=tl.float32)
    for start in range(0, S, BLOCK):
        keys = start + tl.arange(0, BLOCK)
        kv_offs = (keys[:, None] * kv_heads + kv_head) * D + ds
        kv_mask = (keys[:, None] < S) & (ds < D)
        k = tl.load(K + kv_offs, mask=kv_mask, other=0.0)
        v = tl.load(V + kv_offs, mask=kv_mask, other=0.0)
        scores = tl.dot(q, tl.trans(k)) * D**-0.5
        scores += tl.where(keys[None, :] < S, 0.0, float("-inf"))
        m_new = tl.maximum(m, tl.max(scores, axis=1))
        alpha = tl.exp(m - m_new)
        p = tl.exp(scores - m_new[:, None])
        total = total * alpha + tl.sum(p, axis=1)
        acc = acc * alpha[:, None] + tl.dot(p.to(v.dtype), v)
        m = m_new
    o = acc / total[:, None]
    tl.store(O + q_offs, o.to(O.dtype.element_ty), mask=(rows < S) & (ds < D))
