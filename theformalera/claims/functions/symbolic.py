"""Runs a claim along one path, on symbolic sizes."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import torch

from theformalera import dtypes
from theformalera.annotation import Literal
from theformalera.claims.annotated.sources import plain_data
from theformalera.claims.functions import (
    bytecode,
    configs,
    graph,
    layouts,
    promises,
    scans,
    whole_nodes,
)
from theformalera.claims.functions.calls import (
    EARLIER,
    FORWARD_ONLY,
    LaunchRefused,
    Raised,
    Returned,
    Run,
    Side,
)
from theformalera.claims.functions.graph import Expr, Written
from theformalera.claims.functions.inputs import Inputs, Layout
from theformalera.claims.functions.launches import Timing
from theformalera.claims.functions.launching import Ended, Launches
from theformalera.claims.functions.modes import Functions, Operations
from theformalera.claims.functions.paths import Abandoned, Path, Stuck
from theformalera.claims.functions.recorder import Recorder
from theformalera.claims.functions.reuse.following import Follower
from theformalera.claims.functions.reuse.lemmas import Reusing
from theformalera.claims.functions.reuse.stored import Arranged, home
from theformalera.claims.functions.signature import Entry, Signature, Weight
from theformalera.claims.functions.state import State
from theformalera.claims.functions.tensors import Storage, Symbolic, Window
from theformalera.claims.functions.traces import (
    Check,
    Fault,
    Gives,
    Pointed,
    Refused,
    Skipped,
    Trace,
)
from theformalera.core.program.steps import Constexpr
from theformalera.core.program.strides import dense_strides
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Index, Sort, Term, var
from theformalera.core.torch.calling import torch_dtype
from theformalera.errors import Unsupported
from theformalera.nodes import running
from theformalera.nodes.declaration import Declaration
from theformalera.nodes.expressions import Expression
from theformalera.results import Reason
from theformalera.spec import Node


@dataclass(frozen=True)
class Approach:
    """How a claim is run."""

    layout: Layout | None = None
    """If given, each trace stands for real calls alone, with the inputs laid out so."""
    earlier_call: bool = False
    volatile: frozenset[Hashable] = frozenset()
    """The tensors that outlive a call, and that some call writes."""
    states: dict[Hashable, Any] = field(default_factory=dict)
    """For each state with no sizes in it, the one earlier call that is followed up."""
    reusing: Reusing | None = None
    whole_nodes: bool = False
    straying: configs.Straying = configs.Straying.FREELY


class SymbolicRun(Run):
    def __init__(self, signature: Signature, state: State, path: Path, approach: Approach) -> None:
        super().__init__(signature, state, is_symbolic=True)
        self.path, self.approach = path, approach
        self.recorder = Recorder(path, approach.layout is not None, approach.volatile)
        self._functions = Functions(self.recorder)
        self.mode = Operations(self._functions)
        self.inputs, self.launches = (
            Inputs(signature, path, approach.layout),
            Launches(self.recorder, Reason.GRID in signature.may_refuse),
        )
        self._numbers: dict[str, dict[str, Any]] = {}
        self._layouts: dict[str, layouts.Layouts] = {}
        self._first, self._picker = 0, configs.Picker(path, approach.straying)
        self._state_before: Hashable = None
        self._mutable: list[tuple[Any, Any]] = []
        self._shapes: tuple[Any, ...] = ()
        self._follower: Follower | None = None
        self._held: list[Window] = []
        self._gives, self._has_nodes, self._is_entangled = Gives(), False, False

    def pick(self, key: Hashable, count: int) -> int:
        if self._follower and self._follower.is_within:
            return self.path.picks.setdefault(key, 0)  # The claim holds of every config.
        if configs.is_config(key):
            return self._picker.pick(key, count)
        return self.path.pick(key, count)

    @contextmanager
    def configured(self) -> Iterator[None]:
        start = len(self.watcher.instructions)
        try:
            yield
        except Exception:
            self._is_entangled = True
            raise
        shown = {code for code, _ in self.watcher.instructions[start:]}
        with self.watcher.aside():
            self._is_entangled |= not all(map(configs.leaves_no_trace, shown))

    @property
    def is_forward_only(self) -> bool:
        return FORWARD_ONLY in self.path.picks

    def unknown(self, stem: str, lo: int, hi: int) -> Any:
        self.recorder.approximate = True
        return self.recorder.told(self.recorder.variable(stem, lo, hi))

    def pausing(self) -> Any:
        return self.recorder.pausing()

    def launch(
        self,
        kernel: Any,
        grid: tuple[Any, ...],
        arguments: dict[str, Any],
        options: dict[str, Any],
        timing: Timing | None,
    ) -> None:
        if self._follower and self._follower.is_within:
            self._follower.pass_over(kernel, len(self.launches.made))
            return
        place, axes = bytecode.place(), tuple(map(self.recorder.numbers.integer, grid))
        with self.watcher.aside():
            try:
                self.launches.add(kernel, axes, arguments, options, timing, place)
            except Unsupported as error:
                raise Stuck(error.construct, error.place) from None
            except Ended as ended:
                if timing and timing.choice:
                    self._is_entangled |= self._picker.hides_others(timing.choice)
                end = ended.ending.fault if isinstance(ended.ending, Skipped) else ended.ending
                if isinstance(end, Fault) and end.reason in self.signature.may_refuse:
                    refusal = Raised(
                        self.side, LaunchRefused, place, True, end.message, True, self._in_backward
                    )
                    raise Ended(refusal) from None
                raise
            if self.launches.mixes_configs:
                self._forget_configs()

    @property
    def _suffix(self) -> str:
        return EARLIER if self.side is Side.EARLIER else ""

    def numbers(self, declaration: Declaration) -> dict[str, Any]:
        """The dims, constants and scalars of the call that is running."""
        if (suffix := self._suffix) not in self._numbers:
            found = {
                name: var(name + suffix, *span) for name, span in self.signature.domain.items()
            }
            scope = self._numbers[suffix] = {**found, **declaration.constants}
            for name, dtype in declaration.scalars.items():
                if dtype in dtypes.FLOATS:
                    scope[name] = var(name + suffix, sort=Sort.REAL)
                else:
                    scope[name] = var(name + suffix, *dtypes.INTEGERS[dtype])
            assumed = (a.expression for a in self.signature.assumptions if not a.predicate)
            conditions = (c for c in (*declaration.requires, *assumed) if c is not None)
            sizes = (s for type in declaration.inputs.values() for s in type.sizes(scope))
            for fact in [c.condition(scope) for c in conditions if set(c.names) <= scope.keys()]:
                self.path.assume(fact)
            self.path.assume(logic.all_of(*map(logic.nonnegative, sizes)))
            if self.path.context.proves(logic.FALSE):
                raise Abandoned
            laid = layouts.declared(self.signature, declaration, scope, suffix)
            self._layouts[suffix] = laid
            for fact in dict.fromkeys(laid.facts):
                self.path.assume(fact)
            for goal, error in laid.goals:
                if not self.path.context.proves(goal, hard=True):
                    raise error
        return self._numbers[suffix]

    def _input(self, name: str, source: str | None, dtype: Any, sizes: Index, numbers: Any) -> Any:
        if self.side is not Side.REFERENCE:
            return self.recorder.tensor(
                self.inputs.window(name + self._suffix, source, dtype, sizes, numbers)
            )
        # How its inputs lie in memory is no part of what a reference means.
        layout = Layout.EXPANDED if self.approach.layout is Layout.EXPANDED else Layout.DENSE
        plain = Inputs(self.signature, self.path, layout)
        if source is None:
            window = plain.window(name, None, dtype, sizes, numbers)
        else:
            window = plain.fixed(name, dtype, sizes, dense_strides(sizes))
        window.storage.name = self.recorder.name(name)
        self.inputs.unseen |= plain.made
        return self.recorder.tensor(window)

    def argument(self, name: str, entry: Entry, declaration: Declaration) -> Any:
        numbers = self.numbers(declaration)
        if isinstance(entry, Expression):
            return self.recorder.numbers.of(entry.evaluate(numbers))
        if name in declaration.scalars:
            value = self.recorder.numbers.of(numbers[name])
            return value != 0 if declaration.scalars[name] == "bool" else value
        type = declaration.inputs[name]
        dtype, sizes = torch_dtype(type.dtype), type.sizes(numbers)
        placed = self._layouts[self._suffix].inputs.get(name)
        if placed is None or self.side is Side.REFERENCE:
            return self._input(name, name, dtype, sizes, numbers)
        kept_as = torch_dtype(placed.view.tensor.dtype)
        window = self.inputs.window(name + self._suffix, name, kept_as, placed.shape, numbers)
        return self.recorder.tensor(self.inputs.stored(window, dtype, sizes))

    def as_complex(self, pairs: Any) -> Any:
        return self._functions.complexes.of(pairs)

    def weight(self, weight: Weight) -> Any:
        with self.pausing(), torch._C.DisableTorchFunction():
            real, dtype = weight.tensor, weight.tensor.dtype
            sizes, strides = (tuple(map(ints.const, x)) for x in (real.shape, real.stride()))
            shown = (weight.others if self.side is Side.REFERENCE else real).shape
        window = self.inputs.fixed(weight.name, dtype, sizes, strides)
        if self.side is not Side.FUNCTION:
            window.storage.name = self.recorder.name(weight.name)
        return self.recorder.tensor(self.recorder.reshape(window, tuple(map(ints.const, shown))))

    def gradient(self, name: str, result: Any) -> Any:
        w = self.recorder.window(result)
        return self._input(name, None, w.dtype, w.sizes, {})

    def held(self, tensor: Any) -> Expr:
        self._held.append(self.recorder.window(tensor))
        return self._held[-1].read()

    def node(self, node: Node, arguments: dict[str, Any]) -> Any:
        numbers = self._numbers[""]
        dims = {name: self.recorder.numbers.of(numbers[name]) for name in node.dims}
        inputs = {name: arguments[name] for name in node.inputs}
        if self.signature.grad:
            return node_function(node)(*inputs.values(), **dims)
        try:
            found = self.recorder.compute(node_function(node), tuple(inputs.values()), dims)
        except Unsupported as error:
            raise Stuck(error.construct, error.place) from None
        return self.recorder.tensors("tensor", found, ())

    def _whole_node(self, node: Node, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        self._has_nodes = True
        with self.watcher.aside():
            found = whole_nodes.recorded(self.recorder, node, args, keywords)
        return whole_nodes.invoke(node, args, keywords) if found is None else found

    def whole_scan(self, key: Hashable, given: tuple[Any, ...]) -> Any:
        with self.watcher.aside():
            found = None if self.state.changes() else scans.recorded(self.recorder, *given)
        self.path.picks[key] = int(found is not None)
        return found

    def _forget_configs(self) -> None:
        """Which config a reused call ran is not known, so the caller cannot be told."""
        for tuner in self._launcher.tuners:
            vars(tuner).pop("best_config", None)

    def _function(self, expected: Returned | None) -> Returned | Raised:
        if reusing := self.approach.reusing:
            arranged, run = Arranged(self._layouts[""], self.path), self.watcher.instructions
            self._follower = Follower(reusing, self.recorder, arranged, run, self._forget_configs)
        start, self._held, self.watcher.follower = (
            len(self.watcher.instructions),
            [],
            self._follower,
        )
        actual = self.call(Side.FUNCTION)
        if expected is not None and isinstance(actual, Returned):
            self._gives = Gives(
                tuple((n, x) for n, x in expected.results.items() if isinstance(x, Expr)),
                tuple(expected.inputs.items()),
                self._places(),
                frozenset(n for n in self._layouts[""].inputs if self._is_intact(n, actual)),
                start,
            )
        return actual

    def _places(self) -> tuple[Hashable, ...]:
        order = list(dict.fromkeys(w.storage for w in self._held))
        return tuple(
            (order.index(w.storage), w.strides, w.offset, len(w.storage.twins)) for w in self._held
        )

    def _is_intact(self, name: str, actual: Returned) -> bool:
        given = (x for launch in self.launches.made for _, x in launch.arguments)
        found = (
            x.memory.contents for x in given if isinstance(x, Pointed) and x.memory.name == name
        )
        return all(
            home(x) == name or (isinstance(x.function, Written) and x.function.storage == name)
            for x in (*found, actual.inputs[name])
        )

    def cache_key(self, x: Any) -> Hashable:
        if isinstance(x, tuple):
            return tuple(map(self.cache_key, x))
        return super().cache_key(self.recorder.numbers.term(x))

    def cached(self, function: Any, result: Any) -> None:
        parts = list(result.values()) if isinstance(result, dict) else result
        for x in graph.parts(parts):
            if isinstance(x, Symbolic):
                self.recorder.keep(x.window.storage, id(function))
        if isinstance(result, dict | list | set):
            self._mutable.append((result, copy.copy(result)))

    def _left(self) -> tuple[Hashable, list[Storage]]:
        """The state that the calls so far have left, and the storages in it."""
        storages: dict[Storage, int] = {}
        for now, then in self._mutable:
            if [*map(id, graph.parts([*now, *getattr(now, "values", tuple)()]))] != [
                *map(id, graph.parts([*then, *getattr(then, "values", tuple)()]))
            ]:
                raise Stuck("a change to a dict or a list that functools.lru_cache keeps")

        def leaf(x: Any) -> Hashable:
            if not isinstance(x, Symbolic):
                return id(x) if isinstance(x, torch.Tensor) else self.recorder.numbers.term(x)
            w, s = x.window, x.window.storage
            number = storages.setdefault(s, len(storages))
            is_constant = not s.contents.leaves and not self.approach.volatile
            return (
                number,
                w.sizes,
                w.strides,
                w.offset,
                s.sizes,
                w.dtype,
                is_constant and s.contents,
            )

        with self.pausing():
            return self.state.described(leaf), list(storages)

    def _earlier_call(self) -> None:
        self.call(Side.EARLIER)
        self._state_before, storages = self._left()
        if not self._state_before:
            raise Abandoned  # The next call is a first one again.
        if not any(
            isinstance(x, Term | Expr) and _varies(x) for x in graph.parts(self._state_before)
        ):
            first = self.approach.states.setdefault(self._state_before, tuple(self.path.log))
            if first != tuple(self.path.log) and not (storages and self.recorder.exact):
                raise Abandoned
        for number, storage in enumerate(storages):
            if storage.contents.leaves and not self.recorder.exact:
                self.recorder.forget(storage)
            self.recorder.keep(storage, ("state", number))
        if not self.recorder.exact:
            del self.launches.made[self._first :]

    def _calls(self) -> tuple[Raised | None, tuple[Check, ...]]:
        expected: Returned | Raised | None = None
        self.numbers(self.signature.chosen(self.pick)[1])
        if self.signature.reference is not None:
            is_whole = self.approach.whole_nodes
            with whole_nodes.calling(self._whole_node) if is_whole else nullcontext():
                expected = self.call(Side.REFERENCE)
        if isinstance(expected, Raised):
            return expected, ()
        self._first, self.launches.in_reference = len(self.launches.made), False
        if self.approach.earlier_call:
            self._earlier_call()
        actual = self._function(expected)
        if self._follower and self._follower.restart:
            raise self._follower.restart
        if isinstance(actual, Raised):
            return actual, ()
        self._shapes = tuple(
            (n, x.dtype, x.sizes) for n, x in actual.results.items() if isinstance(x, Expr)
        )
        arranged = self._follower.arranged if self._follower and self._follower.calls else None
        given = self.signature, self.recorder, self._layouts[""], arranged
        return None, tuple(promises.checks(*given, actual, expected))

    def trace(self) -> Trace:
        ending: Any
        checks: tuple[Check, ...] = ()
        state: Hashable = ()
        try:
            try:
                with self.running():
                    ending, checks = self._calls()
            except Ended as ended:
                ending = ended.ending
            if self.signature.warm:
                self.state.fill()
            state = self._left()[0]
        except Stuck as stuck:
            place = stuck.args[1] if stuck.args[1:] else bytecode.place_of(stuck)
            ending = Refused(stuck.args[0], place or self.signature.place)
        finally:
            self.state.restore()
            self.recorder.numbers.close()
        if self._follower and self._follower.restart:
            raise self._follower.restart
        is_sparse = self.approach.straying < configs.Straying.FREELY
        if is_sparse and any(map(configs.is_config, self.path.picks)):
            codes = {id(code): code for code, _ in self.watcher.instructions}
            if self._is_entangled or configs.asks_a_tuner(codes.values()):
                raise configs.Entangled
        recorder, calls = self.recorder, tuple(self._follower.calls if self._follower else ())
        scopes = (*self._numbers.values(), *(x.variables for x in self._layouts.values()))
        numbers = (x for scope in scopes for x in scope.values())
        return Trace(
            ending=ending,
            launches=tuple(self.launches.made),
            checks=checks,
            inputs=tuple((self.inputs.unseen | self.inputs.made).values()),
            numbers=tuple(x for x in numbers if isinstance(x, Term) and x.op == "var"),
            assumed=tuple(self.path.assumed),
            usual=tuple(recorder.usual.items()),
            told=tuple(recorder.tellings),
            items=tuple(recorder.items.items()),
            instructions=tuple(self.watcher.instructions),
            state=state,
            state_before=self._state_before,
            has_earlier_call=self.approach.earlier_call,
            approximate=recorder.approximate or bool(calls),
            doubt=self.launches.doubt
            or ("some values are not known" if recorder.has_opaque else None),
            layout=self.approach.layout,
            shapes=self._shapes,
            gives=self._gives,
            calls=calls,
            whole_nodes=self._has_nodes,
            other_picks=self._picker.other_picks,
            picks=self.path.picks,
            label=self._label(),
        )

    def _label(self) -> dict[str, Any]:
        """The choices among the arguments, and the constexprs of the function's launches."""
        label: dict[str, Any] = {}
        for name, options in self.signature.entries.items():
            if len(options) > 1:
                entry = options[self.path.picks.get(("argument", name), 0)]
                label[name] = plain_data(
                    entry.text if isinstance(entry, Literal | Expression) else entry
                )
        for number, launch in enumerate(self.launches.made[self._first :], 1):
            for name, x in launch.arguments:
                if isinstance(x, Constexpr) and x.value is not None:
                    value = plain_data(x.value)
                    if label.setdefault(name, value) != value:
                        label[f"{name}.{number}"] = value
        return label


def _varies(x: Term | Expr) -> bool:
    return bool(x.free if isinstance(x, Term) else x.variables)


@cache
def node_function(node: Node) -> Any:
    """A node as a function of its inputs, with the types that it declares for its outputs."""
    types = [torch_dtype(running.output_type(node, name).dtype) for name in node.outputs]

    def function(*inputs: Any, **dims: Any) -> Any:
        found = running.apply(node, dict(zip(node.inputs, inputs, strict=True)), dims)
        results = found if isinstance(found, tuple | list) else (found,)
        typed = tuple(torch.as_tensor(x).to(t) for x, t in zip(results, types, strict=True))
        return typed if len(typed) > 1 else typed[0]

    return function
