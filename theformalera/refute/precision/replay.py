"""A replay in the kernel's own float types."""

from __future__ import annotations

from functools import partial

from theformalera.core.program.steps import Launch, TorchStep
from theformalera.core.triton.ir import Module
from theformalera.refute import hosts
from theformalera.refute.execute.machine import Choices
from theformalera.refute.execute.typed import Observer, TypedMachine
from theformalera.refute.replay import Effort, Replay, module_for
from theformalera.refute.state.world import World
from theformalera.refute.tiles import Budget


class TypedReplay(Replay):
    """Literals are taken as they are written."""

    def __init__(
        self,
        world: World,
        masked_load_zero: bool,
        effort: Effort,
        budget: Budget,
        observer: Observer | None = None,
        specialised: bool = False,
    ) -> None:
        """An argument of 1 changes no float's type, so a search need not compile for it."""
        super().__init__(world, Choices(masked_load_zero=masked_load_zero), effort, budget)
        self.machine = partial(TypedMachine, observer=observer)
        self.specialised = specialised

    def module(self, launch: Launch) -> Module:
        return module_for(launch, self.world, self.specialised)

    def host(self, stage: int, step: TorchStep) -> None:
        hosts.run_typed(step, stage, self.memory, self.hosted)
