"""Makes the recorded call's arguments for the claim as it reads now."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from theformalera import dtypes
from theformalera.claims.annotated import entries
from theformalera.claims.functions import conditions
from theformalera.claims.functions.launching import dtype_name
from theformalera.claims.functions.signature import Signature, stride_name
from theformalera.claims.variant import Variant
from theformalera.core.program.steps import Step
from theformalera.core.program.tensors import Buffer, Role, Tensor, View
from theformalera.core.solver.axioms import Axiom
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Index
from theformalera.core.torch.calling import torch_dtype
from theformalera.nodes.declaration import Declaration
from theformalera.refute.reproduce.functions.memory import Store
from theformalera.refute.reproduce.functions.operations import garbage
from theformalera.refute.reproduce.record import Call, Laid, dense
from theformalera.refute.scenarios import admission
from theformalera.refute.state.fills import Fill
from theformalera.refute.state.placement import Placement
from theformalera.refute.state.world import Point, Scenario, World
from theformalera.refute.tiles import Array


def constants(numbers: Iterable[int]) -> Index:
    return tuple(ints.const(int(n)) for n in numbers)


def variant_of(
    signature: Signature,
    tensors: Iterable[Tensor],
    steps: Iterable[Step] = (),
    axioms: Iterable[Axiom] = (),
) -> Variant:
    """A program in which every number is fixed."""
    return Variant(
        dims={},
        scalars={},
        constants={},
        tensors={tensor.name: tensor for tensor in tensors},
        steps=tuple(steps),
        axioms=tuple(axioms),
        label={},
        node=signature.declaration.node,
    )


def buffer_of(
    before: Tensor, after: Tensor | None, strides: Iterable[int], offset: int = 0
) -> Buffer:
    index = entries.indices("index", len(before.shape))
    view = View(before, after, index, index, logic.inside(index, before.shape))
    place = constants(strides), (view,), ints.const(offset)
    return Buffer(before.name, before.dtype, before.shape, *place)


class Logical(NamedTuple):
    dtype: Any
    shape: Point
    cell: Point | None
    """Where the wanted entry lies in the physical tensor."""


class Arguments:
    """Those of one call. An earlier call's names end in `suffix`."""

    def __init__(
        self,
        signature: Signature,
        declaration: Declaration,
        scenario: Scenario,
        call: Call,
        suffix: str,
    ) -> None:
        self.signature, self.declaration, self.suffix = signature, declaration, suffix
        self.scenario, self.call = scenario, call
        least: dict[str, Any] = {name: lo for name, (lo, _) in signature.domain.items()}
        least |= dict.fromkeys(declaration.scalars, 0)
        self.numbers = {n: scenario.values.get(n + suffix, x) for n, x in least.items()}
        for name, dtype in declaration.scalars.items():
            self.numbers[name] = (float if dtype in dtypes.FLOATS else int)(self.numbers[name])
        self.numbers |= declaration.constants
        self.tensors = {
            name: Tensor(name + suffix, Role.INPUT, given.dtype, given.sizes(self.numbers))
            for name, given in declaration.inputs.items()
        }
        terms = {n: ints.const(x) if type(x) is int else x for n, x in self.numbers.items()}
        self._axioms, self.layouts = conditions.of_one_call(
            signature, declaration, self.tensors, terms, {}
        )
        self._every = self.layouts.tensors | {t.name: t for t in self.tensors.values()}

    def _laid(self, name: str, shape: tuple[int, ...]) -> Laid:
        """A tensor whose shape has changed is contiguous."""
        laid = self.call.inputs.get(name)
        return laid if laid and laid.shape == shape else Laid(shape, dense(shape))

    def _numbers(self, terms: Index) -> Point:
        return World(variant_of(self.signature, ()), self.scenario).numbers(terms)

    def _layout(self, name: str) -> Laid:
        """That of the tensor which the function is given."""
        tensor = self.tensors[name]
        return self._laid(tensor.name, self._numbers(self.layouts.inputs.get(name, tensor).shape))

    def _physical(self, name: str) -> Buffer:
        placed, laid = self.layouts.inputs[name], self._layout(name)
        place = constants(laid.shape), constants(laid.strides), (placed.view,)
        return placed.laid_out(Buffer(name, placed.view.tensor.dtype, *place))

    def _world(self, tensors: Mapping[str, Tensor]) -> World:
        floats = {t.name: Fill() for t in tensors.values() if t.dtype in dtypes.FLOATS}
        scenario = replace(self.scenario, fills={**floats, **self.scenario.fills})
        world = World(variant_of(self.signature, tensors.values()), scenario)
        stored = {p.logical.name: name for name, p in self.layouts.inputs.items()}
        for tensor in tensors.values():
            laid = self.call.inputs.get(tensor.name)
            if tensor.name in stored:
                buffer = self._physical(stored[tensor.name])
                if laid and (laid.by_address or tensor.formula):
                    world.homes[buffer.views[0].tensor.name] = buffer, buffer.views[0]
                continue
            if laid and laid.by_address and len(laid.strides) == len(tensor.shape):
                buffer = buffer_of(tensor, None, laid.strides)
                world.homes[tensor.name] = buffer, buffer.views[0]
        return world

    def _conditions(self, with_values: bool) -> Iterator[bool]:
        signature, scope = self.signature, dict(self.numbers)
        yield from (lo <= scope[name] <= hi for name, (lo, hi) in signature.domain.items())
        for name, tensor in self.tensors.items():
            laid = self._layout(name)
            scope |= {stride_name(name, d): stride for d, stride in enumerate(laid.strides)}
            yield laid.is_contiguous or not signature.assumes("contiguous", name)
            table = self.scenario.tables.get(tensor.name)
            yield table is None or np.size(table) == np.prod(laid.shape)
        assumed = (a.expression for a in signature.assumptions if not a.predicate)
        for condition in filter(None, (*self.declaration.requires, *assumed)):
            if set(condition.names) <= scope.keys():
                yield condition.condition(scope) is not logic.FALSE
        if with_values:
            world = self._world(self._every)
            yield from (admission.within_bounds(world, t) for t in self.tensors.values())
            yield from (admission.holds(world, axiom) for axiom in self._axioms)

    def are_admitted(self, with_values: bool) -> bool:
        return all(self._conditions(with_values))

    def _filled(self, store: Store, world: World, buffer: Buffer, laid: Laid, junk: float) -> Any:
        tensor, dtype = buffer.views[0].tensor, torch_dtype(buffer.dtype)
        placement, others = Placement(world, buffer), garbage(junk, dtype)

        def contents(addresses: Array) -> Array:
            data = np.full(addresses.shape, others(addresses))
            for spot in () if placement.empty else placement.locate(addresses) or ():
                index = tuple(i[spot.hit] for i in spot.index)[: len(tensor.shape)]
                held = world.entries(tensor, *index)
                data[spot.hit] = np.where(world.at(tensor.filled, index), held, data[spot.hit])
            return data

        return store.make(dtype, laid.shape, laid.strides, laid.offset, contents)

    def _made(self, store: Store, world: World, tensor: Tensor, laid: Laid, plain: bool) -> Any:
        """A `plain` tensor is contiguous, and has zeros past its lengths."""
        sizes = laid.distinct
        own = Laid(sizes, dense(sizes)) if plain else Laid(sizes, laid.strides, laid.offset)
        buffer = buffer_of(replace(tensor, shape=constants(sizes)), None, own.strides, own.offset)
        made = self._filled(store, world, buffer, own, 0 if plain else self.scenario.junk)
        return made if sizes == laid.shape else made.expand(laid.shape).detach()

    def tensor(self, store: Store, name: str, plain: bool) -> Any:
        tensor, world, laid = self.tensors[name], self._world(self._every), self._layout(name)
        if name in self.layouts.inputs and not plain:
            buffer = replace(self._physical(name), offset=ints.const(laid.offset))
            return self._filled(store, world, buffer, laid, self.scenario.junk)
        if name in self.layouts.inputs:
            laid = Laid(shape := self._numbers(tensor.shape), dense(shape))
        return self._made(store, world, tensor, laid, plain)

    def as_logical(self, name: str, physical: Any, index: Point | None) -> Logical | None:
        """What a tensor holds under this name's layout, or None if it does not fit."""
        placed = self.layouts.inputs.get(name) or self.layouts.result(
            name, dtype_name(physical.dtype), constants(physical.shape)
        )
        if placed is None or self._numbers(placed.shape) != tuple(physical.shape):
            return None
        shape, cell = self._numbers(placed.logical.shape), None
        if index is not None and len(index) == len(shape) and all(map(int.__lt__, index, shape)):
            found = self._world(self._every).numbers(placed.view.cell_at(constants(index)))
            cell = tuple(found[d] for d in placed.order)
        return Logical(torch_dtype(placed.logical.dtype), shape, cell)

    def like(self, store: Store, name: str, model: Any, plain: bool) -> Any:
        """A module's own tensor, or an incoming gradient."""
        laid = self._laid(name, tuple(model.shape))
        tensor = Tensor(name, Role.INPUT, dtype_name(model.dtype), constants(laid.shape))
        return self._made(store, self._world({name: tensor}), tensor, laid, plain)
