"""Shows that a call has the arguments that a claim is about: their types, sizes and memory."""

from __future__ import annotations

import inspect
import math
from collections.abc import Mapping
from fractions import Fraction
from types import CodeType
from typing import Any, NamedTuple

import torch

from theformalera import dtypes
from theformalera.annotation import Literal
from theformalera.claims.functions import graph, views
from theformalera.claims.functions.graph import Expr, Given
from theformalera.claims.functions.inputs import Input
from theformalera.claims.functions.paths import Stuck
from theformalera.claims.functions.recorder import Recorder
from theformalera.claims.functions.reuse.lemmas import Study, Unfit
from theformalera.claims.functions.reuse.stored import Arranged, Placement, whole
from theformalera.claims.functions.signature import Entry, Signature
from theformalera.claims.functions.tensors import Symbolic, Window
from theformalera.claims.functions.traces import Route, Skipped, Trace
from theformalera.core.program.strides import dense, nesting
from theformalera.core.program.tensors import Buffer
from theformalera.core.terms import ints, logic, reals
from theformalera.core.terms.core import Index, Sort, Term, var
from theformalera.core.terms.rewrite import substitute
from theformalera.core.terms.show import show
from theformalera.core.torch.calling import torch_dtype
from theformalera.nodes.declaration import Declaration, declare
from theformalera.nodes.expressions import Expression
from theformalera.spec import Node

_NESTING_VIEWS = (views.reshaped, views.permuted, views.stripped)


class _Slot(NamedTuple):
    name: str


def _is_same(wanted: Any, given: Any) -> bool:
    is_plain = type(wanted) in (bool, int, float, str) and type(given) is type(wanted)
    return wanted is given or (is_plain and repr(wanted) == repr(given))


class Entered(NamedTuple):
    """A call that has just begun."""

    code: CodeType
    scope: Mapping[str, Any]
    local: Mapping[str, Any]


def arguments(signature: Signature, call: Entered) -> dict[str, Any] | None:
    """What a call passes for each entry of a claim. None if it is a call of another function."""
    function: Any = signature.function
    local = call.local
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    if call.scope is not function.__globals__ or any(
        name not in local or local[name] is not cell.cell_contents for name, cell in cells
    ):
        return None
    slots = {name: _Slot(name) for name in signature.entries}
    named = {name: slots.pop(name) for name in signature.keywords}
    parameters = inspect.signature(function, follow_wrapped=False)
    bound, found = parameters.bind(*slots.values(), **named), {}
    bound.apply_defaults()
    for name, wanted in bound.arguments.items():
        kind, given = parameters.parameters[name].kind, local.get(name, _Slot(name))
        pairs = [(wanted, given)]
        if kind is inspect.Parameter.VAR_POSITIONAL and len(wanted) == len(given):
            pairs = list(zip(wanted, given, strict=True))
        elif kind is inspect.Parameter.VAR_KEYWORD and wanted.keys() == given.keys():
            pairs = [(wanted[key], given[key]) for key in wanted]
        for slot, value in pairs:
            if isinstance(slot, _Slot):
                found[slot.name] = value
            elif not _is_same(slot, value):
                raise Unfit(f"the claim is for the default of {name} alone")
    return found


def _numbers(signature: Signature, declaration: Declaration) -> dict[str, Any]:
    dims = {name: var(name, *span) for name, span in signature.domain.items()}
    return {**dims, **declaration.constants}


def _has_type(signature: Signature, declaration: Declaration, name: str, x: Any) -> bool:
    """A first look, which needs no trace of the claim."""
    if name in declaration.scalars:
        dtype = declaration.scalars[name]
        kinds = (float, torch.SymFloat) if dtype in dtypes.FLOATS else (int, torch.SymInt)
        return type(x) is bool if dtype == "bool" else isinstance(x, kinds) and type(x) is not bool
    if not isinstance(x, Symbolic) or name in signature.complex:
        return False
    kind, window = declaration.inputs[name], x.window
    if name in signature.layouts:
        return True
    sizes = kind.sizes(_numbers(signature, declaration))
    pairs = zip(sizes, window.sizes, strict=False)
    return (window.dtype, window.rank) == (torch_dtype(kind.dtype), len(sizes)) and all(
        a is b for a, b in pairs if a.op == b.op == "const"
    )


def _takes(signature: Signature, declaration: Declaration, name: str, entry: Entry, x: Any) -> bool:
    if isinstance(entry, Literal):
        return _is_same(entry.text, x)
    if isinstance(entry, Expression):
        return isinstance(x, int | float | torch.SymInt) and type(x) is not bool
    return _has_type(signature, declaration, name, x)


def options(signature: Signature, given: Mapping[str, Any]) -> list[tuple[int, ...]]:
    """The choices among the claim's lists of types and values that the call may be."""
    return [
        picks
        for picks, declaration in signature.declarations.items()
        if all(
            _takes(signature, declaration, name, entries[n], given[name])
            for (name, entries), n in zip(signature.entries.items(), picks, strict=True)
        )
    ]


def _within_lengths(x: Any, lengths: Any) -> Any:
    exists = torch.arange(x.shape[1]) < lengths[:, None]
    return torch.where(exists[(..., *[None] * (x.ndim - 2))], x, x.new_zeros(()))


class Fit:
    """One call within one claim, but for what the claim needs of its tensors' entries.

    Making it raises Unfit if that is not shown. It never splits the caller's path.
    """

    def __init__(
        self,
        signature: Signature,
        study: Study,
        picks: tuple[int, ...],
        given: Mapping[str, Any],
        recorder: Recorder,
        arranged: Arranged,
    ) -> None:
        self.signature, self.declaration = signature, signature.declarations[picks]
        self.recorder, self.path, self.arranged = recorder, recorder.path, arranged
        self.numbers = _numbers(signature, self.declaration)
        self.values: dict[Term, Term] = {}
        """The caller's term for each of the claim's variables."""
        self.windows = {n: x.window for n, x in given.items() if n in self.declaration.inputs}
        self.contents: dict[str, Expr] = {}
        """What each tensor holds, as the reference would be given it."""
        self._floats: dict[Term, float] = {}
        self._goals: list[tuple[Term, str, Term]] = []
        chosen = dict(zip(signature.entries, picks, strict=True))
        own = [
            route
            for route in study.routes
            if all(route.trace.picks.get(("argument", n), 0) == k for n, k in chosen.items())
        ]
        first = next((route.trace for route in own if route.trace.ending is None), None)
        if first is None:
            raise Unfit("it turns away every call with these types")
        self._bind(first, {n: signature.entries[n][k] for n, k in chosen.items()}, given)
        for wanted, what, actual in self._goals:
            self._require(logic.eq(self.put(wanted), actual), what)
        for x in (x for x in first.inputs if x.name in self.windows):
            self._lies_as_claimed(x)
        self._are_apart()
        self.routes = self._taken(own)
        """Those of the claim that the call may take."""
        self.trace = self.routes[0].trace
        for bound in study.bounds:
            self._require(self.put(bound.condition), f"its proof needs {bound.text}")

    def put(self, term: Term) -> Term:
        """One of the claim's terms, for this call."""
        if unknown := term.free - self.values.keys():
            raise Unfit(f"no argument gives the value of {min(v.data for v in unknown)}")
        return substitute(term, self.values)

    def _require(self, goal: Term, what: str) -> None:
        if not (self.path.proves(goal) or self.path.context.proves(goal, hard=True)):
            raise Unfit(f"{what}, which is not shown")

    def _equate(self, wanted: Term, actual: Term, what: str) -> None:
        if wanted.op != "var" or wanted in self.values:
            self._goals.append((wanted, f"{what} must be {show(wanted)}", actual))
            return
        self.values[wanted] = actual
        if wanted.sort is Sort.INT:
            span = f"{what} must be from {wanted.lo} to {wanted.hi}"
            self._require(logic.within(actual, int(wanted.lo), int(wanted.hi)), span)

    def _shaped(self, name: str, wanted: Index, actual: Index) -> None:
        if len(wanted) != len(actual):
            raise Unfit(f"{name} must have {len(wanted)} dims")
        for d, pair in enumerate(zip(wanted, actual, strict=True)):
            self._equate(*pair, f"dim {d} of {name}")

    def _bind(self, trace: Trace, entries: Mapping[str, Entry], given: Mapping[str, Any]) -> None:
        inputs = {x.name: x for x in trace.inputs}
        for name, window in self.windows.items():
            if given[name].requires_grad or not window.storage.on_gpu:
                raise Unfit(f"{name} needs a gradient, or is not on the GPU")
            if window.dtype is not inputs[name].dtype:
                raise Unfit(f"{name} must be of type {inputs[name].dtype}")
            try:
                self.contents[name] = x = window.read()
            except Stuck:
                raise Unfit(f"the entries of {name} cannot be told") from None
            if x.is_launched or x.told:
                raise Unfit(f"{name} comes from a launch that no claim stands for, or from item()")
            self._shaped(name, inputs[name].sizes, window.sizes)
        for name, kind in self.declaration.inputs.items():
            if logical := inputs[name].logical:
                self.contents[name] = x = self._logical(name)
                if x.dtype is not logical[0]:
                    raise Unfit(f"{name} must stand for a tensor of type {logical[0]}")
                self._shaped(name, logical[1], x.sizes)
            elif self.declaration.length_of(kind.shape):
                raise Unfit(f"{name} has lengths but no layout")
        for name in self.signature.implied:
            if self.contents[name].dtype is not inputs[name].dtype:
                raise Unfit(f"{name} must be of type {inputs[name].dtype}")
        scalars = {v.data: v for v in trace.numbers}
        for name, entry in entries.items():
            if isinstance(entry, Expression):
                self._number(name, entry.evaluate(self.numbers), given[name])
            elif name in self.declaration.scalars:
                self._number(name, scalars[name], given[name])

    def _number(self, name: str, wanted: Any, given: Any) -> None:
        actual = self.recorder.numbers.term(given)
        if type(wanted) is float:
            if not _is_same(wanted, actual):
                raise Unfit(f"{name} must be {wanted}")
            return
        wanted = ints.lift(wanted)
        if type(actual) is float and math.isfinite(actual):
            self._floats[wanted], actual = actual, reals.const(Fraction(actual))
        elif isinstance(actual, int):
            actual = ints.const(int(actual))
        is_number = isinstance(actual, Term) and actual.sort is wanted.sort
        if not is_number or actual.names - {"real"}:
            raise Unfit(f"{name} is not shown to be a finite number of the claim's type")
        if wanted.sort is Sort.REAL and wanted.op != "var":
            raise Unfit(f"{name} is a float that the claim computes from its dims")
        self._equate(wanted, actual, name)

    def placement(self, name: str, rank: int) -> Placement:
        """Of an input or a result that has a layout. Its table must be one of the caller's."""
        form = self.signature.layouts[name]
        table = self.contents[form.table or ""].function
        if not isinstance(table, Given) or not self.arranged.owner(table.name):
            raise Unfit(f"{form.table} is not the table of a layout of the caller's, with no pad")
        if form.pad is not None and form.pad.integer(self.numbers).hi >= 0:
            raise Unfit(f"the pad of {name} may be a slot")
        found = Placement.of(form, table.name, rank, self.numbers)
        if any(step.op != "const" for step in found.steps):
            found = Placement(found.kind, found.table, (*map(self.put, found.steps),), found.order)
        return found

    def _logical(self, name: str) -> Expr:
        placement = self.placement(name, self.windows[name].rank)
        found = self.arranged.logical(self.contents[name], placement)
        owner = self.arranged.owner(placement.table)
        if found is None or owner is None:
            raise Unfit(f"{name} is not shown to have the layout that the claim gives it")
        own, theirs = owner.logical.length, self._length(self.declaration, name)
        if own is None and theirs is None:
            return found
        if own and theirs and theirs in self.signature.implied:
            self.contents.setdefault(theirs, whole(own))
        is_sequence = placement.kind in ("ragged", "paged_kv")
        if not (own and is_sequence and self.contents.get(theirs or "") is whole(own)):
            raise Unfit(f"{name} has other lengths than the claim is given")
        node = self.signature.reference
        hides = isinstance(node, Node) and self._length(declare(node), name) == theirs
        if hides or isinstance(found.function, Given):
            return found
        return graph.expr(_within_lengths, (found, whole(own)), found.sizes, found.dtype)

    @staticmethod
    def _length(declaration: Declaration, name: str) -> str | None:
        kind = declaration.inputs.get(name)
        return declaration.length_of(kind.shape) if kind else None

    def _lies_as_claimed(self, x: Input) -> None:
        name, w = x.name, self.windows[x.name]
        self.values[x.origin] = w.storage.origin + w.offset
        if self.signature.assumes("contiguous", name):
            self._require(dense(w.sizes, w.strides), f"{name} must be contiguous")
            return
        if not self._nests(w):
            raise Unfit(f"the strides of {name} are not shown to nest")
        for d, wanted in enumerate(x.strides):
            actual = self.recorder.stride(w, d)
            if d in x.free:
                self.values[wanted] = actual
            else:
                what = f"stride({name}, {d}) must be {show(wanted)}"
                self._require(logic.eq(self.put(wanted), actual), what)

    def _nests(self, w: Window) -> bool:
        """Slices, transposes and regroupings of a tensor whose strides nest have such strides."""
        storage = w.storage
        if storage.expands or w.seen_as or any(step.read not in _NESTING_VIEWS for step in w.steps):
            return False
        if len(storage.free) == len(storage.sizes):
            return True
        if views.dense_order(self.path, storage.sizes, storage.strides) is not None:
            return True
        own = Buffer("", "", storage.sizes, storage.strides, (), free=storage.free)
        every = Buffer("", "", w.sizes, w.strides, (), free=tuple(range(w.rank)))
        moves = (logic.le(1, stride) for stride in w.strides)
        context = self.path.context.assume(nesting(own))
        return context.proves(logic.all_of(nesting(every), *moves), hard=True)

    def _are_apart(self) -> None:
        seen: dict[Any, str] = {}
        for name, w in self.windows.items():
            for storage in dict.fromkeys((w.storage, *w.storage.twins)):
                if seen.setdefault(storage, name) != name:
                    raise Unfit(f"{seen[storage]} and {name} may overlap")

    def _loosely(self, term: Term) -> Term:
        """As `put`, where what no argument gives may be anything."""
        others = term.free - self.values.keys()
        renamed = {v: var(f"callee.{v.data}", v.lo, v.hi, v.sort) for v in others}
        return substitute(term, self.values | renamed)

    def _taken(self, routes: list[Route]) -> list[Route]:
        live = [
            route
            for route in routes
            if not isinstance(route.trace.ending, Skipped)
            and not self.path.proves(logic.not_(self._loosely(route.condition)))
        ]
        first = next(route.trace for route in routes if route.trace.ending is None)
        chosen = {*first.numbers, *(v for x in first.inputs for s in x.strides for v in s.free)}
        assumed = (fact for route in live or routes for fact in route.trace.assumed)
        for fact in dict.fromkeys(assumed):
            # The others only say what torch may give as the stride of a dim of size 1.
            if fact.free <= chosen:
                self._require(self.put(fact), f"it requires {show(fact)}")
        if not live or any(route.trace.ending is not None for route in live):
            raise Unfit("the function or its reference may turn the call away")
        if len({(r.trace.gives.results, r.trace.gives.inputs) for r in live}) > 1:
            raise Unfit("its reference takes different branches for calls at this line")
        return live

    def value(self, x: Expr) -> Expr:
        """One of the reference's values, for this call."""

        def term(old: Term) -> Any:
            return self._floats[old] if old in self._floats else self.put(old)

        return graph.rewritten([x], self._leaves(x), term)[x]

    def _leaves(self, x: Expr) -> dict[Expr, Expr]:
        found = {}
        for leaf in x.leaves:
            name = getattr(leaf.function, "name", None)
            if name not in self.contents:
                raise Unfit("its reference reads a tensor or an operation that is not understood")
            found[leaf] = views.reshape(self.contents[name], tuple(map(self.put, leaf.sizes)))
        return found
