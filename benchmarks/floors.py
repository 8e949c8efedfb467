"""Jobs whose seconds bound what tuning a proof could gain."""

import ctypes
import time
from pathlib import Path

from theformalera.claims.annotated.resolve import resolve
from theformalera.core.triton.compiler import compile_launch
from theformalera.run import jobs

_POPULATE_READ, _POPULATE_WRITE = 22, 23
_LARGEST_MAPPING = 2**29


def front_end(subject):
    """Having the IR of each launch, which no proof can do without."""
    variants = resolve(subject.annotation, subject.node).variants
    began = time.perf_counter()
    for launch in (launch for variant in variants for launch in variant.launches):
        compile_launch(launch)
    return time.perf_counter() - began


def without_faults(subject):
    """The proof as if its fork were free: every page is copied or mapped beforehand."""
    madvise = ctypes.CDLL(None).madvise
    madvise.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, rights = line.split()[:2]
        start, end = (int(address, 16) for address in span.split("-"))
        if rights[0] == "r" and end - start < _LARGEST_MAPPING:
            madvise(start, end - start, _POPULATE_WRITE if rights[1] == "w" else _POPULATE_READ)
    return jobs.prove(subject)[0].seconds


FLOORS = {"Triton's front end alone": front_end, "with no page faults": without_faults}
