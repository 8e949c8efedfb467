"""The builds of a kernel that a launch may run: by its options, and its arguments' alignment."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from theformalera.core.hardware import ALIGNED, gpu
from theformalera.core.outcome import Inferred
from theformalera.core.program.steps import OPTIONS, Launch
from theformalera.core.solver.context import Context
from theformalera.core.terms.core import Term
from theformalera.core.terms.logic import FALSE, TRUE, all_of, any_of, eq, ne, not_
from theformalera.core.threads.graph import ATOMICS, Graph, Node, Variable
from theformalera.core.threads.lowering import ONE, Build
from theformalera.core.threads.ordering import may_be_pipelined, takes_stages
from theformalera.core.triton import compiler
from theformalera.errors import Unsupported

_MOST_ALIGNMENTS = 256
_COPIES = ("tt.splat", "tt.broadcast", "tt.expand_dims", "arith.extsi")

_Names = frozenset[str]
_Divisors = tuple[tuple[str, int], ...]
_Sort = tuple[_Names, tuple[_Divisors | None, ...]]
"""The arguments that are 1, and what is known of each address."""


def _unknown() -> dict[str, tuple[int, ...]]:
    """What is tried for an option that is not known, with Triton's default first."""
    warps = tuple(n for n in (4, 8, 2, 1, 16, 32) if n <= gpu().most_warps)
    stages = tuple(dict.fromkeys((gpu().usual_stages, 1, 2, 3, 4)))
    return {"num_warps": warps, "num_stages": stages, "num_ctas": (1,)}


def _choices(given: Mapping[str, Any], graph: Graph, unknown: slice) -> list[Build]:
    def values(name: str) -> tuple[int, ...]:
        if name == "num_stages" and not _is_staged(graph):
            return _unknown()[name][:1]
        if name not in given:
            return _unknown()[name][unknown]
        listed = given[name] if isinstance(given[name], tuple) else (given[name],)
        return tuple(value or _unknown()[name][0] for value in listed)

    return [Build(w, s, c) for w, s, c in itertools.product(*map(values, OPTIONS))]


def expected(launch: Launch, graph: Graph) -> list[tuple[Build, ...]]:
    """Sets of options, of each of which some is used. One that is not known is at its default."""
    every = (tuple(_choices(given, graph, slice(1))) for given in launch.every_options)
    return list(dict.fromkeys(every))


def possible(launch: Launch, graph: Graph) -> list[Build]:
    """Every choice of options that the launch may have, the expected ones first."""
    every = (_choices(given, graph, slice(None)) for given in launch.every_options)
    return list(dict.fromkeys(itertools.chain(*expected(launch, graph), *every)))


def alignable(launch: Launch, graph: Graph) -> _Names:
    """The pointers of which Triton notes whether they are aligned."""
    noted = (p for p in launch.kernel.params if not p.do_not_specialize_on_alignment)
    names = (p.name for p in noted if not p.do_not_specialize and p.name in graph.parameters)
    return frozenset(name for name in names if graph.parameters[name].type.pointer)


def divisors(launch: Launch, name: str) -> dict[int, Term]:
    """What Triton may know of an integer argument, and when."""
    value = compiler.integer_arguments(launch)[name]
    is_constexpr = name in compiler.free_constexprs(launch)
    found, rest = {}, TRUE
    if is_constexpr or name in _may_specialise(launch):
        found[ONE], rest = eq(value, 1), ne(value, 1)
    rounds = (ALIGNED,) if name in compiler.may_be_round(launch) else ()
    for divisor in (ALIGNED, 8, 4, 2) if is_constexpr else rounds:
        found[divisor] = all_of(rest, eq(value % divisor, 0))
        rest = all_of(rest, ne(value % divisor, 0))
    return found | {1: rest}


_may_specialise = cache(compiler.may_specialise)


@dataclass(frozen=True)
class _Address:
    """Which arguments have a say in one access's layout."""

    inputs: _Names
    spoilers: _Names
    """Those of which any, by having no known divisor, leaves the address with none."""


def _behind(values: Sequence[Variable]) -> set[Variable]:
    """What these are computed from, short of loads."""
    found, stack = set(values), list(values)
    while stack:
        value = stack.pop()
        node = value.maker
        plain = node is not None and not value.sources and node.name != "tt.load"
        ahead = {*value.sources, *(node.operands if node and plain else ())}
        stack += ahead - found
        found |= ahead
    return found


def _is_bare(value: Variable) -> bool:
    """Whether Triton knows no divisor of it in any build."""
    node = value.maker
    if node is None or value.sources or "tt.divisibility" in node.op.attributes:
        return False
    if node.name in _COPIES:
        return _is_bare(node.operands[0])
    return node.name in ("tt.get_program_id", "tt.load")


def _spoilers(value: Variable) -> set[Variable]:
    node = value.maker
    if node is None or value.sources:
        return set() if value.sources else {value}
    if "tt.divisibility" in node.op.attributes:
        return set()
    if node.name in (*_COPIES, "tt.addptr", "arith.addi"):
        return set().union(*map(_spoilers, node.operands))
    if node.name == "arith.muli" and not value.type.shape:
        pairs = itertools.permutations(node.operands)
        return set().union(*(_spoilers(x) for x, other in pairs if _is_bare(other)))
    return set()


class Alignments:
    """Sorts the ways in which Triton specialises a launch by what can change a layout."""

    def __init__(self, launch: Launch, graph: Graph, context: Context) -> None:
        self.launch, self.graph, self.context = launch, graph, context
        self._pointers = alignable(launch, graph)
        self._integers = compiler.integer_arguments(launch).keys() & graph.parameters.keys()
        accesses = (n for n in graph.nodes if n.name in ("tt.load", "tt.store", *ATOMICS))
        self._addresses = {node: self._address(node) for node in accesses}
        steering = (n for n in graph.nodes if n.name in ("scf.if", "scf.for", "cf.cond_br"))
        self._steering = self._named(_behind([x for node in steering for x in node.operands]))
        self._found: dict[tuple[tuple[Node, ...], bool], dict[_Divisors, Term]] = {}

    def _named(self, values: set[Variable]) -> _Names:
        return frozenset(name for name, x in self.graph.parameters.items() if x in values)

    def _address(self, node: Node) -> _Address:
        # A load is pipelined only in pieces of some size, which its mask must not cut.
        masks = node.name == "tt.load" and any(map(may_be_pipelined, node.loops))
        inputs = _behind(node.operands[: 1 + masks])
        return _Address(self._named(inputs), self._named(_spoilers(node.operands[0])))

    def _scales(self, node: Node) -> _Names:
        """The arguments that may make a tile contiguous by being 1."""
        makers = (value.maker for value in _behind(node.operands[:1]) if value.type.shape)
        products = (m for m in makers if m and m.name.startswith(("arith.mul", "arith.div")))
        return self._named(_behind([x for product in products for x in product.operands]))

    def _wide(self, build: Build) -> tuple[Node, ...]:
        """A tile with at most a lane for each thread has one layout, however it is aligned."""
        most = build.threads // build.num_ctas
        return tuple(node for node in self._addresses if math.prod(node.shape) > most)

    def pointers(self, build: Build) -> _Names:
        """Those whose alignment matters."""
        used = (self._addresses[node].inputs for node in self._wide(build))
        return self._pointers & frozenset().union(*used)

    def builds(self, build: Build, aligned: bool) -> Iterator[tuple[Build, Term]]:
        """One build of each sort, and when its sort runs. If `aligned`, all pointers are."""
        key = self._wide(build), aligned
        if key not in self._found:
            self._found[key] = self._sorts(*key)
        return ((replace(build, divisors=d), when) for d, when in self._found[key].items())

    def _choices(self, name: str, aligned: bool) -> Mapping[int, Term]:
        if name in self._pointers:
            return {ALIGNED: TRUE} if aligned else {ALIGNED: TRUE, 1: TRUE}
        found = divisors(self.launch, name).items()
        return {n: when for n, when in found if not self.context.proves(not_(when))}

    def _sorts(self, wide: tuple[Node, ...], aligned: bool) -> dict[_Divisors, Term]:
        addresses = list(dict.fromkeys(self._addresses[node] for node in wide))
        ordered = (
            n for n in self._addresses if n in wide or math.prod(n.shape) > max(n.shape or [1])
        )
        folding = self._steering.union(*map(self._scales, ordered))
        names = folding.union(*(address.inputs for address in addresses))
        sorts: dict[_Sort, tuple[_Divisors, Term]] = {
            (frozenset(), ((),) * len(addresses)): ((), TRUE)
        }
        for name in sorted(names & (self._pointers | self._integers)):
            before, sorts = sorts, {}
            for ((ones, known), (chosen, when)), (divisor, now) in itertools.product(
                before.items(), self._choices(name, aligned).items()
            ):
                divisor = 1 if divisor == ONE and name not in folding else divisor
                sort = (
                    ones | {name} if divisor == ONE else ones,
                    tuple(map(partial(_knowing, name, divisor), addresses, known)),
                )
                example, otherwise = sorts.get(sort, ((*chosen, (name, divisor)), FALSE))
                sorts[sort] = example, any_of(otherwise, all_of(when, now))
            if len(sorts) > _MOST_ALIGNMENTS:
                raise Unsupported(f"a launch with over {_MOST_ALIGNMENTS} alignments that matter")
        return {d: when for d, when in sorts.values() if not self.context.proves(not_(when))}


def _knowing(
    name: str, divisor: int, address: _Address, known: _Divisors | None
) -> _Divisors | None:
    """What decides an address's divisor, given one more argument's. None if it has none."""
    if known is None or (divisor == 1 and name in address.spoilers):
        return None
    return (*known, (name, divisor)) if name in address.inputs else known


def described(build: Build) -> str:
    """Its number of warps, and each other option that is not the default."""
    shown = (n for n in OPTIONS if n == "num_warps" or getattr(build, n) != _unknown()[n][0])
    return ", ".join(f"{name}={getattr(build, name)}" for name in shown)


def relied_on(step: int, launch: Launch, graph: Graph, names: Collection[str]) -> list[Inferred]:
    """What a proof that needed these options says of them, where it did not try every value."""
    found = []
    for name in (name for name in OPTIONS if name in names):
        values = tuple(sorted({getattr(build, name) for build in possible(launch, graph)}))
        free = _is_staged(graph) if name == "num_stages" else True
        if free and (name != "num_warps" or set(values) != set(_unknown()[name])):
            shown = " or ".join(map(str, values))
            text = f"{launch.kernel.fn.__name__} is launched with {name}={shown}"
            found.append(Inferred(text, TRUE, step, option=(name, values)))
    return found


def _is_staged(graph: Graph) -> bool:
    return any(takes_stages(node) for node in graph.nodes if node.name == "scf.for")
