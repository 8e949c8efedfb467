"""Changes of variable that make a sum or a maximum run over the indices that its body reads.

A kernel sums over blocks and lanes, and a spec over elements. Each step here is a bijection of
the points that satisfy the guard, either by its form or because the solver shows it.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from theformalera.core.algebra.crossings import crossing, is_dealt
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, ints, reals
from theformalera.core.terms.core import Index, Sort, Term, fresh, subterms
from theformalera.core.terms.logic import all_of, below, conjuncts, eq, le, lt
from theformalera.core.terms.rewrite import replacing, substitution


@dataclass(frozen=True)
class Range:
    """A body, at each point of some unbounded variables that satisfies a guard."""

    variables: Index
    guard: Term
    body: Term

    def put(self, choice: dict[Term, Term], variables: Index) -> Range:
        change = substitution(choice)
        return Range(variables, change(self.guard), change(self.body))

    def without(self, variable: Term) -> Index:
        return tuple(v for v in self.variables if v is not variable)


def _indices(item: Range) -> list[Term]:
    """What the body reads at, in an order that equal bodies share. Else what the guard bounds."""
    visible = item.body.free | item.guard.free
    counts = item.body.free.isdisjoint(item.variables)
    tests = (c for c in conjuncts(item.guard) if "real" in c.names or (counts and c.names))
    found = [
        ((term.data if term.op == "app" else "~", n, index.poly.get((), 0), index.id), index)
        for term in subterms(item.body, *tests)
        if term.op in ("app", "real")
        for n, index in enumerate(term.args)
        if index.sort is Sort.INT
        if index.free <= visible and not index.free.isdisjoint(item.variables)
    ]
    indices = [index for _, index in sorted(found, key=lambda pair: pair[0])]
    if not indices and len(item.variables) > 1:
        for literal in conjuncts(item.guard):
            parts = literal.args[0].poly.items() if literal.op == "ge" else ()
            own = ints.from_poly({m: -c for m, c in parts if any(a in item.variables for a in m)})
            if len(own.poly) > 1 and own.poly[next(iter(own.poly))] > 0:
                indices.append(own)
    return list(dict.fromkeys(indices))


def _shift(item: Range, fixed: list[Term]) -> Range | None:
    """Make one index a variable: substitute `v - rest` for `v` in the index `v + rest`."""
    for index in _indices(item):
        for v in reversed([v for v in item.variables if v not in fixed]):
            linear = ints.coefficient_of(index, v) if v in index.free else None
            if linear and ints.value_of(linear[0]) in (1, -1):
                fixed.append(v)
                return item.put({v: linear[0] * (v - linear[1])}, item.variables)
    return None


def _unflatten(context: Context, item: Range, fixed: list[Term]) -> Range | None:
    """Substitute `d * q + r` for a flat index that is read only through `// d` and `% d`."""
    for atom in (t for t in subterms(*_indices(item), item.guard) if t.op == "mod"):
        flat, d = atom.args
        if not atom.free <= item.guard.free | item.body.free:  # it is inside another sum
            continue
        for v in (v for v in reversed(item.variables) if v not in fixed):
            linear = ints.coefficient_of(flat, v)
            read = flat // d in subterms(item.body) or item.body is reals.ONE
            both = read and d.free.isdisjoint(item.variables)
            if linear and linear[0] is ints.ONE and both and context.proves(lt(0, d)):
                q, r = fresh("q"), fresh("r")
                digits = replacing({atom: r, flat // d: q})
                named = Range(
                    (*item.without(v), q, r),
                    all_of(digits(item.guard), below(r, d)),
                    digits(item.body),
                )
                named = named.put({v: d * q + r - linear[1]}, named.variables)
                guard = all_of(*(_on_quotient(c, q, r, d) for c in conjuncts(named.guard)))
                return Range(named.variables, guard, named.body)
    return None


def _on_quotient(literal: Term, q: Term, r: Term, d: Term) -> Term:
    """A bound on `d * q + r` at a multiple of `d` is one on `q`. Side condition: `0 <= r < d`."""
    for sign in (1, -1) if literal.op == "ge" else ():
        rest = literal.args[0] - sign * (d * q + r) + (sign < 0)
        whole = ints.exact_quotient(rest, d) if rest.free.isdisjoint((q, r)) else None
        if whole is not None:
            return le(0, q + whole) if sign > 0 else lt(q, whole)
    return literal


def _unrotate(context: Context, item: Range, fixed: list[Term]) -> Range | None:
    """Make `(v + rest) % d` the variable. Side condition: the guard keeps `v` within `0..d-1`."""
    for atom in (t for index in _indices(item) for t in subterms(index) if t.op == "mod"):
        moved, d = atom.args
        for v in (v for v in item.variables if v in moved.free and v not in (*fixed, *d.free)):
            linear, w = ints.coefficient_of(moved, v), fresh("j")
            rename = replacing({atom: w})
            turned = linear and linear[0] is ints.ONE and v not in rename(item.body).free
            if linear and turned and context.assume(item.guard).proves(below(v, d)):
                named = Range((), all_of(rename(item.guard), below(w, d)), rename(item.body))
                return named.put({v: (w - linear[1]) % d}, (*item.without(v), w))
    return None


def _rescale(item: Range, fixed: list[Term]) -> Range | None:
    """Make the index `c * v + rest` a variable, which then runs over one residue of `c`."""
    for index in _indices(item):
        steps = {v: ints.coefficient_of(index, v) for v in item.variables if v not in fixed}
        rising = [(v, *linear) for v, linear in steps.items() if linear and linear[0].lo > 0]
        for v, c, rest in sorted(rising, key=lambda triple: triple[1].hi):
            if c.free.isdisjoint(item.variables):
                j = fresh("j")
                named = Range(item.variables, item.guard, replacing({index: j})(item.body))
                moved = named.put({v: (j - rest) // c}, (*item.without(v), j))
                fixed.append(j)
                return Range(
                    moved.variables, all_of(moved.guard, eq((j - rest) % c, 0)), moved.body
                )
    return None


def _candidates(item: Range) -> list[tuple[Term, Term, bool]]:
    """Each variable with a value that a bound suggests, and whether an equation gives it outright.

    Equations come first, then the finest steps: a split before the rounds that repeat it.
    """
    found = []
    for v, literal in itertools.product(reversed(item.variables), conjuncts(item.guard)):
        bounds = binders.bounds_on(v, literal) if v in literal.free else None
        linear = ints.coefficient_of(literal.args[0], v) if bounds and bounds[1] else None
        if bounds and linear:
            value, size = bounds[1][0], max(abs(linear[0].lo), abs(linear[0].hi))
            if literal.op == "eq" or (value.op != "const" and len(item.variables) > 1):
                outright = literal.op == "eq" and size == 1
                found.append(((literal.op != "eq", size), (v, value, outright)))
        # Equal entries of a table whose entries are distinct have equal indices.
        entries = literal.args[0].args if literal.op == "eq" else ()
        if len(entries) == 2 and all(e.op == "app" and e.data == entries[0].data for e in entries):
            pairs = (
                pair
                for x, y in zip(*(e.args for e in entries), strict=True)
                for pair in ((x, y), (y, x))
            )
            found += [((False, 0), (v, y, False)) for x, y in pairs if x is v and v not in y.free]
    ranked = [candidate for _, candidate in sorted(found, key=lambda pair: pair[0])]
    # A loop that starts at the larger of two places has its block bounded from each of them.
    for v in item.variables:
        others = frozenset(item.without(v))
        ends = [end for w, end, _ in ranked if w is v and not others.isdisjoint(end.free)]
        if len(ends) == 2:
            ranked.append((v, ints.minimum(*ends), False))
    return ranked


def eliminate(
    context: Context,
    item: Range,
    fixed: Index = (),
    by_equation: bool = False,
    enclosing: frozenset[Term] = frozenset(),
) -> Range | None:
    """Drop a variable whose value the guard determines, as a block's is by an index in it."""
    for v, value, outright in _candidates(item):
        # An index is given up only for a finer one, as a scale's is for its weight's.
        coarser = not value.free.isdisjoint(fixed) and any(t.op == "div" for t in subterms(value))
        coarser |= value.free.isdisjoint(item.variables)
        coarser |= any(t.op == "app" and v in t.free for t in subterms(item.guard))
        hopeful = (
            not by_equation and (v not in fixed or coarser) and value.free.isdisjoint(enclosing)
        )
        if outright or (hopeful and context.assume(item.guard).proves(eq(v, value))):
            return item.put({v: value}, item.without(v))
    return None


def _undeal(context: Context, item: Range) -> Range | None:
    """Drop a variable that only says in whose share of a range each point is."""
    unread = [v for v in item.variables if v not in item.body.free]
    for v in (v for v in unread if is_dealt(v, item.guard)):
        if (guard := crossing(context, v, item.guard, exactly=True)) is not None:
            return Range(item.without(v), guard, item.body)
    return None


def _is_tighter(a: Term, b: Term) -> bool:
    """Whether a bound implies another that differs from it only by a constant."""
    return a.op == "ge" and (ints.value_of(b.args[0] - a.args[0]) or 0) > 0


def pruned(context: Context, item: Range) -> Range:
    """Drop what is left of the bounds on blocks, where the rest of the guard implies it."""
    kept = list(conjuncts(item.guard))
    for literal in list(kept):
        others = [c for c in kept if c is not literal]
        inner = (t for t in subterms(literal) if not t.free.isdisjoint(item.variables))
        if any(t.op in ("div", "mod") for t in inner):
            kept = others if context.assume(*others).proves(literal) else kept
        elif literal.op == "ge" and any(_is_tighter(c, literal) for c in others):
            kept = others
        elif len(literal.free) == 1 and literal.op == "ge":  # the end of a single tile, say
            kept = others if Context(others).plainly(literal) else kept
    return Range(item.variables, all_of(*kept), item.body)


def solved(context: Context, item: Range) -> Range:
    """Drop the variables that equations in the guard determine, and those that then follow."""
    count = len(item.variables)
    while smaller := eliminate(context, item, by_equation=len(item.variables) == count):
        item = smaller
    return item


def canonical(context: Context, item: Range, enclosing: frozenset[Term] = frozenset()) -> Range:
    """Return an equal range whose variables are indices, in their order, where that can be done.

    What depends on an `enclosing` sum's variables is left for when the two sums are merged.
    """
    fixed: list[Term] = []
    for _ in range(4 * len(item.variables) + 4):
        changed = (
            _shift(item, fixed)
            or eliminate(context, item, tuple(fixed), enclosing=enclosing)
            or _unflatten(context, item, fixed)
            or _unrotate(context, item, fixed)
            or _undeal(context, item)
            or (_rescale(item, fixed) if item.body.free.isdisjoint(enclosing) else None)
        )
        if changed is None:
            break
        item = changed
    order = dict.fromkeys((*(v for v in fixed if v in item.variables), *item.variables))
    return pruned(context, Range(tuple(order), item.guard, item.body))
