"""Reads inline PTX that only computes with floats, and puts the same IR operations in its place.

Side conditions: `pack` is 1, the text has no predicate, label or access, every instruction is in
the table, each register has the instruction's type, and none is read before it is written.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from theformalera.core.triton.ir import Block, Module, Op, Region, Type

_ROUNDINGS = {"rni": "rint", "rmi": "floor", "rpi": "ceil", "rzi": "trunc"}
_APPROXIMATE = {"ex2": "exp2", "lg2": "log2", **{n: n for n in ("rcp", "sqrt", "rsqrt", "div")}}
_APPROXIMATE |= {n: n for n in ("sin", "cos")}
_TYPES = {"f32": "f32", "f16": "f16", "bf16": "bf16", "s32": "i32"}

INSTRUCTIONS: dict[str, tuple[str, ...]] = {
    **{
        f"{name}.approx{flush}.f32": (function,)
        for name, function in _APPROXIMATE.items()
        for flush in ("", ".ftz")
    },
    "tanh.approx.f32": ("tanh",),
    **{f"{name}{mode}.f32": (name,) for name in ("add", "sub", "mul") for mode in ("", ".rn")},
    **{f"{name}.rn.f32": (name,) for name in ("fma", "div", "rcp", "sqrt")},
    "div.full.f32": ("div",),
    "mov.f32": (),
    **{f"cvt.{mode}.f32.f32": (function,) for mode, function in _ROUNDINGS.items()},
    **{f"cvt.{mode}.s32.f32": (function, "to_int") for mode, function in _ROUNDINGS.items()},
    **{f"cvt.rn.{kind}.f32": ("narrow",) for kind in ("f16", "bf16")},
    **{f"cvt.f32.{kind}": ("widen",) for kind in ("f16", "bf16")},
    "cvt.rn.f32.s32": ("to_float",),
}
"""The functions that each instruction applies, one after another."""

_OPERATIONS = {
    **{name: f"arith.{name}f" for name in ("add", "sub", "mul", "div")},
    **{name: f"math.{name}" for name in ("exp2", "sqrt", "rsqrt", "fma", "floor", "ceil")},
    "to_int": "arith.fptosi",
    "to_float": "arith.sitofp",
    "narrow": "arith.truncf",
    "widen": "arith.extf",
    "constant": "arith.constant",
}
_SYMBOLS = {
    **{name: f"__nv_fast_{name}f" for name in ("log2", "tanh", "sin", "cos")},
    **{name: f"__nv_{name}f" for name in ("rint", "trunc")},
    "rcp": "__nv_frcp_rn",
}
_ARITY = {"add": 2, "sub": 2, "mul": 2, "div": 2, "fma": 3}
_REGISTERS = {"f32": "fr", "i32": "r", "f16": "h", "bf16": "h"}


class Step(NamedTuple):
    """One value. Values are numbered: the operands first, and then the steps in order."""

    function: str
    sources: tuple[int, ...]
    element: str
    number: float = 0.0
    """Of a `constant`."""


class Snippet(NamedTuple):
    steps: list[Step]
    results: list[int]


def _literal(text: str) -> float | None:
    if re.fullmatch(r"0[fF][\da-fA-F]{8}", text):
        return struct.unpack(">f", bytes.fromhex(text[2:]))[0]
    return float(text) if re.fullmatch(r"-?\d+\.\d*([eE][-+]?\d)?", text) else None


def _statements(text: str) -> list[tuple[str, list[str]]]:
    text = re.sub(r"//.*", "", text).strip()
    text = text[1:-1] if text.startswith("{") and text.endswith("}") else text
    parts = (re.sub(r"^\.reg\s+", ".reg", part.strip()) for part in text.split(";"))
    split = ([*part.split(None, 1), ""] for part in parts if part)
    return [(name, [x.strip() for x in rest.split(",")]) for name, rest, *_ in split]


def read(
    text: str, constraints: str, operands: Sequence[str], results: Sequence[str]
) -> Snippet | None:
    """What the text computes from operands of these element types, if all of it is understood."""
    kinds = {f"${n}": kind for n, kind in enumerate((*results, *operands))}
    letters = [item.strip() for item in constraints.split(",")]
    if len(letters) != len(kinds) or not all(
        re.fullmatch(("=&?" if n < len(results) else "") + f"[{_REGISTERS.get(kind, '!')}]", letter)
        for n, (letter, kind) in enumerate(zip(letters, kinds.values(), strict=True))
    ):
        return None
    inputs = {f"${len(results) + n}": n for n in range(len(operands))}
    held, steps = dict(inputs), list[Step]()

    def made(step: Step) -> int:
        steps.append(step)
        return len(operands) + len(steps) - 1

    def source(name: str, kind: str) -> int | None:
        if kind == "f32" and (number := _literal(name)) is not None:
            return made(Step("constant", (), kind, number))
        return held.get(name) if kinds.get(name) == kind else None

    for name, (target, *given) in _statements(text):
        if name in (".reg.f32", ".reg.b32") and kinds.keys().isdisjoint((target, *given)):
            kinds.update(dict.fromkeys((target, *given), "f32"))
            continue
        if name not in INSTRUCTIONS:
            return None
        functions, types = INSTRUCTIONS[name], [_TYPES[t] for t in name.split(".") if t in _TYPES]
        found = [source(item, types[-1]) for item in given]
        sources = tuple(n for n in found if n is not None)
        wanted = _ARITY.get(functions[0], 1) if functions else 1
        if not len(sources) == len(found) == wanted:
            return None
        if kinds.get(target) != types[0] or target in inputs:
            return None
        for n, function in enumerate(functions, 1):
            sources = (made(Step(function, sources, types[0 if n == len(functions) else -1])),)
        held[target] = sources[0]
    outputs = [held.get(f"${n}", -1) for n in range(len(results))]
    # An operation must give each result its name, so none may be a copy of another value.
    computed = len(set(outputs)) == len(outputs) and min(outputs, default=-1) >= len(operands)
    return Snippet(steps, outputs) if computed else None


def expanded(module: Module) -> Module:
    if '"tt.elementwise_inline_asm"' not in module.printed:
        return module
    return replace(module, functions={n: _region(body) for n, body in module.functions.items()})


def _region(region: Region) -> Region:
    def ops(block: Block) -> tuple[Op, ...]:
        return tuple(new for op in block.ops for new in _operations(op))

    return tuple(replace(block, ops=ops(block)) for block in region)


def _operations(op: Op) -> Iterator[Op]:
    snippet = None
    if op.name == "tt.elementwise_inline_asm" and op.attributes["packed_element"] == 1:
        sides = (op.operand_types, op.result_types)
        elements = (["pointer" if t.pointer else t.element for t in side] for side in sides)
        snippet = read(op.attributes["asm_string"], op.attributes["constraints"], *elements)
    if snippet is None:
        yield replace(op, regions=tuple(map(_region, op.regions)))
        return
    names, types = list(op.operands), list(op.operand_types)
    given = dict(zip(snippet.results, op.results, strict=True))
    for n, step in enumerate(snippet.steps, len(names)):
        names.append(given.get(n, f"{op.results[0]}.ptx{n}"))
        types.append(Type(step.element, op.result_types[0].shape))
        attributes: dict[str, Any] = {"value": step.number} if step.function == "constant" else {}
        if step.function in _SYMBOLS:
            attributes = {"symbol": _SYMBOLS[step.function], "pure": True}
        if n in given:  # a hint is on the operation that makes its value
            attributes |= {k: v for k, v in op.attributes.items() if k.startswith("tt.")}
        yield replace(
            op,
            name=_OPERATIONS.get(step.function, "tt.extern_elementwise"),
            operands=tuple(names[k] for k in step.sources),
            results=(names[n],),
            operand_types=tuple(types[k] for k in step.sources),
            result_types=(types[n],),
            attributes=attributes,
        )
