"""`guards` and `certify`, as users run them."""

import base64
import codecs
import hashlib
import json
import runpy
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
import torch
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from shell_support import HEAD, WRONG, kernel, write

from theformalera import cli
from theformalera.cli import session, verify
from theformalera.core.solver.backend import Answer
from theformalera.core.solver.confirm import solve_with_cvc5
from theformalera.run.cache import Cache
from theformalera.run.pool import Pool
from theformalera.tools.certificates.statement import digest_of

GUARDS, CERTIFICATE = "kernels/_theformalera_guards.py", Path("certificates/certificate.json")
ROWS = """
from _theformalera_guards import guard_scale
from helpers import doubled

spec = tfe.Spec("acme/<b>|ops@1.0")


@spec.node("double", inputs={"x": "fp32[M, 8]"}, outputs={"y": "fp32[M, 8]"}, dims={"M": (1, 64)})
def double(x):
    return x * 2


@tfe.implements("acme/<b>|ops@1.0:double", grid=("M",), assume=["M >= 2"], domain={"M": (1, 32)})
@triton.jit
def scale(x, y, stride_x, stride_y):
    row, cols = tl.program_id(0), tl.arange(0, 8)
    tl.store(y + row * stride_y + cols, doubled(tl.load(x + row * stride_x + cols)))
"""
SOFTPLUS = """
spec = tfe.Spec("acme/soft@1.0")


@spec.node("softplus", inputs={"x": "fp32[M]"}, outputs={"y": "fp32[M]"}, dims={"M": (1, 64)})
def reference(x):
    return (1 + x.exp()).log()


@tfe.implements("acme/soft@1.0:softplus", grid=("M",))
@triton.jit
def softplus(x, y):
    v = tl.load(x + tl.program_id(0))
    tl.store(y + tl.program_id(0), tl.where(v > 20, v, tl.log(1 + tl.exp(v))))
"""
SAMPLE = Path(__file__).parents[1] / "formats" / "certificate-1.json"
PROJECT = {
    "theformalera.toml": '[project]\nkernels = ["kernels"]\n',
    "kernels/helpers.py": HEAD + "\n@triton.jit\ndef doubled(v):\n    return v + v\n",
    "kernels/rows.py": HEAD + ROWS,
}


@pytest.fixture
def run(pool_for, monkeypatch, capsys, tmp_path):
    for module in (session, verify):
        monkeypatch.setattr(module, "Pool", lambda *given: nullcontext(pool_for(*given)))
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)
    write(tmp_path, PROJECT)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["theformalera", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, "".join(capsys.readouterr())

    return command


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def test_guards_are_written_checked_and_enforce_inferred_bounds(run, tmp_path):
    write(tmp_path, {"kernels/add.py": HEAD + kernel(extra="assume=['contiguous(X)']")})
    assert run("guards", "--check", GUARDS)[0] == 1
    said = f"✓ wrote {GUARDS}: guards for 2 kernels (2 assumptions)\n"
    assert run("guards", "--emit", GUARDS) == (0, said)
    assert run("guards", "--check", GUARDS)[0] == 0
    lint = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", GUARDS]
    rules = "--extend-select=E,F,W,I,B,UP,SIM,C4,RET"
    assert subprocess.run([*lint, rules], capture_output=True).returncode == 0
    guards, y = runpy.run_path(GUARDS), torch.empty(2, 8, device="meta")
    guards["check_scale"]((2,), y.as_strided((2, 8), (2**20, 1)), y, 2**20, 8)
    with pytest.raises(guards["AssumptionViolated"], match="inferred"):
        guards["check_scale"]((2,), y.as_strided((2, 8), (2**31, 1)), y, 2**31, 8)
    edit("kernels/helpers.py", "v + v", "2 * v")
    code, said = run("guards", "--check", GUARDS)
    assert (code, "is out of date" in said) == (1, True)


def test_a_guard_module_may_share_its_name_with_an_installed_module(run):
    assert run("guards", "--emit", "kernels/guards.py")[0] == 0
    assert "def check_scale(" in Path("kernels/guards.py").read_text()


def test_a_kernel_with_no_proof_gets_guards_that_refuse(run, tmp_path):
    write(tmp_path, {"kernels/wrong.py": WRONG})
    code, said = run("guards", "--emit", GUARDS)
    assert (code, "guards for 1 kernel (1 assumption)" in said) == (1, True)
    guards = runpy.run_path(GUARDS)
    with pytest.raises(guards["AssumptionViolated"], match="has a proof"):
        guards["check_subtract"]((1,))


def test_a_proved_kernel_does_not_vouch_for_a_faulty_one_of_its_name(run, tmp_path):
    write(tmp_path, {"a.py": HEAD + kernel(), "b.py": HEAD + kernel(value="x - h")})
    code, said = run("guards", "a.py", "b.py", "--emit", "g.py")
    assert (code, "two different kernels named add" in said) == (1, True)
    assert not Path("g.py").exists()


def test_guards_overwrite_neither_kernels_nor_a_good_module_with_a_partial_one(run, tmp_path):
    assert run("guards", "--emit", "kernels/rows.py")[0] == run("guards")[0] == 2
    assert run("guards", "--emit", "kernels/helpers.py")[0] == 2
    write(tmp_path, {GUARDS: "old", "kernels/broken.py": "import triton, theformalera, nothing"})
    assert run("guards", "--emit", GUARDS)[0] == 2
    assert Path(GUARDS).read_text() == "old"


def test_a_certificate_names_its_sources_and_is_the_same_in_another_checkout(run, monkeypatch):
    assert run("certify")[0] == 0
    written = CERTIFICATE.read_bytes()
    statement = json.loads(written)
    assert {s["name"]: s["digest"]["sha256"] for s in statement["subject"]} == {
        name: hashlib.sha256(text.encode()).hexdigest()
        for name, text in PROJECT.items()
        if name.endswith(".py")
    }
    (result,) = statement["predicate"]["results"]
    assert (result["assumptions"], result["narrowed"]) == (["M >= 2"], ["M"])
    assert result["inferred"]
    assert r"acme/&lt;b&gt;\|ops" in CERTIFICATE.with_suffix(".md").read_text()
    assert run("certify")[0] == 0
    assert CERTIFICATE.read_bytes() == written
    write(Path("else where"), PROJECT)
    monkeypatch.chdir("else where")
    assert run("certify", "--no-cache")[0] == 0
    assert CERTIFICATE.read_bytes() == written


def test_the_certificate_keeps_its_format_and_the_first_still_opens(run):
    def comparable(statement):
        statement = json.loads(json.dumps(statement))
        statement["predicate"] |= {"tool": [*statement["predicate"]["tool"]], "digest": None}
        statement["predicate"].pop("fingerprint_version", None)
        for result in statement["predicate"]["results"]:
            result |= {"fingerprint": None, "fingerprint_parts": [*result["fingerprint_parts"]]}
        return statement

    first, second = (json.loads(SAMPLE.with_stem(f"certificate-{n}").read_text()) for n in "12")
    run("certify")
    written = json.loads(CERTIFICATE.read_text())
    assert {result.pop("gpu") for result in written["predicate"]["results"]} == {"sm90"}
    assert comparable(written) == comparable(second)
    assert all(sample["predicate"]["digest"] == digest_of(sample) for sample in (first, second))
    assert "range = proved" in CERTIFICATE.with_suffix(".md").read_text()
    code, said = run("certify", "--check", SAMPLE)
    assert (code, 'tool.triton: certified "3.0.0"' in said, "edited" in said) == (1, True, False)
    assert "fingerprints cannot be compared" in said and "changed: " not in said
    assert "it has format 1" in said and "obligations" not in said and "claim" not in said


def test_a_specs_data_is_certified_but_not_where_the_checkout_lies(run, tmp_path, monkeypatch):
    reading = ROWS.replace("x * 2", "x * int(open(__file__ + '.txt').read()) * HERE.is_dir()")
    source = HEAD + "import pathlib\nHERE = pathlib.Path(__file__).parent\n" + reading
    source += "open(HERE.parent / 'own.egg-info/PKG-INFO').close()"
    write(tmp_path, {"a/own.egg-info/PKG-INFO": "here"})
    write(tmp_path / "a", {**PROJECT, "kernels/rows.py": source, "kernels/rows.py.txt": "2"})
    (tmp_path / "theformalera.toml").unlink()
    monkeypatch.chdir("a")
    assert run("certify")[0] == 0
    monkeypatch.chdir(tmp_path)
    Path("a").rename("b")
    edit("b/own.egg-info/PKG-INFO", "here", "there")
    assert run("certify", "--check", "b" / CERTIFICATE)[0] == 0
    edit("b/kernels/rows.py.txt", "2", "3")
    code, said = run("certify", "--check", "b" / CERTIFICATE)
    assert (code, "kernels/rows.py.txt has changed" in said) == (1, True)


@pytest.mark.parametrize("gain", ["int(open('../gain').read())", "int(os.environ['KERNEL_GAIN'])"])
def test_check_sees_a_change_of_meaning_from_outside_the_project(run, monkeypatch, tmp_path, gain):
    source = "import os\n" + HEAD + ROWS.replace("x * 2", f"x * {gain}")
    write(tmp_path / "p", {**PROJECT, "kernels/rows.py": source})
    monkeypatch.chdir("p")
    for value, commands, code in [("2", ([], ["--check", CERTIFICATE]), 0), ("3", ([],), 1)]:
        write(tmp_path, {"gain": value})
        monkeypatch.setenv("KERNEL_GAIN", value)
        assert all(run("certify", *flags)[0] == code for flags in commands)
    code, said = run("certify", "--check", CERTIFICATE)
    assert (code, "changed: what the spec computes" in said) == (1, True)


def test_certify_does_not_trust_the_quick_key(run, monkeypatch):
    assert run("verify")[0] == 0
    monkeypatch.setattr(Cache, "_is_current", lambda *_: True)
    edit("kernels/rows.py", "x * 2", "x * 3")
    assert (run("verify")[0], run("certify")[0]) == (0, 1)


def test_a_second_run_starts_no_worker_and_gives_the_same_files(run, monkeypatch, tmp_path):
    launcher = """
@tfe.matches(lambda x: x * 2, inputs={"x": "fp32[M, 8]"}, dims={"M": (1, 64)})
def twice(x):
    return x + x
"""
    write(tmp_path, {"kernels/twice.py": HEAD + launcher})
    assert (run("guards", "--emit", GUARDS)[0], run("certify")[0]) == (0, 0)
    with monkeypatch.context() as patch:
        patch.setattr(Pool, "_call", lambda *_: pytest.fail("a worker was started"))
        assert run("guards", "--check", GUARDS)[0] == 0
        code, said = run("certify")
    assert (code, "are up to date: 2 results for 2 kernels" in said) == (0, True)


@pytest.mark.parametrize("change", ["certificate", "page", "policy", "ignored", "claim"])
def test_a_certificate_is_written_again_after_any_change(run, tmp_path, change):
    subprocess.run(["git", "init", "-q"], check=True)
    write(tmp_path, {"n.txt": "", "kernels/rows.py": "open('n.txt').read()\n" + HEAD + ROWS})
    assert run("certify")[0] == 0
    config = PROJECT["theformalera.toml"] + "[policy]\ndomain_narrowing = 'allow'"
    changes = {
        "certificate": {CERTIFICATE: "{}"},
        "page": {CERTIFICATE.with_suffix(".md"): ""},
        "policy": {"theformalera.toml": config},
        "ignored": {".gitignore": "n.txt"},
        "claim": {"kernels/add.py": HEAD + kernel()},
    }
    write(tmp_path, changes[change])
    code, said = run("certify")
    assert (code, said.startswith("✓ wrote")) == (0, True)


def test_a_spec_that_changes_during_the_run_is_not_certified(run, monkeypatch, tmp_path):
    counted = "print(file=open('../runs', 'a')) or min(os.path.getsize('../runs'), 2)"
    source = "import os\n" + HEAD + ROWS.replace("x * 2", f"x * ({counted})")
    write(tmp_path / "p", {**PROJECT, "kernels/rows.py": source})
    monkeypatch.chdir("p")
    code, said = run("certify")
    assert (code, "changed during the run" in said, CERTIFICATE.exists()) == (3, True, False)


def test_private_files_are_no_subjects(run, tmp_path):
    private = {".env": "A=1", "local.yaml": "a: 1", "kernels/local.py": "A = 1"}
    reading = f"import os\n[open(n).read() for n in {[*private]} if os.path.exists(n)]\n"
    write(tmp_path, {**private, ".gitignore": "local.*", "kernels/rows.py": reading + HEAD + ROWS})
    subprocess.run(["git", "init", "-q"], check=True)
    assert run("certify")[0] == 0
    subjects = [subject["name"] for subject in json.loads(CERTIFICATE.read_text())["subject"]]
    assert subjects == ["kernels/helpers.py", "kernels/rows.py"]
    for name in private:
        Path(name).unlink()
    assert run("certify", "--check", CERTIFICATE)[0] == 0


@pytest.mark.parametrize("start", [b"", codecs.BOM_UTF8])
def test_line_ends_and_a_byte_order_mark_do_not_count(run, start):
    run("certify")
    written = CERTIFICATE.read_bytes()
    for path in (*Path("kernels").glob("*.py"), *CERTIFICATE.parent.iterdir()):
        path.write_bytes(start + path.read_bytes().replace(b"\n", b"\r\n"))
    assert run("certify", "--check", CERTIFICATE)[0] == 0
    assert run("certify", "--no-cache")[0] == 0
    assert CERTIFICATE.read_bytes() == written


def test_policy_allows_warns_or_fails(run, tmp_path):
    half = kernel("half", value="x + h + 1e-9 - 1e-9", extra="dtypes={'*': 'fp16'}")
    write(tmp_path, {"kernels/half.py": HEAD + half, "kernels/soft.py": HEAD + SOFTPLUS})
    codes = {
        "precision": ("half", "literal-lost-in-cast"),
        "domain_narrowing": ("scale", "domain-narrowing"),
        "approximations": ("softplus", "approximation"),
    }
    for shift in range(3):
        levels = dict(zip(codes, (["allow", "warn", "fail"] * 2)[shift:], strict=False))
        policy = "".join(f"{entry} = {level!r}\n" for entry, level in levels.items())
        write(tmp_path, {"theformalera.toml": f"[policy]\n{policy}"})
        assert run("certify", "kernels")[0] == 1
        run("verify", "kernels", "--json", "r.json")
        results = {r["kernel"]: r for r in json.loads(Path("r.json").read_text())["results"]}
        for entry, (name, code) in codes.items():
            warned = code in [warning["code"] for warning in results[name]["warnings"]]
            assert warned == (levels[entry] != "allow")
            assert results[name]["reason"] == ("POLICY" if levels[entry] == "fail" else None)
        assert results["scale"]["narrowed"] and results["softplus"]["approximations"]


def test_check_says_what_changed_and_a_fault_leaves_the_certificate(run):
    run("certify")
    written = CERTIFICATE.read_bytes()
    assert run("certify", "--check", CERTIFICATE)[0] == 0
    edit("kernels/helpers.py", "v + v", "v * v")
    edit("kernels/rows.py", "M >= 2", "M >= 3")
    code, said = run("certify", "--check", CERTIFICATE)
    assert code == 1
    for change in ("kernels/helpers.py has changed", "a jit helper", 'now ["M >= 3"]'):
        assert change in said
    assert run("certify")[0] == 1
    assert CERTIFICATE.read_bytes() == written


def test_edited_claims_are_caught_even_under_a_new_digest(run):
    run("certify")
    original = CERTIFICATE.read_text()

    def forged(key, value, redigest, *flags):
        statement = json.loads(original)
        statement["predicate"]["results"][0][key] = value
        if redigest:
            statement["predicate"]["digest"] = digest_of(statement)
        Path("forged.json").write_text(json.dumps(statement))
        return run("certify", "--check", "forged.json", *flags)

    assert forged("verdict", "PROVED", False, "--recheck")[0] == 0
    assert "was edited" in forged("inferred", [], False)[1]
    assert forged("assumptions", [], True)[0] == 1
    code, said = forged("inferred", [], True, "--recheck")
    assert (code, "inferred: certified []" in said, "cvc5 confirmed" in said) == (1, True, True)


def test_cvc5_gives_its_own_answer():
    text = "(declare-const n Int)(assert (< {} n 2))"
    assert [solve_with_cvc5(text.format(lo)) for lo in (0, 1)] == [Answer.SAT, Answer.UNSAT]


def new_key(name):
    key, pem = Ed25519PrivateKey.generate(), serialization.Encoding.PEM
    private = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    Path(f"{name}.pem").write_bytes(key.private_bytes(pem, *private))
    public = serialization.PublicFormat.SubjectPublicKeyInfo
    Path(f"{name}.pub").write_bytes(key.public_key().public_bytes(pem, public))
    return key.public_key()


def test_signatures(run):
    public, _ = new_key("ours"), new_key("theirs")
    run("certify", "--out", "plain")
    assert run("certify", "--key", "ours.pem")[0] == 0
    envelope = json.loads(CERTIFICATE.read_text())
    payload, kind = base64.b64decode(envelope["payload"]), envelope["payloadType"].encode()
    assert payload == Path("plain/certificate.json").read_bytes()
    signed = b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)
    public.verify(base64.b64decode(envelope["signatures"][0]["sig"]), signed)
    assert run("certify", "--check", CERTIFICATE, "--key", "ours.pub")[0] == 0
    assert run("certify", "--check", CERTIFICATE, "--key", "theirs.pub")[0] == 1
    assert run("certify", "--check", "plain", "--key", "ours.pub")[0] == 1
    envelope["payload"] = base64.b64encode(payload + b" ").decode()
    CERTIFICATE.write_text(json.dumps(envelope))
    assert run("certify", "--check", CERTIFICATE, "--key", "ours.pem")[0] == 1
    shutil.copy("theformalera.toml", "bad.pem")
    for key, said in [("bad.pem", "not an Ed25519"), ("ours.pub", "public"), ("no.pem", "No such")]:
        code, text = run("certify", "--key", key)
        assert (code, said in text) == (2, True)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        "{}",
        "[" * 10**5,
        '{"payload": 3}',
        '{"payload": "e30=", "payloadType": "x", "signatures": []}',
        '{"_type": "https://in-toto.io/Statement/v1", "subject": [], "predicate": {},'
        ' "predicateType": "urn:theformalera:certificate:v2"}',
    ],
    ids=range(7),
)
def test_a_damaged_certificate_is_a_clear_error(run, text):
    Path("c.json").write_text(text)
    code, said = run("certify", "--check", "c.json")
    assert (code, said.startswith("error: c.json is damaged")) == (2, True)
