"""Adding a large constant and taking it off again, which rounds: `(x + 1.5 * 2**23) - 1.5 * 2**23`.

Over the reals that is `x`, which is not what any machine gives.
"""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cache

from theformalera import dtypes
from theformalera.core.execute.machine import Machine
from theformalera.core.terms import functions, reals
from theformalera.core.terms.core import Term
from theformalera.core.terms.logic import all_of, any_of, not_
from theformalera.core.terms.values import Value
from theformalera.core.triton.ir import Op, walk

_LEAST_OFFSET = 64
_COARSE_STEP = 2.0**-10
"""An offset counts as large if it is at least the first, and floats near it are this far apart."""
_MOST_OFFSETS = 16
_SUMS = ("arith.addf", "arith.subf")


def rounded(machine: Machine, op: Op, total: Value) -> Value:
    """The result of an addition or subtraction whose value over the reals is `total`.

    Side conditions for the exact rounding: both steps are in one type, the first sum stays between
    two neighbouring powers of two, and the offset is an even number of steps.
    """
    form = dtypes.FORMATS[dtypes.OF_IR[op.result_types[0].element]]
    large = [
        c
        for c in _offsets(total.term)
        if abs(c) >= _LEAST_OFFSET and form.step(float(c)) >= _COARSE_STEP
    ]
    if not large or abs(sum(large, Fraction())) * _LEAST_OFFSET > max(large):
        return total
    if len(large) == 2 and (parts := _split(total.term)) and _follows_a_sum(machine, op):
        x, offset, rest = parts
        step = Fraction(form.step(float(offset)))
        least = step * 2 ** (form.digits - 1)
        size = reals.mul(
            reals.const(int(math.copysign(1, offset))), reals.add(x, reals.const(offset))
        )
        inside = all_of(reals.le(reals.const(least), size), reals.le(size, reals.const(2 * least)))
        if offset / step % 2 == 0 and (
            machine.probing or machine.context.proves(any_of(total.unusable, inside), hard=True)
        ):
            if not (x.op == "real" and step <= 1):
                steps = functions.round_half_even(Value(reals.mul(reals.const(1 / step), x)))
                x = reals.mul(reals.const(step), steps.term)
            return Value(reals.add(x, reals.const(offset + rest)), total.unusable)
    message = f"adding {float(max(large)):g} to a float and taking it off again may round it"
    machine.suspect(message, not_(total.unusable), surely=True)
    return total


@cache
def _offsets(term: Term) -> list[Fraction]:
    """The largest constants in a sum of sums."""
    if term.op == "mul" and len(term.args) == 2 and term.args[0].op == "const":
        return [term.args[0].data * c for c in _offsets(term.args[1])]
    if term.op == "add":
        found = (c for part in term.args for c in _offsets(part))
        return sorted(found, key=abs)[-_MOST_OFFSETS:]
    return [term.data] if term.op == "const" else []


def _split(term: Term) -> tuple[Term, Fraction, Fraction] | None:
    """Read `(x + a) + b`, for constants `a` and `b`."""
    if term.op == "add" and len(term.args) == 2 and term.args[1].op == "const":
        inner = term.args[0]
        if inner.op == "add" and len(inner.args) == 2 and inner.args[1].op == "const":
            return inner.args[0], inner.args[1].data, term.args[1].data
    return None


def _follows_a_sum(machine: Machine, op: Op) -> bool:
    """Whether an operand comes straight from an addition of its function, and so in its type."""
    bodies = ([*walk(body)] for body in machine.module.functions.values())
    ops = next(body for body in bodies if op in body)
    sources = [[o.name in _SUMS for o in ops if name in o.results] for name in op.operands]
    return any(found and all(found) for found in sources)
