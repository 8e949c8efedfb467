"""The concrete meaning of casts. One between float types is the identity, unless to fp8."""

from __future__ import annotations

import math
import re
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from theformalera import dtypes
from theformalera.core.program.steps import Launch
from theformalera.core.triton.ir import Op, Type
from theformalera.errors import Unsupported
from theformalera.refute.execute import floats, integers, rounding
from theformalera.refute.state.world import ADDRESS_SPACING
from theformalera.refute.tiles import (
    UNSURE,
    Array,
    ConcreteTile,
    Inconclusive,
    Row,
    first,
    unsure,
    where,
    worst,
)

if TYPE_CHECKING:
    from theformalera.refute.execute.machine import Machine

_BITS = {
    "f64": (np.float64, np.int64),
    "f32": (np.float32, np.int32),
    "f16": (np.float16, np.int16),
}


def same(m: Machine, op: Op, x: ConcreteTile) -> ConcreteTile:
    return x


def _to_fp8(m: Machine, op: Op, x: ConcreteTile) -> ConcreteTile:
    if op.result_types[0].bytes > 1:
        return x
    return floats.apply(partial(rounding.cast, op), x, steps=True)


def to_float(x: ConcreteTile, data: Array) -> ConcreteTile:
    size = np.abs(data.astype(np.float64))
    slack = floats.EPSILON * size if size.max() >= 2.0**53 else None
    return ConcreteTile(data.astype(np.float64), x.taint, slack)


def to_integer(is_signed: bool, m: Machine, op: Op, x: ConcreteTile) -> ConcreteTile:
    bits = op.result_types[0].bits
    whole = floats.apply(np.trunc, x, steps=True)
    lo, hi = (-(2.0 ** (bits - 1)), 2.0 ** (bits - 1)) if is_signed else (0.0, 2.0**bits)
    fits = (whole.data >= lo) & (whole.data < hi)
    vague = None if whole.slack is None else where(whole.slack > 0, UNSURE)
    # A GPU saturates at 16 bits or more, and makes NaN the least i64 or else 0.
    reach = 2 ** max(bits, 16)
    least, most = (-reach // 2, reach // 2 - 1) if is_signed else (0, reach - 1)
    inside = np.nan_to_num(whole.data, nan=least * (bits == 64)).clip(
        least, np.nextafter(most + 1.0, 0)
    )
    held = np.int64 if is_signed else np.uint64
    data = np.where(whole.data >= float(most), held(most), inside.astype(held)).astype(np.int64)
    taint = worst(whole.taint, vague)
    if not fits.all():
        lost = m.blame(f"{first(~fits, x.data)[0]:g} does not fit in i{bits}", mild=True)
        taint = worst(taint, where(~fits, lost))
    return ConcreteTile(integers.wrap(data, bits), taint)


def reinterpret(x: ConcreteTile, source: Type, target: Type) -> ConcreteTile:
    """A cast that keeps the bits. A float's bits are known only if its type holds it exactly."""
    if source.element == target.element:
        return ConcreteTile(x.data, x.taint, x.slack)
    if x.shadow is not None and target.is_float and not is_address(x):
        return x.shadow
    if source.is_float and target.is_float:
        bits = Type(f"i{8 * source.bytes}")
        raw = reinterpret(x, source, bits)
        return reinterpret(ConcreteTile(raw.data, raw.taint), bits, target)
    element = (source if source.is_float else target).element
    if (kind := dtypes.OF_IR.get(element)) in dtypes.FP8:
        return _as_fp8(x, kind) if target.is_float else _as_byte(x, kind)
    if source.is_float == target.is_float or (element not in _BITS and element != "bf16"):
        return unsure(target)
    real, whole = _BITS.get(element, _BITS["f32"])
    spare = 16 * (element == "bf16")
    if target.is_float:
        return ConcreteTile(
            np.asarray(x.data << spare).astype(whole).view(real).astype(np.float64), x.taint
        )
    narrow = np.asarray(x.data).astype(real)
    data = narrow.view(whole).astype(np.int64)
    vague = (
        (narrow != x.data) | (data % 2**spare != 0) | (False if x.slack is None else x.slack > 0)
    )
    return ConcreteTile(data >> spare, worst(x.taint, where(vague, UNSURE)), shadow=x)


@cache
def _fp8_values(dtype: str) -> Array:
    """What each byte means."""
    import torch

    kind = getattr(torch, dtypes.TORCH_NAMES[dtype])
    return torch.arange(256, dtype=torch.uint8).view(kind).to(torch.float64).numpy()


def _as_fp8(x: ConcreteTile, dtype: str) -> ConcreteTile:
    return ConcreteTile(_fp8_values(dtype)[np.asarray(x.data) & 0xFF], x.taint)


def _as_byte(x: ConcreteTile, dtype: str) -> ConcreteTile:
    sizes, data = _fp8_values(dtype)[:128], np.asarray(x.data)
    code = np.minimum(np.searchsorted(sizes, np.abs(data)), 127)
    vague = (sizes[code] != np.abs(data)) | (False if x.slack is None else x.slack > 0)
    taint = worst(x.taint, where(vague, UNSURE))
    return ConcreteTile(code - 128 * np.signbit(data), taint, shadow=x)


def _bitcast(m: Machine, op: Op, x: ConcreteTile) -> ConcreteTile:
    source, target = op.operand_types[0], op.result_types[0]
    plain = source.pointer or (op.name == "arith.bitcast" and source.element == target.element)
    plain |= is_address(x) and source.element == target.element
    if source.pointer and element_bytes(source) != element_bytes(target):
        raise Unsupported("a cast between pointers to types of two sizes", m.place)
    return x if plain else reinterpret(x, source, target)


def element_bytes(kind: Type) -> int:
    return max(1, int(re.findall(r"\d+", kind.element)[0]) // 8)


def _address(m: Machine, op: Op, x: ConcreteTile) -> ConcreteTile:
    """An address is unknown, but never null. Its shadow has the buffer, and the bytes past it."""
    if x.base.size == 1 and not m.memory.storages[x.base.item()].buffer.views:
        # An unused pointer may be anything: it is null until other garbage is tried.
        junk = m.garbage(op.result_types[0], "the address of a pointer declared unused")
        return ConcreteTile(junk.data * (not math.isnan(m.memory.world.scenario.junk)), junk.taint)
    unknown = unsure(op.result_types[0])
    offset = x.data * float(element_bytes(op.operand_types[0]))
    return ConcreteTile(
        unknown.data, unknown.taint, shadow=ConcreteTile(offset, x.taint, base=x.base)
    )


def is_address(x: ConcreteTile) -> bool:
    return x.shadow is not None and x.shadow.base is not None


def moved(address: ConcreteTile, step: ConcreteTile, sign: int) -> ConcreteTile:
    """An address, some bytes further on."""
    assert address.shadow is not None
    offset, base = address.shadow.data + sign * step.data, address.shadow.base
    taint = worst(address.shadow.taint, integers.used(step).taint)
    return ConcreteTile(address.data, address.taint, shadow=ConcreteTile(offset, taint, base=base))


def _located(m: Machine, x: ConcreteTile) -> ConcreteTile:
    """An integer from the host, as an address in the one buffer that starts near it."""
    world = m.memory.world
    launch = world.variant.steps[m.memory.stage]
    assert isinstance(launch, Launch)
    offsets = {buffer: x.data - world.number(start) for buffer, start in launch.reached.items()}
    near = [buffer for buffer, at in offsets.items() if np.abs(at).max() < ADDRESS_SPACING // 2]
    if len(near) != 1:
        return x
    base, taint = np.int64(m.memory.number(near[0])), integers.used(x).taint
    return ConcreteTile(x.data, x.taint, shadow=ConcreteTile(offsets[near[0]], taint, base=base))


def _pointer(m: Machine, op: Op, x: ConcreteTile) -> ConcreteTile:
    x = x if is_address(x) else _located(m, x)
    if x.shadow is None or x.shadow.base is None or x.shadow.base.size > 1:
        raise Inconclusive("a pointer made from an integer that is not a tensor's address")
    size, offset = element_bytes(op.result_types[0]), x.shadow.data
    own = dtypes.BYTES[m.memory.storages[x.shadow.base.item()].buffer.dtype]
    if size != own or (offset % size).any() or np.abs(offset).max() >= 2.0**53:
        raise Inconclusive("a pointer made from an address that is not an element's")
    return ConcreteTile(offset.astype(np.int64) // size, x.shadow.taint, base=x.shadow.base)


ROWS: dict[str, Row] = {
    "arith.extsi": lambda m, op, x: ConcreteTile(integers.signed(x.data), integers.used(x).taint),
    "arith.extui": lambda m, op, x: ConcreteTile(
        integers.unsigned(x.data, op.operand_types[0].bits).astype(int), x.taint
    ),
    "arith.trunci": lambda m, op, x: integers.truncate(
        x, op.operand_types[0].bits, op.result_types[0].bits, m.wraps_in(op)
    ),
    "arith.sitofp": lambda m, op, x: to_float(integers.used(x), integers.signed(x.data)),
    "arith.uitofp": lambda m, op, x: to_float(
        x, integers.unsigned(x.data, op.operand_types[0].bits)
    ),
    "arith.fptosi": partial(to_integer, True),
    "arith.fptoui": partial(to_integer, False),
    "arith.extf": same,
    "arith.truncf": same,
    "tt.fp_to_fp": _to_fp8,
    "arith.bitcast": _bitcast,
    "tt.bitcast": _bitcast,
    "tt.ptr_to_int": _address,
    "tt.int_to_ptr": _pointer,
}
