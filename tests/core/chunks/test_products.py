"""Each rewriting of a product keeps its value, on random numbers, and refuses where it must."""

import numpy as np
import pytest

from theformalera.core.chunks import names
from theformalera.core.chunks.cancelling import by_stretch, uncancelled
from theformalera.core.chunks.paths import EARLIER, EDGE, INNER, LATER, PATHS, Paths
from theformalera.core.chunks.products import DECAY, Product, entry, reciprocal, summed_variables
from theformalera.core.chunks.tidying import Tidier
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, ints, reals
from theformalera.core.terms.core import var
from theformalera.core.terms.evaluate import evaluate
from theformalera.core.terms.logic import all_of, below, eq, ite, le, lt, ne
from theformalera.core.terms.values import Value

N, D = 8, 3
RNG = np.random.default_rng(0)
KEYS, NODES, TOTALS = RNG.normal(size=(N, D)), RNG.normal(size=N), RNG.uniform(1, 2, N)
EDGES = np.tril(KEYS @ KEYS.T, -1)
TABLES = {
    "k": KEYS,
    "beta": NODES,
    EDGE: EDGES,
    PATHS: np.linalg.solve(np.eye(N) + EDGES * NODES, EDGES),
    DECAY: TOTALS,
    reciprocal(entry(DECAY)).data: 1 / TOTALS,
}
RULES = Paths(
    (entry("k", LATER, INNER), entry("k", EARLIER, INNER)),
    ints.const(D),
    Product((entry("beta", LATER),), scale=-1),
)
T, S = var("t", 0, N - 1), var("s", 0, N - 1)
A, B = summed_variables(2)


def value(items):
    """At each `t` and `s`. No guard here lets a variable leave `0..N-1`."""
    functions = {
        name: lambda *i, x=x: x.take(np.ravel_multi_index(i, x.shape, "clip"))
        for name, x in TABLES.items()
    }
    total = np.zeros((N, N))
    for p in items:
        grid = np.indices((N,) * (2 + p.depth))
        at = dict(zip((v.data for v in (T, S, *p.variables)), grid, strict=True))
        term = ite(p.guard, reals.mul(reals.const(p.scale), *p.factors), reals.ZERO)
        every = np.broadcast_to(evaluate(term, at, functions), grid[0].shape)
        total += every.reshape(N, N, -1).sum(2)
    return total


BETWEEN = all_of(lt(S, A), lt(A, T))
LAST_EDGE = entry(PATHS, T, A), entry("beta", A), entry(EDGE, A, S)
OVERLAP = entry("k", T, A), entry("k", S, A)


@pytest.mark.parametrize(
    "product",
    [
        Product((entry(PATHS, T, S),), lt(S, T)),
        Product(LAST_EDGE, BETWEEN, 1),
        Product(LAST_EDGE, all_of(BETWEEN, ne(A % 3, T % 3)), 1),
    ],
)
def test_the_identities_of_paths_hold_under_any_weight(product):
    normal = RULES.normal(product)
    assert len(normal) > 1 and np.abs(value([product])).max() > 0.1
    np.testing.assert_allclose(value(normal), value([product]), atol=1e-9)


@pytest.mark.parametrize("factors", [(*LAST_EDGE, entry("beta", A)), LAST_EDGE[::2]])
def test_a_chain_is_turned_only_if_its_inner_token_is_just_a_node(factors):
    product = Product(factors, BETWEEN, 1)
    assert RULES.normal(product) == (product,)


def test_a_whole_sum_for_an_earlier_token_is_an_edge():
    product = Product(OVERLAP, all_of(below(A, D), lt(S, T)), 1)
    folded = RULES.folded(Context(), product)
    assert folded.factors == (entry(EDGE, T, S),)
    np.testing.assert_allclose(value([folded]), value([product]))


@pytest.mark.parametrize(
    "product",
    [
        Product(OVERLAP, all_of(below(A, D - 1), lt(S, T)), 1),
        Product(OVERLAP, all_of(below(A, D), le(S, T)), 1),
        Product(OVERLAP, all_of(below(A, D), lt(S, T), le(A, S)), 1),
        Product((*OVERLAP, entry("beta", A)), all_of(below(A, D), lt(S, T)), 1),
    ],
)
def test_no_other_sum_is_an_edge(product):
    assert RULES.folded(Context(), product) == product


def test_a_decay_cancels_only_over_no_time():
    product = Product((entry(DECAY, T), reciprocal(entry(DECAY, S))), le(S, T))
    parts = by_stretch(product)
    assert [len(p.factors) for p in parts] == [0, 2]
    np.testing.assert_allclose(value(parts), value([product]))


def test_blocks_and_lanes_become_one_variable():
    index = 2 * A + B
    blocks = Product((entry("beta", index),), all_of(below(A, 4), below(B, 2), le(index, T)), 2)
    (whole,) = Tidier(Context())((blocks,))
    assert whole.depth == 1
    np.testing.assert_allclose(value([whole]), value([blocks]))


def test_overlapping_ranges_are_not_joined():
    parts = tuple(Product((entry("beta", A),), below(A, end + 1), 1) for end in (T, S))
    np.testing.assert_allclose(value(Tidier(Context())(parts)), value(parts))


@pytest.mark.parametrize(("last", "cancels"), [(T, True), (T - 1, False), (S, False)])
def test_a_sum_cancels_with_its_start_and_its_last_term(last, cancels):
    whole = Product((entry("beta", A),), below(A, T + 1), 1)
    start = Product(whole.factors, below(A, T), 1, scale=-1)
    items = whole, start, Product((entry("beta", last),), scale=-1)
    assert (uncancelled(Context(), items) == ()) == cancels


def test_a_variable_that_no_factor_reads_still_counts():
    once = Product((entry("beta", T),), eq(A, 0), 1)
    twice = Product(once.factors, below(A, 2), 1, scale=-1)
    assert uncancelled(Context(), (once, twice)) == (once, twice)


def test_a_name_is_written_out_as_the_term_that_it_stands_for():
    x = var("x")
    dot = binders.sum_over(x, below(x, D), reals.mul(entry("k", T, x), entry("k", S, x)))
    assert names.named(Context(), Value(dot)).term is dot
    with names.naming(True):
        inner = names.named(Context(), Value(dot)).term
        outer = names.named(Context(), Value(reals.exp(inner))).term
    assert outer.op == "app" and outer.free == {T, S}
    assert names.written_out(outer) is reals.exp(dot)
