"""Where a kernel parameter's value comes from, and how `bind` says so."""

from __future__ import annotations

import numbers
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from theformalera import annotation
from theformalera.core.program.tensors import Role
from theformalera.errors import AnnotationError
from theformalera.nodes.expressions import Expression, parse
from theformalera.nodes.types import Type, parse_type
from theformalera.phrases import brief, choices

_HOLDING = re.compile(r"\s*([^\W\d]\w*)\s*(?:->\s*([^\W\d]\w*)\s*)?")


class Holding(NamedTuple):
    """The tensor that some memory holds before a launch, and the one that it holds after."""

    before: str | None
    after: str | None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in self if name is not None)

    def __str__(self) -> str:
        return " -> ".join(self.names)


@dataclass(frozen=True)
class Tensors:
    """A pointer. It holds nothing if it is `tfe.unused`."""

    holdings: tuple[Holding, ...]

    @property
    def names(self) -> list[str]:
        return [name for holding in self.holdings for name in holding.names]


@dataclass(frozen=True)
class Own:
    """A pointer to a scratch or derived tensor that has no name yet."""

    role: Role
    type: Type
    function: Callable[..., Any] | None = None


@dataclass(frozen=True)
class Fixed:
    value: Any


@dataclass(frozen=True)
class Range:
    """Every integer between two bounds."""

    lo: Expression
    hi: Expression
    padding: bool = False
    """It is a free stride, or a free physical size: only values that nest are meant."""


@dataclass(frozen=True)
class OneOf:
    """One variant for each option. The parameters of one group take the same position."""

    group: str
    options: tuple[Source, ...]


@dataclass(frozen=True, eq=False)
class Heuristic:
    function: Callable[..., Any]
    hidden: frozenset[str]
    """The parameters that are not yet set when it runs."""
    earlier: Mapping[str, Source]
    """What it sees of the parameters that it, or a later wrapper, sets again."""


Source = Tensors | Own | Expression | Fixed | Range | OneOf | Heuristic | annotation.Unused


@dataclass(frozen=True)
class Binding:
    source: Source
    origin: str
    guess: bool = False


def fixed(value: Any) -> Fixed:
    """A Python value, without the wrappers of Triton and numpy."""
    if type(value).__name__ == "constexpr":
        value = value.value
    if type(value).__module__ == "numpy" and isinstance(value, numbers.Real):
        value = int(value) if isinstance(value, numbers.Integral) else float(value)
    return Fixed(value)


def plain_data(value: Any) -> Any:
    """A constexpr's value as a report shows it: the same in every process, and valid JSON."""
    if isinstance(value, float) and value - value != 0:
        return str(value)
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, tuple | list):
        return [plain_data(item) for item in value]
    name = getattr(value, "__name__", None)
    return name if isinstance(name, str) else re.sub(r" at 0x\w+", "", str(value))


def describe(source: Source) -> Any:
    match source:
        case Tensors(holdings):
            return ", ".join(map(str, holdings)) or "unused"
        case Expression():
            return source.text
        case Fixed(value):
            return plain_data(value)
        case Range(lo, hi, padding):
            return "free stride" if padding else f"free({lo.text}, {hi.text})"
        case OneOf(_, options):
            shown = [describe(option) for option in options]
            flat = [v for item in shown for v in (item if isinstance(item, list) else [item])]
            distinct = list({repr(value): value for value in flat}.values())
            return distinct[0] if len(distinct) == 1 else distinct
        case Heuristic():
            return "computed"
    return "unused"


def expressions_in(source: Source) -> list[Expression]:
    match source:
        case Expression():
            return [source]
        case Range(lo, hi):
            return [lo, hi]
        case OneOf(_, options):
            return [expression for option in options for expression in expressions_in(option)]
    return []


def read_value(value: Any, field: str, roles: Mapping[str, Role], others: list[str]) -> Source:
    """Read one value of `bind`. `roles` has the tensors, and `others` the other known names."""
    match value:
        case str():
            return _read_text(value, field, roles, others)
        case list() | range():
            options = tuple(read_value(item, field, roles, others) for item in value[:4097])
            if not options or not all(isinstance(o, Fixed | Expression) for o in options):
                raise AnnotationError(field, "a list must hold one or more values or expressions")
            return OneOf(field, options)
        case annotation.Literal(text):
            if not isinstance(text, str):
                raise AnnotationError(field, f"tfe.literal takes a string, not {brief(text)}")
            return Fixed(text)
        case annotation.Free(lo, hi):
            if isinstance(lo, int) and isinstance(hi, int) and lo > hi:
                raise AnnotationError(field, f"free({lo}, {hi}) is empty: write the least first")
            return Range(parse(lo, field), parse(hi, field))
        case annotation.Scratch(type):
            return Own(Role.SCRATCH, tensor_type(type, field))
        case annotation.Derived(type, function):
            if not callable(function):
                raise AnnotationError(field, f"tfe.derived takes a function, not {brief(function)}")
            return Own(Role.DERIVED, tensor_type(type, field), function)
        case annotation.Unused():
            return value
    return _read_constant(value, field)


def tensor_type(text: Any, field: str) -> Type:
    type = parse_type(text, field)
    if type.shape is None:
        raise AnnotationError(field, f"a tensor's type needs a shape, as in '{type.dtype}[T]'")
    return type


def _read_constant(value: Any, field: str) -> Fixed:
    constant = fixed(value)
    module = type(constant.value).__module__.partition(".")[0]
    if type(constant.value).__name__ == "TensorDescriptor":
        raise AnnotationError(field, "name its tensor instead, as in tfe.descriptor('x', [64, 64])")
    if module in ("torch", "numpy", "theformalera") or isinstance(value, dict | set | bytes):
        raise AnnotationError(
            field,
            f"cannot pass {brief(value)}. Expected a tensor's name, an expression, a number, None, "
            "a Triton type, a list of these, or tfe.literal, free, derived, scratch or unused",
        )
    if callable(value) and not hasattr(value, "fn") and module != "triton":
        raise AnnotationError(field, "a Python function is not a value: write an expression string")
    return constant


def _read_text(text: str, field: str, roles: Mapping[str, Role], others: list[str]) -> Source:
    parts = [_HOLDING.fullmatch(part) for part in text.split(",")]
    if not all(parts) or (text.strip() not in roles and text.strip() in (*others, "True", "False")):
        if "->" in text:
            raise AnnotationError(field, f"expected 'input -> output', not {brief(text)}")
        return parse(text, field)
    holdings = []
    for first, second in (part.groups() for part in parts if part):
        for name in filter(None, (first, second)):
            if name not in roles:
                known = choices(name, [*roles, *others], "Known names")
                raise AnnotationError(
                    field,
                    f"'{name}' is not a tensor, scalar, constant or dim of the node "
                    f"(a string constexpr is written tfe.literal('{name}')). {known}",
                )
        if second is None:
            holdings.append(holding_of(first, roles[first]))
        elif roles[first] is Role.INPUT and roles[second] is not Role.INPUT:
            holdings.append(Holding(first, second))
        else:
            raise AnnotationError(field, f"in '{first} -> {second}': expected 'input -> output'")
    source = Tensors(tuple(holdings))
    if len(set(source.names)) < len(source.names):
        raise AnnotationError(field, f"{brief(text)} names a tensor twice")
    return source


def holding_of(name: str, role: Role) -> Holding:
    written = role in (Role.OUTPUT, Role.SCRATCH, Role.BUFFER)
    return Holding(None, name) if written else Holding(name, None)
