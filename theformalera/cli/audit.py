"""`theformalera audit`."""

from __future__ import annotations

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from theformalera.cli import options, output
from theformalera.cli.flags import Flags, verifying
from theformalera.cli.verify import Verification
from theformalera.emit import wording
from theformalera.emit.files import write_atomically
from theformalera.emit.paths import relative_report
from theformalera.emit.report import Report
from theformalera.emit.terminal import Terminal
from theformalera.project.files import Project, project_without_files
from theformalera.project.problems import Problem, UsageError
from theformalera.results import Result, Verdict
from theformalera.run.baseline import read_baseline
from theformalera.run.pool import Pool
from theformalera.tools.audit import keeping, kernels, recording
from theformalera.tools.audit.auditing import Auditor
from theformalera.tools.audit.model import Definition
from theformalera.tools.audit.planning import Plan
from theformalera.tools.audit.summary import Summary

if TYPE_CHECKING:
    from theformalera.run.cluster import Cluster

_LAST_LINES = 12
_MOST_FILES = 25
_UNREACHED = "kernels that no call reached"


@verifying
def audit(
    flags: Flags,
    command: Annotated[list[str] | None, typer.Argument(metavar="-- COMMAND...")] = None,
    write: Annotated[
        Path | None, options.path("--write", "DIR", "Save the claims, to add references to.")
    ] = None,
    force: Annotated[bool, options.switch("--force", "Let --write replace files.")] = False,
    resume: Annotated[
        bool, options.switch("--resume", "Take the last command's calls, and run no command.")
    ] = False,
    kinds: Annotated[
        int, typer.Option(min=1, metavar="N", help="Kinds of call to audit of each function.")
    ] = 4,
    once: Annotated[
        bool, options.switch("--once", "Audit only one of the functions that reach each kernel.")
    ] = False,
    seconds: Annotated[
        float, typer.Option(min=0, metavar="N", help="How long each kernel may be interpreted.")
    ] = 1,
) -> Verification:
    """Run tests with no GPU, and find the memory, overflow and race faults of what they launch.

    For example: theformalera audit -- pytest tests
    """
    if bool(command) == resume:
        raise UsageError("give a command, as in `theformalera audit -- pytest tests`, or --resume")
    if write is not None and write.exists() and not write.is_dir():
        raise UsageError(f"--write {write}: expected a folder")
    if flags["profile"] is not None:
        how = "save its claims with --write DIR, and run `theformalera verify DIR --profile`"
        raise UsageError(f"--profile: an audit makes up the names of its dims; {how}")
    own: Flags = {"write": write, "force": force, "kinds": kinds, "once": once, "seconds": seconds}
    return _Audit((), command=command or (), **own | flags)


@dataclass(frozen=True, kw_only=True)
class _Audit(Verification):
    command: Sequence[str]
    write: Path | None
    force: bool
    kinds: int
    once: bool
    seconds: float

    def _project(self) -> Project:
        project = project_without_files(None)
        return project.on(project.gpus[:1])

    def _inputs(self) -> Iterator[Path]:
        return (Path(word).absolute() for word in self.command if word.endswith(".py"))

    def _once(self, pool: Pool, cluster: Cluster | None) -> int:
        began, project = time.monotonic(), pool.project
        baseline = read_baseline(self.baseline, project.root) if self.baseline else None
        home = project.root / ".theformalera"
        write_atomically(home / ".gitignore", "*\n")
        folder, log = home / "audit" / "recording", home / "audit" / "recording" / recording.LOG
        taken = any(map(output.is_stdout, self.outputs.values()))
        terminal = Terminal(project.root, self.verbose, stderr=taken)
        recorded = self._recorded(folder, pool.timeout)
        if not recorded.launches:
            terminal.tell(_listed(_UNREACHED, kernels.unreached(recorded), project, self.verbose))
            raise self._nothing_launched(recorded, log)
        plan, auditor = (
            Plan(recorded, self.kinds, self.once),
            Auditor(pool, self.cache, cluster, folder.parent),
        )
        while functions := auditor.next_functions(plan, self.select or ""):
            total = sum(len(plan.tasks[function]) for function in functions)
            with output.progress("auditing", total) as step:
                auditor.audit(plan, functions, step)
        self._read.update(auditor.read)
        summary = Summary(recorded, plan, auditor, project)
        scripts = [None] * len(summary.findings)
        written = keeping.reproducers(summary, self.reproducers) if self.reproducers else scripts
        report = self._report(summary, written, project.show(log))
        if baseline:
            report = replace(
                report, tolerated=baseline.tolerated(relative_report(report).results, {})
            )
        try:
            _show(summary, written, terminal, self.verbose)
            terminal.tell(self._keep(summary))
            terminal.total(report, time.monotonic() - began)
        finally:
            self._write(report)
        return report.exit_code

    def _recorded(self, folder: Path, timeout: float) -> recording.Recording:
        if self.command:
            with output.progress("recording") as step:
                recording.record(self.command, folder, self.seconds, timeout, step)
        if (found := recording.read(folder)) is None:
            raise UsageError("--resume: nothing has been recorded here; give a command")
        return found

    def _nothing_launched(self, recorded: recording.Recording, log: Path) -> UsageError:
        hint = recorded.ending or "run a script or test that launches a Triton kernel"
        message = f"no launch was recorded; {hint}"
        self._write(Report(field_problems=[Problem("error", "command", message)]))
        lines = log.read_text(errors="replace").strip().splitlines()[-_LAST_LINES:]
        return UsageError("\n".join([message, *(f"  | {line}" for line in lines)]))

    def _report(self, summary: Summary, scripts: Sequence[str | None], log: str) -> Report:
        recorded, problems = summary.recording, []
        if recorded.ending:
            message = f"{recorded.ending}, so it may not have reached every kernel: see {log}"
            problems.append(Problem("warning", "command", message))
        if slow := recorded.interrupted:
            message = (
                f"{output.counted(len(slow), 'test')} took too long to finish, as {slow[0]} did"
            )
            problems.append(Problem("warning", "command", message))
        if not summary.functions:
            message = "no function was audited: launch each kernel from a function of tensors"
            message = f"-k {self.select!r} matches no function" if self.select else message
            problems.append(Problem("error", "command", message))
        pairs = zip(summary.findings, scripts, strict=True)
        shown = {id(finding.decided): script for finding, script in pairs if script}
        verdicts = enumerate(summary.verdicts[function] for function in summary.functions)
        return Report(
            [*map(summary.result, summary.functions)],
            problems,
            root=summary.project.root,
            reproducers={n: shown[id(verdict)] for n, verdict in verdicts if id(verdict) in shown},
            audit=summary.document(scripts),
        )

    def _keep(self, summary: Summary) -> Iterator[str]:
        files = (
            keeping.claim_files(summary, Path(os.path.abspath(self.write))) if self.write else ()
        )
        for path, text in files:
            if path.exists() and not self.force:
                yield f"kept {os.path.relpath(path)}, which exists; --force replaces it"
            else:
                write_atomically(path, text)
                yield f"wrote {os.path.relpath(path)}"


def _listed(what: str, found: Sequence[Definition], project: Project, whole: bool) -> Iterator[str]:
    files: dict[str, list[str]] = defaultdict(list)
    for kernel in found:
        files[project.show(kernel.file)].append(kernel.name)
    if files:
        yield f"{what} ({len(found)}):"
    lines = [f"    {file}: {', '.join(names)}" for file, names in files.items()]
    yield from lines if whole else lines[:_MOST_FILES]
    if not whole and (more := lines[_MOST_FILES:]):
        yield f"    and those of {output.counted(len(more), 'more file')}: see --verbose or --json"


def _briefly(result: Result) -> tuple[Result, list[tuple[str, str]]]:
    """With one line for all that is inferred, and the calls that the claim covers."""
    dense = [text[11:-1] for text in result.inferred if text.startswith("contiguous(")]
    inferred = [text for text in result.inferred if not text.startswith("contiguous(")]
    inferred += [f"contiguous: {', '.join(dense)}"] * bool(dense)
    rejected = tuple(
        text if len(text) < 200 else text[text.find(": ") + 2 :] for text in result.rejected
    )
    values = {name: str(entry["value"]).strip('"') for name, entry in result.bindings.items()}
    plain = {name: re.sub(r"^tfe\.literal\((.*)\)$", r"\1", text) for name, text in values.items()}
    spans = (
        f"{dim} = {lo}" if lo == hi else f"{dim} <= {hi}" for dim, (lo, hi) in result.domain.items()
    )
    notes = [("call", wording.assignments(plain)), ("sizes", ", ".join(spans))]
    kept = [(topic, text) for topic, text in notes if text]
    return replace(result, inferred=tuple(inferred), narrowed=(), rejected=rejected), kept


def _show(summary: Summary, scripts: Sequence[str | None], terminal: Terminal, whole: bool) -> None:
    """What needs no attention first, then the findings by rank, and last what was not audited."""
    for function in summary.functions[::-1]:
        if (result := summary.result(function)).verdict is not Verdict.FAILED:
            terminal.show(*_briefly(result))
    for finding, script in zip(summary.findings, scripts, strict=True):
        first, *others = finding.functions
        notes = [("shows", finding.decided.reach.words)]
        notes += [("also in", ", ".join(f.name for f in others))] * bool(others)
        notes += [("reproducer", os.path.relpath(script))] if script else []
        result, calls = _briefly(summary.placed(first, finding.decided))
        terminal.show(result, [*calls, *notes])
    open_ = [k for k in summary.reached if k not in summary.settled and k not in summary.uncalled]
    for what, found in (
        ("kernels that are neither proved nor at fault", open_),
        ("kernels that no function of tensors launched", summary.uncalled),
        (_UNREACHED, summary.unreached),
    ):
        terminal.tell(_listed(what, found, summary.project, whole))
