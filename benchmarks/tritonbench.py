"""How much of TritonBench the symbolic executor can run.

    python benchmarks/tritonbench.py PATH [--match 'softmax*'] [--json FILE]

PATH is a checkout of thunlp/TritonBench. Each file of `TritonBench_G_v1` is run, in a process of
its own, with its launches recorded instead of executed. Each kernel is then compiled as it was
launched, and executed with its integer arguments, its grid and its tensors' contents unknown.
Nothing is proved: the files have no specs.
"""

import argparse
import contextlib
import inspect
import json
import multiprocessing
import os
import signal
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import torch
import triton
import triton.language as tl
from triton.runtime.jit import KernelInterface

from theformalera.claims.annotated.kernels import is_autotuner, is_heuristics, layers
from theformalera.core.execute import ops  # noqa: F401 (it registers the operations)
from theformalera.core.execute.machine import Conventions, Machine
from theformalera.core.memory.state import Memory
from theformalera.core.outcome import program_ids
from theformalera.core.program.steps import Constexpr, Launch, Pointer, Scalar
from theformalera.core.program.tensors import Buffer, Role, Tensor
from theformalera.core.solver import backend
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Sort, var
from theformalera.core.terms.literals import Literals
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Tile, sort_of
from theformalera.core.triton.compiler import compile_launch
from theformalera.errors import CompileError, Unsupported
from theformalera.guess import GUESSES
from theformalera.results import Settings
from theformalera.tools.calls import gpu
from theformalera.tools.calls.proposal import DTYPE_NAMES

SCRIPT_SECONDS, KERNEL_SECONDS = 5, 20
"""Limits on processor time."""
MOST_FORMS = 3
"""How many choices of constexprs and types are tried for one kernel."""
_OUR_NAMES = {"fp8e4nv": "fp8e4m3", "fp8e5": "fp8e5m2"}


class OutOfTime(BaseException):
    pass


@contextlib.contextmanager
def at_most(seconds):
    def ring(*_):
        raise OutOfTime

    signal.signal(signal.SIGPROF, ring)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def arguments_of(chain, args, kwargs):
    """Every argument of a launch, under its first autotune config."""
    parameters = inspect.signature(chain[-1]).parameters
    given = dict(zip(parameters, args, strict=False)) | kwargs
    for layer in chain:
        if is_autotuner(layer):
            given |= layer.configs[0].all_kwargs()
        for name, rule in layer.values.items() if is_heuristics(layer) else ():
            given[name] = rule(dict(given))
    return {name: given.get(name, p.default) for name, p in parameters.items()}


def argument(parameter, x):
    x = x.value if isinstance(x, tl.constexpr) else x
    if isinstance(x, triton.TensorWrapper):
        dtype = DTYPE_NAMES.get(x.dtype) or str(x.dtype)
        return Pointer(Buffer(parameter.name, _OUR_NAMES.get(dtype, dtype), (), (), ()))
    if isinstance(x, torch.Tensor) and not parameter.is_constexpr:
        return Pointer(Buffer(parameter.name, DTYPE_NAMES[x.dtype], (), (), ()))
    if parameter.is_constexpr or not isinstance(x, int | float):
        return Constexpr(x)
    if isinstance(x, bool | float):
        return Scalar(x)
    if x == 1 and not parameter.do_not_specialize:
        return Constexpr(1)
    return Scalar(var(parameter.name, min(x, 1), 2**31 - 1))


def record(path):
    """The file's launches by kernel, and why it stopped early, if it did."""
    launches, stopped = {}, None

    def launcher(kernel, _grid):
        def launch(*args, **kwargs):
            chain = layers(kernel)
            jit, given = chain[-2], arguments_of(chain, args, kwargs)
            arguments = {p.name: argument(p, given[p.name]) for p in jit.params}
            form = [
                a.buffer.dtype if isinstance(a, Pointer) else isinstance(a, Constexpr) and a.value
                for a in arguments.values()
            ]
            grid = tuple(var(f"grid.{axis}", 1, 65535) for axis in range(3))
            launches.setdefault(jit, {})[repr(form)] = Launch(jit, grid, arguments)
            return gpu.Compiled()

        return launch

    KernelInterface.__getitem__ = launcher
    KernelInterface.warmup = triton.runtime.Autotuner.warmup = lambda *_, **__: gpu.Compiled()
    # No kernel runs, so the file's checks of its results are switched off.
    torch.testing.assert_close = lambda *_, **__: None
    pretence = gpu.pretend()
    try:
        with at_most(SCRIPT_SECONDS):
            code = compile(path.read_text(), str(path), "exec", optimize=1)
            exec(code, {"__name__": path.stem, "__file__": str(path)})
    except (Exception, OutOfTime, SystemExit) as error:
        stopped = f"{type(error).__name__}: {error}"[:120]
    pretence.paused = True
    return launches, stopped


class Unchecked(Memory):
    """Every address holds an unknown. Without a spec there are no shapes to check it against."""

    def load(self, site):
        tensor = Tensor(site.buffer.name, Role.INPUT, site.buffer.dtype, ())
        return tensor.value((site.address,))

    def store(self, site, kind, value):
        pass


def execute(launch):
    """The constructs that the executor refuses or gives up on."""
    module, ids, context = compile_launch(launch), program_ids(launch.grid), Context()
    memory = Unchecked(context, launch.buffers, ids, {}, GUESSES)
    machine = Machine(
        module, context, memory, launch.grid, Conventions(Literals((), ()), Settings())
    )

    def tile(given, kind):
        if isinstance(given, Pointer):
            return Tile(Value(ints.ZERO), base=ints.const(launch.buffers.index(given.buffer)))
        is_known = sort_of(kind) is Sort.INT and not isinstance(given.value, bool | float)
        return Tile(Value(given.value if is_known else var(f"{id(given)}", sort=sort_of(kind))))

    kinds = module.functions[module.entry][0].types
    given = (launch.arguments[name] for name in module.parameters)
    with machine.given(logic.all_of(*map(logic.lt, ids, launch.grid))):
        machine.call(module.entry, list(map(tile, given, kinds)))
    return memory.ledger.doubts


def judge(launches):
    """Whether some launch compiles, and what stops any that does."""
    rejection, compiles, found = None, False, {}
    for launch in launches[:MOST_FORMS]:
        try:
            with at_most(KERNEL_SECONDS):
                doubts = execute(launch)
        except CompileError as error:
            rejection = error.message[:80]
            continue
        except Unsupported as error:
            doubts = [(error.construct, error.place)]
        except OutOfTime:
            doubts = [("(out of time)", None)]
        except Exception as error:
            doubts = [(f"(crash: {type(error).__name__}: {str(error)[:60]})", None)]
        compiles = True
        found |= {construct: place and place.line for construct, place in doubts}
    return {"rejection": None if compiles else rejection, "constructs": found}


def survey(path):
    with tempfile.TemporaryDirectory() as folder, open(os.devnull, "w") as silence:
        os.chdir(folder)
        warnings.simplefilter("ignore")
        with contextlib.redirect_stdout(silence), contextlib.redirect_stderr(silence):
            launches, stopped = record(path)
            kernels = {k.__name__: judge(list(forms.values())) for k, forms in launches.items()}
    return {"file": path.name, "stopped": stopped, "kernels": kernels}


def report(files):
    kernels = {f"{f['file']}:{name}": k for f in files for name, k in f["kernels"].items()}
    compiled = {name: k for name, k in kernels.items() if k["rejection"] is None}
    clean = sum(not k["constructs"] for k in compiled.values())
    print(f"Triton {triton.__version__}, {len(files)} files, {len(kernels)} kernels launched")
    print(f"compiled by Triton: {len(compiled)} ({len(compiled) / max(len(kernels), 1):.1%})")
    print(f"of those, executed: {clean} ({clean / max(len(compiled), 1):.1%})")
    print("\nConstructs that remain, by kernels:")
    counts = Counter(c for k in compiled.values() for c in k["constructs"])
    for construct, count in counts.most_common():
        places = [
            f"{name}:{k['constructs'][construct]}"
            for name, k in compiled.items()
            if construct in k["constructs"]
        ]
        print(f"{count:4}  {construct} ({', '.join(places[:4])})")
    for title, causes in (
        ("Rejected by Triton", [k["rejection"] for k in kernels.values() if k["rejection"]]),
        ("Files that launch nothing", [f["stopped"] for f in files if not f["kernels"]]),
        ("Files that stop early", [f["stopped"] for f in files if f["kernels"] and f["stopped"]]),
    ):
        print(f"\n{title}: {len(causes)}")
        for cause, count in Counter(causes).most_common():
            print(f"{count:4}  {cause}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", type=Path)
    parser.add_argument("--match", default="*", help="only files with such a name")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--json", type=Path, help="write each kernel's result here")
    options = parser.parse_args()
    folder = options.path.resolve() / "data" / "TritonBench_G_v1"
    paths = sorted(folder.glob(f"{options.match}.py"))
    if not paths:
        parser.error(f"{folder} has no such files: give the root of a TritonBench checkout")
    torch.set_num_threads(1)
    backend.warm_up()
    with multiprocessing.get_context("fork").Pool(options.jobs, maxtasksperchild=1) as pool:
        files = pool.map(survey, paths, chunksize=1)
    if options.json:
        options.json.write_text(json.dumps(files, indent=1))
    report(files)


if __name__ == "__main__":
    main()
