"""The one fingerprint that the cache, certificates and guards share.

It is a digest of what the prover is given: the terms that the spec and the annotation trace to, and
the kernel's IR. How Python arrived at those does not count, nor does any path or line number.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from theformalera.annotation import Annotation
from theformalera.claims.annotated.claim import Claim
from theformalera.claims.annotated.resolve import resolve, variants_of
from theformalera.claims.tuner.calls import FirstCall
from theformalera.claims.variant import Plan, Variant, trace
from theformalera.core import hardware, vacuity
from theformalera.core.execute import typings
from theformalera.core.execute.typings import Typing
from theformalera.core.program.steps import Launch, TorchStep
from theformalera.core.solver.context import Context
from theformalera.core.torch.trace import Traced, trace_step
from theformalera.core.triton.ir import Module, walk
from theformalera.errors import AnnotationError, CompileError, Unsupported
from theformalera.results import Settings
from theformalera.run.checkout import portable
from theformalera.run.digests import Digester, any_index, as_written, digest, fields_of
from theformalera.spec import Node
from theformalera.versions import tool_versions


@dataclass(frozen=True)
class Fingerprint:
    parts: Mapping[str, str]
    """A digest of each kind of input, so that a change can be named."""
    files: frozenset[str]
    """The source files that the IR was compiled from."""
    untraced: str | None
    """Why some PyTorch code gave no terms. If so, the digests do not tell what that code means."""

    @property
    def value(self) -> str:
        return digest(self.parts)


def fingerprint(annotation: Annotation, target: str, node: Node, settings: Settings) -> str:
    """Raises what `resolve` does."""
    return fingerprint_of(resolve(annotation, node), target, settings).value


def fingerprint_of(plan: Plan, target: str, settings: Settings) -> Fingerprint:
    assert plan.claim is not None
    variants = [Meaning(variant) for variant in plan.variants]
    named = ("variants", "claim", "bindings", "layouts", "domain", "assumptions")
    data = Digester(lambda function, index: function(index))
    parts = {
        "kernel": [variant.kernel for variant in variants],
        "spec": [target, [variant.spec for variant in variants]],
        "bindings": [as_written(plan.bindings), [variant.hosted for variant in variants]],
        "variants": [
            [variant.rest for variant in variants],
            list(_first_calls(plan.claim)),
            data(fields_of(plan, *named)),
        ],
        "layouts": [data(plan.layouts), [variant.buffers for variant in variants]],
        "grid": [[axis.text for axis in step.grid] for step in plan.claim.steps],
        "domain": data(plan.domain),
        "assumptions": data(plan.assumptions),
        **common_parts(settings),
    }
    return Fingerprint(
        {name: digest(part) for name, part in parts.items()},
        frozenset(file for variant in variants for file in variant.files),
        next((variant.untraced for variant in variants if variant.untraced), None),
    )


def common_parts(settings: Settings) -> dict[str, Any]:
    versions = tool_versions()
    return {
        **({} if hardware.gpu().name == hardware.DEFAULT else {"gpu": hardware.gpu().name}),
        "settings": {
            name: dict(value) if isinstance(value, Mapping) else value
            for name, value in fields_of(settings).items()
        },
        "versions": [versions[name] for name in ("version", "triton", "z3")],
    }


def _first_calls(claim: Claim) -> Iterator[Any]:
    """What runs while each step is being tuned. The plan's variants have the IR of those runs."""
    # A derived tensor's formula is in those variants too.
    data = Digester(lambda function, index: None)
    for number, step in enumerate(claim.steps):
        if step.wrappers.may_time:
            yield number
            try:
                calls = variants_of(claim, True, FirstCall(number))
            except (AnnotationError, Unsupported) as error:
                yield type(error).__name__
            else:
                yield data([(call.steps, call.facts, call.objection) for call in calls])


class Meaning:
    """One variant as JSON data, in parts."""

    def __init__(self, variant: Variant) -> None:
        self.variant, self.data = variant, Digester(self._attempt)
        self.files: set[str] = set()
        self.untraced: str | None = None
        self.kernel = [sorted(set(self._irs(launch))) for launch in variant.launches]
        self.spec = self.data([variant.node, self._attempt(self._spec)])
        steps = (stage for stage in variant.steps if isinstance(stage, TorchStep))
        self.hosted = self.data([self._attempt(self._host, step) for step in steps])
        self.buffers = self.data([launch.buffers for launch in variant.launches])
        others = fields_of(variant, "label", "node")
        self.rest = [as_written(variant.label), self.data(others)]

    def _attempt(self, tracing: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return tracing(*arguments)
        except (AnnotationError, Unsupported, RecursionError, OverflowError) as error:
            # A proof skips a variant that no shape selects, so there it does not matter.
            if self.untraced is None and vacuity.is_inhabited(self.variant) is not False:
                self.untraced = str(error)
            return "untraced"

    def _spec(self) -> Any:
        return self._entries(trace(self.variant))

    def _host(self, step: TorchStep) -> Any:
        """The step's outputs in terms of whatever the tensors hold when it starts."""
        return self._entries(trace_step(self.variant, step, self.variant.tensors))

    def _entries(self, traced: Traced) -> Any:
        tensors = self.variant.tensors
        outputs = {name: read(any_index(tensors[name])) for name, read in traced.outputs.items()}
        return [outputs, fields_of(traced, "outputs")]

    def _irs(self, launch: Launch) -> Iterator[str]:
        """With the signature, from which Triton picks a typing for a launch."""
        marks = ("name", "annotation", "do_not_specialize", "do_not_specialize_on_alignment")
        yield digest([[getattr(p, mark) for mark in marks] for p in launch.kernel.params])
        try:
            for typing in _typings(self.variant, launch):
                names = [sorted(n) for n in (typing.wide, typing.ones, typing.either)]
                yield digest([names, self._ir(launch, typing)])
        except (CompileError, Unsupported) as error:
            yield _refusal(error)

    def _ir(self, launch: Launch, typing: Typing) -> str:
        try:
            module = typing.compile(launch)
        except (CompileError, Unsupported) as error:
            return _refusal(error)
        ops = (op for body in module.functions.values() for op in walk(body))
        self.files.update(op.place.file for op in ops if op.place)
        return digest([_text(module), self.data(fields_of(module, "functions", "printed"))])


def _typings(variant: Variant, launch: Launch) -> Iterator[Typing]:
    """The typings whose IR a proof runs on, or looks at to choose those."""
    yield Typing()
    context = Context(variant.facts, variant.axioms)
    context = context.assume(*(b.condition for b in typings.stride_bounds(context, launch)))
    for typing in typings.widths(context, launch):
        ones = typings.Ones(context, launch, typing)
        yield from ones.typings()
        yield from (Typing(typing.wide, frozenset({name})) for name in ones.rejected)


def _refusal(error: CompileError | Unsupported) -> str:
    if isinstance(error, Unsupported):
        return portable(error.construct)
    # The tuner passes over a config for some causes only.
    return portable(f"{type(error.__cause__).__name__}: {error.message}")


def _text(module: Module) -> str:
    # A helper's symbol holds the name that its module was imported under.
    numbers = {name: str(n) for n, name in enumerate(module.functions) if name != module.entry}
    return re.sub(r'"[^"]*"|@[\w.$]+', lambda m: numbers.get(m[0].strip('"@'), m[0]), module.text)
