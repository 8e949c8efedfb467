"""Writes the text of a reproducer."""

from __future__ import annotations

import os
import sys
import textwrap
from dataclasses import MISSING, fields
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

from theformalera.annotation import RECORDED, Annotation
from theformalera.claims.annotated.kernels import kernel_name
from theformalera.core.program.steps import Argument, Pointer
from theformalera.core.terms.core import Term
from theformalera.emit.paths import relative_text
from theformalera.project import importer, reads
from theformalera.refute.reproduce.record import Record
from theformalera.refute.state.world import World
from theformalera.refute.trial import Finding, operations
from theformalera.results import Counterexample, Reason, Settings

_SPELLED_OUT = ("file", "scenario")
"""The fields that the template writes itself."""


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

    twins = [other.stages for other in RECORDED if alike(other)]
    return next((n for n, stages in enumerate(twins) if stages is annotation.stages), 0)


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


def script(
    found: Counterexample, finding: Finding, settings: Settings, annotation: Annotation, target: str
) -> str:
    world, fault = finding.world, finding.fault
    file, spec_file = map(os.path.abspath, (annotation.place.file, world.variant.node.place.file))
    catalog = world.variant.node.function.__module__.startswith("theformalera.")
    home = Path(file).parent.resolve()
    launcher = os.path.dirname(sys.executable)
    folders = (os.path.abspath(p) for p in sys.path if os.path.isdir(p) and p != launcher)
    own = (os.path.realpath(p) for p in folders if not reads.is_installed(p + os.sep))
    finders = (f for f in sys.meta_path if type(f).__module__ == importer.__name__)
    record = Record(
        file,
        kernel_name(annotation),
        target,
        str(fault.reason),
        world.scenario,
        {name: str(value) for name, value in world.variant.label.items()},
        _occurrence(annotation, target),
        fault.stage,
        fault.programs,
        fault.output,
        fault.index,
        fault.expected,
        fault.actual,
        settings.masked_load_zero,
        () if catalog or spec_file == file else (os.path.relpath(spec_file, home),),
        tuple(dict.fromkeys(os.path.relpath(folder, home) for folder in own)),
        tuple(name for finder in finders for name in getattr(finder, "names", ())),
        _depends_on_rounding(finding),
        fault.bound,
        fault.between_threads,
    )
    launches = [
        {
            "name": launch.kernel.fn.__name__,
            "grid": world.numbers(launch.grid),
            "arguments": [_argument(world, *item) for item in launch.arguments.items()],
        }
        for launch in world.variant.launches
    ]
    return _template().render(
        found=found,
        annotated=file,
        fault_file=os.path.relpath(found.file, home),
        message=textwrap.wrap(relative_text(found.message, home), 94),
        launches=launches,
        scenario=_given(world.scenario),
        record=_given(record),
    )
