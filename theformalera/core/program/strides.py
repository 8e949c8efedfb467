"""What a buffer's strides may be."""

from __future__ import annotations

from dataclasses import replace

from theformalera.core.program.tensors import LARGEST_SPAN, Buffer
from theformalera.core.terms import ints
from theformalera.core.terms.core import Index, Term
from theformalera.core.terms.logic import FALSE, TRUE, all_of, any_of, eq, ite, le, lt, not_


def dense_strides(sizes: Index) -> Index:
    """The strides of a dense row-major tensor."""
    return tuple(ints.product(sizes[d + 1 :]) for d in range(len(sizes)))


def is_packed_densely(buffer: Buffer) -> bool:
    """Whether, in some order of its dims, each stride is the product of the sizes inside it."""
    left, span = list(zip(buffer.sizes, buffer.strides, strict=True)), ints.ONE
    left = [dim for dim in left if dim[0] is not ints.ONE]
    while dim := next((dim for dim in left if dim[1] is span), None):
        left.remove(dim)
        span *= dim[0]
    return not left


def _inner(buffer: Buffer, e: int, d: int) -> Term:
    """Whether dim `e` lies inside dim `d`."""
    return all_of(lt(1, buffer.sizes[e]), le(buffer.strides[e], buffer.strides[d]))


def _inner_span(buffer: Buffer, d: int) -> Term:
    reaches = [
        ite(le(stride, buffer.strides[d]), (size - 1) * stride, ints.ZERO)
        for e, (size, stride) in enumerate(zip(buffer.sizes, buffer.strides, strict=True))
        if e != d
    ]
    return ints.total(reaches) + 1


def clears(buffer: Buffer, d: int) -> Term:
    """Whether a dim's stride is at least the span of the dims inside it.

    When every dim clears, and no stride is negative, distinct cells have distinct addresses.
    """
    return any_of(le(buffer.sizes[d], 1), le(_inner_span(buffer, d), buffer.strides[d]))


def nesting(buffer: Buffer) -> Term:
    """The hypothesis on a buffer's free strides. It says nothing of fixed ones among themselves."""
    if not buffer.free:
        return TRUE
    conditions = [lt(buffer.last, LARGEST_SPAN)]
    for d in range(len(buffer.sizes)):
        involved = (
            TRUE if d in buffer.free else any_of(*(_inner(buffer, e, d) for e in buffer.free))
        )
        still = eq(buffer.strides[d], 0) if buffer.expands else FALSE
        conditions.append(any_of(not_(involved), still, clears(buffer, d)))
    return all_of(*conditions)


def nested(buffer: Buffer, given_nesting: bool = False) -> Term:
    """Whether every dim clears, and no stride is negative.

    Given `nesting`, it is enough that the fixed dims clear one another: a fixed dim with no free
    one inside it gains no span from them.
    """
    kept = [d for d in range(len(buffer.sizes)) if not (given_nesting and d in buffer.free)]
    sizes, strides = (tuple(part[d] for d in kept) for part in (buffer.sizes, buffer.strides))
    part = replace(buffer, sizes=sizes, strides=strides, free=())
    return all_of(*(clears(part, d) for d in range(len(kept))), *(le(0, s) for s in buffer.strides))


def unpadded(buffer: Buffer) -> Term:
    """Whether, given `nesting`, each free stride is the least that its place allows."""
    return all_of(*(eq(buffer.strides[d], _inner_span(buffer, d)) for d in buffer.free))


def dense(sizes: Index, strides: Index) -> Term:
    """Whether a tensor is dense and row-major. A dim of size 1 may have any stride."""
    steps = zip(sizes, strides, dense_strides(sizes), strict=True)
    return all_of(*(any_of(eq(size, 1), eq(stride, wanted)) for size, stride, wanted in steps))
