"""Where an argument is called absorbed, compiling it in its other types shows no difference."""

import pytest
from launch_support import made

from theformalera.frontend.compiler import compile_launch
from theformalera.prover import typings
from theformalera.prover.absorption import absorbs

NAMES = frozenset({"n", "m"})
BIND = 'bind={"n": tfe.free(0, 2**40), "m": tfe.free(0, 2**40)}'
START = "row = tl.program_id(0); i = tl.arange(0, 8); wide = i.to(tl.int64)\n    "
AS_ONE, AS_EITHER, NEVER = (True, False), (True, True), (False, False)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a = wide * n - m", AS_EITHER),
        ("a = tl.load(x + n + i, mask=i < m)", AS_EITHER),
        ("for k in range(4):\n        wide += n", AS_EITHER),
        ("a = row * n", AS_ONE),
        ("a = i == n", AS_ONE),
        ("a = i.to(tl.uint32) < n", NEVER),
        ("a = n * m", NEVER),
        ("a = wide * (n + 1)", NEVER),
        ("a = (n > 0) + (m > 0)", NEVER),
        ("a = n < tl.full((), 3, tl.int64)", NEVER),
        ("a = i.to(tl.int8) + n", NEVER),
        ("a = (i < 3) + n", NEVER),
        ("a = wide // n", NEVER),
        ("a = i.to(tl.float16) * n", NEVER),
        ("a = wide * n.to(tl.int64)", NEVER),
        ("a = wide * n + tl.zeros((8,), n.dtype)", NEVER),
        ("n += row", NEVER),
        ("a = tl.minimum(wide, n)", NEVER),
        ("if row > 0:\n        a = 3 * n", NEVER),
        ("if False:\n        a = wide * n", NEVER),
    ],
)
def test_absorption(body, expected):
    launch = made("copy", "x, y, n, m", BIND, body=START + body).plan().variants[0].launches[0]
    found = tuple(absorbs(launch, NAMES, as_i64) for as_i64 in (False, True))
    assert found == expected
    plain = compile_launch(launch)
    for names in (frozenset({"n"}), NAMES):
        if found[0]:
            assert not typings._changes(plain, compile_launch(launch, ones=names))
        if found[1]:
            assert typings._outline(compile_launch(launch, names)) == typings._outline(plain)
