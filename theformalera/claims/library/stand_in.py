"""Shows the stand-in GPU to some code, while the rest sees the machine as it is."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, wraps
from importlib import import_module
from typing import Any, NoReturn

from theformalera.claims.library.hardware import CUDA_COMMANDS, CUDA_QUERIES, Hardware, versions
from theformalera.core.hardware import Gpu, gpu

_IMPORTS: list[_StandIn] = []
_INDUCTOR = "torch._inductor.async_compile"
_is_wanted = True
DEFAULT_DEVICES: list[Any] = []
"""Each device that the code has asked to make torch's default, which was not done."""


def _missing(message: str) -> NoReturn:
    raise AttributeError(message)


def _answers() -> dict[str, Any]:
    return _answers_of(gpu())


@cache
def _answers_of(_: Gpu) -> dict[str, Any]:
    return Hardware(lambda: None, _missing).modules()


def _nothing(*args: Any, **kwargs: Any) -> None:
    pass


class _StandIn:
    def __init__(self, sees: Callable[[str], bool], moves_tensors: bool, undo: ExitStack) -> None:
        self._sees, self._moves_tensors, self._undo = sees, moves_tensors, undo

    def _replace(self, owner: Any, name: str, replacement: Any) -> None:
        self._undo.callback(setattr, owner, name, vars(owner)[name])
        setattr(owner, name, replacement)

    def _for_users(self, real: Any, stand_in: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(real)
        def answer(*args: Any, **kwargs: Any) -> Any:
            caller = sys._getframe(1)
            for_user = caller.f_globals.get("__name__") == "triton.language.target_info"
            for_user |= self._sees(caller.f_code.co_filename)
            return (stand_in if for_user else real)(*args, **kwargs)

        return answer

    def enter_triton(self) -> None:
        config = type(sys.modules["triton.runtime.driver"].driver)
        active = self._for_users(
            config.active.fget, lambda _: _answers()["triton.runtime.driver"].active
        )
        self._replace(config, "active", property(active))

    def enter_torch(self) -> None:
        from theformalera.claims.library import inductor  # These import torch.
        from theformalera.claims.library.cpu_tensors import CpuTensors

        torch = sys.modules["torch"]
        for name in (*CUDA_QUERIES, *CUDA_COMMANDS):
            answer = _query(name) if name in CUDA_QUERIES else _nothing
            self._replace(torch.cuda, name, self._for_users(getattr(torch.cuda, name), answer))
        if (torch.version.hip is not None) != gpu().is_amd:
            for name, version in versions().items():
                self._replace(torch.version, name, version)
        probe = import_module("torch.utils._triton")
        self._replace(probe, "has_triton", self._for_users(probe.has_triton, lambda: True))
        default = self._for_users(torch.set_default_device, DEFAULT_DEVICES.append)
        self._replace(torch, "set_default_device", default)
        guards = torch._C._dynamo.guards
        for name in inductor.GUARDS.keys() & vars(guards).keys():
            self._replace(guards, name, inductor.GUARDS[name])
        if self._moves_tensors:
            self._undo.enter_context(CpuTensors())
        if _INDUCTOR in sys.modules:
            self.enter_inductor()

    def enter_inductor(self) -> None:
        from theformalera.claims.library import inductor

        self._undo.enter_context(inductor.compiling())


def _query(name: str) -> Callable[..., Any]:
    return lambda *args, **kwargs: getattr(_answers()["torch.cuda"], name)(*args, **kwargs)


@contextmanager
def stand_in_gpu(sees: Callable[[str], bool], moves_tensors: bool = True) -> Iterator[None]:
    """`sees` says whether the code in a file is shown it. Tensors for it may be moved to the CPU.

    This imports neither torch nor Triton. Call `notice` if one is imported meanwhile.
    """
    with ExitStack() as undo:
        _IMPORTS.append(_StandIn(sees, moves_tensors, undo))
        undo.callback(_IMPORTS.pop)
        if "triton.runtime.driver" in sys.modules:
            notice("triton")
        if "torch.cuda" in sys.modules:
            notice("torch")
        yield


def step_aside() -> None:
    """From now on, let all code in this process see the real GPU."""
    global _is_wanted
    _is_wanted = False


def notice(module: str) -> None:
    """Hear that a module has been imported."""
    if not _is_wanted:
        return
    if _IMPORTS and module == "triton":
        _IMPORTS[-1].enter_triton()
    elif _IMPORTS and module == "torch":
        _IMPORTS[-1].enter_torch()
    elif _IMPORTS and module == _INDUCTOR:
        _IMPORTS[-1].enter_inductor()
