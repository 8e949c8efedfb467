"""Every change that is made to Triton's front end. Each lasts only for its `with` block."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any

from theformalera.core.triton.ir import DESCENDING
from theformalera.errors import Place, Unsupported

MOST_STATEMENTS = 20_000
"""In one variant, with its `static_range` loops unrolled and its helpers' statements counted."""


@contextmanager
def exact_literals() -> Iterator[None]:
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
def visible_hints() -> Iterator[None]:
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
def marked_sorts() -> Iterator[None]:
    """Say, on each call of Triton's own sorting network, which way it sorts."""
    from triton.compiler.code_generator import CodeGenerator
    from triton.language import standard

    call, network = CodeGenerator.call_Function, getattr(standard, "sort_impl", None)

    def marking(self: Any, node: Any, function: Any, args: Any, keywords: Any) -> Any:
        result = call(self, node, function, args, keywords)
        if network is not None and function is network and not result.dtype.is_int_unsigned():
            given = function.signature.bind(*args, **keywords).arguments.get("descending", 0)
            way = getattr(given, "value", given)
            if isinstance(way, int) and way in (0, 1):
                result.handle.set_attr(DESCENDING, self.builder.get_bool_attr(bool(way)))
        return result

    with _patched(CodeGenerator, "call_Function", marking):
        yield


@contextmanager
def on_target(target: Any) -> Iterator[None]:
    """Make `tl.target_info` describe the GPU that is compiled for, whatever this machine has."""
    from triton.language import target_info

    driver = SimpleNamespace(active=SimpleNamespace(get_current_target=lambda: target))
    with _patched(target_info, "driver", driver):
        yield


@contextmanager
def hidden_warps() -> Iterator[None]:
    """Refuse a Gluon kernel that asks how many warps or blocks it is launched with."""
    from triton.experimental.gluon.language._semantic import GluonSemantic

    def refuse(*_: Any) -> None:
        raise Unsupported("a kernel that reads its launch's num_warps or num_ctas")

    with ExitStack() as stack:
        for name in (name for name in ("num_warps", "num_ctas") if hasattr(GluonSemantic, name)):
            stack.enter_context(_patched(GluonSemantic, name, refuse))
        yield


@contextmanager
def watching_types(seen: list[bool]) -> Iterator[None]:
    """Note when code that is not Triton's own may learn the type of a 32-bit integer."""
    from triton.compiler.code_generator import CodeGenerator
    from triton.language import int32, tensor
    from triton.runtime.jit import JITFunction

    get_attribute, call = CodeGenerator.get_Attribute, CodeGenerator.call_Function

    def is_own(function: Any) -> bool:
        return str(getattr(function, "__module__", "")).startswith("triton.")

    def holds_integer(value: Any) -> bool:
        if isinstance(value, tensor):
            return bool(value.dtype == int32)
        return isinstance(parts := getattr(value, "values", None), list) and any(
            map(holds_integer, parts)
        )

    def watched_attribute(self: Any, value: Any, name: str) -> Any:
        if name in ("dtype", "type") and holds_integer(value) and not is_own(self.jit_fn):
            seen.append(True)
        return get_attribute(self, value, name)

    def watched_call(self: Any, node: Any, function: Any, args: Any, keywords: Any) -> Any:
        foreign = not isinstance(function, JITFunction) and not is_own(function)
        if (
            foreign
            and not is_own(self.jit_fn)
            and any(map(holds_integer, (*args, *keywords.values())))
        ):
            seen.append(True)
        return call(self, node, function, args, keywords)

    with (
        _patched(CodeGenerator, "get_Attribute", watched_attribute),
        _patched(CodeGenerator, "call_Function", watched_call),
    ):
        yield


@contextmanager
def _patched(owner: Any, name: str, replacement: Any) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        setattr(owner, name, original)


class _Stop(BaseException):
    """Carries an error out through Triton, which would take it for a fault of the kernel's."""


@contextmanager
def limited_size() -> Iterator[None]:
    """Stop the front end as soon as a kernel outgrows the limit, or the memory."""
    from triton.compiler.code_generator import CodeGenerator
    from triton.compiler.errors import CompilationError

    visit_block, count = CodeGenerator.visit_compound_statement, 0

    def counted_block(self: Any, statements: Any) -> Any:
        nonlocal count
        block = statements if isinstance(statements, list | tuple) else [statements]
        count += len(block)
        if count > MOST_STATEMENTS:
            what = f"an IR of more than {MOST_STATEMENTS} statements (unroll less, with `range`)"
            line = self.begin_line + getattr(block[0], "lineno", 1)
            raise _Stop(Unsupported(what, Place(self.file_name, line)))
        return visit_block(self, statements)

    try:
        with _patched(CodeGenerator, "visit_compound_statement", counted_block):
            yield
    except _Stop as stop:
        raise stop.args[0] from None
    except CompilationError as error:
        cause: BaseException | None = error
        while cause is not None:
            if isinstance(cause, MemoryError):
                raise MemoryError from None
            cause = cause.__cause__ or cause.__context__
        raise


@contextmanager
def any_autotune_name() -> Iterator[None]:
    """Let a file import under any release, so that the claims which launch a kernel judge it.

    Triton 3.9 raises as a kernel is defined if its autotuner names no argument. The tuner keeps
    that message as its `refusal`.
    """
    from triton.runtime.autotuner import Autotuner

    strict = Autotuner.__init__

    def lenient(self: Any, fn: Any, arg_names: Any, *args: Any, **keywords: Any) -> None:
        try:
            strict(self, fn, arg_names, *args, **keywords)
        except ValueError as error:
            lists = [v for v in (*args, *keywords.values()) if isinstance(v, list | tuple)]
            named = [name for names in lists for name in names if isinstance(name, str)]
            strict(self, fn, [*arg_names, *named], *args, **keywords)
            self.arg_names, self.refusal = arg_names, str(error)

    with _patched(Autotuner, "__init__", lenient):
        yield
