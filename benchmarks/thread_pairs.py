"""Generates annotated kernels in which one program reaches an element twice.

Each has its own spec, which is what the kernel computes if its accesses keep the source's order.
"""

import random
import textwrap
from dataclasses import dataclass

TYPES = ("fp32", "fp32", "fp16", "bf16", "fp64")
ROWS = [(1, n) for n in (2, 16, 32, 64, 128, 256, 512, 1024, 4096)]
SQUARES = [(n, n) for n in (4, 8, 16, 32, 64)]
STEPS = 5

_FILE = """\
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("pairs/{name}@1.0")


@spec.node(
    "ref",
    inputs={{"x": "{main}[M, {n}]", "w": "{side}[M, {steps}, {n}]"}},
    outputs={{"y": "{main}[M, {n}]", "z": "{side}[M, {n}]"}},
    dims={{"M": (1, 1024)}},
)
def ref(x, w):
    c, u, v, extra = torch.arange({n}), w[:, 0], w[:, 1], 0
{spec}


@tfe.implements("pairs/{name}@1.0:ref", grid=("M",), bind={bind!r}{layout})
@triton.jit
def kernel(X, W, Z, T{stride}):
    row = tl.program_id(0)
    X, W, Z = X + row * {pitch}, W + row * {steps} * {n}, Z + row * {n}
    c = {lanes}
    u, v, extra = tl.load(W + c).to(tl.float32), tl.load(W + {n} + c).to(tl.float32), 0.0
{kernel}
"""


@dataclass(frozen=True)
class Pair:
    name: str
    kind: str
    source: str


def _places(rng, rows, columns):
    """Where lane `c` goes, written alike in Triton and in PyTorch."""
    n = rows * columns
    moves = ["c", f"{n - 1} - c", f"(c + 1) % {n}", f"(c + {n // 2}) % {n}"]
    moves.append(f"c % {columns} * {rows} + c // {columns}")
    return rng.choice(["c", "c", *moves])


def _between(rng, rows):
    """What stands between the two accesses: its Triton, and its PyTorch."""
    choices = [
        *[("", "")] * 4,
        ("tl.debug_barrier()", ""),
        ("tl.debug_barrier()", ""),
        ("if row % 2 == 0:\n    tl.debug_barrier()", ""),
        ("for _ in range(T):\n    tl.debug_barrier()", ""),
        ("for _ in range(row % 2):\n    tl.debug_barrier()", ""),
        ("extra = tl.sum(v)", "extra = v.sum(1, True)"),
        ("extra = tl.sum(v)", "extra = v.sum(1, True)"),
    ]
    if rows == 1:
        choices.append(("extra = tl.cumsum(v, 0)", "extra = v.cumsum(1)"))
    return rng.choice(choices)


def _load_then_store(rng, n, at, between, computed):
    use, used = rng.choice(
        [("u", "u"), ("a - u", "a - u"), ("a - tl.sum(a)", "a - a.sum(1, True)")]
    )
    new = rng.choice(["a + u", "a + u", "u"])
    kernel = f"""
a = tl.load(X + ({at})).to(tl.float32)
{between}
tl.store(X + c, {new})
tl.store(Z + c, {use} + extra)"""
    return kernel, f"a = x[:, {at}]\n{computed}\nreturn {new}, {used} + extra"


def _store_then_load(rng, n, at, between, computed):
    kernel = f"""
tl.store(X + c, u)
{between}
tl.store(Z + c, tl.load(X + ({at})) + extra)"""
    return kernel, f"{computed}\nreturn u, u[:, {at}] + extra"


def _store_then_store(rng, n, at, between, computed):
    at = rng.choice(["c", f"{n - 1} - c"])
    kernel = f"""
tl.store(X + c, u)
{between}
tl.store(X + ({at}), u + 8, mask=c < {n // 2})
tl.store(Z + c, v + extra)"""
    spec = f"return torch.where({at} < {n // 2}, u[:, {at}] + 8, u), v + extra"
    return kernel, f"{computed}\n{spec}"


def _scalar_updated(rng, n, at, between, computed):
    index, use = rng.choice([0, n - 1]), rng.choice(["u + s", "u"])
    kernel = f"""
s = tl.load(X + {index}).to(tl.float32)
{between}
tl.store(X + {index}, s + 8)
tl.store(Z + c, {use} + extra)"""
    spec = f"return torch.where(c == {index}, s + 8, x), {use} + extra"
    return kernel, f"s = x[:, {index}, None]\n{computed}\n{spec}"


def _scalar_read_back(rng, n, at, between, computed):
    index = rng.choice([0, n - 1])
    kernel = f"""
tl.store(X + c, u)
{between}
tl.store(Z + c, v + tl.load(X + {index}) + extra)"""
    return kernel, f"{computed}\nreturn u, v + u[:, {index}, None] + extra"


def _halves_rotated(rng, n, at, between, computed):
    kernel = f"""
h = tl.arange(0, {n // 2})
a, b = tl.load(X + h), tl.load(X + {n // 2} + h)
{between}
tl.store(X + h, {(first := rng.choice(["a - b", "b"]))})
tl.store(X + {n // 2} + h, a + b)
tl.store(Z + c, u + extra)"""
    spec = f"return torch.cat([{first}, a + b], 1), u + extra"
    return kernel, f"a, b = x[:, : {n // 2}], x[:, {n // 2} :]\n{computed}\n{spec}"


def _summed_in_memory(rng, n, at, between, computed):
    wait = textwrap.indent(between if "barrier" in between else "", "    ")
    kernel = f"""
for t in tl.range(0, T, num_stages={rng.choice([1, 1, 2, 3, 4])}):
    tl.store(X + c, tl.load(X + c) + tl.load(W + t * {n} + c).to(tl.float32))
{wait}
tl.store(Z + c, u)"""
    return kernel, "return x + w.sum(1), u"


def _added_then_scanned(rng, n, at, between, computed):
    use, used = rng.choice(
        [("tl.sum(a)", "a.sum(1, True)"), ("tl.cumsum(a, 0)", "a.cumsum(1)"), ("a", "a")]
    )
    kernel = f"""
a = tl.load(X + c).to(tl.float32) + u
{between}
tl.store(X + c, a)
tl.store(Z + c, {use} + extra)"""
    return kernel, f"a = x + u\n{computed}\nreturn a, {used} + extra + 0 * a"


def _staged_for_a_product(rng, n, at, between, computed):
    side = int(n**0.5)
    wait = textwrap.indent(between if "barrier" in between else "", "    ")
    kernel = f"""
total = tl.zeros(({side}, {side}), tl.float32)
for t in range(T):
    tl.store(X + c, tl.load(W + t * {n} + c))
{wait}
    total += tl.dot(tl.load(X + c).to(tl.float32), v, input_precision="ieee")
{wait}
tl.store(Z + c, total)"""
    product = f"w.sum(1).view(-1, {side}, {side}) @ v.view(-1, {side}, {side})"
    return kernel, f"return w[:, {STEPS - 1}], ({product}).flatten(1)"


_FAMILIES = [_load_then_store] * 4 + [_store_then_load] * 3 + [_store_then_store] * 2
_FAMILIES += [_scalar_updated, _scalar_read_back, _halves_rotated, _staged_for_a_product]
_FAMILIES += [_summed_in_memory, _added_then_scanned] * 2


def pair(seed):
    rng = random.Random(seed)
    family = rng.choice(_FAMILIES)
    shapes = {_staged_for_a_product: SQUARES[2:4], _added_then_scanned: ROWS}
    rows, columns = rng.choice(shapes.get(family, [*ROWS, *SQUARES, (4, 64)]))
    n, lanes = rows * columns, f"tl.arange(0, {columns})"
    if rows > 1:
        lanes = f"tl.arange(0, {rows})[:, None] * {columns} + {lanes}[None, :]"
    at = _places(rng, rows, columns)
    between, computed = _between(rng, rows)
    kernel, spec = family(rng, n, at, between, computed)
    bind = {"X": "x -> y", "T": STEPS, "num_warps": rng.choice([1, 2, 4, 4, 8, 16])}
    bind |= {"num_ctas": 2} if n >= 256 and rng.random() < 0.12 else {}
    strided = rng.random() < 0.25
    source = _FILE.format(
        name=f"pair{seed}",
        main=rng.choice(TYPES),
        side=rng.choice(TYPES),
        n=n,
        steps=STEPS,
        bind=bind,
        layout=', layout={"X": tfe.layout.strided("stride_x", 1)}' * strided,
        stride=", stride_x" * strided,
        pitch="stride_x" if strided else n,
        lanes=lanes,
        spec=textwrap.indent(spec, "    "),
        kernel=textwrap.indent(kernel, "    "),
    )
    return Pair(f"pair{seed}", family.__name__.strip("_").replace("_", " "), source)
