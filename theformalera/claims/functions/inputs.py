"""How the inputs lie in memory: in any way that the claim admits, or in one of a few real ways."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple

from theformalera.claims.functions import graph, views
from theformalera.claims.functions.graph import Given
from theformalera.claims.functions.paths import Abandoned, Path
from theformalera.claims.functions.recorder import strides_in
from theformalera.claims.functions.result_strides import channels_last
from theformalera.claims.functions.signature import Signature, stride_name
from theformalera.claims.functions.tensors import Storage, Window
from theformalera.core.program.strides import dense_strides
from theformalera.core.program.tensors import LARGEST_SPAN
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Index, Term, var


class Layout(Enum):
    DENSE = "contiguous"
    TRANSPOSED = "transposed"
    PADDED = "sliced"
    FIRST_TRANSPOSED = "transposed, the first alone"
    STEPPED = "sliced with a step"
    CHANNELS_LAST = "channels-last"
    EXPANDED = "expanded, for the incoming gradients"


class Input(NamedTuple):
    name: str
    source: str | None
    """The argument whose conditions it meets."""
    dtype: Any
    sizes: Index
    strides: Index
    origin: Term
    free: tuple[int, ...]
    shown: Index
    """Its shape for the function, which is larger if it is expanded."""
    logical: tuple[Any, Index] | None = None
    """Its type and shape for the reference, if it has a layout."""


def of_pairs(strides: Index) -> Index:
    """The strides of a complex tensor's parts."""
    return (*(2 * stride for stride in strides), ints.ONE)


class Inputs:
    def __init__(self, signature: Signature, path: Path, layout: Layout | None) -> None:
        self.signature, self.path, self.layout = signature, path, layout
        self.made: dict[str, Input] = {}
        self.unseen: dict[str, Input] = {}
        """Those that only the reference has been given so far."""

    def _storage(
        self, name: str, dtype: Any, sizes: Index, strides: Index, **traits: Any
    ) -> Storage:
        contents = graph.expr(Given(name), (), sizes, dtype)
        return Storage(name, contents, strides, is_input=True, **traits)

    def fixed(self, name: str, dtype: Any, sizes: Index, strides: Index) -> Window:
        """A module's own tensor."""
        return self._noted(self._storage(name, dtype, sizes, strides).whole, None)

    def _noted(self, w: Window, source: str | None) -> Window:
        s = w.storage
        self.made[s.name] = Input(
            s.name, source, w.dtype, s.sizes, s.strides, s.origin, s.free, w.sizes
        )
        return w

    def window(
        self, name: str, source: str | None, dtype: Any, sizes: Index, numbers: Mapping[str, Any]
    ) -> Window:
        """An argument, or with no `source` an incoming gradient."""
        signature = self.signature
        if self.layout is Layout.EXPANDED and source is None:
            return self._noted(
                views.expand(self.path, self._storage(name, dtype, (), ()).whole, sizes), None
            )
        if signature.plain_inputs:
            return self._noted(
                self._storage(name, dtype, sizes, dense_strides(sizes)).whole, source
            )
        contiguous = signature.assumes("contiguous", source or "")
        is_complex = source in signature.complex
        if self.layout is not None:
            strides, origin = self._real(self.layout, sizes[: len(sizes) - is_complex], contiguous)
            strides = of_pairs(strides) if is_complex else strides
            if not self.path.proves(self._condition(source, strides, numbers)):
                strides = dense_strides(sizes)
            if not self.path.decide(self._condition(source, strides, numbers)):
                raise Abandoned
            return self._noted(
                self._storage(name, dtype, sizes, strides, origin=origin).whole, source
            )
        least, origin = int(source is not None), var(f"{name}_offset", 0, LARGEST_SPAN - 1)
        free = [var(stride_name(name, d), least, LARGEST_SPAN - 1) for d in range(len(sizes))]
        strides = dense_strides(sizes) if contiguous else self._pinned(source, free, numbers)
        if is_complex:
            strides = (*strides[:-1], ints.ONE)
            self.path.assume(logic.all_of(*(logic.eq(n % 2, 0) for n in (origin, *strides[:-1]))))
        self.path.assume(self._condition(source, strides, numbers))
        dims = tuple(d for d, stride in enumerate(strides) if stride is free[d])
        traits = {"free": dims, "loose": contiguous, "expands": not least and bool(dims)}
        return self._noted(
            self._storage(name, dtype, sizes, strides, origin=origin, **traits).whole, source
        )

    def stored(self, window: Window, dtype: Any, sizes: Index) -> Window:
        """Make an argument the physical form of a logical tensor of this type and shape."""
        name = window.storage.name
        window.storage.contents = graph.expr(Given(name, True), (), window.sizes, window.dtype)
        self.made[name] = self.made[name]._replace(logical=(dtype, sizes))
        return window

    def _about(self, source: str | None, rank: int) -> list[Any]:
        names = {stride_name(source, d) for d in range(rank)} if source else set()
        plain = (a for a in self.signature.assumptions if not a.predicate)
        return [a for a in plain if names.intersection(a.names)]

    def _pinned(self, source: str | None, free: list[Term], numbers: Mapping[str, Any]) -> Index:
        """Put in the strides that an assumption equates with something in the dims."""
        even = [stride.data for stride in free] if source in self.signature.complex else []
        values = {
            name: value.integer(numbers)
            for assumption in self._about(source, len(free))
            for name, value in assumption.equated(even)
            if all(n in numbers for n in value.names)
        }
        return tuple(values.get(stride_name(source or "", d), s) for d, s in enumerate(free))

    def _condition(self, source: str | None, strides: Index, numbers: Mapping[str, Any]) -> Term:
        """The assumptions on these strides, as far as the other strides in them are known."""
        scope = dict(numbers)
        for known, steps in (
            *((x.source, x.strides) for x in self.made.values()),
            (source, strides),
        ):
            scope |= {stride_name(known, d): s for d, s in enumerate(steps) if known}
        ready = (a for a in self._about(source, len(strides)) if all(n in scope for n in a.names))
        return logic.all_of(*(a.expression.condition(scope) for a in ready))

    def _real(self, layout: Layout, sizes: Index, contiguous: bool) -> tuple[Index, Term]:
        rank, count = len(sizes), len(self.made)
        order, plain = list(range(rank)), dense_strides(sizes)
        if layout is Layout.PADDED:
            # No two tensors get the same padding.
            padded = dense_strides(tuple(size + count + 1 for size in sizes))
            if contiguous:
                single = rank > 1 and self.path.decide(logic.eq(sizes[0], 1))
                padded = (padded[0], *plain[1:]) if single else plain
            return padded, ints.const(16 * (count + 1))
        if contiguous:
            # One token of heads that were transposed, as in decoding, still counts as contiguous.
            may_swap = layout is Layout.TRANSPOSED and rank > 3
            if may_swap and self.path.decide(logic.eq(sizes[1], 1)):
                return (plain[0], plain[2], *plain[2:]), ints.ZERO
            return plain, ints.ZERO
        if layout is Layout.STEPPED:
            return tuple(stride * (2 + count % 2) for stride in plain), ints.ZERO
        if layout is Layout.TRANSPOSED or (layout is Layout.FIRST_TRANSPOSED and not count):
            order[-2:] = order[-2:][::-1]
        if layout is Layout.CHANNELS_LAST and rank in (4, 5):
            order = channels_last(rank)
        return strides_in(order, sizes), ints.ZERO
