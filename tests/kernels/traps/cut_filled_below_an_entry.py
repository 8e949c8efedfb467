# expect: FAILED
# why: the ranks past k are filled with 1, which an entry may exceed
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/cut_filled_below_an_entry@1.0")
DIMS = {"B": (1, 4096), "V": (1, 64)}
INF = tl.constexpr(float("inf"))


@spec.node(
    "top_k",
    inputs={"x": "fp32[B, V]", "k": "i32[B]"},
    outputs={"y": "fp32[B, V]"},
    dims=DIMS,
    requires=["1 <= k <= V"],
)
def top_k(x, k):
    least = x.sort(descending=True).values.gather(1, k[:, None].long() - 1)
    return x.masked_fill(x < least, -torch.inf)


@tfe.implements("tests/cut_filled_below_an_entry@1.0:top_k", grid=("B",))
@triton.jit
def by_least(X, K, Y, V):
    row, i = tl.program_id(0), tl.arange(0, 64)
    x = tl.load(X + row * V + i, i < V, -INF)
    least = tl.min(tl.where(i < tl.load(K + row), tl.sort(x, descending=True), 1.0))
    tl.store(Y + row * V + i, tl.where(x >= least, x, -INF), i < V)
