"""Verify the claims about the drawn kernels, and update the `now` column of results.tsv.

    python benchmarks/serving/run.py [PATTERN...] [--seconds 15]

PYTHONPATH must have the libraries of README.md. A pattern is part of a kernel's name or module, or
the number of a round. The limit is on processor time, so that a busy machine changes no verdict.
"""

import argparse
import csv
import multiprocessing
import os
import signal
import time
from collections import Counter
from importlib import import_module
from pathlib import Path

from claims import CLAIMS
from theformalera.errors import AnnotationError
from theformalera.project import importer
from theformalera.results import Settings
from theformalera.run import pool, worker

RESULTS = Path(__file__).with_name("results.tsv")
UNDECIDED = ("UNKNOWN", "ERROR", "FAILED VACUOUS", "WRONG")


def verify(kernel):
    """The verdict with its reason, and the message."""
    from theformalera.run import decision
    from theformalera.run.functions.decision import verify_function

    try:
        claim, node = CLAIMS[kernel]()
    except AnnotationError as error:
        return "ERROR ANNOTATION", str(error)
    if node is None:
        result = verify_function(claim, None, Settings()).result
        launched = {name.rpartition(":")[2] for name in result.launches}
        if not result.reason and kernel.partition(":")[2] not in launched:
            return "ERROR CLAIM", f"it launches only {sorted(launched)}"
    else:
        result = decision.verify(claim, node.target, node, Settings())
    verdict = f"{result.verdict.value} {result.reason.value}" if result.reason else "PROVED"
    found = result.counterexample
    return verdict, result.message + (
        f" {dict(found.dims)} {found.file}:{found.line}" if found else ""
    )


def answer(kernel, seconds, pipe):
    signal.setitimer(signal.ITIMER_PROF, seconds)
    importer.prepare([], [])
    pipe.send((*verify(kernel), time.process_time()))


def in_a_fork(kernel, seconds):
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=answer, args=(kernel, seconds, theirs))
    child.start()
    theirs.close()
    try:
        return ours.recv()
    except EOFError:
        child.join()
        late = child.exitcode == -signal.SIGPROF
        return "UNKNOWN TIMEOUT" if late else "ERROR INTERNAL", "", seconds
    finally:
        child.join()


def summarise(rows):
    for number in sorted({row["round"] for row in rows}):
        for column in ("first", "now"):
            verdicts = [row[column] for row in rows if row["round"] == number]
            decided = Counter(v.split()[0] for v in verdicts if v and not v.startswith(UNDECIDED))
            print(f"round {number}, {column}: {decided.total()} of {len(verdicts)} {dict(decided)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("patterns", nargs="*", default=[""])
    parser.add_argument("--seconds", type=float, default=15)
    options = parser.parse_args()
    os.environ["GEMS_VENDOR"] = "nvidia"  # FlagGems would ask nvidia-smi.
    with RESULTS.open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for number in sorted({row["round"] for row in rows}):
        import_module(f"round{number}")
    worker.warm([*pool.PRELOAD, "torch._dynamo", "theformalera.run.functions.decision"])
    for row in rows:
        if any(p == row["round"] if p.isdigit() else p in row["kernel"] for p in options.patterns):
            row["now"], message, seconds = in_a_fork(row["kernel"], options.seconds)
            row["seconds"] = f"{seconds:.1f}"
            print(row["kernel"].partition(":")[2], row["now"], row["seconds"], message, flush=True)
    with RESULTS.open("w") as file:
        writer = csv.DictWriter(file, rows[0], delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    summarise(rows)


if __name__ == "__main__":
    main()
