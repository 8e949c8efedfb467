import json
import os
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
from shell_support import write

from theformalera.emit.junit import render_junit
from theformalera.emit.report import Report, exit_code, normalise, render_json
from theformalera.emit.reproducers import write_reproducers
from theformalera.emit.sarif import render_sarif
from theformalera.emit.terminal import Terminal
from theformalera.emit.wording import MEANINGS
from theformalera.project.problems import Problem
from theformalera.results import Caution, Counterexample, Reason, Result
from theformalera.run.baseline import read_baseline

SAMPLE = Path(__file__).parents[1] / "formats" / "report-1.json"
SCHEMA = json.loads(files("theformalera.emit").joinpath("report.schema.json").read_text())
HOSTILE = '<script>"x"</script> & [bold]{0}\x1b[2J\x00'
FILE = "my kernels/k.py"
FOUND = Counterexample(
    Reason.MISMATCH, "y is wrong", {"T": 2}, {"BLOCK": 16}, (1, 0), FILE, 3, "y", (1, 5), 0.5,
    float("nan"), "print('shown')",
)  # fmt: skip
PROVED = Result(
    "add", FILE, 1, "a@1:add", None,
    assumptions=("T % 2 == 0",), inferred=("stride <= 99",), approximations=("0.693 is ln 2",),
    domain={"T": (1, 64)}, narrowed=("T",), variants=({"BLOCK": 16},),
    bindings={"BLOCK": {"value": 16, "origin": "name contains BLOCK", "guess": True}},
    warnings=(Caution("tf32-dot", "the dot runs as TF32", 3),),
)  # fmt: skip
FAILED = replace(
    PROVED, target="a@1:sub", reason=Reason.MISMATCH, message=HOSTILE, counterexample=FOUND
)
UNKNOWN = Result("slow", FILE, 2, "a@1:add", Reason.TIMEOUT, "no answer")
ERROR = Result("broken", "broken.py", 1, "", Reason.IMPORT, "no module")


@pytest.fixture
def report(tmp_path):
    write(tmp_path, {FILE: "# annotation\ndef add(X):\n    store(X)  # <b>\n"})
    rule = Problem("warning", "toolchain.triton", "no rules", "engine-version-known")
    return Report([PROVED, FAILED, UNKNOWN, ERROR], rule_problems=[rule], root=tmp_path)


def test_exit_codes_rank_failed_then_error_then_unknown():
    results = [FAILED, ERROR, UNKNOWN, PROVED]
    assert [exit_code(results[n:]) for n in range(4)] == [1, 2, 3, 0]


def test_the_json_report_keeps_its_first_format(report):
    written, sample = json.loads(render_json(report)), json.loads(SAMPLE.read_text())
    jsonschema.validate(written, SCHEMA)
    jsonschema.validate(sample, SCHEMA)
    for result in written["results"]:
        for key in ("obligations", "rejected", "scope", "minus_inf", "launches", "rests_on", "gpu"):
            del result[key]
    assert {**written, "tool": sample["tool"]} == sample
    assert read_baseline(SAMPLE, Path()).tolerated(report.results, {}) == {1, 2, 3}


@pytest.mark.parametrize("reason", Reason)
def test_the_schema_pairs_each_reason_with_its_verdict(reason):
    written = json.loads(render_json(Report([replace(UNKNOWN, reason=reason)])))
    jsonschema.validate(written, SCHEMA)
    written["results"][0]["verdict"] = "PROVED"
    assert not jsonschema.Draft202012Validator(SCHEMA).is_valid(written)
    assert reason in MEANINGS


def test_only_what_got_no_worse_is_tolerated():
    def excused(*results):
        return read_baseline(SAMPLE, Path()).tolerated(results, {})

    assert excused(replace(FAILED, reason=Reason.INCOMPLETE)) == {0}
    assert excused(FAILED, FAILED) == {0}
    assert not excused(replace(UNKNOWN, reason=Reason.RACE))
    assert not excused(replace(PROVED, reason=Reason.TIMEOUT))
    assert not excused(replace(FAILED, reason=Reason.ANNOTATION))


def test_the_terminal_shows_all_that_matters_as_text(report, capsys):
    terminal = Terminal(report.root, verbose=True)
    for result in report.results:
        terminal.show(result)
    terminal.conclude(report, 1)
    out = capsys.readouterr().out
    assert "\x1b" not in out and "[bold]{0}\\x1b" in out
    for words in ("store(X)", "BLOCK = 16", "a guess", "stride <= 99", "ln 2", "tf32-dot", "T=2"):
        assert words in out


def test_junit_counts_everything_but_a_proof_against_the_run(report):
    suite = ElementTree.fromstring(render_junit(replace(report, tolerated={2})).encode())[0]
    assert [case[0].tag for case in suite] == ["system-out", "failure", "skipped", "error"]
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["4", "1", "1"]
    assert '<script>"x"</script>' in suite[1][0].get("message")
    assert ElementTree.fromstring(render_junit(report).encode()).get("failures") == "2"


def test_sarif_points_at_the_faulty_line(report):
    (run,) = json.loads(render_sarif(report))["runs"]
    findings = {finding["ruleId"]: finding for finding in run["results"]}
    assert set(findings) == {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert [findings[rule]["level"] for rule in ("MISMATCH", "TIMEOUT")] == ["error", "warning"]
    assert findings["MISMATCH"]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20kernels/k.py", "uriBaseId": "SRCROOT"},
        "region": {"startLine": 3},
    }


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason="SARIF_SCHEMA names no schema file")
def test_sarif_is_valid(report):
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_text())
    for variant in (report, replace(report, tolerated={1}), Report()):
        jsonschema.validate(json.loads(render_sarif(variant)), schema)


def test_reproducers_do_not_overwrite_each_other(tmp_path):
    written = write_reproducers([FAILED, PROVED, FAILED], tmp_path / "new", tmp_path)
    assert list(written) == [0, 2] and len(set(written.values())) == 2
    assert Path(written[2]).read_text() == FOUND.script


def test_paths_in_a_result_become_relative(tmp_path):
    full = f"{tmp_path}/{FILE}"
    found = replace(FOUND, file=full, script=full)
    result = normalise(replace(FAILED, message=f"at ({full}:3)", counterexample=found), tmp_path)
    assert result.message == f"at ({FILE}:3)"
    assert (result.counterexample.file, result.counterexample.script) == (FILE, full)
