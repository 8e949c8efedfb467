"""Ways to take a term apart when its normal form is not 0: by its choices, or term by term."""

from __future__ import annotations

from theformalera.core.algebra import sums
from theformalera.core.algebra.indices import Range
from theformalera.core.algebra.normal import Normaliser, is_running, wins
from theformalera.core.terms import ints, reals
from theformalera.core.terms.core import BINDERS, Sort, Term
from theformalera.core.terms.logic import FALSE, all_of, any_of, ite, le, not_
from theformalera.core.terms.rewrite import close, replacing

_SHORT = 16


def outside_binders(term: Term) -> list[Term]:
    found = {term: None}
    work = [term]
    for item in work:
        for arg in () if item.op in (*BINDERS, "opaque") else item.args:
            if arg not in found:
                found[arg] = None
                work.append(arg)
    return work


def data_choice(term: Term, running: bool = False) -> tuple[Term, Term, Term, Term] | None:
    """An innermost conditional or maximum of two: its condition, itself and its two values."""
    for atom in sorted(outside_binders(term), key=lambda t: t.id):
        if atom.op == "ite" and atom.sort is Sort.REAL:
            return atom.args[0], atom, atom.args[1], atom.args[2]
        if atom.op == "larger" and (running or not is_running(atom)):
            has_a, a, has_b, b = atom.args
            return (
                all_of(has_a, any_of(not_(has_b), _beats(a, b))),
                atom,
                a,
                ite(has_b, b, reals.ZERO),
            )
    return None


def _beats(a: Term, b: Term) -> Term:
    try:
        return wins(a, b)
    except KeyError:  # inside an atom that was not normalised
        return reals.lt(b, a)


def _extent(normaliser: Normaliser, item: Range, most: int = _SHORT) -> tuple[Term, int]:
    """Where the first variable starts, and how many values it may take. 0 stands for too many."""
    ends = sums.interval(normaliser, item)
    if ends is None:
        return ints.ZERO, 0
    if (count := ints.value_of(ends[1] - ends[0] + 1)) is not None and _SHORT < count <= most:
        return ends[0], count
    fits = (
        n for n in range(1, _SHORT + 1) if normaliser.context.plainly(le(ends[1], ends[0] + n - 1))
    )
    return ends[0], next(fits, 0)


def _without_taps(normaliser: Normaliser, item: Range, keep: int) -> Term:
    """A sum as sums over `keep` variables, as far as the others are short. The last go first."""
    for v in reversed(item.variables if len(item.variables) > keep else ()):
        start, count = _extent(normaliser, Range((v, *item.without(v)), item.guard, item.body))
        if count:
            points = (item.put({v: start + n}, item.without(v)) for n in range(count))
            return reals.add(*(_without_taps(normaliser, point, keep) for point in points))
    return close("sum", item.variables, (item.guard, item.body))


def unrolled_alike(normaliser: Normaliser, term: Term) -> Term:
    """Where many small sums face one over more variables, as an unrolled kernel's taps do."""
    atoms = [atom for atom in outside_binders(term) if atom.op == "sum"]
    least = min((len(atom.data) for atom in atoms), default=0)
    wide = [atom for atom in atoms if len(atom.data) > least]
    if len(atoms) < len(wide) * 3 or not wide:
        return term
    opened = {atom: sums.open_range(normaliser, atom) for atom in wide}
    changes = {atom: _without_taps(normaliser, item, least) for atom, item in opened.items()}
    return replacing({atom: new for atom, new in changes.items() if new.op != "sum"})(term)


def written_out(normaliser: Normaliser, term: Term, parts: int) -> Term:
    """Write out each sum or maximum over few values, or no more than the term has `parts`."""
    changes = {}
    for atom in outside_binders(term):
        if atom.op not in ("sum", "top"):
            continue
        item = sums.open_range(normaliser, atom)
        (start, count), rest = _extent(normaliser, item, parts), item.variables[1:]
        points = [item.put({item.variables[0]: start + n}, rest) for n in range(count)]
        if points and atom.op == "sum":
            each = (
                close("sum", rest, (p.guard, p.body)) if rest else ite(p.guard, p.body, reals.ZERO)
                for p in points
            )
            changes[atom] = reals.add(*each)
        elif points and not rest:
            seen, best = FALSE, reals.ZERO
            for p in points:
                seen, best = any_of(seen, p.guard), reals.larger(seen, best, p.guard, p.body)
            changes[atom] = best
    return replacing(changes)(term) if changes else term
