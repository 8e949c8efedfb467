"""Runs SMT-LIB text through Z3."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from functools import cache
from typing import Any


class Answer(Enum):
    SAT = "sat"
    UNSAT = "unsat"
    UNKNOWN = "unknown"


_PER_SECOND = 4_000_000
"""About how many resource units Z3 uses in a second."""
_OVERRUN = 25
_NO_TIMEOUT = 2**32 - 1
_overruns: list[int] = []
on_unsat: list[Callable[[str], None]] = []
"""Called with the text of each query that Z3 finds unsatisfiable."""


@cache
def _z3() -> tuple[Any, Any]:
    import z3

    return z3, z3.Context()


def _run(commands: str) -> str:
    z3, context = _z3()
    return z3.Z3_eval_smtlib2_string(context.ref(), commands)


def warm_up() -> None:
    """Pay for Z3's start, so that forked workers need not."""
    check("", 1000)


def spent() -> int:
    """The resource units that Z3 has used so far, with the worth of the time that it overran."""
    return int(_run("(get-info :rlimit)").split()[1].rstrip(")")) + sum(_overruns)


def check(text: str, effort: int, afresh: bool = False) -> Answer:
    """Decide declarations and assertions within `effort` resource units.

    Unlike a timeout, that limit gives the same answer on every machine under any load. `afresh`
    lets Z3 preprocess the query, which costs milliseconds and helps hard ones.
    """
    return check_and_read(text, effort, afresh, ())[0]


def has_solution(text: str, effort: int) -> bool:
    """Whether a solution is found. No proof rests on the answer, so `on_unsat` is not told."""
    return _ask(text, effort, False, ())[0] is Answer.SAT


@contextmanager
def watched(effort: int) -> Iterator[None]:
    """Stop each query inside that takes many times as long as its `effort` should.

    Nonlinear Z3 can work on huge numbers for minutes and count none of it. Only then does a clock
    bear on an answer, which would otherwise have been the whole result's timeout.
    """
    seconds, began = max(2.0, _OVERRUN * effort / _PER_SECOND), time.monotonic()
    _run(f"(set-option :timeout {int(seconds * 1000)})")
    try:
        yield
    finally:
        _run(f"(set-option :timeout {_NO_TIMEOUT})")
        if time.monotonic() - began >= seconds:
            _overruns.append(int(seconds * _PER_SECOND))


def check_and_read(
    text: str, effort: int, afresh: bool, names: tuple[str, ...]
) -> tuple[Answer, str]:
    """As `check`, with the values of these expressions in a model, if there is one."""
    answer, values = _ask(text, effort, afresh, names)
    if answer is Answer.UNSAT:
        for listener in on_unsat:
            listener(text)
    return answer, values


def _ask(text: str, effort: int, afresh: bool, names: tuple[str, ...]) -> tuple[Answer, str]:
    z3, _ = _z3()
    command = "(check-sat-using (then simplify solve-eqs smt))" if afresh else "(check-sat)"
    try:
        _run(f"(push){text}")
        try:
            answer = Answer(_run(f"(set-option :rlimit {effort}){command}").strip())
        except z3.Z3Exception:  # how some tactics report that the limit was reached
            answer = Answer.UNKNOWN
        _run("(set-option :rlimit 0)")
        values = _run(f"(get-value ({' '.join(names)}))") if names and answer is Answer.SAT else ""
        _run("(pop)")
    except BaseException:
        _z3.cache_clear()  # its assertions must not outlive the query
        raise
    return answer, values
