"""Calls a claim's two sides, forward and backward, on tensors of either kind."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from enum import Enum
from typing import Any
from unittest import mock

import torch

from theformalera.annotation import Literal
from theformalera.claims.functions import bytecode
from theformalera.claims.functions.launches import Launcher, Timing
from theformalera.claims.functions.modes import Below
from theformalera.claims.functions.overlays import Overlays
from theformalera.claims.functions.paths import Stuck
from theformalera.claims.functions.signature import Entry, Signature, Weight, module_of
from theformalera.claims.functions.state import State
from theformalera.claims.functions.watcher import Watcher
from theformalera.errors import Place
from theformalera.nodes import running
from theformalera.nodes.declaration import Declaration
from theformalera.nodes.running import scan as step_by_step
from theformalera.results import Reason
from theformalera.spec import Node

EARLIER = "_before"
"""After the names of an earlier call's sizes and inputs."""


FORWARD_ONLY = "forward only"
"""The key of the choice to leave the backward pass out."""


class Side(Enum):
    REFERENCE = "reference"
    EARLIER = "earlier call"
    FUNCTION = "function"


class LaunchRefused(Exception):
    """Stands for what Triton raises at a launch that it cannot make. Only a trace meets it."""


@dataclass(frozen=True)
class Raised:
    side: Side
    kind: type
    place: Place | None
    deliberate: bool
    text: str = field(compare=False)
    is_genuine: bool = field(compare=False)
    in_backward: bool = field(default=False, compare=False)


@dataclass
class Returned:
    """What one call left. A tensor is as the run's `held` gave it."""

    structure: Any = None
    results: dict[str, Any] = field(default_factory=dict)
    gradients: dict[str, Any] = field(default_factory=dict)
    """None stands for zeros."""
    inputs: dict[str, Any] = field(default_factory=dict)
    """With the incoming gradients."""


class _Entering(torch.autograd.Function):
    """Makes an input need a gradient without being a leaf, as inside a model."""

    @staticmethod
    def forward(ctx: Any, leaf: Any, make: Callable[[], Any]) -> Any:
        return make()

    @staticmethod
    def backward(ctx: Any, grad: Any) -> Any:
        return grad, None


def flattened(value: Any, name: str, found: dict[str, Any]) -> Any:
    """The structure of a result. Its leaves go into `found`."""
    if isinstance(value, Mapping):
        keyed = {
            key: f"{name}_{key}" if str(key).isidentifier() else f"{name}_{n}"
            for n, key in enumerate(value)
        }
        return {key: flattened(value[key], keyed[key], found) for key in value}
    if isinstance(value, tuple | list):
        return [flattened(part, f"{name}_{n}", found) for n, part in enumerate(value)]
    found[name] = value
    return "tensor" if isinstance(value, torch.Tensor) else "None" if value is None else "value"


def incoming(result: str) -> str:
    return f"grad_{result}"


class Run:
    """One run of a claim. A subclass says what tensors are, and what a launch does."""

    mode: Below

    def __init__(self, signature: Signature, state: State, is_symbolic: bool) -> None:
        self.signature, self.state, self.side = signature, state, Side.REFERENCE
        self.overlays = Overlays(is_symbolic, self.uncached)
        self.watcher = Watcher(state, self.overlays, self.pausing)
        self._launcher = Launcher(self, Reason.CRASH in signature.may_refuse)
        self._cached: dict[Hashable, Any] = {}
        self._in_backward, self._scans = False, 0

    def pick(self, key: Hashable, count: int) -> int:
        raise NotImplementedError

    @property
    def is_forward_only(self) -> bool:
        return bool(self.pick(FORWARD_ONLY, 2))

    def configured(self) -> AbstractContextManager[None]:
        return nullcontext()

    def unknown(self, stem: str, lo: int, hi: int) -> Any:
        raise NotImplementedError

    def launch(
        self,
        kernel: Any,
        grid: tuple[Any, ...],
        arguments: dict[str, Any],
        options: dict[str, Any],
        timing: Timing | None,
    ) -> None:
        raise NotImplementedError

    def pausing(self) -> Any:
        raise NotImplementedError

    def argument(self, name: str, entry: Entry, declaration: Declaration) -> Any:
        """A new tensor or number, for the side that is running."""
        raise NotImplementedError

    def as_complex(self, pairs: Any) -> Any:
        return torch.view_as_complex(pairs)

    def weight(self, weight: Weight) -> Any:
        raise NotImplementedError

    def gradient(self, name: str, result: Any) -> Any:
        raise NotImplementedError

    def held(self, tensor: Any) -> Any:
        """What a tensor holds now."""
        raise NotImplementedError

    def node(self, node: Node, arguments: dict[str, Any]) -> Any:
        raise NotImplementedError

    def cache_key(self, x: Any) -> Hashable:
        return id(x) if isinstance(x, torch.Tensor) else (repr(type(x)), x)

    def cached(self, function: Any, result: Any) -> None:
        """Hear of a result that an earlier call may have left in a cache."""

    def uncached(self, function: Any) -> Callable[..., Any]:
        """A cache would hide its function's Python from later runs, so each run has its own."""

        def call(*args: Any, **keywords: Any) -> Any:
            key = function, *map(self.cache_key, (*args, *keywords, *keywords.values()))
            if key not in self._cached:
                self._cached[key] = function.__wrapped__(*args, **keywords)
                self.cached(function, self._cached[key])
            return self._cached[key]

        return call

    @contextmanager
    def running(self) -> Iterator[None]:
        scans = mock.patch.object(running, "scan", self._scan)
        with (
            self._launcher.installed(self.signature.transparent),
            scans,
            self.mode.above,
            self.mode,
        ):
            yield

    def _scan(self, *given: Any) -> Any:
        self._scans += 1
        return self.whole_scan(("whole scan", self._scans), given) or step_by_step(*given)

    def whole_scan(self, key: Hashable, given: tuple[Any, ...]) -> Any:
        """The results of a `tfe.scan` whose steps are no part of the run, or else None."""
        return None

    @contextmanager
    def _swapped(
        self, module: Any, tensors: dict[str, Any], leaves: dict[str, Any]
    ) -> Iterator[None]:
        """Put new tensors in place of a module's parameters and buffers."""
        own, new = self.side is not Side.REFERENCE, {}
        named = dict((*module.named_parameters(), *module.named_buffers())) if module else {}
        for weight in self.signature.weights:
            if path := (weight.own if own else weight.other):
                tensor = new[id(named[path])] = tensors[weight.name] = self.weight(weight)
                tensor._is_param = weight.is_parameter
                if weight.name in self.signature.grad:
                    leaves[weight.name] = tensor.requires_grad_()
        with ExitStack() as undo:
            for table in (
                t for m in (module.modules() if module else ()) for t in (m._parameters, m._buffers)
            ):
                for name, old in [(n, x) for n, x in table.items() if id(x) in new]:
                    table[name] = new[id(old)]
                    undo.callback(_put_back, table, name, table[name], old)
            yield

    def call(self, side: Side) -> Returned | Raised:
        signature, self.side, self._in_backward = self.signature, side, False
        self.mode.above.in_reference = side is Side.REFERENCE
        function = signature.reference if side is Side.REFERENCE else signature.function
        entries, declaration = signature.chosen(self.pick)
        arguments, leaves = {}, {}
        for name, entry in {**entries, **signature.implied}.items():
            if isinstance(entry, Literal):
                arguments[name] = entry.text
                continue
            arguments[name] = made = self.argument(name, entry, declaration)
            if name in signature.grad and isinstance(made, torch.Tensor):
                leaves[name] = made.detach().requires_grad_()
                arguments[name] = _Entering.apply(leaves[name], lambda made=made: made)
        tensors = {name: x for name, x in arguments.items() if name in declaration.inputs}
        arguments |= {name: self.as_complex(tensors[name]) for name in signature.complex}
        passed = signature.for_reference if side is Side.REFERENCE else entries.__contains__
        arguments = {name: x for name, x in arguments.items() if passed(name)}
        with self._swapped(module_of(function), tensors, leaves):
            try:
                with self.watcher.watching():
                    return self._both_ways(function, arguments, tensors, leaves)
            except RecursionError:
                raise Stuck("Python that recurses this deeply") from None
            except Exception as error:
                text = " ".join(str(error).split())[:200].replace("'Integer'", "'int'")
                place, deliberate = bytecode.place_of(error), bytecode.is_deliberate(error)
                deliberate |= Reason.CRASH in signature.may_refuse
                how = text, bytecode.is_genuine(error), self._in_backward
                return Raised(side, type(error), place, deliberate, *how)

    def _both_ways(self, function: Any, arguments: Any, tensors: Any, leaves: Any) -> Returned:
        signature, found, results = self.signature, Returned(), dict[str, Any]()
        if isinstance(function, Node):
            value = self.node(function, arguments)
        else:
            keywords = {*signature.keywords, *signature.implied}
            named = {name: arguments[name] for name in arguments if name in keywords}
            value = function(*(x for n, x in arguments.items() if n not in named), **named)
        found.structure = flattened(value, "result", results)
        found.results = {
            n: self.held(x) if isinstance(x, torch.Tensor) else x for n, x in results.items()
        }
        if leaves and not self.is_forward_only:
            self._in_backward = True
            floats = {
                n: x
                for n, x in results.items()
                if isinstance(x, torch.Tensor) and x.is_floating_point()
            }
            tensors |= {incoming(n): self.gradient(incoming(n), x) for n, x in floats.items()}
            live = {n: x for n, x in floats.items() if x.requires_grad}
            gradients = [None] * len(leaves)
            if live:
                # `torch.autograd.grad` would run with the function mode off.
                gradients = torch.autograd.Variable._execution_engine.run_backward(
                    tuple(live.values()),
                    tuple(tensors[incoming(name)] for name in live),
                    False,
                    False,
                    tuple(leaves.values()),
                    True,
                    accumulate_grad=False,
                )
            pairs = zip(leaves, gradients, strict=True)
            found.gradients = {name: x if x is None else self.held(x) for name, x in pairs}
        found.inputs = {name: self.held(x) for name, x in tensors.items()}
        return found


def _put_back(table: dict[str, Any], name: str, stand_in: Any, old: Any) -> None:
    """One that the call has replaced stays, to be seen as a change of state."""
    if table.get(name) is stand_in:
        table[name] = old
