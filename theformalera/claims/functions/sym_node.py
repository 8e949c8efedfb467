"""A term as torch's C++ sees it: the protocol behind `torch.SymInt`."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from theformalera.core.terms import logic
from theformalera.core.terms.core import Sort, Term
from theformalera.nodes.expressions import FUNCTIONS, arithmetic, as_term, compare

if TYPE_CHECKING:
    from theformalera.claims.functions.numbers import Numbers


def _lifted(apply: Callable[..., Any]) -> Callable[..., SymNode]:
    return lambda *nodes: nodes[0].wrap_int(apply(*(node.term for node in nodes)))


def _arithmetic(op: type) -> Callable[..., SymNode]:
    return _lifted(lambda a, b: arithmetic(op, a, b))


def _comparison(op: type) -> Callable[..., SymNode]:
    return _lifted(lambda a, b: compare(op, a, b))


class SymNode:
    def __init__(self, term: Term, numbers: Numbers) -> None:
        self.term, self.numbers = term, numbers

    def wrap_int(self, value: Any) -> SymNode:
        return SymNode(as_term(value), self.numbers)

    wrap_float = wrap_bool = wrap_int
    add, sub, mul, mod = map(_arithmetic, (ast.Add, ast.Sub, ast.Mult, ast.Mod))
    floordiv = int_floordiv = _arithmetic(ast.FloorDiv)
    truediv = float_truediv = int_truediv = _arithmetic(ast.Div)
    pow = float_pow = pow_by_natural = _arithmetic(ast.Pow)
    eq, ne, lt, le = map(_comparison, (ast.Eq, ast.NotEq, ast.Lt, ast.LtE))
    gt, ge = map(_comparison, (ast.Gt, ast.GtE))
    sym_min, sym_max = _lifted(FUNCTIONS["min"]), _lifted(FUNCTIONS["max"])
    sym_and, sym_or, sym_not = _lifted(logic.all_of), _lifted(logic.any_of), _lifted(logic.not_)
    sym_ite, clone = _lifted(logic.ite), _lifted(lambda a: a)
    neg = _lifted(lambda a: arithmetic(ast.Mult, a, -1))
    sym_float = _lifted(lambda a: arithmetic(ast.Mult, a, 1.0))

    def is_int(self) -> bool:
        return self.term.sort is Sort.INT

    def is_float(self) -> bool:
        return self.term.sort is Sort.REAL

    def is_bool(self) -> bool:
        return self.term.sort is Sort.BOOL

    def is_symbolic(self) -> bool:
        return True

    def has_hint(self) -> bool:
        return False

    is_nested_int = is_constant = has_hint

    def maybe_as_int(self) -> int | None:
        return self.term.data if self.term.op == "const" else None

    def guard_int(self, *_: Any) -> int:
        return self.numbers.constant(self.term)

    def guard_float(self, *_: Any) -> float:
        return float(self.term.data if self.term.op == "const" else self.numbers.of(self.term))

    def guard_bool(self, *_: Any) -> bool:
        return self.numbers.decide(self.term)

    int_, bool_, expect_true, guard_size_oblivious = guard_int, guard_bool, guard_bool, guard_bool

    def guard_or_false(self, *_: Any) -> bool:
        """Torch asks this before a short cut, where the general way is right too."""
        return self.numbers.path.proves(self.term)

    statically_known_true = guard_or_false

    def guard_or_true(self, *_: Any) -> bool:
        return not self.numbers.path.proves(logic.not_(self.term))

    # C++ is told that every tensor is dense. The true strides are kept on the Python side.
    def is_contiguous(self, *_: Any) -> SymNode:
        return self.wrap_bool(True)

    def is_channels_last_contiguous_2d(self, *_: Any) -> SymNode:
        return self.wrap_bool(False)

    is_non_overlapping_and_dense = is_contiguous
    is_channels_last_contiguous_3d = is_channels_last_contiguous_2d
    is_channels_last_strides_2d = is_channels_last_strides_3d = is_channels_last_contiguous_2d

    def __repr__(self) -> str:
        return repr(self.term)

    str = _graph_repr = __repr__
