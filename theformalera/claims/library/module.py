"""A module whose top-level statements run only when one of their names is read.

A name has a value at each statement: that of the last live statement before it to bind the name.
The module's namespace stays empty, so every read of a global falls through to its builtins,
where it is answered for the statement that is running.
"""

from __future__ import annotations
import __future__

import ast
import builtins
import dis
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import lru_cache, partial
from importlib.machinery import ModuleSpec
from logging import Logger
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from theformalera.claims.library.definitions import define_jit, is_jit_definition, jit_of
from theformalera.claims.library.effects import ANY_NAME, MUTATORS
from theformalera.claims.library.statements import Outline, Statement
from theformalera.claims.library.stuck import Stuck
from theformalera.errors import Place

if TYPE_CHECKING:
    from theformalera.claims.library.importer import Importer

REAL_PACKAGES = sys.stdlib_module_names | {
    *("triton", "torch", "numpy", "packaging", "typing_extensions", "theformalera")
}
"""These are imported as usual."""
ABSENT: Any = object()
_DELETED: Any = object()
_IMMUTABLE = (int, float, str, bytes, frozenset, type(None))
_INERT = (range, Enum, Logger)
"""Nothing that is done with one of these changes what a kernel computes."""
_CODE = (FunctionType, BuiltinFunctionType)


@dataclass
class Run:
    """One statement's execution."""

    bound: dict[str, Any] = field(default_factory=dict)
    truth: bool = False
    finished: bool = False
    stuck: Stuck | None = None
    platform_dependent: bool = False
    read_flag: bool = False


class _Builtins(dict[str, Any]):
    def __init__(self, module: LazyModule) -> None:
        importer = module.importer.import_statement
        super().__init__(__import__=importer, __build_class__=builtins.__build_class__)
        self.module = module

    def __missing__(self, name: str) -> Any:
        value = self.module.read(name, self.module.position)
        return vars(builtins)[name] if value is ABSENT else value


def module_of(scope: Any) -> LazyModule | None:
    """The module whose globals these are."""
    found = scope.get("__builtins__") if type(scope) is dict else None
    return found.module if type(found) is _Builtins and found.module.namespace is scope else None


@lru_cache(maxsize=256)
def _outline(source: bytes, file: str) -> Outline:
    return Outline(ast.parse(source, file))


class LazyModule:
    def __init__(self, importer: Importer, spec: ModuleSpec) -> None:
        self.importer = importer
        self.name = spec.name
        self.file = os.path.abspath(spec.origin) if spec.origin else ""
        self.folders = list(spec.submodule_search_locations or ())
        self.was_read = False
        self._outline: Outline | None = None
        self._runs: dict[Statement, Run] = {}
        self.position = sys.maxsize
        self.published: dict[str, Any] = {}
        """What loading, rather than a call, has put in the namespace."""
        self.prepared: set[Any] = set()
        """The code and the kernels whose globals are among them."""
        self.module = ModuleType(self.name)
        self.namespace = vars(self.module)
        self.namespace.update(
            __file__=self.file,
            __package__=spec.parent,
            __builtins__=_Builtins(self),
            __getattr__=self._attribute,
            **({"__path__": self.folders} if self.folders else {}),
        )
        self._blank = dict(self.namespace)

    @property
    def outline(self) -> Outline:
        if self._outline is None:
            if self.file and not self.file.endswith(".py"):
                self.importer.fail(Stuck(f"{self.name} is a compiled module"))
            try:
                source = Path(self.file).read_bytes() if self.file else b""
                self._outline = _outline(source, self.file)
            except (OSError, SyntaxError, ValueError) as error:
                self.importer.fail(Stuck(f"{self.file} cannot be read: {error}"))
            self.was_read = bool(self.file)
        return self._outline

    def _attribute(self, name: str) -> Any:
        if name.startswith("__") and not self.outline.binds(name):
            raise AttributeError(name)
        if (value := self.read(name)) is not ABSENT:
            return value
        if self.folders and (child := self.importer.find(f"{self.name}.{name}")):
            return child.module
        if self.outline.binds("__getattr__") and callable(hook := self.read("__getattr__")):
            return hook(name)
        raise AttributeError(f"module {self.name!r} has no attribute {name!r}")

    def read(self, name: str, before: int = sys.maxsize) -> Any:
        """The value that `name` has just before statement number `before`, or ABSENT."""
        importer = self.importer
        if name == "current_platform" and self.name.endswith(".platforms"):
            return importer.hardware.current_platform()
        if (key := importer.override_key(self, name)) is not None:
            value, dependent = importer.overrides[key], True
            importer.flags[key] = value if isinstance(value, _IMMUTABLE) else "(given)"
        else:
            try:
                value, dependent = self._resolve(name, before)
            except Stuck as stuck:
                importer.fail(stuck.needed_by(name))
        flag = getattr(value, "value", None) if type(value).__name__ == "constexpr" else value
        if dependent and isinstance(flag, bool):
            importer.flags[key or name] = flag
        if dependent and importer.running:
            importer.running[-1].platform_dependent = True
            importer.running[-1].read_flag |= isinstance(flag, bool)
        return value

    def publish(self, name: str) -> Any:
        """Put a global in the namespace, unless it is there. Returns its value, or ABSENT."""
        if name not in self.namespace and (value := self.read(name)) is not ABSENT:
            self.namespace[name] = value
        return self.namespace.get(name, ABSENT)

    def imported_at(self, code: CodeType) -> Iterator[str]:
        """The modules that a function imports as it runs, with the packages round them."""
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for level, step in zip(steps, steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                path = "." * level.argval + step.argval
                path = importlib.util.resolve_name(path, self._blank["__package__"])
                if path.partition(".")[0] in self.importer.modules:
                    yield from (path.partition(".")[0], path)

    def _resolve(self, name: str, before: int) -> tuple[Any, bool]:
        """The value, and whether it depends on the platform."""
        dependent = False
        for statement in reversed(self.outline.binders(name)):
            if statement.index >= before or self._in_progress(statement):
                continue
            live = self._live(statement)
            tests = [self._runs[test] for test, _ in statement.guards if test in self._runs]
            dependent |= any(test.platform_dependent for test in tests)
            if not live:
                continue
            node = statement.node
            if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
                value = self._starred(node, name)
            else:
                run = self._run(statement)
                value = run.bound.get(name, ABSENT)
                dependent |= run.platform_dependent
            if value is _DELETED:
                break
            if value is not ABSENT:
                self._apply_changes(name, value, statement.index, before)
                code = getattr(_unwrapped(value), "__code__", None)
                asks = code and (code.co_filename, code.co_name) in self.importer.askers
                return value, not isinstance(value, ModuleType) and (dependent or bool(asks))
        return ABSENT, False

    def _in_progress(self, statement: Statement) -> bool:
        return statement in self._runs and not self._runs[statement].finished

    def _live(self, statement: Statement) -> bool:
        return all(self._run(test).truth == wanted for test, wanted in statement.guards)

    def _starred(self, node: ast.ImportFrom, name: str) -> Any:
        path = "." * node.level + (node.module or "")
        path = importlib.util.resolve_name(path, self._blank["__package__"])
        try:
            source = self.importer.import_module(path)
        except ImportError as error:
            raise Stuck(str(error), Place(self.file, node.lineno)) from None
        listed = getattr(source, "__all__", None)
        exported = not name.startswith("_") if listed is None else name in listed
        if exported and listed is None and path in self.importer.modules:
            return self.importer.modules[path].read(name)
        return getattr(source, name, ABSENT) if exported else ABSENT

    def _apply_changes(self, name: str, value: Any, after: int, before: int) -> None:
        """Run the statements between two others that may change the object called `name`."""
        if is_constant(value):
            return
        is_module = isinstance(value, ModuleType)
        foreign = is_module and value.__name__ not in (*self.importer.modules, "os")
        if foreign and not value.__name__.startswith("triton"):
            return
        is_kernel = jit_of(value) is not None
        is_code = is_module or isinstance(value, _CODE)
        is_data = not (is_code or is_kernel or isinstance(value, type))
        names = self.outline.aliases.holders([name]) if is_code else self._sharers(name, value)
        between = self.outline.statements[after + 1 : before]
        for statement in between:
            effects = statement.effects
            touched = [effects.changes, effects.exposes, effects.invokes]
            # `other.set_up()` may set globals that a later statement has `other` read.
            sets_up = self.importer.is_for_calls and is_module and not (foreign or effects.looks_up)
            sets_up &= isinstance(statement.node, ast.Expr) and before < sys.maxsize
            count = 3 if is_data or sets_up else 1 if is_code else 2
            if all(map(names.isdisjoint, touched[:count])):
                continue
            if foreign and not _may_patch(self.outline.with_callees(statement), names):
                continue
            if statement in self._runs and self._runs[statement].stuck is None:
                continue
            if not self._live(statement):
                continue
            if foreign:
                raise Stuck("the module patches Triton", Place(self.file, statement.node.lineno))
            # Earlier readers must see the object as it was, should one of them be needed later.
            for reader in between[: statement.index - after - 1]:
                if is_data and names & reader.effects.reads:
                    self.attempt(lambda s=reader: self._live(s) and self._run(s))  # type: ignore[misc]
            self._run(statement)

    def _sharers(self, name: str, value: Any) -> set[str]:
        """The names through which the object called `name`, or a part of it, can be reached."""
        links = self.outline.links
        parts = [
            source
            for source in links.sources([name])
            for statement in self.outline.binders(source)
            if statement in self._runs and _is_shared(self._runs[statement].bound.get(source))
        ]
        # Code that goes through the namespace may be after any container or tuner.
        editable = isinstance(value, list | dict | set) or hasattr(type(value), "prune_configs")
        return links.holders([name, *parts, *[ANY_NAME] * editable])

    def definitions(self) -> dict[str, Any]:
        """The globals that have been evaluated, less those that are imported."""
        imports = ast.Import | ast.ImportFrom
        own = [s for s in self._runs if not isinstance(s.node, imports)]
        # They come as they were first needed, each with the value that it is given last.
        runs = (self._runs[s] for s in (*own, *sorted(own, key=lambda s: s.index)))
        return {name: value for run in runs for name, value in run.bound.items()}

    def has_run(self, statement: Statement) -> bool:
        return statement in self._runs

    def runs(self, statement: Statement) -> bool:
        """Run a statement, if that can be done."""
        return not isinstance(self.attempt(lambda: self._run(statement)), Stuck)

    def may_run(self, statement: Statement) -> bool:
        """False only if the statement is in a branch that is known not to be taken."""
        return self.attempt(lambda: self._live(statement)) is not False

    def settle(self) -> bool:
        """Apply the changes that later statements make to objects that were read early."""
        count = len(self._runs)
        for statement, run in list(self._runs.items()):
            for name, value in run.bound.items():
                later = [s for s in self.outline.binders(name) if s.index > statement.index]
                end = next(
                    (s.index + 1 for s in later if not s.guards and not _augments(s)), sys.maxsize
                )
                if _is_shared(value) and not isinstance(value, _CODE):
                    try:
                        self._apply_changes(name, value, statement.index, end)
                    except Stuck as stuck:
                        raise stuck.needed_by(name) from None
        return len(self._runs) > count

    def attempt(self, action: Callable[[], Any]) -> Any:
        """The result of `action`, or the `Stuck` that stopped it. Its caller goes on."""
        running = self.importer.running
        earlier = running[-1].stuck if running else None
        try:
            result = action()
            if running and running[-1].stuck is not earlier:
                return running[-1].stuck
            return result
        except Stuck as stuck:
            return stuck
        except Exception as error:
            return Stuck(f"{type(error).__name__}: {error}")
        finally:
            if running:
                running[-1].stuck = earlier

    @property
    def postpones_annotations(self) -> bool:
        return self.outline.binds("annotations")

    def _needs_annotations(self, node: ast.stmt | ast.expr) -> bool:
        """Most name much that no call needs. A kernel's are read, and so are a custom op's."""
        if not isinstance(node, ast.FunctionDef) or self.postpones_annotations:
            return False
        if is_jit_definition(node):
            return True
        given = [getattr(x, "annotation", None) for x in ast.walk(node.args)] + [node.returns]
        tried = (self.attempt(partial(self.evaluate, x)) for x in given if x)
        is_passed = any(node.name in s.effects.exposes for s in self.outline.statements)
        return bool(node.decorator_list or is_passed) and Stuck not in map(type, tried)

    def evaluate(self, node: ast.stmt | ast.expr) -> Any:
        spares = self.importer.is_for_calls and not self._needs_annotations(node)
        postpones = self.postpones_annotations or spares
        flags = __future__.annotations.compiler_flag if postpones else 0
        if isinstance(node, ast.expr):
            code = compile(ast.Expression(node), self.file, "eval", flags, dont_inherit=True)
        else:
            code = compile(ast.Module([node], []), self.file, "exec", flags, dont_inherit=True)
        return eval(code, self.namespace)

    def _run(self, statement: Statement) -> Run:
        if statement not in self._runs:
            self._runs[statement] = Run()
            self._execute(statement, self._runs[statement])
        run = self._runs[statement]
        if run.stuck is not None:
            raise run.stuck.at(Place(self.file, statement.node.lineno))
        return run

    def _execute(self, statement: Statement, run: Run) -> None:
        node, importer = statement.node, self.importer
        outer, position = dict(self.namespace), self.position
        self._show(self._blank)
        self.position = statement.index
        importer.running.append(run)
        importer.executed += 1
        # dataclasses and enum look a class's module up by name.
        lend = isinstance(node, ast.ClassDef) and self.name not in sys.modules
        if lend:
            sys.modules[self.name] = self.module
        try:
            if statement.effects.looks_up:
                raise Stuck("it looks globals up in the module's namespace")
            if isinstance(node, ast.expr):
                run.truth = bool(self.evaluate(node))
                if run.platform_dependent and not run.read_flag:
                    importer.flags[ast.unparse(node)] = run.truth
            elif isinstance(node, ast.Delete) and statement.effects.binds:
                self.namespace.update(dict.fromkeys(statement.effects.binds, _DELETED))
            elif importer.is_for_calls:
                self.evaluate(node)  # A kernel's wrappers and defaults are part of the call.
            elif isinstance(node, ast.FunctionDef) and is_jit_definition(node):
                self.namespace[node.name] = define_jit(self, node)
            else:
                self.evaluate(node)
            blank = self._blank
            run.bound = {k: v for k, v in self.namespace.items() if blank.get(k, ABSENT) is not v}
        except Stuck as stuck:
            run.stuck = stuck
        except (Exception, SystemExit) as error:
            run.stuck = run.stuck or Stuck(f"{type(error).__name__}: {error}")
        finally:
            if lend:
                del sys.modules[self.name]
            run.finished = True
            importer.running.pop()
            self.position = position
            self._show(outer)

    def _show(self, names: dict[str, Any]) -> None:
        self.namespace.clear()
        self.namespace.update(names)


def is_constant(value: Any) -> bool:
    """Whether nothing can change inside a value."""
    if type(value).__name__ == "constexpr":
        return is_constant(value.value)
    if isinstance(value, tuple):
        return all(map(is_constant, value))
    kind = type(value)
    if (kind.__module__, kind.__name__) in (("torch", "dtype"), ("torch", "device")):
        return True
    return isinstance(value, (*_IMMUTABLE, *_INERT)) or kind.__module__ == "triton.language.core"


def _is_shared(value: Any) -> bool:
    """Whether two things made from a value may have a changeable part in common."""
    if isinstance(value, (*_CODE, type)):
        return str(value.__module__).partition(".")[0] not in REAL_PACKAGES
    return not (is_constant(value) or isinstance(value, ModuleType) or value is _DELETED)


def _may_patch(nodes: list[ast.AST], names: set[str]) -> bool:
    """Whether code does more with a module than call its functions."""
    called = set()
    for node in nodes:
        part = node.func if isinstance(node, ast.Call) else None
        if getattr(part, "attr", None) not in MUTATORS:
            while isinstance(part, ast.Attribute):
                part = part.value
            called.add(part)
    return any(isinstance(n, ast.Name) and n.id in names and n not in called for n in nodes)


def _augments(statement: Statement) -> bool:
    return isinstance(statement.node, ast.AugAssign)


def _unwrapped(value: Any) -> Any:
    return getattr(value, "__wrapped__", value) if callable(value) else None
