"""Guesses which cell of a buffer an address means."""

from __future__ import annotations

from collections.abc import Iterator

from theformalera.core.memory.addresses import lands_on
from theformalera.core.program.strides import dense_strides
from theformalera.core.program.tensors import LARGEST_SPAN, Buffer
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints
from theformalera.core.terms.core import Index, Term, ordered, subterms
from theformalera.core.terms.logic import all_of, below, inside, ite, le, not_
from theformalera.core.terms.remainders import recombined
from theformalera.core.terms.rewrite import rebuild, replacing, substitute


def _weight(stride: Term) -> tuple[int, float]:
    return max(map(len, stride.poly), default=0), max(map(abs, stride.poly.values()), default=0)


def _deal(address: Term, strides: Index, order: list[int]) -> list[Term]:
    """Give each term of the address to the largest stride that divides it."""
    cell = [ints.ZERO] * len(strides)
    for d in order:
        cell[d], address = ints.split(address, strides[d])
        diagonal = _diagonal(address, strides[d])
        cell[d], address = cell[d] + diagonal, address - diagonal * strides[d]
    if order and address is not ints.ZERO:
        cell[order[-1]] += address // strides[order[-1]]
    return cell


def _diagonal(address: Term, stride: Term) -> Term:
    """This dim's share of the terms that move a little way along an inner dim too."""
    size = ints.value_of(stride) or 0
    spans = ((m, c, *ints.interval(m)) for m, c in address.poly.items() if m and 0 < size < c)
    return ints.from_poly(
        {m: c // size for m, c, lo, hi in spans if lo >= 0 and c % size * hi < size}
    )


def _within(context: Context, index: Term, size: Term) -> bool:
    swizzled = any(t.op in ("div", "mod") and t.args[1].op != "const" for t in subterms(index))
    return context.proves(below(index, size), hard=swizzled)


def _quotient(context: Context, a: Term, d: Term) -> int | None:
    """`a // d`, if it is always the same: a constant term was dealt to the wrong dim."""
    if d.op != "const" or a.hi - a.lo > 64 * d.data:
        return None
    choices = range(int(a.lo // d.data), int(a.hi // d.data) + 1)
    first = next((q for q in choices if not context.plainly(le((q + 1) * d, a))), None)
    return first if first is not None and context.proves(below(a - first * d, d)) else None


def _carry(
    context: Context, cell: list[Term], sizes: Index, strides: Index, order: list[int]
) -> Index:
    """Move what overflows a dim into the next one out, as a flat kernel needs."""
    for position in range(len(order) - 1, 0, -1):
        d = order[position]
        ratios = (
            (e, ints.exact_quotient(strides[e], strides[d])) for e in reversed(order[:position])
        )
        outer, ratio = next(((e, r) for e, r in ratios if r is not None), (d, None))
        if ratio is not None and not _within(context, cell[d], sizes[d]):
            carried = _quotient(context, cell[d], ratio)
            if carried is not None:
                cell[outer], cell[d] = cell[outer] + carried, cell[d] - carried * ratio
            elif ratio.hi < LARGEST_SPAN - 1:  # nothing is flat across a free stride
                cell[outer] += context.simplify(cell[d] // ratio)
                cell[d] = context.simplify(cell[d] % ratio)
    return tuple(cell)


def _guesses(context: Context, buffer: Buffer, address: Term) -> Iterator[Index]:
    sizes, strides = buffer.sizes, buffer.strides
    if buffer.contiguous:
        dense = dense_strides(sizes)
        address = substitute(
            address, {s: d for s, d in zip(strides, dense, strict=True) if s.op == "var"}
        )
        strides = dense
    dims = [
        d for d, size in enumerate(sizes) if size is not ints.ONE and strides[d] is not ints.ZERO
    ]
    order = sorted(dims, key=lambda d: _weight(strides[d]), reverse=True)
    yield _carry(context, _deal(address, strides, order), sizes, strides, order)
    # A dim of size 1 has no say above, so a term in its stride was dealt to another.
    idle = [d for d, size in enumerate(sizes) if size is ints.ONE and strides[d].op != "const"]
    if idle:
        order = sorted(dims + idle, key=lambda d: _weight(strides[d]), reverse=True)
        yield _carry(context, _deal(address, strides, order), sizes, strides, order)
    if buffer.free:  # the hypotheses may pin the strides to the dense ones
        yield _carry(
            context, _deal(address, dense_strides(sizes), dims), sizes, dense_strides(sizes), dims
        )


def find_cell(context: Context, buffer: Buffer, address: Term) -> Index:
    """Return a likely physical index. It is inside the buffer if any guess can be shown to be."""
    if ints.ONE in buffer.sizes:
        # A mask leaves one lane along such a dim, whose index must not be dealt to another.
        idle = (v for v in ordered(address.free) if v.lo == 0 and context.plainly(le(v, 0)))
        address = substitute(address, dict.fromkeys(idle, ints.ZERO))
    # A branch that only the last program takes leaves one value too, as for the heads of K after Q.
    last = (v for v in ordered(address.free) if v.data.startswith("program.") and v.hi < ints.INF)
    pinned = {v: ints.const(int(v.hi)) for v in last if context.plainly(le(int(v.hi), v))}
    address = substitute(address, pinned)
    # Atom by atom, since a quotient and its remainder may be two of the indices.
    address = (
        rebuild(address, tuple(map(context.simplify, address.args)))
        if address.op == "poly"
        else context.simplify(address)
    )
    strides = {atom for stride in buffer.strides for monomial in stride.poly for atom in monomial}
    for atom in address.args if address.op == "poly" else (address,):
        hidden = strides.intersection(
            x for arg in atom.args for m in getattr(arg, "poly", ()) for x in m
        )
        if atom.op == "ite" and hidden:
            condition, a, b = atom.args
            yes, no = (
                find_cell(context.assume(c), buffer, replacing({atom: x})(address))
                for c, x in ((condition, a), (not_(condition), b))
            )
            return tuple(ite(condition, i, j) for i, j in zip(yes, no, strict=True))
    first = None
    forms = dict.fromkeys((address, recombined(address)))
    for cell in (c for form in forms for c in _guesses(context, buffer, form - buffer.offset)):
        first = cell if first is None else first
        if context.proves(all_of(inside(cell, buffer.sizes), lands_on(buffer, cell, address))):
            return cell
    assert first is not None
    return first
