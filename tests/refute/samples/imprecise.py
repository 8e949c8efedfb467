"""Kernels that are right over the reals. A line marked `here` is where one loses its value."""

import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("test/imprecise@1.0")
T = "test/imprecise@1.0:"
ROWS = {"M": (1, 64), "N": (1, 64)}
FLAT = {"grid": (1,)}


def pointwise(name, function, dtype="fp32", **more):
    tile = f"{dtype}[64]"
    spec.node(name, inputs={"x": tile, "z": tile}, outputs={"y": tile}, **more)(function)


pointwise("sigmoid", lambda x, z: x.sigmoid() + 0 * z)
pointwise("quotient", lambda x, z: x / (z.abs() + 1e-8), "bf16")
pointwise("distance", lambda x, z: (x - z) * (x - z))
pointwise("product", lambda x, z: x * z, "fp16")
pointwise("turn", lambda x, z: x * 0.6 - z * 0.8, "bf16")
pointwise("naive", lambda x, z: x.exp() / (x.exp() + z.exp()))
pointwise("step", lambda x, z: torch.where(x * 0.1 > z, 1.0, 0.0))
pointwise("capped", lambda x, z: x + z)
spec.node("softmax", inputs={"x": "fp32[M, N]"}, outputs={"y": "fp32[M, N]"}, dims=ROWS)(
    lambda x: x.softmax(-1)
)
spec.node("total", inputs={"x": "fp16[N]"}, outputs={"y": "fp16[1]"}, dims={"N": (1, 4096)})(
    lambda x: x.sum(0, keepdim=True)
)
spec.node("ids", inputs={"ids": "i32[64]"}, outputs={"y": "i32[64]"}, requires=["ids >= 0"])(
    lambda ids: ids.clone()
)


@triton.jit
def both(X, Z):
    return tl.load(X + tl.arange(0, 64)), tl.load(Z + tl.arange(0, 64))


@tfe.implements(T + "sigmoid", **FLAT)
@triton.jit
def overflows(X, Z, Y):
    x, z = both(X, Z)
    harmless = 1 / (1 + tl.exp(z))
    e = tl.exp(x)  # here
    tl.store(Y + tl.arange(0, 64), e / (1 + e) + 0 * harmless)


@tfe.implements(T + "softmax", grid=("M",))
@triton.jit
def underflows(X, Y, N):
    i = tl.arange(0, 64)
    x = tl.load(X + tl.program_id(0) * N + i, i < N, -float("inf"))
    e = tl.exp(x - tl.maximum(tl.max(x), 0.0))  # here
    tl.store(Y + tl.program_id(0) * N + i, e / tl.sum(e), i < N)


@tfe.implements(T + "quotient", **FLAT)
@triton.jit
def loses_a_literal(X, Z, Y):
    x, z = both(X, Z)
    size = tl.abs(z) + 1e-8  # here
    tl.store(Y + tl.arange(0, 64), x / size)


@tfe.implements(T + "distance", **FLAT)
@triton.jit
def cancels(X, Z, Y):
    x, z = both(X, Z)
    squares = x * x + z * z
    y = squares - 2 * x * z  # here
    tl.store(Y + tl.arange(0, 64), y)


@tfe.implements(T + "total", **FLAT, assume=["-1 <= x <= 1"])
@triton.jit
def stalls(X, Y, N):
    total = tl.zeros([], tl.float16)
    for n in range(N):
        total += tl.load(X + n)  # here
    tl.store(Y, total)


@tfe.implements(T + "ids", **FLAT)
@triton.jit
def rounds_an_id(Ids, Y):
    ids = tl.load(Ids + tl.arange(0, 64)).to(tl.float32)  # here
    tl.store(Y + tl.arange(0, 64), ids.to(tl.int32))


@triton.jit
def weights(X, E, N):
    at = tl.program_id(0) * N + tl.arange(0, 64)
    e = tl.exp(tl.load(X + at, tl.arange(0, 64) < N, 0.0))  # here
    tl.store(E + at, e, tl.arange(0, 64) < N)


tfe.pipeline(
    T + "softmax",
    stages=[
        tfe.stage(weights, grid=("M",)),
        tfe.host(lambda e: e / e.sum(1, keepdim=True), outputs=["y"]),
    ],
    buffers={"e": "fp32[M, N]"},
)


@tfe.implements(T + "capped", **FLAT)
@triton.jit
def wrong_over_the_reals(X, Z, Y):
    x, z = both(X, Z)
    tl.store(Y + tl.arange(0, 64), tl.minimum(x, 3000.0) + z)


@tfe.implements(T + "product", **FLAT)
@triton.jit
def overflows_with_the_output(X, Z, Y):
    x, z = both(X, Z)
    tl.store(Y + tl.arange(0, 64), x * z)


@tfe.implements(T + "turn", **FLAT)
@triton.jit
def cancels_as_the_spec_does(X, Z, Y):
    x, z = both(X, Z)
    tl.store(Y + tl.arange(0, 64), x * 0.6 - z * 0.8)


@tfe.implements(T + "naive", **FLAT)
@triton.jit
def overflows_as_the_spec_does(X, Z, Y):
    x, z = both(X, Z)
    tl.store(Y + tl.arange(0, 64), tl.exp(x) / (tl.exp(x) + tl.exp(z)))


@tfe.implements(T + "step", **FLAT)
@triton.jit
def breaks_a_tie_otherwise(X, Z, Y):
    x, z = both(X, Z)
    tl.store(Y + tl.arange(0, 64), tl.where(x > z * 10, 1.0, 0.0))


@tfe.implements(T + "softmax", grid=("M",))
@triton.jit
def has_a_finite_mask(X, Y, N):
    i = tl.arange(0, 64)
    x = tl.load(X + tl.program_id(0) * N + i, i < N, -1e6)
    e = tl.exp((x - tl.max(x)) * 1.0)
    tl.store(Y + tl.program_id(0) * N + i, e / tl.sum(e), i < N)
