"""From a script with no annotations to proofs, as a new user would go."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from shell_support import spawn, write

from theformalera.tools.draft.model import Draft
from theformalera.tools.draft.writing import merged, render

SAMPLE = Path(__file__).with_name("samples") / "typical.py"
FLAT = """
import torch, triton, triton.language as tl
import theformalera as tfe

@triton.jit
def triple(X, Y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(Y + at, 3 * tl.load(X + at, at < n), at < n)

@tfe.implements("ops@1.0:copy", grid=("N",))
@triton.jit
def annotated(x, out):
    tl.store(out + tl.program_id(0), tl.load(x + tl.program_id(0)))

@triton.jit
def stray(X, Y):
    tl.store(Y + 10**6, tl.load(X))

def test_launches():
    import sitecustomize
    assert sitecustomize.MINE
    x = torch.ones(1000, device="cuda")
    y = torch.zeros_like(x)
    annotated[(4,)](x, y)
    stray[(1,)](x, y)
    triple[(triton.cdiv(len(x), 16),)](x, y, len(x), 16)
    assert y[0] == 3 and y[-1] == 0
    raise RuntimeError("a test that fails")
"""
OWN_SPEC = """
import theformalera as tfe

spec = tfe.Spec("acme@1.0")
spec.node("triple", inputs={"x": "fp32[L]"}, outputs={"y": "fp32[L]"}, dims={"L": (1, 4096)})(
    lambda x: x * 3
)
"""


def run(folder, *arguments, **options):
    process = spawn(*arguments, cwd=folder, **options)
    out, err = process.communicate(timeout=600)
    return process.returncode, out + err


def test_drafts_of_typical_kernels_verify(tmp_path):
    folder = tmp_path / "a project"
    folder.mkdir()
    shutil.copy(SAMPLE, folder)
    assert run(folder, "init")[0] == 0
    code, out = run(folder, "draft", "--", sys.executable, "typical.py")
    assert code == 0 and "exited" not in out, out
    assert "? cube_kernel: no node fits" in out
    draft = folder / "proofs" / "draft_typical.py"
    text = draft.read_text()
    assert '"BLOCK_SIZE": "next_power_of_2(N)",\n' in text
    assert '"BLOCK": "next_power_of_2(N)",  # GUESS' in text  # It is launched by no function.
    assert '"a": "fp16[M, K]",\n        "b": "fp16[K, N]",' in text
    assert '"A": tfe.layout.strided("am", "ak"),\n' in text
    todo = 'raise NotImplementedError("TODO: return y, in PyTorch")'
    draft.write_text(text.replace(todo, "return gain * x**3 + 1"))
    code, out = run(folder, "verify", "--json", "report.json")
    assert code == 0, out
    results = json.loads((folder / "report.json").read_text())["results"]
    claims, results = results[:7], results[7:]
    assert [(r["kernel"], r["target"]) for r in claims] == [
        *[("add", "add_reference")] * 2,
        *[("activate_", "safe")] * 2,
        *((name, f"{name}_reference") for name in ("softmax", "rms_norm", "matmul")),
    ]
    assert [r["target"].rpartition(":")[2] for r in results] == [
        *("add", "relu", "tanh", "softmax", "rms_norm", "matmul", "layers[*].mlp.act"),
        *("total", "cube_kernel", "sum"),
    ]
    assert [variant["BLOCK"] for variant in results[0]["variants"]] == [256, 512]
    assert not any(result["narrowed"] for result in results)


def test_a_launchers_own_python_shapes_its_drafts(tmp_path):
    shutil.copy(SAMPLE.with_name("launchers.py"), tmp_path)
    code, out = run(tmp_path, "draft", "--", sys.executable, "launchers.py")
    assert code == 0 and "exited" not in out, out
    assert "check(): no function claim: it returns no tensor" in out
    draft = tmp_path / "proofs" / "draft_launchers.py"
    text = draft.read_text()
    assert 'grid=("min(1056, M)",)' in text and '"N": (1, 4),' in text
    assert 'outputs={"out": "fp32[M, n]"}' in text and text.count('"n % 8 == 0"') == 2
    assert 'grad=[\n        "x",' in text
    todo = 'raise NotImplementedError("TODO: return out, in PyTorch")'
    draft.write_text(text.replace(todo, "return (u * u)[:, None] + v"))
    code, out = run(tmp_path, "verify", "proofs", "--json", "report.json")
    assert code == 0, out
    results = json.loads((tmp_path / "report.json").read_text())["results"]
    assert [r["kernel"] for r in results[:3]] == ["persistent", "outer", "Square.apply"]
    assert "the row is too long" in results[0]["rejected"][0]


def test_a_failing_pytest_run_is_drafted_against_the_projects_specs(tmp_path, monkeypatch):
    config = '[project]\nkernels = ["claims"]\nspecs = ["own.py"]\n'
    files = {"test_flat.py": FLAT, "own.py": OWN_SPEC, "theformalera.toml": config}
    files |= {"claims/draft_test_flat.py": "old", "site/sitecustomize.py": "MINE = True"}
    write(tmp_path, files)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    command = "draft", "--seconds", "0", "--force", "--", sys.executable, "-m", "pytest", "-q"
    code, out = run(tmp_path, *command)
    assert code == 0
    assert "RuntimeError: a test that fails" in out and "exited with status 1" in out
    assert "✓ triple: acme@1.0:triple" in out
    assert "triple: the interpreter ran out of time" in out
    assert "annotated: it is annotated already" in out
    assert "stray: the interpreter could not run it (IndexError: a store leaves" in out
    assert '"cdiv(L, BLOCK)",  # GUESS' in (tmp_path / "claims/draft_test_flat.py").read_text()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--", "true"), "no launch was recorded; run a script"),
        (("--", "false"), "no launch was recorded; the command exited with status 1"),
        (("--", "absent.py"), "try `-- python absent.py`"),
        (("--out", "file", "--", "true"), "expected a folder"),
    ],
)
def test_nothing_to_draft_is_a_usage_error(tmp_path, arguments, words):
    write(tmp_path, {"file": ""})
    code, out = run(tmp_path, "draft", *arguments)
    assert code == 2 and words in out
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_an_earlier_draft_is_kept(tmp_path, capsys):
    from theformalera.cli.draft import _write

    write(tmp_path, {"draft_k.py": "edited"})
    kernels = {"k": [Draft("k", "/k.py", "k", "ops@1.0:copy", ["N"])]}
    assert not _write(tmp_path / "draft_k.py", kernels, False, {})
    assert (tmp_path / "draft_k.py").read_text() == "edited"
    assert "--force replaces it" in capsys.readouterr().out


def test_odd_text_stays_text(tmp_path):
    from theformalera.annotation import RECORDED

    odd = 'é "\nraise SystemExit \x1b'
    draft = Draft(
        "k", str(tmp_path / f"{odd}.py"), "k", f"{odd}:copy", ["N"], notes=[odd], also=[odd]
    )
    exec(compile(render(merged([draft]), tmp_path), "draft.py", "exec"), {})
    annotation = RECORDED.pop()
    assert annotation.target == f"{odd}:copy"
    assert annotation.stages[0].kernel.reference == f"{odd}.py:k"


def test_init_lists_annotations_and_specs_without_running_them(tmp_path):
    from theformalera.project.config import load_config

    claim = "import theformalera as tfe\n@tfe.implements('t')\n@triton.jit\ndef k(): crash\n"
    files = {'src/my "ké".py': claim, "src/own.py": OWN_SPEC, "bench.py": "@triton.jit\nexit(1)"}
    write(tmp_path, {**files, ".gitignore": b"build\r\ndist", ".venv/x.py": claim})
    code, out = run(tmp_path, "init")
    assert code == 0 and "triton.jit functions: 2" in out
    config = load_config(tmp_path / "theformalera.toml")
    assert (config.kernels, config.specs) == (("proofs", 'src/my "ké".py'), ("src/own.py",))
    assert (tmp_path / ".gitignore").read_bytes() == b"build\r\ndist\r\n.theformalera/\r\n"
    code, out = run(tmp_path, "init")
    assert code == 2 and "exists already" in out
    assert run(tmp_path, "init", "absent")[0] == 2
