"""One small kernel for each IR operation and type, and ways to run them that can be compared.

As a script, it runs every kernel in Triton and saves the outputs:

    python operation_cases.py FOLDER DEVICE
"""

import contextlib
import importlib.util
import re
import sys
import zlib
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np

from theformalera.core.triton.ptx import INSTRUCTIONS

OLDER = tuple(map(int, version("triton").split(".")[:2])) < (3, 9)
LANES = 256
SEEDS = (0, 1)
WHOLE = {"i8": 8, "i16": 16, "i32": 32, "i64": 64}
NARROW = ("fp16", "bf16")


@dataclass(frozen=True)
class Case:
    code: str
    """Statements over the tiles `a`, `b` and `c`, split by `; `. The last is the result, if any."""
    given: str
    result: str
    special: bool = False
    """Some lanes hold NaN and the infinities."""
    gpu_only: bool = False
    zeros: bool = False
    exact_only: bool = False
    """A GPU has no result, or one that is undefined in some lanes or depends on their order."""
    tolerance: float = 2e-5

    @property
    def name(self):
        return f"{self.given}{'!' * self.special} {self.code}"


def _integer_cases(t, bits):
    u = f"tl.uint{bits}"
    plain = ["a + b", "a - b", "a * b", "-a", "~a", "a & b", "a | b", "a ^ b", "tl.abs(a)"]
    plain += ["tl.maximum(a, b)", "tl.minimum(a, b)", "tl.where(c > 0, a, b)"]
    plain += [f"a {shift} (b & {bits - 1})" for shift in ("<<", ">>")]
    plain += [f"a.to({u}) >> (b & {bits - 1}).to({u})"]
    plain += [f"a {op} tl.where((b == 0) | (b == -1), 3, b).to(a.dtype)" for op in ("//", "%")]
    plain += [f"a.to({u}) {op} (b | 1).to({u})" for op in ("//", "%", "+", "*")]
    plain += [f"tl.{f}(a.to({u}), b.to({u}))" for f in ("maximum", "minimum")]
    yield from (Case(code, t, t) for code in plain)
    tests = ("<", "<=", ">", ">=", "==", "!=")
    yield Case(
        " + ".join(f"(a {op} b).to(tl.int32) * {2**n}" for n, op in enumerate(tests)), t, "i32"
    )
    unsigned = (f"(a.to({u}) {op} b.to({u})).to(tl.int32) * {2**n}" for n, op in enumerate(tests))
    yield Case(" + ".join(unsigned), t, "i32")
    yield from (Case(f"a.to(tl.int{n})", t, other) for other, n in WHOLE.items() if other != t)
    yield from (Case(f"a.to({u}).to(tl.int64)", t, "i64"), Case("a.to(tl.float32)", t, "fp32"))
    yield from (Case(f"a.to({u}).to(tl.float32)", t, "fp32"), Case("a.to(tl.int1)", t, "bool"))
    if bits >= 32:
        yield Case(f"tl.umulhi(a.to({u}), b.to({u}))", t, t)
        yield from (Case(code, t, t, exact_only=True) for code in ("a // b", "a % b", "a << b"))


def _float_cases(t):
    gpu = t in NARROW
    plain = ["a + b", "a - b", "a * b", "a / b", "-a", "tl.abs(a)", "tl.where(c > 0, a, b)"]
    plain += [f"tl.{f}(a, b, tl.PropagateNan.ALL)" for f in ("maximum", "minimum")]
    yield from (Case(code, t, t, special=True, gpu_only=gpu) for code in plain)
    for code in ("tl.maximum(a, b)", "tl.minimum(a, b)", "tl.clamp(a, -1.5, 2.0)"):
        # The interpreter lets NaN through these, and the hardware does not.
        yield from (Case(code, t, t, gpu_only=gpu), Case(code, t, t, special=True, gpu_only=True))
    tests = enumerate(("<", "<=", ">", ">=", "==", "!="))
    code = " + ".join(f"(a {op} b).to(tl.int32) * {2**n}" for n, op in tests)
    yield Case(code, t, "i32", special=True, gpu_only=gpu)
    yield from (
        Case(code, t, "i32", gpu_only=gpu) for code in ("a.to(tl.int32)", "tl.abs(a).to(tl.uint32)")
    )
    yield Case("a.to(tl.float32).to(tl.float64)", t, "fp64", special=True, gpu_only=gpu)
    whole = {"fp64": "i64", "fp32": "i32"}.get(t, "i16")
    yield Case(f"a.to(tl.int{whole[1:]}, bitcast=True)", t, whole, gpu_only=gpu)
    if not gpu:
        names = (
            "exp",
            "exp2",
            "log",
            "log2",
            "sqrt",
            "rsqrt",
            "sin",
            "cos",
            "erf",
            "floor",
            "ceil",
        )
        yield from (Case(f"tl.{name}(a)", t, t, special=True) for name in (*names, "sigmoid"))
        yield from (Case("tl.fma(a, b, c)", t, t), Case("a % (tl.abs(b) + 1)", t, t))


_SQUARE = "x = tl.reshape(a, (16, 16)); y = tl.reshape(b, (16, 16)); "
_DESCRIPTOR = "d = tl.make_tensor_descriptor({}, [13, 12], [16, 1], [16, 16]); "
_LIBDEVICE = "tanh sinh cosh tan atan asin acos asinh acosh atanh expm1 log1p log10 exp10 erfc cbrt"
_LIBDEVICE += " rint round trunc normcdf fast_expf fast_logf rsqrt floor saturatef"


def _tile_cases():
    for t in ("i32", "fp32"):
        codes = [f"tl.{f}(a, 0) + b * 0" for f in ("sum", "max", "min")]
        codes += ["tl.cumsum(a, 0)", "tl.cumsum(a, 0, reverse=True)", "tl.flip(a, 0)", "tl.sort(a)"]
        codes += ["tl.gather(a, (i * 7 + 3) % 256, 0)", "tl.reduce(a, 0, larger_size) + b * 0"]
        codes += ["x, y = tl.split(tl.reshape(a, (128, 2))); tl.reshape(tl.join(y, x), (256,))"]
        squares = ["tl.trans(x)", "tl.sum(x, 0)[None, :] + y", "tl.max(x, 1)[:, None] - y"]
        squares += ["tl.cumsum(x, 1)", "tl.cumsum(x, 0)"]
        squares += ["tl.permute(tl.reshape(x, (4, 8, 8)), (2, 0, 1))"]
        codes += [f"{_SQUARE}tl.reshape({code}, (256,))" for code in squares]
        codes += ["tl.load(A + 255 - i, mask=b > 0, other=7)"]
        codes += ["tl.load(tl.where(c > 0, A + i, B + i))"]
        codes += [_DESCRIPTOR.format("A") + "tl.reshape(d.load([-2, 4]), (256,))"]
        yield from (Case(code, t, t) for code in codes)
        yield from (Case(f"tl.{f}(a, 0) + i", t, "i32") for f in ("argmax", "argmin"))
        updates = [f"tl.atomic_{f}(Y + i % 7, a, mask=c > 0)" for f in ("add", "max", "min")]
        updates += [
            "tl.atomic_xchg(Y + i, a)",
            "tl.store(Y + i, a); tl.debug_barrier(); tl.atomic_max(Y + i, b)",
        ]
        updates += [_SQUARE + _DESCRIPTOR.format("Y") + "d.store([2, 4], x)"]
        # The interpreter cannot exchange floats.
        yield from (
            Case(f"{u};", t, t, zeros=True, gpu_only=t == "fp32" and "xchg" in u) for u in updates
        )
    for f in ("and", "or", "xor"):
        code = f"tl.store(Y + i, b); tl.debug_barrier(); tl.atomic_{f}(Y + i // 2, a);"
        yield Case(code, "i32", "i32", zeros=True)
    yield Case("tl.atomic_cas(Y + 3, 0, 5); tl.atomic_cas(Y + 4, 1, 5);", "i32", "i32", zeros=True)
    yield Case(
        _SQUARE + 'tl.reshape(tl.dot(x, y, y, input_precision="ieee"), (256,))', "fp32", "fp32"
    )
    yield Case(_SQUARE + "tl.reshape(tl.dot(x, y), (256,))", "fp16", "fp32")
    yield Case(
        "x = tl.reshape(a, (8, 32)); y = tl.reshape(b, (32, 8)); tl.sum(tl.dot(x, y)) + i",
        "i8",
        "i32",
        gpu_only=True,
    )
    yield Case("x, y = tl.associative_scan((a / 16, b), 0, affine); y", "fp32", "fp32")
    yield Case("tl.xor_sum(a, 0) + i * 0", "i32", "i32")
    yield Case("tl.histogram(a & 255, 256)", "i32", "i32")
    yield from (Case("tl.rand(7, a)", "i32", "fp32"), Case("tl.randint(7, a)", "i32", "i32"))
    yield from (Case("a.to(tl.int32) + b", "u8", "i32"), Case("a + b", "u8", "u8"))
    yield from (Case("(a & b) | (a ^ c)", "bool", "bool"), Case("a.to(tl.float32)", "bool", "fp32"))
    yield from (Case("a.to(tl.float32)", t, "fp32", gpu_only=True) for t in ("fp8e4m3", "fp8e5m2"))
    yield Case("(a & 0x3FFFFFFF).to(tl.float32, bitcast=True)", "i32", "fp32")
    yield from (
        Case(f"libdevice.{f}(a / 4)", "fp32", "fp32", gpu_only=True) for f in _LIBDEVICE.split()
    )
    for f in ("pow", "atan2", "fmod", "fast_dividef", "div_rn", "copysign", "hypot"):
        yield Case(f"libdevice.{f}(tl.abs(a) + 1, b / 4 + 0.125)", "fp32", "fp32", gpu_only=True)
    yield from (Case(f"libdevice.{f}(a)", "fp32", "i32", True, True) for f in ("isnan", "isinf"))
    yield Case("libdevice.llrint(a)", "fp32", "i64", gpu_only=True)
    yield from (
        Case("tl.sqrt_rn(a)", "fp32", "fp32", True),
        Case("tl.div_rn(a, b)", "fp32", "fp32", True),
    )
    loops = ["for j in range(tl.load(B) & 7):\n        a += j; a"]
    loops += ["for j in range(tl.load(B) & 7, -3, -2):\n        a += j * c; a"]
    loops += ["n = tl.load(B) & 15; while n > 2:\n        a ^= n\n        n -= 3; a"]
    loops += ["if tl.load(C) > 0:\n        a = b; a", "if tl.load(C) > 0:\n        return; a"]
    yield from (Case(code, "i32", "i32", zeros=True) for code in loops)


def _ptx_cases():
    kinds = {"f32": ("fp32", "f", "float32"), "s32": ("i32", "r", "int32")}
    kinds |= {"f16": ("fp16", "h", "float16"), "bf16": ("bf16", "h", "bfloat16")}
    call = 'tl.inline_asm_elementwise("{}", "{}", [{}], {}, True, 1)'.format
    for name in (name for name, functions in INSTRUCTIONS.items() if functions):
        types = [kinds[part] for part in name.split(".") if part in kinds]
        (result, out, dtype), (given, letter, _) = types[0], types[-1]
        count = {"add": 2, "sub": 2, "mul": 2, "div": 2, "fma": 3}.get(name[:3], 1)
        text = f"{name} {', '.join(f'${n}' for n in range(count + 1))};"
        code = call(text, f"={out}" + f",{letter}" * count, ", ".join("abc"[:count]), f"tl.{dtype}")
        tolerance = 1e-3 if "tanh" in name else 2e-5
        yield Case(code, given, result, given != "i32", gpu_only=True, tolerance=tolerance)
    text = "{.reg .f32 t, u;mov.f32 u, $2;mul.f32 t, u, 0f3FA00000;"
    text += "sub.f32 $0, t, $3;fma.rn.f32 $1, t, -1.5, u;}"
    both = call(text, "=&r,=&r,r,r", "a, b", "(tl.float32, tl.float32)")
    yield Case(f"x, y = {both}; x + 3 * y", "fp32", "fp32", gpu_only=True)


def _scaled_dot_cases():
    def tile(pointer, rows, columns):
        at = f"tl.arange(0, {rows})[:, None] * 37 + tl.arange(0, {columns})[None, :] * 3"
        return f"tl.load({pointer} + ({at}) % 256)"

    def factor(pointer, kind, shape):
        if kind == "bf16":
            return f"({tile(pointer, *shape)}.to(tl.float32) / 32 - 4).to(tl.bfloat16)"
        return tile(pointer, *shape) + " & 0xBF" * (kind != "e2m1")

    def case(left, right, scales=("s", "t"), more=""):
        along_k = "k_pack" not in more
        shapes = {"e2m1": (32, 32) if along_k else (16, 64)}
        x = factor("A", left, shapes.get(left, (32, 64)))
        y = factor("B", right, shapes.get(right, (32, 64))[::-1])
        code = f"x = {x}; y = {y}; e = {tile('C', 32, 2)}; s = (e & 3) + 125; t = (e >> 6) + 125; "
        code += f'z = tl.dot_scaled(x, {scales[0]}, "{left}", y, {scales[1]}, "{right}"{more}); '
        code += "tl.sum(tl.reshape(z, (256, 4)), 1)"
        return Case(code, "u8", "fp32", gpu_only=True, exact_only=not along_k, tolerance=2e-4)

    yield from (case(x, y) for x in ("e2m1", "e4m3", "e5m2") for y in ("e2m1", "e4m3"))
    yield from (case("e2m1", "bf16", ("s", None)), case("bf16", "e2m1", (None, "t")))
    yield from (case("e4m3", "e5m2", (None, "t")), case("bf16", "bf16", ("s", None)))
    yield case("e2m1", "e4m3", ("tl.where(e < 16, 255, s).to(tl.uint8)", "t"))
    yield case("e2m1", "e2m1", more=", tl.full((32, 32), 1.5, tl.float32)")
    yield case("e2m1", "e4m3", more=", lhs_k_pack=False")
    yield case("e4m3", "e2m1", more=", rhs_k_pack=False")


def _gluon_cases():
    other = "gl.BlockedLayout([4], [32], [4], [0])"
    square = "gl.BlockedLayout([1, 2], [4, 8], [4, 1], [1, 0])"
    rows, columns = (f"gl.arange(0, 16, gl.SliceLayout({n}, {square}))" for n in (1, 0))
    codes = ["gl.where(c > 0, a + b, a * b)", "gl.load(A + 255 - i, mask=b > 0, other=7)"]
    codes += ["gl.store(Y + 255 - i, a, mask=c > 0);"]
    codes += [f"gl.store(Y + gl.arange(0, 256, {other}), gl.convert_layout(a - b, {other}));"]
    codes += [
        f"r = {rows}[:, None]; k = {columns}[None, :]; "
        "gl.store(Y + r * 16 + k, gl.load(A + k * 16 + r, r < 13, -1), k != 5);"
    ]
    for t in ("i32", "fp32"):
        yield from (Case(code, t, t, gpu_only=True, zeros=True) for code in codes)


CASES = [case for t, bits in WHOLE.items() for case in _integer_cases(t, bits)]
CASES += [case for t in ("fp32", "fp64", *NARROW) for case in _float_cases(t)]
CASES += [*_tile_cases(), *_ptx_cases(), *_scaled_dot_cases(), *_gluon_cases()]
if OLDER:
    _BLOCK = "p = tl.make_block_ptr({}, (13, 12), (16, 1), (-2, 1), (16, 16), (1, 0)); "
    _BLOCK += "p = tl.advance(p, (1, 2)); "
    _LOAD = 'tl.reshape(tl.load(p, boundary_check=(0, 1), padding_option="zero"), (256,))'
    _STORE = "tl.store(p, x, boundary_check=(0, 1));"
    CASES += [Case(_BLOCK.format("A") + _LOAD, "fp32", "fp32")]
    CASES += [Case(_SQUARE + _BLOCK.format("Y") + _STORE, "fp32", "fp32", zeros=True)]

_HEADER = """
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.language.extra import libdevice

import theformalera as tfe

spec = tfe.Spec("test/operations@1.0")

@triton.jit
def larger_size(x, y):
    return tl.maximum(tl.abs(x), tl.abs(y))

@triton.jit
def affine(p, q, r, s):
    return p * r, q * r + s

@triton.jit
def special(x):
    y = tl.where(x == 7, float("inf"), tl.where(x == -7, float("-inf"), x))
    return tl.where(x == 6, float("nan"), y).to(x.dtype)
"""
_KERNEL = """
given = dict.fromkeys("abc", "{case.given}[256]")
spec.node("n{n}", inputs=given, outputs={{"y": "{case.result}[256]"}})(lambda a: a)

@tfe.implements("test/operations@1.0:n{n}", grid=(1,), assume={assume})
@triton.jit
def kernel_{n}(A, B, C, Y):
    i = tl.arange(0, 256)
    a, b, c = tl.load(A + i), tl.load(B + i), tl.load(C + i)
    {body}
"""


def load(folder):
    """Write the kernels to a module and import it."""
    path = Path(folder) / "operation_kernels.py"
    text = _HEADER
    for n, case in enumerate(CASES):
        *lines, result = (line.strip() for line in re.split(";(?= |$)", case.code))
        lines = ["a, b = special(a), special(b)"] * case.special + lines
        lines += [f"tl.store(Y + i, {result})"] * bool(result)
        body = "\n    ".join(lines)
        kernel = _KERNEL.format(n=n, case=case, body=body, assume=["zeros(Y)"] * case.zeros)
        if "gl." in body:
            kernel = kernel.replace("@triton.", "@gluon.").replace("tl.", "gl.")
            kernel = kernel.replace("(0, 256)", "(0, 256, gl.BlockedLayout([2], [32], [4], [0]))")
        text += kernel
    if not path.exists():
        path.write_text(text)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def inputs(case, seed):
    """Three tiles, rich in zeros, ties, signs and the ends of the type."""
    rng = np.random.default_rng([zlib.crc32(case.name.encode()), seed])
    if case.given in ("u8", "bool"):
        return rng.integers(0, 256 if case.given == "u8" else 2, (3, LANES))
    if case.given in WHOLE:
        top = 2 ** (WHOLE[case.given] - 1)
        ends = rng.choice([-top, 1 - top, top - 1, -1, 0, 1], (3, LANES))
        kinds = [rng.integers(-9, 10, (3, LANES)), rng.integers(-top, top, (3, LANES)), ends]
        return np.choose(rng.integers(0, 3 if seed else 1, (3, LANES)), kinds)
    quarters = 4 if case.given.startswith("fp8") else 32
    return rng.integers(-quarters, quarters + 1, (3, LANES)) / 4


def variant_of(module, n):
    from theformalera.annotation import RECORDED
    from theformalera.claims.annotated.resolve import resolve

    kernel = getattr(module, f"kernel_{n}")
    annotation = next(a for a in reversed(RECORDED) if getattr(a.stages[0], "kernel", 0) is kernel)
    return resolve(annotation, module.spec.nodes[n]).variants[0]


def replayed(variant, case, seed):
    """The scenario, and what the replay leaves in the output."""
    from theformalera.refute.execute.machine import Choices
    from theformalera.refute.replay import Effort, Replay
    from theformalera.refute.state.world import Scenario, World
    from theformalera.refute.tiles import Budget

    tiles = zip("abc", inputs(case, seed).tolist(), strict=True)
    pins = {name: {(i,): x for i, x in enumerate(tile)} for name, tile in tiles}
    world = World(variant, Scenario({}, pins=pins))
    memory = Replay(world, Choices(), Effort(), Budget(10**9)).run().memory
    return world, memory.logical(variant.tensors["y"], (np.arange(LANES),)).values


def disagreement(case, ours, theirs):
    """How many lanes the replay is sure of, and a description of one in which Triton differs."""
    from theformalera.refute.tiles import UNSURE

    sure = np.ones(LANES, bool) if ours.taint is None else ours.taint < UNSURE
    if ours.data.dtype == np.float64:
        tolerance = 2e-2 if {case.given, case.result} & set(NARROW) else case.tolerance
        same = np.isclose(ours.data, theirs, tolerance, 10 * tolerance, equal_nan=True)
    else:
        same = ours.data == theirs
    wrong = np.flatnonzero(sure & ~same)
    lane = wrong[0] if wrong.size else None
    return int(
        sure.sum()
    ), None if lane is None else f"lane {lane}: {ours.data[lane]} != {theirs[lane]}"


def run_in_triton(module, n, device):
    """The output for each seed."""
    import torch
    import triton

    from theformalera.core.torch.calling import torch_dtype

    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device=device))
    case, outputs = CASES[n], []
    for seed in SEEDS:
        tiles = [
            torch.from_numpy(x).to(device, torch_dtype(case.given)) for x in inputs(case, seed)
        ]
        y = torch.zeros(LANES, dtype=torch_dtype(case.result), device=device)
        getattr(module, f"kernel_{n}")[(1,)](*tiles, y)
        outputs.append((y.double() if y.is_floating_point() else y.long()).cpu().numpy())
    return np.stack(outputs)


def comparable(device):
    """The numbers of the cases that Triton gives a defined answer to on a device."""
    usable = ((n, c) for n, c in enumerate(CASES) if not c.exact_only)
    return [n for n, case in usable if device != "cpu" or not case.gpu_only]


if __name__ == "__main__":
    folder, device = sys.argv[1:]
    module = load(folder)
    results = {}
    for n in comparable(device):
        # The interpreters of older releases lack some operations.
        with np.errstate(all="ignore"), contextlib.suppress(*[Exception] * OLDER):
            results[str(n)] = run_in_triton(module, n, device)
    np.savez(Path(folder) / "outputs.npz", **results)
