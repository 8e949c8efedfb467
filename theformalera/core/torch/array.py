"""Immutable symbolic tensors, their types, and the table of operations over them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from typing import Any, NamedTuple, TypeVar

import torch

from theformalera import dtypes
from theformalera.core.program.tensors import Formula
from theformalera.core.terms import fp8, ints, logic, words
from theformalera.core.terms import values as v
from theformalera.core.terms.core import Index, Sort, Term, var
from theformalera.core.terms.literals import number_value
from theformalera.core.terms.values import Value
from theformalera.core.torch import session
from theformalera.core.torch.session import invalid, unsupported
from theformalera.core.torch.spans import span

DType = Any
F = TypeVar("F", bound=Callable[..., Any])

_RANGES: dict[DType, tuple[int, int]] = {
    dtype: (torch.iinfo(dtype).min, torch.iinfo(dtype).max)
    for dtype in (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
}
_WIDER = {Sort.BOOL: 0, Sort.INT: 1, Sort.REAL: 2}
PLAIN: dict[Sort, DType] = {Sort.BOOL: torch.bool, Sort.INT: torch.int64, Sort.REAL: torch.float32}


class Op(NamedTuple):
    function: Callable[..., Any]
    shares: str
    """`view` if torch's result aliases the first operand, `maybe` if it can, else empty."""


OPS: dict[str, Op] = {}
"""By where torch keeps them: `torch.sum`, `Tensor.sum`, `F.softmax`, `linalg.norm`."""


def op(names: str, shares: str = "") -> Callable[[F], F]:
    """Register an operation. A name without a dot is both a function of torch and a method."""

    def register(function: F) -> F:
        for name in names.split():
            for path in (name,) if "." in name else (f"torch.{name}", f"Tensor.{name}"):
                OPS[path] = Op(function, shares)
        return function

    return register


def _operator(name: str, swapped: bool = False) -> Callable[..., Array]:
    return lambda *operands: OPS[f"torch.{name}"].function(*operands[:: -1 if swapped else 1])


class Window(NamedTuple):
    """How a view lies in its source. `backward` says whether, and where, it shows an entry."""

    source: Array
    forward: Callable[[Index], Index]
    backward: Callable[[Index], tuple[Term, Index]] | None


@dataclass(frozen=True, eq=False)
class Array:
    """`read` means something only inside `sizes`. Its sort follows `dtype`."""

    sizes: Index
    dtype: DType
    read: Formula
    weak: bool = False
    """A Python number, which yields to a tensor's type."""
    window: Window | None = None
    copied: bool = False
    """Indexing made it, but it aliases nothing."""
    nan: Callable[[], Array] | None = None
    """Gives some of the entries that are surely NaN. They are `bad`, as any other that may be."""

    @property
    def kind(self) -> Sort:
        return kind_of(self.dtype)

    @property
    def rank(self) -> int:
        return len(self.sizes)

    def generic(self) -> Index:
        """An index that stands for every one inside the shape."""
        return tuple(var(f"@{n}", 0, max(size.hi - 1, 0)) for n, size in enumerate(self.sizes))

    def within(self, lo: Term | int | None, hi: Term | int | None) -> bool:
        """Whether every entry of an integer array is shown to lie in `lo..hi`."""
        index = self.generic()
        term = self.read(index).term
        least, most = span(term)
        goals = [logic.le(lo, term)] if lo is not None and least < ints.lift(lo).hi else []
        goals += [logic.le(term, hi)] if hi is not None and most > ints.lift(hi).lo else []
        return not goals or session.proves(logic.all_of(*goals), logic.inside(index, self.sizes))

    def __bool__(self) -> bool:
        raise unsupported("an option whose value varies")

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if f"Tensor.{name}" not in OPS:
            raise AttributeError(name)
        return partial(OPS[f"Tensor.{name}"].function, self)

    __add__, __radd__ = _operator("add"), _operator("add", swapped=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", swapped=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", swapped=True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", swapped=True)
    __neg__ = _operator("neg")


def array(sizes: Sequence[Term], dtype: DType, read: Formula) -> Array:
    return Array(tuple(sizes), dtype, cache(read))


def view(
    x: Array,
    sizes: Sequence[Term],
    forward: Callable[[Index], Index],
    backward: Callable[[Index], tuple[Term, Index]] | None = None,
) -> Array:
    """The array whose entry `i` is entry `forward(i)` of `x`."""
    window = Window(x, forward, backward)
    return Array(tuple(sizes), x.dtype, lambda i: x.read(forward(i)), window=window)


def choose(condition: Term, a: Callable[[], Value], b: Callable[[], Value]) -> Value:
    if condition.op == "const":
        return a() if condition.data else b()
    return v.select(Value(condition), a(), b())


def put(index: Index, axis: int, *entries: Term) -> Index:
    """The index with these entries in place of one."""
    return (*index[:axis], *entries, *index[axis + 1 :])


def kind_of(dtype: DType) -> Sort:
    if dtype in _RANGES or dtype is torch.bool:
        return Sort.BOOL if dtype is torch.bool else Sort.INT
    if not getattr(dtype, "is_floating_point", False):
        raise unsupported(f"the type {dtype}")
    return Sort.REAL


def scalar(value: Value) -> Array:
    return Array((), PLAIN[value.term.sort], lambda _: value, weak=True)


def lift(x: Any) -> Array:
    """An operand as an array."""
    if isinstance(x, Array):
        return x
    if isinstance(x, bool):
        return scalar(Value(logic.truth(x)))
    if not isinstance(x, int | float):
        raise unsupported(f"an operand of type {type(x).__name__}")
    session.CURRENT.get().numbers.add(float(x))
    return scalar(Value(ints.const(x)) if isinstance(x, int) else number_value(x))


def size_of(x: Any) -> Term:
    """An integer argument as a term."""
    if isinstance(x, Term | int):
        return ints.lift(x)
    if not (isinstance(x, Array) and x.rank == 0 and x.kind is Sort.INT):
        raise invalid("a size or position must be one integer")
    value = x.read(())
    if not session.proves(logic.not_(value.bad)):
        raise unsupported("a size that may be undefined")
    return value.term


def sizes_of(*given: Any) -> Index:
    """Sizes given one by one, or as one sequence."""
    listed = len(given) == 1 and isinstance(given[0], tuple | list)
    return tuple(map(size_of, given[0] if listed else given))


def fixed(x: Any, what: str) -> int:
    value = ints.value_of(size_of(x))
    if value is None:
        raise unsupported(f"{what} that is not a fixed number")
    return value


def axis_of(dim: Any, rank: int) -> int:
    axis = fixed(dim, "a dim")
    if rank == 0 and axis in (0, -1):
        raise unsupported("a dim of a tensor that has none")
    if not -rank <= axis < rank:
        raise invalid(f"dim {axis} is out of range for a tensor with {rank} dims")
    return axis % rank


def axes_of(dims: Any, rank: int) -> list[int]:
    axes = [axis_of(dim, rank) for dim in (dims if isinstance(dims, tuple | list) else (dims,))]
    if len(set(axes)) < len(axes):
        raise invalid(f"a dim is repeated in {dims}")
    return axes


def _wider(a: DType, b: DType) -> DType:
    if a is b or kind_of(a) is not kind_of(b):
        return max(a, b, key=lambda dtype: _WIDER[kind_of(dtype)])
    if a.itemsize == b.itemsize:
        return torch.float32 if a.is_floating_point else torch.int16
    return max(a, b, key=lambda dtype: dtype.itemsize)


def promoted(*arrays: Array) -> DType:
    """Torch's rule: within a kind, tensors with dims decide, then those without, then numbers."""
    kind = max((x.kind for x in arrays), key=_WIDER.__getitem__)
    standing = [(not x.weak, x.rank > 0, x.dtype) for x in arrays if x.kind is kind]
    best = max(entry[:2] for entry in standing)
    return reduce(_wider, (entry[2] for entry in standing if entry[:2] == best))


def fitted(x: Array, *operands: Array) -> Array:
    """Hold integers to their type. A narrow type or a hash wraps; all else that would is `bad`.

    Python's own integers never wrap, so neither does the result of operands that are all `weak`.
    """
    if x.kind is not Sort.INT:
        return x
    is_python = all(operand.weak for operand in operands or (x,))
    is_hash = not is_python and words.is_hash(x.read(x.generic()).term)
    if not is_hash and x.within(*_RANGES[x.dtype]):
        return x
    lo, hi = _RANGES[x.dtype]

    def read(index: Index) -> Value:
        value = x.read(index)
        if x.dtype.itemsize < 4 or is_hash:
            return value._replace(term=(value.term - lo) % (hi - lo + 1) + lo)
        return v.tainted(value, logic.any_of(logic.lt(value.term, lo), logic.lt(hi, value.term)))

    return array(x.sizes, x.dtype, read)


def _to_bool(a: Value) -> Value:
    if a.term.sort is Sort.INT:
        return Value(logic.ne(a.term, 0), a.bad)
    return v.negate(v.equal(a, v.real(0)))


_CONVERSIONS = {Sort.REAL: v.to_real, Sort.INT: v.to_int, Sort.BOOL: _to_bool}


def cast(x: Array, dtype: DType) -> Array:
    """Convert to a type, or to none. A float type of more than 8 bits rounds nothing."""
    dtype = {float: torch.float64, int: torch.int64, bool: torch.bool}.get(dtype, dtype)
    if dtype is None or dtype is x.dtype:
        return x
    kind = kind_of(dtype)
    if kind is Sort.REAL and dtype.itemsize == 1:
        return to_fp8(x, dtype, fp8.overflowing)
    if kind is x.kind:
        result = replace(x, dtype=dtype, window=None)
        widens = kind is Sort.REAL or _wider(x.dtype, dtype) is dtype
        return result if widens else fitted(result)
    convert = _CONVERSIONS[kind]
    return fitted(array(x.sizes, dtype, lambda i: convert(x.read(i))))


def to_fp8(x: Array, dtype: DType, rounding: Callable[[Value, str], Value]) -> Array:
    name = next((n for n in dtypes.FP8 if f"torch.{dtypes.TORCH_NAMES[n]}" == str(dtype)), None)
    if name is None:
        raise unsupported(f"a cast to {dtype}")
    return array(x.sizes, dtype, lambda i: rounding(v.to_real(x.read(i)), name))


def floating(x: Any) -> Array:
    x = lift(x)
    return x if x.kind is Sort.REAL else cast(x, torch.float32)


def common_sizes(*shapes: Index) -> Index:
    """The shape that these broadcast to."""
    result = list(sorted(shapes, key=lambda shape: -len(shape))[0])
    for shape in shapes:
        for n, size in enumerate(shape, len(result) - len(shape)):
            if size is result[n] or size is ints.ONE:
                continue
            if result[n] is ints.ONE or session.same(result[n], ints.ONE):
                result[n] = size
            elif not (session.same(size, result[n]) or session.same(size, ints.ONE)):
                session.settle(*map(logic.eq, (size, size, result[n]), (result[n], 1, 1)))
                listed = " and ".join(map(session.shown, shapes))
                session.require(_broadcasts(size, result[n]), f"shapes {listed} do not broadcast")
                raise unsupported(f"broadcasting {listed}, where which is 1 varies,")
    return tuple(result)


def _broadcasts(a: Term, b: Term) -> Term:
    return logic.any_of(logic.eq(a, b), logic.eq(a, 1), logic.eq(b, 1))


def broadcast(x: Array, sizes: Index) -> Array:
    if x.sizes == sizes:
        return x
    skipped = len(sizes) - x.rank
    if common_sizes(sizes, x.sizes) != sizes:
        session.require_shape(common_sizes(sizes, x.sizes), sizes, "a broadcast operand")
    kept = [
        a is b or (a is not ints.ONE and session.same(a, b))
        for a, b in zip(x.sizes, sizes[skipped:], strict=True)
    ]
    return view(
        x,
        sizes,
        lambda index: tuple(
            i if keep else ints.ZERO for i, keep in zip(index[skipped:], kept, strict=True)
        ),
    )


def entrywise(function: Callable[..., Value], dtype: DType, *arrays: Array) -> Array:
    sizes = common_sizes(*(x.sizes for x in arrays))
    reads = [broadcast(x, sizes).read for x in arrays]
    return array(sizes, dtype, lambda index: function(*(read(index) for read in reads)))


def alike(*operands: Any, real: bool = False) -> list[Array]:
    """The operands in their common type, which is a float type if `real`."""
    arrays = [lift(x) for x in operands]
    dtype = promoted(*arrays)
    if real and kind_of(dtype) is not Sort.REAL:
        dtype = torch.float32
    return [cast(x, dtype) for x in arrays]
