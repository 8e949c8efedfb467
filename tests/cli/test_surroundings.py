"""The tool on other people's machines: their pipes, folders, Pythons, Tritons and signers."""

import base64
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from shell_support import GOOD, HEAD, kernel, spawn, spec, write

from theformalera.emit.paths import relative_text
from theformalera.run.process import Process
from theformalera.tools.certificates import signing


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("verify k.py -j1 --junit /dev/stdout --json r.json", 0),
        ("check k.py -j1 --json r.json", 0),
        ("verify missing.py", 2),
        ("specs", 0),
        ("--help", 0),
    ],
)
def test_a_closed_pipe_changes_neither_the_code_nor_the_report(
    command, code, closed_pipe, tmp_path
):
    write(tmp_path, {"k.py": GOOD})
    assert spawn(*command.split(), stdout=closed_pipe, stderr=closed_pipe).wait() == code
    if "r.json" in command:
        assert json.loads(Path("r.json").read_text())["ok"]


def test_reports_hold_no_absolute_path_and_reproducers_move_with_the_tree(tmp_path):
    source = HEAD + "from helpers import minus\n"
    files = {
        "project/theformalera.toml": '[project]\nkernels = ["ks"]\nspecs = ["specs"]\n',
        "project/ks/k.py": source + kernel(target="acme/ops@1.0:add", value="minus(x, h)"),
        "project/specs/s.py": spec(),
        "library/helpers.py": HEAD + "@triton.jit\ndef minus(x, h):\n    return x - h\n",
        "library/broken.py": "open(__file__ + '.missing')",
    }
    write(tmp_path / "old", files)
    project, library = tmp_path / "old/project", tmp_path / "old/library"
    flags = [f"--{name}=out/r.{name}" for name in ("json", "junit", "sarif", "html")]
    flags += ["-j1", "--reproducers", str(project / "out"), "ks", str(library / "broken.py")]
    run = spawn("verify", *flags, cwd=project, env={**os.environ, "PYTHONPATH": str(library)})
    assert "1 failed, 1 error" in run.communicate()[0]
    written = {path.name: path.read_text() for path in (project / "out").iterdir()}
    assert len(written) == 5
    assert [name for name, text in written.items() if str(tmp_path) in text] == []
    (tmp_path / "old").rename(tmp_path / "new")
    script = tmp_path / "new/project/out/reproduce_k_add.py"
    shown = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (shown.returncode, shown.stdout.splitlines()[-1][:9]) == (1, "MISMATCH:")


def test_only_paths_are_made_relative(tmp_path):
    root, kept = tmp_path / "a b", f"a /b/ c, x{tmp_path}/y, Qwen/tmp/z"
    text = f"({root}/k.py:3), '{tmp_path}/a bc/k.py', {kept}"
    assert relative_text(text, root) == f"(k.py:3), '../a bc/k.py', {kept}"


def test_workers_need_no_memfd(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    root = Process.start(os.environ)
    try:
        child = root.fork()
        child.call(os.write, 2, b"last words")
        assert "last words" in child.kill()
    finally:
        root.kill()


def test_an_old_triton_is_named(tmp_path):
    write(tmp_path, {"k.py": GOOD, "old/triton-3.5.1.dist-info/METADATA": ""})
    run = spawn("verify", "k.py", env={**os.environ, "PYTHONPATH": str(tmp_path / "old")})
    assert "Triton 3.5.1 is installed" in run.communicate()[1] and run.returncode == 2


@pytest.mark.parametrize("hint", [{}, {"keyid": ""}, {"keyid": None}, {"keyid": "release key"}])
def test_a_signature_counts_whatever_its_keyid(hint):
    ours, theirs, stranger = (Ed25519PrivateKey.from_private_bytes(bytes([n] * 32)) for n in b"abc")
    signed = [signing.sign(b"{}", key) for key in (theirs, ours)]
    signatures = [{"sig": one["signatures"][0]["sig"], **hint} for one in signed]
    document = {**signed[0], "signatures": signatures}
    assert signing.is_signed_by(signing.open_envelope(document), ours.public_key())
    assert not signing.is_signed_by(signing.open_envelope(document), stranger)
    forged = {**document, "payload": base64.b64encode(b"[]").decode()}
    assert not signing.is_signed_by(signing.open_envelope(forged), ours)
