"""`theformalera specs` and `theformalera coverage`."""

import json

from shell_support import HEAD, kernel, spawn, write

from theformalera.catalog import qwen
from theformalera.results import Reason, Result
from theformalera.tools.coverage import rows

QWEN = "Qwen/Qwen3.8-27B@1.0"
FUSED = f"""
import theformalera as tfe

spec = tfe.Spec("acme@1.0")
TYPES = {{"x": "bf16[T, 5120]", "h": "bf16[T, 5120]"}}


@spec.node("double", inputs=TYPES, outputs={{"y": TYPES["x"]}}, dims={{"T": (1, 4096)}})
def double(x, h):
    \"\"\"Twice the sum.\"\"\"
    return 2 * tfe.node("{QWEN}:layers[*].mlp_residual")(x, h)
"""
FILES = {
    "theformalera.toml": '[project]\nkernels = ["kernels"]\nspecs = ["specs"]\n',
    "specs/own.py": FUSED,
    "kernels/all.py": HEAD
    + kernel("few", extra='domain={"T": (1, 64)}')
    + kernel("twice", "acme@1.0:double", value="2 * (x + h)"),
}


def run(folder, *arguments):
    process = spawn(*arguments, cwd=folder)
    out, err = process.communicate(timeout=600)
    return process.returncode, out, err


def test_specs_lists_the_catalog_and_shows_a_node(tmp_path):
    code, out, _ = run(tmp_path, "specs", "--json")
    assert code == 0
    assert [spec["name"] for spec in json.loads(out)["specs"]] == [QWEN, "ops@1.0"]
    assert all(node["formula"] for spec in json.loads(out)["specs"] for node in spec["nodes"])
    code, out, _ = run(tmp_path, "specs", f"{QWEN}:layers[3].attn.q_norm", "--json", "node.json")
    assert "return _norm(x, eps) * (1 + w)" in out and "def _norm(x, eps):" in out
    assert "eps = 1e-06" in out and "T in 1..262144" in out
    assert json.loads((tmp_path / "node.json").read_text())["layers"] == list(range(3, 64, 4))
    code, _, err = run(tmp_path, "specs", "ops@1.0:sofmax")
    assert code == 2 and "Did you mean 'softmax'" in err


def test_specs_reads_the_projects_own(tmp_path):
    write(tmp_path, FILES)
    code, out, _ = run(tmp_path, "specs", "acme@1.0:double")
    assert code == 0 and "Twice the sum." in out and "return 2 * tfe.node(" in out


def test_coverage_tells_narrowed_fused_and_missing_apart(tmp_path):
    write(tmp_path, FILES)
    code, out, err = run(tmp_path, "coverage", QWEN, "--complete", "--json", "coverage.json")
    assert code == 1, err
    report = json.loads((tmp_path / "coverage.json").read_text())
    assert report["counts"] == {"proved": 0, "narrowed": 1, "fused": 1, "missing": 35}
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert "~ narrowed layers[*].attn_residual few (T in 1..64)" in lines
    assert "+ fused layers[*].mlp_residual twice (in acme@1.0:double)" in lines
    assert "✗ missing embed" in lines


def status_of(*results):
    table = rows(qwen.spec, [(result, []) for result in results])
    return next((row.status, row.layers) for row in table if row.node == "layers[*].attn.gate")


def result(layer="*", reason=None, **more):
    target = f"{QWEN}:layers[{layer}].attn.gate"
    return Result("k", "k.py", 1, target, reason, domain={"T": (1, 262144)}, **more)


def test_only_a_proof_of_every_shape_and_layer_counts_in_full():
    assert status_of(result(assumptions=("contiguous(X)",))) == ("proved", None)
    assert status_of(result(reason=Reason.MISMATCH), result()) == ("proved", None)
    assert status_of(*map(result, range(3, 64, 4))) == ("proved", None)
    assert status_of(result(assumptions=("T % 16 == 0",))) == ("narrowed", None)
    assert status_of(result(3), result(7)) == ("narrowed", (3, 7))
    assert status_of(result(reason=Reason.TIMEOUT), result(0)) == ("missing", None)
