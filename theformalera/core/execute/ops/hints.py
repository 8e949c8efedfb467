"""Promises to the compiler, which must all be true, and operations with no effect on values."""

from __future__ import annotations

import re

from theformalera.core.execute.machine import Machine, garbage, handles, not_understood
from theformalera.core.terms import ints
from theformalera.core.terms.core import Sort, Term
from theformalera.core.terms.logic import all_of, eq, iff, implies, not_
from theformalera.core.terms.rewrite import substitute
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Operand, Tile, lanes
from theformalera.core.triton.ir import Op
from theformalera.core.triton.runs import runs
from theformalera.results import Reason


@handles("llvm.intr.assume", "tt.assert")
def assertion(machine: Machine, op: Op, condition: Tile) -> None:
    what = "tl.device_assert" if op.name == "tt.assert" else "tl.assume"
    holds = all_of(not_(condition.value.bad), condition.term)
    machine.require(holds, Reason.ASSERTION, f"this {what} may be false")


@handles("gpu.barrier", "ttg.barrier")
def barrier(machine: Machine, op: Op) -> None:
    """Accesses are run in source order. `obligations.threads` shows that threads keep to it."""
    if not machine.probing:
        machine.memory.sharing.note_barrier(machine.trail, machine.path, machine.counters)


@handles(
    "ttg.local_barrier",
    "tt.print",
    "tt.grid_dependency_wait",
    "tt.grid_dependency_launch_dependents",
)
def nothing(machine: Machine, op: Op, *operands: Operand) -> None:
    pass


@handles("ub.poison")
def poison(machine: Machine, op: Op) -> list[Value]:
    return garbage(op)


@handles("tt.elementwise_inline_asm")
def inline_assembly(machine: Machine, op: Op, *operands: Tile) -> list[Value]:
    text = op.attributes.get("asm_string", "")
    text = re.sub("//.*", "", text)
    if text.strip(" ;\n") not in ("griddepcontrol.wait", "griddepcontrol.launch_dependents"):
        if not op.attributes.get("pure") or any(kind.pointer for kind in op.operand_types):
            raise machine.unsupported("inline assembly")
        if op.attributes["packed_element"] == 1:
            return not_understood(machine, op, "inline assembly", *operands)
        machine.give_up("inline assembly")
    return garbage(op)


def _per_axis(op: Op, name: str, rank: int) -> list[int]:
    given = op.attributes.get(name, 1)
    return given if isinstance(given, list) else [given] * rank


def _run_start(term: Term, lane: Term, length: int) -> Term:
    return substitute(term, {lane: lane // length * length})


@handles("hints")
def hints(machine: Machine, op: Op, tile: Operand) -> None:
    """`tl.multiple_of`, `tl.max_contiguous` and `tl.max_constancy`, on the op that they mark."""
    if not isinstance(tile, Tile) or tile.term.sort is Sort.REAL:
        raise machine.unsupported("a compiler hint on a float or a descriptor")
    machine.require(
        not_(tile.value.bad), Reason.ASSERTION, "a hint is given of what may be garbage"
    )
    axes = lanes(tile.shape) or (ints.ZERO,)
    term, rank = tile.term, len(axes)
    size = op.result_types[0].bytes if tile.base is not None else 1
    names = ("tt.contiguity", "tt.constancy", "tt.divisibility")
    given = zip(axes, *(_per_axis(op, name, rank) for name in names), strict=True)
    for axis, (lane, run, same, factor) in enumerate(given):
        start = _run_start(term, lane, same)
        constant = iff(term, start) if term.sort is Sort.BOOL else eq(term, start)
        machine.require(constant, Reason.ASSERTION, f"tl.max_constancy({same}) may be false")
        if term.sort is Sort.BOOL:
            continue
        consecutive = eq(term, _run_start(term, lane, run) + lane % run)
        machine.require(consecutive, Reason.ASSERTION, f"tl.max_contiguous({run}) may be false")
        if factor > 1:
            # It is promised of the first value in each run that the compiler sees.
            seen = runs(machine.module, machine.round_arguments)[op][axis].least
            aligned = implies(eq(lane % seen, 0), eq(term * size % factor, 0))
            machine.require(aligned, Reason.ASSERTION, f"tl.multiple_of({factor}) may be false")
