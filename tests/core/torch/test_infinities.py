"""What the tracer claims of NaN and infinity is what torch gives."""

import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from spec_support import evaluated, variant_of

import theformalera as tfe
from theformalera.claims.variant import trace
from theformalera.core.terms import logic
from theformalera.core.terms.values import Value
from theformalera.nodes import running

POINTS = torch.tensor([*itertools.product((-2.0, -1.0, 0.0, 0.5, 1.0), repeat=2)]).double()
# Adding 0 turns -0 into +0, the one zero that the reals have.
SOURCES = (lambda a, b: a / b + 0, lambda a, b: a.log() + b, lambda a, b: a.rsqrt() * b + 0)
UNARY = """abs neg exp expm1 log log1p sqrt rsqrt reciprocal square sigmoid tanh sinh cosh asinh
acosh atanh floor sign frac sin erf relu logit nan_to_num"""
BINARY = "add sub mul fmod remainder maximum hypot logaddexp xlogy floor_divide copysign"
BODIES = {
    **{name: lambda x, y, name=name: getattr(torch, name)(x) for name in UNARY.split()},
    **{name: getattr(torch, name) for name in BINARY.split()},
    **{f"{name} of": lambda x, y, name=name: getattr(torch, name)(y, x) for name in BINARY.split()},
    **{name: lambda x, y, name=name: getattr(F, name)(x) for name in ("silu", "softplus", "elu")},
    "twice": lambda x, y: x * x - x,
    "cumsum": lambda x, y: x.view(5, 5).cumsum(1).flatten(),
    "sum": lambda x, y: x.view(5, 5).sum(0).repeat(5),
}


def node_of(function, count):
    spec = tfe.Spec("t@1")
    types = dict.fromkeys("ab", f"fp32[{count}]")
    spec.node("f", inputs=types, outputs={"y": types["a"]}, dims={})(function)
    return spec.nodes[0]


@pytest.mark.parametrize("name", BODIES)
def test_what_is_surely_nan_or_infinite_is_so_in_torch(name):
    inputs, index = dict(zip("ab", POINTS.T, strict=True)), (np.arange(len(POINTS)),)
    for source in SOURCES:
        node = node_of(lambda a, b, source=source: BODIES[name](source(a, b), b), len(POINTS))
        formula, wanted = trace(variant_of(node)).outputs["y"], running.call(node, inputs, {})["y"]
        claims = {
            "nan": (lambda value: value.nan, wanted.isnan()),
            "+inf": (lambda value: value.at_infinity(1), wanted.isposinf()),
            "-inf": (lambda value: value.at_infinity(-1), wanted.isneginf()),
        }
        for kind, (flag, truth) in claims.items():
            for n in index[0][~truth.numpy()]:
                try:
                    claimed = evaluated(
                        lambda i, flag=flag, f=formula: Value(logic.indicator(flag(f(i)))),
                        (np.array([n]),),
                        inputs,
                        {},
                    )
                except ValueError:  # it has an unknown part there, so nothing is claimed
                    continue
                assert not claimed.any(), (kind, POINTS[n], wanted[n])


def test_logit_keeps_its_lower_bound_where_the_bounds_cross():
    node = node_of(lambda a, b: torch.logit(a, eps=0.7), 3)
    inputs = dict.fromkeys("ab", torch.tensor([0.1, 0.5, 0.9]).double())
    found = evaluated(trace(variant_of(node)).outputs["y"], (np.arange(3),), inputs, {})
    np.testing.assert_allclose(found, torch.logit(inputs["a"], eps=0.7))


@pytest.mark.parametrize(("scale", "known"), [(0.5, True), (0.0, False), (-0.5, False)])
def test_causal_attention_has_no_value_unless_its_scale_is_positive(scale, known):
    def attend(a, b):
        q = a.view(1, 1, 2, 2)
        return F.scaled_dot_product_attention(q, q, q, is_causal=True, scale=scale).flatten()

    inputs = dict.fromkeys("ab", torch.arange(4.0).double())
    formula = trace(variant_of(node_of(attend, 4))).outputs["y"]
    assert np.isfinite(evaluated(formula, (np.arange(4),), inputs, {})).all() == known
