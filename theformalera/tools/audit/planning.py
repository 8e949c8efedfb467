"""Chooses which recorded calls to audit, and writes them as files that a pool can import."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from theformalera.emit.files import write_atomically
from theformalera.tools.audit.model import Definition, Noted
from theformalera.tools.audit.recording import Launch, Recording
from theformalera.tools.draft.writing import reference

_MOST_OTHERS = 8
_FEW_KERNELS = 2
_TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py|conftest\.py")
_HEAD = """\
# Written by `theformalera audit`, which alone can read it. `--write` makes claims to keep.
import sys

import theformalera as tfe
from theformalera.tools.audit.jobs import loaded

sys.path[:0] = [folder for folder in {search!a} if folder not in sys.path]
"""


@dataclass(eq=False)
class Task:
    """The calls of one kind that one function got."""

    calls: list[Noted] = field(default_factory=list)
    kernels: set[Definition] = field(default_factory=set)
    wrappers: set[str] = field(default_factory=set)
    is_inner: bool = True
    """Only other functions of the user's make these calls, and they may read a part of a result."""
    others: list[Noted] = field(default_factory=list)
    """The function's calls of any kind whose tensors have the same ranks."""

    @property
    def call(self) -> Noted:
        """The one with the fewest coincidences among its sizes, and the fullest tables."""

        def doubt(call: Noted) -> tuple[int, ...]:
            return 0 in call.sizes, call.sizes.count(1), -len({*call.sizes}), sum(call.sizes)

        return min(self.calls, key=doubt)

    @property
    def function(self) -> Definition:
        return self.calls[0].function

    @property
    def recorded(self) -> str:
        def bare(call: Noted) -> dict[str, object]:
            tensors = {name: x | {"contents": []} for name, x in call.tensors.items()}
            return asdict(call) | {"arguments": {**call.arguments, **tensors}}

        calls = [asdict(self.call), *map(bare, self.others)]
        return json.dumps(
            {"calls": calls, "wrappers": sorted(self.wrappers), "is_inner": self.is_inner}
        )


def is_harness(call: Noted) -> bool:
    """Whether a function may only be there to drive the ones that matter."""
    return call.module == "__main__" or bool(_TEST_FILE.fullmatch(Path(call.function.file).name))


def _ranks(call: Noted) -> dict[str, int]:
    return {name: len(x["sizes"]) for name, x in call.tensors.items()}


def _plainness(call: Noted) -> tuple[int, ...]:
    """The fewest tables and odd strides, and then the most gradients and the fewest sizes of 1."""
    tensors = call.tensors.values()
    odd = sum(bool(x["entries"]) or not x["is_contiguous"] for x in tensors)
    return -odd, sum(x["requires_grad"] for x in tensors), -call.sizes.count(1)


def _trouble(launch: Launch) -> tuple[Any, ...]:
    """Least for the callers of a kernel that are likely to be decided, with its backward pass."""
    if not launch.calls:
        return (True,)
    outer = launch.calls[0]
    plain, trained, _ = _plainness(outer)
    return False, is_harness(outer), -plain, not trained, len(outer.tensors), len(launch.calls)


def _chosen(tasks: Sequence[Task], most: int) -> Iterator[Task]:
    """First those that reach a further kernel, then a further kind, then further types."""
    left, kernels, kinds = list(tasks), set[Definition](), set[str]()

    def gain(task: Task) -> tuple[int, ...]:
        call = task.call
        return len(task.kernels - kernels), call.kind not in kinds, *_plainness(call)

    for count in range(len(left)):
        task = max(left, key=gain)
        if count >= most and task.kernels <= kernels:
            return
        left.remove(task)
        kernels |= task.kernels
        kinds.add(task.call.kind)
        yield task


class Plan:
    def __init__(self, recording: Recording, most: int, once: bool = False) -> None:
        """Each function gets `most` tasks, or as many as it takes to reach all its kernels.

        With `once`, each kernel has only one chain of callers, or only its launcher if a caller
        launches many kernels.
        """
        self.search, self.token = list(recording.search), recording.token
        every: dict[Definition, dict[tuple[str, str], Task]] = defaultdict(
            lambda: defaultdict(Task)
        )
        self.chains: dict[tuple[Definition, bool, tuple[Definition, ...]], None] = {}
        """Each kernel, whether autograd ran it, and its callers from the outermost in."""
        nearest = {x.kernel: x for x in sorted(recording.launches, key=_trouble, reverse=True)}
        for launch in recording.launches:
            calls = [
                call
                for call in launch.calls
                if call is launch.calls[-1] or call.function not in recording.checkers
            ]
            if not once or launch is nearest[launch.kernel]:
                chain = launch.kernel, launch.in_backward, tuple(c.function for c in calls)
                self.chains[chain] = None
            for depth, call in enumerate(calls):
                task = every[call.function][call.kind, call.types]
                task.calls += [call] * (call not in task.calls)
                task.kernels.add(launch.kernel)
                task.is_inner &= launch.in_backward or not all(map(is_harness, calls[:depth]))
                task.wrappers.update(launch.wrappers)
        if once:
            launched = {f: {k for t in every[f].values() for k in t.kernels} for f in every}
            large = {f for f, kernels in launched.items() if len(kernels) > _FEW_KERNELS}
            self.chains = {
                (kernel, in_backward, chain[-1:] if large.intersection(chain) else chain): None
                for kernel, in_backward, chain in self.chains
            }
        self.tasks = {f: list(_chosen([*kinds.values()], most)) for f, kinds in every.items()}
        self.left_out = {f: len(every[f]) - len(self.tasks[f]) for f in every}
        for function, tasks in self.tasks.items():
            calls = [call for task in every[function].values() for call in task.calls]
            for task in tasks:
                alike = {(*c.sizes,): c for c in calls if _ranks(c) == _ranks(task.call)}
                alike.pop((*task.call.sizes,), None)
                task.others = [c for c in alike.values() if 0 not in c.sizes][:_MOST_OTHERS]

    def write(self, folder: Path) -> dict[Path, list[Task]]:
        """One file for each package, which is then imported only once. A task has one claim."""
        packages: dict[Path, list[Task]] = defaultdict(list)
        for function in sorted(self.tasks):
            packages[package_of(function.file)] += self.tasks[function]
        files = {}
        for package, tasks in packages.items():
            tag = hashlib.sha256(os.fsencode(package)).hexdigest()[:8]
            path = folder / f"calls_{re.sub(r'[^A-Za-z0-9]', '_', package.stem)}_{tag}.py"
            write_atomically(
                path, _HEAD.format(search=self.search) + "".join(_lines(tasks, folder))
            )
            files[path] = tasks
        return files


def _lines(tasks: Iterable[Task], folder: Path) -> Iterator[str]:
    for task in tasks:
        (file, _, name), module = task.function, task.call.module
        function = f"loaded(tfe.function({reference(file, module, name, folder)}))"
        yield f"tfe.safe(recorded={task.recorded!a})({function})\n"


def package_of(file: str) -> Path:
    """The outermost folder with an `__init__.py` that holds a file, or else the file."""
    path = Path(file)
    for depth, folder in enumerate(path.parents[:-1]):
        if (folder / "__init__.py").is_file():
            path = folder
        elif depth and not (folder.parent / "__init__.py").is_file():
            break
    return path
