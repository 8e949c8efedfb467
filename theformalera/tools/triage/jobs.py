"""What triage asks of the workers."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from theformalera.annotation import Stage
from theformalera.errors import Place
from theformalera.guess import GUESSES
from theformalera.project.claims import ClaimId
from theformalera.project.subject import OutsideProfile, Subject
from theformalera.tools.triage.index import Source
from theformalera.tools.triage.launches import stated
from theformalera.tools.triage.model import Condition, GuardModule, Kind, Launched

if TYPE_CHECKING:
    from theformalera.claims.annotated import claim as reading
    from theformalera.tools.triage.judge import Case, Judgement


@dataclass(frozen=True)
class Described:
    stages: tuple[Launched, ...]
    """Each with the conditions that the annotation and the spec state."""
    fingerprint: str
    """Empty unless a stride is free, since only then can a proof infer a bound."""


def put_first(folder: str) -> None:
    sys.path.insert(0, folder)


def import_from_copy(top: Path, copy: Path) -> None:
    """Have the baseline import its own packages, where the work tree's are on the path."""
    for n, entry in enumerate(Path(entry).resolve() for entry in sys.path):
        if entry.is_relative_to(top) and (own := copy / entry.relative_to(top)).is_dir():
            sys.path[n] = str(own)


def is_model_constant(claim: reading.Claim, source: Any) -> bool:
    declared, names = claim.declaration, getattr(source, "names", ())
    fixed = [dim for dim, (lo, hi) in declared.dims.items() if lo == hi]
    mentions = any(name in declared.constants for name in names)
    return mentions and set(names) <= {*declared.constants, *fixed}


def describe(subject: Subject) -> Described:
    from theformalera.claims.annotated.resolve import resolve
    from theformalera.run.fingerprint import fingerprint_of

    plan = resolve(subject.written, subject.node)
    assert plan.claim is not None
    writing = _Writing(subject, plan.claim)
    stages = tuple(
        Launched(
            step.kernel.name,
            step.kernel.place,
            n,
            (*step.pointers,),
            tuple(writing.conditions(step)),
        )
        for n, step in enumerate(plan.claim.steps)
    )
    free = any(b.free for v in plan.variants for launch in v.launches for b in launch.buffers)
    mark = fingerprint_of(plan, subject.target, subject.settings).value if free else ""
    return Described(stages, mark)


class Stating:
    """States conditions, each at the line where it is written in the call at one of `places`."""

    def __init__(self, places: Sequence[Place]) -> None:
        self._sources = {p.file: Source(Path(p.file)) for p in places}

    def made(self, kind: Kind, text: str, subject: str, call: Place, word: str) -> Condition:
        """`word` is a string in the call at `call`, or else in a top-level value that it uses."""
        source = self._sources[call.file]
        calls = [
            n for n in ast.walk(source.tree) if isinstance(n, ast.Call) and n.lineno == call.line
        ]
        parts = [part for found in calls for part in ast.walk(found)]
        named = [n for p in parts for n in source.bindings.get(getattr(p, "id", ""), ())]
        parts += [part for n in named if isinstance(n, ast.Assign) for part in ast.walk(n)]
        keys = [key for part in parts if isinstance(part, ast.Dict) for key in part.keys]
        strings = (p for p in (*keys, *parts) if isinstance(p, ast.Constant) and p.value == word)
        line = next((string.lineno for string in strings), call.line)
        return stated(kind, text, Place(call.file, line), subject, source.comment(line))


class _Writing(Stating):
    """For an annotation."""

    def __init__(self, subject: Subject, claim: reading.Claim) -> None:
        self.claim, self.node, self.annotated = claim, subject.node, subject.written.place
        super().__init__([self.annotated, self.node.place])

    def conditions(self, step: reading.Step) -> Iterator[Condition]:
        declared, spec = self.claim.declaration, self.node.place
        for dim, (lo, hi) in self.claim.domain.items():
            least, most = declared.dims[dim]
            yield self.made(Kind.SPEC, within(dim, least, most), dim, spec, dim)
            if (lo, hi) != (least, most):
                text = within(dim, lo, hi, lo == least, hi == most)
                yield self.made(Kind.DOMAIN, text, dim, self.annotated, dim)
        for required in declared.requires:
            yield self.made(Kind.SPEC, required.text, required.text, spec, required.text)
        numbers = {**{d: span[0] for d, span in declared.dims.items()}, **declared.constants}
        unbound = dict(declared.constants)
        for name, binding in step.bindings.items():
            source: Any = binding.source
            if is_model_constant(self.claim, source):
                unbound = {c: value for c, value in unbound.items() if c not in source.names}
                text = f"{name} == {source.evaluate(numbers)!r}"
                yield self.made(Kind.CONSTANT, text, name, spec, source.names[0])
        for name, value in unbound.items():
            yield self.made(Kind.SPEC, f"{name} == {value!r}", name, spec, name)
        for text in dict.fromkeys(assumption.text for assumption in step.assumptions):
            yield self.made(Kind.ASSUMPTION, text, "", self.annotated, text)


def within(dim: str, lo: int, hi: int, no_least: bool = False, no_most: bool = False) -> str:
    if lo == hi:
        return f"{dim} == {lo}"
    return (
        f"{dim} <= {hi}" if no_least else f"{dim} >= {lo}" if no_most else f"{lo} <= {dim} <= {hi}"
    )


def judge(cases: Mapping[ClaimId, Sequence[Case]], subject: Subject) -> list[Judgement]:
    from theformalera.claims.annotated.resolve import resolve
    from theformalera.run.fingerprint import fingerprint
    from theformalera.tools.triage.judge import judge_case
    from theformalera.tools.triage.world import World

    @cache
    def mark(name: str | None) -> str:
        profile = subject.project.config.profiles.get(name or "")
        seen = replace(subject, project=replace(subject.project, profile=profile))
        with suppress(OutsideProfile):
            return fingerprint(seen.annotation, subject.target, subject.node, seen.settings)
        return ""

    def is_current(module: GuardModule) -> bool:
        """A guard module that was written for one profile is current too."""
        return any(
            mark(name) in module.fingerprints for name in (None, *subject.project.config.profiles)
        )

    plan, own = resolve(subject.written, subject.node), cases[subject.claim]
    worlds = (World(subject.written, subject.node, plan, case.new.stage) for case in own)
    return [judge_case(world, case, is_current) for world, case in zip(worlds, own, strict=True)]


def holds_without(dropped: Mapping[ClaimId, Sequence[Condition]], subject: Subject) -> bool:
    """Whether the claim is proved with these assumptions and narrowings left out.

    A proved claim that is widened cannot become vacuous, and no counterexample is wanted.
    """
    from theformalera.claims.annotated.resolve import resolve
    from theformalera.claims.variant import trace
    from theformalera.core.prove import prove
    from theformalera.core.vacuity import is_inhabited

    gone, written = dropped[subject.claim], subject.written
    texts = [c.text for c in gone if c.kind is Kind.ASSUMPTION]
    dims = [c.subject for c in gone if c.kind is Kind.DOMAIN]

    def kept(assume: Any) -> list[str]:
        return [
            text
            for text in ([assume] if isinstance(assume, str) else assume or ())
            if text not in texts
        ]

    loosened = replace(
        written,
        assume=kept(written.assume),
        domain={dim: span for dim, span in (written.domain or {}).items() if dim not in dims},
        stages=[
            replace(s, assume=kept(s.assume)) if isinstance(s, Stage) else s for s in written.stages
        ],
    )
    variants = (v for v in resolve(loosened, subject.node).variants if is_inhabited(v) is not False)
    return not any(
        prove(variant, trace(variant), subject.settings, GUESSES).gaps for variant in variants
    )
