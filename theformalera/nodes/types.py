"""Types as specs and annotations write them: `"bf16[T, H]"`, or `"fp32"` for a scalar."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from theformalera import dtypes
from theformalera.core.terms.core import Index
from theformalera.errors import AnnotationError
from theformalera.nodes.expressions import LONGEST, Expression, Scope, parse
from theformalera.nodes.mistakes import NotModelled
from theformalera.phrases import brief, choices

_TYPE = re.compile(r"\s*([\w.]+)\s*(?:\[(.*)\]\s*)?", re.DOTALL)
_ELSEWHERE = {"bfloat16": "bf16", "half": "fp16", "float": "fp32", "long": "i64", "uint8": "u8"}
_ELSEWHERE |= {f"float{bits}": f"fp{bits}" for bits in (16, 32, 64)}
_ELSEWHERE |= {f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)}
_NOT_MODELLED = re.compile(r"(fp|float)8_?(e4b8|e5b16|e4b15|e4m3fnuz|e5m2fnuz)|u(int)?(16|32|64)")


@dataclass(frozen=True)
class Type:
    dtype: str
    shape: tuple[Expression, ...] | None
    """None for a scalar. A tensor of one element and no dims is `"fp32[]"`."""

    def sizes(self, scope: Scope) -> Index:
        return tuple(size.integer(scope) for size in self.shape or ())


def parse_dtype(text: Any, field: str) -> str:
    """Read the name of a storage type."""
    if isinstance(text, str) and text in dtypes.ALL:
        return text
    name = str(text).rpartition(".")[2]
    if _NOT_MODELLED.fullmatch(name):
        raise NotModelled(field, f"the type {name} is not supported")
    meant = _ELSEWHERE.get(name, text)
    raise AnnotationError(
        field, f"unknown type {brief(text)}. {choices(meant, dtypes.ALL, 'Types')}"
    )


def parse_type(text: Any, field: str) -> Type:
    found = _TYPE.fullmatch(text) if isinstance(text, str) and len(text) <= LONGEST else None
    if found is None:
        raise AnnotationError(
            field, f"expected a type like 'bf16[T, H]' or 'fp32', not {brief(text)}"
        )
    dtype = parse_dtype(found[1], field)
    if found[2] is None:
        return Type(dtype, None)
    return Type(dtype, tuple(parse(size, field) for size in _split(found[2])))


def _split(text: str) -> list[str]:
    """Cut at the commas outside parentheses. A last comma is allowed."""
    parts, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in (parts if parts[-1].strip() else parts[:-1])]
