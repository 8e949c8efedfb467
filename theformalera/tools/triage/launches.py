"""Finds a kernel's launches by its symbol, wherever in the tree they are."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from theformalera.errors import Place
from theformalera.tools.triage.flow import DEEPEST, Escape, Flow
from theformalera.tools.triage.index import Definition, Function, Index, Source
from theformalera.tools.triage.model import Condition, GuardModule, Kind, Launched, Site, last_name
from theformalera.tools.triage.symbols import Symbols
from theformalera.tools.triage.syntax import decorators, is_kernel

Body = Function | ast.Module
_TRANSPARENT = {
    "matches",
    "safe",
    "guarded",
    "staticmethod",
    "classmethod",
    "no_grad",
    "inference_mode",
    "compile",
    "disable",
}
_TRANSPARENT |= {"custom_fwd", "custom_bwd", "allow_in_graph"}
"""Decorators that give a function no callers of their own."""


class Finder:
    def __init__(self, index: Index) -> None:
        self.index, self.symbols = index, Symbols(index)
        self._flows: dict[ast.AST, Flow] = {}
        self._users: dict[Function, tuple[list[tuple[Source, Body]], bool]] = {}
        self._sites: dict[tuple[str, Source], tuple[Site, ...]] = {}

    def complete(self, launched: Launched) -> Launched:
        """Add the launches, and the conditions in the kernel and before each launch."""
        home = self.index.source(launched.definition.file)
        own = [f for f in home.functions if f.lineno == launched.definition.line]
        inside = Flow(self.symbols, home, in_kernel=True).run(own[0]).conditions if own else []
        sites = self.sites(launched.kernel, home)
        before = [c for site in sites for c in _asserted(site)]
        found = {(c.place, c.meaning): c for c in reversed((*inside, *before))}
        conditions = (*launched.conditions, *reversed(found.values()))
        return replace(launched, conditions=conditions, sites=sites)

    def _bodies(
        self, names: set[str], meant: Callable[[ast.expr], bool]
    ) -> Iterator[tuple[Source, Body]]:
        """The code that has one of the names, or a top-level name for what is `meant`."""
        names, sources = set(names), dict[Source, None]()
        for name in (waiting := sorted(names)):
            for source in self.index.mentioning(name):
                sources[source] = None
                for alias in sorted(source.bindings.keys() - names - {"*"}):
                    nodes = (n for n in source.bindings[alias] if not isinstance(n, Definition))
                    if any(name in source.lines_of(node) for node in nodes) and any(
                        meant(value) for value in self._values(source, alias)
                    ):
                        names.add(alias)
                        waiting.append(alias)
        for source in sources:
            for body, words in source.words.items():
                if not names.isdisjoint(words):
                    yield source, body

    def _values(self, source: Source, name: str) -> Iterator[ast.expr]:
        """All that a top-level name is ever bound to."""
        yield self.symbols.name(source, name)
        for node in source.bindings[name]:
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                yield self.symbols.close(source, node.value)

    def _flow(self, source: Source, body: Body) -> Flow:
        if body not in self._flows:
            self._flows[body] = Flow(self.symbols, source).run(body)
        return self._flows[body]

    def _means(self, node: ast.AST, name: str, home: Source) -> bool:
        source, function = self.symbols.meaning(node)
        if source is not None:
            return source is home and function is not None and function.name == name
        if isinstance(node, ast.Constant):
            return isinstance(node.value, str) and node.value.rpartition(":")[2] == name
        return last_name(node) == name

    def sites(self, kernel: str, home: Source) -> tuple[Site, ...]:
        if (kernel, home) not in self._sites:
            self._sites[kernel, home] = tuple(self._find(kernel, home))
        return self._sites[kernel, home]

    def _find(self, kernel: str, home: Source) -> list[Site]:
        """A kernel that goes where it cannot be followed counts as launched there."""
        carriers: set[str] = set()

        def has(value: ast.expr) -> bool:
            nodes = ast.walk(value)
            return any(self._means(n, kernel, home) or last_name(n) in carriers for n in nodes)

        def holds(escape: Escape) -> bool:
            parts = (part for part in _parts(escape.value) if not isinstance(part, ast.Constant))
            return any(self._means(part, kernel, home) for part in parts)

        while True:
            bodies = self._bodies({kernel, *carriers}, has)
            walks = [(s, b, self._flow(s, b)) for s, b in bodies if not _is_kernel(b)]
            escapes = [e for _, _, flow in walks for e in flow.escaped if holds(e)]
            if (more := {e.carrier for e in escapes} - {""}) <= carriers:
                break
            carriers |= more
        found = []
        for source, body, flow in walks:
            for site in (site for within, site in flow.sites if not within and has(site.launched)):
                found.append(self._called(site, source, body))
        direct = {site.place for site in found}
        # A helper that is handed the kernel launches it only as its callers see it.
        handed = (s for _, _, flow in walks for _, s in flow.sites if s.place not in direct)
        found += [site for site in handed if has(site.launched)]
        launched = {last_name(node) for site in found for node in ast.walk(site.launched)}
        launched |= {function.name for _, _, flow in walks for function in flow.entered}
        lost = {e.place: e.value for e in escapes if not e.carrier or e.carrier not in launched}
        return [*found, *(Site(place, value) for place, value in lost.items())]

    def _called(
        self, site: Site, home: Source, launcher: Body, within: tuple[Function, ...] = ()
    ) -> Site:
        """Add how each caller of its launcher reaches a launch."""
        if isinstance(launcher, ast.Module) or launcher in within or len(within) == DEEPEST:
            return site
        if launcher not in self._users:
            self._users[launcher] = self._users_of(launcher, home)
        (users, whole), within = self._users[launcher], (launcher, *within)
        callers, deployed = [], False
        for source, body in users:
            sites = self._flow(source, body).sites
            seen = [s for calls, s in sites if calls == within and s.place == site.place]
            whole &= bool(seen)
            # A script's own sizes say nothing of those that the launcher is deployed with.
            deployed |= not re.fullmatch("main|bench.*", getattr(body, "name", "main"))
            callers += [self._called(caller, source, body, within) for caller in seen]
        return replace(site, callers=tuple(callers), all_callers=whole and deployed)

    def _users_of(self, launcher: Function, home: Source) -> tuple[list[tuple[Source, Body]], bool]:
        """The code that calls a function, and whether that is all. Tests deploy nothing.

        If it is not all, only the function's own file matters, for its asserts.
        """
        *_, owner = (None, *home.around(launcher))
        name, whole, users = launcher.name, decorators(launcher) <= _TRANSPARENT, []
        is_method = isinstance(owner, ast.ClassDef)
        if isinstance(owner, ast.ClassDef):
            applied = name == "forward" and "Function" in map(last_name, owner.bases)
            whole &= applied or (name[0] == "_" and name[-1] != "_")
            name = owner.name if applied else name

        def has(value: ast.expr) -> bool:
            return any(self.symbols.meaning(node)[1] is launcher for node in ast.walk(value))

        may_use = cache(lambda source: source is home or self._may_use(source, name, has))
        own = ((home, body) for body, words in home.words.items() if name in words)
        for source, body in self._bodies({name}, has) if whole else own:
            is_test = source.is_test or getattr(body, "name", "").startswith("test_")
            if not (is_test or _is_kernel(body)) and (whole or source is home) and may_use(source):
                flow = self._flow(source, body)
                whole &= not (
                    launcher in flow.unfollowed or (is_method and name in flow.unfollowed)
                )
                users += [(source, body)] * (launcher in flow.entered)
        return [user for user in users if whole or user[0] is home], whole

    def _may_use(self, source: Source, name: str, has: Callable[[ast.expr], bool]) -> bool:
        """A quick test, which spares walking every file that has a common word."""
        if any(has(self.symbols.name(source, alias)) for alias in source.bindings.keys() - {"*"}):
            return True
        return bool(re.search(rf"\.{name}\b|\bimport\b[^\n]*(\b{name}\b|[*(])", source.text))

    def guard_modules(self) -> dict[str, GuardModule]:
        modules = (source for source in self.index.sources.values() if source.is_guard_module)
        return {str(source.path): _guard_module(source) for source in modules}


def _is_kernel(body: Body) -> bool:
    return not isinstance(body, ast.Module) and is_kernel(body)


def _parts(value: ast.AST) -> Iterator[ast.AST]:
    """A value, and whatever can be got out of it to launch."""
    yield value
    match value:
        case (
            ast.Subscript(inner)
            | ast.Starred(inner)
            | ast.Attribute(inner, "run" | "values" | "items")
        ):
            inside: Sequence[ast.AST] = [inner]
        case ast.Tuple(inside) | ast.List(inside) | ast.Dict(_, inside) | ast.BoolOp(_, inside):
            pass
        case ast.IfExp(_, a, b):
            inside = [a, b]
        case ast.Call(function, given) if last_name(function) in ("guarded", "wrap_triton"):
            inside = given
        case ast.Call(ast.Attribute(_, "values" | "items") as method):
            inside = [method]
        case _:
            inside = []
    for part in inside:
        yield from _parts(part)


def _asserted(site: Site) -> Iterator[Condition]:
    """The asserts before a launch: its launcher's, and those of its callers in the same file."""
    seen = set[Place]()
    for reached in site.with_callers():
        own = [c for c in reached.conditions if c.kind is Kind.LAUNCHER and c.place not in seen]
        yield from (c for c in own if reached is site or c.place.file == site.place.file)
        seen |= {c.place for c in own}


def _guard_module(source: Source) -> GuardModule:
    parameters, conditions = {}, dict[str, tuple[Condition, ...]]()
    for function in (node for node in source.tree.body if isinstance(node, ast.FunctionDef)):
        signature = function.args
        parameters[function.name] = tuple(a.arg for a in (*signature.posonlyargs, *signature.args))
        if named := re.fullmatch(r"(?:_case_\d+_of_)?guard_(\w+)", function.name):
            conditions[named[1]] = (*conditions.get(named[1], ()), *_enforced(source, function))
    fingerprints = re.findall(r"^# fingerprint (\w+)$", source.text, re.MULTILINE)
    return GuardModule(frozenset(fingerprints), parameters, conditions)


def _enforced(source: Source, function: ast.FunctionDef) -> Iterator[Condition]:
    for node in ast.walk(function):
        match node:
            case ast.Call(ast.Name("_violated"), [ast.Constant(str(message))]):
                text = re.sub(r" \((domain|model constant)\)$", "", message)
                yield stated(Kind.GUARD, text, Place(str(source.path), node.lineno))


def stated(kind: Kind, text: str, place: Place, subject: str = "", comment: str = "") -> Condition:
    """A condition in the words of an annotation."""
    try:
        test = ast.parse(" ".join(text.split()), mode="eval").body
    except (SyntaxError, ValueError):
        test = None
    return Condition(kind, text, place, test, subject, comment)
