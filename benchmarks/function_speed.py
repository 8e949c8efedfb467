"""Proofs of functions with their gradients, beside a one-shape test of forward and backward.

    python benchmarks/function_speed.py examples/functions [--peer-env peer]

The test runs in Triton's interpreter, and with `--peer-env` (see `speed.py`) under Triton-Sanitizer
too. Times are CPU seconds in a fork of a warm process, after the library's imports.
"""

import argparse
import compileall
import os
import sys
from contextlib import ExitStack
from pathlib import Path

import measure
from peer_calls import timed_proof
from speed import LIMIT, PACKAGE, PEERS, Peer

from theformalera.project.claims import Failure
from theformalera.project.files import open_project
from theformalera.run.pool import Pool


def timings(pool, peers, limit):
    """For each claim with gradients: our seconds, and each peer's, or None if it cannot run it."""
    for claim in pool.discover().claims:
        (answer,) = pool.map(timed_proof, [claim])
        if answer is None:
            continue
        if isinstance(answer, Failure) or answer[0] != "PROVED":
            sys.exit(f"{claim.file} was not proved: {answer}")
        tests = [peer.run(claim.path, limit) for peer in peers]
        theirs = (seconds if outcome in ("clean", "slow") else None for outcome, seconds in tests)
        yield claim.path.stem, [answer[1], *theirs]


def total(peer, pairs):
    pairs = [(ours, theirs) for ours, theirs in pairs if theirs is not None]
    ours, theirs = sum(pair[0] for pair in pairs), sum(pair[1] for pair in pairs)
    ratio = f"{ours / theirs:.2f}x" if pairs else ""
    return [
        peer,
        len(pairs),
        f"{ours:.1f} s",
        f"{theirs:.1f} s",
        ratio,
        sum(a < b for a, b in pairs),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", type=Path, nargs="+", help="labelled cases with function claims")
    parser.add_argument("--peer-env", type=Path, help="a venv that has tilelens")
    parser.add_argument("--limit", type=int, default=LIMIT, help="CPU seconds for a peer's test")
    options = parser.parse_args()
    compileall.compile_dir(PACKAGE, quiet=1)
    measure.print_machine()
    labelled = measure.labelled_cases(options.paths)
    files = measure.find_libraries({p: h for p, h in labelled.items() if h["expect"] == "PROVED"})
    names = PEERS if options.peer_env else PEERS[:1]
    peers = [Peer(name, options.peer_env and options.peer_env.absolute()) for name in names]
    libraries = [folder for folder in sys.path if Path(folder).parent == measure.LIBRARIES]
    with ExitStack() as stack:
        for peer in peers:
            peer.environment["PYTHONPATH"] += "".join(os.pathsep + folder for folder in libraries)
            stack.enter_context(peer)
        project = open_project(files, start=Path(Path.cwd().anchor))
        times = dict(timings(stack.enter_context(Pool(project, 1, 600)), peers, options.limit))
    rows = [[name, *("" if t is None else f"{t:.2f}" for t in own)] for name, own in times.items()]
    measure.print_table(["Function", "verify", *names], rows)
    totals = [
        total(name, [(own[0], own[n]) for own in times.values()]) for n, name in enumerate(names, 1)
    ]
    measure.print_table(
        ["Peer", "Functions", "verify", "Peer's total", "Ratio", "Sooner on"], totals
    )
    print(f"A peer that is stopped at {options.limit} s counts as finishing then.")
    print("The goal is at most 0.5x the interpreter test.")


if __name__ == "__main__":
    main()
