"""What the benchmarks of `verify` share: timed runs, generated kernels and Markdown tables."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from theformalera.versions import tool_versions

HEADER = re.compile(r"^# (expect|needs):(.*)$", re.MULTILINE)
LIBRARIES = Path(tempfile.gettempdir()) / "theformalera-case-libraries"

KERNEL = """
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("bench/ops@1.0")


@spec.node("norm", inputs={{"x": "fp32[T, N]", "w": "fp32[N]"}}, outputs={{"y": "fp32[T, N]"}},
           dims={{"T": (1, {rows}), "N": (1, {width})}})
def norm(x, w):
    return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6) * w


@tfe.implements("bench/ops@1.0:norm", grid=("T",), bind={{"BLOCK": {block}}})
@triton.jit
def norm_kernel(X, W, Y, N, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64) * N
    total = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, N, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(X + row + cols, mask=cols < N, other=0.0)
        total += x * x
    scale = tl.rsqrt(tl.sum(total) / N + 1e-6)
    for start in range(0, N, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(X + row + cols, mask=cols < N, other=0.0)
        w = tl.load(W + cols, mask=cols < N, other=0.0)
        tl.store(Y + row + cols, x * scale * w, mask=cols < N)
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    results: list[dict]


@dataclass(frozen=True)
class Weight:
    cpu: float
    """The seconds of all a command's processes."""
    megabytes: float
    """Their peak, with shared pages counted once."""


def weighed(command, **options):
    """Run a command, which must succeed."""
    import psutil

    def held_by(process):
        with suppress(psutil.Error):  # It may have ended since it was listed.
            return process.memory_full_info().pss
        return 0

    began, peak = sum(os.times()[2:4]), 0
    with tempfile.TemporaryFile() as log:
        run = subprocess.Popen(command, stdout=log, stderr=log, **options)
        while run.poll() is None:
            with suppress(psutil.Error):
                top = psutil.Process(run.pid)
                peak = max(peak, sum(map(held_by, (top, *top.children(recursive=True)))))
            # Reading each process's pages is costly, so it is done seldom.
            with suppress(subprocess.TimeoutExpired):
                run.wait(2)
        if run.returncode:
            log.seek(0)
            sys.exit(f"{' '.join(command)} failed: {log.read().decode()[-500:]}")
    return Weight(sum(os.times()[2:4]) - began, peak / 2**20)


def write_kernels(folder, count, rows=1000, width=8192, block=256):
    """Write so many files, each with an RMS norm and its spec."""
    folder.mkdir(parents=True)
    for number in range(count):
        (folder / f"k{number}.py").write_text(KERNEL.format(rows=rows, width=width, block=block))
    return folder


def verify_command(report, *arguments):
    return [sys.executable, "-m", "theformalera", "verify", *map(str, arguments), "--json", report]


def verify(*arguments, **options):
    """Time one whole process of `verify`."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        began = time.perf_counter()
        run = subprocess.run(verify_command(report, *arguments), capture_output=True, **options)
        seconds = time.perf_counter() - began
        if not report.exists():
            sys.exit(f"verify wrote no report: {run.stderr.decode()[-500:]}")
        return Run(seconds, json.loads(report.read_text())["results"])


def labelled_cases(paths):
    """Each case's path, with its `expect` and `needs` header lines."""
    files = [f for path in paths for f in (sorted(path.rglob("*.py")) if path.is_dir() else [path])]
    headers = {f.resolve(): {k: v.strip() for k, v in HEADER.findall(f.read_text())} for f in files}
    return {path: header for path, header in headers.items() if "expect" in header}


def find_libraries(cases, folder=LIBRARIES):
    """Put the libraries that the cases need on the path, and drop the cases that lack theirs."""
    needed = {folder / header["needs"] for header in cases.values() if "needs" in header}
    sys.path.extend(str(library) for library in sorted(needed) if library.is_dir())
    return [p for p, h in cases.items() if "needs" not in h or (folder / h["needs"]).is_dir()]


def print_table(heading, rows):
    for row in (heading, ["---"] * len(heading), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def print_machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = ", ".join(f"{name} {value}" for name, value in tool_versions().items())
    cores = len(os.sched_getaffinity(0))
    print(f"{cores} cores of {model[1] if model else os.uname().machine}; {versions}\n")
