"""The tuner's key: a config chosen at one launch runs at every launch with the same key."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from theformalera.core.program.steps import Pointer
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Bound, Sort, Term, ordered, var
from theformalera.core.terms.rewrite import substitution

if TYPE_CHECKING:
    from theformalera.claims.annotated.parameters import Parameters


def key_of(frame: Parameters) -> tuple[Any, ...]:
    """The arguments that `key` names, and the type of each tensor."""
    step, key = frame.step, list[Any]()
    wrappers = step.wrappers
    for name in step.bindings:
        if name in step.pointers:
            key += [frame.instance.storage(tensor) for tensor in step.pointers[name].names]
        elif name in wrappers.tuner.keys and name in wrappers.earlier:
            key.append(frame.value(name, wrappers.earlier[name]))
        elif name in wrappers.tuner.keys and name not in wrappers.unset:
            argument = frame.argument(name)
            # Triton takes the key from what is passed, before it applies defaults.
            if not isinstance(argument, Pointer) and step.bindings[name].origin != "default":
                key.append(argument.value)
    return tuple(key)


def within_bounds(variable: Term, value: Term) -> Term:
    """The value is one that the variable can take."""
    lo = [logic.le(int(variable.lo), value)] if variable.lo > -ints.INF else []
    hi = [logic.le(value, int(variable.hi))] if variable.hi < ints.INF else []
    return logic.all_of(*lo, *hi)


def shares_key(
    key: Sequence[Any],
    theirs: Sequence[Any],
    facts: Iterable[Term],
    variable: Callable[[str, Bound, Bound], Term],
) -> Term:
    """Some launch at which the facts hold has this key, given that they hold somewhere.

    That launch's key is `theirs`. `variable` makes a new variable for each of its own.
    """
    pairs = []
    for own, other in zip(key, theirs, strict=True):
        if not isinstance(own, Term) and not isinstance(other, Term):
            if own != other:
                return logic.FALSE
        elif all(isinstance(x, int) or getattr(x, "sort", None) is Sort.INT for x in (own, other)):
            pairs.append((ints.lift(own), ints.lift(other)))
    tied = {v for _, other in pairs for v in other.free}
    rest, kept = list(facts), list[Term]()
    while touching := [fact for fact in rest if not tied.isdisjoint(fact.free)]:
        rest, kept = [fact for fact in rest if fact not in touching], kept + touching
        tied.update(v for fact in touching for v in fact.free)
    named = {other: own for own, other in pairs if other.op == "var"}
    bounds = [within_bounds(other, own) for other, own in named.items()]
    for v in ordered(tied - named.keys()):
        made = variable(v.data, v.lo, v.hi) if v.sort is Sort.INT else None
        named[v] = var(f"{v.data}.earlier", sort=v.sort) if made is None else made
    moved = substitution(named)
    equal = (logic.eq(own, moved(other)) for own, other in pairs)
    return logic.all_of(*bounds, *equal, *(moved(fact) for fact in kept if not fact.names))
