"""What the reproducer of a function claim runs. Each attempt has a fresh process."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from theformalera.claims.functions import wording
from theformalera.claims.functions.calls import Raised, Returned, incoming
from theformalera.claims.functions.paths import Stuck
from theformalera.claims.functions.signature import GRAD, Signature
from theformalera.claims.functions.watcher import machine
from theformalera.claims.library import stand_in
from theformalera.refute.precision import rule
from theformalera.refute.reproduce import forks, gpu, language
from theformalera.refute.reproduce.functions import claims, engines
from theformalera.refute.reproduce.functions.calls import Held, RealRun
from theformalera.refute.reproduce.functions.memory import span
from theformalera.refute.reproduce.record import Call, Record, Shown, Unable
from theformalera.refute.state.storage import entry
from theformalera.refute.wording import pair

_OTHER_JUNK = (30000.0, -30000.0)
_MOST_ON_GPU = 2**31
_FAULTS_ON_GPU = re.compile("illegal memory access|misaligned address|device-side assert")
_PLAIN = 2.0**-4
"""On a GPU, a smaller error could be taken for the rounding of 16-bit floats."""


class _Entry(NamedTuple):
    """The recorded entry after one run."""

    actual: float | int
    wanted: float | int | None
    """None if the claim has no reference."""
    is_sure: bool
    """The programs that were left out have no bearing on it."""


def _promised(signature: Signature, side: Returned) -> dict[str, Any]:
    """What the claim speaks of, by the names that counterexamples use."""
    found = {**side.results, **{incoming(name): x for name, x in side.gradients.items()}}
    gradients = set(map(incoming, side.results))
    for name, x in side.inputs.items() if signature.reference is not None else ():
        if (GRAD if name in gradients else name) not in signature.overwrites:
            found[f"{name}_after"] = x
    return found


def _check_types(signature: Signature, actual: Returned, expected: Returned) -> None:
    if actual.structure != expected.structure:
        raise Shown(f"it returns {actual.structure}, and the reference {expected.structure}")
    theirs = _promised(signature, expected)
    for name, own in _promised(signature, actual).items():
        if own is not None and theirs.get(name) is not None:
            a, b = (x.type if isinstance(x, Held) else x for x in (own, theirs[name]))
            if a != b:
                raise Shown(f"{name} is {a}, where the reference gives {b}")


def _check_raised(raised: Raised, call: Call, is_reference: bool) -> None:
    text = f"{wording.ending(raised)} ({raised.place})"
    if raised.deliberate:
        print(f"The call is turned away, so it is outside the claim: {text}")
    elif not is_reference and (raised.is_genuine or raised.kind.__name__ == call.error):
        raise Shown(text)
    else:
        raise Unable(text)


def _attempt(record: Record, call: Call, file: Path, device: str) -> _Entry | None:
    """Raises `Shown` for any fault but a wrong entry."""
    signature = claims.read(record, call, file)
    run = RealRun(signature, record, call, device)
    if not run.is_claimed:
        print("The claim no longer covers this call.")
        return None
    try:
        with machine() if device == "cpu" else nullcontext():
            expected, actual = run.both_sides()
    except Stuck as stuck:
        raise Unable(f"{stuck.args[0]} is not supported") from None
    if run.programs_run:
        print(f"{run.programs_run} of {run.programs} programs ran")
    for side in (x for x in (expected, actual) if isinstance(x, Raised)):
        if side is actual and _FAULTS_ON_GPU.search(side.text):
            raise Shown(wording.ending(side))
        _check_raised(side, call, side is expected)
        return None
    assert isinstance(actual, Returned) and not isinstance(expected, Raised)
    if expected is not None:
        _check_types(signature, actual, expected)
    sides = [_promised(signature, side) for side in (actual, expected) if side is not None]
    if record.output is None or any(record.output not in side for side in sides):
        return None
    # A gradient of None is zeros.
    own, *other = (getattr(side[record.output], "entry", 0) for side in sides)
    if own is None or None in other:
        return None
    is_taken = run.is_large if device == "cpu" else record.reason == "PRECISION"
    if is_taken and record.expected is not None:
        print("The reference's value is the one that was recorded.")
        other = [record.expected]
    is_sure = run.programs_run == run.programs or run.digest == call.digest
    return _Entry(own, other[0] if other else None, is_sure)


def _wrong(record: Record, call: Call, found: _Entry, least: float) -> str | None:
    """How the entry is wrong, by more than `least` times its size."""
    actual, wanted = found.actual, found.wanted
    assert wanted is not None and record.output is not None and record.index is not None
    if math.isnan(wanted):
        raise Unable(f"the reference's {entry(record.output, record.index)} is NaN")
    tolerance = call.gap / 4 if math.isfinite(call.gap) else 0.05 * (abs(wanted) + 1)
    tolerance = max(tolerance, least * (abs(wanted) + 1)) if record.bound is None else record.bound
    right, wrong = pair(wanted, actual)
    text = f"{entry(record.output, record.index)} is {wrong}, and the reference gives {right}"
    exact = isinstance(actual, int) and record.bound is None or math.isinf(wanted)
    if actual != wanted and (exact or not rule.is_within(actual, wanted, tolerance)):
        return text
    print(text)
    return None


def _with_junk(record: Record) -> Iterator[Record]:
    for junk in (junk for junk in _OTHER_JUNK if junk != record.scenario.junk):
        yield replace(record, scenario=replace(record.scenario, junk=junk))


def _judge(record: Record, call: Call, attempt: Any, least: float = 0) -> None:
    found: _Entry | None = forks.call(partial(attempt, record, call))
    if found is None or record.output is None or record.index is None:
        return None
    fault, name = None, entry(record.output, record.index)
    if found.wanted is not None:
        fault = _wrong(record, call, found, least)
    for other in _with_junk(record) if found.wanted is None else ():
        a, b = found.actual, forks.call(partial(attempt, other, call)).actual
        if not (math.isclose(a, b, rel_tol=least + 1e-6) or repr(a) == repr(b)):
            fault = "{} is {}, and {} if memory held other garbage".format(name, *pair(a, b))
            break
    if fault and not found.is_sure:
        print("The launches have changed, so every program must run.")
        return _judge(record, replace(call, programs={}), attempt, least)
    if fault:
        raise Shown(fault)
    return None


def _has_gpu() -> bool:
    if found := gpu.is_here():
        print(f"On {torch.cuda.get_device_name()}, in the function's own types:")
    return found


def _on_gpu(file: Path, record: Record, call: Call) -> _Entry | None:
    stand_in.step_aside()
    torch.backends.cudnn.allow_tf32 = False
    return _attempt(record, call, file, "cuda")


def _on_cpu(file: Path, record: Record, call: Call) -> _Entry | None:
    if not engines.keeps_types(record):
        language.widen_floats()
    return _attempt(record, call, file, "cpu")


def show(record: Record, call: Call, file: Path) -> None:
    """Raises `Shown` if the fault shows."""
    may_hang = record.reason == "GRID" and bool(record.programs)
    size = sum(span(x.distinct, x.strides, x.offset) for x in call.inputs.values())
    if size <= _MOST_ON_GPU and not may_hang and forks.call(_has_gpu):
        try:
            _judge(record, call, partial(_on_gpu, file), _PLAIN)
        except Unable as error:
            print(f"it could not run: {error}")
    print(f"{engines.name(record, call)}:")
    _judge(record, call, partial(_on_cpu, file))
