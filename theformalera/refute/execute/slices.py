"""Which operations a value depends on. Cheap replays run only those behind the addresses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from enum import Enum
from functools import cache

from theformalera.core.triton.ir import Module, Op, Region, walk

LOADS = frozenset({"tt.load", "tt.descriptor_load", "tt.descriptor_gather", "tt.atomic_load"})
ATOMICS = frozenset({"tt.atomic_rmw", "tt.atomic_cas", "tt.descriptor_reduce"})
WRITES = ATOMICS | {"tt.store", "tt.descriptor_store", "tt.descriptor_scatter", "tt.atomic_store"}
CHECKS = frozenset({"tt.assert", "llvm.intr.assume"})
_PURE = frozenset({"tt.splat", "tt.broadcast", "tt.expand_dims", "tt.get_num_programs"})
_ARITHMETIC = ("arith.", "tt.mulhiui", "tt.reshape", "tt.trans", *_PURE)

Node = Op | tuple[str, str]
"""An operation, or a function's name and an SSA name. Namesakes in sibling regions are merged."""


class Depth(Enum):
    """How much of a kernel a replay runs."""

    WRITES = "the addresses that it writes"
    ACCESSES = "every address"
    VALUES = "everything"


def _control_operands(op: Op) -> tuple[str, ...]:
    """The operands without which an operation cannot run at all."""
    if op.name in ("tt.call", "scf.while", "scf.yield", "tt.return", "cf.br"):
        return ()
    if op.name in ("scf.if", "scf.condition", "cf.cond_br"):
        return op.operands[:1]
    if op.name == "scf.for":
        return op.operands[:3]
    if op.name in WRITES:
        value = 3 if op.name == "tt.descriptor_scatter" else 1
        return op.operands[:value] + op.operands[value + 1 :]
    return op.operands


class Dependencies:
    def __init__(self, module: Module) -> None:
        self.module = module
        self._needs: dict[Node, list[Node]] = defaultdict(list)
        self.home: dict[Op, str] = {}
        for name, body in module.functions.items():
            self._region(name, body, (name, "entry"))
        self.synchronises = any(
            op.attributes.get("isVolatile") or op.name in ("tt.atomic_load", "tt.atomic_cas")
            for op in self.home
        ) or any(op.name in ATOMICS for op in self._useful() if isinstance(op, Op))
        """Whether programs may wait for each other, or use what an atomic returns."""

    def _useful(self) -> set[Node]:
        effects = (op for op in self.home if op.name in WRITES)
        return self.behind(
            node
            for op in effects
            for node in (*self._needs[op], *((self.home[op], name) for name in op.operands))
        )

    def _region(self, function: str, region: Region, owner: Node) -> None:
        def flow(targets: Iterable[str], sources: Iterable[str], source_in: str = function) -> None:
            for target, source in zip(targets, sources, strict=True):
                self._needs[function, target].append((source_in, source))

        blocks = {block.label: block for block in region}
        for op in (op for block in region for op in block.ops):
            self.home[op] = function
            self._needs[op] += [owner, *((function, name) for name in _control_operands(op))]
            for result in op.results:
                self._needs[function, result].append(op)
            for inner in op.regions:
                self._region(function, inner, op)
            ends = [inner[0].ops[-1] for inner in op.regions if inner]
            if op.name.startswith("cf."):
                self._needs[owner].append(op)
                for label, passed in zip(op.successors, branch_operands(op), strict=True):
                    flow(blocks[label].arguments, passed)
            elif op.name == "scf.if":
                for end in ends:
                    flow(op.results, end.operands)
            elif op.name == "scf.for":
                for sources in (op.operands[3:], ends[0].operands):
                    flow(op.results, sources)
                    flow(op.regions[0][0].arguments[1:], sources)
            elif op.name == "scf.while":
                self._needs[op].append(ends[0])
                flow(op.regions[0][0].arguments, op.operands)
                flow(op.regions[0][0].arguments, ends[1].operands)
                flow(op.regions[1][0].arguments, ends[0].operands[1:])
                flow(op.results, ends[0].operands[1:])
            elif op.name == "tt.call":
                callee = op.attributes["callee"]
                body = self.module.functions[callee]
                self._needs[callee, "entry"].append(op)
                for parameter, operand in zip(body[0].arguments, op.operands, strict=True):
                    self._needs[callee, parameter].append((function, operand))
                for end in (end for end in walk(body) if end.name == "tt.return"):
                    flow(op.results, end.operands, callee)
            else:
                self._needs[op] += [inner for body in op.regions for inner in walk(body)]

    def hashing(self, least: int) -> frozenset[Op]:
        """The arithmetic that follows from an xor, or from an odd constant factor this large."""
        users: dict[Node, list[Node]] = defaultdict(list)
        for node, needed in self._needs.items():
            if not isinstance(node, Op) or node.name.startswith(_ARITHMETIC):
                for other in needed:
                    users[other].append(node)
        work: list[Node] = []
        for op in self.home:
            number = op.attributes.get("value") if op.name == "arith.constant" else None
            if isinstance(number, int) and number % 2 and abs(number) >= least:
                direct = users[self.home[op], op.results[0]]
                work += [x for x in direct if isinstance(x, Op) and x.name == "arith.muli"]
            elif op.name == "arith.xori" and op.result_types[0].bits > 1:
                work.append(op)
        seen = set(work)
        for node in work:
            new = [user for user in users[node] if user not in seen]
            seen.update(new)
            work += new
        return frozenset(node for node in seen if isinstance(node, Op))

    def after(self, roots: Iterable[Node]) -> set[Node]:
        """The roots, and everything that depends on them."""
        users: dict[Node, list[Node]] = defaultdict(list)
        for node, needed in self._needs.items():
            for other in needed:
                users[other].append(node)
        return _reached(users, roots)

    def behind(self, roots: Iterable[Node]) -> set[Node]:
        """The roots, and everything that they depend on."""
        return _reached(self._needs, roots)


def _reached(edges: dict[Node, list[Node]], roots: Iterable[Node]) -> set[Node]:
    seen: set[Node] = set()
    stack = list(roots)
    while stack:
        node = stack.pop()
        if node not in seen:
            seen.add(node)
            stack += edges.get(node, ())
    return seen


def branch_operands(op: Op) -> tuple[tuple[str, ...], ...]:
    """What a branch passes to each of its successors."""
    if op.name == "cf.br":
        return (op.operands,)
    taken = 1 + op.attributes["operandSegmentSizes"][1]
    return op.operands[1:taken], op.operands[taken:]


@cache
def dependencies(module: Module) -> Dependencies:
    return Dependencies(module)


@cache
def hashes(module: Module) -> tuple[frozenset[Op], frozenset[Op]]:
    """The operations that surely wrap on purpose, and those that may: a factor may be a stride."""
    return dependencies(module).hashing(2**28), dependencies(module).hashing(2**20)


@cache
def kept(module: Module, depth: Depth) -> set[Node] | None:
    """The operations that a replay of this depth runs, or None for all."""
    if depth is Depth.VALUES:
        return None
    wanted = WRITES if depth is Depth.WRITES else WRITES | LOADS | CHECKS
    graph = dependencies(module)
    return graph.behind(op for op in graph.home if op.name in wanted)


@cache
def strides_of(module: Module, loop: Op) -> dict[int, Op] | None:
    """The additions by which a `for` moves each carried value that an address needs.

    None unless each adds the same amount every time, so that iterations can be passed over.
    """
    graph, needed = dependencies(module), kept(module, Depth.ACCESSES) or set()
    body, home = loop.regions[0][0], graph.home[loop]
    makers = {name: op for op in body.ops for name in op.results}

    def is_steady(name: str) -> bool:
        op = makers.get(name)
        if op is None:
            return name not in body.arguments
        pure = op.name.startswith("arith.") or op.name in _PURE
        return pure and all(map(is_steady, op.operands))

    moves = {}
    carried = zip(body.arguments[1:], loop.results, body.ops[-1].operands, strict=True)
    for n, (name, result, after) in enumerate(carried):
        if (home, name) in needed or (home, result) in needed:
            op = makers.get(after)
            if op is None or op.name not in ("arith.addi", "tt.addptr") or op.operands[0] != name:
                return None
            if not is_steady(op.operands[1]):
                return None
            moves[n] = op
    return moves


@cache
def loop_state(module: Module, loop: Op) -> tuple[tuple[int, ...], frozenset[Op]]:
    """The carried values that decide when a `while` ends, and the reads of memory that do."""
    graph = dependencies(module)
    nodes = graph.behind([loop.regions[0][0].ops[-1]])
    names = loop.regions[0][0].arguments
    carried = tuple(n for n, name in enumerate(names) if (graph.home[loop], name) in nodes)
    return carried, frozenset(n for n in nodes if isinstance(n, Op) and n.name in LOADS | ATOMICS)
