"""Which of a launch's buffers its IR may read, and which it may write."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple

from theformalera.core.program.steps import Launch, Pointer
from theformalera.core.triton.compiler import compile_launch
from theformalera.core.triton.ir import Module, Op, Region, Type, walk

_LOADS = ("tt.load", "tt.descriptor_load", "tt.descriptor_gather")
_STORES = ("tt.store", "tt.descriptor_store", "tt.descriptor_scatter")
_MOVES = (
    *("tt.addptr", "tt.splat", "tt.broadcast", "tt.expand_dims", "tt.reshape", "tt.trans"),
    *("tt.bitcast", "tt.advance", "tt.make_tensor_ptr", "tt.make_tensor_descriptor"),
    *("arith.select", "ub.poison"),
)
_MAKES, _ADDRESS = "tt.int_to_ptr", "the address of "
_NOTHING: Mapping[str, set[str]] = MappingProxyType({})
_JUMPS = ("scf.yield", "scf.condition", "tt.return", "cf.br", "cf.cond_br")
# Triton takes a negative float's maximum as the unsigned minimum of its bits, and the reverse.
_MAXIMA, _MINIMA = {6, 9}, {7, 8}

Value = tuple[str, str]
"""A function, and an SSA name in it."""


class Accesses(NamedTuple):
    """Buffers, by name."""

    read: set[str]
    written: set[str]
    extremes: frozenset[str] = frozenset()
    """Those that are only ever raised to a maximum, or only lowered to a minimum, by atomics."""


def accesses(launch: Launch, holding: Mapping[str, set[str]] = _NOTHING) -> Accesses:
    """An operation that is not known here may read and write every buffer.

    `holding` has, for some parameters, the further buffers whose addresses they hold.
    """
    module, everything = compile_launch(launch), {buffer.name for buffer in launch.buffers}
    makes = (op.name == _MAKES for body in module.functions.values() for op in walk(body))
    further = set[str]().union(*holding.values()) if any(makes) else set[str]()
    everything |= further
    held: dict[Value, set[str]] = defaultdict(set)
    entry = module.functions[module.entry][0]
    for parameter, name in zip(module.parameters, entry.arguments, strict=True):
        if isinstance(argument := launch.arguments[parameter], Pointer):
            held[module.entry, name].add(argument.buffer.name)
        held[module.entry, name] |= {_ADDRESS + b for b in holding.get(parameter, ()) if further}
    flows = [flow for function in module.functions for flow in _flows(module, function)]
    while growing := [(a, b) for a, b in flows if not held[a] <= held[b]] or _made(module, held):
        for source, target in growing:
            held[target] |= held[source]
    found, kinds = Accesses(set(), set()), defaultdict[str, set[int | None]](set)
    for function, body in module.functions.items():
        for op in walk(body):
            if op.name in (*_MOVES, *_JUMPS, "tt.call", "scf.for", "scf.while", "scf.if"):
                continue
            atomic = op.name.startswith("tt.atomic_") or op.name == "tt.descriptor_reduce"
            if atomic or op.name in (*_LOADS, *_STORES):
                buffers = {b for b in held[function, op.operands[0]] if b in everything}
                if further and not buffers:
                    return Accesses(everything, set(everything))
                for buffer in buffers:
                    kinds[buffer].add(op.attributes.get("atomic_rmw_op"))
                found.read.update(() if op.name in _STORES else buffers)
                found.written.update(() if op.name in _LOADS else buffers)
            elif op.name != _MAKES and any(map(_points, (*op.operand_types, *op.result_types))):
                return Accesses(everything, set(everything))
    extremes = (name for name, codes in kinds.items() if codes <= _MAXIMA or codes <= _MINIMA)
    return found._replace(extremes=frozenset(extremes))


def _made(module: Module, held: dict[Value, set[str]]) -> list[tuple[Value, Value]]:
    """Pass addresses on, from a table to an integer and from there to a pointer.

    Gives a pair for each value that has gained some, so that the flows are followed again.
    """
    gained = []
    for function, op in ((f, op) for f, body in module.functions.items() for op in walk(body)):
        given = {b for a in op.operands for b in held[function, a] if b.startswith(_ADDRESS)}
        given = {b.removeprefix(_ADDRESS) for b in given} if op.name == _MAKES else given
        for name, kind in zip(op.results, op.result_types, strict=True) if given else ():
            is_number = kind.element == "i64" and not (kind.pointer or op.regions)
            if (is_number or op.name == _MAKES) and not given <= held[function, name]:
                held[function, name] |= given
                gained.append(((function, name), (function, name)))
    return gained


def _points(kind: Type) -> bool:
    return kind.pointer or kind.block is not None


def _exits(region: Region, name: str) -> Iterator[Op]:
    return (op for block in region for op in block.ops if op.name == name)


def _flows(module: Module, function: str) -> Iterator[tuple[Value, Value]]:
    """Pairs of a value and one that may be derived from it."""

    def along(sources: tuple[str, ...], targets: tuple[str, ...]) -> Iterator[tuple[Value, Value]]:
        """A loop's bounds and a condition come first, so the values pair up from the end."""
        pairs = zip(reversed(sources), reversed(targets), strict=False)
        return (((function, a), (function, b)) for a, b in pairs)

    body = module.functions[function]
    regions = [body, *(region for op in walk(body) for region in op.regions)]
    joins = [name for region in regions for block in region[1:] for name in block.arguments]
    for op in walk(body):
        if op.name == "tt.call":
            callee = str(op.attributes["callee"]).lstrip("@").strip('"')
            for a, b in zip(op.operands, module.functions[callee][0].arguments, strict=True):
                yield (function, a), (callee, b)
            for back in (op for op in walk(module.functions[callee]) if op.name == "tt.return"):
                for a, b in zip(back.operands, op.results, strict=True):
                    yield (callee, a), (function, b)
        elif op.name in ("scf.for", "scf.while", "scf.if"):
            blocks = [region[0] for region in op.regions if region]
            ends = [end for r in op.regions for name in _JUMPS[:2] for end in _exits(r, name)]
            for sources in (op.operands, *(end.operands for end in ends)):
                for targets in (op.results, *(block.arguments for block in blocks)):
                    yield from along(sources, targets)
        elif op.name in _MOVES or op.successors:
            targets = tuple(joins) if op.successors else op.results
            for a, kind in zip(op.operands, op.operand_types, strict=True):
                yield from (((function, a), (function, b)) for b in targets if _points(kind))
