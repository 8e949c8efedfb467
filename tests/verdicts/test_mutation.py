"""A seeded slice of the mutation run, and proof that its oracle can tell right from wrong."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CASES = Path(__file__).with_name("mutated")
FUNCTIONS = ROOT / "cases/functions"


def run(*arguments, code=None):
    start = ["-c", code] if code else ["mutation.py"]
    command = [sys.executable, *start, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT / "benchmarks", capture_output=True, text=True)


def test_a_slice_has_no_false_proof_and_no_false_alarm():
    done = run(CASES, "--count", 24)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "4 of 4 cases are used" in done.stdout
    assert int(re.search(r"(\d+)  failed, fault seen", done.stdout)[1]) >= 15


def test_the_oracle_sees_lost_precision_in_the_kernels_own_types():
    done = run(CASES / "row_mean.py", "--kinds", "narrow", "--count", 3)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"PRECISION: ([1-9]), seen: \1\n", done.stdout)


def test_a_slice_of_launchers_has_no_false_proof_and_no_false_alarm():
    done = run(FUNCTIONS / "blend_stride_order.py", FUNCTIONS / "grad_silu.py", "--count", 8)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"(\d+)  failed, fault seen", done.stdout)[1]) >= 4


@pytest.mark.parametrize(
    ("case", "kinds"),
    [
        (CASES / "row_mean.py", ["operator", "mask"]),
        (CASES / "softmax_online.py", ["shift"]),
        (FUNCTIONS / "blend_stride_order.py", ["stride"]),
    ],
    ids=["kernel", "shift", "launcher"],
)
def test_a_verifier_that_proves_everything_is_caught(case, kinds):
    code = "import mutation as m; m.verdict_of = lambda _: {'verdict': 'PROVED', 'reason': None}"
    done = run(case, "--kinds", *kinds, "--count", 4, code=f"{code}; exit(m.main())")
    assert done.returncode == 1 and f"FALSE PROOF: {case.name}" in done.stdout, done.stderr
