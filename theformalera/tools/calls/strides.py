"""Infers what a function takes for granted of its inputs' strides."""

from __future__ import annotations

from collections.abc import Collection

from theformalera.claims.functions.launching import unread
from theformalera.claims.functions.tensors import Window
from theformalera.core.terms import logic
from theformalera.core.terms.core import Term
from theformalera.tools.calls.proposal import Proposal, Span
from theformalera.tools.calls.sketch import Depth, Sketcher


def taken_for_granted(proposal: Proposal, span: Span) -> list[str]:
    """An assumption that the call met, for each input with a stride that no kernel is told."""
    sketcher = Sketcher(proposal, span, Depth.STRIDES)
    sketch, ignored = sketcher.own(), dict[str, set[int]]()
    for launch in sketch.launches:
        used = (x for name, x in launch.arguments.items() if name not in unread(launch.kernel))
        passed = [x for x in used if isinstance(x, Term)]
        known = frozenset().union(*(term.free for term in passed))
        for storage in (x.storage for x in launch.arguments.values() if isinstance(x, Window)):
            seen = proposal.call.tensors.get(storage.name)
            for axis in storage.free if seen and storage.is_input else ():
                assert seen is not None
                stride = storage.strides[axis]
                is_checked = sketch.path.proves(logic.eq(stride, seen.strides[axis]))
                if stride not in known and not is_checked and storage.sizes[axis].hi > 1:
                    ignored.setdefault(storage.name, set()).add(axis)
    found = []
    for name, seen in proposal.call.tensors.items():
        axes, last = ignored.get(name, set()), len(seen.sizes) - 1
        if axes and seen.is_contiguous and (axes != {last} or not last):
            found.append(f"contiguous({name})")
        else:
            ones = (a for a in sorted(axes) if seen.strides[a] == 1)
            found += [f"stride({name}, {-1 if axis == last else axis}) == 1" for axis in ones]
            found += _exactly(proposal, name, axes) if not seen.is_contiguous else []
    return list(dict.fromkeys(found))


def _exactly(proposal: Proposal, name: str, axes: Collection[int]) -> list[str]:
    """Those of these strides that were 1, or the product of the sizes inside them."""
    seen, found = proposal.call.tensors[name], []
    span, inner, shape = 1, list[str](), proposal.shape(name)
    for axis in sorted(range(len(seen.sizes)), key=lambda axis: (seen.strides[axis], -axis)):
        if seen.strides[axis] == span:
            product = " * ".join(n if n.isidentifier() else f"({n})" for n in inner) or "1"
            shown = -1 if axis == len(shape) - 1 else axis
            found += [f"stride({name}, {shown}) == {product}"] * (axis in axes)
            span, inner = span * seen.sizes[axis], [*inner, shape[axis]]
    return found


def as_they_lay(proposal: Proposal) -> list[str]:
    """Assumptions that keep each input laid out as it was in the call."""
    found = []
    for name, seen in proposal.call.tensors.items():
        axes = range(len(seen.sizes))
        whole = [f"contiguous({name})"] * bool(axes)
        found += whole if seen.is_contiguous else _exactly(proposal, name, axes)
    return found
