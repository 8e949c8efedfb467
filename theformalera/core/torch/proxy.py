"""The tensors that a spec handles: arrays with torch's methods, aliasing and in-place writes."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NoReturn

import torch

from theformalera.core.terms.core import Sort
from theformalera.core.torch import (  # noqa: F401 (importing one registers its operations)
    activations,
    factories,
    indexing,
    layers,
    losses,
    pointwise,
    session,
    sorting,
    views,
)
from theformalera.core.torch.array import OPS, Array, Window, axis_of, cast, promoted, view
from theformalera.core.torch.numbers import ARITHMETIC, COMPARISONS, Number, branch, number
from theformalera.core.torch.session import invalid, unsupported

_NO_DATA = torch.empty(0, device="meta")
_NAMESPACES = {"torch": torch, "F": torch.nn.functional, "Tensor": torch.Tensor}
_NAMESPACES |= {"linalg": torch.linalg, "special": torch.special}
_SYNONYMS = {"axis": "dim", "keepdims": "keepdim"}
_NONE_IS_ABSENT = ("out", "size_average", "reduce", "weight", "output_size", "max_norm")
_HARMLESS = (torch.device, torch._C._set_grad_enabled, torch.promote_types)


@dataclass(eq=False)
class _Memory:
    """What torch may keep in one storage. Whether `reshape` or `float` copies is not tracked,
    so a write leaves the other holders unreadable."""

    depth: int
    holders: list[_Holder] = field(default_factory=list)


@dataclass(eq=False)
class _Holder:
    array: Array | None
    memory: _Memory


class Size(tuple[Any, ...]):
    def numel(self) -> Any:
        return math.prod(self)


class Proxy(torch.Tensor):
    """A tensor with no data. It shows `_holder`'s array through `_windows`, outermost first."""

    _holder: _Holder
    _windows: tuple[tuple[Array, Window], ...]
    _first: Array
    """Its first contents, whose shape and type never change."""

    @classmethod
    def __torch_function__(cls, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        return dispatch(function, args, kwargs or {})

    @property
    def shape(self) -> Size:
        return Size(map(number, self._first.sizes))

    @property
    def dtype(self) -> Any:
        return self._first.dtype

    @property
    def device(self) -> Any:
        return torch.device("cpu")

    @property
    def ndim(self) -> int:
        return self._first.rank

    def dim(self) -> int:
        return self.ndim

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[axis_of(dim, self.ndim)]

    def numel(self) -> Any:
        return self.shape.numel()

    def is_floating_point(self) -> bool:
        return self._first.kind is Sort.REAL

    def item(self) -> Any:
        return number(views.reshape(contents(self), ()).read(()))

    def __bool__(self) -> bool:
        return branch(views.reshape(contents(self), ()))

    def __len__(self) -> int:
        return self.shape[0].__index__()

    def __iter__(self) -> Iterator[Proxy]:
        return iter(self.unbind(0))

    def __index__(self) -> NoReturn:
        raise unsupported("using a tensor's entry as a Python number")

    __int__ = __float__ = __index__

    def __repr__(self) -> str:
        return f"<{self.dtype} {session.shown(self._first.sizes)}>"

    def __format__(self, _: str) -> str:
        return repr(self)

    def __setitem__(self, key: Any, value: Any) -> None:
        whole, key, new = contents(self), unwrapped(key), unwrapped(value)
        if isinstance(value, Proxy) and value._holder.memory is self._holder.memory:
            # `y[i] += 1` ends by assigning a view to itself.
            old, index = indexing.getitem(whole, key), new.generic()
            if old.sizes != new.sizes or old.read(index) != new.read(index):
                raise unsupported("assigning one part of a tensor to another, without clone(),")
        _write(self, indexing.assigned(whole, key, new))


def proxy(x: Array, memory: _Memory | None = None) -> Proxy:
    holder = _Holder(replace(x, weak=False, window=None, copied=False), memory or _fresh_memory())
    holder.memory.holders.append(holder)
    return _showing(holder, (), x)


def _fresh_memory() -> _Memory:
    return _Memory(session.CURRENT.get().depth)


def _showing(holder: _Holder, windows: tuple[tuple[Array, Window], ...], x: Array) -> Proxy:
    result = torch.Tensor._make_subclass(Proxy, _NO_DATA)
    result._holder, result._windows, result._first = holder, windows, x
    return result


def _views_of(x: Proxy) -> tuple[Array, Array]:
    """The whole array that a tensor lies in, and the tensor, as they are now."""
    whole = part = x._holder.array
    if whole is None or part is None:
        raise unsupported("reading a tensor after a write to one that may share its memory")
    for shown, window in x._windows:
        part = view(part, shown.sizes, window.forward, window.backward)
    return whole, part


def contents(x: Proxy) -> Array:
    return _views_of(x)[1]


def backing(x: Proxy) -> Array:
    """The whole array that it lies in. Every write makes that a new one."""
    return _views_of(x)[0]


def may_share(x: Proxy, y: Proxy) -> bool:
    return x._holder.memory is y._holder.memory


def _write(x: Proxy, new: Array) -> None:
    memory = x._holder.memory
    if memory.depth < session.CURRENT.get().depth:
        raise unsupported("a write, in the step of a scan, to a tensor from outside it")
    result = indexing.written(*_views_of(x), new)
    for holder in memory.holders:
        holder.array = None
    x._holder.array = replace(result, weak=False, window=None, copied=False)


def unwrapped(x: Any) -> Any:
    """An argument with arrays in place of its tensors and symbolic numbers."""
    if isinstance(x, Proxy):
        return contents(x)
    if isinstance(x, Number):
        return x.array
    if isinstance(x, torch.Tensor):
        return replace(factories.constant(x), window=None)
    if isinstance(x, slice):
        return slice(*unwrapped((x.start, x.stop, x.step)))
    if isinstance(x, tuple | list):
        return (tuple if isinstance(x, tuple) else list)(map(unwrapped, x))
    return x


def _wrapped(result: Any, shares: str, given: list[tuple[Any, Any]]) -> Any:
    """`given` pairs each argument with what the operation saw of it."""
    if isinstance(result, tuple):
        parts = [_wrapped(part, shares, given) for part in result]
        return type(result)(*parts) if hasattr(result, "_fields") else tuple(parts)
    tensors = [(x, seen) for x, seen in given if isinstance(x, torch.Tensor)]
    if not shares or result.copied or not tensors:
        return proxy(result)
    source, windows, part = tensors[0][0], [], result
    while not any(part is seen for _, seen in tensors) and part.window is not None:
        windows.append((part, part.window))
        part = part.window.source
    exact = next((x for x, seen in tensors if part is seen), None)
    source = source if exact is None else exact
    if not isinstance(source, Proxy):
        return proxy(result, _Memory(depth=-1))
    if shares == "view" and exact is not None:
        return _showing(source._holder, (*source._windows, *reversed(windows)), result)
    return proxy(result, source._holder.memory)


def call(path: str, *args: Any, **keywords: Any) -> Any:
    """Run the operation that `OPS` keeps under `path`."""
    if keywords.pop("inplace", False):
        return call_in_place(path, *args, **keywords)
    function, shares = OPS[path]
    keywords = {
        _SYNONYMS.get(name, name): value
        for name, value in keywords.items()
        if not (value is None and name in _NONE_IS_ABSENT)
    }
    seen, named = unwrapped(args), {name: unwrapped(x) for name, x in keywords.items()}
    try:
        result = function(*seen, **named)
    except TypeError:
        try:
            inspect.signature(function).bind(*seen, **named)
        except TypeError as mismatch:
            raise unsupported(f"{path} with these arguments ({mismatch})") from None
        raise
    given = zip((*args, *keywords.values()), (*seen, *named.values()), strict=True)
    return _wrapped(result, shares, list(given))


def call_in_place(path: str, target: Any, *args: Any, **keywords: Any) -> Proxy:
    if not isinstance(target, Proxy):
        raise unsupported("a write to a tensor from outside the spec")
    for x in (*args, *keywords.values()):
        if isinstance(x, Proxy) and x is not target and x._holder.memory is target._holder.memory:
            raise unsupported(f"{path}_ between tensors that may overlap")
    old, new = contents(target), contents(call(path, target, *args, **keywords))
    session.require_shape(new.sizes, old.sizes, "the result of an in-place operation")
    if new.kind is not old.kind and promoted(old, new) is not old.dtype:
        raise invalid(f"a result of type {new.dtype} cannot be written to {old.dtype}")
    _write(target, cast(new, old.dtype))
    return target


_HANDLERS: dict[Any, Callable[..., Any]] = {}


def dispatch(function: Any, args: Any, keywords: dict[str, Any]) -> Any:
    if function in _HANDLERS:
        return _HANDLERS[function](*args, **keywords)
    name = getattr(function, "__name__", "")
    is_query = name in ("__get__", "dim", "size", "numel", "__len__", "item", "tolist")
    if function in _HARMLESS or (is_query and not any(isinstance(x, Proxy) for x in args)):
        return function(*args, **keywords)
    known = torch.overrides.resolve_name(function) or name or repr(function)
    raise unsupported(known.removesuffix(".__get__"))


class Tracing(torch.overrides.TorchFunctionMode):
    """Routes every call of torch here, those that make tensors too."""

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        return dispatch(function, args, kwargs or {})


def _install(name: str, handler: Callable[..., Any]) -> None:
    """Give proxies one of torch's methods. Real tensors reach the same handler."""
    if inspect.isdatadescriptor(getattr(torch.Tensor, name, None)):
        setattr(Proxy, name, property(handler))
    elif hasattr(torch.Tensor, name):
        setattr(Proxy, name, lambda *args, **keywords: handler(*args, **keywords))
        _HANDLERS[getattr(torch.Tensor, name)] = handler


def _swapped(path: str, a: Any, b: Any) -> Any:
    return call(path, b, a)


def _register() -> None:
    for path, (_, shares) in OPS.items():
        space, name = path.split(".")
        if space == "Tensor":
            _install(name, partial(call, path))
            if not shares:
                _install(f"{name}_", partial(call_in_place, path))
        elif hasattr(_NAMESPACES[space], name):
            _HANDLERS[getattr(_NAMESPACES[space], name)] = partial(call, path)
    for symbol, name in {**ARITHMETIC, "matmul": "matmul"}.items():
        _install(f"__{symbol}__", partial(call, f"torch.{name}"))
        _install(f"__r{symbol}__", partial(_swapped, f"torch.{name}"))
        _install(f"__i{symbol}__", partial(call_in_place, f"torch.{name}"))
    unary = {"neg": "neg", "pos": "positive", "abs": "abs", "invert": "bitwise_not"}
    for symbol, name in (unary | {name: name for name in COMPARISONS}).items():
        _install(f"__{symbol}__", partial(call, f"torch.{name}"))
    _HANDLERS[torch.numel] = lambda x: x.numel()
    _HANDLERS[torch.is_floating_point] = lambda x: x.is_floating_point()


_register()
