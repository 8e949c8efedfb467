"""What a context claims holds at every assignment that meets its hypotheses."""

import numpy as np
import pytest
from term_support import EVERY, VARIABLES, Draw, at

from theformalera.core.solver import (
    attempts,
    backend,
    facts,
    intervals,
    products,
    propagation,
    smtlib,
)
from theformalera.core.solver.backend import Answer
from theformalera.core.solver.context import Context, recombined
from theformalera.core.solver.ground import Ground
from theformalera.core.terms import binders, ints, logic
from theformalera.core.terms.core import Sort, subterms, var

SEEDS = range(3)


def hypotheses(draw):
    while True:
        terms = [draw.condition(0, 1)[0] for _ in range(draw.randint(1, 3))]
        if (holds := at(logic.all_of(*terms))).any():
            return Context(terms), holds


def polynomial(draw):
    monomials = (draw.choices(VARIABLES, k=draw.randint(1, 3)) for _ in range(draw.randint(1, 3)))
    return ints.total([ints.product(m) * draw.choice((-2, -1, 1, 3)) for m in monomials])


@pytest.mark.parametrize("seed", SEEDS)
def test_simplifying_keeps_the_value(seed):
    draw, changed = Draw(seed), 0
    for n in range(120):
        context, holds = hypotheses(draw)
        term, _ = draw.integer(3) if n % 3 else draw.condition(1)
        simple = context.simplify(term)
        assert (at(simple) == at(term))[holds].all(), (context.formula, term)
        changed += simple is not term
    assert changed > 5


@pytest.mark.parametrize("seed", SEEDS)
def test_cancelling_in_a_division_keeps_the_value(seed):
    """The low digit fits under the factor only in some draws, and only under the hypothesis."""
    (a, b, c, d), draw, changed = VARIABLES, Draw(seed), 0
    for _ in range(150):
        factor, low = draw.choice((c, 2 * c, ints.const(4))), draw.choice((b, b // 3, d, b % c))
        limit = draw.choice((logic.below(low, factor), logic.le(low, factor), logic.TRUE))
        whole, step = a * factor + low, draw.choice((2, 3, c))
        term = draw.choice(
            (
                whole // (factor * step),
                whole % (factor * step),
                whole // 12 * draw.choice((3, 4)) + whole % 12 // draw.choice((3, 4, 5)),
                (low + factor + draw.randint(2, 6)) // draw.choice((4, 6)),
            )
        )
        simple = Context([limit]).simplify(term)
        assert (at(simple) == at(term))[at(limit)].all(), (limit, term)
        changed += simple is not term
    assert 20 < changed < 150


def test_long_division_by_a_sum_is_exact_or_refused():
    _, b, c, d = VARIABLES
    assert ints.exact_quotient((b + 2 * d) * (c + 2 * d), c + 2 * d) is b + 2 * d
    assert ints.exact_quotient((b + 2 * d) * (c + 2 * d) + b, c + 2 * d) is None


@pytest.mark.parametrize("seed", SEEDS)
def test_a_tight_bound_is_proved_and_a_tighter_one_is_not(seed):
    draw, proved = Draw(seed), 0
    for n in range(40):
        context, holds = hypotheses(draw)
        term = draw.integer(2)[0] if n % 2 else polynomial(draw)
        least = int(at(term)[holds].min())
        assert not context.proves(logic.lt(least, term), hard=True), (context.formula, term)
        proved += context.proves(logic.le(least, term))
    assert proved > 25


@pytest.mark.parametrize("seed", SEEDS)
def test_linearising_with_product_lemmas_loses_no_solution(seed):
    """Z3 is asked directly, since a context spares it the goals that sampling refutes."""
    draw = Draw(seed)
    for _ in range(60):
        n = draw.randrange(len(EVERY["a"]))
        point = {name: column[n] for name, column in EVERY.items()}
        pins = [logic.eq(v, int(point[v.data])) for v in VARIABLES]
        terms = polynomial(draw), polynomial(draw), draw.integer(3)[0]
        true = [logic.le(t, int(at(t, point)) + draw.randrange(2)) for t in terms]
        true += [logic.le(int(at(t, point)), t) for t in terms]
        ground = Ground([*pins, *true], (), True)
        few = products.outlines(products.products_in(ground.terms))
        text = smtlib.query(ground, exact=False) + few + products.lemmas(ground.terms)
        assert backend.check(text, 300_000) is not Answer.UNSAT, (point, terms)


def test_a_guess_at_the_factors_that_fails_is_no_proof(monkeypatch):
    """Only one pair of factors makes 1009 * 1013, and the first solution found has another."""
    a, b, heard = var("a", 2, 2000), var("b", 2, 2000), []
    monkeypatch.setattr(backend, "on_unsat", [heard.append])
    assert not attempts.refute(Ground([logic.eq(a * b, 1009 * 1013)], (), False), hard=False)
    assert not heard


def test_a_solution_whose_products_are_right_spares_the_other_lemmas(monkeypatch):
    a, b, c = var("a", 1, 2000), var("b", 1, 2000), var("c", 1)
    monkeypatch.delattr(products, "lemmas")
    assert not attempts.refute(Ground([logic.le(a, c), logic.le(c, a * b)], (), True), hard=True)


def test_a_solution_with_a_wrong_product_does_not_end_the_search():
    a, b, c = (var(name, 1, 2000) for name in "abc")
    assert attempts.refute(Ground([logic.le(a, b), logic.lt(b * c, a * c)], (), False), hard=False)


@pytest.mark.parametrize("seed", SEEDS)
def test_instantiating_a_quantifier_loses_no_solution(seed):
    draw, k = Draw(seed), var("k")
    draw.variables, draw.points = (*VARIABLES, k, k, k), {**EVERY, "k": np.asarray(0)}
    for _ in range(40):
        claim = binders.exists(k, logic.all_of(logic.below(k, 9), draw.condition(1)[0]))
        point = {name: draw.choice(column) for name, column in EVERY.items()}
        pins = [logic.eq(v, int(point[v.data])) for v in VARIABLES]
        ground = Ground([*pins, claim if at(claim, point) else logic.not_(claim)], (), True)
        assert backend.check(smtlib.query(ground, exact=True), 300_000) is not Answer.UNSAT, claim


@pytest.mark.parametrize("seed", SEEDS)
def test_intervals_accept_only_what_follows(seed):
    draw, accepted = Draw(seed), 0
    for _ in range(400):
        known = [polynomial(draw) + draw.randint(-3, 9) for _ in range(2)]
        goal = known[0] * draw.randint(1, 3) + known[1] * draw.randint(0, 2)
        goal = ints.from_poly({m: c // 2 for m, c in goal.poly.items()}) + draw.randint(-2, 4)
        if intervals.follows(goal.poly, known):
            assert (at(goal) >= 0)[(at(known[0]) >= 0) & (at(known[1]) >= 0)].all(), (goal, known)
            accepted += 1
    assert accepted > 30


@pytest.mark.parametrize("seed", SEEDS)
def test_the_stated_meaning_of_division_and_its_recombination_are_true(seed):
    draw = Draw(seed)
    for _ in range(100):
        a, d, scale = draw.integer(2)[0], draw.integer(1)[0], draw.integer(0)[0]
        whole = (a // d * d + a % d) * scale
        assert (at(recombined(whole)) == at(a * scale)).all(), (a, d)
        for term in (t for t in subterms(whole) if t.sort is Sort.INT):
            assert all(at(fact).all() for fact in facts.meaning(term)), term


@pytest.mark.parametrize("seed", SEEDS)
def test_what_propagation_concludes_holds_at_every_solution(seed):
    draw, refuted, narrowed = Draw(seed), 0, 0
    for _ in range(500):
        forms = [*draw.choices(VARIABLES, k=2), polynomial(draw)]

        def literal(forms=forms):
            compare = draw.choice((logic.le, logic.lt, logic.eq, logic.ne, logic.ne))
            return compare(draw.choice(forms) * draw.choice((-1, 1, 2)), draw.randint(-4, 6))

        def part():
            return logic.all_of(*(literal() for _ in range(draw.choice((1, 1, 2)))))

        clauses = [logic.any_of(*(part() for _ in range(draw.randint(1, 3)))) for _ in range(6)]
        holds = np.logical_and.reduce([at(clause) for clause in clauses])
        found = propagation.consequences(clauses)
        assert all(at(fact)[holds].all() for fact in found), (clauses, found)
        refuted += found == [logic.FALSE]
        narrowed += bool(set(found) - {logic.FALSE, *clauses})
    assert refuted > 50 and narrowed > 50


def test_propagation_refutes_only_when_no_value_is_left():
    c = VARIABLES[2]
    excluded = [logic.ne(c, n) for n in (2, 1, 5, 4, 3)]
    assert propagation.consequences(excluded) == [logic.FALSE]
    assert propagation.consequences(excluded[:-1]) == []


def test_a_query_that_outlasts_its_effort_is_stopped_and_charged():
    names = "".join(f"(declare-const {name} Int)" for name in "xyz")
    cubes = f"{names}(assert (= (+ (* x x x) (* y y y) (* z z z)) 42))"
    before = backend.spent()
    with backend.watched(1):
        assert backend.check(cubes, 2**31) is Answer.UNKNOWN
    assert backend.spent() - before >= 8_000_000
    assert backend.check(f"{names}(assert (< x y x))", 300_000) is Answer.UNSAT
