"""Finds the range of each value of one launch."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from math import inf

from theformalera import dtypes
from theformalera.core.floats import functions, growth, inputs, ranges, shifts
from theformalera.core.floats.functions import EXPONENTIALS, FUNCTIONS
from theformalera.core.floats.graph import POINTWISE, Graph, Node
from theformalera.core.floats.lanes import Case, lane
from theformalera.core.floats.ranges import EMPTY, Range, Trouble, between, held, join, point
from theformalera.core.floats.uses import Test, Use, tests_of, uses
from theformalera.core.outcome import Hazard, HazardKind
from theformalera.core.terms import ints
from theformalera.core.terms.logic import FALSE, TRUE, any_of, implies, within
from theformalera.core.triton import constants
from theformalera.errors import Place

_DRIFTING = Range(exact=False)
"""An integer that the two runs may differ in. Other integers have the empty range."""
_WIDEN_AFTER, _GIVE_UP_AFTER = 3, 9
_IEEE, _TF32_DIGITS = 2, 11
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_PLAIN: dict[str, Callable[..., Range]] = {
    "neg": ranges.neg,
    "abs": ranges.absolute,
    "max": ranges.maximum,
    "min": ranges.minimum,
    **dict.fromkeys(("move", "shuffle", "join", "result"), join),
}
_ROUNDED: dict[str, Callable[..., Range]] = {
    "add": ranges.add,
    "sub": ranges.sub,
    "mul": ranges.mul,
    "fma": lambda a, b, c: ranges.add(ranges.mul(a, b), c),
    "convert": lambda a: a,
}


def blamed(
    compute: Callable[[], Range], given: list[Range], what: str, place: Place | None
) -> Range:
    """The range, with the hazard that explains it if it is lost or has overflowed."""
    earlier = next((x.blame for x in given if x.blame), None)
    overflow = earlier or Hazard(HazardKind.OVERFLOW, f"a value may overflow {what}", place)
    try:
        found = compute()
    except Trouble as trouble:
        own = trouble.kind and Hazard(trouble.kind, trouble.message, place)
        return ranges.lost(own or overflow)
    if found.overflows:
        return found._replace(blame=found.blame or overflow)
    return found._replace(blame=None, past=inf) if found.blame or found.past < inf else found


class Analysis:
    """`given` has the range of each argument, and of what each load finds at the launch."""

    def __init__(self, graph: Graph, given: Callable[[Node], Range], soft_masks: bool) -> None:
        self.graph, self._given, self._soft = graph, given, soft_masks
        self.uses = uses(graph)
        self._ranges: dict[Node, Range] = {}
        self._states: dict[Node, Range] = {}
        self._changes: Counter[Node] = Counter()
        self._shifted = graph.spread(n for n in graph.nodes if n.kind in shifts.PEAKS)
        self._weights = graph.spread(n for n in self._shifted if n.kind in EXPONENTIALS)
        self._unweighed: set[Node] = set()
        states = [node for node in self.uses if node.kind == "state"]
        while True:
            self._ranges.clear()
            for node in graph.nodes:
                if node in self.uses:
                    self.of(node)
            updates = {state: self._carried(state) for state in states}
            if all(found == self._states[state] for state, found in updates.items()):
                break
            self._states.update(updates)

    def of(self, node: Node) -> Range:
        found = self._ranges.get(node)
        if found is None:
            found = self._ranges[node] = self._computed(node)
        return found

    def _carried(self, state: Node) -> Range:
        """What a state is assumed to hold in the next round. If it is no more, that was true."""
        old, following = self._states[state], self.of(state.operands[1])
        new = join(old, following)
        grows = self._changes[state] and (new.lo < old.lo or new.hi > old.hi)
        if grows and not new.overflows:
            most = growth.largest(self.graph, state, self.of)
            if most <= dtypes.FORMATS[state.dtype].largest:
                lo = old.lo if new.lo == old.lo else min(0.0 if new.lo >= 0 else -most, old.lo)
                hi = old.hi if new.hi == old.hi else max(0.0 if new.hi <= 0 else most, old.hi)
                new = new._replace(lo=lo, hi=hi)
        if new != old:
            self._changes[state] += 1
            if self._changes[state] > _GIVE_UP_AFTER:
                message = "a value that a loop carries has no bound"
                return ranges.lost(Hazard(HazardKind.UNBOUNDED, message, state.scope.place))
            if self._changes[state] > _WIDEN_AFTER:
                new = new._replace(tiny=0.0) if new.tiny < old.tiny else new
                new = new._replace(grain=0.0) if new.grain < old.grain else new
        return new

    def _computed(self, node: Node) -> Range:
        if node.kind == "state":
            first = self.of(node.operands[0])
            self._states[node] = join(self._states.get(node, EMPTY), first)
            return self._states[node]
        if node.value.bad is TRUE:
            return EMPTY
        tests = self.uses.get(node, Use()).tests if node.kind in POINTWISE else frozenset()
        if node.kind == "select":
            return self._selected(node, tests)
        given = [self._tested(operand, tests) for operand in node.operands]
        if node.kind in ("read", "argument"):
            return join(self._given(node), *given)
        for x in given:
            if x.lost:
                return x
        compute = self._float if node.dtype else self._integer
        return blamed(lambda: compute(node, given), given, node.dtype, node.scope.place)

    def _tested(self, node: Node, tests: frozenset[Test]) -> Range:
        """The range in the lanes where these comparisons come out so."""
        found = self.of(node)
        for test, outcome in tests:
            if node in test.operands and test.data in _OPPOSITE and not self.of(test).lost:
                relation = test.data if outcome else _OPPOSITE[test.data]
                a, b = test.operands
                if a is not node:
                    relation = relation.translate(str.maketrans("<>", "><"))
                found = _restricted(found, relation, self.of(b if a is node else a))
        return found

    def _selected(self, node: Node, tests: frozenset[Test]) -> Range:
        condition, a, b = node.operands
        choice = self.of(condition)
        if choice.lost:
            return choice
        sides = [
            self._tested(side, tests.union(tests_of(condition, outcome)))
            for side, outcome, never in ((a, True, FALSE), (b, False, TRUE))
            if not (choice.exact and condition.value.term is never)
        ]
        found = join(*sides)
        if choice.exact or found.lost:
            return found._replace(rounds=False)
        # The floats may take the side that the reals do not, so each must be usable.
        context = self.case(node).context
        if not all(context.proves(implies(x.value.unusable, node.value.bad)) for x in (a, b)):
            message = "a comparison of rounded floats may select an infinity or NaN"
            return ranges.lost(Hazard(HazardKind.DOMAIN, message, node.scope.place))
        return found._replace(exact=False, tiny=0.0, rounds=False).within(found.lo, found.hi)

    def case(self, node: Node) -> Case:
        return Case(node.scope.context, self.of).assume(self.uses.get(node, Use()).condition)

    def _integer(self, node: Node, given: list[Range]) -> Range:
        if any(x.overflows for x in given):
            raise Trouble
        if node.kind == "to_int" and not given[0].empty:
            assert node.op is not None
            bits, unsigned = node.type.bits, node.op.name == "arith.fptoui"
            lo, hi = (0, 2**bits) if unsigned else (-(2 ** (bits - 1)), 2 ** (bits - 1))
            if not given[0].exact and not (lo - 1 < given[0].lo and given[0].hi < hi):
                raise Trouble(HazardKind.OVERFLOW, f"a float may not fit in {bits} bits")
        agree = all(x.exact for x in given)
        if node.kind == "compare" and not agree and not self._soft:
            agree = _compare_alike(node.operands, given) or _compare_alike(
                node.operands[::-1], given[::-1]
            )
        return EMPTY if agree else _DRIFTING

    def _float(self, node: Node, given: list[Range]) -> Range:
        found = self._rounded(node, given)
        if found.overflows or found.empty:
            return found
        # The rules about maxima look ahead in a loop, at values that rest on this looser range.
        self._ranges[node], known = found, len(self._ranges)
        tighter = self._tightened(node, found)
        while tighter is not found and len(self._ranges) > known:
            self._ranges.popitem()
        return tighter

    def _tightened(self, node: Node, found: Range) -> Range:
        if node.kind == "sub" and found.lo < 0 < found.hi:
            case, (a, b) = self.case(node), lane(node).operands
            error = case.fusing_error(lane(node))
            if b.node in self._shifted and shifts.is_shifted(case, a, b):
                return found.within(-inf, error)
            if a.node in self._shifted and shifts.is_shifted(case, b, a):
                return found.within(-error, inf)
        sums = node.kind in ("add", "reduce_sum", "result") and node in self._weights
        if sums and found.lo == 0 and found.tiny < 1 and node not in self._unweighed:
            if least := shifts.least_weight(self.case(node), lane(node)):
                return found._replace(tiny=max(least, found.tiny))
            self._unweighed.add(node)
        return found

    def _rounded(self, node: Node, given: list[Range]) -> Range:
        kind, dtype = node.kind, node.dtype
        if kind in _PLAIN:
            return _PLAIN[kind](*given)._replace(rounds=False)
        if kind == "const":
            return literal(node, node.data)
        if kind == "mul" and node.operands[0] is node.operands[1]:
            return held(ranges.square(given[0]), dtype)
        if kind == "convert" and dtype not in dtypes.FP8:
            source = node.operands[0].value
            if node.operands[0].kind == "const" and node.op and constants.is_bf16_literal(node.op):
                written = node.operands[0].data
                if (made := constants.in_bf16(written)) != written:
                    return point(made)._replace(exact=False)
            if source.soft is not FALSE and given[0].size > dtypes.FORMATS[dtype].largest:
                raise Trouble(HazardKind.OVERFLOW, f"a mask may overflow {dtype}")
            if node.value.infinite is TRUE and source.infinite is FALSE:
                return point(-inf if node.value.minus_inf is TRUE else inf)
        if kind in _ROUNDED:
            return held(_ROUNDED[kind](*given), dtype)
        if kind == "div":
            quotient = ranges.div(*given)
            by_two = given[1].lo == given[1].hi and not given[1].digits
            return held(quotient, dtype, 0.0 if by_two else ranges.DIVISION_ERROR)
        if kind in FUNCTIONS:
            return FUNCTIONS[kind](given[0], dtype)
        if kind == "pow":
            return functions.power(given[0], given[1], dtype)
        if kind == "to_float":
            return self._converted(node, given[0].exact)
        if kind in ("reduce_max", "reduce_min"):
            return given[0]._replace(rounds=False)
        if kind in ("reduce_sum", "scan_sum"):
            count = node.operands[0].type.shape[node.data]
            return given[0] if count == 1 else held(ranges.total(given[0], count, dtype), dtype)
        if kind == "dot":
            return _dot(node, *given)
        raise Trouble(HazardKind.UNBOUNDED, f"there is no bound for {node.data}")

    def _converted(self, node: Node, exact: bool) -> Range:
        """An integer as a float. The solver is asked only whether a type holds all its values."""
        term, bits = node.value.term, node.operands[0].type.bits
        whole = term.args[0] if term.op == "real" else ints.const(int(term.data))
        found = inputs.of_integer(whole)
        for limit in _limits(node):
            goal = any_of(node.value.bad, within(whole, -limit, limit))
            if found.size > limit and self.case(node).context.proves(goal):
                found = found.within(-limit, limit)
        found = held(found, node.dtype)
        if exact:
            return found
        # An argument that the IR has as an i32 may be an i64.
        most = 2.0 ** (bits if bits < 32 else 64) - 1
        signed = node.op is not None and node.op.name == "arith.sitofp"
        anything = between(-most if signed else 0.0, most)._replace(grain=1.0)
        return held(anything, node.dtype)._replace(rounds=found.rounds)


def _limits(node: Node) -> list[int]:
    """The largest run of integers in each type that a converted one may be held in."""
    work, found = [node], set()
    for item in work:
        found.add(item.dtype)
        work += [u for u in item.users if u.kind in ("convert", "move", "select") and u not in work]
    return sorted(2 ** dtypes.FORMATS[dtype].digits for dtype in found if dtype)


def literal(node: Node, number: float) -> Range:
    """A number as it is written, and as the proof reads it."""
    if number != number:
        return EMPTY
    own = point(number)
    if math.isinf(number) or node.value.soft is not FALSE:
        return own._replace(exact=math.isinf(number))
    read = inputs.of_constant(node.value.term)
    if read == own:
        return own
    return join(own, read)._replace(exact=False, grain=own.grain, digits=own.digits)


def _dot(node: Node, a: Range, b: Range, start: Range) -> Range:
    """Operands of fp32 may be cut to TF32, and tensor cores cut their sums short."""
    if a.overflows or b.overflows or start.overflows:
        raise Trouble
    assert node.op is not None
    if node.operands[0].dtype == "fp32" and node.op.attributes.get("inputPrecision") != _IEEE:
        a, b = (x if x.has_digits(_TF32_DIGITS) else held(x, "fp32", 2.0**-9) for x in (a, b))
    terms = ranges.mul(a.finite, b.finite)
    total = ranges.add(ranges.total(terms, node.operands[0].type.shape[-1], node.dtype), start)
    # An fp8 dot keeps only 14 bits of its sum.
    short = node.operands[0].dtype in dtypes.FP8 and not total.has_digits(13)
    result = held(total, node.dtype)
    if short or result.rounds:
        result = held(total, node.dtype, 2.0**-9)
    if result.overflows and min(terms.lo, start.lo) < 0 < max(terms.hi, start.hi):
        raise Trouble(HazardKind.OVERFLOW, f"a sum may overflow {node.dtype}")
    return result


def _compare_alike(operands: tuple[Node, ...], given: list[Range]) -> bool:
    """Whether a comparison comes out the same in both runs, though `a` has been rounded."""
    a, b = given
    if b.empty or a.hi < b.lo or (not b.size and a.tiny > 0):
        return True
    # Rounding keeps an integer on its side of each number that is among those it leaves alone.
    source = lane(operands[0]).node
    whole = source.kind == "to_float" and a.tiny > 0
    return whole and b.exact and b.size < 2 ** dtypes.FORMATS[source.dtype].digits


def _restricted(a: Range, relation: str, b: Range) -> Range:
    """The range of `a` where `a relation b` holds."""
    if relation[0] == "<":
        return ranges.neg(_restricted(ranges.neg(a), relation.replace("<", ">"), ranges.neg(b)))
    if relation[0] == ">":
        floor = -inf if b.minus_inf else b.lo
        floor = a.tiny if relation == ">" and floor == 0 else floor
        return a.within(floor, inf)._replace(
            minus_inf=a.minus_inf and b.minus_inf and relation == ">="
        )
    if relation == "!=" and not b.size and not b.empty and not b.infinite and a.lo == 0:
        return a.within(a.tiny, inf)
    return a
