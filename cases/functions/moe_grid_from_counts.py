# expect: PROVED
# why: the launcher reads the number of tiles from its counts, and lists the expert of each
import torch
import triton
import triton.language as tl

import theformalera as tfe


@triton.jit
def tile(X, W, Y, Order, expert, first, end):
    rows, i = first + tl.arange(0, 16), tl.arange(0, 16)
    live = rows < end
    route = tl.load(Order + rows, live, 0)
    x = tl.load(X + (route // 2)[:, None] * 16 + i[None, :], live[:, None], 0.0)
    w = tl.load(W + expert * 256 + i[:, None] * 16 + i[None, :])
    y = tl.dot(x, w, input_precision="ieee")
    tl.store(Y + route[:, None] * 16 + i[None, :], y, live[:, None])


CLAIM = tfe.matches(
    lambda x, w, ids: torch.einsum("tk,tjkn->tjn", x, w[ids]),
    inputs={"x": "fp32[T, 16]", "w": "fp32[E, 16, 16]", "ids": "i64[T, 2]"},
    dims={"T": (2, 4096), "E": (2, 64)},
    requires=["0 <= ids < E"],
    assume=["contiguous(x)", "contiguous(w)", "contiguous(ids)"],
)


@triton.jit
def scheduled(X, W, Y, Order, Offsets, Tiles, Owners):
    expert = tl.load(Owners + tl.program_id(0))
    first = tl.load(Offsets + expert) + (tl.program_id(0) - tl.load(Tiles + expert)) * 16
    tile(X, W, Y, Order, expert, first, tl.load(Offsets + expert + 1))


@CLAIM
def by_total(x, w, ids):
    T, E = x.shape[0], w.shape[0]
    counts = torch.zeros(E, dtype=torch.int64, device=x.device).scatter_add_(
        0, ids.flatten(), torch.ones_like(ids.flatten())
    )
    tiles = (counts + 15) // 16
    total = tiles.sum().item()
    owners = torch.repeat_interleave(torch.arange(E, device=x.device), tiles, output_size=total)
    y = x.new_empty(T, 2, 16)
    scheduled[(total,)](
        x,
        w,
        y,
        ids.flatten().argsort(),
        torch.nn.functional.pad(counts.cumsum(0), (1, 0)),
        tiles.cumsum(0) - tiles,
        owners,
    )
    return y
