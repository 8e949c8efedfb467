# expect: FAILED MISMATCH
# why: -1e4 is not low enough for the idiom, and lower real scores lose to the masked keys
# witness: H=1 S=2 fill.q=40 fill.k=-40
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/attention-finite-mask-e266@1.0")


@spec.node(
    "attention",
    inputs={"q": "fp16[H, S, D]", "k": "fp16[H, S, D]", "v": "fp16[H, S, D]"},
    outputs={"o": "fp16[H, S, D]"},
    dims={"H": (1, 4096), "S": (1, 65536), "D": 64},
    constants={"scale": 0.125},
)
def attention(q, k, v, scale, S):
    future = torch.arange(S)[None, :] > torch.arange(S)[:, None]
    scores = (q @ k.transpose(1, 2) * scale).masked_fill(future, -torch.inf)
    return scores.softmax(-1) @ v


@tfe.implements(
    "ops/attention-finite-mask-e266@1.0:attention", grid=("cdiv(S, BLOCK)", "H"), bind={"BLOCK": 64}
)
@triton.jit
def attention_kernel(Q, K, V, O, scale, S, D: tl.constexpr, BLOCK: tl.constexpr):
    tile = tl.program_id(0)
    head = tl.program_id(1).to(tl.int64) * S * D + tl.arange(0, D)[None, :]
    rows = tile * BLOCK + tl.arange(0, BLOCK)[:, None]
    q = tl.load(Q + head + rows * D, mask=rows < S, other=0.0)
    m = tl.full([BLOCK], float("-inf"), dtype=tl.float32)
    total = tl.zeros([BLOCK], dtype=tl.float32)
    acc = tl.zeros([BLOCK, D], dtype=tl.float32)
    for j in range(tile + 1):
        keys = j * BLOCK + tl.arange(0, BLOCK)
        k = tl.load(K + head + keys[:, None] * D, mask=keys[:, None] < S, other=0.0)
        v = tl.load(V + head + keys[:, None] * D, mask=keys[:, None] < S, other=0.0)
        scores = tl.where(keys[None, :] <= rows, tl.dot(q, tl.trans(k)) * scale, -1.0e4)
        m_new = tl.maximum(m, tl.max(scores, axis=1))
        alpha = tl.exp(m - m_new)
        p = tl.exp(scores - m_new[:, None])
        total = total * alpha + tl.sum(p, axis=1)
        acc = acc * alpha[:, None] + tl.dot(p.to(v.dtype), v)
        m = m_new
    o = acc / total[:, None]
    tl.store(O + head + rows * D, o.to(O.dtype.element_ty), mask=rows < S)
