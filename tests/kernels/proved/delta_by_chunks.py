# expect: PROVED
# why: the gated delta rule a chunk at a time, with each chunk's inverse merged from blocks
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/delta_by_chunks@1.0")
ROWS, GATE, STATE = "fp32[H, T, D]", "fp32[H, T]", "fp32[H, D, D]"


@spec.node(
    "rule",
    inputs={"q": ROWS, "k": ROWS, "v": ROWS, "g": GATE, "beta": GATE, "first": STATE},
    outputs={"o": ROWS, "last": STATE},
    dims={"H": (1, 64), "T": (1, 32768), "D": 16},
    requires=["-0.25 <= k <= 0.25", "0 <= beta <= 1", "g <= 0"],
)
def rule(q, k, v, g, beta, first):
    def step(s, q, k, v, g, beta):
        s = s * g.exp()[:, None, None]
        error = v - torch.einsum("hk,hkv->hv", k, s)
        s = s + k[:, :, None] * (beta[:, None] * error)[:, None, :]
        return s, torch.einsum("hk,hkv->hv", q, s)

    return tfe.scan(step, first, (q, k, v, g, beta), dim=1)[::-1]


@triton.jit
def dot(a, b):
    return tl.dot(a, b, input_precision="ieee")


@triton.jit
def by_blocks(n, row, column):
    inverse = tl.where(row == column, 1.0, tl.where(row // 2 == column // 2, n, 0.0))
    for p in tl.static_range(1, 4):
        across = (row // (2 << p) == column // (2 << p)) & (row // (1 << p) > column // (1 << p))
        inverse += dot(dot(inverse, tl.where(across, n, 0.0)), inverse)
    return inverse


@tfe.implements("tests/delta_by_chunks@1.0:rule", grid=("H",))
@triton.jit
def delta_by_chunks(Q, K, V, G, Beta, First, O, Last, T, D: tl.constexpr):
    h, i, d = tl.program_id(0), tl.arange(0, 16), tl.arange(0, D)
    row, column, cells = i[:, None], i[None, :], (h * D + d[:, None]) * D + d[None, :]
    state = tl.load(First + cells)
    for start in range(0, T, 16):
        live, t = start + i < T, h * T + start + i
        at = t[:, None] * D + d[None, :]
        q = tl.load(Q + at, live[:, None], 0.0)
        k = tl.load(K + at, live[:, None], 0.0)
        v = tl.load(V + at, live[:, None], 0.0)
        g = tl.load(G + t, live, 0.0)
        beta = tl.load(Beta + t, live, 0.0)[:, None]
        total, whole = tl.cumsum(g, 0)[:, None], tl.sum(g, 0)
        between = tl.exp(tl.where(row >= column, total - tl.trans(total), float("-inf")))
        n = tl.where(row > column, -beta * dot(k, tl.trans(k)) * between, 0.0)
        inverse = by_blocks(n, row, column)
        delta = dot(inverse, beta * (v - tl.exp(total) * dot(k, state)))
        scores = dot(q, tl.trans(k)) * between
        o = tl.exp(total) * dot(q, state) + dot(scores, delta)
        tl.store(O + at, o, live[:, None])
        state = state * tl.exp(whole) + dot(tl.trans(k * tl.exp(whole - total)), delta)
    tl.store(Last + cells, state)
