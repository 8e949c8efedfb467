"""What the way in which a launcher made a tensor says of it."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from theformalera.tools.triage.model import last_name
from theformalera.tools.triage.syntax import is_in_place

MAKERS = ("empty", "zeros", "ones", "new_empty", "new_zeros", "new_ones")
LIKE = ("empty_like", "zeros_like", "ones_like", "full_like")
RESHAPES = ("view", "reshape")
_CONVERSIONS = ("contiguous", "to", "clone", "detach", "float", "half", "bfloat16", "cuda")
_RESHAPES_IN_PLACE = ("resize", "t_", "transpose", "squeeze", "unsqueeze", "as_", "set_", "swap")
_NUMBERS = ("size", "stride", "numel", "dim", "len", "int", "float", "min", "max", "cdiv")


def keeps_shape(method: str) -> bool:
    in_place = is_in_place(method) and not method.startswith(_RESHAPES_IN_PLACE)
    return in_place or method in _CONVERSIONS


def is_repeatable(call: ast.Call) -> bool:
    """Whether making a call again is known to give the same number, or the same shape."""
    name = last_name(call.func)
    others = ("next_power_of_2", "is_contiguous", "guarded", "dict")
    return keeps_shape(name) or name in (*MAKERS, *LIKE, *RESHAPES, *_NUMBERS, *others)


def is_zeros(tensor: ast.expr) -> bool:
    makers = ("zeros", "zeros_like", "new_zeros", "zero_")
    return isinstance(tensor, ast.Call) and last_name(tensor.func) in makers


def written(tensor: ast.expr) -> ast.expr:
    """The tensor, after something has been stored in it."""
    return ast.Call(ast.Attribute(tensor, "copy_"), [], [])


def original(tensor: ast.expr) -> ast.expr:
    """The tensor whose shape this one is known to have."""
    match tensor:
        case ast.Call(function, [like, *_]) if last_name(function) in LIKE:
            return original(like)
        case ast.Call(ast.Attribute(owner, method)) if keeps_shape(method):
            return original(owner)
        case ast.IfExp(_, a, b) if ast.dump(original(a)) == ast.dump(original(b)):
            return original(a)
    return tensor


def canonical(node: ast.expr) -> ast.expr:
    """One spelling for each size and stride."""
    match node:
        case ast.Call(ast.Attribute(x, "size"), [dim]) | ast.Subscript(
            ast.Attribute(x, "shape"), dim
        ):
            return ast.Call(ast.Attribute(original(x), "size"), [dim], [])
        case ast.Subscript(ast.Call(ast.Attribute(x, "size" | "stride" as which), []), dim):
            return canonical(ast.Call(ast.Attribute(x, which), [dim], []))
        case ast.Call(ast.Name("len"), [x]) if getattr(x, "attr", "") != "shape":
            return ast.Call(ast.Attribute(original(x), "size"), [ast.Constant(0)], [])
        case ast.Call(ast.Attribute(x, "numel" | "nelement"), []):
            return ast.Call(ast.Attribute(original(x), "numel"), [], [])
        case ast.Attribute(x, "ndim") | ast.Call(ast.Name("len"), [ast.Attribute(x, "shape")]):
            return ast.Call(ast.Attribute(x, "dim"), [], [])
        case ast.Call(ast.Name("int" | "float"), [x]):
            return canonical(x)
    return node


def may_have_rank(tensor: ast.expr, rank: int, code: Iterable[ast.expr]) -> bool:
    """It has another if the code reads a size that it would lack, or tests for another rank."""
    text = ast.unparse(original(tensor))
    for node in (n for part in code for n in ast.walk(part) if isinstance(n, ast.expr)):
        match canonical(node):
            case ast.Call(ast.Attribute(x, "size"), [ast.Constant(int(dim))]):
                fits = dim < rank
            case ast.Call(ast.Attribute(x, "size"), [ast.UnaryOp(_, ast.Constant(int(dim)))]):
                fits = dim <= rank
            case ast.Compare(left, [ast.Eq()], [ast.Constant(int(other))]):
                match canonical(left):
                    case ast.Call(ast.Attribute(x, "dim")):
                        fits = other == rank
                    case _:
                        continue
            case _:
                continue
        if not fits and ast.unparse(original(x)) == text:
            return False
    return True
