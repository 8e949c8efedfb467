# expect: FAILED MISMATCH
# why: when the maximum grows by much, only one of the sums is rescaled
# gap: rescale_on_growth: no counterexample is found
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("traps/rescale-one@1.0")


@spec.node(
    "pool",
    inputs={"s": "fp32[M, N]", "v": "fp32[M, N]"},
    outputs={"y": "fp32[M]"},
    dims={"M": (1, 4096), "N": (1, 2**16)},
)
def pool(s, v):
    return (torch.softmax(s, -1) * v).sum(-1)


@tfe.implements("traps/rescale-one@1.0:pool", grid=("M",), bind={"STYLE": 1})
@triton.jit
def rescale_on_growth(S, V, Y, N, STYLE: tl.constexpr):
    m, total, acc = float("-inf"), 0.0, 0.0
    for start in range(0, N, 64):
        cols = start + tl.arange(0, 64)
        s = tl.load(S + tl.program_id(0) * N + cols, mask=cols < N, other=float("-inf"))
        v = tl.load(V + tl.program_id(0) * N + cols, mask=cols < N, other=0.0)
        peak = tl.max(s)
        if STYLE == 2:
            new = tl.where(peak > m, peak, m)
            total, acc, m = total * tl.exp(m - new), acc * tl.exp(m - new), new
        elif STYLE == 3:
            new = tl.maximum(peak, m)
            alpha = tl.where(new > m, tl.exp(m - new), 1.0)
            total, acc, m = total * alpha, acc * alpha, new
        elif peak > m + 8.0 * STYLE:
            total, acc, m = total * tl.exp(m - peak), acc, peak
        total += tl.sum(tl.exp(s - m))
        acc += tl.sum(tl.exp(s - m) * v)
    tl.store(Y + tl.program_id(0), acc / total)
