"""The field layer for specs alone."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from theformalera.claims.annotated import parsing
from theformalera.claims.annotated.claim import Claim, Known
from theformalera.claims.annotated.instance import Instance
from theformalera.claims.annotated.regions import explore
from theformalera.claims.variant import Variant
from theformalera.core.program.tensors import Role
from theformalera.errors import AnnotationError, Unsupported
from theformalera.nodes.declaration import declare
from theformalera.nodes.mistakes import Problems
from theformalera.phrases import brief
from theformalera.project.problems import Problem
from theformalera.spec import Node, Spec
from theformalera.tools.check.findings import Findings, dotted, problem_of, shortened


def check_specs(
    specs: Sequence[Spec], root: Path, implemented: Collection[str] | None = None
) -> Findings:
    """Check every node's declaration. Given the targets that kernels have, trace the others."""
    found, traced = [], {general(target) for target in implemented or ()}
    for spec in specs:
        named = Counter(str(node.name) for node in spec.nodes)
        if not isinstance(spec.name, str) or ":" in spec.name:
            message = f'expected a name like "acme/ops@1.0", not {brief(spec.name)}'
            found.append(Problem("error", f"{dotted(spec.place.file, root)}.name", message))
        for node in spec.nodes:
            declared, problems = declare(node), Problems(f"spec.{node.name}.")
            problems.found += declared.problems
            if named[str(node.name)] > 1:
                problems.add("name", f"{spec.name} has two nodes of this name: rename one")
            if not declared.problems:
                with problems.caught():
                    known = [*declared.inputs, *declared.numbers]
                    parsing.wanted_names(node.function, known, "function")
            is_known = general(node.target) in traced or (spec.structure and not is_users(node))
            if implemented is not None and not problems.found and not is_known:
                with problems.caught(), suppress(Unsupported):
                    problems.found += tracing_mistakes(unlaunched(node), node)
            found += [problem_of(error, "", node, root) for error in problems.found]
    return Findings(shortened(found, root))


def is_users(node: Node) -> bool:
    """A spec may reuse the catalog's functions, which the catalog's own tests cover."""
    return not str(getattr(node.function, "__module__", "")).startswith("theformalera.")


def unlaunched(node: Node) -> list[Variant]:
    """A node over its whole domain, with no kernel."""
    declared = declare(node)
    claim = Claim(declared, dict(declared.dims), {})
    for role, types in ((Role.INPUT, declared.inputs), (Role.OUTPUT, declared.outputs)):
        for name, type in types.items():
            claim.tensors[name] = Known(role, len(type.shape or ()), type.dtype, type)
    return explore(lambda path: Instance(claim, path, solving=True).variant())


def tracing_mistakes(variants: Sequence[Variant], node: Node) -> Iterator[AnnotationError]:
    from theformalera.claims.variant import trace
    from theformalera.core.vacuity import is_inhabited

    try:
        for variant in variants:
            if is_inhabited(variant) is not False:
                trace(variant)
                break
    except AnnotationError as error:
        own = error.field == node.target
        yield AnnotationError(f"spec.{node.name}.function", error.message) if own else error


def general(target: str) -> str:
    return re.sub(r":layers\[\d+\]", ":layers[*]", target)
