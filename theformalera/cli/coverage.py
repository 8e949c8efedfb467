"""`theformalera coverage`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

from theformalera.cli import options, output
from theformalera.emit.report import exit_code
from theformalera.emit.wording import label
from theformalera.project.claims import NO_CLAIM
from theformalera.project.files import open_project
from theformalera.project.problems import UsageError
from theformalera.results import Result
from theformalera.run.pool import Pool
from theformalera.run.proving import Prover
from theformalera.tools import listing
from theformalera.tools.coverage import Row, Status, bearing_on, rows

_MARKS = {"proved": "✓", "narrowed": "~", "fused": "+", "missing": "✗"}


def coverage(
    spec: str,
    paths: options.Paths = None,
    json: options.Json = None,
    complete: Annotated[
        bool, options.switch("--complete", "Exit 1 unless every node is proved in full.")
    ] = False,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    no_cache: options.NoCache = False,
    gpu: options.Gpu = None,
) -> None:
    """Show which nodes of SPEC, such as Qwen/Qwen3.8-27B@1.0, have a proved kernel."""

    with Pool(open_project(paths or ()).on(gpu), jobs, timeout) as pool:
        prover = Prover(pool, not no_cache)
        with output.progress("reading") as step:
            found = prover.discover()
            for result in found.broken:
                output.complain(f"{result.file}:{result.line}: {result.message}")
            own = [] if listing.is_built_in(spec) else listing.project_specs(pool)
            chosen = listing.find_spec(spec, own)
            calls = bearing_on(chosen, found.claims, pool, step)
        if not found.claims and not found.broken:
            raise UsageError(NO_CLAIM)
        with output.progress("proving", len(calls)) as step:
            results = prover.prove(list(calls), step)
    table = rows(chosen, zip(results, calls.values(), strict=True), pool.project.gpus)
    placed = {id(result) for row in table for result, _ in row.kernels}
    for result in (result for result in results if id(result) not in placed):
        output.complain(f"{result.file}:{result.line}: {result.message}")
    counts = Counter(row.status for row in table)
    whole = counts[Status.PROVED] == len(table)
    summary = {str(status): counts[status] for status in Status}
    document = {"spec": spec, "complete": whole, "counts": summary, "nodes": [*map(_entry, table)]}
    output.deliver_listing(json, document, _lines(spec, table, summary))
    sys.exit(1 if complete and not whole else exit_code([*results, *found.broken]))


def _entry(row: Row) -> dict[str, Any]:
    keys = ("kernel", "file", "line", "target", "verdict", "reason", "narrowed", "assumptions")
    kernels = [
        {**{key: getattr(result, key) for key in keys}, "domain": result.domain, "fused": fused}
        for result, fused in row.kernels
    ]
    return {"node": row.node, "status": row.status, "layers": row.layers, "kernels": kernels}


def _mention(result: Result, fused: bool, detailed: bool) -> str:

    notes = [label(result)] if result.reason else []
    notes += [f"in {result.target}"] if fused else []
    notes += ["{} in {}..{}".format(dim, *result.domain[dim]) for dim in result.narrowed]
    notes += result.assumptions if detailed else []
    notes += [f"rejects {entry.partition(': ')[0]}" for entry in result.rejected if detailed]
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
