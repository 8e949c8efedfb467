"""The built-in specs, and how a target finds its node. Importing this does not import torch."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence

from theformalera.catalog import ops, qwen
from theformalera.errors import AnnotationError
from theformalera.phrases import brief, choices, first_few
from theformalera.spec import DECLARED, Node, Spec

BUILT_IN = (qwen.spec, ops.spec)
DECLARED[:] = [spec for spec in DECLARED if spec not in BUILT_IN]

_LAYER = re.compile(r"layers\[(-?\d{1,9})\](\..*)", re.DOTALL)


def find(target: str, own: Sequence[Spec] = (), others: Sequence[Spec] = ()) -> Node:
    """Return the node that `"<spec>@<version>:<node>"` names. A file's `own` specs come first."""
    name, colon, wanted = target.partition(":") if isinstance(target, str) else ("", "", "")
    if not (name and colon and wanted):
        form = '"<spec>@<version>:<node>", such as "ops@1.0:softmax"'
        raise AnnotationError("target", f"expected {form}; got {brief(target)}")
    return _node(find_spec(name, own, others), wanted)


def find_spec(name: str, own: Sequence[Spec] = (), others: Sequence[Spec] = ()) -> Spec:
    for specs in (own, (*BUILT_IN, *others)):
        # A file that was imported under two names declares its spec twice, at one place.
        found = {(s.place, len(s.nodes)): s for s in specs if s.name == name}
        if len(found) > 1:
            places = " and ".join(_origin(spec) for spec in found.values())
            message = f"two specs are named '{name}': {places}. Rename one, or change its version"
            raise AnnotationError("target", message)
        if found:
            return next(iter(found.values()))
    known = list(dict.fromkeys(str(spec.name) for spec in (*own, *BUILT_IN, *others)))
    stem = name.partition("@")[0]
    if versions := [other for other in known if other.partition("@")[0] == stem]:
        what = "has no such version" if "@" in name else "needs its version"
        raise AnnotationError("target", f"{brief(name)} {what}. Use {' or '.join(versions)}")
    raise AnnotationError("target", f"unknown spec {brief(name)}. {choices(name, known, 'Specs')}")


def layers_of(node: Node) -> list[int] | None:
    """The layers that have a node of a model. None for any other node."""
    structure = node.spec.structure
    return (
        list(structure.layers[node.name]) if structure and node.name in structure.layers else None
    )


def flows_of(specs: Sequence[Spec]) -> dict[str, Mapping[str, Sequence[str]]]:
    """The flow of each spec that is a model's. The first of a name counts."""
    return {spec.name: spec.structure.flow for spec in reversed(specs) if spec.structure}


def layer_in(target: str) -> int | None:
    """The one layer that a target names, if it does."""
    found = _LAYER.fullmatch(target.partition(":")[2])
    return int(found[1]) if found else None


def _origin(spec: Spec) -> str:
    return "the built-in one" if spec in BUILT_IN else f"the one at {spec.place}"


def _node(spec: Spec, wanted: str) -> Node:
    found = [node for node in spec.nodes if node.name == wanted]
    layer = None if found else _LAYER.fullmatch(wanted)
    if layer:
        found = [node for node in spec.nodes if node.name == f"layers[*]{layer[2]}"]
    if not found:
        hint = _nearest(wanted, (str(node.name) for node in spec.nodes))
        listing = f"`theformalera specs {spec.name}` lists them"
        raise AnnotationError("target", f"{spec.name} has no node {brief(wanted)}. {hint}{listing}")
    if len(found) > 1:
        places = " and ".join(str(node.place) for node in found)
        raise AnnotationError("target", f"{spec.name} has two nodes '{found[0].name}': {places}")
    layers = layers_of(found[0])
    if layer and spec.structure and layers is not None and int(layer[1]) not in layers:
        message = _missing_layer(int(layer[1]), layer[2][1:], layers, spec.structure.depth)
        raise AnnotationError("target", message)
    return found[0]


def _missing_layer(layer: int, name: str, layers: list[int], depth: int) -> str:
    if not 0 <= layer < depth:
        return f"there is no layer {layer}: the model has layers 0 to {depth - 1}"
    return (
        f"layer {layer} has no {name}: layers {first_few(layers)} do. layers[*] means all of those"
    )


def _nearest(wanted: str, names: Iterable[str]) -> str:
    def short(name: str) -> str:
        return re.sub(r"^layers?(\[[^]]*\]|\.\d+)?\.", "", name).lower()

    known = {short(name): name for name in names}
    near = [name for name in known if name.rpartition(".")[2] == short(wanted)]
    near = near or difflib.get_close_matches(short(wanted), known, n=1)
    return f"Did you mean {' or '.join(repr(known[name]) for name in near)}? " if near else ""
