"""Reads a record's function claim afresh."""

from __future__ import annotations

from pathlib import Path

from theformalera import catalog
from theformalera.claims.functions import signature
from theformalera.errors import AnnotationError
from theformalera.function_claim import FunctionClaim
from theformalera.project import importer, pairs
from theformalera.refute.reproduce.record import Call, Record


def _written(record: Record, file: Path) -> FunctionClaim:
    """The claim that is most like the recorded one."""
    claims = [a for a in importer.import_file(file).annotations if isinstance(a, FunctionClaim)]
    if not claims:
        raise AnnotationError("file", f"{file} makes no claim about a function")

    def likeness(claim: FunctionClaim) -> tuple[bool, bool]:
        return claim.name == record.kernel, claim.target == record.target

    alike = [claim for claim in claims if likeness(claim) == max(map(likeness, claims))]
    return alike[min(record.occurrence, len(alike) - 1)]


def read(record: Record, call: Call, file: Path) -> signature.Signature:
    importer.prepare([Path(folder) for folder in record.import_folders], record.guard_modules)
    if call.pair is not None:
        return signature.read(pairs.claims(Path(call.pair[0]), file, call.pair[1:])[0], None)
    claim, node = _written(record, file), None
    if isinstance(claim.reference, str):
        own = list(dict.fromkeys([*importer.import_file(file).specs, *importer.imported_specs()]))
        others = [s for path in record.spec_files for s in importer.import_file(Path(path)).specs]
        node = catalog.find(claim.reference, own, others)
    return signature.read(claim, node)
