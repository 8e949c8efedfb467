"""Audits libraries through their own tests, and counts the kernels that get a verdict.

    python benchmarks/audit.py liger=~/Liger-Kernel fla=~/flash-linear-attention --out results

Each path is a checkout, whose dependencies must be importable. A run can be stopped and started
again: it keeps each library's recording and cache in its folder under --out.
"""

import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

CASES = "THEFORMALERA_BENCHMARK_CASES"
GENERATED = "/code_cache/"
OTHER_MACHINES = "dtensor|distributed|fsdp|cute|cutile|tilelang"
"""The tests that need several GPUs, or another compiler than Triton."""


class Library(NamedTuple):
    source: str
    tests: tuple[str, ...]
    """Patterns, from the checkout."""
    variables: dict[str, str] = {}


LIBRARIES = {
    "liger": Library("src", ("test/transformers/test_*.py",)),
    "fla": Library(".", ("tests/modules/test_*.py", "tests/ops/**/test_*.py")),
    "flaggems": Library("src", ("tests/test_*.py",), {"GEMS_VENDOR": "nvidia"}),
    "torchao": Library(".", ("test/kernel/test_*.py", "test/prototype/**/test_*kernels.py")),
    "vllm": Library(".", ("tests/kernels/**/test_*.py",)),
    "sglang": Library("python", ("test/**/test_triton*.py",)),
}


def pytest_collection():
    """Collecting is far quicker unwatched. The recorder starts again with each test."""
    sys.setprofile(None)


def pytest_collection_modifyitems(items):
    """As a plugin of the audited run: keep a few cases of each test, chosen with a fixed seed."""
    tests = defaultdict(list)
    for item in items:
        if not re.search(OTHER_MACHINES, item.nodeid):
            tests[item.nodeid.partition("[")[0]].append(item)
    most, draw = int(os.environ[CASES]), random.Random(0).sample
    items[:] = [item for cases in tests.values() for item in draw(cases, min(most, len(cases)))]


def audit(name, checkout, options):
    """The library's report, and the peak memory of any one process in MB."""
    library, folder = LIBRARIES[name], options.out / name
    folder.mkdir(parents=True, exist_ok=True)
    files = sorted({file for pattern in library.tests for file in checkout.glob(pattern)})
    files = [file for file in files if random.Random(file.name).random() < options.share]
    files = [str(file) for file in files if re.search(options.tests, str(file))]
    plugin = folder / "plugin" / "few_cases.py"
    plugin.parent.mkdir(exist_ok=True)
    plugin.write_text(Path(__file__).read_text())
    tests = [sys.executable, "-m", "pytest", "-q", "--tb=line", "-o", "addopts=", "-p", plugin.stem]
    tests += ["-p", "no:cacheprovider", "--continue-on-collection-errors", *files]
    done = folder / "recorded.json"
    is_recorded = done.exists() and json.loads(done.read_text()) == [tests, options.cases]
    recording = folder / ".theformalera/audit/recording"
    is_recorded &= (recording / "ending.json").exists() and any(recording.glob("*.jsonl"))
    if not is_recorded:
        shutil.rmtree(recording, ignore_errors=True)
    (folder / "report.json").unlink(missing_ok=True)
    done.write_text(json.dumps([tests, options.cases]))
    search = [checkout / library.source, checkout, plugin.parent, os.environ.get("PYTHONPATH")]
    variables = {"PYTHONPATH": os.pathsep.join(map(str, filter(None, search)))}
    command = [sys.executable, "-m", "theformalera", "audit", "--once", "--json", "report.json"]
    command += ["--seconds", "0", "--reproducers", "reproducers", "--kinds", str(options.kinds)]
    command += ["--timeout", str(options.timeout), "--jobs", str(options.jobs)]
    command += ["-k", options.k] * bool(options.k) + (
        ["--resume"] if is_recorded else ["--", *tests]
    )
    environment = os.environ | variables | library.variables | {CASES: str(options.cases)}
    with open(folder / "audit.txt", "w") as shown:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=shown)
    usage = os.wait4(process.pid, 0)[2]
    return json.loads((folder / "report.json").read_text()).get("audit"), usage.ru_maxrss >> 10


def distinct(kernels):
    """The forms of one generated kernel count once, with the worst of their verdicts."""
    found = {}
    order = "PROVED", "UNKNOWN", "FAILED"
    for kernel in sorted(kernels, key=lambda kernel: order.index(kernel["verdict"])):
        is_generated = GENERATED in kernel["file"]
        key = kernel["name"] if is_generated else (kernel["file"], kernel["line"])
        seconds = kernel["seconds"] + found.get(key, {"seconds": 0})["seconds"]
        found[key] = kernel | {"seconds": seconds}
    return list(found.values())


def cause(message):
    """A message, less what is particular to one kernel."""
    if message.startswith("FAILED"):
        return "another kernel of its function has a fault"
    return re.sub(r"\d+", "N", re.sub(r" ?\([^()]*\)| with \w+=.*", "", message))[:110]


def figures(kernels):
    verdicts = Counter(kernel["verdict"] for kernel in kernels)
    decided = f"{1 - verdicts['UNKNOWN'] / len(kernels):.0%}"
    median = f"{statistics.median(kernel['seconds'] for kernel in kernels):.1f}"
    return len(kernels), verdicts["PROVED"], verdicts["FAILED"], decided, median


def main():
    from measure import print_machine, print_table

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", metavar="NAME=PATH", help=", ".join(LIBRARIES))
    parser.add_argument("--out", type=lambda text: Path(text).absolute(), required=True)
    parser.add_argument("--tests", default="", help="only the test files that match this regex")
    parser.add_argument("--share", type=float, default=1, help="of the test files, at random")
    parser.add_argument("--cases", type=int, default=3, help="of each parametrised test")
    parser.add_argument("--kinds", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=60)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("-k", help="only the functions whose name or file has this text")
    options, rows, every = parser.parse_args(), [], []
    for name, _, path in (given.partition("=") for given in options.checkouts):
        if name not in LIBRARIES or not Path(path).expanduser().is_dir():
            parser.error(f"{name}={path}: expected one of {', '.join(LIBRARIES)}, and a folder")
        report, memory = audit(name, Path(path).expanduser().resolve(), options)
        if not report or not (kernels := distinct(report["kernels"])):
            print(f"{name}: nothing was launched; see {options.out / name}")
            continue
        every += kernels
        rows.append((name, *figures(kernels), len(report["unreached"]), memory))
    if len(rows) > 1:
        rows.append(("all", *figures(every), "", ""))
    print_machine()
    heading = "Library", "Kernels", "Proved", "At fault", "Decided", "Median s", "Unreached", "MB"
    reasons = Counter(cause(k["message"]) for k in every if k["verdict"] == "UNKNOWN")
    print_table(heading, rows)
    print_table(("Kernels", "Why they are undecided"), [(n, w) for w, n in reasons.most_common()])


if __name__ == "__main__":
    main()
