"""What subtracting a maximum ensures: no exponent is above 0, and one of them is 0.

Both facts hold of floats as of reals, since rounding keeps order and `x - x` is 0. Where `x` is a
product that the compiler may fuse with the subtraction, they hold only up to its rounding error.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from theformalera import dtypes
from theformalera.core.floats.functions import EXPONENTIALS
from theformalera.core.floats.graph import Node
from theformalera.core.floats.lanes import Case, Lane, lane
from theformalera.core.terms.core import Term, var
from theformalera.core.terms.logic import all_of, not_

PEAKS = ("max", "reduce_max")
_MOST_CASES = 24
_FLOORS = (1.0, 2.0**-40)
"""What a loop may be shown to keep a sum above."""
_Pairs = Mapping[tuple[Node, Node], float]


def _is_minus_inf(case: Case, x: Lane) -> bool:
    found = case.of(x.node)
    return found.empty and not found.plus_inf


def _finite(case: Case, x: Lane) -> Case:
    flag = x.term(all_of(x.node.value.minus_inf, not_(x.node.value.soft)))
    return case if flag is None else case.assume(not_(flag))


def _position(x: Lane, stem: str) -> Term:
    """Stands for one item of a reduction, or one iteration of a loop."""
    most = x.node.operands[0].counter.hi if x.kind == "result" else x.items - 1
    where = [term.id for term in (*x.at, *(number for _, number in x.steps))]
    return var(f"{stem}.{x.node.number}.{'.'.join(map(str, where))}", 0, most)


def is_shifted(case: Case, a: Lane, m: Lane) -> bool:
    """Whether `a - m <= 0` wherever both are finite."""
    bad = a.term(a.node.value.bad)
    case = case if bad is None else case.assume(not_(bad))
    if m.kind == "add":
        x, y = m.operands
        if any(case.of(q.node).lo >= 0 and is_below(case, a, p) for p, q in ((x, y), (y, x))):
            return True
    return is_below(case, a, m)


def is_below(case: Case, a: Lane, m: Lane) -> bool:
    """Whether `a <= m`. Infinities count."""
    if a == m or _is_minus_inf(case, a):
        return True
    case = _finite(case, a)
    if _reaches(case, a, m):
        return True
    if a.kind == "select":
        return all(is_below(inner, side, m) for inner, side in case.branches(a))
    return False


def _reaches(case: Case, a: Lane, m: Lane) -> bool:
    if m.kind == "max":
        return any(is_below(case, a, side) for side in m.operands)
    if m.kind == "join":
        return all(is_below(case, a, side) for side in m.operands)
    if m.kind == "reduce_max":
        positions = (i for i in dict.fromkeys(a.at or (_position(m, "any"),)) if i.hi < m.items)
        if any(is_below(case, a, m.item(i)) for i in positions):
            return True
    if m.kind == "select":
        # One side is a stand-in for a maximum that is -inf, which `a` being finite rules out.
        for side in m.operands[1:]:
            if side.kind in (*PEAKS, "state", "result") and is_below(case, a, side):
                case = _finite(case, side)
        return all(is_below(inner, a, side) for inner, side in case.branches(m))
    if m.kind == "result" and _only_rises(case, m):
        steps = dict(a.steps)
        for counter in a.node.scope.counters:
            _, following, runs = m.step(steps.get(counter, counter))
            if runs is not None and case.context.proves(runs) and is_below(case, a, following):
                return True
        return is_below(case, a, m.of(m.node.operands[0].operands[0]))
    if (a.kind, a.node.dtype) == (m.kind, m.node.dtype):
        if a.kind == "convert" and is_below(case, *a.operands, *m.operands):
            return True
        if a.kind == "mul":
            for x, c in (a.operands, a.operands[::-1]):
                for y, d in (m.operands, m.operands[::-1]):
                    if case.of(c.node).lo > 0 and case.same(c, d) and is_below(case, x, y):
                        return True
    return case.same(a, m)


def _only_rises(case: Case, result: Lane) -> bool:
    state = result.node.operands[0]
    return is_below(Case(state.data.context, case.of), lane(state), lane(state.operands[1]))


def least_weight(case: Case, weight: Lane) -> float:
    """How large a sum of exponentials is at least, unless it is 0 in both runs."""
    peak = next(_peaks(weight), None)
    if peak is None or (case.of(peak.node).minus_inf and not _vanishes(case, weight, peak)):
        return 0.0
    return _floor(case, weight, peak, {})


def _peaks(x: Lane, shifting: bool = False) -> Iterator[Lane]:
    """The maxima that the exponents of a sum subtract."""
    if shifting and x.kind in (*PEAKS, "result"):
        yield x
    elif x.kind in EXPONENTIALS and not shifting:
        yield from _subtracted(x.operands[0])
    elif x.kind in ("add", "mul", "convert", "select"):
        for operand in reversed(x.operands[x.kind == "select" :]):
            yield from _peaks(operand, shifting)
    elif x.kind == "reduce_sum" and not shifting:
        yield from _peaks(x.item(_position(x, "any")))
    elif x.kind == "result":
        yield from _peaks(x.step(_position(x, "any"))[1])


def _subtracted(exponent: Lane) -> Iterator[Lane]:
    if exponent.kind == "sub":
        yield from _peaks(exponent.operands[1], shifting=True)
    elif exponent.kind in ("mul", "div", "convert"):
        for operand in exponent.operands:
            yield from _subtracted(operand)


def _vanishes(case: Case, x: Lane, peak: Lane, zero: Lane | None = None) -> bool:
    """Whether `x` is 0 in both runs where the peak is -inf, given that `zero` is."""
    found = case.of(x.node)
    if x == zero or not (found.size or found.infinite):
        return True
    if x.kind in ("add", "join", "convert", "mul"):
        parts = (_vanishes(case, operand, peak, zero) for operand in reversed(x.operands))
        return any(parts) if x.kind == "mul" else all(parts)
    if x.kind == "select":
        return all(_vanishes(inner, side, peak, zero) for inner, side in case.branches(x))
    if x.kind == "reduce_sum":
        return _vanishes(case, x.item(_position(x, "any")), peak, zero)
    if x.kind == "result":
        state, following, runs = x.step(_position(x, "any"))
        first = x.of(state.node.operands[0])
        return _vanishes(case, first, peak, zero) and _vanishes(
            case.assume(runs), following, peak, state
        )
    return x.kind in EXPONENTIALS and _sinks(case, x.operands[0], peak)


def _sinks(case: Case, exponent: Lane, peak: Lane) -> bool:
    """Whether the exponent is infinite or NaN where the peak is -inf. Then exp is 0 or garbage."""
    if exponent.kind == "sub":
        a, m = exponent.operands
        return m == peak or is_below(case, a, peak) or _sinks(case, a, peak)
    if exponent.kind in ("mul", "div", "convert"):
        return any(x == peak or _sinks(case, x, peak) for x in exponent.operands) or any(
            x.kind not in ("const", "convert", "argument") and is_below(case, x, peak)
            for x in exponent.operands
        )
    return False


def _floor(case: Case, weight: Lane, peak: Lane, assumed: _Pairs) -> float:
    """A bound of at most 1 that the weight reaches wherever the peak is above -inf."""
    least = 1.0
    for n, (inner, chain, positions) in enumerate(_ways(case, peak, (), ())):
        least = min(least, _Weighing(chain, positions, assumed).floor(inner, weight))
        if not least or n == _MOST_CASES:
            return 0.0
    return least


_Way = tuple[Case, tuple[Lane, ...], tuple[Term, ...]]


def _ways(
    case: Case,
    x: Lane,
    chain: tuple[Lane, ...],
    positions: tuple[Term, ...],
    earlier: Lane | None = None,
) -> Iterator[_Way]:
    """Each way in which a maximum above -inf comes about: what is then above -inf too, and the
    items and iterations that attain it. A value `earlier` in a loop has had its turn."""
    if x == earlier or _is_minus_inf(case, x):
        return
    case, chain = _finite(case, x), (*chain, x)

    def taking(
        inner: Case, side: Lane, *position: Term, skip: Lane | None = earlier
    ) -> Iterator[_Way]:
        inner = replace(inner, chosen={**inner.chosen, x: side})
        return _ways(inner, side, chain, (*positions, *position), skip)

    if x.kind == "max":
        for side in x.operands:
            yield from taking(case, side)
    elif x.kind == "join":
        branch = x.node.data, x.steps
        for n, side in enumerate(x.operands):
            if case.taken.get(branch, n) == n:
                yield from taking(replace(case, taken={**case.taken, branch: n}), side)
    elif x.kind == "select":
        for inner, side in case.branches(x):
            yield from taking(inner, side)
    elif x.kind == "reduce_max":
        position = _position(x, "peak")
        yield from taking(case, x.item(position), position)
    elif x.kind == "result" and _only_rises(case, x):
        position = _position(x, "peak")
        state, following, runs = x.step(position)
        yield from taking(case, x.of(state.node.operands[0]))
        yield from taking(case.assume(runs), following, position, skip=state)
    elif x.kind == "convert":
        yield from _ways(case, x.operands[0], chain, positions)
    elif x.kind == "mul" and (peaks := [y for y in x.operands if y.kind in PEAKS]):
        positive = all(y == peaks[0] or case.of(y.node).lo > 0 for y in x.operands)
        yield from (
            _ways(case, peaks[0], chain, positions) if positive else [(case, chain, positions)]
        )
    else:
        yield case, chain, positions


@dataclass(frozen=True)
class _Weighing:
    """Looks for the term whose exponent is 0, in one of the ways in which a peak comes about."""

    chain: tuple[Lane, ...]
    positions: tuple[Term, ...]
    assumed: _Pairs

    def floor(self, case: Case, x: Lane) -> float:
        found = case.of(x.node)
        if found.lo < 0 or found.minus_inf:
            return 0.0
        least = 1.0 if found.lo >= 1 else self._floor(case, x)
        return least if least >= dtypes.FORMATS[x.node.dtype].normal else 0.0

    def _floor(self, case: Case, x: Lane) -> float:
        if x.kind == "join" and (taken := case.resolved(x)) != x:
            return self.floor(case, taken)
        if x.kind == "add" and all(case.of(y.node).lo >= 0 for y in x.operands):
            return max(self.floor(case, y) for y in x.operands)
        if x.kind in ("mul", "convert"):
            # Rounding keeps a value above each power of two that it is above.
            return math.prod(self.floor(case, y) for y in x.operands)
        if x.kind in ("join", "select"):
            sides = case.branches(x) if x.kind == "select" else ((case, y) for y in x.operands)
            return min((self.floor(inner, side) for inner, side in sides), default=1.0)
        if x.kind == "reduce_sum":
            items = (x.item(i) for i in self.positions if i.hi < x.items)
            return max((self.floor(case, item) for item in items), default=0.0)
        if x.kind in ("state", "result"):
            return max(self._kept(case, x, y) for y in self.chain) or self._gained(case, x)
        if x.kind in EXPONENTIALS:
            halvings = _offset(case, x.operands[0]) * EXPONENTIALS[x.kind] / math.log(2)
            return 2.0 ** -math.ceil(halvings * 1.01) if halvings < 100 else 0.0
        return 0.0

    def _gained(self, case: Case, x: Lane) -> float:
        """What a loop adds in the iteration that attains the peak."""
        if x.kind != "result" or not _only_gains(case, x):
            return 0.0
        steps = map(x.step, self.positions)
        run = (after for _, after, runs in steps if runs is not None and case.context.proves(runs))
        return max((self.floor(case, after) for after in run), default=0.0)

    def _kept(self, case: Case, weight: Lane, peak: Lane) -> float:
        """What a loop keeps the weight above once its peak is finite, by induction."""
        if (weight.kind, *weight[1:]) != (peak.kind, *peak[1:]):
            return 0.0
        w, p = (x.node if x.kind == "state" else x.node.operands[0] for x in (weight, peak))
        if w.data is not p.data or w.type.shape != p.type.shape or w is p:
            return 0.0
        if (w, p) in self.assumed:
            return self.assumed[w, p] if weight.kind == "state" else 0.0
        before, inside = Case(w.operands[0].scope.context, case.of), Case(w.data.context, case.of)
        first = _floor(before, lane(w.operands[0]), lane(p.operands[0]), self.assumed)
        for least in (least for least in _FLOORS if least <= first):
            assumed = {**self.assumed, (w, p): least}
            if _floor(inside, lane(w.operands[1]), lane(p.operands[1]), assumed) >= least:
                return least
        return 0.0


def _only_gains(case: Case, result: Lane) -> bool:
    """Whether each step adds something that is not negative."""
    state = result.node.operands[0]
    following = lane(state.operands[1])
    return (
        following.kind == "add"
        and lane(state) in following.operands
        and all(case.of(x.node).lo >= 0 for x in following.operands)
    )


def _offset(case: Case, x: Lane) -> float:
    """How far an exponent can be from 0."""
    x = case.resolved(x)
    if x.kind == "sub":
        return case.fusing_error(x) if case.same(*x.operands) else math.inf
    if x.kind in ("convert", "neg"):
        return _offset(case, x.operands[0])
    if x.kind in ("mul", "div"):
        for a, b in (x.operands, x.operands[::-1])[: 2 if x.kind == "mul" else 1]:
            if (offset := _offset(case, a)) < math.inf:
                found = case.of(b.node)
                factor = found.size if x.kind == "mul" else 1 / found.tiny
                return offset and offset * factor
    return math.inf
