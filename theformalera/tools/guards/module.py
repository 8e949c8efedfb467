"""Joins the cases of all kernels into the text of a guard module."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files

from theformalera.emit.templates import render_template
from theformalera.project.problems import UsageError
from theformalera.tools.guards.cases import Case, Function, FunctionCase
from theformalera.tools.guards.python import own_keyword, tuple_of

FIRST_LINE = (
    '"""Run-time guards for proved Triton kernels. Written by `theformalera guards`: do not edit.'
)


@dataclass(frozen=True)
class _Alternative:
    targets: tuple[str, ...]
    key: str
    body: tuple[str, ...]


@dataclass(frozen=True)
class _Definition:
    """One public function. It passes if one of its alternatives does."""

    name: str
    signature: str
    arguments: str
    key: str
    alternatives: list[_Alternative]
    target: str | None
    keywords: tuple[str, ...]
    required: list[str]
    contents: list[str]
    unchecked: list[str]


def _distinct(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))


def _on(gpus: Iterable[str], body: Iterable[str]) -> tuple[str, ...]:
    return f"_require_gpu({tuple(sorted(set(gpus)))!r})", *body


def _definition(
    name: str,
    cases: Sequence[Case],
    functions: list[Function],
    signature: list[str],
    own: list[str],
) -> _Definition:
    keys = [dict(function.key) for function in functions]
    telling = [n for n in keys[0] if all(n in k for k in keys) and len({k[n] for k in keys}) > 1]
    gpus: dict[tuple[tuple[str, ...], str, str], list[str]] = {}
    for case, function, key in zip(cases, functions, keys, strict=True):
        told = tuple_of(str(key[n]) for n in telling)
        gpus.setdefault((function.body, told, case.target), []).append(case.gpu)
    bodies: dict[tuple[tuple[str, ...], str], list[str]] = {}
    for (body, told, target_of_body), names in gpus.items():
        bodies.setdefault((_on(names, body), told), []).append(target_of_body)
    # A guard takes nothing but what its conditions mention, unless there is a choice to make.
    chooses = len(bodies) > 1 or name.startswith("check_")
    target = own_keyword("target", cases[0].parameters) if chooses else None
    keywords = [*own, *filter(None, [target])]
    always = [
        n for n in own if not name.startswith("check_") and all(n in f.keywords for f in functions)
    ]
    declared = [word if word in always else f"{word}=None" for word in keywords]
    names = [part.partition("=")[0] for part in signature]
    names += [own_keyword("options", cases[0].parameters)] * name.startswith("check_")
    return _Definition(
        name,
        ", ".join([*signature, *["*"] * bool(keywords), *declared]),
        ", ".join([*names, *own]),
        tuple_of(telling),
        [
            _Alternative(tuple(_distinct(targets)), key, body)
            for (body, key), targets in bodies.items()
        ],
        target,
        tuple(keywords),
        _distinct(n for function in functions for n in function.parameters if n in own),
        _distinct(text for function in functions for text in function.contents),
        _distinct(text for function in functions for text in function.unchecked),
    )


def _check(cases: Sequence[Case]) -> _Definition:
    parameters, functions = cases[0].parameters, [case.check for case in cases]
    defaults = {name: code for case in cases for name, code in case.defaults}
    signature, optional = [own_keyword("grid", parameters)], False
    for name in parameters:
        optional |= name in defaults
        signature.append(f"{name}={defaults.get(name, '_UNSET')}" if optional else name)
    own = _distinct(name for f in functions for name in (*f.parameters, *f.keywords))
    return _definition(f"check_{cases[0].kernel}", cases, functions, signature, own)


def _guard(cases: Sequence[Case]) -> _Definition:
    functions = [case.guard for case in cases]
    needed = _distinct(name for function in functions for name in function.parameters)
    signature = _distinct([*(name for name in cases[0].parameters if name in needed), *needed])
    own = _distinct(name for f in functions for name in f.keywords if name not in needed)
    return _definition(f"guard_{cases[0].kernel}", cases, functions, signature, own)


def require_same(first: Case, digest: str, place: str) -> None:
    """A guard is known by its kernel's name, so it would vouch for both."""
    if first.digest != digest:
        raise UsageError(
            f"{first.place} and {place} annotate two different kernels named "
            f"{first.kernel}; rename one, or write a guard module for each"
        )


def by_kernel(cases: Iterable[Case]) -> dict[str, list[Case]]:
    kernels: dict[str, list[Case]] = {}
    for case in cases:
        first = kernels.setdefault(case.kernel, [case])[0]
        if not case.kernel.isidentifier():
            raise UsageError(f"{case.place}: a guard cannot be named after {case.kernel!r}")
        require_same(first, case.digest, case.place)
        if first is not case:
            kernels[case.kernel].append(case)
    return kernels


def by_function(cases: Iterable[FunctionCase]) -> list[list[FunctionCase]]:
    """A function is known by its code, so two may have one name."""
    functions: dict[tuple[str, str, tuple[str, ...]], list[FunctionCase]] = {}
    for case in cases:
        functions.setdefault((case.name, case.digest, case.state), []).append(case)
    return list(functions.values())


def _once_for_all_gpus(cases: Sequence[FunctionCase]) -> list[FunctionCase]:
    """Checks that are alike on several GPUs become one. Each case keeps its fingerprint."""
    alike: dict[tuple[object, ...], list[FunctionCase]] = {}
    for case in cases:
        alike.setdefault((case.place, case.target, case.checks), []).append(case)
    merged = []
    for first, *others in alike.values():
        gpus = [case.gpu for case in (first, *others)]
        checks = tuple(replace(check, body=_on(gpus, check.body)) for check in first.checks)
        merged += [replace(first, checks=checks), *(replace(c, checks=()) for c in others)]
    return merged


def count_assumptions(cases: Iterable[Case], calls: Iterable[FunctionCase] = ()) -> int:
    owned = {(case.kernel, text) for case in cases for text in case.assumptions}
    return len(owned | {(case.digest, text) for case in calls for text in case.assumptions})


def render_guards(
    cases: Sequence[Case], unproved: Iterable[str] = (), calls: Iterable[FunctionCase] = ()
) -> str:
    """`unproved` names kernels that have an annotation but no proof. Their guards always raise."""
    kernels = by_kernel(cases)
    described = [
        {
            "name": name,
            "cases": own,
            "digest": own[0].digest,
            "wrappers": tuple(sorted({case.wrappers for case in own})),
            "options": own_keyword("options", own[0].parameters),
            "guard": _guard(own),
            "check": _check(own),
        }
        for name, own in kernels.items()
    ]
    refused = [name for name in _distinct(unproved) if name not in kernels and name.isidentifier()]
    return render_template(
        "guards.py.j2",
        first_line=FIRST_LINE,
        runtime=_runtime(),
        kernels=described,
        refused=refused,
        functions=[_once_for_all_gpus(own) for own in by_function(calls)],
    )


def _runtime() -> str:
    """The files that every guard module starts with, as one."""
    modules, bodies = set(), []
    for file in ("identity.py", "call_identity.py", "runtime.py", "call_runtime.py"):
        source = files("theformalera.tools.guards").joinpath(file).read_text("utf-8")
        imports = [n for n in ast.parse(source).body if isinstance(n, ast.Import | ast.ImportFrom)]
        modules |= {ast.unparse(node) for node in imports if isinstance(node, ast.Import)}
        bodies.append("\n".join(source.splitlines()[imports[-1].end_lineno :]).strip())
    head = ["from __future__ import annotations\n", *sorted(modules), "from typing import Any\n"]
    return "\n".join([*head, "\n\n\n".join(bodies)])
