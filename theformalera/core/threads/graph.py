"""A lowered kernel as one graph: what runs after what, and where each value goes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from theformalera.core.threads.encodings import Encodings
from theformalera.core.threads.layouts import Layout
from theformalera.core.triton.ir import Block, Module, Op, Region, Trail, Type, walk

BARRIERS = frozenset({"gpu.barrier", "ttg.barrier"})
ASYNC_COPY = "ttg.async_copy_global_to_local"
DESCRIBED = frozenset(
    {"tt.descriptor_load", "ttng.async_tma_copy_global_to_local"}
    | {"tt.descriptor_store", "ttng.async_tma_copy_local_to_global"}
)
ACCESSES = DESCRIBED | {"tt.load", "tt.store", ASYNC_COPY}
"""The loads and stores of global memory."""
ATOMICS = frozenset({"tt.atomic_rmw", "tt.atomic_cas"})
LOOPS = frozenset({"scf.for", "scf.while"})
_LAID_OUT = ATOMICS | {
    "tt.load",
    "tt.store",
    ASYNC_COPY,
    "tt.reduce",
    "tt.scan",
    "ttg.convert_layout",
}


@dataclass(eq=False)
class Variable:
    type: Type
    maker: Node | None = None
    """For a value that control flow merges, the branch or loop."""
    users: list[Node] = field(default_factory=list)
    sources: list[Variable] = field(default_factory=list)
    """The values that control flow merges into this one."""
    targets: list[Variable] = field(default_factory=list)


class Edge(NamedTuple):
    node: Node
    repeats: Node | None = None
    """The loop whose next iteration it starts."""
    skips: Node | None = None
    """The loop that it passes with no iteration."""


@dataclass(eq=False)
class Node:
    op: Op
    trail: Trail
    """Of the operation in the kernel's own IR that it was made from."""
    number: int
    """Its place in the text."""
    around: tuple[Node, ...]
    """The branches, loops and calls that it is in, outermost first."""
    layouts: tuple[Layout | None, ...]
    """Of its first operand, and for a change of layout, of its result. None is not known."""
    operands: list[Variable] = field(default_factory=list)
    """Less those that it only passes on to a merge."""
    results: list[Variable] = field(default_factory=list)
    following: list[Edge] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.op.name

    @property
    def layout(self) -> Layout | None:
        return self.layouts[0]

    @property
    def shape(self) -> tuple[int, ...]:
        """Of an access's tile."""
        return self.op.operand_types[0].block or self.op.operand_types[0].shape

    @property
    def loops(self) -> tuple[Node, ...]:
        return tuple(node for node in self.around if node.name in LOOPS)


_Scope = dict[str, Variable]
_Exit = tuple[list[Edge], list[Variable]]
"""The edges, each from its `node`, by which a region ends, and what it hands on."""


def _merge(sources: Sequence[Variable], targets: Sequence[Variable]) -> None:
    for source, target in zip(sources, targets, strict=True):
        source.targets.append(target)
        target.sources.append(source)


def _link(pending: Sequence[Edge], node: Node, repeats: Node | None = None) -> None:
    for edge in pending:
        edge.node.following.append(Edge(node, repeats, edge.skips))


class Graph:
    def __init__(self, source: Module, module: Module, threads: int) -> None:
        """`module` is what Triton's passes made of `source`."""
        self.module, self._encodings = module, Encodings(module.printed, threads)
        self.nodes: list[Node] = []
        body = module.functions[module.entry]
        self.parameters = dict(zip(module.parameters, map(Variable, body[0].types), strict=True))
        self._region(body, [*self.parameters.values()], {}, [], ())
        self.accesses: dict[Trail, list[Node]] = defaultdict(list)
        """The compiler may copy an access, and may remove one."""
        for node in self.nodes:
            if node.name in ACCESSES:
                self.accesses[node.trail].append(node)
        self.loops = {node.trail for node in self.nodes if node.name in LOOPS}
        ops = [op for function in source.functions.values() for op in walk(function)]
        known = {(op.number,) for op in ops if op.name in ACCESSES}
        self.strays = [n for t, own in self.accesses.items() if t[-1:] not in known for n in own]
        """The accesses that cannot be traced to one of the source's."""
        self.reshaped = any(
            op.attributes.get("tt.flatten") or op.attributes.get("tt.loop_unroll_factor", 1) > 1
            for op in ops
        )
        """An iteration of one of its loops may not be one of the source's."""

    def _node(self, op: Op, pending: Sequence[Edge], around: tuple[Node, ...]) -> Node:
        call = next((node.trail for node in reversed(around) if node.name == "tt.call"), ())
        own = op.place.file.split()[1:] if op.place and op.place.file.startswith("op ") else ()
        kinds = (*op.operand_types[:1], *op.result_types[: op.name == "ttg.convert_layout"])
        layouts: tuple[Layout | None, ...] = (None,)
        if op.name in _LAID_OUT:
            layouts = tuple(self._encodings.layout(kind.encoding, kind.shape) for kind in kinds)
        node = Node(op, (*call, *map(int, own)), len(self.nodes), around, layouts)
        node.results = [Variable(kind, node) for kind in op.result_types]
        self.nodes.append(node)
        _link(pending, node)
        return node

    @staticmethod
    def _uses(node: Node, operands: Sequence[Variable]) -> None:
        node.operands += operands
        for operand in operands:
            operand.users.append(node)

    def _region(
        self,
        region: Region,
        arguments: Sequence[Variable],
        outer: _Scope,
        pending: list[Edge],
        around: tuple[Node, ...],
    ) -> list[_Exit]:
        scope, exits = dict(outer), list[_Exit]()
        taken = {block.label: [*map(Variable, block.types)] for block in region[1:]}
        taken[region[0].label] = list(arguments)
        jumps: dict[str, list[Edge]] = defaultdict(list, {region[0].label: pending})
        for block in _forwards(region):
            scope.update(zip(block.arguments, taken[block.label], strict=True))
            pending = jumps[block.label]
            for op in block.ops[:-1]:
                node = self._node(op, pending, around)
                pending = self._step(node, [scope[name] for name in op.operands], scope)
                scope.update(zip(op.results, node.results, strict=True))
            end = self._node(block.ops[-1], pending, around)
            passed = [scope[name] for name in end.op.operands]
            if end.name in ("cf.cond_br", "scf.condition"):
                self._uses(end, [passed.pop(0)])
            for label in end.op.successors:
                jumps[label].append(Edge(end))
                _merge(passed[: len(taken[label])], taken[label])
                del passed[: len(taken[label])]
            if not end.op.successors:
                exits.append(([Edge(end)], passed))
        return exits

    def _step(self, node: Node, operands: list[Variable], scope: _Scope) -> list[Edge]:
        """Add what an operation holds. Return the edges by which it ends."""
        regions, inside, start = node.op.regions, (*node.around, node), [Edge(node)]
        if node.name in LOOPS:
            return self._loop(node, operands, scope)
        if node.name == "tt.call":
            body = self.module.functions[node.op.attributes["callee"]]
            exits = self._region(body, operands, {}, start, inside)
        elif node.name == "scf.if":
            self._uses(node, operands)
            exits = [x for r in regions if r for x in self._region(r, (), scope, start, inside)]
            exits += [(start, [])] * (not all(regions))
        else:
            inner = (op for region in regions for block in region for op in block.ops)
            self._uses(node, [*operands, *_captured(inner, scope)])
            return start
        for _, passed in exits:
            _merge(passed, node.results)
        return [edge for edges, _ in exits for edge in edges]

    def _loop(self, node: Node, operands: list[Variable], scope: _Scope) -> list[Edge]:
        inside, counts = (*node.around, node), node.name == "scf.for"
        taken = [[Variable(kind, node) for kind in region[0].types] for region in node.op.regions]
        bounds, carried = operands[: 3 * counts], taken[0][counts:]
        self._uses(node, bounds)
        _merge(bounds, taken[0][:1] * len(bounds))
        _merge(operands[len(bounds) :], carried)
        [(ends, passed)] = self._region(node.op.regions[0], taken[0], scope, [Edge(node)], inside)
        _merge(passed, node.results)
        leaving = ends
        if counts:
            _merge(operands[3:], node.results)
            leaving = [*ends, Edge(node, skips=node)]
        else:
            _merge(passed, taken[1])
            [(ends, passed)] = self._region(node.op.regions[1], taken[1], scope, ends, inside)
        _merge(passed, carried)
        _link(ends, node, repeats=node)
        return leaving


def _captured(ops: Iterable[Op], scope: _Scope) -> Iterator[Variable]:
    """What the regions of a reduction, or of an operation that is not known, take from outside."""
    for op in ops:
        yield from (scope[name] for name in op.operands if name in scope)
        yield from _captured((op for r in op.regions for block in r for op in block.ops), scope)


def _forwards(region: Region) -> list[Block]:
    """The blocks that can be reached, each after all that lead to it."""
    blocks, done = {block.label: block for block in region}, dict[str, Block]()

    def visit(label: str) -> None:
        if label not in done:
            for successor in blocks[label].ops[-1].successors:
                visit(successor)
            done[label] = blocks[label]

    visit(region[0].label)
    return list(reversed(done.values()))
