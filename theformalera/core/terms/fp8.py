"""Rounding to a float type of 8 bits. It is too coarse to be read as the identity."""

from __future__ import annotations

from fractions import Fraction

from theformalera import dtypes
from theformalera.core.terms import reals, values
from theformalera.core.terms.core import Term
from theformalera.core.terms.logic import TRUE, ite, not_
from theformalera.core.terms.values import Value

_E5M2_OVERFLOWS = values.real(61440)
"""Half-way from the largest value to the next that the type would have."""


def saturated(x: Value, dtype: str) -> Value:
    """The nearest value of the type, as Triton casts: an infinity gives the largest."""
    largest = reals.const(int(dtypes.FORMATS[dtype].largest))
    term = ite(x.minus_inf, reals.neg(largest), ite(x.plus_inf, largest, _nearest(x.term, dtype)))
    return Value(term, x.bad, dead=x.nan)


def overflowing(x: Value, dtype: str) -> Value:
    """As torch casts: past its range, e5m2 gives an infinity.

    There e4m3 saturates or is NaN, by torch's release. What matches the first matches both.
    """
    if dtype == "fp8e4m3":
        return saturated(x, dtype)
    if _unclamped(x.term, dtype)[1] == {-1, 1}:
        return x._replace(term=_nearest(x.term, dtype))
    low, high = (not_(values.less(y, _E5M2_OVERFLOWS).term) for y in (values.neg(x), x))
    return x._replace(term=_nearest(x.term, dtype), minus_inf=low, plus_inf=high)


def _nearest(term: Term, dtype: str) -> Term:
    form = dtypes.FORMATS[dtype]
    term = _unclamped(term, dtype)[0]
    if term.op == "const":
        return reals.const(Fraction(form.nearest(max(-form.largest, min(term.data, form.largest)))))
    if term.op == "ite":
        return ite(term.args[0], *(_nearest(branch, dtype) for branch in term.args[1:]))
    if term.op == "mul" and len(term.args) == 2 and term.args[0] is reals.MINUS_ONE:
        return reals.neg(_nearest(term.args[1], dtype))
    # Among reals, only the entries of an fp8 tensor have bounds, which are those of its type.
    held = term.data == dtype if term.op == "fn" else term.op == "app" and term.hi == form.largest
    return term if held else reals.function(dtype, term)


def _unclamped(term: Term, dtype: str) -> tuple[Term, set[int]]:
    """The term without the clamps that saturation repeats, and the sides that they limit."""
    if term.op == "mul" and len(term.args) == 2 and term.args[0] is reals.MINUS_ONE:
        inner, sides = _unclamped(term.args[1], dtype)
        return reals.neg(inner), {-side for side in sides}
    if term.op == "larger" and term.args[0] is term.args[2] is TRUE:
        largest = dtypes.FORMATS[dtype].largest
        for floor, other in (term.args[1::2], term.args[:0:-2]):
            if floor.op == "const" and floor.data <= -largest:
                inner, sides = _unclamped(other, dtype)
                return inner, sides | {-1} if floor.data == -largest else sides
    return term, set()
