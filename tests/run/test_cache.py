import json
import shutil
import subprocess
import sys

import pytest
from shell_support import GOOD, HEAD, WRONG, kernel, spawn, spec, write

from theformalera.run import cache
from theformalera.run.pool import Pool

BASE = {
    "theformalera.toml": "[project]\nspecs = ['specs']\n[profiles.p]\ndomain = {T = [1, 9]}\n",
    "specs/s.py": spec(body="combine(x, h)") + "\n\ndef combine(a, b):\n    return a + b\n",
    "places.py": "def offset(t, i):\n    return t * 5120 + i\n",
    "helpers.py": HEAD
    + "GAIN = tl.constexpr(1.0)\n\n@triton.jit\ndef plus(a, b):\n    return a + b * GAIN\n",
    "k.py": "from helpers import plus\n"
    + HEAD
    + kernel(
        target="acme/ops@1.0:add",
        value="plus(x, h)",
        extra="assume=['T >= 1'], domain={'T': (1, 99)}, dtypes={'X': 'fp32'}, "
        "layout={'X': tfe.layout.custom('places:offset')}",
    ),
}
EDITS = {
    "kernel": ("k.py", "plus(x, h)", "plus(x, x)"),
    "callee": ("helpers.py", "a + b", "a - b"),
    "global": ("helpers.py", "1.0", "2.0"),
    "spec": ("specs/s.py", "combine(x, h)\n", "combine(h, h)\n"),
    "spec's callee": ("specs/s.py", "a + b", "a - b"),
    "binding": ("k.py", '"n": "T * 5120"', '"n": "T * 5119"'),
    "variant": ("k.py", "128", "256"),
    "dtype": ("k.py", "'fp32'", "'fp16'"),
    "custom layout": ("places.py", "+ i", "+ 5119 - i"),
    "grid": ("k.py", "cdiv(T * 5120", "cdiv(T * 2560"),
    "domain": ("k.py", "99", "98"),
    "assumption": ("k.py", "T >= 1", "T >= 2"),
    "policy": ("theformalera.toml", "[project]", "[policy]\nprecision = 'fail'\n[project]"),
    "masked load": ("theformalera.toml", "[project]", "[verify]\nmasked_load = 'zero'\n[project]"),
}


def test_each_input_of_the_fingerprint_invalidates(verify):
    assert verify(BASE, "k.py").column("verdict") == ["PROVED"]
    for name, (file, old, new) in EDITS.items():
        assert old in BASE[file]
        run = verify({**BASE, file: BASE[file].replace(old, new)}, "k.py")
        assert run.column("cached") == [False] and run.column("verdict") != ["ERROR"], name
    assert verify(BASE, "k.py", "--profile", "p").column("cached") == [False]
    assert verify(BASE, "k.py").column("cached") == [True]


@pytest.mark.parametrize("name", ["installed", "source_digest"])
def test_other_versions_do_not_trust_the_quick_key(verify, pool_of, monkeypatch, name):
    verify({"k.py": GOOD}, "k.py")
    project = pool_of({}).project
    assert cache.Cache(project).listings()
    monkeypatch.setattr(cache, name, lambda: "another")
    assert not cache.Cache(project).listings()


def test_an_edit_proves_only_what_it_affects(verify):
    verify({"k.py": GOOD + kernel("second"), "w.py": WRONG}, ".")
    run = verify({"k.py": "# A note.\n" + GOOD + kernel("second", value="h + x + 1")}, ".")
    assert run.column("cached") == [True, False, True]
    assert run.column("verdict") == ["PROVED", "FAILED", "FAILED"]
    assert run.column("line")[0] == 8


def test_a_failure_that_moves_is_reported_at_its_new_line(verify):
    runs = verify({"k.py": WRONG}, "k.py"), verify({"k.py": "\n" + WRONG}, "k.py")
    before, after = (run.column("counterexample")[0]["line"] for run in runs)
    assert after == before + 1


def test_data_variables_and_new_modules_are_inputs_too(verify, monkeypatch):
    reading = (
        "import os, pathlib\n"
        "try:\n    from tuned import SIZE\nexcept ImportError:\n"
        "    SIZE = int(os.environ.get('KERNEL_BLOCK', pathlib.Path('size.txt').read_text()))\n"
    )

    def block(files):
        (variants,) = verify(files, "k.py").column("bindings")
        return str(variants["BLOCK"]["value"])

    assert block({"k.py": reading + HEAD + kernel(block="SIZE"), "size.txt": "16"}) == "16"
    assert block({"size.txt": "32"}) == "32"
    monkeypatch.setenv("KERNEL_BLOCK", "64")
    assert block({}) == "64"
    assert block({"tuned.py": "SIZE = 128"}) == "128"


def test_a_damaged_entry_is_ignored(verify, tmp_path):
    verify({"k.py": WRONG}, "k.py")
    for damage in (
        lambda data: data.replace(b'"MISMATCH"', b"null"),
        lambda data: b"\xff" + data[:40],
    ):
        for entry in filter(lambda path: path.is_file(), tmp_path.glob(".theformalera/cache/**/*")):
            entry.write_bytes(damage(entry.read_bytes()))
        run = verify({}, "k.py")
        assert (run.column("verdict"), run.column("cached")) == (["FAILED"], [False])


def test_timeouts_and_errors_are_never_kept(verify):
    sources = {"a.py": GOOD, "b.py": HEAD + kernel(block="'no such name'")}
    assert verify(sources, "a.py", "--timeout", "0.001").column("reason") == ["TIMEOUT"]
    assert verify({}, ".").column("cached") == [False, False]
    assert verify({}, ".").column("cached") == [True, False]


def test_no_cache_neither_reads_nor_writes(verify, tmp_path):
    verify({"k.py": GOOD}, "k.py", "--no-cache")
    assert not (tmp_path / ".theformalera").exists()
    verify({}, "k.py")
    assert verify({}, "k.py", "--no-cache").column("cached") == [False]


def test_a_cache_serves_another_checkout(verify, tmp_path, monkeypatch):
    write(tmp_path, {"one/k.py": GOOD})
    monkeypatch.chdir("one")
    verify({}, "k.py")
    monkeypatch.chdir(shutil.move(tmp_path / "one", tmp_path / "two"))
    assert verify({}, "k.py").column("cached") == [True]


def test_an_unchanged_rerun_starts_no_worker(verify, monkeypatch):
    first = verify({"a.py": GOOD, "b.py": WRONG, "c.py": "x = 1"}, ".").report["results"]
    monkeypatch.setattr(Pool, "warm", lambda self: pytest.fail("a worker was started"))
    assert verify({}, ".").report["results"] == [{**result, "cached": True} for result in first]


def test_two_runs_at_once_leave_a_cache_that_needs_no_heavy_import(tmp_path):
    write(tmp_path, {"k.py": GOOD})
    for run in [spawn("verify", "k.py", "--json", "r.json") for _ in range(2)]:
        assert "1 proved" in run.communicate()[0]
    assert json.loads((tmp_path / "r.json").read_text())["ok"]
    command = [sys.executable, "-X", "importtime", "-m", "theformalera", "verify", "k.py"]
    rerun = subprocess.run(command, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in rerun.stderr.splitlines()}
    assert "1 from the cache" in rerun.stdout and "typer" in imported
    assert not imported & {"torch", "z3", "triton", "sympy", "numpy"}


@pytest.mark.parametrize(
    ("gain", "file", "text"),
    [
        ("float(open('gain.txt').read())", "gain.txt", "{}"),
        ("lazily()", "gains.py", "GAIN = {}"),
    ],
)
def test_what_a_spec_reads_as_it_runs_is_an_input(verify, gain, file, text):
    lazily = "\n\ndef lazily():\n    from gains import GAIN\n    return GAIN\n"
    source = spec(body=f"x + h * {gain}") + lazily + HEAD + kernel(target="acme/ops@1.0:add")
    assert verify({"k.py": source, file: text.format(1.0)}, "k.py").code == 0
    assert verify({"k.py": source + "# A note."}, "k.py").column("cached") == [True]
    assert verify({file: text.format(2.0)}, "k.py").column("reason") == ["MISMATCH"]
