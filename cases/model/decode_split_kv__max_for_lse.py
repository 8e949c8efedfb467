# expect: FAILED MISMATCH
# why: a split reports its maximum instead of its log-sum-exp, so splits of more than one key get the wrong weight
# witness: B=1 S=16 len=16
import triton
import triton.language as tl

import theformalera as tfe


@triton.jit
def attend_split(
    q_ptr,
    k_ptr,
    v_ptr,
    seq_lens_ptr,
    partial_ptr,
    lse_ptr,
    scale,
    S,
    heads: tl.constexpr,
    G: tl.constexpr,
    D: tl.constexpr,
    SPLITS: tl.constexpr,
    BLOCK_N: tl.constexpr,
):
    b = tl.program_id(0).to(tl.int64)
    h = tl.program_id(1)
    split = tl.program_id(2)
    length = tl.load(seq_lens_ptr + b)
    chunk = tl.cdiv(length, SPLITS)
    lo = split * chunk
    hi = tl.minimum(lo + chunk, length)
    if lo < hi:
        d = tl.arange(0, D)
        q = tl.load(q_ptr + (b * heads + h) * D + d).to(tl.float32) * scale
        m = float("-inf")
        total = 0.0
        acc = tl.zeros((D,), tl.float32)
        for start in range(lo, hi, BLOCK_N):
            pos = start + tl.arange(0, BLOCK_N)
            live = pos < hi
            offs = ((b * S + pos[:, None]) * (heads // G) + h // G) * D + d[None, :]
            k = tl.load(k_ptr + offs, mask=live[:, None], other=0.0).to(tl.float32)
            v = tl.load(v_ptr + offs, mask=live[:, None], other=0.0).to(tl.float32)
            scores = tl.where(live, tl.sum(k * q[None, :], 1), float("-inf"))
            m_new = tl.maximum(m, tl.max(scores, 0))
            alpha = tl.exp(m - m_new)
            p = tl.exp(scores - m_new)
            total = total * alpha + tl.sum(p, 0)
            acc = acc * alpha + tl.sum(p[:, None] * v, 0)
            m = m_new
        row = (b * heads + h) * SPLITS + split
        tl.store(partial_ptr + row * D + d, acc / total)
        tl.store(lse_ptr + row, m)


@triton.jit
def merge_splits(
    partial_ptr,
    lse_ptr,
    seq_lens_ptr,
    o_ptr,
    heads: tl.constexpr,
    D: tl.constexpr,
    SPLITS: tl.constexpr,
):
    b = tl.program_id(0)
    head = b * heads + tl.program_id(1)
    splits = tl.arange(0, SPLITS)
    d = tl.arange(0, D)
    length = tl.load(seq_lens_ptr + b)
    used = splits * tl.cdiv(length, SPLITS) < length
    rows = head * SPLITS + splits
    lse = tl.load(lse_ptr + rows, mask=used, other=float("-inf"))
    partial = tl.load(partial_ptr + rows[:, None] * D + d[None, :], mask=used[:, None], other=0.0)
    weight = tl.exp(lse - tl.max(lse, 0))
    o = tl.sum(weight[:, None] * partial, 0) / tl.sum(weight, 0)
    tl.store(o_ptr + head * D + d, o.to(o_ptr.dtype.element_ty))


tfe.pipeline(
    "Qwen/Qwen3.8-27B@1.0:layers[*].attn.core",
    stages=[
        tfe.stage(
            attend_split,
            grid=("B", "heads", 8),
            bind={"partial_ptr": "partial", "lse_ptr": "lse", "SPLITS": 8, "BLOCK_N": 16},
        ),
        tfe.stage(
            merge_splits,
            grid=("B", "heads"),
            bind={"partial_ptr": "partial", "lse_ptr": "lse", "SPLITS": 8},
        ),
    ],
    buffers={"partial": "fp32[B, heads, 8, D]", "lse": "fp32[B, heads, 8]"},
)
