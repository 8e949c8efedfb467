# expect: PROVED
# why: expert GEMMs that find their rows through tables which are counted, summed and sorted
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/expert_tables@1.0")
TARGET, TILES = "tests/expert_tables@1.0:experts", "cdiv(2 * T, 16) + E"


@spec.node(
    "experts",
    inputs={"x": "fp32[T, 16]", "w": "fp32[E, 16, 16]", "ids": "i32[T, 2]"},
    outputs={"y": "fp32[T, 2, 16]"},
    dims={"T": (1, 4096), "E": (1, 64)},
    requires=["0 <= ids < E"],
)
def experts(x, w, ids):
    return torch.einsum("tk,tjkn->tjn", x, w[ids.long()])


def counts(ids, E):
    return torch.bincount(ids.flatten().long(), minlength=E)


def offsets(ids, E):
    return torch.nn.functional.pad(counts(ids, E).cumsum(0), (1, 0))


def tile_offsets(ids, E):
    return torch.nn.functional.pad(((offsets(ids, E).diff() + 15) // 16).cumsum(0), (1, 0))


ORDER = tfe.derived("i32[2 * T]", lambda ids: ids.flatten().argsort())
COUNTS, OFFSETS = tfe.derived("i32[E]", counts), tfe.derived("i32[E + 1]", offsets)


@triton.jit
def tile(X, W, Y, Order, expert, first, end):
    rows, i = first + tl.arange(0, 16), tl.arange(0, 16)
    live = rows < end
    route = tl.load(Order + rows, live, 0)
    x = tl.load(X + (route // 2)[:, None] * 16 + i[None, :], live[:, None], 0.0)
    w = tl.load(W + expert * 256 + i[:, None] * 16 + i[None, :])
    y = tl.dot(x, w, input_precision="ieee")
    tl.store(Y + route[:, None] * 16 + i[None, :], y, live[:, None])


@tfe.implements(TARGET, grid=("E",), bind={"Order": ORDER, "Offsets": OFFSETS})
@triton.jit
def program_for_each_expert(X, W, Y, Order, Offsets):
    expert = tl.program_id(0)
    end = tl.load(Offsets + expert + 1)
    for first in range(tl.load(Offsets + expert), end, 16):
        tile(X, W, Y, Order, expert, first, end)


@tfe.implements(TARGET, grid=(TILES,), bind={"Order": ORDER, "Counts": COUNTS})
@triton.jit
def by_walking(X, W, Y, Order, Counts, E):
    start = 0
    passed = 0
    for expert in range(E):
        count = tl.load(Counts + expert)
        own = tl.program_id(0) - passed
        if own >= 0 and own < tl.cdiv(count, 16):
            tile(X, W, Y, Order, expert, start + own * 16, start + count)
        start += count
        passed += tl.cdiv(count, 16)


def tile_owners(ids, T, E):
    every = torch.arange((2 * T + 15) // 16 + E)
    return torch.searchsorted(tile_offsets(ids, E)[1:], every, right=True)


def tile_rows(ids, T, E):
    owner = tile_owners(ids, T, E)
    return (
        offsets(ids, E)[owner] + (torch.arange(owner.shape[0]) - tile_offsets(ids, E)[owner]) * 16
    )


@tfe.implements(
    TARGET,
    grid=(TILES,),
    bind={
        "Order": ORDER,
        "Owners": tfe.derived(f"i32[{TILES}]", tile_owners),
        "Rows": tfe.derived(f"i32[{TILES}]", tile_rows),
        "Offsets": tfe.derived(
            "i32[E + 1]",
            lambda ids, E: torch.searchsorted(ids.flatten().sort().values, torch.arange(E + 1)),
        ),
    },
)
@triton.jit
def by_schedule(X, W, Y, Order, Owners, Rows, Offsets, E):
    expert = tl.load(Owners + tl.program_id(0))
    if expert < E:
        first = tl.load(Rows + tl.program_id(0))
        tile(X, W, Y, Order, expert, first, tl.load(Offsets + expert + 1))
