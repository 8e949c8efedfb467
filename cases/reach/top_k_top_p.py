# expect: PROVED
# why: the kernel sorts logits and the spec sorts probabilities; both then cut by rank and by mass
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/top-k-top-p@1.0")
DIMS = {"B": (1, 4096), "V": (1, 64)}
INF = tl.constexpr(float("inf"))


@spec.node(
    "both",
    inputs={"x": "fp32[B, V]", "k": "i32[B]", "p": "fp32[B]"},
    outputs={"y": "fp32[B, V]"},
    dims=DIMS,
    requires=["1 <= k <= V", "0 < p <= 1"],
)
def both(x, k, p, V):
    ranked = x.softmax(-1).sort(descending=True).values
    dropped = (torch.arange(V) >= k[:, None]) | (ranked.cumsum(-1) - ranked > p[:, None])
    kept = ranked.masked_fill(dropped, 0.0)
    return kept / kept.sum(-1, keepdim=True)


@tfe.implements("reach/top-k-top-p@1.0:both", grid=("B",))
@triton.jit
def sorted_first(X, K, P, Y, V):
    row, i = tl.program_id(0), tl.arange(0, 64)
    x = tl.sort(tl.load(X + row * V + i, i < V, -INF), descending=True)
    e = tl.exp(x - tl.max(x))
    ranked = e / tl.sum(e)
    keep = (i < tl.load(K + row)) & (tl.cumsum(ranked, 0) - ranked <= tl.load(P + row))
    kept = tl.where(keep, ranked, 0.0)
    tl.store(Y + row * V + i, kept / tl.sum(kept), i < V)
