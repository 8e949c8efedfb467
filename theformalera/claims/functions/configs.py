"""Follows the tuner's configs one launch at a time, so that they add up instead of multiplying.

A path takes each tuner's first config, except at one launch. Such paths stand for every mixture of
configs if a choice changes nothing but its own launch. That has three side conditions:

- The Python that is shown a config leaves no trace of it, and none asks a tuner what it chose.
- No first config ends the call, which would hide the later launches.
- A path that strays does what the path of first configs does, but for that launch.

Where one fails, every mixture is followed.
"""

from __future__ import annotations

import dis
from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from types import CodeType, MappingProxyType

from theformalera.claims.functions.paths import Splits, union
from theformalera.claims.functions.traces import Gives, Launched, Pointed, Refused, Trace
from theformalera.core.solver.context import Context

_CHANGING = {name for kind in (list, dict, set, deque) for name in dir(kind)} - {
    name for kind in (tuple, frozenset, MappingProxyType) for name in dir(kind)
} | {"setattr", "delattr", "next", "send"}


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
    groups: dict[tuple[Trace, Hashable], tuple[list[Splits], list[Splits]]] = {}
    for trace, splits in paths:
        picks = trace.picks.items()
        # A config that ends the call does so whatever the others are.
        if strays(trace) or not any(is_config(key) and number for key, number in picks):
            others = frozenset(pick for pick in picks if not is_config(pick[0]))
            groups.setdefault((outline(trace), others), ([], []))[strays(trace)].append(splits)
    for (trace, _), (first, straying) in groups.items():
        wide, narrow = union(first), union(straying)
        is_covered = wide is narrow or root.assume(*trace.assumed, narrow).proves(wide, hard=True)
        if straying and (trace.state or not is_covered):
            raise Entangled
