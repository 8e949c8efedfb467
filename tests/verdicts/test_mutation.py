"""A seeded slice of the mutation run, and proof that its oracle can tell right from wrong."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
CASES = Path(__file__).with_name("mutated")


def run(*arguments, code=None):
    start = ["-c", code] if code else ["mutation.py"]
    command = [sys.executable, *start, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT / "benchmarks", capture_output=True, text=True)


def test_a_slice_has_no_false_proof_and_no_false_alarm():
    done = run(CASES, "--count", 24)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "4 of 4 cases are used" in done.stdout
    assert int(re.search(r"(\d+)  failed, fault seen", done.stdout)[1]) >= 15


def test_a_verifier_that_proves_everything_is_caught():
    code = "import mutation as m; m.verdict_of = lambda _: {'verdict': 'PROVED', 'reason': None}"
    done = run(CASES / "row_mean.py", "--count", 4, code=f"{code}; exit(m.main())")
    assert done.returncode == 1 and "FALSE PROOF: row_mean.py" in done.stdout, done.stderr
