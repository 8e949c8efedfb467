"""What users write beside a kernel. Values are recorded as given and checked when verified."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from theformalera.errors import Place

K = TypeVar("K")


@dataclass(frozen=True)
class Literal:
    text: Any


@dataclass(frozen=True)
class Free:
    lo: Any
    hi: Any


@dataclass(frozen=True)
class Derived:
    type: Any
    function: Any


@dataclass(frozen=True)
class Scratch:
    type: Any


@dataclass(frozen=True)
class Descriptor:
    tensor: Any
    block_shape: Any
    padding: Any


@dataclass(frozen=True)
class Unused:
    pass


@dataclass(frozen=True, eq=False)
class LibraryKernel:
    """A kernel in someone else's source, which is loaded only when it is verified."""

    reference: Any
    globals: Any
    place: Place


@dataclass(frozen=True, eq=False)
class Stage:
    kernel: Any
    grid: Any
    bind: Any = None
    layout: Any = None
    dtypes: Any = None
    variants: Any = None
    assume: Any = None
    stray: tuple[str, ...] = ()
    """The keywords given that the call does not take."""


@dataclass(frozen=True, eq=False)
class Host:
    function: Any
    outputs: Any


@dataclass(frozen=True, eq=False)
class Annotation:
    """One `implements` (a single stage) or one `pipeline`."""

    target: Any
    stages: Any
    assume: Any
    domain: Any
    buffers: Any
    place: Place
    scope: Mapping[str, Any]
    """The annotating module's globals."""
    is_pipeline: bool = False
    stray: tuple[str, ...] = ()
    minus_inf: Any = None

    @property
    def targets(self) -> list[Any]:
        """Each gets a result of its own."""
        several = isinstance(self.target, list | tuple) and self.target
        return list(self.target) if several else [self.target]


RECORDED: list[Annotation] = []
"""Every annotation that has run in this process, in order."""

CALLERS: set[Place] = set()
"""Every line that was running when one of them was made."""

unused = Unused()
"""A pointer or scalar that may hold anything."""


def _caller() -> tuple[Place, Mapping[str, Any]]:
    frame = sys._getframe(2)
    return Place(frame.f_code.co_filename, frame.f_lineno), frame.f_globals


def running() -> set[Place]:
    """The lines that are running now."""
    frames = traceback.walk_stack(sys._getframe(1))
    return {Place(frame.f_code.co_filename, line) for frame, line in frames}


def implements(
    target: Any,
    *,
    grid: Any = None,
    bind: Any = None,
    layout: Any = None,
    assume: Any = None,
    domain: Any = None,
    dtypes: Any = None,
    variants: Any = None,
    minus_inf: Any = None,
    **stray: Any,
) -> Callable[[K], K]:
    """Claim that one launch of the decorated kernel computes `target`, a node of a spec."""
    (place, scope), callers = _caller(), running()

    def record(function: K) -> K:
        launch = Stage(function, grid, bind, layout, dtypes, variants)
        given = (target, (launch,), assume, domain, None, place, scope)
        RECORDED.append(Annotation(*given, stray=tuple(stray), minus_inf=minus_inf))
        CALLERS.update(callers, running())
        return function

    if callable(target) and not isinstance(target, str):
        # Written as a bare `@tfe.implements`: the kernel is kept, and the missing target reported.
        function, target = target, None
        return record(function)
    return record


def pipeline(
    target: Any,
    *,
    stages: Any = None,
    buffers: Any = None,
    assume: Any = None,
    domain: Any = None,
    minus_inf: Any = None,
    **stray: Any,
) -> Annotation:
    """Claim that several launches, one after another, compute `target`."""
    given = (target, stages, assume, domain, buffers, *_caller())
    RECORDED.append(Annotation(*given, True, tuple(stray), minus_inf))
    CALLERS.update(running())
    return RECORDED[-1]


def stage(
    kernel: Any,
    *,
    grid: Any = None,
    bind: Any = None,
    layout: Any = None,
    assume: Any = None,
    dtypes: Any = None,
    variants: Any = None,
    **stray: Any,
) -> Stage:
    """One launch of a pipeline."""
    return Stage(kernel, grid, bind, layout, dtypes, variants, assume, tuple(stray))


def host(fn: Any, outputs: Any = None) -> Host:
    """A stage of a pipeline in PyTorch: `fn` takes tensors and dims by name."""
    return Host(fn, outputs)


def kernel(reference: Any, *, globals: Any = None) -> LibraryKernel:
    """Name a kernel as `"module:name"` or `"dir/file.py:name"`, without importing it."""
    return LibraryKernel(reference, globals, _caller()[0])


def literal(text: Any) -> Literal:
    """A string constexpr."""
    return Literal(text)


def free(lo: Any, hi: Any) -> Free:
    """Every integer from `lo` to `hi`, both included."""
    return Free(lo, hi)


def derived(type: Any, fn: Any) -> Derived:
    """A tensor that the host computes with `fn`, which takes tensors and dims by name."""
    return Derived(type, fn)


def descriptor(tensor: Any, block_shape: Any, padding: Any = "zero") -> Descriptor:
    """What `TensorDescriptor.from_tensor` makes of a tensor."""
    return Descriptor(tensor, block_shape, padding)


def scratch(type: Any) -> Scratch:
    """A buffer that the kernel may write, and of which the spec says nothing."""
    return Scratch(type)
