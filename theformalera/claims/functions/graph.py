"""What a tensor holds: calls of torch's public functions, on inputs and on what kernels wrote.

The same graph runs on the tracer's proxies, for a proof, and on real tensors, for a replay.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import torch

from theformalera.core.terms.core import Index, Term
from theformalera.spec import TRACING

JUNK = ContextVar("JUNK", default=math.nan)
"""What new memory holds, on real tensors."""


class Given(NamedTuple):
    """An input, or anything else with free contents."""

    name: str
    physical: bool = False
    """It is the input as its layout stores it, which only kernels may read."""
    is_computed: bool = False
    """It stands for what a kernel left, which may be NaN."""


class Written(NamedTuple):
    """What a launch left in a storage."""

    launch: int
    storage: str


@dataclass(frozen=True)
class Slice:
    start: Any
    stop: Any
    step: Any


@dataclass(frozen=True, eq=False)
class Expr:
    """Equal expressions are one object. Make them with `expr`."""

    function: Callable[..., Any] | Given | Written
    args: tuple[Any, ...]
    """Expressions, terms, plain values, and tuples and slices of these."""
    keywords: tuple[tuple[str, Any], ...]
    sizes: Index
    dtype: Any

    @cached_property
    def operands(self) -> list[Expr]:
        return [x for x in parts((self.args, self.keywords)) if isinstance(x, Expr)]

    @cached_property
    def leaves(self) -> tuple[Expr, ...]:
        if isinstance(self.function, Given | Written):
            return (self,)
        return tuple(dict.fromkeys(leaf for x in self.operands for leaf in x.leaves))

    @cached_property
    def variables(self) -> frozenset[Term]:
        terms = (x for x in parts((self.args, self.keywords, self.sizes)) if isinstance(x, Term))
        return frozenset().union(*(t.free for t in terms), *(x.variables for x in self.operands))

    @cached_property
    def has_garbage(self) -> bool:
        return self.function is unset or any(x.has_garbage for x in self.operands)

    @cached_property
    def told(self) -> frozenset[str]:
        """The numbers in it that the function has read from tensors."""
        terms = (x for x in parts((self.args, self.keywords, self.sizes)) if isinstance(x, Term))
        own = frozenset().union(*(t.names for t in terms)) - {"real"}
        return own.union(*(x.told for x in self.operands))

    @property
    def stored_input(self) -> str | None:
        """The input, if this is one as its layout stores it."""
        given = self.function
        return given.name if isinstance(given, Given) and given.physical else None

    @cached_property
    def is_launched(self) -> bool:
        return any(isinstance(leaf.function, Written) for leaf in self.leaves)


def parts(x: Any) -> Iterator[Any]:
    if isinstance(x, tuple | list | Slice):
        for part in (x.start, x.stop, x.step) if isinstance(x, Slice) else x:
            yield from parts(part)
    else:
        yield x


def key_of(x: Any) -> Hashable:
    """Tells 1 from 1.0 and True."""
    if isinstance(x, tuple):
        return type(x), *map(key_of, x)
    return (type(x).__name__, repr(x)) if isinstance(x, int | float) else x


_INTERNED: dict[Hashable, Expr] = {}


def expr(
    function: Any,
    args: tuple[Any, ...],
    sizes: Index,
    dtype: Any,
    keywords: tuple[tuple[str, Any], ...] = (),
) -> Expr:
    key = key_of((function, args, keywords, sizes, dtype))
    if (x := _INTERNED.get(key)) is None:
        x = _INTERNED[key] = Expr(function, args, keywords, sizes, dtype)
        # Its operands have these already, so a deep network needs no deep recursion.
        _ = x.leaves, x.variables, x.has_garbage, x.told
    return x


def nodes(roots: Iterable[Expr]) -> dict[Expr, None]:
    """Every expression under these, each after its operands."""
    found: dict[Expr, None] = {}
    waiting = [(root, False) for root in roots]
    while waiting:
        x, is_ready = waiting.pop()
        if is_ready:
            found[x] = None
        elif x not in found:
            waiting += [(x, True), *((operand, False) for operand in x.operands)]
    return found


def _kept(term: Term) -> Term:
    return term


def changed(x: Expr, operand: Callable[[Expr], Expr], term: Callable[[Term], Any] = _kept) -> Expr:
    """The same operation, on other operands and terms."""

    def part(y: Any) -> Any:
        if isinstance(y, Slice):
            return Slice(part(y.start), part(y.stop), part(y.step))
        if isinstance(y, tuple):
            return tuple(map(part, y))
        return operand(y) if isinstance(y, Expr) else term(y) if isinstance(y, Term) else y

    return expr(x.function, part(x.args), part(x.sizes), x.dtype, part(x.keywords))


def rewritten(
    roots: Iterable[Expr], new: Mapping[Expr, Expr], term: Callable[[Term], Any] = _kept
) -> dict[Expr, Expr]:
    """What each expression under the roots becomes, when those in `new` are replaced."""
    known = dict(new)
    for x in nodes(roots):
        if x not in known:
            stays = term is _kept and all(known[y] is y for y in x.operands)
            known[x] = x if stays else changed(x, known.__getitem__, term)
    return known


def claimed(x: Any, call: int) -> Any:
    """Marks what the reused call of this number gives. Every entry of it that exists is finite."""
    return x


@cache
def nth(function: Callable[..., Any], n: int) -> Callable[..., Any]:
    """One result of a function that has several."""
    return lambda *args, **keywords: function(*args, **keywords)[n]


def unset(sizes: Any, dtype: Any) -> Any:
    """Memory that nothing has written."""
    if TRACING.get():
        return torch.empty(sizes, dtype=dtype)
    junk = JUNK.get()
    whole = 123 if math.isnan(junk) else int(junk) % 101
    return torch.full(sizes, junk if dtype.is_floating_point else whole).to(dtype)


def garbage(sizes: Index, dtype: Any) -> Expr:
    return expr(unset, (sizes, dtype), sizes, dtype)


def filled(sizes: Any, value: Any, dtype: Any) -> Any:
    return torch.full(sizes, value, dtype=dtype)


def zeros(sizes: Index, dtype: Any) -> Expr:
    return expr(filled, (sizes, 0, dtype), sizes, dtype)


def converted(x: Any, dtype: Any) -> Any:
    return x.to(dtype)


def from_bits(x: Any, dtype: Any) -> Any:
    return x.view(dtype)


def cast(x: Expr, dtype: Any) -> Expr:
    if x.function is unset or x is zeros(x.sizes, x.dtype):
        return (garbage if x.function is unset else zeros)(x.sizes, dtype)
    return x if x.dtype is dtype else expr(converted, (x, dtype), x.sizes, dtype)


class Evaluator:
    def __init__(self, leaves: Mapping[Expr, Any], number: Callable[[Term], Any]) -> None:
        self._known, self._number = dict(leaves), number

    def __call__(self, x: Any) -> Any:
        if isinstance(x, Expr):
            if x not in self._known:
                assert callable(x.function)
                self._known[x] = self.call(x.function, x.args, x.keywords)
            return self._known[x]
        if isinstance(x, Slice):
            return slice(self(x.start), self(x.stop), self(x.step))
        if isinstance(x, tuple):
            return tuple(map(self, x))
        return self._number(x) if isinstance(x, Term) else x

    def each(self, results: tuple[Expr, ...]) -> Any:
        """Operands come first, so that a deep network needs no deep recursion."""
        for x in nodes(reversed(results)):
            self(x)
        return self(results)

    def call(self, function: Callable[..., Any], args: Any, keywords: Any) -> Any:
        return function(*self(args), **dict(self(keywords)))
