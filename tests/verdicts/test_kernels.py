"""Verifies every file under tests/kernels/ that opens with the answer that it should get.

A line `# gap: KERNEL: why` lets that one kernel end UNKNOWN. None may get the opposite verdict.
A line `# imprecise: KERNEL: why` says that it is right only over the reals, and has a witness.
"""

import json
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.version import Version

ROOT = Path(__file__).parents[1] / "kernels"
CASES = sorted(path for path in ROOT.glob("*/*.py") if path.read_text().startswith("# expect:"))
if Version(version("triton")) >= Version("3.9"):
    CASES = [path for path in CASES if path.parent.name != "before_3_9"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    command = [sys.executable, "-m", "theformalera", "verify", *CASES, "--no-cache", "--json", "-"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    found = {}
    for result in json.loads(run.stdout)["results"]:
        found.setdefault((folder / result["file"]).resolve(), []).append(result)
    return found


@pytest.mark.parametrize("case", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_verdict(case, results):
    text = case.read_text()
    verdict, *rest = re.match(r"# expect: (.*)", text)[1].split()
    reasons = {reason for word in rest if "=" not in word for reason in word.split("|")}
    warnings = {word.removeprefix("warn=") for word in rest if "=" in word}
    assert results[case.resolve()]
    for result in results[case.resolve()]:
        has_gap = f"\n# gap: {result['kernel']}: " in text
        if f"\n# imprecise: {result['kernel']}: " in text:
            assert result["reason"] == "PRECISION", result["message"]
            assert has_gap or result["obligations"]["values"] == "proved"
            continue
        if result["verdict"] == "UNKNOWN" and has_gap:
            continue
        assert result["verdict"] == verdict, f"{result['kernel']}: {result['message']}"
        assert not reasons or result["reason"] in reasons, result["message"]
        if verdict == "PROVED":
            codes = {warning["code"] for warning in result["warnings"]}
            assert codes - {"approximation", "domain-narrowing"} == warnings, result["kernel"]
        elif verdict == "FAILED" and result["reason"] not in ("VACUOUS", "COMPILE"):
            assert result["counterexample"]["line"] > 0
