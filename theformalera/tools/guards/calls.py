"""Writes the checks of a call, for one function claim."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from theformalera import dtypes
from theformalera.annotation import Literal
from theformalera.claims.functions import layouts
from theformalera.claims.functions.calls import Raised, Side
from theformalera.claims.functions.launching import dtype_name
from theformalera.claims.functions.signature import (
    Entry,
    Signature,
    module_of,
    parameters_of,
    stride_name,
)
from theformalera.claims.functions.traces import Route
from theformalera.claims.functions.wording import entry_text, limits
from theformalera.core.terms import logic
from theformalera.core.terms.core import Sort, Term, ordered, var
from theformalera.nodes.expressions import Expression
from theformalera.run.functions.survey import Survey
from theformalera.tools.guards.call_bounds import Bounds, Needs
from theformalera.tools.guards.call_contents import CallContents
from theformalera.tools.guards.call_runtime import _spelling
from theformalera.tools.guards.cases import Check
from theformalera.tools.guards.python import (
    Block,
    Names,
    is_literal,
    joined,
    literal,
    names_in,
    negated,
    tuple_of,
)
from theformalera.tools.guards.recovery import Equation, Recovery
from theformalera.tools.guards.runtime import _UNSET

Choice = Mapping[str, Sequence[int]]
"""For each argument, some of its options."""
_AUTOGRAD = {"requires_grad", "needs_input_grad"}


def checks_of(survey: Survey, needs: Mapping[Route, Needs]) -> Iterator[Check]:
    """One check for the options that differ only in a tensor's type or a literal's value."""
    entries = survey.signature.entries
    for groups in itertools.product(*map(_alike, entries.values())):
        choice = dict(zip(entries, groups, strict=True))
        routes = [route for route in survey.live if _is_of(route, choice)]
        if any(route.trace.ending is None for route in routes):
            yield Call(survey, choice, routes, needs).check()


def _alike(options: Sequence[Entry]) -> list[list[int]]:
    groups: dict[Any, list[int]] = {}
    for n, entry in enumerate(options):
        is_tensor = isinstance(entry, str) and "[" in entry
        text = None if isinstance(entry, Literal) else entry_text(entry)
        groups.setdefault(text[text.index("[") :] if is_tensor and text else text, []).append(n)
    return list(groups.values())


def _pick(route: Route, name: str) -> int:
    return route.trace.picks.get(("argument", name), 0)


def _is_of(route: Route, choice: Choice) -> bool:
    return all(_pick(route, name) in options for name, options in choice.items())


class _Parameters:
    """The function's own parameters, so that a call may name them or leave defaults out."""

    def __init__(self, signature: Signature) -> None:
        kinds = inspect.Parameter
        positional = [name for name in signature.entries if name not in signature.keywords]
        own = parameters_of(signature.function, follow_wrapped=True)
        every = list(own.parameters.values()) if own else []
        first = [p.name for p in every if p.kind <= kinds.POSITIONAL_OR_KEYWORD]
        is_open = any(p.kind in (kinds.VAR_POSITIONAL, kinds.VAR_KEYWORD) for p in every)
        fits = len(positional) <= len(first) and signature.keywords <= {p.name for p in every}
        if is_open or not fits:
            first = positional
            every = [kinds(name, kinds.POSITIONAL_OR_KEYWORD) for name in positional]
            every += [kinds(name, kinds.KEYWORD_ONLY) for name in sorted(signature.keywords)]
        self.every = every
        self.local = dict(zip(positional, first, strict=False)) | {n: n for n in signature.keywords}
        """For each of the claim's arguments, the parameter that takes it."""
        self.defaults = {p.name: p.default for p in every if p.default is not p.empty}

    def text(self) -> str:
        parts = []
        for p in self.every:
            parts += ["*"] * (p.kind is p.KEYWORD_ONLY and "*" not in parts)
            default = literal(p.default) if is_literal(p.default) else "_UNSET"
            parts.append(p.name if p.default is p.empty else f"{p.name}={default}")
        return ", ".join(parts)

    def is_among(self, name: str, values: Sequence[Any]) -> str:
        spellings = [_spelling(value) for value in values]
        default = self.defaults.get(name)
        if not is_literal(default) and _spelling(default) in spellings:
            spellings.append(_spelling(_UNSET))
        return f"_spelling({name}) in {tuple(spellings)}"


class Call:
    def __init__(
        self, survey: Survey, choice: Choice, routes: list[Route], needs: Mapping[Route, Needs]
    ) -> None:
        self.survey, self.choice, self.routes, self.needs = survey, choice, routes, needs
        self.signature = signature = survey.signature
        first: dict[Any, int] = {("argument", name): options[0] for name, options in choice.items()}
        self.entries, self.declaration = signature.chosen(lambda key, _: first[key])
        self.returning = [route for route in routes if route.trace.ending is None]
        given = {x.name: x for x in self.returning[0].trace.inputs}
        self.inputs = {name: given[name] for name in self.entries if name in given}
        """The tensors among the arguments, with their physical shapes."""
        self.parameters = _Parameters(signature)
        self.local = self.parameters.local
        self.names = names = Names(p.name for p in self.parameters.every)
        self.function = names.fresh("function")
        self.shape = {name: names.fresh(f"{self.local[name]}_shape") for name in self.inputs}
        self.weights = {w.name: names.fresh(w.name) for w in signature.weights if w.own}
        self.tensors = {name: self.local[name] for name in self.inputs} | self.weights
        self.numbers: dict[str, Any] = dict(self.declaration.constants)
        self.numbers |= {name: var(name, *span) for name, span in signature.domain.items()}
        for name, dtype in self.declaration.scalars.items():
            is_real = dtype in dtypes.FLOATS
            self.numbers[name] = var(name, sort=Sort.REAL if is_real else Sort.INT)
            names.locals[name] = self.local[name]
        self.layouts = layouts.declared(signature, self.declaration, self.numbers, "")
        sizes = (size for x in self.inputs.values() for size in x.sizes)
        dims = (self.numbers[name] for name in signature.domain)
        for variable in ordered(frozenset().union(*(term.free for term in (*dims, *sizes)))):
            names.add_unknown(variable)
        self.strides = {
            stride_name(name, d): f"{self.local[name]}.stride({d})"
            for name, x in self.inputs.items()
            for d in range(len(x.sizes))
        }
        names.locals |= {name: names.fresh(name) for name in self.strides}

    def check(self) -> Check:
        names, contents = self.names, CallContents(self)
        bounds = Bounds(names, self.tensors, self._premises)
        bounds.unchecked += limits(self.signature)
        later = [
            *self._weights(),
            *self._shapes(),
            *self._conditions(),
            *self._memory(),
            *self._autograd(),
            *bounds.of_reference([route for route in self.routes if _reference_raises(route)]),
            *bounds.of_proofs({r: self.needs[r] for r in self.returning if r in self.needs}),
            contents.block(),
        ]
        read = names_in(line for block in later for line in block)
        strides = [(names.locals[name], code) for name, code in self.strides.items()]
        blocks = [
            *self._kinds(),
            [f"{local} = {self.local[name]}.shape" for name, local in self.shape.items()],
            *Recovery(names, self._equations()).witnesses(),
            [f"{local} = {code}" for local, code in strides if local in read],
            *later,
            [f"return _Backward(_tensors, {self._proved()}, {bounds.compact}, {bounds.aligned})"],
        ]
        return Check(
            ", ".join(filter(None, [self.function, "/", self.parameters.text()])),
            tuple(line for block in blocks for line in block),
            tuple(contents.checked),
            (*contents.unchecked, *bounds.unchecked),
        )

    def _proved(self) -> tuple[str, ...]:
        return tuple(self._shown(name) for name in self.signature.grad if name in self.tensors)

    def _shown(self, tensor: str) -> str:
        own = (w.own for w in self.signature.weights if w.name == tensor)
        return next(own, None) or self.tensors[tensor]

    def _is_option(self, name: str, options: Collection[int]) -> str:
        """Code that tells whether an argument is of one of these options."""
        local, entries = self.local[name], [self.signature.entries[name][n] for n in options]
        if isinstance(entries[0], Literal):
            return self.parameters.is_among(local, [getattr(x, "text", None) for x in entries])
        if name in self.signature.complex:
            rank, written = (
                len(self.inputs[name].sizes) - 1,
                str(entries[0]).partition("[")[0].strip(),
            )
            return f"_is_tensor({local}, {rank}, {written!r}) and not {local}.is_conj()"
        if name in self.inputs:
            routes = (route for route in self.routes if _pick(route, name) in options)
            given = (x for route in routes for x in route.trace.inputs if x.name == name)
            types = ", ".join(dict.fromkeys(repr(dtype_name(x.dtype)) for x in given))
            return f"_is_tensor({local}, {len(self.inputs[name].sizes)}, {types})"
        if isinstance(entries[0], Expression):
            value = entries[0].evaluate(self.numbers)
            sorts = {Sort.BOOL: bool, Sort.INT: int, Sort.REAL: float}
            kind = sorts[value.sort] if isinstance(value, Term) else type(value)
            dtype = {bool: "bool", int: "i64", float: "fp64"}[kind]
        else:
            dtype = self.declaration.scalars[name]
        if dtype == "bool":
            return f"{local} is True or {local} is False"
        if dtype in dtypes.FLOATS:
            return f"_is_float({local})"
        return "_is_int({0}) and {1} <= {0} <= {2}".format(local, *dtypes.INTEGERS[dtype])

    def _kinds(self) -> Iterator[Block]:
        tests = {
            self.local[name]: (
                self._is_option(name, options),
                " or ".join(entry_text(self.signature.entries[name][n]) for n in options),
            )
            for name, options in self.choice.items()
        }
        for name, default in self.parameters.defaults.items():
            tests.setdefault(name, (self.parameters.is_among(name, [default]), "its default"))
        for local, (code, text) in tests.items():
            refusal = f"raise _other_case({f'{local} is {text}'!r}, {local}={local})"
            yield [f"if {negated(code)}:", f"    {refusal}"]
        for local in (self.local[name] for name in self.signature.complex):
            yield [f"{local} = sys.modules['torch'].view_as_real({local})"]

    def _premises(self, route: Route) -> list[str]:
        """Code that holds where the arguments are of the route's options."""
        several = (name for name, options in self.choice.items() if len(options) > 1)
        return [self._is_option(name, [_pick(route, name)]) for name in several]

    def _equations(self) -> list[Equation]:
        found = [
            Equation(f"{self.shape[name]}[{d}]", size)
            for name, x in self.inputs.items()
            for d, size in enumerate(x.sizes)
        ]
        for name, entry in self.entries.items():
            value = entry.evaluate(self.numbers) if isinstance(entry, Expression) else None
            if isinstance(value, Term) and value.sort is Sort.INT:
                found.append(Equation(self.local[name], value))
        return found

    def expression(self, expression: Expression, given: Mapping[str, str] | None = None) -> str:
        """`given` has the code for an entry of each tensor that it names."""
        codes = {name: self.names.locals[name] for name in self.strides} | dict(given or {})
        for name, value in self.numbers.items():
            codes[name] = self.names.term(value) if isinstance(value, Term) else literal(value)
        return self.names.written(expression, codes)

    def _weights(self) -> Iterator[Block]:
        if (module := module_of(self.signature.function)) is not None:
            modes = tuple(part.training for part in module.modules())
            yield [f"_require_modes({self.function}, {modes})"]
        for w in (w for w in self.signature.weights if w.own):
            form = w.own, dtype_name(w.tensor.dtype), tuple(w.tensor.shape), w.tensor.stride()
            yield [f"{self.weights[w.name]} = _weight({self.function}, {repr(form)[1:-1]})"]

    def _shapes(self) -> Iterator[Block]:
        names = self.names
        for name, x in self.inputs.items():
            shape, sizes = self.shape[name], names.terms(x.sizes)
            text = f"{self.local[name]}.shape == {sizes}"
            yield names.require(
                f"{shape} == {sizes}",
                text,
                [shape, *(n for n in names_in([sizes]) if n in names.unknowns)],
            )
        for name, entry in self.entries.items():
            if isinstance(entry, Expression):
                code = f"{self.local[name]} == ({self.expression(entry)})"
                yield names.require(code, f"{self.local[name]} == {entry.text}")

    def _conditions(self) -> Iterator[Block]:
        """Those on numbers and strides."""
        assumed = [(a.expression, a.text) for a in self.signature.assumptions if not a.predicate]
        for condition, text in [*((r, r.text) for r in self.declaration.requires), *assumed]:
            if condition and not self.declaration.inputs.keys() & set(condition.names):
                yield self.names.require(self.expression(condition), text)
        for fact in logic.conjuncts(logic.all_of(*self.layouts.facts)):
            yield self.names.require(code := self.names.term(fact), code)

    def _memory(self) -> Iterator[Block]:
        for name, x in self.inputs.items():
            local = self.local[name]
            if self.signature.assumes("contiguous", name):
                yield self.names.require(f"{local}.is_contiguous()", f"contiguous({name})")
            elif x.free:
                yield [f"_require_free({local!r}, {local}, {x.free})"]
        pairs = (f"{self._shown(name)!r}: {local}" for name, local in self.tensors.items())
        yield [f"_tensors = {{{', '.join(pairs)}}}", "_require_separate(_tensors)"]

    def _autograd(self) -> Iterator[Block]:
        """Python that asks which gradients are wanted is followed only for the claim's answer."""
        code = self.survey.code
        if any("is_grad_enabled" in function.co_names for function in code):
            yield self.names.require("_records_gradients()", "gradient mode is on")
        askers = {function.co_name for function in code if _AUTOGRAD & set(function.co_names)}
        if askers and self.tensors:
            flags = [f"{local}.requires_grad" for local in self.tensors.values()]
            wanted = tuple(name in self.signature.grad for name in self.tensors)
            allowed = [f"{tuple_of(flags)} == {wanted}"]
            if askers == {"backward"}:
                allowed += [f"not ({joined('or', flags)})", "not _records_gradients()"]
            listed = ", ".join(self._proved()) or "no tensor"
            text = f"requires_grad is set on {listed}, and on no other"
            yield self.names.require(joined("or", allowed), text, ())


def _reference_raises(route: Route) -> bool:
    return isinstance(ending := route.trace.ending, Raised) and ending.side is Side.REFERENCE
