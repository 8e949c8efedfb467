"""What the pool asks its processes to do: warm up, import one file, and run one job."""

from __future__ import annotations

import gc
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from theformalera import syntax
from theformalera.annotation import Annotation
from theformalera.catalog import flows_of
from theformalera.core import hardware
from theformalera.emit.wording import VACUOUS
from theformalera.errors import AnnotationError, CompileError, Unsupported
from theformalera.function_claim import FunctionClaim
from theformalera.project import importer, reads
from theformalera.project.claims import ClaimId, Failure, Listing
from theformalera.project.files import Pair, Project, neighbours, source_folders
from theformalera.project.skipped import Skipped, skipped_annotations
from theformalera.project.subject import OutsideProfile, Subject
from theformalera.results import Reason
from theformalera.run.limits import deep_stack, limit_memory
from theformalera.run.process import DEBUG
from theformalera.spec import Spec

T = TypeVar("T")

_pairs: list[tuple[Annotation, Any]] = []
_skipped: list[Skipped] = []
"""The file's claims after those of `_pairs`."""
_own: list[Spec] = []


def warm(modules: Sequence[str]) -> None:
    """Import what every worker needs, so that each inherits it."""
    # The collector would scan the growing heap many times over, and later dirty its shared pages.
    gc.disable()
    warnings.simplefilter("default" if DEBUG else "ignore")
    from triton import knobs

    # A knob that is set outranks the variable, which many kernel files set for their own tests.
    knobs.runtime.interpret = False
    os.environ.pop("TRITON_INTERPRET", None)
    for name in modules:
        try:
            import_module(name)
        except Exception:
            # The job that needs the module meets this error again, and reports it.
            if DEBUG:
                traceback.print_exc()
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
    gc.enable()


def settle() -> None:
    """Make a copy of a caller's process fit to prove in."""
    import torch

    torch.set_num_threads(1)  # Its thread pool has not survived the fork.
    warm(())


def load(path: Path, project: Project) -> Listing:
    """Import one file into this process, on the project's first GPU, and list what it has."""
    from theformalera.claims.annotated.resolve import kernel_name
    from theformalera.run import checkout

    hardware.select(project.gpus[0])
    checkout.set_checkout(project.root)
    limit_memory(project.config.memory_gb)
    folders = [project.root / entry for entry in project.config.specs]
    importer.prepare([project.root], project.guard_modules)
    sys.path.extend(str(folder) for folder in folders if folder.is_dir())
    reads.start()
    sys.path[1:1] = map(str, source_folders(path, project.root))
    try:
        declared = (
            importer.import_file(path) if project.pair is None else _paired(path, project.pair)
        )
    except AnnotationError as error:
        failure = Failure(Reason.ANNOTATION, str(error), importer.explain(error, path)[1])
        return Listing(path, failure=failure, reads=reads.observed())
    except BaseException as error:
        if DEBUG:
            traceback.print_exc()
        failure = Failure(Reason.IMPORT, *importer.explain(error, path))
        return Listing(path, failure=failure, reads=reads.observed())
    names = tuple(str(spec.name) for spec in declared.specs)
    imported = [spec for spec in importer.imported_specs() if str(spec.name) not in names]
    _own[:] = [*declared.specs, *imported]
    ordered = sorted(declared.annotations, key=lambda annotation: _line(annotation, path))
    _pairs[:] = [(annotation, target) for annotation in ordered for target in annotation.targets]
    if any(isinstance(annotation, FunctionClaim) for annotation in ordered):
        for name in ("decision", "fingerprint"):  # once, rather than for each claim
            import_module(f"theformalera.run.functions.{name}")
    claims = tuple(
        ClaimId(
            path,
            n,
            kernel_name(made),
            project.show(path),
            _line(made, path),
            str(target),
            getattr(made, "extent", None),
            isinstance(made, FunctionClaim),
        )
        for n, (made, target) in enumerate(_pairs)
    )
    if declared.module is not None:
        _skipped[:] = skipped_annotations(declared.module, neighbours(path, project))
    claims += tuple(
        ClaimId(path, n, skipped.kernel, project.show(path), skipped.line, skipped.target)
        for n, skipped in enumerate(_skipped, len(_pairs))
    )
    claims = tuple(replace(claim, gpu=project.gpus[0]) for claim in claims)
    if len(claims) > 1:
        _parse_ahead()
    imported_names = tuple(str(spec.name) for spec in imported)
    return Listing(
        path, claims, names, imported_names, reads=reads.observed(), flows=flows_of(_own)
    )


def _parse_ahead() -> None:
    """Otherwise each worker would, and a kernel would cost more the longer its file."""
    from theformalera.claims.annotated.callsites import sites_in

    for source in importer.longest_sources():
        with suppress(SyntaxError, ValueError, RecursionError):
            syntax.parse(source)
            sites_in(source)
    gc.freeze()


def _paired(candidate: Path, pair: Pair) -> importer.Declared:
    from theformalera.project import pairs

    return importer.Declared(list(pairs.claims(pair.reference, candidate, pair.scopes)))


def _line(annotation: Annotation, path: Path) -> int:
    """The annotation's line, or the first if a helper in another file made it for this one."""
    here = os.path.realpath(annotation.place.file) == os.path.realpath(path)
    return annotation.place.line if here else 1


def work(
    job: Callable[[Subject], T],
    claim: ClaimId,
    project: Project,
    spec_files: Sequence[Path],
    unrelated: Sequence[Path],
) -> T | Failure:
    """Run a job on one claim of the file that `load` imported."""
    if claim.index >= len(_pairs):
        return Failure(Reason.ANNOTATION, _skipped[claim.index - len(_pairs)].message)
    annotation, target = _pairs[claim.index]
    subject = Subject(claim, project, annotation, target, _own, spec_files, unrelated)
    return attempt(job, subject if claim.recorded is None else subject.of_premise(claim))


@deep_stack()
def attempt(job: Callable[[Subject], T], subject: Subject) -> T | Failure:
    project = subject.project
    limit_memory(project.config.memory_gb)
    try:
        return job(subject)
    except AnnotationError as error:
        return Failure(Reason.ANNOTATION, project.shorten(str(error)), field=error.field)
    except Unsupported as error:
        return Failure(Reason.UNSUPPORTED, project.shorten(str(error)))
    except CompileError as error:
        return Failure(Reason.COMPILE, project.shorten(str(error)))
    except OutsideProfile:
        return Failure(Reason.VACUOUS, VACUOUS)
