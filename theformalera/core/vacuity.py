"""Whether there is anything to prove: some launch that the hypotheses admit, and a value."""

from __future__ import annotations

import itertools
from functools import partial

from theformalera.core.program.model import Program
from theformalera.core.program.strides import nesting
from theformalera.core.program.tensors import Tensor
from theformalera.core.solver.context import Context
from theformalera.core.solver.models import Answer, solve
from theformalera.core.terms import ints
from theformalera.core.terms.core import Index, Sort, Term, fresh
from theformalera.core.terms.logic import TRUE, not_
from theformalera.core.terms.rewrite import defining, substitute, substitution
from theformalera.core.torch.trace import Traced

_MOST_INSTANCES = 8


def is_inhabited(program: Program) -> bool | None:
    """Whether some launch meets all the program's hypotheses. None if the solver cannot tell."""
    constrained = {pattern.data for axiom in program.axioms for pattern in axiom.patterns}
    entries = [
        tensor.at(index)
        for tensor in program.tensors.values()
        if tensor.name in constrained
        for index in itertools.islice(
            itertools.product((ints.ZERO, ints.ONE), repeat=len(tensor.shape)), 4
        )
    ]
    if any(entry.lo > entry.hi for entry in entries) or any(
        d.lo > d.hi for d in program.dims.values()
    ):
        return False
    assumed = frozenset().union(*(fact.free for fact in program.facts))
    buffers = [b for launch in program.launches for b in launch.buffers if b.free]
    # A stride that is a variable of its own, and that nothing is assumed of, can always nest.
    tied = [
        b
        for b in buffers
        if any(b.strides[d].op != "var" or b.strides[d] in assumed for d in b.free)
    ]
    facts = [*program.facts, *map(nesting, tied)]
    if not (facts or entries) or _admits_the_least(program, facts):
        return True
    answer = solve(facts, program.axioms, watch=entries)
    return None if answer is Answer.UNKNOWN else answer is not Answer.UNSAT


def _admits_the_least(program: Program, facts: list[Term]) -> bool:
    """Whether the hypotheses hold with each variable at its least, and each table counting up.

    Every axiom is tried at every entry, so the tables that axioms are about must then be tiny.
    """
    tensors = {name: t for name, t in program.tensors.items() if t.sort is Sort.INT}
    sizes = (size for tensor in tensors.values() for size in tensor.shape)
    free = frozenset().union(*(t.free for t in (*facts, *sizes, *(a.body for a in program.axioms))))
    least = {v: ints.const(int(v.lo)) for v in free if v.sort is Sort.INT and v.lo > -ints.INF}
    counting = defining({name: partial(_counting, tensor) for name, tensor in tensors.items()})
    at_least = substitution(least)
    if any(counting(at_least(fact)) is not TRUE for fact in facts):
        return False
    for axiom in program.axioms:
        if any(pattern.data not in tensors for pattern in axiom.patterns):
            return False
        variables = [v for pattern in axiom.patterns for v in pattern.args]
        extents = [at_least(n) for p in axiom.patterns for n in tensors[p.data].shape]
        if ints.product(extents).hi > _MOST_INSTANCES or any(n.op != "const" for n in extents):
            return False
        for index in itertools.product(*(map(ints.const, range(n.data)) for n in extents)):
            point = least | dict(zip(variables, index, strict=True))
            if counting(substitute(axiom.body, point)) is not TRUE:
                return False
    return True


def _counting(tensor: Tensor, index: Index) -> Term:
    entry = tensor.at(index)
    return ints.minimum(ints.maximum(index[0] if index else 0, int(entry.lo)), int(entry.hi))


def undefined_outputs(program: Program, traced: Traced) -> dict[str, bool]:
    """The outputs in which the spec may be NaN, and for each whether it always is."""
    context, found = Context(program.facts, program.axioms), {}
    for name, formula in traced.outputs.items():
        tensor = program.tensors[name]
        index = tuple(fresh("element") for _ in tensor.shape)
        nan, inside = formula(index).nan, context.assume(tensor.has(index))
        if not inside.proves(not_(nan), hard=True):
            found[name] = inside.proves(nan)
    return found
