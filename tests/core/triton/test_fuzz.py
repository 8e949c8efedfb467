"""Damaged IR and damaged expressions are read or refused, and never crash their parser."""

import contextlib
import random
import re

import pytest
from launch_support import made

from theformalera.core.terms.core import Sort, var
from theformalera.core.triton import compiler
from theformalera.core.triton.parser import parse_module
from theformalera.errors import AnnotationError, Unsupported
from theformalera.nodes.expressions import parse
from theformalera.nodes.types import parse_type

BODY = """i = tl.arange(0, 8)
    total = tl.full([8], -float("inf"), tl.float32)
    for j in range(N):
        total = tl.maximum(total, tl.load(x_ptr + i, mask=i < j, other=1e-3))
    if N > 3:
        return
    tl.device_assert(N > 0, 'a "quoted" {text}, (odd')
    tl.store(y_ptr + tl.multiple_of(i, 8), tl.sum(total.to(tl.bfloat16)))"""
EXPRESSIONS = (
    "cdiv(T * H, BLOCK) + 2 ** 3",
    "min(T, 4) % 2 == 0 and not 0 <= H - 1 < T // 2 or scale > 1e-6",
    "next_power_of_2(max(T, -H)) / 3",
)
SCRAPS = (*'()[]{}<>,:="\\%#-.* \n\0é', "**", "//", "0", "0x", "1e999", "9" * 40, "lambda", "None")


def damaged(text, rng):
    tokens = re.findall(r"\w+|\W", text)
    for _ in range(rng.randint(1, 3)):
        n, length = rng.randrange(len(tokens) + 1), rng.choice((0, 1, 1, 1, 5))
        tokens[n : n + length] = rng.choice(([], [rng.choice(SCRAPS)], rng.choices(tokens or "x")))
    return "".join(tokens)


@pytest.fixture(scope="module")
def printed():
    plan = made("copy", "x_ptr, y_ptr, N", body=BODY).plan()
    return compiler.compile_launch(plan.variants[0].steps[0]).printed


@pytest.mark.parametrize("seed", range(3))
def test_damaged_ir(printed, seed):
    rng, read = random.Random(seed), 0
    assert parse_module(printed, ()).functions
    for _ in range(150):
        with contextlib.suppress(Unsupported):
            read += bool(parse_module(damaged(printed, rng), ()).functions)
    assert 0 < read < 150


@pytest.mark.parametrize("seed", range(3))
def test_damaged_expressions(seed):
    rng, read = random.Random(seed), 0
    numbers = {"T": 5, "H": 0, "BLOCK": 4, "scale": 0.5}
    terms = numbers | {"T": var("T", 1, 100), "H": var("H"), "scale": var("s", sort=Sort.REAL)}
    for _ in range(3000):
        text = damaged(rng.choice(EXPRESSIONS), rng)
        for scope in (numbers, terms):
            with contextlib.suppress(AnnotationError):
                parse(text, "grid").evaluate(scope)
                read += 1
        with contextlib.suppress(AnnotationError):
            parse_type(damaged("bf16[T, cdiv(H, 2), 3]", rng), "inputs.x")
    assert 100 < read < 6000
