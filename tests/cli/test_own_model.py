"""A project whose spec comes from `tfe.model`, through the commands."""

import json
import subprocess
import sys

from model_support import LATENT
from shell_support import HEAD, write

from theformalera import catalog
from theformalera.results import Result
from theformalera.tools import listing
from theformalera.tools.coverage import rows

MODEL = 'import theformalera as tfe\n\ntfe.model("acme/moe@1.0", "config.json", tp=2)\n'
EXPERTS = """
@tfe.implements("acme/moe@1.0:layers[1].moe.gate_up_proj", grid=("T", "top_k", "N"))
@triton.jit
def experts(X, W, Ids, Y, top_k: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    slot, n = tl.program_id(0) * top_k + tl.program_id(1), tl.program_id(2)
    k = tl.arange(0, 32)
    x = tl.load(X + tl.program_id(0) * K + k, mask=k < K, other=0.0).to(tl.float32)
    w = tl.load(W + (tl.load(Ids + slot) * N + n) * K + k, mask=k < K, other=0.0)
    tl.store(Y + slot * N + n, tl.sum(x * w))
"""
ONE_RANK_ONLY = """
@tfe.implements("acme/moe@1.0:layers[*].mlp.act", grid=("T",))
@triton.jit
def act(Gate, Up, Y):
    i = tl.arange(0, 32)
    at = tl.program_id(0) * 20 + i
    gate = tl.load(Gate + at, mask=i < 20).to(tl.float32)
    tl.store(Y + at, gate * tl.sigmoid(gate) * tl.load(Up + at, mask=i < 20), mask=i < 20)
"""
FILES = {
    "theformalera.toml": '[project]\nkernels = ["kernels"]\nspecs = ["specs"]\n',
    "specs/model.py": MODEL,
    "specs/config.json": json.dumps(LATENT),
    "kernels/k.py": HEAD + EXPERTS + ONE_RANK_ONLY,
}


def test_kernels_are_proved_drawn_and_refuted_once_the_config_changes(verify, tmp_path):
    assert verify(FILES).column("verdict") == ["PROVED", "PROVED"]
    assert verify({}, "--html", "page.html").column("cached") == [True, True]
    page = (tmp_path / "page.html").read_text()
    assert page.count('class="node PROVED"') == 2 and "attn.q_absorb: no kernel" in page
    wider = {"specs/config.json": json.dumps(LATENT | {"intermediate_size": 48})}
    run = verify(wider, "--reproducers", "out")
    assert run.column("verdict") == ["PROVED", "FAILED"]
    shown = subprocess.run([sys.executable, *tmp_path.glob("out/*.py")], capture_output=True)
    assert shown.returncode == 1 and run.column("reason")[1] in shown.stdout.decode()


def test_a_mistake_in_the_config_is_an_error_at_the_call(verify):
    run = verify(FILES | {"specs/model.py": MODEL.replace("tp=2", "tp=3")}, "specs")
    assert (run.code, run.column("reason"), run.column("line")) == (2, ["ANNOTATION"], [3])
    assert run.column("message")[0].startswith("tfe.model: specs/config.json: tp=3 does not divide")


def test_coverage_knows_the_layers_of_a_model_that_a_kernel_imports(pool_of, tmp_path):
    write(tmp_path, {"model.py": MODEL, "config.json": json.dumps(LATENT)})
    pool = pool_of({"k.py": "import model\n" + HEAD + EXPERTS}, ["k.py"])
    (claim,) = pool.discover().claims
    (spec,) = listing.project_specs(pool)
    assert listing.entry_of(catalog.find(claim.target, [spec]))["layers"] == [1]
    table = rows(spec, [(Result("experts", "k.py", 1, claim.target, None), [])])
    assert [row.node for row in table if row.status == "proved"] == ["layers[*].moe.gate_up_proj"]
