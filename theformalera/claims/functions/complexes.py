"""Complex tensors, as real ones with a last dim of 2. Each operation is restated in those."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from theformalera.claims.functions.paths import Stuck
from theformalera.claims.functions.recorder import Recorder
from theformalera.claims.functions.tensors import Complex, Symbolic
from theformalera.core.program.strides import dense_strides
from theformalera.core.terms import logic

_Tensor = torch.Tensor
_OF_ITS_TYPE = (
    *(_Tensor.dtype.__get__, _Tensor.ndim.__get__, _Tensor.requires_grad.__get__, _Tensor.dim),
    *(_Tensor.is_complex, _Tensor.is_floating_point, torch.is_complex, torch.is_floating_point),
)
_MAKERS = (torch.view_as_complex, torch.polar, torch.complex)
_WIDE = (torch.float32, torch.float64)


class _Standing(torch.autograd.Function):
    """Gradients flow through the pairs. One that reaches the stand-in would be lost."""

    @staticmethod
    def forward(ctx: Any, pairs: Any, make: Callable[[], Complex]) -> Complex:
        return make()

    @staticmethod
    def backward(ctx: Any, grad: Any) -> Any:
        raise Stuck("the gradient of a complex tensor")


def _one_shape(given: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(given[0]) if len(given) == 1 and isinstance(given[0], tuple | list) else given


class Complexes:
    """Its calls of torch must go through the modes, and so through autograd."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self.path = recorder, recorder.path
        self._table: dict[Any, Callable[..., Any]] = {
            torch.view_as_complex: self._viewed,
            torch.view_as_real: lambda z: z.pairs[...],
            torch.polar: lambda r, angle: self._made(r * angle.cos(), r * angle.sin(), r, angle),
            torch.complex: lambda x, y: self._made(*torch.broadcast_tensors(x, y), x, y),
            _Tensor.real.__get__: lambda z: z.pairs[..., 0],
            _Tensor.imag.__get__: lambda z: z.pairs[..., 1],
            _Tensor.shape.__get__: lambda z: z.pairs.shape[:-1],
            _Tensor.size: lambda z, dim=slice(None): z.pairs.shape[:-1][dim],
            _Tensor.__len__: lambda z: z.pairs.shape[:-1][0],
            _Tensor.numel: lambda z: math.prod(z.pairs.shape[:-1]),
            _Tensor.is_contiguous: lambda z: z.pairs.is_contiguous(),
            _Tensor.contiguous: lambda z: self.of(z.pairs.contiguous()),
            _Tensor.detach: lambda z: self.of(z.pairs.detach()),
            _Tensor.reshape: lambda z, *shape: self.of(z.pairs.reshape(*_one_shape(shape), 2)),
            _Tensor.view: self._view,
            _Tensor.unsqueeze: self._unsqueezed,
            _Tensor.__getitem__: self._indexed,
        }
        self._table[_Tensor.__rmul__] = self._product
        for name, rule in (
            ("mul", self._product),
            ("add", partial(self._each, operator.add)),
            ("sub", partial(self._each, operator.sub)),
        ):
            forms = getattr(torch, name), getattr(_Tensor, name), getattr(_Tensor, f"__{name}__")
            self._table |= dict.fromkeys(forms, rule)

    def takes(self, function: Any, tensors: list[Any]) -> bool:
        if function in _OF_ITS_TYPE:
            return False
        return function in _MAKERS or any(isinstance(x, Complex) for x in tensors)

    def call(self, function: Any, args: Any, keywords: dict[str, Any]) -> Any:
        rule = self._table.get(function)
        found = rule(*args) if rule and not keywords else None
        if found is None:
            raise Stuck(f"{torch.overrides.resolve_name(function)} with a complex tensor")
        return found

    def of(self, pairs: Any) -> Complex:
        """Each pair must lie side by side, at an even place in its storage."""

        def make() -> Complex:
            sizes, of = pairs.window.sizes[:-1], self.recorder.numbers.of
            laid = [*map(of, sizes)], [*map(of, dense_strides(sizes))], 0
            with self.recorder.pausing():
                dtype = pairs.dtype.to_complex()
                made: Complex = _Tensor._make_wrapper_subclass(Complex, *laid, dtype=dtype)
            made.pairs = pairs
            return made

        return _Standing.apply(pairs, make) if pairs.requires_grad else make()

    def _viewed(self, x: Any) -> Complex | None:
        if not isinstance(x, Symbolic) or x.dtype not in _WIDE or not x.ndim:
            return None
        w = x.window
        outer = zip(w.sizes[:-1], w.strides, strict=False)
        aligned = logic.all_of(
            logic.eq(w.sizes[-1], 2),
            logic.eq(w.strides[-1], 1),
            logic.eq((w.storage.origin + w.offset) % 2, 0),
            *(logic.any_of(logic.eq(n, 1), logic.eq(stride % 2, 0)) for n, stride in outer),
        )
        if not self.path.decide(aligned):
            raise RuntimeError("view_as_complex needs pairs that lie side by side, at even places")
        if any(twin.is_input for twin in w.storage.twins):
            raise Stuck("view_as_complex of what may be an input at an odd offset")
        alias = x[...]
        alias.window = replace(alias.window, regrouped=True)
        return self.of(alias)

    def _view(self, z: Any, *shape: Any) -> Complex | None:
        is_shape = not any(isinstance(size, torch.dtype) for size in shape)
        return self.of(z.pairs.view(*_one_shape(shape), 2)) if is_shape else None

    def _unsqueezed(self, z: Any, dim: int) -> Complex:
        return self.of(z.pairs.unsqueeze(range(z.ndim + 1)[dim]))

    def _indexed(self, z: Any, key: Any) -> Complex | None:
        parts = key if isinstance(key, tuple) else (key,)
        if not isinstance(z, Complex) or isinstance(key, list):
            return None
        has_rest = any(part is Ellipsis for part in parts)
        return self.of(z.pairs[(*parts, *[...] * (not has_rest), slice(None))])

    def _made(self, real: Any, imag: Any, *operands: Any) -> Complex | None:
        """Torch lays a result out as its operands lie, so they must be contiguous."""
        tensors = [getattr(x, "pairs", x) for x in operands if isinstance(x, _Tensor)]
        for w in map(self.recorder.window, tensors):
            is_dense = self.path.proves(self.recorder.is_dense(w, range(w.rank)))
            if not is_dense or w.dtype is not real.dtype or w.dtype not in _WIDE:
                raise Stuck("complex arithmetic on tensors that differ in type, or are strided,")
        pairs = torch.stack([real, imag], -1)
        pairs.window = replace(pairs.window, regrouped=True)
        return self.of(pairs)

    def _each(self, operation: Callable[[Any, Any], Any], a: Any, b: Any) -> Complex | None:
        if not (isinstance(a, Complex) and isinstance(b, Complex)):
            return None
        return self._made(operation(a.real, b.real), operation(a.imag, b.imag), a, b)

    def _product(self, a: Any, b: Any) -> Complex | None:
        a, b = (a, b) if isinstance(a, Complex) else (b, a)
        if isinstance(b, Complex):
            (p, q), (r, s) = (a.real, a.imag), (b.real, b.imag)
            return self._made(p * r - q * s, p * s + q * r, a, b)
        return None if isinstance(b, complex) else self._made(a.real * b, a.imag * b, a, b)
