"""A program: storages, facts, and steps in order. It says what runs, and not what should result."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from theformalera.core.program.steps import Launch, Step, TorchStep
from theformalera.core.program.tensors import Buffer, Storage, Tensor
from theformalera.core.solver.axioms import Axiom
from theformalera.core.terms.core import Term


class Version(NamedTuple):
    """What a tensor holds after one step has written it."""

    tensor: Tensor
    step: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Program:
    """Until a step writes a tensor, it holds its input's entries, zeros or garbage."""

    dims: Mapping[str, Term]
    """Each size: a constant, or a variable of that name with its bounds."""
    scalars: Mapping[str, Term]
    """The scalar inputs, as integer or real variables."""
    constants: Mapping[str, float]
    tensors: Mapping[str, Tensor]
    steps: tuple[Step, ...]
    facts: tuple[Term, ...] = ()
    """Everything assumed of the variables, but for `strides.nesting`."""
    axioms: tuple[Axiom, ...] = ()

    @property
    def numbers(self) -> dict[str, Term | float]:
        """What PyTorch code may ask for by name, beside the tensors."""
        return {**self.dims, **self.constants, **self.scalars}

    @property
    def launches(self) -> list[Launch]:
        return [step for step in self.steps if isinstance(step, Launch)]

    @property
    def buffers(self) -> list[Buffer]:
        return list(dict.fromkeys(b for launch in self.launches for b in launch.buffers))

    @cached_property
    def storages(self) -> dict[Buffer, Storage]:
        """The memory behind each buffer. Buffers that hold the same tensor are one storage."""
        groups: list[list[Buffer]] = []
        for buffer in self.buffers:
            held = {view.tensor for view in buffer.views}
            joined = [g for g in groups if any(v.tensor in held for b in g for v in b.views)]
            groups = [g for g in groups if g not in joined]
            groups.append([*(b for g in joined for b in g), buffer])
        storages = (Storage(tuple(group)) for group in groups)
        return {buffer: storage for storage in storages for buffer in storage.buffers}

    @cached_property
    def versions(self) -> list[Version]:
        """Every version, oldest first. A store in place makes one of the input too."""
        found = []
        for number, step in enumerate(self.steps):
            if isinstance(step, TorchStep):
                written = [self.tensors[name] for name in step.outputs]
            else:
                written = [t for _, view in step.writable for t in (view.before, view.after) if t]
            found += [Version(tensor, number) for tensor in dict.fromkeys(written)]
        return found

    def versions_before(self, step: int) -> list[Version]:
        """The latest version of each tensor that has been written when a step starts."""
        return list({v.tensor: v for v in self.versions if v.step < step}.values())
