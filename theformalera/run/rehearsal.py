"""A small claim that the warm process proves once, before any worker is forked from it.

Python, Triton and torch each do work on first use, which every worker would otherwise repeat.
"""

from __future__ import annotations

from typing import Any

import triton
import triton.language as tl

from theformalera import annotation
from theformalera.results import Result, Settings
from theformalera.run.verify import verify
from theformalera.spec.catalog import find

_TARGET = "ops@1.0:rms_norm"


def _norm(x, w, out, stride_x, stride_out, N, eps, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    row = tl.program_id(0).to(tl.int64)
    cols = tl.arange(0, BLOCK)
    value = tl.load(x + row * stride_x + cols, mask=cols < N, other=0.0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(value * value, axis=0) / N + eps)
    weight = tl.load(w + cols, mask=cols < N)
    tl.store(out + row * stride_out + cols, value * scale * weight, mask=cols < N)


def rehearse() -> Result:
    annotate: Any = annotation.implements(
        _TARGET, grid=("M",), bind={"BLOCK": 128}, domain={"N": (2, 128)}
    )
    annotate(triton.jit(_norm))
    return verify(annotation.RECORDED.pop(), _TARGET, find(_TARGET), Settings())
