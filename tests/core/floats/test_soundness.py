"""Random kernels, run by NumPy in their own types, stay within the ranges that are found."""

import os
import random
import textwrap
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
from launch_support import load

from theformalera.core.execute.effects import Execution
from theformalera.core.execute.machine import Conventions
from theformalera.core.floats.graph import Graph
from theformalera.core.floats.program import Flow
from theformalera.core.terms.literals import Literals
from theformalera.guess import GUESSES
from theformalera.results import Settings

SEEDS = range(int(os.environ.get("THEFORMALERA_SEEDS", "2")))
WIDTH, MOST = 8, 40
SOURCE = """
spec.node("any", inputs={{"x": "fp32[N]", "h": "fp32[N]"}}, outputs={{"y": "fp32[64]"}},
          dims={{"N": (1, 40)}}, requires={requires}, minus_inf={masked})(lambda x, h: x)

@tfe.implements("t@1:any", grid=(1,))
@triton.jit
def k(x, h, y, N):
{body}
"""
SIZES = (0, 2**-30, 1e-7, 1e-3, 0.5, 1, 1 + 2**-23, 3, 11, 20, 88, 89, 104, 255, 257, 8192, 2**14)
REQUIRES = {"x == x": (-np.inf, np.inf), "x >= 0": (0, np.inf), "-3 <= x <= 20": (-3, 20)}
LITERALS = ("0.0", "1.0", "-1.0", "2.0", "0.1", "1e-8", "1e-30", "1e30", "20.0", "-300.0")
STEPS = (
    *(f"{{a}} {sign} {{b}}" for sign in "+-*"),
    *(f"{{a}} {sign} {{k}}" for sign in "+-*"),
    *(
        f"tl.{name}({{a}})"
        for name in ["abs", "exp", "exp2", "log", "sqrt", "rsqrt", "floor", "cos"]
    ),
    *(f"tl.{name}({{a}}, {{{b}}})" for name in ("maximum", "minimum") for b in "bk"),
    *(f"tl.cast(tl.cast({{a}}, tl.{t}), tl.float32)" for t in ("float16", "bfloat16")),
    "tl.cast(tl.cast({a}, tl.float16) * tl.cast({b}, tl.float16), tl.float32)",
    "{a} * {a}",
    "tl.fdiv({a}, {b})",
    "tl.fdiv({a}, 1 + tl.exp({b}))",
    "tl.exp({a} - tl.max({b}))",
    "tl.exp({a} - tl.max({a}))",
    "{a} + tl.sum({b})",
    "tl.cumsum({a})",
    "tl.where({a} > {k}, {b}, {c})  #: + 0 * {a}",
    "tl.where({a} <= {k}, tl.exp({a}), {a})",
    "tl.where({a} != 0, tl.fdiv({b}, {a}), {c})  #: + 0 * {a}",
    "tl.where({a} < {b}, {c}, {a})  #: + 0 * ({a} + {b})",
)


class Pointer:
    def __init__(self, data, at=0):
        self.data, self.at = data, at

    def __add__(self, offset):
        return Pointer(self.data, self.at + offset)


def language(real):
    """Enough of Triton. Over the reals, NaN marks what the proof takes for garbage."""
    wide = np.longdouble if real else np.float32

    def read(p, mask=True, other=0.0):
        return np.where(mask, p.data[np.minimum(p.at, len(p.data) - 1)], other).astype(wide)

    def write(p, value):
        p.data.append(np.broadcast_to(value, WIDTH))

    def defined(function):
        def apply(*operands):
            result = function(*operands)
            return np.where(operands[-1] == 0, np.nan, result).astype(wide) if real else result

        return apply

    names = [
        "abs",
        "exp",
        "exp2",
        "sqrt",
        "floor",
        "cos",
        "maximum",
        "minimum",
        "max",
        "sum",
        "cumsum",
        "where",
        "arange",
    ]
    return SimpleNamespace(
        **{name: getattr(np, name) for name in names},
        **dict.fromkeys(("float16", "bfloat16", "float32"), wide)
        | ({} if real else {"float16": np.float16, "bfloat16": ml_dtypes.bfloat16}),
        load=read,
        store=write,
        full=lambda shape, value, dtype: np.full(shape, value, dtype),
        cast=lambda x, dtype: x.astype(dtype),
        fdiv=defined(np.divide),
        log=defined(np.log),
        rsqrt=defined(lambda x: 1 / np.sqrt(x)),
    )


def stored(body, x, h, real):
    results = []
    given = {"x": Pointer(x), "h": Pointer(h), "y": Pointer(results), "N": len(x)}
    with np.errstate(all="ignore"):
        exec(body.replace("  #:", "") if real else body, {"tl": language(real), **given})
    return results


def analysed(body, requires="x == x", masked=()):
    text = textwrap.indent(body, "    ")
    variant = load(SOURCE.format(body=text, requires=[requires], masked=masked)).plan().variants[0]
    execution = Execution(variant, Conventions(Literals((), ()), Settings()), GUESSES)
    graphs = [Graph(effects) for effects in execution.launch(0, variant.steps[0])]
    analysis = Flow(execution, graphs, ordinary=True).analyses[0]
    return [analysis.of(store.node) for store in graphs[0].stores]


def draw(rng, size):
    pool = [rng.choice((-1, 1)) * rng.choice(SIZES) for _ in range(rng.choice((1, 2, 3, 30)))]
    return np.array(rng.choices(pool, k=size), np.float32)


def check(body, found, x, h):
    """Return how many lanes were checked."""
    lanes = 0
    floats, reals = (stored(body, x, h, real) for real in (False, True))
    for bounds, got, true in zip(found, floats, reals, strict=True):
        used = np.isfinite(true) & (not bounds.lost)
        got, true = got[used].astype(np.float64), true[used]
        report = body, bounds, x, h, got, true
        assert ((bounds.lo <= got) & (got <= bounds.hi)).all(), report
        assert ((got == 0) | (abs(got) >= bounds.tiny)).all(), report
        assert not bounds.tiny or (np.sign(got) == np.sign(true)).all(), report
        assert not bounds.exact or (got == true).all(), report
        assert (abs(true[np.isinf(got)]) >= 0.99 * bounds.past).all(), report
        lanes += used.sum()
    return lanes


def program(rng):
    def steps(names, targets):
        for target in targets:
            a, b, c = rng.choices(names[-4:], k=3)
            yield f"{target} = " + rng.choice(STEPS).format(a=a, b=b, c=c, k=rng.choice(LITERALS))
            names = [*names, target]

    lines = ["i = tl.arange(0, 8)", "a = tl.load(x + i, i < N, 0.0)"]
    lines += ["b = tl.load(h + i, i < N, 1.0)", *steps(["a", "b"], "cdef")]
    lines += [f"s = tl.full([8], {rng.choice(LITERALS)}, tl.float32)"]
    lines += ["for j in range(0, N, 8):", "    t = tl.load(x + j + i, j + i < N, 0.0)"]
    update = rng.choice(("s + u", "s * u + t", "tl.maximum(s, u)", "s * 0.5 + u", "s - u", "u"))
    lines += [f"    {line}" for line in (*steps(["t", rng.choice("abcs")], "u"), f"s = {update}")]
    lines += steps(["e", "f", "s"], "g")
    kept = [*rng.sample("cdef", 2), "s", "g"]
    return "\n".join([*lines, *(f"tl.store(y + {8 * n} + i, {v})" for n, v in enumerate(kept))])


@pytest.mark.parametrize("seed", SEEDS)
def test_random_arithmetic(seed):
    rng, lanes = random.Random(seed), 0
    for _ in range(15):
        body, requires = program(rng), rng.choice(list(REQUIRES))
        found = analysed(body, requires)
        for _ in range(20):
            size = rng.choice((1, 8, MOST))
            lanes += check(body, found, draw(rng, size).clip(*REQUIRES[requires]), draw(rng, size))
    assert lanes > 2000


SOFTMAX = """i = tl.arange(0, 8)
m = tl.full([8], [-float("inf")|0.0|-1e30], tl.float32)
d = tl.full([8], [0.0|1.0], tl.float32)
for j in range(0, N, 8):
    s = tl.load(x + j + i, j + i < N, [-float("inf")|0.0])[| * 0.3| * 30000.3]
    t = tl.load([x|h] + j + i, j + i < N, -float("inf"))
    new = tl.maximum([m|s], [tl.max(s)|s|tl.max(t)|tl.max(s) * 0.3|tl.max(s) + 100])
    shift = [new|tl.where(new == -float("inf"), 0.0, new)|m|tl.where(new > 0, new, 0.0)]
    p = [tl.exp(s - shift)|tl.exp2((s - shift) * 1.44)|tl.exp(t - shift)|tl.exp((s - shift) * -1.0)]
    p = [p|tl.where(j + i < N, p, 0.0)|tl.where(i < 7, p, 0.0)|tl.where(j > 0, p, 0.0)]
    d = d * [tl.exp(m - shift)|tl.exp(m - new)|0.5|0.0] + [tl.sum(p)|p]
    m = [new|shift]
top = [tl.max(m)|tl.max(tl.where(i < 7, m, -float("inf")))|tl.max(m) * 0.5]
e = tl.full([8], 0.0, tl.float32)
for j in range([0|8], N, [8|16]):
    z = tl.load([x|h] + j + i, j + i < N, [-float("inf")|0.0])
    e = [e|e * 0.5] + tl.where(j + i < [N|N - 1|N + 1], tl.exp(z - top), 0.0)
tl.store(y + i, d)
tl.store(y + 8 + i, tl.sum(d * tl.exp(m - top)))
tl.store(y + 16 + i, e)
tl.store(y + 24 + i, tl.sum(e))"""


def softmax(rng):
    """The first choice in each bracket is the usual one."""
    head, *parts = SOFTMAX.replace("[8]", "(8,)").split("[")
    for part in parts:
        choices, rest = part.split("]")
        head += (
            rng.choice(choices.split("|")) if rng.random() < 0.2 else choices.split("|")[0]
        ) + rest
    return head


@pytest.mark.parametrize("seed", SEEDS)
def test_variations_on_softmax(seed):
    rng, shifted = random.Random(seed), 0
    for _ in range(10):
        body, masked = softmax(rng), rng.choice(([], ["x"]))
        found = analysed(body, masked=masked)
        shifted += sum(bounds.tiny == 1 and not bounds.overflows for bounds in found)
        for _ in range(30):
            size = rng.choice((1, 7, 8, 9, 17, MOST))
            x = draw(rng, size)
            x[[bool(masked) and rng.random() < 0.3 for _ in x]] = -np.inf
            check(body, found, x, draw(rng, size))
    assert shifted or seed  # the rules were used
