"""Applies `[policy]` to a result: each entry allows, warns of, or fails what it names."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from theformalera.results import Caution, Counterexample, Reason, Result

_WITNESS = "precision"
PRECISION = (
    _WITNESS,
    "low-precision-accumulator",
    "unshifted-exp",
    "literal-lost-in-cast",
    "tf32-dot",
)
_LITERAL = "the literal "


def accepts_witness(policy: Mapping[str, str]) -> bool:
    """Unless `precision` is set, a witness fails, and a mere suspicion is a warning."""
    return policy.get("precision", "fail") != "fail"


def warning_of(witness: Counterexample) -> Caution:
    return Caution(_WITNESS, witness.message, witness.line)


def _breaches(result: Result) -> dict[str, list[Caution]]:
    ranges = (
        f"{dim} to {result.domain[dim][0]}..{result.domain[dim][1]}" for dim in result.narrowed
    )
    narrowing = f"the domain narrows {', '.join(ranges)}"
    return {
        "domain_narrowing": [Caution("domain-narrowing", narrowing)] if result.narrowed else [],
        # Reading a literal as the constant that it rounds is always allowed.
        "approximations": [
            Caution("approximation", a) for a in result.approximations if not a.startswith(_LITERAL)
        ],
        "precision": [warning for warning in result.warnings if warning.code in PRECISION],
    }


def is_outright(premise: Result) -> bool:
    """Whether a claim holds of every call that it states, with nothing more inferred."""
    return premise.reason is None and not premise.inferred


def resting_on(result: Result, premises: Iterable[Result]) -> Result:
    """With what its premises read loosely. They have passed the same policy."""
    for premise in premises:
        loose = (w for w in premise.warnings if w.code == "approximation")
        result = replace(
            result,
            approximations=tuple(dict.fromkeys((*result.approximations, *premise.approximations))),
            warnings=tuple(dict.fromkeys((*result.warnings, *loose))),
        )
    return result


def enforce(result: Result, policy: Mapping[str, str]) -> Result:
    """Only a result that is otherwise PROVED can fail by policy."""
    warnings, broken = [w for w in result.warnings if w.code not in PRECISION], []
    for entry, found in _breaches(result).items():
        level = policy.get(entry, "warn")
        warnings += found if level != "allow" else []
        if found and level == "fail":
            line = f" (line {found[0].line})" if found[0].line else ""
            broken.append(f'{found[0].message}{line}, and [policy] {entry} = "fail"')
    result = replace(result, warnings=tuple(warnings))
    if broken and result.reason is None:
        return replace(result, reason=Reason.POLICY, message="; ".join(broken))
    return result
