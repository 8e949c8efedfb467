"""`theformalera coverage`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from theformalera.cli import common
from theformalera.cli.specs import BareJson, deliver
from theformalera.project.problems import UsageError

if TYPE_CHECKING:
    from theformalera.results import Result
    from theformalera.spec.coverage import Row

_MARKS = {"proved": "✓", "narrowed": "~", "fused": "+", "missing": "✗"}


@click.command(cls=BareJson, epilog=common.PATHS_HELP)
@click.argument("spec")
@common.paths
@common.json_file
@click.option("--complete", is_flag=True, help="Exit 1 unless every node is proved in full.")
@common.jobs
@common.timeout
@common.no_cache
def coverage(
    spec: str,
    paths: tuple[Path, ...],
    json: Path | None,
    complete: bool,
    jobs: int | None,
    timeout: float | None,
    no_cache: bool,
) -> None:
    """Show which nodes of SPEC, such as Qwen/Qwen3.8-27B@1.0, have a proved kernel."""
    from theformalera.emit.report import exit_code
    from theformalera.project.files import open_project
    from theformalera.run.pool import Pool
    from theformalera.run.proving import Prover
    from theformalera.spec import listing
    from theformalera.spec.coverage import Status, bearing_on, rows

    with Pool(open_project(paths), jobs, timeout) as pool:
        prover = Prover(pool, not no_cache)
        with common.progress("reading") as step:
            found = prover.discover()
            for result in found.broken:
                common.complain(f"{result.file}:{result.line}: {result.message}")
            own = [] if listing.is_built_in(spec) else listing.project_specs(pool)
            chosen = listing.find_spec(spec, own)
            calls = bearing_on(chosen, found.claims, pool, step)
        if not found.claims and not found.broken:
            raise UsageError("no annotated kernel found; put @tfe.implements(...) above a kernel")
        with common.progress("proving", len(calls)) as step:
            results = prover.prove(list(calls), step)
    table = rows(chosen, zip(results, calls.values(), strict=True))
    placed = {id(result) for row in table for result, _ in row.kernels}
    for result in (result for result in results if id(result) not in placed):
        common.complain(f"{result.file}:{result.line}: {result.message}")
    counts = Counter(row.status for row in table)
    whole = counts[Status.PROVED] == len(table)
    summary = {str(status): counts[status] for status in Status}
    document = {"spec": spec, "complete": whole, "counts": summary, "nodes": [*map(_entry, table)]}
    deliver(json, document, _lines(spec, table, summary))
    sys.exit(1 if complete and not whole else exit_code([*results, *found.broken]))


def _entry(row: Row) -> dict[str, Any]:
    keys = ("kernel", "file", "line", "target", "verdict", "reason", "narrowed", "assumptions")
    kernels = [
        {**{key: getattr(result, key) for key in keys}, "domain": result.domain, "fused": fused}
        for result, fused in row.kernels
    ]
    return {"node": row.node, "status": row.status, "layers": row.layers, "kernels": kernels}


def _mention(result: Result, fused: bool, detailed: bool) -> str:
    from theformalera.emit.wording import label

    notes = [label(result)] if result.reason else []
    notes += [f"in {result.target}"] if fused else []
    notes += ["{} in {}..{}".format(dim, *result.domain[dim]) for dim in result.narrowed]
    notes += result.assumptions if detailed else []
    return f"{result.kernel} ({'; '.join(notes)})" if notes else result.kernel


def _lines(spec: str, table: list[Row], counts: dict[str, int]) -> Iterator[str]:
    width = max((len(row.node) for row in table), default=0)
    for row in table:
        mentions = (_mention(*kernel, row.status == "narrowed") for kernel in row.kernels)
        kernels = ", ".join(dict.fromkeys(mentions))
        layers = f"; only layers {', '.join(map(str, row.layers))}" if row.layers else ""
        yield f"{_MARKS[row.status]} {row.status:<8}  {row.node:<{width}}  {kernels}{layers}"
    yield ""
    rest = "".join(f", {n} {status}" for status, n in counts.items() if n and status != "proved")
    yield f"{spec}: {counts['proved']} of {len(table)} nodes proved{rest}"
