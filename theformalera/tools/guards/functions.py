"""The bodies of `check_<kernel>` and `guard_<kernel>`, for one launch of one proved claim."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from theformalera.claims.annotated.assumptions import Assumption
from theformalera.claims.annotated.parameters import Parameters
from theformalera.claims.variant import Plan
from theformalera.core.hardware import ALIGNED
from theformalera.core.outcome import Inferred
from theformalera.core.program.steps import OPTIONS
from theformalera.core.terms.core import Term
from theformalera.core.threads.lowering import Build
from theformalera.core.triton.alignment import alignments
from theformalera.tools.guards.arguments import Arguments, equals
from theformalera.tools.guards.cases import Function
from theformalera.tools.guards.contents import Contents
from theformalera.tools.guards.identity import _is_needed
from theformalera.tools.guards.python import (
    Block,
    Writer,
    indented,
    joined,
    literal,
    names_in,
    own_keyword,
    tuple_of,
)
from theformalera.tools.guards.recovery import Recovery, equations_of
from theformalera.tools.guards.selectors import Selectors
from theformalera.tools.guards.tensors import Tensors


class _Parts:
    def __init__(self, plan: Plan, frame: Parameters) -> None:
        assert plan.claim is not None
        self.plan, self.frame, self.step = plan, frame, plan.claim.steps[frame.number]
        self.writer = Writer(frame)
        self.arguments = Arguments(self.writer, plan, self.step)
        self.tensors = Tensors(self.writer, plan, self.step)

    def assumed(self, contents: Contents, given: dict[str, str], alone: bool) -> Iterator[Block]:
        """`alone` means that the launch's other arguments are not at hand."""
        for assumption in self.step.assumptions:
            condition = assumption.expression
            if assumption.predicate == "contiguous":
                code = f"{assumption.subject}.is_contiguous()"
                code = code if alone else self.tensors.contiguous(assumption.subject)
                yield self.writer.require(code, assumption.text, [assumption.subject])
            elif assumption.predicate or any(map(self.frame.tensor_named, assumption.names)):
                contents.assumption(assumption)
            elif condition is not None:
                yield self.writer.require(self.writer.expression(condition, given), assumption.text)

    def under_configs(self, blocks: Sequence[Block], passed: bool) -> Block:
        """Put what reads an autotuned parameter in a loop over the configs."""
        tuned = self.arguments.tuned
        late, before, within = set(tuned), [], []
        for block in blocks:
            if late.isdisjoint(names_in(block)):
                before += block
            else:
                within += block
                late.update(names_in(block, ast.Store))
        names, tuner = tuple_of(tuned), self.step.wrappers.tuner
        rows = tuple_of(tuple_of(map(literal, row)) for row in self.arguments.configs())
        if passed and tuned and _is_needed(tuner):
            before = [f"_require_untuned({names!r}, {names})", *before]
        elif passed:
            rows = f"_tuned({names!r}, {names}, {rows})"
        return [*before, f"for {names} in {rows}:", *indented(within)] if within else before


def check_function(
    plan: Plan, frame: Parameters, inferred: Sequence[Sequence[Inferred]]
) -> Function:
    """`inferred` has the bounds that each variant's proof needed."""
    parts = _Parts(plan, frame)
    writer, arguments, tensors = parts.writer, parts.arguments, parts.tensors
    selectors, contents = Selectors(arguments, tensors), Contents(writer, tensors, tensors.buffers)
    own = of_launch(plan, frame, inferred)
    kinds = list(arguments.kinds())
    fixed = [block for name in arguments.constants if (block := arguments.fixed(name)) not in kinds]
    first = [*kinds, *fixed, *tensors.unpacked(), *tensors.types(), *tensors.widened()]
    first += [*tensors.reordered(), tensors.one_device(), tensors.shapes_read()]
    contents.guarantees()
    listed = list(arguments.listed())
    first += [block for block in listed if set(names_in(block)).isdisjoint(writer.unknowns)]
    given = {name: writer.fresh(f"{name}_passed") for name in arguments.computed}
    first += [[f"{local} = {name}"] for name, local in given.items()]
    needed = [
        *(block for block in listed if block not in first),
        *(_computed(arguments, selectors, *pair) for pair in given.items()),
        *parts.assumed(contents, {}, alone=False),
        *_required(writer),
        *arguments.dependent(),
        *tensors.shapes(),
        *tensors.described(),
        *_inferred(writer, selectors, inferred),
        *_aligned(parts, selectors, own),
        *_options(parts, selectors, own),
        _grid(parts),
    ]
    wanted = [*_facts(writer), *tensors.views(), tensors.overlap(), contents.block]
    recovery = Recovery(writer, equations_of(writer, arguments, tensors), arguments.passed)
    reads = [{name for block in blocks for name in names_in(block)} for blocks in (needed, wanted)]
    found = list(recovery.blocks(*reads))
    body = parts.under_configs([*first, *found, *needed, *wanted], passed=True)
    optional = tuple(name for name in recovery.keywords if name not in recovery.required)
    key = tuple((name, v) for name, v in arguments.constants.items() if type(v) is int)
    notes = tuple(contents.checked), tuple(contents.unchecked)
    return Function(tuple(body), tuple(recovery.required), optional, *notes, key)


def _computed(arguments: Arguments, selectors: Selectors, name: str, passed: str) -> Block:
    """Give a parameter the value that its heuristic will. A launch of the bare kernel passes it."""
    writer = arguments.writer
    codes = [writer.term(v) if isinstance(v, Term) else literal(v) for v in arguments.values(name)]
    cases = selectors.split(codes)
    lines = []
    for n, (code, condition) in enumerate(cases.items()):
        lines += [f"{'elif' if n else 'if'} {condition}:", f"    {name} = {code}"]
    refusal = writer.require(joined("or", cases.values()), f"{name} is a proved value")[1:]
    lines = [*lines, "else:", *refusal] if refusal else lines
    return [
        *([f"{name} = {codes[0]}"] if len(cases) == 1 else lines),
        f"if {passed} is not _UNSET:",
        f"    _require_computed({name!r}, {passed}, {name})",
    ]


def _required(writer: Writer) -> Iterator[Block]:
    for condition in writer.instance.claim.declaration.requires:
        if all(name in writer.instance.numbers for name in condition.names):
            yield writer.require(writer.expression(condition), f"{condition.text} (spec)")


def _facts(writer: Writer) -> Iterator[Block]:
    """What the layouts need of the sizes."""
    path = writer.instance.path
    for name, (lo, hi) in path.region.bounds.items():
        if (local := writer.locals.get(name)) in writer.parameters:
            yield writer.require(f"{lo} <= {local} <= {hi}", f"{lo} <= {local} <= {hi} (layout)")
    for fact in filter(writer.can_write, path.facts):
        yield writer.require(writer.term(fact), f"{writer.term(fact)} (layout)")


def _inferred(
    writer: Writer, selectors: Selectors, inferred: Sequence[Sequence[Inferred]]
) -> Iterator[Block]:
    codes = [
        {writer.term(b.condition): b.text for b in bounds if writer.can_write(b.condition)}
        for bounds in inferred
    ]
    for code, text in {c: t for own in codes for c, t in own.items() if c != "True"}.items():
        when = selectors.split([code in own for own in codes])[True]
        stated = text.partition(" (so that")[0] or code
        block = writer.require(code, f"{stated} (inferred, so that i32 offsets cannot wrap)")
        yield block if when == "True" else [f"if {when}:", *indented(block)]


def of_launch(
    plan: Plan, frame: Parameters, inferred: Sequence[Sequence[Inferred]]
) -> list[list[Inferred]]:
    """For each variant, what the order of its threads needs of this launch."""
    return [
        [b for b in bounds if b.step is not None and v.steps[b.step] is v.launches[frame.number]]
        for v, bounds in zip(plan.variants, inferred, strict=True)
    ]


def _options(parts: _Parts, selectors: Selectors, own: list[list[Inferred]]) -> Iterator[Block]:
    """An option that every config sets is checked with the tuner's identity."""
    step, given = parts.step, [dict(b.option for b in bounds if b.option) for bounds in own]
    configs = step.wrappers.configs
    for name in (name for name in OPTIONS if any(name in row for row in given)):
        if configs and all(name in config.options for config in configs):
            continue
        passed = f"{own_keyword('options', step.kernel.parameters)}.get({name!r})"
        value = f"({name if name in step.bindings else passed} or {getattr(Build, name)})"
        cases = [
            joined(
                "and", [c for c in (when, values and f"{value} in {values}") if c and c != "True"]
            )
            for values, when in selectors.split([row.get(name) for row in given]).items()
        ]
        proved = ", ".join(map(str, sorted({x for row in given for x in row.get(name, ())})))
        message = f"{name} is as proved ({proved}), on which the order of threads depends"
        yield parts.writer.require(joined("or", cases), message)


def _aligned(parts: _Parts, selectors: Selectors, own: list[list[Inferred]]) -> Iterator[Block]:
    needs = [alignments(variant.launches[parts.frame.number]) for variant in parts.plan.variants]
    for need, bounds in zip(needs, own, strict=True):
        need |= {b.aligned: max(need.get(b.aligned, 1), ALIGNED) for b in bounds if b.aligned}
    for name in parts.tensors.buffers:
        for size, when in selectors.split([need.get(name, 1) for need in needs]).items():
            if size > 1:
                message = f"{name} starts at a multiple of {size} bytes (inferred)"
                code = f"_tracing() or {name}.data_ptr() % {size} == 0"
                block = parts.writer.require(code, message, [name])
                yield block if when == "True" else [f"if {when}:", *indented(block)]


def _grid(parts: _Parts) -> Block:
    writer, grid = parts.writer, parts.writer.grid
    axes = tuple_of(writer.expression(axis) for axis in parts.step.grid)
    text = tuple_of(" ".join(axis.text.split()) for axis in parts.step.grid)
    meta = ", ".join(f"{name!r}: {local}" for name, local in writer.passed.items())
    launched = writer.fresh("launched")
    return [
        f"{launched} = {grid}({{{meta}}}) if {writer.builtin('callable')}({grid}) else {grid}",
        f"if {launched} != {axes}:",
        f"    _require_grid({launched}, {axes}, {text!r})",
    ]


def guard_function(plan: Plan, frame: Parameters) -> Function:
    """Checks just the user's assumptions, the model's constants and any narrowed dim."""
    parts = _Parts(plan, frame)
    writer, arguments, step = parts.writer, parts.arguments, parts.step
    constants = [name for name in arguments.constants if arguments.is_model_constant(name)]
    mentioned = {local for a in step.assumptions for local in _mentions(parts, a)} | set(constants)
    given = {name: local for name, local in writer.numbers.items() if local in mentioned}
    contents = Contents(writer, parts.tensors, mentioned, given)
    blocks = [arguments.fixed(name) for name in constants]
    blocks += parts.assumed(contents, given, alone=True)
    narrowed = []
    for dim, (lo, hi) in writer.instance.claim.domain.items():
        local = writer.numbers[dim]
        if local in mentioned or dim in plan.narrowed:
            if local not in mentioned:
                narrowed.append(local)
                blocks.append([f"if {local} is None:", f"    _given({local!r}, {local})"])
            within = equals(local, lo) if lo == hi else f"{lo} <= {local} <= {hi}"
            blocks.append(writer.require(within, f"{within} (domain)"))
    body = parts.under_configs([*blocks, contents.block], passed=False)
    order = dict.fromkeys([*writer.parameters, *writer.numbers.values(), *writer.unknowns])
    mentioned |= set(names_in(body)) - set(narrowed)
    names = tuple(name for name in order if name in mentioned and name not in arguments.tuned)
    return Function(
        tuple(body), names, tuple(narrowed), (*contents.checked,), (*contents.unchecked,)
    )


def _mentions(parts: _Parts, assumption: Assumption) -> Iterator[str]:
    """The local names of what an assumption speaks of."""
    writer, step = parts.writer, parts.step
    yield from [assumption.subject] * bool(assumption.predicate)
    for word in assumption.expression.names if assumption.expression else ():
        if tensor := parts.frame.tensor_named(word):
            pointer = (
                word if word in step.pointers and tensor in step.pointers[word].names else None
            )
            pointer = pointer or step.pointer_to(tensor)
            yield from (
                [pointer]
                if pointer
                else Contents(writer, parts.tensors, ()).offsets_for(tensor)[:1]
            )
        else:
            yield from names_in([writer.numbers.get(word) or writer.name(word)])
