"""Digests of terms and of the records that hold them, alike in every process and checkout."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import re
from collections.abc import Callable, Mapping
from enum import Enum
from fractions import Fraction
from typing import Any

from theformalera.claims.annotated.regions import Region
from theformalera.claims.annotated.sources import plain_data
from theformalera.core.program.steps import Constexpr, Launch, TorchStep, Tuning
from theformalera.core.program.tensors import Tensor
from theformalera.core.terms.core import BINDERS, Index, Term, var
from theformalera.errors import Place, Unsupported
from theformalera.layout import Layout
from theformalera.results import Caution
from theformalera.run.checkout import portable
from theformalera.spec import Node

_COMMUTATIVE = ("and", "or", "min", "max", "bitand", "bitxor")
_BOUNDED = ("var", "app", "floor")
"""The terms whose bounds do not follow from their operands."""
_SERIAL = re.compile(r"#\d+$")
_LEFT_OUT: Mapping[type, tuple[str, ...]] = {
    Launch: ("kernel",),  # Its IR stands for it.
    TorchStep: ("function",),  # Its trace does.
    Tensor: ("source",),  # `formula` is its trace.
    Node: ("spec", "function", "place"),
    Region: ("picks",),  # The arguments show what was picked.
    Place: ("file", "line"),
    Caution: ("line",),
}
"""Every other field of a dataclass is in its digest."""


def digest(data: Any) -> str:
    """The SHA-256 of JSON data."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


def any_index(tensor: Tensor) -> Index:
    """An unbounded variable for each dim, under names that no dim of a spec can have."""
    return tuple(var(f"@{n}") for n in range(len(tensor.shape)))


def as_written(value: Any) -> Any:
    """A value of the user's, as reports show it. What it means is in the terms or in the IR."""
    if isinstance(value, Mapping):
        return [[str(key), as_written(item)] for key, item in value.items()]
    if isinstance(value, set | frozenset):
        return sorted(json.dumps(as_written(item)) for item in value)
    return portable(json.dumps(plain_data(value)))


class Digester:
    """Turns terms, and dataclasses and containers of them, into JSON data.

    `entry` is given each function of a tensor's index, with such an index, and returns its result.
    """

    def __init__(self, entry: Callable[[Callable[[Index], Any], Index], Any]) -> None:
        self._entry = entry
        self._terms: dict[Term, str] = {}
        self._tensors: dict[Tensor, str] = {}
        self._serials: dict[str, int] = {}

    def __call__(self, value: Any) -> Any:
        """Raises TypeError for an object whose meaning it cannot see, so that none is missed."""
        if isinstance(value, Term):
            return self._term(value)
        if isinstance(value, Tensor):
            return self._tensor(value)
        if isinstance(value, str):
            return portable(value)
        if value is None or isinstance(value, int | float | Fraction | Enum):
            return repr(value)
        if isinstance(value, tuple | list):
            return [self(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(digest(self(item)) for item in value)
        if isinstance(value, Mapping):
            return [[self(key), self(item)] for key, item in value.items()]
        if isinstance(value, Layout):
            return as_written(value)
        if isinstance(value, Unsupported):
            return portable(value.construct)
        if isinstance(value, Tuning):
            key = [self(item) if isinstance(item, Term) else as_written(item) for item in value.key]
            value = dataclasses.replace(value, key=tuple(key))
        if not dataclasses.is_dataclass(value):
            raise TypeError(f"a fingerprint cannot cover a {type(value).__name__}")
        show = as_written if isinstance(value, Constexpr | Node) else self
        fields = {name: show(item) for name, item in fields_of(value).items()}
        return [type(value).__name__, fields]

    def _tensor(self, tensor: Tensor) -> str:
        if tensor not in self._tensors:
            fields = {
                name: self(self._entry(item, any_index(tensor)) if callable(item) else item)
                for name, item in fields_of(tensor).items()
            }
            self._tensors[tensor] = digest(fields)
        return self._tensors[tensor]

    def _term(self, root: Term) -> str:
        """A digest that does not depend on the order in which terms were made."""
        known, stack = self._terms, [root]
        while root not in known:
            if waiting := [arg for arg in stack[-1].args if arg not in known]:
                stack += waiting
            elif (term := stack.pop()) not in known:
                known[term] = hashlib.sha256(repr(self._node(term)).encode()).hexdigest()
        return known[root]

    def _node(self, term: Term) -> Any:
        if term.op == "poly":
            return self._polynomial(term, 1)
        if term.op == "eq":
            # Which of `p == 0` and `-p == 0` is kept depends on the age of p's atoms.
            return "eq", min(self._polynomial(term.args[0], sign) for sign in (1, -1))
        operands = [self._terms[arg] for arg in term.args]
        data = [v.data for v in term.data] if term.op in BINDERS else str(term.data)
        if isinstance(data, str) and _SERIAL.search(data):
            data = _SERIAL.sub(f"#{self._serials.setdefault(data, len(self._serials))}", data)
        return (
            term.op,
            term.sort.value,
            data,
            (term.lo, term.hi) if term.op in _BOUNDED else (),
            sorted(operands) if term.op in _COMMUTATIVE else operands,
        )

    def _polynomial(self, term: Term, sign: int) -> list[tuple[list[str], int]]:
        monomials = term.poly.items()
        return sorted((sorted(self._terms[a] for a in atoms), sign * c) for atoms, c in monomials)


def fields_of(record: Any, *but: str) -> dict[str, Any]:
    """The fields of a dataclass that its digest covers."""
    left_out = (*_LEFT_OUT.get(type(record), ()), *but)
    names = (field.name for field in dataclasses.fields(record))
    return {name: getattr(record, name) for name in names if name not in left_out}
