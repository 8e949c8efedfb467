"""`while` loops that do not count to a bound, but only narrow some scalar integers."""

from __future__ import annotations

from collections.abc import Callable

from theformalera.core.execute.machine import Machine
from theformalera.core.loops.searches import Search
from theformalera.core.loops.summary import PROBED, is_settled
from theformalera.core.solver.context import Context
from theformalera.core.terms.core import Sort, Term, app, fresh, ordered
from theformalera.core.terms.logic import TRUE, all_of
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Operand, Tile, fits
from theformalera.core.triton.ir import Op
from theformalera.results import Reason

Test = Callable[[list[Operand]], tuple[Value, list[Operand]]]
Step = Callable[[list[Operand]], list[Operand]]

_REFUSAL = "a while loop that is neither a count towards a bound nor a search among integers"


def _free(terms: tuple[Term, ...]) -> frozenset[Term]:
    return frozenset().union(*(term.free for term in terms))


def search(
    machine: Machine, op: Op, initial: list[Operand], test: Test, step: Step
) -> list[Operand]:
    """Side conditions: the loop ends, writes nothing, and reads nothing that is written."""
    tiles = [x for x in initial if isinstance(x, Tile) and x.term.sort is Sort.INT]
    if len(tiles) < len(initial) or any(x.shape or x.base is not None for x in tiles):
        raise machine.unsupported(_REFUSAL)
    if machine.probing:
        return test([x.holding(Value(app(PROBED, (fresh("search"),), Sort.INT))) for x in tiles])[1]
    machine.ledger.has_loops = True
    bits = [kind.bits for kind in op.operand_types]
    variables = tuple(fresh("searched", -(2 ** (n - 1)), 2 ** (n - 1) - 1) for n in bits)
    current: list[Operand] = [x.holding(Value(v)) for x, v in zip(tiles, variables, strict=True)]

    def exact(operands: list[Operand]) -> tuple[Term, ...]:
        terms = []
        for x, n in zip(operands, bits, strict=True):
            assert isinstance(x, Tile)
            terms.append(machine.context.simplify(machine.sound(x.value, "a value of the search")))
            machine.require(fits(terms[-1], n), Reason.OVERFLOW, "a value of the search may wrap")
        return tuple(terms)

    def run(assumed: Term) -> Search:
        with machine.given(assumed):
            goes_on = machine.sound(test(current)[0], "the test of the while loop")
            with machine.given(goes_on):
                return Search(variables, first, goes_on, exact(step(current)))

    def invariants(loop: Search, context: Context) -> list[Term]:
        return loop.invariants(context, machine.memory.guesses.invariants(loop))

    # A probe guesses the ranges that the real run needs in order to locate its loads.
    first, accesses = exact(initial), len(machine.memory.accesses)
    machine.probing = True
    try:
        guessed = all_of(*filter(is_settled, invariants(run(TRUE), machine.context)))
    finally:
        machine.probing = False
    loop = run(guessed)

    terms = (guessed, loop.test, *loop.first, *loop.after)
    launch = _free((*machine.grid, *machine.integers.values(), machine.memory.context.formula))
    given = _free(terms) - launch - set(variables)
    facts = (f for f in machine.context.facts if is_settled(f) and f.free <= launch | given)
    context = Context(facts, machine.context.axioms)
    invariant = all_of(*invariants(loop, context))
    settled = all(map(is_settled, terms)) and all(v.sort is Sort.INT for v in given)
    confirmed = settled and context.assume(invariant).proves(guessed)
    if len(machine.memory.accesses) > accesses or not confirmed:
        raise machine.unsupported(_REFUSAL)
    if not loop.ends(context, invariant):
        raise machine.unsupported("a while loop that may never end")
    results, axioms = loop.results(context, invariant, tuple(ordered(given)))
    machine.context.define(axioms)
    return test([x.holding(Value(result)) for x, result in zip(tiles, results, strict=True)])[1]
