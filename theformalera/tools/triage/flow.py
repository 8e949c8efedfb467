"""Follows a launcher or a kernel without running it, noting its conditions, guards and launches."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from theformalera.errors import Place
from theformalera.tools.triage import syntax
from theformalera.tools.triage.index import Function, Source, bound_by, stored
from theformalera.tools.triage.model import (
    Arguments,
    Condition,
    Fact,
    GuardCall,
    Kind,
    Site,
    last_name,
)
from theformalera.tools.triage.paths import State, is_small, join, negation
from theformalera.tools.triage.symbols import Symbols, rebuilt
from theformalera.tools.triage.tensors import is_repeatable, is_zeros, written

DEEPEST = 3
_RESULT = "return"
_HANDLED = {"AssumptionViolated", "AssertionError", "Exception", "BaseException"}
_ASSERTS = {"static_assert": Kind.STATIC_ASSERT, "device_assert": Kind.DEVICE_ASSERT}
_LAZY = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_NO_LAUNCH = {"guarded", "stage", "validate", "validate_against_catalog", "wrap_triton", ""}
_NO_LAUNCH |= {"capture_triton", "print", "isinstance", "getattr", "hasattr", "id", "repr", "str"}


@dataclass(frozen=True, eq=False)
class Escape:
    """A value that is kept, returned or handed to unknown code, which may launch it."""

    place: Place
    value: ast.expr
    carrier: str = ""
    """The attribute that holds it, or the function that returns it."""


class Flow:
    """One walk. It enters the functions of the tree that are called, a few levels deep."""

    def __init__(self, symbols: Symbols, source: Source, in_kernel: bool = False) -> None:
        self.symbols, self.source, self.in_kernel = symbols, source, in_kernel
        self.sites: list[tuple[tuple[Function, ...], Site]] = []
        """Each with the calls that it lies within."""
        self.conditions: list[Condition] = []
        self.escaped: list[Escape] = []
        self.entered: set[Function] = set()
        """The functions that the walked code itself calls, where the call was followed."""
        self.unfollowed: set[Function | str] = set()
        """The functions that are used in any other way, and the attributes of unknown objects."""
        self._ranks: dict[str, int] = {}
        self._name, self._stack = "", tuple[Function, ...]()
        self._returns: list[State] = []
        self._results: set[str] = set()
        self._when: tuple[ast.expr, ...] = ()
        self._handled = self._optional = False

    def run(self, function: Function | ast.Module) -> Flow:
        """A kernel's parameters keep their own names."""
        state = State()
        if not isinstance(function, ast.Module):
            self._name = function.name
            for outer in self.source.around(function):
                if isinstance(outer, Function):
                    self._forget([*syntax.parameters(outer), *stored(outer)], state)
            for name in syntax.parameters(function):
                state.names[name] = ast.Name(name) if self.in_kernel else self.symbols.fresh(name)
            state.names |= self.symbols.receiver(self.source, function)
        self._block(function.body, state)
        return self

    @contextmanager
    def _setting(self, **values: object) -> Iterator[None]:
        before = {name: getattr(self, name) for name in values}
        vars(self).update(values)
        yield
        vars(self).update(before)

    def _place(self, node: ast.AST) -> Place:
        return Place(str(self.source.path), getattr(node, "lineno", 1))

    def _block(self, statements: Sequence[ast.stmt], state: State | None) -> State | None:
        """The state at the end, or None if no path gets there."""
        for statement in statements:
            state = state and self._statement(statement, state)
        return state

    def _statement(self, node: ast.stmt, state: State) -> State | None:
        match node:
            case ast.Assign([ast.Name() as alias], ast.Name() | ast.Attribute() as value):
                self._assign(alias, self._named(value, state), state)
            case ast.Assign(targets, value):
                closed = self._once(self._close(value, state))
                for target in targets:
                    self._assign(target, closed, state)
            case ast.AnnAssign(target, _, value) if value:
                self._assign(target, self._once(self._close(value, state)), state)
            case ast.AugAssign(target, op, value):
                self._assign(target, self._close(ast.BinOp(target, op, value), state), state)
            case ast.Assert(test):
                self._require(
                    Kind.DEVICE_ASSERT if self.in_kernel else Kind.LAUNCHER, node, test, state
                )
            case ast.Expr(
                ast.Call(f, [test, *_]) | ast.Call(f, [], [ast.keyword(_, test), *_])
            ) if last_name(f) in _ASSERTS:
                self._require(_ASSERTS[last_name(f)], node, test, state)
            case ast.Expr(ast.Call(ast.Attribute(owner, "_check" | "_assert"), [test, *_])) if (
                last_name(owner) == "torch"
            ):
                self._require(Kind.LAUNCHER, node, test, state)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name() as tensor, method)) as call) if (
                syntax.is_in_place(method)
            ):
                self._assign(tensor, self._close(call, state), state)
            case ast.Expr(value):
                self._close(value, state)
                self._overwrite(syntax.mutated(value), state)
            case ast.Return(value):
                state.names[_RESULT] = result = self._close(value or ast.Constant(None), state)
                if not self._stack:
                    self.escaped.append(Escape(self._place(node), result, self._name))
                self._returns.append(state)
                return None
            case ast.Raise() | ast.Continue() | ast.Break():
                return None
            case ast.If():
                return self._branch(node, state)
            case ast.Try() | ast.TryStar():
                return self._try(node, state)
            case ast.For() | ast.AsyncFor() | ast.While():
                return self._loop(node, state)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                self._forget([name for item in items for name in stored(item)], state)
                swallowing = syntax.as_try(node)
                return self._try(swallowing, state) if swallowing else self._block(body, state)
            case ast.Import() | ast.ImportFrom():
                for name in set(bound_by(node)) - {"*"}:
                    state.names[name] = self.symbols.imported(self.source, node, name)
            case ast.Match(_, cases):
                for case in cases:
                    self._unsettle([node], inside := state.given())
                    self._block(case.body, inside)
                self._unsettle([node], state)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._define(node, state)
            case _:
                self._forget(stored(node), state)
        return state

    def _define(self, node: Function | ast.ClassDef, state: State) -> None:
        """A function's body has a walk of its own. Its defaults and a class's values are kept."""
        if isinstance(node, ast.ClassDef):
            inside = state.given()
            with self._setting(_name=node.name):
                self._block(node.body, inside)
            for name in (name for step in node.body for name in bound_by(step)):
                if name in inside.names:
                    self.escaped.append(Escape(self._place(node), inside.names[name], name))
        else:
            for value in filter(None, (*node.args.defaults, *node.args.kw_defaults)):
                self.escaped.append(Escape(self._place(value), self._close(value, state)))
        if self._name:
            state.names[node.name] = self.symbols.defined(self.source, node)

    def _forget(self, names: Iterable[str], state: State) -> None:
        state.names |= {name: self.symbols.fresh(name) for name in names}

    def _overwrite(self, names: Iterable[str], state: State) -> None:
        """A tensor keeps its shape, but nothing is known of what it or a container holds."""
        for name in set(names) & state.names.keys():
            state.names[name] = written(state.names[name])

    def _unsettle(self, nodes: Sequence[ast.stmt], state: State) -> None:
        """Allow for code that may have run in part, or many times."""
        for node in nodes:
            used = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
            zeros = (name for name in used & state.names.keys() if is_zeros(state.names[name]))
            self._overwrite([*syntax.mutated(node), *zeros], state)
            self._forget(syntax.assigned(node), state)

    def _once(self, value: ast.expr) -> ast.expr:
        """A second `next(batches)` is not the first one again."""
        if not isinstance(value, ast.Call) or is_repeatable(value):
            return value
        if (text := ast.unparse(value)) in self._results:
            return self.symbols.fresh(last_name(value.func) or "result")
        self._results.add(text)
        return value

    def _assign(self, target: ast.expr, value: ast.expr, state: State) -> None:
        if isinstance(target, ast.Name):
            state.names[target.id] = value if is_small(value) else self.symbols.fresh(target.id)
        elif not isinstance(target, ast.Tuple | ast.List):
            self.escaped.append(Escape(self._place(target), value, last_name(target)))
            self._overwrite(syntax.mutated(target), state)
            self._forget(syntax.assigned(target), state)
        elif any(isinstance(part, ast.Starred) for part in target.elts):
            self._forget(stored(target), state)
        else:
            match value:
                case ast.Attribute(tensor, "shape") | ast.Call(ast.Attribute(tensor, "size"), []):
                    self._ranks[ast.unparse(tensor)] = len(target.elts)
            items = getattr(value, "elts", ())
            for n, part in enumerate(target.elts):
                whole = len(items) == len(target.elts)
                self._assign(
                    part, items[n] if whole else ast.Subscript(value, ast.Constant(n)), state
                )

    def _note(self, kind: Kind, node: ast.stmt, text: str, test: ast.expr, state: State) -> None:
        last = node.test.end_lineno if isinstance(node, ast.If) else node.end_lineno
        comment = self.source.comment(node.lineno, last)
        before = self._when, state.facts, state.guards
        made = Condition(kind, text, self._place(node), test, self._name, comment, *before)
        self.conditions.append(made)
        state.conditions += (made,)

    def _require(self, kind: Kind, node: ast.stmt, test: ast.expr, state: State) -> None:
        closed = self._close(test, state)
        self._note(kind, node, self.source.written(test), closed, state)
        state.facts += (Fact(closed, self._place(node), raises=True),)

    def _branch(self, node: ast.If, state: State) -> State | None:
        test = self._close(node.test, state)
        if (settled := self.symbols.settled(test)) is not None:
            return self._block(node.body if settled else node.orelse, state)
        sides = [
            (node.body, node.orelse, test, self.source.written(node.test)),
            (node.orelse, node.body, negation(test), ast.unparse(negation(node.test))),
        ]
        ends, marks = [], []
        for body, other, holds, text in sides:
            raises = bool(other) and isinstance(other[-1], ast.Raise)
            inside = state.given()
            if not self.in_kernel:
                self._note(Kind.LAUNCHER if raises else Kind.BRANCH, node, text, holds, inside)
                marks.append(inside.conditions[-1])
            inside.facts += (Fact(holds, self._place(node), raises),)
            with self._setting(_when=(*self._when, holds)):
                ends.append(self._block(body, inside))
        joined = join(state, list(filter(None, ends)), self.symbols)
        if joined and all(ends):
            joined.conditions = tuple(c for c in joined.conditions if c not in marks)
        return joined

    def _catches(self, handler: ast.ExceptHandler, state: State) -> bool:
        closed = self._close(handler.type or ast.Name("Exception"), state)
        kinds = getattr(closed, "elts", [closed])
        return any(last_name(k) in _HANDLED and not self.symbols.is_users_class(k) for k in kinds)

    def _try(self, node: ast.Try | ast.TryStar, state: State) -> State | None:
        if self.symbols.only_imports_guards(self.source, node):
            return self._block([*node.body, *node.orelse, *node.finalbody], state)
        handled = self._handled
        for handler in reversed(node.handlers):
            handled = not syntax.may_give_up(handler) if self._catches(handler, state) else handled
        passed = Fact(self.symbols.fresh("no_exception"), self._place(node))
        with self._setting(_handled=handled):
            end = self._block(node.body, state.given(passed))
        ends = [self._block(node.orelse, end)]
        failed = state.given(replace(passed, test=negation(passed.test)))
        # A last statement that is simple has assigned nothing, since it cannot have ended.
        self._unsettle(node.body if hasattr(node.body[-1], "body") else node.body[:-1], failed)
        ends += [self._block(handler.body, failed.given()) for handler in node.handlers]
        self._block(node.finalbody, failed)
        return self._block(node.finalbody, join(state, list(filter(None, ends)), self.symbols))

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While, state: State) -> State | None:
        jumps = any(isinstance(part, ast.Break | ast.Continue) for part in ast.walk(node))
        over = None if isinstance(node, ast.While) else self._close(node.iter, state)
        if isinstance(node, ast.For) and isinstance(over, ast.Tuple | ast.List) and not jumps:
            end: State | None = state
            for item in over.elts:
                if end is not None:
                    self._assign(node.target, item, end)
                    end = self._block(node.body, end)
            return self._block(node.orelse, end)
        if over is not None:
            self.escaped.append(Escape(self._place(node), over))
        self._unsettle([node], state)
        inside = state.given()
        if isinstance(node, ast.While):
            inside.facts += (Fact(self._close(node.test, inside), self._place(node)),)
        elif over is not None:
            self._assign(node.target, self._item(over), inside)
        if end := self._block(node.body, inside):
            state.conditions = end.conditions
        self._forget(syntax.assigned(node), state)
        self._block(node.orelse, state.given())
        self._forget(syntax.assigned(node), state)
        return state

    def _item(self, over: ast.expr) -> ast.expr:
        """What a loop's variable is on any one turn."""
        match over:
            case ast.Call(ast.Name("zip"), given):
                return ast.Tuple([self._item(part) for part in given])
            case ast.Call(ast.Attribute(_, "split"), [size], []):
                return ast.Subscript(self.symbols.fresh("chunk"), ast.Slice(None, size))
        return self.symbols.fresh("item")

    def _named(self, node: ast.expr, state: State) -> ast.expr:
        """Close an expression that is about to be called, or given another name."""
        match node:
            case ast.Name(name):
                return state.names.get(name) or self.symbols.name(self.source, name)
            case ast.Attribute(owner, name):
                closed = self._named(owner, state)
                if version := state.names.get(f".{name}"):
                    return ast.Attribute(closed, ast.unparse(version).lstrip("."), ast.Load())
                found = self.symbols.attribute(closed, name)
                self.unfollowed |= {name} if isinstance(found, ast.Attribute) else set()
                return found
        return self._close(node, state)

    def _close(self, node: ast.expr, state: State) -> ast.expr:
        match node:
            case ast.Name() | ast.Attribute():
                found = self._named(node, state)
                self.unfollowed.update(filter(None, self.symbols.meaning(found)[1:]))
                return found
            case ast.NamedExpr(target, value):
                self._assign(target, self._close(value, state), state)
                return state.names[target.id]
            case ast.JoinedStr():
                return node
            case ast.Call(ast.Name("all" | "any"), [ast.GeneratorExp() | ast.ListComp()]):
                return self._quantified(node, state) or self._call(node, state)
            case ast.Call():
                return self._call(node, state)
            case ast.IfExp(test, a, b):
                taken, place = self._close(test, state), self._place(node)
                sides = []
                for side, holds in ((a, taken), (b, negation(taken))):
                    inside = state.given(Fact(holds, place))
                    with self._setting(_when=(*self._when, holds)):
                        sides.append(self._close(side, inside))
                    state.conditions = inside.conditions
                return ast.IfExp(taken, *sides)
        if isinstance(node, _LAZY):
            own = [*stored(node), *(a.arg for a in ast.walk(node) if isinstance(a, ast.arg))]
            state = state.given()
            state.names |= {name: ast.Name(name) for name in own}
        with self._setting(_optional=self._optional or isinstance(node, (*_LAZY, ast.BoolOp))):
            made = rebuilt(node, lambda part: self._close(part, state))
        assert isinstance(made, ast.expr)
        return made

    def _quantified(self, node: ast.Call, state: State) -> ast.expr | None:
        """`all(... for t in (x, y))`, spelt out."""
        each = node.args[0]
        assert isinstance(each, ast.GeneratorExp | ast.ListComp)
        (loop, *more), parts = each.generators, []
        over = self._close(loop.iter, state)
        if more or loop.ifs or not isinstance(over, ast.Tuple | ast.List) or len(over.elts) < 2:
            return None
        for item in over.elts:
            self._assign(loop.target, item, inside := state.given())
            parts.append(self._close(each.elt, inside))
        return ast.BoolOp(ast.And() if last_name(node.func) == "all" else ast.Or(), parts)

    def _call(self, node: ast.Call, state: State) -> ast.expr:
        call = rebuilt(node, lambda p: (self._named if p is node.func else self._close)(p, state))
        assert isinstance(call, ast.Call)
        arguments, place, name = syntax.arguments_of(call), self._place(node), last_name(call.func)
        source, function = self.symbols.meaning(call.func)
        if isinstance(call.func, ast.Subscript):
            self._launch(call.func.value, call.func.slice, arguments, place, state)
        elif (
            isinstance(call.func, ast.Attribute) and name == "run" and "grid" in arguments.keywords
        ):
            self._launch(call.func.value, arguments.keywords["grid"], arguments, place, state)
        elif name == "constexpr" and len(call.args) == 1:
            return call.args[0]
        elif module := self.symbols.loaded(self.source, call):
            return module
        elif source.is_guard_module if source else name.startswith(("guard_", "check_")):
            if not self._optional and name != "guarded":
                file = str(source.path) if source else None
                state.guards += (GuardCall(name, file, arguments, place, self._handled),)
        elif source and function and self._enters(function, arguments):
            bound = replace(
                arguments, positional=(*self.symbols.bound(call.func), *arguments.positional)
            )
            return self._enter(source, function, bound, state) or call
        else:
            self.unfollowed.update(filter(None, [function]))
            given = (*call.args, *(keyword.value for keyword in call.keywords))
            if name not in _NO_LAUNCH:
                self.escaped += [Escape(place, value) for value in given]
            if function and self.symbols.is_local(function):
                self._forget(syntax.assigned(function), state)
        return call

    def _launch(
        self, launched: ast.expr, grid: ast.expr, given: Arguments, place: Place, state: State
    ) -> None:
        guards = state.guards
        if isinstance(launched, ast.Call) and last_name(launched.func) == "guarded":
            source = self.symbols.meaning(launched.func)[0]
            file = str(source.path) if source else None
            guards += (GuardCall("guarded", file, given, place, self._handled),)
        known = state.facts, guards, state.conditions, self._ranks
        self.sites.append((self._stack, Site(place, launched, grid, given, *known)))
        zeros = [v for v in (*given.positional, *given.keywords.values()) if is_zeros(v)]
        self._overwrite([name for name, v in state.names.items() if v in zeros], state)

    def _enters(self, function: Function, arguments: Arguments) -> bool:
        fits = syntax.is_kernel(function) == self.in_kernel and not arguments.rest
        if not fits or len(self._stack) >= DEEPEST or function in self._stack:
            return False
        later = ast.Yield | ast.YieldFrom | ast.AsyncFunctionDef | ast.Nonlocal
        return not any(isinstance(node, later) for node in ast.walk(function))

    def _enter(
        self, source: Source, function: Function, arguments: Arguments, state: State
    ) -> ast.expr | None:
        """Follow a call. Unless it may be skipped, what it established holds afterwards."""
        self.entered.update([] if self._stack else [function])
        signature, local = function.args, self.symbols.is_local(function)
        ordered = tuple(a.arg for a in (*signature.posonlyargs, *signature.args))
        defaults = [*zip(reversed(ordered), reversed(signature.defaults), strict=False)]
        keywords = zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
        defaults += [(a.arg, value) for a, value in keywords if value is not None]
        start = replace(state, names={n: v for n, v in state.names.items() if local or n[0] == "."})
        self._forget(syntax.parameters(function), start)
        if not local:
            start.names |= {name: self.symbols.close(source, value) for name, value in defaults}
        start.names |= arguments.by_name(ordered)
        if signature.vararg:
            start.names[signature.vararg.arg] = ast.Tuple([*arguments.positional[len(ordered) :]])
        if signature.kwarg:
            own = syntax.parameters(function)
            more = [ast.keyword(*pair) for pair in arguments.keywords.items() if pair[0] not in own]
            start.names[signature.kwarg.arg] = ast.Call(ast.Name("dict"), [], more)
        returns = list[State]()
        place = {"source": source, "_name": function.name, "_stack": (*self._stack, function)}
        with self._setting(**place, _returns=returns, _optional=False):
            self._block([*function.body, ast.Return(None)], start.given())
        end = join(start, returns, self.symbols)
        if end is None:
            return None
        state.names |= {name: value for name, value in end.names.items() if name[0] == "."}
        state.conditions = tuple(
            c for c in end.conditions if c.kind is not Kind.BRANCH or c in state.conditions
        )
        if not self._optional:
            state.facts, state.guards = end.facts, end.guards
        return end.names[_RESULT]
