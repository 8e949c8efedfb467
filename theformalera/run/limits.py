"""How much memory a worker may use."""

from __future__ import annotations

import resource
from contextlib import suppress


def limit_memory(gigabytes: float) -> None:
    """Let this process grow by so much, so that a runaway one fails before the machine does."""
    kind = resource.RLIMIT_DATA
    with suppress(OSError, ValueError), open("/proc/self/statm") as statm:
        held = int(statm.read().split()[5]) * resource.getpagesize()
        resource.setrlimit(kind, (held + int(gigabytes * 2**30), resource.getrlimit(kind)[1]))
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("500")
