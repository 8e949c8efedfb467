"""A spec node's dims, types and guarantees, checked and parsed."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from theformalera import dtypes
from theformalera.errors import AnnotationError
from theformalera.nodes.expressions import Expression, parse
from theformalera.nodes.mistakes import Problems, is_int
from theformalera.nodes.types import Type, parse_type
from theformalera.phrases import brief, choices
from theformalera.spec import Node

Span = tuple[int, int]
LARGEST_DIM = 2**60


@dataclass(frozen=True, eq=False)
class Declaration:
    node: Node
    dims: Mapping[str, Span]
    constants: Mapping[str, int | float | bool]
    scalars: Mapping[str, str]
    """The type of each scalar input."""
    inputs: Mapping[str, Type]
    """The tensors among the inputs."""
    outputs: Mapping[str, Type]
    requires: tuple[Expression, ...]
    lengths: Mapping[str, str]
    """For a dim, the tensor that holds each sequence's length along it."""
    minus_inf: frozenset[str]
    """The inputs whose entries may be -inf."""
    problems: tuple[AnnotationError, ...]

    @property
    def numbers(self) -> list[str]:
        """The names that stand for a number."""
        return [*self.dims, *self.constants, *self.scalars]

    def length_of(self, shape: tuple[Expression, ...] | None) -> str | None:
        """The lengths that apply to a tensor of this shape."""
        if shape is None or len(shape) < 2 or shape[1].name not in self.lengths:
            return None
        name = self.lengths[shape[1].name or ""]
        return name if same_size(shape[0], (self.inputs[name].shape or ())[0]) else None


def same_size(a: Expression, b: Expression) -> bool:
    """Whether two sizes are written alike. Equal values do not make two dims one."""
    if a.name or b.name:
        return a.name == b.name
    return ast.dump(a.tree) == ast.dump(b.tree)


def parse_span(value: Any, field: str) -> Span:
    """Read `n` or `(lo, hi)`."""
    pair = (value, value) if is_int(value) else value
    if not (isinstance(pair, tuple | list) and len(pair) == 2 and all(map(is_int, pair))):
        raise AnnotationError(
            field, f"expected an int or a pair like (1, 8192), not {brief(value)}"
        )
    if pair[0] > pair[1]:
        raise AnnotationError(field, f"{brief(value)} is empty: write the least value first")
    return pair[0], pair[1]


@cache
def declare(node: Node) -> Declaration:
    """Read a node. What is wrong with it is in `problems`, under `spec.<node>.`."""
    problems = Problems(f"spec.{node.name}.")
    dims = _dims(node, problems)
    constants = problems.mapping(node.constants, "constants", "{'eps': 1e-6}")
    for name, value in constants.items():
        if not isinstance(value, int | float):
            problems.add(f"constants.{name}", f"expected a number, not {brief(value)}")
    sizes = [*problems.mapping(node.dims, "dims", "{'T': (1, 8192), 'H': 5120}"), *constants]
    given = _types(node.inputs, "inputs", sizes, problems)
    outputs = _types(node.outputs, "outputs", sizes, problems)
    if not node.outputs:
        problems.add("outputs", "a node needs an output, such as {'y': 'bf16[T, H]'}")
    names = [*sizes, *given, *outputs]
    for name in dict.fromkeys(names):
        if not name.isidentifier():
            problems.add(name, "a dim, constant, input or output must be named by an identifier")
        elif names.count(name) > 1:
            problems.add(name, "dims, constants, inputs and outputs each need a name of their own")
    inputs = {name: type for name, type in given.items() if type.shape is not None}
    scalars = {name: type.dtype for name, type in given.items() if type.shape is None}
    outputs = {name: Type(type.dtype, type.shape or ()) for name, type in outputs.items()}
    sound = not problems.found
    requires = []
    for n, text in enumerate(problems.sequence(node.requires, "requires", "['0 <= ids < V']")):
        with problems.caught():
            requires.append(parse(text, f"requires[{n}]"))
            if sound:
                requires[-1].require([*sizes, *given])
    requires = [parse(r.text, problems.prefix + r.field) for r in requires]
    lengths = _lengths(node, dims, inputs, problems) if sound else {}
    minus_inf = read_minus_inf(node.minus_inf, inputs, problems) if sound else frozenset()
    found = tuple(problems.found)
    return Declaration(
        node, dims, constants, scalars, inputs, outputs, (*requires,), lengths, minus_inf, found
    )


def _dims(node: Node, problems: Problems) -> dict[str, Span]:
    dims = {}
    for name, value in problems.mapping(node.dims, "dims", "{'T': (1, 8192), 'H': 5120}").items():
        with problems.caught():
            dims[name] = lo, hi = parse_span(value, f"dims.{name}")
            if lo < 0 or hi > LARGEST_DIM:
                problems.add(f"dims.{name}", "a dim must lie within 0 and 2**60")
    return dims


def _types(given: Any, field: str, known: list[str], problems: Problems) -> dict[str, Type]:
    types = {}
    for name, text in problems.mapping(given, field, "{'x': 'bf16[T, H]'}").items():
        with problems.caught():
            for size in parse_type(text, f"{field}.{name}").shape or ():
                size.require(known)
            types[name] = parse_type(text, f"{problems.prefix}{field}.{name}")
    return types


def _lengths(
    node: Node, dims: Mapping[str, Span], inputs: Mapping[str, Type], problems: Problems
) -> dict[str, str]:
    vectors = [
        n for n, t in inputs.items() if len(t.shape or ()) == 1 and t.dtype in dtypes.INTEGERS
    ]
    lengths = {}
    for dim, name in problems.mapping(node.lengths, "lengths", "{'S': 'seq_lens'}").items():
        if dim not in dims:
            problems.add(f"lengths.{dim}", f"unknown dim. {choices(dim, dims, 'Dims')}")
        elif name not in vectors:
            known = choices(name, vectors, "Integer inputs of rank 1")
            problems.add(f"lengths.{dim}", f"{brief(name)} cannot hold lengths. {known}")
        else:
            lengths[dim] = name
    return lengths


def read_minus_inf(given: Any, inputs: Mapping[str, Type], problems: Problems) -> frozenset[str]:
    """The inputs that a `minus_inf` field names."""
    floats = [name for name, type in inputs.items() if type.dtype in dtypes.FLOATS]
    names = problems.sequence(given, "minus_inf", "['logits']")
    for n, name in enumerate(names):
        if not isinstance(name, str) or name not in floats:
            known = choices(str(name), floats, "Float tensors among the inputs")
            problems.add(f"minus_inf[{n}]", f"{brief(name)} cannot hold -inf. {known}")
    return frozenset(name for name in names if isinstance(name, str) and name in floats)


def narrow(declaration: Declaration, domain: Any, problems: Problems) -> dict[str, Span]:
    """The range of every dim under an annotation's `domain`."""
    spans = dict(declaration.dims)
    for name, value in problems.mapping(domain, "domain", "{'T': (1, 8192)}").items():
        field = f"domain.{name}"
        with problems.caught():
            if name not in spans:
                raise AnnotationError(field, f"unknown dim. {choices(name, spans, 'Dims')}")
            (lo, hi), (least, most) = parse_span(value, field), spans[name]
            if lo < least or hi > most:
                allowed = f"is {least}" if least == most else f"runs from {least} to {most}"
                raise AnnotationError(
                    field,
                    f"{brief(value)} widens the domain: the spec's {name} {allowed}, "
                    "and a domain may only narrow it",
                )
            spans[name] = lo, hi
    return spans
