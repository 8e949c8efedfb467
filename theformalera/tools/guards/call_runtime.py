"""What a guard module needs to check calls. It is copied there, after `runtime.py`."""

from __future__ import annotations

import functools
import math
import sys
import types
import weakref
from typing import Any

from theformalera.tools.guards.call_identity import (
    _CallDescriber,
    _function_name,
    _unguarded,
    function_digest,
)
from theformalera.tools.guards.identity import _hashed, _is_jit, _layers
from theformalera.tools.guards.runtime import (
    _RECOGNISED,
    ENABLED,
    AssumptionViolated,
    _dtype,
    _guarded_kernel,
    _require_apart,
    _require_nested,
    _tracing,
    _violated,
)

_FUNCTIONS: list[Any] = []
"""For each function: its name, its digest, the names of its state, and its checks."""
_KNOWN: Any = weakref.WeakKeyDictionary()
"""The positions in that list, for each function and for each method's owner."""


class _OtherCase(AssumptionViolated):
    """The arguments are not of the kind that this check is for."""


def _spelling(value: Any) -> str:
    """Tells 1 from 1.0 and True, and a function by its code."""
    if value is None or isinstance(value, int | float | str):
        return repr(value)
    if type(value) in (tuple, list):
        return f"{type(value).__name__}({', '.join(map(_spelling, value))})"
    if type(value).__name__ in ("dtype", "device"):
        return str(value)
    return f"{type(value).__name__} #{_hashed(_CallDescriber()(value))[:16]}"


def _is_tensor(value: Any, rank: int, *dtypes: str) -> bool:
    """A subclass can change what every operation does."""
    plain = type(value).__name__ in ("Tensor", "Parameter", "FakeTensor", "FunctionalTensor")
    return plain and value.ndim == rank and _dtype(value) in dtypes


def _is_int(value: Any) -> bool:
    return type(value).__name__ in ("int", "SymInt")


def _is_float(value: Any) -> bool:
    return type(value).__name__ in ("float", "SymFloat") and -math.inf < value < math.inf


def _other_case(condition: str, /, **values: Any) -> AssumptionViolated:
    return _OtherCase(*_violated(condition, **values).args)


def _weight(function: Any, path: str, dtype: str, shape: Any, strides: Any) -> Any:
    tensor = getattr(function, "__self__", function)
    for name in path.split("."):
        tensor = getattr(tensor, name)
    alike = _is_tensor(tensor, len(shape), dtype) and tensor.shape == shape
    if not alike or tensor.stride() != strides:
        raise _violated(f"{path} is {dtype}{list(shape)} with strides {strides}", tensor=tensor)
    return tensor


def _require_modes(function: Any, training: tuple[bool, ...]) -> None:
    modules = getattr(function, "__self__", function).modules()
    if (found := tuple(module.training for module in modules)) != training:
        raise _violated(f"the training flags of the modules are {training}", training=found)


def _require_free(name: str, tensor: Any, free: tuple[int, ...]) -> None:
    strides = tensor.stride()
    if 0 in strides and any(strides[d] == 0 for d in free):
        raise _violated(f"{name} is not expanded", **{name: tensor})
    if not tensor.is_contiguous():
        _require_nested(name, tensor.shape, strides, free)


def _last(tensor: Any) -> int:
    """The offset of the last element."""
    return sum((n - 1) * stride for n, stride in zip(tensor.shape, tensor.stride(), strict=True))


def _require_compact(name: str, tensor: Any) -> None:
    """Every bound that a proof infers holds of such a tensor, and of its views."""
    cells = math.prod(n for n, stride in zip(tensor.shape, tensor.stride(), strict=True) if stride)
    if max([_last(tensor), *tensor.stride()]) >= max(2**31, cells + 1):
        raise _violated(f"{name} has no padding, or spans under 2**31 elements", **{name: tensor})


def _require_aligned(name: str, tensor: Any, size: int, offset: int = 0) -> None:
    if not _tracing() and (tensor.data_ptr() + offset * tensor.element_size()) % size:
        raise _violated(f"{name} starts at a multiple of {size} bytes", address=tensor.data_ptr())


def _require_separate(tensors: dict[str, Any]) -> None:
    """The tensors are on one device, with autocast off, and no two share an element."""
    devices = [tensor.device for tensor in tensors.values()]
    if any(device != devices[0] for device in devices):
        raise _violated("the tensors are on one device", **dict(zip(tensors, devices, strict=True)))
    if sys.modules["torch"].is_autocast_enabled():
        raise _violated("autocast is off")
    if len(tensors) < 2 or _tracing():
        return
    reaching: list[tuple[int, str]] = []
    for start, name in sorted((tensor.data_ptr(), name) for name, tensor in tensors.items()):
        x = tensors[name]
        reaching = [pair for pair in reaching if pair[0] > start]
        for _, other in reaching:
            places = ((t, 0, t.shape, t.stride()) for t in (tensors[other], x))
            _require_apart(f"{other} and {name}", *places)
        count = x.numel() if x.is_contiguous() else _last(x) + 1
        reaching.append((start + count * x.element_size(), name))


def _records_gradients() -> bool:
    return bool(sys.modules["torch"].is_grad_enabled())


def _require_finite(name: str, tensor: Any, minus_inf: bool) -> None:
    values = tensor.detach().float() if tensor.element_size() < 4 else tensor.detach()
    if not (values.isfinite() | (values.isneginf() & minus_inf)).all():
        raise _violated(f"{name} is finite" + " or -inf" * minus_inf)


class _Backward:
    """What is proved of the backward pass of a call."""

    def __init__(self, tensors: dict[str, Any], proved: Any, compact: bool, aligned: int) -> None:
        self.unproved = [n for n, x in tensors.items() if x.requires_grad and n not in proved]
        self.compact, self.aligned = compact, aligned

    def __call__(self, gradient: Any) -> None:
        if self.unproved:
            raise _violated(f"the gradient of {self.unproved[0]} has a proof (list it in grad)")
        if gradient is not None:
            name, strides = "the incoming gradient", gradient.stride()
            sizes = [n if stride else 1 for n, stride in zip(gradient.shape, strides, strict=True)]
            _require_nested(name, sizes, strides, tuple(range(len(sizes))))
            _require_aligned(name, gradient, self.aligned)
            if self.compact:
                _require_compact(name, gradient)

    def watch(self, result: Any) -> None:
        parts = result.values() if isinstance(result, dict) else result
        if isinstance(result, dict | list | tuple):
            for part in parts:
                self.watch(part)
        elif getattr(result, "grad_fn", None) is not None:
            result.register_hook(self)


def _position(function: Any) -> int:
    """Where the function is in `_FUNCTIONS`. It must be the one that was proved."""
    is_method = isinstance(function, types.MethodType)
    owner, key = (function.__self__, function.__func__) if is_method else (function, None)
    if key not in (known := _KNOWN.setdefault(owner, {})):
        name = _require_claimed(function)
        for position, (proved, digest, state, _) in enumerate(_FUNCTIONS):
            if proved == name and function_digest(function, state) == digest:
                known[key] = position
                break
        else:
            again = "(run `theformalera guards` again)"
            raise _violated(f"the function is the one proved {again}", function=name)
    return int(known[key])


def _position_at(address: int) -> int:
    import ctypes

    return _position(ctypes.cast(address, ctypes.py_object).value)


def _is_function(value: Any) -> bool:
    return callable(value) and not any(map(_is_jit, _layers(value)))


def _is_function_at(address: int) -> bool:
    import ctypes

    return _is_function(ctypes.cast(address, ctypes.py_object).value)


vars(_position_at)["_dynamo_marked_constant"] = True
vars(_is_function_at)["_dynamo_marked_constant"] = True


def _require_claimed(function: Any) -> str:
    name = _function_name(function)
    if not any(name == entry[0] for entry in _FUNCTIONS):
        raise _violated("the function has a proof", function=name)
    return name


def _checked(function: Any, position: int, args: Any, kwargs: dict[str, Any]) -> _Backward:
    """Of the claims that admit the call, one that also covers its gradients is preferred."""
    passed, errors = [], []
    for check in _FUNCTIONS[position][3]:
        try:
            passed.append(check(function, *args, **kwargs))
        except AssumptionViolated as error:
            errors.append(error)
        except TypeError as error:
            told = str(error).partition("() ")[2] or str(error)
            errors.append(
                _other_case(f"the arguments are those of a claim ({told})", count=len(args))
            )
        if passed and not passed[-1].unproved:
            break
    if not passed:
        raise ([error for error in errors if not isinstance(error, _OtherCase)] or errors)[0]
    return passed[-1]


def require_proved(function: Any, /, *args: Any, **kwargs: Any) -> None:
    """Check that this call of a function is one that is proved, without making it."""
    if ENABLED:
        function = function if _tracing() else _unguarded(function)
        position = _position_at(id(function)) if _tracing() else _position(function)
        _checked(function, position, args, kwargs)


def _guarded_function(function: Any) -> Any:
    """A decorator runs before the names that the function reads are defined, so it waits."""
    function = function if _tracing() else _unguarded(function)
    address = id(function)

    def call(*args: Any, **kwargs: Any) -> Any:
        if _tracing():
            _checked(function, _position_at(address), args, kwargs)
            return function(*args, **kwargs)
        backward = _checked(function, _position(function), args, kwargs)
        result = function(*args, **kwargs)
        backward.watch(result)
        return result

    if not _tracing():
        _require_claimed(function)
        functools.update_wrapper(call, function, updated=())
    return call


def guarded(subject: Any) -> Any:
    """`guarded(kernel)[grid](...)` and `guarded(function)(...)` check, and then go ahead.

    A launch also takes the keywords of the kernel's check: `target=`, and dims that no argument
    shows.
    """
    address = id(subject)
    if address in _RECOGNISED:
        return _RECOGNISED[address]
    if _is_function_at(address) if _tracing() else _is_function(subject):
        return _guarded_function(subject) if ENABLED else subject
    return _guarded_kernel(subject)
