"""The reference meaning of every operator in `core`, computed with numpy.

Variables may be arrays, which broadcast. Each bound variable adds a leading axis. Both sides of
a condition may be evaluated, so a function must accept any index; what it gives there is unused.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import cache, partial, reduce
from typing import Any

import numpy as np

from theformalera import dtypes
from theformalera.core.terms import binders
from theformalera.core.terms.core import Index, Sort, Term, subterms
from theformalera.core.terms.values import IS_MINUS_INF, Value

Array = Any
Functions = Mapping[str, Callable[..., Array]]

WORK = "%work"
"""A function of this name is told how many points each part of a reduction looks at."""

_MOST_AXES = 32
_CHUNK = 2**20
"""How many values a reduction works on at once."""
_WIDE = 2**62
"""Integers that may be this large are held as Python's."""


def evaluate(
    term: Term, variables: Mapping[str, Any], functions: Functions, dtype: Any = np.float64
) -> Array:
    """Return a term's value, with its reals in `dtype`. Variables and functions go by name."""
    with np.errstate(all="ignore"):
        return _root((term,), variables, functions, dtype).value(term)


def evaluate_value(
    value: Value, variables: Mapping[str, Any], functions: Functions, dtype: Any = np.float64
) -> Array:
    """As `evaluate`, but NaN where the value is bad and an infinity where it is one."""
    with np.errstate(all="ignore"):
        scope = _root(value, variables, functions, dtype)
        result = scope.value(value.term)
        if result.dtype == object and result.min() >= -(2**63) and result.max() < 2**63:
            result = result.astype(np.int64)
        for flag, number in ((value.minus_inf, -np.inf), (value.plus_inf, np.inf)):
            result = _overridden(result, scope.value(flag), dtype(number))
        return _overridden(result, scope.value(value.bad), dtype(np.nan))


def _overridden(result: Array, where: Array, number: Any) -> Array:
    return np.where(where, number, result.astype(type(number))) if where.any() else result


def _root(terms: Index, variables: Mapping[str, Any], functions: Functions, dtype: Any) -> Scope:
    values = {v: _typed(variables[v.data], v.sort, dtype) for term in terms for v in term.free}
    return Scope(None, values, functions, dtype)


def _typed(x: Any, sort: Sort, dtype: Any) -> Array:
    if sort is not Sort.INT:
        return np.asarray(x, bool if sort is Sort.BOOL else dtype)
    x = np.asarray(x)
    if x.dtype.kind in "uO" and _magnitude(x) >= _WIDE:
        return x.astype(object)
    return x.astype(np.int64, copy=False)


def _magnitude(x: Array) -> int:
    return max(int(x.max(initial=0)), -int(x.min(initial=0)))


class Scope:
    """Values for some variables. A term is evaluated in the outermost scope that can."""

    def __init__(
        self, parent: Scope | None, bound: dict[Term, Array], functions: Functions, dtype: Any
    ) -> None:
        self.parent, self.functions, self.dtype = parent, functions, dtype
        self.bound = frozenset(bound)
        self.known = dict(bound)
        self.rank: int = max([parent.rank if parent else 0, *(x.ndim for x in bound.values())])
        if self.rank > _MOST_AXES:
            raise ValueError("a term has more nested sums than numpy can broadcast")
        self.state: tuple[Array, list[int]] = (None, [])
        """In a fold's step: the state, and which lanes its leading axes are."""

    def within(self, bound: dict[Term, Array]) -> Scope:
        return type(self)(self, bound, self.functions, self.dtype)

    def home(self, term: Term) -> Scope:
        scope = self
        while scope.parent is not None and scope.bound.isdisjoint(term.free):
            scope = scope.parent
        return scope

    def value(self, term: Term) -> Array:
        scope = self.home(term)
        if term not in scope.known:
            scope.known[term] = _typed(scope._compute(term), term.sort, self.dtype)
        return scope.known[term]

    def _compute(self, term: Term) -> Any:
        match term.op:
            case "const":
                return self._real(term.data) if term.sort is Sort.REAL else term.data
            case "ite":
                condition = self.value(term.args[0])
                if condition.all() or not condition.any():
                    return self.value(term.args[1 if condition.all() else 2])
                return np.where(condition, *map(self.value, term.args[1:]))
            case "and" | "or":
                return self._connect(term)
            case "exists" | "sum" | "top":
                return self._reduce(term)
            case "nth":
                return self._nth(term)
            case "fold":
                return self._fold(term)
            case "app" if term.data == binders.PREVIOUS:
                return self._previous(term)
        args = [self.value(arg) for arg in term.args]
        match term.op:
            case "app" if term.data.endswith(IS_MINUS_INF):
                return self.functions[term.data.removesuffix(IS_MINUS_INF)](*args) == -np.inf
            case "app":
                return self.functions[term.data](*args)
            case "poly":
                return _polynomial(term, args)
            case "pow":
                (x,), p = args, term.data
                defined = (x > 0) if p.denominator > 1 else (x != 0)
                return np.where(defined, x ** self._real(p), 0)
            case "fn":
                return FUNCTIONS[term.data](*args)
            case "pi":
                return 4 * np.arctan(self.dtype(1))
        if term.op not in _OPERATORS:
            raise ValueError(f"a term with the operator '{term.op}' has no fixed value")
        return _OPERATORS[term.op](*args)

    def _real(self, number: Fraction) -> Any:
        if abs(number) > 1e308:
            return self.dtype(math.inf if number > 0 else -math.inf)
        near = float(number)
        return self.dtype(near) + self.dtype(float(number - Fraction(near)))

    def _connect(self, term: Term) -> Array:
        every = term.op == "and"
        result = np.bool_(every)
        for part in sorted(term.args, key=lambda part: part.height):
            result = result & self.value(part) if every else result | self.value(part)
            if not result.any() if every else result.all():
                break
        return result

    def _reduce(self, term: Term) -> Array:
        total: Array = np.zeros((), bool if term.op == "exists" else self.dtype)
        found: Array = np.False_
        for scope in self._chunks(term, term.data):
            guard = scope.value(term.args[0])
            if WORK in self.functions:
                self.functions[WORK](guard.size)
            if not guard.any():
                continue
            axes = tuple(range(scope.rank - self.rank))
            lengths = np.broadcast_shapes(*(scope.value(v).shape for v in term.data))[: len(axes)]
            grid = (*lengths, *[1] * self.rank)
            guard = np.broadcast_to(guard, np.broadcast_shapes(guard.shape, grid))
            if term.op == "sum":
                total = total + np.where(guard, scope.value(term.args[1]), 0).sum(axes)
            elif term.op == "top":
                best = np.where(guard, scope.value(term.args[1]), -np.inf).max(axes)
                total = np.where(found, np.maximum(total, best), best)
            found = found | guard.any(axes)
        return found if term.op == "exists" else np.where(found, total, 0)

    def _nth(self, term: Term) -> Array:
        """Ties go to the lesser value, which is one of the orders that any `ties` allows."""
        (variable,), (guard, key, rank, _) = term.data, term.args
        lo, hi = self._range(variable, guard, frozenset(term.data))
        first, last = int(np.min(lo)), int(max(np.max(hi), np.min(lo)))
        if WORK in self.functions:
            rows = (self.value(v).shape for v in (guard.free | key.free) - {variable})
            self.functions[WORK]((last - first + 1) * math.prod(np.broadcast_shapes(*rows)))
        every = np.arange(first, last + 1).reshape(-1, *[1] * self.rank)
        scope = self.within({variable: every})
        present, keys, _ = np.broadcast_arrays(scope.value(guard), scope._key(key), every)
        order, count = np.lexsort((-keys, ~present), axis=0), present.sum(0)
        at = _lookup(order, [np.minimum(self.value(rank), count - 1)])
        return np.where(count > 0, first + at, 0)

    def _key(self, term: Term) -> Array:
        return self.value(term)

    def _chunks(self, term: Term, variables: Index) -> Iterator[Scope]:
        """Scopes in which the variables, between them, take each value that the guard allows."""
        if not variables:
            yield self
            return
        lo, hi = self._range(variables[0], term.args[0], frozenset(variables))
        if lo is None or hi is None:
            raise ValueError(f"a bound variable has no finite range in {term!r}")
        count = int(np.max(hi - lo + 1, initial=0))
        if count > 0 and (whole := int(np.max(hi) - np.min(lo)) + 1) <= 2 * count:
            lo, count = np.min(lo), whole
        outer = (*term.free, *term.data[: -len(variables)])
        others = math.prod(np.broadcast_shapes(*(self.value(v).shape for v in outer)))
        step = max(_CHUNK // max(others, 1), 1)
        for start in range(0, count, step):
            offsets = np.arange(start, min(start + step, count)).reshape(-1, *[1] * self.rank)
            yield from self.within({variables[0]: lo + offsets})._chunks(term, variables[1:])

    def _range(self, variable: Term, guard: Term, unknown: frozenset[Term]) -> tuple[Array, Array]:
        """Bounds on a variable wherever a guard holds, or None for a side without one."""
        if variable not in guard.free:
            return None, None
        if guard.op == "exists":
            return self._range(variable, guard.args[0], unknown.union(guard.data))
        if guard.op in ("and", "or"):
            ranges = [self._range(variable, part, unknown) for part in guard.args]
            lower, upper = [lo for lo, _ in ranges], [hi for _, hi in ranges]
        else:
            lower, upper = (
                [self.value(t) for t in side if unknown.isdisjoint(t.free)]
                for side in _bounds_on(variable, guard) or ([], [])
            )
        if guard.op == "or":
            return _loosest(np.minimum, lower), _loosest(np.maximum, upper)
        return _tightest(np.maximum, lower), _tightest(np.minimum, upper)

    def _fold(self, term: Term) -> Array:
        (owner, step, *lanes), (first, after, *rest) = term.data, term.args
        sizes, (count, *at) = (
            [self.value(t) for t in part] for part in (rest[: len(lanes)], rest[len(lanes) :])
        )
        # A lane that the step never reads across is only needed where it is asked for.
        mixed = _mixed_lanes(term)
        extents = [max(int(sizes[n].max(initial=0)), 1) for n in mixed]
        grid = dict(zip(lanes, at, strict=True))
        for k, (n, extent) in enumerate(zip(mixed, extents, strict=True)):
            grid[lanes[n]] = np.arange(extent).reshape(-1, *[1] * (len(mixed) - 1 - k + self.rank))
        scope, shape = self.within(grid), (*extents, *[1] * self.rank)
        state = scope.within({owner: np.asarray(0), step: np.asarray(0)}).value(first)
        count, result = np.maximum(count, 0), np.zeros((), self.dtype)
        wanted = set(np.unique(count).tolist())
        for t in range(max(wanted, default=0) + 1):
            state = np.broadcast_to(state, np.broadcast_shapes(state.shape, shape))
            if t in wanted:
                result = np.where(count == t, _lookup(state, [at[n] for n in mixed]), result)
            if t < count.max(initial=0):
                inner = scope.within({owner: np.asarray(0), step: np.asarray(t)})
                inner.state = state, mixed
                state = inner.value(after)
        return result

    def _previous(self, term: Term) -> Array:
        state, mixed = self.home(term.args[0]).state
        return _lookup(state, [self.value(term.args[1 + n]) for n in mixed])


_bounds_on = cache(binders.bounds_on)


def _tightest(pick: Callable[..., Array], bounds: list[Array]) -> Array:
    known = [bound for bound in bounds if bound is not None]
    return reduce(pick, known) if known else None


def _loosest(pick: Callable[..., Array], bounds: list[Array]) -> Array:
    return None if any(bound is None for bound in bounds) else reduce(pick, bounds)


@cache
def _mixed_lanes(fold: Term) -> list[int]:
    owner, _, *lanes = fold.data
    reads = [t for t in subterms(fold.args[1]) if t.op == "app" and t.args[:1] == (owner,)]
    return [n for n, lane in enumerate(lanes) if any(t.args[1 + n] is not lane for t in reads)]


def _lookup(state: Array, lanes: list[Array]) -> Array:
    """Index a state's leading axes. Its other axes line up with those of the indices."""
    if not lanes:
        return state
    inside = [np.clip(i, 0, size - 1) for i, size in zip(lanes, state.shape, strict=False)]
    return state[(*inside, *np.indices(state.shape[len(lanes) :], sparse=True))]


def _polynomial(term: Term, args: list[Array]) -> Array:
    values = dict(zip(term.args, args, strict=True))
    sizes = {atom: max(_magnitude(x), 1) for atom, x in values.items()}
    if sum(abs(c) * math.prod(sizes[a] for a in monomial) for monomial, c in term.data) >= _WIDE:
        values = {atom: x.astype(object) for atom, x in values.items()}
    return sum(math.prod((values[a] for a in monomial), start=c) for monomial, c in term.data)


def _floor(x: Array) -> Array:
    whole = np.floor(np.where(np.isfinite(x), x, 0))
    return np.frompyfunc(int, 1, 1)(whole) if np.any(abs(whole) >= _WIDE) else whole


def _each(function: Callable[[float], float]) -> Callable[[Array], Array]:
    return np.vectorize(function, otypes=[float])


def _nonzero(divisor: Array) -> Array:
    return np.where(divisor == 0, 1, divisor)


def _saturated(form: dtypes.Format, x: Array) -> Array:
    x = np.clip(x, -form.largest, form.largest)
    step = np.ldexp(1.0, np.frexp(np.maximum(abs(x), form.normal))[1] - form.digits)
    return np.rint(x / step) * step


FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    **{name: partial(_saturated, dtypes.FORMATS[name]) for name in dtypes.FP8},
    "erf": _each(math.erf),
    "sin": np.sin,
    "cos": np.cos,
    "atan": np.arctan,
    "asin": lambda x: np.where(abs(x) <= 1, np.arcsin(x), 0),
    "acos": lambda x: np.where(abs(x) <= 1, np.arccos(x), 0),
    "lgamma": _each(lambda x: math.lgamma(min(x, 1e305)) if x > 0 else 0),
}

_OPERATORS: dict[str, Callable[..., Array]] = {
    "div": lambda a, b: np.where(b == 0, 0, np.asarray(a // _nonzero(b))),
    "mod": lambda a, b: np.where(b == 0, a, np.asarray(a % _nonzero(b))),
    "min": np.minimum,
    "max": np.maximum,
    "bitand": np.bitwise_and,
    "bitxor": np.bitwise_xor,
    "floor": _floor,
    "ge": lambda a: a >= 0,
    "eq": lambda a: a == 0,
    "pos": lambda a: a > 0,
    "zero": lambda a: a == 0,
    "not": np.logical_not,
    "add": lambda *parts: reduce(np.add, parts),
    "mul": lambda *parts: reduce(np.multiply, parts),
    "exp": np.exp,
    "log": lambda x: np.where(x > 0, np.log(x), 0),
    "real": lambda a: a,
    "size": lambda a: a,
    "larger": lambda g, a, h, b: np.where(
        g & h, np.maximum(a, b), np.where(g, a, np.where(h, b, 0))
    ),
}
