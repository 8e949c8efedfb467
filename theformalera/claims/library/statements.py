"""Splits a module into top-level statements, and says which names each may bind or change."""

from __future__ import annotations

import ast
import copy
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from theformalera.claims.library.definitions import is_jit_definition
from theformalera.claims.library.effects import (
    ANY_NAME,
    Effects,
    Links,
    arguments,
    assignments,
    bindings,
    bound,
    effects_of,
    executed,
    held,
    is_namespace,
    links,
    root,
    same,
)

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(frozen=True, eq=False)
class Statement:
    """A statement, or the test of an `if`, that runs when each of its `guards` has that value."""

    index: int
    node: ast.stmt | ast.expr
    guards: tuple[tuple[Statement, bool], ...]
    effects: Effects
    nodes: list[ast.AST]
    """Those that run when it does, itself first."""


@dataclass(frozen=True)
class Summary:
    """What calling one of the module's functions or classes may do to its globals."""

    effects: Effects
    changes_arguments: bool
    links: list[tuple[str, str]]


class Outline:
    """A module's top-level statements, with every `if` opened and every import split by name."""

    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.statements: list[Statement] = []
        self._functions: dict[str, list[ast.AST]] = defaultdict(list)
        self._summaries: dict[str, Summary] = {}
        self._kept: set[tuple[str, str]] = set()
        """Links that the module's calls of its own functions may make."""
        self._add(tree.body, ())
        self.nodes = [node for statement in self.statements for node in statement.nodes]
        self._binders: dict[str, list[Statement]] = defaultdict(list)
        for statement in self.statements:
            self._add_calls(statement.effects, statement.nodes)
            for name in statement.effects.binds:
                self._binders[name].append(statement)

    def binders(self, name: str) -> list[Statement]:
        """The statements that may bind `name`, in order."""
        found = self._binders.get(name, []) + self._binders.get(ANY_NAME, [])
        return sorted(found, key=lambda statement: statement.index)

    def defines(self, name: str) -> bool:
        """Whether the module binds `name` other than by importing it."""
        return any(not isinstance(s.node, ast.Import | ast.ImportFrom) for s in self._own(name))

    def binds(self, name: str) -> bool:
        return bool(self._own(name))

    def _own(self, name: str) -> list[Statement]:
        return self._binders.get(name, [])

    @cached_property
    def links(self) -> Links:
        """For data. A function holds what it returns, and a kernel what its decorators get."""
        nodes = self.nodes
        decorated = [n for n in nodes if isinstance(n, _DEFINITIONS)]
        pairs = [(n.name, s) for n in decorated for d in n.decorator_list for s in held(d)]
        classes = [node for node in decorated if isinstance(node, ast.ClassDef)]
        pairs += [(c.name, source) for c in classes for _, source in links(executed(c))]
        pairs += [(c.name, source) for c in classes for base in c.bases for source in held(base)]
        return Links([*links(nodes), *pairs, *self._kept])

    @cached_property
    def aliases(self) -> Links:
        """For modules and functions."""
        given = assignments(self.nodes)
        return Links((t, s) for targets, value in given for t in targets for s in same(value))

    def with_callees(self, statement: Statement) -> list[ast.AST]:
        """Its nodes, and those of the module's functions that it calls."""
        called = self._reached(statement.effects.calls, through_data=False)
        bodies = (ast.walk(function) for name in called for function in self._functions[name])
        return [*statement.nodes, *(node for body in bodies for node in body)]

    def functions_that_change(self, name: str, is_data: bool) -> set[str]:
        """The module's functions and classes whose call may rebind `name` or change its object."""
        names = self.links.holders([name]) if is_data else set()
        calls = self._effects_of_calls.items()
        return {f for f, effects in calls if name in effects.binds or names & effects.changes}

    @cached_property
    def _effects_of_calls(self) -> dict[str, Effects]:
        found = {function: Effects(calls={function}) for function in self._functions}
        for effects in found.values():
            self._add_calls(effects, [ast.Pass()])
        return found

    def _add(self, body: list[ast.stmt], guards: tuple[tuple[Statement, bool], ...]) -> None:
        for node in body:
            if isinstance(node, ast.If):
                test = self._append(node.test, guards)
                self._add(node.body, (*guards, (test, True)))
                self._add(node.orelse, (*guards, (test, False)))
            elif isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    single = copy.copy(node)
                    single.names = [alias]
                    self._append(single, guards)
            else:
                self._append(node, guards)

    def _append(
        self, node: ast.stmt | ast.expr, guards: tuple[tuple[Statement, bool], ...]
    ) -> Statement:
        nodes = executed(node)
        effects = effects_of(nodes)
        effects.binds |= set(bound(node))
        effects.binds |= _set_on_module(nodes)
        for inner in [node] if isinstance(node, ast.ClassDef) else nodes:
            if isinstance(inner, ast.FunctionDef) and is_jit_definition(inner):
                continue
            if isinstance(inner, _DEFINITIONS):
                self._functions[inner.name].append(inner)
            elif isinstance(inner, ast.Assign) and isinstance(inner.value, ast.Lambda):
                for name in bound(inner):
                    self._functions[name].append(inner.value)
        self.statements.append(Statement(len(self.statements), node, guards, effects, nodes))
        return self.statements[-1]

    def _add_calls(self, effects: Effects, nodes: list[ast.AST]) -> None:
        """Add the effects of the module's own functions that a statement calls or passes on."""
        node = nodes[0]
        called = self.aliases.sources(effects.calls | effects.exposes)
        direct = self._reached(called, through_data=False)
        for name in self._reached(called, through_data=True):
            summary = self._summary(name)
            effects.binds |= summary.effects.binds
            effects.changes |= summary.effects.changes
            if name not in direct:
                continue
            effects.exposes |= summary.effects.exposes
            effects.invokes |= summary.effects.invokes
            effects.reads |= summary.effects.reads
            calls = [n for n in nodes if isinstance(n, ast.Call) and root(n.func) == name]
            given = set().union(*map(arguments, calls))
            given |= {node.name} if isinstance(node, _DEFINITIONS) else set()
            effects.looks_up |= summary.effects.looks_up and bool(calls)
            effects.changes |= given if summary.changes_arguments else set()
            keepers = summary.effects.changes | summary.effects.binds
            self._kept.update(summary.links, ((k, source) for k in keepers for source in given))

    def _reached(self, names: set[str], through_data: bool) -> set[str]:
        """The functions that may run. `through_data` adds those that an object may hold."""
        pending, seen = list(names), set()
        while pending:
            if (name := pending.pop()) in seen:
                continue
            seen.add(name)
            if name in self._functions:
                effects = self._summary(name).effects
                pending += effects.calls | effects.exposes
            elif through_data:
                pending += self._assigned.held_by(name)
        return seen & self._functions.keys()

    @cached_property
    def _assigned(self) -> Links:
        return Links(links(self.nodes))

    def _summary(self, name: str) -> Summary:
        if name not in self._summaries:
            self._summaries[name] = _summarised(name, self._functions[name])
        return self._summaries[name]


def _summarised(name: str, definitions: list[ast.AST]) -> Summary:
    nodes = [node for definition in definitions for node in ast.walk(definition)]
    effects, pairs = effects_of(nodes), links(nodes)
    declared = {n for node in nodes if isinstance(node, ast.Global) for n in node.names}
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Store}
    local = (parameters | stored) - declared
    results = [n.value for n in nodes if isinstance(n, ast.Return | ast.Yield | ast.YieldFrom)]
    results += [d.body for d in definitions if isinstance(d, ast.Lambda)]
    pairs += [(name, source) for result in results for source in held(result)]
    if any(isinstance(definition, ast.ClassDef) for definition in definitions):
        pairs += [("cls", name), *((name, member) for member in stored | {"self"})]
    inside = Links(pair for pair in pairs if pair[0] in local)
    given = [s for t, s in (*bindings(nodes), ("cls", name)) if t in effects.changes and t in local]
    changed = effects.changes | inside.sources([*effects.changes_inside, *given])
    effects.binds |= declared | _set_on_module(nodes)
    effects.changes = changed - local
    effects.exposes = inside.sources(effects.exposes) - local
    effects.invokes = inside.sources(effects.invokes) - local
    outer = [(t, s) for t, source in pairs if t not in local for s in inside.sources([source])]
    kept = [(holder, source) for holder, source in outer if source not in local]
    return Summary(effects, bool(parameters & changed), kept)


def _set_on_module(nodes: list[ast.AST]) -> set[str]:
    """The names in `module.x = ...` and `setattr(module, "x", ...)`, of the module itself."""
    own = {t for ts, v in assignments(nodes) if v is not None and is_namespace(v) for t in ts}

    def is_own(node: ast.AST) -> bool:
        return is_namespace(node) or getattr(node, "id", None) in own

    found = set()
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            found |= {node.attr} if is_own(node.value) else set()
        elif isinstance(node, ast.Call) and root(node.func) == "setattr" and len(node.args) > 1:
            owner, name = node.args[:2]
            found |= (
                {str(name.value)} if is_own(owner) and isinstance(name, ast.Constant) else set()
            )
    return found
