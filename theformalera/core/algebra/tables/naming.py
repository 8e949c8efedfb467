"""Replaces each sum, sort and scatter of integers in a term by a named function."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from theformalera.core.algebra.tables.functions import A, B, Order, Placement, Total
from theformalera.core.algebra.tables.integers import as_ratio, as_whole, has_table, is_integral
from theformalera.core.algebra.tables.modes import Unnamed
from theformalera.core.algebra.tables.permuting import unsorted
from theformalera.core.algebra.tables.shapes import (
    STEP,
    filled,
    holes,
    leads_up,
    parts,
    shape_of,
)
from theformalera.core.algebra.tables.totals import Totals
from theformalera.core.program.model import Program
from theformalera.core.program.steps import Argument, Launch, Scalar
from theformalera.core.program.tensors import Formula
from theformalera.core.solver.axioms import Axiom
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, ints, reals
from theformalera.core.terms.core import BINDERS, Index, Sort, Term, fresh, subterms
from theformalera.core.terms.logic import (
    TRUE,
    all_of,
    any_of,
    below,
    conjuncts,
    disjuncts,
    eq,
    implies,
    indicator,
    inside,
    ite,
    le,
    lt,
    not_,
)
from theformalera.core.terms.rewrite import assign, close, opened, rebuild, substitute

_NAMED = ("sum", "nth", "top", "exists")
Inverse = Callable[[Term, Index], Term]
"""Given a function's value and its other operands, what its first may be."""


class Tables(Unnamed):
    """The names of one proof. Their facts are added to the context, which has only the program's.

    `fixed` has the variables for which nothing is ever substituted. A term that is not
    `is_settled` has placeholders, and is left for when they have been replaced.
    """

    def __init__(
        self, context: Context, fixed: frozenset[Term], is_settled: Callable[[Term], bool]
    ) -> None:
        super().__init__()
        self._context, self._fixed, self._is_settled = context, fixed, is_settled
        self._totals = Totals(context, fixed)
        self._inverses: dict[str, Inverse] = {}
        self._orders: dict[tuple[Index, int], Order] = {}
        self._placements: dict[tuple[Term, Term, int], Placement | None] = {}
        self._bounded: set[tuple[Placement, Term]] = set()
        self._named: dict[Term, Term] = {}
        self._formulas: dict[Formula, Formula] = {}

    def restated(self, program: Program) -> list[Term]:
        """The program's facts with names, and the value of each size that a table gives."""
        sizes = dict.fromkeys(n for t in program.tensors.values() for n in t.shape if has_table(n))
        return [*map(self.named, program.facts), *(eq(n, self.named(n)) for n in sizes)]

    def launch(self, launch: Launch) -> Launch:
        def named(x: Argument) -> Argument:
            value = x.value if isinstance(x, Scalar) else None
            return Scalar(self.named(value)) if isinstance(value, Term) else x

        arguments = {name: named(x) for name, x in launch.arguments.items()}
        return replace(launch, grid=tuple(map(self.named, launch.grid)), arguments=arguments)

    def inverse(self, entry: Term, value: Term) -> Term | None:
        known = self._inverses.get(entry.data)
        return known(value, entry.args[1:]) if known else None

    def total(self, entry: Term) -> Total | None:
        return self._totals.by_name.get(entry.data) if entry.op == "app" else None

    def formula(self, formula: Formula, shape: Index) -> Formula:
        """An equal formula inside the shape, without the flags that are shown never to hold."""
        if formula not in self._formulas:
            self._formulas[formula] = self._formula(formula, shape)
        return self._formulas[formula]

    def _formula(self, formula: Formula, shape: Index) -> Formula:
        index = tuple(fresh("entry") for _ in shape)
        value = formula(index)
        named = value.map(self.named)
        if named == value:
            return formula
        context = self._context.assume(inside(index, shape))
        self._bound_places(shape, named.term)
        flags = (self._totals.tidied(context, flag) for flag in disjuncts(named.bad))
        kept = [f for f in flags if not (is_integral(f) and context.proves(not_(f), hard=True))]
        named = named._replace(bad=any_of(*kept))
        if named.term.sort is Sort.INT:
            named = named._replace(term=self._totals.tidied(context, named.term))
        return cache(lambda at: named.map(assign(index, at)))

    def named(self, term: Term) -> Term:
        """An equal term, wherever the program's facts hold."""
        if not has_table(term, _NAMED, True) or term.op == "opaque":
            return term
        if term not in self._named:
            self._named[term] = self._binder(term) if term.op in BINDERS else self._plain(term)
        return self._named[term]

    def _plain(self, term: Term) -> Term:
        new = rebuild(term, tuple(map(self.named, term.args)))
        if new.op == "floor" and new.args[0].op != "top" and (ratio := as_ratio(new.args[0])):
            return ratio[0] // ratio[1]
        if new.op in ("pos", "zero") and (ratio := as_ratio(new.args[0])):
            return lt(0, ratio[0]) if new.op == "pos" else eq(ratio[0], 0)
        return new

    def _binder(self, term: Term) -> Term:
        """Side condition, for a sort: it reads no state of a scan, which a name would freeze."""
        # A recurrence's state changes from step to step, though no variable shows it.
        is_steady = self._is_settled(term) and binders.PREVIOUS not in term.names
        is_simple = len(term.data) == 1 and is_steady
        adds = is_simple and term.op in ("sum", "exists")
        variables, args = opened(term)
        j, is_whole, found = variables[0], adds and is_integral(term), None
        args = tuple(map(self.named, self._flattened(term.op, j, args) if is_whole else args))
        args = unsorted(self._orders.values(), j, *args) if adds else args
        if adds and term.op == "exists":
            return self._exists(j, *args) if is_whole else binders.exists(j, *args)
        if is_whole and (body := as_whole(args[1])) is not None:
            found = self._sum(j, args[0], body)
        elif is_simple and term.op == "top" and is_integral(term):
            best = (
                None
                if (body := as_whole(args[1])) is None
                else self._totals.largest(j, args[0], body)
            )
            found = best and ite(*best, ints.ZERO)
        elif is_simple and term.op == "nth" and binders.PREVIOUS not in term.names:
            found = self._nth(j, *args)
        return close(term.op, variables, args) if found is None else reals.of_int(found)

    def _count(self, j: Term, guard: Term) -> tuple[Term, Term] | None:
        """A fixed `count` and `rest`, if the guard says `0 <= j < count` and `rest`."""
        own = [c for c in conjuncts(guard) if c.op == "ge" and c.free <= self._fixed | {j}]
        ends = binders.stretch(j, all_of(*own))
        if ends is None or ends[0] is not ints.ZERO:
            return None
        return ends[1], all_of(ends[2], *(c for c in conjuncts(guard) if c not in own))

    def _flattened(self, op: str, i: Term, args: Index) -> Index:
        """Two nested reductions over the dims of one tensor are one over its flat index.

        Side condition, for a floor between them: the inner one adds whole numbers.
        """
        guard, inner, is_floored = args[0], args[-1], False
        if op == "exists":
            inner = next((c for c in conjuncts(guard) if c.op == op), guard)
            guard = all_of(*(c for c in conjuncts(guard) if c is not inner))
        elif inner.op == "real" and inner.args[0].op == "floor":
            inner, is_floored = inner.args[0].args[0], True
        if inner.op != op or len(inner.data) != 1:
            return args
        (j,), (within, *body) = opened(inner)
        if is_floored and as_whole(body[0]) is None:
            return args
        rows, columns = binders.stretch(i, guard), self._count(j, within)
        entries = (t for t in subterms(within, *body) if t.op == "app")
        if not (rows and rows[0] is ints.ZERO and columns and columns[0].lo > 0):
            return args
        if not any({i, j} <= t.free for t in entries):
            return args
        change = assign((i, j), (i // columns[0], i % columns[0]))
        whole = all_of(below(i, rows[1] * columns[0]), change(all_of(rows[2], columns[1])))
        return self._flattened(op, i, (whole, *map(change, body)))

    def _exists(self, j: Term, claim: Term) -> Term:
        if found := self._placed(j, claim):
            return substitute(found[1], {j: found[0]})
        return binders.exists(j, self._totals.as_bounds(j, claim))

    def _sum(self, j: Term, guard: Term, body: Term) -> Term:
        while body.op == "ite" and body.args[2] is ints.ZERO:
            guard, body = all_of(guard, body.args[0]), body.args[1]
        guard, body = unsorted(self._orders.values(), j, guard, body)
        if found := self._placed(j, guard):
            return substitute(ite(found[1], body, ints.ZERO), {j: found[0]})
        if (at := self._totals.only(j, guard)) is not None:
            return substitute(ite(guard, body, ints.ZERO), {j: at})
        return self._totals.over(j, guard, body)

    def _placed(self, j: Term, guard: Term) -> tuple[Term, Term] | None:
        """The only `j` that can satisfy the guard, and the guard as it reads for that one."""
        whole = self._count(j, guard)
        for literal in conjuncts(whole[1]) if whole else ():
            if not whole or literal.op != "eq" or binders.bounds_on(j, literal):
                continue
            target, place = _sides(j, self._fixed, literal.args[0])
            if j not in place.free or target is ints.ZERO:
                continue
            (shape,), given = shape_of(j, self._fixed, place)
            if placement := self._placement(shape, whole[0], len(given)):
                source = placement.source(target, given)
                rest = (c for c in conjuncts(whole[1]) if c is not literal)
                return source, all_of(le(0, source), *rest)
        return None

    def _placement(self, shape: Term, count: Term, arity: int) -> Placement | None:
        key = shape, count, arity
        if key not in self._placements:
            a, b = (filled(shape, j, holes(arity)) for j in (A, B))
            apart = self._context.assume(le(0, A), lt(A, B), lt(B, count))
            is_one = count.hi > 1 and apart.proves(not_(eq(a, b)), hard=True)
            found = self._placements[key] = Placement(*key) if is_one else None
            if found:
                layered = not shape.names.isdisjoint({*self._totals.by_name, *self._inverses})
                self._context.define(found.facts(deep=layered))
                self._inverses |= {found.name: found.source, f"{found.name} source": found.place}
        return self._placements[key]

    def _bound_places(self, sizes: Index, entry: Term) -> None:
        """Show once that what is scattered stays inside, so that easy queries know it."""
        used = [p for p in self._placements.values() if p and f"{p.name} source" in entry.names]
        for placement, size in ((p, n) for p in used for n in sizes if n.free <= self._fixed):
            if (placement, size) not in self._bounded:
                self._bounded.add((placement, size))
                inner = self._context.assume(below(STEP, placement.count))
                if inner.proves(below(placement.shape, size), hard=True):
                    self._context.define(placement.within(size))

    def _nth(self, j: Term, guard: Term, key: Term, rank: Term, ties: Term) -> Term | None:
        ends = binders.stretch(j, guard)
        if ends is None or ends[0] is not ints.ZERO or ends[2] is not TRUE:
            return None
        whole, ties = as_whole(key), ints.const(max(ties.data, 0))
        rising = reals.neg(key) if whole is None else -whole
        shapes, given = shape_of(j, self._fixed, ends[1], rising, ties)
        if (shapes, len(given)) not in self._orders:
            order = self._orders[shapes, len(given)] = Order(shapes[0], len(given))
            self._inverses |= {order.name: order.rank, f"{order.name} rank": order.position}
            self._context.define([*order.facts(), *self._by_counts(order, shapes[1], ties)])
        return self._orders[shapes, len(given)].position(rank, given)

    def _by_counts(self, order: Order, key: Term, ties: Term) -> list[Axiom]:
        """A rank counts the lesser keys, and then some of the equal ones."""
        given, j = holes(order.arity), fresh("j")
        mine, other, theirs = (filled(key, i, given) for i in (A, B, j))
        if key.sort is Sort.REAL:
            return [order.in_order(reals.lt(mine, other))]
        found = [order.in_order(lt(mine, other))]
        if key.lo > -ints.INF:
            rank, count = order.rank(A, given), order.size(given)
            ahead = rank - self._sum(j, below(j, count), indicator(lt(theirs, mine)))
            rivals = below(j, A if ties is ints.ZERO else count)
            alike = self._sum(j, rivals, indicator(eq(theirs, mine)))
            fact = eq(ahead, alike) if ties is ints.ZERO else below(ahead, alike)
            found.append(Axiom((rank,), implies(below(A, count), fact), deep=True))
        return found


def _sides(j: Term, fixed: frozenset[Term], gap: Term) -> tuple[Term, Term]:
    """`target` and `place`, where `gap` is 0 just if they are equal."""
    steady = parts(gap, lambda atom: j in atom.free)[1]
    target = parts(steady, lambda atom: not atom.free <= fixed)[0]
    return (target, target - gap) if leads_up(target) else (-target, gap - target)
