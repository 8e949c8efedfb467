# expect: PROVED
# why: a decaying state, a chunk at a time, through cumulative decays
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/decay_by_chunks@1.0")


@spec.node(
    "decay",
    inputs={"x": "fp32[M, N]", "g": "fp32[M, N]"},
    outputs={"y": "fp32[M, N]"},
    dims={"M": (1, 4096), "N": (1, 2**16)},
)
def decay(x, g):
    def step(h, x_t, g_t):
        h = h * g_t.exp() + x_t
        return h, h

    return tfe.scan(step, torch.zeros_like(x[:, 0]), (x, g), dim=1)[1]


@tfe.implements("tests/decay_by_chunks@1.0:decay", grid=("M",), bind={"BLOCK": 16})
@triton.jit
def decay_by_chunks(X, G, Y, N, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    state = 0.0
    for start in range(0, N, BLOCK):
        at = tl.program_id(0) * N + start + i
        x = tl.load(X + at, mask=start + i < N, other=0.0)
        g = tl.load(G + at, mask=start + i < N, other=0.0)
        since = tl.cumsum(g, 0)
        weights = tl.where(i[:, None] >= i[None, :], tl.exp(since[:, None] - since[None, :]), 0.0)
        tl.store(
            Y + at, state * tl.exp(since) + tl.sum(weights * x[None, :], 1), mask=start + i < N
        )
        state = state * tl.exp(tl.sum(g)) + tl.sum(tl.exp(tl.sum(g) - since) * x)
