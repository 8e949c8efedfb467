"""Which pointers a kernel needs to be aligned, read from its IR.

A proof shows that the offset of a descriptor's base, or of a hinted pointer, is a multiple of so
many bytes. The address is one only if the argument's own address is.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from theformalera.core.hardware import DESCRIPTOR_BYTES
from theformalera.core.program.steps import Launch
from theformalera.core.triton.compiler import compile_launch
from theformalera.core.triton.ir import Module, Op, Region, walk
from theformalera.errors import CompileError, Unsupported

_READS = ("tt.load", "tt.descriptor_load", "tt.descriptor_gather", "tt.atomic_rmw", "tt.atomic_cas")

Origins = frozenset[str]
"""The pointer parameters that a value may be computed from."""


def alignments(launch: Launch) -> dict[str, int]:
    """For each pointer parameter that needs it, the bytes of which its address is a multiple."""
    try:
        module = compile_launch(launch)
    except (CompileError, Unsupported):
        return {}  # Of a proved claim, this is a variant that never runs.
    flow, entry = _Flow(module), module.functions[module.entry]
    if any(_promised(op) > 1 for region in module.functions.values() for op in walk(region)):
        typed = zip(module.parameters, entry[0].types, strict=True)
        flow.run(entry, [frozenset([name] * kind.pointer) for name, kind in typed], {})
    return dict(flow.needed)


def most_promised(module: Module) -> int:
    """The bytes of which a kernel takes some pointer to be a multiple."""
    ops = (op for region in module.functions.values() for op in walk(region))
    pointing = (op for op in ops if any(t.pointer or t.block for t in op.result_types))
    return max(map(_promised, pointing), default=1)


def _promised(op: Op) -> int:
    if op.name == "tt.make_tensor_descriptor":
        return DESCRIPTOR_BYTES
    given = op.attributes.get("tt.divisibility", 1)
    return int(max(given) if isinstance(given, list) else given)


def _merged(first: Sequence[Origins], second: Sequence[Origins]) -> list[Origins]:
    """Lists are matched from their ends: a loop's bounds and index come before what it carries."""
    size = max(len(first), len(second))
    return [a | b for a, b in zip(_last(first, size), _last(second, size), strict=True)]


def _last(values: Sequence[Origins], count: int) -> list[Origins]:
    padded = [*[frozenset[str]()] * count, *values]
    return padded[len(padded) - count :]


class _Flow:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.needed: dict[str, int] = defaultdict(int)

    def run(self, region: Region, given: list[Origins], outer: dict[str, Origins]) -> list[Origins]:
        """The origins of what a region yields or returns."""
        known, returned = dict(outer), list[Origins]()
        for block in region:
            # A block that is jumped to may be handed anything that is known by then.
            jumped = [frozenset[str]().union(*known.values())] * len(block.arguments)
            arguments = _last(given, len(block.arguments)) if block is region[0] else jumped
            known.update(zip(block.arguments, arguments, strict=True))
            for op in block.ops:
                operands = [known.get(name, frozenset()) for name in op.operands]
                results = _last(self._results(op, operands, known), len(op.results))
                known.update(zip(op.results, results, strict=True))
                for name in frozenset[str]().union(*results) if _promised(op) > 1 else ():
                    self.needed[name] = max(self.needed[name], _promised(op))
                if op is block.ops[-1] and not op.successors:
                    returned = _merged(returned, operands)
        return returned

    def _results(self, op: Op, operands: list[Origins], known: dict[str, Origins]) -> list[Origins]:
        if op.name == "tt.call":
            return self.run(self.module.functions[op.attributes["callee"]], operands, {})
        if not op.regions:
            return (
                [] if op.name in _READS else [frozenset[str]().union(*operands)] * len(op.results)
            )
        carried, before = operands, None
        while carried != before:
            before = carried
            for region in op.regions:
                carried = _merged(carried, self.run(region, carried, known))
        return carried
