"""Reads an annotation into a `Claim`, collecting every mistake that it can tell apart."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from theformalera.annotation import Annotation, Host, Stage
from theformalera.claims.annotated import pointers
from theformalera.claims.annotated.assumptions import Assumption, read_assumption
from theformalera.claims.annotated.binding import Binder
from theformalera.claims.annotated.claim import Claim, Known, Step
from theformalera.claims.annotated.forms import Form, read_layout
from theformalera.claims.annotated.kernels import open_kernel
from theformalera.claims.annotated.routing import is_routing, read_routing
from theformalera.claims.annotated.sources import Binding, Range, expressions_in, tensor_type
from theformalera.core.program.steps import TorchStep
from theformalera.core.program.tensors import Role
from theformalera.errors import AnnotationError
from theformalera.nodes.declaration import declare, narrow, read_minus_inf
from theformalera.nodes.expressions import Expression, parse
from theformalera.nodes.mistakes import Problems
from theformalera.phrases import brief, choices
from theformalera.spec import Node

_STAGE_KEYWORDS = ("grid", "bind", "layout", "assume", "dtypes", "variants")
_NODE_ROLES = (Role.INPUT, Role.OUTPUT, Role.BUFFER)


def read_claim(annotation: Annotation, node: Node, problems: Problems) -> Claim:
    """The claim is usable only if no problem was added."""
    declaration = declare(node)
    claim = Claim(declaration, {}, {})
    pipeline = annotation.is_pipeline
    keywords = ("stages", "buffers", "assume") if pipeline else _STAGE_KEYWORDS
    problems.stray(annotation.stray, (*keywords, "domain", "minus_inf"))
    if declaration.problems:
        problems.found.extend(declaration.problems)
        return claim
    claim.domain = narrow(declaration, annotation.domain, problems)
    masked = read_minus_inf(annotation.minus_inf, declaration.inputs, problems)
    claim.minus_inf = declaration.minus_inf | masked
    for role, types in ((Role.INPUT, declaration.inputs), (Role.OUTPUT, declaration.outputs)):
        for name, type in types.items():
            claim.tensors[name] = Known(role, len(type.shape or ()), type.dtype, type)
    shared = _assumptions(claim, annotation.assume, problems)
    before = len(problems.found)
    _buffers(claim, annotation.buffers, problems)
    stages = problems.sequence(annotation.stages, "stages", "[tfe.stage(...), tfe.stage(...)]")
    if not any(isinstance(stage, Stage) for stage in stages):
        problems.add("stages", "a pipeline needs at least one tfe.stage(kernel, grid=...)")
    if len(problems.found) > before:
        return claim
    whole = True
    for n, stage in enumerate(stages):
        inside = problems.at(f"stages[{n}]." if pipeline else "")
        read: Step | TorchStep | None = None
        if isinstance(stage, Stage):
            with inside.caught():
                read = _step(claim, annotation, stage, inside)
        elif isinstance(stage, Host):
            read = _host(claim, stage, inside)
        else:
            problems.add(f"stages[{n}]", f"expected tfe.stage or tfe.host, not {brief(stage)}")
        whole &= read is not None
        claim.stages += [read] if read else []
    if whole and not annotation.stray:
        _finish(claim, shared, problems)
    return claim


def _assumptions(claim: Claim, given: Any, problems: Problems) -> list[Assumption]:
    read = []
    for n, text in enumerate(problems.sequence(given, "assume", "['T % 16 == 0']")):
        with problems.caught():
            read.append(read_assumption(text, f"assume[{n}]"))
    claim.assumptions += read
    return read


def _buffers(claim: Claim, given: Any, problems: Problems) -> None:
    for name, text in problems.mapping(given, "buffers", "{'partial': 'fp32[B, 8]'}").items():
        with problems.caught():
            type = tensor_type(text, f"buffers.{name}")
            known = Known(Role.BUFFER, len(type.shape or ()), type.dtype, type)
            if claim.add_tensor(name, known) != name or not name.isidentifier():
                problems.add(f"buffers.{name}", "a buffer needs a name that the node does not use")


def _grid(given: Any, problems: Problems) -> tuple[Expression, ...]:
    if not isinstance(given, tuple | list) or not 1 <= len(given) <= 3:
        got = "" if given is None else f", not {'a function' if callable(given) else brief(given)}"
        problems.add("grid", f"expected a tuple of one to three expressions like ('T',){got}")
        return ()
    axes = []
    for n, axis in enumerate(given):
        with problems.caught():
            axes.append(parse(axis, f"grid[{n}]"))
    return tuple(axes)


def _step(claim: Claim, annotation: Annotation, stage: Stage, problems: Problems) -> Step | None:
    """Read one launch. None means that a mistake leaves its bindings in doubt."""
    problems.stray(stage.stray, _STAGE_KEYWORDS)
    grid = () if stage.grid is None and annotation.stray else _grid(stage.grid, problems)
    own = _assumptions(claim, stage.assume, problems)
    kernel = open_kernel(stage.kernel)
    before = len(problems.found)
    forms, routings = {}, []
    for name, record in problems.mapping(stage.layout, "layout", "{'X': tfe.layout...}").items():
        with problems.caught():
            if is_routing(record):
                routings.append(read_routing(name, record))
            else:
                forms[name] = read_layout(record, f"layout.{name}", annotation.scope)
    roles = {name: known.role for name, known in claim.tensors.items() if known.role in _NODE_ROLES}
    binder = Binder(kernel, claim.declaration, roles, forms, problems)
    for name in forms:
        binder.is_parameter(name, f"layout.{name}")
    binder.explicit(stage)
    for routing in routings:
        with problems.caught():
            binder.routed(routing)
    if len(problems.found) == before and not stage.stray and not annotation.stray:
        binder.implied()
    sound = len(problems.found) == before and len(binder.bindings) == len(kernel.parameters)
    sources = [binding.source for binding in binder.bindings.values()]
    sources += binder.options.values()
    sources += (size for described in binder.descriptors.values() for size in described.block)
    read = [*grid, *(e for source in sources for e in expressions_in(source))]
    if sound:
        read += [expression for form in forms.values() for expression in form.expressions()]
    _require(read, binder.names, problems)
    if not sound:
        return None
    bindings = {name: binder.bindings[name] for name in kernel.parameters}
    step = Step(problems.prefix, kernel, grid, bindings, forms, binder.names, binder.wrappers)
    step.options, step.routings, step.descriptors = binder.options, routings, binder.descriptors
    forms |= {name: Form() for name in step.descriptors if name not in forms}
    before = len(problems.found)
    pointers.arrange(claim, step, stage.dtypes, problems)
    for assumption in own:
        with problems.caught():
            _attach(claim, [step], assumption)
    return step if len(problems.found) == before else None


def _require(expressions: Iterable[Expression], names: list[str], problems: Problems) -> None:
    for expression in expressions:
        with problems.caught():
            expression.require(names)


def wanted_names(function: Callable[..., Any], known: list[str], field: str) -> list[str]:
    """The known names that a PyTorch function asks for."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        raise AnnotationError(field, "expected a Python function with named parameters") from None
    for p in parameters:
        optional = p.default is not p.empty or p.kind in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
        if p.name not in known and not optional:
            hint = choices(p.name, known, "It may take")
            raise AnnotationError(field, f"the function takes '{p.name}', which is unknown. {hint}")
    return [p.name for p in parameters if p.name in known]


def _host(claim: Claim, stage: Host, problems: Problems) -> TorchStep | None:
    before = len(problems.found)
    roles = {name: known.role for name, known in claim.tensors.items()}
    writable = [name for name, role in roles.items() if role in (Role.OUTPUT, Role.BUFFER)]
    outputs = problems.sequence(stage.outputs, "outputs", "['dw']")
    if not outputs:
        problems.add("outputs", "name what the function returns, as in outputs=['dw']")
    for name in outputs:
        if name not in writable:
            known = choices(name, writable, "Outputs and buffers")
            problems.add("outputs", f"{brief(name)} cannot be written. {known}")
    held = [h for step in claim.steps for p in step.pointers.values() for h in p.holdings]
    lost = {holding.before for holding in held if holding.after}
    readable = [name for name, role in roles.items() if role in _NODE_ROLES and name not in lost]
    with problems.caught():
        wanted_names(stage.function, readable + claim.declaration.numbers, "fn")
    return TorchStep(stage.function, tuple(outputs)) if len(problems.found) == before else None


def _finish(claim: Claim, shared: list[Assumption], problems: Problems) -> None:
    for assumption in shared:
        with problems.caught():
            _attach(claim, claim.steps, assumption)
    hosted = {name for s in claim.stages if isinstance(s, TorchStep) for name in s.outputs}
    for name in claim.declaration.outputs:
        if name not in hosted and not any(step.pointer_to(name) for step in claim.steps):
            first = next(iter(claim.declaration.inputs), "x")
            problems.add(
                "bind",
                f"no pointer holds the output '{name}'. Bind one to '{name}', or to "
                f"'{first} -> {name}' if the kernel overwrites its input",
            )
    for name, known in claim.tensors.items():
        if known.role is Role.BUFFER and known.type is not None:
            names = [name for step in claim.steps for name in step.names]
            _require(known.type.shape or (), names, problems)
            if name not in hosted and not any(step.pointer_to(name) for step in claim.steps):
                problems.add(f"buffers.{name}", "no stage binds it: bind it, or remove it")


def _attach(claim: Claim, steps: list[Step], assumption: Assumption) -> None:
    """Give an assumption to each launch that has all that it names."""
    inputs = list(claim.declaration.inputs)
    fitting = []
    for step in steps:
        subject = assumption.subject
        if subject not in step.pointers:
            subject = step.pointer_to(subject) or ""
        names = assumption.expression.names if assumption.expression else ()
        if (subject or not assumption.predicate) and set(names) <= {*step.names, *inputs}:
            fitting.append((step, replace(assumption, subject=subject)))
    if not fitting:
        if assumption.expression is not None:
            assumption.expression.require([*(n for step in steps for n in step.names), *inputs])
        held = [name for step in steps for name in step.pointers]
        problem = f"'{assumption.subject}' is not a pointer. "
        problem += choices(assumption.subject, held, "Pointers")
        if not assumption.predicate:
            problem = "no one stage has all the parameters that it names"
        raise AnnotationError(assumption.field, f"in {brief(assumption.text)}: {problem}")
    filled: set[str] = set()
    for step, attached in fitting:
        if attached.predicate == "zeros":
            held = step.pointers[attached.subject].names
            if not filled.isdisjoint(held):
                continue
            filled.update(held)
        _check_subject(claim, step, attached)
        step.assumptions.append(attached)
        _equate(claim, step, attached)


def _check_subject(claim: Claim, step: Step, assumption: Assumption) -> None:
    if not assumption.predicate:
        return
    holdings, problem = step.pointers[assumption.subject].holdings, None
    if not holdings:
        problem = "is unused, so nothing can be assumed of it"
    elif assumption.predicate == "zeros" and any(holding.before for holding in holdings):
        problem = "holds an input, and zeros is for outputs"
    elif assumption.predicate == "distinct" and (len(holdings) > 1 or not holdings[0].before):
        problem = "must hold one integer input or table"
    if problem:
        message = f"in {brief(assumption.text)}: {assumption.subject} {problem}"
        raise AnnotationError(assumption.field, message)


def _equate(claim: Claim, step: Step, assumption: Assumption) -> None:
    """Let a free stride that an assumption equates with an expression be that expression."""

    def settled(name: str, stride: str) -> bool:
        if name in claim.declaration.numbers:
            return name in claim.declaration.dims
        source = step.bindings[name].source if name in step.bindings else None
        return name != stride and isinstance(source, Range) and source.padding

    for name, value in assumption.equated():
        binding = None if name in claim.declaration.numbers else step.bindings.get(name)
        free = binding and isinstance(binding.source, Range) and binding.source.padding
        if free and all(settled(other, name) for other in value.names):
            step.bindings[name] = Binding(value, "assume")
            return
