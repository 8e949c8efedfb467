"""The normal form, the equality test and loop summaries keep a term's value."""

import numpy as np
import pytest
from term_support import EVERY, FUNCTIONS, VARIABLES, Draw, at, close, entry

from theformalera.core.algebra.equality import equal
from theformalera.core.algebra.normal import is_total, tidy
from theformalera.core.algebra.polynomials import TooLarge
from theformalera.core.loops.closing import summarise
from theformalera.core.loops.summary import Prefix, State
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints, logic, rewrite
from theformalera.core.terms import values as v
from theformalera.core.terms.core import fresh, subterms, var
from theformalera.core.terms.evaluate import evaluate_value
from theformalera.core.terms.rewrite import opened, replacing, rewriter
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Tile
from theformalera.guess.recurrences import propose

SEEDS = range(3)
A, B, C, D = VARIABLES
SOME = {name: column[::59] for name, column in EVERY.items()}


def _in_a_box(term):
    """The evaluator needs plain bounds on a sum's variables, which a normal form may lack."""
    if term.op != "sum":
        return term
    variables, (guard, body) = opened(term)
    box = (logic.below(variable + 90, 180) for variable in variables)
    return rewrite.close("sum", variables, (logic.all_of(guard, *box), body))


def keeps_its_value(value):
    """False if the normal form is too large to have."""
    try:
        normal = rewriter(_in_a_box, lambda term: term.height > 0)(tidy(Context(), value.term))
    except TooLarge:
        return False
    usable = ~at(value.unusable, SOME)
    assert close(at(normal, SOME)[usable], at(value.term, SOME)[usable]), (value.term, normal)
    return True


@pytest.mark.parametrize("seed", SEEDS)
def test_the_normal_form_of_an_expression(seed):
    draw = Draw(seed)
    assert sum(keeps_its_value(draw.real(4)[0]) for _ in range(120)) > 100


@pytest.mark.parametrize("seed", SEEDS)
def test_a_clamp_is_dropped_only_from_a_variance(seed):
    draw, dropped = Draw(seed), 0
    for _ in range(60):
        count, other = (draw.choice((C, C, C, C + 1, B + 1)) for _ in range(2))
        name = draw.choice("xxxz")
        total = v.reduce("sum", C, lambda j: entry("x", j + A))
        squares = v.reduce("sum", count, lambda j, name=name: v.power(entry(name, j + A), 2))
        mean, power = (v.div(part, v.to_real(Value(other))) for part in (total, squares))
        spread = v.sub(power, v.mul(v.real(draw.choice((1, 1, 2))), v.mul(mean, mean)))
        shifted = v.add(spread, v.real(draw.choice((0, 0, 1, -1))))
        clamped = draw.choice((v.maximum, v.minimum))(shifted, v.real(0))
        assert keeps_its_value(clamped)
        dropped += all(t.op != "larger" for t in subterms(tidy(Context(), clamped.term)))
    assert 3 < dropped < 40


def blocked_sum(draw):
    """A sum over blocks and lanes as a kernel makes it, with steps that may overlap or skip."""
    block, lane, width = fresh("k"), fresh("i"), draw.choice((2, 3, 4))
    index = block * draw.choice((width, width, width - 1, width + 1, C)) + lane
    index += draw.choice((0, 0, D))
    masks = (logic.lt(index, B), logic.le(A, index), logic.ne(index, C), logic.eq(index % 2, 0))
    place = draw.choice((index, index, B - 1 - index, 2 * index, index // 2, index % C, lane))
    x, steady = entry("x", place), entry("z", A)
    body = draw.choice(
        (
            x,
            v.real(1),
            v.mul(x, entry("z", index)),
            v.div(x, steady),
            v.exp(v.sub(x, steady)),
            v.div(v.exp(x), v.reduce("sum", B, lambda j: v.exp(entry("x", j)))),
            v.select(v.less(x, steady), x, v.to_real(Value(index))),
        )
    )
    mask = logic.all_of(*draw.sample(masks, draw.randint(1, 2)))
    masked = v.select(Value(mask), body, draw.choice((v.real(0), v.real(0), steady)))
    blocks = draw.choice((ints.cdiv(B, width), B // width, C, A))
    inner = v.sum_over(lane, logic.below(lane, width), masked)
    return v.sum_over(block, logic.below(block, blocks), inner)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_normal_form_of_a_blocked_sum(seed):
    draw = Draw(seed)
    assert sum(keeps_its_value(blocked_sum(draw)) for _ in range(40)) > 30


@pytest.mark.parametrize("seed", SEEDS)
def test_a_blocked_sum_equals_the_plain_one_only_if_it_is(seed):
    draw, proved = Draw(seed), 0
    whole = v.reduce("sum", B + 1, lambda j: entry("x", j))
    for _ in range(20):
        slip = [draw.choice((0, 0, 0, 0, 0, 1, -1)) for _ in range(4)]
        block, lane = fresh("k"), fresh("i")
        index = block * (4 + slip[0]) + lane + slip[1]
        guard = logic.all_of(logic.below(lane, 4), logic.le(index, B + slip[2]))
        inner = v.combine("sum", lane, guard, entry("x", index))
        blocked = v.combine("sum", block, logic.below(block, (B + 4 + slip[3]) // 4), inner)
        if equal(Context(), blocked.term, whole.term):
            proved += 1
            for data in (lambda i: 1.5**i, lambda i: 1.5**-i, lambda i: (i == 4) + 1.0):
                got, wanted = (evaluate_value(x, SOME, {"x": data}) for x in (blocked, whole))
                assert close(got, wanted), slip
    assert proved


def online(states, x, rate):
    peak, total = states
    higher = v.maximum(peak, x)
    kept = v.mul(total, v.exp(v.mul(v.real(rate), v.sub(peak, higher))))
    return higher, v.add(kept, v.exp(v.sub(x, higher)))


def running_mean(states, x, k):
    count = v.add(states[0], v.real(1))
    return count, v.add(states[1], v.div(v.sub(x, states[1]), count))


def last_position(states, x, k):
    peak, best = states
    return v.maximum(peak, x), v.select(v.less(peak, x), Value(k), best)


NONE, NOUGHT = Value(ints.const(-1)), v.real(0)
LOOPS = {
    "sum": ([v.real(2)], lambda s, x, k: [v.add(s[0], x)]),
    "last": ([v.real(2)], lambda s, x, k: [x]),
    "maximum": ([v.MINUS_INF], lambda s, x, k: [v.maximum(s[0], x)]),
    "minimum": ([NOUGHT], lambda s, x, k: [v.minimum(x, s[0])]),
    "product": ([v.real(1)], lambda s, x, k: [v.mul(s[0], x)]),
    "decay": ([NOUGHT], lambda s, x, k: [v.add(v.mul(s[0], entry("z", k)), x)]),
    "undefined": ([NOUGHT], lambda s, x, k: [v.add(s[0], v.sqrt(x))]),
    "tally": ([NONE], lambda s, x, k: [v.strict(ints.add, s[0], v.to_int(v.less(x, NOUGHT)))]),
    "any": ([Value(logic.FALSE)], lambda s, x, k: [v.either(s[0], v.less(v.real(1), x))]),
    "online softmax": ([v.MINUS_INF, NOUGHT], lambda s, x, k: online(s, x, 1)),
    "wrong rate": ([v.MINUS_INF, NOUGHT], lambda s, x, k: online(s, x, 2)),
    "running mean": ([NOUGHT, NOUGHT], running_mean),
    "mean from -2": ([v.real(-2), v.real(1)], running_mean),
    "position": ([v.MINUS_INF, NONE], last_position),
}


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("name", LOOPS)
def test_a_summary_gives_what_the_loop_does(name, masked):
    initial, step = LOOPS[name]

    def advance(values, k):
        after = step(values, entry("x", k * C + A), k)
        active = Value(logic.ne(k, D) if masked else logic.TRUE)
        return [v.select(active, new, old) for new, old in zip(after, values, strict=True)]

    counter, states = var("k", 0, 20), [State(Tile(value)) for value in initial]
    nexts = advance([state.current.value for state in states], counter)
    summary = summarise(Context(), (counter,), states, nexts, propose)
    unrolled, compared = initial, 0
    for count in range(5):
        for closed, plain in zip(summary.at(Prefix.of(B)), unrolled, strict=True):
            points = SOME | {"b": np.asarray(count)}
            closed, unknown = without_unknowns(closed, points)
            got, wanted, sound = np.broadcast_arrays(
                *(evaluate_value(x, points, FUNCTIONS).astype(float) for x in (closed, plain)),
                ~at(closed.bad, points) & ~unknown,
            )
            assert close(got[sound], wanted[sound]), count
            compared += sound.sum() * (count > 1)
        unrolled = advance(unrolled, ints.const(count))
    assert compared or (masked and summary.lost)


def without_unknowns(value, points):
    """Where a summary does not know the value it has an opaque term, which has no evaluation."""
    opaque = [term for term in subterms(*value) if term.op == "opaque"]
    one, other = (value.map(replacing(dict.fromkeys(opaque, v.real(n).term))) for n in (77, 99))
    return one, at(one.term, points) != at(other.term, points)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_term_that_is_called_total_is_defined_everywhere(seed):
    draw, total = Draw(seed), 0
    for _ in range(200):
        value = draw.real(3)[0]
        partial = [t for t in subterms(value.term) if t.op in ("pow", "log")]
        if partial and is_total(value.term):
            total += 1
            for term in partial:
                x = at(term.args[0], SOME)
                exponent = -0.5 if term.op == "log" else term.data
                assert exponent > 0 or (x != 0).all(), term
                assert exponent == int(exponent) or (x >= 0).all(), term
    assert total > 3
