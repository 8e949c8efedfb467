# expect: FAILED MISMATCH
# why: the mask admits WINDOW + 1 keys
# witness: H=1 S=3 WINDOW=2
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/attention-window-ef9b@1.0")


@spec.node(
    "attention",
    inputs={"q": "bf16[H, S, D]", "k": "bf16[H, S, D]", "v": "bf16[H, S, D]"},
    outputs={"o": "bf16[H, S, D]"},
    dims={"H": (1, 4096), "S": (1, 131072), "D": 64, "WINDOW": (1, 8192)},
)
def attention(q, k, v, S, D, WINDOW):
    age = torch.arange(S)[:, None] - torch.arange(S)[None, :]
    scores = torch.einsum("hid,hjd->hij", q, k) * D**-0.5
    scores = scores.masked_fill((age < 0) | (age >= WINDOW), -torch.inf)
    return torch.einsum("hij,hjd->hid", scores.softmax(-1), v)


@tfe.implements(
    "ops/attention-window-ef9b@1.0:attention",
    grid=("cdiv(S, BLOCK)", "H"),
    bind={"scale": 0.125, "BLOCK": 32},
)
@triton.jit
def attention_window_kernel(Q, K, V, O, scale, S, WINDOW, D: tl.constexpr, BLOCK: tl.constexpr):
    first = tl.program_id(0) * BLOCK
    head = tl.program_id(1).to(tl.int64) * S * D + tl.arange(0, D)[None, :]
    rows = first + tl.arange(0, BLOCK)[:, None]
    q = tl.load(Q + head + rows * D, mask=rows < S, other=0.0)
    m = tl.full([BLOCK], float("-inf"), dtype=tl.float32)
    total = tl.zeros([BLOCK], dtype=tl.float32)
    acc = tl.zeros([BLOCK, D], dtype=tl.float32)
    oldest = tl.maximum(first - WINDOW + 1, 0)
    for start in range(oldest // BLOCK * BLOCK, first + BLOCK, BLOCK):
        keys = start + tl.arange(0, BLOCK)
        k = tl.load(K + head + keys[:, None] * D, mask=keys[:, None] < S, other=0.0)
        v = tl.load(V + head + keys[:, None] * D, mask=keys[:, None] < S, other=0.0)
        age = rows - keys[None, :]
        scores = tl.where(
            (age >= 0) & (age <= WINDOW), tl.dot(q, tl.trans(k)) * scale, float("-inf")
        )
        m_new = tl.maximum(m, tl.max(scores, axis=1))
        shift = tl.where(m_new == float("-inf"), 0.0, m_new)
        alpha = tl.exp(m - shift)
        p = tl.exp(scores - shift[:, None])
        total = total * alpha + tl.sum(p, axis=1)
        acc = acc * alpha[:, None] + tl.dot(p.to(v.dtype), v)
        m = m_new
    o = acc / total[:, None]
    tl.store(O + head + rows * D, o.to(O.dtype.element_ty), mask=rows < S)
