"""Where a loaded value goes. Every thread that holds a lane loads it, and only one stores it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import cache

from theformalera.core.hardware import warp_threads
from theformalera.core.threads.graph import ATOMICS, LOOPS, Graph, Node, Variable
from theformalera.core.threads.layouts import Scope, scope_of

_LANEWISE = (
    "arith.",
    "math.",
    "tt.addptr",
    "tt.bitcast",
    "tt.fp_to_fp",
    "tt.clampf",
    "tt.mulhiui",
    "tt.precise_",
    "tt.extern_elementwise",
    "tt.int_to_ptr",
    "tt.ptr_to_int",
)
_RENAMING = (
    "tt.splat",
    "tt.unsplat",
    "tt.broadcast",
    "tt.expand_dims",
    "tt.trans",
    "tt.reshape",
    "tt.join",
    "tt.split",
    "tt.cat",
    "tt.make_range",
    "tt.get_",
)
_EVERY = -1


def _is_lanewise(node: Node) -> bool:
    return node.name.startswith(_LANEWISE)


def is_local(node: Node) -> bool:
    """Whether each thread computes its part from its own registers."""
    return node.name.startswith((*_LANEWISE, *_RENAMING))


def _reached(load: Node, passes: Callable[[Node], bool]) -> set[Variable]:
    """The values that a load's goes into, through merges and the operations that pass it on."""
    found, stack = set(load.results), list(load.results)
    while stack:
        value = stack.pop()
        ahead = {*value.targets, *(x for user in value.users if passes(user) for x in user.results)}
        stack += ahead - found
        found |= ahead
    return found


def is_carried(load: Node) -> bool:
    """Whether a load's value goes, as it is, to the next iteration of its loop."""
    values = _reached(load, lambda user: user.name in ("ttg.convert_layout", "arith.select"))
    return any(value.maker in load.loops for value in values)


def feeds_only(load: Node, store: Node) -> bool:
    """Whether each lane of a load goes only to that lane of a store, in that iteration."""
    values = _reached(load, _is_lanewise)
    users = {user for value in values for user in value.users if not _is_lanewise(user)}
    carried = any(value.maker and value.maker.name in LOOPS for value in values)
    shapes = {load.shape, store.shape, *(value.type.shape for value in values)}
    return users <= {store} and load.loops == store.loops and not carried and len(shapes) == 1


def depends(store: Node, load: Node) -> bool:
    """Whether each lane of a store must wait for that lane of a load, on every path."""
    if store.loops[: len(load.loops)] != load.loops or store.shape != load.shape:
        return False
    return not _dependents(load).isdisjoint(store.operands)


@cache
def _dependents(load: Node) -> set[Variable]:
    def holds(value: Variable) -> bool:
        node = value.maker
        if node is load:
            return True
        if node in load.loops or value.type.shape != load.shape:
            return False  # it may come from an earlier iteration
        if value.sources:
            return found.issuperset(value.sources)
        assert node is not None
        if node.name == "arith.select" and not node.operands[0].type.shape:
            # A build in which the condition is constant keeps one side alone.
            return node.operands[0] in found or found.issuperset(node.operands[1:])
        return not found.isdisjoint(node.operands)

    found = _reached(load, _is_lanewise)
    while lost := {value for value in found if not holds(value)}:
        found -= lost
    return found


def stays_in_warp(load: Node) -> bool:
    """Whether what a warp loads has no say in what another warp does."""

    def passes(node: Node) -> bool:
        return is_local(node) or node.name == "tt.load" or _within_warp(node)

    users = {user for value in _reached(load, passes) for user in value.users}
    return all(
        passes(u) or u.name == "tt.store" or u.name.startswith(("scf.", "cf.")) for u in users
    )


def _within_warp(node: Node) -> bool:
    if node.name not in ("tt.reduce", "tt.scan") or node.layout is None:
        return False
    return scope_of(node.layout.along(node.op.attributes["axis"])) < Scope.CTA


def used_copies(graph: Graph, node: Node) -> int:
    """The bits in which the warps differ whose access to one lane has any effect.

    One instruction loads all of a warp's copies, so they count as one.
    """
    assert node.layout is not None
    if node.name != "tt.load":
        return 0
    return node.layout.spare & -warp_threads() & ~_idle(graph)[node.results[0]]


@cache
def _idle(graph: Graph) -> dict[Variable, int]:
    """For each value, the bits of which any in a thread's number makes its warp's copy moot."""
    idle: dict[Variable, int] = defaultdict(lambda: _EVERY)
    bodies: dict[Node, int] = defaultdict(lambda: _EVERY)

    def narrow(value: Variable, bits: int) -> bool:
        if idle[value] & bits == idle[value]:
            return False
        idle[value] &= bits
        for source in value.sources:
            narrow(source, bits)
        return True

    changed = True
    while changed:
        changed = False
        for node in reversed(graph.nodes):
            wanted = _EVERY
            for result in node.results:
                wanted &= idle[result]
            bits = _demand(node, wanted, bodies[node])
            for outer in node.around:
                # Every warp must reach an operation that has a barrier in it.
                bodies[outer] &= bits if node.name != "tt.reduce" or _within_warp(node) else 0
            for operand in node.operands:
                changed |= narrow(operand, bits)
    return idle


@cache
def _shares_one_copy() -> bool:
    """Whether only the threads that would store a lane hand it to a reduction across warps.

    Later releases let every warp write its part to shared memory, where the last one stands.
    """
    import triton

    return triton.__version__.startswith(("3.6.", "3.7."))


def _demand(node: Node, wanted: int, body: int) -> int:
    """The idle bits of an operation's operands, given those of its results and of its body."""
    layout = node.layout
    if is_local(node) or _within_warp(node):
        return wanted
    if node.name == "scf.yield":
        return _EVERY
    if node.name == "scf.if":
        return wanted & body
    if layout is None:
        return 0
    if node.name == "tt.store" or node.name in ATOMICS:
        return layout.spare
    if node.name == "tt.reduce" and _shares_one_copy():
        return layout.spare
    target = node.layouts[-1]
    if node.name == "ttg.convert_layout" and target and target.threads == layout.threads:
        return wanted
    return 0
