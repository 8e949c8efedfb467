"""Function claims in the cache, in baselines, under profiles and in each kind of report."""

import json
from xml.etree import ElementTree

import pytest
from function_support import HEAD, KERNEL, OPTIONS, claimed, edited, function
from shell_support import write

from theformalera.project.files import open_pair
from theformalera.run.proving import Prover

LAUNCH = """

def launch(x, factor):
    y = torch.empty_like(x)
    scale_kernel[(triton.cdiv(x.numel(), 128),)](x, y, x.numel(), factor, BLOCK=128)
    return y
"""
MODULE = """

class Scale(torch.nn.Module):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def forward(self, x):
        return launch(x, self.factor)
"""
SPREAD = {
    "k.py": HEAD
    + f"""
import references
from modules import Scale

OPTIONS = dict({OPTIONS}, assume=["contiguous(x)"])
tfe.matches(references.double, **OPTIONS)(tfe.function("vendor/library.py:double"))
tfe.matches(references.double, **OPTIONS)(Scale(2.0))
""",
    "references.py": "FACTOR = 2\n\n\ndef double(x):\n    return FACTOR * x\n",
    "modules.py": HEAD + KERNEL + LAUNCH + MODULE,
    "vendor/library.py": HEAD
    + KERNEL
    + LAUNCH
    + """

def double(x):
    import os

    from late import FACTOR

    return launch(x, FACTOR * float(os.environ.get("KERNEL_GAIN", 1)))
""",
    "vendor/late.py": "FACTOR = 2.0\n",
}
EDITS = [
    ("vendor/library.py", "x.numel(), 128", "x.numel(), 256", ["FAILED", None]),
    ("vendor/library.py", "* factor", "+ factor", ["FAILED", None]),
    ("vendor/late.py", "2.0", "3.0", ["FAILED", None]),
    ("references.py", "= 2", "= 3", ["FAILED", "FAILED"]),
    ("k.py", "Scale(2.0)", "Scale(3.0)", [None, "FAILED"]),
    ("modules.py", "x, self.factor", "x, -self.factor", [None, "FAILED"]),
]
"""None stands for a proof from the cache."""


def outcomes(run):
    pairs = zip(run.column("verdict"), run.column("cached"), strict=True)
    return [None if pair == ("PROVED", True) else pair[0] for pair in pairs]


def test_an_edit_proves_again_just_the_claims_that_it_bears_on(verify, monkeypatch):
    assert outcomes(verify(SPREAD, "k.py")) == ["PROVED", "PROVED"]
    commented = {name: f"# moved\n{text}" for name, text in SPREAD.items()}
    assert outcomes(verify(commented, "k.py")) == [None, None]
    for *edit, expected in EDITS:
        assert outcomes(verify(edited(SPREAD, *edit), "k.py")) == expected, edit
    assert outcomes(verify(SPREAD, "k.py")) == [None, None]
    monkeypatch.setenv("KERNEL_GAIN", "3")
    assert outcomes(verify({}, "k.py")) == ["FAILED", None]


def test_an_unchanged_project_starts_no_process(verify, pool_of, monkeypatch):
    verify(SPREAD, "k.py")
    pool = pool_of({}, ["k.py"])
    monkeypatch.setattr(pool, "warm", lambda: pytest.fail("a process was started"))
    prover = Prover(pool)
    assert [result.cached for result in prover.prove(prover.discover().claims)] == [True, True]


def test_a_value_that_only_a_real_call_reads_is_in_the_fingerprint(verify):
    factor = "FACTORS[__import__('builtins').type(x.shape[0]).__name__ == 'int']"
    files = {"k.py": claimed(factor=factor) + "\n\nFACTORS = [2.0, 2.0]\n"}
    assert outcomes(verify(files, "k.py")) == ["PROVED"]
    assert outcomes(verify(edited(files, "k.py", "2.0]", "3.0]"), "k.py")) == ["UNKNOWN"]


def test_a_rejection_cites_the_line_that_it_has_now(verify):
    files = {"k.py": claimed(first="assert x.numel() < 100")}
    (before,), (after,) = (
        verify({"k.py": start + files["k.py"]}, "k.py").column("rejected")[0]
        for start in ("", "\n")
    )
    assert before.endswith("(k.py:16)") and after.endswith("(k.py:17)")


def test_compare_keeps_each_reference_and_scope_apart(pool_for, tmp_path):
    reference = """
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return 2 * x

get_inputs, get_init_inputs = lambda: [torch.randn(1)], lambda: []
"""
    candidate = HEAD + KERNEL + LAUNCH + MODULE + "\n\nModelNew = lambda: Scale(2.0)\n"
    write(
        tmp_path, {"a.py": reference, "b.py": reference.replace("2 *", "3 *"), "new.py": candidate}
    )

    def compare(name):
        pair = open_pair(tmp_path / name, tmp_path / "new.py", ("given", "all"), None)
        prover = Prover(pool_for(pair))
        return [(r.scope, r.verdict, r.cached) for r in prover.prove(prover.discover().claims)]

    assert compare("a.py") == [("given", "PROVED", False), ("all", "PROVED", False)]
    assert compare("b.py") == [("given", "FAILED", False), ("all", "FAILED", False)]
    write(tmp_path, {"new.py": f"{candidate}# a comment\n"})
    assert compare("a.py") == [("given", "PROVED", True), ("all", "PROVED", True)]


def test_a_baseline_excuses_a_fault_until_the_launcher_is_edited(verify, tmp_path):
    files = {"k.py": claimed(factor="3.0")}
    (tmp_path / "old.json").write_text(json.dumps(verify(files, "k.py").report))
    assert verify({"k.py": "\n" + files["k.py"]}, "k.py", "--baseline", "old.json").code == 0
    changed = edited(files, "k.py", "return y", "return y.clone()")
    assert verify(changed, "k.py", "--baseline", "old.json").code == 1


def test_a_profile_narrows_a_claims_own_dims_and_keeps_those_of_a_target(verify):
    config = "[project]\nkernels = ['k.py']\n[profiles.small]\ndomain = { T = [1, 128] }\n"
    one_block = claimed().replace("triton.cdiv(x.numel(), 128)", "1")
    own = """
spec = tfe.Spec("acme@1")
spec.node("double", inputs={"x": "fp32[T, H]"}, outputs={"y": "fp32[T, H]"},
          dims={"T": (1, 4096), "H": (1, 64)})(lambda x: 2 * x)
"""
    narrow = function("narrow", '"acme@1:double"', 'dims={"H": (1, 2)}')
    run = verify(
        {"theformalera.toml": config, "k.py": one_block + own + narrow}, "--profile", "small"
    )
    assert run.column("verdict") == ["PROVED", "PROVED"], run.out
    assert run.column("domain") == [{"T": [1, 128]}, {"T": [1, 128], "H": [1, 2]}]


def test_each_report_tells_two_claims_of_one_function_apart(verify, tmp_path):
    second = f"@tfe.matches(lambda x: 3 * x, {OPTIONS})\n@tfe.matches("
    files = edited({"k.py": claimed()}, "k.py", "@tfe.matches(", second)
    verify(files, "k.py", "--junit", "r.xml", "--sarif", "r.sarif", "--html", "r.html")
    cases = ElementTree.parse(tmp_path / "r.xml").iter("testcase")
    assert [(case.get("name"), case[0].tag) for case in cases] == [
        ("double[<lambda>]", "failure"),
        ("double[<lambda>-2]", "system-out"),
    ]
    (finding,) = json.loads((tmp_path / "r.sarif").read_text())["runs"][0]["results"]
    assert finding["ruleId"] == "MISMATCH" and finding["properties"]["kernel"] == "double"
    proved = (tmp_path / "r.html").read_text().rpartition('<details class="PROVED"')[2]
    assert "def double(x):" in proved and "def scale_kernel(" in proved
