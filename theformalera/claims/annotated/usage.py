"""What a kernel's source shows about how it uses a parameter."""

from __future__ import annotations

import ast
import re

from theformalera import syntax
from theformalera.claims.annotated.kernels import Kernel

_ACCESS = re.compile(r"load|store|atomic_\w+|make_block_ptr|make_tensor_descriptor")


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
