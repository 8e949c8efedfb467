"""Notices the calls of claimed functions in one run, and gives each the values of its claim."""

from __future__ import annotations

import dis
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from types import FrameType
from typing import Any

import torch

from theformalera.claims.functions import bytecode, conditions, graph, views
from theformalera.claims.functions.calls import flattened
from theformalera.claims.functions.graph import Expr, Given
from theformalera.claims.functions.paths import Stuck
from theformalera.claims.functions.recorder import Recorder
from theformalera.claims.functions.reuse import fitting
from theformalera.claims.functions.reuse.fitting import Entered, Fit
from theformalera.claims.functions.reuse.lemmas import Lemma, Restart, Reusing, Unfit
from theformalera.claims.functions.reuse.stored import Arranged
from theformalera.claims.functions.tensors import Storage, Window
from theformalera.claims.functions.traces import Reused
from theformalera.claims.functions.watcher import Instruction
from theformalera.core.terms import logic
from theformalera.errors import Place


@dataclass
class _Open:
    """A call that is running."""

    lemma: Lemma
    place: Place | None
    fit: Fit
    start: int
    """How many instructions came before it."""
    before: dict[Storage, Expr]
    launches: dict[int, str] = field(default_factory=dict)


def _entry(frame: FrameType) -> Entered:
    return Entered(frame.f_code, frame.f_globals, dict(frame.f_locals))


class Follower:
    def __init__(
        self,
        reusing: Reusing,
        recorder: Recorder,
        arranged: Arranged,
        instructions: Sequence[Instruction],
        forget_configs: Callable[[], None],
    ) -> None:
        self._reusing, self._recorder, self.arranged = reusing, recorder, arranged
        self._instructions, self._forget_configs = instructions, forget_configs
        self._open: _Open | None = None
        self.calls: list[Reused] = []
        self.restart: Restart | None = None
        """The run counts for nothing, however it ends."""
        self._scouted: list[Entered] = []

    @property
    def is_within(self) -> bool:
        """Whether a claim stands for the launches that are made now, or the run is given up."""
        return self._open is not None or bool(self._scouted)

    def pass_over(self, kernel: Any, recorded: int) -> None:
        """Hear of such a launch, which comes after so many that no claim stands for."""
        if self._open is not None:
            earlier = sum(len(call.launches) for call in self.calls) + len(self._open.launches)
            self._open.launches[recorded + earlier] = kernel.fn.__name__

    def entered(self, frame: FrameType) -> bool:
        """Whether this call is within a claim. If so, `returned` must hear of its end."""
        if self._open is not None:
            return False
        try:
            lemmas = self._reusing.library(frame.f_code)
            if lemmas and not self._scouted:
                return self._entered(frame, lemmas)
            if not lemmas:
                return False
        except Restart as restart:
            self.restart = self.restart or Restart(partial(self._prepare, restart))
        # The run will start again. It goes on only to learn which other claims it will need.
        self._scouted.append(_entry(frame))
        return False

    def _prepare(self, first: Restart) -> None:
        first.prepare()
        for call in self._scouted:
            while True:
                try:
                    self._study_first(call)
                    break
                except Restart as restart:
                    restart.prepare()

    def _study_first(self, call: Entered) -> None:
        for lemma in self._reusing.library(call.code):
            with suppress(Unfit):
                given = fitting.arguments(lemma.signature, call)
                if given is not None and fitting.options(lemma.signature, given) and lemma.study:
                    return

    def _entered(self, frame: FrameType, lemmas: Sequence[Lemma]) -> bool:
        caller, call = bytecode.users_frame(frame.f_back), _entry(frame)
        place = caller and Place(caller.f_code.co_filename, caller.f_lineno)
        reasons, is_claimed = list[str](), False
        for lemma in lemmas:
            try:
                given = fitting.arguments(lemma.signature, call)
                is_claimed |= given is not None
                if given is not None and (fit := self._fit(lemma, place, given)):
                    before = {w.storage: w.storage.contents for w in fit.windows.values()}
                    self._open = _Open(lemma, place, fit, len(self._instructions), before)
                    return True
            except Unfit as unfit:
                reasons.append(str(unfit))
        if reasons or is_claimed:
            why = reasons[0] if reasons else "it is for other types or sizes"
            self._reusing.refusals.setdefault((lemmas[0].signature.name, place), why)
        return False

    def _fit(self, lemma: Lemma, place: Place | None, given: dict[str, Any]) -> Fit | None:
        signature, failure = lemma.signature, None
        for picks in fitting.options(signature, given):
            if (lemma, place) in self._reusing.barred:
                raise Unfit(self._reusing.barred[lemma, place])
            if lemma.study.state.changes() or self._recorder.volatile:
                raise Unfit("the caller changes what the function may read, besides its arguments")
            try:
                return Fit(signature, lemma.study, picks, given, self._recorder, self.arranged)
            except Unfit as unfit:
                failure = failure or unfit
        if failure:
            raise failure
        return None

    def returned(self, frame: FrameType, value: Any) -> None:
        call, self._open = self._open, None
        assert call is not None
        try:
            if not dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN_"):
                raise Unfit("the call may raise")
            self._leave(call, value)
        except (Unfit, Stuck) as error:
            # Its launches were not recorded, so the run must start again without the claim.
            bar = partial(self._reusing.barred.__setitem__, (call.lemma, call.place))
            self.restart = Restart(partial(bar, str(error.args[0])))
            raise self.restart from None
        self._forget_configs()
        fit = call.fit
        given = tuple(fit.values.items()), tuple(fit.contents.items())
        self.calls.append(
            Reused(call.lemma, call.place, *given, (*call.launches.items(),), fit.trace)
        )

    def _leave(self, call: _Open, value: Any) -> None:
        """Give every storage that the call can reach what the claim says that it holds."""
        fit, ran = call.fit, tuple(self._instructions[call.start :])
        if all(ran != r.trace.instructions[r.trace.gives.start :] for r in fit.routes):
            raise Unfit("its Python runs in another way than in its own claim")
        results: dict[str, Any] = {}
        flattened(value, "result", results)
        windows = {
            n: self._recorder.window(x) for n, x in results.items() if isinstance(x, torch.Tensor)
        }
        promised = dict(fit.trace.gives.results)
        if windows.keys() != promised.keys():
            raise Unfit("it returns another structure than in its own claim")
        for storage, contents in call.before.items():
            storage.contents = contents
        changed = self._leave_inputs(call)
        for storage in {w.storage for w in windows.values()} - call.before.keys():
            if storage.kept is not None or storage.is_input:
                raise Unfit("it returns a tensor that outlives the call")
            storage.contents = graph.garbage(storage.sizes, storage.contents.dtype)
        for name, w in windows.items():
            if w.storage in changed or w.storage not in call.before:
                self._write(call, name, w, promised[name])

    def _leave_inputs(self, call: _Open) -> set[Storage]:
        fit, changed = call.fit, set()
        for name, left in fit.trace.gives.inputs:
            is_spoiled = name in fit.signature.overwrites
            if name in fit.windows and (is_spoiled or left.function != Given(name)):
                w = fit.windows[name]
                self._recorder.will_write(w.storage)
                changed.add(w.storage)
                if is_spoiled:
                    w.storage.contents = w.after_writing(graph.garbage(w.sizes, w.dtype))
                else:
                    self._write(call, name, w, left)
        return changed

    def _write(self, call: _Open, name: str, w: Window, promised: Expr) -> None:
        fit, value = call.fit, call.fit.value(promised)
        value = graph.expr(graph.claimed, (value, len(self.calls)), value.sizes, value.dtype)
        if name in fit.signature.layouts:
            # `overwrites` lets a function clear a whole pool, with other sequences in it.
            given = [n for n, own in fit.windows.items() if own.storage is w.storage]
            is_over = given and all(given[0] in route.trace.gives.intact for route in fit.routes)
            over = call.before[w.storage] if is_over else graph.garbage(w.sizes, w.dtype)
            value = self.arranged.stored(value, fit.placement(name, w.rank), over, w.sizes)
        elif conditions.length_of(fit.declaration, fit.numbers, promised.sizes):
            raise Unfit(f"{name} has lengths but no layout")
        elif len(value.sizes) == w.rank and fit.path.proves(logic.same(value.sizes, w.sizes)):
            value = views.reshape(value, w.sizes)
        if (value.sizes, value.dtype) != (w.sizes, w.dtype):
            raise Unfit(f"{name} has another shape or type than in its own claim")
        w.storage.contents = w.after_writing(value)
