"""A launch's dataflow, with calls inlined and each value beside the term that the proof has."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from theformalera import dtypes
from theformalera.core.execute.effects import Effects
from theformalera.core.execute.ops.floats import libdevice_name
from theformalera.core.execute.ops.shapes import reshaped
from theformalera.core.execute.visits import Run, Scope, Visit
from theformalera.core.floats.functions import FUNCTIONS
from theformalera.core.program.tensors import Buffer
from theformalera.core.terms import ints, values
from theformalera.core.terms.core import Index, Term
from theformalera.core.terms.logic import FALSE, eq
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Operand, Tile, flatten
from theformalera.core.triton.ir import DESCENDING, Op, Type

_KINDS = {
    **{f"arith.{kind}f": kind for kind in ("add", "sub", "mul", "div", "neg")},
    **{f"arith.{kind}{end}": kind for kind in ("max", "min") for end in ("numf", "imumf")},
    **{f"math.{kind}": kind for kind in (*FUNCTIONS, "fma")},
    **dict.fromkeys(("arith.extf", "arith.truncf", "tt.fp_to_fp"), "convert"),
    **dict.fromkeys(("arith.sitofp", "arith.uitofp"), "to_float"),
    **dict.fromkeys(("arith.fptosi", "arith.fptoui"), "to_int"),
    **dict.fromkeys(("tt.splat", "tt.broadcast", "tt.expand_dims", "tt.trans"), "move"),
    **dict.fromkeys(("tt.reshape", "ttg.convert_layout", "gluon.set_auto_layout"), "move"),
    **dict.fromkeys(("tt.unsplat", "tt.split", "tt.join", "tt.cat"), "shuffle"),
    "math.absf": "abs",
    "tt.precise_divf": "div",
    "tt.precise_sqrt": "sqrt",
    "tt.dot": "dot",
    "arith.cmpf": "compare",
    "arith.select": "select",
    "arith.andi": "and",
}
_LIBDEVICE = {name: name for name in (*FUNCTIONS, "abs", "max", "min", "div", "pow")}
_LIBDEVICE |= {"divide": "div", "llrint": "to_int", "llround": "to_int"}
_ATTRIBUTES = ("value", "predicate", "axis", "order", "symbol")
_RELATIONS = ("==", ">", ">=", "<", "<=", "!=", "never")
_STORES = ("tt.store", "tt.atomic_rmw", "tt.descriptor_store", "tt.descriptor_reduce")
_CHOOSING = {"arith.select", "tt.call", *(n for n, k in _KINDS.items() if k in ("max", "min"))}
POINTWISE = frozenset(
    {*_KINDS.values(), *_LIBDEVICE.values()} - {"move", "shuffle", "dot", "and", "compare"}
)
"""The kinds whose lanes each depend on the same lane of their operands."""


@dataclass(eq=False)
class Node:
    """A value. Beside the kinds of `_KINDS` and `_LIBDEVICE` there are these:

    | Kind | Is | `data` |
    |---|---|---|
    | `const`, `argument` | a leaf | the number; the parameter's name |
    | `read` | what memory holds, the operands being stored before | the buffers |
    | `shuffle` | in each lane, some lane of an operand | |
    | `join` | one of the operands, as a branch decides | a number for the branch |
    | `reduce_sum`, `reduce_max`, `reduce_min` | its operand, combined | the axis |
    | `scan_sum` | a running sum | the axis |
    | `state` | carried by a loop; its operands are its first and next values | the body's scope |
    | `result` | a state, after its loop | |
    | `other` | anything else | what it is |
    """

    number: int
    kind: str
    operands: tuple[Node, ...]
    type: Type
    value: Value
    scope: Scope
    data: Any = None
    op: Op | None = None
    users: list[Node] = field(default_factory=list)

    @cached_property
    def dtype(self) -> str:
        """Its float type, or nothing."""
        is_float = self.type.is_float and self.type.block is None
        return dtypes.OF_IR.get(self.type.element, "") if is_float else ""

    @property
    def is_bits(self) -> bool:
        """Whether it is a float's bits, as an integer."""
        is_cast = self.op is not None and self.op.name.endswith(".bitcast")
        return is_cast and not self.dtype and bool(self.operands[0].dtype)

    @property
    def counter(self) -> Term:
        """Of a state: the number of its loop's iteration."""
        return self.data.counters[-1]

    def source(self, index: Index) -> Index:
        """Of a move: the operand's lane that this one shows."""
        assert self.op is not None
        shape, attributes = self.operands[0].type.shape, self.op.attributes
        if self.op.name == "tt.expand_dims":
            return index[: attributes["axis"]] + index[attributes["axis"] + 1 :]
        if self.op.name == "tt.reshape":
            return reshaped(index, self.type.shape, shape)
        if self.op.name == "tt.trans":
            return tuple(index[attributes["order"].index(axis)] for axis in range(len(shape)))
        return tuple(ints.ZERO if size == 1 else i for i, size in zip(index, shape, strict=False))


@dataclass(frozen=True, eq=False)
class Store:
    node: Node
    mask: Node | None
    buffers: tuple[Buffer, ...]
    scope: Scope
    adds: bool


class Graph:
    """`nodes` has each value after those that it is made from, but for a state's next value."""

    def __init__(self, effects: Effects) -> None:
        self.effects, self.nodes = effects, list[Node]()
        self.stores: list[Store] = []
        self.steering: list[tuple[Node, Scope]] = []
        """The addresses, masks, conditions of branches and bounds of loops."""
        self.made_by: dict[Op, list[Node]] = {}
        self._known: dict[Any, Node] = {}
        self._carried: list[Node] = []
        entry = effects.run.passes[0]
        given = zip(effects.module.parameters, entry.block.types, entry.arguments, strict=True)
        nodes = [self._node("argument", (), kind, x, entry.scope, name) for name, kind, x in given]
        self._walk(effects.run, nodes, {})
        for read in self._carried:
            if any(self._feeds(store, read) for store in self.stores):
                read.kind, read.data = "other", "a value that a loop keeps in memory"
        for node in self.nodes:
            for operand in node.operands:
                operand.users.append(node)

    def spread(
        self, sources: Iterable[Node], passes: Callable[[Node, Node], bool] = lambda a, b: True
    ) -> dict[Node, Node]:
        """Each node that the sources reach, with one that does. `passes(operand, user)` may bar."""
        reached = {source: source for source in sources}
        work = list(reached)
        for node in work:
            for user in node.users:
                if user not in reached and passes(node, user):
                    reached[user] = reached[node]
                    work.append(user)
        return reached

    @staticmethod
    def _feeds(store: Store, read: Node) -> bool:
        looped = read.scope.counters[-1] in store.scope.counters
        return looped and read.kind == "read" and not set(store.buffers).isdisjoint(read.data)

    def _node(
        self,
        kind: str,
        operands: Sequence[Node],
        type: Type,
        given: Operand | Value,
        scope: Scope,
        data: Any = None,
    ) -> Node:
        value = given if isinstance(given, Value) else flatten(given)[0].value
        self.nodes.append(Node(len(self.nodes), kind, tuple(operands), type, value, scope, data))
        return self.nodes[-1]

    def _walk(self, run: Run, arguments: Sequence[Node], names: dict[str, Node]) -> list[Node]:
        arrivals: dict[str | None, list[Sequence[Node]]] = {run.region[0].label: [arguments]}
        for block, scope, given, visits in run.passes:
            passed = self._joined(arrivals[block.label], given, scope)
            names.update(zip(block.arguments, passed, strict=True))
            for visit in visits:
                results = self._visit(visit, [names[name] for name in visit.op.operands], names)
                names.update(zip(visit.op.results, results, strict=True))
            last = block.ops[-1]
            operands = [names[name] for name in last.operands]
            ways: Iterable[list[Node]] = [operands]
            if last.name == "cf.cond_br":
                split = 1 + last.attributes["operandSegmentSizes"][1]
                self.steering.append((operands[0], scope))
                ways = (operands[1:split], operands[split:])
            for label, way in zip(last.successors or (None,), ways, strict=True):
                arrivals.setdefault(label, []).append(way)
        return self._joined(arrivals[None], run.results, run.passes[0].scope)

    def _joined(
        self, ways: Sequence[Sequence[Node]], given: Sequence[Operand], scope: Scope
    ) -> list[Node]:
        merge = len(self.nodes)
        return [
            nodes[0]
            if len(set(nodes)) == 1
            else self._node("join", nodes, nodes[0].type, x, scope, merge)
            for x, *nodes in zip(given, *ways, strict=True)
        ]

    def _visit(self, visit: Visit, operands: list[Node], names: dict[str, Node]) -> list[Node]:
        op, scope = visit.op, visit.scope
        if op.name == "tt.call" and DESCENDING not in op.attributes:
            return self._walk(visit.runs[-1], operands, {})
        if op.name == "scf.if":
            self.steering.append((operands[0], scope))
            ways = [self._walk(run, (), names) for run in visit.runs]
            return self._joined(ways, visit.results, scope) if op.results else []
        if op.name in ("scf.for", "scf.while"):
            return self._loop(visit, operands, names)
        if op.name in _STORES:
            self._store(visit, operands)
        results = [self._result(visit, n, operands) for n in range(len(op.results))]
        for node in results:
            node.op = node.op or op
            self.made_by.setdefault(op, []).append(node)
        return results

    def _loop(self, visit: Visit, operands: list[Node], names: dict[str, Node]) -> list[Node]:
        counted = visit.op.name == "scf.for"
        bounds, firsts = (operands[:3], operands[3:]) if counted else ([], operands)
        self.steering += [(bound, visit.scope) for bound in bounds]
        if visit.unrolled:
            for run in visit.runs[-visit.unrolled :]:
                _, scope, given, _ = run.passes[0]
                index = self._node("other", bounds, bounds[0].type, given[0], scope, "an index")
                firsts = self._walk(run, [index, *firsts], names)
            return firsts
        _, scope, given, _ = visit.runs[-1 if counted else -3].passes[0]
        states = [
            self._node("state", (first,), first.type, x, scope, scope)
            for first, x in zip(firsts, given[counted:], strict=True)
        ]
        if counted:
            index = self._node("other", bounds, bounds[0].type, given[0], scope, "an index")
            nexts = self._walk(visit.runs[-1], [index, *states], names)
        else:
            test, *passed = self._walk(visit.runs[-3], states, names)
            self.steering.append((test, visit.scope))
            nexts = self._walk(visit.runs[-2], passed, names)
        for state, following in zip(states, nexts, strict=True):
            state.operands += (following,)
        finals = visit.results if counted else visit.runs[-1].passes[0].arguments
        results = [
            self._node("result", (state,), state.type, x, visit.scope)
            for state, x in zip(states, finals, strict=True)
        ]
        return results if counted else self._walk(visit.runs[-1], results, names)[1:]

    def _buffers(self, pointer: Operand) -> tuple[Buffer, ...]:
        base = flatten(pointer)[0].base
        buffers = enumerate(self.effects.launch.buffers)
        return tuple(buffer for n, buffer in buffers if base is None or eq(base, n) is not FALSE)

    def _store(self, visit: Visit, operands: list[Node]) -> None:
        pointer, node, *rest = operands
        name = visit.op.name
        self.steering += [(x, visit.scope) for x in (pointer, *rest)]
        bits = node.op is not None and node.op.name == "tt.bitcast" and not node.dtype
        if bits and name == "tt.atomic_rmw" and pointer.op and pointer.op.name == "tt.bitcast":
            node = node.operands[0]  # Triton takes the maximum of floats on their bits.
        mask = rest[0] if rest and "descriptor" not in name else None
        adds = name == "tt.descriptor_reduce" or visit.op.attributes.get("atomic_rmw_op") in (4, 5)
        self.stores.append(Store(node, mask, self._buffers(visit.operands[0]), visit.scope, adds))

    def _load(self, visit: Visit, operands: list[Node], make: Callable[..., Node]) -> Node:
        buffers, plain = self._buffers(visit.operands[0]), isinstance(visit.operands[0], Tile)
        has_other = plain and len(operands) == 3
        self.steering += [(x, visit.scope) for x in operands[: 2 if plain else None]]
        stored = [s.node for s in self.stores if not set(s.buffers).isdisjoint(buffers)]
        if not self.effects.memory.sharing.totals.isdisjoint(buffers):
            stored.append(make("other", stored, "a total that programs share"))
        read = make("read", stored, buffers)
        accesses = self.effects.memory.accesses
        if visit.scope.counters and any(a.carried and a.buffer in buffers for a in accesses):
            self._carried.append(read)
        if has_other:
            return make("select", (operands[1], read, operands[2]))
        if read.dtype and (not plain or self.effects.memory.ledger.zeroed_loads):
            zero = self._node("const", (), read.type, values.real(0), visit.scope, 0.0)
            return make("shuffle", (read, zero))
        return read

    def _result(self, visit: Visit, n: int, operands: list[Node]) -> Node:
        op, type = visit.op, visit.op.result_types[n]

        def make(kind: str, inputs: Sequence[Node], data: Any = None) -> Node:
            return self._node(kind, inputs, type, visit.results[n], visit.scope, data)

        if op.name in ("tt.load", "tt.descriptor_load"):
            return self._load(visit, operands, make)
        if op.name == "tt.gather":
            self.steering.append((operands[1], visit.scope))
            return make("shuffle", operands[:1])
        if op.name in ("tt.reduce", "tt.scan") and (kind := _reduction(visit, n)):
            return make(kind, [operands[n]], op.attributes["axis"])
        if op.name == "tt.clampf":
            raised = values.maximum(operands[0].value, operands[1].value)
            return make(
                "min", (self._node("max", operands[:2], type, raised, visit.scope), operands[2])
            )
        kind, data = _kind(op)
        if kind == "select" and (extreme := _extreme(*operands)):
            return make(extreme, operands[1:])
        if kind in ("other", "shuffle") or op.name == "tt.reshape":
            return make(kind, operands, data)
        # Triton's front end computes a repeated expression again.
        attributes = tuple(str(op.attributes.get(name)) for name in _ATTRIBUTES)
        key = op.name, attributes, tuple(operands), type, visit.scope.context, visit.scope.counters
        if key not in self._known:
            self._known[key] = make(kind, operands, data)
        return self._known[key]


def _kind(op: Op) -> tuple[str, Any]:
    attributes = op.attributes
    if op.name == "tt.extern_elementwise":
        symbol = attributes["symbol"]
        # These err by a share of 1, which is too much near their zeros.
        name = None if "fast_log" in symbol or "fast_pow" in symbol else libdevice_name(op)
        return _LIBDEVICE.get(name or "", "other"), f"the function {symbol}"
    if DESCENDING in attributes:
        return "shuffle", None
    if op.name == "arith.constant" and op.result_types[0].is_float:
        return "const", float(attributes["value"])
    if op.name == "arith.cmpf":
        return "compare", _RELATIONS[min(attributes["predicate"] - 1, 13) % 7]
    if op.name == "tt.fp_to_fp" and attributes.get("rounding") == 0:
        return "other", "a cast that rounds towards zero"
    return _KINDS.get(op.name, "other"), f"the operation {op.name}"


def _extreme(condition: Node, a: Node, b: Node) -> str | None:
    """`a if a > b else b` is a maximum."""
    ordered = condition.kind == "compare" and condition.data[0] in "<>"
    if not ordered or a is b or condition.operands not in ((a, b), (b, a)):
        return None
    return "max" if (condition.operands[0] is a) == (condition.data[0] == ">") else "min"


def _float_operations(run: Run) -> Iterator[str]:
    for visit in (visit for part in run.passes for visit in part.visits):
        if any(kind.is_float for kind in visit.op.result_types) and visit.op.name != "tt.call":
            yield visit.op.name
        for inner in visit.runs:
            yield from _float_operations(inner)


def _reduction(visit: Visit, n: int) -> str | None:
    """Side condition: the combiner rounds once for each sum, and otherwise only chooses."""
    kind = visit.kinds[n] if visit.kinds and visit.op.result_types[n].is_float else None
    if kind not in ("sum", "max", "min") or None in visit.kinds:
        return None
    sums = [k for k, t in zip(visit.kinds, visit.op.result_types, strict=True) if t.is_float]
    work = [name for name in _float_operations(visit.runs[0]) if name not in _CHOOSING]
    if work != ["arith.addf"] * sums.count("sum"):
        return None
    if visit.op.name == "tt.scan":
        return "scan_sum" if kind == "sum" else "shuffle"
    return f"reduce_{kind}"
