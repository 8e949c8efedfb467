"""Compares the function claims of two sides. A function's callers are not read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from theformalera.errors import Place
from theformalera.project.claims import Failure
from theformalera.run.pool import Pool
from theformalera.tools.triage.changes import changes, partners
from theformalera.tools.triage.function_jobs import Question, Witness, violations
from theformalera.tools.triage.model import Bucket, Cell, Change, Condition, Finding, Kind, finding
from theformalera.tools.triage.trees import FunctionEntry, Tree

_DECLARED = (Kind.SPEC, Kind.ARGUMENT)
"""What a new claim is about, as opposed to what it leaves out."""


def function_findings(pool: Pool, base: Tree, head: Tree, profiles: Sequence[str]) -> list[Finding]:
    """The pool must have discovered the newer side."""
    found, changed, questions, left = list[Finding](), {}, {}, list(base.functions)
    for name in dict.fromkeys(entry.claim.kernel for entry in head.functions):
        olds, news = ([e for e in t.functions if e.claim.kernel == name] for t in (base, head))
        paired = partners([e.claim for e in olds], [e.claim for e in news])
        for n, new in enumerate(news):
            old = olds[paired[n]] if n in paired else None
            left = [entry for entry in left if entry is not old]
            before, own = _changes(old, new)
            found += _of_code(old, new, bool(own), profiles) if old else []
            if own:
                changed[new] = own
                questions[new.claim] = Question(before, [change.condition for change in own])
    answers = pool.map(partial(violations, questions), list(questions))
    for (entry, own), answer in zip(changed.items(), answers, strict=True):
        unknown: list[dict[str, Witness]] = [{name: {} for name in profiles} for _ in own]
        witnesses = unknown if isinstance(answer, Failure) else answer
        found += (_judged(entry, *pair) for pair in zip(own, witnesses, strict=True))
    return found + [_unclaimed(entry, head, profiles) for entry in left]


def _changes(old: FunctionEntry | None, new: FunctionEntry) -> tuple[list[Condition], list[Change]]:
    """What calls could be taken to meet before, and what has changed of that."""
    declared = [c for c in new.called.conditions if c.kind in _DECLARED]
    before = list(old.called.conditions) if old else declared
    return before, changes(before, new.called.conditions)


def _place(entry: FunctionEntry) -> Place:
    return Place(str(entry.claim.path), entry.claim.line)


def _open(row: Finding, place: Place, why: str, profiles: Sequence[str], tag: str) -> Finding:
    cells = dict.fromkeys(profiles, Cell("unprotected", place, why))
    return replace(row, bucket=Bucket.LOOSE, cells=cells, tags=(tag,))


def _judged(entry: FunctionEntry, change: Change, witnesses: dict[str, Witness]) -> Finding:
    row, place = finding(entry.claim.kernel, change, Bucket.COVERED), _place(entry)
    if not entry.proved:
        return _open(row, place, "the function is not proved now", list(witnesses), "unproved")
    if change.new is None or _is_wider(change):
        cells = dict.fromkeys(witnesses, Cell("forced", place, "the proof holds without it"))
        return replace(row, cells=cells)
    cells = {
        name: Cell("forced", place, "no call that the baseline and the profile admit violates it")
        if witness is None
        else Cell("unprotected", place, "the function's callers are not read", witness=witness)
        for name, witness in witnesses.items()
    }
    is_covered = all(cell.covered for cell in cells.values())
    return replace(row, bucket=Bucket.COVERED if is_covered else Bucket.LOOSE, cells=cells)


def _is_wider(change: Change) -> bool:
    """Whether an argument has only gained options."""
    if not (change.old and change.new and change.new.kind is Kind.ARGUMENT):
        return False
    old, new = ({*c.text.partition(": ")[2].split(" or ")} for c in (change.old, change.new))
    return old <= new


def _of_code(
    old: FunctionEntry, new: FunctionEntry, has_changes: bool, profiles: Sequence[str]
) -> Iterator[Finding]:
    """A row for a function that does something else now. Only a proof can cover it."""
    before, now, place = old.called, new.called, _place(new)
    edited = (before.code, before.reference) != (now.code, now.reference)
    if now.fingerprint and before.fingerprint:
        # With the same source and conditions, something that the source reads has changed.
        edited = before.fingerprint != now.fingerprint and (edited or not has_changes)
    if not edited:
        return
    code = Condition(Kind.CODE, "what it or its reference does", place, None)
    row = replace(finding(new.claim.kernel, Change(None, code), Bucket.COVERED), change="modified")
    if not new.proved:
        yield _open(row, place, "the function is not proved now", profiles, "unproved")
    elif now.reference is None:
        yield _open(row, place, "it is safe, but its results may differ", profiles, "unspecified")
    elif before.reference != now.reference:
        yield _open(row, place, "its reference has changed too", profiles, "unspecified")
    else:
        cell = Cell("forced", place, "it is proved against the same reference")
        yield replace(row, cells=dict.fromkeys(profiles, cell))


def _unclaimed(entry: FunctionEntry, head: Tree, profiles: Sequence[str]) -> Finding:
    name, place = entry.claim.kernel, _place(entry)
    lost = Condition(Kind.CODE, f"the claim for {entry.claim.target}", place, None)
    row = finding(name, Change(lost, None), Bucket.OUT_OF_SCOPE, "nothing names the function")
    word = name.partition(".")[0]
    if word.isidentifier() and not head.finder.index.mentioning(word):
        return row
    return _open(replace(row, reason=""), place, "this is not proved now", profiles, "unproved")
