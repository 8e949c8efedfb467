"""A node with a launch's types and no body, for a kernel that no known node fits."""

from __future__ import annotations

import keyword
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from theformalera.core.terms import ints
from theformalera.core.terms.core import Index, Term, var
from theformalera.core.torch.calling import DTYPE_NAMES
from theformalera.nodes.declaration import declare
from theformalera.spec import DECLARED, Spec
from theformalera.tools.draft.launch import Reading, Seen
from theformalera.tools.draft.spelling import Speller


def _unused(wanted: str, taken: Iterable[str]) -> str:
    used = {*taken, "torch", "F", "tfe"}
    return next(name for n in range(1, 999) if (name := wanted + str(n) * (n > 1)) not in used)


def dim_names(passed: Sequence[Sequence[str]], taken: Sequence[str]) -> list[str]:
    """A name for each dim, given the parameters that it is passed to."""
    plain = [[p for p in each if not re.search("stride|BLOCK", p)] for each in passed]
    wanted, names = {p for each in plain for p in each}, list[str]()
    for each in plain:
        spare = (c for c in "MNKBCD" if c not in (*names, *taken, *wanted))
        own = (p for p in each if p not in taken)
        names.append(_unused(next(own, None) or next(spare, "L"), [*names, *taken]))
    return names


def most(rank: int, seen: int) -> int:
    """The end of a dim's range. Offsets stay within 32 bits, as far as the sizes seen allow."""
    return int(max(2 ** (30 // max(rank, 1)), 1 << (seen - 1).bit_length()))


def _by_value(number: int) -> Term:
    return var(f"size.{number}", 1) if number > 1 else ints.const(number)


def _shapes(seen: Seen) -> tuple[dict[str, Index], dict[Term, int], dict[str, Term]]:
    """The shapes, the sizes' values and the integers. With no trace, equal numbers are one."""
    real = {p: tuple(x.shape) for p, x in seen.tensors.items() if p in (*seen.reads, *seen.writes)}
    if seen.terms:
        shapes, integers = {p: seen.terms.shapes[p] for p in real}, dict(seen.terms.integers)
    else:
        shapes = {p: tuple(map(_by_value, shape)) for p, shape in real.items()}
        integers = {p: _by_value(x) for p, x in seen.arguments.items() if type(x) is int}
        counts = {p: math.prod(shape) for p, shape in real.items() if len(shape) > 1}
        for p in counts:
            whole = ints.product(shapes[p])
            integers |= {n: whole for n in integers if seen.arguments[n] == counts[p]}
    sizes = {size for shape in shapes.values() if len(shape) > 1 for size in shape if size.free}
    wholes = {ints.product(shape) for shape in shapes.values()}
    if sizes.isdisjoint(integers.values()) and not wholes.isdisjoint(integers.values()):
        shapes = {p: (ints.product(shape),) for p, shape in shapes.items()}
        real = {p: (math.prod(shape),) for p, shape in real.items()}
    values = {t: n for p in real for t, n in zip(shapes[p], real[p], strict=True) if t.free}
    return shapes, values, integers


def skeleton(kernel: str, seen: Seen) -> tuple[Reading, dict[str, Any]]:
    """The reading of a launch as a new node, and that node's arguments."""
    shapes, values, integers = _shapes(seen)
    own: list[Term] = []
    for size in sorted(values, key=lambda size: size.op != "var"):
        own += [size] * (Speller(dict.fromkeys(own, "N"))(size) is None)
    own.sort(key=list(values).index)
    strides = seen.terms.strides if seen.terms else {}
    passed = [[p for p, t in integers.items() if t is size and p not in strides] for size in own]
    taken = [p for p in seen.arguments if not any(p in each for each in passed)]
    speller = Speller(dict(zip(own, dim_names(passed, taken), strict=True)))
    dims = {name: values[size] for size, name in speller.names.items()}
    rank = max([1, *map(len, shapes.values())])
    node: dict[str, Any] = {"inputs": {}, "outputs": {}}
    node["dims"] = {name: (1, most(rank, n)) for name, n in dims.items()}
    holders: dict[str, str] = {}
    for side, pointers in (("inputs", seen.reads), ("outputs", seen.writes)):
        for pointer in pointers:
            word = re.sub(r"(?<=.)_?ptr$", "", pointer.lower())
            word = f"{word}_out" if side == "outputs" and pointer in seen.reads else word
            name = _unused(word if word.isidentifier() else pointer, [*holders, *dims])
            name += "_" * keyword.iskeyword(name)
            sizes = ", ".join(str(speller(size)) for size in shapes[pointer])
            node[side][name] = f"{DTYPE_NAMES[seen.tensors[pointer].dtype]}[{sizes}]"
            holders[name] = pointer
    for parameter, x in seen.arguments.items():
        if type(x) is float and parameter not in seen.constexprs:
            name = _unused(parameter, [*holders, *dims])
            node["inputs"][name], holders[name] = "fp32", parameter
    spec = Spec(f"drafts/{kernel}@1.0")
    DECLARED.remove(spec)
    spec.node(kernel, **node)(lambda: None)
    return Reading(declare(spec.nodes[0]), holders, dims), node
