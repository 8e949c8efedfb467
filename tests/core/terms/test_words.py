"""Random hashes, wrapped lazily as in a kernel and masked at each step as in a spec."""

import random

import numpy as np
import pytest

from theformalera.core.solver.context import Context
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import var
from theformalera.core.terms.evaluate import evaluate
from theformalera.core.terms.words import is_hash, wrapped

WORD = 2**32
X, SEED = var("x", 0, WORD - 1), var("seed", 0, WORD - 1)


def step(rng):
    """One round, given the hash, how to read it before a shift, and how to write a constant."""
    n, odd, mask = rng.randint(1, 31), rng.getrandbits(32) | 1 | 2**29, rng.getrandbits(32)
    return rng.choice(
        [
            lambda h, read, c: h * c(odd) + c(mask),
            lambda h, read, c: ints.bitxor(h, read(h) // 2**n),
            lambda h, read, c: ints.bitxor(h, h * 2**n),
            lambda h, read, c: ints.bitxor(h, c(mask)) + SEED,
            lambda h, read, c: ints.bitor(h * 2**n, h % WORD // 2 ** (32 - n)),
            lambda h, read, c: ints.bitxor(h, -1) + h * 2**n,
            lambda h, read, c: logic.ite(logic.eq(read(h) % 2, 1), ints.bitxor(h, c(mask)), h),
        ]
    )


def both_ways(seed):
    rng = random.Random(seed)
    read = (lambda h: wrapped(h, 32)) if seed % 2 else (lambda h: h % WORD)
    lazy = ints.bitxor(X, SEED)
    eager = read(lazy)
    for change in [step(rng) for _ in range(4)]:
        lazy = change(lazy, read, lambda n: wrapped(ints.const(n), 32))
        eager = read(change(eager, lambda h: h, ints.const))
    return read(lazy), eager


def test_the_form_has_the_same_value_and_both_ways_mostly_meet():
    data = dict(
        zip(("x", "seed"), np.random.default_rng(0).integers(0, WORD, (2, 32)), strict=True)
    )
    data["x"][:3], met = (0, 2**31, WORD - 1), 0
    for seed in range(100):
        terms = both_ways(seed)
        forms = [Context().simplify(term) for term in terms]
        first, *others = (evaluate(term, data, {}).tolist() for term in (*terms, *forms))
        assert others == [first] * 3 and forms[0].lo <= min(first) <= max(first) <= forms[0].hi
        met += forms[0] is forms[1]
    assert met >= 90


@pytest.mark.parametrize(
    "term", [var("row", 0, 2**20) * 151936, var("row", 0, 4096) * 1050625, X + SEED, X * SEED]
)
def test_an_address_is_no_hash(term):
    assert not is_hash(term)
