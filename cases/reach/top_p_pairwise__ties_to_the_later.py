# expect: FAILED MISMATCH
# why: of two equal tokens the later is taken to be ahead, and the sort is stable
# witness: B=1 V=2 fill.x=0.5,0.5 fill.p=0.25
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/top-p-pairwise-twin@1.0")
DIMS = {"B": (1, 4096), "V": (1, 64)}


@spec.node(
    "nucleus",
    inputs={"x": "fp32[B, V]", "p": "fp32[B]"},
    outputs={"y": "fp32[B, V]"},
    dims=DIMS,
    requires=["0 < p <= 1", "0 <= x <= 1"],
)
def nucleus(x, p):
    ranked, order = x.sort(descending=True, stable=True)
    return torch.zeros_like(x).scatter(
        1, order, ranked.masked_fill(ranked.cumsum(-1) - ranked > p[:, None], 0.0)
    )


@tfe.implements("reach/top-p-pairwise-twin@1.0:nucleus", grid=("B",))
@triton.jit
def pairwise(X, P, Y, V):
    row, i = tl.program_id(0), tl.arange(0, 64)
    x = tl.load(X + row * V + i, i < V, 0.0)
    ahead = (x[None, :] > x[:, None]) | ((x[None, :] == x[:, None]) & (i[None, :] > i[:, None]))
    mass = tl.sum(tl.where(ahead, x[None, :], 0.0), 1)
    tl.store(Y + row * V + i, tl.where(mass > tl.load(P + row), 0.0, x), i < V)
