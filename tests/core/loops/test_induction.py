"""The checker accepts a true proposal, and refuses each false one whoever makes it."""

import pytest
from term_support import entry

from theformalera.core.loops.closing import summarise
from theformalera.core.loops.induction import (
    Counted,
    Extreme,
    Latched,
    LogSummed,
    Recorded,
    Replaced,
    Summed,
    accepted,
)
from theformalera.core.loops.summary import State
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints, logic, reals
from theformalera.core.terms import values as v
from theformalera.core.terms.core import var
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Tile
from theformalera.guess.recurrences import propose

K = var("k", 0, 20)
X, Z = entry("x", K), entry("z", K)
NOUGHT, NONE, ODD = v.real(0), Value(ints.const(-1)), logic.eq(K % 2, 1)
HALF = reals.div(reals.ONE, reals.const(2))


def accepts(initial, step, make):
    """Whether the last state follows the proposal, once the others have been solved."""
    states, answers = [State(Tile(value)) for value in initial], []

    def only(summary, carried):
        if carried.symbol is states[-1].current.value.term:
            answers.append(accepted(summary, carried, make(summary, carried)) is not None)
        return propose(summary, carried)

    summarise(Context(), (K,), states, step(*(state.current.value for state in states)), only)
    (answer,) = answers
    return answer


def argmax(position):
    return lambda peak, at: [v.maximum(peak, X), v.select(v.less(peak, X), Value(position), at)]


def recorded(summary, carried):
    happens, new, _ = carried.after.args
    return Recorded(happens, new, next(iter(summary.accepted)))


def log_add(s):
    return [v.log(v.add(v.exp(s), v.exp(X)))]


CASES = {
    "count": ([NONE], lambda s: [Value(s.term + K)], Counted(K), Counted(K + 1)),
    "count of itself": (
        [NONE],
        lambda s: [Value(s.term * 2)],
        None,
        lambda summary, carried: Counted(carried.symbol),
    ),
    "latch": (
        [Value(logic.FALSE)],
        lambda s: [v.either(s, Value(ODD))],
        Latched(ODD, sets=True),
        Latched(ODD, sets=False),
    ),
    "replacement": (
        [NONE],
        lambda s: [v.select(Value(ODD), Value(K), s)],
        Replaced(ODD, K),
        Replaced(logic.TRUE, K),
    ),
    "a real replaced twice": (
        [NOUGHT],
        lambda s: [v.select(Value(ODD), X, s)],
        None,
        Replaced(ODD, X.term),
    ),
    "maximum": (
        [v.MINUS_INF],
        lambda s: [v.maximum(s, X)],
        Extreme(1, logic.TRUE, X.term, False),
        Extreme(1, logic.TRUE, Z.term, False),
    ),
    "sum": ([NOUGHT], lambda s: [v.add(s, X)], Summed(), Summed(reals.of_int(K + 1))),
    "decay": ([NOUGHT], lambda s: [v.add(v.mul(s, Z), X)], None, Summed()),
    "a weight with a pole": (
        [NOUGHT],
        lambda s: [v.add(s, X)],
        None,
        Summed(reals.div(reals.ONE, entry("z", ints.ZERO).term)),
    ),
    "log-sum": ([NOUGHT], log_add, LogSummed(reals.ONE), LogSummed(HALF)),
    "rising positions": ([v.MINUS_INF, NONE], argmax(K), recorded, None),
    "falling positions": ([v.MINUS_INF, NONE], argmax(20 - K), None, recorded),
}


@pytest.mark.parametrize("name", CASES)
def test_only_a_true_proposal_is_accepted(name):
    initial, step, true, false = CASES[name]
    for proposal, wanted in ((true, True), (false, False)):
        if proposal is not None:
            make = proposal if callable(proposal) else lambda *_, given=proposal: given
            assert accepts(initial, step, make) is wanted
