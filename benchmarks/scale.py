"""What ten times the kernels cost, and what `guards` and `certify` cost once proofs are cached.

    python benchmarks/scale.py --kernels 50

Times are CPU seconds of all a command's processes, so other work on the machine hardly counts.
"""

import argparse
import compileall
import os
import sys
import tempfile
from pathlib import Path

import measure
from repositories import write_repository

import theformalera

LATER = {"guards": ("guards", "--emit", "kernels/_theformalera_guards.py"), "certify": ("certify",)}


def run(root, jobs, *arguments):
    environment = {**os.environ, "THEFORMALERA_CACHE_DIR": str(root / ".cache")}
    command = [sys.executable, "-m", "theformalera", *arguments, "--jobs", str(jobs)]
    return measure.weighed(command, cwd=root, env=environment)


def rows(scratch, count, jobs, one_file):
    where = "in one file" if one_file else "in a file each"
    few, many = (
        write_repository(scratch / f"{n} {where}", n, one_file) for n in (count, 10 * count)
    )
    small, cold = run(few, jobs, "verify"), run(many, jobs, "verify")
    name = f"{10 * count} kernels {where}, against {count}"
    yield row(f"{name}: time", cold.cpu, small.cpu, "s", "at most 11x")
    yield row(f"{name}: memory", cold.megabytes, small.megabytes, "MB", "flat")
    for command, arguments in LATER.items():
        first, again = (run(many, jobs, *arguments).cpu for _ in range(2))
        yield row(f"first `{command}` of those, against cold `verify`", first, cold.cpu, "s", "")
        yield row(f"`{command}` again", again, cold.cpu, "s", "at most 0.2x")


def row(name, ours, base, unit, goal):
    return [name, f"{ours:.1f} {unit}", f"{base:.1f} {unit}", f"{ours / base:.2f}x", goal]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kernels", type=int, default=50, help="in the smaller repository")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    compileall.compile_dir(Path(theformalera.__file__).parent, quiet=1)
    measure.print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        for one_file in (True, False):
            found = [*rows(Path(scratch), options.kernels, options.jobs, one_file)]
            measure.print_table(["Measure", "Cost", "Against", "Ratio", "Goal"], found)


if __name__ == "__main__":
    main()
