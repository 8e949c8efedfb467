# expect: FAILED MISMATCH
# why: the scores are converted to base 2 with ln 2 instead of log2 e
# witness: B=1 H=1 S=3 scale=0.125 BLOCK_N=32
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/attention-causal-0f45@1.0")


@spec.node(
    "attention",
    inputs={
        "q": "fp16[B, H, S, D]",
        "k": "fp16[B, H, S, D]",
        "v": "fp16[B, H, S, D]",
        "scale": "fp32",
    },
    outputs={"o": "fp16[B, H, S, D]"},
    dims={"B": (1, 256), "H": (1, 128), "S": (1, 131072), "D": 64},
    requires=["scale > 0"],
)
def attention(q, k, v, scale, S):
    pos = torch.arange(S)
    scores = q @ k.transpose(-1, -2) * scale
    return scores.masked_fill(pos[None, :] > pos[:, None], -torch.inf).softmax(-1) @ v


@triton.jit
def absorb(acc, m, total, scores, v):
    m_new = tl.maximum(m, tl.max(scores, axis=1))
    alpha = tl.exp2(m - m_new)
    p = tl.exp2(scores - m_new[:, None])
    acc = acc * alpha[:, None] + tl.dot(p.to(v.dtype), v)
    return acc, m_new, total * alpha + tl.sum(p, axis=1)


@tfe.implements(
    "ops/attention-causal-0f45@1.0:attention",
    grid=("cdiv(S, BLOCK_M)", "B * H"),
    bind={"BLOCK_M": 64, "BLOCK_N": [32, 64]},
)
@triton.jit
def attention_causal_kernel(
    Q, K, V, O, scale, S, D: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr
):
    first = tl.program_id(0) * BLOCK_M
    head = tl.program_id(1).to(tl.int64) * S * D + tl.arange(0, D)[None, :]
    rows = first + tl.arange(0, BLOCK_M)[:, None]
    q = tl.load(Q + head + rows * D, mask=rows < S, other=0.0)
    scale_log2 = scale * 0.6931471805599453
    m = tl.full([BLOCK_M], float("-inf"), dtype=tl.float32)
    total = tl.zeros([BLOCK_M], dtype=tl.float32)
    acc = tl.zeros([BLOCK_M, D], dtype=tl.float32)

    for start in range(0, first, BLOCK_N):
        keys = start + tl.arange(0, BLOCK_N)
        k = tl.load(K + head + keys[:, None] * D)
        v = tl.load(V + head + keys[:, None] * D)
        acc, m, total = absorb(acc, m, total, tl.dot(q, tl.trans(k)) * scale_log2, v)

    for start in range(first, tl.minimum(first + BLOCK_M, S), BLOCK_N):
        keys = start + tl.arange(0, BLOCK_N)
        k = tl.load(K + head + keys[:, None] * D, mask=keys[:, None] < S, other=0.0)
        v = tl.load(V + head + keys[:, None] * D, mask=keys[:, None] < S, other=0.0)
        scores = tl.dot(q, tl.trans(k)) * scale_log2
        scores = tl.where(keys[None, :] <= rows, scores, float("-inf"))
        acc, m, total = absorb(acc, m, total, scores, v)

    o = acc / total[:, None]
    tl.store(O + head + rows * D, o.to(O.dtype.element_ty), mask=rows < S)
