"""The short test of a buffer's strides implies the whole one."""

import random

import pytest
from term_support import VARIABLES, at

from theformalera.core.program.strides import nested, nesting
from theformalera.core.program.tensors import Buffer
from theformalera.core.terms import ints
from theformalera.core.terms.logic import FALSE, TRUE

A, B, C, D = VARIABLES


@pytest.mark.parametrize("seed", range(3))
def test_given_nesting_only_fixed_dims_need_clear_one_another(seed):
    draw, shown = random.Random(seed), 0
    for _ in range(150):
        rank = draw.randint(1, 3)
        free = tuple(d for d in range(rank) if draw.random() < 0.5)
        sizes = tuple(ints.lift(draw.choice((0, 1, 2, 3, C, C - 1))) for _ in range(rank))
        choices = [(A, B, B + D) if d in free else (0, 1, 2, 6, C) for d in range(rank)]
        strides = tuple(ints.lift(draw.choice(options)) for options in choices)
        buffer = Buffer("x", "fp32", sizes, strides, (), free=free)
        short = at(nesting(buffer)) & at(nested(buffer, given_nesting=True))
        assert at(nested(buffer))[short].all(), (sizes, strides, free)
        shown += bool(free and short.any())
    assert shown > 50


def test_fixed_dims_that_overlap_are_refused():
    sizes = tuple(map(ints.const, (2, 3, 4)))
    for stride, expected in zip((3, 4), (FALSE, TRUE), strict=True):
        buffer = Buffer("x", "fp32", sizes, (B, ints.const(stride), ints.ONE), (), free=(0,))
        assert nested(buffer, given_nesting=True) is expected
