"""Decides one cell: what keeps a condition from being violated under one profile."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from theformalera.core.solver.models import Answer, Model
from theformalera.core.terms import logic
from theformalera.core.terms.core import Term
from theformalera.errors import Place
from theformalera.project.config import Profile
from theformalera.tools.triage.model import (
    ANNOTATED,
    Cell,
    Condition,
    GuardCall,
    GuardModule,
    Kind,
    Launched,
    Site,
    plain_text,
)
from theformalera.tools.triage.reasoning import (
    breach,
    implies,
    is_about_contents,
    is_readable,
    witness,
)
from theformalera.tools.triage.view import FAILURES, View
from theformalera.tools.triage.world import World, equal


@cache
def view_at(world: World, site: Site | None) -> View:
    """Arguments that no launch could have must not make everything look forced."""
    for shapes in (True, False):
        view = View(world, site, shapes)
        if not view.linked or not implies(view, view.linked, logic.FALSE):
            return view
    view.linked.clear()
    return view


def worst(cells: Sequence[Cell]) -> Cell:
    return min(cells, key=lambda cell: (cell.safety, not cell.tags))


def occurrences(condition: Condition, sites: Sequence[Site]) -> Iterator[tuple[Site, Condition]]:
    """Each launch that a condition bears on, and the condition in that launcher's own terms."""
    for site in sites:
        if condition.kind is not Kind.LAUNCHER:
            yield site, condition
            continue
        here = [
            c for c in site.conditions if (c.place, c.text) == (condition.place, condition.text)
        ]
        alike = [c for c in here if c.meaning == condition.meaning]
        yield from ((site, c) for c in alike or here)
        yield from () if here else occurrences(condition, site.callers)


class Cells:
    def __init__(
        self,
        world: World,
        launched: Launched,
        modules: Mapping[str, GuardModule],
        is_current: Callable[[GuardModule], bool],
        lines: Mapping[tuple[str, str], Place],
    ) -> None:
        self.world, self.launched, self.lines = world, launched, lines
        self.modules, self.is_current = modules, is_current

    def cell(self, condition: Condition, profile: Profile, sites: Sequence[Site] = ()) -> Cell:
        """The least safe of the launches."""
        found = []
        for site, own in occurrences(condition, sites or self.launched.sites):
            cell = self._at(site, own, profile)
            if not cell.covered and site.all_callers and any(occurrences(own, site.callers)):
                outer = self.cell(own, profile, site.callers)
                if outer.safety > cell.safety:
                    cell = replace(outer, tags=(*outer.tags, "indirect"))
            found.append(cell)
        return worst(found)

    def _at(self, site: Site, condition: Condition, profile: Profile) -> Cell:
        view, bare = view_at(self.world, site), view_at(self.world, None)
        goal, in_launcher = view.holds(condition), condition.kind is Kind.LAUNCHER
        where = condition.place if in_launcher else site.place
        if not is_readable(view, goal):
            return Cell("unprotected", where, "it cannot be read", tags=("unreadable",))
        limits = {
            dim: logic.all_of(logic.le(lo, size), logic.le(size, hi))
            for dim, (lo, hi) in profile.domain.items()
            if (size := self.world.dims.get(dim)) is not None and size.op == "var"
        }
        general = goal if in_launcher else bare.holds(condition)
        if limits and implies(view, limits.values(), general):
            dim = next(
                (d for d in limits if self.world.dims[d] in general.free), next(iter(limits))
            )
            lo, hi = profile.domain[dim]
            tags = ("indirect",) * (dim not in plain_text(condition.text))
            why = f"the profile has {lo} <= {dim} <= {hi}"
            return Cell("forced", self.lines[profile.name, dim], why, tags=tags)
        before = condition if in_launcher else site
        passed = [*limits.values(), *view.linked, *view.chosen.values()]
        steps = [view.test(fact.test, {}) for fact in before.facts]
        found = breach(view, [*passed, *steps], goal, small=True)
        if found is Answer.UNSAT:
            count = next(
                n
                for n in range(len(steps) + 1)
                if n == len(steps) or implies(view, [*passed, *steps[:n]], goal)
            )
            if not count:
                return Cell("forced", site.place, "the launch's arguments meet it")
            fact = before.facts[count - 1]
            why = "the launcher raises first" if fact.raises else "the launcher takes another path"
            return Cell("forced", fact.place, why, tags=("launcher-raises",) * fact.raises)
        why = "no guard is called before it"
        for guard in before.guards:
            refusal = self._refusal(guard, view, [*passed, *steps], goal, profile)
            if refusal is None:
                why = f"{guard.function} raises, " + (
                    "to a fallback" if guard.fallback else "with no fallback"
                )
                return Cell("caught", guard.place, why, guard.fallback)
            why = refusal or why
        if not isinstance(found, Model):
            return Cell("unprotected", where, f"the solver could not decide it; {why}")
        shown = witness(found, goal) or self._passed(view, general)
        fixed = {dim: size.data for dim, size in self.world.dims.items() if size.op == "const"}
        return Cell("unprotected", where, why, witness=shown or fixed)

    def _passed(self, view: View, general: Term) -> dict[str, object]:
        """The constant arguments that break a condition by themselves."""
        own = self.world.parameters
        names = (name for name, value in own.items() if value in general.free)
        return {n: view.parameters[n] for n in names if not isinstance(view.parameters[n], Term)}

    def _refusal(
        self, guard: GuardCall, view: View, facts: list[Term], goal: Term, profile: Profile
    ) -> str | None:
        """Why a guard is no catch. That is the empty string if it is another kernel's."""
        kernel, name = self.launched.kernel, guard.function
        if name not in ("guarded", f"guard_{kernel}", f"check_{kernel}"):
            return ""
        module = self.modules.get(guard.file or "")
        if not profile.guards:
            return "guards are off"
        if module is None:
            return f"{name} is in no guard module: run `theformalera guards`"
        if not self.is_current(module):
            return f"{name} is stale: run `theformalera guards`"
        if not all(implies(view, facts, view.test(test, {})) for test in guard.when):
            return f"{name} is not called on every path to the launch"
        given = guard.arguments.by_name(module.parameters.get(name, ()))
        if name != "guarded" and not self._same(guard, module, view, facts):
            return f"{name} is given other arguments than the launch"
        light = name.startswith("guard_")
        checked = [] if light else [*self.world.layouts(), *self.world.chosen.values()]
        for condition in (c for c in self.launched.conditions if c.kind in ANNOTATED):
            skipped = condition.kind is Kind.DOMAIN and condition.subject not in given
            if not (light and (skipped or condition.kind is Kind.INFERRED)):
                checked.append(view.holds(condition))
        if implies(view, [*facts, *(c for c in checked if not is_about_contents(c))], goal):
            return None
        if is_about_contents(goal):
            return f"{name} checks contents only with THEFORMALERA_GUARDS=full"
        return f"{name} does not check it"

    def _same(self, guard: GuardCall, module: GuardModule, view: View, facts: list[Term]) -> bool:
        site, parameters = view.site, module.parameters.get(guard.function, ())
        assert site is not None
        given, launch = guard.arguments.by_name(parameters), dict(view.passed)
        if guard.function.startswith("check_"):
            shared = [name for name in self.world.step.bindings if name in launch or name in given]
            if guard.arguments.rest != site.arguments.rest or not (parameters and site.grid):
                return False
            if not all(name in launch and name in given for name in shared):
                return False
            launch[parameters[0]] = site.grid
        elif guard.arguments.rest or not set(parameters) <= given.keys():
            return False

        def agree(a: ast.expr, b: ast.expr) -> bool:
            if isinstance(a, ast.Tuple) and isinstance(b, ast.Tuple):
                return len(a.elts) == len(b.elts) and all(map(agree, a.elts, b.elts))
            same = ast.unparse(a) == ast.unparse(b)
            return same or implies(view, facts, equal(view.value(a, {}), view.value(b, {})))

        try:
            return all(
                agree(node, launch[name])
                if name in launch
                else implies(view, facts, equal(view.value(node, {}), view.names[name]))
                for name, node in given.items()
                if name in launch or name in view.names
            )
        except (*FAILURES, AttributeError):
            return False
