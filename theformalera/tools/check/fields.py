"""The field layer, on live annotations. Nothing here depends on a Triton release."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from theformalera.annotation import Annotation, Stage
from theformalera.claims.annotated import parsing
from theformalera.claims.annotated.assumptions import read_assumption
from theformalera.claims.annotated.forms import read_layout
from theformalera.claims.annotated.kernels import Kernel, kernel_name, open_kernel
from theformalera.claims.annotated.resolve import resolve
from theformalera.claims.variant import Plan
from theformalera.core.program.steps import OPTIONS
from theformalera.errors import AnnotationError, Unsupported
from theformalera.function_claim import FunctionClaim
from theformalera.nodes.declaration import declare, parse_span
from theformalera.nodes.mistakes import Problems
from theformalera.phrases import brief, choices
from theformalera.project.problems import Problem
from theformalera.project.subject import Subject
from theformalera.spec import Node, Spec
from theformalera.tools.check.findings import Findings, dotted, problem_of, shortened
from theformalera.tools.check.hidden import add_hidden, add_storage_types
from theformalera.tools.check.packs import PACKS
from theformalera.tools.check.rules import arguments_of, rule_problems
from theformalera.tools.check.specs import general, is_users, tracing_mistakes

_TARGET = re.compile(r"([^:]+):(.+)", re.DOTALL)


@dataclass(frozen=True)
class Scope:
    """What an annotation is checked against."""

    root: Path
    version: str
    own: Sequence[Spec] = ()
    others: Sequence[Spec] = ()
    catalog: bool = True
    """Without it, a target outside the given specs is checked only for its form."""
    traces: bool = True
    """Whether a function is traced, to find its launches."""
    subject: Subject | None = None
    """If given, a call that another claim stands for is left to that claim's own check."""


def check_annotation(
    annotation: Annotation, target: Any, file: Path | str, scope: Scope
) -> Findings:
    module = dotted(file, scope.root)
    path, problems = f"{module}.{kernel_name(annotation)}", Problems()
    node, notes = None, []
    function = annotation if isinstance(annotation, FunctionClaim) else None
    if function and not isinstance(function.reference, str):
        target = function.name
    elif not isinstance(target, str) or not _TARGET.fullmatch(target):
        form = '"<spec>@<version>:<node>", such as "ops@1.0:softmax"'
        problems.add("reference" if function else "target", f"expected {form}; got {brief(target)}")
    else:
        try:
            node = _find(target, scope)
        except AnnotationError as error:
            notes.append(Problem("error", f"references.{path}", _sought(target, error, scope)))
    dims: Mapping[str, tuple[int, int]] | None
    if function:
        from theformalera.tools.check.functions import check_function

        dims, launches, gaps = check_function(function, node, scope.traces, problems, scope.subject)
    else:
        launches, gaps = _launches(annotation, node, scope, problems)
        dims = dict(declare(node).dims) if node and not declare(node).problems else None
    notes += [Problem("warning", path, f"it was not fully checked: {gap}") for gap in gaps[:1]]
    notes += [problem_of(error, path, node, scope.root) for error in problems.found]
    rules: list[Problem] = []
    for kernel, arguments in launches if scope.version in PACKS else ():
        rules += rule_problems(PACKS[scope.version], f"{module}.{kernel.name}", kernel, arguments)
    layers = shortened(notes, scope.root), shortened(rules, scope.root)
    return Findings(*layers, str(target), dims)


def _launches(
    annotation: Annotation, node: Node | None, scope: Scope, problems: Problems
) -> tuple[list[tuple[Kernel, list[dict[str, Any]]]], list[Unsupported]]:
    """Each kernel with its arguments in each variant, and what could not be checked."""
    try:
        if node is None:
            return [(kernel, [{}]) for kernel in _alone(annotation, problems)], []
        plan = _against(annotation, node, problems)
    except Unsupported as error:
        return [(kernel, [{}]) for kernel in _alone(annotation, problems)], [error]
    if plan is None or plan.claim is None:
        return [], []
    if scope.catalog and is_users(node):
        with suppress(Unsupported):
            problems.found += tracing_mistakes(plan.variants, node)
    return [
        (step.kernel, [arguments_of(variant.launches[n]) for variant in plan.variants])
        for n, step in enumerate(plan.claim.steps)
    ], []


def _find(target: str, scope: Scope) -> Node | None:
    if scope.catalog:
        from theformalera.catalog import find

        return find(target, scope.own, scope.others)
    nodes = (node for spec in (*scope.own, *scope.others) for node in spec.nodes)
    return next((node for node in nodes if node.target in (target, general(target))), None)


def _sought(target: str, error: AnnotationError, scope: Scope) -> str:
    from theformalera.catalog import BUILT_IN

    specs, name = (*scope.own, *BUILT_IN, *scope.others), target.partition(":")[0]
    message = f"looked for {target!r}: {error.message.partition('`theformalera specs')[0].strip()}"
    if spec := next((spec for spec in specs if spec.name == name), None):
        return f"{message.rstrip('.')}{'.' * (message[-1] != '?')} It has: " + ", ".join(
            str(node.name) for node in spec.nodes
        )
    names = ", ".join(dict.fromkeys(str(spec.name) for spec in specs))
    return message if "Specs: " in message else f"{message}. Specs: {names}"


def _against(annotation: Annotation, node: Node, problems: Problems) -> Plan | None:
    try:
        return resolve(annotation, node)
    except AnnotationError as first:
        parsing.read_claim(annotation, node, problems)
        problems.add(first.field, first.message)
        # A mistake in the spec ends that reading before it gets to the annotation.
        if declare(node).problems:
            _alone(annotation, problems)
        else:
            add_hidden(annotation, node, problems)
        return None


def _alone(annotation: Annotation, problems: Problems) -> list[Kernel]:
    """Check what needs no node, and return the kernels."""
    keywords = (
        ("stages", "buffers", "assume") if annotation.is_pipeline else parsing._STAGE_KEYWORDS
    )
    problems.stray(annotation.stray, (*keywords, "domain", "minus_inf"))
    for name, span in problems.mapping(annotation.domain, "domain", "{'T': (1, 8192)}").items():
        with problems.caught():
            parse_span(span, f"domain.{name}")
    _assumptions(annotation.assume, problems)
    stages = problems.sequence(annotation.stages, "stages", "[tfe.stage(...), tfe.stage(...)]")
    if not any(isinstance(stage, Stage) for stage in stages):
        problems.add("stages", "a pipeline needs at least one tfe.stage(kernel, grid=...)")
    kernels = []
    for n, stage in enumerate(stages):
        inside = problems.at(f"stages[{n}]." if annotation.is_pipeline else "")
        if isinstance(stage, Stage):
            with inside.caught(), suppress(Unsupported):
                kernels.append(_stage(annotation, stage, inside))
    return kernels


def _assumptions(given: Any, problems: Problems) -> None:
    for n, text in enumerate(problems.sequence(given, "assume", "['T % 16 == 0']")):
        with problems.caught():
            read_assumption(text, f"assume[{n}]")


def _stage(annotation: Annotation, stage: Stage, problems: Problems) -> Kernel:
    problems.stray(stage.stray, parsing._STAGE_KEYWORDS)
    parsing._grid(stage.grid, problems)
    _assumptions(stage.assume, problems)
    layouts = problems.mapping(stage.layout, "layout", "{'X': tfe.layout...}")
    for name, record in layouts.items():
        with problems.caught():
            read_layout(record, f"layout.{name}", annotation.scope)
    add_storage_types(stage, problems)
    named = {"bind": problems.mapping(stage.bind, "bind", "{'X': 'x'}"), "layout": layouts}
    kernel = open_kernel(stage.kernel)
    for field, names in named.items():
        allowed = (*kernel.parameters, *(OPTIONS if field == "bind" else ()))
        for name in (name for name in names if name not in allowed):
            known = choices(name, kernel.parameters, "Parameters")
            problems.add(f"{field}.{name}", f"{kernel.name} has no such parameter. {known}")
    return kernel
