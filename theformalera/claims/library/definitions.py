"""Defines jit functions piece by piece, and gives Triton the globals that they name."""

from __future__ import annotations

import ast
import copy
import inspect
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from theformalera.claims.library.stuck import Stuck

if TYPE_CHECKING:
    from theformalera.claims.library.module import LazyModule

# Arguments of `jit` and `autotune` that change neither the kernel's code nor its configs.
_DISPENSABLE = frozenset(
    {"repr", "launch_metadata", "key", "do_bench", "warmup", "rep", "use_cuda_graph"}
    | {"cache_results"}
)


def is_jit_definition(node: ast.FunctionDef) -> bool:
    names = (ast.unparse(d.func if isinstance(d, ast.Call) else d) for d in node.decorator_list)
    return any(name.rpartition(".")[2] == "jit" for name in names)


def jit_of(kernel: Any) -> Any:
    """The JITFunction under any Autotuner and Heuristics wrappers, or None."""
    from triton.runtime import Autotuner, Heuristics, JITFunction

    while isinstance(kernel, Autotuner | Heuristics):
        kernel = kernel.fn
    return kernel if isinstance(kernel, JITFunction) else None


def define_jit(module: LazyModule, node: ast.FunctionDef) -> Any:
    """Run a decorated `def`, leaving out the defaults and arguments that cannot be evaluated."""
    bare = copy.copy(node)
    bare.decorator_list, bare.args = [], copy.copy(node.args)
    bare.args.defaults = [ast.copy_location(ast.Constant(None), d) for d in node.args.defaults]
    module.evaluate(bare)
    function = module.namespace.pop(node.name)
    defaults = [module.attempt(partial(module.evaluate, d)) for d in node.args.defaults]
    function.__defaults__ = tuple(defaults) or None
    lost = [n for n, default in enumerate(defaults) if isinstance(default, Stuck)]
    if lost:
        module.importer.lost_defaults[function] = defaults[lost[0]]
        parameters = [
            p.replace(default=p.empty) if isinstance(p.default, Stuck) else p
            for p in inspect.signature(function).parameters.values()
        ]
        function.__signature__ = inspect.Signature(parameters, __validate_parameters__=False)
    kernel = function
    for decorator in reversed(node.decorator_list):
        kernel = _decorate(module, decorator, kernel)
    if lost:
        _blank_defaults(jit_of(kernel), lost)
    return kernel


def _blank_defaults(jit: Any, positions: list[int]) -> None:
    """Triton evaluates each default as it compiles, even when the launch gives a value."""
    defaults = jit.parse().body[0].args.defaults
    lines = jit.src.encode().split(b"\n")
    for position in reversed(positions):
        node = defaults[position]
        first, last = node.lineno - 1, node.end_lineno - 1
        joined = lines[first][: node.col_offset] + b"None" + lines[last][node.end_col_offset :]
        lines[first : last + 1] = [joined] + [b""] * (last - first)
    jit._unsafe_update_src(b"\n".join(lines).decode())


def _decorate(module: LazyModule, node: ast.expr, inner: Any) -> Any:
    keys = None
    if isinstance(node, ast.Call):
        factory = module.evaluate(node.func)
        collect = ast.parse("lambda *args: args", mode="eval").body
        args = module.evaluate(ast.copy_location(ast.Call(collect, node.args, []), node))
        kwargs = {}
        for keyword in node.keywords:
            if keyword.arg is None:
                kwargs.update(module.evaluate(keyword.value))
            elif keyword.arg not in _DISPENSABLE:
                kwargs[keyword.arg] = module.evaluate(keyword.value)
            elif not isinstance(
                v := module.attempt(partial(module.evaluate, keyword.value)), Stuck
            ):
                kwargs[keyword.arg] = v
            elif keyword.arg == "key":
                kwargs["key"] = []
        if isinstance(kwargs.get("key"), list | tuple) and (jit := jit_of(inner)):
            # Newer releases refuse a key that names no argument, which is no reason not to prove.
            keys = kwargs["key"]
            kwargs["key"] = [key for key in keys if key in jit.arg_names]
        outer = factory(*args, **kwargs)(inner)
    else:
        outer = module.evaluate(node)(inner)
    if keys is not None and hasattr(outer, "configs"):
        outer.keys = keys
    return outer if jit_of(inner) is None else unwrap(outer) or inner


def unwrap(value: Any) -> Any:
    """The kernel that `value` is, or that it holds and launches; None if there isn't just one."""
    if jit_of(value) is not None:
        return value
    cells = getattr(value, "__closure__", None) or ()
    held = [*getattr(value, "__dict__", {}).values(), *(cell.cell_contents for cell in cells)]
    kernels = [kernel for kernel in held if jit_of(kernel) is not None]
    if len({id(jit_of(kernel)) for kernel in kernels}) != 1:
        return None
    return max(kernels, key=lambda kernel: len(list(layers(kernel))))


def layers(kernel: Any) -> Iterator[Any]:
    """The Autotuner and Heuristics wrappers, outermost first."""
    while kernel is not jit_of(kernel):
        yield kernel
        kernel = kernel.fn


def global_paths(jit: Any) -> Iterator[tuple[str, ...]]:
    """Each `a` and `a.b.c` in a jit function where `a` is not one of its own variables."""
    definition = jit.parse().body[0]
    nodes = list(ast.walk(definition))
    local = {n.arg for n in nodes if isinstance(n, ast.arg)} | set(jit.fn.__code__.co_freevars)
    local |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    in_header = {id(n) for n in ast.walk(definition.args)}
    for node in nodes:
        path: tuple[str, ...] = ()
        while isinstance(node, ast.Attribute):
            path = (node.attr, *path)
            node = node.value
        if isinstance(node, ast.Name) and (node.id not in local or id(node) in in_header):
            yield (node.id, *path)


def members(value: Any) -> list[Any]:
    """The values inside `value` through which a kernel could reach a jit function."""
    if type(value).__name__ == "constexpr":
        return [value.value]
    if isinstance(value, tuple | list):
        return list(value)
    if isinstance(value, staticmethod):
        return [value.__func__]
    if isinstance(value, type):
        return [member for base in value.__mro__[:-1] for member in vars(base).values()]
    return []
