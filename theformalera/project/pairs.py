"""Makes the claims of `compare` out of two files in KernelBench's convention."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from theformalera.annotation import Literal
from theformalera.claims.functions import signature
from theformalera.claims.functions.needs import Needs, needs
from theformalera.claims.functions.weightless import Form, OnCpu, Weightless
from theformalera.claims.library.stand_in import stand_in_gpu
from theformalera.core.torch.calling import DTYPE_NAMES
from theformalera.errors import AnnotationError, Place
from theformalera.function_claim import FunctionClaim
from theformalera.project import importer, reads

GIVEN, ALL = "given", "all"


def _defined(module: ModuleType | None, name: str, path: Path) -> Callable[..., Any]:
    found = getattr(module, name, None)
    if not callable(found):
        wanted = "ModelNew" if name == "ModelNew" else "Model, get_inputs and get_init_inputs"
        order = "the reference comes first, and the candidate second"
        raise AnnotationError(name, f"{path} has no {name}. It must define {wanted} ({order})")
    return found


@contextmanager
def _building(what: str, path: Path) -> Iterator[Weightless]:
    """Each side draws the same random numbers, as in KernelBench's own test."""
    torch.manual_seed(0)
    try:
        with (
            stand_in_gpu(lambda file: not reads.is_installed(file), False),
            OnCpu(),
            Weightless() as mode,
        ):
            yield mode
    except Exception as error:
        cause, line = importer.explain(error, path)
        raise AnnotationError(
            what, f"it raises {cause.partition(': ')[2]} ({path}:{line})"
        ) from None


def _module(kind: Any, arguments: Sequence[Any], name: str, path: Path) -> Any:
    with _building(name, path):
        made = kind(*arguments)
    if not isinstance(made, torch.nn.Module):
        raise AnnotationError(name, f"in {path} it must be a torch.nn.Module")
    return made.eval()


def _names(model: Any, count: int) -> list[str]:
    parameters = inspect.signature(model.forward).parameters.values()
    named = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return [*named, *(f"input_{n}" for n in range(len(named), count))][:count]


def _types(examples: Mapping[str, Any], sizes: Mapping[str, str | int]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, x in examples.items():
        if not isinstance(x, torch.Tensor):
            found[name] = Literal(x)
        elif x.dtype not in DTYPE_NAMES:
            raise AnnotationError(
                "get_inputs", f"{name} has the type {x.dtype}, which is not supported"
            )
        else:
            shape = (sizes.get(f"{name}_{d}", n) for d, n in enumerate(x.shape))
            found[name] = f"{DTYPE_NAMES[x.dtype]}[{', '.join(map(str, shape))}]"
    return found


def _impose(forms: Mapping[int, Form], _: Any, inputs: Sequence[Any]) -> None:
    for position, form in forms.items():
        form.impose(inputs[position])


def claims(reference: Path, candidate: Path, scopes: Sequence[str]) -> list[FunctionClaim]:
    """One claim for each scope. Raises AnnotationError, or what importing either file does."""
    try:
        old = importer.import_file(reference).module
    except (Exception, SystemExit) as error:
        cause, line = importer.explain(error, reference)
        raise AnnotationError("reference", f"{cause} ({reference}:{line})") from None
    new = importer.import_file(candidate).module
    kind = _defined(new, "ModelNew", candidate)
    original, inputs, settings = (
        _defined(old, n, reference) for n in ("Model", "get_inputs", "get_init_inputs")
    )

    def built(kind: Any, name: str, path: Path) -> Any:
        with _building("get_init_inputs", reference):
            arguments = list(settings())
        return _module(kind, arguments, name, path)

    model, function = built(original, "Model", reference), built(kind, "ModelNew", candidate)
    with _building("get_inputs", reference) as mode:
        given = list(inputs())
    examples = dict(zip(_names(model, len(given)), given, strict=True))
    tensors = {name: x for name, x in examples.items() if isinstance(x, torch.Tensor)}
    drawn = {
        n: mode.ranges[x]
        for n, x in tensors.items()
        if x in mode.ranges and not x.is_floating_point()
    }
    forms = {
        n: mode.forms[x] for n, x in enumerate(given) if torch.is_tensor(x) and x in mode.forms
    }
    for module in (model, function) if forms else ():
        module.register_forward_pre_hook(partial(_impose, forms))
    formed = "".join(f", {[*examples][n]} {form}" for n, form in forms.items())
    code = getattr(function.forward, "__code__", None)
    line = code.co_firstlineno if code and code.co_filename == str(candidate) else 1
    common = ("Model", (), None, None, None, Place(str(candidate), line), vars(new) if new else {})
    blank = FunctionClaim(
        *common, function=function, reference=model, reference_file=str(reference)
    )

    def claim(scope: str, found: Needs) -> FunctionClaim:
        free = found if scope == ALL else Needs({}, {}, [])
        requires = [
            *(f"{lo} <= {name} <= {hi}" for name, (lo, hi) in drawn.items()),
            *found.requires,
        ]
        options = {"inputs": _types(examples, free.sizes), "dims": free.dims, "requires": requires}
        return replace(
            blank, target=f"Model, {scope} shapes{formed}", options=options, extent=scope
        )

    dims = {
        f"{name}_{d}": (min(n, 1), n) for name, x in tensors.items() for d, n in enumerate(x.shape)
    }
    found = needs(signature.read(claim(ALL, Needs(dims, {name: name for name in dims}, [])), None))
    return [claim(scope, found) for scope in scopes]
