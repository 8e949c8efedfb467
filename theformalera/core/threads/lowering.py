"""Runs Triton's own passes on a kernel's IR, with no GPU, keeping track of each operation."""

from __future__ import annotations

import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

from theformalera.core.hardware import gpu, warp_threads
from theformalera.core.threads.graph import Graph
from theformalera.core.triton import compiler
from theformalera.core.triton.ir import Module, Op, Region
from theformalera.core.triton.parser import parse_module
from theformalera.errors import Unsupported

ONE = 0
"""In place of a divisor: the argument is 1, and Triton makes it a constant."""

_ALIAS = re.compile(r"(?m)^(#loc\d*) = loc\((.*)\)$")
_PARTS = re.compile(r'#loc\d*|"op ([\d ]+)"')


@dataclass(frozen=True)
class Build:
    """All that decides the code that Triton makes of one IR."""

    num_warps: int = 4
    num_stages: int = 3
    num_ctas: int = 1
    divisors: tuple[tuple[str, int], ...] = ()
    """What Triton knows to divide these arguments: addresses in bytes, or integers."""

    @property
    def threads(self) -> int:
        return warp_threads() * self.num_warps * self.num_ctas


@cache
def simplified(module: Module) -> Graph:
    """The kernel with helpers inlined and constants folded, before any layout is chosen."""
    return Graph(module, _read(_lowered(module, Build(), to_threads=False), module), 1)


@cache
def compiled(module: Module, build: Build) -> Graph:
    """The kernel as it is spread over threads, and pipelined."""
    return Graph(module, _read(_lowered(module, build, to_threads=True), module), build.threads)


def _source(module: Module, build: Build) -> str:
    """The IR, with each operation's number for its place, and as a launch would compile it."""
    lines = module.printed.split("\n")
    for op in (op for body in module.functions.values() for op in _inner_first(body)):
        text = lines[op.number].rpartition(" loc(")[0]
        # An assertion is compiled only for debugging, and may bring a barrier with it.
        lines[op.number] = "" if op.name == "tt.assert" else f'{text} loc("op {op.number}":1:1)'
    entry = module.functions[module.entry][0]
    start = next(n for n, line in enumerate(lines) if f'sym_name = "{module.entry}"' in line) + 1
    for name, argument, kind in zip(module.parameters, entry.arguments, entry.types, strict=True):
        if (name, ONE) in build.divisors:
            one = f'"arith.constant"() <{{value = 1 : {kind.element}}}> : () -> {kind.element}'
            header = lines[start].replace(f"{argument}: ", f"{argument}.given: ", 1)
            lines[start] = f"{header}\n{argument} = {one}"
    return re.sub(r"(?m)^\}\) \{generic\}", "})", "\n".join(lines))


def _lowered(module: Module, build: Build, to_threads: bool) -> Any:
    from triton import knobs
    from triton._C.libtriton import ir

    target, backend, _ = compiler.backend()
    chosen = {name: getattr(build, name) for name in ("num_warps", "num_stages", "num_ctas")}
    try:
        with tempfile.NamedTemporaryFile("w", suffix=".ttir") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            file.write(_source(module, build))
            file.flush()
            native = ir.parse_mlir_module(file.name, compiler.context())
            native.context, options = compiler.context(), backend.parse_options(chosen)
        for name, divisor in build.divisors:
            if divisor > 1:
                entry = native.get_function(module.entry)
                entry.set_arg_attr(module.parameters.index(name), "tt.divisibility", divisor)
        rest = (options,) if gpu().is_amd else (options, target.arch)
        with knobs.amd.scope() if gpu().is_amd else nullcontext():
            if gpu().is_amd:
                # This last pass only renames the accesses, which keep their layouts and order.
                knobs.amd.use_buffer_ops = False
            native = backend.make_ttir(native, {}, *rest)
            return backend.make_ttgir(native, {}, *rest) if to_threads else native
    except (RuntimeError, AssertionError, ValueError) as error:
        raise Unsupported(f"a kernel that Triton's passes fail on, with {chosen},") from error


def _read(native: Any, module: Module) -> Module:
    """Each operation's file is then `op` and its trail: the calls that led to it, and itself."""
    from triton._C.libtriton import ir

    native.set_attr("generic", ir.builder(compiler.context()).get_unit_attr())
    text = str(native)
    aliases = dict(_ALIAS.findall(text))

    @cache
    def trail(alias: str) -> str:
        location = aliases.get(alias, "")
        parts = [found[1] or trail(found[0]) for found in _PARTS.finditer(location)]
        return " ".join(parts[::-1] if location.startswith("callsite") else parts[:1])

    text = _ALIAS.sub(lambda found: f'{found[1]} = loc("op {trail(found[1])}":1:1)', text)
    return parse_module(text, module.parameters)


def _inner_first(region: Region) -> Iterator[Op]:
    for op in (op for block in region for op in block.ops):
        for inner in op.regions:
            yield from _inner_first(inner)
        yield op
