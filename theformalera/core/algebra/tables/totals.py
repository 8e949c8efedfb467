"""Writes a sum of integers by running totals, and finds what more is true of each total."""

from __future__ import annotations

from collections.abc import Iterator

from theformalera.core.algebra.tables.functions import A, B, Total
from theformalera.core.algebra.tables.shapes import STEP, holes, leads_up, parts, shape_of
from theformalera.core.solver.axioms import Axiom
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, ints, reals
from theformalera.core.terms.core import BINDERS, Index, Term, fresh, subterms
from theformalera.core.terms.logic import (
    FALSE,
    TRUE,
    all_of,
    any_of,
    below,
    conjuncts,
    eq,
    implies,
    indicator,
    ite,
    le,
    lt,
    not_,
)
from theformalera.core.terms.rewrite import rebuild, replacing, substitute

_MOST_CUTS = 6


class Totals:
    def __init__(self, context: Context, fixed: frozenset[Term]) -> None:
        self._context, self._fixed = context, fixed
        self.by_name: dict[str, Total] = {}
        self._by_shape: dict[tuple[Term, int], Total] = {}
        self._runs: dict[tuple[Total, Term | None], int | None] = {}

    def over(self, j: Term, guard: Term, body: Term, cuts: int = _MOST_CUTS) -> Term:
        """An integer that equals the sum, wherever the program's facts hold."""
        if guard is FALSE or body is ints.ZERO:
            return ints.ZERO
        if outside := [c for c in conjuncts(guard) if j not in c.free]:
            inside = all_of(*(c for c in conjuncts(guard) if j in c.free))
            return ite(all_of(*outside), self.over(j, inside, body, cuts), ints.ZERO)
        for literal in conjuncts(guard):
            if literal.op == "eq" and (point := binders.bounds_on(j, literal)):
                return substitute(ite(guard, body, ints.ZERO), {j: point[0][0]})
        ends = binders.stretch(j, guard)
        if ends is None or ends[0].lo == -ints.INF:
            return reals.floor(binders.sum_over(j, guard, reals.of_int(body)))
        start, stop, rest = ends
        if start.lo < 0:
            guard, body = (substitute(t, {j: j + int(start.lo)}) for t in (guard, body))
            return self.over(j, guard, body, cuts)
        within = all_of(*(c for c in conjuncts(guard) if c not in conjuncts(rest)))
        item = self.tidied(self._context.assume(within), ite(rest, body, ints.ZERO))
        if (whole := self._telescoped(j, within, item)) is not None:
            first, last = (substitute(whole, {j: end}) for end in (start, stop))
            return ite(lt(start, stop), last - first, ints.ZERO)
        if (shift := _shift(j, item)) is not ints.ZERO and (start + shift).lo >= 0:
            guard, body = (substitute(t, {j: j - shift}) for t in (within, item))
            return self.over(j, guard, body, cuts)
        if cuts and (cut := _cut(j, item)) is not None:
            yes, no = (replacing({cut: answer})(item) for answer in (TRUE, FALSE))
            there, others = (yes - no, TRUE) if cut.op == "eq" else (yes, not_(cut))
            sides = (all_of(within, cut), there), (all_of(within, others), no)
            return ints.total([self.over(j, *side, cuts - 1) for side in sides])
        total = ints.ZERO
        for monomial, c in self._linear(j, item).poly.items():
            moving = ints.product([atom for atom in monomial if j in atom.free])
            steady = ints.product([atom for atom in monomial if j not in atom.free])
            total += c * steady * self._stretch(j, moving, start, stop)
        return total

    def tidied(self, context: Context, term: Term) -> Term:
        """Without the choices that the hypotheses decide, and those whose sides agree."""
        if term.op in BINDERS or not any(t.op in ("ite", "min", "max") for t in subterms(term)):
            return term
        term = rebuild(term, tuple(self.tidied(context, arg) for arg in term.args))
        if term.op in ("min", "max"):
            for a, b in (term.args, term.args[::-1]):
                if context.plainly(le(a, b)):
                    return a if term.op == "min" else b
        if term.op == "ite" and term.sort is ints.ZERO.sort:
            c, yes, no = term.args
            for when, side, other in ((c, yes, no), (not_(c), no, yes)):
                is_start = other is ints.ZERO and not side.names.isdisjoint(self.by_name)
                if context.plainly(when) or (is_start and context.proves(eq(term, side))):
                    return side
        return term

    def _telescoped(self, j: Term, within: Term, item: Term) -> Term | None:
        """A function of `j` that each item is shown to be the step of, as a block's count is."""
        ends = [t for t in subterms(item) if t.op == "app" and t.data in self.by_name]
        moving = [t for t in ends if j in t.args[0].free and t.free <= item.free]
        for end in moving if len(moving) == 2 and moving[0].data == moving[1].data else ():
            before = substitute(end, {j: j - 1})
            if self._context.assume(within).proves(eq(item, end - before)):
                return before
        return None

    def _linear(self, j: Term, item: Term) -> Term:
        """The same for `j >= 0`, in the atoms that other spellings of it would have."""

        def stepped(term: Term) -> Term:
            total = self.by_name.get(term.data) if term.op == "app" else None
            if total and term.args[0] is j + 1:
                return total.at(j, term.args[1:]) + total.item(j, term.args[1:])
            if term.op in ("poly", "div", "mod"):
                return rebuild(term, tuple(map(stepped, term.args)))
            return term

        def plain(atom: Term) -> Term:
            if j not in atom.free:
                return atom
            if atom.op == "mod" and atom.args[1].op == "const":
                a, d = atom.args
                return spelled(a - d * (a // d))
            if atom.op == "div" and atom.args[1].op == "const" and not leads_up(atom.args[0]):
                a, d = atom.args
                return -((d - 1 - a) // d)
            if atom.op == "ite" and all(j not in side.free for side in atom.args[1:]):
                c, yes, no = atom.args
                return no + (yes - no) * indicator(c)
            return atom

        def spelled(term: Term) -> Term:
            return rebuild(term, tuple(map(plain, term.args))) if term.op == "poly" else plain(term)

        return spelled(stepped(item))

    def _stretch(self, j: Term, item: Term, start: Term, stop: Term) -> Term:
        """Side condition: `start` is not negative."""
        if item is ints.ONE:
            return ints.maximum(0, stop - start)
        whole = self._prefix(j, item, stop)
        if start is ints.ZERO:
            return whole
        return ite(le(start, stop), whole - self._prefix(j, item, start), ints.ZERO)

    def _prefix(self, j: Term, item: Term, stop: Term) -> Term:
        if (test := _test_in(item)) is None:
            total, given = self._total(j, item, stop)
            if stop.poly.get(()) == 1 and stop.lo > 0 and not stop.free <= self._fixed:
                return total.at(stop - 1, given) + total.item(stop - 1, given)
            return total.at(stop, given)
        count, first = self._passing(j, test, stop)
        moving, steady = parts(test.args[0], lambda atom: j in atom.free)
        key = moving if leads_up(moving) else -moving
        if test.op == "ge" and first is None and key.lo > -ints.INF:
            under = self.count_below(j, key, -steady if key is moving else steady + 1, stop)
            return ints.maximum(0, stop) - under if key is moving else under
        return count

    def _passing(self, j: Term, test: Term, stop: Term) -> tuple[Term, int | None]:
        """How many pass a comparison, and whether the first does, if they are two runs.

        What they are compared with is always a hole, so that all such counts are one function.
        """
        (moving, steady), bar = parts(test.args[0], lambda atom: j in atom.free), fresh("bar")
        if test.op == "eq" and not leads_up(moving):
            moving, steady = -moving, -steady
        total, given = self._total(j, indicator(rebuild(test, (moving + bar,))), stop)
        count = total.at(stop, tuple(substitute(t, {bar: steady}) for t in given))
        return count, self._runs[total, self._limit(stop)]

    def as_bounds(self, j: Term, guard: Term) -> Term:
        """The guard, with a bound on `j` for each test that holds of only the first or the last."""
        own = (c for c in conjuncts(guard) if c.free <= self._fixed | {j})
        ends = binders.stretch(j, all_of(*own))
        if ends is None or ends[0] is not ints.ZERO:
            return guard

        def bound(test: Term) -> Term:
            if test.op != "ge" or j not in test.free or binders.bounds_on(j, test):
                return test
            count, first = self._passing(j, test, ends[1])
            return test if first is None else lt(j, count) if first else le(ends[1] - count, j)

        return all_of(*map(bound, conjuncts(guard)))

    def largest(
        self, j: Term, guard: Term, body: Term, cuts: int = _MOST_CUTS
    ) -> tuple[Term, Term] | None:
        """Whether there is an item, and the largest, if each stretch of them is a straight line."""
        tests = (t for t in subterms(body) if t.op == "ge" and j in t.free <= body.free)
        if guard is not FALSE and cuts and (cut := next(tests, None)) is not None:
            ways = ((cut, TRUE), (not_(cut), FALSE))
            sides = [(all_of(guard, c), replacing({cut: answer})(body)) for c, answer in ways]
            a, b = (self.largest(j, *side, cuts - 1) for side in sides)
            if a is None or b is None:
                return None
            return any_of(a[0], b[0]), ite(a[0], ite(b[0], ints.maximum(a[1], b[1]), a[1]), b[1])
        line = ints.coefficient_of(body, j)
        if guard is FALSE or line is None or line[0].op != "const":
            return (FALSE, ints.ZERO) if guard is FALSE else None
        ends = binders.stretch(j, self.as_bounds(j, guard))
        if ends is None or j in ends[2].free:
            return None
        at = ends[1] - 1 if line[0].data > 0 else ends[0]
        return all_of(ends[2], lt(*ends[:2])), substitute(body, {j: at})

    def only(self, j: Term, guard: Term) -> Term | None:
        """The one `j` that may lie between two tests, as a tile does between two offsets."""
        if sum(c.op == "ge" and bool(c.names) and j in c.free for c in conjuncts(guard)) < 2:
            return None
        ends = binders.stretch(j, self.as_bounds(j, guard))
        return ends[0] if ends and self._context.proves(le(ends[1], ends[0] + 1), True) else None

    def count_below(self, j: Term, key: Term, bar: Term, stop: Term) -> Term:
        """How many keys are less than `bar`, as a total of the counts of each value.

        Side condition: the key has a least value.
        """
        value, least = fresh("value"), min(int(key.lo), 0)
        count = self.over(j, below(j, stop), indicator(eq(key, value + least)))
        return self.over(value, below(value, bar - least), count)

    def _limit(self, stop: Term) -> Term | None:
        sides = stop.args if stop.op == "min" else (stop,)
        return next((side for side in sides if side.free <= self._fixed), None)

    def _total(self, j: Term, item: Term, stop: Term) -> tuple[Total, Index]:
        (shape,), given = shape_of(j, self._fixed, item)
        key = shape, len(given)
        if key not in self._by_shape:
            total = self._by_shape[key] = Total(*key, self._fixed)
            self.by_name[total.name] = total
            self._context.define([*total.facts(), *self._by_form(total)])
        total, limit = self._by_shape[key], self._limit(stop)
        if (total, limit) not in self._runs:
            self._runs[total, limit] = self._by_solver(total, limit)
        return total, given

    def _by_solver(self, total: Total, limit: Term | None) -> int | None:
        """Add what is shown of the items below a limit. If they are two runs, give the first's."""
        inside = self._context.assume(le(0, STEP), TRUE if limit is None else lt(STEP, limit))
        if total.shape.lo < 0 and inside.proves(le(0, total.shape), hard=True):
            self._context.define(total.growth(TRUE if limit is None else le(B, limit)))
        test = _test_in(total.shape)
        if test is None or test.op != "ge":
            return None
        later, earlier = total.item(STEP), total.item(STEP - 1)
        for first, goal in ((1, le(later, earlier)), (0, le(earlier, later))):
            if inside.assume(lt(0, STEP)).proves(goal, hard=True):
                self._context.define([total.threshold(first, A if limit is None else limit)])
                return first
        return None

    def _by_form(self, total: Total) -> Iterator[Axiom]:
        shape, j = total.shape, fresh("j")
        if shape.lo >= 0:
            yield from total.growth(TRUE)
        if total.counts and shape.names.isdisjoint(self.by_name):
            yield total.witnesses(both=shape.args[0].op != "eq")
        if shape.op == "div" and shape.args[1].op == "const":
            # Each quotient is short of its dividend by less than the divisor.
            (a, d), item = shape.args, total.item(j)
            extra = a.poly.get((), 0)
            inner = self.over(j, below(j, A), substitute(a - extra, {STEP: j}))
            lost = inner + extra * A - d * total.at(A)
            shrinks = self._context.plainly(le(item, substitute(a - extra, {STEP: j})))
            least = le(total.at(A), inner) if shrinks else TRUE
            yield total.fact(implies(le(0, A), all_of(le(0, lost), le(lost, (d - 1) * A), least)))
        yield from self._as_a_histogram(total)

    def _as_a_histogram(self, total: Total) -> Iterator[Axiom]:
        """If each item counts the keys of one value, the total counts those of a range of values.

        Side condition: nothing in the count but that value changes from item to item.
        """
        count = self.by_name.get(total.shape.data) if total.shape.op == "app" else None
        test = _test_in(count.shape) if count else None
        size, *given = total.shape.args or (STEP,)
        if count is None or test is None or test.op != "eq" or STEP in size.free:
            return
        j = fresh("j")
        gap = replacing(dict(zip(holes(count.arity), given, strict=True)))(
            substitute(test.args[0], {STEP: j})
        )
        linear = ints.coefficient_of(gap, STEP)
        if linear is None or ints.value_of(linear[0]) not in (1, -1):
            return
        key, found, size = -linear[0] * linear[1], total.at(A), ints.maximum(0, size)
        yield total.fact(le(found, size), deep=False)
        stray = binders.exists(j, all_of(below(j, size), not_(below(key, A))))
        onward = implies(le(0, A), le(found + total.item(A), size))
        yield total.fact(onward)
        yield total.fact(implies(lt(found, size), stray), rare=True)
        if key.lo >= 0 and key.hi < ints.INF:
            end = total.at(ints.const(int(key.hi) + 1))
            yield Axiom((total.segment(A, total.given),), eq(end, size), deep=True)


def _test_in(item: Term) -> Term | None:
    """The comparison, if an item only counts where one holds."""
    counts = item.op == "ite" and item.args[1:] == (ints.ONE, ints.ZERO)
    return item.args[0] if counts and item.args[0].op in ("eq", "ge") else None


def _shift(j: Term, item: Term) -> Term:
    """Where a block starts, if the item reads tensors only at that place plus `j`."""
    indices = {i for t in subterms(item) if t.op == "app" for i in t.args if j in i.free}
    shift = indices.pop() - j if len(indices) == 1 else ints.ZERO
    return shift if shift.free and j not in shift.free and shift.free <= item.free else ints.ZERO


def _cut(j: Term, item: Term) -> Term | None:
    """A test in the item that only bounds the variable, as a mask does."""
    tests = (t for t in subterms(item) if t.op in ("eq", "ge") and j in t.free <= item.free)
    return next((test for test in tests if binders.bounds_on(j, test)), None)
