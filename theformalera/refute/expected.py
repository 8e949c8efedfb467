"""The spec's value at an index, and how far its own rounding, overflow and underflow may move it.

The error is found by running the spec twice more, with each inexact result moved one way and then
the other, by far more than rounding does. A value that this shakes is never held against a kernel.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, partial, reduce
from typing import Any

import numpy as np

from theformalera.core.program.tensors import Formula, Tensor
from theformalera.core.terms import reals
from theformalera.core.terms.core import Sort, Term, app
from theformalera.core.terms.evaluate import evaluate_value
from theformalera.core.terms.logic import FALSE
from theformalera.core.terms.rewrite import rebuild
from theformalera.core.terms.values import Value
from theformalera.refute import hosts
from theformalera.refute.state import fills
from theformalera.refute.state.world import World, coordinates
from theformalera.refute.tiles import Array, Inconclusive

ROUNDING = 2.0**-21
"""What no input makes worse than this is as near as fp32 gets: a few roundings."""

_SHAKE = 2.0**-44
_WEIGHTS = np.r_[-1:-0.25:64j, 0.25:1:64j]
_EDGE = 640
_LARGE = 30
"""Beyond this, a formula's plain `exp` may overflow where PyTorch's softmax does not."""


def _weights(x: Array) -> Array:
    """Equal sizes get equal weights, so that ties stay ties."""
    return fills.draw(_WEIGHTS, "", 0, np.asarray(np.abs(x), np.float64).view(np.int64))


def _shaken(way: int, x: Array) -> Array:
    return x * (1 + way * _SHAKE * _weights(x))


def _short(x: Array) -> Array:
    return np.asarray(x, np.float32) == x


def _exp(way: int, x: Array) -> Array:
    """It leaves the range early, so that a result which needs the whole range is seen to move."""
    value = np.exp(np.where(np.abs(x) > _EDGE, x * np.inf, x))
    return np.where(x == 0, value, _shaken(way, value))


def _log(way: int, x: Array) -> Array:
    return np.where((x > 0) & (x < np.inf), _shaken(way, np.log(x)), np.nan)


def _power(way: int, x: Array, exponent: Array) -> Array:
    return _product(way, x**exponent)


def _add(way: int, *parts: Array) -> Array:
    total = reduce(np.add, parts)
    exact = reduce(np.logical_and, (_short(p) & ((p == 0) | (total - p != total)) for p in parts))
    return np.where(exact, total, _shaken(way, total))


def _product(way: int, x: Array) -> Array:
    return np.where(_short(x), x, _shaken(way, x))


_HOOKS: dict[str, Callable[..., Array]] = {"exp": _exp, "log": _log, "pow": _power, "add": _add}
_WRAPPERS: dict[str, Callable[..., Array]] = {"mul": _product, "sum": _product, "fn": _shaken}


@cache
def _hooked(term: Term) -> Term:
    """The term, with a call of a hook for each operation that may round."""
    if "real" not in term.names:
        return term
    args = tuple(map(_hooked, term.args))
    if term.op in _HOOKS:
        extra = (reals.const(term.data),) if term.op == "pow" else ()
        return app(f"%{term.op}", (*args, *extra), Sort.REAL)
    plain = rebuild(term, args)
    return app(f"%{term.op}", (plain,), Sort.REAL) if term.op in _WRAPPERS else plain


def _in_range(way: int, x: Array) -> Array:
    if (np.abs(x) > _EDGE).any():
        raise OverflowError
    return _exp(way, x)


def _shaking(way: int) -> Any:
    import torch

    class Shaking(torch.overrides.TorchFunctionMode):
        def __torch_function__(
            self, function: Any, _: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            result = function(*args, **(kwargs or {}))
            new = isinstance(result, torch.Tensor) and result._base is None
            if not new or result.dtype != torch.float64 or any(result is x for x in args):
                return result
            if getattr(function, "__name__", "") == "exp" and args[0].dtype == torch.float64:
                return torch.as_tensor(_exp(way, args[0].numpy()))
            return torch.as_tensor(_shaken(way, result.numpy()))

    return Shaking()


class Expected:
    def __init__(self, world: World, formulas: Mapping[str, Formula]) -> None:
        self.world, self.formulas = world, formulas
        self.largest = world.largest_input()
        self.by_torch = self.largest > _LARGE and hosts.spec_is_small(world, 2**18)
        self._runs: dict[int, dict[str, Array]] = {}

    def _run(self, way: int) -> dict[str, Array]:
        if way not in self._runs:
            self.world.budget.spend(600)
            self._runs[way] = hosts.run_spec(self.world, _shaking(way) if way else None)
        return self._runs[way]

    def _is_plain(self) -> bool:
        """Whether PyTorch can be run, on nothing that it would widen from a narrow integer."""
        tensors = self.world.variant.tensors.values()
        narrow = any(t.sort is Sort.INT and t.dtype not in ("i64", "bool") for t in tensors)
        return not narrow and hosts.spec_is_small(self.world, 2**12)

    def divides_by_zero(self, tensor: Tensor) -> bool:
        """Whether an infinity of this output may be a quotient."""
        return self.formulas[tensor.name](coordinates(len(tensor.shape))).lean is not FALSE

    def at(self, tensor: Tensor, index: tuple[Array, ...], way: int = 0) -> Array:
        """The values at flat indices, which are NaN where the spec says nothing.

        An infinity is one over the reals, never a number that float64 cannot hold.
        """
        found = self._numbers(tensor, index, way)
        if tensor.sort is Sort.INT or np.isfinite(found).all():
            return found
        value = self.formulas[tensor.name](coordinates(len(index)))
        flags = Value(reals.ZERO, FALSE, value.at_infinity(-1), value.at_infinity(1))
        try:
            infinite = self._evaluated(flags, index, way)
        except Inconclusive:
            infinite = np.zeros(found.shape)
        return np.where(np.isinf(infinite), infinite, np.where(np.isinf(found), np.nan, found))

    def _numbers(self, tensor: Tensor, index: tuple[Array, ...], way: int) -> Array:
        if self.by_torch:
            return np.resize(self._run(way)[tensor.name][index], index[0].size if index else 1)
        found = self._evaluated(self.formulas[tensor.name](coordinates(len(index))), index, way)
        # A formula gives up at any infinite step, where the spec may go on: exp(-1 / 0) is 0.
        if tensor.sort is Sort.REAL and np.isnan(found).any() and self._is_plain():
            return np.where(np.isnan(found), self._run(way)[tensor.name][index], found)
        return found

    def _evaluated(
        self, value: Value, index: tuple[Array, ...], way: int, only: str | None = None
    ) -> Array:
        count, variables = index[0].size if index else 1, coordinates(len(index))
        value, functions = Value(*value[:4]), self.world.functions
        if way:
            steps = (_HOOKS | _WRAPPERS).items()
            hooks = {f"%{op}": partial(hook, way * (only in (None, op))) for op, hook in steps}
            if self.largest > _LARGE:
                hooks["%exp"] = partial(_in_range, way * (only in (None, "exp")))
            value, functions = value.map(_hooked), {**functions, **hooks}
        bound = {
            **self.world.scenario.values,
            **{v.data: i for v, i in zip(variables, index, strict=True)},
        }
        try:
            return np.resize(evaluate_value(value, bound, functions), count)
        except (ValueError, KeyError) as error:
            raise Inconclusive("the spec's formula has a part with no fixed value") from error

    def blur(self, tensor: Tensor, index: tuple[Array, ...]) -> float:
        """How far a few fp32 roundings in each step of the formula move the value at one index."""
        formula = self.formulas[tensor.name](coordinates(len(index)))
        try:
            # One kind of step at a time, so that their errors do not cancel.
            moved = [self._evaluated(formula, index, 1, op)[0] for op in _HOOKS | _WRAPPERS]
            spread = np.abs(np.array(moved) - self._evaluated(formula, index, 0)[0]).sum()
        except (OverflowError, Inconclusive):
            return 0.0
        return float(np.nan_to_num(2 * spread, posinf=0) * ROUNDING / _SHAKE)

    def error(self, tensor: Tensor, index: tuple[Array, ...], value: Array) -> float:
        """A generous bound on the error of the value at one index. It may be NaN."""
        try:
            moved = np.array([self.at(tensor, index, way)[0] for way in (1, -1)])
            return float(np.max(np.where(moved == value, 0, abs(moved - value))))
        except OverflowError:
            return np.nan
