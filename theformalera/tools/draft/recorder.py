"""Runs inside the user's command: catches each launch, runs it on the CPU and drafts from it."""

from __future__ import annotations

import ast
import inspect
import io
import json
import os
import runpy
import textwrap
import time
import traceback
import uuid
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from types import FrameType
from typing import Any, TypeVar
from unittest import mock

import torch

from theformalera import annotation
from theformalera.catalog import BUILT_IN
from theformalera.claims.annotated.kernels import layers
from theformalera.claims.functions.paths import Stuck
from theformalera.core.torch.calling import DTYPE_NAMES
from theformalera.function_claim import FunctionClaim
from theformalera.spec import DECLARED, Node
from theformalera.tools.calls import gpu
from theformalera.tools.calls.catching import REPLACED, Caught, catch
from theformalera.tools.calls.dims import Unfollowed
from theformalera.tools.calls.interpreting import Run, constexprs_of, interpret
from theformalera.tools.calls.noting import Call, Callers, is_in_backward
from theformalera.tools.calls.sketch import Outline
from theformalera.tools.draft import matching
from theformalera.tools.draft.annotating import Annotator
from theformalera.tools.draft.claiming import claim
from theformalera.tools.draft.launch import Reading, Seen
from theformalera.tools.draft.model import ANNOTATED, RECORDS, Draft, FunctionDraft
from theformalera.tools.draft.skeleton import skeleton
from theformalera.tools.draft.study import Study

_MOST_DRAFTS = 8
"""Of one kernel, or of one function."""
_PROBE_SECONDS = 2.0

T = TypeVar("T")


def install() -> None:
    """Called as the interpreter starts."""
    recorder = Recorder(Path(os.environ[RECORDS]), gpu.pretend())
    catch(recorder.launch)
    recorder.callers.start()


def _apart(work: Callable[[], T]) -> T:
    """Run the tracer on a new thread, which has none of the modes of the call that is under way."""
    with ExitStack() as undo, redirect_stdout(io.StringIO()), ThreadPoolExecutor(1) as thread:
        for owner, name, own in REPLACED:
            undo.enter_context(mock.patch.object(owner, name, own))
        return thread.submit(work).result()


def _signature(x: Any) -> str:
    return repr((x.shape, x.stride(), x.dtype) if isinstance(x, torch.Tensor) else x)


class Recorder:
    def __init__(self, folder: Path, pretence: gpu.Pretence) -> None:
        self.folder, self.pretence = folder, pretence
        self.settings = json.loads((folder / "settings.json").read_text())
        self.spent: dict[Any, float] = defaultdict(float)
        self.drafted: dict[Any, set[str]] = defaultdict(set)
        self.callers = Callers()
        self.studies: dict[Call, Study | None] = {}
        self.claimed: set[Study] = set()

    def launch(self, caught: Caught) -> None:
        self.pretence.paused = True
        try:
            with self.callers.aside(), torch.no_grad():
                self._run(caught.chain, caught.grid, caught.arguments, caught.tuned, caught.frame)
        finally:
            self.pretence.paused = False

    def _run(self, chain: list[Any], grid: Any, arguments: Any, tuned: Any, frame: Any) -> None:
        function, began = chain[-1], time.monotonic()
        run = interpret(chain[-2], grid, arguments, self.settings["seconds"] - self.spent[function])
        self.spent[function] += time.monotonic() - began
        key, drafted = repr([*map(_signature, arguments.values())]), self.drafted[function]
        is_nested = "<locals>" in function.__qualname__
        names = [name for name, x in function.__globals__.items() if x is chain[0]]
        name = function.__name__ if function.__name__ in names or not names else names[0]
        name = function.__qualname__.replace(".<locals>", "") if is_nested else name
        blank = Draft(name, os.path.abspath(function.__code__.co_filename), function.__module__)
        if run.is_cut_short:
            blank.notes.append("the interpreter ran out of time, so outputs were left unfinished")
        if run.error:
            blank.notes.append(f"the interpreter could not run it ({run.error})")
        if is_nested and function.__closure__:
            blank.notes.append("give tfe.kernel the globals= that it takes from its function")
        if key not in drafted and len(drafted) < _MOST_DRAFTS and all(grid):
            drafted.add(key)
            try:
                draft = self._draft(blank, chain, grid, arguments, tuned, frame, run)
            except (Exception, Stuck) as error:
                # A fault in drafting must not end the user's run, or lose the other kernels.
                _debug()
                draft = replace(blank, notes=[*blank.notes, f"it cannot be drafted: {error!r}"])
            if _is_annotated(function):
                draft = Draft(blank.kernel, blank.file, blank.module, notes=[ANNOTATED])
            self._save(draft)
        for copy in run.copies.values():
            copy.give_back()

    def _draft(
        self,
        blank: Draft,
        chain: list[Any],
        grid: tuple[int, ...],
        arguments: dict[str, Any],
        tuned: set[str],
        frame: FrameType,
        run: Run,
    ) -> Draft:
        if odd := [
            c.tensor.dtype for c in run.copies.values() if c.tensor.dtype not in DTYPE_NAMES
        ]:
            return replace(blank, notes=[f"annotations have no type for {odd[0]}"])
        constexprs = constexprs_of(chain[-1])
        reads = tuple(p for p, copy in run.copies.items() if copy.is_read)
        writes = tuple(p for p, copy in run.copies.items() if copy.written.any())
        if run.error and not writes:
            *firsts, last = run.copies
            reads, writes = tuple(firsts), (last,)
            blank.notes.append(f"that {last} is its only output is a guess")
        if not writes:
            return replace(blank, notes=[*blank.notes, "the launch stored nothing"])
        atomic = tuple(p for p, copy in run.copies.items() if copy.is_accumulated)
        unused = frozenset(arguments) - _names_in(chain[-1])
        study, outline = self._traced(chain[-2], arguments, frame) or (None, None)
        terms = (
            study.terms(outline, grid, arguments, frozenset(tuned)) if study and outline else None
        )
        seen = Seen(
            arguments, constexprs, frozenset(tuned), unused, grid, terms, reads, writes, atomic
        )
        readings: list[Reading] = []
        if not run.error:
            # The script's own data, all ones or all positive, would fit too many nodes.
            probe = interpret(chain[-2], grid, arguments, _PROBE_SECONDS, noisy=reads)
            readings = matching.matches(self._nodes(), seen, probe)
        drafts = [Annotator(Draft(**asdict(blank)), reading, seen).fill() for reading in readings]
        order = sorted(range(len(drafts)), key=lambda n: drafts[n].doubt)
        if study and outline:
            self._claim(study, outline, [readings[n] for n in order])
        if drafts:
            best, *others = (drafts[n] for n in order)
            rivals = dict.fromkeys(draft.target for draft in others)
            return replace(best, also=[target for target in rivals if target != best.target])
        reading, node = skeleton(blank.kernel, seen)
        fitting = [n.target for n in self._nodes() if next(matching.readings(n, seen), None)]
        draft = Annotator(blank, reading, seen).fill()
        return replace(draft, skeleton=node, also=fitting if run.error else [])

    def _study(self, call: Call) -> Study | None:
        others = sum(other.function == call.function for other in self.studies)
        if call not in self.studies and others < _MOST_DRAFTS:
            self.studies[call] = None
            try:
                self.studies[call] = _apart(lambda: Study(call))
            except (Exception, Stuck) as error:
                _debug()
                self._refuse(call, str(error) if isinstance(error, Unfollowed) else repr(error))
        return self.studies.get(call)

    def _traced(
        self, kernel: Any, arguments: Any, frame: FrameType
    ) -> tuple[Study, Outline] | None:
        """The launch in the trace of its outermost caller that has one, or of a forward pass."""
        for study in filter(None, reversed(self.studies.values())) if is_in_backward() else ():
            if outline := study.find(kernel, arguments, in_backward=True):
                return study, outline
        found = None
        for study in filter(None, map(self._study, self.callers.of(frame))):
            if outline := study.find(kernel, arguments, in_backward=False):
                found = study, outline
                if not study.inference.refusal:
                    break
                self._refuse(study.call, study.inference.refusal)
        return found

    def _refuse(self, call: Call, why: str) -> None:
        self._save(FunctionDraft(call.name, os.path.abspath(call.file), call.module, refusal=why))

    def _claim(self, study: Study, outline: Outline, readings: list[Reading]) -> None:
        made = (c.function for c in annotation.RECORDED if isinstance(c, FunctionClaim))
        if study in self.claimed or study.inference.refusal or study.call.function in made:
            return
        self.claimed.add(study)
        try:
            self._save(_apart(lambda: claim(study, outline, readings)))
        except (Exception, Stuck) as error:
            _debug()
            self._refuse(study.call, repr(error))

    @cached_property
    def _project_nodes(self) -> list[Node]:
        known = len(DECLARED)
        for file in self.settings["spec_files"]:
            with suppress(Exception):
                runpy.run_path(file)
        return [node for spec in DECLARED[known:] for node in spec.nodes]

    def _nodes(self) -> list[Node]:
        """The most specific first."""
        return [*self._project_nodes, *(node for spec in BUILT_IN for node in spec.nodes)]

    def _save(self, draft: Draft | FunctionDraft) -> None:
        name = f"{time.time_ns()}-{uuid.uuid4().hex}"
        (self.folder / name).write_text(json.dumps(asdict(draft)))
        (self.folder / name).rename(self.folder / f"{name}.{type(draft).__name__}")


def _debug() -> None:
    if os.environ.get("THEFORMALERA_DEBUG"):
        traceback.print_exc()


def _names_in(function: Any) -> set[str]:
    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _is_annotated(function: Any) -> bool:
    stages = (
        s for a in annotation.RECORDED if isinstance(a.stages, tuple | list) for s in a.stages
    )
    return any(layers(getattr(stage, "kernel", None))[-1] is function for stage in stages)
