"""The Python objects that outlive a call: what it changes in them, and how to undo that."""

from __future__ import annotations

import functools
import operator
import sys
from collections.abc import Callable, Hashable, Iterator
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import torch
import triton
from triton.runtime.jit import KernelInterface

from theformalera.claims.functions.bytecode import is_users_module
from theformalera.claims.functions.paths import Stuck
from theformalera.claims.library import launchers

_MOST_OBJECTS = 200_000
_DEEPEST = 64
_MOST_FILLS = 16
_PLAIN = (int, float, str, bytes, type(None), torch.dtype, torch.device)
_EMPTY = object()


class Filled(BaseException):
    """A cache has been filled for good, so the paths so far are out of date."""


def _is_users(kind: type) -> bool:
    return is_users_module(sys.modules.get(kind.__module__)) or launchers.defines(kind.__module__)


def _entries(holder: Any) -> dict[Any, Any]:
    if isinstance(holder, type):
        return dict(vars(holder))
    if isinstance(holder, CellType):
        try:
            return {"": holder.cell_contents}
        except ValueError:
            return {}
    if isinstance(holder, set):
        return {id(member): member for member in holder}
    return dict(holder) if isinstance(holder, dict) else dict(enumerate(holder))


def _refill(holder: Any, entries: dict[Any, Any]) -> None:
    if isinstance(holder, type):
        for name in vars(holder).keys() - entries.keys():
            delattr(holder, name)
        for name, value in entries.items():
            if vars(holder).get(name, _EMPTY) is not value:
                setattr(holder, name, value)
    elif isinstance(holder, CellType):
        holder.cell_contents = entries.get("")
    else:
        holder.clear()
        fill = holder.extend if isinstance(holder, list) else holder.update
        fill(entries if isinstance(holder, dict) else entries.values())


def _inside(value: Any) -> Iterator[Any]:
    """The objects that code can reach from this one, but for a function's globals."""
    if isinstance(value, dict | list | set | CellType):
        yield from _entries(value).values()
    elif isinstance(value, tuple | frozenset):
        yield from value
    elif isinstance(value, FunctionType):
        yield from (*(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__)
        yield vars(value)
    elif isinstance(value, MethodType | staticmethod | classmethod):
        yield from (value.__func__, getattr(value, "__self__", None))
    elif isinstance(value, functools.partial):
        yield from (value.func, value.args, value.keywords)
    elif isinstance(value, type):
        yield from (*vars(value).values(), *value.__bases__) if _is_users(value) else ()
    elif not isinstance(value, ModuleType | KernelInterface | torch.Tensor):
        own = isinstance(value, torch.nn.Module) or type(value).__module__ in ("types", "_thread")
        if own or _is_users(type(value)):
            yield from (getattr(value, "__dict__", None), type(value))


class _Offer(NamedTuple):
    """An entry that some calls add to a cache, and the choices that it holds in each of them."""

    saved: dict[Any, Any]
    value: Any
    choices: set[Hashable]


class State:
    def __init__(self, compares: bool = False) -> None:
        """If it `compares`, an entry that holds a choice is kept only by `fill_agreed`."""
        self._seen: dict[int, Any] = {}
        self._saved: list[tuple[Any, dict[Any, Any]]] = []
        self.ever_changed: dict[int, set[Any]] = {}
        """For the id of each holder that some run has changed, its keys that are strings."""
        self._fills, self._compares = 0, compares
        self._offers: dict[tuple[int, Any], _Offer] = {}

    def _save(self, holder: Any) -> None:
        self._seen[id(holder)] = holder
        if isinstance(holder, dict | list | set | CellType) or (
            isinstance(holder, type) and _is_users(holder)
        ):
            self._saved.append((holder, launchers.as_loaded(holder, _entries(holder))))

    def watch(self, *roots: Any) -> None:
        waiting = list(roots)
        while waiting:
            value = waiting.pop()
            if not isinstance(value, _PLAIN) and id(value) not in self._seen:
                self._save(value)
                waiting += _inside(value)
            if len(self._seen) > _MOST_OBJECTS:
                raise Stuck(f"a function that can reach more than {_MOST_OBJECTS} objects")

    def watch_globals(self, scope: dict[str, Any], names: tuple[str, ...]) -> None:
        """Call this before the first run of code that reads these names."""
        if id(scope) not in self._seen:
            self._save(scope)
        for value in (scope[name] for name in names if name in scope):
            if not isinstance(value, ModuleType):
                self.watch(value)
            elif is_users_module(value) and vars(value) is not scope:
                plain = tuple(n for n in names if not isinstance(vars(value).get(n), ModuleType))
                self.watch_globals(vars(value), plain)

    def changes(self) -> list[tuple[int, Any, Any]]:
        """Each holder, key and new value. Importing a module changes nothing that counts."""
        found = []
        for holder, old in self._saved:
            new = _entries(holder)
            if len(new) != len(old) or not all(map(operator.is_, new.values(), old.values())):
                pairs = [(key, x) for key, x in new.items() if old.get(key, _EMPTY) is not x]
                pairs += [(key, _EMPTY) for key in old if key not in new]
                found += [(id(holder), *pair) for pair in pairs if _counts(*pair)]
        return found

    def fill(self) -> None:
        """Keep what replaces nothing or None, and holds no tensor or size. If any, raise Filled."""
        saved = {id(holder): old for holder, old in self._saved if isinstance(holder, dict | set)}
        added = [
            (saved[holder], key, x)
            for holder, key, x in self.changes()
            if holder in saved and saved[holder].get(key) is None and x is not _EMPTY
            if self._is_constant(key, x)
        ]
        for old, key, x in added if self._compares else ():
            if (choices := self._choices(x)) or (id(old), key) in self._offers:
                self._offers.setdefault((id(old), key), _Offer(old, x, set())).choices.add(choices)
        self._keep([(old, key, x) for old, key, x in added if (id(old), key) not in self._offers])

    def fill_agreed(self) -> None:
        """Once every path has been run: keep the entries that are the same whichever adds them.

        A block that one call's sizes chose would otherwise stand for every first call's.
        """
        agreed = [name for name, offer in self._offers.items() if len(offer.choices) == 1]
        offers = ((key, self._offers.pop((holder, key))) for holder, key in agreed)
        self._keep([(offer.saved, key, offer.value) for key, offer in offers])

    def _choices(self, value: Any) -> tuple[Hashable, ...]:
        """The numbers and types in a value, or which it is of the objects that were there."""
        if id(value) in self._seen:
            return (id(value),)
        waiting, met, found = [value], set(self._seen), list[Hashable]()
        while waiting:
            x = waiting.pop()
            if isinstance(x, int | float | torch.dtype) or (isinstance(x, str) and x is value):
                found.append(repr(x))
            elif id(x) not in met and not isinstance(x, FunctionType | type):
                met.add(id(x))
                waiting += [vars(x)] if isinstance(x, triton.Config) else _inside(x)
        return tuple(found)

    def _keep(self, added: list[tuple[dict[Any, Any], Any, Any]]) -> None:
        if added and self._fills < _MOST_FILLS:
            self._fills += 1
            for old, key, x in added:
                old[key] = x
                self.watch(x)
            raise Filled

    def _is_constant(self, *values: Any) -> bool:
        waiting, met = list(values), {}
        while waiting:
            x = waiting.pop()
            if isinstance(x, torch.Tensor | torch.SymInt | torch.SymFloat):
                return False
            if id(x) not in met and id(x) not in self._seen:
                met[id(x)] = x
                waiting += (*_inside(x), *(x if isinstance(x, dict) else ()))
        return True

    def restore(self) -> None:
        changed = set()
        for holder, key, _ in self.changes():
            changed.add(holder)
            self.ever_changed.setdefault(holder, set()).update([key] if type(key) is str else [])
        for holder, old in self._saved:
            if id(holder) in changed:
                _refill(holder, old)

    def described(self, leaf: Callable[[Any], Hashable]) -> tuple[Hashable, ...]:
        """The changes, in a form that is equal where later calls cannot tell them apart."""
        met: dict[int, tuple[int, Any]] = {}

        def describe(x: Any, depth: int = 0) -> Hashable:
            if depth > _DEEPEST:
                raise Stuck("state that is kept between calls, and nested this deeply,")
            if id(x) in self._seen or x is _EMPTY:
                return id(x)
            if isinstance(x, torch.Tensor | torch.SymInt | torch.SymFloat):
                return leaf(x)
            if isinstance(x, _PLAIN):
                return type(x).__name__, repr(x)
            if id(x) in met:
                return "again", met[id(x)][0]
            if not isinstance(x, tuple):
                met[id(x)] = len(met), x
            parts = (*x.keys(), *x.values()) if isinstance(x, dict) else tuple(_inside(x))
            if isinstance(x, ModuleType):
                return x
            if isinstance(x, type):  # Python's own entries, and code, hold no state.
                own = (v for k, v in vars(x).items() if not k.startswith(("__", "_abc_")))
                data = (v for v in own if _is_users(x) and not hasattr(type(v), "__get__"))
                return x, *(describe(part, depth + 1) for part in (*data, *x.__bases__))
            if not (parts or isinstance(x, dict | list | set | tuple)):
                return object()  # Nothing is known of it, so it equals no other.
            return type(x), *(describe(part, depth + 1) for part in parts)

        return tuple((holder, describe(key), describe(x)) for holder, key, x in self.changes())


def changed_names(after: Any, before: Any) -> list[str]:
    """The globals, attributes and keys under which two results of `State.described` differ."""
    keys = (key for holder, key, x in after if (holder, key, x) not in (before or ()))
    return sorted({key[1] for key in keys if isinstance(key, tuple) and key[0] == "str"})


def _counts(key: Any, value: Any) -> bool:
    return not (
        isinstance(value, ModuleType) or (type(key) is str and key == "__warningregistry__")
    )
