# expect: PROVED
# why: a few programs take turns at the tiles of every expert
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/moe-persistent@1.0")
TARGET, TILES = "reach/moe-persistent@1.0:experts", "cdiv(2 * T, 16) + E"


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


@tfe.implements(TARGET, grid=(4,), bind={"Order": ORDER, "Counts": COUNTS, "SMS": 4})
@triton.jit
def persistent(X, W, Y, Order, Counts, E, SMS: tl.constexpr):
    at = tl.program_id(0)
    start = 0
    passed = 0
    for expert in range(E):
        count = tl.load(Counts + expert)
        tiles = tl.cdiv(count, 16)
        while at >= passed and at < passed + tiles:
            tile(X, W, Y, Order, expert, start + (at - passed) * 16, start + count)
            at += SMS
        start += count
        passed += tiles
