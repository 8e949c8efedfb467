"""What every guard module starts with. It is copied there, so it uses only the standard library."""

from __future__ import annotations

import os
import sys
from typing import Any

from theformalera.tools.guards.identity import (
    _COUNTS,
    _NEEDED,
    _heuristics,
    _is_jit,
    _is_needed,
    _is_tuner,
    _layers,
    _plain,
    _source_digest,
    _tuning,
    _wrappers,
)


class AssumptionViolated(AssertionError):
    """A launch or a call lies outside what was proved."""


ENABLED = os.environ.get("THEFORMALERA_GUARDS") != "0"
FULL = os.environ.get("THEFORMALERA_GUARDS") == "full"
"""Check the contents of tensors too. That waits for the GPU."""

_builtins = sys.modules["builtins"]
_UNSET = "<not passed>"
_MOST_STEPS = 10_000
_SPELLINGS = {
    "float64": "fp64",
    "float32": "fp32",
    "float16": "fp16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "fp8e4m3",
    "float8_e5m2": "fp8e5m2",
    "int64": "i64",
    "int32": "i32",
    "int16": "i16",
    "int8": "i8",
    "uint8": "u8",
}
_TYPES: dict[str, Any] = dict.fromkeys((*_SPELLINGS.values(), "bool"), _UNSET)
"""The dtype of each name, once a tensor has shown it."""
_KERNELS: dict[str, Any] = {}
"""For each kernel: its check, its check's own keywords, its digest and each proof's wrappers."""
_RECOGNISED: dict[int, Any] = {}


def _shown(value: Any) -> str:
    if hasattr(value, "stride") and hasattr(value, "shape"):
        return f"{_dtype(value)}{list(value.shape)} with strides {tuple(value.stride())}"
    value = tuple(value) if type(value).__name__ == "Size" else value
    return _UNSET if value is _UNSET else " ".join(repr(value).split())


def _spelled(name: str, condition: str) -> str:
    """A check keeps `x.shape` in a local named `x_shape`."""
    dotted = f"{name.removesuffix('_shape')}.shape"
    return dotted if name.endswith("_shape") and condition.startswith(dotted) else name


def _violated(condition: str, /, **values: Any) -> AssumptionViolated:
    if _tracing():
        return AssumptionViolated(condition)
    named = {_spelled(name, condition): value for name, value in values.items()}
    got = ", ".join(f"{name} = {_shown(value)}" for name, value in named.items())
    return AssumptionViolated(f"{condition}: got {got}" if got else f"{condition}: it is false")


def _is_compiling() -> bool:
    """Under `torch.compile`, tensors have no addresses and no contents."""
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_compiling()


# If torch is there already, its own function saves a call.
_tracing = getattr(
    getattr(sys.modules.get("torch"), "compiler", None), "is_compiling", _is_compiling
)


_GPUS: dict[int, str] = {}
"""The kind of each device that a launch has been made on."""


def _kind_of(torch: Any, device: int) -> str:
    found = torch.cuda.get_device_properties(device)
    return found.gcnArchName.split(":")[0] if torch.version.hip else f"sm{found.major}{found.minor}"


def _require_gpu(proved: tuple[str, ...]) -> None:
    """Triton launches on the current device. With none in use, only its interpreter can run."""
    torch = sys.modules.get("torch")
    if torch is None or not (
        torch.cuda.is_available() if _tracing() else torch.cuda.is_initialized()
    ):
        return
    device = torch.cuda.current_device()
    if _tracing():
        kind = _kind_of(torch, device)
    elif (kind := _GPUS.get(device, "")) == "":
        kind = _GPUS[device] = _kind_of(torch, device)
    if kind not in proved:
        raise _violated(f"the GPU is one that the proof is for ({', '.join(proved)})", gpu=kind)


def _cdiv(a: int, b: int) -> int:
    return (a + b - 1) // b


def _next_power_of_2(n: int) -> int:
    power = 1 if n > 0 else 0
    while power < n:
        power *= 2
    return power


def _close(value: Any, wanted: float) -> bool:
    """Whether a value is this float, to the precision of the fp32 that the kernel receives."""
    value = value.value if type(value).__name__ == "constexpr" else value
    return isinstance(value, int | float) and abs(value - wanted) <= abs(wanted) * 2**-24


def _require_ints(**values: Any) -> None:
    for name, value in values.items():
        if type(value).__name__ not in ("int", "SymInt"):
            raise _violated(f"{name} is an int", **{name: value})


def _given(name: str, value: Any) -> Any:
    if value is None:
        raise TypeError(f"no other argument shows {name}: pass {name}= as well")
    return value


def _dtype(tensor: Any) -> str:
    name = str(getattr(tensor, "dtype", None)).replace("torch.", "")
    return _SPELLINGS.get(name, name)


def _require_type(name: str, tensor: Any, *allowed: str) -> None:
    if _dtype(tensor) not in allowed or not hasattr(tensor, "shape"):
        raise _violated(f"{name} is a tensor of {' or '.join(allowed)}", **{name: tensor})
    if not _tracing():
        _TYPES[_dtype(tensor)] = tensor.dtype


def _logical(tensor: Any, order: tuple[int, ...], sizes: Any, square: bool) -> Any:
    """Given a dense tensor whose dims are in memory's order, the view with the logical order.

    `sizes` has the logical sizes that are fixed. Unless `square`, a tensor that would keep its
    shape is taken to be in the logical order already.
    """
    if tensor.ndim != len(order):
        return tensor
    fits = all(size is None or size == tensor.shape[d] for d, size in enumerate(sizes))
    view = tensor.permute([order.index(d) for d in range(len(order))])
    if fits and (
        tensor.permute(order).is_contiguous() or (view.shape == tensor.shape and not square)
    ):
        return tensor
    return view


def _widened(tensor: Any, order: tuple[int, ...]) -> Any:
    """Given a slice that leaves out a buffer's padding, the whole buffer. `order` is memory's."""
    if tensor.ndim != len(order):
        return tensor
    sizes, strides = list(tensor.shape), tensor.stride()
    for n, d in enumerate(order[1:]):
        sizes[d] = max(sizes[d], strides[order[n]] // max(strides[d], 1))
    try:
        return tensor.as_strided(sizes, strides)
    except RuntimeError:
        return tensor


def _require_strides(name: str, tensor: Any, strides: tuple[int, ...], text: str) -> None:
    """A dim of size 1 may have any stride."""
    for d, wanted in enumerate(strides):
        if tensor.shape[d] > 1 and tensor.stride(d) != wanted:
            raise _violated(f"{name}.stride() == {text}", **{name: tensor}, wanted=strides)


def _require_nested(name: str, sizes: Any, strides: Any, free: tuple[int, ...]) -> None:
    """Each free stride is at least the span of the dims inside it, and inside those outside it."""
    for d, stride in enumerate(strides):
        inside = [e for e, size in enumerate(sizes) if e != d and size > 1 and strides[e] <= stride]
        span = 1 + sum((sizes[e] - 1) * strides[e] for e in inside)
        if sizes[d] > 1 and span > stride and any(e in free for e in (d, *inside)):
            raise _violated(f"the strides of {name} nest", shape=sizes, strides=strides)


def _reaches(steps: list[tuple[int, int]], lo: int, hi: int, budget: list[int]) -> bool:
    """Whether some sum of `stride * i`, with `0 <= i <= count`, may lie within `lo..hi`."""
    if not steps:
        return lo <= 0 <= hi
    (stride, count), rest = steps[0], steps[1:]
    span = sum(s * n for s, n in rest)
    for i in range(max(0, _cdiv(lo - span, stride)), min(count, hi // stride) + 1):
        budget[0] -= 1
        if budget[0] < 0 or _reaches(rest, lo - i * stride, hi - i * stride, budget):
            return True
    return False


def _require_apart(names: str, a: Any, b: Any) -> None:
    """Each is `(tensor, offset, sizes, strides)`. Slices of one tensor may interleave."""
    if 0 in (*a[2], *b[2]) or getattr(a[0], "is_meta", False):
        return
    counts: dict[int, int] = {}
    gap = 0
    for sign, (tensor, offset, sizes, strides) in ((-1, a), (1, b)):
        width = tensor.element_size()
        gap += sign * (tensor.data_ptr() + offset * width)
        for d, stride in enumerate(strides):
            counts[stride * width] = counts.get(stride * width, 0) + sizes[d] - 1
            # Counting the second tensor's indices from their ends makes every step an addition.
            gap += (sign > 0) * (sizes[d] - 1) * stride * width
    steps = sorted((step for step in counts.items() if all(step)), reverse=True)
    lo, hi = gap - a[0].element_size() + 1, gap + b[0].element_size() - 1
    if _reaches(steps, lo, hi, [_MOST_STEPS]):
        raise _violated(f"{names} share no element", addresses=(a[0].data_ptr(), b[0].data_ptr()))


def _require_grid(grid: Any, wanted: tuple[int, ...], text: str) -> None:
    axes = tuple(grid) if isinstance(grid, tuple | list) else (None,) * 4
    if (*axes, 1, 1, 1)[:3] != (*wanted, 1, 1)[:3] or not 0 < len(axes) <= 3:
        raise _violated(f"grid == {text}", grid=grid, wanted=wanted)


def _tuned(names: str, passed: tuple[Any, ...], configs: tuple[Any, ...]) -> Any:
    """The configs that a launch may run: all of them, or the one that it passes itself."""
    if all(value is _UNSET for value in passed):
        return configs
    if tuple(map(_plain, passed)) not in configs:
        raise _violated(f"{names} is one of the autotune configs", config=passed)
    return (passed,)


def _require_untuned(names: str, passed: tuple[Any, ...]) -> None:
    if any(value is not _UNSET for value in passed):
        raise _violated(f"{names} is left to the tuner, which has a pruner or hooks", config=passed)


def _require_computed(name: str, passed: Any, computed: Any) -> None:
    if _plain(passed) != computed:
        raise _violated(f"{name} is what its heuristic gives", **{name: passed}, wanted=computed)


def _entries(tensor: Any, lengths: Any = None, step: int = 1) -> list[Any]:
    """The entries that exist: in row `b`, the first `cdiv(lengths[b], step)`."""
    if lengths is None:
        return list(tensor.reshape(-1).tolist())
    rows = (tensor[b, : _cdiv(length, step)] for b, length in enumerate(lengths))
    return [entry for row in rows for entry in _entries(row)]


def _differences(offsets: Any) -> list[int]:
    starts = _entries(offsets)
    return [starts[b + 1] - starts[b] for b in range(len(starts) - 1)]


def _require_distinct(condition: str, entries: list[int], ignore: int | None = None) -> None:
    seen = set()
    for entry in entries:
        if entry in seen and entry != ignore:
            raise _violated(condition, repeated=entry)
        seen.add(entry)


def _require_sorted(
    condition: str, tables: tuple[Any, Any, Any], ids: Any, routes: int, experts: int, block: int
) -> None:
    """Without `ids`, the tables must be right for the experts that they give each route."""
    table, owners, totals = map(_entries, tables)
    used, chosen = totals[0], {}
    if not 0 <= used <= min(len(table), len(owners) * block) or used % block or len(totals) > 1:
        raise _violated(condition, used=totals, slots=len(table))
    for slot, route in enumerate(table[:used]):
        owner = owners[slot // block]
        last = owners[(slot - 1) // block] if slot else -1
        goes_on = owner == last and table[slot - 1] != routes
        if route == routes:
            fits = slot % block > 0
        else:
            fits = 0 <= route < routes and route not in chosen and (goes_on or owner > last)
            chosen[route] = owner
        if not fits or not 0 <= owner < experts:
            raise _violated(condition, slot=slot, route=route, owner=owner)
    wanted = None if ids is None else _entries(ids)
    for route in range(routes):
        if route not in chosen or (wanted and wanted[route] != chosen[route]):
            raise _violated(condition, route=route, owner=chosen.get(route))


def _require_target(target: Any, proved: tuple[str, ...]) -> None:
    if not _names(target, proved):
        raise _violated(f"target is one of {', '.join(proved)}", target=target)


def _names(target: Any, proved: tuple[str, ...]) -> bool:
    """`layers[3]` is among `layers[*]`, and the spec's name may be left out."""
    before, _, rest = str(target).partition("layers[")
    forms = (target, f"{before}layers[*]{rest.partition(']')[2]}" if rest else target)
    return any(name == form or name.endswith(f":{form}") for name in proved for form in forms)


def _any_holds(cases: Any, target: Any, key: tuple[Any, ...], *arguments: Any) -> None:
    """Each case is `(targets, key, check)`. One whose key differs would fail, so it is not run."""
    if target is not None:
        _require_target(target, tuple(name for case in cases for name in case[0]))
        cases = [case for case in cases if _names(target, case[0])]
    errors: list[Exception] = []
    for case in [case for case in cases if case[1] == key] or cases[:1]:
        try:
            return case[2](*arguments)
        except (AssumptionViolated, TypeError) as error:
            errors.append(error)
    raise errors[0]


def _name(kernel: Any) -> str:
    """The kernel's name. With guards on, it must be the kernel that was proved."""
    layers = _layers(kernel)
    name = str(getattr(layers[-1], "__name__", "")) if any(map(_is_jit, layers)) else ""
    if not ENABLED:
        return name
    if name not in _KERNELS:
        raise _violated("the kernel has a proof", kernel=name or kernel)
    _, _, digest, proofs = _KERNELS[name]
    again = "(run `theformalera guards` again)"
    if _source_digest(kernel) != digest:
        raise _violated(f"the source is the one proved {again}", kernel=name)

    def changes(proved: tuple[str, ...]) -> list[str]:
        found = _wrappers(
            kernel, [t.removeprefix(_COUNTS) for t in proved if t.startswith(_COUNTS)]
        )
        return sorted(found - {*proved}) + [
            f"no {t[2:]}" for t in {*proved} - found if _NEEDED in t
        ]

    if unproved := min(map(changes, proofs), key=len):
        condition = f"the autotune configs, hooks and heuristics are those proved {again}"
        raise _violated(condition, change=unproved[0])
    return name


def _name_at(address: int) -> str:
    """`torch.compile` can take a kernel's id, but can neither look inside it nor pass it on."""
    import ctypes

    return _name(ctypes.cast(address, ctypes.py_object).value)


# The mark of `torch.compiler.assume_constant_result`: the compiler calls it instead of tracing it.
vars(_name_at)["_dynamo_marked_constant"] = True


class _Guarded:
    def __init__(self, kernel: Any, name: str) -> None:
        self.kernel, self.check, self.own = kernel, _KERNELS[name][0], _KERNELS[name][1]
        layers = [] if _tracing() or not ENABLED else _layers(kernel)[:-1]
        self.parameters = layers[-1].arg_names if layers else []
        self.tuners = [layer for layer in layers if _is_tuner(layer)]
        self.tuning = [_tuning(tuner) for tuner in self.tuners]
        # No config of such a tuner can be checked alone, so heuristics under it go by their code.
        needed = [layers.index(tuner) for tuner in self.tuners if _is_needed(tuner)]
        del layers[min(needed, default=len(layers)) :]
        while layers and not _heuristics(layers[-1]):
            layers.pop()
        self.computing = layers
        """The wrappers from the outermost to the last that has heuristics."""

    def computed(self, args: Any, kwargs: dict[str, Any]) -> list[dict[str, Any]]:
        """The keywords with what the heuristics give today, under each config that they see."""
        named, launches = dict(zip(self.parameters, args, strict=False)), [dict(kwargs)]
        for layer in self.computing:
            if _is_tuner(layer):
                launches = [kw | config.all_kwargs() for kw in launches for config in layer.configs]
            for name, heuristic in _heuristics(layer).items():
                for keywords in launches:
                    keywords[name] = heuristic(named | keywords)
        return launches

    def __getitem__(self, grid: Any) -> Any:
        def launch(*args: Any, **kwargs: Any) -> Any:
            self.check(grid, *args, **kwargs)
            if ENABLED and kwargs.get("ir_override"):
                raise _violated("the source is the one proved", ir_override=kwargs["ir_override"])
            if (self.tuners or self.computing) and ENABLED and not _tracing():
                if (tuning := [_tuning(tuner) for tuner in self.tuners]) != self.tuning:
                    _name(self.kernel)
                    self.tuning = tuning
                for keywords in self.computed(args, kwargs) if self.computing else ():
                    self.check(grid, *args, **keywords)
            for keyword in self.own:
                kwargs.pop(keyword, None)
            return self.kernel[grid](*args, **kwargs)

        return launch


def _guarded_kernel(kernel: Any) -> Any:
    address = id(kernel)
    name = _name_at(address) if _tracing() else _name(kernel)
    wrapped = _Guarded(kernel, name) if name in _KERNELS else kernel
    if ENABLED and not _tracing():
        _RECOGNISED[address] = wrapped
    return wrapped
