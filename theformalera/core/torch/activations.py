"""Activations, each in the plainest form that equals torch's over the reals."""

from __future__ import annotations

import math
from typing import Any

from theformalera.core.terms import ints
from theformalera.core.torch.array import Array, lift, op
from theformalera.core.torch.pointwise import clamp, where
from theformalera.core.torch.session import invalid, unsupported

SOFTPLUS_CUT_OFF = 20
"""From here on, softplus is read as if it never switched to `x`."""


@op("F.gelu")
def gelu(input: Array, approximate: str = "none") -> Array:
    x = input
    if approximate == "none":
        return 0.5 * x * (1 + (x * math.sqrt(0.5)).erf())
    if approximate != "tanh":
        raise invalid(f"unknown approximation {approximate!r} of gelu")
    return 0.5 * x * (1 + (math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)).tanh())


@op("F.softplus")
def softplus(input: Array, beta: Any = 1, threshold: Any = SOFTPLUS_CUT_OFF) -> Array:
    scaled = input * beta
    smooth = scaled.exp().log1p() / beta
    if isinstance(threshold, int | float) and threshold >= SOFTPLUS_CUT_OFF:
        return smooth
    return where(scaled.gt(threshold), input, smooth)


@op("F.leaky_relu")
def leaky_relu(input: Array, negative_slope: Any = 0.01) -> Array:
    return where(input.gt(0), input, input * negative_slope)


@op("prelu")
def prelu(input: Array, weight: Array) -> Array:
    return leaky_relu(input, weight.reshape(-1, *[ints.ONE] * (input.rank - 2)))


@op("F.elu")
def elu(input: Array, alpha: Any = 1.0) -> Array:
    return where(input.gt(0), input, input.expm1() * alpha)


@op("F.celu torch.celu")
def celu(input: Array, alpha: Any = 1.0) -> Array:
    return where(input.gt(0), input, (input / alpha).expm1() * alpha)


@op("F.softshrink")
def softshrink(input: Array, lambd: Any = 0.5) -> Array:
    return input - clamp(input, -lift(lambd), lambd)


@op("F.glu")
def glu(input: Array, dim: int = -1) -> Array:
    halves = input.unflatten(dim, (2, -1)).unbind(dim - 1 if dim < 0 else dim)
    return halves[0] * halves[1].sigmoid()


@op("F.dropout", "maybe")
def dropout(input: Array, p: Any = 0.5, training: bool = True) -> Array:
    if training is not False and p != 0:
        raise unsupported("dropout in training")
    return input


op("relu F.relu")(lambda input: clamp(input, 0))
op("F.relu6")(lambda input: clamp(input, 0, 6))
op("F.hardtanh")(lambda input, min_val=-1.0, max_val=1.0: clamp(input, min_val, max_val))
op("F.hardsigmoid")(lambda input: clamp(input + 3, 0, 6) * (1 / 6))
op("F.hardswish")(lambda input: input * clamp(input + 3, 0, 6) * (1 / 6))
op("hardshrink")(lambda input, lambd=0.5: where(input.abs().gt(lambd), input, 0))
op("F.threshold")(lambda input, threshold, value: where(input.gt(threshold), input, value))
op("F.silu")(lambda input: input * input.sigmoid())
op("F.mish")(lambda input: input * softplus(input).tanh())
op("F.selu torch.selu")(lambda input: elu(input, 1.6732632423543772) * 1.0507009873554805)
op("F.logsigmoid")(lambda input: -softplus(-input))
op("F.softsign")(lambda input: input / (1 + input.abs()))
op("F.tanhshrink")(lambda input: input - input.tanh())
