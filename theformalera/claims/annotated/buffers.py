"""Builds the buffer behind a pointer."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from theformalera import dtypes
from theformalera.claims.annotated import custom
from theformalera.claims.annotated.arrangements import ARRANGEMENTS, Arrangement
from theformalera.claims.annotated.entries import indices
from theformalera.claims.annotated.forms import Plain
from theformalera.claims.annotated.sites import PointerSite
from theformalera.claims.annotated.sources import Holding
from theformalera.core.program.strides import dense, dense_strides
from theformalera.core.program.tensors import Buffer, View
from theformalera.core.terms import ints
from theformalera.core.terms.core import Index
from theformalera.core.terms.logic import all_of, any_of, eq, inside, le
from theformalera.errors import AnnotationError, Unsupported

if TYPE_CHECKING:
    from theformalera.claims.annotated.parameters import Parameters


def build(frame: Parameters, pointer: str) -> Buffer:
    instance, step = frame.instance, frame.step
    held, form = step.pointers[pointer], step.forms[pointer]
    if not held.holdings:
        dtype = frame.dtype(pointer) if pointer in step.dtypes else "fp32"
        return Buffer(pointer, dtype, (ints.ZERO,), (ints.ONE,), ())
    views = [_view(frame, pointer, holding) for holding in held.holdings]
    if form.kind == "custom":
        arrangement = _custom(frame, pointer, views)
    else:
        arrangement = ARRANGEMENTS[form.kind](PointerSite(frame, pointer), views)
    home = next((instance.homes[name] for name in held.names if name in instance.homes), None)
    if home is not None and len(home.strides) == len(form.inner.strides):
        for stride, value in zip(form.inner.strides, home.strides, strict=True):
            frame.pin(stride, value)
    sizes, strides = _strides(frame, form.inner, arrangement)
    given = form.inner.offset
    buffer = Buffer(
        pointer,
        _dtype(frame, pointer, arrangement.views),
        sizes,
        strides,
        arrangement.views,
        arrangement.offset if given is None else given.integer(frame),
        tuple(d for d, stride in enumerate(strides) if stride.free & instance.padding),
        step.assumed("contiguous", pointer),
        step.assumed("zeros", pointer),
        form.record,
    )
    if buffer.contiguous:
        frame.path.assume(dense(sizes, strides))
    if home is not None:
        _match(frame, buffer, home)
    for name in held.names:
        instance.homes.setdefault(name, buffer)
    return buffer


def _custom(frame: Parameters, pointer: str, views: list[View]) -> Arrangement:
    view, shape, field = views[0], views[0].tensor.shape, f"layout.{pointer}"
    function, instance = frame.step.forms[pointer].function, frame.instance
    assert function is not None
    known = {**instance.claim.declaration.constants, **instance.dims}
    offset = custom.offset_of(function, view.index, known, field)
    if view.after is not None:
        custom.require_injective(instance, function, offset, view.index, shape, field)
    first, last = custom.extent(instance, function, offset, view.index, shape)
    return Arrangement((last - first + 1,), (replace(view, cell=(offset - first,)),), offset=first)


def _view(frame: Parameters, pointer: str, holding: Holding) -> View:
    before, after = (None if name is None else frame.instance.tensor(name) for name in holding)
    if before and after and (before.shape != after.shape or before.sort is not after.sort):
        raise AnnotationError(
            f"bind.{pointer}",
            f"in '{holding}': the two must have one shape, and both be floats or both integers",
        )
    tensor = before or after
    assert tensor is not None
    index = indices("index", len(tensor.shape))
    return View(before, after, index, index, inside(index, tensor.shape))


def _dtype(frame: Parameters, pointer: str, views: tuple[View, ...]) -> str:
    if frame.step.forms[pointer].kind == "blockwise_scaled":
        return views[0].tensor.dtype
    stored = dict.fromkeys(frame.instance.storage(view.tensor.name) for view in views)
    if len(stored) > 1:
        floats = all(dtype in dtypes.FLOATS for dtype in stored)
        raise AnnotationError(
            f"bind.{pointer}",
            f"one buffer cannot hold {' and '.join(stored)}" + ": choose one in dtypes=" * floats,
        )
    return next(iter(stored))


def _strides(frame: Parameters, plain: Plain, arrangement: Arrangement) -> tuple[Index, Index]:
    """The physical sizes and strides."""
    instance, sizes = frame.instance, list(arrangement.sizes)
    if plain.kind == "strided":
        strides = tuple(stride.integer(frame) for stride in plain.strides)
        for text, stride in zip(plain.strides, strides, strict=True):
            if not instance.proves(le(0, stride)):
                construct = f"a stride that may be negative ({text.text})"
                raise Unsupported(construct, frame.step.kernel.place)
        return arrangement.sizes, strides
    allotted = list(arrangement.allotted or sizes)
    for d, given in enumerate(plain.dims):
        allotted[d] = given.integer(frame)
        if allotted[d] in instance.padding:
            # A parameter that nothing fixes takes the values that the layout allows.
            frame.path.assume(le(sizes[d], allotted[d]))
            continue
        short = f"this physical size can be less than the {sizes[d]} that dim {d} must hold"
        instance.require(le(sizes[d], allotted[d]), given.error(short))
        if d > 0 or arrangement.allotted is None:
            sizes[d] = allotted[d]
    order = plain.slowest_first(len(sizes))
    steps = dict(zip(order, dense_strides(tuple(allotted[d] for d in order)), strict=True))
    return tuple(sizes), tuple(steps[d] for d in range(len(sizes)))


def _match(frame: Parameters, buffer: Buffer, home: Buffer) -> None:
    """A tensor that two pointers hold is one piece of memory, so it lies one way."""
    instance = frame.instance
    error = AnnotationError(
        f"layout.{buffer.name}",
        f"{home.name} holds the same tensor with another layout or type: give both the same",
    )
    theirs = {t.name: view for view in home.views for t in (view.before, view.after) if t}
    pairs = [
        (v, theirs[t.name])
        for v in buffer.views
        for t in (v.before, v.after)
        if t and t.name in theirs
    ]
    comparable = len(buffer.sizes) == len(home.sizes) and all(a.cell == b.cell for a, b in pairs)
    if not pairs or not comparable or buffer.dtype != home.dtype:
        raise error
    agree = [
        any_of(eq(size, 1), eq(mine, other))
        for size, mine, other in zip(buffer.sizes, buffer.strides, home.strides, strict=True)
    ]
    for d, condition in enumerate(agree):
        if d in (*buffer.free, *home.free):
            frame.path.assume(condition)
    fixed = [c for d, c in enumerate(agree) if d not in (*buffer.free, *home.free)]
    instance.require(all_of(eq(buffer.offset, home.offset), *fixed), error)
