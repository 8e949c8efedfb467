"""Importing this does, once, the work that every worker would otherwise repeat.

Python, Triton and torch each do work on first use, so one small claim is proved here.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

import triton
import triton.language as tl

from theformalera import annotation
from theformalera.catalog import find
from theformalera.core.solver import backend
from theformalera.results import Settings
from theformalera.run.decision import verify

_LATER = (
    "theformalera.run.jobs",
    "theformalera.run.fingerprint",
    "theformalera.refute.search",
    "theformalera.refute.precision.search",
    "theformalera.refute.unchecked",
    "theformalera.refute.reproduce.script",
    "theformalera.claims.library",
    "numpy.ma",
    "numpy.random",
)
"""What a job imports only when it needs it."""
_TARGET = "ops@1.0:rms_norm"


def _norm(x, w, out, stride_x, stride_out, N, eps, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    row = tl.program_id(0).to(tl.int64)
    cols = tl.arange(0, BLOCK)
    value = tl.load(x + row * stride_x + cols, mask=cols < N, other=0.0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(value * value, axis=0) / N + eps)
    weight = tl.load(w + cols, mask=cols < N)
    tl.store(out + row * stride_out + cols, value * scale * weight, mask=cols < N)


def _prove_a_norm() -> None:
    annotate: Any = annotation.implements(
        _TARGET, grid=("M",), bind={"BLOCK": 128}, domain={"N": (2, 128)}
    )
    annotate(triton.jit(_norm))
    verify(annotation.RECORDED.pop(), _TARGET, find(_TARGET), Settings())


for _name in _LATER:
    import_module(_name)
backend.warm_up()
_prove_a_norm()
