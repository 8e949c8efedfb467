"""Shows that a kernel's value is the spec's: the same number, or the same infinity."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from theformalera.core.algebra.atoms import same_atom
from theformalera.core.algebra.cases import outside_binders
from theformalera.core.algebra.comparisons import plainer
from theformalera.core.algebra.decays import has_decay, in_closed_form
from theformalera.core.algebra.equality import Comparison
from theformalera.core.algebra.maxima import named_alike
from theformalera.core.algebra.normal import Normaliser, Split, is_total, on_data
from theformalera.core.algebra.orders import Orders, has_sort
from theformalera.core.algebra.polynomials import TooLarge
from theformalera.core.algebra.positions import Positions, has_rounds
from theformalera.core.algebra.throughout import throughout
from theformalera.core.solver.context import Context
from theformalera.core.solver.facts import is_count
from theformalera.core.terms import reals, values
from theformalera.core.terms.core import Sort, Term, subterms
from theformalera.core.terms.logic import FALSE, TRUE, all_of, any_of, not_
from theformalera.core.terms.rewrite import replacing
from theformalera.core.terms.values import Value
from theformalera.results import Reason


def against_spec(
    comparison: Comparison, context: Context, actual: Value, expected: Value
) -> Reason | None:
    """None if the value is the spec's, wherever the spec's is not NaN."""
    if has_sort(*actual, *expected):
        return _by_orders(comparison, context, actual, expected)
    first = has_rounds(actual.term, expected.term)
    if first and _by_positions(comparison, context, actual, expected):
        return None
    reason = _as_written(comparison, context, actual, expected)
    if reason is not None and not first and _orders(expected):
        return None if _by_positions(comparison, context, actual, expected) else reason
    return reason


def _by_orders(
    comparison: Comparison, context: Context, actual: Value, expected: Value
) -> Reason | None:
    """The same question, with each sorted row as a permutation of the row."""
    orders = Orders(context, *expected, *actual)
    values = expected.map(orders.named), actual.map(orders.named)
    known = orders.context.assume(*map(orders.named, context.facts))
    strip = partial(throughout, rule=orders.reduced)
    expected, actual = (value.map(partial(strip, known)) for value in values)
    positions = Positions(known, orders.leaders() if has_rounds(*expected, *actual) else ())
    if _by_positions(comparison, known, actual, expected, positions, strip):
        return None
    return _as_written(comparison, known, actual, expected)


def _orders(value: Value) -> bool:
    """Whether it takes a maximum, or compares the results of functions."""
    compared = (t for t in subterms(*value) if t.op in ("pos", "zero"))
    return any(t.op == "top" for t in subterms(*value)) or any(
        t.op in ("exp", "log", "pow") for t in subterms(*compared)
    )


def _by_positions(
    comparison: Comparison,
    context: Context,
    actual: Value,
    expected: Value,
    positions: Positions | None = None,
    strip: Callable[[Context, Term], Term] = plainer,
) -> bool:
    """The same question, with maxima as items at positions and with comparisons bare."""
    positions, attempt = positions or Positions(context), Comparison()
    expected, actual = expected.map(positions.named), actual.map(positions.named)
    facts = [positions.named(fact) for fact in context.facts if on_data(fact)]
    known = positions.context
    known = known.assume(*facts, *(plainer(known, fact) for fact in facts))
    bare = partial(strip, known)
    if _as_written(attempt, known, actual.map(bare), expected.map(bare)) is not None:
        return False
    comparison.approximations.update(attempt.approximations)
    return True


def _as_written(
    comparison: Comparison, context: Context, actual: Value, expected: Value
) -> Reason | None:
    if not context.proves(not_(any_of(actual.unusable, expected.unusable))):
        for sign in (-1, 1):
            wanted, missed = expected.at_infinity(sign), not_(actual.at_infinity(sign))
            if not context.proves(not_(wanted)) and not (
                _never(comparison, context.assume(wanted), missed, wanted)
                or _never(comparison, context, wanted)
            ):
                comparison.leads[all_of(wanted, missed)] = None
                return Reason.MISMATCH
        finite = not_(any_of(expected.dead, all_of(not_(expected.bad), expected.infinite)))
        context = context.assume(finite)
        if context.proves(FALSE):
            return None
        if not _never(comparison, context, expected.unusable):
            comparison.leads[expected.unusable] = None
            return Reason.INCOMPLETE
        operands = _signed_operands(expected.term)
        if not _never(comparison, context, actual.unusable, finite, operands):
            comparison.leads[actual.unusable] = None
            return Reason.UNDEFINED
    a, b = values.to_real(actual).term, values.to_real(expected).term
    normaliser = _knowing_sums(Normaliser(context, comparison.approximations))
    a = named_alike(comparison, normaliser, a, b)
    return (
        None if comparison.equal(normaliser, a, b) or _as_sums(context, a, b) else Reason.MISMATCH
    )


def _as_sums(context: Context, a: Term, b: Term) -> bool:
    """The same question, with decaying recurrences in closed form."""
    if not (has_decay(a) or has_decay(b)):
        return False
    closed, attempt = in_closed_form(context), Comparison()
    normaliser = Normaliser(context, attempt.approximations, by_prefixes=True)
    return attempt.equal(normaliser, closed(a), closed(b)) and not attempt.approximations


def _knowing_sums(normaliser: Normaliser) -> Normaliser:
    """Also assume the normal form of each branch taken on a sum, which is how values will have it.

    Side condition: all in the condition is defined everywhere, so that the two forms agree.
    """
    for fact in list(normaliser.context.facts):
        if on_data(fact) and any(t.op == "sum" for t in outside_binders(fact)) and is_total(fact):
            with suppress(Split, TooLarge):
                normaliser = normaliser.within(normaliser.condition(fact))
    return normaliser


def _never(
    comparison: Comparison,
    context: Context,
    flag: Term,
    given: Term = TRUE,
    operands: Sequence[Term] = (),
) -> bool:
    """Refute a flag. It may borrow from equal terms in `given`, which the context has assumed,
    and from the signs of `operands`, which must be usable.

    A comparison's normal form is wrong only where its own operand is unusable, and the flag is
    true there through the comparisons inside that operand.
    """
    if context.proves(not_(flag)):
        return True

    def by_form(inner: Normaliser) -> bool:
        known = all_of(inner.condition(given), *(_sign(t, inner.term(t)) for t in operands))
        goal, theirs = inner.condition(flag), _atoms(known)
        for atom in _atoms(goal):
            twins = (t for t in theirs if t is atom or same_atom(comparison, inner, atom, t, False))
            goal = replacing({atom: next(twins, atom)})(goal)
        return inner.context.assume(known).proves(not_(inner.condition(goal)), hard=True)

    compares = any(t.op in ("pos", "zero") or is_count(t) for t in outside_binders(flag))
    hidden = any(t.op == "exists" and "real" in t.names for t in outside_binders(flag))
    if hidden and context.proves(not_(flag), hard=True):
        return True
    borrowed = compares and comparison.in_each_case(Normaliser(context, {}), by_form)
    return borrowed or context.proves(not_(flag), hard=True)


def _signed_operands(term: Term) -> list[Term]:
    """What the term always takes a root, reciprocal or logarithm of, if that is never negative."""
    work, found = [term], []
    for item in work:
        if item.op in ("pow", "log") and -1 not in reals.signs_of(item.args[0]):
            found.append(item.args[0])
        if item.op in ("add", "mul", "pow", "log", "exp", "fn"):
            work += [arg for arg in item.args if arg not in work]
    return found


def _sign(raw: Term, normal: Term) -> Term:
    """What an operand's form says of its sign, which multiplying out a square would hide."""
    return (
        not_(reals.lt(normal, reals.ZERO)) if 0 in reals.signs_of(raw) else reals.positive(normal)
    )


def _atoms(condition: Term) -> list[Term]:
    return [
        t
        for t in outside_binders(condition)
        if t.op in ("sum", "top", "app") and t.sort is Sort.REAL
    ]
