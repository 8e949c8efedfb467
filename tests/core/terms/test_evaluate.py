"""The evaluator gives each operator the meaning that `terms.core` states."""

import math

import numpy as np
import pytest

from theformalera.core.terms import binders, ints, logic, reals, values
from theformalera.core.terms import evaluate as module
from theformalera.core.terms.core import Sort, app, fresh, var
from theformalera.core.terms.evaluate import evaluate, evaluate_value

a, b, n, x = var("a"), var("b"), var("n"), var("x", sort=Sort.REAL)
WAVE = {"f": lambda i, j=0: np.sin(i * 0.7 + j)}


def f(*index):
    return app("f", index, Sort.REAL)


@pytest.mark.parametrize(
    ("term", "python"),
    [
        (a // b, lambda a, b: a // b if b else 0),
        (a % b, lambda a, b: a % b if b else a),
        (ints.minimum(a, b) - 2 * ints.maximum(a, b), lambda a, b: min(a, b) - 2 * max(a, b)),
        (ints.bitxor(a, b), lambda a, b: a ^ b),
        (a * a * b * 2**61 + 1, lambda a, b: a * a * b * 2**61 + 1),
        ((a * 2**70 + b) // 2**69 % 5, lambda a, b: (a * 2**70 + b) // 2**69 % 5),
        (
            logic.ite(logic.any_of(logic.lt(a, b), logic.ne(a, 1)), a, b),
            lambda a, b: a if a < b or a != 1 else b,
        ),
        (reals.floor(reals.div(reals.of_int(a), reals.const(2))), lambda a, b: a // 2),
    ],
)
def test_integers_are_pythons(term, python):
    grid = np.arange(-4, 5)
    expected = [[python(p, q) for q in range(-4, 5)] for p in range(-4, 5)]
    result = evaluate(term, {"a": grid[:, None], "b": grid}, {})
    assert np.broadcast_to(result, (9, 9)).tolist() == expected
    assert evaluate(term, {"a": -4, "b": 3}, {}).item() == python(-4, 3)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (reals.log(x), [0, 0, math.log(4)]),
        (reals.sqrt(x), [0, 0, 2]),
        (reals.power(x, -1), [-0.5, 0, 0.25]),
        (reals.function("acos", x), [0, math.pi / 2, 0]),
        (reals.function("lgamma", x), [0, 0, math.log(6)]),
        (
            reals.mul(reals.PI, reals.function("erf", x)),
            [math.pi * math.erf(v) for v in (-2, 0, 4)],
        ),
        (reals.larger(reals.is_zero(x), reals.MINUS_ONE, reals.positive(x), x), [0, -1, 4]),
    ],
)
def test_reals_are_zero_where_undefined(term, expected):
    np.testing.assert_allclose(evaluate(term, {"x": [-2, 0, 4]}, {}), expected)


@pytest.mark.parametrize("chunk", [2**20, 7])
def test_binders_range_over_what_their_guard_allows(chunk, monkeypatch):
    monkeypatch.setattr(module, "_CHUNK", chunk)
    i, j = fresh("i"), fresh("j")
    guard = logic.all_of(
        logic.any_of(logic.below(i - 1000 * a, n), logic.eq(i, -3)), logic.ne(i % 3, 0)
    )
    inner = binders.sum_over(j, logic.below(j, i % 4), f(i, j))
    found = binders.exists(i, logic.all_of(guard, logic.eq(i * i % 7, 2)))
    terms = binders.sum_over(i, guard, inner), binders.top_over(i, guard, inner), found
    results = [evaluate(t, {"a": np.arange(3)[:, None], "n": np.arange(8)}, WAVE) for t in terms]
    for p, count in np.ndindex(3, 8):
        allowed = [k for k in range(1000 * p, 1000 * p + count) if k % 3]
        parts = [sum(WAVE["f"](k, l) for l in range(k % 4)) for k in allowed]
        expected = sum(parts), max(parts, default=0), any(k * k % 7 == 2 for k in allowed)
        assert [r[p, count] for r in results] == pytest.approx(expected)


def test_a_fold_steps_its_lanes_together():
    owner, t, row, lane = (fresh(name) for name in ("self", "t", "row", "lane"))
    after = reals.add(binders.previous(owner, (row, (lane + 1) % 3)), f(t, row + lane))
    sizes = ints.const(2**40), ints.const(3)
    term = binders.fold(owner, t, (row, lane), sizes, f(lane), after, (n, a, b))
    result = evaluate(term, {"n": np.arange(-1, 5)[:, None], "a": 10**6, "b": np.arange(3)}, WAVE)
    states = [WAVE["f"](np.arange(3))]
    for step in range(4):
        states.append(np.roll(states[-1], -1) + WAVE["f"](step, 10**6 + np.arange(3)))
    np.testing.assert_allclose(result, [states[0], *states])


def test_flags_become_infinities_and_nan():
    logarithm = values.log(values.Value(x))
    np.testing.assert_equal(evaluate_value(logarithm, {"x": [-1, 0, 1]}, {}), [np.nan, -np.inf, 0])
    assert evaluate_value(values.neg(logarithm), {"x": 0}, {}) == np.inf


def test_a_wider_float_type_is_used_throughout():
    third = evaluate(reals.div(x, reals.const(3)), {"x": 1}, {}, np.longdouble)
    assert third == np.longdouble(1) / 3


def test_a_variable_without_bounds_is_refused():
    i = fresh("i")
    with pytest.raises(ValueError, match="no finite range"):
        evaluate(binders.sum_over(i, logic.le(0, i), f(i)), {}, WAVE)


def test_more_axes_than_numpy_broadcasts_give_no_value():
    x = var("x", 0, 9)
    assert evaluate(x + 1, {"x": np.ones((1,) * 32, int)}, {}).item() == 2
    with pytest.raises(ValueError, match="nested sums"):
        evaluate(x + 1, {"x": np.ones((1,) * 33, int)}, {})
