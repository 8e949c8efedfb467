"""Compares two sides, and gathers the findings."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from theformalera.errors import Place
from theformalera.project.claims import NO_CLAIM, ClaimId, Failure
from theformalera.project.config import Config, Profile
from theformalera.project.problems import UsageError
from theformalera.run.pool import Pool
from theformalera.tools.triage import jobs
from theformalera.tools.triage.cells import worst
from theformalera.tools.triage.changes import changes, partners
from theformalera.tools.triage.functions import function_findings
from theformalera.tools.triage.judge import Case, Judgement
from theformalera.tools.triage.model import (
    ANNOTATED,
    Bucket,
    Cell,
    Change,
    Condition,
    Finding,
    Kind,
    Launched,
    finding,
)
from theformalera.tools.triage.trees import Entry, Side, Tree, read_tree, turn_to

Stage = tuple[Entry, Launched]
Judged = list[tuple[ClaimId, Case, Judgement]]


@dataclass(frozen=True)
class Triage:
    findings: list[Finding]
    profiles: list[str]
    notes: list[str]

    @property
    def ok(self) -> bool:
        return all(found.bucket is not Bucket.LOOSE for found in self.findings)


def compare(pool: Pool, old: Side | None, new: Side, cache: bool) -> Triage:
    """`old` is None if the baseline has no such project."""
    config = new.project.config
    profiles = list(config.profiles.values()) or [Profile("default")]
    head = read_tree(pool, new, cache)
    base = (
        read_tree(pool, old, False, head)
        if old
        else replace(head, entries=[], functions=[], faults=[])
    )
    if not (head.entries or base.entries or head.functions or base.functions or head.faults):
        raise UsageError(NO_CLAIM)
    notes = [f"in the baseline, {fault}; its conditions count as added" for fault in base.faults]
    findings = [_undecided(fault, config, profiles) for fault in head.faults]
    olds, news = _by_kernel(base), _by_kernel(head)
    cases: dict[ClaimId, list[Case]] = defaultdict(list)
    for kernel, stages in news.items():
        for (entry, launched), (changed, before) in zip(
            stages, _paired(olds[kernel], stages), strict=True
        ):
            if not launched.sites:
                reason = "nothing launches the kernel"
                findings += [finding(kernel, c, Bucket.OUT_OF_SCOPE, reason) for c in changed]
                continue
            sites = tuple(site for stage in before for site in stage.sites)
            place = Place(str(entry.claim.path), entry.claim.line)
            deployed = head.guards, profiles, _profile_lines(config)
            cases[entry.claim].append(
                Case(launched, sites, changed, place, entry.proved, *deployed)
            )
    for kernel in (kernel for kernel in olds if kernel not in news):
        findings += _unannotated(olds[kernel], head, profiles)
    cases = {claim: own for claim, own in cases.items() if any(c.has_questions for c in own)}
    turn_to(pool, new, head.finder.index)
    pool.discover()
    judged: Judged = []
    for claim, answer in zip(cases, pool.map(partial(jobs.judge, cases), list(cases)), strict=True):
        if isinstance(answer, Failure):
            notes.append(f"{claim.kernel} was not judged: {answer.message}")
            answer = [_unjudged(case, answer.message) for case in cases[claim]]
        judged += [(claim, *pair) for pair in zip(cases[claim], answer, strict=True)]
    notes += [
        f"{e.claim.kernel} is {e.result.verdict} for {e.claim.target}, so it gets no TIGHT pass"
        for e in head.entries
        if e.result and not e.proved and any(stage.sites for stage in e.stages)
    ]
    findings += [*_with_stale(judged), *_unneeded(pool, judged)]
    names = [profile.name for profile in profiles]
    findings += function_findings(pool, base, head, names)
    return Triage(_merged(findings), names, [*dict.fromkeys(notes)])


def _by_kernel(tree: Tree) -> dict[str, list[Stage]]:
    found: dict[str, list[Stage]] = defaultdict(list)
    for entry in tree.entries:
        for launched in entry.stages:
            found[launched.kernel].append((entry, launched))
    return found


def _paired(olds: list[Stage], news: list[Stage]) -> Iterator[tuple[list[Change], list[Launched]]]:
    """Each new stage's changes, and the old stages that it was compared with."""
    paired = partners(*([entry.claim for entry, _ in stages] for stages in (olds, news)))
    left = [stage for o, stage in enumerate(olds) if o not in paired.values()]
    kept = {c.key for _, launched in news for c in launched.conditions}
    for n, (_, launched) in enumerate(news):
        if n in paired:
            found = changes(olds[paired[n]][1].conditions, launched.conditions)
        else:
            # A further annotation of a kernel brings only the conditions that none had before.
            known = {c.key for _, stage in olds for c in stage.conditions}
            fresh = (
                c for c in launched.conditions if c.key not in known and c.kind is not Kind.SPEC
            )
            found = [Change(None, condition) for condition in fresh]
        lost = (c for _, stage in left for c in stage.conditions if c.key not in kept)
        found += [Change(c, None) for c in lost if c.kind is not Kind.SPEC and not n]
        yield found, [stage for _, stage in olds]


def _unprotected(found: Finding, place: Place, why: str, profiles: Sequence[Profile]) -> Finding:
    cells = {profile.name: Cell("unprotected", place, why) for profile in profiles}
    return replace(found, bucket=Bucket.LOOSE, cells=cells)


def _undecided(fault: str, config: Config, profiles: Sequence[Profile]) -> Finding:
    name, _, why = fault.partition(": ")
    place = Place(str(config.path or name), 1)
    unread = Condition(Kind.ASSUMPTION, "(the annotation cannot be read)", place, None)
    found = replace(finding(name, Change(None, unread), Bucket.LOOSE), tags=("unreadable",))
    return _unprotected(found, place, why, profiles)


def _unjudged(case: Case, why: str) -> Judgement:
    rows = (finding(case.new.kernel, change, Bucket.LOOSE) for change in case.changes)
    return Judgement(
        [_unprotected(row, case.annotated, why, case.profiles) for row in rows], [], []
    )


def _unannotated(stages: list[Stage], head: Tree, profiles: Sequence[Profile]) -> Iterator[Finding]:
    """The conditions of a kernel that has lost its last annotation."""
    for _, launched in stages:
        name = launched.kernel
        homes = [
            s
            for s in head.finder.index.mentioning(name)
            if any(f.name == name for f in s.functions)
        ]
        sites = [site for home in homes for site in head.finder.sites(name, home)]
        for condition in launched.conditions:
            if condition.kind is Kind.SPEC or (sites and condition.kind not in ANNOTATED):
                continue
            row = finding(
                name, Change(condition, None), Bucket.OUT_OF_SCOPE, "nothing launches the kernel"
            )
            if sites:
                row = replace(row, reason="", tags=("unproved",))
                row = _unprotected(
                    row, sites[0].place, "the kernel has no annotation now", profiles
                )
            yield row


def _profile_lines(config: Config) -> dict[tuple[str, str], Place]:
    """The line of each bound in the config: the first of its dim after its profile's name."""
    found = {}
    text = config.path.read_text("utf-8-sig") if config.path else ""
    text = re.sub(r"#.*", "", text)
    for name, profile in config.profiles.items():
        word = re.escape(name)
        heading = re.search(
            rf"(profiles\s*\.\s*|^\s*)[\"']?{word}[\"']?\s*[].=]", text, re.MULTILINE
        )
        for dim in profile.domain:
            entry = re.compile(rf"\b{re.escape(dim)}[\"']?\s*=").search(
                text, heading.end() if heading else 0
            )
            found[name, dim] = Place(
                str(config.path), text.count("\n", 0, entry.start() if entry else 0) + 1
            )
    return found


def _with_stale(judged: Judged) -> Iterator[Finding]:
    """The changed rows, and a row for each stale restriction that none of them accounts for."""
    every = [r for _, _, judgement in judged for r in judgement.restrictions]
    needed = {r.condition.place for r in every if not r.stale}
    # A branch with a proved kernel on each side chooses between them, and restricts neither.
    sides = defaultdict(set)
    for restriction in every:
        sides[restriction.condition.place].add(restriction.condition.text)
    needed |= {place for place, texts in sides.items() if len(texts) > 1}
    explained, rows = set(), []
    for _, case, judgement in judged:
        stale = [r for r in judgement.restrictions if r.condition.place not in needed]
        for n, found in enumerate(judgement.findings):
            if left := {r.condition.place: r.condition for r in stale if n in r.left_by}:
                explained |= set(left)
                said = ", ".join(f"`{c.text}` ({c.kind}, {c.place})" for c in left.values())
                reason = f"no proof needs what it leaves behind: {said}"
                found = replace(
                    found, bucket=Bucket.TIGHT, reason=reason, tags=("stale",), cells={}
                )
            yield found
        rows += [(case.new.kernel, r.condition) for r in stale]
    for kernel, condition in rows:
        if condition.place not in explained:
            row = finding(kernel, Change(condition, condition), Bucket.TIGHT)
            yield replace(row, reason="it turns away launches that are proved", tags=("stale",))


def _unneeded(pool: Pool, judged: Judged) -> Iterator[Finding]:
    """Drop each claim's conditions in turn, keeping out those that the proof did without."""
    waiting: dict[ClaimId, dict[object, Condition]] = defaultdict(dict)
    for claim, _, judgement in judged:
        waiting[claim] |= {condition.key: condition for condition in judgement.droppable}
    dropped: dict[ClaimId, list[Condition]] = defaultdict(list)
    needed = set()
    while trials := {c: [*dropped[c], own.popitem()[1]] for c, own in waiting.items() if own}:
        answers = pool.map(partial(jobs.holds_without, trials), list(trials))
        for (claim, tried), answer in zip(trials.items(), answers, strict=True):
            if answer is True:
                dropped[claim] = tried
            else:
                needed.add((claim.path, claim.line, tried[-1].key))
    for claim, conditions in dropped.items():
        for condition in reversed(conditions):
            # One annotation may have several targets, and each of their proofs must do without.
            if (claim.path, claim.line, condition.key) not in needed:
                change = Change(condition, condition)
                yield finding(claim.kernel, change, Bucket.TIGHT, "the proof holds without it")


def _merged(findings: Sequence[Finding]) -> list[Finding]:
    """One row for a condition that several targets share, with the least safe of their cells."""
    order, rows = list(Bucket), dict[object, Finding]()
    for found in findings:
        key = found.kernel, found.change, found.kind, found.old, found.new, found.place
        other = rows.get(key, found)
        chosen = min(other, found, key=lambda row: order.index(row.bucket))
        both = [row.cells for row in (other, found) if row.cells]
        cells = {name: worst([own[name] for own in both]) for name in chosen.cells}
        rows[key] = replace(chosen, cells=cells)
    ranked = sorted(
        rows.values(), key=lambda row: (row.change == "unchanged", order.index(row.bucket))
    )
    return [_labelled(row) for row in ranked]


def _labelled(row: Finding) -> Finding:
    tags = [*row.tags, *(tag for cell in row.cells.values() for tag in cell.tags)]
    if row.bucket is Bucket.LOOSE:
        open_in = ", ".join(name for name, cell in row.cells.items() if not cell.covered)
        reason = "; ".join(filter(None, [f"open in {open_in}", row.reason]))
        tags = [tag for tag in tags if tag != "indirect"]
        return replace(row, reason=reason, tags=tuple(dict.fromkeys(tags)))
    tags += ["some-profiles"] * (len({cell.state for cell in row.cells.values()}) > 1)
    return replace(row, tags=tuple(dict.fromkeys(tags)))
