"""A claim is inhabited only if some launch meets its hypotheses, at the least sizes or beyond."""

import pytest
from launch_support import made

from theformalera.core.vacuity import _admits_the_least, is_inhabited

POOLED = 'layout={"x": L.recurrent_state("slots")}'


@pytest.mark.parametrize(
    ("assumptions", "at_the_least", "inhabited"),
    [
        ([], True, True),
        (["B % 2 == 0"], False, True),
        (["slots <= 5"], True, True),
        (["slots >= 1"], False, True),
        (["slots % 2 == 1"], False, True),
        (["slots % 2 == 1", "slots % 4 == 2"], False, False),
        (["B % 2 == 0", "B % 3 == 0"], False, False),
        (["B >= 2", "slots == 0"], False, False),
    ],
)
def test_inhabitation(assumptions, at_the_least, inhabited):
    claim = made("state", "x, y, z, slots", f"{POOLED}, assume={assumptions}", grid='("B",)')
    (variant,) = claim.plan().variants
    assert _admits_the_least(variant, list(variant.facts)) is at_the_least
    assert is_inhabited(variant) is inhabited
