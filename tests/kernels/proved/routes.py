# expect: PROVED
# why: rows that go to their experts and come back, by ranks that are counted or sorted
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/routes@1.0")
DIMS = {"T": (1, 4096), "E": (1, 64)}


@spec.node(
    "permute",
    inputs={"x": "fp32[T, 64]", "ids": "i32[T, 2]"},
    outputs={"y": "fp32[2 * T, 64]"},
    dims=DIMS,
    requires=["0 <= ids < E"],
)
def permute(x, ids):
    return x[ids.flatten().argsort(stable=True) // 2]


def places(ids, E):
    hot = torch.nn.functional.one_hot(ids.flatten().long(), E)
    counts = hot.sum(0)
    return ((counts.cumsum(0) - counts + hot.cumsum(0) - 1) * hot).sum(1)


@tfe.implements(
    "tests/routes@1.0:permute", grid=("2 * T",), bind={"Places": tfe.derived("i32[2 * T]", places)}
)
@triton.jit
def to_places(X, Y, Places):
    route, i = tl.program_id(0), tl.arange(0, 64)
    tl.store(Y + tl.load(Places + route) * 64 + i, tl.load(X + route // 2 * 64 + i))


@spec.node(
    "combine",
    inputs={"x": "fp32[2 * T, 64]", "ids": "i32[T, 2]", "gate": "fp32[T, 2]"},
    outputs={"y": "fp32[T, 64]"},
    dims=DIMS,
    requires=["0 <= ids < E"],
)
def combine(x, ids, gate, T):
    order = ids.flatten().argsort(stable=True)
    return torch.zeros(T, 64).index_add(0, order // 2, x * gate.flatten()[order, None])


def inverse(ids, T):
    order = ids.flatten().argsort(stable=True)
    found = torch.empty_like(order)
    found[order] = torch.arange(2 * T)
    return found


@tfe.implements(
    "tests/routes@1.0:combine", grid=("T",), bind={"Places": tfe.derived("i32[2 * T]", places)}
)
@tfe.implements(
    "tests/routes@1.0:combine",
    grid=("T",),
    bind={
        "Places": tfe.derived(
            "i32[2 * T]", lambda ids: ids.flatten().argsort(stable=True).argsort()
        )
    },
)
@tfe.implements(
    "tests/routes@1.0:combine", grid=("T",), bind={"Places": tfe.derived("i32[2 * T]", inverse)}
)
@triton.jit
def from_places(X, Gate, Y, Places):
    i, total = tl.arange(0, 64), tl.zeros((64,), tl.float32)
    for j in range(2):
        route = tl.program_id(0) * 2 + j
        total += tl.load(X + tl.load(Places + route) * 64 + i) * tl.load(Gate + route)
    tl.store(Y + tl.program_id(0) * 64 + i, total)


@spec.node(
    "align",
    inputs={"ids": "i32[R]"},
    outputs={"table": "i32[R]"},
    dims={"R": (1, 4096), "E": (1, 64)},
    requires=["0 <= ids < E"],
)
def align(ids):
    return ids.argsort(stable=True)


@tfe.implements("tests/routes@1.0:align", grid=("E",))
@triton.jit
def in_one_block(Ids, Table, R):
    r = tl.arange(0, 4096)
    ids = tl.load(Ids + r, r < R, 64)
    mine = ids == tl.program_id(0)
    start = tl.sum((ids < tl.program_id(0)).to(tl.int32))
    tl.store(Table + start + tl.cumsum(mine.to(tl.int32), 0) - 1, r, mine)


@spec.node(
    "grouped",
    inputs={"x": "fp32[M, 16]", "w": "fp32[E, 16, 16]", "counts": "i32[E]"},
    outputs={"y": "fp32[M, 16]"},
    dims={"M": (1, 4096), "E": (1, 64)},
    requires=["0 <= counts <= M"],
)
def grouped(x, w, counts, M, E):
    owner = torch.searchsorted(counts.cumsum(0), torch.arange(M), right=True)
    return torch.einsum("mk,mkn->mn", x, w[owner.clamp(max=E - 1)]) * (owner < E)[:, None]


@tfe.implements(
    "tests/routes@1.0:grouped",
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
