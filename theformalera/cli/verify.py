"""`theformalera verify`."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from theformalera.cli import options, output
from theformalera.cli.flags import Flags, verifying
from theformalera.emit.paths import relative_report, relative_text
from theformalera.emit.report import Report, render_json
from theformalera.emit.reproducers import write_reproducers
from theformalera.emit.terminal import Terminal
from theformalera.emit.wording import printable
from theformalera.project import reads
from theformalera.project.claims import HOW_TO_CLAIM, ClaimId, Failure
from theformalera.project.config import ConfigError, find_config
from theformalera.project.files import Project, open_pair, open_project
from theformalera.project.problems import Problem, UsageError
from theformalera.results import Result, Verdict
from theformalera.run.baseline import read_baseline
from theformalera.run.jobs import draw, fingerprint_if_any
from theformalera.run.pool import Pool
from theformalera.run.proving import Prover
from theformalera.run.remembered import remembered
from theformalera.tools.check.project import check_first

if TYPE_CHECKING:
    from theformalera.emit.pictures import Footprint
    from theformalera.run.cluster import Cluster


@dataclass(frozen=True)
class Verification:
    paths: Sequence[Path]
    outputs: Mapping[str, Path]
    """Where each report format goes."""
    select: str | None
    jobs: int | None
    timeout: float | None
    cache: bool
    reproducers: Path | None
    profile: str | None
    scheduler: str | None
    baseline: Path | None
    verbose: bool
    gpus: Sequence[str] = ()
    scopes: tuple[str, ...] = ()
    """Of `compare`, whose paths are the candidate and the reference."""
    _read: set[str] = field(default_factory=set)

    def run(self) -> int:
        """Verify once, and return the exit code."""
        with self._session() as (pool, cluster):
            return self._once(pool, cluster)

    def watch(self) -> NoReturn:
        """Verify again after each change, with the libraries kept loaded, until interrupted."""
        from theformalera.run.watch import Watcher

        watcher = Watcher(self._inputs)
        with self._session() as (pool, cluster):
            while True:
                try:
                    pool.reset(self._project())
                    pool.timeout = self.timeout or pool.project.config.timeout
                    self._once(pool, cluster)
                except UsageError as error:
                    output.complain(str(error))
                files = reads.named("file", self._read)
                sources = [name for name in reads.named("exists", self._read) if name[-3:] == ".py"]
                watcher.add(name for name in (*files, *sources) if not reads.is_installed(name))
                print("watching for changes; Ctrl-C stops", file=sys.stderr, flush=True)
                pool.warm()
                changed = ", ".join(map(pool.project.show, watcher.wait()))
                print(f"\nchanged: {printable(changed)}\n", file=sys.stderr)

    def _inputs(self) -> Iterator[Path]:
        yield from filter(None, [find_config(Path.cwd())])
        project = open_project(self.paths)
        yield from (*project.files, *project.spec_files)

    @contextmanager
    def _session(self) -> Iterator[tuple[Pool, Cluster | None]]:
        if sum(map(output.is_stdout, self.outputs.values())) > 1:
            raise UsageError("only one report can go to standard output; give the others a FILE")
        files = [path.resolve() for path in self.outputs.values() if not path.is_char_device()]
        if len(set(files)) < len(files):
            raise UsageError("two reports cannot go to one file; give each a FILE of its own")
        with ExitStack() as stack:
            pool, cluster = (
                stack.enter_context(Pool(self._project(), self.jobs, self.timeout)),
                None,
            )
            if self.scheduler is not None:
                from theformalera.run.cluster import Cluster

                cluster = Cluster(self.scheduler)
                stack.callback(cluster.close)
            yield pool, cluster

    def _project(self) -> Project:
        try:
            if self.scopes:
                pair = open_pair(self.paths[1], self.paths[0], self.scopes, self.profile)
                return pair.on(self.gpus)
            return open_project(self.paths, self.profile).on(self.gpus)
        except ConfigError as error:
            # An earlier run's report must not stay to be read as this one's.
            self._write(Report(field_problems=error.problems))
            raise

    def _once(self, pool: Pool, cluster: Cluster | None) -> int:
        began, project = time.monotonic(), pool.project
        baseline = read_baseline(self.baseline, project.root) if self.baseline else None
        prover = Prover(pool, self.cache, cluster)
        with output.progress("reading"):
            found = prover.discover()
        self._read.update(key for listing in pool.listings.values() for key in listing.reads)
        claims = [claim for claim in found.claims if claim.matches(self.select or "")]
        if not claims and not found.broken:
            message = self._nothing_found(project, len(found.claims))
            self._write(Report(field_problems=[Problem("error", "kernels", message)]))
            raise UsageError(message)
        with output.progress("checking"):
            checked = check_first(pool, prover.cache, claims, not (self.paths or self.select))
        taken = any(map(output.is_stdout, self.outputs.values()))
        terminal = Terminal(project.root, self.verbose, taken, len(project.gpus) > 1)
        for result in found.broken:
            terminal.show(result)
        with output.progress("proving", len(claims)) as step:

            def arrived(result: Result) -> None:
                terminal.show(result)
                step()

            proved = prover.prove(claims, arrived)
        self._read.update(*prover.seen.values())
        order = {project.show(path): rank for rank, path in enumerate(pool.listings)}
        rows = [*zip(claims, proved, strict=True), *((None, result) for result in found.broken)]
        rows.sort(key=lambda row: order[row[1].file])
        results = [result for _, result in rows]
        report = Report(
            results,
            checked.field,
            checked.rule,
            checked.rules_applied,
            root=project.root,
            profile=self.profile,
            fingerprints=_fingerprints(prover, rows) if baseline or "json" in self.outputs else {},
        )
        if self.reproducers:
            written = write_reproducers(results, self.reproducers, project.root)
            report = replace(report, reproducers=written)
        if baseline:
            shared = relative_report(report)
            known = baseline.known(shared.problems)
            pairs = zip(report.problems, shared.problems, strict=True)
            report = replace(
                report,
                tolerated=baseline.tolerated(shared.results, report.fingerprints),
                known_problems=frozenset(problem for problem, saved in pairs if saved in known),
            )
        try:
            terminal.conclude(report, time.monotonic() - began)
        finally:
            if "html" in self.outputs:
                flows = {n: f for own in pool.listings.values() for n, f in own.flows.items()}
                self._write(report, _footprints(pool, rows), _sources(prover, rows), flows)
            else:
                self._write(report)
        return report.exit_code

    def _nothing_found(self, project: Project, unselected: int) -> str:
        if unselected:
            return f"-k {self.select!r} matches no annotated kernel, of the {unselected} found"
        places = [*map(str, self.paths)] or [*project.config.kernels, *project.config.specs]
        return f"no annotated kernel found in {', '.join(places)}; {HOW_TO_CLAIM}"

    def _write(
        self,
        report: Report,
        footprints: Mapping[int, Footprint] | None = None,
        sources: Mapping[int, Sequence[str]] | None = None,
        flows: Mapping[str, Mapping[str, Sequence[str]]] | None = None,
    ) -> None:
        report = relative_report(report) if self.outputs else report
        for name, path in self.outputs.items():
            if name == "json":
                text = render_json(report)
            elif name == "junit":
                from theformalera.emit.junit import render_junit

                text = render_junit(report)
            elif name == "sarif":
                from theformalera.emit.sarif import render_sarif

                text = render_sarif(report)
            else:
                from theformalera.emit.page import render_page

                text = render_page(report, footprints or {}, sources, flows)
            output.deliver(path, text)


@verifying
def verify(flags: Flags, paths: options.Paths = None, gpu: options.Gpu = None) -> Verification:
    """Prove each annotated kernel equal to its spec, or show a shape at which it is wrong."""
    return Verification(paths or (), gpus=gpu or (), **flags)


def _fingerprints(prover: Prover, rows: Sequence[tuple[ClaimId | None, Result]]) -> dict[int, str]:
    """The fingerprint of each FAILED result's claim, by its position."""
    places = {c: n for n, (c, result) in enumerate(rows) if c and result.verdict is Verdict.FAILED}
    jobs = dict.fromkeys(places, partial(fingerprint_if_any))
    found = remembered(prover.pool, prover.cache, jobs, lambda value: value)
    return {places[claim]: value for claim, value in found.items() if isinstance(value, str)}


def _sources(prover: Prover, rows: Sequence[tuple[ClaimId | None, Result]]) -> dict[int, list[str]]:
    """The Python files that each proof read, by the position of its result."""
    read = {n: reads.named("file", prover.seen.get(c, ())) for n, (c, _) in enumerate(rows) if c}
    show = partial(relative_text, root=prover.pool.project.root)
    return {n: [show(f) for f in files if f.endswith(".py")] for n, files in read.items()}


def _footprints(pool: Pool, rows: Sequence[tuple[ClaimId | None, Result]]) -> dict[int, Footprint]:
    """A picture for each counterexample that has one, by the position of its result."""
    places = {claim: n for n, (claim, result) in enumerate(rows) if claim and result.counterexample}
    shown = {c: replace(found, script=None) for c, r in rows if c and (found := r.counterexample)}
    with output.progress("drawing", len(places)) as step:
        answers = pool.map(partial(draw, shown), list(places), step)
    pairs = zip(places.values(), answers, strict=True)
    return {n: answer for n, answer in pairs if answer and not isinstance(answer, Failure)}
