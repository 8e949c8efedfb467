# expect: PROVED
# why: counts of the entries that pass a test, with masked lanes that never pass it
import torch
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/counts@1.0")


@spec.node(
    "atomic_histogram",
    inputs={"ids": "i32[N]"},
    outputs={"c": "i32[E]"},
    dims={"N": (1, 65536), "E": 64},
    requires=["0 <= ids < E"],
)
def atomic_histogram_spec(ids, E):
    return (ids[:, None] == torch.arange(E)).sum(0)


@tfe.implements("tests/counts@1.0:atomic_histogram", grid=("cdiv(N, 256)",), assume=["zeros(c)"])
@triton.jit
def atomic_histogram(ids, c, N, E: tl.constexpr):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    e = tl.arange(0, E)
    x = tl.load(ids + i, mask=i < N, other=-1)
    tl.atomic_add(c + e, tl.sum((x[:, None] == e[None, :]).to(tl.int32), 0))


@spec.node(
    "histogram",
    inputs={"ids": "i32[N]"},
    outputs={"y": "i32[E]"},
    dims={"N": (1, 2**20), "E": (1, 64)},
    requires=["0 <= ids < E"],
)
def histogram(ids, E):
    return F.one_hot(ids.long(), E).sum(0)


@tfe.implements("tests/counts@1.0:histogram", grid=("cdiv(N, 256)",), assume=["zeros(Y)"])
@triton.jit
def expert_histogram(Ids, Y, N, E):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    h = tl.histogram(tl.load(Ids + i, i < N, 0), 64, mask=i < N)
    e = tl.arange(0, 64)
    tl.atomic_add(Y + e, h, e < E)


@spec.node(
    "mean_of_some",
    inputs={"x": "fp32[L]", "ids": "i32[L]"},
    outputs={"y": "fp32[1]"},
    dims={"L": (1, 512)},
)
def mean_of_some(x, ids):
    ok = ids >= 0
    return ((x * ok).sum() / ok.sum().clamp(min=1)).reshape(1)


@tfe.implements("tests/counts@1.0:mean_of_some", grid=(1,))
@triton.jit
def mean_of_none_is_zero(X, Ids, Y, L):
    c = tl.arange(0, 512)
    ok = tl.load(Ids + c, c < L, -1) >= 0
    n = tl.sum(ok.to(tl.int32))
    tl.store(Y, tl.where(n > 0, tl.sum(tl.load(X + c, ok, 0.0)) / n, 0.0))


@spec.node(
    "rank",
    inputs={"ids": "i32[N]"},
    outputs={"y": "i32[N]"},
    dims={"N": (1, 2**16), "E": 64},
    requires=["0 <= ids < E"],
)
def rank(ids, E):
    return F.one_hot(ids.long(), E).cumsum(0).gather(1, ids.long()[:, None])[:, 0] - 1


@tfe.implements("tests/counts@1.0:rank", grid=("E",))
@triton.jit
def rank_in_expert(Ids, Y, N):
    e = tl.program_id(0)
    seen = 0
    for s in range(0, N, 256):
        i = s + tl.arange(0, 256)
        hit = tl.load(Ids + i, i < N, -1) == e
        tl.store(Y + i, seen + tl.cumsum(hit.to(tl.int32), 0) - 1, hit)
        seen += tl.sum(hit.to(tl.int32))
