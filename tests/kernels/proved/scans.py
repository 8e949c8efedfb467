# expect: PROVED
# why: prefix sums backwards, exclusive ones, running maxima, flips and counts
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/scans@1.0")


def rows(name, kind="fp32"):
    return spec.node(
        name,
        inputs={"x": f"{kind}[M, N]"},
        outputs={"y": f"{kind}[M, N]"},
        dims={"M": (1, 4096), "N": (1, 2**16)},
    )


rows("suffix")(lambda x: x.flip(-1).cumsum(-1).flip(-1))
rows("before")(lambda x: x.cumsum(-1) - x)
rows("flip")(lambda x: x.flip(-1))


@tfe.implements("tests/scans@1.0:suffix", grid=("M",), bind={"BLOCK": 64})
@triton.jit
def suffix(X, Y, N, BLOCK: tl.constexpr):
    carry = 0.0
    for i in range(tl.cdiv(N, BLOCK) - 1, -1, -1):
        cols = i * BLOCK + tl.arange(0, BLOCK)
        x = tl.load(X + tl.program_id(0) * N + cols, mask=cols < N, other=0.0)
        tl.store(
            Y + tl.program_id(0) * N + cols, carry + tl.cumsum(x, 0, reverse=True), mask=cols < N
        )
        carry += tl.sum(x)


@tfe.implements("tests/scans@1.0:suffix", grid=("M",), bind={"BLOCK": 64}, domain={"N": (1, 64)})
@triton.jit
def suffix_by_subtracting(X, Y, N, BLOCK: tl.constexpr):
    x = tl.load(
        X + tl.program_id(0) * N + tl.arange(0, BLOCK), mask=tl.arange(0, BLOCK) < N, other=0.0
    )
    tl.store(
        Y + tl.program_id(0) * N + tl.arange(0, BLOCK),
        tl.sum(x) - tl.cumsum(x, 0) + x,
        mask=tl.arange(0, BLOCK) < N,
    )


@tfe.implements("tests/scans@1.0:before", grid=("M",))
@triton.jit
def before(X, Y, N):
    total = 0.0
    for i in range(N):
        tl.store(Y + tl.program_id(0) * N + i, total)
        total += tl.load(X + tl.program_id(0) * N + i)


@tfe.implements("tests/scans@1.0:flip", grid=("M", "cdiv(N, BLOCK)"), bind={"BLOCK": 16})
@triton.jit
def flip(X, Y, N, BLOCK: tl.constexpr):
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    source = N - (tl.program_id(1) + 1) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(X + tl.program_id(0) * N + source, mask=source >= 0, other=0.0)
    tl.store(Y + tl.program_id(0) * N + cols, tl.flip(x, 0), mask=cols < N)


@spec.node(
    "count",
    inputs={"x": "fp32[M, N]"},
    outputs={"y": "i32[M]"},
    dims={"M": (1, 4096), "N": (1, 2**16)},
)
def count(x):
    return (x > 0).sum(-1)


@tfe.implements("tests/scans@1.0:count", grid=("M",), bind={"BLOCK": 64})
@triton.jit
def count_positive(X, Y, N, BLOCK: tl.constexpr):
    seen = 0
    for start in range(0, N, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        seen += tl.sum(
            (tl.load(X + tl.program_id(0) * N + cols, mask=cols < N, other=0.0) > 0).to(tl.int32)
        )
    tl.store(Y + tl.program_id(0), seen)


@spec.node(
    "histogram",
    inputs={"ids": "i32[N]"},
    outputs={"y": "i32[V]"},
    dims={"N": (1, 2**24), "V": (1, 4096)},
    requires=["0 <= ids < V"],
)
def histogram(ids, V):
    return (ids[None, :] == torch.arange(V)[:, None]).sum(-1)


@tfe.implements(
    "tests/scans@1.0:histogram", grid=("cdiv(N, BLOCK)",), bind={"BLOCK": 64}, assume=["zeros(Y)"]
)
@triton.jit
def tally(Ids, Y, N, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(Y + tl.load(Ids + at, mask=at < N), 1, mask=at < N)
