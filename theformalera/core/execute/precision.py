"""Literals that their type cannot hold, and warnings about the usual ways of losing precision."""

from __future__ import annotations

from theformalera import dtypes
from theformalera.core.execute.machine import Machine
from theformalera.core.terms import reals, values
from theformalera.core.terms.core import Term
from theformalera.core.terms.logic import FALSE
from theformalera.core.terms.values import Value
from theformalera.core.triton import constants
from theformalera.core.triton.ir import Op, Type

_SHIFT = "subtract the maximum before exp"


def narrowed(machine: Machine, value: Value, op: Op) -> Value:
    """A literal too large for a type of 16 bits or more is an infinity there, and so is a mask."""
    dtype, term = dtypes.OF_IR.get(op.result_types[0].element), value.term
    if dtype == "fp16":
        value = value._replace(soft=FALSE)
    if dtype is None or term.op != "const" or not 0 < abs(term.data) < 1e308:
        return value
    form = dtypes.FORMATS[dtype]
    number = float(term.data)
    held = form.nearest(constants.in_bf16(number) if constants.is_bf16_literal(op) else number)
    if 0 < abs(held) <= form.largest:
        return value
    text = f"{number:g} {'overflows' if held else 'becomes 0'} in {dtype}"
    machine.warn("literal-lost-in-cast", f"{text}: compute this in a wider type")
    if not held or dtype in dtypes.FP8:
        return value
    machine.suspect(text)
    infinity = values.PLUS_INF if held > 0 else values.MINUS_INF
    return values.select(Value(value.unusable), value, infinity)


def check_accumulator(machine: Machine, kind: Type) -> None:
    if kind.element in ("f16", "bf16"):
        text = f"a sum accumulates in {dtypes.OF_IR[kind.element]}: accumulate in tl.float32"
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
