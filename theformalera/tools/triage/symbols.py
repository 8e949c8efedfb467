"""Closes a file's top-level names: a constant becomes its value, and anything else a symbol."""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable
from functools import cache

from theformalera.tools.triage.index import Definition, Function, Index, Source, bound_by
from theformalera.tools.triage.model import MARK, last_name
from theformalera.tools.triage.syntax import assigned, decorators


def rebuilt(node: ast.AST, change: Callable[[ast.expr], ast.expr]) -> ast.AST:
    """A copy of a node with each expression directly under it changed."""

    def part(value: object) -> object:
        if isinstance(value, list):
            return [part(item) for item in value]
        if isinstance(value, ast.keyword | ast.comprehension):
            return rebuilt(value, change)
        return change(value) if isinstance(value, ast.expr) else value

    made = copy.copy(node)
    for name, value in ast.iter_fields(node):
        setattr(made, name, part(value))
    return made


class Symbols:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._meanings: dict[str, tuple[Source, Function | None]] = {}
        self._closed: dict[tuple[Source, str], ast.expr] = {}
        self._classes: dict[str, tuple[Source, ast.ClassDef, bool]] = {}
        """Each class, and whether the name stands for an instance of it."""
        self._bound: dict[str, tuple[ast.expr, ...]] = {}
        self._local: set[Definition] = set()
        self._count = 0

    def fresh(self, name: str) -> ast.Name:
        self._count += 1
        return ast.Name(f"{name}{MARK}{self._count}", ast.Load())

    def meaning(self, node: ast.AST) -> tuple[Source | None, Function | None]:
        """The function that a closed name stands for and its file, or just a module's file."""
        return self._meanings.get(getattr(node, "id", ""), (None, None))

    def _symbol(self, name: str, source: Source, function: Function | None) -> ast.Name:
        made = self.fresh(name)
        self._meanings[made.id] = source, function
        return made

    def _class(self, source: Source, node: ast.ClassDef, instance: str = "") -> ast.Name:
        made = self.fresh(instance or node.name)
        self._classes[made.id] = source, node, bool(instance)
        return made

    def defined(self, source: Source, node: Definition) -> ast.Name:
        if any(isinstance(outer, Function) for outer in source.around(node)):
            self._local.add(node)
        if isinstance(node, ast.ClassDef):
            return self._class(source, node)
        return self._symbol(node.name, source, node)

    def is_local(self, function: Function) -> bool:
        return function in self._local

    def is_users_class(self, node: ast.expr) -> bool:
        found = self._classes.get(getattr(node, "id", ""))
        return found is not None and not found[0].is_guard_module

    def receiver(self, source: Source, function: Function) -> dict[str, ast.expr]:
        """What `self` stands for, if the function is a method."""
        *_, owner = (None, *source.around(function))
        first = function.args.args[0].arg if function.args.args else ""
        if not isinstance(owner, ast.ClassDef) or first not in ("self", "cls"):
            return {}
        return {first: self._class(source, owner, first)}

    def bound(self, callee: ast.expr) -> tuple[ast.expr, ...]:
        """The arguments that a call passes ahead of those written: `self`, or autograd's `ctx`."""
        return self._bound.get(getattr(callee, "id", ""), ())

    def settled(self, test: ast.expr) -> bool | None:
        """The value of a test on whether guards or asserts are there, which are taken to be."""
        match test:
            case ast.UnaryOp(ast.Not(), inner) | ast.Compare(
                inner, [ast.Is()], [ast.Constant(None)]
            ):
                known = self.settled(inner)
                return None if known is None else not known
            case ast.Compare(inner, [ast.IsNot()], [ast.Constant(None)]):
                return self.settled(inner)
        source = self._classes.get(getattr(test, "id", ""), self.meaning(test))[0]
        present = source is not None and source.is_guard_module
        return True if present or last_name(test) == "__debug__" else None

    def only_imports_guards(self, source: Source, node: ast.AST) -> bool:
        """Whether this is a `try` around the import of a guard module, which is there."""
        if not isinstance(node, ast.Try):
            return False
        found = []
        for step in node.body:
            if isinstance(step, ast.Import | ast.ImportFrom):
                found += [self.settled(self.imported(source, step, n)) for n in bound_by(step)]
            elif not (isinstance(step, ast.Assign) and isinstance(step.value, ast.Constant)):
                return False
        return bool(found) and all(found)

    def loaded(self, source: Source, call: ast.Call) -> ast.expr | None:
        """The module that a call of `import_module` gives."""
        match call:
            case ast.Call(f, [ast.Constant(str(name)), *_]) if last_name(f) == "import_module":
                module = self.index.module(name, source, len(name) - len(name.lstrip(".")))
                return self._symbol(module.path.stem, module, None) if module else None
        return None

    def name(self, source: Source, name: str) -> ast.expr:
        if (source, name) not in self._closed:
            # A name that is defined by itself stays a name.
            self._closed[source, name] = ast.Name(name, ast.Load())
            self._closed[source, name] = self._resolve(source, name)
        return self._closed[source, name]

    def _resolve(self, source: Source, name: str) -> ast.expr:
        nodes = source.bindings.get(name, [])
        for step in source.tree.body if len(nodes) > 1 else ():
            if isinstance(step, ast.Try) and self.only_imports_guards(source, step):
                skipped = {part for handler in step.handlers for part in ast.walk(handler)}
                nodes = [node for node in nodes if node not in skipped]
        if definitions := [node for node in nodes if isinstance(node, Definition)]:
            return self.defined(source, definitions[-1])
        if imports := [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]:
            found = self.imported(source, imports[0], name)
            # A guard that is replaced by something else checks nothing.
            return self.fresh(name) if imports != nodes and self.settled(found) else found
        if source.is_guard_module and name == "ENABLED":
            return self._symbol(name, source, None)
        match nodes:
            case [ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, value)] if value:
                return self.close(source, value)
            case []:
                for star in source.bindings.get("*", []):
                    assert isinstance(star, ast.ImportFrom)
                    module = self.index.module(star.module or "", source, star.level)
                    if module and name in module.bindings:
                        return self.name(module, name)
                return ast.Name(name, ast.Load())
        return self.fresh(name)

    def imported(self, source: Source, node: ast.Import | ast.ImportFrom, name: str) -> ast.expr:
        alias = next(a for a in node.names if (a.asname or a.name.partition(".")[0]) == name)
        if isinstance(node, ast.Import):
            dotted, level = alias.name if alias.asname else name, 0
        else:
            owner = self.index.module(node.module or "", source, node.level)
            if owner and owner is not source and {alias.name, "*"} & owner.bindings.keys():
                return self.name(owner, alias.name)
            dotted, level = f"{node.module or ''}.{alias.name}", node.level
        if module := self.index.module(dotted, source, level):
            return self._symbol(name, module, None)
        return ast.Name(dotted.rpartition(".")[2], ast.Load())

    def attribute(self, owner: ast.expr, name: str) -> ast.expr:
        source, function = self.meaning(owner)
        if source is not None and function is None:
            if name in source.bindings:
                return self.name(source, name)
            if source.path.name == "__init__.py" and (inner := self.index.module(name, source, 1)):
                return self._symbol(name, inner, None)
        if getattr(owner, "id", "") in self._classes and (member := self._member(owner, name)):
            return member
        if name == "value" and isinstance(owner, ast.Constant):
            return owner
        return ast.Attribute(owner, name, ast.Load())

    def _member(self, owner: ast.expr, name: str) -> ast.expr | None:
        """A class's method or constant, unless the file also gives that name another value."""
        source, node, instance = self._classes[getattr(owner, "id", "")]
        members = {own: step for step in node.body for own in bound_by(step)}
        applies = name == "apply" and name not in members
        member = members.get("forward" if applies else name)
        if member is None or (instance and _is_replaced(source, node, name)):
            return None
        if not isinstance(member, Function):
            value = getattr(member, "value", None)
            own = value is None or any(getattr(n, "id", "") in members for n in ast.walk(value))
            return None if own or value is None else self.close(source, value)
        if (kinds := decorators(member)) & {"property", "cached_property"}:
            return None
        made = self._symbol(member.name, source, member)
        if applies and "setup_context" not in members:
            self._bound[made.id] = (self.fresh("ctx"),)
        elif "classmethod" in kinds or (instance and "staticmethod" not in kinds):
            self._bound[made.id] = (owner,)
        return made

    def close(self, source: Source, node: ast.expr) -> ast.expr:
        """Close a top-level expression."""
        match node:
            case ast.Name(name):
                return self.name(source, name)
            case ast.Attribute(owner, name):
                return self.attribute(self.close(source, owner), name)
            case ast.Call(function, [value], []) if last_name(function) == "constexpr":
                return self.close(source, value)
            case ast.Call() if module := self.loaded(source, node):
                return module
            case ast.Lambda() | ast.JoinedStr():
                return node
        made = rebuilt(node, lambda part: self.close(source, part))
        assert isinstance(made, ast.expr)
        return made


@cache
def _is_replaced(source: Source, owner: ast.ClassDef, name: str) -> bool:
    """Whether the file stores to an attribute of this name, or has a subclass that defines it."""
    classes = (node for node in ast.walk(source.tree) if isinstance(node, ast.ClassDef))
    heirs = (node for node in classes if owner.name in map(last_name, node.bases))
    overridden = any(name in bound_by(step) for heir in heirs for step in heir.body)
    return overridden or f".{name}" in assigned(source.tree)
