"""Words a studied call as a function claim."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from theformalera.annotation import Literal
from theformalera.catalog import BUILT_IN
from theformalera.claims.functions import views
from theformalera.claims.functions.graph import Expr, Given
from theformalera.claims.functions.tensors import Window
from theformalera.core.terms.core import Index, Term
from theformalera.tools.calls.noting import Call, source_of
from theformalera.tools.calls.proposal import Proposal
from theformalera.tools.calls.sketch import Outline, Sketch
from theformalera.tools.calls.strides import taken_for_granted
from theformalera.tools.draft.launch import Reading
from theformalera.tools.draft.model import FunctionDraft
from theformalera.tools.draft.skeleton import dim_names, most
from theformalera.tools.draft.spelling import Speller
from theformalera.tools.draft.study import Study
from theformalera.tools.draft.writing import literal

_SMALL = 0.01
"""A float between 0 and this is an epsilon."""


def _entry(entry: str | Literal) -> str:
    return f"tfe.literal({source_of(entry.text)})" if isinstance(entry, Literal) else literal(entry)


def names_of(own: Sketch, proposal: Proposal, dims: Mapping[str, str | int]) -> dict[str, str]:
    """A dim is named after a kernel's parameter that it is passed to.

    `dims` has the proposal's dim for each that the sketch has.
    """
    given = [(n, x) for launch in own.launches for n, x in launch.arguments.items()]
    strides = {name for launch in own.launches for name in launch.strides}
    plain = [(n, x) for n, x in given if isinstance(x, Term) and x.op == "var" and n not in strides]
    passed = [[name for name, x in plain if dims.get(x.data) == dim] for dim in proposal.seen]
    names = dim_names(passed, [name for name, _ in proposal.call.arguments])
    return dict(zip(proposal.seen, names, strict=True))


def drafted(call: Call, options: Mapping[str, Any], sizes: Mapping[str, int]) -> FunctionDraft:
    """The claim that a function is safe, under these options."""
    own = ("inputs", "keywords", "dims", "requires", "assume", "grad", "layout")
    laid = options.get("layout", {})
    return FunctionDraft(
        call.name,
        os.path.abspath(call.file),
        call.module,
        inputs={name: _entry(x) for name, x in options["inputs"].items()},
        keywords={name: _entry(x) for name, x in options["keywords"].items()},
        dims={dim: list(ends) for dim, ends in options["dims"].items()},
        requires=list(options["requires"]),
        assume=list(options.get("assume", ())),
        grad=list(options["grad"]),
        layout={name: f"tfe.layout.{record!r}" for name, record in laid.items()},
        more={name: x for name, x in options.items() if x and name not in own},
        sizes=dict(sizes),
    )


def _input(x: Expr | None) -> str | None:
    """The argument whose entries these are, in their order."""
    while x and x.function is views.reshaped:
        x = x.args[0]
    return x.function.name if x and isinstance(x.function, Given) else None


def _is_whole(w: Window) -> bool:
    return all(step.read is views.reshaped for step in w.steps)


def _operand(study: Study, launch: Outline, reading: Reading, name: str) -> str | None:
    """Source for an input of the node, over the function's arguments."""
    parameter, tensors = reading.holders[name], study.call.tensors
    x = launch.arguments[parameter]
    if isinstance(x, Term):
        return x.data if x.op == "var" and x.data in dict(study.call.arguments) else None
    if not isinstance(x, Window):
        return source_of(x)
    source, shape = _input(launch.contents.get(parameter)), reading.shape(name)
    if source is None or source not in tensors:
        return None
    if tensors[source].sizes == shape:
        return source
    kept = range(1 - len(shape), 0)
    if len(shape) > len(sizes := tensors[source].sizes) or any(sizes[d] != shape[d] for d in kept):
        return None
    return f"{source}.reshape({', '.join(['-1', *(f'{source}.shape[{d}]' for d in kept)])})"


def _shape(study: Study, sizes: Index) -> str | None:
    """Source for a shape, over the function's arguments."""
    inputs = [x for x in study.own.trace.inputs if x.source]
    if alike := next((x.source for x in inputs if x.shown == sizes), None):
        return f"{alike}.shape"
    names = {n: f"{x.source}.shape[{d}]" for x in inputs[::-1] for d, n in enumerate(x.shown)}
    speller = Speller({size: name for size, name in names.items() if size.free})
    parts = [text for text in map(speller, sizes) if text and "cdiv" not in text]
    return (", ".join(parts) or "()") if len(parts) == len(sizes) else None


def _reference(study: Study, launch: Outline, reading: Reading) -> list[str] | None:
    """The body of a reference, if all that the function does is to return one launch's output."""
    node, own = reading.declaration.node, study.own
    is_alone = sum(not x.in_backward for x in own.launches) == len(node.outputs) == 1
    if not is_alone or [name for name, _, _ in own.trace.shapes] != ["result"]:
        return None
    (result,), (name,) = own.results, node.outputs
    output = launch.arguments[reading.holders[name]]
    is_returned = result.storage is output.storage and _is_whole(result) and _is_whole(output)
    is_known = any(node in spec.nodes for spec in BUILT_IN)
    if not (is_returned and is_known) or output.storage.is_input:
        return None
    operands = [_operand(study, launch, reading, name) for name in node.inputs]
    is_shaped = study.proposal.point.each(result.sizes) == reading.shape(name)
    shape = "" if is_shaped else _shape(study, result.sizes)
    if None in (*operands, shape):
        return None
    call = f"tfe.node({literal(node.target)})({', '.join(map(str, operands))})"
    is_typed = {result.dtype, *(x.dtype for x in study.call.tensors.values())} == {torch.float32}
    steps = f".reshape({shape})" * bool(shape) + f".to({result.dtype})" * (not is_typed)
    return [f"result = {call}", f"return result{steps}"] if steps else [f"return {call}"]


def _requires(proposal: Proposal, launch: Outline, reading: Reading | None) -> dict[str, str]:
    """Each condition, with why it is a guess if it is one."""
    found = {
        proposal.spelled(text): "a launch needs it, and the call met it" * ("<" in text)
        for text in proposal.requires
    }
    for name, x in proposal.call.arguments:
        if proposal.entry(name, x) == "fp32" and 0 < x <= _SMALL:
            found[f"{name} > 0"] = f"it was {x:g}"
    sources = {}
    for name, pointer in reading.holders.items() if reading else ():
        x = launch.arguments[pointer]
        if isinstance(x, Window | Term):
            held = _input(launch.contents.get(pointer))
            sources[name] = x.data if isinstance(x, Term) else held
    for condition in reading.declaration.requires if reading else ():
        if condition is not None and all(sources.get(name) for name in condition.names):
            found[re.sub(r"\w+", lambda word: sources.get(word[0]) or word[0], condition.text)] = ""
    return found


def claim(study: Study, launch: Outline, readings: Sequence[Reading]) -> FunctionDraft:
    """`readings` are those of the launch that fit a node, the best first."""
    call, inference = study.call, study.inference
    names = names_of(study.own, study.proposal, {dim: dim for dim in study.proposal.seen})
    proposal = study.proposal.renamed(names)
    ranks = dict.fromkeys(proposal.seen, 1)
    passed = (x for each in study.own.launches for x in each.arguments.values())
    shapes = [w.sizes for w in passed if isinstance(w, Window)]
    for sizes in (*shapes, *(x.shown for x in study.own.trace.inputs)):
        dims = [names[v.data] for size in sizes for v in size.free if v.data in names]
        ranks |= {dim: max(ranks[dim], len(dims), len(sizes)) for dim in dims}
    pinned = {names[dim] for dim in inference.pinned}

    def span(dim: str, value: int) -> tuple[int, int]:
        return (value, value) if dim in pinned else (min(value, 1), most(ranks[dim], value))

    draft = drafted(call, proposal.options(span), proposal.seen)
    for dim in inference.unchecked & names.keys():
        why = "a launch needs these sizes equal, but nothing checks it"
        draft.guesses[f"dims.{names[dim]}"] = why
    draft.guesses |= {f"dims.{dim}": "each value is a path of its own; widen it" for dim in pinned}
    for name, x in call.arguments:
        if tensor := proposal.counted(x):
            group = "keywords" if name in call.keywords else "inputs"
            draft.guesses[f"{group}.{name}"] = f"it was equal to {tensor}.numel()"
    reading = next(iter(readings), None)
    if reading and (body := _reference(study, launch, reading)):
        draft.target, draft.reference = reading.declaration.node.target, body
    requires = _requires(proposal, launch, reading if draft.reference else None)
    draft.requires, draft.assume = list(requires), taken_for_granted(proposal, span)
    draft.guesses |= {f"requires.{text}": why for text, why in requires.items() if why}
    why = "it was so, but nothing checks it"
    draft.guesses |= {f"assume.{text}": why for text in draft.assume}
    return draft
