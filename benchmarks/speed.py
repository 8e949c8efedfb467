"""`verify` beside a one-shape test in Triton's interpreter and Triton-Sanitizer, and at scale.

    python -m venv peer
    peer/bin/pip install tilelens triton==3.8.0 torch numpy
    python benchmarks/speed.py --peer-env peer                    # the table of times
    python benchmarks/speed.py --peer-env peer --faults FOLDER    # what each tool finds

The sanitizer needs Triton 3.8, hence its own environment. `cases.py` gives the time per case,
`function_speed.py` that of function claims, and `scale.py` that of large repositories.
"""

import argparse
import compileall
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import launches
import measure

import cases
import theformalera
from theformalera.project.files import open_project
from theformalera.run.pool import Pool
from theformalera.run.proving import Prover

HERE = Path(__file__).resolve().parent
KERNELS = HERE.parent / "kernels"
PACKAGE = Path(theformalera.__file__).parent
LIMIT = 5
"""Seconds that a peer may spend on one kernel."""
ROUNDS = 7
REPEATED_BELOW = 0.5
"""A peer that takes more seconds than this is timed only once."""
PEERS = ("interpreter test", "Triton-Sanitizer")


class Peer:
    """A warm process that runs each launch in a fork."""

    def __init__(self, name, peer_env):
        self.name = name
        self.environment = {**os.environ, "PYTHONPATH": str(PACKAGE.parent), "OMP_NUM_THREADS": "1"}
        script = HERE / "peers.py"
        if name == "Triton-Sanitizer":
            self.warm = self.cold = [peer_env / "bin" / "tile-sanitizer", script]
        else:
            self.environment |= {"TRITON_INTERPRET": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
            self.warm = [sys.executable, script]
            self.cold = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", script]

    def __enter__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        noise = None if os.environ.get("THEFORMALERA_DEBUG") else subprocess.DEVNULL
        self.process = subprocess.Popen(
            self.warm, env=self.environment, text=True, stderr=noise, **pipes
        )
        return self

    def __exit__(self, *_):
        self.process.communicate()

    def run(self, launch, limit):
        """`clean`, `fault`, `unable` or `slow`, and the seconds that the launch took."""
        print(limit, launch, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline() or sys.exit(f"the {self.name} stopped"))

    def run_cold(self, launch):
        began = time.perf_counter()
        environment = {**self.environment, "LAUNCH": str(launch)}
        subprocess.run(self.cold, env=environment, check=True, capture_output=True)
        return time.perf_counter() - began


def prepare(pool, claims, scratch, large=False):
    answers = pool.map(partial(launches.prepare, scratch, large=large), claims)
    return {
        claim: path for claim, path in zip(claims, answers, strict=True) if isinstance(path, Path)
    }


def one_for_each_kernel(pool, scratch):
    """A launch of each kernel: for its first target that is small, or else for its first."""
    claims, ready = pool.discover().claims, {}
    for large in (False, True):
        left = [claim for claim in claims if claim.kernel not in ready]
        for claim, path in prepare(pool, left, scratch, large).items():
            ready.setdefault(claim.kernel, (claim, path))
    return dict(ready.values())


def side_by_side(peers, work):
    """Each peer's answers to `work(peer)`, with one core for each."""
    with ThreadPoolExecutor(len(peers)) as threads:
        return list(threads.map(work, peers))


def after_imports(peers, pool, ready):
    """For each kernel, the median seconds of `verify` and of each peer. None if it cannot run.

    The tools take turns, each alone on the machine and in a fresh fork for each kernel.
    """
    taken = {claim: [[] for _ in range(1 + len(peers))] for claim in ready}
    with ExitStack() as stack:
        warm = list(map(stack.enter_context, peers))
        for _ in range(ROUNDS):
            for claim in ready:
                (result,) = Prover(pool, cache=False).prove([claim])
                if result.verdict != "PROVED":
                    sys.exit(f"{claim.kernel} was not proved: {result.message}")
                taken[claim][0].append(result.seconds)
            for (n, peer), claim in itertools.product(enumerate(warm, 1), ready):
                times = taken[claim][n]
                if not times or (times[0] or LIMIT) < REPEATED_BELOW:
                    outcome, seconds = peer.run(ready[claim], LIMIT)
                    # A peer that ran out of time is credited with finishing at the limit.
                    times.append(seconds if outcome in ("clean", "slow") else None)
    return {
        claim.kernel: [None if None in times else statistics.median(times) for times in tools]
        for claim, tools in taken.items()
    }


def against_peers(peers, kernels, scratch, chart):
    with Pool(open_project(kernels)) as pool:
        ready = one_for_each_kernel(pool, scratch)
        times = after_imports(peers, pool, ready)
    norm = next(claim for claim in ready if claim.kernel == "rmsnorm_kernel")
    one = norm.path, "-k", norm.target, "--no-cache"
    rounds = [
        [measure.verify(*one).seconds, *(p.run_cold(ready[norm]) for p in peers)] for _ in range(3)
    ]
    ours, *theirs = map(statistics.median, zip(*rounds, strict=True))
    yield row("RMS norm from cold, whole process", ours, theirs, "at most 1x")

    if chart:
        from chart import draw

        draw(chart, ["verify: every shape", *(f"{p}: 128 tokens" for p in PEERS)], times, LIMIT)
    pairs = [(ours, min(filter(None, theirs))) for ours, *theirs in times.values() if any(theirs)]
    for name, summary in (("median", statistics.median), ("total", sum)):
        ours, theirs = map(summary, zip(*pairs, strict=True))
        name = f"after imports, {name} of {len(pairs)} kernels"
        detail = f"the faster for each {theirs:.3f} s"
        yield [name, f"{ours:.3f} s", detail, f"{ours / theirs:.2f}x", ""]
    ratios = [ours / theirs for ours, theirs in pairs]
    sooner = f"sooner on {sum(ratio < 1 for ratio in ratios)}"
    yield [
        "after imports, median of their ratios",
        sooner,
        "",
        f"{statistics.median(ratios):.2f}x",
        "",
    ]


def unchanged(kernels, scratch):
    cache = {**os.environ, "THEFORMALERA_CACHE_DIR": str(scratch / "cache")}
    cold, rerun = (measure.verify(*kernels, "--timeout", 20, env=cache) for _ in range(2))
    proved = sum(result["verdict"] == "PROVED" for result in cold.results)
    name = f"unchanged rerun ({proved} of {len(cold.results)} proved)"
    detail = f"{rerun.seconds:.2f} s against {cold.seconds:.1f} s cold"
    return [name, detail, "", f"{cold.seconds / rerun.seconds:.0f}x faster", "at least 10x"]


def row(name, ours, theirs, goal):
    peers = ", ".join(f"{peer} {taken:.2f} s" for peer, taken in zip(PEERS, theirs, strict=True))
    return [name, f"{ours:.2f} s", peers, f"{ours / min(theirs):.2f}x", goal]


def at_scale(scratch, work):
    with Pool(open_project([scratch])) as pool:
        first, *grown = cases.growth(pool)
    for name, taken, ratio in grown:
        yield [f"RMS norm, {name}", f"{taken} against {first[1]}", "", ratio, "at most 1.2x"]
    count = max(20, round(work / (float(first[1].split()[0]) + 0.05)))
    many = measure.write_kernels(scratch / "many", count)
    one, two = (measure.verify(many, "--no-cache", "--jobs", jobs) for jobs in (1, 2))
    if any(result["verdict"] != "PROVED" for result in (*one.results, *two.results)):
        sys.exit(f"the kernels in {many} were not proved")
    detail = f"{two.seconds:.1f} s against {one.seconds:.1f} s"
    ratio = f"{one.seconds / two.seconds:.2f}x faster"
    yield ["two workers against one", detail, "", ratio, "at least 1.7x"]


def faults(peers, paths, scratch, seconds):
    """Try the faulty cases in a seeded order, for as long as is allowed."""
    labelled = measure.labelled_cases(paths)
    at_run_time = {
        path: header
        for path, header in labelled.items()
        if header["expect"].startswith("FAILED")
        and header["expect"].split()[1] not in ("VACUOUS", "COMPILE", "POLICY")
    }
    files = measure.find_libraries(at_run_time)
    random.Random(0).shuffle(files)
    tallies, tried, end = {name: Counter() for name in ("verify", *PEERS)}, 0, time.time() + seconds
    with ExitStack() as stack:
        warm = list(map(stack.enter_context, peers))
        pool = stack.enter_context(Pool(open_project(files, start=scratch), timeout=15))
        while tried < len(files) and time.time() < end:
            batch = files[tried : tried + 8]
            tried += len(batch)
            pool.reset(open_project(batch, start=scratch))
            claims = pool.discover().claims
            for result in Prover(pool, cache=False).prove(claims):
                outcome = "slow" if result.reason == "TIMEOUT" else "unable"
                tallies["verify"][
                    {"FAILED": "fault", "PROVED": "clean"}.get(result.verdict, outcome)
                ] += 1
            ready = list(prepare(pool, claims, scratch).values())
            answers = side_by_side(warm, lambda peer, ready=ready: [peer.run(p, 4) for p in ready])
            for name, answer in zip(PEERS, answers, strict=True):
                tallies[name].update(outcome for outcome, _ in answer)
            for path in ready:
                path.unlink()
    heading = [
        f"{tried} of {len(files)} faulty cases",
        "Found",
        "Missed",
        "Out of time",
        "Not run or undecided",
    ]
    counts = {name: [t["fault"], t["clean"], t["slow"]] for name, t in tallies.items()}
    measure.print_table(heading, [[name, *c, tried - sum(c)] for name, c in counts.items()])
    print(f"Limits: a peer has 4 s and {launches.MOST_ELEMENTS} elements; verify has 15 s.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer-env", type=Path, required=True, help="a venv that has tilelens")
    parser.add_argument("--faults", type=Path, nargs="+", metavar="FOLDER", help="labelled cases")
    parser.add_argument("--fault-seconds", type=float, default=240, help="when to stop trying them")
    parser.add_argument("--kernels", type=Path, nargs="+", default=[KERNELS], help="with norm.py")
    parser.add_argument("--work", type=float, default=30, help="seconds of work for one worker")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw each kernel's time")
    options = parser.parse_args()
    if not (options.peer_env / "bin" / "tile-sanitizer").exists():
        sys.exit(f"{options.peer_env} has no tile-sanitizer: pip install tilelens there")
    # An installed package has its bytecode, as the peers do.
    compileall.compile_dir(PACKAGE, quiet=1)
    measure.print_machine()
    peers = [Peer(name, options.peer_env.absolute()) for name in PEERS]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if options.faults:
            faults(peers, options.faults, scratch, options.fault_seconds)
        else:
            rows = [
                *against_peers(peers, options.kernels, scratch, options.chart),
                unchanged(options.kernels, scratch),
                *at_scale(scratch, options.work),
            ]
            measure.print_table(["Measure", "verify", "Peers at 128 tokens", "Ratio", "Goal"], rows)


if __name__ == "__main__":
    main()
