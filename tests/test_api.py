"""`tfe.verify`."""

import json
import runpy
from dataclasses import fields

import pytest
from shell_support import GOOD, HEAD, WRONG, kernel, spawn, spec, write

import theformalera as tfe


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"ks/good.py": GOOD, "ks/wrong.py": WRONG})


def test_a_folder_gives_what_the_json_report_has():
    results = tfe.verify("ks")
    saved = json.loads(spawn("verify", "ks", "--json", "-").communicate()[0])["results"]
    assert [result.verdict for result in results] == ["PROVED", "FAILED"]
    for result, row in zip(results, saved, strict=True):
        assert {field.name for field in fields(result)} <= row.keys()
        for key in ("kernel", "file", "line", "target", "verdict", "reason", "obligations"):
            assert getattr(result, key) == row[key]
    assert results[1].counterexample.line == saved[1]["counterexample"]["line"]


def test_live_kernels_are_proved_against_the_spec_beside_them(tmp_path):
    own = "acme/api@1.0:add"
    source = HEAD + spec("acme/api@1.0") + kernel(target=own) + kernel("sub", own, value="x - h")
    write(tmp_path, {"live.py": source})
    made = runpy.run_path("live.py")
    results = tfe.verify([made["add"], made["sub"]])
    assert [(r.kernel, r.reason) for r in results] == [("add", None), ("sub", "MISMATCH")]
    assert [r.kernel for r in tfe.verify(made["add"], made["sub"], select="sub")] == ["sub"]
    assert tfe.verify(made["add"], timeout=1e-4)[0].reason == "TIMEOUT"


@pytest.mark.parametrize(
    ("given", "options", "words"),
    [
        (print, {}, "has no annotation"),
        ("missing.py", {}, "missing.py"),
        ("ks", {"timeout": 0}, "timeout"),
        ("ks", {"jobs": 0}, "jobs"),
    ],
)
def test_a_mistake_is_named(given, options, words):
    with pytest.raises(tfe.UsageError, match=words):
        tfe.verify(given, **options)
