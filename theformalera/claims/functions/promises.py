"""Sets what the function returned and left against what the reference did."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from theformalera.claims.functions import graph, views
from theformalera.claims.functions.calls import Returned, incoming
from theformalera.claims.functions.graph import Expr, Given
from theformalera.claims.functions.launching import Ended, dtype_name
from theformalera.claims.functions.layouts import Layouts, Placed
from theformalera.claims.functions.paths import Stuck
from theformalera.claims.functions.recorder import Recorder
from theformalera.claims.functions.reuse.stored import Arranged, home
from theformalera.claims.functions.signature import GRAD, Signature
from theformalera.claims.functions.traces import Check, Fault
from theformalera.core.terms import logic
from theformalera.core.torch.calling import torch_dtype
from theformalera.errors import AnnotationError
from theformalera.phrases import choices
from theformalera.results import Reason


def _shown(structure: Any) -> str:
    return repr(structure).replace("'", "").replace("[", "(").replace("]", ")")


def _type(x: Expr) -> str:
    return f"{str(x.dtype).removeprefix('torch.')}{list(x.sizes)}"


def _is_as_given(own: Expr, other: Expr) -> bool:
    """A module's tensor may have other dims of size 1 on the two sides."""
    return other.function is views.reshaped and other.args[0] is own and own.sizes != other.sizes


def has_gaps(signature: Signature, x: Expr) -> bool:
    """Whether it reads an input that has zeros for the reference but garbage for the function."""
    declaration, forms = signature.declaration, signature.layouts
    tables = {form.table for form in forms.values() if form.kind == "paged_kv"}
    short = {n for n, kind in declaration.inputs.items() if declaration.length_of(kind.shape)}
    names = {getattr(leaf.function, "name", None) for leaf in x.leaves}
    return not names.isdisjoint(tables | short - forms.keys())


def checks(
    signature: Signature,
    recorder: Recorder,
    layouts: Layouts,
    arranged: Arranged | None,
    actual: Returned,
    expected: Returned | None,
) -> Iterator[Check]:
    """Raises `Ended` where the structures, shapes or types already differ.

    `arranged` is given if claims have stood for some of the function's calls.
    """

    pairs = {name for w in signature.weights for name in (incoming(w.name), f"{w.name}_after")}

    def differs(message: str) -> Ended:
        return Ended(Fault(Reason.MISMATCH, signature.place, message))

    def laid_out(name: str, what: str, own: Expr, other: Any, layout: str) -> Iterator[Check]:
        given = own.stored_input
        if given == layout:
            placed: Placed | None = layouts.inputs[layout]
        elif signature.layouts[layout].kind == "blockwise_scaled":
            raise Stuck(f"a change to {layout}, which is block-scaled,")
        else:
            placed = layouts.result(layout, dtype_name(own.dtype), own.sizes)
        if placed is None or not recorder.path.decide(logic.same(own.sizes, placed.shape)):
            raise differs(f"{what} is {_type(own)}, which does not fit its layout")
        logical = placed.logical.shape, torch_dtype(placed.logical.dtype)
        # A pool or a cache holds other sequences too, and those must stay.
        is_foreign = name != layout and placed.form.kind != "ragged"
        if given and is_foreign and given != layout:
            raise Stuck(f"a copy of {given} over {layout}, which has a layout,")
        if arranged and not given and placed.form.pad is None:
            held = arranged.logical(own, arranged.placement(placed))
            if held and not (is_foreign and home(own) != layout):
                yield from (
                    check(name, what, held, other) if other else [Check(name, what, held, None)]
                )
                return
        if given and layouts.inputs[given].form.record == placed.form.record:
            plain = graph.expr(Given(given), (), *logical)
            yield from check(name, what, plain, other) if other else ()
            return
        if other:
            require_alike(what, graph.garbage(*logical), other)
        yield Check(name, what, own, other, layout)

    def require_alike(what: str, own: Expr, other: Expr) -> None:
        alike = own.dtype is other.dtype and len(own.sizes) == len(other.sizes)
        if not (alike and recorder.path.decide(logic.same(own.sizes, other.sizes))):
            raise differs(f"{what} is {_type(own)}, where the reference gives {_type(other)}")

    def result(name: str, what: str, own: Expr, other: Any) -> Iterator[Check]:
        if name in signature.layouts:
            yield from laid_out(name, what, own, other, name)
        elif other is None:
            yield Check(name, what, own, None)
        elif any(size.free & {*layouts.variables.values()} for size in own.sizes):
            raise AnnotationError("layout", f"{name} is {_type(own)}, so it needs a layout too")
        else:
            yield from check(name, what, own, other)

    def check(name: str, what: str, own: Any, other: Any) -> Iterator[Check]:
        if name in pairs and own.sizes != other.sizes:
            other = views.reshaping(own.sizes).of(other)
        require_alike(what, own, other)
        if own is not other or (own.operands and has_gaps(signature, own)):
            yield Check(name, what, own, other)

    for name in signature.layouts.keys() - layouts.inputs.keys() - actual.results.keys():
        known = choices(name, actual.results, "Results")
        raise AnnotationError(f"layout.{name}", f"the function has no such result. {known}")
    if expected is None:
        given = {**actual.results, **{incoming(n): x for n, x in actual.gradients.items()}}
        for name, own in given.items():
            yield from result(name, name, own, None) if isinstance(own, Expr) else ()
        return
    if actual.structure != expected.structure:
        mine, theirs = _shown(actual.structure), _shown(expected.structure)
        raise differs(f"the function returns {mine}, where the reference returns {theirs}")
    for name, own in actual.results.items():
        what, other = "the result" if name == "result" else name, expected.results[name]
        if isinstance(own, Expr):
            yield from result(name, what, own, other)
        elif own != other:
            raise differs(f"{what} is not the number that the reference returns")
    for name in signature.grad:
        found = [side.gradients.get(name) for side in (actual, expected)]
        if like := next(filter(None, found), None):
            pair = (x or graph.zeros(like.sizes, like.dtype) for x in found)
            yield from check(incoming(name), f"the gradient of {name}", *pair)
    gradients = {incoming(name) for name in actual.results}
    for name, own in actual.inputs.items():
        option = GRAD if name in gradients else name
        is_kept = name in expected.inputs and not _is_as_given(own, expected.inputs[name])
        if option not in signature.overwrites and is_kept:
            what = "the incoming gradient" if name in gradients else name
            what = f'{what} after the call (overwrites=["{option}"] lets the function change it)'
            both = f"{name}_after", what, own, expected.inputs[name]
            yield from laid_out(*both, name) if name in layouts.inputs else check(*both)
