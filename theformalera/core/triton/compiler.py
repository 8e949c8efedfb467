"""Runs Triton's own front end on a launch, with no GPU and no optimisation pass."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from theformalera import dtypes
from theformalera.core.hardware import Gpu, gpu
from theformalera.core.program.steps import Argument, Constexpr, Launch, Pointer, Scalar
from theformalera.core.terms.core import Sort, Term
from theformalera.core.triton import patches, ptx
from theformalera.core.triton.ir import Module, Op, walk
from theformalera.core.triton.parser import parse_module
from theformalera.errors import CompileError, Place, Unsupported

_I32 = range(-(2**31), 2**31)
_NONE: frozenset[str] = frozenset()


def integer_arguments(launch: Launch) -> dict[str, Term]:
    """The integer arguments that are not fixed, by parameter."""
    scalars = {n: a.value for n, a in launch.arguments.items() if isinstance(a, Scalar)}
    return {n: v for n, v in scalars.items() if isinstance(v, Term) and v.sort is Sort.INT}


def free_constexprs(launch: Launch) -> frozenset[str]:
    """The constexprs with too many values to list. They are compiled as i32 arguments."""
    constexprs = {p.name for p in launch.kernel.params if p.is_constexpr}
    return frozenset(constexprs & integer_arguments(launch).keys())


def may_widen(launch: Launch) -> frozenset[str]:
    """The integer parameters that Triton types i32 for some of their values and i64 for others."""
    arguments = integer_arguments(launch)
    large = {n: _I32.stop for n, x in arguments.items() if x.lo < _I32.start or x.hi >= _I32.stop}
    plain, wide = _bound(launch, {}), _bound(launch, large)
    return frozenset(name for name in large if wide[name] != plain[name])


def may_specialise(launch: Launch) -> frozenset[str]:
    """The integer parameters that Triton turns into the constexpr 1 for one of their values."""
    ones = {name: 1 for name, x in integer_arguments(launch).items() if x.lo <= 1 <= x.hi}
    types = _bound(launch, ones)
    return frozenset(name for name in ones if types[name] == "constexpr") - free_constexprs(launch)


def may_be_round(launch: Launch) -> frozenset[str]:
    """The integer parameters for which Triton compiles apart the multiples of 16."""
    plain = (p for p in launch.kernel.params if not p.do_not_specialize_on_alignment)
    names = frozenset(p.name for p in plain if not p.do_not_specialize)
    return names.intersection(integer_arguments(launch))


@cache
def _binder(kernel: Identity, on: Gpu) -> Any:
    from triton.runtime.jit import create_function_from_signature

    jit = kernel.value
    try:
        return create_function_from_signature(jit.signature, jit.params, _backend(on)[1])
    except SyntaxError as error:
        message = f"its launcher cannot take these parameters ({error.msg}): rename one"
        raise CompileError(message, definition(jit)) from None


class Identity:
    """A key by identity. Triton's own hash of a kernel reads all that it calls."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and other.value is self.value


def _sample(argument: Argument) -> Any:
    """A Python value of the kind that a launcher passes for this argument."""
    from triton.runtime.jit import MockTensor

    if isinstance(argument, Pointer):
        return MockTensor(dtypes.TORCH_NAMES[argument.seen_as or argument.buffer.dtype])
    if isinstance(argument, Constexpr) or isinstance(argument.value, bool | float):
        return argument.value
    return 0.5 if argument.value is not None and argument.value.sort is Sort.REAL else 2


def _bound(launch: Launch, integers: Mapping[str, int]) -> dict[str, Any]:
    """The type that Triton's own binder gives each parameter, where these integers are passed."""
    kernel = launch.kernel
    given = {name: _sample(argument) for name, argument in launch.arguments.items()}
    try:
        _, kinds, _ = _binder(Identity(kernel), gpu())(**{**given, **integers})
    except (TypeError, OverflowError) as error:
        raise CompileError(f"it cannot take its arguments: {error}", definition(kernel)) from error
    return {name: kind[0] for name, kind in zip(kernel.arg_names, kinds, strict=True)}


def compile_launch(
    launch: Launch,
    wide: frozenset[str] = _NONE,
    ones: frozenset[str] = _NONE,
    fixed: Mapping[str, int] | None = None,
) -> Module:
    """Return the launch's IR, with the `wide` parameters i64 and the `ones` the constexpr 1.

    `fixed` gives values to free constexprs. A float literal is an exact `f64` constant, which
    an `arith.truncf` narrows to its type.
    """
    values = {**dict.fromkeys(ones, 1), **(fixed or {})}
    signature = _bound(launch, dict.fromkeys(wide, _I32.stop) | values)
    free = sorted(free_constexprs(launch) - values.keys())
    signature |= dict.fromkeys(free, "i32")
    constants = {}
    for name, argument in launch.arguments.items():
        kind = signature[name]
        if kind == "constexpr" and not isinstance(argument, Pointer):
            constants[name] = values.get(name, argument.value)
        elif isinstance(argument, Constexpr) or isinstance(argument, Pointer) != (kind[0] == "*"):
            what = f"passing {_kind(argument)} to the parameter {name} of type {kind}"
            raise Unsupported(what, definition(launch.kernel))
    typed = [(value, type(value)) for value in constants.values()]
    key = id(launch.kernel), gpu().name, repr(signature), repr(typed)
    if launch.kernel.is_gluon():
        key = (*key[:3], f"{key[3]} {launch.every_options}")
        if key not in _MODULES:
            _MODULES[key] = launch.kernel, _compile_gluon(launch, signature, constants)
    if key not in _MODULES:
        try:
            _MODULES[key] = launch.kernel, _compile(launch.kernel, signature, constants)
        except CompileError as error:
            # No launch has an i32 for an argument that is always 1, so that form need not compile.
            arguments = integer_arguments(launch)
            always = {n for n in may_specialise(launch) if arguments[n].lo == arguments[n].hi}
            if always - ones:
                return compile_launch(launch, wide, ones | always, fixed)
            if free:  # any one value shows whether Triton itself rejects the kernel
                least = {name: int(integer_arguments(launch)[name].lo) for name in free}
                compile_launch(launch, wide, ones, {**(fixed or {}), **least})
                raise too_many_values(launch, error.place) from error
            raise
    return _MODULES[key][1]


_MODULES: dict[Any, tuple[Any, Module]] = {}


def too_many_values(launch: Launch, place: Place | None = None) -> Unsupported:
    names = ", ".join(sorted(free_constexprs(launch)))
    what = f"the constexpr {names} with more than 256 values (narrow the domain, or list them)"
    return Unsupported(what, place or definition(launch.kernel))


def _kind(argument: Argument) -> str:
    if isinstance(argument, Constexpr):
        return f"a {type(argument.value).__name__}"
    return "a tensor" if isinstance(argument, Pointer) else "a number"


def backend() -> tuple[Any, Any, Any]:
    """The selected GPU's target, backend and options."""
    return _backend(gpu())


@cache
def _backend(on: Gpu) -> tuple[Any, Any, Any]:
    from triton.backends.compiler import GPUTarget
    from triton.compiler import make_backend

    target = GPUTarget(on.backend, on.arch, on.warp_threads)
    try:
        made = make_backend(target)
    except RuntimeError:
        raise Unsupported(f"{on.name}, for which this Triton has no backend,") from None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return target, made, made.parse_options({"sanitize_overflow": False, "debug": True})


def waits_to_release() -> bool:
    """Whether this Triton puts a barrier before each atomic that releases."""
    import triton

    return tuple(map(int, triton.__version__.split(".")[:2])) >= (3, 9)


def launch_options() -> set[str]:
    """The keywords that a launch takes beside the kernel's parameters."""
    return set(vars(backend()[2]))


@cache
def _lowering(on: Gpu) -> tuple[Any, Any]:
    _, made, options = _backend(on)
    return made.get_codegen_implementation(options), made.get_module_map()


def context() -> Any:
    return _context(gpu())


@cache
def _context(on: Gpu) -> Any:
    from triton._C.libtriton import ir

    made = ir.context()
    ir.load_dialects(made)
    _backend(on)[1].load_dialects(made)
    return made


class _Options:
    """Compiler options, less those that each launch or autotune config sets for itself."""

    def __init__(self, options: Any) -> None:
        self._options = options

    def __getattr__(self, name: str) -> Any:
        if name in ("num_warps", "num_stages"):
            raise Unsupported(f"a kernel that reads its launch's {name}")
        return getattr(self._options, name)


def _compile_gluon(launch: Launch, signature: dict[str, str], constants: dict[str, Any]) -> Module:
    """Its layouts fix the number of warps. Side condition: it does not read that number."""
    given = {
        options["num_warps"] or 4 for options in launch.every_options if "num_warps" in options
    }
    if len(given) > 1 or not all(isinstance(warps, int) for warps in given):
        raise Unsupported("a Gluon kernel with several num_warps", definition(launch.kernel))
    errors = []
    for warps in given or (4, 8, 1, 2, 16, 32):
        try:
            with patches.hidden_warps():
                return _compile(launch.kernel, signature, constants, warps)
        except CompileError as error:
            errors.append(error)
    what = f"a Gluon kernel that does not compile for {gpu().name} ({errors[0].message})"
    raise Unsupported(what, errors[0].place)


def _compile(
    kernel: Any, signature: dict[str, str], constants: dict[str, Any], warps: int | None = None
) -> Module:
    """`warps` is given for a Gluon kernel."""
    from triton._C.libtriton import ir
    from triton.compiler import ASTSource
    from triton.compiler.errors import CompilationError

    target, _, options = backend()
    codegen, modules = _lowering(gpu())
    front, options = ASTSource, replace(options, num_warps=warps) if warps else _Options(options)
    if warps:
        from triton.experimental.gluon._runtime import GluonASTSource

        front = GluonASTSource

    def lowered() -> Any:
        """None if Triton's verifier rejects the IR, which it reports with no detail."""
        try:
            with patches.on_target(target), patches.limited_size(), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                source = front(kernel, signature, constants)
                return source.make_ir(target, options, codegen, modules, context())
        except CompilationError as error:
            raise _rejection(kernel, error) from error
        except RuntimeError as error:
            if "error encountered during parsing" not in str(error):
                raise
            return None

    seen: list[bool] = []
    try:
        with (
            patches.exact_literals(),
            patches.visible_hints(),
            patches.marked_sorts(),
            patches.watching_types(seen),
        ):
            module = lowered()
    except CompileError:
        module = None
    # Only what Triton rejects when it is left alone is a fault of the kernel's.
    if module is None and lowered() is not None:
        raise Unsupported("a literal or a hint in this position", definition(kernel))
    if module is None:
        message = "its IR is not valid, as when an operation gets a type that it does not take"
        raise CompileError(message, definition(kernel))
    # An attribute that no dialect owns makes MLIR print its generic form.
    module.set_attr("generic", ir.builder(context()).get_unit_attr())
    parsed = parse_module(str(module), tuple(n for n in signature if n not in constants))
    for op in (op for body in parsed.functions.values() for op in walk(body)):
        if construct := _foreign(op):
            raise Unsupported(construct, op.place or definition(kernel))
    return replace(ptx.expanded(parsed), reads_types=bool(seen))


def _foreign(op: Op) -> str | None:
    """What the front end lets by, though it is not modelled or fails in a later pass."""
    symbol, assembly = (str(op.attributes.get(name, "")) for name in ("symbol", "asm_string"))
    if gpu().is_amd and (assembly or symbol.startswith("__nv_")):
        return f"{symbol or 'inline assembly'} on {gpu().name}"
    if ("griddepcontrol" in assembly or "grid_dependency" in op.name) and not gpu().has_tma:
        return f"programmatic dependent launch on {gpu().name}"
    if any("FNUZ" in str(kind.element) for kind in (*op.operand_types, *op.result_types)):
        return "an fp8 type of the fnuz kind"
    return None


def libdevice_symbol(op: Op) -> str:
    """An external function's name, or on AMD's GPUs that of its twin in NVIDIA's libdevice."""
    symbol: str = op.attributes["symbol"]
    if gpu().is_amd and (found := re.fullmatch(r"__ocml_(\w+)_f(32|64)", symbol)):
        return f"__nv_{found[1]}" + "f" * (found[2] == "32")
    return symbol.replace("__triton_hip_", "__nv_") if gpu().is_amd else symbol


def definition(kernel: Any) -> Place:
    """The line of a jit function's `def`."""
    lines = [line.lstrip() for line in kernel.raw_src]
    skipped = next((n for n, line in enumerate(lines) if line.startswith("def ")), 0)
    return Place(kernel.fn.__code__.co_filename, kernel.starting_line_number + skipped)


def _rejection(kernel: Any, error: Any) -> CompileError | Unsupported:
    start = definition(kernel)
    cause = error
    while cause.__cause__ is not None:
        cause = cause.__cause__
    message = getattr(cause, "error_message", None) or str(cause) or type(cause).__name__
    line = start.line + getattr(error.node, "lineno", 1) - 1
    if construct := _ours(cause, message):
        return Unsupported(construct, Place(start.file, line))
    return CompileError(" ".join(message.split()), Place(start.file, line))


def _ours(cause: BaseException, message: str) -> str | None:
    """What to call an error that comes from how we compile, which a real launch need not have."""
    from triton.language import tensor, tensor_descriptor

    if isinstance(cause, Unsupported):
        return cause.construct
    cause = cause.__context__ or cause
    if isinstance(cause, AttributeError) and isinstance(cause.obj, tensor):
        described = cause.name in ("shape", "strides") or hasattr(
            tensor_descriptor, str(cause.name)
        )
        if described and cause.obj.dtype.is_ptr():
            return "a tensor for a TensorDescriptor (bind it with tfe.descriptor)"
    # A kernel with the other maker's types is more likely meant for that GPU than at fault.
    other = "fp8e4b15" if gpu().is_amd else "fp8e4b8|fp8e5b16"
    if re.search(rf"({other}) not supported in this architecture|active drivers", message):
        return f"a type or a feature of another GPU than {gpu().name} (choose it with --gpu)"
    return None
