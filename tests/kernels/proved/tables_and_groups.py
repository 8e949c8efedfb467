# expect: PROVED
# why: groups of a free K, flat windows, running totals and a table that is read ahead
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/tables_and_groups@1.0")


@spec.node(
    "groups",
    inputs={"x": "fp32[M, K]"},
    outputs={"y": "fp32[M, K // 8]"},
    dims={"M": (1, 64), "K": (8, 1024)},
    requires=["K % 8 == 0"],
)
def groups(x, M, K):
    return x[:, : K // 8 * 8].reshape(M, K // 8, 8).amax(-1)


@tfe.implements("tests/tables_and_groups@1.0:groups", grid=("M * (K // 8)",))
@triton.jit
def by_groups(X, Y):
    tl.store(Y + tl.program_id(0), tl.max(tl.load(X + tl.program_id(0) * 8 + tl.arange(0, 8))))


@spec.node(
    "corner",
    inputs={"x": "fp32[P, H, W]"},
    outputs={"y": "fp32[P, H - R, W - R]"},
    dims={"P": (1, 64), "H": (4, 64), "W": (4, 64), "R": (1, 3)},
)
def corner(x, R):
    return x[:, R:, R:].clone()


@tfe.implements("tests/tables_and_groups@1.0:corner", grid=("cdiv(P * (H - R) * (W - R), 64)",))
@triton.jit
def flat_window(X, Y, P, H, W, R):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    rows, cols = H - R, W - R
    live = i < P * rows * cols
    at = (i // (rows * cols) * H + i // cols % rows + R) * W + i % cols + R
    tl.store(Y + i, tl.load(X + at, live), live)


@spec.node(
    "mean", inputs={"x": "fp32[R, C]"}, outputs={"y": "fp32[1]"}, dims={"R": (1, 4), "C": (1, 8)}
)
def mean(x):
    return (x + 1).sum().reshape(1)


@tfe.implements("tests/tables_and_groups@1.0:mean", grid=(1,))
@triton.jit
def counts_a_box(X, Y, R, C):
    r, c = tl.arange(0, 4)[:, None], tl.arange(0, 8)[None, :]
    x = tl.load(X + r * C + c, (r < R) & (c < C), 0.0)
    tl.store(Y, tl.sum(x) + tl.sum(tl.where((r < R) & (c < C), 1.0, 0.0)))


@spec.node(
    "gathered",
    inputs={"x": "fp32[E]", "used": "i32[U]"},
    outputs={"y": "fp32[U]"},
    dims={"E": (1, 64), "U": (1, 64)},
    requires=["0 <= used < E"],
)
def gathered(x, used):
    return x[used]


@tfe.implements("tests/tables_and_groups@1.0:gathered", grid=(2,))
@triton.jit
def reads_ahead(X, Used, Y, U):
    slot = tl.program_id(0)
    row = tl.load(Used + slot, slot < U, -1)
    while row >= 0:
        tl.store(Y + slot, tl.load(X + row))
        slot += 2
        row = tl.load(Used + slot, slot < U, -1)


@spec.node(
    "lengths",
    inputs={"n": "i32[B]"},
    outputs={"y": "fp32[B]"},
    dims={"B": (1, 64)},
    requires=["1 <= n <= 64"],
)
def lengths(n):
    return n * 1.0


def starts(n):
    return torch.nn.functional.pad(n.cumsum(0), (1, 0))


@tfe.implements(
    "tests/tables_and_groups@1.0:lengths",
    grid=("B",),
    bind={"Starts": tfe.derived("i32[B + 1]", starts)},
)
@triton.jit
def between_totals(Starts, Y):
    b = tl.program_id(0)
    tl.store(Y + b, (tl.load(Starts + b + 1) - tl.load(Starts + b)).to(tl.float32))
