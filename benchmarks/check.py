"""Times `check` against a cold `verify`, neither with a cache. The aim is at most a fifth.

python benchmarks/check.py [PATH...]       # default: kernels/
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from measure import print_machine, print_table

ROOT = Path(__file__).parent.parent
ROUNDS = 7


def timed(*arguments):
    """The wall and CPU seconds of one whole process of Python, with its workers."""
    before, began = os.times(), time.perf_counter()
    run = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, cwd=ROOT)
    if run.returncode:
        sys.exit(f"{' '.join(arguments)} failed: {run.stdout}{run.stderr}")
    return time.perf_counter() - began, sum(os.times()[2:4]) - sum(before[2:4])


def main():
    paths = [str(Path(path).absolute()) for path in sys.argv[1:]] or [str(ROOT / "kernels")]
    print_machine()
    check = ("-m", "theformalera", "check", *paths)
    commands = {
        "Cold verify": ("-m", "theformalera", "verify", *paths, "--no-cache"),
        "check": (*check, "--no-cache"),
        "check, nothing edited": check,
        "Importing torch alone": ("-c", "import os, torch; os._exit(0)"),
    }
    timed(*check)
    rounds = [[timed(*words) for words in commands.values()] for _ in range(ROUNDS)]
    times = {
        name: tuple(map(statistics.median, zip(*runs, strict=True)))
        for name, runs in zip(commands, zip(*rounds, strict=True), strict=True)
    }
    wall, cpu = times["Cold verify"]
    rows = [
        [name, f"{w:.2f} s", f"{w / wall:.3f}", f"{c:.1f} s", f"{c / cpu:.2f}"]
        for name, (w, c) in times.items()
    ]
    print_table(
        [f"Median of {ROUNDS}, in turns", "Wall", "Of verify's", "CPU", "Of verify's"], rows
    )


if __name__ == "__main__":
    main()
