"""The term graph. Terms are interned, so `a is b` means equal structure.

Build terms with the constructors of `ints`, `logic`, `reals` and `binders`, which keep them in
canonical form. Every operator is total, so a term has a value under every assignment:

| Sort | op | Meaning |
|---|---|---|
| any | `const`, `var` | `data` is the value; the name |
| any | `app` | the uninterpreted function `data` at integer `args`: a tensor's entry, say |
| int, real | `ite` | `args[1] if args[0] else args[2]` |
| int | `poly` | the polynomial `poly` over the atoms `args` |
| int | `div`, `mod` | Python's `//` and `%`, with `x // 0 == 0` and `x % 0 == x` |
| int | `min`, `max`, `bitand`, `bitxor` | as in Python |
| int | `size` | `args[0]`, kept as one factor; only the prover makes these |
| int | `floor` | the floor of a real, clamped to the term's own bounds |
| bool | `ge`, `eq` | an integer is `>= 0`; is `== 0` |
| bool | `pos`, `zero` | a real is `> 0`; is `== 0` |
| bool | `not`, `and`, `or` | `not` stands only on `eq`, `pos`, `zero`, `exists`, `var` and `app` |
| bool | `exists` | some integer value of the variables `data` satisfies `args[0]` |
| real | `add`, `mul`, `exp`, `pi`, `real` | `real` converts an integer |
| real | `pow`, `log` | `args[0] ** data`; the natural logarithm; 0 where undefined |
| real | `fn` | the function named `data`, one of `reals.FUNCTIONS` |
| real | `opaque` | some function of `args`, of any sorts; only the prover makes these |
| real | `larger` | of `(g, a, h, b)`: the larger of `a` if `g` and `b` if `h`; 0 if neither |
| real | `sum`, `top` | the sum, the maximum of `args[1]` over the `data` that satisfy `args[0]`; |
| | | 0 if none does |
| real | `nth` | the position of one rank in a sorted row; see `binders.nth` |
| real | `fold` | a recurrence; see `binders.fold` |

A variable's bounds are used to simplify terms as they are built. So whoever substitutes a term
for a bounded variable must use the result only where that term lies within the bounds.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cache
from operator import attrgetter
from typing import Any

Bound = int | float
"""An integer, or an infinity."""

BINDERS = frozenset({"exists", "sum", "top", "nth", "fold"})


class Sort(Enum):
    INT = "int"
    BOOL = "bool"
    REAL = "real"

    __hash__ = object.__hash__


class Term:
    """One node of the graph. Never construct or change one directly."""

    __slots__ = ("args", "data", "free", "height", "hi", "id", "lo", "names", "op", "poly", "sort")

    op: str
    sort: Sort
    args: tuple[Term, ...]
    data: Any
    id: int
    free: frozenset[Term]
    """The free variables."""
    names: frozenset[str]
    """The uninterpreted functions that occur, and `"real"` if any real term does."""
    height: int
    """How many bound variables are nested inside, at most."""
    lo: Bound
    hi: Bound
    poly: dict[tuple[Term, ...], int]
    """An integer term as a map from products of atoms to their coefficients."""

    def __add__(self, other: Term | int) -> Term:
        return ints.add(self, other)

    __radd__ = __add__

    def __sub__(self, other: Term | int) -> Term:
        return ints.sub(self, other)

    def __rsub__(self, other: int) -> Term:
        return ints.sub(other, self)

    def __mul__(self, other: Term | int) -> Term:
        return ints.mul(self, other)

    __rmul__ = __mul__

    def __neg__(self) -> Term:
        return ints.mul(self, -1)

    def __floordiv__(self, other: Term | int) -> Term:
        return ints.div(self, other)

    def __mod__(self, other: Term | int) -> Term:
        return ints.mod(self, other)

    def __bool__(self) -> bool:
        raise TypeError("a term has no truth value: compare it with `is`, or ask a solver")

    def __repr__(self) -> str:
        from theformalera.core.terms.show import show

        return show(self)


Index = tuple[Term, ...]

by_id = attrgetter("id")

_TABLE: dict[Any, Term] = {}
_IDS, _SERIAL = itertools.count(1), itertools.count()
_NOTHING: frozenset[Any] = frozenset()
_REAL = frozenset({"real"})


def make(
    op: str,
    sort: Sort,
    args: tuple[Term, ...] = (),
    data: Any = None,
    lo: Bound = -math.inf,
    hi: Bound = math.inf,
) -> Term:
    """Return the one term with this structure."""
    key = (op, sort, args, data, lo, hi)
    term = _TABLE.get(key)
    if term is not None:
        return term
    term = _TABLE[key] = new(*key)
    if op == "var":
        term.free = frozenset((term,))
    elif op == "app":
        term.names = _union(term.names, frozenset((data,)))
    elif op in BINDERS:
        term.free = term.free.difference(data)
        term.height = max([term.height, *(int(v.data[1:]) + 1 for v in data)])
    if sort is Sort.INT:
        term.poly = {(term,): 1} if op != "const" else {(): data} if data else {}
    elif sort is Sort.REAL:
        term.names = _union(term.names, _REAL)
    return term


def new(op: str, sort: Sort, args: tuple[Term, ...], data: Any, lo: Bound, hi: Bound) -> Term:
    """A node with what it inherits from its operands. The caller must intern and complete it."""
    term = Term()
    term.op, term.sort, term.args = op, sort, args
    term.data, term.lo, term.hi = data, lo, hi
    term.id = next(_IDS)
    free, names, height = _NOTHING, _NOTHING, 0
    for arg in args:
        if arg.free is not free:
            free = _union(free, arg.free)
        if arg.names is not names:
            names = _union(names, arg.names)
        if arg.height > height:
            height = arg.height
    term.free, term.names, term.height = free, names, height
    return term


@cache
def _union(a: frozenset[Any], b: frozenset[Any]) -> frozenset[Any]:
    """Few sets occur, so terms share them."""
    return a if b <= a else b if a <= b else a | b


def var(name: str, lo: Bound = -math.inf, hi: Bound = math.inf, sort: Sort = Sort.INT) -> Term:
    """Return a variable within `lo..hi`, both included. One with a single value is that value."""
    if sort is Sort.INT and lo == hi:
        return make("const", sort, (), lo, lo, lo)
    return make("var", sort, (), name, lo, hi)


def fresh_name(stem: str) -> str:
    """Return a name that nothing else has."""
    return f"{stem}#{next(_SERIAL)}"


def fresh(stem: str, lo: Bound = -math.inf, hi: Bound = math.inf) -> Term:
    """Return a new integer variable."""
    return var(fresh_name(stem), lo, hi)


def app(name: str, args: Index, sort: Sort, lo: Bound = -math.inf, hi: Bound = math.inf) -> Term:
    """Apply an uninterpreted function, all of whose values lie within `lo..hi`."""
    return make("app", sort, args, name, lo, hi)


def ordered(terms: Iterable[Term]) -> list[Term]:
    """Sort terms by age. Iterate over sets through this, so that runs repeat exactly."""
    return sorted(terms, key=by_id)


def subterms(*roots: Term) -> Iterator[Term]:
    """Yield each distinct subterm once, parents first. Those under a binder are not closed."""
    seen: set[Term] = set()
    stack = list(reversed(roots))
    while stack:
        term = stack.pop()
        if term not in seen:
            seen.add(term)
            yield term
            stack.extend(reversed(term.args))


from theformalera.core.terms import ints  # noqa: E402 (it is built on this module)
