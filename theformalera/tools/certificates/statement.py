"""The certificate's format: building one, and reading one back."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from theformalera.emit.report import plain
from theformalera.project.files import Project
from theformalera.results import Result
from theformalera.tools.certificates.jobs import Stated
from theformalera.tools.certificates.sources import Source
from theformalera.versions import tool_versions

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:theformalera:certificate:v2"
FORMAT_VERSION = 2
FINGERPRINT_VERSION = 2
"""Fingerprints of two versions cannot be compared. A certificate that names none has the first."""
Json = dict[str, Any]

CLAIM = (
    "For every shape in its domain, every stride and table that its layouts allow, every finite "
    "input that its spec admits and each listed variant, and given its assumptions and inferred "
    "bounds, a launch of each kernel is legal, stays in bounds, has no harmful integer overflow or "
    "race, and leaves the spec's value, over the real numbers, in every output element. An "
    "integer that passes through a float comes back as it would over the reals. Where `range` is "
    "proved, and each float input is 0 or between 2^-30 and 2^14 in size, no overflow or NaN "
    "spoils an output that its type can hold. Where it is searched, that was not proved, and a "
    "search in the kernel's own types found no wrong output. Where it is failed, the search found "
    "one, and the policy accepts it."
)
TRUSTS = (
    "Each spec says what is meant.",
    "Launches meet the grid, bindings, layouts, domain, assumptions and inferred bounds that are "
    "listed. The generated guards check these.",
    "The size of rounding errors is searched, and not proved.",
    "The compiler keeps the order of float operations, though it may fuse a product with a sum, "
    "and library functions are as accurate as the manual states.",
    "Triton's front end, which gives the IR, and all that lies below that IR: the rest of the "
    "compiler, the driver and the GPU.",
    "TheFormalEra's readings of Triton's IR and of PyTorch's operations, and its proof rules.",
    "Z3's answers that a query has no solution. `theformalera certify --recheck` has cvc5 confirm "
    "them.",
)
FUNCTION_CLAIM = (
    "For every call that its arguments, domain, conditions and inferred bounds admit, and that it "
    "does not turn away itself, each function makes only such launches and does not crash. It "
    "returns what its reference returns, over the real numbers, leaves its inputs as the reference "
    "does, and gives the listed gradients. One whose target is `safe` has no reference, and "
    "returns no garbage."
)
COMPOSED_CLAIM = (
    "The claims listed under a function's calls are part of its fingerprint, and its proof rests "
    "on none of them that is not proved. Where `range` is unknown, it was proved or searched for "
    "each of those claims alone."
)
FUNCTION_TRUSTS = (
    "Each function's reference says what is meant.",
    "Calls have the listed arguments, with strides that nest and no two inputs that overlap. The "
    "generated guards check these.",
    "TheFormalEra's trace of each function's Python, which is compared with a plain run on each "
    "route, and torch's autograd.",
)
PROVED_KEYS = {"verdict": str, "obligations": dict, "variants": list, "inferred": list}
PROVED_KEYS |= {"approximations": list, "warnings": list}
"""What an entry holds that only a proof can tell."""
_ENTRY = {"kernel": str, "file": str, "target": str, "fingerprint_parts": dict, **PROVED_KEYS}
_ENTRIES = {1: {key: kind for key, kind in _ENTRY.items() if key != "obligations"}, 2: _ENTRY}
"""What an entry must hold, in each format that can be read."""
_PREDICATE = {"scope": dict, "tool": dict, "settings": dict, "results": list, "digest": dict}


class Damaged(Exception):
    """A file is not a certificate that this version can read."""


def proved_part(result: Result) -> Json:
    return {key: plain(getattr(result, key)) for key in PROVED_KEYS}


def build(
    project: Project, paths: Sequence[str], claims: Iterable[tuple[Stated, Mapping[str, Any]]]
) -> Json:
    """`paths` are those that the command was given, and each claim comes with its proved part."""
    sources: dict[str, Source] = {}
    results = []
    for stated, proved in claims:
        sources |= stated.sources
        results.append({**stated.entry, **proved})
    versions = tool_versions()
    predicate: Json = {
        "format_version": FORMAT_VERSION,
        "fingerprint_version": FINGERPRINT_VERSION,
        "tool": {name: versions[name] for name in ("version", "triton", "z3")},
        "scope": {"paths": list(paths), "profile": project.profile and project.profile.name},
        "settings": {
            "masked_load": project.config.masked_load,
            "policy": dict(sorted(project.config.policy.items())),
        },
        "claim": CLAIM,
        "trusts": list(TRUSTS),
        "results": results,
    }
    if any("function" in result for result in results):
        predicate |= {"claim": f"{CLAIM} {FUNCTION_CLAIM}", "trusts": [*TRUSTS, *FUNCTION_TRUSTS]}
    if any("calls" in result.get("function", ()) for result in results):
        predicate["claim"] += f" {COMPOSED_CLAIM}"
    if project.given_gpus:
        predicate["scope"]["gpus"] = list(project.given_gpus)
    statement = {
        "_type": STATEMENT_TYPE,
        "subject": [{"name": n, "digest": {"sha256": sources[n].sha256}} for n in sorted(sources)],
        "predicateType": PREDICATE_TYPE,
        "predicate": predicate,
    }
    predicate["digest"] = digest_of(statement)
    return statement


def digest_of(statement: Json) -> Json:
    """A digest of all but the digest itself, whatever the file's spacing or order of keys."""
    predicate = {key: value for key, value in statement["predicate"].items() if key != "digest"}
    text = json.dumps({**statement, "predicate": predicate}, sort_keys=True, separators=(",", ":"))
    return {"sha256": hashlib.sha256(text.encode()).hexdigest()}


def dumps(document: Json) -> str:
    return json.dumps(document, indent=2) + "\n"


def loads(data: bytes) -> Json:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise Damaged(f"it is not JSON ({error})") from None
    if not isinstance(document, dict):
        raise Damaged("it is not a JSON object")
    return document


def _require(value: Any, keys: Mapping[str, type], path: str) -> None:
    for key, kind in keys.items():
        if not isinstance(value, dict) or not isinstance(value.get(key), kind):
            raise Damaged(f"{path}{key} is missing or of the wrong type")


def validate(statement: Json) -> Json:
    """Check the parts that are read before the statement is compared with the tree."""
    if statement.get("_type") != STATEMENT_TYPE:
        raise Damaged("it is not an in-toto Statement")
    _require(statement, {"subject": list, "predicateType": str, "predicate": dict}, "")
    predicate = statement["predicate"]
    if not statement["predicateType"].startswith(PREDICATE_TYPE.removesuffix(str(FORMAT_VERSION))):
        raise Damaged("its predicate is not TheFormalEra's")
    version = predicate.get("format_version")
    if type(version) is not int or version not in _ENTRIES:
        known = f"this release reads 1 to {FORMAT_VERSION}"
        raise Damaged(f"its format_version is {repr(version)[:40]}, and {known}")
    _require(predicate, _PREDICATE, "predicate.")
    _require(predicate["scope"], {"paths": list}, "predicate.scope.")
    scope = [*predicate["scope"]["paths"], predicate["scope"].get("profile") or ""]
    gpus = predicate["scope"].get("gpus", [])
    scope += gpus if isinstance(gpus, list) else [None]
    if not all(isinstance(item, str) and "\0" not in item for item in scope):
        raise Damaged("predicate.scope holds something other than text")
    for n, subject in enumerate(statement["subject"]):
        _require(subject, {"name": str, "digest": dict}, f"subject[{n}].")
    for n, entry in enumerate(predicate["results"]):
        _require(entry, _ENTRIES[version], f"predicate.results[{n}].")
    return statement
