"""The rule layer: whether a Triton release would run a kernel as it is written."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import triton.language as tl

from theformalera.claims.annotated.kernels import Kernel
from theformalera.core.program.steps import Constexpr, Launch, Pointer
from theformalera.core.terms.core import Sort, Term
from theformalera.phrases import choices
from theformalera.project.problems import Problem
from theformalera.tools.check import tiles
from theformalera.tools.check.packs import Pack
from theformalera.tools.check.reader import Use, uses
from theformalera.tools.check.tiles import UNKNOWN, Call, TileType

_LARGEST_TILE = 2**20
_TYPE_NAMES = {"fp8e4m3": "fp8e4nv", "fp8e5m2": "fp8e5", "bool": "int1", "u8": "uint8"}
_TYPE_NAMES |= {f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)}


def _function_exists(pack: Pack, call: Call) -> str | None:
    return f"has no tl.{call.name}" if call.name in pack.missing else None


def _keyword_exists(pack: Pack, call: Call) -> str | None:
    lost = [word for word in call.keywords if (call.name, word) in pack.missing_keywords]
    return f"has no {lost[0]}= in tl.{call.name}" if lost else None


def _block_pointer(pack: Pack, call: Call) -> str | None:
    if call.name in ("make_block_ptr", "advance") and not pack.block_pointers:
        return f"has removed tl.{call.name}: use tl.make_tensor_descriptor, or tiles of pointers"
    return None


def _cat_can_reorder(pack: Pack, call: Call) -> str | None:
    if call.name == "cat" and not pack.ordered_cat and not call.given(2, "can_reorder"):
        return "has tl.cat only with can_reorder=True: use tl.join and tl.reshape to keep order"
    return None


def _dot_min_k(pack: Pack, call: Call) -> str | None:
    if call.name != "dot":
        return None
    a, b = call.tile(0, "input"), call.tile(1, "other")
    size = a.shape[-1] if a.shape else b.shape[-2] if b.shape and len(b.shape) > 1 else None
    bits = getattr(a.dtype or b.dtype, "primitive_bitwidth", 0)
    least = pack.least_dot_k.get(bits, min(pack.least_dot_k.values()))
    if size is None or size >= least:
        return None
    return f"needs K >= {least} in this tl.dot, and K is {size}"


def _dot_out_dtype(pack: Pack, call: Call) -> str | None:
    held = call.tile(2, "acc").dtype
    if call.name != "dot" or pack.infers_dot_dtype or call.given(6, "out_dtype") is not None:
        return None
    if held is None or held == tl.float32:
        return None
    return f"needs out_dtype= in a tl.dot whose accumulator is {held}"


def _made(call: Call) -> tuple[int, ...]:
    made = tiles.result(call) if call.name in ("arange", "zeros", "full", "load") else None
    return (made.shape if isinstance(made, TileType) else None) or ()


def _power_of_two(pack: Pack, call: Call) -> str | None:
    odd = [size for size in _made(call) if size < 1 or size & (size - 1)]
    if odd and call.name != "load":
        return f"needs each size in tl.{call.name} to be a power of two, and {odd[0]} is not"
    return None


def _tile_size(pack: Pack, call: Call) -> str | None:
    size = math.prod(_made(call))
    return f"allows a tile 2**20 elements, and this has {size}" if size > _LARGEST_TILE else None


def _static_assert(pack: Pack, call: Call) -> str | None:
    if call.name == "static_assert" and call.given(0, "cond", UNKNOWN) is False:
        return "rejects a variant in which this tl.static_assert is false"
    return None


def _bf16_scan(pack: Pack, call: Call) -> str | None:
    if call.name not in ("cumsum", "cumprod") or pack.widens_bf16_scans:
        return None
    if call.tile(0, "input").dtype != tl.bfloat16 or call.given(3, "dtype") is not None:
        return None
    return f"accumulates a bf16 tl.{call.name} in bf16, not in fp32: convert it to tl.float32 first"


def _chained_comparison(pack: Pack, node: ast.AST) -> str | None:
    if isinstance(node, ast.Compare) and len(node.ops) > 1 and not pack.chained_comparisons:
        return f"rejects the chained comparison `{ast.unparse(node)}`: join its parts with &"
    return None


def _assignment_expression(pack: Pack, node: ast.AST) -> str | None:
    if isinstance(node, ast.NamedExpr) and not pack.assignment_expressions:
        return "rejects := in a kernel: assign on a line of its own"
    return None


CALL_RULES: Mapping[str, Callable[[Pack, Call], str | None]] = {
    "function-exists": _function_exists,
    "keyword-exists": _keyword_exists,
    "block-pointer": _block_pointer,
    "cat-can-reorder": _cat_can_reorder,
    "dot-min-k": _dot_min_k,
    "dot-out-dtype": _dot_out_dtype,
    "power-of-two": _power_of_two,
    "tile-size": _tile_size,
    "static-assert": _static_assert,
    "bf16-scan": _bf16_scan,
}
SYNTAX_RULES: Mapping[str, Callable[[Pack, ast.AST], str | None]] = {
    "chained-comparison": _chained_comparison,
    "assignment-expression": _assignment_expression,
}
AUTOTUNE_RULE = "autotune-key"
_ONLY_WARN = {"bf16-scan"}


def arguments_of(launch: Launch) -> dict[str, Any]:
    """A launch's arguments, as the reader takes them."""
    found: dict[str, Any] = {}
    for name, argument in launch.arguments.items():
        if isinstance(argument, Pointer):
            stored = argument.buffer.dtype
            found[name] = TileType(tl.pointer_type(tl.dtype(_TYPE_NAMES.get(stored, stored))), ())
        elif isinstance(argument, Constexpr):
            found[name] = argument.value
        else:
            value = argument.value
            real = value.sort is Sort.REAL if isinstance(value, Term) else type(value) is float
            found[name] = TileType(tl.float32 if real else tl.int32, ())
    return found


def rule_problems(
    pack: Pack, path: str, kernel: Kernel, launches: Iterable[Mapping[str, Any]]
) -> list[Problem]:
    """One problem for each rule and line, however many of the launches reach it."""
    found: dict[Any, Problem] = {}
    for arguments in launches:
        for use in uses(kernel.jit, arguments):
            for rule, message in _broken(pack, use):
                severity = "error" if use.certain and rule not in _ONLY_WARN else "warning"
                doubt = "" if use.certain else ", if that line is compiled"
                text = f"Triton {pack.version} {message} ({use.place}{doubt})"
                if (rule, use.place) not in found or found[rule, use.place].severity > severity:
                    found[rule, use.place] = Problem(severity, path, text, rule)
    return [*_autotune_names(pack, path, kernel), *found.values()]


def _broken(pack: Pack, use: Use) -> list[tuple[str, str]]:
    if use.call is None:
        said = {rule: test(pack, use.node) for rule, test in SYNTAX_RULES.items()}
    else:
        said = {rule: test(pack, use.call) for rule, test in CALL_RULES.items()}
    return [(rule, message) for rule, message in said.items() if message]


def _autotune_names(pack: Pack, path: str, kernel: Kernel) -> Iterator[Problem]:
    lists = {"key": "keys", "reset_to_zero": "reset_to_zero", "restore_value": "restore_value"}
    for tuner in kernel.autotuners if pack.checks_autotune_names else ():
        for keyword, attribute in lists.items():
            for name in getattr(tuner, attribute, None) or ():
                if name not in kernel.parameters:
                    message = (
                        f"Triton {pack.version} rejects an autotune {keyword} that names no "
                        f"argument: {name!r} ({kernel.place}). "
                        + choices(name, kernel.parameters, "Arguments")
                    )
                    yield Problem("error", path, message, AUTOTUNE_RULE)
