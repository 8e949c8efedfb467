"""Building, substituting and eliminating keep a term's value."""

import numpy as np
import pytest
from term_support import EVERY, FUNCTIONS, VARIABLES, Draw, at, close

from theformalera.core.terms import binders, ints, logic, reals
from theformalera.core.terms.core import subterms, var
from theformalera.core.terms.evaluate import evaluate_value
from theformalera.core.terms.remainders import digits
from theformalera.core.terms.rewrite import substitute

SEEDS = range(4)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_integer_keeps_its_value_and_lies_in_its_interval(seed):
    draw = Draw(seed)
    for _ in range(300):
        term, expected = draw.integer(4)
        assert (at(term) == expected).all(), term
        assert term.lo <= expected.min() and expected.max() <= term.hi, term


@pytest.mark.parametrize("seed", SEEDS)
def test_a_condition_and_its_negation_keep_their_values(seed):
    draw = Draw(seed)
    for _ in range(150):
        term, expected = draw.condition(2)
        assert (at(term) == expected).all(), term
        assert (at(logic.not_(term)) != expected).all(), term


@pytest.mark.parametrize("seed", SEEDS)
def test_substitution_agrees_with_evaluation_inside_the_bounds(seed):
    draw = Draw(seed)
    for n in range(150):
        term, _ = draw.condition(1) if n % 2 else draw.integer(3)
        variable, (new, value) = draw.choice(VARIABLES), draw.integer(2)
        inside = (variable.lo <= value) & (value <= variable.hi)
        expected = at(term, EVERY | {variable.data: value})
        assert ((at(substitute(term, {variable: new})) == expected) | ~inside).all(), (term, new)


@pytest.mark.parametrize("seed", SEEDS)
def test_eliminating_a_quantifier_agrees_with_trying_every_value(seed):
    draw, k, eliminated = Draw(seed), var("k"), 0
    draw.variables = (*VARIABLES, k, k, k)
    draw.points = {**EVERY, "k": np.arange(-4, 9)[:, None]}
    for _ in range(100):
        term, holds = draw.condition(draw.randrange(3), 1)
        found = binders.exists(k, logic.all_of(logic.below(k + 4, 13), term))
        assert (at(found) == np.broadcast_to(holds, (13, len(EVERY["a"]))).any(0)).all(), term
        eliminated += found.height == 0
    assert eliminated > 30


@pytest.mark.parametrize("seed", SEEDS)
def test_a_value_that_is_not_bad_is_the_one_that_floats_give(seed):
    draw, usable = Draw(seed), 0
    for _ in range(200):
        value, expected = draw.real(3, infinite=True)
        actual, expected, sound = np.broadcast_arrays(
            evaluate_value(value, EVERY, FUNCTIONS), expected, ~at(value.bad)
        )
        assert close(actual[sound], expected[sound]), value
        assert not (at(value.dead) & np.isfinite(expected)).any(), value
        usable += sound.mean()
    assert usable > 100


@pytest.mark.parametrize("seed", SEEDS)
def test_signs_judged_by_form_are_right(seed):
    draw = Draw(seed)
    for _ in range(200):
        term = draw.real(3)[0].term
        value = at(term)
        if all(np.abs(at(t.args[0])).max() < 30 for t in subterms(term) if t.op == "exp"):
            assert set(np.sign(value)) <= reals.signs_of(term), term
            assert (at(reals.positive(term)) == (value > 0)).all(), term
            assert (at(reals.is_zero(term)) == (value == 0)).all(), term


def test_a_power_of_two_is_exact_over_its_range():
    exponent = VARIABLES[1]
    assert (at(logic.power_of_two(exponent)) == 2 ** EVERY["b"]).all()
    assert logic.power_of_two(ints.const(63)).data == 2**63


@pytest.mark.parametrize("seed", SEEDS)
def test_the_digits_of_zero_are_zero(seed):
    draw, parted = Draw(seed), 0
    for _ in range(300):
        parts = [v * draw.choice((-24, -7, -1, 0, 1, 3, 4, 8, 12)) for v in VARIABLES]
        term = ints.total(parts) + draw.randint(-9, 9)
        found = digits(term)
        assert not any(at(digit)[at(term) == 0].any() for digit in found), term
        parted += len(found) > 1
    assert parted > 5


def test_digits_that_can_carry_are_not_parted():
    a, _, _, d = VARIABLES
    assert digits(4 * a + d) == [d, a]
    assert digits(3 * a + d) == [3 * a + d]
