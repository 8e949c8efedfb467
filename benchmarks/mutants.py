"""Small edits to a file's kernels and annotations, or to its launchers, but never to its spec."""

import ast
from dataclasses import dataclass

_OPERATORS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add],
    ast.Div: [ast.Mult],
    ast.FloorDiv: [ast.Mod],
    ast.Mod: [ast.FloorDiv],
    ast.BitAnd: [ast.BitOr],
    ast.BitOr: [ast.BitAnd],
    ast.RShift: [ast.LShift],
    ast.LShift: [ast.RShift],
}
_COMPARISONS = {
    ast.Lt: [ast.LtE, ast.NotEq],
    ast.LtE: [ast.Lt],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt],
    ast.Eq: [ast.NotEq, ast.GtE],
    ast.NotEq: [ast.Eq],
}
_FUNCTIONS = {"maximum": "minimum", "max": "min", "sum": "max", "exp": "exp2", "sqrt": "rsqrt"}
_FUNCTIONS |= {new: old for old, new in _FUNCTIONS.items() if old != "sum"}
_FUNCTIONS |= {"log": "log2", "atomic_add": "store", "program_id": "num_programs"}
_NARROWER = {"int64": "int32", "int32": "int16", "uint8": "int8", "int8": "uint8"}
_TORCH = (("zeros", "empty"), ("empty", "zeros"), ("sum", "mean"), ("reshape", "view"))
_HALVES = ("float16", "bfloat16")
_REAL = ("sum", "dot", "exp", "exp2", "log", "sigmoid", "sqrt", "rsqrt", "cumsum")
"""Functions whose result is worth passing through a narrow type."""


@dataclass(frozen=True)
class Mutant:
    kind: str
    line: int
    old: str
    new: str
    span: tuple[int, int]
    """In bytes of the source."""

    def applied(self, source):
        data = source.encode()
        return (data[: self.span[0]] + self.new.encode() + data[self.span[1] :]).decode()


def _changed(node, **fields):
    return ast.unparse(type(node)(**dict(ast.iter_fields(node)) | fields))


def _in_arithmetic(node):
    if isinstance(node, ast.BinOp | ast.AugAssign):
        for op in _OPERATORS.get(type(node.op), ()):
            yield "operator", node, _changed(node, op=op())
    if isinstance(node, ast.BinOp):
        kind = "mask" if isinstance(node.op, ast.BitAnd) else "operand"
        yield from ((kind, node, ast.unparse(side)) for side in (node.left, node.right))
    elif isinstance(node, ast.UnaryOp):
        yield "operator", node, ast.unparse(node.operand)
    elif isinstance(node, ast.Compare) and len(node.ops) == 1:
        for op in _COMPARISONS.get(type(node.ops[0]), ()):
            yield "mask", node, _changed(node, ops=[op()])
        yield "bound", node.comparators[0], f"({ast.unparse(node.comparators[0])}) - 1"
    elif isinstance(node, ast.Constant) and type(node.value) is int:
        yield from (("constant", node, repr(node.value + step)) for step in (1, -1))
    elif isinstance(node, ast.Constant) and type(node.value) is float:
        yield "constant", node, repr(node.value * 1.5 or 1.0)


def _in_call(node):
    name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
    if name in _FUNCTIONS and isinstance(node.func, ast.Attribute):
        yield "function", node.func, _changed(node.func, attr=_FUNCTIONS[name])
    if name in _REAL:
        text = ast.unparse(node)
        yield from (("narrow", node, f"{text}.to(tl.{half}).to(tl.float32)") for half in _HALVES)
    elif name == "max" and isinstance(node.func, ast.Attribute):
        yield "shift", node, f"tl.zeros_like({ast.unparse(node)})"
    for dropped in (("other",), ("mask", "other")):
        if any(keyword.arg == dropped[0] for keyword in node.keywords):
            kept = [keyword for keyword in node.keywords if keyword.arg not in dropped]
            yield "mask", node, _changed(node, keywords=kept)
    if name == "where" and len(node.args) == 3:
        yield from (("mask", node, ast.unparse(side)) for side in node.args[1:])
    elif name == "range":
        for bound in node.args[:2]:
            yield from (("bound", bound, f"({ast.unparse(bound)}) {op} 1") for op in "+-")
    elif name == "cdiv":
        yield "bound", node, ast.unparse(ast.BinOp(node.args[0], ast.FloorDiv(), node.args[1]))
    elif name == "to":
        widens = "float32" in ast.unparse(node.args[0] if node.args else node)
        yield "narrow" if widens else "cast", node, ast.unparse(node.func.value)
    elif name == "float" and "inf" in ast.unparse(node):
        yield from (("constant", node, number) for number in ("0.0", "-1e9", "1e9"))


def _in_kernel(function):
    names = [parameter.arg for parameter in function.args.args]
    strides = [name for name in names if "stride" in name]
    sizes = [name for name in names if name.isupper() and "stride" not in name.lower()]
    for node in (node for statement in function.body for node in ast.walk(statement)):
        yield from _in_call(node) if isinstance(node, ast.Call) else _in_arithmetic(node)
        if isinstance(node, ast.AugAssign):
            yield "operator", node, f"{ast.unparse(node.target)} = {ast.unparse(node.value)}"
        elif isinstance(node, ast.Attribute) and node.attr in _NARROWER:
            yield "cast", node, _changed(node, attr=_NARROWER[node.attr])
        elif isinstance(node, ast.Attribute) and node.attr == "float32":
            yield from (("narrow", node, _changed(node, attr=half)) for half in _HALVES)
        for kind, group in (("stride", strides), ("size", sizes)):
            if isinstance(node, ast.Name) and node.id in group and len(group) > 1:
                yield kind, node, group[group.index(node.id) - 1]


def _in_annotation(keyword):
    parts = [node for node in ast.walk(keyword.value) if isinstance(node, ast.Constant)]
    if keyword.arg == "grid":
        for axis in parts:
            yield from (("grid", axis, repr(f"({axis.value}) {op} 1")) for op in "+-")
            for inner in ast.walk(ast.parse(str(axis.value))):
                if isinstance(inner, ast.Call) and inner.func.id == "cdiv":
                    floor = "({}) // ({})".format(*map(ast.unparse, inner.args))
                    yield "grid", axis, repr(axis.value.replace(ast.unparse(inner), floor))
    elif keyword.arg in ("bind", "domain", "layout"):
        for number in (part for part in parts if type(part.value) is int):
            for value in (number.value * 2, number.value // 2):
                yield keyword.arg, number, repr(value)
    elif keyword.arg == "assume":
        yield from (("assume", part, repr("0 == 0")) for part in parts)


def _swapped(node, field):
    """With each two neighbours among a call's arguments or a tuple's entries exchanged."""
    old = getattr(node, field)
    for n in range(len(old) - 1):
        yield _changed(node, **{field: [*old[:n], old[n + 1], old[n], *old[n + 2 :]]})


def _in_launchers_call(node):
    name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
    yield from (("order", node, new) for new in _swapped(node, "args"))
    if name in ("contiguous", "clone", "flatten", "t"):
        yield "copy", node, ast.unparse(node.func.value)
    elif name == "cdiv":
        yield "grid", node, ast.unparse(ast.BinOp(node.args[0], ast.FloorDiv(), node.args[1]))
    elif name == "next_power_of_2":
        yield from (("block", node, f"{f}({ast.unparse(node)}, 16)") for f in ("min", "max"))
    elif name == "stride" and node.args:
        yield from (("stride", node, x) for x in ("1", f"{ast.unparse(node.func.value)}.size(-1)"))
    for old, new in _TORCH:
        if old in name and isinstance(node.func, ast.Attribute):
            yield "function", node.func, _changed(node.func, attr=name.replace(old, new))


def _in_launcher(function):
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    stored = (n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    names = [*dict.fromkeys((*(x.arg for x in function.args.args), *stored))]
    names = [name for name in names if name not in ("self", "ctx")]
    for node in nodes:
        yield from _in_launchers_call(node) if isinstance(node, ast.Call) else _in_arithmetic(node)
        if isinstance(node, ast.Expr | ast.Assert):
            yield "statement", node, "pass"
        elif isinstance(node, ast.If | ast.IfExp):
            yield from (("branch", node.test, x) for x in ("True", "False"))
        elif isinstance(node, ast.Tuple) and ":" not in ast.unparse(node):
            yield from (("order", node, new) for new in _swapped(node, "elts"))
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in names:
            yield "name", node, names[names.index(node.id) - 1]


def _is_kernel(node):
    return any(ast.unparse(d).startswith("triton.jit") for d in node.decorator_list)


def _launchers(tree):
    """The functions of a file that are neither kernels nor part of its reference."""
    defined = {x.name: x for x in tree.body if isinstance(x, ast.FunctionDef | ast.ClassDef)}
    calls = (x for x in ast.walk(tree) if isinstance(x, ast.Call))
    waiting = [x.args[0] for x in calls if ast.unparse(x.func) == "tfe.matches"]
    while waiting:
        named = {x.id for x in ast.walk(waiting.pop()) if isinstance(x, ast.Name)}
        waiting += [defined.pop(name) for name in sorted(named & defined.keys())]
    inner = (
        getattr(x, "body", ()) if isinstance(x, ast.ClassDef) else [x] for x in defined.values()
    )
    return [x for xs in inner for x in xs if isinstance(x, ast.FunctionDef) and not _is_kernel(x)]


def mutants(source):
    """Every edit, in a fixed order. Under a function claim, those are of the launchers alone."""
    starts = [0]
    for line in source.encode().splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    tree, edits = ast.parse(source), []
    if "tfe.implements(" not in source:
        edits += (edit for function in _launchers(tree) for edit in _in_launcher(function))
    for node in () if edits else ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and _is_kernel(node):
            edits += _in_kernel(node)
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "tfe.implements":
            edits += (edit for keyword in node.keywords for edit in _in_annotation(keyword))
    found = {}
    for kind, node, new in edits:
        span = (
            starts[node.lineno - 1] + node.col_offset,
            starts[node.end_lineno - 1] + node.end_col_offset,
        )
        if new != ast.unparse(node):
            new = f"({new})" if isinstance(node, ast.expr) else new
            found[span, new] = Mutant(kind, node.lineno, ast.unparse(node), new, span)
    return list(found.values())
