"""Sets what the function returned and left against what the reference did."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from theformalera.claims.functions import graph, views
from theformalera.claims.functions.calls import Returned, incoming
from theformalera.claims.functions.graph import Expr
from theformalera.claims.functions.launching import Ended
from theformalera.claims.functions.recorder import Recorder
from theformalera.claims.functions.signature import GRAD, Signature
from theformalera.claims.functions.traces import Check, Fault
from theformalera.core.terms import logic
from theformalera.results import Reason


def _shown(structure: Any) -> str:
    return repr(structure).replace("'", "").replace("[", "(").replace("]", ")")


def _type(x: Expr) -> str:
    return f"{str(x.dtype).removeprefix('torch.')}{list(x.sizes)}"


def _is_as_given(own: Expr, other: Expr) -> bool:
    """A module's tensor may have other dims of size 1 on the two sides."""
    return other.function is views.reshaped and other.args[0] is own and own.sizes != other.sizes


def checks(
    signature: Signature, recorder: Recorder, actual: Returned, expected: Returned | None
) -> Iterator[Check]:
    """Raises `Ended` where the structures, shapes or types already differ."""

    pairs = {name for w in signature.weights for name in (incoming(w.name), f"{w.name}_after")}

    def differs(message: str) -> Ended:
        return Ended(Fault(Reason.MISMATCH, signature.place, message))

    def check(name: str, what: str, own: Any, other: Any) -> Iterator[Check]:
        if name in pairs and own.sizes != other.sizes:
            other = views.reshaping(own.sizes).of(other)
        alike = own.dtype is other.dtype and len(own.sizes) == len(other.sizes)
        if not (alike and recorder.path.decide(logic.same(own.sizes, other.sizes))):
            raise differs(f"{what} is {_type(own)}, where the reference gives {_type(other)}")
        if own is not other:
            yield Check(name, what, own, other)

    if expected is None:
        given = {**actual.results, **{incoming(n): x for n, x in actual.gradients.items()}}
        yield from (Check(n, n, x, None) for n, x in given.items() if isinstance(x, Expr))
        return
    if actual.structure != expected.structure:
        mine, theirs = _shown(actual.structure), _shown(expected.structure)
        raise differs(f"the function returns {mine}, where the reference returns {theirs}")
    for name, own in actual.results.items():
        what, other = "the result" if name == "result" else name, expected.results[name]
        if isinstance(own, Expr):
            yield from check(name, what, own, other)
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
            yield from check(f"{name}_after", what, own, expected.inputs[name])
