"""Which nodes of a spec have a proved kernel."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum

from theformalera import catalog
from theformalera.core.hardware import DEFAULT
from theformalera.errors import AnnotationError
from theformalera.nodes.expressions import parse
from theformalera.project.claims import ClaimId, Failure
from theformalera.project.subject import Subject
from theformalera.results import Result
from theformalera.run.pool import Pool
from theformalera.spec import Node, Spec
from theformalera.tools.listing import is_built_in


class Status(StrEnum):
    """Best first."""

    PROVED = "proved"
    NARROWED = "narrowed"
    """Proved for only some shapes, or some layers."""
    FUSED = "fused"
    """Called by another node, which is proved."""
    MISSING = "missing"


@dataclass(frozen=True)
class Row:
    node: str
    status: Status
    kernels: tuple[tuple[Result, bool], ...]
    """Each result that bears on the node, and whether it is of a node that calls this one."""
    layers: tuple[int, ...] | None = None
    """The only layers that are proved, if some are not."""


def called(subject: Subject) -> list[str]:
    """A job: the targets that a claim's node calls."""
    from theformalera.claims.annotated.resolve import resolve
    from theformalera.claims.variant import trace
    from theformalera.tools.check.specs import unlaunched

    node = subject.node
    alone = subject.function_claim
    variants = unlaunched(node) if alone else resolve(subject.annotation, node).variants
    return [other.target for variant in variants[:1] for other in trace(variant).called]


def _spec_name(claim: ClaimId) -> str:
    return claim.target.partition(":")[0]


def bearing_on(
    spec: Spec, claims: Sequence[ClaimId], pool: Pool, step: Callable[..., None]
) -> dict[ClaimId, list[str]]:
    """The claims that name or call a node of the spec, each with the targets that it calls."""
    claims = [claim for claim in claims if ":" in claim.target or not claim.is_function]
    # A file's own spec hides the built-in one of its name.
    hiding = {c for c in claims if _spec_name(c) in pool.listings[c.path].specs}
    hiding |= {c for c in claims if _spec_name(c) in pool.listings[c.path].imported_specs}
    users = [c for c in claims if c in hiding or not is_built_in(_spec_name(c))]
    answers = dict(zip(users, pool.map(called, users, step), strict=True))
    found = {}
    for claim in claims:
        answer = answers.get(claim, [])
        calls = [] if isinstance(answer, Failure) else answer
        calls = [target for target in calls if target.partition(":")[0] == spec.name]
        hidden = claim in hiding and spec in catalog.BUILT_IN
        if not (hidden and _spec_name(claim) == spec.name) and (
            calls or _spec_name(claim) == spec.name
        ):
            found[claim] = calls
    return found


def rows(
    spec: Spec, results: Iterable[tuple[Result, list[str]]], gpus: Sequence[str] = (DEFAULT,)
) -> list[Row]:
    """One row for each node, given results and the targets that their nodes call.

    A node stands as it does on the GPU where it is covered least.
    """
    kernels: dict[Node, list[tuple[Result, bool]]] = {node: [] for node in spec.nodes}
    for result, calls in results:
        for target in (result.target, *calls):
            with suppress(AnnotationError, KeyError):
                kernels[catalog.find(target, [spec])].append((result, target != result.target))

    def least(node: Node, found: list[tuple[Result, bool]]) -> Row:
        each = (_row(node, [pair for pair in found if pair[0].gpu == gpu]) for gpu in gpus)
        worst = max(each, key=lambda row: list(Status).index(row.status))
        return replace(worst, kernels=tuple(found))

    return [least(node, found) for node, found in kernels.items()]


def _is_whole(result: Result) -> bool:
    limits = any(map(_limits_shapes(result), result.assumptions))
    return not (result.narrowed or result.rejected or limits)


def _limits_shapes(result: Result) -> Callable[[str], bool]:
    """Whether an assumption is a condition on free dims, or on parameters bound to them."""
    sizes = set(result.domain)
    for name, binding in result.bindings.items():
        if not result.domain.keys().isdisjoint(re.findall(r"\w+", str(binding["value"]))):
            sizes.add(name.rpartition(".")[2])

    def test(assumption: str) -> bool:
        with suppress(AnnotationError):
            return not sizes.isdisjoint(parse(assumption, "assume").names)
        return False

    return test


def _row(node: Node, kernels: list[tuple[Result, bool]]) -> Row:
    proved = [result for result, fused in kernels if result.reason is None and not fused]
    every = catalog.layers_of(node)

    def layers(results: list[Result]) -> tuple[int, ...] | None:
        """The layers that these results cover, or None for all of them."""
        each = [catalog.layer_in(r.target) if r.target != node.target else None for r in results]
        named = sorted({layer for layer in each if layer is not None})
        return None if None in each or named == every else tuple(named)

    if layers([result for result in proved if _is_whole(result)]) is None:
        return Row(node.name, Status.PROVED, tuple(kernels))
    if proved:
        return Row(node.name, Status.NARROWED, tuple(kernels), layers(proved))
    fused = any(result.reason is None for result, _ in kernels)
    return Row(node.name, Status.FUSED if fused else Status.MISSING, tuple(kernels))
