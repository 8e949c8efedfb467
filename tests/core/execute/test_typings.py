"""One IR stands for another only where the two compute alike."""

import pytest
from launch_support import made

from theformalera.core.execute import typings
from theformalera.core.solver.context import Context
from theformalera.errors import Unsupported

BIND = 'bind={"n": tfe.free(0, 2**40), "m": tfe.free(0, 2**40)}'
START = "row = tl.program_id(0); i = tl.arange(0, 8); wide = i.to(tl.int64)\n    "


def launch_of(body, parameters="x, y, n, m", bind=BIND):
    kernel = made("copy", parameters, bind, body=f"{START}{body}\n    tl.device_print('', a)")
    return kernel.plan().variants[0].launches[0]


@pytest.mark.parametrize(
    ("body", "alike"),
    [
        ("a = wide * n - m", True),
        ("a = tl.load(x + n + i, mask=i < m)", True),
        ("a = tl.cdiv(n, 8) * m + row", True),
        ("a = n.to(tl.int64) * m", True),
        ("a = tl.cast(n, tl.int32) + m", False),
        ("a = i.to(tl.uint32) < n", False),
        ("a = n.to(m.dtype)", False),
        ("a = n\n    for k in range(4):\n        a += m", False),
        ("a = row + (n.dtype != m.dtype)", False),
    ],
)
def test_arguments_that_only_promote(body, alike):
    assert typings.only_promotes(launch_of(body), frozenset("nm")) is alike


@pytest.mark.parametrize(
    ("body", "apart"),
    [
        ("a = wide * n - m", ""),
        ("a = tl.cdiv(n, 8) * m + row", ""),
        ("a = i * (1.0 / n) + m", ""),
        ("a = (n - 2) // 2 * (m - 1) + row", "nm"),
        ("a = i + (n > 0) + ((n > 0) + (m > 0))", "nm"),
        ("a = tl.where(~(n == 1), i, m)", "n"),
        ("a = i.to(tl.int8) + n + m", "nm"),
        ("a = row + isinstance(n, tl.tensor)", "n"),
        ("a = row\n    if m > 1:\n        a = (i.to(tl.int8) + n).sum().to(tl.int32)", "nm"),
    ],
)
def test_arguments_that_are_proved_apart_at_one(body, apart):
    assert typings.Ones(Context(), launch_of(body), typings.Typing()).apart == set(apart)


@pytest.mark.parametrize(
    ("body", "plain"),
    [
        ("a = row * n + (i < n)", True),
        ("a = row\n    for k in range(n):\n        a += k", True),
        ("a = row + (n - 500) // 2", False),
        ("a = row + n * n", False),
        ("a = row.to(tl.int16) * n", False),
        ("a = row + isinstance(n, tl.tensor)", False),
    ],
)
def test_a_constexpr_with_many_values_stands_for_an_argument(body, plain):
    launch = launch_of(body, "x, y, n!", 'bind={"n": tfe.free(2, 1000)}')
    assert typings.constexprs_are_plain(launch) is plain


def test_a_constexpr_that_must_be_one_is_unsupported_and_no_fault():
    launch = launch_of("a = tl.zeros((n,), tl.int32)", "x, y, n!", 'bind={"n": tfe.free(2, 1000)}')
    with pytest.raises(Unsupported, match="more than 256 values"):
        typings.widths(Context(), launch)
