"""The values of one launch's parameters, in one variant."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from theformalera import annotation, dtypes
from theformalera.claims.annotated import buffers, descriptors, entries, tables, usage
from theformalera.claims.annotated.claim import Step
from theformalera.claims.annotated.options import every_options
from theformalera.claims.annotated.regions import MOST_VALUES, TooManyValues
from theformalera.claims.annotated.sites import PointerSite
from theformalera.claims.annotated.sources import Fixed, Heuristic, OneOf, Range, Source, plain_data
from theformalera.claims.annotated.stand_ins import run_heuristic
from theformalera.claims.tuner.wrappers import CONFIGS
from theformalera.core.program.steps import Argument, Constexpr, Launch, Pointer, Scalar
from theformalera.core.program.tensors import Buffer
from theformalera.core.solver.axioms import Axiom
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Sort, Term
from theformalera.core.triton.descriptors import unpacked
from theformalera.errors import AnnotationError, Unsupported
from theformalera.nodes.expressions import Expression
from theformalera.phrases import brief

if TYPE_CHECKING:
    from theformalera.claims.annotated.instance import Instance

_I32, _I64 = dtypes.INTEGERS["i32"], dtypes.INTEGERS["i64"]


class Parameters(Mapping[str, Any]):
    """It is also the scope of the launch's expressions, in which the node's names come first."""

    def __init__(self, instance: Instance, number: int, step: Step) -> None:
        self.instance, self.number, self.step = instance, number, step
        self.path = instance.path
        self._pointers = step.pointers
        self._arguments: dict[str, Argument] = {}
        self._buffers: dict[str, Buffer] = {}
        self._open: list[str] = []
        self._key: Hashable = number
        """It tells this launch's choices from those of the others."""

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(self.step.names))

    def __len__(self) -> int:
        return len(set(self.step.names))

    def __contains__(self, name: object) -> bool:
        return name in self.step.names

    def __getitem__(self, name: str) -> Any:
        if name in self.instance.numbers:
            return self.instance.numbers[name]
        ragged = [p for p in self._pointers if self.step.forms[p].kind == "ragged"]
        if name == "tokens" and ragged:
            return tables.tokens(PointerSite(self, ragged[0]))
        if name in self._pointers:
            return _NotANumber("a pointer")
        argument = self.argument(name)
        assert not isinstance(argument, Pointer)
        unused = isinstance(argument, Scalar) and argument.value is None
        return _NotANumber("tfe.unused") if unused else argument.value

    def tensor_named(self, word: str) -> str | None:
        """The tensor that a name in a condition stands for, if any."""
        if word in self.instance.numbers:
            return None
        if word in self.instance.claim.declaration.inputs:
            return word if word in self._pointers or word not in self.step.bindings else None
        held = self._pointers.get(word)
        return held.names[0] if held and len(held.holdings) == 1 else None

    def dtype(self, key: str) -> str:
        options = self.step.dtypes[key]
        if len(options) > 1:
            # Stages that list the same types for the same tensors take them together.
            shared = key if key == "*" else self._pointers[key].holdings or (self.number, key)
            chosen = options[self.path.pick(("dtype", shared, options), len(options))]
            self.label("dtype" if key == "*" else f"dtype({key})", chosen)
            return chosen
        return options[0]

    def label(self, name: str, value: Any) -> None:
        if self.instance.label.setdefault(name, value) != value:
            self.instance.label[f"{name}.{self.number + 1}"] = value

    def _enter(self, name: str) -> None:
        if name in self._open:
            cycle = " -> ".join([*self._open[self._open.index(name) :], name])
            raise AnnotationError(f"bind.{name}", f"its value depends on itself: {cycle}")
        self._open.append(name)

    def buffer(self, pointer: str) -> Buffer:
        """Pointers that name one tensor get one buffer."""
        shared = self.own_buffer(self.step.aliases.get(pointer, pointer))
        self.own_buffer(pointer)
        return shared

    def own_buffer(self, pointer: str) -> Buffer:
        """The buffer as the pointer's own layout gives it."""
        if pointer not in self._buffers:
            self._enter(pointer)
            self._buffers[pointer] = buffers.build(self, pointer)
            self._open.pop()
        return self._buffers[pointer]

    def pin(self, stride: Expression, value: Term) -> None:
        """Give a free stride this value, unless something has already read it."""
        name = stride.name
        if name in self.step.bindings and name not in (*self._arguments, *self.instance.numbers):
            source = self.step.bindings[name].source
            if isinstance(source, Range) and source.padding:
                self._arguments[name] = self._passed(name, value)

    def argument(self, name: str) -> Argument:
        if name in self._pointers:
            return Pointer(self.buffer(name))
        if name not in self._arguments:
            self._enter(name)
            source = self.step.bindings[name].source
            if isinstance(source, annotation.Unused):
                self._arguments[name] = self._unused(name)
            else:
                self._arguments[name] = self._passed(name, self._value(name, source))
            self._open.pop()
        return self._arguments[name]

    def _unused(self, name: str) -> Argument:
        if name not in self.step.kernel.constexprs:
            return Scalar(None)
        if usage.mentions(self.step.kernel, name):
            raise AnnotationError(
                f"bind.{name}",
                f"the kernel reads the constexpr {name}, so it needs a value or a list of values",
            )
        return Constexpr(None)

    @property
    def config(self) -> int:
        """Which of the autotuner's configs runs."""
        return self.path.pick((self.number, CONFIGS), len(self.step.wrappers.configs))

    def value(self, name: str, source: Source) -> Any:
        """What a source would give a parameter."""
        return self._value(name, source)

    def _value(self, name: str, source: Source) -> Any:
        match source:
            case OneOf(group, options) if group == CONFIGS:
                return self._value(name, options[self.config])
            case Fixed(value):
                return value
            case OneOf(group, options):
                return self._value(
                    name, options[self.path.pick((self.number, group), len(options))]
                )
            case Heuristic():
                return run_heuristic(self, name, source)
            case Range():
                return self._variable(name, source)
        assert isinstance(source, Expression)
        return source.evaluate(self)

    def variable_name(self, parameter: str) -> str:
        """A parameter's own name, unless the node or an earlier stage has a use for that."""
        earlier = self.instance.claim.steps[: self.number]
        taken = parameter in self.instance.numbers or parameter == "tokens"
        taken |= any(parameter in step.bindings for step in earlier)
        return f"{parameter}.{self.number + 1}" if taken else parameter

    def _variable(self, name: str, source: Range) -> Term:
        lo, hi = source.lo.integer(self), source.hi.integer(self)
        variable = self.path.variable(self.variable_name(name), lo.lo, max(lo.lo, hi.hi))
        self.path.assume(logic.all_of(logic.le(lo, variable), logic.le(variable, hi)))
        if source.padding:
            self.instance.padding.add(variable)
        return variable

    def _passed(self, name: str, value: Any) -> Argument:
        """What the kernel receives for a value."""
        constexpr = name in self.step.kernel.constexprs
        if isinstance(value, Term) and value.sort is Sort.BOOL:
            value = self.path.decide((self._key, name), value)
        if isinstance(value, Term) and constexpr:
            return self._constexpr(name, value)
        if constexpr or not isinstance(value, int | float | Term):
            if isinstance(value, tuple) and not constexpr:
                raise AnnotationError(
                    f"bind.{name}", "for several values write a list, not a tuple"
                )
            return Constexpr(value)
        if isinstance(value, bool | float):
            return Scalar(value)
        term = ints.lift(value)
        if term.sort is Sort.INT:
            fits = logic.all_of(logic.le(_I64[0], term), logic.le(term, _I64[1]))
            too_large = AnnotationError(f"bind.{name}", "its value does not always fit in 64 bits")
            if not self.instance.padding & term.free:
                self.instance.require(fits, too_large)
        return Scalar(term)

    def _constexpr(self, name: str, term: Term) -> Argument:
        kernel, binding = self.step.kernel, self.step.bindings[name]
        if term.sort is Sort.REAL:
            raise Unsupported(f"the constexpr {name} as a real number that varies", kernel.place)
        try:
            value = self.path.constant((self._key, name), term)
        except TooManyValues:
            if _I32[0] <= term.lo and term.hi <= _I32[1]:
                return Scalar(term)  # the prover checks on the IR that this changes nothing
            if isinstance(binding.source, Range) and binding.source.padding:
                raise AnnotationError(
                    f"bind.{name}",
                    f"the stride {name} is a constexpr: bind it to a value, or to tfe.free(lo, hi)",
                ) from None
            construct = f"the constexpr {name} with more than {MOST_VALUES} values"
            raise Unsupported(
                f"{construct} (narrow the domain, or list them)", kernel.place
            ) from None
        flag = isinstance(binding.source, Expression) and binding.source.name
        is_flag = self.instance.claim.declaration.scalars.get(flag or "") == "bool"
        return Constexpr(bool(value) if is_flag else value)

    def launch(self) -> Launch:
        step = self.step
        # Constexprs first: each may restart the variant, and buffers cost the most to build.
        shared = [n for n, b in step.bindings.items() if isinstance(b.source, Range)]
        early = [n for n in step.bindings if n in step.kernel.constexprs and n not in shared]
        for name in (*early, *self._pointers):
            self.argument(name)
        arguments = {name: self.argument(name) for name in step.bindings}
        for name, argument in arguments.items():
            if not isinstance(argument, Pointer) and self._labelled(name, argument):
                value = argument.value
                self.label(name, plain_data(value.data if isinstance(value, Term) else value))
        grid = tuple(axis.integer(self) for axis in step.grid)
        first, *others = every_options(self, arguments)
        described = {name: descriptors.argument(self, name) for name in step.descriptors}
        kernel, arguments = unpacked(step.kernel.jit, {**arguments, **described})
        return Launch(kernel, grid, arguments, None, first, tuple(others))

    def _labelled(self, name: str, argument: Constexpr | Scalar) -> bool:
        """A label leaves out what the node fixes."""
        source, declaration = self.step.bindings[name].source, self.instance.claim.declaration
        if isinstance(argument, Scalar):
            constant = not isinstance(argument.value, Term) or argument.value.op == "const"
            return isinstance(source, OneOf) and constant
        named = source.name if isinstance(source, Expression) else None
        span = declaration.dims.get(named or "")
        is_fixed = named in declaration.constants or (span is not None and span[0] == span[1])
        return name in self.step.kernel.constexprs and not is_fixed

    def assume(self, early: bool) -> None:
        """State the assumptions that need no tensor or buffer, or else the others."""
        axioms = self.instance.axioms
        for assumption in self.step.assumptions:
            condition = assumption.expression
            if assumption.predicate == "distinct" and not early:
                tensor = self.instance.tensor(self._pointers[assumption.subject].names[0])
                if tensor.sort is not Sort.INT or tensor.formula is not None:
                    problem = "distinct is for an integer input or table"
                    raise AnnotationError(
                        assumption.field, f"in {brief(assumption.text)}: {problem}"
                    )
                ignore = None if condition is None else condition.integer(self)
                axioms.append(entries.distinct(tensor, ignore))
            elif condition is not None and not assumption.predicate:
                simple = all(name in self.instance.numbers for name in condition.names)
                if simple == early and not self._is_tuned(condition):
                    self._assume(condition)

    def _is_tuned(self, expression: Expression) -> bool:
        own = (name for name in expression.names if name not in self.instance.numbers)
        return not self.step.wrappers.tuned.isdisjoint(own)

    def assume_of_some_config(self) -> None:
        """State the assumptions on tuned values. The tuner knows nothing of them.

        So they admit each launch at which some config meets them, and exclude no config there.
        """
        written = (a.expression for a in self.step.assumptions if not a.predicate)
        conditions = [c for c in written if c is not None and self._is_tuned(c)]
        if not conditions:
            return
        frames = [UnderConfig(self, n) for n in range(len(self.step.wrappers.configs))]
        plain = [c for c in conditions if not any(map(self.tensor_named, c.names))]
        met = (logic.all_of(*(c.condition(frame) for c in plain)) for frame in frames)
        self.path.assume(logic.any_of(*met))
        for condition in (c for c in conditions if c not in plain):
            for alike in zip(*(frame._axioms(condition) for frame in frames), strict=True):
                body = logic.any_of(*(axiom.body for axiom in alike))
                self.instance.axioms.append(Axiom(alike[0].patterns, body))

    def _assume(self, condition: Expression) -> None:
        if any(map(self.tensor_named, condition.names)):
            self.instance.axioms += self._axioms(condition)
        else:
            self.path.assume(condition.condition(self))

    def _axioms(self, condition: Expression) -> list[Axiom]:
        named = {word: tensor for word in condition.names if (tensor := self.tensor_named(word))}
        tensors = {word: self.instance.tensor(name) for word, name in named.items()}
        numbers = {word: self[word] for word in condition.names if word not in named}
        return entries.condition_on(condition, tensors, numbers)


class UnderConfig(Parameters):
    """The same call of a tuned kernel, with the same tensors, under a given config."""

    def __init__(self, call: Parameters, config: int) -> None:
        super().__init__(call.instance, call.number, call.step)
        self._call, self._config, self._key = call, config, (call.number, config)

    @property
    def config(self) -> int:
        return self._config

    def argument(self, name: str) -> Argument:
        tuned = name in self.step.wrappers.tuned
        return super().argument(name) if tuned else self._call.argument(name)

    def buffer(self, pointer: str) -> Buffer:
        return self._call.buffer(pointer)

    def label(self, name: str, value: Any) -> None:
        """Only the config that is chosen labels a variant."""


class _NotANumber:
    def __init__(self, what: str) -> None:
        self._what = what

    def __repr__(self) -> str:
        return self._what
