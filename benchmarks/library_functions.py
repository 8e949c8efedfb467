"""Checks on a GPU, for every fp32 operand, what the range analysis assumes of library functions.

    python benchmarks/library_functions.py

It prints each function's worst error as a power of two, and exits 1 if a bound is broken.
"""

import math
import sys

import torch
import triton
import triton.language as tl
from triton.language.extra.cuda import libdevice

NORMAL, LARGEST, CHUNK = 2.0**-126, 2.0**127, 2**27
EXPONENTIALS = {"exp": 1.0, "exp2": math.log(2), "exp10": math.log(10)}
RELATIVE, ABSOLUTE, QUOTIENT = 2.0**-14, 2.0**-9, 2.0**-21
FUNCTIONS = [
    *((tl, name) for name in ("exp", "exp2", "log", "log2", "sqrt", "rsqrt", "erf", "sin", "cos")),
    *((libdevice, name) for name in ("exp", "exp2", "exp10", "fast_expf", "log", "log10", "log1p")),
    *((libdevice, name) for name in ("expm1", "sqrt", "rsqrt", "tanh", "atan")),
]


@triton.jit
def apply(X, Y, IS_BUILT_IN: tl.constexpr, NAME: tl.constexpr):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    if IS_BUILT_IN:
        tl.store(Y + i, getattr(tl, NAME)(tl.load(X + i)))
    else:
        tl.store(Y + i, getattr(libdevice, NAME)(tl.load(X + i)))


@triton.jit
def divide(X, D, Y):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(Y + i, tl.load(X + i) / tl.load(D + i))


def every_float():
    for start in range(-(2**31), 2**31, CHUNK):
        yield torch.arange(start, start + CHUNK, device="cuda").int().view(torch.float32)


def relative(got, true, counted):
    counted = counted & (true.abs() >= 2 * NORMAL) & (true.abs() <= LARGEST)
    return torch.where(counted, ((got - true) / true).abs().nan_to_num(math.inf), 0).max().item()


def judged(name, x, y):
    """The worst error, its bound, and whether the function keeps its bounds at 0 and 1."""
    name, wide = name.removeprefix("fast_").replace("expf", "exp"), x.double()
    true = (wide * EXPONENTIALS[name]).exp() if name in EXPONENTIALS else getattr(torch, name)(wide)
    usable = x.isfinite() & (x.abs() >= NORMAL)
    if name in ("sin", "cos"):
        return 0.0, RELATIVE, not (y.abs() > 1 + RELATIVE).any() and not y[usable].isnan().any()
    if name in ("tanh", "erf", "atan"):
        error = torch.where(x.isnan(), 0, (y - true).abs().nan_to_num(math.inf)).max().item()
        return error, ABSOLUTE, not (y.abs() > (2 if name == "atan" else 1)).any()
    broken = torch.zeros_like(usable)
    if name in EXPONENTIALS:
        broken = ((x <= 0) & ~((y >= 0) & (y <= 1))) | ((x >= 0) & ~(y >= 1))
    elif name in ("log", "log2", "log10"):
        broken = ((x >= 1) & ~(y >= 0)) | ((x <= 1) & (y > 0))
    return relative(y, true, usable), RELATIVE, not broken.any()


def report(name, findings):
    errors, bounds, kept = zip(*findings, strict=True)
    holds = max(errors) <= bounds[0] and all(kept)
    worst = f"2^{math.log2(max(errors)):.1f}" if max(errors) else "-"
    print(f"{name:22} {worst:9} {'holds' if holds else 'BROKEN'}")
    return holds


def of_function(module, name):
    for x in every_float():
        y = torch.empty_like(x)
        apply[(CHUNK // 1024,)](x, y, module is tl, name)
        yield judged(name, x, y)


def of_division():
    """Each divisor meets a random dividend, and each dividend a power of two."""
    for d in every_float():
        x, y = torch.randn_like(d) * 2.0 ** torch.randint_like(d, -60, 60), torch.empty_like(d)
        divide[(CHUNK // 1024,)](x, d, y)
        error = relative(y, x.double() / d, d.isfinite() & (d != 0) & (d.abs() <= 2.0**126))
        twos = torch.ldexp(torch.ones_like(d), torch.randint_like(d, -30, 30).int())
        twos = (twos.view(torch.int32) + 2**22 & -(2**23)).view(torch.float32)
        divide[(CHUNK // 1024,)](d, twos, y)
        yield error, QUOTIENT, relative(y, d.double() / twos, d.isfinite()) == 0


def main():
    print(torch.cuda.get_device_name(), "with Triton", triton.__version__)
    names = {tl: "tl", libdevice: "libdevice"}
    held = [report(f"{names[m]}.{name}", of_function(m, name)) for m, name in FUNCTIONS]
    return int(not all([report("x / y", of_division()), *held]))


if __name__ == "__main__":
    sys.exit(main())
