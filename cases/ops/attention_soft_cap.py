# expect: PROVED
# why: cross attention; the scores are capped first and the padding is masked after
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/attention-soft-cap-86b3@1.0")


@spec.node(
    "attention",
    inputs={"q": "bf16[H, T, D]", "k": "bf16[H, S, D]", "v": "bf16[H, S, D]"},
    outputs={"o": "bf16[H, T, D]"},
    dims={"H": (1, 4096), "T": (1, 65536), "S": (1, 65536), "D": 64},
    constants={"scale": 0.125, "cap": 30.0},
)
def attention(q, k, v, scale, cap):
    scores = cap * torch.tanh(q @ k.transpose(1, 2) * scale / cap)
    return scores.softmax(-1) @ v


@triton.jit
def soft_cap(x, cap):
    return cap * (2.0 * tl.sigmoid(2.0 * x / cap) - 1.0)


@tfe.implements(
    "ops/attention-soft-cap-86b3@1.0:attention",
    grid=("cdiv(T, BLOCK_M)", "H"),
    bind={"BLOCK_M": 32, "BLOCK_N": 64},
)
@triton.jit
def attention_soft_cap_kernel(
    Q, K, V, O, scale, cap, T, S, D: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr
):
    head = tl.program_id(1).to(tl.int64)
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    ds = tl.arange(0, D)
    q = tl.load(Q + (head * T + rows) * D + ds[None, :], mask=rows < T, other=0.0)
    m = tl.full([BLOCK_M], float("-inf"), dtype=tl.float32)
    total = tl.zeros([BLOCK_M], dtype=tl.float32)
    acc = tl.zeros([BLOCK_M, D], dtype=tl.float32)
    for start in range(0, S, BLOCK_N):
        keys = start + tl.arange(0, BLOCK_N)
        offs = (head * S + keys) * D
        k_t = tl.load(K + offs[None, :] + ds[:, None], mask=keys[None, :] < S, other=0.0)
        v = tl.load(V + offs[:, None] + ds[None, :], mask=keys[:, None] < S, other=0.0)
        scores = tl.dot(q, k_t) * scale
        scores = soft_cap(scores, cap)
        scores = tl.where(keys[None, :] < S, scores, float("-inf"))
        m_new = tl.maximum(m, tl.max(scores, axis=1))
        alpha = tl.exp(m - m_new)
        p = tl.exp(scores - m_new[:, None])
        total = total * alpha + tl.sum(p, axis=1)
        acc = tl.dot(p.to(v.dtype), v, acc * alpha[:, None])
        m = m_new
    o = acc / total[:, None]
    tl.store(O + (head * T + rows) * D + ds[None, :], o.to(O.dtype.element_ty), mask=rows < T)
