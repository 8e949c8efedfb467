"""How a result is put into words, for every format that people read."""

from __future__ import annotations

import re
import tokenize
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from theformalera.core.hardware import DEFAULT
from theformalera.results import Caution, Obligation, Reason, Result, Status, Verdict

VACUOUS = "the assumptions contradict each other or the shape domain: the proof would be vacuous"
MEANINGS = {
    Reason.VACUOUS: "No shape satisfies the assumptions.",
    Reason.MISMATCH: "An output differs from the spec's value.",
    Reason.UNDEFINED: "An output depends on garbage, NaN or infinity.",
    Reason.UNWRITTEN: "No program writes some element of an output.",
    Reason.OUT_OF_BOUNDS: "A load or store reaches memory that it may not.",
    Reason.OVERFLOW: "An integer wraps, or is divided by zero.",
    Reason.RACE: "The order in which programs run changes the result.",
    Reason.GRID: "The grid is illegal, or the launch does not end.",
    Reason.ASSERTION: "A hint to the compiler or a device assertion does not hold.",
    Reason.PRECISION: "In the kernel's own float types, an output is far from the spec's value.",
    Reason.CRASH: "The function raises on inputs that its reference accepts.",
    Reason.COMPILE: "Triton does not compile one of the variants.",
    Reason.POLICY: "The kernel breaks a policy that is set to fail.",
    Reason.UNSUPPORTED: "The kernel or its spec uses a construct that is not modelled.",
    Reason.TIMEOUT: "There was no answer in the time allowed.",
    Reason.INCOMPLETE: "The proof did not go through, and no counterexample was found.",
    Reason.ANNOTATION: "The annotation cannot be used as it is written.",
    Reason.IMPORT: "The file cannot be imported.",
    Reason.INTERNAL: "The worker crashed or ran out of memory.",
}
_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_STATED = ("bind", "variants", "layout", "layout table")
"""The origins of the bindings that the annotation spells out."""


def printable(text: str) -> str:
    """Text with the characters that a terminal would obey, or XML reject, spelled out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def label(result: Result) -> str:
    return f"{result.verdict} · {result.reason}" if result.reason else str(result.verdict)


def on_gpu(name: str, always: bool = False) -> str:
    """What follows a target. The default GPU goes without saying."""
    return f" on {name}" if always or name != DEFAULT else ""


def headline(result: Result) -> str:
    message = VACUOUS if result.reason is Reason.VACUOUS else result.message
    return f"{label(result)}: {message}" if message else label(result)


def tally(results: Sequence[Result]) -> str:
    counts = Counter(result.verdict for result in results)
    words = {v: v.lower() + "s" * (v is Verdict.ERROR and counts[v] > 1) for v in Verdict}
    return ", ".join(f"{counts[v]} {words[v]}" for v in Verdict if counts[v]) or "no results"


def source_lines(root: Path, file: str) -> list[str]:
    """A source file's lines, or none if it cannot be read."""
    try:
        with tokenize.open(root / file) as source:
            return [line.rstrip("\n") for line in source]
    except (OSError, SyntaxError, ValueError):
        return []


def fault_place(result: Result) -> tuple[str, int]:
    """Where to look: the counterexample's line, one in the message, or the annotation's."""
    if (found := result.counterexample) is not None and found.file and found.line:
        return found.file, found.line
    named = re.search(r"\(([^()]+\.py):(\d+)\)", result.message) if result.reason else None
    return (named[1], int(named[2])) if named else (result.file, result.line)


def warning_line(result: Result, warning: Caution, root: Path) -> int:
    """The warning's line if its kernel is in the annotating file, or else the annotation's."""
    lines = [line.lstrip() for line in source_lines(root, result.file)]
    names = result.launches or [result.kernel]
    here = all(any(line.startswith(f"def {name}(") for line in lines) for name in names)
    return warning.line if here and warning.line else result.line


def assignments(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())


def implied_bindings(result: Result, verbose: bool = False) -> list[str]:
    """The bindings that were guessed, or all that the annotation left out, with their origins."""
    return [
        f"{name} = {entry.get('value')} ({entry.get('origin')}"
        + (", a guess)" if entry.get("guess") and "guess" not in str(entry.get("origin")) else ")")
        for name, entry in result.bindings.items()
        if isinstance(entry, Mapping)
        and entry.get("origin") not in _STATED
        and (verbose or entry.get("guess"))
    ]


RANGE_MEANINGS = {
    Status.PROVED: "for inputs of ordinary size, no overflow or NaN spoils an output",
    Status.SEARCHED: "an overflow or a NaN was not ruled out, but a search found none that matters",
    Status.FAILED: "there are inputs for which an output is wrong in the kernel's own types",
    Status.UNKNOWN: "neither proved nor searched",
}


def progress_made(result: Result) -> str:
    """Which obligations of a result that is not PROVED are proved all the same, if any are."""

    def those(proved: bool) -> tuple[str, str]:
        names = [
            name
            for name, status in result.obligations.items()
            if name != Obligation.RANGE and (status == Status.PROVED) == proved
        ]
        verb = "is" if names in (["launch"], ["memory"]) else "are"
        return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:]))), verb

    (done, are), (left, are_not) = those(True), those(False)
    return f"{done} {are} proved; {left} {are_not} not" if done and left else ""


def details(result: Result, root: Path, verbose: bool = False) -> Iterator[tuple[str, str]]:
    """What there is to say after the headline, as (topic, text) pairs."""
    file, line = fault_place(result)
    # A process that dies on import leaves no traceback, and so no line.
    raised = result.reason is Reason.IMPORT and "the process importing it" not in result.message
    if result.counterexample or raised or line != result.line:
        source = source_lines(root, file)[line - 1 : line]
        yield "at", f"{file}:{line}" + "".join(f"\n{text.strip()}" for text in source)
    if (found := result.counterexample) is not None:
        program = "" if found.program is None else f"program {list(found.program)}"
        parts = assignments(found.dims), assignments(found.params), program
        if any(parts):
            yield "with", "; ".join(part for part in parts if part)
    if result.verdict is Verdict.UNKNOWN and (made := progress_made(result)):
        yield "so far", made
    if result.verdict is Verdict.FAILED and (implied := implied_bindings(result, verbose)):
        yield "implied" if verbose else "guessed", "\n".join(implied)
    if verbose and result.reason is None and (status := result.obligations.get(Obligation.RANGE)):
        yield "range", f"{status}: {RANGE_MEANINGS[Status(status)]}"
    if result.assumptions:
        yield "assumes", ", ".join(map(str, result.assumptions))
    if result.minus_inf:
        yield "admits", f"-inf in {', '.join(result.minus_inf)}"
    if result.rests_on:
        names = dict.fromkeys(entry.partition(" for ")[0] for entry in result.rests_on)
        yield "rests on", "\n".join(result.rests_on) if verbose else ", ".join(names)
    for entry in result.rejected:
        yield "rejects", entry
    for entry in result.narrowed:
        ends = result.domain.get(entry)
        yield "narrowed", f"{entry} in [{ends[0]}, {ends[1]}]" if ends else entry
    for entry in result.inferred:
        yield "inferred", entry
    for entry in result.approximations:
        yield "reads", entry
    for warning in result.warnings:
        where = f" (line {warning.line})" if warning.line else ""
        where = "" if where in warning.message else where
        yield "warning", f"{warning.code}: {warning.message}{where}"


def describe(result: Result, root: Path) -> str:
    """The whole result as plain text."""
    lines = [f"{topic}: {text}".replace("\n", "\n    ") for topic, text in details(result, root)]
    return printable("\n".join([headline(result), *lines]))
