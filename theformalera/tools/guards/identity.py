"""Tells whether a kernel is the one that was proved. It is copied into every guard module.

A description holds nothing that differs between releases of Python or Triton, nor any comment.
"""

from __future__ import annotations

import ast
import enum
import functools
import hashlib
import importlib
import inspect
import linecache
import math
import os
import sys
import types
from typing import Any

_MISSING = object()
_FRAMEWORKS = sys.stdlib_module_names | {"triton", "torch", "numpy"}
_DEFINITIONS = (ast.FunctionDef, ast.Lambda)
_NEEDED = "a tuner with a pruner or config hooks"
_COUNTS = "a proof that depends on "
"""A proof may rest on what those do, so the kernel cannot be launched without them."""


def _plain(value: Any) -> Any:
    """A constexpr's value as the proof's report shows it."""
    value = value.value if type(value).__name__ == "constexpr" else value
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return getattr(value, "__name__", None) or str(value)


def _layers(kernel: Any) -> list[Any]:
    layers = [kernel]
    while hasattr(layers[-1], "fn") and len(layers) < 20:
        layers.append(layers[-1].fn)
    return layers


def _home(value: Any) -> str:
    """The module that defines a value's code. `functools.wraps` does not change it."""
    if isinstance(value, types.FunctionType):
        return str(value.__globals__.get("__name__"))
    if isinstance(value, types.ModuleType):
        return value.__name__
    return str((value if isinstance(value, type) else type(value)).__module__)


def _is_framework(value: Any) -> bool:
    return _home(value).partition(".")[0] in _FRAMEWORKS


def _is_jit(value: Any) -> bool:
    return any(c.__name__ in ("JITCallable", "InterpretedFunction") for c in type(value).__mro__)


def _hashed(description: Any) -> str:
    return hashlib.sha256(ascii(description).encode()).hexdigest()


@functools.lru_cache(maxsize=8)
def _definitions_in(source: str) -> list[Any]:
    return [node for node in ast.walk(ast.parse(source)) if isinstance(node, _DEFINITIONS)]


@functools.lru_cache(maxsize=16)
def _definitions_by_line(source: str) -> dict[int, list[Any]]:
    found: dict[int, list[Any]] = {}
    for node in _definitions_in(source):
        found.setdefault([*getattr(node, "decorator_list", ()), node][0].lineno, []).append(node)
    return found


def _definitions_of(function: Any) -> list[Any]:
    """The `def` or `lambda`. Several, if lambdas on one line cannot be told apart."""
    code = function.__code__
    by_line = _definitions_by_line("".join(linecache.getlines(code.co_filename)))
    here = by_line.get(code.co_firstlineno, ())
    found = [node for node in here if getattr(node, "name", "<lambda>") == code.co_name]
    starts = {(line, column) for line, _, column, _ in getattr(code, "co_positions", tuple)()}
    lambdas = [node for node in found if isinstance(node, ast.Lambda)]
    return [n for n in lambdas if (n.body.lineno, n.body.col_offset) in starts] or found


def _nodes(definition: Any) -> list[ast.AST]:
    body = [definition.body] if isinstance(definition, ast.Lambda) else definition.body
    documented = isinstance(definition, ast.FunctionDef) and ast.get_docstring(definition)
    return [n for part in (definition.args, *body[bool(documented) :]) for n in ast.walk(part)]


def _syntax(node: ast.AST) -> Any:
    fields = [(k, v) for k, v in ast.iter_fields(node) if v is not None and v != []]
    return type(node).__name__, [
        (k, [_field(item) for item in v] if isinstance(v, list) else _field(v)) for k, v in fields
    ]


def _field(value: Any) -> Any:
    return isinstance(value, ast.AST) or value


def _global(function: Any, name: str) -> Any:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    try:
        if name in cells:
            return cells[name].cell_contents
        scope = function.__globals__ if name in function.__globals__ else function.__builtins__
        return scope[name]
    except Exception:
        return _MISSING


def _outer_names(code: Any) -> set[str]:
    inner = (_outer_names(c) for c in code.co_consts if isinstance(c, types.CodeType))
    return {*code.co_names}.union(*inner)


def _reads(function: Any, nodes: list[ast.AST], jit: bool) -> list[tuple[str, Any]]:
    """Each `a` and `module.a` that a function takes from outside itself, with its value."""
    outer = {*_outer_names(function.__code__), *function.__code__.co_freevars}
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    header = {n for node in nodes if isinstance(node, ast.arguments) for n in ast.walk(node)}

    def value_of(node: ast.AST) -> Any:
        if isinstance(node, ast.Attribute) and inspect.ismodule(owner := value_of(node.value)):
            is_state = _is_framework(owner) and not _home(owner).startswith("triton.language")
            return _MISSING if is_state else getattr(owner, node.attr, _MISSING)
        if not isinstance(node, ast.Name):
            return _MISSING
        if node.id not in parameters | stored or (jit and node in header):
            return _global(function, node.id)
        if not jit:
            return _global(function, node.id) if node.id in outer else _MISSING
        # Unlike Python, Triton reads the global until the local of that name is assigned.
        value = _MISSING if node.id in parameters else _global(function, node.id)
        return value if type(value).__name__ == "constexpr" or _is_jit(value) else _MISSING

    named = {ast.unparse(n): n for n in nodes if isinstance(n, ast.Name | ast.Attribute)}
    values = ((text, value_of(node)) for text, node in named.items())
    return [(text, value) for text, value in values if value is not _MISSING]


class _Describer:
    """Describes values as nested plain data, following all that their code reads."""

    def __init__(self) -> None:
        self.seen: dict[int, Any] = {}
        self.within: list[Any] = []

    def __call__(self, value: Any) -> Any:
        if isinstance(value, enum.Enum):
            return value.name, self(value.value)
        if value is None or isinstance(value, int | float | str | bytes | range):
            return repr(value)
        if any(value is outer for outer in self.within):
            return "cycle", [value is outer for outer in self.within].index(True)
        if id(value) not in self.seen:
            self.within.append(value)
            self.seen[id(value)] = value, _hashed(self.parts(value))
            self.within.pop()
        return self.seen[id(value)][1]

    def named(self, pairs: Any) -> list[Any]:
        return [(name, self(value)) for name, value in pairs]

    def reads(self, function: Any, nodes: list[ast.AST], jit: bool) -> list[tuple[str, Any]]:
        return _reads(function, nodes, jit)

    def parts(self, value: Any) -> Any:
        if type(value).__name__ == "constexpr":
            return "constexpr", self(value.value)
        if isinstance(value, tuple | list):
            return getattr(value, "_fields", ()), [self(item) for item in value]
        if isinstance(value, set | frozenset):
            return "set", sorted(ascii(self(item)) for item in value)
        if isinstance(value, dict):
            return "dict", [(self(key), self(item)) for key, item in value.items()]
        if isinstance(value, types.ModuleType):
            return "module", _is_framework(value) and value.__name__
        if _is_jit(value):
            return self.jit(value)
        if isinstance(value, types.FunctionType) and not _is_framework(value):
            return self.code(value, _definitions_of(value), jit=False)
        if isinstance(value, type):
            return value.__name__, self.named(_members(value))
        if isinstance(value, functools.partial):
            return self(value.func), self(value.args), self(value.keywords)
        if isinstance(value, types.MethodType):
            return self(value.__func__), self(value.__self__)
        if isinstance(value, property):
            return self(value.fget)
        if not _is_framework(value) or isinstance(value, types.SimpleNamespace):
            slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
            return self(type(value)), self.named((slots | getattr(value, "__dict__", {})).items())
        return self.framework(value)

    def framework(self, value: Any) -> Any:
        """What Python, Triton or torch provides is known by name, unless it wraps other code."""
        inner = inspect.unwrap(value) if callable(value) else value
        if inner is not value and (_is_jit(inner) or not _is_framework(inner)):
            return self(inner)
        kinds = {base.__name__ for base in type(value).__mro__}
        if "Config" in kinds and hasattr(value, "all_kwargs"):
            return self(value.all_kwargs()), self(value.pre_hook)
        if "dtype" in kinds:
            return str(value)
        if kinds & {"Tensor", "ndarray"}:
            return self(value.tolist())
        return getattr(value, "__name__", type(value).__name__)

    def jit(self, jit: Any) -> Any:
        function = jit.fn
        source = getattr(jit, "src", None)
        found = _definitions_in(source)[:1] if source else _definitions_of(function)
        if _home(function).partition(".")[0] != "triton":
            return self.code(function, found, jit=True)
        return function.__name__, [self(value) for value in _intruders(function, found, set())]

    def code(self, function: Any, definitions: list[Any], jit: bool) -> Any:
        nodes = [node for definition in definitions for node in _nodes(definition)]
        reads = self.named(self.reads(function, nodes, jit))
        words = {getattr(node, "attr", None) or getattr(node, "id", None) for node in nodes}
        texts = [n.value for n in nodes if isinstance(n, ast.Constant) and type(n.value) is str]
        variables = [os.environ.get(text) for text in texts if words & {"environ", "getenv"}]
        defaults = function.__defaults__, function.__kwdefaults__
        typed = function.__annotations__ if jit else None
        syntax = [_syntax(node) for node in nodes] or _bytecode(function.__code__)
        return syntax, reads, variables, self(defaults), self(typed)


def _bytecode(code: Any) -> Any:
    """For a function that has no source. It is recognised only by the Python that proved it."""
    constants = [_bytecode(c) if isinstance(c, types.CodeType) else c for c in code.co_consts]
    return code.co_code, code.co_names, constants


def _members(cls: type) -> list[tuple[str, Any]]:
    """What a class and its bases define, less what a framework does or generates."""
    found: list[tuple[str, Any]] = []
    for base in (base for base in cls.__mro__ if not _is_framework(base)):
        for name, member in vars(base).items():
            member = member.__func__ if isinstance(member, staticmethod | classmethod) else member
            if isinstance(member, types.FunctionType):
                inner = inspect.unwrap(member) if _is_framework(member) else member
                found += [(name, member)] * (not _is_framework(inner) and _has_source(inner))
            elif not name.startswith(("__", "_abc_", "_field")):
                found.append((name, member))
    return found


def _has_source(function: Any) -> bool:
    return bool(_definitions_of(function))


def _is_intruder(value: Any) -> bool:
    """Whether a value found inside Triton is someone else's code."""
    inner = _layers(value)[-1] if _is_jit(value) else value
    if not isinstance(inner, types.FunctionType):
        return False
    return not (_is_framework(inner) and _is_framework(inspect.unwrap(inner)))


def _intruders(function: Any, definitions: list[Any], seen: set[Any]) -> list[Any]:
    """What has been put in the place of the functions that one of Triton's own calls."""
    seen.add(function)
    found = []
    for _, value in _reads(function, [n for d in definitions for n in _nodes(d)], jit=True):
        if _is_intruder(value):
            found.append(value)
        elif _is_jit(value) and value.fn not in seen:
            found += _intruders(value.fn, _definitions_of(value.fn), seen)
    return found


def _source_digest(kernel: Any) -> str:
    """Covers a kernel's code, all that it reads from outside, and how its arguments are typed."""
    jit = _layers(kernel)[-2]
    options = getattr(jit, "kwargs", None) or vars(jit)
    unspecialised = [
        [name for n, name in enumerate(jit.arg_names) if {n, name} & {*(options.get(key) or ())}]
        for key in ("do_not_specialize", "do_not_specialize_on_alignment")
    ]
    tensor = sys.modules["triton.language"].tensor
    semantic = importlib.import_module("triton.language.semantic").TritonSemantic
    operators = [*vars(tensor).items(), *vars(semantic).items()]
    patched = {name: value for name, value in operators if _is_intruder(value)}
    return _hashed((_Describer()([jit, patched, jit.pre_run_hooks]), unspecialised))


def _is_tuner(layer: Any) -> bool:
    return isinstance(getattr(layer, "configs", None), list | tuple)


def _heuristics(layer: Any) -> dict[str, Any]:
    values = getattr(layer, "values", None)
    return values if isinstance(values, dict) else {}


def _tuning(tuner: Any) -> list[Any]:
    """All that decides what a tuner launches, as values that later changes leave alone."""
    return [
        [(config.all_kwargs(), config.pre_hook) for config in tuner.configs],
        [tuner.pre_hook, tuner.post_hook, [*tuner.reset_to_zero]],
        [tuner.early_config_prune, tuner.perf_model, tuner.configs_top_k],
        [[*tuner.keys], [*tuner.restore_value]],
    ]


def _prunes(tuner: Any) -> bool:
    own = not _is_framework(type(tuner).prune_configs)
    return bool(own or tuner.early_config_prune or tuner.perf_model)


def _is_needed(tuner: Any) -> bool:
    return _prunes(tuner) or any(config.pre_hook for config in tuner.configs)


def _tuner_texts(tuner: Any, parameters: list[str]) -> list[str]:
    configs, hooks, pruning, names = _tuning(tuner)
    # Triton's own hooks do just what `reset_to_zero` and `restore_value` say.
    hooks[:2] = [None if _home(hook).startswith("triton.") else hook for hook in hooks[:2]]
    # A pruner may choose by position, so then no config may be left out.
    settings = [hooks, pruning, names, configs if _prunes(tuner) else None]
    texts = [
        f"{_NEEDED if _is_needed(tuner) else 'a tuner'} #{_hashed(_Describer()(settings))[:16]}"
    ]
    texts += ["a choice of configs"] * (len(configs) > 1)
    for passed, hook in configs:
        shown = [f"{n}={_plain(passed[n])!r}" for n in (*parameters, "ir_override") if n in passed]
        code = [hook, *(v for v in passed.values() if _is_jit(v) or inspect.isfunction(v))]
        shown += [f"#{_hashed(_Describer()(code))[:16]}"] * any(code)
        texts.append(f"the config {', '.join(shown)}".strip())
    return texts


def _wrappers(kernel: Any, options: Any = ()) -> set[str]:
    """One text for each tuner, config and heuristic. Leaving some out leaves a proof standing.

    Of a config's launch options, only those that are named count.
    """
    *outer, jit, _ = _layers(kernel)
    found, inside = set[str](), list[str]()
    for layer in reversed([layer for layer in outer if _is_tuner(layer) or _heuristics(layer)]):
        texts = _tuner_texts(layer, [*jit.arg_names, *sorted(options)]) if _is_tuner(layer) else []
        texts += [_COUNTS + name for name in options if _is_tuner(layer)]
        for name, heuristic in _heuristics(layer).items():
            texts.append(f"the heuristic for {name} #{_hashed(_Describer()(heuristic))[:16]}")
        methods = [m for _, m in _members(type(layer)) if isinstance(m, types.FunctionType)]
        if own := [_syntax(n) for m in methods for d in _definitions_of(m) for n in _nodes(d)]:
            texts.append(f"the class {type(layer).__name__} #{_hashed(own)[:16]}")
        inside = [*inside, "a tuner" if _is_tuner(layer) else ", ".join(_heuristics(layer))]
        found.update(texts, [" inside ".join(inside)] * (len(inside) > 1))
    return found
