"""Configs that fail `tl.static_assert`. While it times them, the tuner passes over those."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from theformalera.claims.annotated.claim import Claim
from theformalera.claims.annotated.resolve import variants_of
from theformalera.claims.tuner.calls import TIMED, FirstCall
from theformalera.claims.tuner.keys import shares_key, within_bounds
from theformalera.claims.tuner.wrappers import CONFIGS
from theformalera.claims.variant import Variant
from theformalera.core.program.steps import Launch, Tuning
from theformalera.core.solver.context import Context
from theformalera.core.solver.models import Answer, solve
from theformalera.core.terms import logic
from theformalera.core.terms.core import Sort, Term, var
from theformalera.core.terms.rewrite import substitution
from theformalera.core.triton.compiler import compile_launch
from theformalera.errors import CompileError, Unsupported


def _failed_assertion(launch: Launch) -> CompileError | None:
    """An assertion that fails inside a helper is another error to Triton, and is not skipped."""
    from triton.compiler.errors import CompileTimeAssertionFailure

    try:
        compile_launch(launch)
    except CompileError as error:
        return error if isinstance(error.__cause__, CompileTimeAssertionFailure) else None
    except Unsupported:
        pass
    return None


class Skips:
    def __init__(self, claim: Claim) -> None:
        self._claim = claim
        self._failure = cache(_failed_assertion)
        self._first_calls: Callable[[int], tuple[Variant, ...]] = cache(
            lambda number: variants_of(claim, True, FirstCall(number))
        )

    def fails_to_compile(self, variant: Variant) -> bool:
        return any(self._failure(launch) for launch in variant.launches if launch.tuning)

    def never_runs(self, variant: Variant) -> bool:
        """Raises CompileError if the variant fails an assertion and the caller gets that error."""
        for number, step in enumerate(self._claim.steps):
            launch = variant.launches[number]
            if step.wrappers.may_time and (error := self._failure(launch)):
                if why := self._reaches_caller(variant, number):
                    raise CompileError(f"{error.message}, and {why}", error.place)
                return True
        return False

    def _reaches_caller(self, variant: Variant, number: int) -> str | None:
        tuning, calls = _tuning(variant, number), self._first_calls(number)
        sound = [call for call in calls if not self._failure(_chosen(call, number))]
        for call in (
            c for c in calls if c not in sound and _tuning(c, number).config == tuning.config
        ):
            others = [c for c in sound if TIMED in c.label and self._alike(call, c, number)]
            if self._alike(variant, call, number) and _possible(
                variant,
                logic.all_of(
                    _covers(call, variant), *(logic.not_(_covers(c, variant)) for c in others)
                ),
            ):
                return "the tuner has no other config for some shapes"
        for call in (c for c in sound if _tuning(c, number).config == tuning.config):
            same = shares_key(tuning.key, _tuning(call, number).key, call.facts, _earlier)
            if _possible(call, logic.TRUE) and _possible(variant, same):
                return "the tuner reuses the config from a launch with the same key, where it held"
        return None

    def _alike(self, a: Variant, b: Variant, number: int) -> bool:
        """Whether they agree in the choices that are the caller's, such as types."""
        assert a.region is not None and b.region is not None
        own = {(number, name) for name in (CONFIGS, *self._claim.steps[number].wrappers.tuned)}
        shared = a.region.picks.keys() & b.region.picks.keys() - own
        return all(a.region.picks[key] == b.region.picks[key] for key in shared)


def _chosen(call: Variant, number: int) -> Launch:
    """A first call's launch of one step. Its timing run is the same launch."""
    return list(dict.fromkeys(call.launches))[number]


def _tuning(variant: Variant, number: int) -> Tuning:
    tuning = _chosen(variant, number).tuning
    assert tuning is not None
    return tuning


def _earlier(name: str, lo: float, hi: float) -> Term:
    return var(f"{name}.earlier", lo, hi)


def _covers(other: Variant, variant: Variant) -> Term:
    """Which of the variant's launches lie in the other's region too."""
    assert other.region is not None and variant.region is not None
    own = {v.data: v for fact in variant.facts for v in fact.free}
    own |= {name: var(name, *span) for name, span in variant.region.bounds.items()}
    own |= {**variant.dims, **variant.scalars}
    theirs = {v for fact in other.facts for v in fact.free if v.sort is Sort.INT}
    moved = substitution({v: own.get(v.data, v) for v in theirs})
    spans = other.region.bounds.items()
    bounds = (within_bounds(var(n, *span), own.get(n, var(n))) for n, span in spans)
    return logic.all_of(*bounds, *map(moved, other.facts))


def _possible(variant: Variant, condition: Term) -> bool:
    if Context(variant.facts, variant.axioms).proves(logic.not_(condition), hard=True):
        return False
    answer = solve([*variant.facts, condition], variant.axioms)
    if answer is Answer.UNKNOWN:
        raise Unsupported("a tl.static_assert that may leave some shape with no config")
    return answer is not Answer.UNSAT
