"""Runs a config's hook and the tuner's own on stand-ins, to learn what they do to the tensors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from theformalera.claims.annotated import descriptors
from theformalera.claims.annotated.stand_ins import Arguments, StandIn, following
from theformalera.claims.tuner.wrappers import Config
from theformalera.core.program.steps import Effect
from theformalera.errors import AnnotationError

if TYPE_CHECKING:
    from theformalera.claims.annotated.parameters import Parameters


@dataclass(frozen=True)
class _Copy:
    pointer: str
    number: int


class _Recorder(Arguments):
    def __init__(self, frame: Parameters, config: Config) -> None:
        wrappers = frame.step.wrappers
        super().__init__(frame, wrappers.unset, wrappers.earlier)
        self._config, self.effects, self.copies = config, list[Effect](), 0
        self.shaped: set[str] = set()
        """The descriptors whose block a hook has set."""

    def tensor(self, pointer: str) -> Any:
        tensor = _Changeable(self, self.frame.step.aliases.get(pointer, pointer))
        return (
            _Descriptor(self, pointer, tensor) if pointer in self.frame.step.descriptors else tensor
        )

    def run(self, hook: Callable[..., Any] | None, what: str, **more: Any) -> tuple[Effect, ...]:
        self.effects = []
        if hook is not None:
            with following(what, hook, self.frame):
                tuner, kernel = self.frame.step.wrappers.tuner, self.frame.step.kernel
                before = [Config.of(config, kernel) for config in tuner.configs]
                hook({**self, **self._config.passed}, **more)
                if before != [Config.of(config, kernel) for config in tuner.configs]:
                    raise ValueError("it changes the configs")
        return tuple(self.effects)


class _Changeable(StandIn):
    """A tensor that can be filled with a number, copied, and restored from its own copy."""

    _run: _Recorder

    def fill_(self, value: Any) -> _Changeable:
        if type(value) not in (bool, int, float) or value != value:
            raise ValueError(f"it fills {self._pointer} with something other than a constant")
        self._run.effects.append(Effect("fill", self._pointer, value))
        return self

    def zero_(self) -> _Changeable:
        return self.fill_(0)

    def clone(self) -> _Copy:
        self._run.copies += 1
        self._run.effects.append(Effect("save", self._pointer, self._run.copies))
        return _Copy(self._pointer, self._run.copies)

    def copy_(self, source: Any) -> _Changeable:
        if type(source) is not _Copy or source.pointer != self._pointer:
            raise ValueError(f"it copies another tensor into {self._pointer}")
        self._run.effects.append(Effect("restore", self._pointer, source.number))
        return self

    def __setitem__(self, index: Any, value: Any) -> None:
        if index is not ... and not (type(index) is slice and index == slice(None)):
            raise ValueError(f"it writes a part of {self._pointer}")
        (self.copy_ if type(value) is _Copy else self.fill_)(value)

    def detach(self) -> _Changeable:
        return self

    @property
    def data(self) -> _Changeable:
        return self


class _Descriptor:
    """A hook may reach its tensor, and give it the block that the annotation does."""

    def __init__(self, run: _Recorder, name: str, base: _Changeable) -> None:
        vars(self).update(_run=run, _name=name, base=base)

    def __setattr__(self, attribute: str, value: Any) -> None:
        run, name = vars(self)["_run"], vars(self)["_name"]
        if attribute != "block_shape" or [*value] != descriptors.block_shape(run.frame, name):
            raise ValueError(f"it sets {name}.{attribute} otherwise than tfe.descriptor says")
        run.shaped.add(name)


def effects_of(frame: Parameters) -> list[tuple[Effect, ...]]:
    """What the hooks do, in the order of `Tuning`'s fields.

    Triton implements `reset_to_zero` and `restore_value` as the tuner's default hooks.
    """
    wrappers = frame.step.wrappers
    config, tuner = wrappers.configs[frame.config], wrappers.tuner

    def effects() -> list[tuple[Effect, ...]]:
        recorder = _Recorder(frame, config)
        found = [recorder.run(config.hook, "the config's pre_hook")]
        for name in frame.step.descriptors.keys() - recorder.shaped:
            if descriptors.is_tuned(frame, name) and len(wrappers.configs) > 1:
                problem = "its block_shape depends on the config, so each pre_hook must set it"
                raise AnnotationError(f"bind.{name}", problem)
        if wrappers.may_time:
            found.append(recorder.run(tuner.pre_hook, "the tuner's pre_hook"))
            found.append(recorder.run(tuner.post_hook, "the tuner's post_hook", exception=None))
            found.append(recorder.run(tuner.pre_hook, "the tuner's pre_hook", reset_only=True))
        return found

    first, second = effects(), effects()
    hooks: tuple[Any, ...] = config.hook, tuner.pre_hook, tuner.post_hook, tuner.pre_hook
    for n, (hook, once, again) in enumerate(zip(hooks, first, second, strict=False)):
        with following("a hook of the tuner", hook, frame):
            if once != again:
                raise ValueError("it does not do the same each time")
            if n in (0, 3) and any(effect.action == "restore" for effect in once):
                raise ValueError("it restores a tensor outside a timing run")
    return first
