"""One buffer under a scenario: what it holds at the start, and where it may be touched."""

from __future__ import annotations

import numpy as np

from theformalera import dtypes
from theformalera.core.program.tensors import Buffer, Role, View
from theformalera.core.triton.ir import Type
from theformalera.errors import Place
from theformalera.refute.execute import floats, integers
from theformalera.refute.state.placement import MOST_INVERTED, Placement
from theformalera.refute.state.world import World
from theformalera.refute.tiles import UNSURE, Array, ConcreteTile, Kind, Origin, Origins

_ELEMENTS = {"fp8e4m3": "f8E4M3FN", "fp8e5m2": "f8E5M2", "u8": "i8", "bool": "i8"}
_NAN_AS_INTEGER = 0x7B7B7B7B7B7B7B7B


def junk(value: float, kind: Type) -> Array:
    """What garbage of a type holds, given what it holds as a float."""
    if kind.is_float:
        return np.float64(value)
    return integers.wrap(np.int64(value if abs(value) < 2**62 else _NAN_AS_INTEGER), kind.bits)


def entry(name: str, index: tuple[int, ...]) -> str:
    return f"{name}[{', '.join(map(str, index))}]" if index else name


class Allocation:
    def __init__(
        self, world: World, buffer: Buffer, origins: Origins, inverted: int = MOST_INVERTED
    ) -> None:
        self.world, self.buffer, self.origins = world, buffer, origins
        self.placement = Placement(world, buffer, inverted)
        self.type = Type(_ELEMENTS.get(buffer.dtype, buffer.dtype.replace("fp", "f")))
        self.unsigned = buffer.dtype in ("u8", "bool")
        self.writable = any(view.after is not None for view in buffer.views)

    def logical(self, data: Array) -> Array:
        """Values as a tensor of the buffer's type reads them."""
        if self.buffer.dtype == "bool":
            return (data != 0).astype(np.int64)
        return data & 0xFF if self.unsigned else data

    def name(self, address: int) -> str:
        """The entry at an address, as the spec calls it if it can be found."""
        for spot in self.placement.locate(np.array([address])) or ():
            if spot.hit[0]:
                tensor = spot.view.after or spot.view.tensor
                return entry(tensor.name, tuple(int(i[0]) for i in spot.index))
        return f"{self.buffer.name} + {address}"

    def matters(self, addresses: Array) -> Array:
        """Which of these writable addresses are not entries that go unchecked."""
        matters = np.ones(addresses.shape, np.bool_)
        for spot in self.placement.locate(addresses) or ():
            tensor = spot.view.after
            if tensor is not None and tensor.role is Role.OUTPUT:
                matters &= ~spot.hit | self.world.at(tensor.has, spot.index)
                if tensor.excused is not None:
                    matters &= ~(spot.hit & self.world.at(tensor.excused, spot.index))
        return matters

    def trespass(self, addresses: Array, writing: bool) -> str | None:
        """How an access leaves what it may touch, if it does."""
        name, place = self.buffer.name, self.placement
        verb = "writes to" if writing else "reads"
        if place.empty:
            holds = "has no elements" if self.buffer.views else "is declared unused"
            return f"{verb} {name} + {addresses[0]}, but {name} {holds}"
        if addresses.min() < place.first or addresses.max() > place.last:
            address = addresses[(addresses < place.first) | (addresses > place.last)][0]
            side, end = (
                ("before its first", place.first)
                if address < place.first
                else ("past its last", place.last)
            )
            at = f"{name} {'-' if address < 0 else '+'} {abs(address)}"
            return f"{verb} {at}, {side} element at {name} + {end}"
        if not writing or (self.writable and place.solid):
            return None
        if not self.writable:
            return f"writes to {self.name(addresses[0])}, which is an input ({name})"
        spots = place.locate(addresses)
        if spots is None:
            return None
        allowed = np.zeros(addresses.shape, np.bool_)
        for spot in spots:
            allowed |= spot.hit & (spot.view.after is not None)
        if allowed.all():
            return None
        lane = np.argmin(allowed)
        if any(spot.hit[lane] for spot in spots):
            return f"writes to {self.name(addresses[lane])}, which is an input ({name})"
        return f"writes to {name} + {addresses[lane]}, which is {self._gap}"

    @property
    def _gap(self) -> str:
        view = self.buffer.views[0]
        if any(term.names for term in view.cell):
            return f"not in any page, slot or sequence that {view.tensor.name} uses"
        return f"padding, not an element of {view.tensor.name}"

    def _garbage(self, text: str, place: Place | None) -> int:
        return self.origins.taint(Origin(Kind.GARBAGE, text, place))

    def _contents(
        self, view: View, addresses: Array, index: tuple[Array, ...] | None
    ) -> ConcreteTile:
        tensor = view.before
        if tensor is None:
            return ConcreteTile(
                np.zeros(addresses.shape, np.float64 if self.type.is_float else np.int64)
            )
        if tensor.formula is None:
            data = self.world.held(tensor, addresses)
        elif index is None:
            zeros = np.zeros(addresses.shape, self.world.levels(tensor).dtype)
            return ConcreteTile(zeros, np.full(addresses.shape, UNSURE))
        else:
            data = np.broadcast_to(self.world.entries(tensor, *index), addresses.shape)
        if self.buffer.dtype not in dtypes.FLOATS:
            return ConcreteTile(integers.wrap(data.astype(np.int64), self.type.bits))
        data = data.astype(np.float64)
        if tensor.formula is None:
            return ConcreteTile(data)
        slack = 1e4 * floats.EPSILON * (np.abs(np.nan_to_num(data)) + 1)
        return ConcreteTile(data, np.where(np.isfinite(data), 0, UNSURE), slack)

    def initial(self, addresses: Array, place: Place | None) -> ConcreteTile:
        """The contents before the first launch, at addresses within the buffer."""
        views, rubbish = self.buffer.views, junk(self.world.scenario.junk, self.type)
        blank = f"a read of {self.buffer.name} before anything has written it"
        tensor = views[0].before
        own = tensor is None or tensor.formula is None
        spots = None if self.placement.solid and own else self.placement.locate(addresses)
        if spots is None:
            # Where the layout is not inverted, padding holds ordinary numbers, as it may.
            if len(views) == 1 and tensor is None and not self.buffer.zeros:
                garbage = ConcreteTile(rubbish, np.int64(self._garbage(blank, place)))
                return garbage.map(lambda a: np.full(addresses.shape, a))
            found = self._contents(views[0], addresses, None)
            return found if len(views) == 1 else found.tainted(np.full(addresses.shape, UNSURE))
        data, taint = np.full(addresses.shape, rubbish), np.full(addresses.shape, -1)
        slack = None
        for spot in spots:
            tensor = spot.view.before
            if tensor is None and not self.buffer.zeros:
                taint[spot.hit] = self._garbage(blank, place)
                continue
            exists = (
                spot.hit if tensor is None else spot.hit & self.world.at(tensor.has, spot.index)
            )
            if (exists != spot.hit).any():
                text = f"an entry of {spot.view.tensor.name} past those in use"
                taint[spot.hit] = self._garbage(text, place)
            index = tuple(i[exists] for i in spot.index)
            found = self._contents(spot.view, addresses[exists], index)
            data[exists], taint[exists] = found.data, 0 if found.taint is None else found.taint
            if found.slack is not None:
                slack = np.zeros(addresses.shape) if slack is None else slack
                slack[exists] = found.slack
        if (taint < 0).any():
            text = f"a read of {self.buffer.name} + {addresses[taint < 0][0]} ({self._gap})"
            taint[taint < 0] = self._garbage(text, place)
        return ConcreteTile(data, taint if taint.any() else None, slack)
