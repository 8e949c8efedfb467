"""Contractions: einsum, and the matrix products that are written with it."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from functools import reduce
from typing import Any

from theformalera.core.terms import ints, logic
from theformalera.core.terms import values as v
from theformalera.core.terms.core import Index, Sort, Term
from theformalera.core.terms.values import Value
from theformalera.core.torch import session
from theformalera.core.torch.array import (
    Array,
    alike,
    array,
    axes_of,
    broadcast,
    common_sizes,
    fitted,
    op,
)
from theformalera.core.torch.session import invalid, unsupported

Labels = Sequence[Hashable]


def contract(operands: Sequence[Array], labels: Sequence[Labels], output: Labels) -> Array:
    """Multiply, and sum over the labels that the output lacks. A dim of 1 broadcasts."""
    operands = alike(*operands)
    if operands[0].kind is Sort.BOOL:
        raise unsupported("a product of boolean matrices")
    sizes: dict[Hashable, Term] = {}
    for x, names in zip(operands, labels, strict=True):
        for name, size in zip(names, x.sizes, strict=True):
            sizes[name] = common_sizes((sizes.get(name, size),), (size,))[0]
    reads = [
        broadcast(x, tuple(sizes[name] for name in names)).read
        for x, names in zip(operands, labels, strict=True)
    ]
    summed = [name for name in sizes if name not in output]

    def entry(at: dict[Hashable, Term], depth: int) -> Value:
        if depth < len(summed):
            name = summed[depth]
            return v.reduce("sum", sizes[name], lambda i: entry({**at, name: i}, depth + 1))
        factors = [r(tuple(at[n] for n in names)) for r, names in zip(reads, labels, strict=True)]
        if operands[0].kind is Sort.REAL:
            return reduce(v.mul, factors)
        return v.strict(lambda *terms: ints.product(terms), *factors)

    def read(index: Index) -> Value:
        return entry(dict(zip(output, index, strict=True)), 0)

    return fitted(array([sizes[name] for name in output], operands[0].dtype, read))


def _labels(text: str, spare: int) -> list[Hashable]:
    """The dims under an ellipsis are numbered from the right, as they broadcast."""
    before, dots, after = text.partition("...")
    return [*before, *(range(-spare, 0) if dots else ()), *after]


@op("torch.einsum")
def einsum(equation: str, *operands: Any) -> Array:
    if len(operands) == 1 and isinstance(operands[0], tuple | list):
        operands = tuple(operands[0])
    left, arrow, right = equation.replace(" ", "").partition("->")
    texts = left.split(",")
    malformed = f"the equation {equation!r} does not fit its operands"
    if len(texts) != len(operands) or not all(
        re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", text) for text in (*texts, right)
    ):
        raise invalid(malformed)
    spare = [x.rank - len(text.replace(".", "")) for x, text in zip(operands, texts, strict=True)]
    labels = [_labels(text, count) for text, count in zip(texts, spare, strict=True)]
    if not arrow:
        right = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    output = _labels(right, max(spare))
    known = {name for names in labels for name in names}
    ranks_fit = [len(names) for names in labels] == [x.rank for x in operands]
    if not ranks_fit or len(known.intersection(output)) != len(output):
        raise invalid(malformed)
    return contract(operands, labels, output)


@op("matmul linalg.matmul")
def matmul(input: Array, other: Array) -> Array:
    a, b = input, other
    shapes = f"{session.shown(a.sizes)} and {session.shown(b.sizes)}"
    inner = logic.eq(a.sizes[-1], b.sizes[-min(b.rank, 2)]) if a.rank and b.rank else logic.FALSE
    session.require(inner, f"shapes {shapes} cannot be multiplied")
    rows, columns = "m" * (a.rank > 1), "n" * (b.rank > 1)
    return einsum(f"...{rows}k,...k{columns}->...{rows}{columns}", a, b)


def _ranked(ranks: tuple[int, int], a: Array, b: Array) -> Array:
    if (a.rank, b.rank) != ranks:
        raise invalid(f"expected operands with {ranks[0]} and {ranks[1]} dims")
    return matmul(a, b)


def _added(bias: Array, product: Array, beta: Any, alpha: Any) -> Array:
    return product * alpha if beta == 0 else product * alpha + bias * beta


op("mm")(lambda input, mat2: _ranked((2, 2), input, mat2))
op("bmm")(lambda input, mat2: _ranked((3, 3), input, mat2))
op("mv")(lambda input, vec: _ranked((2, 1), input, vec))
op("dot")(lambda input, tensor: _ranked((1, 1), input, tensor))
op("vdot")(lambda input, other: _ranked((1, 1), input, other))
op("linalg.multi_dot")(lambda tensors: reduce(matmul, tensors))
op("outer ger")(lambda input, vec2: einsum("i,j->ij", input, vec2))
op("trace")(lambda input: input.diagonal().sum())
op("linalg.vecdot")(lambda x, y, *, dim=-1: (x * y).sum(dim))
op("addmm")(lambda input, mat1, mat2, *, beta=1, alpha=1: _added(input, mat1.mm(mat2), beta, alpha))
op("addmv")(lambda input, mat, vec, *, beta=1, alpha=1: _added(input, mat.mv(vec), beta, alpha))


@op("baddbmm")
def baddbmm(input: Array, batch1: Array, batch2: Array, *, beta: Any = 1, alpha: Any = 1) -> Array:
    return _added(input, batch1.bmm(batch2), beta, alpha)


@op("addr")
def addr(input: Array, vec1: Array, vec2: Array, *, beta: Any = 1, alpha: Any = 1) -> Array:
    return _added(input, vec1.outer(vec2), beta, alpha)


@op("addbmm")
def addbmm(input: Array, batch1: Array, batch2: Array, *, beta: Any = 1, alpha: Any = 1) -> Array:
    return _added(input, batch1.bmm(batch2).sum(0), beta, alpha)


@op("torch.tensordot")
def tensordot(a: Array, b: Array, dims: Any = 2) -> Array:
    pair = (list(range(-dims, 0)), list(range(dims))) if isinstance(dims, int) else dims
    left, right = axes_of(pair[0], a.rank), axes_of(pair[1], b.rank)
    if len(left) != len(right):
        raise invalid("tensordot needs as many dims of each operand")
    first = [("a", n) for n in range(a.rank)]
    second = [first[left[right.index(n)]] if n in right else ("b", n) for n in range(b.rank)]
    kept = [name for name in (*first, *second) if not (name in first and name in second)]
    return contract((a, b), (first, second), kept)


op("inner")(lambda input, other: tensordot(input, other, ([-1], [-1])))


@op("kron")
def kron(input: Array, other: Array) -> Array:
    if input.rank != other.rank:
        raise unsupported("kron of tensors with different numbers of dims")
    first, second = range(0, 2 * input.rank, 2), range(1, 2 * input.rank, 2)
    woven = contract((input, other), (first, second), range(2 * input.rank))
    return reduce(lambda x, axis: x.flatten(axis, axis + 1), range(input.rank), woven)


@op("F.bilinear")
def bilinear(input1: Array, input2: Array, weight: Array, bias: Array | None = None) -> Array:
    product = einsum("...i,oij,...j->...o", input1, weight, input2)
    return product if bias is None else product + bias


@op("F.linear")
def linear(input: Array, weight: Array, bias: Array | None = None) -> Array:
    product = matmul(input, weight.t())
    return product if bias is None else product + bias
