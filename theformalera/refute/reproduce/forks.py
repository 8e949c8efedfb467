"""Calls a function in a fork, so that what it does to Triton, CUDA or a module ends there."""

from __future__ import annotations

import os
import pickle
import sys
import traceback
from collections.abc import Callable
from typing import Any, TypeVar, cast

from theformalera.refute.reproduce.record import Shown, Unable

T = TypeVar("T")


def _outcome(function: Callable[[], Any]) -> Any:
    try:
        return function()
    except (Shown, Unable) as ending:
        return type(ending)(*ending.args)
    except BaseException as error:
        traceback.print_exc(limit=-3)
        return Unable(str(error))


def call(function: Callable[[], T]) -> T:
    """Raises `Shown` if the function does, and `Unable` if anything else goes wrong."""
    sys.stdout.flush()
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            with open(writing, "wb") as pipe:
                pickle.dump(_outcome(function), pipe)
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        answer = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    outcome = pickle.loads(answer) if answer else Unable(f"its process ended with status {status}")
    if isinstance(outcome, Shown | Unable):
        raise outcome
    return cast(T, outcome)
