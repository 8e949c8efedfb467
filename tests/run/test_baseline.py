"""A baseline excuses the faults that it holds, and no others."""

import json
from pathlib import Path

import pytest
from shell_support import HEAD, kernel

from theformalera.project.problems import Problem
from theformalera.run.baseline import read_baseline

WRONG, STRAY = {"value": "x - h"}, {"mask": "offs <= n + BLOCK", "block": "2048"}
EDITS = {
    "another reason": (WRONG, STRAY),
    "another wrong value": (WRONG, {"value": "x * h"}),
    "a fault behind the old one": (STRAY, STRAY | WRONG),
    "another mistake in the annotation": ({"extra": "assume=['no']"}, {"extra": "assume=['T +']"}),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_new_fault_is_not_excused(verify, edit):
    before, after = (HEAD + kernel(**changes) for changes in EDITS[edit])
    code = verify({"k.py": before}, "k.py", "--json", "old.json").code
    assert verify({"k.py": "# moved\n\n" + before}, "k.py", "--baseline", "old.json").code == 0
    assert verify({"k.py": after}, "k.py", "--baseline", "old.json").code == code != 0


def test_a_baseline_with_no_fingerprint_goes_by_the_counterexample(verify):
    report = verify({"k.py": HEAD + kernel(**WRONG)}, "k.py").report
    del report["results"][0]["fingerprint"]
    assert verify({"old.json": json.dumps(report)}, "k.py", "--baseline", "old.json").code == 0
    assert verify({"k.py": HEAD + kernel(value="x")}, "k.py", "--baseline", "old.json").code == 1


def test_a_problem_excuses_only_one_like_itself():
    old = {"severity": "error", "path": "k", "message": "tl.a is missing (k.py:3)", "rule": "r"}
    report = {"schema_version": 1, "results": [], "problems": {"rule": [old]}}
    Path("old.json").write_text(json.dumps(report))
    texts = "tl.b is missing (k.py:3)", "tl.a is missing (k.py:5)", "tl.a is missing (k.py:9)"
    now = [Problem(**{**old, "message": text}) for text in texts]
    assert read_baseline(Path("old.json"), Path()).known(now) == {now[1]}
