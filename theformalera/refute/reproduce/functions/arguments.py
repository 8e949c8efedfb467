"""Makes the recorded call's arguments for the claim as it reads now."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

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
from theformalera.refute.state.world import Scenario, World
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
            name: Tensor(name + suffix, Role.INPUT, type.dtype, type.sizes(self.numbers))
            for name, type in declaration.inputs.items()
        }
        terms = {n: ints.const(x) if type(x) is int else x for n, x in self.numbers.items()}
        self._axioms = conditions.of_one_call(signature, declaration, self.tensors, terms)

    def _laid(self, name: str, shape: tuple[int, ...]) -> Laid:
        """A tensor whose shape has changed is contiguous."""
        laid = self.call.inputs.get(name)
        return laid if laid and laid.shape == shape else Laid(shape, dense(shape))

    def _layout(self, tensor: Tensor) -> Laid:
        return self._laid(tensor.name, tuple(size.data for size in tensor.shape))

    def _world(self, tensors: Mapping[str, Tensor]) -> World:
        floats = {t.name: Fill() for t in tensors.values() if t.dtype in dtypes.FLOATS}
        scenario = replace(self.scenario, fills={**floats, **self.scenario.fills})
        world = World(variant_of(self.signature, tensors.values()), scenario)
        for tensor in tensors.values():
            laid = self.call.inputs.get(tensor.name)
            if laid and laid.by_address and len(laid.strides) == len(tensor.shape):
                buffer = buffer_of(tensor, None, laid.strides)
                world.homes[tensor.name] = buffer, buffer.views[0]
        return world

    def _conditions(self, with_values: bool) -> Iterator[bool]:
        signature, scope = self.signature, dict(self.numbers)
        yield from (lo <= scope[name] <= hi for name, (lo, hi) in signature.domain.items())
        for name, tensor in self.tensors.items():
            laid = self._layout(tensor)
            scope |= {stride_name(name, d): stride for d, stride in enumerate(laid.strides)}
            yield laid.is_contiguous or not signature.assumes("contiguous", name)
            table = self.scenario.tables.get(tensor.name)
            yield table is None or np.size(table) == np.prod(laid.shape)
        assumed = (a.expression for a in signature.assumptions if not a.predicate)
        for condition in filter(None, (*self.declaration.requires, *assumed)):
            if set(condition.names) <= scope.keys():
                yield condition.condition(scope) is not logic.FALSE
        if with_values:
            world = self._world(self.tensors)
            yield from (admission.within_bounds(world, t) for t in self.tensors.values())
            yield from (admission.holds(world, axiom) for axiom in self._axioms)

    def are_admitted(self, with_values: bool) -> bool:
        return all(self._conditions(with_values))

    def _made(self, store: Store, world: World, tensor: Tensor, laid: Laid, plain: bool) -> Any:
        """A `plain` tensor is contiguous, and has zeros past its lengths."""
        dtype, sizes = torch_dtype(tensor.dtype), laid.distinct
        strides, offset = (dense(sizes), 0) if plain else (laid.strides, laid.offset)
        cells = replace(tensor, shape=constants(sizes))
        placement = Placement(world, buffer_of(cells, None, strides, offset))
        junk = garbage(0 if plain else self.scenario.junk, dtype)

        def contents(addresses: Array) -> Array:
            data = np.full(addresses.shape, junk(addresses))
            for spot in () if placement.empty else placement.locate(addresses) or ():
                index = tuple(i[spot.hit] for i in spot.index)[: len(tensor.shape)]
                held = world.entries(tensor, *index)
                data[spot.hit] = np.where(world.at(tensor.filled, index), held, data[spot.hit])
            return data

        made = store.make(dtype, sizes, strides, offset, contents)
        return made if sizes == laid.shape else made.expand(laid.shape).detach()

    def tensor(self, store: Store, name: str, plain: bool) -> Any:
        tensor = self.tensors[name]
        return self._made(store, self._world(self.tensors), tensor, self._layout(tensor), plain)

    def like(self, store: Store, name: str, model: Any, plain: bool) -> Any:
        """A module's own tensor, or an incoming gradient."""
        laid = self._laid(name, tuple(model.shape))
        tensor = Tensor(name, Role.INPUT, dtype_name(model.dtype), constants(laid.shape))
        return self._made(store, self._world({name: tensor}), tensor, laid, plain)
