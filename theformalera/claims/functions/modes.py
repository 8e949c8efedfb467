"""Routes a function's calls of torch: to the recorder, or in a plain run to torch on the CPU."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
import torch.nn.functional as F
from torch._library.custom_ops import OPDEFS
from torch.overrides import TorchFunctionMode
from torch.utils._device import _device_constructors
from torch.utils._python_dispatch import TorchDispatchMode

from theformalera.claims.functions import graph, layers
from theformalera.claims.functions.aten import Aten
from theformalera.claims.functions.complexes import Complexes
from theformalera.claims.functions.derivatives import COMPOSITES
from theformalera.claims.functions.methods import Methods
from theformalera.claims.functions.paths import Stuck
from theformalera.claims.functions.recorder import Recorder
from theformalera.claims.functions.tensors import Complex, Symbolic
from theformalera.claims.library.stand_in import DEFAULT_DEVICES
from theformalera.core.torch.array import OPS
from theformalera.errors import Unsupported

_Tensor = torch.Tensor
_GPU, _CPU = torch.device("cuda", 0), torch.device("cpu")
_SPACES = {"torch": torch, "F": F, "Tensor": _Tensor, "linalg": torch.linalg}
_SPACES["special"] = torch.special
_DECOMPOSED = torch._C.DispatchKey.CompositeImplicitAutograd
_ON_GPU = (torch._C.DispatchKey.CUDA, torch._C.DispatchKey.CompositeExplicitAutograd)
_MADE_BY_ATEN = ("empty", "zeros", "ones", "full", "clone", "arange", "linspace", "eye", "tensor")
_WHERE = {
    _Tensor.is_cuda.__get__: lambda on_gpu: on_gpu,
    _Tensor.is_cpu.__get__: lambda on_gpu: not on_gpu,
    _Tensor.is_meta.__get__: lambda on_gpu: False,
    _Tensor.device.__get__: lambda on_gpu: _GPU if on_gpu else _CPU,
    _Tensor.get_device: lambda on_gpu: 0 if on_gpu else -1,
}


@cache
def _layers() -> dict[Any, str]:
    """The functions that the tracer knows, that make a new tensor out of others, with names."""
    found = {}
    for path, (_, shares) in OPS.items():
        space, name = path.split(".")
        is_new = not shares and name.removeprefix("new_").removesuffix("_like") not in _MADE_BY_ATEN
        if is_new and hasattr(_SPACES[space], name):
            found[getattr(_SPACES[space], name)] = name
    return found


def _is_device(x: Any) -> bool:
    return isinstance(x, torch.device) or (isinstance(x, str) and x.startswith(("cuda", "cpu")))


class Pretence(TorchFunctionMode):
    """Says that tensors are on the GPU, and keeps them on `home`."""

    home = _CPU
    in_reference = False
    """A reference may be written for the CPU, so its new tensors go where its inputs are."""

    @property
    def is_paused(self) -> bool:
        raise NotImplementedError

    def is_on_gpu(self, tensor: Any) -> bool:
        return True

    def call(self, function: Any, args: Any, keywords: dict[str, Any], to_gpu: bool | None) -> Any:
        """`to_gpu` says where the call asks for its result, if it does."""
        raise NotImplementedError

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        keywords = dict(kwargs or {})
        if self.is_paused or function is torch.device:
            return function(*args, **keywords)
        if function in _WHERE:
            return _WHERE[function](self.is_on_gpu(args[0]))
        if function is _Tensor.pin_memory:
            return args[0]
        if function in (_Tensor.cuda, _Tensor.cpu):
            function, args, keywords = _Tensor.to, (args[0], function.__name__), {}
        asked = keywords.get("device")
        if asked is None and self.in_reference and function in _device_constructors():
            asked = _GPU
        if asked is not None:
            keywords["device"] = self.home
        elif function is _Tensor.to and args[1:] and _is_device(args[1]):
            asked, args = args[1], (args[0], self.home, *args[2:])
        keywords.pop("pin_memory", None)
        return self.call(
            function, args, keywords, None if asked is None else "cpu" not in str(asked)
        )


def _python_of(operation: Any) -> Callable[..., Any] | None:
    """What a custom op runs on a GPU, unless that is compiled code."""
    if (custom := OPDEFS.get(operation._schema.name)) is not None:
        kernel = custom._backend_fns.get("cuda") or custom._backend_fns.get(None)
        if kernel is None:
            raise NotImplementedError(f"{operation} has no kernel for the GPU")
        return kernel.__wrapped__
    if operation.namespace in ("aten", "prims"):
        return None
    key = next(filter(operation.has_kernel_for_dispatch_key, _ON_GPU), None)
    if not key or f"{operation.name().replace('::', '/')}/{key.name}" not in torch.library._impls:
        return None
    kernel = torch.library.get_kernel(operation, _ON_GPU[0])
    return partial(kernel.call_boxed, torch._C.DispatchKeySet(_ON_GPU[0]))


def is_composite(operation: Any) -> bool:
    """In C++. Its own method counts Python's decompositions too, on which `_op_dk` crashes."""
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(operation.name(), _DECOMPOSED))


class Below(TorchDispatchMode):
    """Runs the Python inside a custom op in place of the op, with both modes on again."""

    def __init__(self, above: Pretence) -> None:
        super().__init__()
        self.above = above

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # The default imports all of dynamo.

    def call(self, operation: Any, args: Any, keywords: dict[str, Any]) -> Any:
        return operation(*args, **keywords)

    def __torch_dispatch__(self, operation: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        keywords = kwargs or {}
        if self.above.is_paused:
            return operation(*args, **keywords)
        if (kernel := _python_of(operation)) is None:
            return self.call(operation, args, keywords)
        with torch._C._EnableTorchFunction(), self.above, self:
            return self.checked(kernel(*args, **keywords), args)

    def checked(self, result: Any, args: Any) -> Any:
        return result


class Functions(Pretence):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self.recorder, self._methods = recorder, Methods(recorder).table
        self.complexes = Complexes(recorder)

    @property
    def is_paused(self) -> bool:
        return self.recorder.paused

    def is_on_gpu(self, tensor: Any) -> bool:
        tensor = tensor.pairs if isinstance(tensor, Complex) else tensor
        return not isinstance(tensor, Symbolic) or tensor.window.storage.on_gpu

    def call(self, function: Any, args: Any, keywords: dict[str, Any], to_gpu: bool | None) -> Any:
        tensors = [x for x in graph.parts((args, *keywords.values())) if isinstance(x, _Tensor)]
        if self.complexes.takes(function, tensors):
            only_moves = function is _Tensor.to and [*args[1:], *keywords.values()] == [self.home]
            if only_moves and to_gpu is self.is_on_gpu(args[0]):
                return args[0]
            with self:
                return self.complexes.call(function, args, keywords)
        if function in self._methods and args:
            if isinstance(args[0], Symbolic):
                return self._methods[function](*args, **keywords)
            if function not in (_Tensor.size, _Tensor.shape.__get__, _Tensor.__len__):
                own = self.recorder.tensor(self.recorder.window(args[0]))
                return self._methods[function](own, *args[1:], **keywords)
        if function is _Tensor.to and to_gpu is None and isinstance(args[-1], _Tensor):
            to_gpu = self.is_on_gpu(args[-1])
        if function is _Tensor.new_tensor and to_gpu is None:
            to_gpu = self.is_on_gpu(args[0])
        if function is _Tensor.to and to_gpu not in (None, self.is_on_gpu(args[0])):
            keywords["copy"] = True
        if function is _Tensor.to and keywords.get("memory_format") not in (
            None,
            torch.preserve_format,
        ):
            form = keywords.pop("memory_format")
            return self._methods[_Tensor.contiguous](
                self.call(function, args, keywords, to_gpu), form
            )
        result = self._result(function, args, keywords, tensors)
        if to_gpu is None and not tensors and DEFAULT_DEVICES:
            to_gpu = "cuda" in str(DEFAULT_DEVICES[-1])
        if to_gpu is not None and isinstance(result, Symbolic):
            result.window.storage.on_gpu = to_gpu
        return result

    def _result(self, function: Any, args: Any, keywords: dict[str, Any], tensors: Any) -> Any:
        recorder = self.recorder
        if function in (torch.tensor, torch.as_tensor) and not tensors:
            options = {"dtype": keywords.get("dtype", (*args, None)[1])}
            made = recorder.tensors("tensor", self._computed(torch.tensor, args[:1], options), ())
            return made.requires_grad_(keywords.get("requires_grad", False))
        given = {
            n: x for n, x in keywords.items() if x is not None and (n, x) != ("inplace", False)
        }
        if torch.is_grad_enabled() and any(x.requires_grad for x in tensors):
            result = self._composed(function, args, keywords)
            return function(*args, **keywords) if result is NotImplemented else result
        if function not in _layers() or given.keys() & {"out", "inplace"}:
            return function(*args, **keywords)
        if _updates_statistics(function, args, keywords):
            raise Stuck(f"{function.__name__} that updates its running statistics (call eval())")
        try:
            found = layers.computed(recorder, function, args, given)
        except Unsupported:
            return function(*args, **keywords)
        return recorder.tensors(_layers()[function], found, tensors)

    def _computed(self, function: Any, args: Any, keywords: dict[str, Any]) -> Any:
        try:
            return self.recorder.compute(function, args, keywords)
        except Unsupported as error:
            raise Stuck(error.construct) from None

    def _composed(self, function: Any, args: Any, keywords: Any) -> Any:
        unset = {"size_average", "reduce"} | (
            {"weight"} if function in (F.mse_loss, F.l1_loss) else set()
        )
        composite = COMPOSITES.get(function)
        if composite is None or any(keywords.get(name) is not None for name in unset):
            return NotImplemented
        with self:
            return composite(*args, **{n: x for n, x in keywords.items() if n not in unset})


def _updates_statistics(function: Any, args: Any, keywords: dict[str, Any]) -> bool:
    if function not in (F.batch_norm, F.instance_norm):
        return False
    mean = args[1] if args[1:] else keywords.get("running_mean")
    return mean is not None and keywords.get("training", keywords.get("use_input_stats", True))


class Operations(Below):
    def __init__(self, above: Functions) -> None:
        super().__init__(above)
        self._aten = Aten(above.recorder)

    def call(self, operation: Any, args: Any, keywords: dict[str, Any]) -> Any:
        with torch._C.DisableTorchFunction():
            if operation.namespace == "profiler":
                return operation(*args, **keywords)
            result = (
                self._aten(operation, args, keywords)
                if operation.namespace == "aten"
                else NotImplemented
            )
            if result is not NotImplemented:
                return result
            if not is_composite(operation):
                return self._aten.opaque(operation, args, keywords)
        with self:
            return operation._op_dk(_DECOMPOSED, *args, **keywords)

    def checked(self, result: Any, args: Any) -> Any:
        given = {x.window.storage for x in graph.parts(args) if isinstance(x, Symbolic)}
        for x in graph.parts(result):
            if isinstance(x, Symbolic) and given & {x.window.storage, *x.window.storage.twins}:
                raise Stuck("a custom op that may return its own argument, which torch forbids,")
        return result
