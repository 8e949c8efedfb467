"""Each way to take the delta rule a chunk at a time is proved, and no near miss of one is."""

import runpy

import pytest

from theformalera import annotation
from theformalera.claims.annotated.resolve import resolve
from theformalera.claims.variant import trace
from theformalera.core.chunks.scans import scan_in
from theformalera.core.prove import SAFETY, prove
from theformalera.core.terms.core import var
from theformalera.guess import GUESSES
from theformalera.refute.precision.search import witness
from theformalera.results import Settings

SOURCE = """
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/delta_rules@1.0")
ROWS, GATE, STATE = "fp32[H, T, D]", "fp32[H, T]", "fp32[H, D, D]"


@spec.node(
    "rule",
    inputs={"q": ROWS, "k": ROWS, "v": ROWS, "g": GATE, "beta": GATE, "first": STATE},
    outputs={"o": ROWS, "last": STATE},
    dims={"H": (1, 64), "T": (1, 32768), "D": 32},
)
def rule(q, k, v, g, beta, first):
    def step(s, q, k, v, g, beta):
        s = s * g.exp()[:, None, None]
        error = v - torch.einsum("hk,hkv->hv", k, s)
        s = s + k[:, :, None] * (beta[:, None] * error)[:, None, :]
        return s, torch.einsum("hk,hkv->hv", q, s)

    return tfe.scan(step, first, (q, k, v, g, beta), dim=1)[::-1]


@triton.jit
def by_rows(n, row, column):
    inverse = (row == column).to(tl.float32)
    for r in range(1, 16):
        weights = tl.sum(tl.where(row == r, n, 0.0), 0)
        inverse += tl.where(row == r, tl.sum(weights[:, None] * inverse, 0)[None, :], 0.0)
    return inverse


@triton.jit
def by_blocks(n, row, column):
    inverse = tl.where(row == column, 1.0, tl.where(row // 2 == column // 2, n, 0.0))
    for p in tl.static_range(1, 4):
        across = (row // (2 << p) == column // (2 << p)) & (row // (1 << p) > column // (1 << p))
        inverse += tl.dot(tl.dot(inverse, tl.where(across, n, 0.0)), inverse)
    return inverse


@triton.jit
def by_squares(n, row, column):
    inverse = (row == column).to(tl.float32) + n
    for _ in tl.static_range(3):
        n = tl.dot(n, n)
        inverse += tl.dot(inverse, n)
    return inverse


@tfe.implements("tests/delta_rules@1.0:rule", grid=("H",))
@triton.jit
def kernel(Q, K, V, G, Beta, First, O, Last, T, D: tl.constexpr):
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
        between = tl.exp(total - tl.trans(total))
        n = tl.where(row > column, -beta * tl.dot(k, tl.trans(k)) * between, 0.0)
        inverse = by_rows(n, row, column)
        delta = tl.dot(inverse, beta * (v - tl.exp(total) * tl.dot(k, state)))
        scores = tl.where(row >= column, tl.dot(q, tl.trans(k)) * between, 0.0)
        o = tl.exp(total) * tl.dot(q, state) + tl.dot(scores, delta)
        tl.store(O + at, o, live[:, None])
        state = state * tl.exp(whole) + tl.dot(tl.trans(k * tl.exp(whole - total)), delta)
    tl.store(Last + cells, state)
"""

BLOCKS = {"inverse = by_rows": "inverse = by_blocks"}
SQUARES = {"inverse = by_rows": "inverse = by_squares"}
BETA_LAST = {
    "-beta * tl.dot(k": "-tl.trans(beta) * tl.dot(k",
    "tl.dot(inverse, beta * (v": "beta * tl.dot(inverse, (v",
}
DECAY_LAST = {
    "tl.trans(k)) * between, 0.0)": "tl.trans(k)), 0.0)",
    "column)\n        d": "column) * between\n        d",
}
KEYS_SOLVED = {
    "tl.dot(inverse, beta * (v - tl.exp(total) * tl.dot(k, state)))": (
        "tl.dot(inverse, beta * v) - tl.dot(tl.dot(inverse, beta * k * tl.exp(total)), state)"
    )
}
CHANNELS = {
    '"g": GATE': '"g": ROWS',
    "g.exp()[:, None, None]": "g.exp()[:, :, None]",
    "G + t, live,": "G + at, live[:, None],",
    "tl.cumsum(g, 0)[:, None], tl.sum(g, 0)": "tl.cumsum(g, 0), tl.sum(g, 0)[None, :]",
    "between = tl.exp(total - tl.trans(total))": "up, down = tl.exp(total), k / tl.exp(total)",
    "tl.dot(k, tl.trans(k)) * between": "tl.dot(k * up, tl.trans(down))",
    "tl.dot(q, tl.trans(k)) * between": "tl.dot(q * up, tl.trans(down))",
    "tl.exp(total) * tl.dot(k, state)": "tl.dot(k * up, state)",
    "tl.exp(total) * tl.dot(q, state)": "tl.dot(q * up, state)",
    "state * tl.exp(whole)": "state * tl.trans(tl.exp(whole))",
}
OWN_READS = {
    'v - torch.einsum("hk,hkv->hv", k, s)': 'v - torch.einsum("hk,hkv->hv", v, s)',
    "-beta * tl.dot(k,": "-beta * tl.dot(v,",
    "tl.dot(k, state)": "tl.dot(v, state)",
}
NO_READ = {
    'v - torch.einsum("hk,hkv->hv", k, s)': "v",
    "tl.dot(inverse, beta * (v - tl.exp(total) * tl.dot(k, state)))": "beta * v",
}

RIGHT = {
    "a state that only decays": NO_READ,
    "forward substitution": {},
    "merged blocks": BLOCKS,
    "repeated squaring": SQUARES,
    "beta after the inverse": BETA_LAST,
    "decay after the inverse": DECAY_LAST,
    "keys and values solved apart": KEYS_SOLVED,
    "a decay for each channel": CHANNELS,
    "read and written through different vectors": OWN_READS,
}
WRONG = {
    "an unread state decays too late": NO_READ
    | {"tl.exp(whole - total)": "tl.exp(whole - total + g[:, None])"},
    "the last row is not solved": {"range(1, 16)": "range(1, 15)"},
    "the second row is not solved": {"range(1, 16)": "range(2, 16)"},
    "a row is solved from the first guess": {"None] * inverse": "None] * (row == column)"},
    "one merge too few": BLOCKS | {"static_range(1, 4)": "static_range(1, 3)"},
    "a merge is skipped": BLOCKS | {"static_range(1, 4)": "static_range(2, 4)"},
    "a merge is of one side": BLOCKS | {"n, 0.0)), inverse)": "n, 0.0)), 1.0 * (row == column))"},
    "an edge is merged twice": BLOCKS | {"row // (1 << p) > column // (1 << p)": "row > column"},
    "one squaring too few": SQUARES | {"static_range(3)": "static_range(2)"},
    "the diagonal overlaps": {"row > column, -beta": "row >= column, -beta"},
    "the overlaps have the wrong sign": {"-beta * tl.dot(k": "beta * tl.dot(k"},
    "the overlaps do not decay": {"tl.trans(k)) * between, 0.0)": "tl.trans(k)), 0.0)"},
    "half of each key overlaps": {"tl.dot(k, tl.trans(k))": "tl.dot(k * (d < 16), tl.trans(k))"},
    "beta is the earlier token's": {"-beta * tl.dot(k": "-tl.trans(beta) * tl.dot(k"},
    "the overlaps are transposed": OWN_READS
    | {"-beta * tl.dot(v, tl.trans(k)": "-beta * tl.dot(k, tl.trans(v)"},
    "a token does not see itself": {"row >= column": "row > column"},
    "the decay leaves out its own token": {"tl.cumsum(g, 0)[": "(tl.cumsum(g, 0) - g)["},
    "padding decays the last state": {"G + t, live, 0.0": "G + t, live, -1.0"},
    "the first state is transposed": {"tl.load(First + cells)": "tl.trans(tl.load(First + cells))"},
    "a short chunk is left out of the state": {
        "state = state *": "state = state if start + 16 > T else state *"
    },
    "a late chunk forgets": {"state * tl.exp(whole)": "state * tl.exp(whole) * (start != 16000)"},
    "channels decay along the other axis": CHANNELS | {"tl.trans(tl.exp(whole))": "tl.exp(whole)"},
    "the spec's decay follows its read": {"k, s)\n": "k, s / g.exp()[:, None, None])\n"},
}


OTHER_SCANS = {
    "the error is clamped": {"* error)": "* error.clamp(max=100))"},
    "the state is squared": {"s = s * g.exp()": "s = s * s * g.exp()"},
    "the decay is not positive": {"s = s * g.exp()": "s = s * g"},
    "the state is read twice": {"error = v -": 'error = torch.einsum("hk,hkv->hv", q, s) -'},
    "the state is read across": {'"hk,hkv->hv", k, s': '"hk,hvk->hv", k, s'},
    "half of the state is read": {"k, s)\n": "k[:, :16], s[:, :16])\n"},
}


def variant_of(folder, edits):
    source = SOURCE
    for old, new in edits.items():
        assert old in source
        source = source.replace(old, new, 1)
    path = folder / f"{folder.name}.py"
    path.write_text(source)
    spec = runpy.run_path(str(path))["spec"]
    (variant,) = resolve(annotation.RECORDED.pop(), spec.nodes[0]).variants
    return variant


def outcome(folder, edits):
    variant = variant_of(folder, edits)
    return prove(variant, trace(variant), Settings(), GUESSES)


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_form_is_proved(tmp_path, name):
    assert [(gap.message, gap.next_step) for gap in outcome(tmp_path, RIGHT[name]).gaps] == []


@pytest.mark.parametrize("name", WRONG)
def test_a_near_miss_is_safe_and_is_not_proved(tmp_path, name):
    found = outcome(tmp_path, WRONG[name])
    assert found.gaps and found.proved == SAFETY


@pytest.mark.parametrize("name", ["the delta rule", *OTHER_SCANS])
def test_no_other_scan_gets_the_closed_form(tmp_path, name):
    last = trace(variant_of(tmp_path, OTHER_SCANS.get(name, {}))).outputs["last"]
    scan = scan_in(last(tuple(map(var, "hkv"))).term)
    assert (scan is None) == (name in OTHER_SCANS)


def test_a_gap_names_the_terms_that_differ(tmp_path):
    gap = outcome(tmp_path, WRONG["a token does not see itself"]).gaps[0]
    assert gap.output == "o" and "the terms in beta, k, q, v differ" in gap.next_step


@pytest.mark.parametrize(("edits", "is_lost"), [({}, False), (CHANNELS, True)])
def test_a_nan_is_a_witness_only_where_the_recurrence_stays_finite(tmp_path, edits, is_lost):
    """Long keys overflow the spec too. A division by `exp(total)` overflows the kernel alone."""
    variant = variant_of(tmp_path, edits)
    found = witness({variant: prove(variant, trace(variant), Settings(), GUESSES)}, Settings())
    assert (found is not None) == is_lost
