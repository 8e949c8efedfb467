"""Writes the text of a reproducer."""

from __future__ import annotations

import os
import sys
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import MISSING, fields, replace
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

from theformalera.annotation import RECORDED, Annotation
from theformalera.catalog import BUILT_IN
from theformalera.claims.annotated.kernels import kernel_name
from theformalera.core import hardware
from theformalera.core.program.steps import Argument, Pointer
from theformalera.core.terms.core import Term
from theformalera.emit.paths import relative_text
from theformalera.function_claim import FunctionClaim
from theformalera.project import importer, reads
from theformalera.refute.reproduce.record import Call, Record
from theformalera.refute.state.world import Scenario, World
from theformalera.refute.trial import Finding, operations
from theformalera.results import Counterexample, Reason, Settings
from theformalera.spec import Node

_SPELLED_OUT = ("file", "scenario")
"""The fields that the template writes itself."""
_OF_THE_FAULT = (
    *("stage", "programs", "output", "index", "expected", "actual", "bound", "between_threads"),
)


@cache
def _template() -> Any:
    import jinja2

    environment = jinja2.Environment(
        trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    # A line break in a name or a path must not end its comment.
    environment.filters["comment"] = lambda text: "".join(
        c if c.isprintable() and c.isascii() else ascii(c)[1:-1] for c in str(text)
    )
    environment.filters["literal"] = ascii
    return environment.from_string((resources.files(__package__) / "script.py.j2").read_text())


def targets_of(annotation: Annotation) -> list[Any]:
    several = isinstance(annotation.target, list | tuple)
    return list(annotation.target) if several else [annotation.target]


def _occurrence(annotation: Annotation, target: str) -> int:
    def alike(other: Annotation) -> bool:
        here = other.scope is annotation.scope and target in targets_of(other)
        return here and kernel_name(other) == kernel_name(annotation)

    # A claim may have been copied, to narrow its domain.
    part = "options" if isinstance(annotation, FunctionClaim) else "stages"
    twins = [getattr(other, part, None) for other in RECORDED if alike(other)]
    return next((n for n, own in enumerate(twins) if own is getattr(annotation, part)), 0)


def _given(record: Any) -> list[tuple[str, Any]]:
    """The fields of a dataclass that are not at their defaults."""
    pairs = ((f, getattr(record, f.name)) for f in fields(record) if f.name not in _SPELLED_OUT)
    return [
        (f.name, value)
        for f, value in pairs
        if repr(value) != repr(f.default if f.default_factory is MISSING else f.default_factory())
    ]


def _depends_on_rounding(finding: Finding) -> bool:
    world, fault = finding.world, finding.fault
    if fault.reason not in (Reason.MISMATCH, Reason.UNDEFINED):
        return fault.reason is Reason.PRECISION
    casts = (op for op in operations(world) if op.name == "tt.fp_to_fp")
    return any(op.result_types[0].bytes == 1 for op in casts)


def _argument(world: World, name: str, argument: Argument) -> str:
    if isinstance(argument, Pointer):
        buffer = argument.buffer
        sizes, strides = list(world.numbers(buffer.sizes)), world.numbers(buffer.strides)
        return f"{name} = {buffer.dtype}{sizes} with strides {strides},"
    value = argument.value
    return f"{name} = {world.number(value) if isinstance(value, Term) else value!r},"


def record_of(
    annotation: Annotation,
    target: str,
    node: Node | None,
    reason: Reason,
    finding: Finding | None,
    settings: Settings,
) -> Record:
    file = os.path.abspath(annotation.place.file)
    is_own = node is not None and node.spec not in BUILT_IN
    spec_file = os.path.abspath(node.place.file) if node and is_own else file
    home = Path(file).parent.resolve()
    launcher = os.path.dirname(sys.executable)
    folders = (os.path.abspath(p) for p in sys.path if os.path.isdir(p) and p != launcher)
    own = (os.path.realpath(p) for p in folders if not reads.is_installed(p + os.sep))
    finders = (f for f in sys.meta_path if type(f).__module__ == importer.__name__)
    record = Record(
        file,
        kernel_name(annotation),
        target,
        str(reason),
        Scenario({}),
        occurrence=_occurrence(annotation, target),
        masked_load_zero=settings.masked_load_zero,
        gpu=hardware.gpu().name,
        spec_files=() if spec_file == file else (os.path.relpath(spec_file, home),),
        import_folders=tuple(dict.fromkeys(os.path.relpath(folder, home) for folder in own)),
        guard_modules=tuple(name for finder in finders for name in getattr(finder, "names", ())),
    )
    if finding is None:
        return record
    world, fault = finding.world, finding.fault
    return replace(
        record,
        scenario=world.scenario,
        variant={name: str(value) for name, value in world.variant.label.items()},
        own_types=_depends_on_rounding(finding),
        **{name: getattr(fault, name) for name in _OF_THE_FAULT},
    )


def rendered(
    found: Counterexample, record: Record, comments: Iterable[str], call: Call | None = None
) -> str:
    home = Path(record.file).parent.resolve()
    return _template().render(
        found=found,
        annotated=record.file,
        fault_file=os.path.relpath(found.file, home),
        message=textwrap.wrap(relative_text(found.message, home), 94),
        comments=comments,
        scenario=_given(record.scenario),
        record=_given(record),
        call=call and _given(call),
    )


def _launches(world: World) -> Iterator[str]:
    for launch in world.variant.launches:
        yield from ("", f"{launch.kernel.fn.__name__}[{world.numbers(launch.grid)}](")
        yield from (f"    {_argument(world, *item)}" for item in launch.arguments.items())
        yield ")"


def script(
    found: Counterexample, finding: Finding, settings: Settings, annotation: Annotation, target: str
) -> str:
    node = finding.world.variant.node
    record = record_of(annotation, target, node, finding.fault.reason, finding, settings)
    return rendered(found, record, _launches(finding.world))
