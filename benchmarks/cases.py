"""Time and memory for each result over a folder of labelled cases, and growth with size.

    python benchmarks/cases.py FOLDER [FOLDER ...] [--match 'basic_*']

A case is a kernel file that opens with `# expect:`. Times leave out the shared imports.
"""

import argparse
import os
import re
import resource
import statistics
import sys
import tempfile
from pathlib import Path

import measure

from theformalera.project.claims import Failure
from theformalera.project.files import open_project
from theformalera.run import jobs
from theformalera.run.pool import Pool

ATTENTION = re.compile(r"attention|attn\.(core|prefill|extend)")


def prove_and_weigh(subject):
    """The result, and the worker's peak resident memory in MB, shared libraries included."""
    result, _ = jobs.prove(subject)
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def run(pool, paths):
    # Workers find a job by its module's name, which cannot be `__main__`.
    from cases import prove_and_weigh

    pool.reset(open_project(paths, start=Path(tempfile.gettempdir())))
    claims = pool.discover().claims
    answers = zip(claims, pool.map(prove_and_weigh, claims), strict=True)
    return [(c.result(a), 0) if isinstance(a, Failure) else a for c, a in answers]


def summarise(name, rows):
    slowest = max((result for result, _ in rows), key=lambda result: result.seconds)
    return [
        name,
        len(rows),
        f"{statistics.median(result.seconds for result, _ in rows):.2f} s",
        f"{slowest.seconds:.2f} s ({Path(slowest.file).name})",
        f"{max(memory for _, memory in rows):.0f} MB",
    ]


def growth(pool, repeats=15):
    """Each size's least time and its ratio to the first's. The sizes take turns."""
    sizes = {
        "T up to 1,000, N up to 8,192, BLOCK 256": {},
        "T up to 1,000,000": {"rows": 10**6},
        "N up to 8,192,000": {"width": 8192 * 1000},
        "BLOCK 4,096": {"block": 4096},
    }
    with tempfile.TemporaryDirectory() as scratch:
        folders = [
            measure.write_kernels(Path(scratch, str(n)), 1, **size)
            for n, size in enumerate([*sizes.values()] * repeats)
        ]
        results = [result for result, _ in run(pool, folders)]
    if unproved := [result for result in results if result.reason is not None]:
        sys.exit(f"the RMS norm was not proved: {unproved[0].message}")
    times = [min(r.seconds for r in results[n :: len(sizes)]) for n in range(len(sizes))]
    return [
        [name, f"{t:.3f} s", f"{t / times[0]:.2f}x"] for name, t in zip(sizes, times, strict=True)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--match", default="*", help="a pattern for the files' names")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--timeout", type=float, default=30)
    parser.add_argument("--libraries", type=Path, default=measure.LIBRARIES, metavar="DIR")
    options = parser.parse_args()
    cases = {
        p: h for p, h in measure.labelled_cases(options.paths).items() if p.match(options.match)
    }
    files = measure.find_libraries(cases, options.libraries)
    if not files:
        sys.exit("no cases found")

    measure.print_machine()
    with Pool(open_project(files), options.jobs, options.timeout) as pool:
        rows = run(pool, files)
        groups = {
            "all": rows,
            **{v: [r for r in rows if r[0].verdict == v] for v in ("PROVED", "FAILED", "UNKNOWN")},
            "attention": [row for row in rows if ATTENTION.search(row[0].target)],
        }
        heading = ["Results", "Count", "Median", "Slowest", "Peak memory of a worker"]
        measure.print_table(heading, [summarise(name, of) for name, of in groups.items() if of])
        ranges = [result.obligations["range"] for result, _ in groups["PROVED"]]
        print(f"range is proved in {ranges.count('proved')} of {len(ranges)} PROVED results\n")
        if len(files) < len(cases):
            print(f"{len(cases) - len(files)} cases left out: no library in {options.libraries}\n")
        measure.print_table(["RMS norm", "Least of 15", "Against the first"], growth(pool))


if __name__ == "__main__":
    main()
