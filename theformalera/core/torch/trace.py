"""Turns a PyTorch function into a formula for each output."""

from __future__ import annotations

import inspect
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import torch

from theformalera import dtypes
from theformalera.core.program.model import Program
from theformalera.core.program.steps import TorchStep
from theformalera.core.program.tensors import Formula, Tensor
from theformalera.core.solver.axioms import Axiom
from theformalera.core.terms import fp8, logic, values
from theformalera.core.terms.core import Index, Sort, Term, fresh
from theformalera.core.terms.rewrite import defining
from theformalera.core.terms.values import Value
from theformalera.core.torch import calling, session
from theformalera.core.torch.array import Array, array, cast, choose, lift, to_fp8
from theformalera.core.torch.numbers import Number, number
from theformalera.core.torch.overlay import overlaid
from theformalera.core.torch.proxy import Tracing, proxy, unwrapped
from theformalera.core.torch.session import FREE_TIES, Session
from theformalera.errors import AnnotationError, Place, Unsupported
from theformalera.spec import TRACING, Node


@dataclass(frozen=True)
class Traced:
    outputs: Mapping[str, Formula]
    """Each means something only inside its output's shape. A bool is the integer 0 or 1."""
    numbers: frozenset[float]
    """Every number that the spec computes with."""
    called: tuple[Node, ...] = ()
    """The nodes that it calls through `tfe.node`."""
    tied: Mapping[str, Formula] = field(default_factory=dict)
    """If it sorts: the outputs, each `bad` where it rests on an order that torch leaves open.

    In `outputs`, a reference takes the earlier entry first, which is one of the right answers.
    """
    scans: bool = False
    """Whether it calls `tfe.scan`."""

    @property
    def binding(self) -> Mapping[str, Formula]:
        """What a kernel can be faulted for missing."""
        return self.tied or self.outputs


def trace_reference(
    program: Program,
    title: str,
    function: Callable[..., Any],
    inputs: Iterable[str],
    outputs: Iterable[str],
) -> Traced:
    """Trace what a program should compute. Past a sequence's length, the function sees zeros."""
    arguments: dict[str, Any] = program.numbers
    arguments |= {name: program.tensors[name] for name in inputs if name not in arguments}
    current = Session(title, _start(function), program.facts, program.axioms)
    constants = program.constants.values()
    current.numbers.update(float(c) for c in constants if isinstance(c, int | float))
    results = [program.tensors[name] for name in outputs]
    traced = _trace(current, function, arguments, results, lambda s: Value(values.ZEROS[s]))
    return _with_ties(traced) if current.sorts else traced


def trace_step(program: Program, step: TorchStep, tensors: Mapping[str, Tensor]) -> Traced:
    """Trace a step, to which the tensors are these."""
    known = {**program.numbers, **tensors}
    wanted = {n: known[n] for n in inspect.signature(step.function).parameters if n in known}
    results = [program.tensors[name] for name in step.outputs]
    return trace_function(step.function, wanted, results, program.facts, program.axioms)


def trace_function(
    fn: Callable[..., Any],
    arguments: Mapping[str, Tensor | Term | float],
    results: Sequence[Tensor],
    facts: Iterable[Term] = (),
    axioms: Iterable[Axiom] = (),
    field: str | None = None,
) -> Traced:
    """Trace host code, giving it the arguments that it names. Absent entries are garbage to it."""
    title = field or str(getattr(fn, "__name__", fn))
    current = Session(title, _start(fn), tuple(facts), tuple(axioms), is_host=True)
    traced = _trace(current, fn, arguments, results, values.garbage)
    for result in results if current.sorts else ():
        value = traced.outputs[result.name](tuple(fresh("i") for _ in result.shape))
        if any(FREE_TIES.data in part.names for part in value):
            raise Unsupported(
                "host code that uses the order of ties (sort with stable=True)", current.definition
            )
    return traced


def _with_ties(traced: Traced) -> Traced:
    def settled(name: str, answer: bool) -> Formula:
        change = defining({FREE_TIES.data: lambda _: logic.truth(answer)})
        return cache(lambda index: traced.outputs[name](index).map(change))

    outputs, tied = ({name: settled(name, x) for name in traced.outputs} for x in (False, True))
    return replace(traced, outputs=outputs, tied=tied)


def _start(function: Callable[..., Any]) -> Place | None:
    code = getattr(function, "__code__", None)
    return code and Place(code.co_filename, code.co_firstlineno)


def _trace(
    current: Session,
    function: Callable[..., Any],
    arguments: Mapping[str, Any],
    results: Sequence[Tensor],
    absent: Callable[[Sort], Value],
) -> Traced:
    wanted = calling.named(function, arguments, current.field_name)
    tokens = session.CURRENT.set(current), TRACING.set(True)
    try:
        given = {name: _argument(x, absent) for name, x in wanted.items()}
        with Tracing():
            returned = overlaid(function)(**given)
        tensors = calling.listed(returned, [result.name for result in results], current.field_name)
        outputs = {r.name: _output(x, r) for x, r in zip(tensors, results, strict=True)}
    except (AnnotationError, Unsupported) as error:
        raise current.failure or error from None
    except Exception as error:
        raise current.failure or _explained(error, current) from error
    finally:
        session.CURRENT.reset(tokens[0])
        TRACING.reset(tokens[1])
    if current.failure is not None:
        raise current.failure
    called = tuple(dict.fromkeys(current.called))
    return Traced(outputs, frozenset(current.numbers), called, scans=current.scans)


def _argument(x: Any, absent: Callable[[Sort], Value]) -> Any:
    if not isinstance(x, Tensor):
        return number(x) if isinstance(x, Term) else x

    def read(index: Index) -> Value:
        return choose(x.filled(index), lambda: x.value(index), lambda: absent(x.sort))

    dtype = calling.torch_dtype(x.dtype)
    return proxy(cast(array(x.shape, torch.uint8 if x.dtype == "bool" else dtype, read), dtype))


def _output(returned: Any, result: Tensor) -> Formula:
    if not isinstance(returned, torch.Tensor | Number | int | float):
        got = type(returned).__name__
        raise session.invalid(f"the output '{result.name}' is a {got}, not a tensor")
    x: Array = lift(unwrapped(returned))
    dtype = calling.torch_dtype(result.dtype)
    # An fp8 output holds the value nearest to the spec's, whether or not the spec casts it.
    rounds = result.dtype in dtypes.FP8 and x.dtype is not dtype
    x = to_fp8(x, dtype, fp8.saturated) if rounds else cast(x, dtype)
    session.require_shape(x.sizes, result.shape, f"the output '{result.name}'")
    formula = cache(lambda index: values.to_int(x.read(index))) if x.kind is Sort.BOOL else x.read
    # Whatever reading an entry can raise is raised here, while the trace can still explain it.
    formula(tuple(fresh("i") for _ in x.sizes))
    return formula


def _explained(error: Exception, current: Session) -> Exception:
    """Blame the spec for an error of its own, and the tracer for any that it may have caused."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    ours = [n for n, frame in enumerate(frames) if session.is_internal(frame.filename)]
    own = frames[: ours[0]] if ours else frames
    where = Place(own[-1].filename, own[-1].lineno or 0) if own else current.definition
    text = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
    if ours or isinstance(error, TypeError | RecursionError):
        return Unsupported(f"code that fails on symbolic tensors ({text})", where)
    return AnnotationError(current.field_name, f"the function raised {text} ({where})")
