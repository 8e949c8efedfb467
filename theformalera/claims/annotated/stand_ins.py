"""The arguments that a heuristic, pruner or hook sees, with one variant for each way it goes."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from theformalera import dtypes
from theformalera.claims.annotated.regions import MOST_VALUES, TooManyValues
from theformalera.claims.annotated.sources import Heuristic, Source, fixed
from theformalera.claims.annotated.symbols import Symbol, unwrap, wrap
from theformalera.core.program.steps import OPTIONS, Constexpr, Pointer
from theformalera.core.program.tensors import Buffer
from theformalera.core.terms.core import Index, Term
from theformalera.errors import AnnotationError, Place, Unsupported

if TYPE_CHECKING:
    from theformalera.claims.annotated.parameters import Parameters

_MOST_QUESTIONS = 200
_OPTIONS = (*OPTIONS, "maxnreg")


class Arguments(Mapping[str, Any]):
    """A function's `args`, and the oracle of the symbols in them.

    `hidden` has the parameters that are not set yet, and `earlier` those whose value will change.
    """

    def __init__(
        self, frame: Parameters, hidden: Collection[str], earlier: Mapping[str, Source]
    ) -> None:
        self.frame, self._earlier = frame, earlier
        self._visible = [p for p in frame.step.bindings if p not in hidden]
        self._asked = 0

    def _question(self, term: Term) -> Any:
        """Terms tell questions apart: after a restart, a settled one may no longer be asked."""
        self._asked += 1
        if self._asked > _MOST_QUESTIONS:
            raise TooManyValues
        return "asked", term

    def decide(self, condition: Term) -> bool:
        return self.frame.path.decide(self._question(condition), condition)

    def constant(self, term: Term) -> int:
        return self.frame.path.constant(self._question(term), term)

    def symbol(self, term: Term) -> Symbol:
        return Symbol(term, self)

    def number(self, name: str, value: Any) -> Any:
        """What the function sees of an argument, or of a tensor's size or stride."""
        return wrap(value, self)

    def tensor(self, pointer: str) -> StandIn:
        return StandIn(self, pointer)

    def __getitem__(self, name: str) -> Any:
        if name not in self._visible:
            if name in _OPTIONS:
                return _Unknown(name)
            raise KeyError(name)
        if name in self._earlier:
            return self.number(name, self.frame.value(name, self._earlier[name]))
        if name in self.frame.step.pointers:
            return self.tensor(name)
        argument = self.frame.argument(name)
        assert not isinstance(argument, Pointer)
        if argument.value is None and not isinstance(argument, Constexpr):
            return _Unknown(name)
        return self.number(name, argument.value)

    def __iter__(self) -> Iterator[str]:
        return iter(self._visible)

    def __len__(self) -> int:
        return len(self._visible)


class _Unknown:
    """A value that may be passed along, but not looked at."""

    def __init__(self, name: str) -> None:
        self._name = name

    def refuse(self, *_: object) -> Any:
        raise ValueError(f"it reads {self._name}, which may hold anything")

    __bool__ = __eq__ = __lt__ = __le__ = __gt__ = __ge__ = __index__ = refuse
    __repr__ = __hash__ = refuse
    __class__ = property(refuse)


class StandIn:
    """A tensor with the shape, strides and type of a pointer's physical tensor."""

    is_cuda = True

    _run: Arguments
    _pointer: str

    def __init__(self, run: Arguments, pointer: str) -> None:
        vars(self).update(_run=run, _pointer=pointer)

    @property
    def _buffer(self) -> Buffer:
        buffer = self._run.frame.buffer(self._pointer)
        if not buffer.views:
            raise ValueError(f"it reads {self._pointer}, which may hold anything")
        return buffer

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        import torch

        return torch.Tensor

    @property
    def dtype(self) -> Any:
        import torch

        return getattr(torch, TORCH_NAMES[self._buffer.dtype])

    def _numbers(self, kind: str, terms: Index) -> tuple[Any, ...]:
        name = f"{self._pointer}.{kind}"
        return tuple(self._run.number(f"{name}.{d}", term) for d, term in enumerate(terms))

    @property
    def shape(self) -> tuple[Any, ...]:
        return self._numbers("size", self._buffer.sizes)

    @property
    def ndim(self) -> int:
        return len(self._buffer.sizes)

    def dim(self) -> int:
        return self.ndim

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def stride(self, dim: int | None = None) -> Any:
        strides = self._numbers("stride", self._buffer.strides)
        return strides if dim is None else strides[dim]

    def numel(self) -> Any:
        return math.prod(self.shape)

    def element_size(self) -> int:
        return dtypes.BYTES[self._buffer.dtype]

    def is_contiguous(self) -> bool:
        from theformalera.core.program.strides import dense

        return self._run.decide(dense(self._buffer.sizes, self._buffer.strides))

    def __bool__(self) -> bool:
        raise ValueError(f"it reads the contents of {self._pointer}")

    def __eq__(self, other: object) -> bool:
        return other is not None and bool(self)

    def __getattr__(self, name: str) -> Any:
        raise ValueError(f"it reads {self._pointer}.{name}")

    def __setattr__(self, name: str, value: object) -> None:
        raise ValueError(f"it sets {self._pointer}.{name}")


TORCH_NAMES = dict(
    zip(
        dtypes.ALL,
        "float64 float32 float16 bfloat16 float8_e4m3fn float8_e5m2 "  # noqa: SIM905
        "int64 int32 int16 int8 uint8 bool".split(),
        strict=True,
    )
)


def place_of(function: Callable[..., Any], otherwise: Place) -> Place:
    code = getattr(getattr(function, "func", function), "__code__", None)
    return Place(code.co_filename, code.co_firstlineno) if code else otherwise


@contextmanager
def following(what: str, function: Callable[..., Any], frame: Parameters) -> Iterator[None]:
    """Report whatever goes wrong in a user's function as Unsupported, at the function's line."""
    try:
        yield
        return
    except (AnnotationError, Unsupported):
        raise
    except TooManyValues:
        why = f"it needs a value that can be any of more than {MOST_VALUES}"
    except KeyError as error:
        why = f"it reads {error}, which is not set when it runs"
    except Exception as error:
        why = str(error) or type(error).__name__
    raise Unsupported(f"{what} ({why})", place_of(function, frame.step.kernel.place))


def run_heuristic(frame: Parameters, name: str, heuristic: Heuristic) -> Any:
    """The value that it gives the parameter: a Python value or a term."""
    with following(f"the heuristic for {name}", heuristic.function, frame):
        value = heuristic.function(Arguments(frame, heuristic.hidden, heuristic.earlier))
        if type(value) is _Unknown:
            value.refuse()
        value = fixed(value).value
        if type(value) is StandIn or (isinstance(value, tuple) and Symbol in map(type, value)):
            raise ValueError("it returns a tensor or a tuple of sizes")
        return unwrap(value)
