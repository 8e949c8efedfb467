"""Warnings about rounding and overflow of floats, which a proof over the reals says nothing of."""

from __future__ import annotations

from theformalera.core.execute.machine import Machine
from theformalera.core.terms import reals
from theformalera.core.terms.core import Term
from theformalera.core.triton.ir import Op, Type

_NAMES = {"f16": "fp16", "bf16": "bf16", "f32": "fp32", "f8E4M3FN": "fp8e4m3", "f8E5M2": "fp8e5m2"}
_RANGES = {
    "f16": (2.0**-25, 65520.0),
    "bf16": (2.0**-134, 3.3961e38),
    "f32": (2.0**-150, 3.4028236e38),
    "f8E4M3FN": (2.0**-10, 464.0),
    "f8E5M2": (2.0**-17, 61440.0),
}
"""For each type: the sizes at which a number rounds to 0, and past its largest value."""
_SHIFT = "subtract the maximum before exp"


def check_literal(machine: Machine, term: Term, element: str) -> None:
    if term.op == "const" and term.data and element in _RANGES:
        tiny, huge = _RANGES[element]
        if not tiny < abs(term.data) < huge:
            becomes = "becomes 0" if abs(term.data) <= tiny else "overflows"
            text = f"{float(term.data):g} {becomes} in {_NAMES[element]}"
            machine.warn("literal-lost-in-cast", f"{text}: compute this in a wider type")


def check_accumulator(machine: Machine, kind: Type) -> None:
    if kind.element in ("f16", "bf16"):
        text = f"a sum accumulates in {_NAMES[kind.element]}: accumulate in tl.float32"
        machine.warn("low-precision-accumulator", text)


def check_dot(machine: Machine, op: Op) -> None:
    check_accumulator(machine, op.result_types[0])
    if op.operand_types[0].element == "f32" and op.attributes.get("inputPrecision") == 0:
        text = 'tl.dot on fp32 runs as TF32, with 10 bits of mantissa: pass input_precision="ieee"'
        machine.warn("tf32-dot", text)


def _restrained(term: Term) -> bool:
    """Whether an exponent looks bounded above: never positive, squashed, or less something."""
    if 1 not in reals.signs_of(term) or term.op in ("const", "fn"):
        return True
    if term.op == "ite":
        return all(map(_restrained, term.args[1:]))
    if term.op == "add":
        negated = (part.op == "mul" and part.args[0] is reals.MINUS_ONE for part in term.args)
        return any(negated) or all(map(_restrained, term.args))
    if term.op == "pow":
        return term.data < 0
    unknowns = [factor for factor in term.args if factor.names != {"real"}]
    return term.op == "mul" and all(map(_restrained, unknowns))


def _overflows(term: Term, through: tuple[str, ...]) -> bool:
    if term.op == "exp":
        return not _restrained(term.args[0])
    return term.op in through and any(_overflows(arg, through) for arg in term.args)


def check_summand(machine: Machine, term: Term) -> None:
    if _overflows(term, ("ite",)):
        machine.warn("unshifted-exp", f"a sum of exp of unbounded values can overflow: {_SHIFT}")


def check_quotient(machine: Machine, a: Term, b: Term) -> None:
    if _overflows(a, ("ite", "add", "mul")) and _overflows(b, ("ite", "add", "sum")):
        machine.warn("unshifted-exp", f"exp can overflow on both sides, giving NaN: {_SHIFT}")
