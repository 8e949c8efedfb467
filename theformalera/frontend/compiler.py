"""Runs Triton's own front end on a launch, with no GPU and no optimisation pass."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any

from theformalera.errors import CompileError, Place, Unsupported
from theformalera.frontend.ir import Module
from theformalera.frontend.parser import parse_module
from theformalera.launch.model import Constexpr, Launch, Pointer, Scalar
from theformalera.terms.core import Sort, Term

_POINTEES = {"fp8e4m3": "fp8e4nv", "fp8e5m2": "fp8e5", "bool": "u1"}
_I32 = range(-(2**31), 2**31)
_NONE: frozenset[str] = frozenset()


def integer_arguments(launch: Launch) -> dict[str, Term]:
    """The run-time integer arguments, by parameter."""
    scalars = {n: a.value for n, a in launch.arguments.items() if isinstance(a, Scalar)}
    return {n: v for n, v in scalars.items() if isinstance(v, Term) and v.sort is Sort.INT}


def _parameter(launch: Launch, name: str) -> Any:
    return launch.kernel.params[launch.kernel.arg_names.index(name)]


def may_widen(launch: Launch) -> frozenset[str]:
    """The integer parameters that Triton types i32 for some of their values and i64 for others."""
    return frozenset(
        name
        for name, value in integer_arguments(launch).items()
        if not _parameter(launch, name).annotation_type
        and (value.lo < _I32.start or value.hi >= _I32.stop)
    )


def may_specialise(launch: Launch) -> frozenset[str]:
    """The integer parameters that Triton turns into the constexpr 1 for one of their values."""
    return frozenset(
        name
        for name, value in integer_arguments(launch).items()
        if value.lo <= 1 <= value.hi
        and not _parameter(launch, name).do_not_specialize
        and not _parameter(launch, name).annotation_type
    )


def compile_launch(
    launch: Launch, wide: frozenset[str] = _NONE, ones: frozenset[str] = _NONE
) -> Module:
    """Return the launch's IR, with the `wide` parameters i64 and the `ones` the constexpr 1.

    A float literal is an exact `f64` constant, which an `arith.truncf` narrows to its type.
    """
    signature, constants = {}, {}
    for name, argument in launch.arguments.items():
        if isinstance(argument, Constexpr) or name in ones:
            signature[name] = "constexpr"
            constants[name] = argument.value if isinstance(argument, Constexpr) else 1
        elif isinstance(argument, Pointer):
            signature[name] = "*" + _POINTEES.get(argument.buffer.dtype, argument.buffer.dtype)
        else:
            declared = _parameter(launch, name).annotation_type
            signature[name] = declared or _scalar_type(argument, name in wide)
    key = (id(launch.kernel), repr(signature), repr([(v, type(v)) for v in constants.values()]))
    if key not in _MODULES:
        _MODULES[key] = launch.kernel, _compile(launch.kernel, signature, constants)
    return _MODULES[key][1]


_MODULES: dict[Any, tuple[Any, Module]] = {}


def _scalar_type(argument: Scalar, wide: bool) -> str:
    value = argument.value
    if isinstance(value, bool):
        return "u1"
    if isinstance(value, float) or (value is not None and value.sort is Sort.REAL):
        return "fp32"
    return "i64" if wide else "i32"


@cache
def _backend() -> tuple[Any, Any, Any]:
    from triton.backends.compiler import GPUTarget
    from triton.compiler import make_backend

    target = GPUTarget("cuda", 90, 32)
    backend = make_backend(target)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return target, backend, backend.parse_options({"sanitize_overflow": False, "debug": True})


@cache
def _lowering() -> tuple[Any, Any]:
    _, backend, options = _backend()
    return backend.get_codegen_implementation(options), backend.get_module_map()


@cache
def _context() -> Any:
    from triton._C.libtriton import ir

    context = ir.context()
    ir.load_dialects(context)
    _backend()[1].load_dialects(context)
    return context


@contextmanager
def _exact_literals() -> Iterator[None]:
    """Make Triton emit each float literal before it rounds it."""
    from triton.language import float64
    from triton.language.semantic import TritonSemantic

    original = TritonSemantic.scalar_constant

    def scalar_constant(self: Any, value: Any, dtype: Any) -> Any:
        if dtype is None or not dtype.is_floating() or dtype == float64:
            return original(self, value, dtype)
        number = float(getattr(value, "value", value))
        if number == 0 or not math.isfinite(number):
            return original(self, value, dtype)
        narrowed = self.builder.create_fp_trunc(
            self.builder.get_fp64(number), dtype.to_ir(self.builder)
        )
        return self.tensor(narrowed, dtype)

    with _patched(TritonSemantic, "scalar_constant", scalar_constant):
        yield


@contextmanager
def _visible_hints() -> Iterator[None]:
    """Repeat each hint on a copy made where it is given.

    Triton marks the operation that made the value, and so drops a hint on a loop's index, which
    it puts on a placeholder, or on an argument.
    """
    from triton.language.semantic import TritonSemantic

    def repeating(original: Any) -> Any:
        def hint(self: Any, x: Any, values: Any) -> Any:
            if not x.dtype.is_floating():
                original(
                    self,
                    self.add(x, self.to_tensor(False) if x.dtype.is_bool() else 0, False),
                    values,
                )
            return original(self, x, values)

        return hint

    with ExitStack() as stack:
        for name in ("multiple_of", "max_contiguous", "max_constancy"):
            stack.enter_context(
                _patched(TritonSemantic, name, repeating(getattr(TritonSemantic, name)))
            )
        yield


@contextmanager
def _on_target(target: Any) -> Iterator[None]:
    """Make `tl.target_info` describe the GPU that is compiled for, whatever this machine has."""
    from triton.language import target_info

    driver = SimpleNamespace(active=SimpleNamespace(get_current_target=lambda: target))
    with _patched(target_info, "driver", driver):
        yield


class _Options:
    """Compiler options, less those that each launch or autotune config sets for itself."""

    def __init__(self, options: Any) -> None:
        self._options = options

    def __getattr__(self, name: str) -> Any:
        if name in ("num_warps", "num_stages"):
            raise Unsupported(f"a kernel that reads its launch's {name}")
        return getattr(self._options, name)


@contextmanager
def _patched(owner: Any, name: str, replacement: Any) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        setattr(owner, name, original)


def _compile(kernel: Any, signature: dict[str, str], constants: dict[str, Any]) -> Module:
    from triton._C.libtriton import ir
    from triton.compiler import ASTSource
    from triton.compiler.errors import CompilationError

    target, _, options = _backend()
    codegen, modules = _lowering()

    def lowered() -> Any:
        """None if Triton's verifier rejects the IR, which it reports with no detail."""
        try:
            with _on_target(target), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                source = ASTSource(kernel, signature, constants)
                return source.make_ir(target, _Options(options), codegen, modules, _context())
        except CompilationError as error:
            raise _rejection(kernel, error) from error
        except RuntimeError as error:
            if "error encountered during parsing" not in str(error):
                raise
            return None

    with _exact_literals(), _visible_hints():
        module = lowered()
    if module is None and lowered() is not None:
        raise Unsupported("a literal or a hint in this position", definition(kernel))
    if module is None:
        message = "its IR is not valid, as when an operation gets a type that it does not take"
        raise CompileError(message, definition(kernel))
    # An attribute that no dialect owns makes MLIR print its generic form.
    module.set_attr("generic", ir.builder(_context()).get_unit_attr())
    return parse_module(str(module), tuple(n for n in signature if n not in constants))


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
    if isinstance(cause, Unsupported):
        return Unsupported(cause.construct, Place(start.file, line))
    return CompileError(" ".join(message.split()), Place(start.file, line))
