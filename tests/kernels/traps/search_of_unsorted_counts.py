# expect: FAILED
# why: counts may be negative, so the running sums need not rise
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/search_of_unsorted_counts@1.0")


@spec.node(
    "grouped",
    inputs={"x": "fp32[M, 16]", "w": "fp32[E, 16, 16]", "counts": "i32[E]"},
    outputs={"y": "fp32[M, 16]"},
    dims={"M": (1, 4096), "E": (1, 64)},
    requires=["-1 <= counts <= M"],
)
def grouped(x, w, counts, M, E):
    owner = (counts.cumsum(0) <= torch.arange(M)[:, None]).sum(1)
    return torch.einsum("mk,mkn->mn", x, w[owner.clamp(max=E - 1)]) * (owner < E)[:, None]


@tfe.implements(
    "tests/search_of_unsorted_counts@1.0:grouped",
    grid=("E", "cdiv(M, 16)"),
    assume=["zeros(Y)"],
    bind={"Ends": tfe.derived("i32[E]", lambda counts: counts.cumsum(0))},
)
@triton.jit
def by_counts(X, W, Y, Ends, M):
    expert, i = tl.program_id(0), tl.arange(0, 16)
    rows = tl.load(Ends + expert - 1, expert > 0, 0) + tl.program_id(1) * 16 + i
    live = (rows < tl.minimum(tl.load(Ends + expert), M))[:, None]
    x = tl.load(X + rows[:, None] * 16 + i[None, :], live, 0.0)
    w = tl.load(W + expert * 256 + i[:, None] * 16 + i[None, :])
    tl.store(Y + rows[:, None] * 16 + i[None, :], tl.dot(x, w, input_precision="ieee"), live)
