"""The command, from a script with no claims to ranked findings."""

import json
import shutil
import subprocess
import sys
from importlib import resources
from pathlib import Path

import jsonschema
import pytest
from shell_support import is_running, spawn, write

from theformalera.tools.audit import recording
from theformalera.tools.audit.planning import Plan

SAMPLES = Path(__file__).with_name("samples")
SLOW_TESTS = """
import os, time, torch
from shop import dense

def test_spins():
    while True:
        pass

def test_overrides():
    library = torch.library.Library("aten", "IMPL")
    library.impl("neg", dense.copy_with_a_wrap, "CUDA")
    -torch.ones(2, 3, device="cuda")

def teardown_module():
    open("pid", "w").write(str(os.getpid()))
    time.sleep(600)
"""


def run(folder, *arguments):
    (folder / "report.json").unlink(missing_ok=True)
    process = spawn("audit", "-j1", "--json", "report.json", *arguments, cwd=folder)
    out, err = process.communicate(timeout=900)
    report = folder / "report.json"
    return (
        process.returncode,
        out + err,
        json.loads(report.read_text()) if report.exists() else None,
    )


def verdicts(report):
    return [(result["kernel"], result["reason"]) for result in report["results"]]


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit") / "a project"
    shutil.copytree(SAMPLES, folder)
    flags = "--write", "proofs", "--reproducers", "out"
    return folder, *run(folder, *flags, "--", sys.executable, "script.py")


def test_each_function_has_a_result_with_the_nearest_faults_first(audited):
    _, code, out, report = audited
    assert code == 1, out
    assert verdicts(report) == [
        ("shift_with_a_race", "RACE"),
        ("copy_with_a_wrap", "OVERFLOW"),
        ("twice_with_a_wrap", "OVERFLOW"),
        ("bias_with_no_mask", "OUT_OF_BOUNDS"),
        ("_scratch", "INCOMPLETE"),
        ("listed", "UNSUPPORTED"),
        ("scale", None),
        ("pick", None),
    ]
    assert "labels == -100 or 0 <= labels < V" in report["results"][-1]["inferred"]
    assert report["results"][-1]["file"] == "shop/tables.py"
    schema = resources.files("theformalera.emit") / "report.schema.json"
    jsonschema.validate(report, json.loads(schema.read_text()))


def test_a_line_is_one_finding_however_many_functions_reach_it(audited):
    folder, _, out, report = audited
    lines = (folder / "shop/dense.py").read_text().splitlines()
    found = [
        (lines[x["line"] - 1].partition("# ")[2], x["reach"], len(x["functions"]))
        for x in report["audit"]["findings"]
    ]
    assert found == [("races", "recorded", 1), ("wraps", "longer", 2), ("no mask", "any", 1)]
    assert out.count("FAILED") == 3 and "also in    twice_with_a_wrap" in out


def test_what_was_not_audited_is_said(audited):
    _, _, out, report = audited
    assert {kernel["name"] for kernel in report["audit"]["unreached"]} == {
        *("dequantise_kernel", "forgotten_kernel", "keep_kernel", "number_kernel", "last_kernel")
    }
    assert "its callers never read that" in out and "neither proved nor at fault (1)" in out
    assert "kernels that no call reached (5)" in out and "exited with status 5" in out


def test_a_reproducer_shows_its_fault(audited):
    folder, _, _, report = audited
    script = folder / report["audit"]["findings"][2]["reproducer"]
    shown = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert shown.returncode == 1 and "OUT_OF_BOUNDS" in shown.stdout, shown.stderr


def test_written_claims_verify_and_are_not_replaced(audited):
    folder, _, _, report = audited
    claims = folder / "proofs" / "audit_tables.py"
    assert '"labels == -100 or 0 <= labels < V"' in claims.read_text()
    process = spawn("verify", "-j1", claims, cwd=folder)
    assert "PROVED pick" in process.communicate(timeout=900)[0] and process.returncode == 0
    claims.write_text("edited")
    code, out, again = run(folder, "--resume", "--write", "proofs")
    assert claims.read_text() == "edited" and "--force replaces it" in out
    assert code == 1 and verdicts(again) == verdicts(report)
    assert all(result["cached"] for result in again["results"])


def test_an_edit_is_audited_afresh_on_a_cluster(audited, tmp_path):
    distributed = pytest.importorskip("distributed")
    source = audited[0] / "shop" / "dense.py"
    source.write_text(source.read_text().replace("(B + at)", "(B + at, at < n)"))
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **options) as local:
        flags = "--resume", "-k", "bias", "--scheduler", local.scheduler_address
        code, out, report = run(audited[0], *flags)
        (worker,) = local.workers.values()
        assert worker.state.executed_count == 1 and "on this machine" not in out
    assert code == 0 and verdicts(report) == [("bias_with_no_mask", None)], out


def test_a_slow_test_is_ended_and_a_hang_keeps_the_calls(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES / "shop", tmp_path / "shop")
    write(tmp_path, {"test_slow.py": SLOW_TESTS})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    # The clock stands still until the command hangs.
    clock = iter(range(0, 10**9, 100))
    hung = (tmp_path / "pid").exists
    monkeypatch.setattr(recording.time, "monotonic", lambda: next(clock) * hung())
    recording.record([sys.executable, "-m", "pytest"], tmp_path / "r", 0, 4, lambda: None)
    monkeypatch.undo()
    found = recording.read(tmp_path / "r")
    assert "stopped, after 20 s" in found.ending and found.interrupted == [
        "test_slow.py::test_spins"
    ]
    assert [x.calls[0].function.name for x in found.launches] == ["copy_with_a_wrap"]
    assert not is_running(int((tmp_path / "pid").read_text()))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--", "true"), "no launch was recorded; run a script"),
        (("--", "sh", "-c", "echo no luck; exit 4"), "status 4\nerror:   | no luck"),
        (("--", "absent.py"), "try `-- python absent.py`"),
        (("--resume",), "nothing has been recorded"),
        ((), "give a command"),
        (("--profile", "decode", "--resume"), "save its claims with --write"),
        (("--write", "file", "--", "true"), "expected a folder"),
    ],
)
def test_nothing_to_audit_is_a_usage_error(tmp_path, arguments, words):
    write(tmp_path, {"file": ""})
    code, out, _ = run(tmp_path, *arguments)
    assert code == 2 and words in out and "Traceback" not in out


def test_a_watch_audits_each_save_against_a_baseline(audited, tmp_path):
    shutil.copytree(SAMPLES / "shop", tmp_path / "shop")
    script = "import torch\nfrom shop import dense\ndense.shift_with_a_race(torch.ones(9))"
    write(tmp_path, {"script.py": script, "old.json": json.dumps(audited[3])})
    source, report = tmp_path / "shop/dense.py", tmp_path / "report.json"
    flags = "-j1", "--watch", "--baseline", "old.json", "--json", report
    with spawn("audit", *flags, "--", sys.executable, "script.py", cwd=tmp_path) as process:

        def next_report():
            assert any("watching" in line for line in process.stderr)
            found = json.loads(report.read_text())
            return verdicts(found), found["results"][0].get("in_baseline", False)

        try:
            assert next_report() == ([("shift_with_a_race", "RACE")], True)
            source.write_text(source.read_text().replace("X + at + 1", "X + at + 2"))
            assert next_report() == ([("shift_with_a_race", "OUT_OF_BOUNDS")], False)
        finally:
            process.terminate()


@pytest.mark.parametrize(("imported", "repeats"), [("outer", True), ("inner", False)])
def test_what_a_dependency_of_a_dependency_reads_is_not_volatile(tmp_path, imported, repeats):
    packages = {"outer.py": "import inner", "inner.py": "import os\nos.environ.copy()"}
    write(tmp_path / "site-packages", packages)
    script = f"""
import sys
from theformalera.project import reads
sys.path.append({str(tmp_path / "site-packages")!r})
reads.start()
with reads.importing_a_library():
    import {imported}
sys.exit(reads.can_repeat(reads.observed()))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == repeats


def test_once_leaves_each_kernel_one_caller(audited):
    recorded = recording.read(audited[0] / ".theformalera/audit/recording")
    every, once = ([k for k, *_ in Plan(recorded, 4, once).chains] for once in (False, True))
    assert sorted(once) == sorted({*every}) and len(once) < len(every)
