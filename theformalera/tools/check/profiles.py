"""Checks the config's profiles against the nodes that the kernels implement."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from theformalera.phrases import choices
from theformalera.project.config import Profile
from theformalera.project.problems import Problem
from theformalera.tools.check.findings import Findings


def check_profiles(
    profiles: Mapping[str, Profile], findings: Sequence[Findings], whole: bool
) -> Findings:
    """`whole` means that the findings cover the project, so that a dim they lack is a mistake."""
    whole &= all(found.dims is not None for found in findings)
    spans: dict[str, dict[tuple[int, int], str]] = {}
    for found in findings:
        for dim, span in (found.dims or {}).items():
            spans.setdefault(dim, {}).setdefault(span, found.target)
    return Findings(tuple(p for one in profiles.values() for p in _problems(one, spans, whole)))


def _problems(
    profile: Profile, spans: Mapping[str, Mapping[tuple[int, int], str]], whole: bool
) -> Iterator[Problem]:
    for dim, (lo, hi) in profile.domain.items():
        path, known = f"profiles.{profile.name}.domain.{dim}", spans.get(dim, {})
        if not known and whole:
            message = f"no annotated node has a dim {dim}. {choices(dim, spans, 'Dims')}"
            yield Problem("error", path, message)
        # A profile narrows only free dims, and another node may use the name for a fixed one.
        free = {span: target for span, target in known.items() if span[0] < span[1]}
        for (least, most), target in (free or (known if whole else {})).items():
            if lo < least or hi > most:
                allowed = f"is {least}" if least == most else f"runs from {least} to {most}"
                message = f"[{lo}, {hi}] leaves the domain of {target}, whose {dim} {allowed}"
                yield Problem("error", path, message)
