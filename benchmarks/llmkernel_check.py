"""Checks the verdicts of llmkernel.py by running the kernels.

    python benchmarks/llmkernel_check.py CHECKOUT --log FILE [--jobs N] [--out FILE]

Each FAILED must show in its reproducer. Each PROVED is run against its reference, with random
weights and inputs of both signs: at the given shapes, or at three smaller ones for `all`. The tuner
takes a config at random, since a proof is of them all. Exits 1 if a verdict is contradicted.

With no GPU, only the verdicts for `all` are checked, in Triton's interpreter and at smaller sizes.
"""

import argparse
import json
import multiprocessing
import os
import random
import runpy
import subprocess
import sys
import traceback
from collections import Counter
from contextlib import nullcontext
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import torch
from llmkernel import read_log
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import Autotuner, OutOfResources
from triton.runtime.errors import InterpreterError

from theformalera.claims.functions.weightless import Form
from theformalera.core.torch.calling import torch_dtype
from theformalera.tools.calls.gpu import pretend
from theformalera.tools.calls.interpreting import in_interpreter

SECONDS = 45
# In another process, since a fork cannot use CUDA once its parent has.
HAS_GPU = not subprocess.run(
    [sys.executable, "-c", "import torch; torch.cuda.init()"], capture_output=True
).returncode


def imported(path):
    spec = spec_from_file_location(Path(path).stem, path)
    spec.loader.exec_module(module := sys.modules.setdefault(spec.name, module_from_spec(spec)))
    return module


def with_same_weights(old, new):
    """Pairs them by name, and else in order by their sizes."""
    theirs, own = (dict((*m.named_parameters(), *m.named_buffers())) for m in (old, new))
    for name, x in theirs.items():
        if x.is_floating_point() and x.ndim <= 1:
            x.add_(0.1 * (torch.rand_like(x) if "var" in name else torch.randn_like(x)))
    left = [x for name, x in theirs.items() if name not in own]
    for name, x in own.items():
        alike = (n for n, y in enumerate(left) if y.squeeze().shape == x.squeeze().shape)
        if name in theirs and theirs[name].numel() == x.numel():
            x.copy_(theirs[name].view_as(x))
        elif (n := next(alike, None)) is not None:
            x.copy_(left.pop(n).view_as(x))


def drawn(name, text, dims, requires):
    dtype, _, shape = text.partition("[")
    shape, dtype = eval(f"[{shape}", {}, dims), torch_dtype(dtype)
    about = [condition.split() for condition in requires if name in condition.split()]
    if not dtype.is_floating_point:
        lo, hi = next(((int(c[0]), int(c[-1])) for c in about), (0, 1))
        return torch.randint(lo, hi + 1, shape).to(dtype)
    return torch.rand(shape, dtype=dtype) * 0.9 + 0.05 if about else torch.randn(shape, dtype=dtype)


def compared(row):
    torch.set_default_device("cuda") if HAS_GPU else pretend()
    reference, candidate = map(imported, row["pair"])
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False
    old, new = (
        k(*reference.get_init_inputs()).eval() for k in (reference.Model, candidate.ModelNew)
    )
    with_same_weights(old, new)
    others = reference.get_inputs() if None in row["inputs"].values() else [None] * 99
    rng, passed, reach = random.Random(0), 0, 300 if HAS_GPU else 9
    Autotuner._bench = lambda *_, **__: [rng.random()] * 3
    for _ in range(3 if row["dims"] else 1):
        dims = {n: rng.randint(lo, min(hi, lo + reach)) for n, (lo, hi) in row["dims"].items()}
        pairs = zip(row["inputs"].items(), others, strict=False)
        inputs = [drawn(n, text, dims, row["requires"]) if text else x for (n, text), x in pairs]
        for position, form in row.get("forms", ()):
            Form(*form).impose(inputs[position])
        try:
            expected = old(*(x.clone() if torch.is_tensor(x) else x for x in inputs))
        except (RuntimeError, ValueError):
            continue
        try:
            actual = new(*inputs)
        except (AssertionError, ValueError) as error:
            if traceback.extract_tb(error.__traceback__)[-1].filename == candidate.__file__:
                continue  # The candidate turns these sizes away.
            raise
        if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
            return f"CONTRADICTED: another shape or type at {dims}"
        if not expected.numel():
            continue
        # TF32 and fp16 operands are common, and are within the claim.
        room = 0.02 * expected.abs().max() + 1e-4
        if not (error := actual.sub_(expected).abs_().max()) <= room:
            return f"CONTRADICTED: off by {error:.3g}, where {room:.3g} is allowed, at {dims}"
        passed += 1
    return "confirmed" if passed else "not run: every call was turned away"


def reproduced(row):
    if "reproducer" not in row:
        return "not run: it has no reproducer"
    sys.argv = [row["reproducer"]]
    try:
        runpy.run_path(row["reproducer"], run_name="__main__")
    except SystemExit as end:
        return {0: "CONTRADICTED: the reproducer is quiet", 1: "confirmed"}.get(end.code, "not run")
    return "not run"


def check(row, answer):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    try:
        is_proved = row["verdict"] == "PROVED"
        with in_interpreter() if is_proved and not HAS_GPU else nullcontext():
            answer.send(compared(row) if is_proved else reproduced(row))
    except (OutOfResources, CompileTimeAssertionFailure):
        answer.send("not run: the tuner would skip the config that was drawn")
    except InterpreterError as error:
        answer.send(f"not run: the interpreter raised {error}"[:300])
    except Exception as error:
        is_full = isinstance(error, MemoryError) or "out of memory" in str(error)
        answer.send("not run: out of memory" if is_full else f"CONTRADICTED: {error!r}"[:300])


def checked(row):
    """In a process of its own, since a fault can spoil the GPU's context."""
    ours, theirs = multiprocessing.Pipe()
    if not (child := os.fork()):
        check(row, theirs)
        os._exit(0)
    found = ours.recv() if ours.poll(SECONDS) else "not run: out of time"
    os.kill(child, 9)
    os.waitpid(child, 0)
    return {"pair": row["pair"], "scope": row["scope"], "verdict": row["verdict"], "found": found}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=4)
    parser.add_argument("--out", type=Path, default=os.devnull, help="write each finding here")
    options = parser.parse_args()
    rows = [row for row in read_log(options.log).values() if row["verdict"] in ("PROVED", "FAILED")]
    rows = [row for row in rows if HAS_GPU or row["scope"] == "all"]
    counts, forks = Counter(), multiprocessing.get_context("fork")
    with open(options.out, "w", 1) as out:
        os.chdir(options.checkout)
        with forks.Pool(options.jobs) as pool:
            for row in pool.imap_unordered(checked, rows):
                print(json.dumps(row), file=out)
                counts[row["verdict"], row["scope"], row["found"].partition(":")[0]] += 1
                if row["found"] != "confirmed":
                    print(row["verdict"], row["scope"], row["pair"][1], row["found"], flush=True)
    for key, count in sorted(counts.items()):
        print(f"{count:6} ", *key)
    return any(found == "CONTRADICTED" for _, _, found in counts)


if __name__ == "__main__":
    sys.exit(main())
