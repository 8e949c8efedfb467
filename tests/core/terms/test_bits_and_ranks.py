"""Floats from their bits, and ranks, agree with torch. Rewrites of integers keep their value."""

import numpy as np
import pytest
import torch

from theformalera import dtypes
from theformalera.core.solver.context import Context
from theformalera.core.terms import bits, ints, ranks
from theformalera.core.terms.core import Sort, app, var
from theformalera.core.terms.evaluate import evaluate_value
from theformalera.core.terms.logic import eq, lt
from theformalera.core.terms.values import Value


@pytest.mark.parametrize("dtype", ["fp16", "bf16", *dtypes.FP8])
def test_every_bit_pattern_is_the_float_that_torch_reads(dtype):
    half = 2 ** (8 * dtypes.BYTES[dtype] - 1)
    patterns = torch.arange(-half, half).to(torch.int8 if half == 128 else torch.int16)
    value = bits.decoded(var("bits"), dtype, lambda term: term)
    found = evaluate_value(value, {"bits": patterns.numpy()}, {})
    wanted = patterns.view(getattr(torch, dtypes.TORCH_NAMES[dtype])).double().numpy()
    np.testing.assert_allclose(found, wanted, rtol=1e-12)


@pytest.mark.parametrize("most", [3, 12])
def test_ranks_are_those_of_a_stable_sort(most):
    row = np.array([1, -np.inf, 3, 1, 0, 3, -2, -np.inf, 1, 5, -2, 0.5])

    def entry(i):
        return Value(app("x", (i,), Sort.REAL), minus_inf=app("x is -inf", (i,), Sort.BOOL))

    ranking, rank = ranks.Ranking(ints.const(row.size), entry, most), var("rank")
    given = {"rank": np.arange(most)}, {"x": lambda i: row[np.clip(i, 0, row.size - 1)]}
    order = np.argsort(-row, kind="stable")[:most]
    assert evaluate_value(ranking.position(rank), *given).tolist() == order.tolist()
    assert evaluate_value(ranking.value(rank), *given).tolist() == row[order].tolist()


def test_a_product_of_sums_is_factored_and_a_sum_of_products_is_not():
    a, b, c, d = map(var, "abcd")
    assert len(ints.factors((a - b) * (c + 2))) == 2
    assert ints.product(ints.factors((a - b) * (c + 2))) is (a - b) * (c + 2)
    assert ints.factors(a * c + a * d + b) == (a * c + a * d + b,)


def test_a_flat_index_is_bounded_only_if_each_digit_is():
    rows, cols, r, c = var("rows", 1, 99), var("cols", 1, 99), var("r", 0, 99), var("c", 0, 99)
    inside = lt(r * cols + c, rows * cols)
    assert Context([lt(r, rows), lt(c, cols)]).proves(inside)
    assert not Context([lt(r, rows), lt(c, cols + 1)]).proves(inside, hard=True)
    assert not Context([lt(r, rows * cols + 1)]).proves(lt(r // cols, rows), hard=True)


def test_a_size_is_a_product_only_where_it_is_known_to_be_a_multiple():
    k, m = var("K", 8, 99), var("M", 1, 99)
    whole = eq(m * (k // 8) * 8, m * k)
    assert Context([eq(k % 8, 0)]).proves(whole)
    assert not Context([eq(k % 4, 0)]).proves(whole, hard=True)
