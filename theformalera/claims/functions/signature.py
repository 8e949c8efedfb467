"""A function claim, checked and parsed."""

from __future__ import annotations

import inspect
import itertools
import math
import operator
import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, cast

import torch

from theformalera import dtypes
from theformalera.annotation import Literal
from theformalera.claims.annotated.assumptions import Assumption, read_assumption
from theformalera.claims.annotated.forms import Form
from theformalera.claims.annotated.routing import Routing
from theformalera.claims.functions import layout_option
from theformalera.claims.functions.loading import load
from theformalera.errors import AnnotationError, Place, Unsupported
from theformalera.function_claim import FunctionClaim, LibraryFunction
from theformalera.nodes.declaration import Declaration, Span, declare, narrow
from theformalera.nodes.expressions import Expression, parse
from theformalera.nodes.mistakes import Problems
from theformalera.phrases import brief, choices, listed
from theformalera.results import Reason
from theformalera.spec import Node, Spec

GRAD, PARAMETERS = "grad", "parameters"
OPTIONS = (
    *("inputs", "keywords", "dims", "requires", "lengths", "minus_inf", "assume", "domain"),
    *("layout", "grad", "overwrites", "may_refuse", "memory_gb", "transparent", "warm"),
)
REFUSALS = (Reason.CRASH, Reason.COMPILE, Reason.GRID)
"""The faults that end a call with an exception."""
_MOST_CHOICES = 64
_STRIDE = re.compile(r"\bstride\(\s*(\w+)\s*,\s*(-?\d+)\s*\)")
_NO_SPEC = Spec.__new__(Spec)
_NO_SPEC.name = "function"

Entry = str | Literal | Expression
"""An argument: a type as written, a value, or an expression in the dims."""


class Weight(NamedTuple):
    """A parameter or a buffer of a module, which is an input too."""

    name: str
    """An identifier that no other input has."""
    own: str | None
    other: str | None
    """Its path in the function's module, and in the reference's."""
    tensor: Any
    others: Any
    """The reference's own tensor, whose shape may have other dims of size 1."""
    is_parameter: bool

    @property
    def is_variance(self) -> bool:
        """Torch's norms keep one under this name, and it is never negative."""
        return (self.other or self.own or "").rpartition(".")[2] == "running_var"


@dataclass(frozen=True, eq=False)
class Signature:
    name: str
    place: Place
    function: Callable[..., Any]
    reference: Callable[..., Any] | Node | None
    entries: Mapping[str, tuple[Entry, ...]]
    """For each argument, its options."""
    keywords: frozenset[str]
    declarations: Mapping[tuple[int, ...], Declaration]
    """For each choice of those options."""
    domain: Mapping[str, Span]
    assumptions: tuple[Assumption, ...]
    """In these, `stride(x, -1)` has become the name that `stride_name` gives."""
    weights: tuple[Weight, ...]
    grad: tuple[str, ...]
    overwrites: frozenset[str]
    layouts: Mapping[str, Form]
    """By the names of inputs and results. The declarations have their logical types."""
    implied: Mapping[str, str]
    """The types of the lengths that only a ragged layout's offsets give the function."""
    routings: tuple[Routing, ...] = ()
    plain_inputs: bool = False
    """Each input is as `torch.empty` makes it, to the stride of a dim of size 1."""
    may_refuse: frozenset[Reason] = frozenset()
    """Those of `REFUSALS` that count as turning a call away."""
    memory_gb: float | None = None
    """A call whose tensors take more is outside the claim."""
    transparent: frozenset[str] = frozenset()
    """The classes round kernels that are taken to launch what Triton's own would."""
    warm: bool = False
    """The call that adds a constant to a cache is taken to launch what the next one does."""
    complex: tuple[str, ...] = ()
    """The complex inputs. The declarations have their parts, along a last dim of 2."""

    @property
    def declaration(self) -> Declaration:
        return next(iter(self.declarations.values()))

    def chosen(self, pick: Callable[[Hashable, int], int]) -> tuple[dict[str, Entry], Declaration]:
        picks = {n: pick(("argument", n), len(options)) for n, options in self.entries.items()}
        entries = {name: self.entries[name][n] for name, n in picks.items()}
        return entries, self.declarations[tuple(picks.values())]

    @property
    def unpaired(self) -> list[str]:
        """The modules' tensors that may only be the other side's in another form, or constants."""
        own = [w.own for w in self.weights if w.own and not w.other]
        others = [w for w in self.weights if w.other and not w.own]
        constants = [w.other for w in others if not w.is_parameter and w.tensor.is_floating_point()]
        return [
            n for n in (*own, *constants) if n and module_of(self.reference) and "running_" not in n
        ]

    def for_reference(self, name: str) -> bool:
        """A table is the function's alone, and implied lengths are given to one that asks."""
        is_table = any(name in routing.names for routing in self.routings)
        return not is_table and _is_for_reference(name, self.reference, self.layouts, self.implied)

    def assumes(self, predicate: str, name: str) -> bool:
        return any((a.predicate, a.subject) == (predicate, name) for a in self.assumptions)


def _is_for_reference(name: str, reference: Any, forms: Mapping[str, Form], implied: Any) -> bool:
    if name not in implied:
        return all(form.table != name for form in forms.values())
    function = reference.forward if isinstance(reference, torch.nn.Module) else reference
    return isinstance(reference, Node) or name in inspect.signature(function).parameters


def stride_name(tensor: str, dim: int) -> str:
    return f"{tensor}_stride_{dim}"


def module_of(function: Any) -> Any:
    owner = getattr(function, "__self__", function)
    return owner if isinstance(owner, torch.nn.Module) else None


def read(claim: FunctionClaim, node: Node | None, problems: Problems | None = None) -> Signature:
    """`node` is the target's, if the reference is a string.

    Raises AnnotationError for the first mistake. `problems` gets all that were found.
    """
    problems = problems or Problems()
    with problems.caught():
        found = _read(claim, node, problems)
    for error in problems.found:
        raise error
    return found


def read_alone(claim: FunctionClaim, problems: Problems) -> Any:
    """Check what needs no node, and return the function."""
    for name in sorted(claim.options.keys() - OPTIONS):
        problems.add(name, f"unknown option. {choices(name, OPTIONS, 'Options')}")
    return _callable(claim.function, "function")


def _callable(given: Any, field: str) -> Any:
    given = load(given) if isinstance(given, LibraryFunction) else given
    if isinstance(given, type) and issubclass(given, torch.autograd.Function):
        return cast(Any, given).apply
    if isinstance(given, type) and issubclass(given, torch.nn.Module):
        raise AnnotationError(field, f"pass an instance of {given.__name__}, not the class")
    if hasattr(given, "arg_names"):
        raise AnnotationError(field, "this is a kernel: pass the function that launches it")
    if not callable(given):
        raise AnnotationError(field, f"expected a function or a module, not {brief(given)}")
    return given


def _entry(value: Any, field: str, numbers: list[str]) -> Entry:
    if not isinstance(value, str):
        return value if isinstance(value, Literal) else Literal(value)
    if "[" in value or value.strip() in dtypes.ALL or not re.search(r"[A-Za-z_]", value):
        return value
    if value.strip().isidentifier() and value.strip() not in numbers:
        known = choices(value, [*numbers, *dtypes.ALL], "Dims and scalar types")
        raise AnnotationError(field, f"unknown dim or type {brief(value)}. {known}")
    expression = parse(value, field)
    expression.require(numbers)
    return expression


def _entries(options: Mapping[str, Any], node: Node, problems: Problems) -> dict[str, Any]:
    numbers = [*problems.mapping(node.dims, "dims", "{'N': (1, 8192)}"), *node.constants]
    found: dict[str, tuple[Entry, ...]] = {}
    for group in ("inputs", "keywords"):
        for name, value in problems.mapping(
            options.get(group), group, "{'x': 'bf16[M, N]'}"
        ).items():
            where = f"{group}.{name}"
            if name in found or (isinstance(value, list) and not value):
                raise AnnotationError(
                    where, "it is given twice" if name in found else "it is empty"
                )
            values = value if isinstance(value, list) else [value]
            found[name] = tuple(_entry(x, where, numbers) for x in values)
    if math.prod(map(len, found.values())) > _MOST_CHOICES:
        raise AnnotationError("inputs", f"the lists give more than {_MOST_CHOICES} variants")
    return found


def _as_pairs(text: Entry) -> str | None:
    """The real type that holds a complex one."""
    found = re.fullmatch(r"\s*(\w+)\s*\[(.+)\]\s*", text) if isinstance(text, str) else None
    part = found and dtypes.COMPLEX.get(found[1])
    return f"{part}[{found[2]}, 2]" if found and part else None


def _complex(entries: Mapping[str, tuple[Entry, ...]], forms: Any, target: Any) -> tuple[str, ...]:
    names = tuple(name for name, options in entries.items() if any(map(_as_pairs, options)))
    for name in names:
        if len(entries[name]) > 1 or name in forms or target is not None:
            fix = "give it one type and no layout, and take a function as the reference"
            raise AnnotationError(f"inputs.{name}", f"it is complex, so {fix}")
    return names


def _declared(node: Node, types: Mapping[str, str], keywords: Any) -> Declaration:
    outputs = node.outputs or {"the_result": "fp32"}
    declaration = declare(replace(node, inputs=types, outputs=outputs))
    for error in declaration.problems:
        where = error.field.removeprefix(f"spec.{node.name}.")
        name = where.removeprefix("inputs.")
        where = f"keywords.{name}" if name in keywords else where
        raise type(error)(where, error.message)
    return declaration


def parameters_of(function: Any, follow_wrapped: bool = False) -> inspect.Signature | None:
    """What a call of a function, a module or an `apply` takes, if that can be told."""
    owner = getattr(function, "__self__", None)
    if isinstance(owner, type) and issubclass(owner, torch.autograd.Function):
        kind: Any = owner
        takes_context = kind.setup_context is torch.autograd.Function.setup_context
        function = partial(kind.forward, *[None] * takes_context)
    function = function.forward if isinstance(function, torch.nn.Module) else function
    try:
        return inspect.signature(function, follow_wrapped=follow_wrapped)
    except (TypeError, ValueError):
        return None


def _takes(function: Any, field: str, positional: list[str], keywords: Any) -> None:
    if (parameters := parameters_of(function)) is None:
        return
    try:
        parameters.bind(*positional, **dict.fromkeys(keywords))
    except TypeError as error:
        given = listed([*positional, *keywords]) or "no arguments"
        raise AnnotationError(
            "inputs", f"the {field} takes {parameters}, so it cannot be given {given}: {error}"
        ) from None


def _weights(function: Any, reference: Any, taken: set[str]) -> list[Weight]:
    """Pair the two sides' by name, and failing that by order and shape."""

    def held(module: Any) -> dict[str, Any]:
        return {} if module is None else dict((*module.named_parameters(), *module.named_buffers()))

    def alike(a: Any, b: Any, loosely: bool = False) -> bool:
        shapes = ([n for n in x.shape if n != 1 or not loosely] for x in (a, b))
        return a.dtype is b.dtype and operator.eq(*shapes)

    own, others = held(module_of(function)), held(module_of(reference))
    pairs = {n: n for n in own if n in others and alike(own[n], others[n], loosely=True)}
    for loosely, name in itertools.product((False, True), own):
        free = (
            n for n in others if n not in pairs.values() and alike(own[name], others[n], loosely)
        )
        if name not in pairs and (other := next(free, None)):
            pairs[name] = other
    rows: list[tuple[str | None, str | None]] = [(name, pairs.get(name)) for name in own]
    found = []
    for mine, theirs in rows + [(None, n) for n in others if n not in pairs.values()]:
        tensor = own[mine] if mine else others[theirs or ""]
        name = re.sub(r"\W|^(?=\d)", "_", mine or theirs or "")
        while name in taken:
            name += "_"
        taken.add(name)
        is_parameter = isinstance(tensor, torch.nn.Parameter)
        found.append(Weight(name, mine, theirs, tensor, others.get(theirs or ""), is_parameter))
    return found


def _assumptions(
    given: Any,
    declaration: Declaration,
    forms: Mapping[str, Form],
    paired: tuple[str, ...],
    problems: Problems,
) -> list[Assumption]:
    packed = [name for name, form in forms.items() if form.kind == "ragged"]
    ranks = {n: len(type.shape or ()) - (n in packed) for n, type in declaration.inputs.items()}
    strides = [stride_name(name, d) for name, rank in ranks.items() for d in range(rank)]
    found = []
    for n, text in enumerate(problems.sequence(given, "assume", "['contiguous(x)']")):
        where = f"assume[{n}]"

        def named(call: re.Match[str], where: str = where) -> str:
            rank = ranks.get(call[1], 0) - (call[1] in paired)
            if not -rank <= int(call[2]) < rank:
                raise AnnotationError(where, f"{call[0]} names no dim of an input tensor")
            name = stride_name(call[1], int(call[2]) % rank)
            return f"({name} // 2)" if call[1] in paired else name

        with problems.caught():
            plain = _STRIDE.sub(named, text) if isinstance(text, str) else text
            found.append(assumption := replace(read_assumption(plain, where), text=text))
            if assumption.predicate and assumption.subject not in ranks:
                known = choices(assumption.subject, ranks, "Input tensors")
                raise AnnotationError(where, f"in {brief(text)}: unknown tensor. {known}")
            if assumption.expression:
                assumption.expression.require([*declaration.numbers, *ranks, *strides])
    return found


def _named(
    options: Mapping[str, Any], field: str, known: list[str], problems: Problems
) -> list[str]:
    names = problems.sequence(options.get(field), field, "['x']")
    for name in (name for name in names if name not in known):
        problems.add(field, f"{brief(name)} cannot be here. {choices(name, known, 'It takes')}")
    return [name for name in names if name in known]


def _memory(given: Any) -> float | None:
    if given is not None and not (type(given) in (int, float) and 0 < given < 2**30):
        raise AnnotationError("memory_gb", f"expected a number such as 80, not {brief(given)}")
    return given


def _warm(given: Any) -> bool:
    if not isinstance(given, bool):
        raise AnnotationError("warm", f"expected True or False, not {brief(given)}")
    return given


def _transparent(given: Any, problems: Problems) -> frozenset[str]:
    names = problems.sequence(given, "transparent", "['CachedLauncher']")
    for odd in (name for name in names if not isinstance(name, str)):
        raise AnnotationError("transparent", f"expected the name of a class, not {brief(odd)}")
    return frozenset(names)


def _read(claim: FunctionClaim, target: Node | None, problems: Problems) -> Signature:
    options = dict(claim.options)
    function = read_alone(claim, problems)
    reference = target or (
        None if claim.reference is None else _callable(claim.reference, "reference")
    )
    given: dict[str, Any] = {
        n: options.get(n) or empty
        for n, empty in (("dims", {}), ("lengths", {}), ("requires", ()), ("minus_inf", ()))
    }
    node = Node(
        _NO_SPEC,
        claim.name,
        function,
        inputs={},
        outputs={},
        constants={},
        place=claim.place,
        **given,
    )
    if target is not None:
        extra = problems.sequence(given["requires"], "requires", "['eps > 0']")
        admitted = [*target.minus_inf, *problems.sequence(given["minus_inf"], "minus_inf", "['x']")]
        node = replace(target, requires=[*target.requires, *extra], minus_inf=admitted)
        keywords = options.get("keywords") or {}
        options.setdefault("inputs", {n: t for n, t in target.inputs.items() if n not in keywords})
    entries = _entries(options, node, problems)
    keywords = frozenset(options.get("keywords") or ()) if not problems.found else frozenset()
    forms, routings = layout_option.read_forms(options.get("layout"), claim.scope, problems)
    implied = layout_option.implied_lengths(forms, node, entries)
    if missing := [n for n in node.inputs if n not in entries and n not in implied]:
        raise AnnotationError("inputs", f"the target's {listed(missing)} must be among them")
    declarations, paired = {}, _complex(entries, forms, target)
    for picks in itertools.product(*(range(len(x)) for x in entries.values())):
        chosen = {name: entries[name][n] for name, n in zip(entries, picks, strict=True)}
        types = {name: _as_pairs(x) or x for name, x in chosen.items() if isinstance(x, str)}
        declarations[picks] = declaration = _declared(node, types | implied, keywords)
        layout_option.check_forms(forms, declaration, entries)
        for routing in routings:
            layout_option.check_routing(routing, declaration, forms)
    positional = [name for name in entries if name not in keywords]
    _takes(function, "function", positional, keywords)
    if callable(reference):
        own = [n for n in (*entries, *implied) if _is_for_reference(n, reference, forms, implied)]
        own = [name for name in own if not any(name in routing.names for routing in routings)]
        named = [name for name in own if name not in positional]
        _takes(reference, "reference", [name for name in own if name in positional], named)
    tensors = {n: t for d in declarations.values() for n, t in d.inputs.items()}
    weights = _weights(function, reference, {*entries, *declaration.numbers})
    floats = [name for name, type in tensors.items() if type.dtype in dtypes.FLOATS]
    floats = [name for name in floats if name not in paired]
    grad = _named(options, "grad", [*floats, PARAMETERS], problems)
    trained = [w.name for w in weights if w.is_parameter and w.tensor.is_floating_point()]
    overwrites = _named(options, "overwrites", [*tensors, GRAD], problems)
    if grad and forms:
        raise Unsupported("grad in a claim that has a layout", claim.place)
    every = replace(declaration, inputs=tensors)
    return Signature(
        claim.name,
        claim.place,
        function,
        reference,
        entries,
        keywords,
        declarations,
        narrow(declaration, claim.domain, problems),
        tuple(_assumptions(options.get("assume"), every, forms, paired, problems)),
        tuple(weights),
        (*(n for n in grad if n in floats), *(trained if PARAMETERS in grad else ())),
        frozenset(overwrites),
        forms,
        implied,
        routings,
        plain_inputs=claim.extent is not None,
        may_refuse=frozenset(
            map(Reason, _named(options, "may_refuse", [*map(str, REFUSALS)], problems))
        ),
        memory_gb=_memory(options.get("memory_gb")),
        transparent=_transparent(options.get("transparent"), problems),
        warm=_warm(options.get("warm", False)),
        complex=paired,
    )
