"""What a library sees when it asks about the machine: one of the selected GPU, on any host."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable, Mapping
from types import ModuleType, SimpleNamespace
from typing import Any

from theformalera.core.hardware import gpu

CUDA_QUERIES = (
    *("is_available", "is_bf16_supported", "device_count", "current_device"),
    *("get_device_name", "get_device_capability", "get_device_properties"),
)
"""The functions of `torch.cuda` that the stand-in answers."""
CUDA_COMMANDS = ("synchronize", "set_device", "empty_cache")
"""Those that a stand-in can skip."""
CUDA_VERSION, HIP_VERSION = "12.8", "7.0.0"
_AMD_ARCH = "gfx942:sramecc+:xnack-"
_OTHER_PLATFORMS = (
    *("xpu", "cpu", "tpu", "hpu", "npu", "musa", "mps", "neuron"),
    *("out_of_tree", "unspecified"),
)


class Capability(tuple[int, int]):
    major = property(lambda self: self[0])
    minor = property(lambda self: self[1])

    def to_int(self) -> int:
        return 10 * self[0] + self[1]


def _always(value: Any) -> Callable[..., Any]:
    return lambda *args, **kwargs: value


def _level(capability: Any) -> int:
    return capability if isinstance(capability, int) else Capability(capability).to_int()


def versions() -> dict[str, str | None]:
    """As `torch.version` has them."""
    is_amd = gpu().is_amd
    return {"cuda": None if is_amd else CUDA_VERSION, "hip": HIP_VERSION if is_amd else None}


class Hardware:
    """Stand-ins by dotted name. `asked` hears of each use, and `unknown` raises for the rest."""

    def __init__(self, asked: Callable[[], None], unknown: Callable[[str], Any]) -> None:
        self._asked = asked
        self._unknown = unknown

    def _answers(self, name: str, **answers: Any) -> ModuleType:
        def answer(attribute: str) -> Any:
            if attribute.startswith("__"):
                raise AttributeError(attribute)
            self._asked()
            if attribute not in answers:
                if name == "torch.version":
                    raise AttributeError(attribute)  # Another vendor's build of torch has it.
                return self._unknown(f"{name}.{attribute} needs a real GPU")
            return answers[attribute]

        module = ModuleType(name)
        vars(module)["__getattr__"] = answer
        return module

    def modules(self) -> dict[str, Any]:
        from triton.backends.compiler import GPUTarget

        on = gpu()
        reserved = 0 if on.is_amd else 1024
        limits = {
            "max_shared_mem": on.shared_memory,
            "max_num_regs": 65536,
            "multiprocessor_count": on.multiprocessors,
            "warpSize": on.warp_threads,
            **({"arch": _AMD_ARCH, "max_threads_per_sm": 2048} if on.is_amd else {}),
        }
        active = self._answers(
            "triton.runtime.driver.active",
            get_current_target=_always(GPUTarget(on.backend, on.arch, on.warp_threads)),
            get_current_device=_always(0),
            get_device_capability=_always(on.capability),
            get_active_torch_device=lambda: importlib.import_module("torch").device("cuda", 0),
            is_active=_always(True),
            utils=self._answers("driver.utils", get_device_properties=_always(limits)),
        )
        driver = self._answers("triton.runtime.driver", active=active, default=active)
        vars(driver)["driver"] = driver
        properties = self._answers(
            "torch.cuda.get_device_properties()",
            major=on.capability[0],
            minor=on.capability[1],
            multi_processor_count=on.multiprocessors,
            shared_memory_per_block=on.shared_memory if on.is_amd else 49152,
            shared_memory_per_block_optin=on.shared_memory,
            shared_memory_per_multiprocessor=on.shared_memory + reserved,
            max_threads_per_multi_processor=2048,
            regs_per_multiprocessor=65536,
            warp_size=on.warp_threads,
            total_memory=on.memory_gb * 2**30,
            gcnArchName=_AMD_ARCH if on.is_amd else on.device,
        )
        vars(properties)["name"] = on.device
        absent = {"is_available": _always(False), "device_count": _always(0)}
        return {
            "triton.runtime.driver": driver,
            "triton.backends.backends": {
                "amd" if on.is_amd else "nvidia": SimpleNamespace(driver=active)
            },
            "torch.cuda": self._answers(
                "torch.cuda",
                is_available=_always(True),
                is_bf16_supported=_always(True),
                device_count=_always(1),
                current_device=_always(0),
                get_device_name=_always(on.device),
                get_device_capability=_always(on.capability),
                get_device_properties=_always(properties),
                # These two are named in type annotations.
                Stream=object,
                Event=object,
            ),
            "torch.version": self._answers("torch.version", **versions(), xpu=None),
            "torch.xpu": self._answers("torch.xpu", **absent),
        }

    def current_platform(self) -> ModuleType:
        """The object through which vLLM and its relatives ask, whose real form needs NVML."""
        on = gpu()
        level, fp8 = _level(on.capability), "float8_e4m3fnuz" if on.is_amd else "float8_e4m3fn"
        return self._answers(
            "current_platform",
            **{f"is_{other}": _always(False) for other in _OTHER_PLATFORMS},
            is_cuda=_always(not on.is_amd),
            **{f"is_{name}": _always(on.is_amd) for name in ("rocm", "hip", "fp8_fnuz")},
            is_cuda_alike=_always(True),
            is_arch_support_pdl=_always(on.has_tma),
            supports_fp8=_always(level >= 89),
            supports_mx=_always(False),
            fp8_dtype=lambda: getattr(importlib.import_module("torch"), fp8),
            device_type="cuda",
            dispatch_key="CUDA",
            simple_compile_backend="inductor",
            device_name="rocm" if on.is_amd else "cuda",
            get_device_name=_always(on.device),
            num_compute_units=_always(on.multiprocessors),
            get_device_capability=_always(Capability(on.capability)),
            has_device_capability=lambda wanted, device_id=0: level >= _level(wanted),
            is_device_capability=lambda wanted, device_id=0: level == _level(wanted),
            is_device_capability_family=lambda wanted, device_id=0: level // 10 == wanted // 10,
        )


class Environment(dict[str, str]):
    """A private copy of the environment variables, which tells `asked` of each read."""

    def __init__(self, asked: Callable[[], None]) -> None:
        super().__init__(os.environ)
        self._asked = asked

    def __getitem__(self, key: str) -> str:
        self._asked()
        return super().__getitem__(key)

    def __contains__(self, key: object) -> bool:
        self._asked()
        return super().__contains__(key)

    def get(self, key: str, default: Any = None) -> Any:
        self._asked()
        return super().get(key, default)


def overlaid(name: str, stand_ins: Mapping[str, Any]) -> Any:
    """The real module `name`, seen with the stand-ins in place. The module is not changed."""
    if name in stand_ins:
        return stand_ins[name]
    if not any(path.startswith(name + ".") for path in stand_ins):
        return importlib.import_module(name)

    def attribute(key: str) -> Any:
        path = f"{name}.{key}"
        if any(other == path or other.startswith(path + ".") for other in stand_ins):
            return overlaid(path, stand_ins)
        return getattr(sys.modules.get(name) or importlib.import_module(name), key)

    # Triton lets a kernel name a module only if its type is exactly ModuleType.
    module = ModuleType(name)
    vars(module)["__getattr__"] = attribute
    return module
