"""Gives a tile a name in place of its term, so that products of products of tiles stay small.

A name is a function of every integer that the term depends on. All but `proof` take it as unknown.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import NamedTuple

from theformalera.core.chunks.expansion import is_plain
from theformalera.core.chunks.products import entry
from theformalera.core.loops.summary import is_settled
from theformalera.core.program.tensors import Formula
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints
from theformalera.core.terms.core import Index, Sort, Term, ordered, subterms, var
from theformalera.core.terms.logic import eq, inside
from theformalera.core.terms.rewrite import assign, defining, substitute
from theformalera.core.terms.values import Value

_TILE = "%tile "
_MOST_COPIES = 64
_NAMING = ContextVar("naming", default=False)


class Definition(NamedTuple):
    variables: Index
    term: Term
    facts: Index
    """They hold wherever the name is used."""
    is_stored: bool


DEFINITIONS: dict[str, Definition] = {}


def bearing_on(context: Context, *terms: Term) -> Index:
    """The hypotheses on integers that share a variable with these terms."""
    free = frozenset().union(*(term.free for term in terms))
    facts = (f for f in context.facts if is_plain(f) and is_settled(f))
    return tuple(f for f in facts if not free.isdisjoint(f.free))


@contextmanager
def naming(is_on: bool) -> Iterator[None]:
    """No other rule sees through a name, so tiles get names only where `proof` may be of use."""
    token = _NAMING.set(is_on)
    try:
        yield
    finally:
        _NAMING.reset(token)


def named(context: Context, value: Value, is_stored: bool = False) -> Value:
    """Side condition: it reads no loop's placeholder, which the loop must be able to see."""
    term = value.term
    if not _NAMING.get() or term.sort is not Sort.REAL or not is_settled(term):
        return value
    if term.op == "app" or not (term.height or has_names(term)):
        return value
    # The counter of a loop that runs once still has room for 1.
    only = (v for v in ordered(term.free) if v.hi == 1 and context.plainly(eq(v, 0)))
    term = substitute(term, dict.fromkeys(only, ints.ZERO))
    given = tuple(v for v in ordered(term.free) if v.sort is Sort.INT)
    # A loop's counter is new in each run, and the same tile should get the same name.
    own = tuple(var(f"given.{n}", v.lo, v.hi) if "#" in v.data else v for n, v in enumerate(given))
    change = assign(given, own)
    facts = tuple(map(change, bearing_on(context, term)))
    return value._replace(
        term=entry(_name(Definition(own, change(term), facts, is_stored)), *given)
    )


def named_entries(context: Context, shape: Index, formula: Formula) -> Formula:
    """What a launch leaves in a tensor, as a tile of that shape if it is made from tiles."""
    if not _NAMING.get():
        return formula
    element = tuple(var(f"entry.{n}", 0, max(size.hi - 1, 0)) for n, size in enumerate(shape))

    @cache
    def generic() -> Value | None:
        value, within = formula(element), context.assume(inside(element, shape))
        return named(within, value, is_stored=True) if has_names(value.term) else None

    def read(index: Index) -> Value:
        value = generic()
        return formula(index) if value is None else value.map(assign(element, index))

    return read


@cache
def _name(definition: Definition) -> str:
    name = f"{_TILE}{len(DEFINITIONS)}"
    DEFINITIONS[name] = definition
    return name


def names_in(term: Term) -> list[str]:
    return sorted(name for name in term.names if name.startswith(_TILE))


@cache
def names_behind(term: Term) -> tuple[str, ...]:
    """The names that a term needs, each after those that its definition needs."""
    needed = ((*names_behind(DEFINITIONS[name].term), name) for name in names_in(term))
    return tuple(dict.fromkeys(name for group in needed for name in group))


@cache
def _copies(term: Term) -> int:
    uses = (t for t in subterms(term) if t.op == "app" and t.data in DEFINITIONS)
    return sum(1 + _copies(DEFINITIONS[t.data].term) for t in uses)


def has_names(term: Term) -> bool:
    return bool(names_in(term))


def written_out(term: Term) -> Term:
    """An equal term, with no names unless it would be very large."""
    return _unfolded(term) if has_names(term) and _copies(term) <= _MOST_COPIES else term


@cache
def _unfolded(term: Term) -> Term:
    def at(name: str, index: Index) -> Term:
        return assign(DEFINITIONS[name].variables, index)(_unfolded(DEFINITIONS[name].term))

    return defining({name: partial(at, name) for name in names_in(term)})(term)
