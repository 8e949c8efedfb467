"""A witness names where the value was lost, and honest rounding has none."""

from pathlib import Path

import pytest
from refute_support import SAMPLES, claims

from theformalera.core.outcome import Gap, Outcome
from theformalera.refute.precision.search import witness
from theformalera.results import Reason, Settings
from theformalera.run.decision import verify

FILE = SAMPLES / "imprecise.py"
LOSSES = {
    "overflows": ("overflows fp32", "subtract the maximum"),
    "underflows": ("underflows to 0 in fp32", "the true maximum"),
    "loses_a_literal": ("the literal 1e-08 underflows to 0 in bf16", "six decimal places"),
    "cancels": ("cancels in fp32", "subtract first"),
    "stalls": ("rounds to 1 in fp16", "accumulate in tl.float32"),
    "rounds_an_id": ("in fp32", "an integer type"),
    "weights": ("exp(", "maximum"),
}
HONEST = (
    "overflows_with_the_output",
    "cancels_as_the_spec_does",
    "overflows_as_the_spec_does",
    "breaks_a_tie_otherwise",
    "has_a_finite_mask",
)


def claim(kernel):
    return next(found for name, found in claims(FILE).items() if name.split("+")[0] == kernel)


def verified(kernel, **policy):
    annotation, variant = claim(kernel)
    return verify(annotation, annotation.target, variant.node, Settings(policy=policy))


@pytest.mark.parametrize("kernel", LOSSES)
def test_it_names_the_operation_its_line_and_the_fix(kernel):
    result = verified(kernel)
    found, (loss, fix) = result.counterexample, LOSSES[kernel]
    assert (result.reason, result.obligations["range"]) == (Reason.PRECISION, "failed")
    assert loss in result.message and fix in result.message
    assert Path(found.file).read_text().splitlines()[found.line - 1].endswith("# here")
    assert f"(line {found.line})" in result.message


@pytest.mark.parametrize("kernel", HONEST)
def test_the_strongest_search_finds_nothing_in_honest_rounding(kernel):
    gaps = (Gap(Reason.PRECISION, "", None),)
    assert witness({claim(kernel)[1]: Outcome(gaps)}, Settings()) is None


def test_a_fault_over_the_reals_is_not_blamed_on_rounding():
    gaps = (Gap(Reason.MISMATCH, "", None),)
    found = witness({claim("wrong_over_the_reals")[1]: Outcome(gaps)}, Settings())
    assert found.fault.reason is Reason.MISMATCH


def test_a_hazard_without_a_witness_is_searched():
    result = verified("overflows_as_the_spec_does")
    assert (result.reason, result.obligations["range"]) == (None, "searched")


@pytest.mark.parametrize(
    ("level", "reason", "warned"),
    [("fail", Reason.PRECISION, False), ("warn", None, True), ("allow", None, False)],
)
def test_the_policy_can_accept_a_witness(level, reason, warned):
    result = verified("cancels", precision=level)
    assert (result.reason, result.obligations["range"]) == (reason, "failed")
    assert [warning.code for warning in result.warnings] == ["precision"] * warned


def test_no_policy_accepts_a_wrong_integer():
    assert verified("rounds_an_id", precision="allow").reason is Reason.PRECISION
