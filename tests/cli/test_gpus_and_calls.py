"""`--gpu`, and claims that rest on claims, as the commands show them."""

import json
import runpy
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from function_support import HEAD, KERNEL, OPTIONS, claimed, function
from shell_support import write

from theformalera import cli
from theformalera.cli import session

BRANCHED = function(factor="2.0 if torch.version.hip is None else 3.0")
WARP = "torch.cuda.get_device_properties(0).warp_size"
CALLER = f"""
import parts
import theformalera as tfe


@tfe.matches(lambda x: 4 * x, {OPTIONS})
def twice(x):
    return parts.double(parts.double(x))
"""
PROJECT = {"parts.py": claimed(), "whole.py": CALLER}


@pytest.fixture
def run(pool_for, monkeypatch, capsys):
    monkeypatch.setattr(session, "Pool", lambda *given: nullcontext(pool_for(*given)))
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["theformalera", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, "".join(capsys.readouterr())

    return command


def test_each_gpu_has_its_own_result_cache_entry_and_reproducer(verify):
    files = {"k.py": HEAD + KERNEL + BRANCHED}
    assert verify(files, "k.py").column("gpu") == ["sm90"]
    both = verify({}, "k.py", "--gpu", "sm90,gfx942", "--reproducers", "out")
    assert (both.column("gpu"), both.column("verdict")) == (
        ["sm90", "gfx942"],
        ["PROVED", "FAILED"],
    )
    assert both.column("cached") == [True, False]
    assert "on sm90" in both.out and "on gfx942" in both.out
    (script,) = Path("out").iterdir()
    assert subprocess.run([sys.executable, script], capture_output=True).returncode == 1


def test_the_config_lists_gpus_and_a_file_is_imported_on_each(verify):
    source = HEAD + f"FACTOR = {WARP} / 16\n" + KERNEL + function(factor="FACTOR")
    config = '[project]\nkernels = ["k.py"]\n[verify]\ngpus = ["sm80", "gfx942"]\n'
    found = verify({"k.py": source, "theformalera.toml": config})
    assert found.column("verdict") == ["PROVED", "FAILED"]
    assert verify({}, "--gpu", "sm100").column("gpu") == ["sm100"]


def test_an_unknown_gpu_is_named(verify):
    given = verify({"k.py": claimed()}, "k.py", "--gpu", "h100")
    assert given.code == 2 and "'h100'" in given.err and "sm80, sm90, sm100, gfx942" in given.err
    listed = verify({"theformalera.toml": '[verify]\ngpus = "sm80"\n'}, "k.py")
    assert listed.code == 2 and "verify.gpus: expected a list" in listed.err


def test_a_guard_refuses_a_gpu_that_has_no_proof(run, tmp_path, monkeypatch):
    write(tmp_path, {"k.py": HEAD + KERNEL + BRANCHED})
    assert run("guards", "k.py", "--emit", "g.py", "--gpu", "sm80,sm90,gfx942")[0] == 1
    double, x = runpy.run_path("k.py")["double"], torch.empty(8)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)

    def refusal(major, hip=None):
        guards = runpy.run_path("g.py")
        found = SimpleNamespace(major=major, minor=0, gcnArchName="gfx942:sramecc+:xnack-")
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: found)
        monkeypatch.setattr(torch.version, "hip", hip)
        try:
            guards["require_proved"](double, x)
        except guards["AssumptionViolated"] as error:
            return str(error)

    assert refusal(8) is refusal(9) is None
    assert "(sm80, sm90): got gpu = 'sm100'" in refusal(10)
    assert "gfx942" in refusal(9, hip="7.0")


def test_a_caller_is_proved_only_while_its_callee_is(verify):
    first = verify(PROJECT, "whole.py")
    assert first.column("rests_on") == [["double for <lambda> (parts.py)"]]
    assert "rests on   double" in first.out
    assert verify({}, "parts.py", "whole.py").column("cached") == [True, True]
    # Only the kernel changes, and only for long inputs.
    broken = claimed().replace("* factor,", "* tl.where(offs < 4000, factor, 0.0),")
    assert verify({"parts.py": broken}, "whole.py").column("reason") == ["MISMATCH"]


def test_a_callee_is_proved_as_the_callers_file_has_it(verify):
    parts = HEAD + "FACTOR = 2.0\n" + KERNEL + function(factor="FACTOR")
    whole = CALLER.replace("import parts\n", "import parts\nparts.FACTOR = 3.0\n")
    found = verify({"parts.py": parts, "whole.py": whole}, "parts.py", "whole.py", "--no-cache")
    assert found.column("verdict") == ["PROVED", "FAILED"]


def test_a_certificate_names_the_gpus_and_covers_the_calls(run, tmp_path):
    write(tmp_path, PROJECT)
    assert run("certify", "whole.py", "--gpu", "sm80", "--out", "c")[0] == 0
    document = json.loads(Path("c/certificate.json").read_text())
    (entry,) = document["predicate"]["results"]
    assert (entry["gpu"], [*entry["function"]["calls"]]) == (
        "sm80",
        ["double for <lambda> (parts.py)"],
    )
    assert "parts.py" in [subject["name"] for subject in document["subject"]]
    assert run("certify", "--check", "c")[0] == 0
    write(tmp_path, {"parts.py": claimed().replace("128", "256")})
    code, said = run("certify", "--check", "c")
    assert code == 1 and "a claim that it rests on" in said


def test_what_guards_and_certify_keep_is_for_one_gpu(run, tmp_path):
    write(tmp_path, PROJECT)
    modules = []
    for gpu in ("sm90", "sm80", "sm90"):
        assert run("certify", "whole.py", "--gpu", gpu, "--out", "c")[0] == 0
        document = json.loads(Path("c/certificate.json").read_text())
        assert [entry["gpu"] for entry in document["predicate"]["results"]] == [gpu]
        assert run("guards", "whole.py", "--emit", "g.py", "--gpu", gpu)[0] == 0
        modules.append(Path("g.py").read_text())
    assert modules[0] == modules[2] != modules[1]
