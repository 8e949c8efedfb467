"""Run-time guards for proved Triton kernels. Written by `theformalera guards`: do not edit.

`guard_<kernel>` checks the annotation's assumptions. `check_<kernel>` checks a whole launch, and
`guarded(kernel)[grid](...)` does that and then launches. `require_proved(function, ...)` checks a
call, and `guarded(function)(...)` does that and then calls. Each raises `AssumptionViolated`.
THEFORMALERA_GUARDS=0 turns them off, and THEFORMALERA_GUARDS=full also checks tensors' contents.
"""

# Each condition is on one line, in the form that the proof has it.
# ruff: noqa: B007, B020, BLE001, E501, E741, PLR1704, PLR1730, RUF100
# ruff: noqa: SIM102, SIM108, SIM109, SIM114, SIM201, SIM202, SIM300
# fmt: off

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
import re
import sys
import types
import weakref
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


_OPERATOR = re.compile(r"torch\.ops\.(\w+)\.(\w+)")
_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


def _is_kernel(value: Any) -> bool:
    return any(c.__name__ == "KernelInterface" for c in type(value).__mro__) and any(
        map(_is_jit, _layers(value))
    )


def _is_guards(value: Any) -> bool:
    """Whether it is a guard module's, or belongs to what stands in for one during a proof."""
    is_module = isinstance(value, types.ModuleType)
    scope = vars(value if is_module else sys.modules.get(_home(value), sys))
    scope = value.__globals__ if isinstance(value, types.FunctionType) else scope
    own = getattr(scope.get("guarded"), "__globals__", scope) is scope or is_module
    is_guard_module = "guarded" in scope and "AssumptionViolated" in scope and own
    return is_guard_module or _home(value).partition(".")[0] == "theformalera"


def _unguarded(value: Any) -> Any:
    """What `guarded` was given, if this is what it returned."""
    is_wrapper = isinstance(value, types.FunctionType) or not _is_framework(value)
    if is_wrapper and not isinstance(value, type | types.ModuleType) and _is_guards(value):
        inner = getattr(value, "__dict__", {})
        return inner.get("kernel", inner.get("__wrapped__", value))
    return value


def _operator(name: str) -> Any:
    """The Python behind an operator that `torch.library.custom_op` made."""
    return getattr(sys.modules.get("torch._library.custom_ops"), "OPDEFS", {}).get(name)


def _imported(function: Any, nodes: list[ast.AST]) -> list[tuple[str, Any]]:
    """What a function uses of the modules that it imports in its own body."""
    package, found = function.__globals__.get("__package__"), []
    for node in (node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)):
        is_from = isinstance(node, ast.ImportFrom)
        for alias in node.names:
            name = "." * getattr(node, "level", 0) + (getattr(node, "module", alias.name) or "")
            if name.partition(".")[0] in _FRAMEWORKS:
                continue
            uses = (n for n in nodes if isinstance(n, ast.Attribute))
            local = alias.asname or alias.name
            attributes = [n.attr for n in uses if ast.unparse(n.value) == local]
            try:
                value = importlib.import_module(name, package)
                if is_from and not hasattr(value, alias.name):
                    importlib.import_module(f"{value.__name__}.{alias.name}")
            except ImportError:
                continue
            bound: Any = getattr(value, alias.name, None) if is_from else value
            found.append((local, bound))
            if inspect.ismodule(bound):
                found += [(f"{local}.{a}", getattr(bound, a, None)) for a in attributes]
    return found


class _CallDescriber(_Describer):
    """Also follows kernels, modules and operators. `state` names what calls change."""

    def __init__(self, state: Any = ()) -> None:
        super().__init__()
        self.state = state

    def __call__(self, value: Any) -> Any:
        return super().__call__(_unguarded(value))

    def named(self, pairs: Any) -> list[Any]:
        kept = ((n, value) for n, value in pairs if n.rpartition(".")[2] not in self.state)
        return super().named((n, v) for n, v in kept if not _is_guards(_unguarded(v)))

    def reads(self, function: Any, nodes: list[ast.AST], jit: bool) -> list[tuple[str, Any]]:
        found = super().reads(function, nodes, jit)
        guards = tuple(f"{text}." for text, v in found if inspect.ismodule(v) and _is_guards(v))
        texts = (ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute))
        operators = (match for text in texts if (match := _OPERATOR.fullmatch(text)))
        return [
            *(pair for pair in found if not pair[0].startswith(guards)),
            *_imported(function, nodes),
            *((match[0], _operator(f"{match[1]}::{match[2]}")) for match in operators),
        ]

    def parts(self, value: Any) -> Any:
        kinds = {f"{base.__module__}.{base.__name__}" for base in type(value).__mro__}
        if _is_kernel(value):
            return self.kernel(value)
        if "torch.nn.modules.module.Module" in kinds:
            return self.module(value)
        if "torch._library.custom_ops.CustomOpDef" in kinds:
            return self([value._init_fn, value._setup_context_fn, value._backward_fn])
        if "torch._ops.OpOverloadPacket" in kinds:
            return value.__name__, self(_operator(value._qualified_op_name))
        if "torch._ops.OpOverload" in kinds:
            return self(value.overloadpacket)
        return super().parts(value)

    def kernel(self, kernel: Any) -> Any:
        tuned = ("num_warps", "num_stages", "num_ctas") * any(map(_is_tuner, _layers(kernel)))
        return _source_digest(kernel), sorted(_wrappers(kernel, tuned))

    def module(self, module: Any) -> Any:
        """Its parameters and buffers may hold anything, and each call checks their types."""
        plain, held = vars(sys.modules["torch"].nn.Module()), vars(module)
        tensors = (*held["_parameters"].items(), *held["_buffers"].items())
        return (
            self(type(module)),
            self.named(pair for pair in sorted(held.items()) if pair[0] not in plain),
            [name for name, x in tensors if x is not None and name not in self.state],
            self.named(held["_modules"].items()),
            self([[*held[name].values()] for name in _HOOKS]),
        )


def function_digest(function: Any, state: Any) -> str:
    """Covers a function's code, all that it reads from outside, and the kernels among that."""
    return _hashed(_CallDescriber(state)(function))


def _function_name(function: Any) -> str:
    inner = getattr(function, "func", function)
    name = getattr(inner, "__name__", None) or getattr(inner, "_name", None)
    owner = getattr(inner, "__self__", None)
    if not isinstance(name, str):
        return type(inner).__name__
    return f"{owner.__name__}.{name}" if isinstance(owner, type) else name


class AssumptionViolated(AssertionError):
    """A launch or a call lies outside what was proved."""


ENABLED = os.environ.get("THEFORMALERA_GUARDS") != "0"
FULL = os.environ.get("THEFORMALERA_GUARDS") == "full"
"""Check the contents of tensors too. That waits for the GPU."""

_builtins = sys.modules["builtins"]
_UNSET = "<not passed>"
_MOST_STEPS = 10_000
_SPELLINGS = {
    "float64": "fp64",
    "float32": "fp32",
    "float16": "fp16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "fp8e4m3",
    "float8_e5m2": "fp8e5m2",
    "int64": "i64",
    "int32": "i32",
    "int16": "i16",
    "int8": "i8",
    "uint8": "u8",
}
_TYPES: dict[str, Any] = dict.fromkeys((*_SPELLINGS.values(), "bool"), _UNSET)
"""The dtype of each name, once a tensor has shown it."""
_KERNELS: dict[str, Any] = {}
"""For each kernel: its check, its check's own keywords, its digest and each proof's wrappers."""
_RECOGNISED: dict[int, Any] = {}


def _shown(value: Any) -> str:
    if hasattr(value, "stride") and hasattr(value, "shape"):
        return f"{_dtype(value)}{list(value.shape)} with strides {tuple(value.stride())}"
    value = tuple(value) if type(value).__name__ == "Size" else value
    return _UNSET if value is _UNSET else " ".join(repr(value).split())


def _spelled(name: str, condition: str) -> str:
    """A check keeps `x.shape` in a local named `x_shape`."""
    dotted = f"{name.removesuffix('_shape')}.shape"
    return dotted if name.endswith("_shape") and condition.startswith(dotted) else name


def _violated(condition: str, /, **values: Any) -> AssumptionViolated:
    if _tracing():
        return AssumptionViolated(condition)
    named = {_spelled(name, condition): value for name, value in values.items()}
    got = ", ".join(f"{name} = {_shown(value)}" for name, value in named.items())
    return AssumptionViolated(f"{condition}: got {got}" if got else f"{condition}: it is false")


def _is_compiling() -> bool:
    """Under `torch.compile`, tensors have no addresses and no contents."""
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_compiling()


# If torch is there already, its own function saves a call.
_tracing = getattr(
    getattr(sys.modules.get("torch"), "compiler", None), "is_compiling", _is_compiling
)


_GPUS: dict[int, str] = {}
"""The kind of each device that a launch has been made on."""


def _kind_of(torch: Any, device: int) -> str:
    found = torch.cuda.get_device_properties(device)
    return found.gcnArchName.split(":")[0] if torch.version.hip else f"sm{found.major}{found.minor}"


def _require_gpu(proved: tuple[str, ...]) -> None:
    """Triton launches on the current device. With none in use, only its interpreter can run."""
    torch = sys.modules.get("torch")
    if torch is None or not (
        torch.cuda.is_available() if _tracing() else torch.cuda.is_initialized()
    ):
        return
    device = torch.cuda.current_device()
    if _tracing():
        kind = _kind_of(torch, device)
    elif (kind := _GPUS.get(device, "")) == "":
        kind = _GPUS[device] = _kind_of(torch, device)
    if kind not in proved:
        raise _violated(f"the GPU is one that the proof is for ({', '.join(proved)})", gpu=kind)


def _cdiv(a: int, b: int) -> int:
    return (a + b - 1) // b


def _next_power_of_2(n: int) -> int:
    power = 1 if n > 0 else 0
    while power < n:
        power *= 2
    return power


def _close(value: Any, wanted: float) -> bool:
    """Whether a value is this float, to the precision of the fp32 that the kernel receives."""
    value = value.value if type(value).__name__ == "constexpr" else value
    return isinstance(value, int | float) and abs(value - wanted) <= abs(wanted) * 2**-24


def _require_ints(**values: Any) -> None:
    for name, value in values.items():
        if type(value).__name__ not in ("int", "SymInt"):
            raise _violated(f"{name} is an int", **{name: value})


def _given(name: str, value: Any) -> Any:
    if value is None:
        raise TypeError(f"no other argument shows {name}: pass {name}= as well")
    return value


def _dtype(tensor: Any) -> str:
    name = str(getattr(tensor, "dtype", None)).replace("torch.", "")
    return _SPELLINGS.get(name, name)


def _require_type(name: str, tensor: Any, *allowed: str) -> None:
    if _dtype(tensor) not in allowed or not hasattr(tensor, "shape"):
        raise _violated(f"{name} is a tensor of {' or '.join(allowed)}", **{name: tensor})
    if not _tracing():
        _TYPES[_dtype(tensor)] = tensor.dtype


def _logical(tensor: Any, order: tuple[int, ...], sizes: Any, square: bool) -> Any:
    """Given a dense tensor whose dims are in memory's order, the view with the logical order.

    `sizes` has the logical sizes that are fixed. Unless `square`, a tensor that would keep its
    shape is taken to be in the logical order already.
    """
    if tensor.ndim != len(order):
        return tensor
    fits = all(size is None or size == tensor.shape[d] for d, size in enumerate(sizes))
    view = tensor.permute([order.index(d) for d in range(len(order))])
    if fits and (
        tensor.permute(order).is_contiguous() or (view.shape == tensor.shape and not square)
    ):
        return tensor
    return view


def _widened(tensor: Any, order: tuple[int, ...]) -> Any:
    """Given a slice that leaves out a buffer's padding, the whole buffer. `order` is memory's."""
    if tensor.ndim != len(order):
        return tensor
    sizes, strides = list(tensor.shape), tensor.stride()
    for n, d in enumerate(order[1:]):
        sizes[d] = max(sizes[d], strides[order[n]] // max(strides[d], 1))
    try:
        return tensor.as_strided(sizes, strides)
    except RuntimeError:
        return tensor


def _require_strides(name: str, tensor: Any, strides: tuple[int, ...], text: str) -> None:
    """A dim of size 1 may have any stride."""
    for d, wanted in enumerate(strides):
        if tensor.shape[d] > 1 and tensor.stride(d) != wanted:
            raise _violated(f"{name}.stride() == {text}", **{name: tensor}, wanted=strides)


def _require_nested(name: str, sizes: Any, strides: Any, free: tuple[int, ...]) -> None:
    """Each free stride is at least the span of the dims inside it, and inside those outside it."""
    for d, stride in enumerate(strides):
        inside = [e for e, size in enumerate(sizes) if e != d and size > 1 and strides[e] <= stride]
        span = 1 + sum((sizes[e] - 1) * strides[e] for e in inside)
        if sizes[d] > 1 and span > stride and any(e in free for e in (d, *inside)):
            raise _violated(f"the strides of {name} nest", shape=sizes, strides=strides)


def _reaches(steps: list[tuple[int, int]], lo: int, hi: int, budget: list[int]) -> bool:
    """Whether some sum of `stride * i`, with `0 <= i <= count`, may lie within `lo..hi`."""
    if not steps:
        return lo <= 0 <= hi
    (stride, count), rest = steps[0], steps[1:]
    span = sum(s * n for s, n in rest)
    for i in range(max(0, _cdiv(lo - span, stride)), min(count, hi // stride) + 1):
        budget[0] -= 1
        if budget[0] < 0 or _reaches(rest, lo - i * stride, hi - i * stride, budget):
            return True
    return False


def _require_apart(names: str, a: Any, b: Any) -> None:
    """Each is `(tensor, offset, sizes, strides)`. Slices of one tensor may interleave."""
    if 0 in (*a[2], *b[2]) or getattr(a[0], "is_meta", False):
        return
    counts: dict[int, int] = {}
    gap = 0
    for sign, (tensor, offset, sizes, strides) in ((-1, a), (1, b)):
        width = tensor.element_size()
        gap += sign * (tensor.data_ptr() + offset * width)
        for d, stride in enumerate(strides):
            counts[stride * width] = counts.get(stride * width, 0) + sizes[d] - 1
            # Counting the second tensor's indices from their ends makes every step an addition.
            gap += (sign > 0) * (sizes[d] - 1) * stride * width
    steps = sorted((step for step in counts.items() if all(step)), reverse=True)
    lo, hi = gap - a[0].element_size() + 1, gap + b[0].element_size() - 1
    if _reaches(steps, lo, hi, [_MOST_STEPS]):
        raise _violated(f"{names} share no element", addresses=(a[0].data_ptr(), b[0].data_ptr()))


def _require_grid(grid: Any, wanted: tuple[int, ...], text: str) -> None:
    axes = tuple(grid) if isinstance(grid, tuple | list) else (None,) * 4
    if (*axes, 1, 1, 1)[:3] != (*wanted, 1, 1)[:3] or not 0 < len(axes) <= 3:
        raise _violated(f"grid == {text}", grid=grid, wanted=wanted)


def _tuned(names: str, passed: tuple[Any, ...], configs: tuple[Any, ...]) -> Any:
    """The configs that a launch may run: all of them, or the one that it passes itself."""
    if all(value is _UNSET for value in passed):
        return configs
    if tuple(map(_plain, passed)) not in configs:
        raise _violated(f"{names} is one of the autotune configs", config=passed)
    return (passed,)


def _require_untuned(names: str, passed: tuple[Any, ...]) -> None:
    if any(value is not _UNSET for value in passed):
        raise _violated(f"{names} is left to the tuner, which has a pruner or hooks", config=passed)


def _require_computed(name: str, passed: Any, computed: Any) -> None:
    if _plain(passed) != computed:
        raise _violated(f"{name} is what its heuristic gives", **{name: passed}, wanted=computed)


def _entries(tensor: Any, lengths: Any = None, step: int = 1) -> list[Any]:
    """The entries that exist: in row `b`, the first `cdiv(lengths[b], step)`."""
    if lengths is None:
        return list(tensor.reshape(-1).tolist())
    rows = (tensor[b, : _cdiv(length, step)] for b, length in enumerate(lengths))
    return [entry for row in rows for entry in _entries(row)]


def _differences(offsets: Any) -> list[int]:
    starts = _entries(offsets)
    return [starts[b + 1] - starts[b] for b in range(len(starts) - 1)]


def _require_distinct(condition: str, entries: list[int], ignore: int | None = None) -> None:
    seen = set()
    for entry in entries:
        if entry in seen and entry != ignore:
            raise _violated(condition, repeated=entry)
        seen.add(entry)


def _require_sorted(
    condition: str, tables: tuple[Any, Any, Any], ids: Any, routes: int, experts: int, block: int
) -> None:
    """Without `ids`, the tables must be right for the experts that they give each route."""
    table, owners, totals = map(_entries, tables)
    used, chosen = totals[0], {}
    if not 0 <= used <= min(len(table), len(owners) * block) or used % block or len(totals) > 1:
        raise _violated(condition, used=totals, slots=len(table))
    for slot, route in enumerate(table[:used]):
        owner = owners[slot // block]
        last = owners[(slot - 1) // block] if slot else -1
        goes_on = owner == last and table[slot - 1] != routes
        if route == routes:
            fits = slot % block > 0
        else:
            fits = 0 <= route < routes and route not in chosen and (goes_on or owner > last)
            chosen[route] = owner
        if not fits or not 0 <= owner < experts:
            raise _violated(condition, slot=slot, route=route, owner=owner)
    wanted = None if ids is None else _entries(ids)
    for route in range(routes):
        if route not in chosen or (wanted and wanted[route] != chosen[route]):
            raise _violated(condition, route=route, owner=chosen.get(route))


def _require_target(target: Any, proved: tuple[str, ...]) -> None:
    if not _names(target, proved):
        raise _violated(f"target is one of {', '.join(proved)}", target=target)


def _names(target: Any, proved: tuple[str, ...]) -> bool:
    """`layers[3]` is among `layers[*]`, and the spec's name may be left out."""
    before, _, rest = str(target).partition("layers[")
    forms = (target, f"{before}layers[*]{rest.partition(']')[2]}" if rest else target)
    return any(name == form or name.endswith(f":{form}") for name in proved for form in forms)


def _any_holds(cases: Any, target: Any, key: tuple[Any, ...], *arguments: Any) -> None:
    """Each case is `(targets, key, check)`. One whose key differs would fail, so it is not run."""
    if target is not None:
        _require_target(target, tuple(name for case in cases for name in case[0]))
        cases = [case for case in cases if _names(target, case[0])]
    errors: list[Exception] = []
    for case in [case for case in cases if case[1] == key] or cases[:1]:
        try:
            return case[2](*arguments)
        except (AssumptionViolated, TypeError) as error:
            errors.append(error)
    raise errors[0]


def _name(kernel: Any) -> str:
    """The kernel's name. With guards on, it must be the kernel that was proved."""
    layers = _layers(kernel)
    name = str(getattr(layers[-1], "__name__", "")) if any(map(_is_jit, layers)) else ""
    if not ENABLED:
        return name
    if name not in _KERNELS:
        raise _violated("the kernel has a proof", kernel=name or kernel)
    _, _, digest, proofs = _KERNELS[name]
    again = "(run `theformalera guards` again)"
    if _source_digest(kernel) != digest:
        raise _violated(f"the source is the one proved {again}", kernel=name)

    def changes(proved: tuple[str, ...]) -> list[str]:
        found = _wrappers(
            kernel, [t.removeprefix(_COUNTS) for t in proved if t.startswith(_COUNTS)]
        )
        return sorted(found - {*proved}) + [
            f"no {t[2:]}" for t in {*proved} - found if _NEEDED in t
        ]

    if unproved := min(map(changes, proofs), key=len):
        condition = f"the autotune configs, hooks and heuristics are those proved {again}"
        raise _violated(condition, change=unproved[0])
    return name


def _name_at(address: int) -> str:
    """`torch.compile` can take a kernel's id, but can neither look inside it nor pass it on."""
    import ctypes

    return _name(ctypes.cast(address, ctypes.py_object).value)


# The mark of `torch.compiler.assume_constant_result`: the compiler calls it instead of tracing it.
vars(_name_at)["_dynamo_marked_constant"] = True


class _Guarded:
    def __init__(self, kernel: Any, name: str) -> None:
        self.kernel, self.check, self.own = kernel, _KERNELS[name][0], _KERNELS[name][1]
        layers = [] if _tracing() or not ENABLED else _layers(kernel)[:-1]
        self.parameters = layers[-1].arg_names if layers else []
        self.tuners = [layer for layer in layers if _is_tuner(layer)]
        self.tuning = [_tuning(tuner) for tuner in self.tuners]
        # No config of such a tuner can be checked alone, so heuristics under it go by their code.
        needed = [layers.index(tuner) for tuner in self.tuners if _is_needed(tuner)]
        del layers[min(needed, default=len(layers)) :]
        while layers and not _heuristics(layers[-1]):
            layers.pop()
        self.computing = layers
        """The wrappers from the outermost to the last that has heuristics."""

    def computed(self, args: Any, kwargs: dict[str, Any]) -> list[dict[str, Any]]:
        """The keywords with what the heuristics give today, under each config that they see."""
        named, launches = dict(zip(self.parameters, args, strict=False)), [dict(kwargs)]
        for layer in self.computing:
            if _is_tuner(layer):
                launches = [kw | config.all_kwargs() for kw in launches for config in layer.configs]
            for name, heuristic in _heuristics(layer).items():
                for keywords in launches:
                    keywords[name] = heuristic(named | keywords)
        return launches

    def __getitem__(self, grid: Any) -> Any:
        def launch(*args: Any, **kwargs: Any) -> Any:
            self.check(grid, *args, **kwargs)
            if ENABLED and kwargs.get("ir_override"):
                raise _violated("the source is the one proved", ir_override=kwargs["ir_override"])
            if (self.tuners or self.computing) and ENABLED and not _tracing():
                if (tuning := [_tuning(tuner) for tuner in self.tuners]) != self.tuning:
                    _name(self.kernel)
                    self.tuning = tuning
                for keywords in self.computed(args, kwargs) if self.computing else ():
                    self.check(grid, *args, **keywords)
            for keyword in self.own:
                kwargs.pop(keyword, None)
            return self.kernel[grid](*args, **kwargs)

        return launch


def _guarded_kernel(kernel: Any) -> Any:
    address = id(kernel)
    name = _name_at(address) if _tracing() else _name(kernel)
    wrapped = _Guarded(kernel, name) if name in _KERNELS else kernel
    if ENABLED and not _tracing():
        _RECOGNISED[address] = wrapped
    return wrapped


_FUNCTIONS: list[Any] = []
"""For each function: its name, its digest, the names of its state, and its checks."""
_KNOWN: Any = weakref.WeakKeyDictionary()
"""The positions in that list, for each function and for each method's owner."""


class _OtherCase(AssumptionViolated):
    """The arguments are not of the kind that this check is for."""


def _spelling(value: Any) -> str:
    """Tells 1 from 1.0 and True, and a function by its code."""
    if value is None or isinstance(value, int | float | str):
        return repr(value)
    if type(value) in (tuple, list):
        return f"{type(value).__name__}({', '.join(map(_spelling, value))})"
    if type(value).__name__ in ("dtype", "device"):
        return str(value)
    return f"{type(value).__name__} #{_hashed(_CallDescriber()(value))[:16]}"


def _is_tensor(value: Any, rank: int, *dtypes: str) -> bool:
    """A subclass can change what every operation does."""
    plain = type(value).__name__ in ("Tensor", "Parameter", "FakeTensor", "FunctionalTensor")
    return plain and value.ndim == rank and _dtype(value) in dtypes


def _is_int(value: Any) -> bool:
    return type(value).__name__ in ("int", "SymInt")


def _is_float(value: Any) -> bool:
    return type(value).__name__ in ("float", "SymFloat") and -math.inf < value < math.inf


def _other_case(condition: str, /, **values: Any) -> AssumptionViolated:
    return _OtherCase(*_violated(condition, **values).args)


def _weight(function: Any, path: str, dtype: str, shape: Any, strides: Any) -> Any:
    tensor = getattr(function, "__self__", function)
    for name in path.split("."):
        tensor = getattr(tensor, name)
    alike = _is_tensor(tensor, len(shape), dtype) and tensor.shape == shape
    if not alike or tensor.stride() != strides:
        raise _violated(f"{path} is {dtype}{list(shape)} with strides {strides}", tensor=tensor)
    return tensor


def _require_modes(function: Any, training: tuple[bool, ...]) -> None:
    modules = getattr(function, "__self__", function).modules()
    if (found := tuple(module.training for module in modules)) != training:
        raise _violated(f"the training flags of the modules are {training}", training=found)


def _require_free(name: str, tensor: Any, free: tuple[int, ...]) -> None:
    strides = tensor.stride()
    if 0 in strides and any(strides[d] == 0 for d in free):
        raise _violated(f"{name} is not expanded", **{name: tensor})
    if not tensor.is_contiguous():
        _require_nested(name, tensor.shape, strides, free)


def _last(tensor: Any) -> int:
    """The offset of the last element."""
    return sum((n - 1) * stride for n, stride in zip(tensor.shape, tensor.stride(), strict=True))


def _require_compact(name: str, tensor: Any) -> None:
    """Every bound that a proof infers holds of such a tensor, and of its views."""
    cells = math.prod(n for n, stride in zip(tensor.shape, tensor.stride(), strict=True) if stride)
    if max([_last(tensor), *tensor.stride()]) >= max(2**31, cells + 1):
        raise _violated(f"{name} has no padding, or spans under 2**31 elements", **{name: tensor})


def _require_aligned(name: str, tensor: Any, size: int, offset: int = 0) -> None:
    if not _tracing() and (tensor.data_ptr() + offset * tensor.element_size()) % size:
        raise _violated(f"{name} starts at a multiple of {size} bytes", address=tensor.data_ptr())


def _require_separate(tensors: dict[str, Any]) -> None:
    """The tensors are on one device, with autocast off, and no two share an element."""
    devices = [tensor.device for tensor in tensors.values()]
    if any(device != devices[0] for device in devices):
        raise _violated("the tensors are on one device", **dict(zip(tensors, devices, strict=True)))
    if sys.modules["torch"].is_autocast_enabled():
        raise _violated("autocast is off")
    if len(tensors) < 2 or _tracing():
        return
    reaching: list[tuple[int, str]] = []
    for start, name in sorted((tensor.data_ptr(), name) for name, tensor in tensors.items()):
        x = tensors[name]
        reaching = [pair for pair in reaching if pair[0] > start]
        for _, other in reaching:
            places = ((t, 0, t.shape, t.stride()) for t in (tensors[other], x))
            _require_apart(f"{other} and {name}", *places)
        count = x.numel() if x.is_contiguous() else _last(x) + 1
        reaching.append((start + count * x.element_size(), name))


def _records_gradients() -> bool:
    return bool(sys.modules["torch"].is_grad_enabled())


def _require_finite(name: str, tensor: Any, minus_inf: bool) -> None:
    values = tensor.detach().float() if tensor.element_size() < 4 else tensor.detach()
    if not (values.isfinite() | (values.isneginf() & minus_inf)).all():
        raise _violated(f"{name} is finite" + " or -inf" * minus_inf)


class _Backward:
    """What is proved of the backward pass of a call."""

    def __init__(self, tensors: dict[str, Any], proved: Any, compact: bool, aligned: int) -> None:
        self.unproved = [n for n, x in tensors.items() if x.requires_grad and n not in proved]
        self.compact, self.aligned = compact, aligned

    def __call__(self, gradient: Any) -> None:
        if self.unproved:
            raise _violated(f"the gradient of {self.unproved[0]} has a proof (list it in grad)")
        if gradient is not None:
            name, strides = "the incoming gradient", gradient.stride()
            sizes = [n if stride else 1 for n, stride in zip(gradient.shape, strides, strict=True)]
            _require_nested(name, sizes, strides, tuple(range(len(sizes))))
            _require_aligned(name, gradient, self.aligned)
            if self.compact:
                _require_compact(name, gradient)

    def watch(self, result: Any) -> None:
        parts = result.values() if isinstance(result, dict) else result
        if isinstance(result, dict | list | tuple):
            for part in parts:
                self.watch(part)
        elif getattr(result, "grad_fn", None) is not None:
            result.register_hook(self)


def _position(function: Any) -> int:
    """Where the function is in `_FUNCTIONS`. It must be the one that was proved."""
    is_method = isinstance(function, types.MethodType)
    owner, key = (function.__self__, function.__func__) if is_method else (function, None)
    if key not in (known := _KNOWN.setdefault(owner, {})):
        name = _require_claimed(function)
        for position, (proved, digest, state, _) in enumerate(_FUNCTIONS):
            if proved == name and function_digest(function, state) == digest:
                known[key] = position
                break
        else:
            again = "(run `theformalera guards` again)"
            raise _violated(f"the function is the one proved {again}", function=name)
    return int(known[key])


def _position_at(address: int) -> int:
    import ctypes

    return _position(ctypes.cast(address, ctypes.py_object).value)


def _is_function(value: Any) -> bool:
    return callable(value) and not any(map(_is_jit, _layers(value)))


def _is_function_at(address: int) -> bool:
    import ctypes

    return _is_function(ctypes.cast(address, ctypes.py_object).value)


vars(_position_at)["_dynamo_marked_constant"] = True
vars(_is_function_at)["_dynamo_marked_constant"] = True


def _require_claimed(function: Any) -> str:
    name = _function_name(function)
    if not any(name == entry[0] for entry in _FUNCTIONS):
        raise _violated("the function has a proof", function=name)
    return name


def _checked(function: Any, position: int, args: Any, kwargs: dict[str, Any]) -> _Backward:
    """Of the claims that admit the call, one that also covers its gradients is preferred."""
    passed, errors = [], []
    for check in _FUNCTIONS[position][3]:
        try:
            passed.append(check(function, *args, **kwargs))
        except AssumptionViolated as error:
            errors.append(error)
        except TypeError as error:
            told = str(error).partition("() ")[2] or str(error)
            errors.append(
                _other_case(f"the arguments are those of a claim ({told})", count=len(args))
            )
        if passed and not passed[-1].unproved:
            break
    if not passed:
        raise ([error for error in errors if not isinstance(error, _OtherCase)] or errors)[0]
    return passed[-1]


def require_proved(function: Any, /, *args: Any, **kwargs: Any) -> None:
    """Check that this call of a function is one that is proved, without making it."""
    if ENABLED:
        function = function if _tracing() else _unguarded(function)
        position = _position_at(id(function)) if _tracing() else _position(function)
        _checked(function, position, args, kwargs)


def _guarded_function(function: Any) -> Any:
    """A decorator runs before the names that the function reads are defined, so it waits."""
    function = function if _tracing() else _unguarded(function)
    address = id(function)

    def call(*args: Any, **kwargs: Any) -> Any:
        if _tracing():
            _checked(function, _position_at(address), args, kwargs)
            return function(*args, **kwargs)
        backward = _checked(function, _position(function), args, kwargs)
        result = function(*args, **kwargs)
        backward.watch(result)
        return result

    if not _tracing():
        _require_claimed(function)
        functools.update_wrapper(call, function, updated=())
    return call


def guarded(subject: Any) -> Any:
    """`guarded(kernel)[grid](...)` and `guarded(function)(...)` check, and then go ahead.

    A launch also takes the keywords of the kernel's check: `target=`, and dims that no argument
    shows.
    """
    address = id(subject)
    if address in _RECOGNISED:
        return _RECOGNISED[address]
    if _is_function_at(address) if _tracing() else _is_function(subject):
        return _guarded_function(subject) if ENABLED else subject
    return _guarded_kernel(subject)


def guard_kv_write_kernel(BT):
    """Check the assumptions under which kv_write_kernel is proved.

    Annotated at kernels/cache.py:24 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.kv_write

    Checked only with THEFORMALERA_GUARDS=full:
    - distinct(BT), in the first entry of each row only
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))
    if FULL and not _tracing():
        _require_distinct('distinct(BT)', _entries(BT[:, :1]))


def check_kv_write_kernel(grid, KNew, VNew, KCache, VCache, BT, SL, stride_bt, WIDTH, PAGE, *, S=None, target=None, **options):
    """Check that a launch of kv_write_kernel is one that is proved.

    Annotated at kernels/cache.py:24 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.kv_write

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - KNew holds no -inf
    - VNew holds no -inf
    - 0 <= BT < pages_BT
    - distinct(BT)
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].attn.kv_write',))
    _require_gpu(('sm90',))
    if type(stride_bt) is not int:
        _require_ints(stride_bt=stride_bt)
    if WIDTH != 1024:
        raise _violated('WIDTH == 1024 (kv_heads * D)', WIDTH=WIDTH)
    if PAGE != 16:
        raise _violated('PAGE == 16 (as annotated)', PAGE=PAGE)
    try:
        typed = KNew.dtype is VNew.dtype is KCache.dtype is VCache.dtype is _TYPES['bf16'] and BT.dtype is SL.dtype is _TYPES['i32']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('KNew', KNew, 'bf16')
        _require_type('VNew', VNew, 'bf16')
        _require_type('KCache', KCache, 'bf16')
        _require_type('VCache', VCache, 'bf16')
        _require_type('BT', BT, 'i32')
        _require_type('SL', SL, 'i32')
    if not KNew.device == VNew.device == KCache.device == VCache.device == BT.device == SL.device:
        raise _violated('the tensors are on one device', KNew=KNew.device, VNew=VNew.device, KCache=KCache.device, VCache=VCache.device, BT=BT.device, SL=SL.device)
    KNew_shape = KNew.shape
    VNew_shape = VNew.shape
    KCache_shape = KCache.shape
    VCache_shape = VCache.shape
    BT_shape = BT.shape
    SL_shape = SL.shape
    if len(KNew_shape) != 3:
        raise _violated('KNew.shape == (B, 4, 256)', KNew_shape=KNew_shape)
    B = KNew_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    if len(KCache_shape) != 4:
        raise _violated('KCache.shape == (pages_BT, 16, 4, 256)', KCache_shape=KCache_shape)
    pages_BT = KCache_shape[0]
    if not 1 <= pages_BT <= 2147483647:
        raise _violated('1 <= pages_BT <= 2147483647 (domain)', pages_BT=pages_BT)
    if len(BT_shape) != 2:
        raise _violated('BT.shape == (B, (S + 15) // 16)', BT_shape=BT_shape)
    if S is None:
        S = BT_shape[1] * 16
        if 262144 < S:
            S = 262144
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    if not 1 <= stride_bt <= 1152921504606846975:
        raise _violated('1 <= stride_bt < 2**60', stride_bt=stride_bt)
    if KNew_shape != (B, 4, 256):
        raise _violated('KNew.shape == (B, 4, 256)', KNew_shape=KNew_shape, B=B)
    if not KNew.is_contiguous():
        _require_strides('KNew', KNew, (1024, 256, 1), '(1024, 256, 1)')
    if VNew_shape != KNew_shape:
        raise _violated('VNew.shape == (B, 4, 256)', VNew_shape=VNew_shape, B=B)
    if not VNew.is_contiguous():
        _require_strides('VNew', VNew, (1024, 256, 1), '(1024, 256, 1)')
    if KCache_shape != (pages_BT, 16, 4, 256):
        raise _violated('KCache.shape == (pages_BT, 16, 4, 256)', KCache_shape=KCache_shape, pages_BT=pages_BT)
    if not KCache.is_contiguous():
        _require_strides('KCache', KCache, (16384, 1024, 256, 1), '(16384, 1024, 256, 1)')
    if VCache_shape != KCache_shape:
        raise _violated('VCache.shape == (pages_BT, 16, 4, 256)', VCache_shape=VCache_shape, pages_BT=pages_BT)
    if not VCache.is_contiguous():
        _require_strides('VCache', VCache, (16384, 1024, 256, 1), '(16384, 1024, 256, 1)')
    if BT_shape != (B, (S + 15) // 16):
        raise _violated('BT.shape == (B, (S + 15) // 16)', BT_shape=BT_shape, B=B, S=S)
    if BT.stride() != (stride_bt, 1):
        _require_strides('BT', BT, (stride_bt, 1), '(stride_bt, 1)')
    if not S <= 16 * stride_bt:
        _require_nested('BT', (B, (S + 15) // 16), (stride_bt, 1), (0,))
    if SL_shape != (B,):
        raise _violated('SL.shape == (B,)', SL_shape=SL_shape, B=B)
    if not SL.is_contiguous():
        _require_strides('SL', SL, (1,), '(1,)')
    launched = grid({'KNew': KNew, 'VNew': VNew, 'KCache': KCache, 'VCache': VCache, 'BT': BT, 'SL': SL, 'stride_bt': stride_bt, 'WIDTH': WIDTH, 'PAGE': PAGE}) if callable(grid) else grid
    if launched != (B,):
        _require_grid(launched, (B,), '(B,)')
    if not _tracing():
        KNew_start = KNew.data_ptr()
        KNew_end = KNew_start + 2048 * B
        VNew_start = VNew.data_ptr()
        VNew_end = VNew_start + 2048 * B
        KCache_start = KCache.data_ptr()
        KCache_end = KCache_start + 32768 * pages_BT
        VCache_start = VCache.data_ptr()
        VCache_end = VCache_start + 32768 * pages_BT
        BT_start = BT.data_ptr()
        BT_end = BT_start + 4 * stride_bt * B + 4 * ((S + 15) // 16) - 4 * stride_bt
        SL_start = SL.data_ptr()
        SL_end = SL_start + 4 * B
        if KNew_start < KCache_end and KCache_start < KNew_end:
            _require_apart('KNew and KCache', (KNew, 0, (B, 4, 256), (1024, 256, 1)), (KCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)))
        if KNew_start < VCache_end and VCache_start < KNew_end:
            _require_apart('KNew and VCache', (KNew, 0, (B, 4, 256), (1024, 256, 1)), (VCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)))
        if VNew_start < KCache_end and KCache_start < VNew_end:
            _require_apart('VNew and KCache', (VNew, 0, (B, 4, 256), (1024, 256, 1)), (KCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)))
        if VNew_start < VCache_end and VCache_start < VNew_end:
            _require_apart('VNew and VCache', (VNew, 0, (B, 4, 256), (1024, 256, 1)), (VCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)))
        if KCache_start < VCache_end and VCache_start < KCache_end:
            _require_apart('KCache and VCache', (KCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)), (VCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)))
        if BT_start < KCache_end and KCache_start < BT_end:
            _require_apart('BT and KCache', (BT, 0, (B, (S + 15) // 16), (stride_bt, 1)), (KCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)))
        if SL_start < KCache_end and KCache_start < SL_end:
            _require_apart('SL and KCache', (SL, 0, (B,), (1,)), (KCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)))
        if BT_start < VCache_end and VCache_start < BT_end:
            _require_apart('BT and VCache', (BT, 0, (B, (S + 15) // 16), (stride_bt, 1)), (VCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)))
        if SL_start < VCache_end and VCache_start < SL_end:
            _require_apart('SL and VCache', (SL, 0, (B,), (1,)), (VCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)))
    if FULL and not _tracing():
        for length in _entries(SL):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        if KNew.float().isneginf().any():
            raise _violated('KNew holds no -inf (it is not in minus_inf)', KNew=KNew)
        if VNew.float().isneginf().any():
            raise _violated('VNew holds no -inf (it is not in minus_inf)', VNew=VNew)
        for BT_entry in _entries(BT, _entries(SL), 16):
            if not 0 <= BT_entry < pages_BT:
                raise _violated('0 <= BT < pages_BT', BT_entry=BT_entry, pages_BT=pages_BT)
        _require_distinct('distinct(BT)', _entries(BT, _entries(SL), 16))


# fingerprint 5bd9af988bd798ae5dc0581e464d5266a36113147759acdd0961fa74ab56b54f
_KERNELS['kv_write_kernel'] = (
    check_kv_write_kernel,
    ('S', 'target'),
    '443fd4868a9c70a93d87559b2d33c986dc7b30f26592b63da706cf305353ea0c',
    ((),),
)


def guard_kv_fill_kernel(BT):
    """Check the assumptions under which kv_fill_kernel is proved.

    Annotated at kernels/cache.py:55 and proved for:
    - example/serving@1.0:kv_fill

    Checked only with THEFORMALERA_GUARDS=full:
    - distinct(BT), in the first entry of each row only
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))
    if FULL and not _tracing():
        _require_distinct('distinct(BT)', _entries(BT[:, :1]))


def check_kv_fill_kernel(grid, K, V, KCache, VCache, cu_seqlens, BT, stride_bt, WIDTH, PAGE, *, S=None, target=None, **options):
    """Check that a launch of kv_fill_kernel is one that is proved.

    Annotated at kernels/cache.py:55 and proved for:
    - example/serving@1.0:kv_fill

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - cu_seqlens[0] == 0 and cu_seqlens[-1] <= tokens
    - 0 <= BT < pages_BT
    - distinct(BT)
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('example/serving@1.0:kv_fill',))
    _require_gpu(('sm90',))
    if type(stride_bt) is not int:
        _require_ints(stride_bt=stride_bt)
    if WIDTH != 1024:
        raise _violated('WIDTH == 1024 (kv_heads * D)', WIDTH=WIDTH)
    if PAGE != 16:
        raise _violated('PAGE == 16 (as annotated)', PAGE=PAGE)
    try:
        typed = K.dtype is V.dtype is KCache.dtype is VCache.dtype is _TYPES['bf16'] and cu_seqlens.dtype is BT.dtype is _TYPES['i32']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('K', K, 'bf16')
        _require_type('V', V, 'bf16')
        _require_type('KCache', KCache, 'bf16')
        _require_type('VCache', VCache, 'bf16')
        _require_type('cu_seqlens', cu_seqlens, 'i32')
        _require_type('BT', BT, 'i32')
    if not K.device == V.device == KCache.device == VCache.device == cu_seqlens.device == BT.device:
        raise _violated('the tensors are on one device', K=K.device, V=V.device, KCache=KCache.device, VCache=VCache.device, cu_seqlens=cu_seqlens.device, BT=BT.device)
    K_shape = K.shape
    V_shape = V.shape
    KCache_shape = KCache.shape
    VCache_shape = VCache.shape
    cu_seqlens_shape = cu_seqlens.shape
    BT_shape = BT.shape
    if len(BT_shape) != 2:
        raise _violated('BT.shape == (B, (S + 15) // 16)', BT_shape=BT_shape)
    B = BT_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    if len(K_shape) != 3:
        raise _violated('K.shape == (tokens, 4, 256)', K_shape=K_shape)
    tokens = K_shape[0]
    if not 1 <= tokens <= 268435456:
        raise _violated('1 <= tokens <= 268435456 (domain)', tokens=tokens)
    if len(KCache_shape) != 4:
        raise _violated('KCache.shape == (pages_BT, 16, 4, 256)', KCache_shape=KCache_shape)
    pages_BT = KCache_shape[0]
    if not 1 <= pages_BT <= 2147483647:
        raise _violated('1 <= pages_BT <= 2147483647 (domain)', pages_BT=pages_BT)
    if S is None:
        S = BT_shape[1] * 16
        if 262144 < S:
            S = 262144
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    if not 1 <= stride_bt <= 1152921504606846975:
        raise _violated('1 <= stride_bt < 2**60', stride_bt=stride_bt)
    if K_shape != (tokens, 4, 256):
        raise _violated('K.shape == (tokens, 4, 256)', K_shape=K_shape, tokens=tokens)
    if not K.is_contiguous():
        _require_strides('K', K, (1024, 256, 1), '(1024, 256, 1)')
    if V_shape != K_shape:
        raise _violated('V.shape == (tokens, 4, 256)', V_shape=V_shape, tokens=tokens)
    if not V.is_contiguous():
        _require_strides('V', V, (1024, 256, 1), '(1024, 256, 1)')
    if KCache_shape != (pages_BT, 16, 4, 256):
        raise _violated('KCache.shape == (pages_BT, 16, 4, 256)', KCache_shape=KCache_shape, pages_BT=pages_BT)
    if not KCache.is_contiguous():
        _require_strides('KCache', KCache, (16384, 1024, 256, 1), '(16384, 1024, 256, 1)')
    if VCache_shape != KCache_shape:
        raise _violated('VCache.shape == (pages_BT, 16, 4, 256)', VCache_shape=VCache_shape, pages_BT=pages_BT)
    if not VCache.is_contiguous():
        _require_strides('VCache', VCache, (16384, 1024, 256, 1), '(16384, 1024, 256, 1)')
    if cu_seqlens_shape != (B + 1,):
        raise _violated('cu_seqlens.shape == (B + 1,)', cu_seqlens_shape=cu_seqlens_shape, B=B)
    if not cu_seqlens.is_contiguous():
        _require_strides('cu_seqlens', cu_seqlens, (1,), '(1,)')
    if BT_shape != (B, (S + 15) // 16):
        raise _violated('BT.shape == (B, (S + 15) // 16)', BT_shape=BT_shape, B=B, S=S)
    if BT.stride() != (stride_bt, 1):
        _require_strides('BT', BT, (stride_bt, 1), '(stride_bt, 1)')
    if not S <= 16 * stride_bt:
        _require_nested('BT', (B, (S + 15) // 16), (stride_bt, 1), (0,))
    launched = grid({'K': K, 'V': V, 'KCache': KCache, 'VCache': VCache, 'cu_seqlens': cu_seqlens, 'BT': BT, 'stride_bt': stride_bt, 'WIDTH': WIDTH, 'PAGE': PAGE}) if callable(grid) else grid
    if launched != (S, B):
        _require_grid(launched, (S, B), '(S, B)')
    if not B <= tokens:
        raise _violated('B <= tokens (layout)', B=B, tokens=tokens)
    if not tokens <= S * B:
        raise _violated('tokens <= S * B (layout)', tokens=tokens, S=S, B=B)
    if not _tracing():
        K_start = K.data_ptr()
        K_end = K_start + 2048 * tokens
        V_start = V.data_ptr()
        V_end = V_start + 2048 * tokens
        KCache_start = KCache.data_ptr()
        KCache_end = KCache_start + 32768 * pages_BT
        VCache_start = VCache.data_ptr()
        VCache_end = VCache_start + 32768 * pages_BT
        cu_seqlens_start = cu_seqlens.data_ptr()
        cu_seqlens_end = cu_seqlens_start + 4 * B + 4
        BT_start = BT.data_ptr()
        BT_end = BT_start + 4 * stride_bt * B + 4 * ((S + 15) // 16) - 4 * stride_bt
        if K_start < KCache_end and KCache_start < K_end:
            _require_apart('K and KCache', (K, 0, (tokens, 4, 256), (1024, 256, 1)), (KCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)))
        if K_start < VCache_end and VCache_start < K_end:
            _require_apart('K and VCache', (K, 0, (tokens, 4, 256), (1024, 256, 1)), (VCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)))
        if V_start < KCache_end and KCache_start < V_end:
            _require_apart('V and KCache', (V, 0, (tokens, 4, 256), (1024, 256, 1)), (KCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)))
        if V_start < VCache_end and VCache_start < V_end:
            _require_apart('V and VCache', (V, 0, (tokens, 4, 256), (1024, 256, 1)), (VCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)))
        if KCache_start < VCache_end and VCache_start < KCache_end:
            _require_apart('KCache and VCache', (KCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)), (VCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)))
        if cu_seqlens_start < KCache_end and KCache_start < cu_seqlens_end:
            _require_apart('cu_seqlens and KCache', (cu_seqlens, 0, (B + 1,), (1,)), (KCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)))
        if BT_start < KCache_end and KCache_start < BT_end:
            _require_apart('BT and KCache', (BT, 0, (B, (S + 15) // 16), (stride_bt, 1)), (KCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)))
        if cu_seqlens_start < VCache_end and VCache_start < cu_seqlens_end:
            _require_apart('cu_seqlens and VCache', (cu_seqlens, 0, (B + 1,), (1,)), (VCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)))
        if BT_start < VCache_end and VCache_start < BT_end:
            _require_apart('BT and VCache', (BT, 0, (B, (S + 15) // 16), (stride_bt, 1)), (VCache, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)))
    if FULL and not _tracing():
        for length in _differences(cu_seqlens):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        cu_seqlens_first, cu_seqlens_last = (cu_seqlens[0].item(), cu_seqlens[-1].item())
        if not (cu_seqlens_first == 0 and cu_seqlens_last <= tokens):
            raise _violated('cu_seqlens[0] == 0 and cu_seqlens[-1] <= tokens', cu_seqlens_first=cu_seqlens_first, cu_seqlens_last=cu_seqlens_last, tokens=tokens)
        for BT_entry in _entries(BT, _differences(cu_seqlens), 16):
            if not 0 <= BT_entry < pages_BT:
                raise _violated('0 <= BT < pages_BT', BT_entry=BT_entry, pages_BT=pages_BT)
        _require_distinct('distinct(BT)', _entries(BT, _differences(cu_seqlens), 16))


# fingerprint a6d09b39222e39166161a34438039bdf883c5621f6b3d7719eda7f3152910935
_KERNELS['kv_fill_kernel'] = (
    check_kv_fill_kernel,
    ('S', 'target'),
    'c2e46f62220380706f578431770f17db86ca668cbc0f4b33a374b1fae49ec4bf',
    ((),),
)


def guard_conv_kernel():
    """Check the assumptions under which conv_kernel is proved.

    Annotated at kernels/conv.py:19 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.conv
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))


def check_conv_kernel(grid, X, W, Y, cu_seqlens, C, taps, BLOCK_S, BLOCK_C, *, S=None, target=None, **options):
    """Check that a launch of conv_kernel is one that is proved.

    Pass by keyword what no argument shows: S.

    Annotated at kernels/conv.py:19 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.conv

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - W holds no -inf
    - cu_seqlens[0] == 0 and cu_seqlens[-1] <= tokens
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].gdn.conv',))
    _require_gpu(('sm90',))
    if C != 10240:
        raise _violated('C == 10240 (dim of the node)', C=C)
    if taps != 4:
        raise _violated('taps == 4 (dim of the node)', taps=taps)
    if BLOCK_S != 16:
        raise _violated('BLOCK_S == 16 (launch)', BLOCK_S=BLOCK_S)
    if BLOCK_C != 256:
        raise _violated('BLOCK_C == 256 (launch)', BLOCK_C=BLOCK_C)
    try:
        typed = X.dtype is W.dtype is Y.dtype is _TYPES['bf16'] and cu_seqlens.dtype is _TYPES['i32']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'bf16')
        _require_type('Y', Y, 'bf16')
        _require_type('cu_seqlens', cu_seqlens, 'i32')
    if not X.device == W.device == Y.device == cu_seqlens.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Y=Y.device, cu_seqlens=cu_seqlens.device)
    X_shape = X.shape
    W_shape = W.shape
    Y_shape = Y.shape
    cu_seqlens_shape = cu_seqlens.shape
    if len(cu_seqlens_shape) != 1:
        raise _violated('cu_seqlens.shape == (B + 1,)', cu_seqlens_shape=cu_seqlens_shape)
    B = cu_seqlens_shape[0] - 1
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    if len(X_shape) != 2:
        raise _violated('X.shape == (tokens, 10240)', X_shape=X_shape)
    tokens = X_shape[0]
    if not 1 <= tokens <= 268435456:
        raise _violated('1 <= tokens <= 268435456 (domain)', tokens=tokens)
    S = _given('S', S)
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    if X_shape != (tokens, 10240):
        raise _violated('X.shape == (tokens, 10240)', X_shape=X_shape, tokens=tokens)
    if not X.is_contiguous():
        _require_strides('X', X, (10240, 1), '(10240, 1)')
    if W_shape != (10240, 4):
        raise _violated('W.shape == (10240, 4)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (4, 1), '(4, 1)')
    if Y_shape != X_shape:
        raise _violated('Y.shape == (tokens, 10240)', Y_shape=Y_shape, tokens=tokens)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (10240, 1), '(10240, 1)')
    if cu_seqlens_shape != (B + 1,):
        raise _violated('cu_seqlens.shape == (B + 1,)', cu_seqlens_shape=cu_seqlens_shape, B=B)
    if not cu_seqlens.is_contiguous():
        _require_strides('cu_seqlens', cu_seqlens, (1,), '(1,)')
    launched = grid({'X': X, 'W': W, 'Y': Y, 'cu_seqlens': cu_seqlens, 'C': C, 'taps': taps, 'BLOCK_S': BLOCK_S, 'BLOCK_C': BLOCK_C}) if callable(grid) else grid
    if launched != (_cdiv(S, BLOCK_S), 10240 // BLOCK_C, B):
        _require_grid(launched, (_cdiv(S, BLOCK_S), 10240 // BLOCK_C, B), '(cdiv(S, BLOCK_S), C // BLOCK_C, B)')
    if not B <= tokens:
        raise _violated('B <= tokens (layout)', B=B, tokens=tokens)
    if not tokens <= S * B:
        raise _violated('tokens <= S * B (layout)', tokens=tokens, S=S, B=B)
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 20480 * tokens
        cu_seqlens_start = cu_seqlens.data_ptr()
        if X_start < Y_end and Y_start < X_start + 20480 * tokens:
            _require_apart('X and Y', (X, 0, (tokens, 10240), (10240, 1)), (Y, 0, (tokens, 10240), (10240, 1)))
        if W_start < Y_end and Y_start < W_start + 81920:
            _require_apart('W and Y', (W, 0, (10240, 4), (4, 1)), (Y, 0, (tokens, 10240), (10240, 1)))
        if cu_seqlens_start < Y_end and Y_start < cu_seqlens_start + 4 * B + 4:
            _require_apart('cu_seqlens and Y', (cu_seqlens, 0, (B + 1,), (1,)), (Y, 0, (tokens, 10240), (10240, 1)))
    if FULL and not _tracing():
        for length in _differences(cu_seqlens):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        if W.float().isneginf().any():
            raise _violated('W holds no -inf (it is not in minus_inf)', W=W)
        cu_seqlens_first, cu_seqlens_last = (cu_seqlens[0].item(), cu_seqlens[-1].item())
        if not (cu_seqlens_first == 0 and cu_seqlens_last <= tokens):
            raise _violated('cu_seqlens[0] == 0 and cu_seqlens[-1] <= tokens', cu_seqlens_first=cu_seqlens_first, cu_seqlens_last=cu_seqlens_last, tokens=tokens)


# fingerprint d745a2d83d63bbf70b25e1f6e32399ad894e5a1cef631d334edabc1a43192f70
_KERNELS['conv_kernel'] = (
    check_conv_kernel,
    ('S', 'target'),
    '918c2ab307cb38232a814352a5e17cd07502c3ba17d504bd642d4aa665392ee4',
    ((),),
)


def guard_conv_tail_kernel():
    """Check the assumptions under which conv_tail_kernel is proved.

    Annotated at kernels/conv.py:55 and proved for:
    - example/serving@1.0:conv_tail
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))


def check_conv_tail_kernel(grid, X, Pool, Slots, cu_seqlens, C, taps, BLOCK, *, S=None, target=None, **options):
    """Check that a launch of conv_tail_kernel is one that is proved.

    Annotated at kernels/conv.py:55 and proved for:
    - example/serving@1.0:conv_tail

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - 0 <= Slots < slots_Slots
    - distinct(Slots)
    - cu_seqlens[0] == 0 and cu_seqlens[-1] <= tokens
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('example/serving@1.0:conv_tail',))
    _require_gpu(('sm90',))
    if C != 10240:
        raise _violated('C == 10240 (dim of the node)', C=C)
    if taps != 4:
        raise _violated('taps == 4 (dim of the node)', taps=taps)
    if BLOCK != 512:
        raise _violated('BLOCK == 512 (launch)', BLOCK=BLOCK)
    try:
        typed = X.dtype is Pool.dtype is _TYPES['bf16'] and Slots.dtype is cu_seqlens.dtype is _TYPES['i32']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('Pool', Pool, 'bf16')
        _require_type('Slots', Slots, 'i32')
        _require_type('cu_seqlens', cu_seqlens, 'i32')
    Pool_passed = Pool
    if Pool.is_contiguous():
        Pool = _logical(Pool, (0, 2, 1), (None, 10240, 3), True)
    if not X.device == Pool.device == Slots.device == cu_seqlens.device:
        raise _violated('the tensors are on one device', X=X.device, Pool=Pool.device, Slots=Slots.device, cu_seqlens=cu_seqlens.device)
    X_shape = X.shape
    Pool_shape = Pool.shape
    Slots_shape = Slots.shape
    cu_seqlens_shape = cu_seqlens.shape
    if len(Slots_shape) != 1:
        raise _violated('Slots.shape == (B,)', Slots_shape=Slots_shape)
    B = Slots_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    if len(X_shape) != 2:
        raise _violated('X.shape == (tokens, 10240)', X_shape=X_shape)
    tokens = X_shape[0]
    if not 1 <= tokens <= 268435456:
        raise _violated('1 <= tokens <= 268435456 (domain)', tokens=tokens)
    if len(Pool_shape) != 3:
        raise _violated('Pool.shape == (slots_Slots, 10240, 3)', Pool_shape=Pool_shape)
    slots_Slots = Pool_shape[0]
    if not 1 <= slots_Slots <= 2147483647:
        raise _violated('1 <= slots_Slots <= 2147483647 (domain)', slots_Slots=slots_Slots)
    if S is None:
        S = 262144
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    if X_shape != (tokens, 10240):
        raise _violated('X.shape == (tokens, 10240)', X_shape=X_shape, tokens=tokens)
    if not X.is_contiguous():
        _require_strides('X', X, (10240, 1), '(10240, 1)')
    if Pool_shape != (slots_Slots, 10240, 3):
        raise _violated('Pool.shape == (slots_Slots, 10240, 3)', Pool_shape=Pool_shape, slots_Slots=slots_Slots)
    if Pool.stride() != (30720, 1, 10240):
        _require_strides('Pool', Pool, (30720, 1, 10240), '(30720, 1, 10240)')
    if Slots_shape != (B,):
        raise _violated('Slots.shape == (B,)', Slots_shape=Slots_shape, B=B)
    if not Slots.is_contiguous():
        _require_strides('Slots', Slots, (1,), '(1,)')
    if cu_seqlens_shape != (B + 1,):
        raise _violated('cu_seqlens.shape == (B + 1,)', cu_seqlens_shape=cu_seqlens_shape, B=B)
    if not cu_seqlens.is_contiguous():
        _require_strides('cu_seqlens', cu_seqlens, (1,), '(1,)')
    launched = grid({'X': X, 'Pool': Pool_passed, 'Slots': Slots, 'cu_seqlens': cu_seqlens, 'C': C, 'taps': taps, 'BLOCK': BLOCK}) if callable(grid) else grid
    if launched != (B, 10240 // BLOCK):
        _require_grid(launched, (B, 10240 // BLOCK), '(B, C // BLOCK)')
    if not B <= tokens:
        raise _violated('B <= tokens (layout)', B=B, tokens=tokens)
    if not tokens <= S * B:
        raise _violated('tokens <= S * B (layout)', tokens=tokens, S=S, B=B)
    if not _tracing():
        X_start = X.data_ptr()
        Pool_start = Pool.data_ptr()
        Pool_end = Pool_start + 61440 * slots_Slots
        Slots_start = Slots.data_ptr()
        cu_seqlens_start = cu_seqlens.data_ptr()
        if X_start < Pool_end and Pool_start < X_start + 20480 * tokens:
            _require_apart('X and Pool', (X, 0, (tokens, 10240), (10240, 1)), (Pool, 0, (slots_Slots, 10240, 3), (30720, 1, 10240)))
        if Slots_start < Pool_end and Pool_start < Slots_start + 4 * B:
            _require_apart('Slots and Pool', (Slots, 0, (B,), (1,)), (Pool, 0, (slots_Slots, 10240, 3), (30720, 1, 10240)))
        if cu_seqlens_start < Pool_end and Pool_start < cu_seqlens_start + 4 * B + 4:
            _require_apart('cu_seqlens and Pool', (cu_seqlens, 0, (B + 1,), (1,)), (Pool, 0, (slots_Slots, 10240, 3), (30720, 1, 10240)))
    if FULL and not _tracing():
        for length in _differences(cu_seqlens):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        for Slots_entry in _entries(Slots):
            if not 0 <= Slots_entry < slots_Slots:
                raise _violated('0 <= Slots < slots_Slots', Slots_entry=Slots_entry, slots_Slots=slots_Slots)
        _require_distinct('distinct(Slots)', _entries(Slots))
        cu_seqlens_first, cu_seqlens_last = (cu_seqlens[0].item(), cu_seqlens[-1].item())
        if not (cu_seqlens_first == 0 and cu_seqlens_last <= tokens):
            raise _violated('cu_seqlens[0] == 0 and cu_seqlens[-1] <= tokens', cu_seqlens_first=cu_seqlens_first, cu_seqlens_last=cu_seqlens_last, tokens=tokens)


# fingerprint 904264e15c57bd3b5c0949ad23d0580794ec48c19455fc30d17d9ecbfd1207b8
_KERNELS['conv_tail_kernel'] = (
    check_conv_tail_kernel,
    ('S', 'target'),
    '69451d974915b0b7782c44f77d531751966e8473c26a0e7f840b5d18336bf5f7',
    ((),),
)


def guard_conv_step_kernel():
    """Check the assumptions under which conv_step_kernel is proved.

    Annotated at kernels/conv.py:83 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.conv_step
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))


def check_conv_step_kernel(grid, X, W, Y, Pool, Slots, C, taps, BLOCK, *, target=None, **options):
    """Check that a launch of conv_step_kernel is one that is proved.

    Annotated at kernels/conv.py:83 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.conv_step

    Checked only with THEFORMALERA_GUARDS=full:
    - X holds no -inf
    - W holds no -inf
    - 0 <= Slots < slots_Slots or Slots == -1
    - distinct(Slots, ignore=-1)
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].gdn.conv_step',))
    _require_gpu(('sm90',))
    if C != 10240:
        raise _violated('C == 10240 (dim of the node)', C=C)
    if taps != 4:
        raise _violated('taps == 4 (dim of the node)', taps=taps)
    if BLOCK != 512:
        raise _violated('BLOCK == 512 (launch)', BLOCK=BLOCK)
    try:
        typed = X.dtype is W.dtype is Y.dtype is Pool.dtype is _TYPES['bf16'] and Slots.dtype is _TYPES['i32']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'bf16')
        _require_type('Y', Y, 'bf16')
        _require_type('Pool', Pool, 'bf16')
        _require_type('Slots', Slots, 'i32')
    Pool_passed = Pool
    if Pool.is_contiguous():
        Pool = _logical(Pool, (0, 2, 1), (None, 10240, 3), True)
    if not X.device == W.device == Y.device == Pool.device == Slots.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Y=Y.device, Pool=Pool.device, Slots=Slots.device)
    X_shape = X.shape
    W_shape = W.shape
    Y_shape = Y.shape
    Pool_shape = Pool.shape
    Slots_shape = Slots.shape
    if len(X_shape) != 2:
        raise _violated('X.shape == (B, 10240)', X_shape=X_shape)
    B = X_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    if len(Pool_shape) != 3:
        raise _violated('Pool.shape == (slots_Slots, 10240, 3)', Pool_shape=Pool_shape)
    slots_Slots = Pool_shape[0]
    if not 1 <= slots_Slots <= 2147483647:
        raise _violated('1 <= slots_Slots <= 2147483647 (domain)', slots_Slots=slots_Slots)
    if X_shape != (B, 10240):
        raise _violated('X.shape == (B, 10240)', X_shape=X_shape, B=B)
    if not X.is_contiguous():
        _require_strides('X', X, (10240, 1), '(10240, 1)')
    if W_shape != (10240, 4):
        raise _violated('W.shape == (10240, 4)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (4, 1), '(4, 1)')
    if Y_shape != X_shape:
        raise _violated('Y.shape == (B, 10240)', Y_shape=Y_shape, B=B)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (10240, 1), '(10240, 1)')
    if Pool_shape != (slots_Slots, 10240, 3):
        raise _violated('Pool.shape == (slots_Slots, 10240, 3)', Pool_shape=Pool_shape, slots_Slots=slots_Slots)
    if Pool.stride() != (30720, 1, 10240):
        _require_strides('Pool', Pool, (30720, 1, 10240), '(30720, 1, 10240)')
    if Slots_shape != (B,):
        raise _violated('Slots.shape == (B,)', Slots_shape=Slots_shape, B=B)
    if not Slots.is_contiguous():
        _require_strides('Slots', Slots, (1,), '(1,)')
    if (options.get('num_warps') or 4) not in (4,):
        raise _violated('num_warps is as proved (4), on which the order of threads depends')
    if (options.get('num_ctas') or 1) not in (1,):
        raise _violated('num_ctas is as proved (1), on which the order of threads depends')
    launched = grid({'X': X, 'W': W, 'Y': Y, 'Pool': Pool_passed, 'Slots': Slots, 'C': C, 'taps': taps, 'BLOCK': BLOCK}) if callable(grid) else grid
    if launched != (B, 10240 // BLOCK):
        _require_grid(launched, (B, 10240 // BLOCK), '(B, C // BLOCK)')
    if not _tracing():
        X_start = X.data_ptr()
        X_end = X_start + 20480 * B
        W_start = W.data_ptr()
        W_end = W_start + 81920
        Y_start = Y.data_ptr()
        Y_end = Y_start + 20480 * B
        Pool_start = Pool.data_ptr()
        Pool_end = Pool_start + 61440 * slots_Slots
        Slots_start = Slots.data_ptr()
        Slots_end = Slots_start + 4 * B
        if X_start < Y_end and Y_start < X_end:
            _require_apart('X and Y', (X, 0, (B, 10240), (10240, 1)), (Y, 0, (B, 10240), (10240, 1)))
        if X_start < Pool_end and Pool_start < X_end:
            _require_apart('X and Pool', (X, 0, (B, 10240), (10240, 1)), (Pool, 0, (slots_Slots, 10240, 3), (30720, 1, 10240)))
        if W_start < Y_end and Y_start < W_end:
            _require_apart('W and Y', (W, 0, (10240, 4), (4, 1)), (Y, 0, (B, 10240), (10240, 1)))
        if W_start < Pool_end and Pool_start < W_end:
            _require_apart('W and Pool', (W, 0, (10240, 4), (4, 1)), (Pool, 0, (slots_Slots, 10240, 3), (30720, 1, 10240)))
        if Y_start < Pool_end and Pool_start < Y_end:
            _require_apart('Y and Pool', (Y, 0, (B, 10240), (10240, 1)), (Pool, 0, (slots_Slots, 10240, 3), (30720, 1, 10240)))
        if Slots_start < Y_end and Y_start < Slots_end:
            _require_apart('Slots and Y', (Slots, 0, (B,), (1,)), (Y, 0, (B, 10240), (10240, 1)))
        if Slots_start < Pool_end and Pool_start < Slots_end:
            _require_apart('Slots and Pool', (Slots, 0, (B,), (1,)), (Pool, 0, (slots_Slots, 10240, 3), (30720, 1, 10240)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
        if W.float().isneginf().any():
            raise _violated('W holds no -inf (it is not in minus_inf)', W=W)
        for Slots_entry in _entries(Slots):
            if not (0 <= Slots_entry < slots_Slots or Slots_entry == -1):
                raise _violated('0 <= Slots < slots_Slots or Slots == -1', Slots_entry=Slots_entry, slots_Slots=slots_Slots)
        _require_distinct('distinct(Slots, ignore=-1)', _entries(Slots), -1)


# fingerprint b3f76dd5310bb49e2de7b961d98eb3193cf877b01ce311095d30264d4ee8c38a
_KERNELS['conv_step_kernel'] = (
    check_conv_step_kernel,
    ('target',),
    'f79a5c2391ead2ff210f1f9504264a86efe21450ee617156ba444bf872ee5d03',
    ((),),
)


def guard_paged_decode_attention(sm_scale):
    """Check the assumptions under which paged_decode_attention is proved.

    Annotated at kernels/decode.py:44 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.core
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))
    if not (sm_scale == 0.0625 or _close(sm_scale, 0.0625)):
        raise _violated('sm_scale == 0.0625 (model constant)', sm_scale=sm_scale)


def check_paged_decode_attention(grid, Q, K, V, BT, SL, O, sm_scale, stride_bt, D, G, PAGE, *, S=None, target=None, **options):
    """Check that a launch of paged_decode_attention is one that is proved.

    Annotated at kernels/decode.py:44 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.core

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - Q holds no -inf
    - 0 <= BT < pages_BT
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].attn.core',))
    _require_gpu(('sm90',))
    if not (sm_scale == 0.0625 or _close(sm_scale, 0.0625)):
        raise _violated('sm_scale == 0.0625 (model constant)', sm_scale=sm_scale)
    if not isinstance(sm_scale, float):
        raise _violated('sm_scale is a finite float', sm_scale=sm_scale)
    if type(stride_bt) is not int:
        _require_ints(stride_bt=stride_bt)
    if D != 256:
        raise _violated('D == 256 (dim of the node)', D=D)
    if G != 6:
        raise _violated('G == 6 (dim of the node)', G=G)
    if PAGE != 16:
        raise _violated('PAGE == 16 (as annotated)', PAGE=PAGE)
    try:
        typed = Q.dtype is K.dtype is V.dtype is O.dtype is _TYPES['bf16'] and BT.dtype is SL.dtype is _TYPES['i32']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('Q', Q, 'bf16')
        _require_type('K', K, 'bf16')
        _require_type('V', V, 'bf16')
        _require_type('BT', BT, 'i32')
        _require_type('SL', SL, 'i32')
        _require_type('O', O, 'bf16')
    if not Q.device == K.device == V.device == BT.device == SL.device == O.device:
        raise _violated('the tensors are on one device', Q=Q.device, K=K.device, V=V.device, BT=BT.device, SL=SL.device, O=O.device)
    Q_shape = Q.shape
    K_shape = K.shape
    V_shape = V.shape
    BT_shape = BT.shape
    SL_shape = SL.shape
    O_shape = O.shape
    if len(Q_shape) != 3:
        raise _violated('Q.shape == (B, 24, 256)', Q_shape=Q_shape)
    B = Q_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    if len(K_shape) != 4:
        raise _violated('K.shape == (pages_BT, 16, 4, 256)', K_shape=K_shape)
    pages_BT = K_shape[0]
    if not 1 <= pages_BT <= 2147483647:
        raise _violated('1 <= pages_BT <= 2147483647 (domain)', pages_BT=pages_BT)
    if len(BT_shape) != 2:
        raise _violated('BT.shape == (B, (S + 15) // 16)', BT_shape=BT_shape)
    if S is None:
        S = BT_shape[1] * 16
        if 262144 < S:
            S = 262144
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    if not 1 <= stride_bt <= 1152921504606846975:
        raise _violated('1 <= stride_bt < 2**60', stride_bt=stride_bt)
    if Q_shape != (B, 24, 256):
        raise _violated('Q.shape == (B, 24, 256)', Q_shape=Q_shape, B=B)
    if not Q.is_contiguous():
        _require_strides('Q', Q, (6144, 256, 1), '(6144, 256, 1)')
    if K_shape != (pages_BT, 16, 4, 256):
        raise _violated('K.shape == (pages_BT, 16, 4, 256)', K_shape=K_shape, pages_BT=pages_BT)
    if not K.is_contiguous():
        _require_strides('K', K, (16384, 1024, 256, 1), '(16384, 1024, 256, 1)')
    if V_shape != K_shape:
        raise _violated('V.shape == (pages_BT, 16, 4, 256)', V_shape=V_shape, pages_BT=pages_BT)
    if not V.is_contiguous():
        _require_strides('V', V, (16384, 1024, 256, 1), '(16384, 1024, 256, 1)')
    if BT_shape != (B, (S + 15) // 16):
        raise _violated('BT.shape == (B, (S + 15) // 16)', BT_shape=BT_shape, B=B, S=S)
    if BT.stride() != (stride_bt, 1):
        _require_strides('BT', BT, (stride_bt, 1), '(stride_bt, 1)')
    if not S <= 16 * stride_bt:
        _require_nested('BT', (B, (S + 15) // 16), (stride_bt, 1), (0,))
    if SL_shape != (B,):
        raise _violated('SL.shape == (B,)', SL_shape=SL_shape, B=B)
    if not SL.is_contiguous():
        _require_strides('SL', SL, (1,), '(1,)')
    if O_shape != Q_shape:
        raise _violated('O.shape == (B, 24, 256)', O_shape=O_shape, B=B)
    if not O.is_contiguous():
        _require_strides('O', O, (6144, 256, 1), '(6144, 256, 1)')
    launched = grid({'Q': Q, 'K': K, 'V': V, 'BT': BT, 'SL': SL, 'O': O, 'sm_scale': sm_scale, 'stride_bt': stride_bt, 'D': D, 'G': G, 'PAGE': PAGE}) if callable(grid) else grid
    if launched != (B, 4):
        _require_grid(launched, (B, 4), '(B, kv_heads)')
    if not _tracing():
        Q_start = Q.data_ptr()
        K_start = K.data_ptr()
        V_start = V.data_ptr()
        BT_start = BT.data_ptr()
        SL_start = SL.data_ptr()
        O_start = O.data_ptr()
        O_end = O_start + 12288 * B
        if Q_start < O_end and O_start < Q_start + 12288 * B:
            _require_apart('Q and O', (Q, 0, (B, 24, 256), (6144, 256, 1)), (O, 0, (B, 24, 256), (6144, 256, 1)))
        if K_start < O_end and O_start < K_start + 32768 * pages_BT:
            _require_apart('K and O', (K, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)), (O, 0, (B, 24, 256), (6144, 256, 1)))
        if V_start < O_end and O_start < V_start + 32768 * pages_BT:
            _require_apart('V and O', (V, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)), (O, 0, (B, 24, 256), (6144, 256, 1)))
        if BT_start < O_end and O_start < BT_start + 4 * stride_bt * B + 4 * ((S + 15) // 16) - 4 * stride_bt:
            _require_apart('BT and O', (BT, 0, (B, (S + 15) // 16), (stride_bt, 1)), (O, 0, (B, 24, 256), (6144, 256, 1)))
        if SL_start < O_end and O_start < SL_start + 4 * B:
            _require_apart('SL and O', (SL, 0, (B,), (1,)), (O, 0, (B, 24, 256), (6144, 256, 1)))
    if FULL and not _tracing():
        for length in _entries(SL):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        if Q.float().isneginf().any():
            raise _violated('Q holds no -inf (it is not in minus_inf)', Q=Q)
        for BT_entry in _entries(BT, _entries(SL), 16):
            if not 0 <= BT_entry < pages_BT:
                raise _violated('0 <= BT < pages_BT', BT_entry=BT_entry, pages_BT=pages_BT)


# fingerprint c44860cc92952357a10e306ab7c3efb4b34cbf4df96df6001886100854c0b421
_KERNELS['paged_decode_attention'] = (
    check_paged_decode_attention,
    ('S', 'target'),
    '149b9751ce39e9ed7a3f918a97aae103ce2a6fc1f39bb86b7a511fa61f3c4f42',
    ((),),
)


def guard_attend_split_kernel(sm_scale):
    """Check the assumptions under which attend_split_kernel is proved.

    Annotated at kernels/decode.py:115, as one stage of a pipeline, and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.core
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))
    if not (sm_scale == 0.0625 or _close(sm_scale, 0.0625)):
        raise _violated('sm_scale == 0.0625 (model constant)', sm_scale=sm_scale)


def check_attend_split_kernel(grid, Q, K, V, BT, SL, Partial, Lse, sm_scale, stride_bt, D, G, PAGE, SPLITS, *, S=None, target=None, **options):
    """Check that a launch of attend_split_kernel is one that is proved.

    Annotated at kernels/decode.py:115, as one stage of a pipeline, and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.core

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - Q holds no -inf
    - 0 <= BT < pages_BT
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].attn.core',))
    _require_gpu(('sm90',))
    if not (sm_scale == 0.0625 or _close(sm_scale, 0.0625)):
        raise _violated('sm_scale == 0.0625 (model constant)', sm_scale=sm_scale)
    if not isinstance(sm_scale, float):
        raise _violated('sm_scale is a finite float', sm_scale=sm_scale)
    if type(stride_bt) is not int:
        _require_ints(stride_bt=stride_bt)
    if D != 256:
        raise _violated('D == 256 (dim of the node)', D=D)
    if G != 6:
        raise _violated('G == 6 (dim of the node)', G=G)
    if PAGE != 16:
        raise _violated('PAGE == 16 (as annotated)', PAGE=PAGE)
    if SPLITS != 16:
        raise _violated('SPLITS == 16 (bind)', SPLITS=SPLITS)
    try:
        typed = Q.dtype is K.dtype is V.dtype is _TYPES['bf16'] and BT.dtype is SL.dtype is _TYPES['i32'] and (Partial.dtype is Lse.dtype is _TYPES['fp32'])
    except AttributeError:
        typed = False
    if not typed:
        _require_type('Q', Q, 'bf16')
        _require_type('K', K, 'bf16')
        _require_type('V', V, 'bf16')
        _require_type('BT', BT, 'i32')
        _require_type('SL', SL, 'i32')
        _require_type('Partial', Partial, 'fp32')
        _require_type('Lse', Lse, 'fp32')
    if not Q.device == K.device == V.device == BT.device == SL.device == Partial.device == Lse.device:
        raise _violated('the tensors are on one device', Q=Q.device, K=K.device, V=V.device, BT=BT.device, SL=SL.device, Partial=Partial.device, Lse=Lse.device)
    Q_shape = Q.shape
    K_shape = K.shape
    V_shape = V.shape
    BT_shape = BT.shape
    SL_shape = SL.shape
    Partial_shape = Partial.shape
    Lse_shape = Lse.shape
    if len(Q_shape) != 3:
        raise _violated('Q.shape == (B, 24, 256)', Q_shape=Q_shape)
    B = Q_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    if len(K_shape) != 4:
        raise _violated('K.shape == (pages_BT, 16, 4, 256)', K_shape=K_shape)
    pages_BT = K_shape[0]
    if not 1 <= pages_BT <= 2147483647:
        raise _violated('1 <= pages_BT <= 2147483647 (domain)', pages_BT=pages_BT)
    if len(BT_shape) != 2:
        raise _violated('BT.shape == (B, (S + 15) // 16)', BT_shape=BT_shape)
    if S is None:
        S = BT_shape[1] * 16
        if 262144 < S:
            S = 262144
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    if not 1 <= stride_bt <= 1152921504606846975:
        raise _violated('1 <= stride_bt < 2**60', stride_bt=stride_bt)
    if Q_shape != (B, 24, 256):
        raise _violated('Q.shape == (B, 24, 256)', Q_shape=Q_shape, B=B)
    if not Q.is_contiguous():
        _require_strides('Q', Q, (6144, 256, 1), '(6144, 256, 1)')
    if K_shape != (pages_BT, 16, 4, 256):
        raise _violated('K.shape == (pages_BT, 16, 4, 256)', K_shape=K_shape, pages_BT=pages_BT)
    if not K.is_contiguous():
        _require_strides('K', K, (16384, 1024, 256, 1), '(16384, 1024, 256, 1)')
    if V_shape != K_shape:
        raise _violated('V.shape == (pages_BT, 16, 4, 256)', V_shape=V_shape, pages_BT=pages_BT)
    if not V.is_contiguous():
        _require_strides('V', V, (16384, 1024, 256, 1), '(16384, 1024, 256, 1)')
    if BT_shape != (B, (S + 15) // 16):
        raise _violated('BT.shape == (B, (S + 15) // 16)', BT_shape=BT_shape, B=B, S=S)
    if BT.stride() != (stride_bt, 1):
        _require_strides('BT', BT, (stride_bt, 1), '(stride_bt, 1)')
    if not S <= 16 * stride_bt:
        _require_nested('BT', (B, (S + 15) // 16), (stride_bt, 1), (0,))
    if SL_shape != (B,):
        raise _violated('SL.shape == (B,)', SL_shape=SL_shape, B=B)
    if not SL.is_contiguous():
        _require_strides('SL', SL, (1,), '(1,)')
    if Partial_shape != (B, 24, 16, 256):
        raise _violated('Partial.shape == (B, 24, 16, 256)', Partial_shape=Partial_shape, B=B)
    if not Partial.is_contiguous():
        _require_strides('Partial', Partial, (98304, 4096, 256, 1), '(98304, 4096, 256, 1)')
    if Lse_shape != (B, 24, 16):
        raise _violated('Lse.shape == (B, 24, 16)', Lse_shape=Lse_shape, B=B)
    if not Lse.is_contiguous():
        _require_strides('Lse', Lse, (384, 16, 1), '(384, 16, 1)')
    launched = grid({'Q': Q, 'K': K, 'V': V, 'BT': BT, 'SL': SL, 'Partial': Partial, 'Lse': Lse, 'sm_scale': sm_scale, 'stride_bt': stride_bt, 'D': D, 'G': G, 'PAGE': PAGE, 'SPLITS': SPLITS}) if callable(grid) else grid
    if launched != (B, 4, 16):
        _require_grid(launched, (B, 4, 16), '(B, kv_heads, 16)')
    if not _tracing():
        Q_start = Q.data_ptr()
        Q_end = Q_start + 12288 * B
        K_start = K.data_ptr()
        K_end = K_start + 32768 * pages_BT
        V_start = V.data_ptr()
        V_end = V_start + 32768 * pages_BT
        BT_start = BT.data_ptr()
        BT_end = BT_start + 4 * stride_bt * B + 4 * ((S + 15) // 16) - 4 * stride_bt
        SL_start = SL.data_ptr()
        SL_end = SL_start + 4 * B
        Partial_start = Partial.data_ptr()
        Partial_end = Partial_start + 393216 * B
        Lse_start = Lse.data_ptr()
        Lse_end = Lse_start + 1536 * B
        if Q_start < Partial_end and Partial_start < Q_end:
            _require_apart('Q and Partial', (Q, 0, (B, 24, 256), (6144, 256, 1)), (Partial, 0, (B, 24, 16, 256), (98304, 4096, 256, 1)))
        if Q_start < Lse_end and Lse_start < Q_end:
            _require_apart('Q and Lse', (Q, 0, (B, 24, 256), (6144, 256, 1)), (Lse, 0, (B, 24, 16), (384, 16, 1)))
        if K_start < Partial_end and Partial_start < K_end:
            _require_apart('K and Partial', (K, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)), (Partial, 0, (B, 24, 16, 256), (98304, 4096, 256, 1)))
        if K_start < Lse_end and Lse_start < K_end:
            _require_apart('K and Lse', (K, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)), (Lse, 0, (B, 24, 16), (384, 16, 1)))
        if V_start < Partial_end and Partial_start < V_end:
            _require_apart('V and Partial', (V, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)), (Partial, 0, (B, 24, 16, 256), (98304, 4096, 256, 1)))
        if V_start < Lse_end and Lse_start < V_end:
            _require_apart('V and Lse', (V, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)), (Lse, 0, (B, 24, 16), (384, 16, 1)))
        if BT_start < Partial_end and Partial_start < BT_end:
            _require_apart('BT and Partial', (BT, 0, (B, (S + 15) // 16), (stride_bt, 1)), (Partial, 0, (B, 24, 16, 256), (98304, 4096, 256, 1)))
        if BT_start < Lse_end and Lse_start < BT_end:
            _require_apart('BT and Lse', (BT, 0, (B, (S + 15) // 16), (stride_bt, 1)), (Lse, 0, (B, 24, 16), (384, 16, 1)))
        if SL_start < Partial_end and Partial_start < SL_end:
            _require_apart('SL and Partial', (SL, 0, (B,), (1,)), (Partial, 0, (B, 24, 16, 256), (98304, 4096, 256, 1)))
        if SL_start < Lse_end and Lse_start < SL_end:
            _require_apart('SL and Lse', (SL, 0, (B,), (1,)), (Lse, 0, (B, 24, 16), (384, 16, 1)))
        if Partial_start < Lse_end and Lse_start < Partial_end:
            _require_apart('Partial and Lse', (Partial, 0, (B, 24, 16, 256), (98304, 4096, 256, 1)), (Lse, 0, (B, 24, 16), (384, 16, 1)))
    if FULL and not _tracing():
        for length in _entries(SL):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        if Q.float().isneginf().any():
            raise _violated('Q holds no -inf (it is not in minus_inf)', Q=Q)
        for BT_entry in _entries(BT, _entries(SL), 16):
            if not 0 <= BT_entry < pages_BT:
                raise _violated('0 <= BT < pages_BT', BT_entry=BT_entry, pages_BT=pages_BT)


# fingerprint 82ec29bc257c6f5ec53d96ab741b16cc5f508357d59c3ade41d1052f1dd28721
_KERNELS['attend_split_kernel'] = (
    check_attend_split_kernel,
    ('S', 'target'),
    '4875ffbed18e902f84f1e686b406f1fa864cc70a322cc91e1748e07db3f32f52',
    ((),),
)


def guard_merge_splits_kernel():
    """Check the assumptions under which merge_splits_kernel is proved.

    Annotated at kernels/decode.py:115, as one stage of a pipeline, and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.core
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))


def check_merge_splits_kernel(grid, Partial, Lse, SL, O, heads, D, SPLITS, *, S=None, target=None, **options):
    """Check that a launch of merge_splits_kernel is one that is proved.

    Annotated at kernels/decode.py:115, as one stage of a pipeline, and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.core

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].attn.core',))
    _require_gpu(('sm90',))
    if heads != 24:
        raise _violated('heads == 24 (dim of the node)', heads=heads)
    if D != 256:
        raise _violated('D == 256 (dim of the node)', D=D)
    if SPLITS != 16:
        raise _violated('SPLITS == 16 (bind)', SPLITS=SPLITS)
    try:
        typed = Partial.dtype is Lse.dtype is _TYPES['fp32'] and SL.dtype is _TYPES['i32'] and (O.dtype is _TYPES['bf16'])
    except AttributeError:
        typed = False
    if not typed:
        _require_type('Partial', Partial, 'fp32')
        _require_type('Lse', Lse, 'fp32')
        _require_type('SL', SL, 'i32')
        _require_type('O', O, 'bf16')
    if not Partial.device == Lse.device == SL.device == O.device:
        raise _violated('the tensors are on one device', Partial=Partial.device, Lse=Lse.device, SL=SL.device, O=O.device)
    Partial_shape = Partial.shape
    Lse_shape = Lse.shape
    SL_shape = SL.shape
    O_shape = O.shape
    if len(Partial_shape) != 4:
        raise _violated('Partial.shape == (B, 24, 16, 256)', Partial_shape=Partial_shape)
    B = Partial_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    if S is None:
        S = 262144
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    if Partial_shape != (B, 24, 16, 256):
        raise _violated('Partial.shape == (B, 24, 16, 256)', Partial_shape=Partial_shape, B=B)
    if not Partial.is_contiguous():
        _require_strides('Partial', Partial, (98304, 4096, 256, 1), '(98304, 4096, 256, 1)')
    if Lse_shape != (B, 24, 16):
        raise _violated('Lse.shape == (B, 24, 16)', Lse_shape=Lse_shape, B=B)
    if not Lse.is_contiguous():
        _require_strides('Lse', Lse, (384, 16, 1), '(384, 16, 1)')
    if SL_shape != (B,):
        raise _violated('SL.shape == (B,)', SL_shape=SL_shape, B=B)
    if not SL.is_contiguous():
        _require_strides('SL', SL, (1,), '(1,)')
    if O_shape != (B, 24, 256):
        raise _violated('O.shape == (B, 24, 256)', O_shape=O_shape, B=B)
    if not O.is_contiguous():
        _require_strides('O', O, (6144, 256, 1), '(6144, 256, 1)')
    launched = grid({'Partial': Partial, 'Lse': Lse, 'SL': SL, 'O': O, 'heads': heads, 'D': D, 'SPLITS': SPLITS}) if callable(grid) else grid
    if launched != (B, 24):
        _require_grid(launched, (B, 24), '(B, heads)')
    if not _tracing():
        Partial_start = Partial.data_ptr()
        Partial_end = Partial_start + 393216 * B
        Lse_start = Lse.data_ptr()
        Lse_end = Lse_start + 1536 * B
        SL_start = SL.data_ptr()
        SL_end = SL_start + 4 * B
        O_start = O.data_ptr()
        O_end = O_start + 12288 * B
        if Partial_start < Lse_end and Lse_start < Partial_end:
            _require_apart('Partial and Lse', (Partial, 0, (B, 24, 16, 256), (98304, 4096, 256, 1)), (Lse, 0, (B, 24, 16), (384, 16, 1)))
        if SL_start < Partial_end and Partial_start < SL_end:
            _require_apart('SL and Partial', (SL, 0, (B,), (1,)), (Partial, 0, (B, 24, 16, 256), (98304, 4096, 256, 1)))
        if Partial_start < O_end and O_start < Partial_end:
            _require_apart('Partial and O', (Partial, 0, (B, 24, 16, 256), (98304, 4096, 256, 1)), (O, 0, (B, 24, 256), (6144, 256, 1)))
        if SL_start < Lse_end and Lse_start < SL_end:
            _require_apart('SL and Lse', (SL, 0, (B,), (1,)), (Lse, 0, (B, 24, 16), (384, 16, 1)))
        if Lse_start < O_end and O_start < Lse_end:
            _require_apart('Lse and O', (Lse, 0, (B, 24, 16), (384, 16, 1)), (O, 0, (B, 24, 256), (6144, 256, 1)))
        if SL_start < O_end and O_start < SL_end:
            _require_apart('SL and O', (SL, 0, (B,), (1,)), (O, 0, (B, 24, 256), (6144, 256, 1)))
    if FULL and not _tracing():
        for length in _entries(SL):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)


# fingerprint 82ec29bc257c6f5ec53d96ab741b16cc5f508357d59c3ade41d1052f1dd28721
_KERNELS['merge_splits_kernel'] = (
    check_merge_splits_kernel,
    ('S', 'target'),
    '11c6655d452eb2bd23cd3ba1685fbf0395c3f6de48b2ed29d9f45af45b808b06',
    ((),),
)


def guard_gates_kernel():
    """Check the assumptions under which gates_kernel is proved.

    Annotated at kernels/delta.py:22 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.gates
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))


def check_gates_kernel(grid, a, b, ALog, DtBias, Decay, Beta, n, v_heads, BLOCK, *, target=None, **options):
    """Check that a launch of gates_kernel is one that is proved.

    Annotated at kernels/delta.py:22 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.gates

    Checked only with THEFORMALERA_GUARDS=full:
    - a holds no -inf
    - b holds no -inf
    - ALog holds no -inf
    - DtBias holds no -inf
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].gdn.gates',))
    _require_gpu(('sm90',))
    if type(n) is not int:
        _require_ints(n=n)
    if v_heads != 48:
        raise _violated('v_heads == 48 (dim of the node)', v_heads=v_heads)
    if BLOCK != 512:
        raise _violated('BLOCK == 512 (launch)', BLOCK=BLOCK)
    try:
        typed = a.dtype is b.dtype is _TYPES['bf16'] and ALog.dtype is DtBias.dtype is Decay.dtype is Beta.dtype is _TYPES['fp32']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('a', a, 'bf16')
        _require_type('b', b, 'bf16')
        _require_type('ALog', ALog, 'fp32')
        _require_type('DtBias', DtBias, 'fp32')
        _require_type('Decay', Decay, 'fp32')
        _require_type('Beta', Beta, 'fp32')
    if not a.device == b.device == ALog.device == DtBias.device == Decay.device == Beta.device:
        raise _violated('the tensors are on one device', a=a.device, b=b.device, ALog=ALog.device, DtBias=DtBias.device, Decay=Decay.device, Beta=Beta.device)
    a_shape = a.shape
    b_shape = b.shape
    ALog_shape = ALog.shape
    DtBias_shape = DtBias.shape
    Decay_shape = Decay.shape
    Beta_shape = Beta.shape
    if len(a_shape) != 2:
        raise _violated('a.shape == (T, 48)', a_shape=a_shape)
    T = a_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if n != T * 48:
        raise _violated('n == T * v_heads', n=n, T=T)
    if a_shape != (T, 48):
        raise _violated('a.shape == (T, 48)', a_shape=a_shape, T=T)
    if not a.is_contiguous():
        _require_strides('a', a, (48, 1), '(48, 1)')
    if b_shape != a_shape:
        raise _violated('b.shape == (T, 48)', b_shape=b_shape, T=T)
    if not b.is_contiguous():
        _require_strides('b', b, (48, 1), '(48, 1)')
    if ALog_shape != (48,):
        raise _violated('ALog.shape == (48,)', ALog_shape=ALog_shape)
    if not ALog.is_contiguous():
        _require_strides('ALog', ALog, (1,), '(1,)')
    if DtBias_shape != ALog_shape:
        raise _violated('DtBias.shape == (48,)', DtBias_shape=DtBias_shape)
    if not DtBias.is_contiguous():
        _require_strides('DtBias', DtBias, (1,), '(1,)')
    if Decay_shape != b_shape:
        raise _violated('Decay.shape == (T, 48)', Decay_shape=Decay_shape, T=T)
    if not Decay.is_contiguous():
        _require_strides('Decay', Decay, (48, 1), '(48, 1)')
    if Beta_shape != Decay_shape:
        raise _violated('Beta.shape == (T, 48)', Beta_shape=Beta_shape, T=T)
    if not Beta.is_contiguous():
        _require_strides('Beta', Beta, (48, 1), '(48, 1)')
    launched = grid({'a': a, 'b': b, 'ALog': ALog, 'DtBias': DtBias, 'Decay': Decay, 'Beta': Beta, 'n': n, 'v_heads': v_heads, 'BLOCK': BLOCK}) if callable(grid) else grid
    if launched != (_cdiv(T * 48, BLOCK),):
        _require_grid(launched, (_cdiv(T * 48, BLOCK),), '(cdiv(T * v_heads, BLOCK),)')
    if not _tracing():
        a_start = a.data_ptr()
        a_end = a_start + 96 * T
        b_start = b.data_ptr()
        b_end = b_start + 96 * T
        ALog_start = ALog.data_ptr()
        ALog_end = ALog_start + 192
        DtBias_start = DtBias.data_ptr()
        DtBias_end = DtBias_start + 192
        Decay_start = Decay.data_ptr()
        Decay_end = Decay_start + 192 * T
        Beta_start = Beta.data_ptr()
        Beta_end = Beta_start + 192 * T
        if a_start < Decay_end and Decay_start < a_end:
            _require_apart('a and Decay', (a, 0, (T, 48), (48, 1)), (Decay, 0, (T, 48), (48, 1)))
        if a_start < Beta_end and Beta_start < a_end:
            _require_apart('a and Beta', (a, 0, (T, 48), (48, 1)), (Beta, 0, (T, 48), (48, 1)))
        if b_start < Decay_end and Decay_start < b_end:
            _require_apart('b and Decay', (b, 0, (T, 48), (48, 1)), (Decay, 0, (T, 48), (48, 1)))
        if b_start < Beta_end and Beta_start < b_end:
            _require_apart('b and Beta', (b, 0, (T, 48), (48, 1)), (Beta, 0, (T, 48), (48, 1)))
        if ALog_start < Decay_end and Decay_start < ALog_end:
            _require_apart('ALog and Decay', (ALog, 0, (48,), (1,)), (Decay, 0, (T, 48), (48, 1)))
        if ALog_start < Beta_end and Beta_start < ALog_end:
            _require_apart('ALog and Beta', (ALog, 0, (48,), (1,)), (Beta, 0, (T, 48), (48, 1)))
        if DtBias_start < Decay_end and Decay_start < DtBias_end:
            _require_apart('DtBias and Decay', (DtBias, 0, (48,), (1,)), (Decay, 0, (T, 48), (48, 1)))
        if DtBias_start < Beta_end and Beta_start < DtBias_end:
            _require_apart('DtBias and Beta', (DtBias, 0, (48,), (1,)), (Beta, 0, (T, 48), (48, 1)))
        if Decay_start < Beta_end and Beta_start < Decay_end:
            _require_apart('Decay and Beta', (Decay, 0, (T, 48), (48, 1)), (Beta, 0, (T, 48), (48, 1)))
    if FULL and not _tracing():
        if a.float().isneginf().any():
            raise _violated('a holds no -inf (it is not in minus_inf)', a=a)
        if b.float().isneginf().any():
            raise _violated('b holds no -inf (it is not in minus_inf)', b=b)
        if ALog.float().isneginf().any():
            raise _violated('ALog holds no -inf (it is not in minus_inf)', ALog=ALog)
        if DtBias.float().isneginf().any():
            raise _violated('DtBias holds no -inf (it is not in minus_inf)', DtBias=DtBias)


# fingerprint bde4b9e999e64aaa4d9b70c3a18fb43f8d72d05b3fc6e1ed8ea0e78cce35e1e6
_KERNELS['gates_kernel'] = (
    check_gates_kernel,
    ('target',),
    '78d1c77e6186dd74412a5ac2d5c359aa7217f1f63e11807ba3a223ff42d9b9f4',
    ((),),
)


def guard_delta_step_kernel(scale):
    """Check the assumptions under which delta_step_kernel is proved.

    Annotated at kernels/delta.py:65 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.core
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))
    if not (scale == 0.08838834764831845 or _close(scale, 0.08838834764831845)):
        raise _violated('scale == 0.08838834764831845 (model constant)', scale=scale)


def check_delta_step_kernel(grid, Q, K, V, Decay, Beta, O, Pool, Slots, stride_v, scale, v_heads, G, DK, DV, BLOCK_V, *, target=None, **options):
    """Check that a launch of delta_step_kernel is one that is proved.

    Annotated at kernels/delta.py:65 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.core

    Checked only with THEFORMALERA_GUARDS=full:
    - Q holds no -inf
    - K holds no -inf
    - V holds no -inf
    - Decay holds no -inf
    - Beta holds no -inf
    - 0 <= Slots < slots_Slots or Slots == -1
    - distinct(Slots, ignore=-1)
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].gdn.core',))
    _require_gpu(('sm90',))
    if not (scale == 0.08838834764831845 or _close(scale, 0.08838834764831845)):
        raise _violated('scale == 0.08838834764831845 (model constant)', scale=scale)
    if not isinstance(scale, float):
        raise _violated('scale is a finite float', scale=scale)
    if type(stride_v) is not int:
        _require_ints(stride_v=stride_v)
    if v_heads != 48:
        raise _violated('v_heads == 48 (dim of the node)', v_heads=v_heads)
    if G != 3:
        raise _violated('G == 3 (dim of the node)', G=G)
    if DK != 128:
        raise _violated('DK == 128 (dim of the node)', DK=DK)
    if DV != 128:
        raise _violated('DV == 128 (dim of the node)', DV=DV)
    if BLOCK_V != 32:
        raise _violated('BLOCK_V == 32 (launch)', BLOCK_V=BLOCK_V)
    try:
        typed = Q.dtype is K.dtype is V.dtype is O.dtype is _TYPES['bf16'] and Decay.dtype is Beta.dtype is Pool.dtype is _TYPES['fp32'] and (Slots.dtype is _TYPES['i32'])
    except AttributeError:
        typed = False
    if not typed:
        _require_type('Q', Q, 'bf16')
        _require_type('K', K, 'bf16')
        _require_type('V', V, 'bf16')
        _require_type('Decay', Decay, 'fp32')
        _require_type('Beta', Beta, 'fp32')
        _require_type('O', O, 'bf16')
        _require_type('Pool', Pool, 'fp32')
        _require_type('Slots', Slots, 'i32')
    if not Q.device == K.device == V.device == Decay.device == Beta.device == O.device == Pool.device == Slots.device:
        raise _violated('the tensors are on one device', Q=Q.device, K=K.device, V=V.device, Decay=Decay.device, Beta=Beta.device, O=O.device, Pool=Pool.device, Slots=Slots.device)
    Q_shape = Q.shape
    K_shape = K.shape
    V_shape = V.shape
    Decay_shape = Decay.shape
    Beta_shape = Beta.shape
    O_shape = O.shape
    Pool_shape = Pool.shape
    Slots_shape = Slots.shape
    if len(Q_shape) != 3:
        raise _violated('Q.shape == (B, 16, 128)', Q_shape=Q_shape)
    B = Q_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    if len(Pool_shape) != 4:
        raise _violated('Pool.shape == (slots_Slots, 48, 128, 128)', Pool_shape=Pool_shape)
    slots_Slots = Pool_shape[0]
    if not 1 <= slots_Slots <= 2147483647:
        raise _violated('1 <= slots_Slots <= 2147483647 (domain)', slots_Slots=slots_Slots)
    if not 1 <= stride_v <= 1152921504606846975:
        raise _violated('1 <= stride_v < 2**60', stride_v=stride_v)
    if Q_shape != (B, 16, 128):
        raise _violated('Q.shape == (B, 16, 128)', Q_shape=Q_shape, B=B)
    if not Q.is_contiguous():
        _require_strides('Q', Q, (2048, 128, 1), '(2048, 128, 1)')
    if K_shape != Q_shape:
        raise _violated('K.shape == (B, 16, 128)', K_shape=K_shape, B=B)
    if not K.is_contiguous():
        _require_strides('K', K, (2048, 128, 1), '(2048, 128, 1)')
    if V_shape != (B, 48, 128):
        raise _violated('V.shape == (B, 48, 128)', V_shape=V_shape, B=B)
    if V.stride() != (stride_v, 128, 1):
        _require_strides('V', V, (stride_v, 128, 1), '(stride_v, 128, 1)')
    if not 6144 <= stride_v:
        _require_nested('V', (B, 48, 128), (stride_v, 128, 1), (0,))
    if Decay_shape != (B, 48):
        raise _violated('Decay.shape == (B, 48)', Decay_shape=Decay_shape, B=B)
    if not Decay.is_contiguous():
        _require_strides('Decay', Decay, (48, 1), '(48, 1)')
    if Beta_shape != Decay_shape:
        raise _violated('Beta.shape == (B, 48)', Beta_shape=Beta_shape, B=B)
    if not Beta.is_contiguous():
        _require_strides('Beta', Beta, (48, 1), '(48, 1)')
    if O_shape != V_shape:
        raise _violated('O.shape == (B, 48, 128)', O_shape=O_shape, B=B)
    if not O.is_contiguous():
        _require_strides('O', O, (6144, 128, 1), '(6144, 128, 1)')
    if Pool_shape != (slots_Slots, 48, 128, 128):
        raise _violated('Pool.shape == (slots_Slots, 48, 128, 128)', Pool_shape=Pool_shape, slots_Slots=slots_Slots)
    if not Pool.is_contiguous():
        _require_strides('Pool', Pool, (786432, 16384, 128, 1), '(786432, 16384, 128, 1)')
    if Slots_shape != (B,):
        raise _violated('Slots.shape == (B,)', Slots_shape=Slots_shape, B=B)
    if not Slots.is_contiguous():
        _require_strides('Slots', Slots, (1,), '(1,)')
    if (options.get('num_ctas') or 1) not in (1,):
        raise _violated('num_ctas is as proved (1), on which the order of threads depends')
    launched = grid({'Q': Q, 'K': K, 'V': V, 'Decay': Decay, 'Beta': Beta, 'O': O, 'Pool': Pool, 'Slots': Slots, 'stride_v': stride_v, 'scale': scale, 'v_heads': v_heads, 'G': G, 'DK': DK, 'DV': DV, 'BLOCK_V': BLOCK_V}) if callable(grid) else grid
    if launched != (128 // BLOCK_V, 48, B):
        _require_grid(launched, (128 // BLOCK_V, 48, B), '(DV // BLOCK_V, v_heads, B)')
    if not _tracing():
        Q_start = Q.data_ptr()
        Q_end = Q_start + 4096 * B
        K_start = K.data_ptr()
        K_end = K_start + 4096 * B
        V_start = V.data_ptr()
        V_end = V_start + 2 * stride_v * B + 12288 - 2 * stride_v
        Decay_start = Decay.data_ptr()
        Decay_end = Decay_start + 192 * B
        Beta_start = Beta.data_ptr()
        Beta_end = Beta_start + 192 * B
        O_start = O.data_ptr()
        O_end = O_start + 12288 * B
        Pool_start = Pool.data_ptr()
        Pool_end = Pool_start + 3145728 * slots_Slots
        Slots_start = Slots.data_ptr()
        Slots_end = Slots_start + 4 * B
        if Q_start < O_end and O_start < Q_end:
            _require_apart('Q and O', (Q, 0, (B, 16, 128), (2048, 128, 1)), (O, 0, (B, 48, 128), (6144, 128, 1)))
        if Q_start < Pool_end and Pool_start < Q_end:
            _require_apart('Q and Pool', (Q, 0, (B, 16, 128), (2048, 128, 1)), (Pool, 0, (slots_Slots, 48, 128, 128), (786432, 16384, 128, 1)))
        if K_start < O_end and O_start < K_end:
            _require_apart('K and O', (K, 0, (B, 16, 128), (2048, 128, 1)), (O, 0, (B, 48, 128), (6144, 128, 1)))
        if K_start < Pool_end and Pool_start < K_end:
            _require_apart('K and Pool', (K, 0, (B, 16, 128), (2048, 128, 1)), (Pool, 0, (slots_Slots, 48, 128, 128), (786432, 16384, 128, 1)))
        if V_start < O_end and O_start < V_end:
            _require_apart('V and O', (V, 0, (B, 48, 128), (stride_v, 128, 1)), (O, 0, (B, 48, 128), (6144, 128, 1)))
        if V_start < Pool_end and Pool_start < V_end:
            _require_apart('V and Pool', (V, 0, (B, 48, 128), (stride_v, 128, 1)), (Pool, 0, (slots_Slots, 48, 128, 128), (786432, 16384, 128, 1)))
        if Decay_start < O_end and O_start < Decay_end:
            _require_apart('Decay and O', (Decay, 0, (B, 48), (48, 1)), (O, 0, (B, 48, 128), (6144, 128, 1)))
        if Decay_start < Pool_end and Pool_start < Decay_end:
            _require_apart('Decay and Pool', (Decay, 0, (B, 48), (48, 1)), (Pool, 0, (slots_Slots, 48, 128, 128), (786432, 16384, 128, 1)))
        if Beta_start < O_end and O_start < Beta_end:
            _require_apart('Beta and O', (Beta, 0, (B, 48), (48, 1)), (O, 0, (B, 48, 128), (6144, 128, 1)))
        if Beta_start < Pool_end and Pool_start < Beta_end:
            _require_apart('Beta and Pool', (Beta, 0, (B, 48), (48, 1)), (Pool, 0, (slots_Slots, 48, 128, 128), (786432, 16384, 128, 1)))
        if O_start < Pool_end and Pool_start < O_end:
            _require_apart('O and Pool', (O, 0, (B, 48, 128), (6144, 128, 1)), (Pool, 0, (slots_Slots, 48, 128, 128), (786432, 16384, 128, 1)))
        if Slots_start < O_end and O_start < Slots_end:
            _require_apart('Slots and O', (Slots, 0, (B,), (1,)), (O, 0, (B, 48, 128), (6144, 128, 1)))
        if Slots_start < Pool_end and Pool_start < Slots_end:
            _require_apart('Slots and Pool', (Slots, 0, (B,), (1,)), (Pool, 0, (slots_Slots, 48, 128, 128), (786432, 16384, 128, 1)))
    if FULL and not _tracing():
        if Q.float().isneginf().any():
            raise _violated('Q holds no -inf (it is not in minus_inf)', Q=Q)
        if K.float().isneginf().any():
            raise _violated('K holds no -inf (it is not in minus_inf)', K=K)
        if V.float().isneginf().any():
            raise _violated('V holds no -inf (it is not in minus_inf)', V=V)
        if Decay.float().isneginf().any():
            raise _violated('Decay holds no -inf (it is not in minus_inf)', Decay=Decay)
        if Beta.float().isneginf().any():
            raise _violated('Beta holds no -inf (it is not in minus_inf)', Beta=Beta)
        for Slots_entry in _entries(Slots):
            if not (0 <= Slots_entry < slots_Slots or Slots_entry == -1):
                raise _violated('0 <= Slots < slots_Slots or Slots == -1', Slots_entry=Slots_entry, slots_Slots=slots_Slots)
        _require_distinct('distinct(Slots, ignore=-1)', _entries(Slots), -1)


# fingerprint ee3c3ac509ce6f73c6e60e06569802282921544af333314c65d9aac8632fcf95
_KERNELS['delta_step_kernel'] = (
    check_delta_step_kernel,
    ('target',),
    '620b14703bf768aefd0675036d78afaee271bbc58f4714f2500b61a0f3546283',
    ((),),
)


def guard_delta_inverse_kernel():
    """Check the assumptions under which delta_inverse_kernel is proved.

    Annotated at kernels/delta.py:180, as one stage of a pipeline, and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.prefill
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))


def check_delta_inverse_kernel(grid, K, Decay, Beta, O, cu_seqlens, v_heads, G, DK, DV, CHUNK, SPREAD, *, S=None, target=None, **options):
    """Check that a launch of delta_inverse_kernel is one that is proved.

    Annotated at kernels/delta.py:180, as one stage of a pipeline, and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.prefill

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - cu_seqlens[0] == 0 and cu_seqlens[-1] <= tokens
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].gdn.prefill',))
    _require_gpu(('sm90',))
    if v_heads != 48:
        raise _violated('v_heads == 48 (dim of the node)', v_heads=v_heads)
    if G != 3:
        raise _violated('G == 3 (dim of the node)', G=G)
    if DK != 128:
        raise _violated('DK == 128 (dim of the node)', DK=DK)
    if DV != 128:
        raise _violated('DV == 128 (dim of the node)', DV=DV)
    if CHUNK != 64:
        raise _violated('CHUNK == 64 (launch)', CHUNK=CHUNK)
    if SPREAD != 8:
        raise _violated('SPREAD == 8 (launch)', SPREAD=SPREAD)
    try:
        typed = K.dtype is O.dtype is _TYPES['bf16'] and Decay.dtype is Beta.dtype is _TYPES['fp32'] and (cu_seqlens.dtype is _TYPES['i32'])
    except AttributeError:
        typed = False
    if not typed:
        _require_type('K', K, 'bf16')
        _require_type('Decay', Decay, 'fp32')
        _require_type('Beta', Beta, 'fp32')
        _require_type('O', O, 'bf16')
        _require_type('cu_seqlens', cu_seqlens, 'i32')
    if not K.device == Decay.device == Beta.device == O.device == cu_seqlens.device:
        raise _violated('the tensors are on one device', K=K.device, Decay=Decay.device, Beta=Beta.device, O=O.device, cu_seqlens=cu_seqlens.device)
    K_shape = K.shape
    Decay_shape = Decay.shape
    Beta_shape = Beta.shape
    O_shape = O.shape
    cu_seqlens_shape = cu_seqlens.shape
    if len(cu_seqlens_shape) != 1:
        raise _violated('cu_seqlens.shape == (B + 1,)', cu_seqlens_shape=cu_seqlens_shape)
    B = cu_seqlens_shape[0] - 1
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    if len(K_shape) != 3:
        raise _violated('K.shape == (tokens, 16, 128)', K_shape=K_shape)
    tokens = K_shape[0]
    if not 1 <= tokens <= 268435456:
        raise _violated('1 <= tokens <= 268435456 (domain)', tokens=tokens)
    if S is None:
        S = 262144
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    if K_shape != (tokens, 16, 128):
        raise _violated('K.shape == (tokens, 16, 128)', K_shape=K_shape, tokens=tokens)
    if not K.is_contiguous():
        _require_strides('K', K, (2048, 128, 1), '(2048, 128, 1)')
    if Decay_shape != (tokens, 48):
        raise _violated('Decay.shape == (tokens, 48)', Decay_shape=Decay_shape, tokens=tokens)
    if not Decay.is_contiguous():
        _require_strides('Decay', Decay, (48, 1), '(48, 1)')
    if Beta_shape != Decay_shape:
        raise _violated('Beta.shape == (tokens, 48)', Beta_shape=Beta_shape, tokens=tokens)
    if not Beta.is_contiguous():
        _require_strides('Beta', Beta, (48, 1), '(48, 1)')
    if O_shape != (tokens, 48, 128):
        raise _violated('O.shape == (tokens, 48, 128)', O_shape=O_shape, tokens=tokens)
    if not O.is_contiguous():
        _require_strides('O', O, (6144, 128, 1), '(6144, 128, 1)')
    if cu_seqlens_shape != (B + 1,):
        raise _violated('cu_seqlens.shape == (B + 1,)', cu_seqlens_shape=cu_seqlens_shape, B=B)
    if not cu_seqlens.is_contiguous():
        _require_strides('cu_seqlens', cu_seqlens, (1,), '(1,)')
    launched = grid({'K': K, 'Decay': Decay, 'Beta': Beta, 'O': O, 'cu_seqlens': cu_seqlens, 'v_heads': v_heads, 'G': G, 'DK': DK, 'DV': DV, 'CHUNK': CHUNK, 'SPREAD': SPREAD}) if callable(grid) else grid
    if launched != (SPREAD, 48, B):
        _require_grid(launched, (SPREAD, 48, B), '(SPREAD, v_heads, B)')
    if not B <= tokens:
        raise _violated('B <= tokens (layout)', B=B, tokens=tokens)
    if not tokens <= S * B:
        raise _violated('tokens <= S * B (layout)', tokens=tokens, S=S, B=B)
    if not _tracing():
        K_start = K.data_ptr()
        Decay_start = Decay.data_ptr()
        Beta_start = Beta.data_ptr()
        O_start = O.data_ptr()
        O_end = O_start + 12288 * tokens
        cu_seqlens_start = cu_seqlens.data_ptr()
        if K_start < O_end and O_start < K_start + 4096 * tokens:
            _require_apart('K and O', (K, 0, (tokens, 16, 128), (2048, 128, 1)), (O, 0, (tokens, 48, 128), (6144, 128, 1)))
        if Decay_start < O_end and O_start < Decay_start + 192 * tokens:
            _require_apart('Decay and O', (Decay, 0, (tokens, 48), (48, 1)), (O, 0, (tokens, 48, 128), (6144, 128, 1)))
        if Beta_start < O_end and O_start < Beta_start + 192 * tokens:
            _require_apart('Beta and O', (Beta, 0, (tokens, 48), (48, 1)), (O, 0, (tokens, 48, 128), (6144, 128, 1)))
        if cu_seqlens_start < O_end and O_start < cu_seqlens_start + 4 * B + 4:
            _require_apart('cu_seqlens and O', (cu_seqlens, 0, (B + 1,), (1,)), (O, 0, (tokens, 48, 128), (6144, 128, 1)))
    if FULL and not _tracing():
        for length in _differences(cu_seqlens):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        cu_seqlens_first, cu_seqlens_last = (cu_seqlens[0].item(), cu_seqlens[-1].item())
        if not (cu_seqlens_first == 0 and cu_seqlens_last <= tokens):
            raise _violated('cu_seqlens[0] == 0 and cu_seqlens[-1] <= tokens', cu_seqlens_first=cu_seqlens_first, cu_seqlens_last=cu_seqlens_last, tokens=tokens)


# fingerprint df3db2a7d4e4afd94c50557d2ca752fcc3a6ce1d2ab5c08139177e9cdc8b6386
_KERNELS['delta_inverse_kernel'] = (
    check_delta_inverse_kernel,
    ('S', 'target'),
    '95109ae6e914a000c05693981bfc2ec3b6582b535978ebcffa3a6171c9917f8e',
    ((),),
)


def guard_delta_prefill_kernel(scale):
    """Check the assumptions under which delta_prefill_kernel is proved.

    Annotated at kernels/delta.py:180, as one stage of a pipeline, and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.prefill
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))
    if not (scale == 0.08838834764831845 or _close(scale, 0.08838834764831845)):
        raise _violated('scale == 0.08838834764831845 (model constant)', scale=scale)


def check_delta_prefill_kernel(grid, Q, K, V, Decay, Beta, O, Pool, Slots, cu_seqlens, stride_v, scale, v_heads, G, DK, DV, CHUNK, *, S=None, target=None, **options):
    """Check that a launch of delta_prefill_kernel is one that is proved.

    Annotated at kernels/delta.py:180, as one stage of a pipeline, and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.prefill

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - 0 <= Slots < slots_Slots
    - distinct(Slots)
    - cu_seqlens[0] == 0 and cu_seqlens[-1] <= tokens
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].gdn.prefill',))
    _require_gpu(('sm90',))
    if not (scale == 0.08838834764831845 or _close(scale, 0.08838834764831845)):
        raise _violated('scale == 0.08838834764831845 (model constant)', scale=scale)
    if not isinstance(scale, float):
        raise _violated('scale is a finite float', scale=scale)
    if type(stride_v) is not int:
        _require_ints(stride_v=stride_v)
    if v_heads != 48:
        raise _violated('v_heads == 48 (dim of the node)', v_heads=v_heads)
    if G != 3:
        raise _violated('G == 3 (dim of the node)', G=G)
    if DK != 128:
        raise _violated('DK == 128 (dim of the node)', DK=DK)
    if DV != 128:
        raise _violated('DV == 128 (dim of the node)', DV=DV)
    if CHUNK != 64:
        raise _violated('CHUNK == 64 (launch)', CHUNK=CHUNK)
    try:
        typed = Q.dtype is K.dtype is V.dtype is O.dtype is _TYPES['bf16'] and Decay.dtype is Beta.dtype is Pool.dtype is _TYPES['fp32'] and (Slots.dtype is cu_seqlens.dtype is _TYPES['i32'])
    except AttributeError:
        typed = False
    if not typed:
        _require_type('Q', Q, 'bf16')
        _require_type('K', K, 'bf16')
        _require_type('V', V, 'bf16')
        _require_type('Decay', Decay, 'fp32')
        _require_type('Beta', Beta, 'fp32')
        _require_type('O', O, 'bf16')
        _require_type('Pool', Pool, 'fp32')
        _require_type('Slots', Slots, 'i32')
        _require_type('cu_seqlens', cu_seqlens, 'i32')
    if not Q.device == K.device == V.device == Decay.device == Beta.device == O.device == Pool.device == Slots.device == cu_seqlens.device:
        raise _violated('the tensors are on one device', Q=Q.device, K=K.device, V=V.device, Decay=Decay.device, Beta=Beta.device, O=O.device, Pool=Pool.device, Slots=Slots.device, cu_seqlens=cu_seqlens.device)
    Q_shape = Q.shape
    K_shape = K.shape
    V_shape = V.shape
    Decay_shape = Decay.shape
    Beta_shape = Beta.shape
    O_shape = O.shape
    Pool_shape = Pool.shape
    Slots_shape = Slots.shape
    cu_seqlens_shape = cu_seqlens.shape
    if len(Slots_shape) != 1:
        raise _violated('Slots.shape == (B,)', Slots_shape=Slots_shape)
    B = Slots_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    if len(Q_shape) != 3:
        raise _violated('Q.shape == (tokens, 16, 128)', Q_shape=Q_shape)
    tokens = Q_shape[0]
    if not 1 <= tokens <= 268435456:
        raise _violated('1 <= tokens <= 268435456 (domain)', tokens=tokens)
    if len(Pool_shape) != 4:
        raise _violated('Pool.shape == (slots_Slots, 48, 128, 128)', Pool_shape=Pool_shape)
    slots_Slots = Pool_shape[0]
    if not 1 <= slots_Slots <= 2147483647:
        raise _violated('1 <= slots_Slots <= 2147483647 (domain)', slots_Slots=slots_Slots)
    if S is None:
        S = 262144
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    if not 1 <= stride_v <= 1152921504606846975:
        raise _violated('1 <= stride_v < 2**60', stride_v=stride_v)
    if Q_shape != (tokens, 16, 128):
        raise _violated('Q.shape == (tokens, 16, 128)', Q_shape=Q_shape, tokens=tokens)
    if not Q.is_contiguous():
        _require_strides('Q', Q, (2048, 128, 1), '(2048, 128, 1)')
    if K_shape != Q_shape:
        raise _violated('K.shape == (tokens, 16, 128)', K_shape=K_shape, tokens=tokens)
    if not K.is_contiguous():
        _require_strides('K', K, (2048, 128, 1), '(2048, 128, 1)')
    if V_shape != (tokens, 48, 128):
        raise _violated('V.shape == (tokens, 48, 128)', V_shape=V_shape, tokens=tokens)
    if V.stride() != (stride_v, 128, 1):
        _require_strides('V', V, (stride_v, 128, 1), '(stride_v, 128, 1)')
    if not 6144 <= stride_v:
        _require_nested('V', (tokens, 48, 128), (stride_v, 128, 1), (0,))
    if Decay_shape != (tokens, 48):
        raise _violated('Decay.shape == (tokens, 48)', Decay_shape=Decay_shape, tokens=tokens)
    if not Decay.is_contiguous():
        _require_strides('Decay', Decay, (48, 1), '(48, 1)')
    if Beta_shape != Decay_shape:
        raise _violated('Beta.shape == (tokens, 48)', Beta_shape=Beta_shape, tokens=tokens)
    if not Beta.is_contiguous():
        _require_strides('Beta', Beta, (48, 1), '(48, 1)')
    if O_shape != V_shape:
        raise _violated('O.shape == (tokens, 48, 128)', O_shape=O_shape, tokens=tokens)
    if not O.is_contiguous():
        _require_strides('O', O, (6144, 128, 1), '(6144, 128, 1)')
    if Pool_shape != (slots_Slots, 48, 128, 128):
        raise _violated('Pool.shape == (slots_Slots, 48, 128, 128)', Pool_shape=Pool_shape, slots_Slots=slots_Slots)
    if not Pool.is_contiguous():
        _require_strides('Pool', Pool, (786432, 16384, 128, 1), '(786432, 16384, 128, 1)')
    if Slots_shape != (B,):
        raise _violated('Slots.shape == (B,)', Slots_shape=Slots_shape, B=B)
    if not Slots.is_contiguous():
        _require_strides('Slots', Slots, (1,), '(1,)')
    if cu_seqlens_shape != (B + 1,):
        raise _violated('cu_seqlens.shape == (B + 1,)', cu_seqlens_shape=cu_seqlens_shape, B=B)
    if not cu_seqlens.is_contiguous():
        _require_strides('cu_seqlens', cu_seqlens, (1,), '(1,)')
    if (options.get('num_ctas') or 1) not in (1,):
        raise _violated('num_ctas is as proved (1), on which the order of threads depends')
    launched = grid({'Q': Q, 'K': K, 'V': V, 'Decay': Decay, 'Beta': Beta, 'O': O, 'Pool': Pool, 'Slots': Slots, 'cu_seqlens': cu_seqlens, 'stride_v': stride_v, 'scale': scale, 'v_heads': v_heads, 'G': G, 'DK': DK, 'DV': DV, 'CHUNK': CHUNK}) if callable(grid) else grid
    if launched != (128 // CHUNK, 48, B):
        _require_grid(launched, (128 // CHUNK, 48, B), '(DV // CHUNK, v_heads, B)')
    if not B <= tokens:
        raise _violated('B <= tokens (layout)', B=B, tokens=tokens)
    if not tokens <= S * B:
        raise _violated('tokens <= S * B (layout)', tokens=tokens, S=S, B=B)
    if not _tracing():
        Q_start = Q.data_ptr()
        Q_end = Q_start + 4096 * tokens
        K_start = K.data_ptr()
        K_end = K_start + 4096 * tokens
        V_start = V.data_ptr()
        V_end = V_start + 2 * tokens * stride_v + 12288 - 2 * stride_v
        Decay_start = Decay.data_ptr()
        Decay_end = Decay_start + 192 * tokens
        Beta_start = Beta.data_ptr()
        Beta_end = Beta_start + 192 * tokens
        O_start = O.data_ptr()
        O_end = O_start + 12288 * tokens
        Pool_start = Pool.data_ptr()
        Pool_end = Pool_start + 3145728 * slots_Slots
        Slots_start = Slots.data_ptr()
        Slots_end = Slots_start + 4 * B
        cu_seqlens_start = cu_seqlens.data_ptr()
        cu_seqlens_end = cu_seqlens_start + 4 * B + 4
        if Q_start < O_end and O_start < Q_end:
            _require_apart('Q and O', (Q, 0, (tokens, 16, 128), (2048, 128, 1)), (O, 0, (tokens, 48, 128), (6144, 128, 1)))
        if Q_start < Pool_end and Pool_start < Q_end:
            _require_apart('Q and Pool', (Q, 0, (tokens, 16, 128), (2048, 128, 1)), (Pool, 0, (slots_Slots, 48, 128, 128), (786432, 16384, 128, 1)))
        if K_start < O_end and O_start < K_end:
            _require_apart('K and O', (K, 0, (tokens, 16, 128), (2048, 128, 1)), (O, 0, (tokens, 48, 128), (6144, 128, 1)))
        if K_start < Pool_end and Pool_start < K_end:
            _require_apart('K and Pool', (K, 0, (tokens, 16, 128), (2048, 128, 1)), (Pool, 0, (slots_Slots, 48, 128, 128), (786432, 16384, 128, 1)))
        if V_start < O_end and O_start < V_end:
            _require_apart('V and O', (V, 0, (tokens, 48, 128), (stride_v, 128, 1)), (O, 0, (tokens, 48, 128), (6144, 128, 1)))
        if V_start < Pool_end and Pool_start < V_end:
            _require_apart('V and Pool', (V, 0, (tokens, 48, 128), (stride_v, 128, 1)), (Pool, 0, (slots_Slots, 48, 128, 128), (786432, 16384, 128, 1)))
        if Decay_start < O_end and O_start < Decay_end:
            _require_apart('Decay and O', (Decay, 0, (tokens, 48), (48, 1)), (O, 0, (tokens, 48, 128), (6144, 128, 1)))
        if Decay_start < Pool_end and Pool_start < Decay_end:
            _require_apart('Decay and Pool', (Decay, 0, (tokens, 48), (48, 1)), (Pool, 0, (slots_Slots, 48, 128, 128), (786432, 16384, 128, 1)))
        if Beta_start < O_end and O_start < Beta_end:
            _require_apart('Beta and O', (Beta, 0, (tokens, 48), (48, 1)), (O, 0, (tokens, 48, 128), (6144, 128, 1)))
        if Beta_start < Pool_end and Pool_start < Beta_end:
            _require_apart('Beta and Pool', (Beta, 0, (tokens, 48), (48, 1)), (Pool, 0, (slots_Slots, 48, 128, 128), (786432, 16384, 128, 1)))
        if O_start < Pool_end and Pool_start < O_end:
            _require_apart('O and Pool', (O, 0, (tokens, 48, 128), (6144, 128, 1)), (Pool, 0, (slots_Slots, 48, 128, 128), (786432, 16384, 128, 1)))
        if Slots_start < O_end and O_start < Slots_end:
            _require_apart('Slots and O', (Slots, 0, (B,), (1,)), (O, 0, (tokens, 48, 128), (6144, 128, 1)))
        if cu_seqlens_start < O_end and O_start < cu_seqlens_end:
            _require_apart('cu_seqlens and O', (cu_seqlens, 0, (B + 1,), (1,)), (O, 0, (tokens, 48, 128), (6144, 128, 1)))
        if Slots_start < Pool_end and Pool_start < Slots_end:
            _require_apart('Slots and Pool', (Slots, 0, (B,), (1,)), (Pool, 0, (slots_Slots, 48, 128, 128), (786432, 16384, 128, 1)))
        if cu_seqlens_start < Pool_end and Pool_start < cu_seqlens_end:
            _require_apart('cu_seqlens and Pool', (cu_seqlens, 0, (B + 1,), (1,)), (Pool, 0, (slots_Slots, 48, 128, 128), (786432, 16384, 128, 1)))
    if FULL and not _tracing():
        for length in _differences(cu_seqlens):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        for Slots_entry in _entries(Slots):
            if not 0 <= Slots_entry < slots_Slots:
                raise _violated('0 <= Slots < slots_Slots', Slots_entry=Slots_entry, slots_Slots=slots_Slots)
        _require_distinct('distinct(Slots)', _entries(Slots))
        cu_seqlens_first, cu_seqlens_last = (cu_seqlens[0].item(), cu_seqlens[-1].item())
        if not (cu_seqlens_first == 0 and cu_seqlens_last <= tokens):
            raise _violated('cu_seqlens[0] == 0 and cu_seqlens[-1] <= tokens', cu_seqlens_first=cu_seqlens_first, cu_seqlens_last=cu_seqlens_last, tokens=tokens)


# fingerprint df3db2a7d4e4afd94c50557d2ca752fcc3a6ce1d2ab5c08139177e9cdc8b6386
_KERNELS['delta_prefill_kernel'] = (
    check_delta_prefill_kernel,
    ('S', 'target'),
    '876c1432c415ae518c919ed189b8d32c8f171ff6ff28e3fca967debe9b50b7ab',
    ((),),
)


def guard_embed_kernel():
    """Check the assumptions under which embed_kernel is proved.

    Annotated at kernels/embed.py:14 and proved for:
    - Qwen/Qwen3.8-27B@1.0:embed
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))


def check_embed_kernel(grid, Ids, W, Y, H, BLOCK, *, target=None, **options):
    """Check that a launch of embed_kernel is one that is proved.

    Annotated at kernels/embed.py:14 and proved for:
    - Qwen/Qwen3.8-27B@1.0:embed

    Checked only with THEFORMALERA_GUARDS=full:
    - 0 <= ids < V (spec)
    - W holds no -inf
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:embed',))
    _require_gpu(('sm90',))
    if H != 5120:
        raise _violated('H == 5120 (dim of the node)', H=H)
    if BLOCK != 1024:
        raise _violated('BLOCK == 1024 (launch)', BLOCK=BLOCK)
    try:
        typed = Ids.dtype is _TYPES['i32'] and W.dtype is Y.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('Ids', Ids, 'i32')
        _require_type('W', W, 'bf16')
        _require_type('Y', Y, 'bf16')
    if not Ids.device == W.device == Y.device:
        raise _violated('the tensors are on one device', Ids=Ids.device, W=W.device, Y=Y.device)
    Ids_shape = Ids.shape
    W_shape = W.shape
    Y_shape = Y.shape
    if len(Ids_shape) != 1:
        raise _violated('Ids.shape == (T,)', Ids_shape=Ids_shape)
    T = Ids_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if Ids_shape != (T,):
        raise _violated('Ids.shape == (T,)', Ids_shape=Ids_shape, T=T)
    if not Ids.is_contiguous():
        _require_strides('Ids', Ids, (1,), '(1,)')
    if W_shape != (248320, 5120):
        raise _violated('W.shape == (248320, 5120)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (5120, 1), '(5120, 1)')
    if Y_shape != (T, 5120):
        raise _violated('Y.shape == (T, 5120)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (5120, 1), '(5120, 1)')
    launched = grid({'Ids': Ids, 'W': W, 'Y': Y, 'H': H, 'BLOCK': BLOCK}) if callable(grid) else grid
    if launched != (T, _cdiv(5120, BLOCK)):
        _require_grid(launched, (T, _cdiv(5120, BLOCK)), '(T, cdiv(H, BLOCK))')
    if not _tracing():
        Ids_start = Ids.data_ptr()
        W_start = W.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 10240 * T
        if Ids_start < Y_end and Y_start < Ids_start + 4 * T:
            _require_apart('Ids and Y', (Ids, 0, (T,), (1,)), (Y, 0, (T, 5120), (5120, 1)))
        if W_start < Y_end and Y_start < W_start + 2542796800:
            _require_apart('W and Y', (W, 0, (248320, 5120), (5120, 1)), (Y, 0, (T, 5120), (5120, 1)))
    if FULL and not _tracing():
        for ids_entry in _entries(Ids):
            if not 0 <= ids_entry < 248320:
                raise _violated('0 <= ids < V (spec)', ids_entry=ids_entry)
        if W.float().isneginf().any():
            raise _violated('W holds no -inf (it is not in minus_inf)', W=W)


# fingerprint f5c1afd467c06515a1ea518f2a22de45ac74a35cdbcda4489c470596d38563ec
_KERNELS['embed_kernel'] = (
    check_embed_kernel,
    ('target',),
    'b57a9c8eeffbf66054a7957b56f24d3c1ee4ad641832e8ecbcdcc042bd9dd068',
    ((),),
)


def guard_matmul_kernel():
    """Check the assumptions under which matmul_kernel is proved.

    Annotated at kernels/matmul.py:39 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.q_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.k_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.v_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.o_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_qkv
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_z
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_a
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_b
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.out_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].mlp.gate_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].mlp.up_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].mlp.down_proj
    - Qwen/Qwen3.8-27B@1.0:lm_head
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))


def check_matmul_kernel(grid, X, W, Y, T, size_class, N, K, BLOCK_M=_UNSET, BLOCK_N=_UNSET, BLOCK_K=_UNSET, *, target=None, **options):
    """Check that a launch of matmul_kernel is one that is proved.

    Annotated at kernels/matmul.py:39 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.q_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.k_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.v_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.o_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_qkv
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_z
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_a
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_b
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.out_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].mlp.gate_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].mlp.up_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].mlp.down_proj
    - Qwen/Qwen3.8-27B@1.0:lm_head

    Checked only with THEFORMALERA_GUARDS=full:
    - X holds no -inf
    - W holds no -inf
    """
    if ENABLED:
        _any_holds(_cases_of_check_matmul_kernel, target, (N, K), grid, X, W, Y, T, size_class, N, K, BLOCK_M, BLOCK_N, BLOCK_K, options)


def _case_1_of_check_matmul_kernel(grid, X, W, Y, T, size_class, N, K, BLOCK_M, BLOCK_N, BLOCK_K, options):
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if N != 12288:
        raise _violated('N == 12288 (dim of the node)', N=N)
    if K != 5120:
        raise _violated('K == 5120 (dim of the node)', K=K)
    try:
        typed = X.dtype is W.dtype is Y.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'bf16')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Y_shape = Y.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 5120):
        raise _violated('X.shape == (T, 5120)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (5120, 1), '(5120, 1)')
    if W_shape != (12288, 5120):
        raise _violated('W.shape == (12288, 5120)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (5120, 1), '(5120, 1)')
    if Y_shape != (T, 12288):
        raise _violated('Y.shape == (T, 12288)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (12288, 1), '(12288, 1)')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 24576 * T
        if X_start < Y_end and Y_start < X_start + 10240 * T:
            _require_apart('X and Y', (X, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 12288), (12288, 1)))
        if W_start < Y_end and Y_start < W_start + 125829120:
            _require_apart('W and Y', (W, 0, (12288, 5120), (5120, 1)), (Y, 0, (T, 12288), (12288, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
        if W.float().isneginf().any():
            raise _violated('W holds no -inf (it is not in minus_inf)', W=W)
    for (BLOCK_M, BLOCK_N, BLOCK_K) in _tuned('(BLOCK_M, BLOCK_N, BLOCK_K)', (BLOCK_M, BLOCK_N, BLOCK_K), ((128, 256, 64), (64, 64, 128), (16, 32, 256))):
        launched = grid({'X': X, 'W': W, 'Y': Y, 'T': T, 'size_class': size_class, 'N': N, 'K': K, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N, 'BLOCK_K': BLOCK_K}) if callable(grid) else grid
        if launched != (_cdiv(T, BLOCK_M) * _cdiv(12288, BLOCK_N),):
            _require_grid(launched, (_cdiv(T, BLOCK_M) * _cdiv(12288, BLOCK_N),), '(cdiv(T, BLOCK_M) * cdiv(N, BLOCK_N),)')


def _case_2_of_check_matmul_kernel(grid, X, W, Y, T, size_class, N, K, BLOCK_M, BLOCK_N, BLOCK_K, options):
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if N != 1024:
        raise _violated('N == 1024 (dim of the node)', N=N)
    if K != 5120:
        raise _violated('K == 5120 (dim of the node)', K=K)
    try:
        typed = X.dtype is W.dtype is Y.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'bf16')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Y_shape = Y.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 5120):
        raise _violated('X.shape == (T, 5120)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (5120, 1), '(5120, 1)')
    if W_shape != (1024, 5120):
        raise _violated('W.shape == (1024, 5120)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (5120, 1), '(5120, 1)')
    if Y_shape != (T, 1024):
        raise _violated('Y.shape == (T, 1024)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (1024, 1), '(1024, 1)')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 2048 * T
        if X_start < Y_end and Y_start < X_start + 10240 * T:
            _require_apart('X and Y', (X, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 1024), (1024, 1)))
        if W_start < Y_end and Y_start < W_start + 10485760:
            _require_apart('W and Y', (W, 0, (1024, 5120), (5120, 1)), (Y, 0, (T, 1024), (1024, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
        if W.float().isneginf().any():
            raise _violated('W holds no -inf (it is not in minus_inf)', W=W)
    for (BLOCK_M, BLOCK_N, BLOCK_K) in _tuned('(BLOCK_M, BLOCK_N, BLOCK_K)', (BLOCK_M, BLOCK_N, BLOCK_K), ((128, 256, 64), (64, 64, 128), (16, 32, 256))):
        launched = grid({'X': X, 'W': W, 'Y': Y, 'T': T, 'size_class': size_class, 'N': N, 'K': K, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N, 'BLOCK_K': BLOCK_K}) if callable(grid) else grid
        if launched != (_cdiv(T, BLOCK_M) * _cdiv(1024, BLOCK_N),):
            _require_grid(launched, (_cdiv(T, BLOCK_M) * _cdiv(1024, BLOCK_N),), '(cdiv(T, BLOCK_M) * cdiv(N, BLOCK_N),)')


def _case_3_of_check_matmul_kernel(grid, X, W, Y, T, size_class, N, K, BLOCK_M, BLOCK_N, BLOCK_K, options):
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if N != 5120:
        raise _violated('N == 5120 (dim of the node)', N=N)
    if K != 6144:
        raise _violated('K == 6144 (dim of the node)', K=K)
    try:
        typed = X.dtype is W.dtype is Y.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'bf16')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Y_shape = Y.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 6144):
        raise _violated('X.shape == (T, 6144)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (6144, 1), '(6144, 1)')
    if W_shape != (5120, 6144):
        raise _violated('W.shape == (5120, 6144)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (6144, 1), '(6144, 1)')
    if Y_shape != (T, 5120):
        raise _violated('Y.shape == (T, 5120)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (5120, 1), '(5120, 1)')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 10240 * T
        if X_start < Y_end and Y_start < X_start + 12288 * T:
            _require_apart('X and Y', (X, 0, (T, 6144), (6144, 1)), (Y, 0, (T, 5120), (5120, 1)))
        if W_start < Y_end and Y_start < W_start + 62914560:
            _require_apart('W and Y', (W, 0, (5120, 6144), (6144, 1)), (Y, 0, (T, 5120), (5120, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
        if W.float().isneginf().any():
            raise _violated('W holds no -inf (it is not in minus_inf)', W=W)
    for (BLOCK_M, BLOCK_N, BLOCK_K) in _tuned('(BLOCK_M, BLOCK_N, BLOCK_K)', (BLOCK_M, BLOCK_N, BLOCK_K), ((128, 256, 64), (64, 64, 128), (16, 32, 256))):
        launched = grid({'X': X, 'W': W, 'Y': Y, 'T': T, 'size_class': size_class, 'N': N, 'K': K, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N, 'BLOCK_K': BLOCK_K}) if callable(grid) else grid
        if launched != (_cdiv(T, BLOCK_M) * _cdiv(5120, BLOCK_N),):
            _require_grid(launched, (_cdiv(T, BLOCK_M) * _cdiv(5120, BLOCK_N),), '(cdiv(T, BLOCK_M) * cdiv(N, BLOCK_N),)')


def _case_4_of_check_matmul_kernel(grid, X, W, Y, T, size_class, N, K, BLOCK_M, BLOCK_N, BLOCK_K, options):
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if N != 10240:
        raise _violated('N == 10240 (dim of the node)', N=N)
    if K != 5120:
        raise _violated('K == 5120 (dim of the node)', K=K)
    try:
        typed = X.dtype is W.dtype is Y.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'bf16')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Y_shape = Y.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 5120):
        raise _violated('X.shape == (T, 5120)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (5120, 1), '(5120, 1)')
    if W_shape != (10240, 5120):
        raise _violated('W.shape == (10240, 5120)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (5120, 1), '(5120, 1)')
    if Y_shape != (T, 10240):
        raise _violated('Y.shape == (T, 10240)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (10240, 1), '(10240, 1)')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 20480 * T
        if X_start < Y_end and Y_start < X_start + 10240 * T:
            _require_apart('X and Y', (X, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 10240), (10240, 1)))
        if W_start < Y_end and Y_start < W_start + 104857600:
            _require_apart('W and Y', (W, 0, (10240, 5120), (5120, 1)), (Y, 0, (T, 10240), (10240, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
        if W.float().isneginf().any():
            raise _violated('W holds no -inf (it is not in minus_inf)', W=W)
    for (BLOCK_M, BLOCK_N, BLOCK_K) in _tuned('(BLOCK_M, BLOCK_N, BLOCK_K)', (BLOCK_M, BLOCK_N, BLOCK_K), ((128, 256, 64), (64, 64, 128), (16, 32, 256))):
        launched = grid({'X': X, 'W': W, 'Y': Y, 'T': T, 'size_class': size_class, 'N': N, 'K': K, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N, 'BLOCK_K': BLOCK_K}) if callable(grid) else grid
        if launched != (_cdiv(T, BLOCK_M) * _cdiv(10240, BLOCK_N),):
            _require_grid(launched, (_cdiv(T, BLOCK_M) * _cdiv(10240, BLOCK_N),), '(cdiv(T, BLOCK_M) * cdiv(N, BLOCK_N),)')


def _case_5_of_check_matmul_kernel(grid, X, W, Y, T, size_class, N, K, BLOCK_M, BLOCK_N, BLOCK_K, options):
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if N != 6144:
        raise _violated('N == 6144 (dim of the node)', N=N)
    if K != 5120:
        raise _violated('K == 5120 (dim of the node)', K=K)
    try:
        typed = X.dtype is W.dtype is Y.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'bf16')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Y_shape = Y.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 5120):
        raise _violated('X.shape == (T, 5120)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (5120, 1), '(5120, 1)')
    if W_shape != (6144, 5120):
        raise _violated('W.shape == (6144, 5120)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (5120, 1), '(5120, 1)')
    if Y_shape != (T, 6144):
        raise _violated('Y.shape == (T, 6144)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (6144, 1), '(6144, 1)')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 12288 * T
        if X_start < Y_end and Y_start < X_start + 10240 * T:
            _require_apart('X and Y', (X, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 6144), (6144, 1)))
        if W_start < Y_end and Y_start < W_start + 62914560:
            _require_apart('W and Y', (W, 0, (6144, 5120), (5120, 1)), (Y, 0, (T, 6144), (6144, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
        if W.float().isneginf().any():
            raise _violated('W holds no -inf (it is not in minus_inf)', W=W)
    for (BLOCK_M, BLOCK_N, BLOCK_K) in _tuned('(BLOCK_M, BLOCK_N, BLOCK_K)', (BLOCK_M, BLOCK_N, BLOCK_K), ((128, 256, 64), (64, 64, 128), (16, 32, 256))):
        launched = grid({'X': X, 'W': W, 'Y': Y, 'T': T, 'size_class': size_class, 'N': N, 'K': K, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N, 'BLOCK_K': BLOCK_K}) if callable(grid) else grid
        if launched != (_cdiv(T, BLOCK_M) * _cdiv(6144, BLOCK_N),):
            _require_grid(launched, (_cdiv(T, BLOCK_M) * _cdiv(6144, BLOCK_N),), '(cdiv(T, BLOCK_M) * cdiv(N, BLOCK_N),)')


def _case_6_of_check_matmul_kernel(grid, X, W, Y, T, size_class, N, K, BLOCK_M, BLOCK_N, BLOCK_K, options):
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if N != 48:
        raise _violated('N == 48 (dim of the node)', N=N)
    if K != 5120:
        raise _violated('K == 5120 (dim of the node)', K=K)
    try:
        typed = X.dtype is W.dtype is Y.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'bf16')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Y_shape = Y.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 5120):
        raise _violated('X.shape == (T, 5120)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (5120, 1), '(5120, 1)')
    if W_shape != (48, 5120):
        raise _violated('W.shape == (48, 5120)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (5120, 1), '(5120, 1)')
    if Y_shape != (T, 48):
        raise _violated('Y.shape == (T, 48)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (48, 1), '(48, 1)')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 96 * T
        if X_start < Y_end and Y_start < X_start + 10240 * T:
            _require_apart('X and Y', (X, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 48), (48, 1)))
        if W_start < Y_end and Y_start < W_start + 491520:
            _require_apart('W and Y', (W, 0, (48, 5120), (5120, 1)), (Y, 0, (T, 48), (48, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
        if W.float().isneginf().any():
            raise _violated('W holds no -inf (it is not in minus_inf)', W=W)
    for (BLOCK_M, BLOCK_N, BLOCK_K) in _tuned('(BLOCK_M, BLOCK_N, BLOCK_K)', (BLOCK_M, BLOCK_N, BLOCK_K), ((128, 256, 64), (64, 64, 128), (16, 32, 256))):
        launched = grid({'X': X, 'W': W, 'Y': Y, 'T': T, 'size_class': size_class, 'N': N, 'K': K, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N, 'BLOCK_K': BLOCK_K}) if callable(grid) else grid
        if launched != (_cdiv(T, BLOCK_M) * _cdiv(48, BLOCK_N),):
            _require_grid(launched, (_cdiv(T, BLOCK_M) * _cdiv(48, BLOCK_N),), '(cdiv(T, BLOCK_M) * cdiv(N, BLOCK_N),)')


def _case_7_of_check_matmul_kernel(grid, X, W, Y, T, size_class, N, K, BLOCK_M, BLOCK_N, BLOCK_K, options):
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if N != 17408:
        raise _violated('N == 17408 (dim of the node)', N=N)
    if K != 5120:
        raise _violated('K == 5120 (dim of the node)', K=K)
    try:
        typed = X.dtype is W.dtype is Y.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'bf16')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Y_shape = Y.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 5120):
        raise _violated('X.shape == (T, 5120)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (5120, 1), '(5120, 1)')
    if W_shape != (17408, 5120):
        raise _violated('W.shape == (17408, 5120)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (5120, 1), '(5120, 1)')
    if Y_shape != (T, 17408):
        raise _violated('Y.shape == (T, 17408)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (17408, 1), '(17408, 1)')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 34816 * T
        if X_start < Y_end and Y_start < X_start + 10240 * T:
            _require_apart('X and Y', (X, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 17408), (17408, 1)))
        if W_start < Y_end and Y_start < W_start + 178257920:
            _require_apart('W and Y', (W, 0, (17408, 5120), (5120, 1)), (Y, 0, (T, 17408), (17408, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
        if W.float().isneginf().any():
            raise _violated('W holds no -inf (it is not in minus_inf)', W=W)
    for (BLOCK_M, BLOCK_N, BLOCK_K) in _tuned('(BLOCK_M, BLOCK_N, BLOCK_K)', (BLOCK_M, BLOCK_N, BLOCK_K), ((128, 256, 64), (64, 64, 128), (16, 32, 256))):
        launched = grid({'X': X, 'W': W, 'Y': Y, 'T': T, 'size_class': size_class, 'N': N, 'K': K, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N, 'BLOCK_K': BLOCK_K}) if callable(grid) else grid
        if launched != (_cdiv(T, BLOCK_M) * _cdiv(17408, BLOCK_N),):
            _require_grid(launched, (_cdiv(T, BLOCK_M) * _cdiv(17408, BLOCK_N),), '(cdiv(T, BLOCK_M) * cdiv(N, BLOCK_N),)')


def _case_8_of_check_matmul_kernel(grid, X, W, Y, T, size_class, N, K, BLOCK_M, BLOCK_N, BLOCK_K, options):
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if N != 5120:
        raise _violated('N == 5120 (dim of the node)', N=N)
    if K != 17408:
        raise _violated('K == 17408 (dim of the node)', K=K)
    try:
        typed = X.dtype is W.dtype is Y.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'bf16')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Y_shape = Y.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 17408):
        raise _violated('X.shape == (T, 17408)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (17408, 1), '(17408, 1)')
    if W_shape != (5120, 17408):
        raise _violated('W.shape == (5120, 17408)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (17408, 1), '(17408, 1)')
    if Y_shape != (T, 5120):
        raise _violated('Y.shape == (T, 5120)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (5120, 1), '(5120, 1)')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 10240 * T
        if X_start < Y_end and Y_start < X_start + 34816 * T:
            _require_apart('X and Y', (X, 0, (T, 17408), (17408, 1)), (Y, 0, (T, 5120), (5120, 1)))
        if W_start < Y_end and Y_start < W_start + 178257920:
            _require_apart('W and Y', (W, 0, (5120, 17408), (17408, 1)), (Y, 0, (T, 5120), (5120, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
        if W.float().isneginf().any():
            raise _violated('W holds no -inf (it is not in minus_inf)', W=W)
    for (BLOCK_M, BLOCK_N, BLOCK_K) in _tuned('(BLOCK_M, BLOCK_N, BLOCK_K)', (BLOCK_M, BLOCK_N, BLOCK_K), ((128, 256, 64), (64, 64, 128), (16, 32, 256))):
        launched = grid({'X': X, 'W': W, 'Y': Y, 'T': T, 'size_class': size_class, 'N': N, 'K': K, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N, 'BLOCK_K': BLOCK_K}) if callable(grid) else grid
        if launched != (_cdiv(T, BLOCK_M) * _cdiv(5120, BLOCK_N),):
            _require_grid(launched, (_cdiv(T, BLOCK_M) * _cdiv(5120, BLOCK_N),), '(cdiv(T, BLOCK_M) * cdiv(N, BLOCK_N),)')


def _case_9_of_check_matmul_kernel(grid, X, W, Y, T, size_class, N, K, BLOCK_M, BLOCK_N, BLOCK_K, options):
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if N != 248320:
        raise _violated('N == 248320 (dim of the node)', N=N)
    if K != 5120:
        raise _violated('K == 5120 (dim of the node)', K=K)
    try:
        typed = X.dtype is W.dtype is Y.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'bf16')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Y_shape = Y.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 5120):
        raise _violated('X.shape == (T, 5120)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (5120, 1), '(5120, 1)')
    if W_shape != (248320, 5120):
        raise _violated('W.shape == (248320, 5120)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (5120, 1), '(5120, 1)')
    if Y_shape != (T, 248320):
        raise _violated('Y.shape == (T, 248320)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (248320, 1), '(248320, 1)')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 496640 * T
        if X_start < Y_end and Y_start < X_start + 10240 * T:
            _require_apart('X and Y', (X, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 248320), (248320, 1)))
        if W_start < Y_end and Y_start < W_start + 2542796800:
            _require_apart('W and Y', (W, 0, (248320, 5120), (5120, 1)), (Y, 0, (T, 248320), (248320, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
        if W.float().isneginf().any():
            raise _violated('W holds no -inf (it is not in minus_inf)', W=W)
    for (BLOCK_M, BLOCK_N, BLOCK_K) in _tuned('(BLOCK_M, BLOCK_N, BLOCK_K)', (BLOCK_M, BLOCK_N, BLOCK_K), ((128, 256, 64), (64, 64, 128), (16, 32, 256))):
        launched = grid({'X': X, 'W': W, 'Y': Y, 'T': T, 'size_class': size_class, 'N': N, 'K': K, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N, 'BLOCK_K': BLOCK_K}) if callable(grid) else grid
        if launched != (_cdiv(T, BLOCK_M) * _cdiv(248320, BLOCK_N),):
            _require_grid(launched, (_cdiv(T, BLOCK_M) * _cdiv(248320, BLOCK_N),), '(cdiv(T, BLOCK_M) * cdiv(N, BLOCK_N),)')


_cases_of_check_matmul_kernel = (
    (('Qwen/Qwen3.8-27B@1.0:layers[*].attn.q_proj',), (12288, 5120), _case_1_of_check_matmul_kernel),
    (('Qwen/Qwen3.8-27B@1.0:layers[*].attn.k_proj', 'Qwen/Qwen3.8-27B@1.0:layers[*].attn.v_proj'), (1024, 5120), _case_2_of_check_matmul_kernel),
    (('Qwen/Qwen3.8-27B@1.0:layers[*].attn.o_proj', 'Qwen/Qwen3.8-27B@1.0:layers[*].gdn.out_proj'), (5120, 6144), _case_3_of_check_matmul_kernel),
    (('Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_qkv',), (10240, 5120), _case_4_of_check_matmul_kernel),
    (('Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_z',), (6144, 5120), _case_5_of_check_matmul_kernel),
    (('Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_a', 'Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_b'), (48, 5120), _case_6_of_check_matmul_kernel),
    (('Qwen/Qwen3.8-27B@1.0:layers[*].mlp.gate_proj', 'Qwen/Qwen3.8-27B@1.0:layers[*].mlp.up_proj'), (17408, 5120), _case_7_of_check_matmul_kernel),
    (('Qwen/Qwen3.8-27B@1.0:layers[*].mlp.down_proj',), (5120, 17408), _case_8_of_check_matmul_kernel),
    (('Qwen/Qwen3.8-27B@1.0:lm_head',), (248320, 5120), _case_9_of_check_matmul_kernel),
)


# fingerprint 636d685818d9cedfda92071a449d3ade9d1b277634beec31f90e1744f2dc05a9
# fingerprint 3493bba924b86ebf18e07f34efaf27fbc29f67e5d8df31fb5c21503d932532cc
# fingerprint 46f802c996ab8f96265a4d84bd06aeb6c69dbc44367496495b893042c5fc15de
# fingerprint 6b5cd436dd85523fdca4d3a4db59009b0a158a763e981491cddf488e7b8b5e2d
# fingerprint 34c24aa1fd6a8db9fc6140245e57ca21912114f33e98eb85f7744c45d325d424
# fingerprint 7b2c427278a496e416e39f116189ae4ac6f1caf12635f00799cf9f9584406b62
# fingerprint af1bc2c0f20a8037f4332ec310794443fb34aaf392ebe5c27bfa34c8c537e129
# fingerprint 45049f56a42e2bc87d1b3c18e25db27cec79ad9bec3f3d2320a73d48e7cb0964
# fingerprint 789b94b228286f341078f861fe0a5195e9e3f0e0dd6ccd66ee4bda18fffb8c5e
# fingerprint f07009accddabe84a153704637f8086787cc4d40063993447c4658fc56b02f4c
# fingerprint 8a6df946057378c025286f9d63bd9aec83d1136be9b93fc8066af62f7847877b
# fingerprint e99d1d438db91b81d1af51b86a30d8ceed630defb18dec41686b28854b2e32b6
# fingerprint c7868d547ec5ca274493e436b3adb671592b938269535821a70b3aedcd69f52c
_KERNELS['matmul_kernel'] = (
    check_matmul_kernel,
    ('target',),
    '7e7a47197b22c690f2c5d8f1d17f65c6fc294e341cec186057b12cbdde508956',
    (('a choice of configs', 'a tuner #c1e7c88169ba7639', 'the config BLOCK_M=128, BLOCK_N=256, BLOCK_K=64', 'the config BLOCK_M=16, BLOCK_N=32, BLOCK_K=256', 'the config BLOCK_M=64, BLOCK_N=64, BLOCK_K=128'),),
)


def guard_fp8_matmul_kernel():
    """Check the assumptions under which fp8_matmul_kernel is proved.

    Annotated at kernels/matmul.py:78 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.q_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.k_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.v_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.o_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_qkv
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_z
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_a
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_b
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.out_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].mlp.gate_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].mlp.up_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].mlp.down_proj
    - Qwen/Qwen3.8-27B@1.0:lm_head
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))


def check_fp8_matmul_kernel(grid, X, W, Scales, Y, T, size_class, N, K, SCALE_BLOCK, BLOCK_M=_UNSET, BLOCK_N=_UNSET, *, target=None, **options):
    """Check that a launch of fp8_matmul_kernel is one that is proved.

    Annotated at kernels/matmul.py:78 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.q_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.k_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.v_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.o_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_qkv
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_z
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_a
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_b
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.out_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].mlp.gate_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].mlp.up_proj
    - Qwen/Qwen3.8-27B@1.0:layers[*].mlp.down_proj
    - Qwen/Qwen3.8-27B@1.0:lm_head

    Checked only with THEFORMALERA_GUARDS=full:
    - X holds no -inf
    """
    if ENABLED:
        _any_holds(_cases_of_check_fp8_matmul_kernel, target, (N, K), grid, X, W, Scales, Y, T, size_class, N, K, SCALE_BLOCK, BLOCK_M, BLOCK_N, options)


def _case_1_of_check_fp8_matmul_kernel(grid, X, W, Scales, Y, T, size_class, N, K, SCALE_BLOCK, BLOCK_M, BLOCK_N, options):
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if N != 12288:
        raise _violated('N == 12288 (dim of the node)', N=N)
    if K != 5120:
        raise _violated('K == 5120 (dim of the node)', K=K)
    if SCALE_BLOCK != 128:
        raise _violated('SCALE_BLOCK == 128 (launch)', SCALE_BLOCK=SCALE_BLOCK)
    try:
        typed = X.dtype is Y.dtype is _TYPES['bf16'] and W.dtype is _TYPES['fp8e4m3'] and (Scales.dtype is _TYPES['fp32'])
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'fp8e4m3')
        _require_type('Scales', Scales, 'fp32')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Scales.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Scales=Scales.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Scales_shape = Scales.shape
    Y_shape = Y.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 5120):
        raise _violated('X.shape == (T, 5120)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (5120, 1), '(5120, 1)')
    if W_shape != (12288, 5120):
        raise _violated('W.shape == (12288, 5120)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (5120, 1), '(5120, 1)')
    if Scales_shape != (96, 40):
        raise _violated('Scales.shape == (96, 40)', Scales_shape=Scales_shape)
    if not Scales.is_contiguous():
        _require_strides('Scales', Scales, (40, 1), '(40, 1)')
    if Y_shape != (T, 12288):
        raise _violated('Y.shape == (T, 12288)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (12288, 1), '(12288, 1)')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Scales_start = Scales.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 24576 * T
        if X_start < Y_end and Y_start < X_start + 10240 * T:
            _require_apart('X and Y', (X, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 12288), (12288, 1)))
        if W_start < Y_end and Y_start < W_start + 62914560:
            _require_apart('W and Y', (W, 0, (12288, 5120), (5120, 1)), (Y, 0, (T, 12288), (12288, 1)))
        if Scales_start < Y_end and Y_start < Scales_start + 15360:
            _require_apart('Scales and Y', (Scales, 0, (96, 40), (40, 1)), (Y, 0, (T, 12288), (12288, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
    for (BLOCK_M, BLOCK_N) in _tuned('(BLOCK_M, BLOCK_N)', (BLOCK_M, BLOCK_N), ((128, 128), (16, 64))):
        launched = grid({'X': X, 'W': W, 'Scales': Scales, 'Y': Y, 'T': T, 'size_class': size_class, 'N': N, 'K': K, 'SCALE_BLOCK': SCALE_BLOCK, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N}) if callable(grid) else grid
        if launched != (_cdiv(T, BLOCK_M) * _cdiv(12288, BLOCK_N),):
            _require_grid(launched, (_cdiv(T, BLOCK_M) * _cdiv(12288, BLOCK_N),), '(cdiv(T, BLOCK_M) * cdiv(N, BLOCK_N),)')


def _case_2_of_check_fp8_matmul_kernel(grid, X, W, Scales, Y, T, size_class, N, K, SCALE_BLOCK, BLOCK_M, BLOCK_N, options):
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if N != 1024:
        raise _violated('N == 1024 (dim of the node)', N=N)
    if K != 5120:
        raise _violated('K == 5120 (dim of the node)', K=K)
    if SCALE_BLOCK != 128:
        raise _violated('SCALE_BLOCK == 128 (launch)', SCALE_BLOCK=SCALE_BLOCK)
    try:
        typed = X.dtype is Y.dtype is _TYPES['bf16'] and W.dtype is _TYPES['fp8e4m3'] and (Scales.dtype is _TYPES['fp32'])
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'fp8e4m3')
        _require_type('Scales', Scales, 'fp32')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Scales.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Scales=Scales.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Scales_shape = Scales.shape
    Y_shape = Y.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 5120):
        raise _violated('X.shape == (T, 5120)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (5120, 1), '(5120, 1)')
    if W_shape != (1024, 5120):
        raise _violated('W.shape == (1024, 5120)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (5120, 1), '(5120, 1)')
    if Scales_shape != (8, 40):
        raise _violated('Scales.shape == (8, 40)', Scales_shape=Scales_shape)
    if not Scales.is_contiguous():
        _require_strides('Scales', Scales, (40, 1), '(40, 1)')
    if Y_shape != (T, 1024):
        raise _violated('Y.shape == (T, 1024)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (1024, 1), '(1024, 1)')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Scales_start = Scales.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 2048 * T
        if X_start < Y_end and Y_start < X_start + 10240 * T:
            _require_apart('X and Y', (X, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 1024), (1024, 1)))
        if W_start < Y_end and Y_start < W_start + 5242880:
            _require_apart('W and Y', (W, 0, (1024, 5120), (5120, 1)), (Y, 0, (T, 1024), (1024, 1)))
        if Scales_start < Y_end and Y_start < Scales_start + 1280:
            _require_apart('Scales and Y', (Scales, 0, (8, 40), (40, 1)), (Y, 0, (T, 1024), (1024, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
    for (BLOCK_M, BLOCK_N) in _tuned('(BLOCK_M, BLOCK_N)', (BLOCK_M, BLOCK_N), ((128, 128), (16, 64))):
        launched = grid({'X': X, 'W': W, 'Scales': Scales, 'Y': Y, 'T': T, 'size_class': size_class, 'N': N, 'K': K, 'SCALE_BLOCK': SCALE_BLOCK, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N}) if callable(grid) else grid
        if launched != (_cdiv(T, BLOCK_M) * _cdiv(1024, BLOCK_N),):
            _require_grid(launched, (_cdiv(T, BLOCK_M) * _cdiv(1024, BLOCK_N),), '(cdiv(T, BLOCK_M) * cdiv(N, BLOCK_N),)')


def _case_3_of_check_fp8_matmul_kernel(grid, X, W, Scales, Y, T, size_class, N, K, SCALE_BLOCK, BLOCK_M, BLOCK_N, options):
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if N != 5120:
        raise _violated('N == 5120 (dim of the node)', N=N)
    if K != 6144:
        raise _violated('K == 6144 (dim of the node)', K=K)
    if SCALE_BLOCK != 128:
        raise _violated('SCALE_BLOCK == 128 (launch)', SCALE_BLOCK=SCALE_BLOCK)
    try:
        typed = X.dtype is Y.dtype is _TYPES['bf16'] and W.dtype is _TYPES['fp8e4m3'] and (Scales.dtype is _TYPES['fp32'])
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'fp8e4m3')
        _require_type('Scales', Scales, 'fp32')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Scales.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Scales=Scales.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Scales_shape = Scales.shape
    Y_shape = Y.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 6144):
        raise _violated('X.shape == (T, 6144)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (6144, 1), '(6144, 1)')
    if W_shape != (5120, 6144):
        raise _violated('W.shape == (5120, 6144)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (6144, 1), '(6144, 1)')
    if Scales_shape != (40, 48):
        raise _violated('Scales.shape == (40, 48)', Scales_shape=Scales_shape)
    if not Scales.is_contiguous():
        _require_strides('Scales', Scales, (48, 1), '(48, 1)')
    if Y_shape != (T, 5120):
        raise _violated('Y.shape == (T, 5120)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (5120, 1), '(5120, 1)')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Scales_start = Scales.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 10240 * T
        if X_start < Y_end and Y_start < X_start + 12288 * T:
            _require_apart('X and Y', (X, 0, (T, 6144), (6144, 1)), (Y, 0, (T, 5120), (5120, 1)))
        if W_start < Y_end and Y_start < W_start + 31457280:
            _require_apart('W and Y', (W, 0, (5120, 6144), (6144, 1)), (Y, 0, (T, 5120), (5120, 1)))
        if Scales_start < Y_end and Y_start < Scales_start + 7680:
            _require_apart('Scales and Y', (Scales, 0, (40, 48), (48, 1)), (Y, 0, (T, 5120), (5120, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
    for (BLOCK_M, BLOCK_N) in _tuned('(BLOCK_M, BLOCK_N)', (BLOCK_M, BLOCK_N), ((128, 128), (16, 64))):
        launched = grid({'X': X, 'W': W, 'Scales': Scales, 'Y': Y, 'T': T, 'size_class': size_class, 'N': N, 'K': K, 'SCALE_BLOCK': SCALE_BLOCK, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N}) if callable(grid) else grid
        if launched != (_cdiv(T, BLOCK_M) * _cdiv(5120, BLOCK_N),):
            _require_grid(launched, (_cdiv(T, BLOCK_M) * _cdiv(5120, BLOCK_N),), '(cdiv(T, BLOCK_M) * cdiv(N, BLOCK_N),)')


def _case_4_of_check_fp8_matmul_kernel(grid, X, W, Scales, Y, T, size_class, N, K, SCALE_BLOCK, BLOCK_M, BLOCK_N, options):
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if N != 10240:
        raise _violated('N == 10240 (dim of the node)', N=N)
    if K != 5120:
        raise _violated('K == 5120 (dim of the node)', K=K)
    if SCALE_BLOCK != 128:
        raise _violated('SCALE_BLOCK == 128 (launch)', SCALE_BLOCK=SCALE_BLOCK)
    try:
        typed = X.dtype is Y.dtype is _TYPES['bf16'] and W.dtype is _TYPES['fp8e4m3'] and (Scales.dtype is _TYPES['fp32'])
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'fp8e4m3')
        _require_type('Scales', Scales, 'fp32')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Scales.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Scales=Scales.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Scales_shape = Scales.shape
    Y_shape = Y.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 5120):
        raise _violated('X.shape == (T, 5120)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (5120, 1), '(5120, 1)')
    if W_shape != (10240, 5120):
        raise _violated('W.shape == (10240, 5120)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (5120, 1), '(5120, 1)')
    if Scales_shape != (80, 40):
        raise _violated('Scales.shape == (80, 40)', Scales_shape=Scales_shape)
    if not Scales.is_contiguous():
        _require_strides('Scales', Scales, (40, 1), '(40, 1)')
    if Y_shape != (T, 10240):
        raise _violated('Y.shape == (T, 10240)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (10240, 1), '(10240, 1)')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Scales_start = Scales.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 20480 * T
        if X_start < Y_end and Y_start < X_start + 10240 * T:
            _require_apart('X and Y', (X, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 10240), (10240, 1)))
        if W_start < Y_end and Y_start < W_start + 52428800:
            _require_apart('W and Y', (W, 0, (10240, 5120), (5120, 1)), (Y, 0, (T, 10240), (10240, 1)))
        if Scales_start < Y_end and Y_start < Scales_start + 12800:
            _require_apart('Scales and Y', (Scales, 0, (80, 40), (40, 1)), (Y, 0, (T, 10240), (10240, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
    for (BLOCK_M, BLOCK_N) in _tuned('(BLOCK_M, BLOCK_N)', (BLOCK_M, BLOCK_N), ((128, 128), (16, 64))):
        launched = grid({'X': X, 'W': W, 'Scales': Scales, 'Y': Y, 'T': T, 'size_class': size_class, 'N': N, 'K': K, 'SCALE_BLOCK': SCALE_BLOCK, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N}) if callable(grid) else grid
        if launched != (_cdiv(T, BLOCK_M) * _cdiv(10240, BLOCK_N),):
            _require_grid(launched, (_cdiv(T, BLOCK_M) * _cdiv(10240, BLOCK_N),), '(cdiv(T, BLOCK_M) * cdiv(N, BLOCK_N),)')


def _case_5_of_check_fp8_matmul_kernel(grid, X, W, Scales, Y, T, size_class, N, K, SCALE_BLOCK, BLOCK_M, BLOCK_N, options):
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if N != 6144:
        raise _violated('N == 6144 (dim of the node)', N=N)
    if K != 5120:
        raise _violated('K == 5120 (dim of the node)', K=K)
    if SCALE_BLOCK != 128:
        raise _violated('SCALE_BLOCK == 128 (launch)', SCALE_BLOCK=SCALE_BLOCK)
    try:
        typed = X.dtype is Y.dtype is _TYPES['bf16'] and W.dtype is _TYPES['fp8e4m3'] and (Scales.dtype is _TYPES['fp32'])
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'fp8e4m3')
        _require_type('Scales', Scales, 'fp32')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Scales.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Scales=Scales.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Scales_shape = Scales.shape
    Y_shape = Y.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 5120):
        raise _violated('X.shape == (T, 5120)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (5120, 1), '(5120, 1)')
    if W_shape != (6144, 5120):
        raise _violated('W.shape == (6144, 5120)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (5120, 1), '(5120, 1)')
    if Scales_shape != (48, 40):
        raise _violated('Scales.shape == (48, 40)', Scales_shape=Scales_shape)
    if not Scales.is_contiguous():
        _require_strides('Scales', Scales, (40, 1), '(40, 1)')
    if Y_shape != (T, 6144):
        raise _violated('Y.shape == (T, 6144)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (6144, 1), '(6144, 1)')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Scales_start = Scales.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 12288 * T
        if X_start < Y_end and Y_start < X_start + 10240 * T:
            _require_apart('X and Y', (X, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 6144), (6144, 1)))
        if W_start < Y_end and Y_start < W_start + 31457280:
            _require_apart('W and Y', (W, 0, (6144, 5120), (5120, 1)), (Y, 0, (T, 6144), (6144, 1)))
        if Scales_start < Y_end and Y_start < Scales_start + 7680:
            _require_apart('Scales and Y', (Scales, 0, (48, 40), (40, 1)), (Y, 0, (T, 6144), (6144, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
    for (BLOCK_M, BLOCK_N) in _tuned('(BLOCK_M, BLOCK_N)', (BLOCK_M, BLOCK_N), ((128, 128), (16, 64))):
        launched = grid({'X': X, 'W': W, 'Scales': Scales, 'Y': Y, 'T': T, 'size_class': size_class, 'N': N, 'K': K, 'SCALE_BLOCK': SCALE_BLOCK, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N}) if callable(grid) else grid
        if launched != (_cdiv(T, BLOCK_M) * _cdiv(6144, BLOCK_N),):
            _require_grid(launched, (_cdiv(T, BLOCK_M) * _cdiv(6144, BLOCK_N),), '(cdiv(T, BLOCK_M) * cdiv(N, BLOCK_N),)')


def _case_6_of_check_fp8_matmul_kernel(grid, X, W, Scales, Y, T, size_class, N, K, SCALE_BLOCK, BLOCK_M, BLOCK_N, options):
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if N != 48:
        raise _violated('N == 48 (dim of the node)', N=N)
    if K != 5120:
        raise _violated('K == 5120 (dim of the node)', K=K)
    if SCALE_BLOCK != 128:
        raise _violated('SCALE_BLOCK == 128 (launch)', SCALE_BLOCK=SCALE_BLOCK)
    try:
        typed = X.dtype is Y.dtype is _TYPES['bf16'] and W.dtype is _TYPES['fp8e4m3'] and (Scales.dtype is _TYPES['fp32'])
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'fp8e4m3')
        _require_type('Scales', Scales, 'fp32')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Scales.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Scales=Scales.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Scales_shape = Scales.shape
    Y_shape = Y.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 5120):
        raise _violated('X.shape == (T, 5120)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (5120, 1), '(5120, 1)')
    if W_shape != (48, 5120):
        raise _violated('W.shape == (48, 5120)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (5120, 1), '(5120, 1)')
    if Scales_shape != (1, 40):
        raise _violated('Scales.shape == (1, 40)', Scales_shape=Scales_shape)
    if not Scales.is_contiguous():
        _require_strides('Scales', Scales, (40, 1), '(40, 1)')
    if Y_shape != (T, 48):
        raise _violated('Y.shape == (T, 48)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (48, 1), '(48, 1)')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Scales_start = Scales.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 96 * T
        if X_start < Y_end and Y_start < X_start + 10240 * T:
            _require_apart('X and Y', (X, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 48), (48, 1)))
        if W_start < Y_end and Y_start < W_start + 245760:
            _require_apart('W and Y', (W, 0, (48, 5120), (5120, 1)), (Y, 0, (T, 48), (48, 1)))
        if Scales_start < Y_end and Y_start < Scales_start + 160:
            _require_apart('Scales and Y', (Scales, 0, (1, 40), (40, 1)), (Y, 0, (T, 48), (48, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
    for (BLOCK_M, BLOCK_N) in _tuned('(BLOCK_M, BLOCK_N)', (BLOCK_M, BLOCK_N), ((128, 128), (16, 64))):
        launched = grid({'X': X, 'W': W, 'Scales': Scales, 'Y': Y, 'T': T, 'size_class': size_class, 'N': N, 'K': K, 'SCALE_BLOCK': SCALE_BLOCK, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N}) if callable(grid) else grid
        if launched != (_cdiv(T, BLOCK_M) * _cdiv(48, BLOCK_N),):
            _require_grid(launched, (_cdiv(T, BLOCK_M) * _cdiv(48, BLOCK_N),), '(cdiv(T, BLOCK_M) * cdiv(N, BLOCK_N),)')


def _case_7_of_check_fp8_matmul_kernel(grid, X, W, Scales, Y, T, size_class, N, K, SCALE_BLOCK, BLOCK_M, BLOCK_N, options):
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if N != 17408:
        raise _violated('N == 17408 (dim of the node)', N=N)
    if K != 5120:
        raise _violated('K == 5120 (dim of the node)', K=K)
    if SCALE_BLOCK != 128:
        raise _violated('SCALE_BLOCK == 128 (launch)', SCALE_BLOCK=SCALE_BLOCK)
    try:
        typed = X.dtype is Y.dtype is _TYPES['bf16'] and W.dtype is _TYPES['fp8e4m3'] and (Scales.dtype is _TYPES['fp32'])
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'fp8e4m3')
        _require_type('Scales', Scales, 'fp32')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Scales.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Scales=Scales.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Scales_shape = Scales.shape
    Y_shape = Y.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 5120):
        raise _violated('X.shape == (T, 5120)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (5120, 1), '(5120, 1)')
    if W_shape != (17408, 5120):
        raise _violated('W.shape == (17408, 5120)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (5120, 1), '(5120, 1)')
    if Scales_shape != (136, 40):
        raise _violated('Scales.shape == (136, 40)', Scales_shape=Scales_shape)
    if not Scales.is_contiguous():
        _require_strides('Scales', Scales, (40, 1), '(40, 1)')
    if Y_shape != (T, 17408):
        raise _violated('Y.shape == (T, 17408)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (17408, 1), '(17408, 1)')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Scales_start = Scales.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 34816 * T
        if X_start < Y_end and Y_start < X_start + 10240 * T:
            _require_apart('X and Y', (X, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 17408), (17408, 1)))
        if W_start < Y_end and Y_start < W_start + 89128960:
            _require_apart('W and Y', (W, 0, (17408, 5120), (5120, 1)), (Y, 0, (T, 17408), (17408, 1)))
        if Scales_start < Y_end and Y_start < Scales_start + 21760:
            _require_apart('Scales and Y', (Scales, 0, (136, 40), (40, 1)), (Y, 0, (T, 17408), (17408, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
    for (BLOCK_M, BLOCK_N) in _tuned('(BLOCK_M, BLOCK_N)', (BLOCK_M, BLOCK_N), ((128, 128), (16, 64))):
        launched = grid({'X': X, 'W': W, 'Scales': Scales, 'Y': Y, 'T': T, 'size_class': size_class, 'N': N, 'K': K, 'SCALE_BLOCK': SCALE_BLOCK, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N}) if callable(grid) else grid
        if launched != (_cdiv(T, BLOCK_M) * _cdiv(17408, BLOCK_N),):
            _require_grid(launched, (_cdiv(T, BLOCK_M) * _cdiv(17408, BLOCK_N),), '(cdiv(T, BLOCK_M) * cdiv(N, BLOCK_N),)')


def _case_8_of_check_fp8_matmul_kernel(grid, X, W, Scales, Y, T, size_class, N, K, SCALE_BLOCK, BLOCK_M, BLOCK_N, options):
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if N != 5120:
        raise _violated('N == 5120 (dim of the node)', N=N)
    if K != 17408:
        raise _violated('K == 17408 (dim of the node)', K=K)
    if SCALE_BLOCK != 128:
        raise _violated('SCALE_BLOCK == 128 (launch)', SCALE_BLOCK=SCALE_BLOCK)
    try:
        typed = X.dtype is Y.dtype is _TYPES['bf16'] and W.dtype is _TYPES['fp8e4m3'] and (Scales.dtype is _TYPES['fp32'])
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'fp8e4m3')
        _require_type('Scales', Scales, 'fp32')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Scales.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Scales=Scales.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Scales_shape = Scales.shape
    Y_shape = Y.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 17408):
        raise _violated('X.shape == (T, 17408)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (17408, 1), '(17408, 1)')
    if W_shape != (5120, 17408):
        raise _violated('W.shape == (5120, 17408)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (17408, 1), '(17408, 1)')
    if Scales_shape != (40, 136):
        raise _violated('Scales.shape == (40, 136)', Scales_shape=Scales_shape)
    if not Scales.is_contiguous():
        _require_strides('Scales', Scales, (136, 1), '(136, 1)')
    if Y_shape != (T, 5120):
        raise _violated('Y.shape == (T, 5120)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (5120, 1), '(5120, 1)')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Scales_start = Scales.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 10240 * T
        if X_start < Y_end and Y_start < X_start + 34816 * T:
            _require_apart('X and Y', (X, 0, (T, 17408), (17408, 1)), (Y, 0, (T, 5120), (5120, 1)))
        if W_start < Y_end and Y_start < W_start + 89128960:
            _require_apart('W and Y', (W, 0, (5120, 17408), (17408, 1)), (Y, 0, (T, 5120), (5120, 1)))
        if Scales_start < Y_end and Y_start < Scales_start + 21760:
            _require_apart('Scales and Y', (Scales, 0, (40, 136), (136, 1)), (Y, 0, (T, 5120), (5120, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
    for (BLOCK_M, BLOCK_N) in _tuned('(BLOCK_M, BLOCK_N)', (BLOCK_M, BLOCK_N), ((128, 128), (16, 64))):
        launched = grid({'X': X, 'W': W, 'Scales': Scales, 'Y': Y, 'T': T, 'size_class': size_class, 'N': N, 'K': K, 'SCALE_BLOCK': SCALE_BLOCK, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N}) if callable(grid) else grid
        if launched != (_cdiv(T, BLOCK_M) * _cdiv(5120, BLOCK_N),):
            _require_grid(launched, (_cdiv(T, BLOCK_M) * _cdiv(5120, BLOCK_N),), '(cdiv(T, BLOCK_M) * cdiv(N, BLOCK_N),)')


def _case_9_of_check_fp8_matmul_kernel(grid, X, W, Scales, Y, T, size_class, N, K, SCALE_BLOCK, BLOCK_M, BLOCK_N, options):
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if N != 248320:
        raise _violated('N == 248320 (dim of the node)', N=N)
    if K != 5120:
        raise _violated('K == 5120 (dim of the node)', K=K)
    if SCALE_BLOCK != 128:
        raise _violated('SCALE_BLOCK == 128 (launch)', SCALE_BLOCK=SCALE_BLOCK)
    try:
        typed = X.dtype is Y.dtype is _TYPES['bf16'] and W.dtype is _TYPES['fp8e4m3'] and (Scales.dtype is _TYPES['fp32'])
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'fp8e4m3')
        _require_type('Scales', Scales, 'fp32')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Scales.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Scales=Scales.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Scales_shape = Scales.shape
    Y_shape = Y.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 5120):
        raise _violated('X.shape == (T, 5120)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (5120, 1), '(5120, 1)')
    if W_shape != (248320, 5120):
        raise _violated('W.shape == (248320, 5120)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (5120, 1), '(5120, 1)')
    if Scales_shape != (1940, 40):
        raise _violated('Scales.shape == (1940, 40)', Scales_shape=Scales_shape)
    if not Scales.is_contiguous():
        _require_strides('Scales', Scales, (40, 1), '(40, 1)')
    if Y_shape != (T, 248320):
        raise _violated('Y.shape == (T, 248320)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (248320, 1), '(248320, 1)')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Scales_start = Scales.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 496640 * T
        if X_start < Y_end and Y_start < X_start + 10240 * T:
            _require_apart('X and Y', (X, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 248320), (248320, 1)))
        if W_start < Y_end and Y_start < W_start + 1271398400:
            _require_apart('W and Y', (W, 0, (248320, 5120), (5120, 1)), (Y, 0, (T, 248320), (248320, 1)))
        if Scales_start < Y_end and Y_start < Scales_start + 310400:
            _require_apart('Scales and Y', (Scales, 0, (1940, 40), (40, 1)), (Y, 0, (T, 248320), (248320, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
    for (BLOCK_M, BLOCK_N) in _tuned('(BLOCK_M, BLOCK_N)', (BLOCK_M, BLOCK_N), ((128, 128), (16, 64))):
        launched = grid({'X': X, 'W': W, 'Scales': Scales, 'Y': Y, 'T': T, 'size_class': size_class, 'N': N, 'K': K, 'SCALE_BLOCK': SCALE_BLOCK, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N}) if callable(grid) else grid
        if launched != (_cdiv(T, BLOCK_M) * _cdiv(248320, BLOCK_N),):
            _require_grid(launched, (_cdiv(T, BLOCK_M) * _cdiv(248320, BLOCK_N),), '(cdiv(T, BLOCK_M) * cdiv(N, BLOCK_N),)')


_cases_of_check_fp8_matmul_kernel = (
    (('Qwen/Qwen3.8-27B@1.0:layers[*].attn.q_proj',), (12288, 5120), _case_1_of_check_fp8_matmul_kernel),
    (('Qwen/Qwen3.8-27B@1.0:layers[*].attn.k_proj', 'Qwen/Qwen3.8-27B@1.0:layers[*].attn.v_proj'), (1024, 5120), _case_2_of_check_fp8_matmul_kernel),
    (('Qwen/Qwen3.8-27B@1.0:layers[*].attn.o_proj', 'Qwen/Qwen3.8-27B@1.0:layers[*].gdn.out_proj'), (5120, 6144), _case_3_of_check_fp8_matmul_kernel),
    (('Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_qkv',), (10240, 5120), _case_4_of_check_fp8_matmul_kernel),
    (('Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_z',), (6144, 5120), _case_5_of_check_fp8_matmul_kernel),
    (('Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_a', 'Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_b'), (48, 5120), _case_6_of_check_fp8_matmul_kernel),
    (('Qwen/Qwen3.8-27B@1.0:layers[*].mlp.gate_proj', 'Qwen/Qwen3.8-27B@1.0:layers[*].mlp.up_proj'), (17408, 5120), _case_7_of_check_fp8_matmul_kernel),
    (('Qwen/Qwen3.8-27B@1.0:layers[*].mlp.down_proj',), (5120, 17408), _case_8_of_check_fp8_matmul_kernel),
    (('Qwen/Qwen3.8-27B@1.0:lm_head',), (248320, 5120), _case_9_of_check_fp8_matmul_kernel),
)


# fingerprint 2173ba89cf3b13fc2c118c2a00cbe96f6a71ec5c9c165d62919947e02b5ee8c5
# fingerprint 884be9187eae2aca878db751cbbc108e748fae4c41cf4d80a37f25645c1c1164
# fingerprint 0217909dc3e6558c6e47c05ba6d70cd10a9fcc95e5f3fde9039eca0be3674dbd
# fingerprint b29be11cd9352b29c04448bcb084b2d5d23b64ed86d89959e26131b3254222f4
# fingerprint fd6ec3c0d5d5279af635f1946ec58ca176b61a6ce768bec1b8c7e0948c4201ee
# fingerprint 54e909d84ca226090dda5f995860e55371fb823b7f62fdb0dcbdfd99ff86e6d8
# fingerprint 4e6b4d62dece8fd915f3fb363776e876e375172d48407cb6950891cff33f4b9d
# fingerprint 4f9d3f146aeaa8b9032a5eb09555fe6980a9f0bd213352548a5f839fae7e86a2
# fingerprint 85e08c0e775d19e2853d8c68214b796584754579a9882e6d56722a3f7edda561
# fingerprint 70a394c967c8eb0f06433b79df159030ec588781025043a4fce74bdc4ceee098
# fingerprint 3f1dc5bdf96883da04581bb1db435c15492ae8e533febead5c81cf4ddf84f52e
# fingerprint 4271cbafb4e0d17213c1122794907f51d11f8b60e8b0f6c98742ab15846b2163
# fingerprint 94bd3b412eb99054bedb6c08e39c6ffb11c65583966bb2aeb3c0e05af44216a4
_KERNELS['fp8_matmul_kernel'] = (
    check_fp8_matmul_kernel,
    ('target',),
    'b8e2a5d65e3361000a017dd0e167acf458c54928ba5cd0aac6f6253763459444',
    (('a choice of configs', 'a tuner #c1e7c88169ba7639', 'the config BLOCK_M=128, BLOCK_N=128', 'the config BLOCK_M=16, BLOCK_N=64'),),
)


def guard_rmsnorm_kernel(eps):
    """Check the assumptions under which rmsnorm_kernel is proved.

    Annotated at kernels/norm.py:20 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].input_norm
    - Qwen/Qwen3.8-27B@1.0:layers[*].post_attn_norm
    - Qwen/Qwen3.8-27B@1.0:final_norm
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))
    if not (eps == 1e-06 or _close(eps, 1e-06)):
        raise _violated('eps == 1e-06 (model constant)', eps=eps)


def check_rmsnorm_kernel(grid, x, w, y, stride_x, stride_y, eps, H, BLOCK, *, target=None, **options):
    """Check that a launch of rmsnorm_kernel is one that is proved.

    Annotated at kernels/norm.py:20 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].input_norm
    - Qwen/Qwen3.8-27B@1.0:layers[*].post_attn_norm
    - Qwen/Qwen3.8-27B@1.0:final_norm

    Checked only with THEFORMALERA_GUARDS=full:
    - x holds no -inf
    - w holds no -inf
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].input_norm', 'Qwen/Qwen3.8-27B@1.0:layers[*].post_attn_norm', 'Qwen/Qwen3.8-27B@1.0:final_norm'))
    _require_gpu(('sm90',))
    if not (eps == 1e-06 or _close(eps, 1e-06)):
        raise _violated('eps == 1e-06 (model constant)', eps=eps)
    if not isinstance(eps, float):
        raise _violated('eps is a finite float', eps=eps)
    if not type(stride_x) is type(stride_y) is int:
        _require_ints(stride_x=stride_x, stride_y=stride_y)
    if H != 5120:
        raise _violated('H == 5120 (dim of the node)', H=H)
    if BLOCK != 8192:
        raise _violated('BLOCK == 8192 (next_power_of_2(H))', BLOCK=BLOCK)
    try:
        typed = x.dtype is w.dtype is y.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('x', x, 'bf16')
        _require_type('w', w, 'bf16')
        _require_type('y', y, 'bf16')
    if not x.device == w.device == y.device:
        raise _violated('the tensors are on one device', x=x.device, w=w.device, y=y.device)
    x_shape = x.shape
    w_shape = w.shape
    y_shape = y.shape
    if len(x_shape) != 2:
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape)
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if not 1 <= stride_x <= 1152921504606846975:
        raise _violated('1 <= stride_x < 2**60', stride_x=stride_x)
    if not 1 <= stride_y <= 1152921504606846975:
        raise _violated('1 <= stride_y < 2**60', stride_y=stride_y)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if x.stride() != (stride_x, 1):
        _require_strides('x', x, (stride_x, 1), '(stride_x, 1)')
    if not 5120 <= stride_x:
        _require_nested('x', (T, 5120), (stride_x, 1), (0,))
    if w_shape != (5120,):
        raise _violated('w.shape == (5120,)', w_shape=w_shape)
    if not w.is_contiguous():
        _require_strides('w', w, (1,), '(1,)')
    if y_shape != x_shape:
        raise _violated('y.shape == (T, 5120)', y_shape=y_shape, T=T)
    if y.stride() != (stride_y, 1):
        _require_strides('y', y, (stride_y, 1), '(stride_y, 1)')
    if not 5120 <= stride_y:
        _require_nested('y', (T, 5120), (stride_y, 1), (0,))
    launched = grid({'x': x, 'w': w, 'y': y, 'stride_x': stride_x, 'stride_y': stride_y, 'eps': eps, 'H': H, 'BLOCK': BLOCK}) if callable(grid) else grid
    if launched != (T,):
        _require_grid(launched, (T,), '(T,)')
    if not _tracing():
        x_start = x.data_ptr()
        w_start = w.data_ptr()
        y_start = y.data_ptr()
        y_end = y_start + 2 * stride_y * T + 10240 - 2 * stride_y
        if x_start < y_end and y_start < x_start + 2 * stride_x * T + 10240 - 2 * stride_x:
            _require_apart('x and y', (x, 0, (T, 5120), (stride_x, 1)), (y, 0, (T, 5120), (stride_y, 1)))
        if w_start < y_end and y_start < w_start + 10240:
            _require_apart('w and y', (w, 0, (5120,), (1,)), (y, 0, (T, 5120), (stride_y, 1)))
    if FULL and not _tracing():
        if x.float().isneginf().any():
            raise _violated('x holds no -inf (it is not in minus_inf)', x=x)
        if w.float().isneginf().any():
            raise _violated('w holds no -inf (it is not in minus_inf)', w=w)


# fingerprint 58d4f06bc4c3a6c0975b202647a59ede920bb3ee2d99eb0d32206ee306e6e01b
# fingerprint 1287256a55cd944e03500b0c5a5885171c9235e77c85e2c2098ca64630387a78
# fingerprint dfa93d7ac8d42fe0ac2b476e0f1dd521803b7d266ba884701dad1e3b6f1bb4e0
_KERNELS['rmsnorm_kernel'] = (
    check_rmsnorm_kernel,
    ('target',),
    '4ae14cc18328199f3eb5ab0d15049232aa33294f5041b5658e3dc3fa628feae0',
    ((),),
)


def guard_add_norm_kernel(eps):
    """Check the assumptions under which add_norm_kernel is proved.

    Annotated at kernels/norm.py:43 and proved for:
    - example/serving@1.0:add_norm
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))
    if not (eps == 1e-06 or _close(eps, 1e-06)):
        raise _violated('eps == 1e-06 (model constant)', eps=eps)


def check_add_norm_kernel(grid, X, Hh, W, Total, Y, eps, H, BLOCK, *, target=None, **options):
    """Check that a launch of add_norm_kernel is one that is proved.

    Annotated at kernels/norm.py:43 and proved for:
    - example/serving@1.0:add_norm

    Checked only with THEFORMALERA_GUARDS=full:
    - X holds no -inf
    - Hh holds no -inf
    - W holds no -inf
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('example/serving@1.0:add_norm',))
    _require_gpu(('sm90',))
    if not (eps == 1e-06 or _close(eps, 1e-06)):
        raise _violated('eps == 1e-06 (model constant)', eps=eps)
    if not isinstance(eps, float):
        raise _violated('eps is a finite float', eps=eps)
    if H != 5120:
        raise _violated('H == 5120 (dim of the node)', H=H)
    if BLOCK != 8192:
        raise _violated('BLOCK == 8192 (next_power_of_2(H))', BLOCK=BLOCK)
    try:
        typed = X.dtype is Hh.dtype is W.dtype is Total.dtype is Y.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('Hh', Hh, 'bf16')
        _require_type('W', W, 'bf16')
        _require_type('Total', Total, 'bf16')
        _require_type('Y', Y, 'bf16')
    if not X.device == Hh.device == W.device == Total.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, Hh=Hh.device, W=W.device, Total=Total.device, Y=Y.device)
    X_shape = X.shape
    Hh_shape = Hh.shape
    W_shape = W.shape
    Total_shape = Total.shape
    Y_shape = Y.shape
    if len(X_shape) != 2:
        raise _violated('X.shape == (T, 5120)', X_shape=X_shape)
    T = X_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 5120):
        raise _violated('X.shape == (T, 5120)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (5120, 1), '(5120, 1)')
    if Hh_shape != X_shape:
        raise _violated('Hh.shape == (T, 5120)', Hh_shape=Hh_shape, T=T)
    if not Hh.is_contiguous():
        _require_strides('Hh', Hh, (5120, 1), '(5120, 1)')
    if W_shape != (5120,):
        raise _violated('W.shape == (5120,)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (1,), '(1,)')
    if Total_shape != Hh_shape:
        raise _violated('Total.shape == (T, 5120)', Total_shape=Total_shape, T=T)
    if not Total.is_contiguous():
        _require_strides('Total', Total, (5120, 1), '(5120, 1)')
    if Y_shape != Total_shape:
        raise _violated('Y.shape == (T, 5120)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (5120, 1), '(5120, 1)')
    launched = grid({'X': X, 'Hh': Hh, 'W': W, 'Total': Total, 'Y': Y, 'eps': eps, 'H': H, 'BLOCK': BLOCK}) if callable(grid) else grid
    if launched != (T,):
        _require_grid(launched, (T,), '(T,)')
    if not _tracing():
        X_start = X.data_ptr()
        X_end = X_start + 10240 * T
        Hh_start = Hh.data_ptr()
        Hh_end = Hh_start + 10240 * T
        W_start = W.data_ptr()
        W_end = W_start + 10240
        Total_start = Total.data_ptr()
        Total_end = Total_start + 10240 * T
        Y_start = Y.data_ptr()
        Y_end = Y_start + 10240 * T
        if X_start < Total_end and Total_start < X_end:
            _require_apart('X and Total', (X, 0, (T, 5120), (5120, 1)), (Total, 0, (T, 5120), (5120, 1)))
        if X_start < Y_end and Y_start < X_end:
            _require_apart('X and Y', (X, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 5120), (5120, 1)))
        if Hh_start < Total_end and Total_start < Hh_end:
            _require_apart('Hh and Total', (Hh, 0, (T, 5120), (5120, 1)), (Total, 0, (T, 5120), (5120, 1)))
        if Hh_start < Y_end and Y_start < Hh_end:
            _require_apart('Hh and Y', (Hh, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 5120), (5120, 1)))
        if W_start < Total_end and Total_start < W_end:
            _require_apart('W and Total', (W, 0, (5120,), (1,)), (Total, 0, (T, 5120), (5120, 1)))
        if W_start < Y_end and Y_start < W_end:
            _require_apart('W and Y', (W, 0, (5120,), (1,)), (Y, 0, (T, 5120), (5120, 1)))
        if Total_start < Y_end and Y_start < Total_end:
            _require_apart('Total and Y', (Total, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 5120), (5120, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
        if Hh.float().isneginf().any():
            raise _violated('Hh holds no -inf (it is not in minus_inf)', Hh=Hh)
        if W.float().isneginf().any():
            raise _violated('W holds no -inf (it is not in minus_inf)', W=W)


# fingerprint 8d1e3e12bca28c30464be9c5da7a7269bb8ea247d44d0d4e9ec5200b9158299c
_KERNELS['add_norm_kernel'] = (
    check_add_norm_kernel,
    ('target',),
    'bb4b510a7c6c10a7614315d1809a4032064b8304b42eb628e5a16d253f0282c5',
    ((),),
)


def guard_head_norm_kernel(eps):
    """Check the assumptions under which head_norm_kernel is proved.

    Annotated at kernels/norm.py:67 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.q_norm

    Annotated at kernels/norm.py:68 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.k_norm
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))
    if not (eps == 1e-06 or _close(eps, 1e-06)):
        raise _violated('eps == 1e-06 (model constant)', eps=eps)


def check_head_norm_kernel(grid, X, W, Y, eps, HEADS, D, BLOCK_H, *, target=None, **options):
    """Check that a launch of head_norm_kernel is one that is proved.

    Annotated at kernels/norm.py:67 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.q_norm

    Annotated at kernels/norm.py:68 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.k_norm

    Checked only with THEFORMALERA_GUARDS=full:
    - X holds no -inf
    - W holds no -inf
    """
    if ENABLED:
        _any_holds(_cases_of_check_head_norm_kernel, target, (HEADS,), grid, X, W, Y, eps, HEADS, D, BLOCK_H, options)


def _case_1_of_check_head_norm_kernel(grid, X, W, Y, eps, HEADS, D, BLOCK_H, options):
    _require_gpu(('sm90',))
    if not (eps == 1e-06 or _close(eps, 1e-06)):
        raise _violated('eps == 1e-06 (model constant)', eps=eps)
    if not isinstance(eps, float):
        raise _violated('eps is a finite float', eps=eps)
    if HEADS != 24:
        raise _violated('HEADS == 24 (heads)', HEADS=HEADS)
    if D != 256:
        raise _violated('D == 256 (dim of the node)', D=D)
    if BLOCK_H != 4:
        raise _violated('BLOCK_H == 4 (launch)', BLOCK_H=BLOCK_H)
    try:
        typed = X.dtype is W.dtype is Y.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'bf16')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Y_shape = Y.shape
    if len(X_shape) != 3:
        raise _violated('X.shape == (T, 24, 256)', X_shape=X_shape)
    T = X_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 24, 256):
        raise _violated('X.shape == (T, 24, 256)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (6144, 256, 1), '(6144, 256, 1)')
    if W_shape != (256,):
        raise _violated('W.shape == (256,)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (1,), '(1,)')
    if Y_shape != X_shape:
        raise _violated('Y.shape == (T, 24, 256)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (6144, 256, 1), '(6144, 256, 1)')
    launched = grid({'X': X, 'W': W, 'Y': Y, 'eps': eps, 'HEADS': HEADS, 'D': D, 'BLOCK_H': BLOCK_H}) if callable(grid) else grid
    if launched != (T, _cdiv(24, BLOCK_H)):
        _require_grid(launched, (T, _cdiv(24, BLOCK_H)), '(T, cdiv(heads, BLOCK_H))')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 12288 * T
        if X_start < Y_end and Y_start < X_start + 12288 * T:
            _require_apart('X and Y', (X, 0, (T, 24, 256), (6144, 256, 1)), (Y, 0, (T, 24, 256), (6144, 256, 1)))
        if W_start < Y_end and Y_start < W_start + 512:
            _require_apart('W and Y', (W, 0, (256,), (1,)), (Y, 0, (T, 24, 256), (6144, 256, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
        if W.float().isneginf().any():
            raise _violated('W holds no -inf (it is not in minus_inf)', W=W)


def _case_2_of_check_head_norm_kernel(grid, X, W, Y, eps, HEADS, D, BLOCK_H, options):
    _require_gpu(('sm90',))
    if not (eps == 1e-06 or _close(eps, 1e-06)):
        raise _violated('eps == 1e-06 (model constant)', eps=eps)
    if not isinstance(eps, float):
        raise _violated('eps is a finite float', eps=eps)
    if HEADS != 4:
        raise _violated('HEADS == 4 (kv_heads)', HEADS=HEADS)
    if D != 256:
        raise _violated('D == 256 (dim of the node)', D=D)
    if BLOCK_H != 4:
        raise _violated('BLOCK_H == 4 (launch)', BLOCK_H=BLOCK_H)
    try:
        typed = X.dtype is W.dtype is Y.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('W', W, 'bf16')
        _require_type('Y', Y, 'bf16')
    if not X.device == W.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, W=W.device, Y=Y.device)
    X_shape = X.shape
    W_shape = W.shape
    Y_shape = Y.shape
    if len(X_shape) != 3:
        raise _violated('X.shape == (T, 4, 256)', X_shape=X_shape)
    T = X_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 4, 256):
        raise _violated('X.shape == (T, 4, 256)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (1024, 256, 1), '(1024, 256, 1)')
    if W_shape != (256,):
        raise _violated('W.shape == (256,)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (1,), '(1,)')
    if Y_shape != X_shape:
        raise _violated('Y.shape == (T, 4, 256)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (1024, 256, 1), '(1024, 256, 1)')
    launched = grid({'X': X, 'W': W, 'Y': Y, 'eps': eps, 'HEADS': HEADS, 'D': D, 'BLOCK_H': BLOCK_H}) if callable(grid) else grid
    if launched != (T, _cdiv(4, BLOCK_H)):
        _require_grid(launched, (T, _cdiv(4, BLOCK_H)), '(T, cdiv(kv_heads, BLOCK_H))')
    if not _tracing():
        X_start = X.data_ptr()
        W_start = W.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 2048 * T
        if X_start < Y_end and Y_start < X_start + 2048 * T:
            _require_apart('X and Y', (X, 0, (T, 4, 256), (1024, 256, 1)), (Y, 0, (T, 4, 256), (1024, 256, 1)))
        if W_start < Y_end and Y_start < W_start + 512:
            _require_apart('W and Y', (W, 0, (256,), (1,)), (Y, 0, (T, 4, 256), (1024, 256, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
        if W.float().isneginf().any():
            raise _violated('W holds no -inf (it is not in minus_inf)', W=W)


_cases_of_check_head_norm_kernel = (
    (('Qwen/Qwen3.8-27B@1.0:layers[*].attn.q_norm',), (24,), _case_1_of_check_head_norm_kernel),
    (('Qwen/Qwen3.8-27B@1.0:layers[*].attn.k_norm',), (4,), _case_2_of_check_head_norm_kernel),
)


# fingerprint a72b71e9c6f40fdfe586e8255d32cfcc02d1ae7e001001ceafdefc57e5422684
# fingerprint 27613b32b7a59d8e91b61cffa064cf4ae6fe7de857ac2e5d6fd0d8adfd733c10
_KERNELS['head_norm_kernel'] = (
    check_head_norm_kernel,
    ('target',),
    '22968694eb1fb4fcd2e1d62af694b2ce384846188192c05195dae4c05b27769c',
    ((),),
)


def guard_l2norm_kernel(eps):
    """Check the assumptions under which l2norm_kernel is proved.

    Annotated at kernels/norm.py:89 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.l2norm
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))
    if not (eps == 1e-06 or _close(eps, 1e-06)):
        raise _violated('eps == 1e-06 (model constant)', eps=eps)


def check_l2norm_kernel(grid, X, Y, stride_x, eps, k_heads, DK, *, target=None, **options):
    """Check that a launch of l2norm_kernel is one that is proved.

    Annotated at kernels/norm.py:89 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.l2norm

    Checked only with THEFORMALERA_GUARDS=full:
    - X holds no -inf
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].gdn.l2norm',))
    _require_gpu(('sm90',))
    if not (eps == 1e-06 or _close(eps, 1e-06)):
        raise _violated('eps == 1e-06 (model constant)', eps=eps)
    if not isinstance(eps, float):
        raise _violated('eps is a finite float', eps=eps)
    if type(stride_x) is not int:
        _require_ints(stride_x=stride_x)
    if k_heads != 16:
        raise _violated('k_heads == 16 (dim of the node)', k_heads=k_heads)
    if DK != 128:
        raise _violated('DK == 128 (dim of the node)', DK=DK)
    try:
        typed = X.dtype is Y.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('Y', Y, 'bf16')
    if X.device != Y.device:
        raise _violated('the tensors are on one device', X=X.device, Y=Y.device)
    X_shape = X.shape
    Y_shape = Y.shape
    if len(X_shape) != 3:
        raise _violated('X.shape == (T, 16, 128)', X_shape=X_shape)
    T = X_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if not 1 <= stride_x <= 1152921504606846975:
        raise _violated('1 <= stride_x < 2**60', stride_x=stride_x)
    if X_shape != (T, 16, 128):
        raise _violated('X.shape == (T, 16, 128)', X_shape=X_shape, T=T)
    if X.stride() != (stride_x, 128, 1):
        _require_strides('X', X, (stride_x, 128, 1), '(stride_x, 128, 1)')
    if not 2048 <= stride_x:
        _require_nested('X', (T, 16, 128), (stride_x, 128, 1), (0,))
    if Y_shape != X_shape:
        raise _violated('Y.shape == (T, 16, 128)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (2048, 128, 1), '(2048, 128, 1)')
    launched = grid({'X': X, 'Y': Y, 'stride_x': stride_x, 'eps': eps, 'k_heads': k_heads, 'DK': DK}) if callable(grid) else grid
    if launched != (T,):
        _require_grid(launched, (T,), '(T,)')
    if not _tracing():
        X_start = X.data_ptr()
        Y_start = Y.data_ptr()
        if X_start < Y_start + 4096 * T and Y_start < X_start + 2 * stride_x * T + 4096 - 2 * stride_x:
            _require_apart('X and Y', (X, 0, (T, 16, 128), (stride_x, 128, 1)), (Y, 0, (T, 16, 128), (2048, 128, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)


# fingerprint 21590392457c18cf3faaecea411872dd52da08814e858c408472fd22a3ca1f40
_KERNELS['l2norm_kernel'] = (
    check_l2norm_kernel,
    ('target',),
    '4614198ea24c15fa4d8b0052adccbcc0e1b047ad0dfec2e1d7577525f03af277',
    ((),),
)


def guard_gated_norm_kernel(eps):
    """Check the assumptions under which gated_norm_kernel is proved.

    Annotated at kernels/norm.py:109 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.out_norm
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))
    if not (eps == 1e-06 or _close(eps, 1e-06)):
        raise _violated('eps == 1e-06 (model constant)', eps=eps)


def check_gated_norm_kernel(grid, X, Z, W, Y, eps, v_heads, DV, BLOCK_H, *, target=None, **options):
    """Check that a launch of gated_norm_kernel is one that is proved.

    Annotated at kernels/norm.py:109 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].gdn.out_norm

    Checked only with THEFORMALERA_GUARDS=full:
    - X holds no -inf
    - Z holds no -inf
    - W holds no -inf
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].gdn.out_norm',))
    _require_gpu(('sm90',))
    if not (eps == 1e-06 or _close(eps, 1e-06)):
        raise _violated('eps == 1e-06 (model constant)', eps=eps)
    if not isinstance(eps, float):
        raise _violated('eps is a finite float', eps=eps)
    if v_heads != 48:
        raise _violated('v_heads == 48 (dim of the node)', v_heads=v_heads)
    if DV != 128:
        raise _violated('DV == 128 (dim of the node)', DV=DV)
    if BLOCK_H != 16:
        raise _violated('BLOCK_H == 16 (launch)', BLOCK_H=BLOCK_H)
    try:
        typed = X.dtype is Z.dtype is W.dtype is Y.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('Z', Z, 'bf16')
        _require_type('W', W, 'bf16')
        _require_type('Y', Y, 'bf16')
    if not X.device == Z.device == W.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, Z=Z.device, W=W.device, Y=Y.device)
    X_shape = X.shape
    Z_shape = Z.shape
    W_shape = W.shape
    Y_shape = Y.shape
    if len(X_shape) != 3:
        raise _violated('X.shape == (T, 48, 128)', X_shape=X_shape)
    T = X_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if X_shape != (T, 48, 128):
        raise _violated('X.shape == (T, 48, 128)', X_shape=X_shape, T=T)
    if not X.is_contiguous():
        _require_strides('X', X, (6144, 128, 1), '(6144, 128, 1)')
    if Z_shape != X_shape:
        raise _violated('Z.shape == (T, 48, 128)', Z_shape=Z_shape, T=T)
    if not Z.is_contiguous():
        _require_strides('Z', Z, (6144, 128, 1), '(6144, 128, 1)')
    if W_shape != (128,):
        raise _violated('W.shape == (128,)', W_shape=W_shape)
    if not W.is_contiguous():
        _require_strides('W', W, (1,), '(1,)')
    if Y_shape != Z_shape:
        raise _violated('Y.shape == (T, 48, 128)', Y_shape=Y_shape, T=T)
    if not Y.is_contiguous():
        _require_strides('Y', Y, (6144, 128, 1), '(6144, 128, 1)')
    launched = grid({'X': X, 'Z': Z, 'W': W, 'Y': Y, 'eps': eps, 'v_heads': v_heads, 'DV': DV, 'BLOCK_H': BLOCK_H}) if callable(grid) else grid
    if launched != (T, _cdiv(48, BLOCK_H)):
        _require_grid(launched, (T, _cdiv(48, BLOCK_H)), '(T, cdiv(v_heads, BLOCK_H))')
    if not _tracing():
        X_start = X.data_ptr()
        Z_start = Z.data_ptr()
        W_start = W.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 12288 * T
        if X_start < Y_end and Y_start < X_start + 12288 * T:
            _require_apart('X and Y', (X, 0, (T, 48, 128), (6144, 128, 1)), (Y, 0, (T, 48, 128), (6144, 128, 1)))
        if Z_start < Y_end and Y_start < Z_start + 12288 * T:
            _require_apart('Z and Y', (Z, 0, (T, 48, 128), (6144, 128, 1)), (Y, 0, (T, 48, 128), (6144, 128, 1)))
        if W_start < Y_end and Y_start < W_start + 256:
            _require_apart('W and Y', (W, 0, (128,), (1,)), (Y, 0, (T, 48, 128), (6144, 128, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
        if Z.float().isneginf().any():
            raise _violated('Z holds no -inf (it is not in minus_inf)', Z=Z)
        if W.float().isneginf().any():
            raise _violated('W holds no -inf (it is not in minus_inf)', W=W)


# fingerprint 42a7a067478bb377bc014f55ca37631daaa931eb4fa1b7969d0e5e3cb194c047
_KERNELS['gated_norm_kernel'] = (
    check_gated_norm_kernel,
    ('target',),
    '1087d48f83031845eb126518cd55f91dfb6e12bdd86066afa7d2f8fff5f73f47',
    ((),),
)


def guard_residual_add_kernel(X, Hh, Y):
    """Check the assumptions under which residual_add_kernel is proved.

    Annotated at kernels/pointwise.py:17 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn_residual
    - Qwen/Qwen3.8-27B@1.0:layers[*].mlp_residual
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))
    if not X.is_contiguous():
        raise _violated('contiguous(X)', X=X)
    if not Hh.is_contiguous():
        raise _violated('contiguous(Hh)', Hh=Hh)
    if not Y.is_contiguous():
        raise _violated('contiguous(Y)', Y=Y)


def check_residual_add_kernel(grid, X, Hh, Y, n, BLOCK, *, target=None, **options):
    """Check that a launch of residual_add_kernel is one that is proved.

    Annotated at kernels/pointwise.py:17 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn_residual
    - Qwen/Qwen3.8-27B@1.0:layers[*].mlp_residual

    Checked only with THEFORMALERA_GUARDS=full:
    - X holds no -inf
    - Hh holds no -inf
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].attn_residual', 'Qwen/Qwen3.8-27B@1.0:layers[*].mlp_residual'))
    _require_gpu(('sm90',))
    if type(n) is not int:
        _require_ints(n=n)
    if BLOCK != 1024:
        raise _violated('BLOCK == 1024 (launch)', BLOCK=BLOCK)
    try:
        typed = X.dtype is Hh.dtype is Y.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('Hh', Hh, 'bf16')
        _require_type('Y', Y, 'bf16')
    if not X.device == Hh.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, Hh=Hh.device, Y=Y.device)
    X_shape = X.shape
    Hh_shape = Hh.shape
    Y_shape = Y.shape
    if len(X_shape) != 2:
        raise _violated('X.shape == (T, 5120)', X_shape=X_shape)
    T = X_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if not X.is_contiguous():
        raise _violated('contiguous(X)', X=X)
    if not Hh.is_contiguous():
        raise _violated('contiguous(Hh)', Hh=Hh)
    if not Y.is_contiguous():
        raise _violated('contiguous(Y)', Y=Y)
    if n != T * 5120:
        raise _violated('n == T * H', n=n, T=T)
    if X_shape != (T, 5120):
        raise _violated('X.shape == (T, 5120)', X_shape=X_shape, T=T)
    if Hh_shape != X_shape:
        raise _violated('Hh.shape == (T, 5120)', Hh_shape=Hh_shape, T=T)
    if Y_shape != Hh_shape:
        raise _violated('Y.shape == (T, 5120)', Y_shape=Y_shape, T=T)
    launched = grid({'X': X, 'Hh': Hh, 'Y': Y, 'n': n, 'BLOCK': BLOCK}) if callable(grid) else grid
    if launched != (_cdiv(T * 5120, BLOCK),):
        _require_grid(launched, (_cdiv(T * 5120, BLOCK),), '(cdiv(T * H, BLOCK),)')
    if not _tracing():
        X_start = X.data_ptr()
        Hh_start = Hh.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 10240 * T
        if X_start < Y_end and Y_start < X_start + 10240 * T:
            _require_apart('X and Y', (X, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 5120), (5120, 1)))
        if Hh_start < Y_end and Y_start < Hh_start + 10240 * T:
            _require_apart('Hh and Y', (Hh, 0, (T, 5120), (5120, 1)), (Y, 0, (T, 5120), (5120, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
        if Hh.float().isneginf().any():
            raise _violated('Hh holds no -inf (it is not in minus_inf)', Hh=Hh)


# fingerprint a19a33fc97b21a4c71787236163a4f4aaae57292ab99e249de78f8ec4c20a222
# fingerprint 71408ff2667c31970087673d65aea624c9a9da0521c6823b159c420b49e8889f
_KERNELS['residual_add_kernel'] = (
    check_residual_add_kernel,
    ('target',),
    '782f66b8c345babc7c50b2ffe9dfb53dd159f6696414a4aa28e14754573b0442',
    ((),),
)


def guard_silu_mul_kernel():
    """Check the assumptions under which silu_mul_kernel is proved.

    Annotated at kernels/pointwise.py:39 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].mlp.act
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))


def check_silu_mul_kernel(grid, Gate, Up, Out, I, BLOCK, *, target=None, **options):
    """Check that a launch of silu_mul_kernel is one that is proved.

    Annotated at kernels/pointwise.py:39 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].mlp.act

    Checked only with THEFORMALERA_GUARDS=full:
    - Gate holds no -inf
    - Up holds no -inf
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].mlp.act',))
    _require_gpu(('sm90',))
    if I != 17408:
        raise _violated('I == 17408 (dim of the node)', I=I)
    if BLOCK != 1024:
        raise _violated('BLOCK == 1024 (launch)', BLOCK=BLOCK)
    try:
        typed = Gate.dtype is Up.dtype is Out.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('Gate', Gate, 'bf16')
        _require_type('Up', Up, 'bf16')
        _require_type('Out', Out, 'bf16')
    if not Gate.device == Up.device == Out.device:
        raise _violated('the tensors are on one device', Gate=Gate.device, Up=Up.device, Out=Out.device)
    Gate_shape = Gate.shape
    Up_shape = Up.shape
    Out_shape = Out.shape
    if len(Gate_shape) != 2:
        raise _violated('Gate.shape == (T, 17408)', Gate_shape=Gate_shape)
    T = Gate_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if Gate_shape != (T, 17408):
        raise _violated('Gate.shape == (T, 17408)', Gate_shape=Gate_shape, T=T)
    if not Gate.is_contiguous():
        _require_strides('Gate', Gate, (17408, 1), '(17408, 1)')
    if Up_shape != Gate_shape:
        raise _violated('Up.shape == (T, 17408)', Up_shape=Up_shape, T=T)
    if not Up.is_contiguous():
        _require_strides('Up', Up, (17408, 1), '(17408, 1)')
    if Out_shape != Up_shape:
        raise _violated('Out.shape == (T, 17408)', Out_shape=Out_shape, T=T)
    if not Out.is_contiguous():
        _require_strides('Out', Out, (17408, 1), '(17408, 1)')
    launched = grid({'Gate': Gate, 'Up': Up, 'Out': Out, 'I': I, 'BLOCK': BLOCK}) if callable(grid) else grid
    if launched != (T, _cdiv(17408, BLOCK)):
        _require_grid(launched, (T, _cdiv(17408, BLOCK)), '(T, cdiv(I, BLOCK))')
    if not _tracing():
        Gate_start = Gate.data_ptr()
        Up_start = Up.data_ptr()
        Out_start = Out.data_ptr()
        Out_end = Out_start + 34816 * T
        if Gate_start < Out_end and Out_start < Gate_start + 34816 * T:
            _require_apart('Gate and Out', (Gate, 0, (T, 17408), (17408, 1)), (Out, 0, (T, 17408), (17408, 1)))
        if Up_start < Out_end and Out_start < Up_start + 34816 * T:
            _require_apart('Up and Out', (Up, 0, (T, 17408), (17408, 1)), (Out, 0, (T, 17408), (17408, 1)))
    if FULL and not _tracing():
        if Gate.float().isneginf().any():
            raise _violated('Gate holds no -inf (it is not in minus_inf)', Gate=Gate)
        if Up.float().isneginf().any():
            raise _violated('Up holds no -inf (it is not in minus_inf)', Up=Up)


# fingerprint b055d09915810d9ad125c75f745dfba6c0f10c193ddc3674f9fdaa5f6a77f9a3
_KERNELS['silu_mul_kernel'] = (
    check_silu_mul_kernel,
    ('target',),
    '250779f88e52ce13b290cd2ee60363f8744d70f415e6eaa3d504916ba8be4852',
    ((),),
)


def guard_attn_gate_kernel():
    """Check the assumptions under which attn_gate_kernel is proved.

    Annotated at kernels/pointwise.py:62 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.gate
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))


def check_attn_gate_kernel(grid, X, Gate, Y, stride_xt, stride_xh, stride_gt, stride_gh, stride_yt, stride_yh, heads, D, *, target=None, **options):
    """Check that a launch of attn_gate_kernel is one that is proved.

    Annotated at kernels/pointwise.py:62 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.gate

    Checked only with THEFORMALERA_GUARDS=full:
    - X holds no -inf
    - Gate holds no -inf
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].attn.gate',))
    _require_gpu(('sm90',))
    if not type(stride_xt) is type(stride_xh) is type(stride_gt) is type(stride_gh) is type(stride_yt) is type(stride_yh) is int:
        _require_ints(stride_xt=stride_xt, stride_xh=stride_xh, stride_gt=stride_gt, stride_gh=stride_gh, stride_yt=stride_yt, stride_yh=stride_yh)
    if heads != 24:
        raise _violated('heads == 24 (dim of the node)', heads=heads)
    if D != 256:
        raise _violated('D == 256 (dim of the node)', D=D)
    try:
        typed = X.dtype is Gate.dtype is Y.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('X', X, 'bf16')
        _require_type('Gate', Gate, 'bf16')
        _require_type('Y', Y, 'bf16')
    if not X.device == Gate.device == Y.device:
        raise _violated('the tensors are on one device', X=X.device, Gate=Gate.device, Y=Y.device)
    X_shape = X.shape
    Gate_shape = Gate.shape
    Y_shape = Y.shape
    if len(X_shape) != 3:
        raise _violated('X.shape == (T, 24, 256)', X_shape=X_shape)
    T = X_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if not 1 <= stride_xt <= 1152921504606846975:
        raise _violated('1 <= stride_xt < 2**60', stride_xt=stride_xt)
    if not 1 <= stride_xh <= 1152921504606846975:
        raise _violated('1 <= stride_xh < 2**60', stride_xh=stride_xh)
    if not 1 <= stride_gt <= 1152921504606846975:
        raise _violated('1 <= stride_gt < 2**60', stride_gt=stride_gt)
    if not 1 <= stride_gh <= 1152921504606846975:
        raise _violated('1 <= stride_gh < 2**60', stride_gh=stride_gh)
    if not 1 <= stride_yt <= 1152921504606846975:
        raise _violated('1 <= stride_yt < 2**60', stride_yt=stride_yt)
    if not 1 <= stride_yh <= 1152921504606846975:
        raise _violated('1 <= stride_yh < 2**60', stride_yh=stride_yh)
    if X_shape != (T, 24, 256):
        raise _violated('X.shape == (T, 24, 256)', X_shape=X_shape, T=T)
    if X.stride() != (stride_xt, stride_xh, 1):
        _require_strides('X', X, (stride_xt, stride_xh, 1), '(stride_xt, stride_xh, 1)')
    if not (24 * stride_xh <= stride_xt and 256 <= stride_xh):
        _require_nested('X', (T, 24, 256), (stride_xt, stride_xh, 1), (0, 1))
    if Gate_shape != X_shape:
        raise _violated('Gate.shape == (T, 24, 256)', Gate_shape=Gate_shape, T=T)
    if Gate.stride() != (stride_gt, stride_gh, 1):
        _require_strides('Gate', Gate, (stride_gt, stride_gh, 1), '(stride_gt, stride_gh, 1)')
    if not (24 * stride_gh <= stride_gt and 256 <= stride_gh):
        _require_nested('Gate', (T, 24, 256), (stride_gt, stride_gh, 1), (0, 1))
    if Y_shape != Gate_shape:
        raise _violated('Y.shape == (T, 24, 256)', Y_shape=Y_shape, T=T)
    if Y.stride() != (stride_yt, stride_yh, 1):
        _require_strides('Y', Y, (stride_yt, stride_yh, 1), '(stride_yt, stride_yh, 1)')
    if not (24 * stride_yh <= stride_yt and 256 <= stride_yh):
        _require_nested('Y', (T, 24, 256), (stride_yt, stride_yh, 1), (0, 1))
    launched = grid({'X': X, 'Gate': Gate, 'Y': Y, 'stride_xt': stride_xt, 'stride_xh': stride_xh, 'stride_gt': stride_gt, 'stride_gh': stride_gh, 'stride_yt': stride_yt, 'stride_yh': stride_yh, 'heads': heads, 'D': D}) if callable(grid) else grid
    if launched != (T, _cdiv(24, 8)):
        _require_grid(launched, (T, _cdiv(24, 8)), '(T, cdiv(heads, 8))')
    if not _tracing():
        X_start = X.data_ptr()
        Gate_start = Gate.data_ptr()
        Y_start = Y.data_ptr()
        Y_end = Y_start + 2 * stride_yt * T + 46 * stride_yh + 512 - 2 * stride_yt
        if X_start < Y_end and Y_start < X_start + 2 * stride_xt * T + 46 * stride_xh + 512 - 2 * stride_xt:
            _require_apart('X and Y', (X, 0, (T, 24, 256), (stride_xt, stride_xh, 1)), (Y, 0, (T, 24, 256), (stride_yt, stride_yh, 1)))
        if Gate_start < Y_end and Y_start < Gate_start + 2 * stride_gt * T + 46 * stride_gh + 512 - 2 * stride_gt:
            _require_apart('Gate and Y', (Gate, 0, (T, 24, 256), (stride_gt, stride_gh, 1)), (Y, 0, (T, 24, 256), (stride_yt, stride_yh, 1)))
    if FULL and not _tracing():
        if X.float().isneginf().any():
            raise _violated('X holds no -inf (it is not in minus_inf)', X=X)
        if Gate.float().isneginf().any():
            raise _violated('Gate holds no -inf (it is not in minus_inf)', Gate=Gate)


# fingerprint d5b2c4f1b75e5321fd93485344f597ed0bc828b0e54625d6c129691b0fd509bd
_KERNELS['attn_gate_kernel'] = (
    check_attn_gate_kernel,
    ('target',),
    '9e9faa25a85fb91c982cd77a8c4b06d4a238d3eab597dbb0de751cdbba63ee34',
    ((),),
)


def guard_split_gate_kernel():
    """Check the assumptions under which split_gate_kernel is proved.

    Annotated at kernels/pointwise.py:85 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.split_gate
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))


def check_split_gate_kernel(grid, QG, Q, Gate, heads, D, *, target=None, **options):
    """Check that a launch of split_gate_kernel is one that is proved.

    Annotated at kernels/pointwise.py:85 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.split_gate

    Checked only with THEFORMALERA_GUARDS=full:
    - QG holds no -inf
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].attn.split_gate',))
    _require_gpu(('sm90',))
    if heads != 24:
        raise _violated('heads == 24 (dim of the node)', heads=heads)
    if D != 256:
        raise _violated('D == 256 (dim of the node)', D=D)
    try:
        typed = QG.dtype is Q.dtype is Gate.dtype is _TYPES['bf16']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('QG', QG, 'bf16')
        _require_type('Q', Q, 'bf16')
        _require_type('Gate', Gate, 'bf16')
    if not QG.device == Q.device == Gate.device:
        raise _violated('the tensors are on one device', QG=QG.device, Q=Q.device, Gate=Gate.device)
    QG_shape = QG.shape
    Q_shape = Q.shape
    Gate_shape = Gate.shape
    if len(QG_shape) != 2:
        raise _violated('QG.shape == (T, 12288)', QG_shape=QG_shape)
    T = QG_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if QG_shape != (T, 12288):
        raise _violated('QG.shape == (T, 12288)', QG_shape=QG_shape, T=T)
    if not QG.is_contiguous():
        _require_strides('QG', QG, (12288, 1), '(12288, 1)')
    if Q_shape != (T, 24, 256):
        raise _violated('Q.shape == (T, 24, 256)', Q_shape=Q_shape, T=T)
    if not Q.is_contiguous():
        _require_strides('Q', Q, (6144, 256, 1), '(6144, 256, 1)')
    if Gate_shape != Q_shape:
        raise _violated('Gate.shape == (T, 24, 256)', Gate_shape=Gate_shape, T=T)
    if not Gate.is_contiguous():
        _require_strides('Gate', Gate, (6144, 256, 1), '(6144, 256, 1)')
    launched = grid({'QG': QG, 'Q': Q, 'Gate': Gate, 'heads': heads, 'D': D}) if callable(grid) else grid
    if launched != (T, _cdiv(24, 8)):
        _require_grid(launched, (T, _cdiv(24, 8)), '(T, cdiv(heads, 8))')
    if not _tracing():
        QG_start = QG.data_ptr()
        QG_end = QG_start + 24576 * T
        Q_start = Q.data_ptr()
        Q_end = Q_start + 12288 * T
        Gate_start = Gate.data_ptr()
        Gate_end = Gate_start + 12288 * T
        if QG_start < Q_end and Q_start < QG_end:
            _require_apart('QG and Q', (QG, 0, (T, 12288), (12288, 1)), (Q, 0, (T, 24, 256), (6144, 256, 1)))
        if QG_start < Gate_end and Gate_start < QG_end:
            _require_apart('QG and Gate', (QG, 0, (T, 12288), (12288, 1)), (Gate, 0, (T, 24, 256), (6144, 256, 1)))
        if Q_start < Gate_end and Gate_start < Q_end:
            _require_apart('Q and Gate', (Q, 0, (T, 24, 256), (6144, 256, 1)), (Gate, 0, (T, 24, 256), (6144, 256, 1)))
    if FULL and not _tracing():
        if QG.float().isneginf().any():
            raise _violated('QG holds no -inf (it is not in minus_inf)', QG=QG)


# fingerprint b0aac094e1db10b2095cea94d0929c8584bc52d28529db0ae87402923563f7e2
_KERNELS['split_gate_kernel'] = (
    check_split_gate_kernel,
    ('target',),
    'a0857be9b08aa8a2bd518ef7efd286197a57a6a01fc146ec7e067aa6cf5e6fe8',
    ((),),
)


def guard_prefill_attention_kernel(sm_scale):
    """Check the assumptions under which prefill_attention_kernel is proved.

    Annotated at kernels/prefill.py:17 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.prefill
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))
    if not (sm_scale == 0.0625 or _close(sm_scale, 0.0625)):
        raise _violated('sm_scale == 0.0625 (model constant)', sm_scale=sm_scale)


def check_prefill_attention_kernel(grid, Q, K, V, O, cu_seqlens, sm_scale, heads, kv_heads, D, BLOCK_M, BLOCK_N, *, S=None, target=None, **options):
    """Check that a launch of prefill_attention_kernel is one that is proved.

    Pass by keyword what no argument shows: S.

    Annotated at kernels/prefill.py:17 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.prefill

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - cu_seqlens[0] == 0 and cu_seqlens[-1] <= tokens
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].attn.prefill',))
    _require_gpu(('sm90',))
    if not (sm_scale == 0.0625 or _close(sm_scale, 0.0625)):
        raise _violated('sm_scale == 0.0625 (model constant)', sm_scale=sm_scale)
    if not isinstance(sm_scale, float):
        raise _violated('sm_scale is a finite float', sm_scale=sm_scale)
    if heads != 24:
        raise _violated('heads == 24 (dim of the node)', heads=heads)
    if kv_heads != 4:
        raise _violated('kv_heads == 4 (dim of the node)', kv_heads=kv_heads)
    if D != 256:
        raise _violated('D == 256 (dim of the node)', D=D)
    if BLOCK_M != 128:
        raise _violated('BLOCK_M == 128 (launch)', BLOCK_M=BLOCK_M)
    if BLOCK_N != 64:
        raise _violated('BLOCK_N == 64 (launch)', BLOCK_N=BLOCK_N)
    try:
        typed = Q.dtype is K.dtype is V.dtype is O.dtype is _TYPES['bf16'] and cu_seqlens.dtype is _TYPES['i32']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('Q', Q, 'bf16')
        _require_type('K', K, 'bf16')
        _require_type('V', V, 'bf16')
        _require_type('O', O, 'bf16')
        _require_type('cu_seqlens', cu_seqlens, 'i32')
    if not Q.device == K.device == V.device == O.device == cu_seqlens.device:
        raise _violated('the tensors are on one device', Q=Q.device, K=K.device, V=V.device, O=O.device, cu_seqlens=cu_seqlens.device)
    Q_shape = Q.shape
    K_shape = K.shape
    V_shape = V.shape
    O_shape = O.shape
    cu_seqlens_shape = cu_seqlens.shape
    if len(cu_seqlens_shape) != 1:
        raise _violated('cu_seqlens.shape == (B + 1,)', cu_seqlens_shape=cu_seqlens_shape)
    B = cu_seqlens_shape[0] - 1
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    if len(Q_shape) != 3:
        raise _violated('Q.shape == (tokens, 24, 256)', Q_shape=Q_shape)
    tokens = Q_shape[0]
    if not 1 <= tokens <= 268435456:
        raise _violated('1 <= tokens <= 268435456 (domain)', tokens=tokens)
    S = _given('S', S)
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    if Q_shape != (tokens, 24, 256):
        raise _violated('Q.shape == (tokens, 24, 256)', Q_shape=Q_shape, tokens=tokens)
    if not Q.is_contiguous():
        _require_strides('Q', Q, (6144, 256, 1), '(6144, 256, 1)')
    if K_shape != (tokens, 4, 256):
        raise _violated('K.shape == (tokens, 4, 256)', K_shape=K_shape, tokens=tokens)
    if not K.is_contiguous():
        _require_strides('K', K, (1024, 256, 1), '(1024, 256, 1)')
    if V_shape != K_shape:
        raise _violated('V.shape == (tokens, 4, 256)', V_shape=V_shape, tokens=tokens)
    if not V.is_contiguous():
        _require_strides('V', V, (1024, 256, 1), '(1024, 256, 1)')
    if O_shape != Q_shape:
        raise _violated('O.shape == (tokens, 24, 256)', O_shape=O_shape, tokens=tokens)
    if not O.is_contiguous():
        _require_strides('O', O, (6144, 256, 1), '(6144, 256, 1)')
    if cu_seqlens_shape != (B + 1,):
        raise _violated('cu_seqlens.shape == (B + 1,)', cu_seqlens_shape=cu_seqlens_shape, B=B)
    if not cu_seqlens.is_contiguous():
        _require_strides('cu_seqlens', cu_seqlens, (1,), '(1,)')
    launched = grid({'Q': Q, 'K': K, 'V': V, 'O': O, 'cu_seqlens': cu_seqlens, 'sm_scale': sm_scale, 'heads': heads, 'kv_heads': kv_heads, 'D': D, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N}) if callable(grid) else grid
    if launched != (_cdiv(S, BLOCK_M), 24, B):
        _require_grid(launched, (_cdiv(S, BLOCK_M), 24, B), '(cdiv(S, BLOCK_M), heads, B)')
    if not B <= tokens:
        raise _violated('B <= tokens (layout)', B=B, tokens=tokens)
    if not tokens <= S * B:
        raise _violated('tokens <= S * B (layout)', tokens=tokens, S=S, B=B)
    if not _tracing():
        Q_start = Q.data_ptr()
        K_start = K.data_ptr()
        V_start = V.data_ptr()
        O_start = O.data_ptr()
        O_end = O_start + 12288 * tokens
        cu_seqlens_start = cu_seqlens.data_ptr()
        if Q_start < O_end and O_start < Q_start + 12288 * tokens:
            _require_apart('Q and O', (Q, 0, (tokens, 24, 256), (6144, 256, 1)), (O, 0, (tokens, 24, 256), (6144, 256, 1)))
        if K_start < O_end and O_start < K_start + 2048 * tokens:
            _require_apart('K and O', (K, 0, (tokens, 4, 256), (1024, 256, 1)), (O, 0, (tokens, 24, 256), (6144, 256, 1)))
        if V_start < O_end and O_start < V_start + 2048 * tokens:
            _require_apart('V and O', (V, 0, (tokens, 4, 256), (1024, 256, 1)), (O, 0, (tokens, 24, 256), (6144, 256, 1)))
        if cu_seqlens_start < O_end and O_start < cu_seqlens_start + 4 * B + 4:
            _require_apart('cu_seqlens and O', (cu_seqlens, 0, (B + 1,), (1,)), (O, 0, (tokens, 24, 256), (6144, 256, 1)))
    if FULL and not _tracing():
        for length in _differences(cu_seqlens):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        cu_seqlens_first, cu_seqlens_last = (cu_seqlens[0].item(), cu_seqlens[-1].item())
        if not (cu_seqlens_first == 0 and cu_seqlens_last <= tokens):
            raise _violated('cu_seqlens[0] == 0 and cu_seqlens[-1] <= tokens', cu_seqlens_first=cu_seqlens_first, cu_seqlens_last=cu_seqlens_last, tokens=tokens)


# fingerprint 948fe75749554df9b2270db3692789b55a2e307ad94aa707c71be06ccab7bc19
_KERNELS['prefill_attention_kernel'] = (
    check_prefill_attention_kernel,
    ('S', 'target'),
    '8cf3ed158f87c8b98b13ab04406131c7fd79af2f236c31881f8af05292d2b806',
    ((),),
)


def guard_extend_attention_kernel(sm_scale):
    """Check the assumptions under which extend_attention_kernel is proved.

    Annotated at kernels/prefill.py:72 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.extend
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))
    if not (sm_scale == 0.0625 or _close(sm_scale, 0.0625)):
        raise _violated('sm_scale == 0.0625 (model constant)', sm_scale=sm_scale)


def check_extend_attention_kernel(grid, Queries, K, V, O, cu_seqlens, BT, SL, sm_scale, stride_bt, heads, kv_heads, D, PAGE, BLOCK_M, BLOCK_N, *, Q=None, S=None, target=None, **options):
    """Check that a launch of extend_attention_kernel is one that is proved.

    Pass by keyword what no argument shows: Q.

    Annotated at kernels/prefill.py:72 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.extend

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - 1 <= q_lens <= Q
    - q_lens <= seq_lens (spec)
    - cu_seqlens[0] == 0 and cu_seqlens[-1] <= tokens
    - 0 <= BT < pages_BT
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].attn.extend',))
    _require_gpu(('sm90',))
    if not (sm_scale == 0.0625 or _close(sm_scale, 0.0625)):
        raise _violated('sm_scale == 0.0625 (model constant)', sm_scale=sm_scale)
    if not isinstance(sm_scale, float):
        raise _violated('sm_scale is a finite float', sm_scale=sm_scale)
    if type(stride_bt) is not int:
        _require_ints(stride_bt=stride_bt)
    if heads != 24:
        raise _violated('heads == 24 (dim of the node)', heads=heads)
    if kv_heads != 4:
        raise _violated('kv_heads == 4 (dim of the node)', kv_heads=kv_heads)
    if D != 256:
        raise _violated('D == 256 (dim of the node)', D=D)
    if PAGE != 16:
        raise _violated('PAGE == 16 (as annotated)', PAGE=PAGE)
    if BLOCK_M != 128:
        raise _violated('BLOCK_M == 128 (launch)', BLOCK_M=BLOCK_M)
    if BLOCK_N != 64:
        raise _violated('BLOCK_N == 64 (launch)', BLOCK_N=BLOCK_N)
    try:
        typed = Queries.dtype is K.dtype is V.dtype is O.dtype is _TYPES['bf16'] and cu_seqlens.dtype is BT.dtype is SL.dtype is _TYPES['i32']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('Queries', Queries, 'bf16')
        _require_type('K', K, 'bf16')
        _require_type('V', V, 'bf16')
        _require_type('O', O, 'bf16')
        _require_type('cu_seqlens', cu_seqlens, 'i32')
        _require_type('BT', BT, 'i32')
        _require_type('SL', SL, 'i32')
    if not Queries.device == K.device == V.device == O.device == cu_seqlens.device == BT.device == SL.device:
        raise _violated('the tensors are on one device', Queries=Queries.device, K=K.device, V=V.device, O=O.device, cu_seqlens=cu_seqlens.device, BT=BT.device, SL=SL.device)
    Queries_shape = Queries.shape
    K_shape = K.shape
    V_shape = V.shape
    O_shape = O.shape
    cu_seqlens_shape = cu_seqlens.shape
    BT_shape = BT.shape
    SL_shape = SL.shape
    if len(BT_shape) != 2:
        raise _violated('BT.shape == (B, (S + 15) // 16)', BT_shape=BT_shape)
    B = BT_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    if len(Queries_shape) != 3:
        raise _violated('Queries.shape == (tokens, 24, 256)', Queries_shape=Queries_shape)
    tokens = Queries_shape[0]
    if not 1 <= tokens <= 268435456:
        raise _violated('1 <= tokens <= 268435456 (domain)', tokens=tokens)
    if len(K_shape) != 4:
        raise _violated('K.shape == (pages_BT, 16, 4, 256)', K_shape=K_shape)
    pages_BT = K_shape[0]
    if not 1 <= pages_BT <= 2147483647:
        raise _violated('1 <= pages_BT <= 2147483647 (domain)', pages_BT=pages_BT)
    if S is None:
        S = BT_shape[1] * 16
        if 262144 < S:
            S = 262144
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    Q = _given('Q', Q)
    if not 1 <= Q <= 262144:
        raise _violated('1 <= Q <= 262144 (domain)', Q=Q)
    if not 1 <= stride_bt <= 1152921504606846975:
        raise _violated('1 <= stride_bt < 2**60', stride_bt=stride_bt)
    if Queries_shape != (tokens, 24, 256):
        raise _violated('Queries.shape == (tokens, 24, 256)', Queries_shape=Queries_shape, tokens=tokens)
    if not Queries.is_contiguous():
        _require_strides('Queries', Queries, (6144, 256, 1), '(6144, 256, 1)')
    if K_shape != (pages_BT, 16, 4, 256):
        raise _violated('K.shape == (pages_BT, 16, 4, 256)', K_shape=K_shape, pages_BT=pages_BT)
    if not K.is_contiguous():
        _require_strides('K', K, (16384, 1024, 256, 1), '(16384, 1024, 256, 1)')
    if V_shape != K_shape:
        raise _violated('V.shape == (pages_BT, 16, 4, 256)', V_shape=V_shape, pages_BT=pages_BT)
    if not V.is_contiguous():
        _require_strides('V', V, (16384, 1024, 256, 1), '(16384, 1024, 256, 1)')
    if O_shape != Queries_shape:
        raise _violated('O.shape == (tokens, 24, 256)', O_shape=O_shape, tokens=tokens)
    if not O.is_contiguous():
        _require_strides('O', O, (6144, 256, 1), '(6144, 256, 1)')
    if cu_seqlens_shape != (B + 1,):
        raise _violated('cu_seqlens.shape == (B + 1,)', cu_seqlens_shape=cu_seqlens_shape, B=B)
    if not cu_seqlens.is_contiguous():
        _require_strides('cu_seqlens', cu_seqlens, (1,), '(1,)')
    if BT_shape != (B, (S + 15) // 16):
        raise _violated('BT.shape == (B, (S + 15) // 16)', BT_shape=BT_shape, B=B, S=S)
    if BT.stride() != (stride_bt, 1):
        _require_strides('BT', BT, (stride_bt, 1), '(stride_bt, 1)')
    if not S <= 16 * stride_bt:
        _require_nested('BT', (B, (S + 15) // 16), (stride_bt, 1), (0,))
    if SL_shape != (B,):
        raise _violated('SL.shape == (B,)', SL_shape=SL_shape, B=B)
    if not SL.is_contiguous():
        _require_strides('SL', SL, (1,), '(1,)')
    launched = grid({'Queries': Queries, 'K': K, 'V': V, 'O': O, 'cu_seqlens': cu_seqlens, 'BT': BT, 'SL': SL, 'sm_scale': sm_scale, 'stride_bt': stride_bt, 'heads': heads, 'kv_heads': kv_heads, 'D': D, 'PAGE': PAGE, 'BLOCK_M': BLOCK_M, 'BLOCK_N': BLOCK_N}) if callable(grid) else grid
    if launched != (_cdiv(Q, BLOCK_M), 24, B):
        _require_grid(launched, (_cdiv(Q, BLOCK_M), 24, B), '(cdiv(Q, BLOCK_M), heads, B)')
    if not B <= tokens:
        raise _violated('B <= tokens (layout)', B=B, tokens=tokens)
    if not tokens <= Q * B:
        raise _violated('tokens <= Q * B (layout)', tokens=tokens, Q=Q, B=B)
    if not _tracing():
        Queries_start = Queries.data_ptr()
        K_start = K.data_ptr()
        V_start = V.data_ptr()
        O_start = O.data_ptr()
        O_end = O_start + 12288 * tokens
        cu_seqlens_start = cu_seqlens.data_ptr()
        BT_start = BT.data_ptr()
        SL_start = SL.data_ptr()
        if Queries_start < O_end and O_start < Queries_start + 12288 * tokens:
            _require_apart('Queries and O', (Queries, 0, (tokens, 24, 256), (6144, 256, 1)), (O, 0, (tokens, 24, 256), (6144, 256, 1)))
        if K_start < O_end and O_start < K_start + 32768 * pages_BT:
            _require_apart('K and O', (K, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)), (O, 0, (tokens, 24, 256), (6144, 256, 1)))
        if V_start < O_end and O_start < V_start + 32768 * pages_BT:
            _require_apart('V and O', (V, 0, (pages_BT, 16, 4, 256), (16384, 1024, 256, 1)), (O, 0, (tokens, 24, 256), (6144, 256, 1)))
        if cu_seqlens_start < O_end and O_start < cu_seqlens_start + 4 * B + 4:
            _require_apart('cu_seqlens and O', (cu_seqlens, 0, (B + 1,), (1,)), (O, 0, (tokens, 24, 256), (6144, 256, 1)))
        if BT_start < O_end and O_start < BT_start + 4 * stride_bt * B + 4 * ((S + 15) // 16) - 4 * stride_bt:
            _require_apart('BT and O', (BT, 0, (B, (S + 15) // 16), (stride_bt, 1)), (O, 0, (tokens, 24, 256), (6144, 256, 1)))
        if SL_start < O_end and O_start < SL_start + 4 * B:
            _require_apart('SL and O', (SL, 0, (B,), (1,)), (O, 0, (tokens, 24, 256), (6144, 256, 1)))
    if FULL and not _tracing():
        for length in _entries(SL):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        for length_ in _differences(cu_seqlens):
            if not 1 <= length_ <= Q:
                raise _violated('1 <= q_lens <= Q', length_=length_, Q=Q)
        for q_lens_entry, seq_lens_entry in zip(_differences(cu_seqlens), _entries(SL), strict=False):
            if not q_lens_entry <= seq_lens_entry:
                raise _violated('q_lens <= seq_lens (spec)', q_lens_entry=q_lens_entry, seq_lens_entry=seq_lens_entry)
        cu_seqlens_first, cu_seqlens_last = (cu_seqlens[0].item(), cu_seqlens[-1].item())
        if not (cu_seqlens_first == 0 and cu_seqlens_last <= tokens):
            raise _violated('cu_seqlens[0] == 0 and cu_seqlens[-1] <= tokens', cu_seqlens_first=cu_seqlens_first, cu_seqlens_last=cu_seqlens_last, tokens=tokens)
        for BT_entry in _entries(BT, _entries(SL), 16):
            if not 0 <= BT_entry < pages_BT:
                raise _violated('0 <= BT < pages_BT', BT_entry=BT_entry, pages_BT=pages_BT)


# fingerprint 1f809bf7db8116f656248cba0eaa002a110c2e4ed4875f0bcb97063dc5f554a1
_KERNELS['extend_attention_kernel'] = (
    check_extend_attention_kernel,
    ('Q', 'S', 'target'),
    'a5ed49ed395f0a56d00aef9e1d9f196d800e9f0729b980ccfb9f40888bfca93c',
    ((),),
)


def guard_rope_table_kernel():
    """Check the assumptions under which rope_table_kernel is proved.

    Annotated at kernels/rope.py:14 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.rope_table
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))


def check_rope_table_kernel(grid, Pos, InvFreq, Cos, Sin, T, R, BLOCK_T, *, target=None, **options):
    """Check that a launch of rope_table_kernel is one that is proved.

    Annotated at kernels/rope.py:14 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.rope_table

    Checked only with THEFORMALERA_GUARDS=full:
    - 0 <= pos < 262144 (spec)
    - InvFreq holds no -inf
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].attn.rope_table',))
    _require_gpu(('sm90',))
    if type(T) is not int:
        _require_ints(T=T)
    if R != 64:
        raise _violated('R == 64 (dim of the node)', R=R)
    if BLOCK_T != 16:
        raise _violated('BLOCK_T == 16 (launch)', BLOCK_T=BLOCK_T)
    try:
        typed = Pos.dtype is _TYPES['i32'] and InvFreq.dtype is Cos.dtype is Sin.dtype is _TYPES['fp32']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('Pos', Pos, 'i32')
        _require_type('InvFreq', InvFreq, 'fp32')
        _require_type('Cos', Cos, 'fp32')
        _require_type('Sin', Sin, 'fp32')
    if not Pos.device == InvFreq.device == Cos.device == Sin.device:
        raise _violated('the tensors are on one device', Pos=Pos.device, InvFreq=InvFreq.device, Cos=Cos.device, Sin=Sin.device)
    Pos_shape = Pos.shape
    InvFreq_shape = InvFreq.shape
    Cos_shape = Cos.shape
    Sin_shape = Sin.shape
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if Pos_shape != (3, T):
        raise _violated('Pos.shape == (3, T)', Pos_shape=Pos_shape, T=T)
    if not Pos.is_contiguous():
        _require_strides('Pos', Pos, (T, 1), '(T, 1)')
    if InvFreq_shape != (32,):
        raise _violated('InvFreq.shape == (32,)', InvFreq_shape=InvFreq_shape)
    if not InvFreq.is_contiguous():
        _require_strides('InvFreq', InvFreq, (1,), '(1,)')
    if Cos_shape != (T, 32):
        raise _violated('Cos.shape == (T, 32)', Cos_shape=Cos_shape, T=T)
    if not Cos.is_contiguous():
        _require_strides('Cos', Cos, (32, 1), '(32, 1)')
    if Sin_shape != Cos_shape:
        raise _violated('Sin.shape == (T, 32)', Sin_shape=Sin_shape, T=T)
    if not Sin.is_contiguous():
        _require_strides('Sin', Sin, (32, 1), '(32, 1)')
    launched = grid({'Pos': Pos, 'InvFreq': InvFreq, 'Cos': Cos, 'Sin': Sin, 'T': T, 'R': R, 'BLOCK_T': BLOCK_T}) if callable(grid) else grid
    if launched != (_cdiv(T, BLOCK_T),):
        _require_grid(launched, (_cdiv(T, BLOCK_T),), '(cdiv(T, BLOCK_T),)')
    if not _tracing():
        Pos_start = Pos.data_ptr()
        Pos_end = Pos_start + 12 * T
        InvFreq_start = InvFreq.data_ptr()
        InvFreq_end = InvFreq_start + 128
        Cos_start = Cos.data_ptr()
        Cos_end = Cos_start + 128 * T
        Sin_start = Sin.data_ptr()
        Sin_end = Sin_start + 128 * T
        if Pos_start < Cos_end and Cos_start < Pos_end:
            _require_apart('Pos and Cos', (Pos, 0, (3, T), (T, 1)), (Cos, 0, (T, 32), (32, 1)))
        if Pos_start < Sin_end and Sin_start < Pos_end:
            _require_apart('Pos and Sin', (Pos, 0, (3, T), (T, 1)), (Sin, 0, (T, 32), (32, 1)))
        if InvFreq_start < Cos_end and Cos_start < InvFreq_end:
            _require_apart('InvFreq and Cos', (InvFreq, 0, (32,), (1,)), (Cos, 0, (T, 32), (32, 1)))
        if InvFreq_start < Sin_end and Sin_start < InvFreq_end:
            _require_apart('InvFreq and Sin', (InvFreq, 0, (32,), (1,)), (Sin, 0, (T, 32), (32, 1)))
        if Cos_start < Sin_end and Sin_start < Cos_end:
            _require_apart('Cos and Sin', (Cos, 0, (T, 32), (32, 1)), (Sin, 0, (T, 32), (32, 1)))
    if FULL and not _tracing():
        for pos_entry in _entries(Pos):
            if not 0 <= pos_entry < 262144:
                raise _violated('0 <= pos < 262144 (spec)', pos_entry=pos_entry)
        if InvFreq.float().isneginf().any():
            raise _violated('InvFreq holds no -inf (it is not in minus_inf)', InvFreq=InvFreq)


# fingerprint dbab3d9727631df462ac7ff84bb0c6bfe5a816ec88ddf0bb325e71dcb6eb8a9b
_KERNELS['rope_table_kernel'] = (
    check_rope_table_kernel,
    ('target',),
    'f996349f4ae6ce66995f691200cc76f67441a3b2c2561c86f777c18d25d51908',
    ((),),
)


def guard_rope_kernel():
    """Check the assumptions under which rope_kernel is proved.

    Annotated at kernels/rope.py:48 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.rope
    """
    if not ENABLED:
        return
    _require_gpu(('sm90',))


def check_rope_kernel(grid, Q, K, Cos, Sin, heads, kv_heads, D, R, BLOCK_H, *, target=None, **options):
    """Check that a launch of rope_kernel is one that is proved.

    Annotated at kernels/rope.py:48 and proved for:
    - Qwen/Qwen3.8-27B@1.0:layers[*].attn.rope

    Checked only with THEFORMALERA_GUARDS=full:
    - Q holds no -inf
    - K holds no -inf
    - Cos holds no -inf
    - Sin holds no -inf
    """
    if not ENABLED:
        return
    if target is not None:
        _require_target(target, ('Qwen/Qwen3.8-27B@1.0:layers[*].attn.rope',))
    _require_gpu(('sm90',))
    if heads != 24:
        raise _violated('heads == 24 (dim of the node)', heads=heads)
    if kv_heads != 4:
        raise _violated('kv_heads == 4 (dim of the node)', kv_heads=kv_heads)
    if D != 256:
        raise _violated('D == 256 (dim of the node)', D=D)
    if R != 64:
        raise _violated('R == 64 (dim of the node)', R=R)
    if BLOCK_H != 32:
        raise _violated('BLOCK_H == 32 (next_power_of_2(heads))', BLOCK_H=BLOCK_H)
    try:
        typed = Q.dtype is K.dtype is _TYPES['bf16'] and Cos.dtype is Sin.dtype is _TYPES['fp32']
    except AttributeError:
        typed = False
    if not typed:
        _require_type('Q', Q, 'bf16')
        _require_type('K', K, 'bf16')
        _require_type('Cos', Cos, 'fp32')
        _require_type('Sin', Sin, 'fp32')
    if not Q.device == K.device == Cos.device == Sin.device:
        raise _violated('the tensors are on one device', Q=Q.device, K=K.device, Cos=Cos.device, Sin=Sin.device)
    Q_shape = Q.shape
    K_shape = K.shape
    Cos_shape = Cos.shape
    Sin_shape = Sin.shape
    if len(Q_shape) != 3:
        raise _violated('Q.shape == (T, 24, 256)', Q_shape=Q_shape)
    T = Q_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if Q_shape != (T, 24, 256):
        raise _violated('Q.shape == (T, 24, 256)', Q_shape=Q_shape, T=T)
    if not Q.is_contiguous():
        _require_strides('Q', Q, (6144, 256, 1), '(6144, 256, 1)')
    if K_shape != (T, 4, 256):
        raise _violated('K.shape == (T, 4, 256)', K_shape=K_shape, T=T)
    if not K.is_contiguous():
        _require_strides('K', K, (1024, 256, 1), '(1024, 256, 1)')
    if Cos_shape != (T, 32):
        raise _violated('Cos.shape == (T, 32)', Cos_shape=Cos_shape, T=T)
    if not Cos.is_contiguous():
        _require_strides('Cos', Cos, (32, 1), '(32, 1)')
    if Sin_shape != Cos_shape:
        raise _violated('Sin.shape == (T, 32)', Sin_shape=Sin_shape, T=T)
    if not Sin.is_contiguous():
        _require_strides('Sin', Sin, (32, 1), '(32, 1)')
    if (options.get('num_warps') or 4) not in (4,):
        raise _violated('num_warps is as proved (4), on which the order of threads depends')
    if (options.get('num_ctas') or 1) not in (1,):
        raise _violated('num_ctas is as proved (1), on which the order of threads depends')
    launched = grid({'Q': Q, 'K': K, 'Cos': Cos, 'Sin': Sin, 'heads': heads, 'kv_heads': kv_heads, 'D': D, 'R': R, 'BLOCK_H': BLOCK_H}) if callable(grid) else grid
    if launched != (T,):
        _require_grid(launched, (T,), '(T,)')
    if not _tracing():
        Q_start = Q.data_ptr()
        Q_end = Q_start + 12288 * T
        K_start = K.data_ptr()
        K_end = K_start + 2048 * T
        Cos_start = Cos.data_ptr()
        Cos_end = Cos_start + 128 * T
        Sin_start = Sin.data_ptr()
        Sin_end = Sin_start + 128 * T
        if Q_start < K_end and K_start < Q_end:
            _require_apart('Q and K', (Q, 0, (T, 24, 256), (6144, 256, 1)), (K, 0, (T, 4, 256), (1024, 256, 1)))
        if Cos_start < Q_end and Q_start < Cos_end:
            _require_apart('Cos and Q', (Cos, 0, (T, 32), (32, 1)), (Q, 0, (T, 24, 256), (6144, 256, 1)))
        if Sin_start < Q_end and Q_start < Sin_end:
            _require_apart('Sin and Q', (Sin, 0, (T, 32), (32, 1)), (Q, 0, (T, 24, 256), (6144, 256, 1)))
        if Cos_start < K_end and K_start < Cos_end:
            _require_apart('Cos and K', (Cos, 0, (T, 32), (32, 1)), (K, 0, (T, 4, 256), (1024, 256, 1)))
        if Sin_start < K_end and K_start < Sin_end:
            _require_apart('Sin and K', (Sin, 0, (T, 32), (32, 1)), (K, 0, (T, 4, 256), (1024, 256, 1)))
    if FULL and not _tracing():
        if Q.float().isneginf().any():
            raise _violated('Q holds no -inf (it is not in minus_inf)', Q=Q)
        if K.float().isneginf().any():
            raise _violated('K holds no -inf (it is not in minus_inf)', K=K)
        if Cos.float().isneginf().any():
            raise _violated('Cos holds no -inf (it is not in minus_inf)', Cos=Cos)
        if Sin.float().isneginf().any():
            raise _violated('Sin holds no -inf (it is not in minus_inf)', Sin=Sin)


# fingerprint 983c3f5d3d190aed71dca4a108663f73d6fd414b110294b6ae06d46d12fe1a9d
_KERNELS['rope_kernel'] = (
    check_rope_kernel,
    ('target',),
    '5fa496b38e980e8abae3e6be9c747729742d9b8d0b06d0771d4c960379859de3',
    ((),),
)


def _call_1_of_function_1(function, /, k_new, v_new, k_cache, v_cache, block_table, seq_lens):
    """Check that a call of kv_write is one that is proved.

    Claimed at kernels/functions/attention.py:15, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.kv_write.

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - 0 <= block_table < pages_block_table
    - distinct(block_table)
    - k_new is finite
    - v_new is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(k_new, 3, 'bf16'):
        raise _other_case('k_new is bf16[B, kv_heads, D]', k_new=k_new)
    if not _is_tensor(v_new, 3, 'bf16'):
        raise _other_case('v_new is bf16[B, kv_heads, D]', v_new=v_new)
    if not _is_tensor(k_cache, 4, 'bf16'):
        raise _other_case('k_cache is bf16[B, S, kv_heads, D]', k_cache=k_cache)
    if not _is_tensor(v_cache, 4, 'bf16'):
        raise _other_case('v_cache is bf16[B, S, kv_heads, D]', v_cache=v_cache)
    if not _is_tensor(block_table, 2, 'i32'):
        raise _other_case('block_table is i32[B, cdiv(S, 16)]', block_table=block_table)
    if not _is_tensor(seq_lens, 1, 'i32'):
        raise _other_case('seq_lens is i32[B]', seq_lens=seq_lens)
    k_new_shape = k_new.shape
    v_new_shape = v_new.shape
    k_cache_shape = k_cache.shape
    v_cache_shape = v_cache.shape
    block_table_shape = block_table.shape
    seq_lens_shape = seq_lens.shape
    B = k_new_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    pages_block_table = k_cache_shape[0]
    if not 1 <= pages_block_table <= 2147483647:
        raise _violated('1 <= pages_block_table <= 2147483647 (domain)', pages_block_table=pages_block_table)
    S = block_table_shape[1] * 16
    if 262144 < S:
        S = 262144
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    block_table_stride_1 = block_table.stride(1)
    if k_new_shape != (B, 4, 256):
        raise _violated('k_new.shape == (B, 4, 256)', k_new_shape=k_new_shape, B=B)
    if v_new_shape != (B, 4, 256):
        raise _violated('v_new.shape == (B, 4, 256)', v_new_shape=v_new_shape, B=B)
    if k_cache_shape != (pages_block_table, 16, 4, 256):
        raise _violated('k_cache.shape == (pages_block_table, 16, 4, 256)', k_cache_shape=k_cache_shape, pages_block_table=pages_block_table)
    if v_cache_shape != (pages_block_table, 16, 4, 256):
        raise _violated('v_cache.shape == (pages_block_table, 16, 4, 256)', v_cache_shape=v_cache_shape, pages_block_table=pages_block_table)
    if block_table_shape != (B, (S + 15) // 16):
        raise _violated('block_table.shape == (B, (S + 15) // 16)', block_table_shape=block_table_shape, B=B, S=S)
    if seq_lens_shape != (B,):
        raise _violated('seq_lens.shape == (B,)', seq_lens_shape=seq_lens_shape, B=B)
    if block_table_stride_1 != 1:
        raise _violated('stride(block_table, 1) == 1', block_table_stride_1=block_table_stride_1)
    if not k_new.is_contiguous():
        raise _violated('contiguous(k_new)', k_new=k_new)
    if not v_new.is_contiguous():
        raise _violated('contiguous(v_new)', v_new=v_new)
    if not k_cache.is_contiguous():
        raise _violated('contiguous(k)', k_cache=k_cache)
    if not v_cache.is_contiguous():
        raise _violated('contiguous(v)', v_cache=v_cache)
    _require_free('block_table', block_table, (0,))
    if not seq_lens.is_contiguous():
        raise _violated('contiguous(seq_lens)', seq_lens=seq_lens)
    _tensors = {'k_new': k_new, 'v_new': v_new, 'k_cache': k_cache, 'v_cache': v_cache, 'block_table': block_table, 'seq_lens': seq_lens}
    _require_separate(_tensors)
    if FULL and not _tracing():
        for length in _entries(seq_lens):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        for block_table_entry in _entries(block_table, _entries(seq_lens), 16):
            if not 0 <= block_table_entry < pages_block_table:
                raise _violated('0 <= block_table < pages_block_table', block_table_entry=block_table_entry, pages_block_table=pages_block_table)
        _require_distinct('distinct(block_table)', _entries(block_table, _entries(seq_lens), 16))
        _require_finite('k_new', k_new, False)
        _require_finite('v_new', v_new, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint f057f65381c0cbf8e4b59e5dd67f430cf530bb1bd6789fb683606045331460fb
_FUNCTIONS.append((
    'kv_write',
    '63cc15e59ffa1d262a0046d387e4fdb4a91af6dc792bab021ba49c6f8b4805bf',
    (),
    [_call_1_of_function_1],
))


def _call_1_of_function_2(function, /, k, v, k_cache, v_cache, cu_seqlens, max_length, block_table):
    """Check that a call of kv_fill is one that is proved.

    Claimed at kernels/functions/attention.py:36, for example/serving@1.0:kv_fill.

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - cu_seqlens runs from 0 to tokens
    - 0 <= block_table < pages_block_table
    - distinct(block_table)
    - k is finite
    - v is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(k, 3, 'bf16'):
        raise _other_case('k is bf16[B, S, kv_heads, D]', k=k)
    if not _is_tensor(v, 3, 'bf16'):
        raise _other_case('v is bf16[B, S, kv_heads, D]', v=v)
    if not _is_tensor(k_cache, 4, 'bf16'):
        raise _other_case('k_cache is bf16[B, S, kv_heads, D]', k_cache=k_cache)
    if not _is_tensor(v_cache, 4, 'bf16'):
        raise _other_case('v_cache is bf16[B, S, kv_heads, D]', v_cache=v_cache)
    if not _is_tensor(cu_seqlens, 1, 'i32'):
        raise _other_case('cu_seqlens is i32[B + 1]', cu_seqlens=cu_seqlens)
    if not (_is_int(max_length) and -9223372036854775808 <= max_length <= 9223372036854775807):
        raise _other_case('max_length is S', max_length=max_length)
    if not _is_tensor(block_table, 2, 'i32'):
        raise _other_case('block_table is i32[B, cdiv(S, 16)]', block_table=block_table)
    k_shape = k.shape
    v_shape = v.shape
    k_cache_shape = k_cache.shape
    v_cache_shape = v_cache.shape
    cu_seqlens_shape = cu_seqlens.shape
    block_table_shape = block_table.shape
    B = block_table_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    S = max_length
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    tokens = k_shape[0]
    if not 1 <= tokens <= 268435456:
        raise _violated('1 <= tokens <= 268435456 (domain)', tokens=tokens)
    pages_block_table = k_cache_shape[0]
    if not 1 <= pages_block_table <= 2147483647:
        raise _violated('1 <= pages_block_table <= 2147483647 (domain)', pages_block_table=pages_block_table)
    block_table_stride_1 = block_table.stride(1)
    if k_shape != (tokens, 4, 256):
        raise _violated('k.shape == (tokens, 4, 256)', k_shape=k_shape, tokens=tokens)
    if v_shape != (tokens, 4, 256):
        raise _violated('v.shape == (tokens, 4, 256)', v_shape=v_shape, tokens=tokens)
    if k_cache_shape != (pages_block_table, 16, 4, 256):
        raise _violated('k_cache.shape == (pages_block_table, 16, 4, 256)', k_cache_shape=k_cache_shape, pages_block_table=pages_block_table)
    if v_cache_shape != (pages_block_table, 16, 4, 256):
        raise _violated('v_cache.shape == (pages_block_table, 16, 4, 256)', v_cache_shape=v_cache_shape, pages_block_table=pages_block_table)
    if cu_seqlens_shape != (B + 1,):
        raise _violated('cu_seqlens.shape == (B + 1,)', cu_seqlens_shape=cu_seqlens_shape, B=B)
    if block_table_shape != (B, (S + 15) // 16):
        raise _violated('block_table.shape == (B, (S + 15) // 16)', block_table_shape=block_table_shape, B=B, S=S)
    if max_length != S:
        raise _violated('max_length == S', max_length=max_length, S=S)
    if block_table_stride_1 != 1:
        raise _violated('stride(block_table, 1) == 1', block_table_stride_1=block_table_stride_1)
    if not B <= tokens:
        raise _violated('B <= tokens', B=B, tokens=tokens)
    if not tokens <= B * S:
        raise _violated('tokens <= B * S', tokens=tokens, B=B, S=S)
    if not k.is_contiguous():
        raise _violated('contiguous(k)', k=k)
    if not v.is_contiguous():
        raise _violated('contiguous(v)', v=v)
    if not k_cache.is_contiguous():
        raise _violated('contiguous(k_cache)', k_cache=k_cache)
    if not v_cache.is_contiguous():
        raise _violated('contiguous(v_cache)', v_cache=v_cache)
    if not cu_seqlens.is_contiguous():
        raise _violated('contiguous(cu_seqlens)', cu_seqlens=cu_seqlens)
    _require_free('block_table', block_table, (0,))
    _tensors = {'k': k, 'v': v, 'k_cache': k_cache, 'v_cache': v_cache, 'cu_seqlens': cu_seqlens, 'block_table': block_table}
    _require_separate(_tensors)
    if FULL and not _tracing():
        for length in _differences(cu_seqlens):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        if _entries(cu_seqlens)[::len(cu_seqlens) - 1] != [0, tokens]:
            raise _violated('cu_seqlens runs from 0 to tokens', cu_seqlens=cu_seqlens, tokens=tokens)
        for block_table_entry in _entries(block_table, _differences(cu_seqlens), 16):
            if not 0 <= block_table_entry < pages_block_table:
                raise _violated('0 <= block_table < pages_block_table', block_table_entry=block_table_entry, pages_block_table=pages_block_table)
        _require_distinct('distinct(block_table)', _entries(block_table, _differences(cu_seqlens), 16))
        _require_finite('k', k, False)
        _require_finite('v', v, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 4db6e0511fa08e6872aca0ca289031c1a714261bad9571e76d261f51db05dedb
_FUNCTIONS.append((
    'kv_fill',
    'fe33e3fb36de2ad8fb9da84afe36c573f0d1cdf42318e5f497505b2d41f2abc5',
    (),
    [_call_1_of_function_2],
))


def _call_1_of_function_3(function, /, q, k_cache, v_cache, block_table, seq_lens, sm_scale=0.0625):
    """Check that a call of decode_attention is one that is proved.

    Claimed at kernels/functions/attention.py:56, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.core.

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - 0 <= block_table < pages_block_table
    - q is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(q, 3, 'bf16'):
        raise _other_case('q is bf16[B, heads, D]', q=q)
    if not _is_tensor(k_cache, 4, 'bf16'):
        raise _other_case('k_cache is bf16[B, S, kv_heads, D]', k_cache=k_cache)
    if not _is_tensor(v_cache, 4, 'bf16'):
        raise _other_case('v_cache is bf16[B, S, kv_heads, D]', v_cache=v_cache)
    if not _is_tensor(block_table, 2, 'i32'):
        raise _other_case('block_table is i32[B, cdiv(S, 16)]', block_table=block_table)
    if not _is_tensor(seq_lens, 1, 'i32'):
        raise _other_case('seq_lens is i32[B]', seq_lens=seq_lens)
    if _spelling(sm_scale) not in ('0.0625',):
        raise _other_case('sm_scale is its default', sm_scale=sm_scale)
    q_shape = q.shape
    k_cache_shape = k_cache.shape
    v_cache_shape = v_cache.shape
    block_table_shape = block_table.shape
    seq_lens_shape = seq_lens.shape
    B = q_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    pages_block_table = k_cache_shape[0]
    if not 1 <= pages_block_table <= 2147483647:
        raise _violated('1 <= pages_block_table <= 2147483647 (domain)', pages_block_table=pages_block_table)
    S = block_table_shape[1] * 16
    if 262144 < S:
        S = 262144
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    block_table_stride_1 = block_table.stride(1)
    if q_shape != (B, 24, 256):
        raise _violated('q.shape == (B, 24, 256)', q_shape=q_shape, B=B)
    if k_cache_shape != (pages_block_table, 16, 4, 256):
        raise _violated('k_cache.shape == (pages_block_table, 16, 4, 256)', k_cache_shape=k_cache_shape, pages_block_table=pages_block_table)
    if v_cache_shape != (pages_block_table, 16, 4, 256):
        raise _violated('v_cache.shape == (pages_block_table, 16, 4, 256)', v_cache_shape=v_cache_shape, pages_block_table=pages_block_table)
    if block_table_shape != (B, (S + 15) // 16):
        raise _violated('block_table.shape == (B, (S + 15) // 16)', block_table_shape=block_table_shape, B=B, S=S)
    if seq_lens_shape != (B,):
        raise _violated('seq_lens.shape == (B,)', seq_lens_shape=seq_lens_shape, B=B)
    if block_table_stride_1 != 1:
        raise _violated('stride(block_table, 1) == 1', block_table_stride_1=block_table_stride_1)
    if not q.is_contiguous():
        raise _violated('contiguous(q)', q=q)
    if not k_cache.is_contiguous():
        raise _violated('contiguous(k)', k_cache=k_cache)
    if not v_cache.is_contiguous():
        raise _violated('contiguous(v)', v_cache=v_cache)
    _require_free('block_table', block_table, (0,))
    if not seq_lens.is_contiguous():
        raise _violated('contiguous(seq_lens)', seq_lens=seq_lens)
    _tensors = {'q': q, 'k_cache': k_cache, 'v_cache': v_cache, 'block_table': block_table, 'seq_lens': seq_lens}
    _require_separate(_tensors)
    if FULL and not _tracing():
        for length in _entries(seq_lens):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        for block_table_entry in _entries(block_table, _entries(seq_lens), 16):
            if not 0 <= block_table_entry < pages_block_table:
                raise _violated('0 <= block_table < pages_block_table', block_table_entry=block_table_entry, pages_block_table=pages_block_table)
        _require_finite('q', q, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 88e6187ce82b63d7e8e054d93d2831972ec2dd08eaf247e214c4611bebfecb85
_FUNCTIONS.append((
    'decode_attention',
    '2f908ab13c419aa327b5218e9d0f0747d2b8f7757e77ade2435f9ff72614e3fe',
    (),
    [_call_1_of_function_3],
))


def _call_1_of_function_4(function, /, q, k_cache, v_cache, block_table, seq_lens, sm_scale=0.0625):
    """Check that a call of split_decode_attention is one that is proved.

    Claimed at kernels/functions/attention.py:56, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.core.

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - 0 <= block_table < pages_block_table
    - q is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(q, 3, 'bf16'):
        raise _other_case('q is bf16[B, heads, D]', q=q)
    if not _is_tensor(k_cache, 4, 'bf16'):
        raise _other_case('k_cache is bf16[B, S, kv_heads, D]', k_cache=k_cache)
    if not _is_tensor(v_cache, 4, 'bf16'):
        raise _other_case('v_cache is bf16[B, S, kv_heads, D]', v_cache=v_cache)
    if not _is_tensor(block_table, 2, 'i32'):
        raise _other_case('block_table is i32[B, cdiv(S, 16)]', block_table=block_table)
    if not _is_tensor(seq_lens, 1, 'i32'):
        raise _other_case('seq_lens is i32[B]', seq_lens=seq_lens)
    if _spelling(sm_scale) not in ('0.0625',):
        raise _other_case('sm_scale is its default', sm_scale=sm_scale)
    q_shape = q.shape
    k_cache_shape = k_cache.shape
    v_cache_shape = v_cache.shape
    block_table_shape = block_table.shape
    seq_lens_shape = seq_lens.shape
    B = q_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    pages_block_table = k_cache_shape[0]
    if not 1 <= pages_block_table <= 2147483647:
        raise _violated('1 <= pages_block_table <= 2147483647 (domain)', pages_block_table=pages_block_table)
    S = block_table_shape[1] * 16
    if 262144 < S:
        S = 262144
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    block_table_stride_1 = block_table.stride(1)
    if q_shape != (B, 24, 256):
        raise _violated('q.shape == (B, 24, 256)', q_shape=q_shape, B=B)
    if k_cache_shape != (pages_block_table, 16, 4, 256):
        raise _violated('k_cache.shape == (pages_block_table, 16, 4, 256)', k_cache_shape=k_cache_shape, pages_block_table=pages_block_table)
    if v_cache_shape != (pages_block_table, 16, 4, 256):
        raise _violated('v_cache.shape == (pages_block_table, 16, 4, 256)', v_cache_shape=v_cache_shape, pages_block_table=pages_block_table)
    if block_table_shape != (B, (S + 15) // 16):
        raise _violated('block_table.shape == (B, (S + 15) // 16)', block_table_shape=block_table_shape, B=B, S=S)
    if seq_lens_shape != (B,):
        raise _violated('seq_lens.shape == (B,)', seq_lens_shape=seq_lens_shape, B=B)
    if block_table_stride_1 != 1:
        raise _violated('stride(block_table, 1) == 1', block_table_stride_1=block_table_stride_1)
    if not q.is_contiguous():
        raise _violated('contiguous(q)', q=q)
    if not k_cache.is_contiguous():
        raise _violated('contiguous(k)', k_cache=k_cache)
    if not v_cache.is_contiguous():
        raise _violated('contiguous(v)', v_cache=v_cache)
    _require_free('block_table', block_table, (0,))
    if not seq_lens.is_contiguous():
        raise _violated('contiguous(seq_lens)', seq_lens=seq_lens)
    _tensors = {'q': q, 'k_cache': k_cache, 'v_cache': v_cache, 'block_table': block_table, 'seq_lens': seq_lens}
    _require_separate(_tensors)
    if FULL and not _tracing():
        for length in _entries(seq_lens):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        for block_table_entry in _entries(block_table, _entries(seq_lens), 16):
            if not 0 <= block_table_entry < pages_block_table:
                raise _violated('0 <= block_table < pages_block_table', block_table_entry=block_table_entry, pages_block_table=pages_block_table)
        _require_finite('q', q, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint d272f5701458d51f314fda85352a45072be5dff670ed8c6be8ef7bb00854517d
_FUNCTIONS.append((
    'split_decode_attention',
    '32907dd040dd1e070f05f89bafcd77f18ef987fc9843c0b08d3e4a90af1f5af8',
    (),
    [_call_1_of_function_4],
))


def _call_1_of_function_5(function, /, q, k, v, cu_seqlens, max_length, sm_scale=0.0625):
    """Check that a call of prefill_attention is one that is proved.

    Claimed at kernels/functions/attention.py:63, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.prefill.

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - cu_seqlens runs from 0 to tokens
    - q is finite
    - k is finite
    - v is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(q, 3, 'bf16'):
        raise _other_case('q is bf16[B, S, heads, D]', q=q)
    if not _is_tensor(k, 3, 'bf16'):
        raise _other_case('k is bf16[B, S, kv_heads, D]', k=k)
    if not _is_tensor(v, 3, 'bf16'):
        raise _other_case('v is bf16[B, S, kv_heads, D]', v=v)
    if not _is_tensor(cu_seqlens, 1, 'i32'):
        raise _other_case('cu_seqlens is i32[B + 1]', cu_seqlens=cu_seqlens)
    if not (_is_int(max_length) and -9223372036854775808 <= max_length <= 9223372036854775807):
        raise _other_case('max_length is S', max_length=max_length)
    if _spelling(sm_scale) not in ('0.0625',):
        raise _other_case('sm_scale is its default', sm_scale=sm_scale)
    q_shape = q.shape
    k_shape = k.shape
    v_shape = v.shape
    cu_seqlens_shape = cu_seqlens.shape
    B = cu_seqlens_shape[0] - 1
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    S = max_length
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    tokens = q_shape[0]
    if not 1 <= tokens <= 268435456:
        raise _violated('1 <= tokens <= 268435456 (domain)', tokens=tokens)
    if q_shape != (tokens, 24, 256):
        raise _violated('q.shape == (tokens, 24, 256)', q_shape=q_shape, tokens=tokens)
    if k_shape != (tokens, 4, 256):
        raise _violated('k.shape == (tokens, 4, 256)', k_shape=k_shape, tokens=tokens)
    if v_shape != (tokens, 4, 256):
        raise _violated('v.shape == (tokens, 4, 256)', v_shape=v_shape, tokens=tokens)
    if cu_seqlens_shape != (B + 1,):
        raise _violated('cu_seqlens.shape == (B + 1,)', cu_seqlens_shape=cu_seqlens_shape, B=B)
    if max_length != S:
        raise _violated('max_length == S', max_length=max_length, S=S)
    if not B <= tokens:
        raise _violated('B <= tokens', B=B, tokens=tokens)
    if not tokens <= B * S:
        raise _violated('tokens <= B * S', tokens=tokens, B=B, S=S)
    if not q.is_contiguous():
        raise _violated('contiguous(q)', q=q)
    if not k.is_contiguous():
        raise _violated('contiguous(k)', k=k)
    if not v.is_contiguous():
        raise _violated('contiguous(v)', v=v)
    if not cu_seqlens.is_contiguous():
        raise _violated('contiguous(cu_seqlens)', cu_seqlens=cu_seqlens)
    _tensors = {'q': q, 'k': k, 'v': v, 'cu_seqlens': cu_seqlens}
    _require_separate(_tensors)
    if FULL and not _tracing():
        for length in _differences(cu_seqlens):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        if _entries(cu_seqlens)[::len(cu_seqlens) - 1] != [0, tokens]:
            raise _violated('cu_seqlens runs from 0 to tokens', cu_seqlens=cu_seqlens, tokens=tokens)
        _require_finite('q', q, False)
        _require_finite('k', k, False)
        _require_finite('v', v, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 46209525edb26b78f0edb1cfb3d672898937b75e53fe1de861d85e3d7f524d49
_FUNCTIONS.append((
    'prefill_attention',
    '57fb255fbb834badb219adedfd7b58bedf3bb03cfdff8ca93ff68ff7049c7844',
    (),
    [_call_1_of_function_5],
))


def _call_1_of_function_6(function, /, q, k_cache, v_cache, cu_seqlens, max_length, block_table, seq_lens, sm_scale=0.0625):
    """Check that a call of extend_attention is one that is proved.

    Claimed at kernels/functions/attention.py:70, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.extend.

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - 1 <= q_lens <= Q
    - cu_seqlens runs from 0 to tokens
    - 0 <= block_table < pages_block_table
    - q_lens <= seq_lens
    - q is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(q, 3, 'bf16'):
        raise _other_case('q is bf16[B, Q, heads, D]', q=q)
    if not _is_tensor(k_cache, 4, 'bf16'):
        raise _other_case('k_cache is bf16[B, S, kv_heads, D]', k_cache=k_cache)
    if not _is_tensor(v_cache, 4, 'bf16'):
        raise _other_case('v_cache is bf16[B, S, kv_heads, D]', v_cache=v_cache)
    if not _is_tensor(cu_seqlens, 1, 'i32'):
        raise _other_case('cu_seqlens is i32[B + 1]', cu_seqlens=cu_seqlens)
    if not (_is_int(max_length) and -9223372036854775808 <= max_length <= 9223372036854775807):
        raise _other_case('max_length is Q', max_length=max_length)
    if not _is_tensor(block_table, 2, 'i32'):
        raise _other_case('block_table is i32[B, cdiv(S, 16)]', block_table=block_table)
    if not _is_tensor(seq_lens, 1, 'i32'):
        raise _other_case('seq_lens is i32[B]', seq_lens=seq_lens)
    if _spelling(sm_scale) not in ('0.0625',):
        raise _other_case('sm_scale is its default', sm_scale=sm_scale)
    q_shape = q.shape
    k_cache_shape = k_cache.shape
    v_cache_shape = v_cache.shape
    cu_seqlens_shape = cu_seqlens.shape
    block_table_shape = block_table.shape
    seq_lens_shape = seq_lens.shape
    B = block_table_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    Q = max_length
    if not 1 <= Q <= 262144:
        raise _violated('1 <= Q <= 262144 (domain)', Q=Q)
    tokens = q_shape[0]
    if not 1 <= tokens <= 268435456:
        raise _violated('1 <= tokens <= 268435456 (domain)', tokens=tokens)
    pages_block_table = k_cache_shape[0]
    if not 1 <= pages_block_table <= 2147483647:
        raise _violated('1 <= pages_block_table <= 2147483647 (domain)', pages_block_table=pages_block_table)
    S = block_table_shape[1] * 16
    if 262144 < S:
        S = 262144
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    block_table_stride_1 = block_table.stride(1)
    if q_shape != (tokens, 24, 256):
        raise _violated('q.shape == (tokens, 24, 256)', q_shape=q_shape, tokens=tokens)
    if k_cache_shape != (pages_block_table, 16, 4, 256):
        raise _violated('k_cache.shape == (pages_block_table, 16, 4, 256)', k_cache_shape=k_cache_shape, pages_block_table=pages_block_table)
    if v_cache_shape != (pages_block_table, 16, 4, 256):
        raise _violated('v_cache.shape == (pages_block_table, 16, 4, 256)', v_cache_shape=v_cache_shape, pages_block_table=pages_block_table)
    if cu_seqlens_shape != (B + 1,):
        raise _violated('cu_seqlens.shape == (B + 1,)', cu_seqlens_shape=cu_seqlens_shape, B=B)
    if block_table_shape != (B, (S + 15) // 16):
        raise _violated('block_table.shape == (B, (S + 15) // 16)', block_table_shape=block_table_shape, B=B, S=S)
    if seq_lens_shape != (B,):
        raise _violated('seq_lens.shape == (B,)', seq_lens_shape=seq_lens_shape, B=B)
    if max_length != Q:
        raise _violated('max_length == Q', max_length=max_length, Q=Q)
    if block_table_stride_1 != 1:
        raise _violated('stride(block_table, 1) == 1', block_table_stride_1=block_table_stride_1)
    if not B <= tokens:
        raise _violated('B <= tokens', B=B, tokens=tokens)
    if not tokens <= B * Q:
        raise _violated('tokens <= B * Q', tokens=tokens, B=B, Q=Q)
    if not q.is_contiguous():
        raise _violated('contiguous(q)', q=q)
    if not k_cache.is_contiguous():
        raise _violated('contiguous(k)', k_cache=k_cache)
    if not v_cache.is_contiguous():
        raise _violated('contiguous(v)', v_cache=v_cache)
    if not cu_seqlens.is_contiguous():
        raise _violated('contiguous(cu_seqlens)', cu_seqlens=cu_seqlens)
    _require_free('block_table', block_table, (0,))
    if not seq_lens.is_contiguous():
        raise _violated('contiguous(seq_lens)', seq_lens=seq_lens)
    _tensors = {'q': q, 'k_cache': k_cache, 'v_cache': v_cache, 'cu_seqlens': cu_seqlens, 'block_table': block_table, 'seq_lens': seq_lens}
    _require_separate(_tensors)
    if FULL and not _tracing():
        for length in _entries(seq_lens):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        for length_ in _differences(cu_seqlens):
            if not 1 <= length_ <= Q:
                raise _violated('1 <= q_lens <= Q', length_=length_, Q=Q)
        if _entries(cu_seqlens)[::len(cu_seqlens) - 1] != [0, tokens]:
            raise _violated('cu_seqlens runs from 0 to tokens', cu_seqlens=cu_seqlens, tokens=tokens)
        for block_table_entry in _entries(block_table, _entries(seq_lens), 16):
            if not 0 <= block_table_entry < pages_block_table:
                raise _violated('0 <= block_table < pages_block_table', block_table_entry=block_table_entry, pages_block_table=pages_block_table)
        for q_lens_entry, seq_lens_entry in zip(_differences(cu_seqlens), _entries(seq_lens), strict=False):
            if not q_lens_entry <= seq_lens_entry:
                raise _violated('q_lens <= seq_lens', q_lens_entry=q_lens_entry, seq_lens_entry=seq_lens_entry)
        _require_finite('q', q, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 81286fd587cddb54242f2ca11f24974da42d17c3bdd4455b9b179bad3e478a6c
_FUNCTIONS.append((
    'extend_attention',
    'f445edcb0b13ef37c06358ef6f23a5aaefe56163d17c7f5a69aead5df435b074',
    (),
    [_call_1_of_function_6],
))


def _call_1_of_function_7(function, /, x, w):
    """Check that a call of matmul is one that is proved.

    Claimed at kernels/functions/projections.py:11, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.q_proj.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'bf16'):
        raise _other_case('w is bf16[N, K]', w=w)
    x_shape = x.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (12288, 5120):
        raise _violated('w.shape == (12288, 5120)', w_shape=w_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


def _call_2_of_function_7(function, /, x, w):
    """Check that a call of matmul is one that is proved.

    Claimed at kernels/functions/projections.py:11, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.k_proj.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'bf16'):
        raise _other_case('w is bf16[N, K]', w=w)
    x_shape = x.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (1024, 5120):
        raise _violated('w.shape == (1024, 5120)', w_shape=w_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


def _call_3_of_function_7(function, /, x, w):
    """Check that a call of matmul is one that is proved.

    Claimed at kernels/functions/projections.py:11, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.v_proj.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'bf16'):
        raise _other_case('w is bf16[N, K]', w=w)
    x_shape = x.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (1024, 5120):
        raise _violated('w.shape == (1024, 5120)', w_shape=w_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


def _call_4_of_function_7(function, /, x, w):
    """Check that a call of matmul is one that is proved.

    Claimed at kernels/functions/projections.py:11, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.o_proj.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'bf16'):
        raise _other_case('w is bf16[N, K]', w=w)
    x_shape = x.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 6144):
        raise _violated('x.shape == (T, 6144)', x_shape=x_shape, T=T)
    if w_shape != (5120, 6144):
        raise _violated('w.shape == (5120, 6144)', w_shape=w_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


def _call_5_of_function_7(function, /, x, w):
    """Check that a call of matmul is one that is proved.

    Claimed at kernels/functions/projections.py:11, for Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_qkv.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'bf16'):
        raise _other_case('w is bf16[N, K]', w=w)
    x_shape = x.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (10240, 5120):
        raise _violated('w.shape == (10240, 5120)', w_shape=w_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


def _call_6_of_function_7(function, /, x, w):
    """Check that a call of matmul is one that is proved.

    Claimed at kernels/functions/projections.py:11, for Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_z.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'bf16'):
        raise _other_case('w is bf16[N, K]', w=w)
    x_shape = x.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (6144, 5120):
        raise _violated('w.shape == (6144, 5120)', w_shape=w_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


def _call_7_of_function_7(function, /, x, w):
    """Check that a call of matmul is one that is proved.

    Claimed at kernels/functions/projections.py:11, for Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_a.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'bf16'):
        raise _other_case('w is bf16[N, K]', w=w)
    x_shape = x.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (48, 5120):
        raise _violated('w.shape == (48, 5120)', w_shape=w_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


def _call_8_of_function_7(function, /, x, w):
    """Check that a call of matmul is one that is proved.

    Claimed at kernels/functions/projections.py:11, for Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_b.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'bf16'):
        raise _other_case('w is bf16[N, K]', w=w)
    x_shape = x.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (48, 5120):
        raise _violated('w.shape == (48, 5120)', w_shape=w_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


def _call_9_of_function_7(function, /, x, w):
    """Check that a call of matmul is one that is proved.

    Claimed at kernels/functions/projections.py:11, for Qwen/Qwen3.8-27B@1.0:layers[*].gdn.out_proj.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'bf16'):
        raise _other_case('w is bf16[N, K]', w=w)
    x_shape = x.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 6144):
        raise _violated('x.shape == (T, 6144)', x_shape=x_shape, T=T)
    if w_shape != (5120, 6144):
        raise _violated('w.shape == (5120, 6144)', w_shape=w_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


def _call_10_of_function_7(function, /, x, w):
    """Check that a call of matmul is one that is proved.

    Claimed at kernels/functions/projections.py:11, for Qwen/Qwen3.8-27B@1.0:layers[*].mlp.gate_proj.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'bf16'):
        raise _other_case('w is bf16[N, K]', w=w)
    x_shape = x.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (17408, 5120):
        raise _violated('w.shape == (17408, 5120)', w_shape=w_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


def _call_11_of_function_7(function, /, x, w):
    """Check that a call of matmul is one that is proved.

    Claimed at kernels/functions/projections.py:11, for Qwen/Qwen3.8-27B@1.0:layers[*].mlp.up_proj.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'bf16'):
        raise _other_case('w is bf16[N, K]', w=w)
    x_shape = x.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (17408, 5120):
        raise _violated('w.shape == (17408, 5120)', w_shape=w_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


def _call_12_of_function_7(function, /, x, w):
    """Check that a call of matmul is one that is proved.

    Claimed at kernels/functions/projections.py:11, for Qwen/Qwen3.8-27B@1.0:layers[*].mlp.down_proj.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'bf16'):
        raise _other_case('w is bf16[N, K]', w=w)
    x_shape = x.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 17408):
        raise _violated('x.shape == (T, 17408)', x_shape=x_shape, T=T)
    if w_shape != (5120, 17408):
        raise _violated('w.shape == (5120, 17408)', w_shape=w_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


def _call_13_of_function_7(function, /, x, w):
    """Check that a call of matmul is one that is proved.

    Claimed at kernels/functions/projections.py:11, for Qwen/Qwen3.8-27B@1.0:lm_head.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'bf16'):
        raise _other_case('w is bf16[N, K]', w=w)
    x_shape = x.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (248320, 5120):
        raise _violated('w.shape == (248320, 5120)', w_shape=w_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint f5ce79de9d3dba52c218e0caf260d17e8e22bab16af201e746fad0e3d696ff07
# fingerprint a261289a6ba0638eac622a213cf083cc2ba6681d313874a5bcd7316fc9ca11e5
# fingerprint 3b50c080c91dc1d739de4b8e3c5eae1df2ee6d9cd34e1b08226dffa45eb57ee0
# fingerprint f764862f6a45d04b714082069081032035ec828eeea8ba3b3517e602a35c93be
# fingerprint 1c007e9defc9a1f27fd7233c4347a0a457c924d8111477a717a1f8402d231d41
# fingerprint 944f36bb6d5c8d966e89a14267fc6ed3159270c4760e6dc55acde71239518e71
# fingerprint 9e71c6a1189be5fc3ecde9c3ce3b197285e25ab5766fb0ee72a2a69a8fdcf7ab
# fingerprint 4a83f9b5f1b791589cfc96569a71e41dbcb738330feb616bcacb6796a09175c8
# fingerprint a3d34baf3fe5c312b31f836adb0b63f4a55859f3e06a5fd02d4c408feddca123
# fingerprint 4d9e965d726785a7e566e54168634b21cec0d2dd2cd002b7380535f8d949d6f4
# fingerprint 5d30ea14b4fad7e3113b99d0bad3e74988ff767bb07290b6019dc688d0798f6e
# fingerprint 398dab1b8dee70f56e2c6483f0af7eca722e76cd59f9725180cfc493250f7808
# fingerprint 14783efb5e79afbd7f9a28397a259f25037b698d9aa2f52d4f341552ff7ebfe3
_FUNCTIONS.append((
    'matmul',
    'da7e563261e443b677ec1dcaabd3d303e7d0f2de02c905115c848afe43e26dca',
    (),
    [_call_1_of_function_7, _call_2_of_function_7, _call_3_of_function_7, _call_4_of_function_7, _call_5_of_function_7, _call_6_of_function_7, _call_7_of_function_7, _call_8_of_function_7, _call_9_of_function_7, _call_10_of_function_7, _call_11_of_function_7, _call_12_of_function_7, _call_13_of_function_7],
))


def _call_1_of_function_8(function, /, x, w, scales):
    """Check that a call of fp8_matmul is one that is proved.

    Claimed at kernels/functions/projections.py:12, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.q_proj.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - scales is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'fp8e4m3'):
        raise _other_case('w is bf16[N, K]', w=w)
    if not _is_tensor(scales, 2, 'fp32'):
        raise _other_case('scales is fp32[cdiv(N, 128), cdiv(K, 128)]', scales=scales)
    x_shape = x.shape
    w_shape = w.shape
    scales_shape = scales.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (12288, 5120):
        raise _violated('w.shape == (12288, 5120)', w_shape=w_shape)
    if scales_shape != (96, 40):
        raise _violated('scales.shape == (96, 40)', scales_shape=scales_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    if not scales.is_contiguous():
        raise _violated('contiguous(scales)', scales=scales)
    _tensors = {'x': x, 'w': w, 'scales': scales}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('scales', scales, False)
    return _Backward(_tensors, (), False, 1)


def _call_2_of_function_8(function, /, x, w, scales):
    """Check that a call of fp8_matmul is one that is proved.

    Claimed at kernels/functions/projections.py:12, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.k_proj.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - scales is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'fp8e4m3'):
        raise _other_case('w is bf16[N, K]', w=w)
    if not _is_tensor(scales, 2, 'fp32'):
        raise _other_case('scales is fp32[cdiv(N, 128), cdiv(K, 128)]', scales=scales)
    x_shape = x.shape
    w_shape = w.shape
    scales_shape = scales.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (1024, 5120):
        raise _violated('w.shape == (1024, 5120)', w_shape=w_shape)
    if scales_shape != (8, 40):
        raise _violated('scales.shape == (8, 40)', scales_shape=scales_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    if not scales.is_contiguous():
        raise _violated('contiguous(scales)', scales=scales)
    _tensors = {'x': x, 'w': w, 'scales': scales}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('scales', scales, False)
    return _Backward(_tensors, (), False, 1)


def _call_3_of_function_8(function, /, x, w, scales):
    """Check that a call of fp8_matmul is one that is proved.

    Claimed at kernels/functions/projections.py:12, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.v_proj.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - scales is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'fp8e4m3'):
        raise _other_case('w is bf16[N, K]', w=w)
    if not _is_tensor(scales, 2, 'fp32'):
        raise _other_case('scales is fp32[cdiv(N, 128), cdiv(K, 128)]', scales=scales)
    x_shape = x.shape
    w_shape = w.shape
    scales_shape = scales.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (1024, 5120):
        raise _violated('w.shape == (1024, 5120)', w_shape=w_shape)
    if scales_shape != (8, 40):
        raise _violated('scales.shape == (8, 40)', scales_shape=scales_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    if not scales.is_contiguous():
        raise _violated('contiguous(scales)', scales=scales)
    _tensors = {'x': x, 'w': w, 'scales': scales}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('scales', scales, False)
    return _Backward(_tensors, (), False, 1)


def _call_4_of_function_8(function, /, x, w, scales):
    """Check that a call of fp8_matmul is one that is proved.

    Claimed at kernels/functions/projections.py:12, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.o_proj.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - scales is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'fp8e4m3'):
        raise _other_case('w is bf16[N, K]', w=w)
    if not _is_tensor(scales, 2, 'fp32'):
        raise _other_case('scales is fp32[cdiv(N, 128), cdiv(K, 128)]', scales=scales)
    x_shape = x.shape
    w_shape = w.shape
    scales_shape = scales.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 6144):
        raise _violated('x.shape == (T, 6144)', x_shape=x_shape, T=T)
    if w_shape != (5120, 6144):
        raise _violated('w.shape == (5120, 6144)', w_shape=w_shape)
    if scales_shape != (40, 48):
        raise _violated('scales.shape == (40, 48)', scales_shape=scales_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    if not scales.is_contiguous():
        raise _violated('contiguous(scales)', scales=scales)
    _tensors = {'x': x, 'w': w, 'scales': scales}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('scales', scales, False)
    return _Backward(_tensors, (), False, 1)


def _call_5_of_function_8(function, /, x, w, scales):
    """Check that a call of fp8_matmul is one that is proved.

    Claimed at kernels/functions/projections.py:12, for Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_qkv.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - scales is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'fp8e4m3'):
        raise _other_case('w is bf16[N, K]', w=w)
    if not _is_tensor(scales, 2, 'fp32'):
        raise _other_case('scales is fp32[cdiv(N, 128), cdiv(K, 128)]', scales=scales)
    x_shape = x.shape
    w_shape = w.shape
    scales_shape = scales.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (10240, 5120):
        raise _violated('w.shape == (10240, 5120)', w_shape=w_shape)
    if scales_shape != (80, 40):
        raise _violated('scales.shape == (80, 40)', scales_shape=scales_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    if not scales.is_contiguous():
        raise _violated('contiguous(scales)', scales=scales)
    _tensors = {'x': x, 'w': w, 'scales': scales}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('scales', scales, False)
    return _Backward(_tensors, (), False, 1)


def _call_6_of_function_8(function, /, x, w, scales):
    """Check that a call of fp8_matmul is one that is proved.

    Claimed at kernels/functions/projections.py:12, for Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_z.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - scales is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'fp8e4m3'):
        raise _other_case('w is bf16[N, K]', w=w)
    if not _is_tensor(scales, 2, 'fp32'):
        raise _other_case('scales is fp32[cdiv(N, 128), cdiv(K, 128)]', scales=scales)
    x_shape = x.shape
    w_shape = w.shape
    scales_shape = scales.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (6144, 5120):
        raise _violated('w.shape == (6144, 5120)', w_shape=w_shape)
    if scales_shape != (48, 40):
        raise _violated('scales.shape == (48, 40)', scales_shape=scales_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    if not scales.is_contiguous():
        raise _violated('contiguous(scales)', scales=scales)
    _tensors = {'x': x, 'w': w, 'scales': scales}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('scales', scales, False)
    return _Backward(_tensors, (), False, 1)


def _call_7_of_function_8(function, /, x, w, scales):
    """Check that a call of fp8_matmul is one that is proved.

    Claimed at kernels/functions/projections.py:12, for Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_a.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - scales is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'fp8e4m3'):
        raise _other_case('w is bf16[N, K]', w=w)
    if not _is_tensor(scales, 2, 'fp32'):
        raise _other_case('scales is fp32[cdiv(N, 128), cdiv(K, 128)]', scales=scales)
    x_shape = x.shape
    w_shape = w.shape
    scales_shape = scales.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (48, 5120):
        raise _violated('w.shape == (48, 5120)', w_shape=w_shape)
    if scales_shape != (1, 40):
        raise _violated('scales.shape == (1, 40)', scales_shape=scales_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    if not scales.is_contiguous():
        raise _violated('contiguous(scales)', scales=scales)
    _tensors = {'x': x, 'w': w, 'scales': scales}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('scales', scales, False)
    return _Backward(_tensors, (), False, 1)


def _call_8_of_function_8(function, /, x, w, scales):
    """Check that a call of fp8_matmul is one that is proved.

    Claimed at kernels/functions/projections.py:12, for Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_b.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - scales is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'fp8e4m3'):
        raise _other_case('w is bf16[N, K]', w=w)
    if not _is_tensor(scales, 2, 'fp32'):
        raise _other_case('scales is fp32[cdiv(N, 128), cdiv(K, 128)]', scales=scales)
    x_shape = x.shape
    w_shape = w.shape
    scales_shape = scales.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (48, 5120):
        raise _violated('w.shape == (48, 5120)', w_shape=w_shape)
    if scales_shape != (1, 40):
        raise _violated('scales.shape == (1, 40)', scales_shape=scales_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    if not scales.is_contiguous():
        raise _violated('contiguous(scales)', scales=scales)
    _tensors = {'x': x, 'w': w, 'scales': scales}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('scales', scales, False)
    return _Backward(_tensors, (), False, 1)


def _call_9_of_function_8(function, /, x, w, scales):
    """Check that a call of fp8_matmul is one that is proved.

    Claimed at kernels/functions/projections.py:12, for Qwen/Qwen3.8-27B@1.0:layers[*].gdn.out_proj.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - scales is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'fp8e4m3'):
        raise _other_case('w is bf16[N, K]', w=w)
    if not _is_tensor(scales, 2, 'fp32'):
        raise _other_case('scales is fp32[cdiv(N, 128), cdiv(K, 128)]', scales=scales)
    x_shape = x.shape
    w_shape = w.shape
    scales_shape = scales.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 6144):
        raise _violated('x.shape == (T, 6144)', x_shape=x_shape, T=T)
    if w_shape != (5120, 6144):
        raise _violated('w.shape == (5120, 6144)', w_shape=w_shape)
    if scales_shape != (40, 48):
        raise _violated('scales.shape == (40, 48)', scales_shape=scales_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    if not scales.is_contiguous():
        raise _violated('contiguous(scales)', scales=scales)
    _tensors = {'x': x, 'w': w, 'scales': scales}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('scales', scales, False)
    return _Backward(_tensors, (), False, 1)


def _call_10_of_function_8(function, /, x, w, scales):
    """Check that a call of fp8_matmul is one that is proved.

    Claimed at kernels/functions/projections.py:12, for Qwen/Qwen3.8-27B@1.0:layers[*].mlp.gate_proj.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - scales is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'fp8e4m3'):
        raise _other_case('w is bf16[N, K]', w=w)
    if not _is_tensor(scales, 2, 'fp32'):
        raise _other_case('scales is fp32[cdiv(N, 128), cdiv(K, 128)]', scales=scales)
    x_shape = x.shape
    w_shape = w.shape
    scales_shape = scales.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (17408, 5120):
        raise _violated('w.shape == (17408, 5120)', w_shape=w_shape)
    if scales_shape != (136, 40):
        raise _violated('scales.shape == (136, 40)', scales_shape=scales_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    if not scales.is_contiguous():
        raise _violated('contiguous(scales)', scales=scales)
    _tensors = {'x': x, 'w': w, 'scales': scales}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('scales', scales, False)
    return _Backward(_tensors, (), False, 1)


def _call_11_of_function_8(function, /, x, w, scales):
    """Check that a call of fp8_matmul is one that is proved.

    Claimed at kernels/functions/projections.py:12, for Qwen/Qwen3.8-27B@1.0:layers[*].mlp.up_proj.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - scales is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'fp8e4m3'):
        raise _other_case('w is bf16[N, K]', w=w)
    if not _is_tensor(scales, 2, 'fp32'):
        raise _other_case('scales is fp32[cdiv(N, 128), cdiv(K, 128)]', scales=scales)
    x_shape = x.shape
    w_shape = w.shape
    scales_shape = scales.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (17408, 5120):
        raise _violated('w.shape == (17408, 5120)', w_shape=w_shape)
    if scales_shape != (136, 40):
        raise _violated('scales.shape == (136, 40)', scales_shape=scales_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    if not scales.is_contiguous():
        raise _violated('contiguous(scales)', scales=scales)
    _tensors = {'x': x, 'w': w, 'scales': scales}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('scales', scales, False)
    return _Backward(_tensors, (), False, 1)


def _call_12_of_function_8(function, /, x, w, scales):
    """Check that a call of fp8_matmul is one that is proved.

    Claimed at kernels/functions/projections.py:12, for Qwen/Qwen3.8-27B@1.0:layers[*].mlp.down_proj.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - scales is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'fp8e4m3'):
        raise _other_case('w is bf16[N, K]', w=w)
    if not _is_tensor(scales, 2, 'fp32'):
        raise _other_case('scales is fp32[cdiv(N, 128), cdiv(K, 128)]', scales=scales)
    x_shape = x.shape
    w_shape = w.shape
    scales_shape = scales.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 17408):
        raise _violated('x.shape == (T, 17408)', x_shape=x_shape, T=T)
    if w_shape != (5120, 17408):
        raise _violated('w.shape == (5120, 17408)', w_shape=w_shape)
    if scales_shape != (40, 136):
        raise _violated('scales.shape == (40, 136)', scales_shape=scales_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    if not scales.is_contiguous():
        raise _violated('contiguous(scales)', scales=scales)
    _tensors = {'x': x, 'w': w, 'scales': scales}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('scales', scales, False)
    return _Backward(_tensors, (), False, 1)


def _call_13_of_function_8(function, /, x, w, scales):
    """Check that a call of fp8_matmul is one that is proved.

    Claimed at kernels/functions/projections.py:12, for Qwen/Qwen3.8-27B@1.0:lm_head.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - scales is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, K]', x=x)
    if not _is_tensor(w, 2, 'fp8e4m3'):
        raise _other_case('w is bf16[N, K]', w=w)
    if not _is_tensor(scales, 2, 'fp32'):
        raise _other_case('scales is fp32[cdiv(N, 128), cdiv(K, 128)]', scales=scales)
    x_shape = x.shape
    w_shape = w.shape
    scales_shape = scales.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (248320, 5120):
        raise _violated('w.shape == (248320, 5120)', w_shape=w_shape)
    if scales_shape != (1940, 40):
        raise _violated('scales.shape == (1940, 40)', scales_shape=scales_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    if not scales.is_contiguous():
        raise _violated('contiguous(scales)', scales=scales)
    _tensors = {'x': x, 'w': w, 'scales': scales}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('scales', scales, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 35febd2ff1d2ec16f3b3de42f8832331b017209bbe75f68c671df333aa1c22a0
# fingerprint d6b67c2c4e381f237409b92d29fd79d961a36420595ad8deecc2e84dfe274118
# fingerprint 38d302d728c54da7dca37da38f532776776fe56d29158a1e9416ea08f7eda29c
# fingerprint 78e0ea3e15f39d41354bde2bb196145852d5941a27c91bd509f1253e334b503c
# fingerprint 69080722cf930c3caad6ce0a8692e1fbaea4059b19b4c2b31f14f5d81f1dd414
# fingerprint 4adb854eadd07bfe382d5363f20b8ac7c74001b076c30c42c2b219aff1b466dc
# fingerprint 8f7bea80c1c609d404638d0fba8ea2cd666950ce50ee25b2c22b69be567db6bc
# fingerprint af9ab4862a5cdf6882cd0564bcf97f32a2ec46d47fbd4e117a4fbe350fd42f9a
# fingerprint 36785d66be2bebffbef4c8c575f9be8d6522885fdd65a6fb77a784eea08c53aa
# fingerprint 6e0cd164c86168f7057065a966994c2bf5108a852547cffc49cf3568ce562b20
# fingerprint 4bd282f42450afda0e76fe8a7e2218c1d321eb2a9ca56bad2f4d1d37991260d4
# fingerprint 6c09b855b363c982a13068f78e8b60897ddb65298d87171bae25595b3204d699
# fingerprint 157b9ac9a83c5aba1ec45c767911cc97edaae37585b96c906648a52cc9d7b2fe
_FUNCTIONS.append((
    'fp8_matmul',
    'e75448c2ab59231d49abe114b9d27eb8813637672d8bd84ad2601437eb42dc25',
    (),
    [_call_1_of_function_8, _call_2_of_function_8, _call_3_of_function_8, _call_4_of_function_8, _call_5_of_function_8, _call_6_of_function_8, _call_7_of_function_8, _call_8_of_function_8, _call_9_of_function_8, _call_10_of_function_8, _call_11_of_function_8, _call_12_of_function_8, _call_13_of_function_8],
))


def _call_1_of_function_9(function, /, x, w, cu_seqlens, max_length):
    """Check that a call of conv is one that is proved.

    Claimed at kernels/functions/states.py:16, for Qwen/Qwen3.8-27B@1.0:layers[*].gdn.conv.

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - cu_seqlens runs from 0 to tokens
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[B, S, C]', x=x)
    if not _is_tensor(w, 2, 'bf16'):
        raise _other_case('w is bf16[C, taps]', w=w)
    if not _is_tensor(cu_seqlens, 1, 'i32'):
        raise _other_case('cu_seqlens is i32[B + 1]', cu_seqlens=cu_seqlens)
    if not (_is_int(max_length) and -9223372036854775808 <= max_length <= 9223372036854775807):
        raise _other_case('max_length is S', max_length=max_length)
    x_shape = x.shape
    w_shape = w.shape
    cu_seqlens_shape = cu_seqlens.shape
    B = cu_seqlens_shape[0] - 1
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    S = max_length
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    tokens = x_shape[0]
    if not 1 <= tokens <= 268435456:
        raise _violated('1 <= tokens <= 268435456 (domain)', tokens=tokens)
    if x_shape != (tokens, 10240):
        raise _violated('x.shape == (tokens, 10240)', x_shape=x_shape, tokens=tokens)
    if w_shape != (10240, 4):
        raise _violated('w.shape == (10240, 4)', w_shape=w_shape)
    if cu_seqlens_shape != (B + 1,):
        raise _violated('cu_seqlens.shape == (B + 1,)', cu_seqlens_shape=cu_seqlens_shape, B=B)
    if max_length != S:
        raise _violated('max_length == S', max_length=max_length, S=S)
    if not B <= tokens:
        raise _violated('B <= tokens', B=B, tokens=tokens)
    if not tokens <= B * S:
        raise _violated('tokens <= B * S', tokens=tokens, B=B, S=S)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    if not cu_seqlens.is_contiguous():
        raise _violated('contiguous(cu_seqlens)', cu_seqlens=cu_seqlens)
    _tensors = {'x': x, 'w': w, 'cu_seqlens': cu_seqlens}
    _require_separate(_tensors)
    if FULL and not _tracing():
        for length in _differences(cu_seqlens):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        if _entries(cu_seqlens)[::len(cu_seqlens) - 1] != [0, tokens]:
            raise _violated('cu_seqlens runs from 0 to tokens', cu_seqlens=cu_seqlens, tokens=tokens)
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 77b89a621cfd869aead48dd05a48c9e37a04d476c1ffcd6b1d05721828c2b1b3
_FUNCTIONS.append((
    'conv',
    'c9a774d09dd9e3094022aba322ada3d23dde70cdbd0f920a6f8ad55bc2cd0d32',
    (),
    [_call_1_of_function_9],
))


def _call_1_of_function_10(function, /, x, pool, slots, cu_seqlens):
    """Check that a call of conv_tail is one that is proved.

    Claimed at kernels/functions/states.py:24, for example/serving@1.0:conv_tail.

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - cu_seqlens runs from 0 to tokens
    - 0 <= slots < slots_slots
    - distinct(slots)
    - x is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[B, S, C]', x=x)
    if not _is_tensor(pool, 3, 'bf16'):
        raise _other_case('pool is bf16[B, C, taps - 1]', pool=pool)
    if not _is_tensor(slots, 1, 'i32'):
        raise _other_case('slots is i32[B]', slots=slots)
    if not _is_tensor(cu_seqlens, 1, 'i32'):
        raise _other_case('cu_seqlens is i32[B + 1]', cu_seqlens=cu_seqlens)
    x_shape = x.shape
    pool_shape = pool.shape
    slots_shape = slots.shape
    cu_seqlens_shape = cu_seqlens.shape
    B = slots_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    tokens = x_shape[0]
    if not 1 <= tokens <= 268435456:
        raise _violated('1 <= tokens <= 268435456 (domain)', tokens=tokens)
    slots_slots = pool_shape[0]
    if not 1 <= slots_slots <= 2147483647:
        raise _violated('1 <= slots_slots <= 2147483647 (domain)', slots_slots=slots_slots)
    S = 262144
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    if x_shape != (tokens, 10240):
        raise _violated('x.shape == (tokens, 10240)', x_shape=x_shape, tokens=tokens)
    if pool_shape != (slots_slots, 3, 10240):
        raise _violated('pool.shape == (slots_slots, 3, 10240)', pool_shape=pool_shape, slots_slots=slots_slots)
    if slots_shape != (B,):
        raise _violated('slots.shape == (B,)', slots_shape=slots_shape, B=B)
    if cu_seqlens_shape != (B + 1,):
        raise _violated('cu_seqlens.shape == (B + 1,)', cu_seqlens_shape=cu_seqlens_shape, B=B)
    if not B <= tokens:
        raise _violated('B <= tokens', B=B, tokens=tokens)
    if not tokens <= B * S:
        raise _violated('tokens <= B * S', tokens=tokens, B=B, S=S)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not pool.is_contiguous():
        raise _violated('contiguous(pool)', pool=pool)
    if not slots.is_contiguous():
        raise _violated('contiguous(slots)', slots=slots)
    if not cu_seqlens.is_contiguous():
        raise _violated('contiguous(cu_seqlens)', cu_seqlens=cu_seqlens)
    _tensors = {'x': x, 'pool': pool, 'slots': slots, 'cu_seqlens': cu_seqlens}
    _require_separate(_tensors)
    if FULL and not _tracing():
        for length in _differences(cu_seqlens):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        if _entries(cu_seqlens)[::len(cu_seqlens) - 1] != [0, tokens]:
            raise _violated('cu_seqlens runs from 0 to tokens', cu_seqlens=cu_seqlens, tokens=tokens)
        for slots_entry in _entries(slots):
            if not 0 <= slots_entry < slots_slots:
                raise _violated('0 <= slots < slots_slots', slots_entry=slots_entry, slots_slots=slots_slots)
        _require_distinct('distinct(slots)', _entries(slots))
        _require_finite('x', x, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 688b170eecdfb18b6a2d39920aaf6fd50a6b049ef28ecc082c2e7bc1d2a05239
_FUNCTIONS.append((
    'conv_tail',
    'a8a94dcc0cd21faf617eef5c4ec6af94a389ebd6034f89c461930d06bb08c86f',
    (),
    [_call_1_of_function_10],
))


def _call_1_of_function_11(function, /, x, w, pool, slots):
    """Check that a call of conv_step is one that is proved.

    Claimed at kernels/functions/states.py:36, for Qwen/Qwen3.8-27B@1.0:layers[*].gdn.conv_step.

    Checked only with THEFORMALERA_GUARDS=full:
    - 0 <= slots < slots_slots or slots == -1
    - distinct(slots)
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[B, C]', x=x)
    if not _is_tensor(w, 2, 'bf16'):
        raise _other_case('w is bf16[C, taps]', w=w)
    if not _is_tensor(pool, 3, 'bf16'):
        raise _other_case('pool is bf16[B, C, taps - 1]', pool=pool)
    if not _is_tensor(slots, 1, 'i32'):
        raise _other_case('slots is i32[B]', slots=slots)
    x_shape = x.shape
    w_shape = w.shape
    pool_shape = pool.shape
    slots_shape = slots.shape
    B = x_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    slots_slots = pool_shape[0]
    if not 1 <= slots_slots <= 2147483647:
        raise _violated('1 <= slots_slots <= 2147483647 (domain)', slots_slots=slots_slots)
    if x_shape != (B, 10240):
        raise _violated('x.shape == (B, 10240)', x_shape=x_shape, B=B)
    if w_shape != (10240, 4):
        raise _violated('w.shape == (10240, 4)', w_shape=w_shape)
    if pool_shape != (slots_slots, 3, 10240):
        raise _violated('pool.shape == (slots_slots, 3, 10240)', pool_shape=pool_shape, slots_slots=slots_slots)
    if slots_shape != (B,):
        raise _violated('slots.shape == (B,)', slots_shape=slots_shape, B=B)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    if not pool.is_contiguous():
        raise _violated('contiguous(state)', pool=pool)
    if not slots.is_contiguous():
        raise _violated('contiguous(slots)', slots=slots)
    _tensors = {'x': x, 'w': w, 'pool': pool, 'slots': slots}
    _require_separate(_tensors)
    if FULL and not _tracing():
        for slots_entry in _entries(slots):
            if not (0 <= slots_entry < slots_slots or slots_entry == -1):
                raise _violated('0 <= slots < slots_slots or slots == -1', slots_entry=slots_entry, slots_slots=slots_slots)
        _require_distinct('distinct(slots)', _entries(slots), -1)
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 4bfdac6f88496b9a81b98a00bbe67e0fd454ad6a58e97e27fa0f83b3a2562202
_FUNCTIONS.append((
    'conv_step',
    '46aaa903d79549770a7d81ec2fe6d51f89ba42e2c5b247c392a4f8b9c83976a2',
    (),
    [_call_1_of_function_11],
))


def _call_1_of_function_12(function, /, q, k, v, g, beta, pool, slots):
    """Check that a call of delta_step is one that is proved.

    Claimed at kernels/functions/states.py:60, for Qwen/Qwen3.8-27B@1.0:layers[*].gdn.core.

    Checked only with THEFORMALERA_GUARDS=full:
    - 0 <= slots < slots_slots or slots == -1
    - distinct(slots)
    - q is finite
    - k is finite
    - v is finite
    - g is finite
    - beta is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(q, 3, 'bf16'):
        raise _other_case('q is bf16[B, k_heads, DK]', q=q)
    if not _is_tensor(k, 3, 'bf16'):
        raise _other_case('k is bf16[B, k_heads, DK]', k=k)
    if not _is_tensor(v, 3, 'bf16'):
        raise _other_case('v is bf16[B, v_heads, DV]', v=v)
    if not _is_tensor(g, 2, 'fp32'):
        raise _other_case('g is fp32[B, v_heads]', g=g)
    if not _is_tensor(beta, 2, 'fp32'):
        raise _other_case('beta is fp32[B, v_heads]', beta=beta)
    if not _is_tensor(pool, 4, 'fp32'):
        raise _other_case('pool is fp32[B, v_heads, DK, DV]', pool=pool)
    if not _is_tensor(slots, 1, 'i32'):
        raise _other_case('slots is i32[B]', slots=slots)
    q_shape = q.shape
    k_shape = k.shape
    v_shape = v.shape
    g_shape = g.shape
    beta_shape = beta.shape
    pool_shape = pool.shape
    slots_shape = slots.shape
    B = q_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    slots_slots = pool_shape[0]
    if not 1 <= slots_slots <= 2147483647:
        raise _violated('1 <= slots_slots <= 2147483647 (domain)', slots_slots=slots_slots)
    v_stride_1 = v.stride(1)
    v_stride_2 = v.stride(2)
    if q_shape != (B, 16, 128):
        raise _violated('q.shape == (B, 16, 128)', q_shape=q_shape, B=B)
    if k_shape != (B, 16, 128):
        raise _violated('k.shape == (B, 16, 128)', k_shape=k_shape, B=B)
    if v_shape != (B, 48, 128):
        raise _violated('v.shape == (B, 48, 128)', v_shape=v_shape, B=B)
    if g_shape != (B, 48):
        raise _violated('g.shape == (B, 48)', g_shape=g_shape, B=B)
    if beta_shape != (B, 48):
        raise _violated('beta.shape == (B, 48)', beta_shape=beta_shape, B=B)
    if pool_shape != (slots_slots, 48, 128, 128):
        raise _violated('pool.shape == (slots_slots, 48, 128, 128)', pool_shape=pool_shape, slots_slots=slots_slots)
    if slots_shape != (B,):
        raise _violated('slots.shape == (B,)', slots_shape=slots_shape, B=B)
    if v_stride_1 != 128:
        raise _violated('stride(v, 1) == DV', v_stride_1=v_stride_1)
    if v_stride_2 != 1:
        raise _violated('stride(v, 2) == 1', v_stride_2=v_stride_2)
    if not q.is_contiguous():
        raise _violated('contiguous(q)', q=q)
    if not k.is_contiguous():
        raise _violated('contiguous(k)', k=k)
    _require_free('v', v, (0,))
    if not g.is_contiguous():
        raise _violated('contiguous(g)', g=g)
    if not beta.is_contiguous():
        raise _violated('contiguous(beta)', beta=beta)
    if not pool.is_contiguous():
        raise _violated('contiguous(state)', pool=pool)
    if not slots.is_contiguous():
        raise _violated('contiguous(slots)', slots=slots)
    _tensors = {'q': q, 'k': k, 'v': v, 'g': g, 'beta': beta, 'pool': pool, 'slots': slots}
    _require_separate(_tensors)
    if FULL and not _tracing():
        for slots_entry in _entries(slots):
            if not (0 <= slots_entry < slots_slots or slots_entry == -1):
                raise _violated('0 <= slots < slots_slots or slots == -1', slots_entry=slots_entry, slots_slots=slots_slots)
        _require_distinct('distinct(slots)', _entries(slots), -1)
        _require_finite('q', q, False)
        _require_finite('k', k, False)
        _require_finite('v', v, False)
        _require_finite('g', g, False)
        _require_finite('beta', beta, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint a2e8ded9196fac35203c728e98f7d3671348aab8ce8200d1ecefb851357a8725
_FUNCTIONS.append((
    'delta_step',
    '26faff46423683f77cb8dab67d635b64262d850f8d9fa1a339f5f97da2e4767d',
    (),
    [_call_1_of_function_12],
))


def _call_1_of_function_13(function, /, q, k, v, g, beta, pool, slots, cu_seqlens):
    """Check that a call of delta_prefill is one that is proved.

    Claimed at kernels/functions/states.py:71, for Qwen/Qwen3.8-27B@1.0:layers[*].gdn.prefill.

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - cu_seqlens runs from 0 to tokens
    - 0 <= slots < slots_slots
    - distinct(slots)
    - q is finite
    - k is finite
    - v is finite
    - g is finite
    - beta is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(q, 3, 'bf16'):
        raise _other_case('q is bf16[B, S, k_heads, DK]', q=q)
    if not _is_tensor(k, 3, 'bf16'):
        raise _other_case('k is bf16[B, S, k_heads, DK]', k=k)
    if not _is_tensor(v, 3, 'bf16'):
        raise _other_case('v is bf16[B, S, v_heads, DV]', v=v)
    if not _is_tensor(g, 2, 'fp32'):
        raise _other_case('g is fp32[B, S, v_heads]', g=g)
    if not _is_tensor(beta, 2, 'fp32'):
        raise _other_case('beta is fp32[B, S, v_heads]', beta=beta)
    if not _is_tensor(pool, 4, 'fp32'):
        raise _other_case('pool is fp32[B, v_heads, DK, DV]', pool=pool)
    if not _is_tensor(slots, 1, 'i32'):
        raise _other_case('slots is i32[B]', slots=slots)
    if not _is_tensor(cu_seqlens, 1, 'i32'):
        raise _other_case('cu_seqlens is i32[B + 1]', cu_seqlens=cu_seqlens)
    q_shape = q.shape
    k_shape = k.shape
    v_shape = v.shape
    g_shape = g.shape
    beta_shape = beta.shape
    pool_shape = pool.shape
    slots_shape = slots.shape
    cu_seqlens_shape = cu_seqlens.shape
    B = slots_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    tokens = q_shape[0]
    if not 1 <= tokens <= 268435456:
        raise _violated('1 <= tokens <= 268435456 (domain)', tokens=tokens)
    slots_slots = pool_shape[0]
    if not 1 <= slots_slots <= 2147483647:
        raise _violated('1 <= slots_slots <= 2147483647 (domain)', slots_slots=slots_slots)
    S = 262144
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    v_stride_1 = v.stride(1)
    v_stride_2 = v.stride(2)
    if q_shape != (tokens, 16, 128):
        raise _violated('q.shape == (tokens, 16, 128)', q_shape=q_shape, tokens=tokens)
    if k_shape != (tokens, 16, 128):
        raise _violated('k.shape == (tokens, 16, 128)', k_shape=k_shape, tokens=tokens)
    if v_shape != (tokens, 48, 128):
        raise _violated('v.shape == (tokens, 48, 128)', v_shape=v_shape, tokens=tokens)
    if g_shape != (tokens, 48):
        raise _violated('g.shape == (tokens, 48)', g_shape=g_shape, tokens=tokens)
    if beta_shape != (tokens, 48):
        raise _violated('beta.shape == (tokens, 48)', beta_shape=beta_shape, tokens=tokens)
    if pool_shape != (slots_slots, 48, 128, 128):
        raise _violated('pool.shape == (slots_slots, 48, 128, 128)', pool_shape=pool_shape, slots_slots=slots_slots)
    if slots_shape != (B,):
        raise _violated('slots.shape == (B,)', slots_shape=slots_shape, B=B)
    if cu_seqlens_shape != (B + 1,):
        raise _violated('cu_seqlens.shape == (B + 1,)', cu_seqlens_shape=cu_seqlens_shape, B=B)
    if v_stride_1 != 128:
        raise _violated('stride(v, 1) == DV', v_stride_1=v_stride_1)
    if v_stride_2 != 1:
        raise _violated('stride(v, 2) == 1', v_stride_2=v_stride_2)
    if not B <= tokens:
        raise _violated('B <= tokens', B=B, tokens=tokens)
    if not tokens <= B * S:
        raise _violated('tokens <= B * S', tokens=tokens, B=B, S=S)
    if not q.is_contiguous():
        raise _violated('contiguous(q)', q=q)
    if not k.is_contiguous():
        raise _violated('contiguous(k)', k=k)
    _require_free('v', v, (0,))
    if not g.is_contiguous():
        raise _violated('contiguous(g)', g=g)
    if not beta.is_contiguous():
        raise _violated('contiguous(beta)', beta=beta)
    if not pool.is_contiguous():
        raise _violated('contiguous(state)', pool=pool)
    if not slots.is_contiguous():
        raise _violated('contiguous(slots)', slots=slots)
    if not cu_seqlens.is_contiguous():
        raise _violated('contiguous(cu_seqlens)', cu_seqlens=cu_seqlens)
    _tensors = {'q': q, 'k': k, 'v': v, 'g': g, 'beta': beta, 'pool': pool, 'slots': slots, 'cu_seqlens': cu_seqlens}
    _require_separate(_tensors)
    if FULL and not _tracing():
        for length in _differences(cu_seqlens):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        if _entries(cu_seqlens)[::len(cu_seqlens) - 1] != [0, tokens]:
            raise _violated('cu_seqlens runs from 0 to tokens', cu_seqlens=cu_seqlens, tokens=tokens)
        for slots_entry in _entries(slots):
            if not 0 <= slots_entry < slots_slots:
                raise _violated('0 <= slots < slots_slots', slots_entry=slots_entry, slots_slots=slots_slots)
        _require_distinct('distinct(slots)', _entries(slots))
        _require_finite('q', q, False)
        _require_finite('k', k, False)
        _require_finite('v', v, False)
        _require_finite('g', g, False)
        _require_finite('beta', beta, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 57aa7e8d189e8bff83bdfce1b0d987a98abd002d649ed2cacafb77043c00d105
_FUNCTIONS.append((
    'delta_prefill',
    '4230a786d2b394abec9011b1f5733259c7354b3282ecef472b5393fa95599a5f',
    (),
    [_call_1_of_function_13],
))


def _call_1_of_function_14(function, /, ids, w):
    """Check that a call of embed is one that is proved.

    Claimed at kernels/functions/tokens.py:9, for Qwen/Qwen3.8-27B@1.0:embed.

    Checked only with THEFORMALERA_GUARDS=full:
    - 0 <= ids < V
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(ids, 1, 'i32'):
        raise _other_case('ids is i32[T]', ids=ids)
    if not _is_tensor(w, 2, 'bf16'):
        raise _other_case('w is bf16[V, H]', w=w)
    ids_shape = ids.shape
    w_shape = w.shape
    T = ids_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if ids_shape != (T,):
        raise _violated('ids.shape == (T,)', ids_shape=ids_shape, T=T)
    if w_shape != (248320, 5120):
        raise _violated('w.shape == (248320, 5120)', w_shape=w_shape)
    if not ids.is_contiguous():
        raise _violated('contiguous(ids)', ids=ids)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'ids': ids, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        for ids_entry in _entries(ids):
            if not 0 <= ids_entry < 248320:
                raise _violated('0 <= ids < V', ids_entry=ids_entry)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint f36b03ed26bd3ab607529cc7209db7f11f0672a676d7cc262c2f8fa0e8b8fbe8
_FUNCTIONS.append((
    'embed',
    '8d357116a18dc169ea3703ac1303b9ec9279279e5063f4b444c07a10c62847ae',
    (),
    [_call_1_of_function_14],
))


def _call_1_of_function_15(function, /, x, w, eps=1e-06):
    """Check that a call of rmsnorm is one that is proved.

    Claimed at kernels/functions/tokens.py:12, for Qwen/Qwen3.8-27B@1.0:layers[*].input_norm.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, H]', x=x)
    if not _is_tensor(w, 1, 'bf16'):
        raise _other_case('w is bf16[H]', w=w)
    if _spelling(eps) not in ('1e-06',):
        raise _other_case('eps is its default', eps=eps)
    x_shape = x.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    x_stride_1 = x.stride(1)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (5120,):
        raise _violated('w.shape == (5120,)', w_shape=w_shape)
    if x_stride_1 != 1:
        raise _violated('stride(x, 1) == 1', x_stride_1=x_stride_1)
    _require_free('x', x, (0,))
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


def _call_2_of_function_15(function, /, x, w, eps=1e-06):
    """Check that a call of rmsnorm is one that is proved.

    Claimed at kernels/functions/tokens.py:12, for Qwen/Qwen3.8-27B@1.0:layers[*].post_attn_norm.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, H]', x=x)
    if not _is_tensor(w, 1, 'bf16'):
        raise _other_case('w is bf16[H]', w=w)
    if _spelling(eps) not in ('1e-06',):
        raise _other_case('eps is its default', eps=eps)
    x_shape = x.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    x_stride_1 = x.stride(1)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (5120,):
        raise _violated('w.shape == (5120,)', w_shape=w_shape)
    if x_stride_1 != 1:
        raise _violated('stride(x, 1) == 1', x_stride_1=x_stride_1)
    _require_free('x', x, (0,))
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


def _call_3_of_function_15(function, /, x, w, eps=1e-06):
    """Check that a call of rmsnorm is one that is proved.

    Claimed at kernels/functions/tokens.py:12, for Qwen/Qwen3.8-27B@1.0:final_norm.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, H]', x=x)
    if not _is_tensor(w, 1, 'bf16'):
        raise _other_case('w is bf16[H]', w=w)
    if _spelling(eps) not in ('1e-06',):
        raise _other_case('eps is its default', eps=eps)
    x_shape = x.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    x_stride_1 = x.stride(1)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if w_shape != (5120,):
        raise _violated('w.shape == (5120,)', w_shape=w_shape)
    if x_stride_1 != 1:
        raise _violated('stride(x, 1) == 1', x_stride_1=x_stride_1)
    _require_free('x', x, (0,))
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 59a179947317f2e193e1b6206a5ed441ef899556973887ac60c049279e836002
# fingerprint f9c6949b34f19a3edefea9522d11d99a590ed8a36ea37094e3ad1e3d3b1705b2
# fingerprint 3e49660f4c08730d991e01e8b81b8fabb6a622c44e0e49a6424b31f5826eb53c
_FUNCTIONS.append((
    'rmsnorm',
    '36596fd92680c8b950d722031214fba2160daf800137726dbaa7f1ffec14b0b4',
    (),
    [_call_1_of_function_15, _call_2_of_function_15, _call_3_of_function_15],
))


def _call_1_of_function_16(function, /, x, h, w, eps=1e-06):
    """Check that a call of add_norm is one that is proved.

    Claimed at kernels/functions/tokens.py:14, for example/serving@1.0:add_norm.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - h is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, H]', x=x)
    if not _is_tensor(h, 2, 'bf16'):
        raise _other_case('h is bf16[T, H]', h=h)
    if not _is_tensor(w, 1, 'bf16'):
        raise _other_case('w is bf16[H]', w=w)
    if _spelling(eps) not in ('1e-06',):
        raise _other_case('eps is its default', eps=eps)
    x_shape = x.shape
    h_shape = h.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if h_shape != (T, 5120):
        raise _violated('h.shape == (T, 5120)', h_shape=h_shape, T=T)
    if w_shape != (5120,):
        raise _violated('w.shape == (5120,)', w_shape=w_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not h.is_contiguous():
        raise _violated('contiguous(h)', h=h)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'h': h, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('h', h, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint f222a060a22fca16449be4f4605d46ec405c2874c3c46b59519924c2ec281f13
_FUNCTIONS.append((
    'add_norm',
    '7b681d09db4d28cbfdc2269086f6fe8136c30dcb67908fe735aad223303bf778',
    (),
    [_call_1_of_function_16],
))


def _call_1_of_function_17(function, /, x, w, eps=1e-06):
    """Check that a call of head_norm is one that is proved.

    Claimed at kernels/functions/tokens.py:17, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.q_norm.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 3, 'bf16'):
        raise _other_case('x is bf16[T, heads, D]', x=x)
    if not _is_tensor(w, 1, 'bf16'):
        raise _other_case('w is bf16[D]', w=w)
    if _spelling(eps) not in ('1e-06',):
        raise _other_case('eps is its default', eps=eps)
    x_shape = x.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 24, 256):
        raise _violated('x.shape == (T, 24, 256)', x_shape=x_shape, T=T)
    if w_shape != (256,):
        raise _violated('w.shape == (256,)', w_shape=w_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


def _call_2_of_function_17(function, /, x, w, eps=1e-06):
    """Check that a call of head_norm is one that is proved.

    Claimed at kernels/functions/tokens.py:17, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.k_norm.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 3, 'bf16'):
        raise _other_case('x is bf16[T, kv_heads, D]', x=x)
    if not _is_tensor(w, 1, 'bf16'):
        raise _other_case('w is bf16[D]', w=w)
    if _spelling(eps) not in ('1e-06',):
        raise _other_case('eps is its default', eps=eps)
    x_shape = x.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 4, 256):
        raise _violated('x.shape == (T, 4, 256)', x_shape=x_shape, T=T)
    if w_shape != (256,):
        raise _violated('w.shape == (256,)', w_shape=w_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 68195e95a678da910e317a361a6907906e8aa96b415627fcfc1534e56aa1c5a9
# fingerprint 86b02cb72e0e944b045cd0f7ecf2c474bf9eeaf57b69880bc488ceab90abd033
_FUNCTIONS.append((
    'head_norm',
    '34041d4f049b1ef11a3ced8d0e7f68524d42ae309ddfd88dea50ea226501ef00',
    (),
    [_call_1_of_function_17, _call_2_of_function_17],
))


def _call_1_of_function_18(function, /, x, eps=1e-06):
    """Check that a call of l2norm is one that is proved.

    Claimed at kernels/functions/tokens.py:19, for Qwen/Qwen3.8-27B@1.0:layers[*].gdn.l2norm.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 3, 'bf16'):
        raise _other_case('x is bf16[T, k_heads, DK]', x=x)
    if _spelling(eps) not in ('1e-06',):
        raise _other_case('eps is its default', eps=eps)
    x_shape = x.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    x_stride_1 = x.stride(1)
    x_stride_2 = x.stride(2)
    if x_shape != (T, 16, 128):
        raise _violated('x.shape == (T, 16, 128)', x_shape=x_shape, T=T)
    if x_stride_1 != 128:
        raise _violated('stride(x, 1) == DK', x_stride_1=x_stride_1)
    if x_stride_2 != 1:
        raise _violated('stride(x, 2) == 1', x_stride_2=x_stride_2)
    _require_free('x', x, (0,))
    _tensors = {'x': x}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 151a2390fd332522dc89bea4752a891923c993a53b28bfdf94058ab7aef96ff8
_FUNCTIONS.append((
    'l2norm',
    'fc32ec2ac18aca72938177740ce29a2ef3cf425cb4a21f3455d5a6a6a666efd1',
    (),
    [_call_1_of_function_18],
))


def _call_1_of_function_19(function, /, x, z, w, eps=1e-06):
    """Check that a call of gated_norm is one that is proved.

    Claimed at kernels/functions/tokens.py:21, for Qwen/Qwen3.8-27B@1.0:layers[*].gdn.out_norm.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - z is finite
    - w is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 3, 'bf16'):
        raise _other_case('x is bf16[T, v_heads, DV]', x=x)
    if not _is_tensor(z, 3, 'bf16'):
        raise _other_case('z is bf16[T, v_heads, DV]', z=z)
    if not _is_tensor(w, 1, 'bf16'):
        raise _other_case('w is bf16[DV]', w=w)
    if _spelling(eps) not in ('1e-06',):
        raise _other_case('eps is its default', eps=eps)
    x_shape = x.shape
    z_shape = z.shape
    w_shape = w.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 48, 128):
        raise _violated('x.shape == (T, 48, 128)', x_shape=x_shape, T=T)
    if z_shape != (T, 48, 128):
        raise _violated('z.shape == (T, 48, 128)', z_shape=z_shape, T=T)
    if w_shape != (128,):
        raise _violated('w.shape == (128,)', w_shape=w_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not z.is_contiguous():
        raise _violated('contiguous(z)', z=z)
    if not w.is_contiguous():
        raise _violated('contiguous(w)', w=w)
    _tensors = {'x': x, 'z': z, 'w': w}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('z', z, False)
        _require_finite('w', w, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 93e51159eabeb0b3dbf17b27cf5389cc378e5a953afbed5a588830680619a4b3
_FUNCTIONS.append((
    'gated_norm',
    '8148c3f9a73f2798007b573e440ba4b2fdd252ab83e63407110009ce5a404fb3',
    (),
    [_call_1_of_function_19],
))


def _call_1_of_function_20(function, /, x, h):
    """Check that a call of residual_add is one that is proved.

    Claimed at kernels/functions/tokens.py:24, for Qwen/Qwen3.8-27B@1.0:layers[*].attn_residual.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - h is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, H]', x=x)
    if not _is_tensor(h, 2, 'bf16'):
        raise _other_case('h is bf16[T, H]', h=h)
    x_shape = x.shape
    h_shape = h.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if h_shape != (T, 5120):
        raise _violated('h.shape == (T, 5120)', h_shape=h_shape, T=T)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not h.is_contiguous():
        raise _violated('contiguous(h)', h=h)
    _tensors = {'x': x, 'h': h}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('h', h, False)
    return _Backward(_tensors, (), False, 1)


def _call_2_of_function_20(function, /, x, h):
    """Check that a call of residual_add is one that is proved.

    Claimed at kernels/functions/tokens.py:24, for Qwen/Qwen3.8-27B@1.0:layers[*].mlp_residual.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - h is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[T, H]', x=x)
    if not _is_tensor(h, 2, 'bf16'):
        raise _other_case('h is bf16[T, H]', h=h)
    x_shape = x.shape
    h_shape = h.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if x_shape != (T, 5120):
        raise _violated('x.shape == (T, 5120)', x_shape=x_shape, T=T)
    if h_shape != (T, 5120):
        raise _violated('h.shape == (T, 5120)', h_shape=h_shape, T=T)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not h.is_contiguous():
        raise _violated('contiguous(h)', h=h)
    _tensors = {'x': x, 'h': h}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('h', h, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint a946c4de5fb29d4adc18cd8eb8326898f7184d8ec5e368847d76e2846e95eddc
# fingerprint 495312a4864682140c6a4c6e8179ccc588108967d055e793f246ba5aca8d2552
_FUNCTIONS.append((
    'residual_add',
    'a0b1f36aec7536ff0cc7d0a692a32684e330a0b242fd7bccd5285e0599d9ecc0',
    (),
    [_call_1_of_function_20, _call_2_of_function_20],
))


def _call_1_of_function_21(function, /, gate, up):
    """Check that a call of silu_mul is one that is proved.

    Claimed at kernels/functions/tokens.py:26, for Qwen/Qwen3.8-27B@1.0:layers[*].mlp.act.

    Checked only with THEFORMALERA_GUARDS=full:
    - gate is finite
    - up is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(gate, 2, 'bf16'):
        raise _other_case('gate is bf16[T, I]', gate=gate)
    if not _is_tensor(up, 2, 'bf16'):
        raise _other_case('up is bf16[T, I]', up=up)
    gate_shape = gate.shape
    up_shape = up.shape
    T = gate_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if gate_shape != (T, 17408):
        raise _violated('gate.shape == (T, 17408)', gate_shape=gate_shape, T=T)
    if up_shape != (T, 17408):
        raise _violated('up.shape == (T, 17408)', up_shape=up_shape, T=T)
    if not gate.is_contiguous():
        raise _violated('contiguous(gate)', gate=gate)
    if not up.is_contiguous():
        raise _violated('contiguous(up)', up=up)
    _tensors = {'gate': gate, 'up': up}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('gate', gate, False)
        _require_finite('up', up, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint c66402bd37aefbb4ae08ce002e65161095dd6157e06d8cbd32d4715a7cc1d12d
_FUNCTIONS.append((
    'silu_mul',
    '254472f6198001b9035f2ee00cfcc33caff903b3c044f605bd4ff9dbda5137d7',
    (),
    [_call_1_of_function_21],
))


def _call_1_of_function_22(function, /, x, gate):
    """Check that a call of attn_gate is one that is proved.

    Claimed at kernels/functions/tokens.py:28, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.gate.

    Checked only with THEFORMALERA_GUARDS=full:
    - x is finite
    - gate is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 3, 'bf16'):
        raise _other_case('x is bf16[T, heads, D]', x=x)
    if not _is_tensor(gate, 3, 'bf16'):
        raise _other_case('gate is bf16[T, heads, D]', gate=gate)
    x_shape = x.shape
    gate_shape = gate.shape
    T = x_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    x_stride_2 = x.stride(2)
    gate_stride_2 = gate.stride(2)
    if x_shape != (T, 24, 256):
        raise _violated('x.shape == (T, 24, 256)', x_shape=x_shape, T=T)
    if gate_shape != (T, 24, 256):
        raise _violated('gate.shape == (T, 24, 256)', gate_shape=gate_shape, T=T)
    if x_stride_2 != 1:
        raise _violated('stride(x, 2) == 1', x_stride_2=x_stride_2)
    if gate_stride_2 != 1:
        raise _violated('stride(gate, 2) == 1', gate_stride_2=gate_stride_2)
    _require_free('x', x, (0, 1))
    _require_free('gate', gate, (0, 1))
    _tensors = {'x': x, 'gate': gate}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('x', x, False)
        _require_finite('gate', gate, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 649a32a79b6e9178c53256e79d02c87eeef691f13f9ce4bcf926abb1661b7060
_FUNCTIONS.append((
    'attn_gate',
    'a78dc185290d2610b081762605d9db67ba262a704a7055a064c5c026c14cf3f2',
    (),
    [_call_1_of_function_22],
))


def _call_1_of_function_23(function, /, qg, heads):
    """Check that a call of split_gate is one that is proved.

    Claimed at kernels/functions/tokens.py:32, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.split_gate.

    Checked only with THEFORMALERA_GUARDS=full:
    - qg is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(qg, 2, 'bf16'):
        raise _other_case('qg is bf16[T, heads * 2 * D]', qg=qg)
    if not (_is_int(heads) and -9223372036854775808 <= heads <= 9223372036854775807):
        raise _other_case('heads is heads', heads=heads)
    qg_shape = qg.shape
    T = qg_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if qg_shape != (T, 12288):
        raise _violated('qg.shape == (T, 12288)', qg_shape=qg_shape, T=T)
    if heads != 24:
        raise _violated('heads == heads', heads=heads)
    if not qg.is_contiguous():
        raise _violated('contiguous(qg)', qg=qg)
    _tensors = {'qg': qg}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('qg', qg, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint b226e4d14ff71c1f4b0559d39ccc95d3384b14931769725c368ea72288e4b90c
_FUNCTIONS.append((
    'split_gate',
    '794ea2c8964aa16bb42643433d6d1aaa88bf70a94161749e195e28a5790fb7dc',
    (),
    [_call_1_of_function_23],
))


def _call_1_of_function_24(function, /, pos, inv_freq):
    """Check that a call of rope_table is one that is proved.

    Claimed at kernels/functions/tokens.py:38, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.rope_table.

    Checked only with THEFORMALERA_GUARDS=full:
    - 0 <= pos < 262144
    - inv_freq is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(pos, 2, 'i32'):
        raise _other_case('pos is i32[3, T]', pos=pos)
    if not _is_tensor(inv_freq, 1, 'fp32'):
        raise _other_case('inv_freq is fp32[R // 2]', inv_freq=inv_freq)
    pos_shape = pos.shape
    inv_freq_shape = inv_freq.shape
    T = pos_shape[1]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if pos_shape != (3, T):
        raise _violated('pos.shape == (3, T)', pos_shape=pos_shape, T=T)
    if inv_freq_shape != (32,):
        raise _violated('inv_freq.shape == (32,)', inv_freq_shape=inv_freq_shape)
    if not pos.is_contiguous():
        raise _violated('contiguous(pos)', pos=pos)
    if not inv_freq.is_contiguous():
        raise _violated('contiguous(inv_freq)', inv_freq=inv_freq)
    _tensors = {'pos': pos, 'inv_freq': inv_freq}
    _require_separate(_tensors)
    if FULL and not _tracing():
        for pos_entry in _entries(pos):
            if not 0 <= pos_entry < 262144:
                raise _violated('0 <= pos < 262144', pos_entry=pos_entry)
        _require_finite('inv_freq', inv_freq, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 6892c8754c0d06d7e487d478559b064c35926607e4baf85e912f84eb8e7524b8
_FUNCTIONS.append((
    'rope_table',
    '2ca25facbd642bb774d8a17ac19b3c00fb079bf2cc4c359c5dbc435af96b90f0',
    (),
    [_call_1_of_function_24],
))


def _call_1_of_function_25(function, /, q, k, cos, sin):
    """Check that a call of rope_ is one that is proved.

    Claimed at kernels/functions/tokens.py:40, for Qwen/Qwen3.8-27B@1.0:layers[*].attn.rope.

    Checked only with THEFORMALERA_GUARDS=full:
    - q is finite
    - k is finite
    - cos is finite
    - sin is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(q, 3, 'bf16'):
        raise _other_case('q is bf16[T, heads, D]', q=q)
    if not _is_tensor(k, 3, 'bf16'):
        raise _other_case('k is bf16[T, kv_heads, D]', k=k)
    if not _is_tensor(cos, 2, 'fp32'):
        raise _other_case('cos is fp32[T, R // 2]', cos=cos)
    if not _is_tensor(sin, 2, 'fp32'):
        raise _other_case('sin is fp32[T, R // 2]', sin=sin)
    q_shape = q.shape
    k_shape = k.shape
    cos_shape = cos.shape
    sin_shape = sin.shape
    T = q_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if q_shape != (T, 24, 256):
        raise _violated('q.shape == (T, 24, 256)', q_shape=q_shape, T=T)
    if k_shape != (T, 4, 256):
        raise _violated('k.shape == (T, 4, 256)', k_shape=k_shape, T=T)
    if cos_shape != (T, 32):
        raise _violated('cos.shape == (T, 32)', cos_shape=cos_shape, T=T)
    if sin_shape != (T, 32):
        raise _violated('sin.shape == (T, 32)', sin_shape=sin_shape, T=T)
    if not q.is_contiguous():
        raise _violated('contiguous(q)', q=q)
    if not k.is_contiguous():
        raise _violated('contiguous(k)', k=k)
    if not cos.is_contiguous():
        raise _violated('contiguous(cos)', cos=cos)
    if not sin.is_contiguous():
        raise _violated('contiguous(sin)', sin=sin)
    _tensors = {'q': q, 'k': k, 'cos': cos, 'sin': sin}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('q', q, False)
        _require_finite('k', k, False)
        _require_finite('cos', cos, False)
        _require_finite('sin', sin, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint ab7b4a5b1b879c184738da2a4695453df5e927b299e739a657601ea57dafa1d2
_FUNCTIONS.append((
    'rope_',
    'dd6c365980f78fbec5adf5267fd6ad8b827942ca75afff165c55224a19c0a9b1',
    (),
    [_call_1_of_function_25],
))


def _call_1_of_function_26(function, /, a, b, A_log, dt_bias):
    """Check that a call of gates is one that is proved.

    Claimed at kernels/functions/tokens.py:44, for Qwen/Qwen3.8-27B@1.0:layers[*].gdn.gates.

    Checked only with THEFORMALERA_GUARDS=full:
    - a is finite
    - b is finite
    - A_log is finite
    - dt_bias is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(a, 2, 'bf16'):
        raise _other_case('a is bf16[T, v_heads]', a=a)
    if not _is_tensor(b, 2, 'bf16'):
        raise _other_case('b is bf16[T, v_heads]', b=b)
    if not _is_tensor(A_log, 1, 'fp32'):
        raise _other_case('A_log is fp32[v_heads]', A_log=A_log)
    if not _is_tensor(dt_bias, 1, 'fp32'):
        raise _other_case('dt_bias is fp32[v_heads]', dt_bias=dt_bias)
    a_shape = a.shape
    b_shape = b.shape
    A_log_shape = A_log.shape
    dt_bias_shape = dt_bias.shape
    T = a_shape[0]
    if not 1 <= T <= 262144:
        raise _violated('1 <= T <= 262144 (domain)', T=T)
    if a_shape != (T, 48):
        raise _violated('a.shape == (T, 48)', a_shape=a_shape, T=T)
    if b_shape != (T, 48):
        raise _violated('b.shape == (T, 48)', b_shape=b_shape, T=T)
    if A_log_shape != (48,):
        raise _violated('A_log.shape == (48,)', A_log_shape=A_log_shape)
    if dt_bias_shape != (48,):
        raise _violated('dt_bias.shape == (48,)', dt_bias_shape=dt_bias_shape)
    if not a.is_contiguous():
        raise _violated('contiguous(a)', a=a)
    if not b.is_contiguous():
        raise _violated('contiguous(b)', b=b)
    if not A_log.is_contiguous():
        raise _violated('contiguous(A_log)', A_log=A_log)
    if not dt_bias.is_contiguous():
        raise _violated('contiguous(dt_bias)', dt_bias=dt_bias)
    _tensors = {'a': a, 'b': b, 'A_log': A_log, 'dt_bias': dt_bias}
    _require_separate(_tensors)
    if FULL and not _tracing():
        _require_finite('a', a, False)
        _require_finite('b', b, False)
        _require_finite('A_log', A_log, False)
        _require_finite('dt_bias', dt_bias, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 176df959e93338ab3b5d233179bcb6a53c2065519261300f77389ea509d6eae6
_FUNCTIONS.append((
    'gates',
    '9a054ff498bf073626d07baff92196aaf2992989f3d7c5f280df19985bc5c842',
    (),
    [_call_1_of_function_26],
))


def _call_1_of_function_27(function, /, x, cos, sin, k_cache, v_cache, cu_seqlens, max_length, block_table, *, input_norm, q_proj, k_proj, v_proj, q_norm, k_norm, o_proj, post_attn_norm, gate_proj, up_proj, down_proj):
    """Check that a call of attention_prefill is one that is proved.

    Claimed at kernels/functions/whole_layers.py:58, for attention_prefill.

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - cu_seqlens runs from 0 to tokens
    - 0 <= block_table < pages_block_table
    - distinct(block_table)
    - x is finite
    - cos is finite
    - sin is finite
    - input_norm is finite
    - post_attn_norm is finite
    - gate_proj is finite
    - up_proj is finite
    - down_proj is finite
    - q_proj is finite
    - k_proj is finite
    - v_proj is finite
    - q_norm is finite
    - k_norm is finite
    - o_proj is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[B, S, H]', x=x)
    if not _is_tensor(cos, 2, 'fp32'):
        raise _other_case('cos is fp32[B, S, R // 2]', cos=cos)
    if not _is_tensor(sin, 2, 'fp32'):
        raise _other_case('sin is fp32[B, S, R // 2]', sin=sin)
    if not _is_tensor(k_cache, 4, 'bf16'):
        raise _other_case('k_cache is bf16[B, S, kv_heads, D]', k_cache=k_cache)
    if not _is_tensor(v_cache, 4, 'bf16'):
        raise _other_case('v_cache is bf16[B, S, kv_heads, D]', v_cache=v_cache)
    if not _is_tensor(cu_seqlens, 1, 'i32'):
        raise _other_case('cu_seqlens is i32[B + 1]', cu_seqlens=cu_seqlens)
    if not (_is_int(max_length) and -9223372036854775808 <= max_length <= 9223372036854775807):
        raise _other_case('max_length is S', max_length=max_length)
    if not _is_tensor(block_table, 2, 'i32'):
        raise _other_case('block_table is i32[B, cdiv(S, 16)]', block_table=block_table)
    if not _is_tensor(input_norm, 1, 'bf16'):
        raise _other_case('input_norm is bf16[H]', input_norm=input_norm)
    if not _is_tensor(post_attn_norm, 1, 'bf16'):
        raise _other_case('post_attn_norm is bf16[H]', post_attn_norm=post_attn_norm)
    if not _is_tensor(gate_proj, 2, 'bf16'):
        raise _other_case('gate_proj is bf16[I, H]', gate_proj=gate_proj)
    if not _is_tensor(up_proj, 2, 'bf16'):
        raise _other_case('up_proj is bf16[I, H]', up_proj=up_proj)
    if not _is_tensor(down_proj, 2, 'bf16'):
        raise _other_case('down_proj is bf16[H, I]', down_proj=down_proj)
    if not _is_tensor(q_proj, 2, 'bf16'):
        raise _other_case('q_proj is bf16[heads * 2 * D, H]', q_proj=q_proj)
    if not _is_tensor(k_proj, 2, 'bf16'):
        raise _other_case('k_proj is bf16[kv_heads * D, H]', k_proj=k_proj)
    if not _is_tensor(v_proj, 2, 'bf16'):
        raise _other_case('v_proj is bf16[kv_heads * D, H]', v_proj=v_proj)
    if not _is_tensor(q_norm, 1, 'bf16'):
        raise _other_case('q_norm is bf16[D]', q_norm=q_norm)
    if not _is_tensor(k_norm, 1, 'bf16'):
        raise _other_case('k_norm is bf16[D]', k_norm=k_norm)
    if not _is_tensor(o_proj, 2, 'bf16'):
        raise _other_case('o_proj is bf16[H, heads * D]', o_proj=o_proj)
    x_shape = x.shape
    cos_shape = cos.shape
    sin_shape = sin.shape
    k_cache_shape = k_cache.shape
    v_cache_shape = v_cache.shape
    cu_seqlens_shape = cu_seqlens.shape
    block_table_shape = block_table.shape
    input_norm_shape = input_norm.shape
    post_attn_norm_shape = post_attn_norm.shape
    gate_proj_shape = gate_proj.shape
    up_proj_shape = up_proj.shape
    down_proj_shape = down_proj.shape
    q_proj_shape = q_proj.shape
    k_proj_shape = k_proj.shape
    v_proj_shape = v_proj.shape
    q_norm_shape = q_norm.shape
    k_norm_shape = k_norm.shape
    o_proj_shape = o_proj.shape
    B = block_table_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    S = max_length
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    tokens = x_shape[0]
    if not 1 <= tokens <= 268435456:
        raise _violated('1 <= tokens <= 268435456 (domain)', tokens=tokens)
    pages_block_table = k_cache_shape[0]
    if not 1 <= pages_block_table <= 2147483647:
        raise _violated('1 <= pages_block_table <= 2147483647 (domain)', pages_block_table=pages_block_table)
    block_table_stride_1 = block_table.stride(1)
    if x_shape != (tokens, 5120):
        raise _violated('x.shape == (tokens, 5120)', x_shape=x_shape, tokens=tokens)
    if cos_shape != (tokens, 32):
        raise _violated('cos.shape == (tokens, 32)', cos_shape=cos_shape, tokens=tokens)
    if sin_shape != (tokens, 32):
        raise _violated('sin.shape == (tokens, 32)', sin_shape=sin_shape, tokens=tokens)
    if k_cache_shape != (pages_block_table, 16, 4, 256):
        raise _violated('k_cache.shape == (pages_block_table, 16, 4, 256)', k_cache_shape=k_cache_shape, pages_block_table=pages_block_table)
    if v_cache_shape != (pages_block_table, 16, 4, 256):
        raise _violated('v_cache.shape == (pages_block_table, 16, 4, 256)', v_cache_shape=v_cache_shape, pages_block_table=pages_block_table)
    if cu_seqlens_shape != (B + 1,):
        raise _violated('cu_seqlens.shape == (B + 1,)', cu_seqlens_shape=cu_seqlens_shape, B=B)
    if block_table_shape != (B, (S + 15) // 16):
        raise _violated('block_table.shape == (B, (S + 15) // 16)', block_table_shape=block_table_shape, B=B, S=S)
    if input_norm_shape != (5120,):
        raise _violated('input_norm.shape == (5120,)', input_norm_shape=input_norm_shape)
    if post_attn_norm_shape != (5120,):
        raise _violated('post_attn_norm.shape == (5120,)', post_attn_norm_shape=post_attn_norm_shape)
    if gate_proj_shape != (17408, 5120):
        raise _violated('gate_proj.shape == (17408, 5120)', gate_proj_shape=gate_proj_shape)
    if up_proj_shape != (17408, 5120):
        raise _violated('up_proj.shape == (17408, 5120)', up_proj_shape=up_proj_shape)
    if down_proj_shape != (5120, 17408):
        raise _violated('down_proj.shape == (5120, 17408)', down_proj_shape=down_proj_shape)
    if q_proj_shape != (12288, 5120):
        raise _violated('q_proj.shape == (12288, 5120)', q_proj_shape=q_proj_shape)
    if k_proj_shape != (1024, 5120):
        raise _violated('k_proj.shape == (1024, 5120)', k_proj_shape=k_proj_shape)
    if v_proj_shape != (1024, 5120):
        raise _violated('v_proj.shape == (1024, 5120)', v_proj_shape=v_proj_shape)
    if q_norm_shape != (256,):
        raise _violated('q_norm.shape == (256,)', q_norm_shape=q_norm_shape)
    if k_norm_shape != (256,):
        raise _violated('k_norm.shape == (256,)', k_norm_shape=k_norm_shape)
    if o_proj_shape != (5120, 6144):
        raise _violated('o_proj.shape == (5120, 6144)', o_proj_shape=o_proj_shape)
    if max_length != S:
        raise _violated('max_length == S', max_length=max_length, S=S)
    if block_table_stride_1 != 1:
        raise _violated('stride(block_table, 1) == 1', block_table_stride_1=block_table_stride_1)
    if not B <= tokens:
        raise _violated('B <= tokens', B=B, tokens=tokens)
    if not tokens <= B * S:
        raise _violated('tokens <= B * S', tokens=tokens, B=B, S=S)
    if not tokens <= 262144:
        raise _violated('tokens <= 262144', tokens=tokens)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not cos.is_contiguous():
        raise _violated('contiguous(cos)', cos=cos)
    if not sin.is_contiguous():
        raise _violated('contiguous(sin)', sin=sin)
    if not k_cache.is_contiguous():
        raise _violated('contiguous(k_cache)', k_cache=k_cache)
    if not v_cache.is_contiguous():
        raise _violated('contiguous(v_cache)', v_cache=v_cache)
    if not cu_seqlens.is_contiguous():
        raise _violated('contiguous(cu_seqlens)', cu_seqlens=cu_seqlens)
    _require_free('block_table', block_table, (0,))
    if not input_norm.is_contiguous():
        raise _violated('contiguous(input_norm)', input_norm=input_norm)
    if not post_attn_norm.is_contiguous():
        raise _violated('contiguous(post_attn_norm)', post_attn_norm=post_attn_norm)
    if not gate_proj.is_contiguous():
        raise _violated('contiguous(gate_proj)', gate_proj=gate_proj)
    if not up_proj.is_contiguous():
        raise _violated('contiguous(up_proj)', up_proj=up_proj)
    if not down_proj.is_contiguous():
        raise _violated('contiguous(down_proj)', down_proj=down_proj)
    if not q_proj.is_contiguous():
        raise _violated('contiguous(q_proj)', q_proj=q_proj)
    if not k_proj.is_contiguous():
        raise _violated('contiguous(k_proj)', k_proj=k_proj)
    if not v_proj.is_contiguous():
        raise _violated('contiguous(v_proj)', v_proj=v_proj)
    if not q_norm.is_contiguous():
        raise _violated('contiguous(q_norm)', q_norm=q_norm)
    if not k_norm.is_contiguous():
        raise _violated('contiguous(k_norm)', k_norm=k_norm)
    if not o_proj.is_contiguous():
        raise _violated('contiguous(o_proj)', o_proj=o_proj)
    _tensors = {'x': x, 'cos': cos, 'sin': sin, 'k_cache': k_cache, 'v_cache': v_cache, 'cu_seqlens': cu_seqlens, 'block_table': block_table, 'input_norm': input_norm, 'post_attn_norm': post_attn_norm, 'gate_proj': gate_proj, 'up_proj': up_proj, 'down_proj': down_proj, 'q_proj': q_proj, 'k_proj': k_proj, 'v_proj': v_proj, 'q_norm': q_norm, 'k_norm': k_norm, 'o_proj': o_proj}
    _require_separate(_tensors)
    if FULL and not _tracing():
        for length in _differences(cu_seqlens):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        if _entries(cu_seqlens)[::len(cu_seqlens) - 1] != [0, tokens]:
            raise _violated('cu_seqlens runs from 0 to tokens', cu_seqlens=cu_seqlens, tokens=tokens)
        for block_table_entry in _entries(block_table, _differences(cu_seqlens), 16):
            if not 0 <= block_table_entry < pages_block_table:
                raise _violated('0 <= block_table < pages_block_table', block_table_entry=block_table_entry, pages_block_table=pages_block_table)
        _require_distinct('distinct(block_table)', _entries(block_table, _differences(cu_seqlens), 16))
        _require_finite('x', x, False)
        _require_finite('cos', cos, False)
        _require_finite('sin', sin, False)
        _require_finite('input_norm', input_norm, False)
        _require_finite('post_attn_norm', post_attn_norm, False)
        _require_finite('gate_proj', gate_proj, False)
        _require_finite('up_proj', up_proj, False)
        _require_finite('down_proj', down_proj, False)
        _require_finite('q_proj', q_proj, False)
        _require_finite('k_proj', k_proj, False)
        _require_finite('v_proj', v_proj, False)
        _require_finite('q_norm', q_norm, False)
        _require_finite('k_norm', k_norm, False)
        _require_finite('o_proj', o_proj, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 78a43249041be77a7f9daf48319670e4ac97068b195371fb363f88e5351928ee
_FUNCTIONS.append((
    'attention_prefill',
    '1ab36bf79b8fcdbaf79314126a32e7c959f6392096504319ee29b046c58eaf81',
    (),
    [_call_1_of_function_27],
))


def _call_1_of_function_28(function, /, x, cos, sin, k_cache, v_cache, block_table, seq_lens, *, input_norm, q_proj, k_proj, v_proj, q_norm, k_norm, o_proj, post_attn_norm, gate_proj, up_proj, down_proj):
    """Check that a call of attention_decode is one that is proved.

    Claimed at kernels/functions/whole_layers.py:58, for attention_decode.

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - 0 <= block_table < pages_block_table
    - distinct(block_table)
    - x is finite
    - cos is finite
    - sin is finite
    - input_norm is finite
    - post_attn_norm is finite
    - gate_proj is finite
    - up_proj is finite
    - down_proj is finite
    - q_proj is finite
    - k_proj is finite
    - v_proj is finite
    - q_norm is finite
    - k_norm is finite
    - o_proj is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[B, H]', x=x)
    if not _is_tensor(cos, 2, 'fp32'):
        raise _other_case('cos is fp32[B, R // 2]', cos=cos)
    if not _is_tensor(sin, 2, 'fp32'):
        raise _other_case('sin is fp32[B, R // 2]', sin=sin)
    if not _is_tensor(k_cache, 4, 'bf16'):
        raise _other_case('k_cache is bf16[B, S, kv_heads, D]', k_cache=k_cache)
    if not _is_tensor(v_cache, 4, 'bf16'):
        raise _other_case('v_cache is bf16[B, S, kv_heads, D]', v_cache=v_cache)
    if not _is_tensor(block_table, 2, 'i32'):
        raise _other_case('block_table is i32[B, cdiv(S, 16)]', block_table=block_table)
    if not _is_tensor(seq_lens, 1, 'i32'):
        raise _other_case('seq_lens is i32[B]', seq_lens=seq_lens)
    if not _is_tensor(input_norm, 1, 'bf16'):
        raise _other_case('input_norm is bf16[H]', input_norm=input_norm)
    if not _is_tensor(post_attn_norm, 1, 'bf16'):
        raise _other_case('post_attn_norm is bf16[H]', post_attn_norm=post_attn_norm)
    if not _is_tensor(gate_proj, 2, 'bf16'):
        raise _other_case('gate_proj is bf16[I, H]', gate_proj=gate_proj)
    if not _is_tensor(up_proj, 2, 'bf16'):
        raise _other_case('up_proj is bf16[I, H]', up_proj=up_proj)
    if not _is_tensor(down_proj, 2, 'bf16'):
        raise _other_case('down_proj is bf16[H, I]', down_proj=down_proj)
    if not _is_tensor(q_proj, 2, 'bf16'):
        raise _other_case('q_proj is bf16[heads * 2 * D, H]', q_proj=q_proj)
    if not _is_tensor(k_proj, 2, 'bf16'):
        raise _other_case('k_proj is bf16[kv_heads * D, H]', k_proj=k_proj)
    if not _is_tensor(v_proj, 2, 'bf16'):
        raise _other_case('v_proj is bf16[kv_heads * D, H]', v_proj=v_proj)
    if not _is_tensor(q_norm, 1, 'bf16'):
        raise _other_case('q_norm is bf16[D]', q_norm=q_norm)
    if not _is_tensor(k_norm, 1, 'bf16'):
        raise _other_case('k_norm is bf16[D]', k_norm=k_norm)
    if not _is_tensor(o_proj, 2, 'bf16'):
        raise _other_case('o_proj is bf16[H, heads * D]', o_proj=o_proj)
    x_shape = x.shape
    cos_shape = cos.shape
    sin_shape = sin.shape
    k_cache_shape = k_cache.shape
    v_cache_shape = v_cache.shape
    block_table_shape = block_table.shape
    seq_lens_shape = seq_lens.shape
    input_norm_shape = input_norm.shape
    post_attn_norm_shape = post_attn_norm.shape
    gate_proj_shape = gate_proj.shape
    up_proj_shape = up_proj.shape
    down_proj_shape = down_proj.shape
    q_proj_shape = q_proj.shape
    k_proj_shape = k_proj.shape
    v_proj_shape = v_proj.shape
    q_norm_shape = q_norm.shape
    k_norm_shape = k_norm.shape
    o_proj_shape = o_proj.shape
    B = x_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    pages_block_table = k_cache_shape[0]
    if not 1 <= pages_block_table <= 2147483647:
        raise _violated('1 <= pages_block_table <= 2147483647 (domain)', pages_block_table=pages_block_table)
    S = block_table_shape[1] * 16
    if 262144 < S:
        S = 262144
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    block_table_stride_1 = block_table.stride(1)
    if x_shape != (B, 5120):
        raise _violated('x.shape == (B, 5120)', x_shape=x_shape, B=B)
    if cos_shape != (B, 32):
        raise _violated('cos.shape == (B, 32)', cos_shape=cos_shape, B=B)
    if sin_shape != (B, 32):
        raise _violated('sin.shape == (B, 32)', sin_shape=sin_shape, B=B)
    if k_cache_shape != (pages_block_table, 16, 4, 256):
        raise _violated('k_cache.shape == (pages_block_table, 16, 4, 256)', k_cache_shape=k_cache_shape, pages_block_table=pages_block_table)
    if v_cache_shape != (pages_block_table, 16, 4, 256):
        raise _violated('v_cache.shape == (pages_block_table, 16, 4, 256)', v_cache_shape=v_cache_shape, pages_block_table=pages_block_table)
    if block_table_shape != (B, (S + 15) // 16):
        raise _violated('block_table.shape == (B, (S + 15) // 16)', block_table_shape=block_table_shape, B=B, S=S)
    if seq_lens_shape != (B,):
        raise _violated('seq_lens.shape == (B,)', seq_lens_shape=seq_lens_shape, B=B)
    if input_norm_shape != (5120,):
        raise _violated('input_norm.shape == (5120,)', input_norm_shape=input_norm_shape)
    if post_attn_norm_shape != (5120,):
        raise _violated('post_attn_norm.shape == (5120,)', post_attn_norm_shape=post_attn_norm_shape)
    if gate_proj_shape != (17408, 5120):
        raise _violated('gate_proj.shape == (17408, 5120)', gate_proj_shape=gate_proj_shape)
    if up_proj_shape != (17408, 5120):
        raise _violated('up_proj.shape == (17408, 5120)', up_proj_shape=up_proj_shape)
    if down_proj_shape != (5120, 17408):
        raise _violated('down_proj.shape == (5120, 17408)', down_proj_shape=down_proj_shape)
    if q_proj_shape != (12288, 5120):
        raise _violated('q_proj.shape == (12288, 5120)', q_proj_shape=q_proj_shape)
    if k_proj_shape != (1024, 5120):
        raise _violated('k_proj.shape == (1024, 5120)', k_proj_shape=k_proj_shape)
    if v_proj_shape != (1024, 5120):
        raise _violated('v_proj.shape == (1024, 5120)', v_proj_shape=v_proj_shape)
    if q_norm_shape != (256,):
        raise _violated('q_norm.shape == (256,)', q_norm_shape=q_norm_shape)
    if k_norm_shape != (256,):
        raise _violated('k_norm.shape == (256,)', k_norm_shape=k_norm_shape)
    if o_proj_shape != (5120, 6144):
        raise _violated('o_proj.shape == (5120, 6144)', o_proj_shape=o_proj_shape)
    if block_table_stride_1 != 1:
        raise _violated('stride(block_table, 1) == 1', block_table_stride_1=block_table_stride_1)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not cos.is_contiguous():
        raise _violated('contiguous(cos)', cos=cos)
    if not sin.is_contiguous():
        raise _violated('contiguous(sin)', sin=sin)
    if not k_cache.is_contiguous():
        raise _violated('contiguous(k_cache)', k_cache=k_cache)
    if not v_cache.is_contiguous():
        raise _violated('contiguous(v_cache)', v_cache=v_cache)
    _require_free('block_table', block_table, (0,))
    if not seq_lens.is_contiguous():
        raise _violated('contiguous(seq_lens)', seq_lens=seq_lens)
    if not input_norm.is_contiguous():
        raise _violated('contiguous(input_norm)', input_norm=input_norm)
    if not post_attn_norm.is_contiguous():
        raise _violated('contiguous(post_attn_norm)', post_attn_norm=post_attn_norm)
    if not gate_proj.is_contiguous():
        raise _violated('contiguous(gate_proj)', gate_proj=gate_proj)
    if not up_proj.is_contiguous():
        raise _violated('contiguous(up_proj)', up_proj=up_proj)
    if not down_proj.is_contiguous():
        raise _violated('contiguous(down_proj)', down_proj=down_proj)
    if not q_proj.is_contiguous():
        raise _violated('contiguous(q_proj)', q_proj=q_proj)
    if not k_proj.is_contiguous():
        raise _violated('contiguous(k_proj)', k_proj=k_proj)
    if not v_proj.is_contiguous():
        raise _violated('contiguous(v_proj)', v_proj=v_proj)
    if not q_norm.is_contiguous():
        raise _violated('contiguous(q_norm)', q_norm=q_norm)
    if not k_norm.is_contiguous():
        raise _violated('contiguous(k_norm)', k_norm=k_norm)
    if not o_proj.is_contiguous():
        raise _violated('contiguous(o_proj)', o_proj=o_proj)
    _tensors = {'x': x, 'cos': cos, 'sin': sin, 'k_cache': k_cache, 'v_cache': v_cache, 'block_table': block_table, 'seq_lens': seq_lens, 'input_norm': input_norm, 'post_attn_norm': post_attn_norm, 'gate_proj': gate_proj, 'up_proj': up_proj, 'down_proj': down_proj, 'q_proj': q_proj, 'k_proj': k_proj, 'v_proj': v_proj, 'q_norm': q_norm, 'k_norm': k_norm, 'o_proj': o_proj}
    _require_separate(_tensors)
    if FULL and not _tracing():
        for length in _entries(seq_lens):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        for block_table_entry in _entries(block_table, _entries(seq_lens), 16):
            if not 0 <= block_table_entry < pages_block_table:
                raise _violated('0 <= block_table < pages_block_table', block_table_entry=block_table_entry, pages_block_table=pages_block_table)
        _require_distinct('distinct(block_table)', _entries(block_table, _entries(seq_lens), 16))
        _require_finite('x', x, False)
        _require_finite('cos', cos, False)
        _require_finite('sin', sin, False)
        _require_finite('input_norm', input_norm, False)
        _require_finite('post_attn_norm', post_attn_norm, False)
        _require_finite('gate_proj', gate_proj, False)
        _require_finite('up_proj', up_proj, False)
        _require_finite('down_proj', down_proj, False)
        _require_finite('q_proj', q_proj, False)
        _require_finite('k_proj', k_proj, False)
        _require_finite('v_proj', v_proj, False)
        _require_finite('q_norm', q_norm, False)
        _require_finite('k_norm', k_norm, False)
        _require_finite('o_proj', o_proj, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 2ccd46b7dc0cdefac5f489f1f5c3f8530c489826f6c4133996eb06f7313beb12
_FUNCTIONS.append((
    'attention_decode',
    '62243f5167388f53d3d43207b0b44fd87e2cdd60613f81f4300fee1b03575b99',
    (),
    [_call_1_of_function_28],
))


def _call_1_of_function_29(function, /, x, conv_pool, state_pool, slots, cu_seqlens, max_length, *, input_norm, in_proj_qkv, in_proj_z, in_proj_a, in_proj_b, conv_weight, A_log, dt_bias, out_norm, out_proj, post_attn_norm, gate_proj, up_proj, down_proj):
    """Check that a call of deltanet_prefill is one that is proved.

    Claimed at kernels/functions/whole_layers.py:58, for deltanet_prefill.

    Checked only with THEFORMALERA_GUARDS=full:
    - 1 <= seq_lens <= S
    - cu_seqlens runs from 0 to tokens
    - 0 <= slots < slots_slots
    - distinct(slots)
    - x is finite
    - input_norm is finite
    - post_attn_norm is finite
    - gate_proj is finite
    - up_proj is finite
    - down_proj is finite
    - in_proj_qkv is finite
    - in_proj_z is finite
    - in_proj_a is finite
    - in_proj_b is finite
    - conv_weight is finite
    - A_log is finite
    - dt_bias is finite
    - out_norm is finite
    - out_proj is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[B, S, H]', x=x)
    if not _is_tensor(conv_pool, 3, 'bf16'):
        raise _other_case('conv_pool is bf16[B, C, taps - 1]', conv_pool=conv_pool)
    if not _is_tensor(state_pool, 4, 'fp32'):
        raise _other_case('state_pool is fp32[B, v_heads, DK, DV]', state_pool=state_pool)
    if not _is_tensor(slots, 1, 'i32'):
        raise _other_case('slots is i32[B]', slots=slots)
    if not _is_tensor(cu_seqlens, 1, 'i32'):
        raise _other_case('cu_seqlens is i32[B + 1]', cu_seqlens=cu_seqlens)
    if not (_is_int(max_length) and -9223372036854775808 <= max_length <= 9223372036854775807):
        raise _other_case('max_length is S', max_length=max_length)
    if not _is_tensor(input_norm, 1, 'bf16'):
        raise _other_case('input_norm is bf16[H]', input_norm=input_norm)
    if not _is_tensor(post_attn_norm, 1, 'bf16'):
        raise _other_case('post_attn_norm is bf16[H]', post_attn_norm=post_attn_norm)
    if not _is_tensor(gate_proj, 2, 'bf16'):
        raise _other_case('gate_proj is bf16[I, H]', gate_proj=gate_proj)
    if not _is_tensor(up_proj, 2, 'bf16'):
        raise _other_case('up_proj is bf16[I, H]', up_proj=up_proj)
    if not _is_tensor(down_proj, 2, 'bf16'):
        raise _other_case('down_proj is bf16[H, I]', down_proj=down_proj)
    if not _is_tensor(in_proj_qkv, 2, 'bf16'):
        raise _other_case('in_proj_qkv is bf16[C, H]', in_proj_qkv=in_proj_qkv)
    if not _is_tensor(in_proj_z, 2, 'bf16'):
        raise _other_case('in_proj_z is bf16[v_heads * DV, H]', in_proj_z=in_proj_z)
    if not _is_tensor(in_proj_a, 2, 'bf16'):
        raise _other_case('in_proj_a is bf16[v_heads, H]', in_proj_a=in_proj_a)
    if not _is_tensor(in_proj_b, 2, 'bf16'):
        raise _other_case('in_proj_b is bf16[v_heads, H]', in_proj_b=in_proj_b)
    if not _is_tensor(conv_weight, 2, 'bf16'):
        raise _other_case('conv_weight is bf16[C, taps]', conv_weight=conv_weight)
    if not _is_tensor(A_log, 1, 'fp32'):
        raise _other_case('A_log is fp32[v_heads]', A_log=A_log)
    if not _is_tensor(dt_bias, 1, 'fp32'):
        raise _other_case('dt_bias is fp32[v_heads]', dt_bias=dt_bias)
    if not _is_tensor(out_norm, 1, 'bf16'):
        raise _other_case('out_norm is bf16[DV]', out_norm=out_norm)
    if not _is_tensor(out_proj, 2, 'bf16'):
        raise _other_case('out_proj is bf16[H, v_heads * DV]', out_proj=out_proj)
    x_shape = x.shape
    conv_pool_shape = conv_pool.shape
    state_pool_shape = state_pool.shape
    slots_shape = slots.shape
    cu_seqlens_shape = cu_seqlens.shape
    input_norm_shape = input_norm.shape
    post_attn_norm_shape = post_attn_norm.shape
    gate_proj_shape = gate_proj.shape
    up_proj_shape = up_proj.shape
    down_proj_shape = down_proj.shape
    in_proj_qkv_shape = in_proj_qkv.shape
    in_proj_z_shape = in_proj_z.shape
    in_proj_a_shape = in_proj_a.shape
    in_proj_b_shape = in_proj_b.shape
    conv_weight_shape = conv_weight.shape
    A_log_shape = A_log.shape
    dt_bias_shape = dt_bias.shape
    out_norm_shape = out_norm.shape
    out_proj_shape = out_proj.shape
    B = slots_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    S = max_length
    if not 1 <= S <= 262144:
        raise _violated('1 <= S <= 262144 (domain)', S=S)
    tokens = x_shape[0]
    if not 1 <= tokens <= 268435456:
        raise _violated('1 <= tokens <= 268435456 (domain)', tokens=tokens)
    slots_slots = conv_pool_shape[0]
    if not 1 <= slots_slots <= 2147483647:
        raise _violated('1 <= slots_slots <= 2147483647 (domain)', slots_slots=slots_slots)
    if x_shape != (tokens, 5120):
        raise _violated('x.shape == (tokens, 5120)', x_shape=x_shape, tokens=tokens)
    if conv_pool_shape != (slots_slots, 3, 10240):
        raise _violated('conv_pool.shape == (slots_slots, 3, 10240)', conv_pool_shape=conv_pool_shape, slots_slots=slots_slots)
    if state_pool_shape != (slots_slots, 48, 128, 128):
        raise _violated('state_pool.shape == (slots_slots, 48, 128, 128)', state_pool_shape=state_pool_shape, slots_slots=slots_slots)
    if slots_shape != (B,):
        raise _violated('slots.shape == (B,)', slots_shape=slots_shape, B=B)
    if cu_seqlens_shape != (B + 1,):
        raise _violated('cu_seqlens.shape == (B + 1,)', cu_seqlens_shape=cu_seqlens_shape, B=B)
    if input_norm_shape != (5120,):
        raise _violated('input_norm.shape == (5120,)', input_norm_shape=input_norm_shape)
    if post_attn_norm_shape != (5120,):
        raise _violated('post_attn_norm.shape == (5120,)', post_attn_norm_shape=post_attn_norm_shape)
    if gate_proj_shape != (17408, 5120):
        raise _violated('gate_proj.shape == (17408, 5120)', gate_proj_shape=gate_proj_shape)
    if up_proj_shape != (17408, 5120):
        raise _violated('up_proj.shape == (17408, 5120)', up_proj_shape=up_proj_shape)
    if down_proj_shape != (5120, 17408):
        raise _violated('down_proj.shape == (5120, 17408)', down_proj_shape=down_proj_shape)
    if in_proj_qkv_shape != (10240, 5120):
        raise _violated('in_proj_qkv.shape == (10240, 5120)', in_proj_qkv_shape=in_proj_qkv_shape)
    if in_proj_z_shape != (6144, 5120):
        raise _violated('in_proj_z.shape == (6144, 5120)', in_proj_z_shape=in_proj_z_shape)
    if in_proj_a_shape != (48, 5120):
        raise _violated('in_proj_a.shape == (48, 5120)', in_proj_a_shape=in_proj_a_shape)
    if in_proj_b_shape != (48, 5120):
        raise _violated('in_proj_b.shape == (48, 5120)', in_proj_b_shape=in_proj_b_shape)
    if conv_weight_shape != (10240, 4):
        raise _violated('conv_weight.shape == (10240, 4)', conv_weight_shape=conv_weight_shape)
    if A_log_shape != (48,):
        raise _violated('A_log.shape == (48,)', A_log_shape=A_log_shape)
    if dt_bias_shape != (48,):
        raise _violated('dt_bias.shape == (48,)', dt_bias_shape=dt_bias_shape)
    if out_norm_shape != (128,):
        raise _violated('out_norm.shape == (128,)', out_norm_shape=out_norm_shape)
    if out_proj_shape != (5120, 6144):
        raise _violated('out_proj.shape == (5120, 6144)', out_proj_shape=out_proj_shape)
    if max_length != S:
        raise _violated('max_length == S', max_length=max_length, S=S)
    if not B <= tokens:
        raise _violated('B <= tokens', B=B, tokens=tokens)
    if not tokens <= B * S:
        raise _violated('tokens <= B * S', tokens=tokens, B=B, S=S)
    if not tokens <= 262144:
        raise _violated('tokens <= 262144', tokens=tokens)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not conv_pool.is_contiguous():
        raise _violated('contiguous(conv_state)', conv_pool=conv_pool)
    if not state_pool.is_contiguous():
        raise _violated('contiguous(state)', state_pool=state_pool)
    if not slots.is_contiguous():
        raise _violated('contiguous(slots)', slots=slots)
    if not cu_seqlens.is_contiguous():
        raise _violated('contiguous(cu_seqlens)', cu_seqlens=cu_seqlens)
    if not input_norm.is_contiguous():
        raise _violated('contiguous(input_norm)', input_norm=input_norm)
    if not post_attn_norm.is_contiguous():
        raise _violated('contiguous(post_attn_norm)', post_attn_norm=post_attn_norm)
    if not gate_proj.is_contiguous():
        raise _violated('contiguous(gate_proj)', gate_proj=gate_proj)
    if not up_proj.is_contiguous():
        raise _violated('contiguous(up_proj)', up_proj=up_proj)
    if not down_proj.is_contiguous():
        raise _violated('contiguous(down_proj)', down_proj=down_proj)
    if not in_proj_qkv.is_contiguous():
        raise _violated('contiguous(in_proj_qkv)', in_proj_qkv=in_proj_qkv)
    if not in_proj_z.is_contiguous():
        raise _violated('contiguous(in_proj_z)', in_proj_z=in_proj_z)
    if not in_proj_a.is_contiguous():
        raise _violated('contiguous(in_proj_a)', in_proj_a=in_proj_a)
    if not in_proj_b.is_contiguous():
        raise _violated('contiguous(in_proj_b)', in_proj_b=in_proj_b)
    if not conv_weight.is_contiguous():
        raise _violated('contiguous(conv_weight)', conv_weight=conv_weight)
    if not A_log.is_contiguous():
        raise _violated('contiguous(A_log)', A_log=A_log)
    if not dt_bias.is_contiguous():
        raise _violated('contiguous(dt_bias)', dt_bias=dt_bias)
    if not out_norm.is_contiguous():
        raise _violated('contiguous(out_norm)', out_norm=out_norm)
    if not out_proj.is_contiguous():
        raise _violated('contiguous(out_proj)', out_proj=out_proj)
    _tensors = {'x': x, 'conv_pool': conv_pool, 'state_pool': state_pool, 'slots': slots, 'cu_seqlens': cu_seqlens, 'input_norm': input_norm, 'post_attn_norm': post_attn_norm, 'gate_proj': gate_proj, 'up_proj': up_proj, 'down_proj': down_proj, 'in_proj_qkv': in_proj_qkv, 'in_proj_z': in_proj_z, 'in_proj_a': in_proj_a, 'in_proj_b': in_proj_b, 'conv_weight': conv_weight, 'A_log': A_log, 'dt_bias': dt_bias, 'out_norm': out_norm, 'out_proj': out_proj}
    _require_separate(_tensors)
    if FULL and not _tracing():
        for length in _differences(cu_seqlens):
            if not 1 <= length <= S:
                raise _violated('1 <= seq_lens <= S', length=length, S=S)
        if _entries(cu_seqlens)[::len(cu_seqlens) - 1] != [0, tokens]:
            raise _violated('cu_seqlens runs from 0 to tokens', cu_seqlens=cu_seqlens, tokens=tokens)
        for slots_entry in _entries(slots):
            if not 0 <= slots_entry < slots_slots:
                raise _violated('0 <= slots < slots_slots', slots_entry=slots_entry, slots_slots=slots_slots)
        _require_distinct('distinct(slots)', _entries(slots))
        _require_finite('x', x, False)
        _require_finite('input_norm', input_norm, False)
        _require_finite('post_attn_norm', post_attn_norm, False)
        _require_finite('gate_proj', gate_proj, False)
        _require_finite('up_proj', up_proj, False)
        _require_finite('down_proj', down_proj, False)
        _require_finite('in_proj_qkv', in_proj_qkv, False)
        _require_finite('in_proj_z', in_proj_z, False)
        _require_finite('in_proj_a', in_proj_a, False)
        _require_finite('in_proj_b', in_proj_b, False)
        _require_finite('conv_weight', conv_weight, False)
        _require_finite('A_log', A_log, False)
        _require_finite('dt_bias', dt_bias, False)
        _require_finite('out_norm', out_norm, False)
        _require_finite('out_proj', out_proj, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint d0091109bc0606a6d7d29109c63aa332a41f70bd53a46be5ecb3e41ae2984a4d
_FUNCTIONS.append((
    'deltanet_prefill',
    '28df6787c8ccaa95e9295bd8c698035c55f363fc91778247294c1fd8a06515ef',
    (),
    [_call_1_of_function_29],
))


def _call_1_of_function_30(function, /, x, conv_pool, state_pool, slots, *, input_norm, in_proj_qkv, in_proj_z, in_proj_a, in_proj_b, conv_weight, A_log, dt_bias, out_norm, out_proj, post_attn_norm, gate_proj, up_proj, down_proj):
    """Check that a call of deltanet_decode is one that is proved.

    Claimed at kernels/functions/whole_layers.py:58, for deltanet_decode.

    Checked only with THEFORMALERA_GUARDS=full:
    - 0 <= slots < slots_slots
    - distinct(slots)
    - x is finite
    - input_norm is finite
    - post_attn_norm is finite
    - gate_proj is finite
    - up_proj is finite
    - down_proj is finite
    - in_proj_qkv is finite
    - in_proj_z is finite
    - in_proj_a is finite
    - in_proj_b is finite
    - conv_weight is finite
    - A_log is finite
    - dt_bias is finite
    - out_norm is finite
    - out_proj is finite
    """
    _require_gpu(('sm90',))
    if not _is_tensor(x, 2, 'bf16'):
        raise _other_case('x is bf16[B, H]', x=x)
    if not _is_tensor(conv_pool, 3, 'bf16'):
        raise _other_case('conv_pool is bf16[B, C, taps - 1]', conv_pool=conv_pool)
    if not _is_tensor(state_pool, 4, 'fp32'):
        raise _other_case('state_pool is fp32[B, v_heads, DK, DV]', state_pool=state_pool)
    if not _is_tensor(slots, 1, 'i32'):
        raise _other_case('slots is i32[B]', slots=slots)
    if not _is_tensor(input_norm, 1, 'bf16'):
        raise _other_case('input_norm is bf16[H]', input_norm=input_norm)
    if not _is_tensor(post_attn_norm, 1, 'bf16'):
        raise _other_case('post_attn_norm is bf16[H]', post_attn_norm=post_attn_norm)
    if not _is_tensor(gate_proj, 2, 'bf16'):
        raise _other_case('gate_proj is bf16[I, H]', gate_proj=gate_proj)
    if not _is_tensor(up_proj, 2, 'bf16'):
        raise _other_case('up_proj is bf16[I, H]', up_proj=up_proj)
    if not _is_tensor(down_proj, 2, 'bf16'):
        raise _other_case('down_proj is bf16[H, I]', down_proj=down_proj)
    if not _is_tensor(in_proj_qkv, 2, 'bf16'):
        raise _other_case('in_proj_qkv is bf16[C, H]', in_proj_qkv=in_proj_qkv)
    if not _is_tensor(in_proj_z, 2, 'bf16'):
        raise _other_case('in_proj_z is bf16[v_heads * DV, H]', in_proj_z=in_proj_z)
    if not _is_tensor(in_proj_a, 2, 'bf16'):
        raise _other_case('in_proj_a is bf16[v_heads, H]', in_proj_a=in_proj_a)
    if not _is_tensor(in_proj_b, 2, 'bf16'):
        raise _other_case('in_proj_b is bf16[v_heads, H]', in_proj_b=in_proj_b)
    if not _is_tensor(conv_weight, 2, 'bf16'):
        raise _other_case('conv_weight is bf16[C, taps]', conv_weight=conv_weight)
    if not _is_tensor(A_log, 1, 'fp32'):
        raise _other_case('A_log is fp32[v_heads]', A_log=A_log)
    if not _is_tensor(dt_bias, 1, 'fp32'):
        raise _other_case('dt_bias is fp32[v_heads]', dt_bias=dt_bias)
    if not _is_tensor(out_norm, 1, 'bf16'):
        raise _other_case('out_norm is bf16[DV]', out_norm=out_norm)
    if not _is_tensor(out_proj, 2, 'bf16'):
        raise _other_case('out_proj is bf16[H, v_heads * DV]', out_proj=out_proj)
    x_shape = x.shape
    conv_pool_shape = conv_pool.shape
    state_pool_shape = state_pool.shape
    slots_shape = slots.shape
    input_norm_shape = input_norm.shape
    post_attn_norm_shape = post_attn_norm.shape
    gate_proj_shape = gate_proj.shape
    up_proj_shape = up_proj.shape
    down_proj_shape = down_proj.shape
    in_proj_qkv_shape = in_proj_qkv.shape
    in_proj_z_shape = in_proj_z.shape
    in_proj_a_shape = in_proj_a.shape
    in_proj_b_shape = in_proj_b.shape
    conv_weight_shape = conv_weight.shape
    A_log_shape = A_log.shape
    dt_bias_shape = dt_bias.shape
    out_norm_shape = out_norm.shape
    out_proj_shape = out_proj.shape
    B = x_shape[0]
    if not 1 <= B <= 1024:
        raise _violated('1 <= B <= 1024 (domain)', B=B)
    slots_slots = conv_pool_shape[0]
    if not 1 <= slots_slots <= 2147483647:
        raise _violated('1 <= slots_slots <= 2147483647 (domain)', slots_slots=slots_slots)
    if x_shape != (B, 5120):
        raise _violated('x.shape == (B, 5120)', x_shape=x_shape, B=B)
    if conv_pool_shape != (slots_slots, 3, 10240):
        raise _violated('conv_pool.shape == (slots_slots, 3, 10240)', conv_pool_shape=conv_pool_shape, slots_slots=slots_slots)
    if state_pool_shape != (slots_slots, 48, 128, 128):
        raise _violated('state_pool.shape == (slots_slots, 48, 128, 128)', state_pool_shape=state_pool_shape, slots_slots=slots_slots)
    if slots_shape != (B,):
        raise _violated('slots.shape == (B,)', slots_shape=slots_shape, B=B)
    if input_norm_shape != (5120,):
        raise _violated('input_norm.shape == (5120,)', input_norm_shape=input_norm_shape)
    if post_attn_norm_shape != (5120,):
        raise _violated('post_attn_norm.shape == (5120,)', post_attn_norm_shape=post_attn_norm_shape)
    if gate_proj_shape != (17408, 5120):
        raise _violated('gate_proj.shape == (17408, 5120)', gate_proj_shape=gate_proj_shape)
    if up_proj_shape != (17408, 5120):
        raise _violated('up_proj.shape == (17408, 5120)', up_proj_shape=up_proj_shape)
    if down_proj_shape != (5120, 17408):
        raise _violated('down_proj.shape == (5120, 17408)', down_proj_shape=down_proj_shape)
    if in_proj_qkv_shape != (10240, 5120):
        raise _violated('in_proj_qkv.shape == (10240, 5120)', in_proj_qkv_shape=in_proj_qkv_shape)
    if in_proj_z_shape != (6144, 5120):
        raise _violated('in_proj_z.shape == (6144, 5120)', in_proj_z_shape=in_proj_z_shape)
    if in_proj_a_shape != (48, 5120):
        raise _violated('in_proj_a.shape == (48, 5120)', in_proj_a_shape=in_proj_a_shape)
    if in_proj_b_shape != (48, 5120):
        raise _violated('in_proj_b.shape == (48, 5120)', in_proj_b_shape=in_proj_b_shape)
    if conv_weight_shape != (10240, 4):
        raise _violated('conv_weight.shape == (10240, 4)', conv_weight_shape=conv_weight_shape)
    if A_log_shape != (48,):
        raise _violated('A_log.shape == (48,)', A_log_shape=A_log_shape)
    if dt_bias_shape != (48,):
        raise _violated('dt_bias.shape == (48,)', dt_bias_shape=dt_bias_shape)
    if out_norm_shape != (128,):
        raise _violated('out_norm.shape == (128,)', out_norm_shape=out_norm_shape)
    if out_proj_shape != (5120, 6144):
        raise _violated('out_proj.shape == (5120, 6144)', out_proj_shape=out_proj_shape)
    if not x.is_contiguous():
        raise _violated('contiguous(x)', x=x)
    if not conv_pool.is_contiguous():
        raise _violated('contiguous(conv_state)', conv_pool=conv_pool)
    if not state_pool.is_contiguous():
        raise _violated('contiguous(state)', state_pool=state_pool)
    if not slots.is_contiguous():
        raise _violated('contiguous(slots)', slots=slots)
    if not input_norm.is_contiguous():
        raise _violated('contiguous(input_norm)', input_norm=input_norm)
    if not post_attn_norm.is_contiguous():
        raise _violated('contiguous(post_attn_norm)', post_attn_norm=post_attn_norm)
    if not gate_proj.is_contiguous():
        raise _violated('contiguous(gate_proj)', gate_proj=gate_proj)
    if not up_proj.is_contiguous():
        raise _violated('contiguous(up_proj)', up_proj=up_proj)
    if not down_proj.is_contiguous():
        raise _violated('contiguous(down_proj)', down_proj=down_proj)
    if not in_proj_qkv.is_contiguous():
        raise _violated('contiguous(in_proj_qkv)', in_proj_qkv=in_proj_qkv)
    if not in_proj_z.is_contiguous():
        raise _violated('contiguous(in_proj_z)', in_proj_z=in_proj_z)
    if not in_proj_a.is_contiguous():
        raise _violated('contiguous(in_proj_a)', in_proj_a=in_proj_a)
    if not in_proj_b.is_contiguous():
        raise _violated('contiguous(in_proj_b)', in_proj_b=in_proj_b)
    if not conv_weight.is_contiguous():
        raise _violated('contiguous(conv_weight)', conv_weight=conv_weight)
    if not A_log.is_contiguous():
        raise _violated('contiguous(A_log)', A_log=A_log)
    if not dt_bias.is_contiguous():
        raise _violated('contiguous(dt_bias)', dt_bias=dt_bias)
    if not out_norm.is_contiguous():
        raise _violated('contiguous(out_norm)', out_norm=out_norm)
    if not out_proj.is_contiguous():
        raise _violated('contiguous(out_proj)', out_proj=out_proj)
    _tensors = {'x': x, 'conv_pool': conv_pool, 'state_pool': state_pool, 'slots': slots, 'input_norm': input_norm, 'post_attn_norm': post_attn_norm, 'gate_proj': gate_proj, 'up_proj': up_proj, 'down_proj': down_proj, 'in_proj_qkv': in_proj_qkv, 'in_proj_z': in_proj_z, 'in_proj_a': in_proj_a, 'in_proj_b': in_proj_b, 'conv_weight': conv_weight, 'A_log': A_log, 'dt_bias': dt_bias, 'out_norm': out_norm, 'out_proj': out_proj}
    _require_separate(_tensors)
    if FULL and not _tracing():
        for slots_entry in _entries(slots):
            if not 0 <= slots_entry < slots_slots:
                raise _violated('0 <= slots < slots_slots', slots_entry=slots_entry, slots_slots=slots_slots)
        _require_distinct('distinct(slots)', _entries(slots))
        _require_finite('x', x, False)
        _require_finite('input_norm', input_norm, False)
        _require_finite('post_attn_norm', post_attn_norm, False)
        _require_finite('gate_proj', gate_proj, False)
        _require_finite('up_proj', up_proj, False)
        _require_finite('down_proj', down_proj, False)
        _require_finite('in_proj_qkv', in_proj_qkv, False)
        _require_finite('in_proj_z', in_proj_z, False)
        _require_finite('in_proj_a', in_proj_a, False)
        _require_finite('in_proj_b', in_proj_b, False)
        _require_finite('conv_weight', conv_weight, False)
        _require_finite('A_log', A_log, False)
        _require_finite('dt_bias', dt_bias, False)
        _require_finite('out_norm', out_norm, False)
        _require_finite('out_proj', out_proj, False)
    return _Backward(_tensors, (), False, 1)


# fingerprint 409524a8a8ab04040cb4f7345a2ce7dd4889a11c6d22e9d4d0efc1622dba919d
_FUNCTIONS.append((
    'deltanet_decode',
    '3387e9a635b2580a2ecf8d1e511b579c5638083b1ed9061d978d70c6fbcc999f',
    (),
    [_call_1_of_function_30],
))
