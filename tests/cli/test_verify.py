import errno
import json
import os
import pty
import sys
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
from shell_support import GOOD, HEAD, TARGET, WRONG, kernel, spawn, spec, until, write

from theformalera.emit import files as writing

SCHEMA = json.loads(files("theformalera.emit").joinpath("report.schema.json").read_text())
MISTYPED = HEAD + kernel("mistyped", target=TARGET + "x")


def test_a_mixed_run(verify, tmp_path):
    sources = {"a.py": GOOD, "b.py": "import nowhere", "c.py": WRONG, "d.py": MISTYPED}
    run = verify(sources, ".", "--reproducers", "out", "--html", "report.html", "--junit", "j")
    jsonschema.validate(run.report, SCHEMA)
    assert (run.code, run.report["ok"]) == (1, False)
    assert run.column("reason") == [None, "IMPORT", "MISMATCH", "ANNOTATION"]
    assert run.column("file") == list(sources)
    found = run.report["results"][2]["counterexample"]
    assert found["file"] == "c.py" and (tmp_path / found["reproducer"]).is_file()
    assert WRONG.splitlines()[found["line"] - 1].strip() in run.out
    assert "1 proved, 1 failed, 2 errors" in run.out
    assert (run.out.count("'nowhere'"), run.out.count("has no node")) == (1, 1)
    assert (tmp_path / "j").read_text().count("<testcase ") == 4
    assert "attn_residual" in (tmp_path / "report.html").read_text()


def test_a_vacuous_run_prints_its_line_exactly(verify):
    run = verify({"k.py": HEAD + kernel(extra="assume=['T > 4', 'T < 4']")}, "k.py")
    line = (
        "FAILED · VACUOUS: the assumptions contradict each other or the shape domain: "
        "the proof would be vacuous"
    )
    assert run.code == 1 and line in run.out.splitlines()


def test_a_decorator_with_no_arguments_is_an_error_and_keeps_the_kernel(verify):
    source = "@tfe.implements\n@triton.jit\ndef bare(X):\n    pass\nassert bare.arg_names == ['X']"
    run = verify({"k.py": HEAD + source}, "k.py")
    assert (run.code, run.column("kernel"), run.column("reason")) == (2, ["bare"], ["ANNOTATION"])


def test_limits_of_the_compile_are_not_blamed_on_the_kernel(verify):
    def with_line(name, line):
        return kernel(name).replace("    tl.store", f"    {line}\n    tl.store")

    source = (
        "import sys\nfrom theformalera.core.triton import patches\npatches.MOST_STATEMENTS = 50\n"
        + HEAD
    )
    source += "\n@triton.constexpr_function\ndef eat():\n    return len(bytearray(2**31))\n"
    source += with_line("within", "for _ in tl.static_range(40): x += 0.0")
    source += with_line("beyond", "for _ in tl.static_range(10**9): x += 0.0")
    source += with_line("hungry", "eat()") + "sys.setrecursionlimit(70)"
    run = verify({"k.py": source, "theformalera.toml": "[verify]\nmemory_gb = 1"}, "k.py")
    assert run.column("reason") == [None, "UNSUPPORTED", "INTERNAL"]
    assert "more than 50 statements" in run.column("message")[1]
    assert "memory_gb" in run.column("message")[2]


def test_ordinary_files_verify_as_clean_ones_do(verify):
    def odd(text):
        return ("\ufeff" + text.replace("import triton\n", "import triton  # größe 核\n")).replace(
            "\n", "\r\n"
        )

    sources = {"clean/a.py": GOOD, "clean/b.py": WRONG}
    sources |= {"my kernels ü/a 1.py": odd(GOOD), "my kernels ü/b.v2.py": odd(WRONG)}
    run = verify(
        {**sources, "theformalera.toml": odd('[project]\nkernels = ["clean", "my kernels ü"]')}
    )
    assert run.column("verdict") == ["PROVED", "FAILED"] * 2
    clean, unusual = (run.report["results"][n]["counterexample"] for n in (1, 3))
    assert (unusual["file"], unusual["line"]) == ("my kernels ü/b.v2.py", clean["line"])


def test_selection_profile_and_standard_output(verify):
    config = "[profiles.decode]\ndomain = {T = [1, 256]}"
    sources = {"a.py": "print('noise')\n" + GOOD, "b.py": WRONG, "theformalera.toml": config}
    run = verify(sources, ".", "-k", "ADD", "--profile", "decode", "--json", "-")
    (result,) = json.loads(run.out)["results"]
    assert (run.code, result["domain"]["T"]) == (0, [1, 256])
    assert "1 proved" in run.err


def test_results_do_not_depend_on_the_number_of_jobs(verify):
    sources = {"a.py": GOOD + kernel("short", mask="offs < n - 1"), "b.py": WRONG}
    one, three = (verify(sources, ".", "--no-cache", "--jobs", n).report for n in "13")
    for result in (*one["results"], *three["results"]):
        del result["seconds"]
    assert one == three


@pytest.mark.parametrize(
    ("sources", "arguments", "complaint"),
    [
        ({"k.py": "x = 1"}, ["k.py"], "no annotated kernel found in k.py"),
        ({"k.py": GOOD}, ["k.py", "-k", "zzz"], "matches no annotated kernel"),
        ({"theformalera.toml": "[verfy]"}, [], "did you mean 'verify'"),
        ({"k.py": GOOD}, ["k.py", "--timeout", "0"], "expected seconds"),
        ({"k.py": GOOD}, ["k.py", "--junit", "."], "this is a folder"),
        ({"k.py": GOOD}, [".", "--json", "k.py"], "this is a source file"),
        ({"k.py": GOOD}, ["k.py", "--json", "a", "--html", "./a"], "cannot go to one file"),
        ({"k.py": GOOD}, ["k.py", "--json", "k.py/a"], "k.py is not a folder"),
        ({"k.py": GOOD}, ["k.py", "--json", "-", "--sarif", "-"], "only one report"),
        ({"k.py": GOOD, "b.json": "[1]"}, ["k.py", "--baseline", "b.json"], "not a JSON report"),
    ],
)
def test_a_usage_problem_is_exit_2(verify, sources, arguments, complaint):
    run = verify(sources, *arguments)
    assert run.code == 2 and complaint in run.err
    assert run.report is None or run.report["ok"] is False


def test_a_baseline_excuses_only_what_it_holds(verify):
    sources = {"a.py": GOOD, "b.py": WRONG, "c.py": "import nowhere", "d.py": MISTYPED}
    verify(sources, ".", "--json", "old.json")
    moved = verify({"b.py": "\n\n" + WRONG}, ".", "--baseline", "old.json")
    assert (moved.code, moved.report["results"][1]["in_baseline"]) == (0, True)
    assert verify({"a.py": HEAD + kernel(value="x")}, ".", "--baseline", "old.json").code == 1
    assert verify({"a.py": GOOD, "e.py": MISTYPED}, ".", "--baseline", "old.json").code == 2


def test_a_full_disk_leaves_the_old_report(verify, tmp_path, monkeypatch):
    def full(path, mode):
        path.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(writing, "open", full, raising=False)
    run = verify({"k.py": GOOD, "out.json": "old"}, "k.py", "--json", "out.json")
    assert run.code == 2 and "cannot write out.json: No space left" in run.err
    assert (tmp_path / "out.json").read_text() == "old" and not list(tmp_path.rglob("*.tmp"))


def test_watch_proves_again_on_a_save_and_outlives_mistakes(tmp_path):
    def verdicts():
        report = tmp_path / "r.json"
        return report.exists() and [r["verdict"] for r in json.loads(report.read_text())["results"]]

    source = "from sizes import SIZE\n" + HEAD + kernel(block="SIZE")
    write(tmp_path, {"ks/k.py": source, "sizes.py": "SIZE = 64"})
    with spawn("verify", "ks", "--watch", "--json", "r.json") as run:
        try:
            assert "watching" in next(line for line in run.stderr if "reading" not in line)
            assert verdicts() == ["PROVED"]
            write(tmp_path, {"sizes.py": "SIZE = ("})
            until(lambda: verdicts() == ["ERROR"])
            write(tmp_path, {"sizes.py": "SIZE = 32", "ks/new.py": WRONG})
            until(lambda: verdicts() == ["PROVED", "FAILED"])
        finally:
            run.terminate()


def test_version_and_completion():
    closed = spawn("-h", stdout=None, preexec_fn=lambda: os.close(1))
    assert (closed.communicate()[1], closed.returncode) == ("", 0)
    assert spawn("--version").communicate()[0].startswith("theformalera ")
    asked = {"_THEFORMALERA_COMPLETE": "complete_bash", "COMP_CWORD": "4"}
    environment = {**os.environ, **asked, "COMP_WORDS": "theformalera verify --json a.py --sar"}
    assert spawn(env=environment).communicate()[0].split() == ["--sarif"]


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour_unless_it_declines(monkeypatch, no_color):
    from theformalera.emit.report import Report
    from theformalera.emit.terminal import Terminal

    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    with open(terminal, "w") as stream, open(screen, "rb", buffering=0) as shown:
        monkeypatch.setattr(sys, "stdout", stream)
        Terminal(Path.cwd()).conclude(Report(), 0)
        seen = b""
        while b"no results" not in seen:
            seen += shown.read(999)
    assert (b"\x1b[" in seen) == (not no_color)


def test_a_verdict_is_printed_before_the_next_is_known(tmp_path):
    # The checks that come before any proof trace the spec too.
    proving = "any(f.name == '_decide' for f in __import__('traceback').extract_stack())"
    slow = spec(body=f"(__import__('time').sleep(600 * {proving}), x + h)[1]")
    write(tmp_path, {"a.py": GOOD, "b.py": HEAD + slow + kernel("slow", "acme/ops@1.0:add")})
    with spawn("verify", "a.py", "b.py", "--jobs", "2", "--no-cache") as run:
        try:
            assert "PROVED add" in run.stdout.readline() and run.poll() is None
        finally:
            run.terminate()
