"""Small kernels whose results depend on rounding, and their inputs.

`benchmarks/rounding.py` runs them on a GPU, and writes the table that the tests compare with.
"""

import importlib.util
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

TABLE = Path(__file__).parent / "refute" / "samples" / "rounding_on_gpu.json"
LANES = 64


class Case(NamedTuple):
    code: str
    """An expression in the fp32 tiles `a` and `b`, and the i32 tile `n`."""
    ulps: int = 0
    """How far an approximate instruction may be from the correctly rounded fp32 result."""
    bits: int = 0
    """The width of an integer result. Past it, a GPU's register may hold anything."""


def _cases():
    for name in ("float16", "bfloat16", "float8e4nv", "float8e5"):
        yield Case(f"a.to(tl.{name})")
    for name in ("float16", "bfloat16"):
        x, y = f"a.to(tl.{name})", f"b.to(tl.{name})"
        yield Case(f"a.to(tl.{name}, fp_downcast_rounding='rtz')")
        yield from (Case(f"{x} {sign} {y}") for sign in "+-*")
        yield from (Case(f"{x} + 1e-8"), Case(f"{x} * 0.1"), Case(f"n.to(tl.{name})"))
        yield from (Case(f"tl.where(a > 0, {x}, -1e9)"), Case(f"{x}.to(tl.float8e4nv)"))
        yield Case(f"{x}.to(tl.float8e5)")
        yield Case(f"tl.sum(tl.reshape({x}, (32, 2)), 1)[:, None] + tl.zeros((32, 2), tl.{name})")
    yield from (Case(f"a {sign} b") for sign in "+-*")
    yield from (Case("tl.div_rn(a, b)"), Case("a / b", 2), Case("tl.sqrt_rn(a)"))
    yield from (Case("tl.fma(a, b, -(a * b))"), Case("n.to(tl.float32)"), Case("a * 0.0"))
    yield from (Case(f"tl.{name}(a, b)") for name in ("maximum", "minimum"))
    yield from (Case(f"tl.{name}(a)") for name in ("floor", "ceil", "abs"))
    yield from (Case(f"tl.{name}(a)", 2) for name in ("exp2", "log", "log2", "sqrt", "rsqrt"))
    yield from (Case("tl.exp(a)", 128), Case("tl.sigmoid(a)", 128), Case("tl.erf(a)", 2))
    yield from (Case(f"libdevice.{name}(a)", 2) for name in ("exp", "tanh", "expm1", "log1p"))
    yield from (Case("tl.cos(a)", 2), Case("(a + 12582912.0) - 12582912.0"))
    yield from (Case(f"a.to(tl.int{bits})", bits=bits) for bits in (8, 16, 32, 64))
    yield Case("a.to(tl.uint8)", bits=8)
    yield Case("(a * 0.0 + 0.0 * b).to(tl.int32, bitcast=True) < 0", bits=1)
    yield from (Case(f"picked(a, tl.{name}, 'tf32')") for name in ("float32", "float16"))
    yield Case("picked(a, tl.float32, 'ieee')")


CASES = list(_cases())
_HEADER = '''
import triton
import triton.language as tl
from triton.language.extra import libdevice

import theformalera as tfe

spec = tfe.Spec("test/rounding@1.0")
given = dict.fromkeys("abn", "i32[64]")
spec.node("real", inputs=given, outputs={"y": "fp32[64]"})(lambda a: a)
spec.node("whole", inputs=given, outputs={"y": "i64[64]"})(lambda a: a)

@triton.jit
def picked(a, TYPE: tl.constexpr, PRECISION: tl.constexpr):
    """Each entry times 1 in a dot, which shows what the dot does to its operands."""
    first = tl.arange(0, 16)[None, :] == 0
    ones = tl.where(first & (tl.arange(0, 16)[:, None] == 0), 1.0, 0.0).to(TYPE)
    column = tl.where(first, tl.where(tl.abs(a) > 1e-30, a, 1.0)[:, None], 0.0).to(TYPE)
    return tl.sum(tl.where(first, tl.dot(column, ones, input_precision=PRECISION), 0.0), 1)
'''
_KERNEL = """
@tfe.implements("test/rounding@1.0:{node}", grid=(1,), bind={{"Whole": "n"}})
@triton.jit
def kernel_{n}(A, B, Whole, Y):
    i = tl.arange(0, 64)
    a = tl.load(A + i).to(tl.float32, bitcast=True)
    b = tl.load(B + i).to(tl.float32, bitcast=True)
    n = tl.load(Whole + i)
    tl.store(Y + i, tl.reshape({code}, (64,)).to(Y.dtype.element_ty))
"""


def load(folder):
    """Write the kernels to a module and import it."""
    path = Path(folder) / "rounding_kernels.py"
    kernels = (
        _KERNEL.format(n=n, code=case.code, node="whole" if case.bits else "real")
        for n, case in enumerate(CASES)
    )
    path.write_text(_HEADER + "".join(kernels))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def inputs():
    """The bits of `a` and `b`, and `n`: zeros, ties, subnormals, and each type's largest values."""
    pairs = [(0.0, -0.0), (-0.0, 0.0), (-0.0, -0.0), (np.inf, -np.inf), (-np.inf, 1), (np.nan, 1)]
    pairs += [(1 + 2.0**-n, 2.0**-n) for n in (3, 4, 8, 11, 23)]
    pairs += [(1 + 3 * 2.0**-n, -1) for n in (3, 4, 8, 11)]
    pairs += [(x, 16) for x in (448, 464, -465, 57344, 61440, 65504, 65519, -65520, 3.4e38)]
    pairs += [(2.0**-n, 0.5) for n in (9, 10, 16, 17, 24, 25, 126, 133, 140, 149)]
    pairs += [(x, x) for x in (88.7, 88.8, -87, -90, -103, -105, 127.9, 128, -127, -140, 256)]
    pairs += [(2048, 1), (256, 1), (-2.5, 0), (-0.3, 3e38), (2.0**31, 1e-40), (-3e9, 3), (-129, 7)]
    pairs += [(1.5 * 2.0**-25, 1), (-1e-40, 1), (1e19, 1e20), (40000.5, 1e-3)]
    pairs += [(0.1 * 1.9**n * (-1) ** n, 1 / (n + 3)) for n in range(LANES - len(pairs))]
    whole = [2**n + step for n in (8, 11, 16, 24, 30) for step in (-1, 1, 2, 3)]
    whole += [0, 65519, 65520, 2**31 - 1, 2**24 + 2**16 + 1]
    bits = np.array(pairs, np.float32).view(np.int32).T
    return [*bits, np.resize(np.array([*whole, *(-n for n in whole)], np.int32), LANES)]
