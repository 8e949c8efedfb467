"""Turns a trace into a program: a buffer for each storage, and torch steps where they are needed.

A storage that only kernels write stays one tensor, with a version for each launch.
"""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch

from theformalera.claims.annotated import entries
from theformalera.claims.annotated.regions import Region
from theformalera.claims.functions import conditions, graph, views
from theformalera.claims.functions.graph import Evaluator, Expr, Given, Written
from theformalera.claims.functions.launching import dtype_name
from theformalera.claims.functions.points import facts_of, region_of
from theformalera.claims.functions.signature import Signature
from theformalera.claims.functions.traces import LEFT, Check, Launched, Memory, Pointed, Route
from theformalera.claims.variant import Variant
from theformalera.core.program.steps import Argument, Launch, Pointer, Scalar, Step, TorchStep
from theformalera.core.program.tensors import Buffer, Formula, Role, Tensor, View
from theformalera.core.solver.context import Context
from theformalera.core.terms import logic
from theformalera.core.terms.core import Index, Term, ordered, var
from theformalera.core.terms.evaluate import evaluate
from theformalera.core.terms.rewrite import defining
from theformalera.core.terms.values import ONLY_GARBAGE, Value
from theformalera.core.torch.numbers import number
from theformalera.core.torch.trace import trace_function
from theformalera.errors import Unsupported
from theformalera.spec import TRACING


class Computation:
    """Some expressions as a function that takes tensors and numbers by name."""

    def __init__(
        self,
        results: Sequence[Expr],
        leaves: Mapping[Expr, str],
        numbers: Sequence[str],
        within: Callable[[Term], Term],
        narrow: Callable[[Term], Term],
    ) -> None:
        """`within` gives a term its route's bounds. `narrow` also defines the numbers in it."""
        self._within = within
        self._results, self._leaves, self._narrow = tuple(results), leaves, narrow
        self._told = sorted(frozenset().union(*(x.told for x in results)))
        names = dict.fromkeys((*leaves.values(), *numbers, *self._told))
        kind = inspect.Parameter.KEYWORD_ONLY
        self.__signature__ = inspect.Signature([inspect.Parameter(n, kind) for n in names])
        self.__name__ = "function"
        self.has_garbage = any(x.has_garbage for x in results)

    def __call__(self, **given: Any) -> Any:
        told = {name: partial(np.asarray, given[name]) for name in self._told}

        def value(term: Term) -> Any:
            if TRACING.get():
                return number(self._narrow(term))
            return np.asarray(evaluate(self._within(term), given, told)).item()

        leaves = {leaf: given[name] for leaf, name in self._leaves.items()}
        return Evaluator(leaves, value).each(self._results)


def _difference(a: Any, b: Any) -> Any:
    return a != b if not a.is_floating_point() else torch.where(a == b, 0.0, a - b)


class Lowering:
    def __init__(self, signature: Signature, route: Route, region: Region | None = None) -> None:
        """`region` has the bounds of the dims, if they are not the route's own."""
        self.signature, self.trace = signature, route.trace
        self.region = region or region_of(route)
        self._items: dict[str, Callable[[Index], Term]] = {}
        self.narrow = lambda term: defining(self._items)(self.region.within(term))
        plain = (self.narrow(fact) for fact in facts_of(route) if fact.names <= {"real"})
        self.facts = logic.conjuncts(logic.all_of(*plain))
        self.declaration = signature.chosen(lambda key, _: self.trace.picks.get(key, 0))[1]
        self.dims, self.scalars = self._numbers()
        self.tensors, self.axioms, layouts = conditions.inputs(
            signature, self.declaration, self.trace, self.narrow
        )
        self.layouts = layouts[0]
        self.stored = {p.logical.name: p for laid in layouts for p in laid.inputs.values()}
        self.placed = {p.view.tensor: p for p in self.stored.values()}
        """For each tensor that a kernel finds under a layout, how."""
        self.learned = [f for f in facts_of(route) if not f.names <= {"real"}]
        """The facts about numbers that the function reads from tensors, until they are placed."""
        self.before: list[list[Step]] = [[] for _ in range(len(self.trace.launches) + 1)]
        """The torch steps before each launch, and after the last."""
        self.views: dict[Expr, View] = {}
        """For each leaf, and each result of a torch step, the view that holds it."""
        self.overwritten: dict[Expr, int] = {}
        self.homes: dict[Expr, str] = {}
        """For each input, the one storage that holds it as itself."""
        self.copies: dict[Expr, str] = {}
        self.outputs: dict[Expr, Check] = {}
        """The results that a launch leaves as they are to be returned."""

    def _numbers(self) -> tuple[dict[str, Term], dict[str, Term]]:
        trace = self.trace
        contents = [m.contents for launch in trace.launches for m in _memories(launch)]
        contents += [x for _, x in trace.items]
        contents += [x for check in trace.checks for x in (check.actual, check.expected) if x]
        used = frozenset().union(*(x.variables for x in contents))
        every = {v.data: self.narrow(v) for v in (*trace.numbers, *ordered(used))}
        fixed = {n: var(n, *span) for n, span in self.signature.domain.items()}
        dims = {n: every.get(n, term) for n, term in fixed.items()}
        return dims, {n: term for n, term in every.items() if n not in dims and n.isidentifier()}

    def _sizes(self, terms: Index) -> Index:
        sizes = tuple(map(self.narrow, terms))
        if any(name in size.names for size in sizes for name, _ in self.trace.items):
            raise Unsupported(
                "a size or a grid that depends on what a kernel wrote", self.signature.place
            )
        return sizes

    def _new(
        self, stem: str, role: Role, x: Expr, check: Check | None = None, **more: Any
    ) -> Tensor:
        """`check` is the promise that an output stands for."""
        name = stem
        more["excused"] = check and self._excused(check)
        more["unspecified"] = role is Role.OUTPUT and self.signature.reference is None
        more["is_passed_on"] = check is not None and check.what == LEFT
        while name in self.tensors or name in self.dims or name in self.scalars:
            name += "_"
        self.tensors[name] = Tensor(name, role, dtype_name(x.dtype), self._sizes(x.sizes), **more)
        return self.tensors[name]

    def _given(self, leaf: Expr) -> Tensor:
        assert isinstance(leaf.function, Given)
        self._require_plain(leaf)
        return self.tensors.get(leaf.function.name) or self._new(
            leaf.function.name, Role.INPUT, leaf, is_computed=leaf.function.is_computed
        )

    def _refuse(self, construct: str) -> Unsupported:
        return Unsupported(construct, self.signature.place)

    def _require_plain(self, leaf: Expr) -> None:
        if leaf.stored_input or (leaf in self.views and self.views[leaf].tensor in self.placed):
            raise self._refuse("a torch operation on a tensor that has a layout")

    def _computation(self, results: Sequence[Expr], name: Callable[[Expr], str]) -> Computation:
        leaves = {leaf: name(leaf) for x in results for leaf in x.leaves}
        if not all(v.data.isidentifier() for x in results for v in x.variables):
            raise self._refuse("a torch operation that depends on the size of a layout's buffer")
        return Computation(
            results, leaves, [*self.dims, *self.scalars], self.region.within, self.narrow
        )

    def derived(self, stem: str, x: Expr) -> Tensor:
        """A tensor that depends on the inputs alone."""
        function = self._computation([x], lambda leaf: self._given(leaf).name)
        given = {self._given(leaf).name: self._given(leaf) for leaf in x.leaves}

        @cache
        def formula(_only_garbage: bool) -> Formula:
            known: dict[str, Any] = {
                **self.dims,
                **self.scalars,
                **given,
                **{n: self.tensors[n] for n in x.told},
            }
            return trace_function(function, known, [tensor], self.facts, self.axioms).outputs[
                tensor.name
            ]

        def entry(index: Index) -> Value:
            return formula(ONLY_GARBAGE.get())(index)

        tensor = self._new(stem, Role.DERIVED, x, formula=entry, source=function)
        return tensor

    def _read(self, leaf: Expr, time: int) -> str:
        """A tensor that holds a leaf just before a launch."""
        self._require_plain(leaf)
        lost = self.overwritten.get(leaf, time)
        if isinstance(leaf.function, Given) and lost >= time:
            return self._given(leaf).name
        if lost >= time:
            return _holder(self.views[leaf]).name
        if leaf not in self.copies:
            make = (
                self.derived
                if isinstance(leaf.function, Given)
                else partial(self._hosted, time=lost)
            )
            self.copies[leaf] = make("copy", leaf).name
        return self.copies[leaf]

    def _hosted(
        self,
        stem: str,
        x: Expr,
        time: int,
        role: Role = Role.BUFFER,
        learns: tuple[Term, ...] | None = None,
        **more: Any,
    ) -> Tensor:
        function = self._computation([x], partial(self._read, time=time))
        tensor = self._new(stem, role, x, **more)
        self.before[time].append(TorchStep(function, (tensor.name,), learns))
        return tensor

    def _item(self, name: str, x: Expr, time: int) -> None:
        """A number that depends on the inputs alone is a formula. Any other takes a step."""
        known = {"real", *self._items, *(n for n, _ in self.trace.items if n in self.tensors), name}
        facts = [fact for fact in self.learned if fact.names <= known]
        self.learned = [fact for fact in self.learned if fact not in facts]
        if x.is_launched or not x.told <= self._items.keys():
            self._hosted(name, x, time, learns=tuple(map(self.narrow, facts)))
            return
        value = self.derived(name, x).value(())
        if not Context(self.facts, self.axioms).proves(logic.not_(value.unusable), hard=True):
            raise Unsupported("item() of a value that may be NaN or infinite", self.signature.place)
        self._items[name] = lambda _: value.term
        self.facts += tuple(map(self.narrow, facts))

    def _read_numbers(self, time: int) -> None:
        """Place each number that the function reads before this launch."""
        for name, x in self.trace.items:
            needs = (
                leaf.function.launch for leaf in x.leaves if isinstance(leaf.function, Written)
            )
            if (
                name not in self.tensors
                and max(needs, default=-1) < time
                and x.told <= self.tensors.keys()
            ):
                self._item(name, x, time)

    def _last_version(self, left: Expr) -> Expr:
        """What the storage holds once the launches that go on from this version have run."""
        for time, launch in enumerate(self.trace.launches):
            for memory in _memories(launch):
                if memory.contents is left and memory.is_written and _continues(memory):
                    left = graph.expr(Written(time, memory.name), (), left.sizes, left.dtype)
        return left

    def _target(self, stem: str, left: Expr) -> Tensor:
        check = self.outputs.get(self._last_version(left))
        role, is_left = Role.OUTPUT if check else Role.BUFFER, self._is_left(left)
        return self._new(check.name if check else stem, role, left, check=check, is_left=is_left)

    def _is_left(self, left: Expr) -> bool:
        """With no reference, a race may show nowhere but in an argument that is written."""
        assert isinstance(left.function, Written)
        given = (x.name for x in self.trace.inputs if x.source)
        return self.signature.reference is None and left.function.storage in given

    def _excused(self, check: Check) -> Callable[[Index], Term] | None:
        """The rows of a result that only pad a batch."""
        sizes = (check.expected or check.actual).sizes
        if check.what == LEFT and check.expected is None:
            return None
        batches = {x.name: x.logical[1][0] for x in self.trace.inputs if x.logical}
        pools = [name for name in self.layouts.padding if sizes[:1] == (batches[name],)]
        if not pools or (check.name.endswith("_after") and check.layout not in pools):
            return None
        if sizes[0].op == "const" and not check.layout:
            raise self._refuse(f"pad in {pools[0]}'s layout, for a batch of one fixed size,")
        return lambda index: logic.any_of(*(self.layouts.padding[n](index[0]) for n in pools))

    def _laid_out(self, stem: str, memory: Memory, time: int, left: Expr) -> View:
        """How a launch finds an input that has a layout, or new memory for such a result."""
        x, check = memory.contents, self.outputs.get(self._last_version(left))
        given = self.stored.get(x.stored_input or "")
        if given is None:
            if x.function is not graph.unset and x is not graph.zeros(x.sizes, x.dtype):
                raise self._refuse("a torch operation on a tensor that has a layout")
        elif self.homes.setdefault(x, memory.name) != memory.name or x in self.overwritten:
            raise self._refuse(f"a second copy of {x.stored_input}, which has a layout,")
        elif not memory.is_written:
            return given.view
        elif given.view.tensor is not given.logical:
            raise self._refuse(f"a change to {x.stored_input}, which is block-scaled,")
        else:
            self.overwritten[x] = time
        placed = given
        if check is not None:
            shape = dtype_name(x.dtype), self._sizes(x.sizes)
            placed = self.layouts.result(check.layout, *shape) if check.layout else None
        if placed is None or (given and given.form.record != placed.form.record):
            raise self._refuse(f"a result that lies in {x.stored_input} without its layout")
        is_input = (
            check is not None and check.name != check.layout and check.layout != x.stored_input
        )
        if is_input and placed.form.kind != "ragged":  # A pool holds other sequences too.
            raise self._refuse("a copy over an input that has a layout")
        after = self._new(
            check.name if check else stem,
            Role.OUTPUT if check else Role.BUFFER,
            graph.garbage(placed.logical.shape, x.dtype),
            length=placed.logical.length,
            is_left=self._is_left(left),
            check=check,
        )
        self.placed[after] = placed
        return replace(placed.view, before=given.logical if given else None, after=after)

    def _view(self, stem: str, memory: Memory, time: int) -> tuple[View, bool]:
        """How a launch finds a storage, and whether that is full of zeros."""
        x, index = memory.contents, entries.indices("index", len(memory.strides))
        view = partial(
            View, index=index, cell=index, owned=logic.inside(index, self._sizes(x.sizes))
        )
        left = graph.expr(Written(time, memory.name), (), x.sizes, x.dtype)
        is_zeros = x is graph.zeros(x.sizes, x.dtype)
        reads_garbage = x.function is graph.unset and not memory.is_written
        check = self.outputs.get(self._last_version(left)) if memory.is_written else None
        if _continues(memory) and self.overwritten.get(x, time) >= time:
            found = self.views[x]
            if memory.is_written:
                self.overwritten[x] = time
        elif x.stored_input or (check and check.layout):
            found = self._laid_out(stem, memory, time, left)
        elif x.is_launched or reads_garbage or not x.told <= self._items.keys():
            role = Role.OUTPUT if check else Role.BUFFER
            found = view(
                None, self._hosted(check.name if check else stem, x, time, role, check=check)
            )
        elif memory.is_written and (is_zeros or x.function is graph.unset):
            found = view(None, self._target(stem, left))
        else:
            own = (
                isinstance(x.function, Given)
                and self.homes.setdefault(x, memory.name) == memory.name
            )
            own = own and self.overwritten.get(x, time) >= time
            before = (
                self._given(x)
                if own
                else self.derived(f"{stem}_given" if memory.is_written else stem, x)
            )
            found = view(before, self._target(stem, left) if memory.is_written else None)
            if own and memory.is_written:
                self.overwritten[x] = time
        if memory.is_written:
            self.views[left] = found
            return found, is_zeros and found.before is None
        return replace(found, before=found.tensor, after=None), False

    def _launch(self, time: int, launched: Launched) -> Launch:
        self._read_numbers(time)
        buffers: dict[str, Buffer] = {}
        arguments: dict[str, Argument] = {}
        reached: dict[Buffer, Term] = {}
        usual = tuple((self.narrow(a), self.narrow(b)) for a, b in self.trace.usual)
        for name, x in launched.arguments:
            if isinstance(x, Pointed):
                if (m := x.memory).name not in buffers:
                    view, zeros = self._view(re.sub(r"\[(\d+)\]", r"_\1", name), m, time)
                    shape = self._sizes(m.contents.sizes), self._sizes(m.strides)
                    free = tuple(d for d in m.free if shape[1][d].free)
                    traits: dict[str, Any] = {
                        "free": free,
                        "zeros": zeros,
                        "expands": m.expands,
                        "usual": usual,
                    }
                    buffer = Buffer(name, view.tensor.dtype, *shape, (view,), **traits)
                    placed = self.placed.get(view.tensor)
                    buffers[m.name] = placed.laid_out(buffer) if placed else buffer
                if x.address is not None:
                    reached[buffers[m.name]] = self.narrow(x.address)
                    continue
                seen_as = x.seen_as and dtype_name(x.seen_as)
                arguments[name] = Pointer(buffers[m.name], self.narrow(x.offset), seen_as)
            elif isinstance(x, Scalar) and isinstance(x.value, Term):
                arguments[name] = Scalar(self.narrow(x.value))
            else:
                arguments[name] = x
        options, others = dict(launched.options), tuple(map(dict, launched.other_options))
        grid = self._sizes(launched.grid)
        return Launch(launched.kernel, grid, arguments, None, options, others, reached)

    def _as_left(self, check: Check) -> Check:
        """The check on what a launch leaves, if the result only shows that in another shape."""
        actual, expected = check.actual, check.expected
        is_launched = expected is not None and (expected.is_launched or bool(expected.told))
        if check.layout:
            is_final = isinstance(actual.function, Written) and self._last_version(actual) is actual
            first = self.outputs.setdefault(actual, check)
            if is_launched or not is_final or first.expected is not expected:
                raise self._refuse(
                    f"{check.what}, which has a layout, as other than a kernel's own output"
                )
            return first
        if is_launched or (self._excused(check) and not isinstance(actual.function, Written)):
            return check
        while actual.function in (views.reshaped, views.permuted):
            source = actual.args[0]
            step = (
                views.reshaping(actual.sizes)
                if actual.function is views.reshaped
                else views.permuting(source.sizes, actual.args[1])
            )
            assert step.put is not None
            actual, expected = source, expected and step.put(source, expected)
        is_final = isinstance(actual.function, Written) and self._last_version(actual) is actual
        has_length = conditions.length_of(
            self.declaration, self.dims, tuple(map(self.narrow, check.actual.sizes))
        )
        if not is_final or actual in self.outputs or has_length:
            return check
        self.outputs[actual] = found = check._replace(actual=actual, expected=expected)
        return found

    def _returned(self, check: Check) -> tuple[Tensor, Expr]:
        """The output for a check, and what it should hold."""
        actual, expected = check.actual, check.expected
        blank = graph.zeros(actual.sizes, actual.dtype)
        if self.outputs.get(actual) is check:
            holder = _holder(self.views[actual])
            return holder, expected or graph.zeros(holder.shape, actual.dtype)
        if expected is not None and (expected.is_launched or expected.told):
            dtype = actual.dtype if actual.dtype.is_floating_point else torch.bool
            actual = graph.expr(_difference, (actual, expected), actual.sizes, dtype)
            expected = graph.zeros(actual.sizes, dtype)
        length = conditions.length_of(self.declaration, self.dims, self._sizes(actual.sizes))
        more: dict[str, Any] = {"length": self.tensors[length]} if length else {}
        return self._hosted(
            check.name, actual, len(self.trace.launches), Role.OUTPUT, check=check, **more
        ), expected or blank

    def variant(self) -> Lowered:
        trace = self.trace
        promises = {self._as_left(check): check for check in trace.checks}
        checks = list(promises)
        launches = [self._launch(time, launch) for time, launch in enumerate(trace.launches)]
        self._read_numbers(len(launches))
        outputs = [self._returned(check) for check in checks]
        reference = self._computation([x for _, x in outputs], lambda leaf: self._given(leaf).name)
        read = [self.tensors[n] for n in reference.__signature__.parameters if n in self.tensors]
        node = replace(
            self.declaration.node,
            function=reference,
            inputs={t.name: f"{t.dtype}[{', '.join('_' * len(t.shape))}]" for t in read},
            outputs={t.name: t.dtype for t, _ in outputs},
            dims={n: span for n, span in self.signature.domain.items() if span[0] < span[1]},
            constants={},
            lengths={},
        )
        steps = [
            s
            for hosted, launch in zip(self.before, [*launches, None], strict=True)
            for s in (*hosted, launch)
            if s
        ]
        variant = Variant(
            dims=self.dims,
            scalars=self.scalars,
            constants={},
            tensors=self.tensors,
            steps=tuple(steps),
            facts=self.facts,
            axioms=tuple(self.axioms),
            label=trace.label,
            node=node,
        )
        pairs = zip(outputs, checks, strict=True)
        promised = {tensor.name: promises[check] for (tensor, _), check in pairs}
        as_left = {_holder(self.views[left]).name for left in self.outputs}
        return Lowered(variant, promised, frozenset(as_left))


class Lowered(NamedTuple):
    variant: Variant
    checks: Mapping[str, Check]
    """For each of its outputs, the promise that it stands for."""
    as_left: frozenset[str]
    """The outputs that have the shape of a kernel's buffer, which the result is a view of."""


def _holder(view: View) -> Tensor:
    assert view.after is not None
    return view.after


def _continues(memory: Memory) -> bool:
    """Whether the storage holds just what an earlier launch left in it."""
    left = memory.contents.function
    return isinstance(left, Written) and left.storage == memory.name


def _memories(launch: Launched) -> list[Memory]:
    return list(dict.fromkeys(x.memory for _, x in launch.arguments if isinstance(x, Pointed)))


def lower(signature: Signature, route: Route, region: Region | None = None) -> Lowered:
    return Lowering(signature, route, region).variant()
