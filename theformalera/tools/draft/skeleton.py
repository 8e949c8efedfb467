"""A node with a launch's types and no body, for a kernel that no known node fits."""

from __future__ import annotations

import keyword
import math
import re
from collections.abc import Iterable
from typing import Any

from theformalera.nodes.declaration import declare
from theformalera.spec import DECLARED, Spec
from theformalera.tools.draft.launch import DTYPE_NAMES, Reading, Seen


def _unused(wanted: str, taken: Iterable[str]) -> str:
    used = {*taken, "torch", "F", "tfe"}
    return next(name for n in range(1, 999) if (name := wanted + str(n) * (n > 1)) not in used)


def skeleton(kernel: str, seen: Seen) -> tuple[Reading, dict[str, Any]]:
    """The reading of a launch as a new node, and that node's arguments. Equal sizes share a dim."""
    tensors = {p: x for p, x in seen.tensors.items() if p in (*seen.reads, *seen.writes)}
    origins = [*seen.origins.grid, *seen.origins.arguments.values()]
    kinds = {leaf.kind for origin in origins for leaf in origin.leaves()}
    flat = "numel" in kinds and kinds.isdisjoint({"shape", "stride"})
    shapes = {p: (x.numel(),) if flat else tuple(x.shape) for p, x in tensors.items()}
    names: dict[int, str] = {}
    for size in dict.fromkeys(n for shape in shapes.values() for n in shape if n != 1):
        passed = [p for p, origin in seen.origins.arguments.items() if origin.value == size]
        plain = [p for p in passed if "stride" not in p.lower() and "BLOCK" not in p]
        spare = next((c for c in "MNKBCD" if c not in (*names.values(), *seen.arguments)), "L")
        names[size] = _unused(plain[0] if plain else spare, names.values())
    # Offsets stay within 32 bits, as far as the recorded sizes allow.
    most = 2 ** (30 // max([1, *map(len, shapes.values())]))
    node: dict[str, Any] = {"inputs": {}, "outputs": {}}
    node["dims"] = {name: (1, max(most, 2 ** math.ceil(math.log2(n)))) for n, name in names.items()}
    holders: dict[str, str] = {}
    for side, pointers in (("inputs", seen.reads), ("outputs", seen.writes)):
        for pointer in pointers:
            word = re.sub(r"(?<=.)_?ptr$", "", pointer.lower())
            word = f"{word}_out" if side == "outputs" and pointer in seen.reads else word
            name = _unused(word if word.isidentifier() else pointer, [*holders, *node["dims"]])
            name += "_" * keyword.iskeyword(name)
            sizes = ", ".join(names.get(n, "1") for n in shapes[pointer])
            node[side][name] = f"{DTYPE_NAMES[tensors[pointer].dtype]}[{sizes}]"
            holders[name] = pointer
    for parameter, x in seen.arguments.items():
        if type(x) is float and parameter not in seen.constexprs:
            name = _unused(parameter, [*holders, *node["dims"]])
            node["inputs"][name], holders[name] = "fp32", parameter
    spec = Spec(f"drafts/{kernel}@1.0")
    DECLARED.remove(spec)
    spec.node(kernel, **node)(lambda: None)
    dims = {name: size for size, name in names.items()}
    return Reading(declare(spec.nodes[0]), holders, dims), node
