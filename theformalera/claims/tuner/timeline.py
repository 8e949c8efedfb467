"""Writes what hooks do to tensors as a variant's own steps, or as what a buffer starts with."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from theformalera import dtypes
from theformalera.core.program.steps import Effect, Launch, Pointer, TorchStep
from theformalera.core.program.tensors import Buffer, Role, Tensor, View
from theformalera.errors import Place, Unsupported


@dataclass(frozen=True)
class Change:
    effect: Effect
    buffer: Buffer
    place: Place


Event = Launch | TorchStep | Change


def _step(source: str, target: str, function: Callable[[Any], Any]) -> TorchStep:
    def step(**tensors: Any) -> Any:
        return function(tensors[source])

    parameter = inspect.Parameter(source, inspect.Parameter.KEYWORD_ONLY)
    vars(step)["__signature__"] = inspect.Signature([parameter])
    return TorchStep(step, (target,))


def copying(source: str, target: str) -> TorchStep:
    return _step(source, target, lambda tensor: tensor.clone())


def _filling(like: str, target: str, value: float) -> TorchStep:
    def fill(tensor: Any) -> Any:
        import torch

        return torch.full_like(tensor, value)

    return _step(like, target, fill)


def spare(tensor: Tensor, taken: Iterable[str]) -> Tensor:
    """A new tensor like this one, which no launch is given."""
    name, names = f"copy_of_{tensor.name}", set(taken)
    while name in names:
        name += "_"
    return Tensor(name, Role.BUFFER, tensor.dtype, tensor.shape)


def touched(stages: Iterable[Event]) -> set[str]:
    """The tensors that these steps may write."""
    names: set[str] = set()
    for stage in stages:
        if isinstance(stage, TorchStep):
            names.update(stage.outputs)
        elif isinstance(stage, Launch):
            names.update(v.after.name for b in stage.buffers for v in b.views if v.after)
    return names


class Timeline:
    def __init__(self, tensors: Mapping[str, Tensor], events: Sequence[Event]) -> None:
        self.tensors = dict(tensors)
        self.objection: Unsupported | None = None
        self._stages: list[Launch | TorchStep] = []
        self._zeroed: set[Buffer] = set()
        self._spoilt: set[Tensor] = set()
        """The inputs that a hook writes."""
        self._copies: dict[tuple[float, Tensor], str] = {}
        for event in events:
            if isinstance(event, Change):
                self._change(event)
            else:
                self._stages.append(event)
        launches = [stage for stage in self._stages if isinstance(stage, Launch)]
        buffers = {b: self._buffer(b) for launch in launches for b in launch.buffers}
        moved = {launch: _with_buffers(launch, buffers) for launch in launches}
        self.stages = tuple(moved[s] if isinstance(s, Launch) else s for s in self._stages)

    def _change(self, change: Change) -> None:
        effect, buffer, written = change.effect, change.buffer, touched(self._stages)
        blank = all(v.before is None and v.tensor.name not in written for v in buffer.views)
        if effect.action == "fill":
            self._check_fill(change)
            if blank and effect.value == 0:
                self._zeroed.add(buffer)
                return
        for view in buffer.views:
            tensor = view.after or view.tensor
            if not tensor.name.isidentifier():
                raise Unsupported(f"a hook on the second tensor named {buffer.name}", change.place)
            if effect.action == "fill":
                self._stages.append(_filling(self._spare(tensor), tensor.name, effect.value))
            elif view.after is not None:
                self._copy(change, view, blank, tensor.name in written)

    def _check_fill(self, change: Change) -> None:
        buffer, value = change.buffer, change.effect.value
        lo, hi = dtypes.INTEGERS.get(buffer.dtype, (None, None))
        exact = value in (0, 1) or abs(value) == float("inf") and buffer.dtype[2] != "8"
        if lo is not None and hi is not None:
            exact = lo <= value <= hi and value == int(value)
        if not exact and buffer.dtype not in ("fp32", "fp64"):
            raise Unsupported(f"a hook that fills {buffer.dtype} with {value}", change.place)
        for view in buffer.views:
            if view.after is None:
                self._spoilt.add(view.tensor)
            if view.after is None or any(term.names for term in view.cell):
                construct = f"a hook that overwrites what the caller keeps in {buffer.name}"
                self.objection = Unsupported(construct, change.place)

    def _copy(self, change: Change, view: View, blank: bool, written: bool) -> None:
        """Save or restore. A copy of garbage is not worth keeping: anything is as good."""
        assert view.after is not None
        effect, tensor, buffer = change.effect, view.after, change.buffer
        key = effect.value, tensor
        if effect.action == "restore":
            if key not in self._copies:
                raise Unsupported("a hook that restores an older copy", change.place)
            if self._copies[key]:
                self._stages.append(copying(self._copies[key], tensor.name))
        elif blank and not (buffer.zeros or buffer in self._zeroed):
            self._copies[key] = ""
        else:
            kept = self._copies[key] = self._spare(tensor)
            source = tensor if written else view.before
            self._stages.append(copying(source.name, kept) if source else _filling(kept, kept, 0))

    def _spare(self, tensor: Tensor) -> str:
        made = spare(tensor, self.tensors)
        self.tensors[made.name] = made
        return made.name

    def _buffer(self, buffer: Buffer) -> Buffer:
        if buffer in self._zeroed:
            return replace(buffer, zeros=True)
        if self._spoilt.isdisjoint(view.tensor for view in buffer.views):
            return buffer
        return replace(
            buffer, views=tuple(replace(v, after=v.after or v.before) for v in buffer.views)
        )


def _with_buffers(launch: Launch, buffers: Mapping[Buffer, Buffer]) -> Launch:
    arguments = {
        name: Pointer(buffers[a.buffer]) if isinstance(a, Pointer) else a
        for name, a in launch.arguments.items()
    }
    return replace(launch, arguments=arguments)
