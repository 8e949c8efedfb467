"""Each rule about floats, on a kernel where it applies and on one where it must refuse."""

import textwrap

import pytest
from launch_support import load, made

from theformalera.claims.variant import trace
from theformalera.core.prove import prove
from theformalera.guess import GUESSES
from theformalera.results import Obligation, Reason, Settings

SOURCE = """
import torch
from triton.language.extra import libdevice
inf = tl.constexpr(float("inf"))

@spec.node("f", inputs={{"x": "{x}[N]", "h": "{h}[N]"}}, outputs={{"y": "{y}[N]"}},
           dims={{"N": (1, {most})}}, requires={requires})
def f(x, h, N):
    i = torch.arange(N)
    return {spec}

@tfe.implements("t@1:f", grid=(1,), minus_inf={masked})
@triton.jit
def k(X, H, Y, N):
    i = tl.arange(0, {block})
    x, h = tl.load(X + i, i < N, {other}), tl.load(H + i, i < N, 0)
{body}
    tl.store(Y + i, y, i < N)
"""
USUAL = {
    "x": "fp32",
    "h": "fp32",
    "y": "fp32",
    "most": 64,
    "requires": [],
    "masked": [],
    "other": 0,
}


def ending(spec, body, **given):
    """`proved`, or the kind of the first hazard, or the reason of the last gap."""
    given = USUAL | given
    body = textwrap.indent(body if "\ny = " in body else f"y = {body}", "    ")
    source = SOURCE.format(spec=spec, body=body, block=given["most"], **given)
    variant = load(source).plan().variants[0]
    outcome = prove(variant, trace(variant), Settings(), GUESSES)
    assert (Obligation.RANGE in outcome.proved) == (not outcome.gaps and not outcome.hazards)
    if outcome.gaps:
        assert outcome.gaps[-1].suspicion is not Reason.PRECISION or outcome.gaps[-1].place.line
        return outcome.gaps[-1].suspicion
    return outcome.hazards[0].kind if outcome.hazards else "proved"


def rows(*cases):
    return pytest.mark.parametrize(
        ("expected", "spec", "body", "given"),
        [(*case, {})[:4] for case in cases],
        ids=range(len(cases)),
    )


HALVES = {"x": "fp16", "h": "fp16", "y": "fp16"}
PADDED = {"other": "-inf"}
FULL = {"requires": ["N == 64"]}
SOFTMAX = "e = tl.exp(x - {})\ny = e / tl.sum(e)"
TWO_LOOPS = """m, d = -inf, 0.0
for j in range(0, N, 8):
    c = j + tl.arange(0, 8)
    m = tl.maximum({}, tl.max(tl.load(X + c, c < N, -inf)))
for j in range(0, N, 8):
    c = j + tl.arange(0, 8)
    d += tl.sum(tl.exp(tl.load(X + c, c < N, -inf) - m))
y = tl.log(d) + m + h"""
SKIPPING = """m, d = -inf, 0.0
for j in range(0, 64):
    if j < N:
        s = tl.load(X + j)
        new = tl.maximum(m, s)
        d = d * tl.exp(m - new) + tl.exp(s - new)
        m = new
y = tl.log(d) + m + h"""
RUNNING = "t = tl.zeros([], tl.{})\nfor j in range(N):\n    t += tl.load(X + j)\ny = t + h"


@rows(
    ("proved", "x.sigmoid()", "1 / (1 + tl.exp(-x))"),
    ("overflow", "x.sigmoid()", "tl.exp(x) / (1 + tl.exp(x))"),
    ("overflow", "1 / (1 + x.exp() * 2**-120)", "1 / (1 + tl.exp(x) * 2.0**-120)"),
    ("proved", "x.exp() - 1", "tl.exp(x) - 1"),
    ("overflow", "x.exp() - h * 2**113", "tl.exp(x) - h * 2.0**113"),
    ("overflow", "h", "tl.exp(x) + h - tl.exp(x)"),
    ("proved", "x.exp().clamp(max=9)", "tl.minimum(tl.exp(x), 9.0)"),
    ("proved", "x.exp().log1p()", "tl.log(1 + tl.exp(x))", {"requires": ["x < 80"]}),
    ("overflow", "x.exp().log1p()", "tl.log(1 + tl.exp(x))", {"requires": ["x < 90"]}),
    ("proved", "torch.where(x > 0, x, x.exp() - 1) * h", "tl.where(x > 0, x, tl.exp(x) - 1) * h"),
    ("overflow", "torch.where(h > 0, x, x.exp()) * h", "tl.where(h > 0, x, tl.exp(x)) * h"),
    ("proved", "x * h", "x * h", HALVES),
    ("overflow", "x * h", "x * h", HALVES | {"y": "fp32"}),
    ("overflow", "x * h / 4096", "x * h / 4096", HALVES),
    ("proved", "x / (x * x).sum().sqrt()", "x / tl.sqrt(tl.sum(x * x))"),
    ("underflow", "x / (x * h + 1)", "x / (x * h + 1)"),
    ("domain", "(x * x - h * h).sqrt()", "tl.sqrt(x * x - h * h)"),
    ("unbounded", "x.sinh()", "libdevice.sinh(x)"),
    ("proved", "x.softmax(0)", SOFTMAX.format("tl.max(x)"), PADDED),
    ("proved", "x.softmax(0)", SOFTMAX.format("tl.max(x)"), PADDED | {"masked": ["x"]}),
    ("proved", "(x * h).softmax(0)", "x *= h\n" + SOFTMAX.format("tl.max(x)"), FULL),
    ("overflow", "(x * h * 99).softmax(0)", "x = x * h * 99\n" + SOFTMAX.format("tl.max(x)"), FULL),
    ("overflow", "x.softmax(0)", SOFTMAX.format("tl.max(h)"), PADDED),
    ("underflow", "x.softmax(0)", SOFTMAX.format("tl.maximum(tl.max(x), 0.0)"), PADDED),
    ("proved", "x.logsumexp(0) + h", TWO_LOOPS.format("m")),
    ("overflow", "x.logsumexp(0) + h", TWO_LOOPS.format("-inf").replace("-inf, 0.0", "0.0, 0.0")),
    ("proved", "x.logsumexp(0) + h", SKIPPING),
    ("underflow", "x.logsumexp(0) + h", SKIPPING.replace("-inf", "0.0")),
    ("proved", "x.sum() + h", RUNNING.format("float32"), {"x": "fp16"}),
    ("overflow", "x.sum() + h", RUNNING.format("float16"), {"x": "fp16"}),
    ("proved", "x.sum() + h", RUNNING.format("float16"), {"x": "fp16", "requires": ["-9 < x < 9"]}),
    ("unbounded", "h[(x * 3).argmax()] + x", "tl.load(H + tl.argmax(x * 3, 0)) + x", PADDED),
    ("proved", "h[x.argmax()] + x", "tl.load(H + tl.argmax(x, 0)) + x", PADDED),
)
def test_range(expected, spec, body, given):
    assert ending(spec, body, **given) == expected


IDS = {"x": "i32", "y": "i32"}
LONG = {"most": 512}
BINS = {"requires": ["0 <= x < 1", "N == 64"]}


@rows(
    ("proved", "x", "x.to(tl.float32)", IDS | {"requires": ["0 <= x <= 2**24"]}),
    ("PRECISION", "x", "x.to(tl.float32)", IDS | {"requires": ["0 <= x <= 2**24 + 1"]}),
    ("proved", "x", "x.to(tl.float64)", IDS),
    ("proved", "x", "x.to(tl.bfloat16)", IDS | {"requires": ["0 <= x < N"]}),
    ("PRECISION", "x", "x.to(tl.bfloat16)", IDS | LONG | {"requires": ["0 <= x < N"]}),
    ("proved", "x * 1.0", "x.to(tl.float32)", {"x": "i32"}),
    ("PRECISION", "i * 1.0", "i.to(tl.bfloat16).to(tl.float32)", LONG),
    ("proved", "x / N", "x / N.to(tl.bfloat16).to(tl.float32)", LONG),
    ("PRECISION", "(i * x).sin()", "tl.sin(i.to(tl.bfloat16) * x)", LONG),
    ("proved", "(i * x).sin()", "tl.sin(i.to(tl.float16) * x)", LONG),
    ("proved", "i // 4", "(i * 0.25).to(tl.int32)", IDS),
    ("PRECISION", "i // 10", "(i * 0.1).to(tl.int32)", IDS),
    ("proved", "i // 4", "tl.floor(i / 4)"),
    ("PRECISION", "i // 3", "tl.floor(i / 3)"),
    ("proved", "(x > 0).sum() + 0.0 * i", "tl.sum((x > 0).to(tl.bfloat16)).to(tl.float32)"),
    (
        "PRECISION",
        "(x > 0).sum() + 0.0 * i",
        "tl.sum((x > 0).to(tl.bfloat16)).to(tl.float32)",
        LONG,
    ),
    (
        "PRECISION",
        "(i < N - 1) * x",
        "tl.where(i.to(tl.bfloat16) < (N - 1).to(tl.bfloat16), x, 0)",
        LONG,
    ),
    ("proved", "(x < 9) * h", "tl.where(x.to(tl.float32) < 9.0, h, 0.0)", {"x": "i32"}),
    ("unbounded", "h[(x * 63.5).long()]", "tl.load(H + (x * 63.5).to(tl.int32))", BINS),
    (
        "unbounded",
        "h[(x * 4 + 60).long()]",
        "tl.load(H + tl.minimum((x * 4 + 60).to(tl.int32), 63))",
        BINS,
    ),
    ("PRECISION", "h[(x * 4 + 60).long()]", "tl.load(H + (x * 4 + 60).to(tl.int32))", BINS),
)
def test_integers_and_addresses(expected, spec, body, given):
    assert ending(spec, body, **given) == expected


E4, E5 = "x.to(torch.float8_e4m3fn).float()", "x.to(torch.float8_e5m2).float()"
SMALL = {"requires": ["-1000 <= x <= 1000"]}
MASKED = "tl.where(i < N, x, -1e9).to(tl.float32)"
CLAMPED = (
    "(1 - x.clamp(max=0.9999)).log()",
    "tl.log(1 - tl.minimum(x, tl.full([], 0.9999, x.dtype)).to(tl.float32))",
)


@rows(
    ("proved", E4, "x.to(tl.float8e4nv).to(tl.float32)"),
    ("MISMATCH", E4, "x"),
    ("MISMATCH", "x", "x.to(tl.float8e4nv).to(tl.float32)"),
    ("proved", E5, "x.to(tl.float8e5).to(tl.float32)", SMALL),
    ("MISMATCH", E5, "x.to(tl.float8e5).to(tl.float32)"),
    ("MISMATCH", E4, "tl.clamp(x, -240.0, 240.0).to(tl.float8e4nv).to(tl.float32)"),
    ("UNSUPPORTED", E4, "x.to(tl.float8e4nv, fp_downcast_rounding='rtz').to(tl.float32)"),
    ("proved", "x * h", "(x * h).to(tl.float8e4nv)", {"y": "fp8e4m3"}),
    ("proved", "x.round()", "x + 12582912.0 - 12582912.0", SMALL),
    ("PRECISION", "x", "x + 12582912.0 - 12582912.0"),
    ("MISMATCH", "x", "x + 12582912.0 - 12582912.0", SMALL),
    ("PRECISION", "x.round()", "x + 8388608.0 - 8388608.0", SMALL),
    ("PRECISION", "x.round()", "x + 12582913.0 - 12582913.0", SMALL),
    ("proved", "(x - 128) * 0.5 + 128", "(x - 128) * 0.5 + 128", HALVES),
    ("PRECISION", "(x < 0) * h", "tl.where(x.to(tl.int32, bitcast=True) < 0, h, 0.0)"),
    (
        "proved",
        "(x < 0) * h",
        "tl.where(x.to(tl.int32, bitcast=True) < 0, h, 0.0)",
        {"requires": ["x != 0"]},
    ),
    ("PRECISION", "torch.where(x < 0, -1.0, 1.0)", "libdevice.copysign(1.0, x)"),
    ("proved", "x.softmax(0)", f"x = {MASKED}\n" + SOFTMAX.format("tl.max(x)"), HALVES),
    ("PRECISION", "x.masked_fill(h > 0, -1e9)", "tl.where(h > 0, -1e9, x)", HALVES | {"y": "fp32"}),
    ("proved", *CLAMPED),
    ("PRECISION", *CLAMPED, HALVES),
)
def test_roundings_and_literals(expected, spec, body, given):
    assert ending(spec, body, **given) == expected


SAFE = SKIPPING.replace(
    "d * tl.exp(m - new) + tl.exp(s - new)", "d * tl.exp(m - z) + tl.exp(s - z)"
)
SAFE = SAFE.replace("        d = ", "        z = tl.where(new == -inf, 0.0, new)\n        d = ")
LOGITS = {"masked": ["x"]}


@rows(
    ("proved", "x.logsumexp(0) + h", SAFE, LOGITS),
    ("MISMATCH", "x.logsumexp(0) + h", SKIPPING, LOGITS),
    (
        "proved",
        "x.log_softmax(0)",
        "x = x - tl.max(x)\ny = x - tl.log(tl.sum(tl.exp(x)))",
        PADDED | LOGITS,
    ),
    ("proved", "x.masked_fill(h > 0, 0)", "tl.where(h > 0, 0.0, x)", LOGITS),
    ("proved", "x.masked_fill(h > 0, 0)", "x * (h <= 0)"),
    ("UNDEFINED", "x.masked_fill(h > 0, 0)", "x * (h <= 0)", LOGITS),
    ("MISMATCH", "x", "tl.maximum(x, -3e38)", LOGITS),
)
def test_inputs_that_may_be_minus_inf(expected, spec, body, given):
    assert ending(spec, body, **given) == expected


@pytest.mark.parametrize("given", ["['y']", "['ids']", "['scale']", "[3]"])
def test_minus_inf_names_float_tensors_among_the_inputs(given):
    (problem,) = made("pick", "x, ids, y, scale, count", f"minus_inf={given}").problems()
    assert problem.field.startswith("minus_inf")
