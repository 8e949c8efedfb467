"""Infers bounds on strides that only padded tensors can break."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from functools import cache

from theformalera.core.outcome import Inferred
from theformalera.core.program.strides import nesting, unpadded
from theformalera.core.program.tensors import Buffer
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints
from theformalera.core.terms.core import Term
from theformalera.core.terms.logic import TRUE, conjuncts, disjuncts, le, lt, not_
from theformalera.core.terms.show import bracketed, show

_LIMIT = 2**31


def strides_of(buffer: Buffer) -> frozenset[Term]:
    sizes = frozenset().union(*(size.free for size in buffer.sizes))
    return frozenset().union(*(buffer.strides[d].free for d in buffer.free)) - sizes


def _reach(buffer: Buffer, dims: Sequence[int]) -> Term:
    return ints.total([(buffer.sizes[d] - 1) * buffer.strides[d] for d in dims])


def _harmless(context: Context, buffer: Buffer, bound: Term) -> bool:
    """Whether every unpadded tensor in the domain meets a bound."""
    return context.assume(nesting(buffer), unpadded(buffer)).proves(bound, hard=True)


@cache
def _whole(context: Context, buffer: Buffer) -> Term | None:
    """The bound that the whole tensor spans at most 2^31 elements, if that is harmless."""
    bound = lt(buffer.last, _LIMIT)
    if not context.proves(le(ints.product(buffer.sizes) + buffer.offset, _LIMIT), hard=True):
        return None
    own = [s for d, s in enumerate(buffer.strides) if d in buffer.free]
    fixed = [s for d, s in enumerate(buffer.strides) if d not in buffer.free]
    # With strides of its own, and no fixed one but 1, an unpadded tensor spans just its elements.
    plain = fixed in ([], [ints.ONE]) and set(own) <= strides_of(buffer)
    return bound if plain or _harmless(context, buffer, bound) else None


def _spans(context: Context, buffer: Buffer, involved: frozenset[Term]) -> Iterator[Term]:
    """Bounds on how far some dims reach, the widest set of dims first."""
    if (whole := _whole(context, buffer)) is not None:
        yield whole
        return
    used = [d for d in buffer.free if not buffer.strides[d].free.isdisjoint(involved)]
    fixed = [d for d in range(len(buffer.sizes)) if d not in buffer.free]
    groups = [[*used, *fixed], *([d, *fixed] for d in used), *([d] for d in used)]
    for bound in dict.fromkeys(lt(_reach(buffer, dims), _LIMIT) for dims in groups):
        if _harmless(context, buffer, bound):
            yield bound


def _within_span(context: Context, buffer: Buffer, literal: Term) -> bool:
    """Whether `literal` follows from the `_whole` bound, each stride being used within its dim.

    This needs only linear reasoning, however intricate the indices are.
    """
    own = [buffer.strides[d] for d in buffer.free]
    if literal.op != "ge" or any(stride.op != "var" or stride.lo < 0 for stride in own):
        return False
    rest, goals = literal.args[0] - (_LIMIT - 1) + buffer.last, []
    for stride in dict.fromkeys(own):
        times, rest = ints.split(rest, stride)
        goals.append(le(0, times))
    # The literal's left side is now the bound's slack, plus multiples of strides, plus `rest`.
    return all(context.proves(goal, hard=True) for goal in (*goals, le(0, rest)))


def by_span(
    context: Context, buffers: Sequence[Buffer], guard: Term, clause: Term
) -> list[Inferred] | None:
    """Show a disjunction by the bound on one tensor's whole span."""
    for buffer in buffers:
        strides, ways = strides_of(buffer), disjuncts(clause)
        bound = None if strides.isdisjoint(clause.free) else _whole(context, buffer)
        if bound is None:
            continue
        inner = context.assume(guard, *(not_(way) for way in ways if strides.isdisjoint(way.free)))
        wide = {le(_LIMIT, stride) for stride in strides}
        options = [
            conjuncts(way) for way in ways if not strides.isdisjoint(way.free) and way not in wide
        ]
        if any(all(_within_span(inner, buffer, c) for c in option) for option in options):
            return [] if context.proves(bound) else [describe(buffer, bound)]
    return None


def infer(
    context: Context, buffers: Sequence[Buffer], guard: Term, goal: Term
) -> list[Inferred] | None:
    """Find harmless bounds under which a goal holds, if there are any."""
    involved = [b for b in buffers if not strides_of(b).isdisjoint(goal.free)]
    options = [list(_spans(context, buffer, goal.free)) for buffer in involved]
    for bounds in itertools.islice(itertools.product(*(o or [TRUE] for o in options)), 8):
        if involved and context.assume(guard, *bounds).proves(goal, hard=True):
            return [
                describe(b, bound)
                for b, bound in zip(involved, bounds, strict=True)
                if bound is not TRUE
            ]
    return None


def narrow_strides(context: Context, buffers: Sequence[Buffer]) -> list[Inferred]:
    """Bound each free stride that is an i32 in every unpadded tensor to be one."""
    bounds = ((b, lt(b.strides[d], _LIMIT)) for b in buffers for d in b.free)
    return [describe(b, bound) for b, bound in bounds if _harmless(context, b, bound)]


def describe(buffer: Buffer, bound: Term) -> Inferred:
    text = show(bound)
    if bound is lt(buffer.last, _LIMIT):
        pairs = [(n - 1, s) for n, s in zip(buffer.sizes, buffer.strides, strict=True)]
        parts = [show(n) if s is ints.ONE else f"{bracketed(n)} * {bracketed(s)}" for n, s in pairs]
        text = (
            " + ".join([show(buffer.offset)] * (buffer.offset is not ints.ZERO) + parts)
            + " < 2**31"
        )
    return Inferred(f"{text} (so that i32 offsets into {buffer.name} cannot wrap)", bound)
