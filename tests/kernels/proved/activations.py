# expect: PROVED
# why: piecewise and stable forms of pointwise functions, and libdevice
# imprecise: by_ratio: both sides of each quotient overflow
import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from triton.language.extra import libdevice

import theformalera as tfe

spec = tfe.Spec("tests/activations@1.0")


def pointwise(name):
    return spec.node(
        name, inputs={"x": "fp32[N]"}, outputs={"y": "fp32[N]"}, dims={"N": (1, 2**30)}
    )


pointwise("softplus")(lambda x: F.softplus(x))
pointwise("mish")(lambda x: F.mish(x))
pointwise("elu")(lambda x: F.elu(x))
pointwise("hardswish")(lambda x: F.hardswish(x))
pointwise("sigmoid")(lambda x: torch.sigmoid(x))
pointwise("logsigmoid")(lambda x: F.logsigmoid(x))
pointwise("tanh")(lambda x: torch.tanh(x))
pointwise("gelu")(lambda x: F.gelu(x, approximate="tanh"))
pointwise("relu2")(lambda x: F.relu(x) ** 2)
pointwise("huber")(lambda x: F.smooth_l1_loss(x, torch.zeros_like(x), reduction="none"))


def form(name, number):
    return tfe.implements(
        f"tests/activations@1.0:{name}", grid=("cdiv(N, 256)",), bind={"FORM": number}
    )


@form("softplus", [0, 1, 2])
@form("elu", 4)
@form("hardswish", 5)
@form("sigmoid", [6, 7])
@form("logsigmoid", 8)
@form("tanh", 9)
@form("gelu", [11, 12])
@form("relu2", 13)
@form("huber", 14)
@triton.jit
def activation(X, Y, N, FORM: tl.constexpr):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    x = tl.load(X + at, mask=at < N)
    small = tl.exp(-tl.abs(x))
    if FORM == 0:
        y = tl.maximum(x, 0.0) + tl.log(1 + small)
    elif FORM == 1:
        y = tl.where(x <= 20.0, libdevice.log1p(tl.exp(x)), x)
    elif FORM == 2:
        y = tl.where(x < 30.0, tl.log2(1 + tl.exp2(x * 1.4426950408889634)) * 0.6931471805599453, x)
    elif FORM == 4:
        y = tl.maximum(x, 0.0) + tl.minimum(libdevice.expm1(x), 0.0)
    elif FORM == 5:
        y = tl.where(x <= -3, 0.0, tl.where(x >= 3, x, x * (x + 3) / 6))
    elif FORM == 6:
        y = tl.where(x >= 0, 1.0, small) / (1 + small)
    elif FORM == 7:
        y = 0.5 * libdevice.tanh(0.5 * x) + 0.5
    elif FORM == 8:
        y = tl.minimum(x, 0.0) - tl.log(1 + small)
    elif FORM == 9:
        y = tl.where(x < 0, -1.0, 1.0) * (1 - small * small) / (1 + small * small)
    elif FORM == 11:
        y = x * tl.sigmoid(1.5957691216057308 * (x + 0.044715 * libdevice.pow(x, 3.0)))
    elif FORM == 12:
        y = 0.5 * x * (1 + libdevice.tanh(x * (0.7978845608 + 0.035677408136 * x * x)))
    elif FORM == 13:
        y = x * x * (x > 0)
    else:
        clipped = tl.minimum(tl.abs(x), 1.0)
        y = clipped * (tl.abs(x) - 0.5 * clipped)
    tl.store(Y + at, y, mask=at < N)


@form("mish", 3)
@form("tanh", 10)
@triton.jit
def by_ratio(X, Y, N, FORM: tl.constexpr):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    x = tl.load(X + at, mask=at < N)
    if FORM == 3:
        n = tl.exp(x) * (tl.exp(x) + 2)
        y = x * n / (n + 2)
    else:
        y = libdevice.sinh(x) / libdevice.cosh(x)
    tl.store(Y + at, y, mask=at < N)
