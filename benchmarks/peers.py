"""Runs one prepared launch as a test would: in Triton's interpreter, or under Triton-Sanitizer.

    TRITON_INTERPRET=1 LAUNCH=file.pt pytest peers.py     # one launch, from cold
    LAUNCH=file.pt tile-sanitizer peers.py
    tile-sanitizer peers.py                               # reads "seconds file.pt" lines

`launches.py` prepares the inputs and the spec's outputs, so neither peer pays for making them.
In place of a launch, a line may name the file of a function claim: see `peer_calls.py`.
"""

import json
import os
import signal
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import torch
import triton
import triton.language as tl

from theformalera.annotation import LibraryKernel
from theformalera.project import importer

INTERPRETING = os.environ.get("TRITON_INTERPRET") == "1"
CLEAN, WRONG, UNABLE = 0, 3, 4


def _made(recipe):
    if "dtype" in recipe:
        return tl.dtype(recipe["dtype"])
    # numpy's zeros take no memory until they are written.
    return torch.from_numpy(np.zeros(recipe["zeros"], np.float32))


def load(path):
    """The launch, with the kernels of its stages."""
    launch = torch.load(path, weights_only=False)
    # The launch names its constexprs, and no peer should pay for tuning.
    triton.autotune = triton.heuristics = lambda *_, **__: lambda kernel: kernel
    sys.path.extend(launch["search"])
    importer.prepare([], ["_theformalera_guards"])
    annotation = importer.import_file(Path(launch["file"])).annotations[launch["annotation"]]
    for _, arguments in launch["stages"]:
        arguments.update({n: _made(v) for n, v in arguments.items() if isinstance(v, dict)})
    os.environ["TRITON_INTERPRET"] = str(int(INTERPRETING))  # The importer clears it.
    kernels = [stage.kernel for stage in annotation.stages]
    if any(isinstance(kernel, LibraryKernel) for kernel in kernels):
        from theformalera.claims.library import load as load_library

        kernels = [load_library(k).kernel if isinstance(k, LibraryKernel) else k for k in kernels]
    return launch, kernels


def start(launch, kernels):
    for kernel, (grid, arguments) in zip(kernels, launch["stages"], strict=True):
        kernel[grid](**arguments)


def is_right(launch):
    return all(
        torch.allclose(buffer[addresses].double(), expected.double(), rtol=2e-2, atol=2e-2)
        for buffer, addresses, expected in launch["checks"]
    )


def test_launch():
    launch, kernels = load(os.environ["LAUNCH"])
    start(launch, kernels)
    assert is_right(launch)


def attempt(path, limit, pipe):
    """Runs in a fork, which a stray store or the alarm may end."""
    if path.endswith(".py"):
        import peer_calls

        return CLEAN if peer_calls.is_right(path, limit, pipe, INTERPRETING) else WRONG
    launch, kernels = load(path)
    signal.alarm(limit)
    began = time.perf_counter()
    try:
        start(launch, kernels)
    except SystemExit:  # How the sanitizer reports a fault.
        return WRONG
    right = not INTERPRETING or is_right(launch)
    os.write(pipe, str(time.perf_counter() - began).encode())
    return CLEAN if right else WRONG


@triton.jit
def _norm(x, y, N, BLOCK: tl.constexpr):
    cols = tl.program_id(0).to(tl.int64) * N + tl.arange(0, BLOCK)
    mask = tl.arange(0, BLOCK) < N
    value = tl.load(x + cols, mask=mask, other=0.0).to(tl.float32)
    tl.store(y + cols, value * tl.rsqrt(tl.sum(value * value, axis=0) / N), mask=mask)


def serve():
    warnings.simplefilter("ignore")
    # `verify` proves a small norm before it forks, so a peer too has its first use for free.
    x, y = torch.ones(2, 4, 100)
    _norm[(4,)](x, y, 100, BLOCK=128)
    torch.allclose(x.double(), y.double())
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in iter(sys.stdin.readline, ""):
        limit, path = line.strip().split(" ", 1)
        reading, writing = os.pipe()
        if not (pid := os.fork()):
            code = UNABLE
            try:
                code = attempt(path, int(limit), writing)
            except Exception as error:
                print(f"{path}: {error!r}", file=sys.stderr)
            finally:
                os._exit(code)
        os.close(writing)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        with os.fdopen(reading) as timing:
            seconds = float(timing.read() or limit)
        outcomes = {
            CLEAN: "clean",
            UNABLE: "unable",
            -signal.SIGALRM: "slow",
            -signal.SIGPROF: "slow",
        }
        print(json.dumps([outcomes.get(code, "fault"), seconds]), file=answers, flush=True)


if __name__ == "__main__":
    if "LAUNCH" in os.environ:
        start(*load(os.environ["LAUNCH"]))
    else:
        serve()
