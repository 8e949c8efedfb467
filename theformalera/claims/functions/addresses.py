"""The storages that a kernel is not passed, but reaches by addresses that `data_ptr()` gave."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from typing import Any

from theformalera.claims.functions.paths import Stuck
from theformalera.claims.functions.tensors import Storage, Window
from theformalera.core.program.steps import Scalar
from theformalera.core.terms.core import Term


class Addresses:
    def __init__(self) -> None:
        self.starts: dict[Storage, Term] = {}
        """In bytes, for each storage whose address the function has asked for."""
        self._tensors: list[weakref.ref[Any]] = []

    def note(self, tensor: Any) -> None:
        self._tensors.append(weakref.ref(tensor))

    def within(self, passed: Mapping[str, Any]) -> dict[str, list[Storage]]:
        """For each argument whose entries or value are made from addresses, their storages."""
        found = {}
        for name, x in passed.items():
            term = x.value if isinstance(x, Scalar) else None
            free = term.free if isinstance(term, Term) else frozenset()
            free = x.storage.contents.variables if isinstance(x, Window) else free
            if held := [s for s, start in self.starts.items() if start.free <= free]:
                found[name] = held
        return found

    def require_alive(self, storage: Storage) -> None:
        """An address keeps nothing from being freed, and then given to another tensor."""
        alive = (tensor for ref in self._tensors if (tensor := ref()) is not None)
        if not storage.is_input and all(x.window.storage is not storage for x in alive):
            raise Stuck("the address of a tensor that is freed before the launch")
