# expect: FAILED
# why: an expert that ends at this tile is taken for its owner
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/first_expert_that_has_started@1.0")
TARGET, TILES = "tests/first_expert_that_has_started@1.0:experts", "cdiv(2 * T, 16) + E"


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


TILE_OFFSETS = tfe.derived("i32[E + 1]", tile_offsets)


@tfe.implements(
    TARGET, grid=(TILES,), bind={"Order": ORDER, "Offsets": OFFSETS, "Tiles": TILE_OFFSETS}
)
@triton.jit
def by_first(X, W, Y, Order, Offsets, Tiles, E):
    e = tl.arange(0, 64)
    expert = tl.min(tl.where(tl.load(Tiles + e + 1, e < E, 0) >= tl.program_id(0), e, E))
    if expert < E:
        first = tl.load(Offsets + expert) + (tl.program_id(0) - tl.load(Tiles + expert)) * 16
        tile(X, W, Y, Order, expert, first, tl.load(Offsets + expert + 1))
