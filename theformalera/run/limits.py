"""How much memory and stack a worker may use."""

from __future__ import annotations

import resource
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_STACK, _FRAMES = 120 * 2**20, 50_000
"""Linux leaves 128 MiB for the main thread's stack to grow into."""


@contextmanager
def deep_stack() -> Iterator[None]:
    """Make room to walk the terms of a long kernel, which nest once for each of its lines."""
    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    with ExitStack() as undo:
        if sys.platform == "linux" and threading.current_thread() is threading.main_thread():
            with suppress(OSError, ValueError):
                if 0 <= soft < _STACK:
                    resource.setrlimit(resource.RLIMIT_STACK, (_STACK, hard))
                    undo.callback(resource.setrlimit, resource.RLIMIT_STACK, (soft, hard))
                undo.callback(sys.setrecursionlimit, sys.getrecursionlimit())
                sys.setrecursionlimit(max(_FRAMES, sys.getrecursionlimit()))
        yield


def limit_memory(gigabytes: float) -> None:
    """Let this process grow by so much, so that a runaway one fails before the machine does."""
    kind = resource.RLIMIT_DATA
    with suppress(OSError, ValueError), open("/proc/self/statm") as statm:
        held = int(statm.read().split()[5]) * resource.getpagesize()
        resource.setrlimit(kind, (held + int(gigabytes * 2**30), resource.getrlimit(kind)[1]))
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("500")
