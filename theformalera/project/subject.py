"""A claim as a job sees it, inside the worker: with its live annotation and node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from theformalera.annotation import RECORDED, Annotation
from theformalera.errors import AnnotationError
from theformalera.function_claim import FunctionClaim
from theformalera.project import importer
from theformalera.project.claims import ClaimId
from theformalera.project.files import Project
from theformalera.results import Settings
from theformalera.spec import Node, Spec

Range = tuple[int, int]


class OutsideProfile(Exception):
    """The profile allows no shape that the annotation claims."""


@dataclass(frozen=True)
class Subject:
    """`node`, `annotation` and `settings` raise AnnotationError if the target names no node."""

    claim: ClaimId
    project: Project
    written: Annotation
    """The annotation as the user wrote it, before any profile."""
    given_target: Any
    own: Sequence[Spec]
    """The specs that the annotating file declares or imports."""
    spec_files: Sequence[Path]
    """The other files that declare a spec which this claim may use."""
    unrelated_spec_files: Sequence[Path] = ()

    @property
    def target(self) -> str:
        return self.claim.target

    def of_premise(self, claim: ClaimId) -> Subject:
        """A claim that this one's file imports, or states before it."""
        assert claim.recorded is not None
        made = RECORDED[claim.recorded]
        project = replace(self.project, profile=None) if claim.is_whole else self.project
        return replace(self, claim=claim, project=project, written=made, given_target=made.target)

    @cached_property
    def others(self) -> list[Spec]:
        return [spec for path in self.spec_files for spec in importer.import_file(path).specs]

    @cached_property
    def node(self) -> Node:
        from theformalera.catalog import find

        if not isinstance(self.given_target, str):
            wanted = 'a string such as "ops@1.0:softmax", or a list of them'
            raise AnnotationError("target", f"expected {wanted}; got {self.given_target!r}")
        with suppress(AnnotationError):
            return find(self.target, self.own, self.others)
        # This fails again, but now with every spec to suggest from.
        rest = [s for path in self.unrelated_spec_files for s in importer.import_file(path).specs]
        return find(self.target, self.own, [*self.others, *rest])

    @property
    def function_claim(self) -> FunctionClaim | None:
        """`annotation`, if it is a claim about a function."""
        is_one = isinstance(self.written, FunctionClaim)
        return cast(FunctionClaim, self.annotation) if is_one else None

    @property
    def reference_node(self) -> Node | None:
        """Of a function claim: the node that its reference names, if that is a target string."""
        claim = self.written
        has_none = isinstance(claim, FunctionClaim) and not isinstance(claim.reference, str)
        return None if has_none else self.node

    @property
    def _dims(self) -> Mapping[str, Any]:
        """As the node has them, or a function claim that has no node."""
        node = self.reference_node
        dims = node.dims if node else cast(FunctionClaim, self.written).options.get("dims")
        return dims if isinstance(dims, Mapping) else {}

    @cached_property
    def annotation(self) -> Annotation:
        """The annotation, with its domain narrowed to the profile if there is one."""
        deployed, written = self._deployed(), self.written.domain or {}
        if not deployed or not isinstance(written, Mapping):
            return self.written
        domain = dict(written)
        for dim, (lo, hi) in deployed.items():
            whole = _range(self._dims[dim])
            claimed = _range(written[dim]) if dim in written else whole
            # A malformed or widened entry stays as it is, to be reported.
            if claimed and whole and whole[0] <= claimed[0] <= claimed[1] <= whole[1]:
                domain[dim] = max(lo, claimed[0]), min(hi, claimed[1])
                if domain[dim][0] > domain[dim][1]:
                    raise OutsideProfile
        return replace(self.written, domain=domain)

    @cached_property
    def settings(self) -> Settings:
        """The project's settings. Narrowing that the profile accounts for breaks no policy."""
        settings, deployed, written = self.project.settings, self._deployed(), self.written.domain
        if not deployed or not isinstance(written or {}, Mapping):
            return settings
        for dim in written or {}:
            needed = deployed.get(dim) or _range(self._dims.get(dim))
            claimed = _range(written[dim])
            if not (needed and claimed and claimed[0] <= needed[0] and needed[1] <= claimed[1]):
                return settings
        return replace(settings, policy={**settings.policy, "domain_narrowing": "allow"})

    def _deployed(self) -> dict[str, Range]:
        """The part of each free dim's range that the profile allows."""
        profile = self.project.profile
        if profile is None:
            return {}
        return {
            dim: (max(lo, whole[0]), min(hi, whole[1]))
            for dim, (lo, hi) in profile.domain.items()
            if (whole := _range(self._dims.get(dim))) and whole[0] < whole[1]
        }


def _range(value: Any) -> Range | None:
    ends = value if isinstance(value, tuple | list) else (value, value)
    return (ends[0], ends[1]) if len(ends) == 2 and all(type(e) is int for e in ends) else None
