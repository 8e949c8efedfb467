"""Both layers, for a function claim."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from theformalera.claims.annotated.kernels import Kernel, open_kernel
from theformalera.claims.functions import signature, wording
from theformalera.claims.functions.calls import Raised, Side
from theformalera.claims.functions.lowering import lower
from theformalera.claims.functions.traces import Refused
from theformalera.errors import CompileError, Unsupported
from theformalera.function_claim import FunctionClaim, LibraryFunction
from theformalera.nodes.mistakes import Problems
from theformalera.project.subject import Subject
from theformalera.run.functions.library import Library
from theformalera.run.functions.survey import Survey
from theformalera.spec import Node
from theformalera.tools.check.rules import arguments_of

Dims = Mapping[str, tuple[int, int]]
Launches = list[tuple[Kernel, list[dict[str, Any]]]]


def check_function(
    claim: FunctionClaim,
    node: Node | None,
    traced: bool,
    problems: Problems,
    subject: Subject | None,
) -> tuple[Dims | None, Launches, list[Unsupported]]:
    """The claim's dims and launches, and what of it could not be followed.

    With no `node`, a claim that names a target is checked only for its options and its function.
    """
    dims, launches, gaps = None, Launches(), list[Unsupported]()
    if not traced and LibraryFunction in (type(claim.function), type(claim.reference)):
        return dims, launches, gaps  # Importing a library can cost more than its proof.
    with problems.caught():
        if node is None and isinstance(claim.reference, str):
            signature.read_alone(claim, problems)
            return dims, launches, gaps
        try:
            read = signature.read(claim, node, problems)
            dims = read.declaration.dims
            if traced:
                survey = Survey(claim, read, Library(subject) if subject else None)
                launches = _followed(survey, problems, gaps)
        except Unsupported as error:
            gaps.append(error)
    return dims, launches, gaps


def _followed(survey: Survey, problems: Problems, gaps: list[Unsupported]) -> Launches:
    endings = [route.trace.ending for route in survey.live]
    gaps += (Unsupported(e.construct, e.place) for e in endings if isinstance(e, Refused))
    if endings and all(isinstance(e, Raised) and e.side is Side.REFERENCE for e in endings):
        route, point = next(iter(survey.live.items()))
        problems.found.append(wording.useless_reference(route, point))
    launches: dict[Any, list[dict[str, Any]]] = {}
    for kernel, arguments in _launches(survey):
        known = launches.setdefault(kernel, [])
        known += [arguments] * (repr(arguments) not in map(repr, known))
    return [(open_kernel(kernel), every) for kernel, every in launches.items()]


def _launches(survey: Survey) -> Iterator[tuple[Any, dict[str, Any]]]:
    for route in (route for route in survey.returning if route.trace.launches):
        with suppress(Unsupported, CompileError):
            for launch in lower(survey.signature, route).variant.launches:
                yield launch.kernel, arguments_of(launch)
