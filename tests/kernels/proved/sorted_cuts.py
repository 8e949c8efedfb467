# expect: PROVED
# why: top-k and top-p, by a sort in either direction, by counting, and by a sort on the host
# gap: by_rank: a store to a rank that the kernel counts among floats
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/sorted_cuts@1.0")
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


@tfe.implements("tests/sorted_cuts@1.0:top_k", grid=("B",))
@triton.jit
def by_one_hot(X, K, Y, V):
    row, i = tl.program_id(0), tl.arange(0, 64)
    x = tl.load(X + row * V + i, i < V, -INF)
    least = tl.sum(tl.where(i == tl.load(K + row) - 1, tl.sort(x, descending=True), 0.0))
    tl.store(Y + row * V + i, tl.where(x >= least, x, -INF), i < V)


@tfe.implements("tests/sorted_cuts@1.0:top_k", grid=("B",))
@triton.jit
def by_least(X, K, Y, V):
    row, i = tl.program_id(0), tl.arange(0, 64)
    x = tl.load(X + row * V + i, i < V, -INF)
    least = tl.min(tl.where(i < tl.load(K + row), tl.sort(x, descending=True), INF))
    tl.store(Y + row * V + i, tl.where(x >= least, x, -INF), i < V)


@tfe.implements("tests/sorted_cuts@1.0:top_k", grid=("B",))
@triton.jit
def ascending(X, K, Y, V):
    row, i = tl.program_id(0), tl.arange(0, 64)
    x = tl.load(X + row * V + i, i < V, -INF)
    least = tl.sum(tl.where(i == 64 - tl.load(K + row), tl.sort(x), 0.0))
    tl.store(Y + row * V + i, tl.where(x >= least, x, -INF), i < V)


@tfe.implements("tests/sorted_cuts@1.0:top_k", grid=("B",))
@triton.jit
def by_counting(X, K, Y, V):
    row, i = tl.program_id(0), tl.arange(0, 64)
    x = tl.load(X + row * V + i, i < V, -INF)
    ahead = tl.sum((x[None, :] > x[:, None]).to(tl.int32), 1)
    tl.store(Y + row * V + i, tl.where(ahead < tl.load(K + row), x, -INF), i < V)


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


@tfe.implements(
    "tests/sorted_cuts@1.0:nucleus",
    grid=("B",),
    bind={"Order": tfe.derived("i32[B, V]", lambda x: x.argsort(descending=True, stable=True))},
)
@triton.jit
def host_sorted(X, P, Y, Order, V):
    row, i = tl.program_id(0), tl.arange(0, 64)
    at = tl.load(Order + row * V + i, i < V, 0)
    x = tl.load(X + row * V + at, i < V, 0.0)
    tl.store(Y + row * V + at, tl.where(tl.cumsum(x, 0) - x > tl.load(P + row), 0.0, x), i < V)


@spec.node("order", inputs={"x": "fp32[B, V]"}, outputs={"y": "i32[B, V]"}, dims=DIMS)
def order(x):
    return x.argsort(descending=True, stable=True)


@tfe.implements("tests/sorted_cuts@1.0:order", grid=("B",))
@triton.jit
def by_rank(X, Y, V):
    row, i = tl.program_id(0), tl.arange(0, 64)
    x = tl.load(X + row * V + i, i < V, -INF)
    ahead = (x[None, :] > x[:, None]) | ((x[None, :] == x[:, None]) & (i[None, :] < i[:, None]))
    tl.store(Y + row * V + tl.sum(ahead.to(tl.int32), 1), i, i < V)


@spec.node(
    "few",
    inputs={"x": "fp32[B, V]"},
    outputs={"y": "fp32[B, 4]"},
    dims={"B": (1, 4096), "V": (4, 64)},
)
def few(x):
    return x.topk(4).values.softmax(-1)


@tfe.implements("tests/sorted_cuts@1.0:few", grid=("B",))
@triton.jit
def sorts_all(X, Y, V):
    row, i = tl.program_id(0), tl.arange(0, 64)
    x = tl.sort(tl.load(X + row * V + i, i < V, -INF), descending=True)
    e = tl.where(i < 4, tl.exp(x - tl.max(x)), 0.0)
    tl.store(Y + row * 4 + i, e / tl.sum(e), i < 4)


@spec.node(
    "count",
    inputs={"x": "fp32[B, V]", "p": "fp32[B]"},
    outputs={"y": "fp32[B, V]"},
    dims=DIMS,
    requires=["0 < p < 1"],
)
def count(x, p, V):
    ranked = x.sort(descending=True).values
    last = (ranked.softmax(-1).cumsum(-1) < p[:, None]).sum(-1, keepdim=True).clamp(max=V - 1)
    return x.masked_fill(x < ranked.gather(1, last), -torch.inf)


@tfe.implements("tests/sorted_cuts@1.0:count", grid=("B",))
@triton.jit
def counts_kept(X, P, Y, V):
    row, i = tl.program_id(0), tl.arange(0, 64)
    x = tl.load(X + row * V + i, i < V, -INF)
    ranked = tl.sort(x, descending=True)
    e = tl.exp(ranked - tl.max(x))
    last = tl.sum(((tl.cumsum(e, 0) < tl.load(P + row) * tl.sum(e)) & (i < V)).to(tl.int32))
    least = tl.sum(tl.where(i == tl.minimum(last, V - 1), ranked, 0.0))
    tl.store(Y + row * V + i, tl.where(x < least, -INF, x), i < V)
