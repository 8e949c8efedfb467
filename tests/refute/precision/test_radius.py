"""The radius covers what rounding does to a spec, and stays small where that is little."""

import numpy as np
import pytest
from term_support import EVERY, FUNCTIONS, Draw, entry

from theformalera.core.terms import functions, ints, values
from theformalera.core.terms.core import var
from theformalera.core.terms.evaluate import evaluate, evaluate_value
from theformalera.refute.precision.radius import Roundoff, estimate

FP32, FP16 = Roundoff(2.0**-24, 2.0**-126), Roundoff(2.0**-11, 2.0**-25)
POINTS = {name: x[::37] for name, x in EVERY.items()}
THIRDS = {**FUNCTIONS, "x": lambda i: FUNCTIONS["x"](i) / 3, "z": lambda i: FUNCTIONS["z"](i) * 0.7}
x, z = entry("x", 0), entry("z", 0)


def radius(value, roundoff=FP32, **given):
    entries = {name: lambda i, at=at: np.asarray(at)[i] for name, at in given.items()}
    return estimate(value.term, {}, entries, roundoff).radius


@pytest.mark.parametrize("seed", range(60))
def test_a_run_in_fp32_lies_within_it(seed):
    draw = Draw(seed)
    value, i = draw.real(3)[0], var("a", -6, 7)
    if seed % 2:
        inner = value
        value = values.reduce(
            draw.choice(("sum", "max")),
            ints.const(5),
            lambda n: values.mul(inner, entry("z", n + i)),
        )
    exact, narrow = (evaluate_value(value, POINTS, THIRDS, t) for t in (np.float64, np.float32))
    found = estimate(value.term, POINTS, THIRDS, FP32)
    with np.errstate(all="ignore"):
        known = np.isfinite(exact) & np.isfinite(narrow) & np.isfinite(found.radius)
        assert np.all(np.isclose(found.value, exact, 1e-9, 1e-12) | ~known)
        assert np.all((abs(narrow - exact) <= found.radius + 2**-23 * abs(exact)) | ~known)


def test_a_difference_keeps_the_radius_of_its_terms():
    assert 1e-6 < radius(values.sub(x, z), x=[3.0], z=[3.0]) < 2e-6
    assert 1e-2 < radius(values.sub(x, z), FP16, x=[3.0], z=[3.0]) < 2e-2


def test_a_near_tie_of_computed_values_may_go_either_way():
    step = values.select(values.less(values.mul(x, x), z), values.real(5), values.real(0))
    assert radius(step, x=[3.0], z=[9.000001]) == 5
    assert radius(step, x=[3.0], z=[9.1]) == 0


def test_inputs_compare_exactly():
    step = values.select(values.less(x, z), values.real(5), values.real(0))
    assert radius(step, x=[9.0], z=[9.000001]) == 0


def test_a_rounded_integer_is_in_doubt_only_near_a_tie():
    whole = values.to_int(functions.round_half_even(values.mul(x, z)))
    assert radius(whole, x=[0.5], z=[5.0]) >= 1
    assert radius(whole, x=[0.5], z=[5.2]) == 0


def test_a_divisor_that_may_be_zero_or_a_value_lost_in_float64_has_no_bound():
    assert radius(values.div(x, values.sub(x, z)), x=[3.0], z=[3.0000001]) == np.inf
    softmax = values.div(values.exp(x), values.add(values.exp(x), values.exp(z)))
    assert evaluate(softmax.term, {}, {"x": lambda i: -800.0, "z": lambda i: -800.0}) == 0
    assert radius(softmax, x=[-800.0], z=[-800.0]) == np.inf
    assert radius(softmax, x=[-80.0], z=[-80.0]) < 1e-3
