"""Audits one kind of call in a worker: the narrowest claim first, and then wider ones."""

from __future__ import annotations

import inspect
import json
import re
import signal
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

import torch

from theformalera.claims.functions import loading
from theformalera.claims.functions.hollow import Hollow
from theformalera.claims.functions.paths import Stuck
from theformalera.claims.functions.points import Point
from theformalera.claims.functions.traces import Route
from theformalera.core.hardware import GRID_LIMITS
from theformalera.emit.report import normalise
from theformalera.errors import AnnotationError, Unsupported
from theformalera.function_claim import LibraryFunction
from theformalera.phrases import listed
from theformalera.project import reads
from theformalera.project.subject import Subject
from theformalera.results import Reason, Result, Verdict
from theformalera.run.functions.decision import verify_function
from theformalera.run.functions.survey import Survey
from theformalera.run.process import summarise
from theformalera.tools.audit.model import Audited, Decided, Definition, Noted, Reach
from theformalera.tools.audit.probes import OF_VALUES
from theformalera.tools.audit.study import Study, without_wraps
from theformalera.tools.calls.dims import NoEffect, Unfollowed
from theformalera.tools.calls.noting import Call, TensorSeen
from theformalera.tools.draft.claiming import drafted

_OF_ADDRESSES = (Reason.OUT_OF_BOUNDS, Reason.RACE)
_LAZY = ("torch._dynamo", "torch.fx.experimental.symbolic_shapes")
"""Torch imports these at the first operation on a large tensor, which most faults need."""


def loaded(function: LibraryFunction) -> LibraryFunction:
    """Import it now, once for all the workers. A job reports any failure."""
    with reads.importing_a_library():
        for name in _LAZY:
            import_module(name)
        with suppress(AnnotationError), Hollow():
            loading.load(function)
    return function


class _OutOfTime(BaseException):
    pass


@contextmanager
def _within(seconds: float, decided: list[Decided]) -> Iterator[None]:
    """Of the CPU, so that a verdict does not depend on the machine's load.

    Some code may swallow the interruption, so whatever is decided after it is dropped.
    """
    counts: list[int] = []

    def stop(*_: Any) -> None:
        counts.append(len(decided))
        raise _OutOfTime

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds, 0.5)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        if counts:
            del decided[counts[0] :]
            raise _OutOfTime


def _call(noted: Noted, function: Any) -> Call:
    def live(x: Any) -> Any:
        if isinstance(x, str):
            return eval(x, {"torch": torch})  # The recorder wrote it, of plain data.
        fields: Any = {name: tuple(y) if isinstance(y, list) else y for name, y in x.items()}
        return TensorSeen(**fields | {"dtype": live(x["dtype"])})

    file, line, name = noted.function
    arguments = tuple((n, live(x)) for n, x in noted.arguments.items())
    return Call(function, name, noted.module, file, arguments, frozenset(noted.keywords), line)


def _kernels(survey: Survey | None) -> dict[Definition, range]:
    """Each with its lines."""
    routes = survey.routes if survey and survey.is_traced else ()
    found = {}
    for code in {x.kernel.fn.__code__: 0 for route in routes for x in route.trace.launches}:
        with suppress(OSError):
            lines = range(
                first := code.co_firstlineno, first + len(inspect.getsourcelines(code)[0])
            )
            found[Definition(code.co_filename, first, code.co_name)] = lines
    return found


def _is_placeholder(result: Result) -> bool:
    """Whether a result after the first is unwritten from its very first element."""
    at = result.counterexample
    is_unwritten = result.reason is Reason.UNWRITTEN or "nothing has written" in result.message
    is_further = at and re.fullmatch(r"result_[1-9]\d*", at.output or "")
    return bool(is_unwritten and at and is_further and not any(at.index or ()))


class _Audit:
    def __init__(self, subject: Subject) -> None:
        claim = subject.function_claim
        assert claim is not None
        self.subject, self.claim = subject, claim
        self.decided: list[Decided] = []
        self._has_long_grids = False
        self._pending: tuple[Mapping[str, Any], Reach] | None = None

    def run(self) -> None:
        given, function = (
            json.loads(self.claim.options["recorded"]),
            loading.load(self.claim.function),
        )
        self.call, *others = (_call(Noted.read(data), function) for data in given["calls"])
        self._is_inner = given["is_inner"]
        self.study = study = Study(self.call, others, given["wrappers"])
        if study.unsure:
            self._of_unknown_tables()
            return
        longer = self._as_far_as(Reach.LONGER)
        is_near = longer.verdict is Verdict.FAILED and not self._is_far(longer)
        may_doubt = study.may_leave_gaps or self._is_inner
        if is_near or (may_doubt and longer.reason is Reason.INCOMPLETE):
            self._decide(study.options(Reach.RECORDED), Reach.RECORDED)
        if longer.reason is None and self._has_long_grids:
            self._decide(study.of_long_grids(), Reach.LONGER)
        widest = longer
        if longer.reason is None:
            widest = self._as_far_as(Reach.ANY)
            self._require_breadth()
        if widest.reason is Reason.OVERFLOW:
            # Only a call's first fault shows, and a wrap is the first of most large calls.
            options = study.options(Reach.ANY) or study.options(Reach.LONGER)
            self._decide(without_wraps(options or {}), Reach.ANY)

    def _as_far_as(self, reach: Reach) -> Result:
        result = self._decide(self.study.options(reach), reach)
        if result.reason is Reason.UNSUPPORTED and self.study.narrow(result.message):
            self.decided.pop()
            return self._as_far_as(reach)
        return result

    def _may_be_too_large(self, route: Route) -> bool:
        """Whether a grid may pass its limits with only the sequence longer."""
        values = {
            **self.study.general.values,
            **dict.fromkeys(self.study.lengths[-1:], self.study.long),
        }
        axes = (
            pair for x in route.trace.launches for pair in zip(x.grid, GRID_LIMITS, strict=False)
        )
        return any((Point(values).of(size) or 0) > limit for size, limit in axes)

    def _is_far(self, result: Result) -> bool:
        dims = result.counterexample.dims if result.counterexample else {}
        longer = any(n > self.study.general.values.get(dim, n) for dim, n in dims.items())
        return result.reason is Reason.OVERFLOW and longer

    def _require_breadth(self) -> None:
        last = self.decided[-1].result
        if last.reason is None and last.domain and all(lo == hi for lo, hi in last.domain.values()):
            why = "each size is a path or a kernel of its own, so only the recorded ones are proved"
            self.unknown(Reason.INCOMPLETE, why)

    def _of_unknown_tables(self) -> None:
        """Only the entries that were recorded are known to be valid."""
        options = self.study.options(Reach.RECORDED)
        result = self._decide(options, Reach.RECORDED) if options else None
        if result is None or result.reason is None:
            what = f"no condition on the entries of {listed(self.study.unsure)} was found"
            self.unknown(Reason.INCOMPLETE, f"{what} that the call met and that makes it safe")

    def _decide(self, options: Mapping[str, Any] | None, reach: Reach) -> Result:
        if options is None:
            return self.decided[-1].result
        self._pending = options, reach
        subject = replace(self.subject, written=replace(self.claim, options=options))
        claim = subject.function_claim
        assert claim is not None
        work = verify_function(claim, None, subject.settings)
        result, kernels = self._worded(work.result, options), _kernels(work.survey)
        if doubt := self._doubt(result, reach):
            message = f"{result.message}, though perhaps {doubt}"
            result = replace(result, reason=Reason.INCOMPLETE, message=message, counterexample=None)
        if work.survey and result.reason is None:
            self._has_long_grids = any(map(self._may_be_too_large, work.survey.returning))
        at = result.counterexample
        holders = (
            k for k, lines in kernels.items() if at and k.file == at.file and at.line in lines
        )
        culprit = next(holders, next(iter(kernels)) if at and len(kernels) == 1 else None)
        result = normalise(result, subject.project.root)
        self.decided.append(Decided(result, self._draft(options), reach, (*kernels,), culprit))
        self._pending = None
        return result

    def _doubt(self, result: Result, reach: Reach) -> str | None:
        """Why a counterexample may be no fault of the user's."""
        if result.reason in OF_VALUES and self.study.may_leave_gaps and reach is not Reach.RECORDED:
            return "only for entries that no caller passes"
        if result.reason in _OF_ADDRESSES and self.study.needs_its_flags:
            return "only for a mask that no caller passes"
        if _is_placeholder(result):
            return "that result only holds a place, with these flags"
        if not self._is_inner:
            return None
        if result.reason is Reason.UNWRITTEN:
            return "its callers never read that"
        are_floats = all(x.dtype.is_floating_point for x in self.call.tensors.values())
        is_as_called = reach is Reach.RECORDED and are_floats
        is_private = result.reason in _OF_ADDRESSES and not is_as_called
        return "its callers never make such a call" if is_private else None

    def _draft(self, options: Mapping[str, Any]) -> Any:
        return drafted(self.call, options, self.study.general.seen)

    def _worded(self, result: Result, options: Mapping[str, Any]) -> Result:
        """What was inferred is no assumption of the user's, and what stays fixed is said."""
        if result.reason in (Reason.VACUOUS, Reason.ANNOTATION):
            message = f"the claim that was inferred cannot be used: {result.message}"
            result = replace(result, reason=Reason.INCOMPLETE, message=message)
        dims, entries = options["dims"], {**options["inputs"], **options["keywords"]}
        laid = [n for n in options.get("layout", ()) if n in entries]
        packed = [f"{name} is packed by {options['layout'][name].args[0]}" for name in laid]
        pinned = [dim for dim in dims if dim in self.study.fixed]
        return replace(
            result,
            assumptions=tuple(a for a in result.assumptions if a not in options["assume"]),
            inferred=(*options["requires"], *options["assume"], *packed, *result.inferred),
            domain=dims,
            narrowed=(*result.narrowed, *pinned),
            bindings={
                name: {"value": text, "origin": "recorded call", "guess": False}
                for name, text in self._draft(options).arguments.items()
            },
        )

    def unknown(self, reason: Reason, message: str) -> None:
        claim = self.subject.claim
        result = Result(claim.kernel, claim.file, claim.line, claim.target, reason, message)
        options, reach = self._pending or (None, Reach.ANY)
        result = self._worded(result, options) if options else result
        result = normalise(result, self.subject.project.root)
        self.decided.append(Decided(result, options and self._draft(options) or None, reach))


def audit(seconds: float, subject: Subject) -> tuple[Audited, Mapping[str, str]]:
    """The findings, and all that was read on the way to them."""
    began, work = time.process_time(), _Audit(subject)
    try:
        with _within(seconds, work.decided):
            work.run()
    except _OutOfTime:
        work.unknown(Reason.TIMEOUT, f"no answer within {seconds:g} s; --timeout sets the limit")
    except NoEffect:
        pass
    except (Unfollowed, Unsupported, AnnotationError) as error:
        work.unknown(Reason.UNSUPPORTED, str(error))
    except Stuck as stuck:
        work.unknown(Reason.UNSUPPORTED, str(Unsupported(*stuck.args)))
    except Exception as error:
        work.unknown(Reason.INTERNAL, f"the worker failed: {summarise(error)}")
    return Audited(work.decided, time.process_time() - began), reads.observed()
