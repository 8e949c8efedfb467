"""Shows that the result of a launch does not depend on how its programs and lanes interleave."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from theformalera.core.algebra.equality import equal_values
from theformalera.core.execute.effects import Effects
from theformalera.core.guesses import Solve
from theformalera.core.memory.access import Access, Kind, earlier, shared_loops
from theformalera.core.obligations.conditions import unmet
from theformalera.core.outcome import Gap
from theformalera.core.program.strides import is_packed_densely, nested, nesting
from theformalera.core.program.tensors import Buffer, View
from theformalera.core.solver.context import Context
from theformalera.core.terms.core import Index, Term, fresh, subterms
from theformalera.core.terms.logic import (
    FALSE,
    TRUE,
    all_of,
    any_of,
    differ_in_a_constant,
    eq,
    not_,
    same,
)
from theformalera.core.terms.remainders import digits, recombined
from theformalera.core.terms.rewrite import assign
from theformalera.results import Reason


def gaps(effects: Effects) -> Iterator[Gap]:
    memory, context, solve = effects.memory, effects.context, effects.memory.guesses.solve
    writes = [access for access in memory.accesses if access.kind is not Kind.LOAD]
    for access in {access.view: access for access in writes}.values():
        assert access.view is not None
        if (alias := _aliasing(context, access.buffer, access.view)) is not FALSE:
            message = f"two elements of {access.buffer.name} may share one address"
            yield Gap(Reason.RACE, message, access.place, (alias, _collision(access, access)))
    for a, b in itertools.combinations_with_replacement(memory.accesses, 2):
        write, other = (b, a) if a.kind is Kind.LOAD else (a, b)
        related = other.view is write.view or (other.view is None and other.buffer is write.buffer)
        if (a.last or b.last) or write.kind is Kind.LOAD or not related:
            continue  # `arrivals` has said what the last program must not meet
        if not _harmless(solve, context, write, other):
            what = "reads" if other.kind is Kind.LOAD else "writes"
            line = f" (line {write.place.line})" if write.place else ""
            rival = f"another program, lane or iteration may write{line}"
            message = f"this {what} an element of {write.buffer.name} that {rival}"
            yield Gap(Reason.RACE, message, other.place, (_collision(write, other),))
    yield from unmet(effects, Reason.RACE)
    for first, second, unordered, message in memory.sharing.exclusions:
        if not never_differ(solve, context, first, first.variables, second, unordered):
            twin = first.twin(first.variables)
            meet = all_of(second.guard, twin.guard, eq(twin.address, second.address), unordered)
            yield Gap(Reason.RACE, message, second.place, (meet,))


def _aliasing(context: Context, buffer: Buffer, view: View) -> Term:
    """FALSE if distinct elements have distinct addresses, and otherwise when they might not."""
    if not is_packed_densely(buffer) and not context.plainly(nested(buffer, given_nesting=True)):
        whole = nested(buffer)
        if not context.assume(nesting(buffer)).proves(whole, hard=True):
            return not_(whole)
    if view.cell == view.index:
        return FALSE
    a, b = (tuple(fresh("alias") for _ in view.index) for _ in range(2))
    alias = all_of(
        view.owns(a), view.owns(b), same(view.cell_at(a), view.cell_at(b)), not_(same(a, b))
    )
    return FALSE if context.proves(not_(alias), hard=True) else alias


def _collision(write: Access, other: Access) -> Term:
    twin = write.twin(write.variables)
    return all_of(
        other.guard, twin.guard, eq(twin.address, other.address), _unordered(write, twin, other)
    )


def _unordered(write: Access, twin: Access, other: Access) -> Term:
    """When an instance of the write and the other access matter and are not already ordered."""
    apart = not_(same(twin.program, other.program))
    if other.kind is Kind.LOAD:
        if write.kind is not Kind.STORE or other.view is None:
            return TRUE
        # A load is only given the stores of its own iteration, unless its loop carries it.
        depth = min(shared_loops(write, other), len(other.counters) - other.carried)
        return any_of(apart, earlier(twin.counters[:depth], other.counters[:depth]))
    if write.kind is not other.kind:
        return TRUE
    if write is other:
        return any_of(
            apart, all_of(same(twin.counters, other.counters), not_(same(twin.lanes, other.lanes)))
        )
    return apart


def _harmless(solve: Solve, context: Context, write: Access, other: Access) -> bool:
    if write.kind is other.kind is not Kind.STORE or (write is other and write.locked):
        return True
    if write.kind is not other.kind and other.kind is not Kind.LOAD:
        return False  # `Memory.final` reads stores or one kind of atomic, not a mixture
    if other.view is not None and differ_in_a_constant(write.index, other.index):
        return True
    unordered = _unordered(write, write.twin(write.variables), other)
    return never_differ(solve, context, write, write.variables, other, unordered)


def never_differ(
    solve: Solve, context: Context, write: Access, own: Index, other: Access, unordered: Term
) -> bool:
    """Whether, when `unordered`, two accesses never meet or store the same value.

    The first is taken as its twin over the variables `own`.
    """
    twin = write.twin(own)
    if other.view is not None and _digits_agree(twin, other).plainly(not_(unordered)):
        return True
    meet = eq(twin.address, other.address) if other.view is None else same(twin.index, other.index)
    both = context.assume(other.guard, twin.guard, meet)
    if both.plainly(not_(unordered)):
        return True
    # Swizzled indices defeat the solver, but their owner can be computed back from them.
    intricate = any(t.op == "mod" and t.args[1].op != "const" for t in subterms(*write.index))
    if not intricate and both.proves(not_(unordered)):
        return True
    if other.view is not None:
        agreed = _owners_agree(solve, context, write, twin, other)
        if Context([agreed]).proves(not_(unordered)):
            return True
        both = both.assume(agreed)
    if both.proves(not_(unordered), hard=True):
        return True
    if other.value is None or (theirs := write.twin(own, with_value=True).value) is None:
        return False
    return equal_values(both.assume(unordered), theirs, other.value)


def _digits_agree(a: Access, b: Access) -> Context:
    """What plainly holds of two accesses to one element of one view, and so to one address."""
    gaps = [i - j for i, j in zip(a.index, b.index, strict=True)]
    if any(atom.op == "mod" for gap in gaps for atom in gap.args):
        gaps.append(recombined(a.address) - recombined(b.address))
    return Context(eq(digit, 0) for gap in gaps for digit in digits(gap))


def _owners_agree(
    solve: Solve, context: Context, write: Access, twin: Access, other: Access
) -> Term:
    """Variables that are one function of the element in both accesses, and so are equal in both."""
    element = tuple(fresh("element") for _ in write.index)
    owner = solve(write.variables, list(zip(write.index, element, strict=True)), write.guard)
    renamed = dict(zip(write.variables, twin.variables, strict=True))

    def recovers(access: Access, variable: Term) -> bool:
        inner = context.assume(access.guard)
        found = inner.simplify(assign(element, access.index)(owner[variable]))
        return variable in access.variables and inner.proves(eq(found, variable), hard=True)

    return all_of(*(eq(v, renamed[v]) for v in owner if recovers(write, v) and recovers(other, v)))
