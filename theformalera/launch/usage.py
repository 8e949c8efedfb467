"""What a kernel's source shows about how it uses a parameter."""

from __future__ import annotations

import ast
import re

from theformalera import syntax
from theformalera.launch.kernels import Kernel

_ACCESS = re.compile(r"load|store|atomic_\w+|make_block_ptr|make_tensor_descriptor")
_NARROW = re.compile(r"int(8|16)|uint|\bcast\b")
_TILES = ("program_id", "num_programs", "arange", "load")


def _called(node: ast.AST) -> str:
    if not isinstance(node, ast.Call):
        return ""
    return getattr(node.func, "attr", None) or getattr(node.func, "id", "")


def _body(kernel: Kernel) -> list[ast.AST]:
    return [node for statement in kernel.tree.body for node in syntax.nodes(statement)]


def mentions(kernel: Kernel, name: str) -> list[ast.Name]:
    return [node for node in _body(kernel) if isinstance(node, ast.Name) and node.id == name]


def _base(node: ast.expr) -> str | None:
    """The name that an address starts from."""
    while isinstance(node, ast.BinOp | ast.Subscript):
        node = node.left if isinstance(node, ast.BinOp) else node.value
    return node.id if isinstance(node, ast.Name) else None


def looks_like_pointer(kernel: Kernel, name: str) -> bool:
    """A guess, for a parameter that may hold anything. It picks only the type to compile with."""
    annotation = kernel.jit.params[kernel.parameters.index(name)].annotation
    if annotation or name.lower().endswith("ptr"):
        return not annotation or annotation.startswith(("*", "const"))
    holders: set[str | None] = {name}
    nodes = _body(kernel)
    for node in nodes:
        if isinstance(node, ast.Assign) and _base(node.value) in holders:
            holders.update(target.id for target in node.targets if isinstance(target, ast.Name))
    addresses = [
        address
        for node in nodes
        if isinstance(node, ast.Call) and _ACCESS.fullmatch(_called(node))
        for address in node.args[:1] or [keyword.value for keyword in node.keywords[:1]]
    ]
    typed = f"{name}.dtype.element_ty" in kernel.jit.src
    return typed or any(_base(address) in holders for address in addresses)


def same_at_run_time(kernel: Kernel, name: str) -> bool:
    """Whether an i32 constexpr computes just what a run-time i32 would, in this kernel.

    That holds when every use makes a run-time value of it at once: beside a run-time operand, or
    as a bound of `range`. Among constexprs, `//` floors and nothing wraps, and beside a narrower
    tile a constexpr takes the tile's type, so those uses do not count.
    """
    if _NARROW.search(kernel.jit.src):
        return False
    parents = {
        child: node for node in ast.walk(kernel.tree) for child in ast.iter_child_nodes(node)
    }
    run_time = _run_time_names(kernel)
    for use in mentions(kernel, name):
        parent = parents[use]
        if not isinstance(use.ctx, ast.Load):
            return False
        if isinstance(parent, ast.BinOp):
            others = [parent.right if parent.left is use else parent.left]
        elif isinstance(parent, ast.Compare) and len(parent.ops) == 1:
            others = [parent.comparators[0] if parent.left is use else parent.left]
        elif isinstance(parent, ast.AugAssign):
            others = [parent.target]
        elif _called(parent) == "range":
            others = []
        else:
            return False
        if not all(_is_run_time(other, run_time) for other in others):
            return False
    return True


def _run_time_names(kernel: Kernel) -> set[str]:
    """The names that surely hold run-time values. An integer parameter may be the constexpr 1."""
    values: dict[str, list[ast.expr | None]] = {name: [None] for name in kernel.parameters}
    plain: dict[ast.AST, ast.expr] = {}
    for node in ast.walk(kernel.tree):
        if isinstance(node, ast.Assign):
            plain |= dict.fromkeys(node.targets, node.value)
        elif isinstance(node, ast.For) and _called(node.iter) == "range":
            plain[node.target] = ast.parse("program_id()", mode="eval").body
        elif isinstance(node, ast.AugAssign):
            plain[node.target] = node.target
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            values.setdefault(node.id, []).append(plain.get(node))
    names = set(values)
    while lost := {
        name
        for name in names
        if not all(value is not None and _is_run_time(value, names) for value in values[name])
    }:
        names -= lost
    return names


def _is_run_time(node: ast.expr, names: set[str]) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_run_time(node.left, names) or _is_run_time(node.right, names)
    if isinstance(node, ast.Subscript):
        return _is_run_time(node.value, names)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        converted = node.func.attr == "to" and _is_run_time(node.func.value, names)
        return converted or node.func.attr in _TILES
    return isinstance(node, ast.Name) and node.id in names
