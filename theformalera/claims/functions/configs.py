"""Follows the tuner's configs so that those of different launches do not multiply.

One path takes each tuner's first config, another each tuner's second, and so on. Such paths stand
for every mixture if a choice changes nothing but its own launch. That has three side conditions:

- The Python that is shown a config leaves no trace of it, and none asks a tuner what it chose.
- No config hides those of later launches, by ending the call.
- A path that strays from the first configs does the same as one that does not, but for the configs.

Where one fails, the next `Straying` is tried.
"""

from __future__ import annotations

import dis
from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cache
from types import CodeType, MappingProxyType

from theformalera.claims.functions.launches import Choice
from theformalera.claims.functions.paths import Path, Splits, union
from theformalera.claims.functions.traces import Gives, Launched, Pointed, Refused, Trace
from theformalera.core.solver.context import Context

_CHANGING = {name for kind in (list, dict, set, deque) for name in dir(kind)} - {
    name for kind in (tuple, frozenset, MappingProxyType) for name in dir(kind)
} | {"setattr", "delattr", "next", "send"}


class Straying(IntEnum):
    """Which launches of one path may have a config other than their first."""

    IN_STEP = 0
    """All, and then their configs have the same number."""
    ONCE = 1
    FREELY = 2


class Picker:
    """Chooses the configs of one path."""

    def __init__(self, path: Path, straying: Straying) -> None:
        self.path, self.straying = path, straying
        self._number, self._followed = 0, 1
        """The number that the path has strayed to, and how many numbers have paths so far."""

    def pick(self, key: Hashable, count: int) -> int:
        path, in_step = self.path, self.straying is Straying.IN_STEP
        if self.straying is Straying.FREELY:
            return path.pick(key, count)
        if self._number:
            return path.among(key, [self._number if in_step and self._number < count else 0])
        others = range(self._followed if in_step else 1, count)
        self._followed = max(self._followed, count)
        self._number = path.among(key, [0, *others])
        return self._number

    @property
    def other_picks(self) -> Hashable:
        """If there were configs to choose from, the choices that were not of configs."""
        others = (pick for pick in self.path.picks.items() if not is_config(pick[0]))
        return frozenset(others) if self._followed > 1 else None

    def hides_others(self, choice: Choice) -> bool:
        """Whether ending the call at this choice leaves some later launch's config unseen."""
        return self.straying is Straying.IN_STEP or not choice.number


class Entangled(BaseException):
    """One launch's config may bear on another's."""


def is_config(key: Hashable) -> bool:
    return isinstance(key, tuple) and key[0] == "config"


@cache
def leaves_no_trace(code: CodeType) -> bool:
    """It assigns only its own variables, and names no method that changes its object."""
    for step in dis.get_instructions(code):
        assigns = step.opname.startswith(("STORE_", "DELETE_")) and "_FAST" not in step.opname
        is_own = step.opname == "STORE_DEREF" and step.argval in code.co_cellvars
        if (assigns and not is_own) or step.argrepr in ("+=", "|="):
            return False
    return not any(name in _CHANGING or name.endswith("_") for name in code.co_names)


def asks_a_tuner(codes: Iterable[CodeType]) -> bool:
    return any("best_config" in (*code.co_names, *code.co_consts) for code in codes)


def _unconfigured(launch: Launched) -> Launched:
    if launch.choice is None:
        return launch
    tensors = tuple((n, x) for n, x in launch.arguments if isinstance(x, Pointed))
    choice = launch.choice._replace(number=0)
    return Launched(
        None, id(launch.kernel), (), tensors, (), launch.place, launch.in_reference, choice=choice
    )


def outline(trace: Trace) -> Trace:
    """All that it does, but for what a config may change."""
    launches = tuple(map(_unconfigured, trace.launches))
    return replace(trace, launches=launches, instructions=(), gives=Gives(), doubt=None)


def strays(trace: Trace) -> bool:
    return any(launch.choice and launch.choice.number for launch in trace.launches)


def require_independence(root: Context, paths: Sequence[tuple[Trace, Splits]]) -> None:
    """Raises Entangled unless each path that strays has the outline of the one that does not."""
    if any(isinstance(trace.ending, Refused) for trace, _ in paths):
        return  # Nothing will be proved.
    groups: dict[Trace, tuple[list[Splits], list[Splits]]] = {}
    for trace, splits in paths:
        # A config that ends the call does so whatever the others are.
        if strays(trace) or not any(is_config(key) and n for key, n in trace.picks.items()):
            groups.setdefault(outline(trace), ([], []))[strays(trace)].append(splits)
    for trace, (first, straying) in groups.items():
        wide, narrow = union(first), union(straying)
        is_covered = wide is narrow or root.assume(*trace.assumed, narrow).proves(wide, hard=True)
        if straying and (trace.state or not is_covered):
            raise Entangled
