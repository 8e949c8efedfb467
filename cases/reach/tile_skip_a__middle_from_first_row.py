# expect: FAILED MISMATCH
# why: the unmasked run starts where the first row's window does, though later rows' windows start later
# witness: H=1 Q=2 S=18 SPAN=17
import torch
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/tile-skip-a-50b4@1.0")


@spec.node(
    "window",
    inputs={"q": "fp16[H, Q, D]", "k": "fp16[H, S, D]", "v": "fp16[H, S, D]"},
    outputs={"o": "fp16[H, Q, D]"},
    dims={"H": (1, 256), "Q": (1, 8192), "S": (1, 65536), "D": 32, "SPAN": (1, 4096)},
    requires=["Q <= S"],
)
def window(q, k, v, Q, S, SPAN):
    back = torch.arange(S - Q, S)[:, None] - torch.arange(S)
    return F.scaled_dot_product_attention(q, k, v, attn_mask=(back >= 0) & (back < SPAN))


@triton.jit
def visit(
    acc,
    norm,
    peak,
    q,
    k_ptr,
    v_ptr,
    pos,
    lo,
    hi,
    S,
    SPAN,
    scale,
    MASKED: tl.constexpr,
    D: tl.constexpr,
    BN: tl.constexpr,
):
    for start in range(lo, hi, BN):
        keys = start + tl.arange(0, BN)
        offs = keys[:, None] * D + tl.arange(0, D)[None, :]
        if MASKED:
            k = tl.load(k_ptr + offs, mask=keys[:, None] < S, other=0.0)
            v = tl.load(v_ptr + offs, mask=keys[:, None] < S, other=0.0)
        else:
            k = tl.load(k_ptr + offs)
            v = tl.load(v_ptr + offs)
        s = tl.dot(q, tl.trans(k)) * scale
        if MASKED:
            back = pos[:, None] - keys[None, :]
            s = tl.where((back >= 0) & (back < SPAN), s, float("-inf"))
        top = tl.maximum(peak, tl.max(s, 1))
        safe = tl.where(top > float("-inf"), top, 0.0)
        p = tl.exp(s - safe[:, None])
        shrink = tl.exp(peak - safe)
        norm = norm * shrink + tl.sum(p, 1)
        acc = tl.dot(p.to(tl.float16), v, acc * shrink[:, None])
        peak = top
    return acc, norm, peak


@tfe.implements(
    "reach/tile-skip-a-50b4@1.0:window",
    grid=("cdiv(Q, BM)", "H"),
    bind={"scale": 32**-0.5, "BM": 16, "BN": 16},
)
@triton.jit
def window_kernel(
    q_ptr,
    k_ptr,
    v_ptr,
    o_ptr,
    Q,
    S,
    SPAN,
    scale,
    D: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
):
    head = tl.program_id(1)
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    offs = (head * Q + rows[:, None]) * D + tl.arange(0, D)[None, :]
    q = tl.load(q_ptr + offs, mask=rows[:, None] < Q, other=0.0)
    k_ptr += head * S * D
    v_ptr += head * S * D
    pos = rows + S - Q
    first = tl.program_id(0) * BM + S - Q
    end = tl.minimum(first + BM, S)
    lo = tl.maximum(first - SPAN + 1, 0) // BN * BN
    diagonal = first // BN * BN
    middle = tl.minimum(tl.cdiv(tl.maximum(first + 1 - SPAN, 0), BN) * BN, diagonal)
    acc = tl.zeros((BM, D), tl.float32)
    norm = tl.zeros((BM,), tl.float32)
    peak = tl.full((BM,), float("-inf"), tl.float32)
    acc, norm, peak = visit(
        acc, norm, peak, q, k_ptr, v_ptr, pos, lo, middle, S, SPAN, scale, True, D, BN
    )
    acc, norm, peak = visit(
        acc, norm, peak, q, k_ptr, v_ptr, pos, middle, diagonal, S, SPAN, scale, False, D, BN
    )
    acc, norm, peak = visit(
        acc, norm, peak, q, k_ptr, v_ptr, pos, diagonal, end, S, SPAN, scale, True, D, BN
    )
    tl.store(o_ptr + offs, (acc / norm[:, None]).to(tl.float16), mask=rows[:, None] < Q)
