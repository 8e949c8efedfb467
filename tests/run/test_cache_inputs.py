"""Ways for a spec to come by a number, none of which may leave a stale PROVED or leak a secret."""

import hashlib
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from shell_support import GOOD, HEAD, kernel, spec, write

from theformalera.run.pool import Pool

IMPORTS = "import configparser, functools, os, pathlib, sqlite3, torch\n"


def scaled(setup, gain):
    """A file that is PROVED just when `gain` is 1."""
    source = spec(body=f"x + h * {gain}") + HEAD + kernel(target="acme/ops@1.0:add")
    return {"k.py": f"{IMPORTS}{setup}\n{source}"}


def in_file(name, text):
    return lambda gain, _: write(Path(), {name: text.format(gain)})


def in_variable(name):
    return lambda gain, monkeypatch: gain != 1 and monkeypatch.setenv(name, str(gain))


def in_secret(gain, monkeypatch):
    monkeypatch.setenv("KERNEL_TOKEN", str(gain))


def in_database(gain, _):
    with closing(sqlite3.connect("gain.db")) as database:
        database.execute(f"pragma user_version = {gain}")


def behind_link(gain, _):
    write(Path(), {f"v{gain}/gain": str(gain), f"v{gain}/inner/empty": ""})
    Path("link").unlink(missing_ok=True)
    os.symlink(f"v{gain}/inner", "link")


WAYS = {
    "config parser": (
        "INI = configparser.ConfigParser(); INI.read('m.ini')",
        "INI.getint('m', 'gain')",
        in_file("m.ini", "[m]\ngain = {}"),
    ),
    "memoised loader": (
        "load = functools.cache(lambda: int(open('gain').read())); load()",
        "load()",
        in_file("gain", "{}"),
    ),
    "getattr": ("import gains; NAME = 'g'", "getattr(gains, NAME)", in_file("gains.py", "g = {}")),
    "nested module": (
        "import layers; NET = torch.nn.Sequential(layers.Gain())",
        "NET(1)",
        in_file(
            "layers.py", "import torch\nclass Gain(torch.nn.Module):\n forward = lambda s, x: {}"
        ),
    ),
    "dotenv": ("GAIN = int(open('.env').read())", "GAIN", in_file(".env", "{}")),
    "new variable in a copy": (
        "ENV = os.environ.copy()",
        "int(ENV.get('KERNEL_GAIN', 1))",
        in_variable("KERNEL_GAIN"),
    ),
    "environb": ("", "int(os.environb.get(b'KERNEL_GAIN', 1))", in_variable("KERNEL_GAIN")),
    "secret variable": ("", "int(os.environ['KERNEL_TOKEN'])", in_secret),
    "database": (
        "GAIN, = sqlite3.connect('gain.db').execute('pragma user_version').fetchone()",
        "GAIN",
        in_database,
    ),
    "resolved link": (
        "",
        "int((pathlib.Path('link').resolve().parent / 'gain').read_text())",
        behind_link,
    ),
    "through a link": ("", "int(open('link/../gain').read())", behind_link),
    "size": ("", "os.path.getsize('f')", lambda gain, _: Path("f").write_text("x" * gain)),
    "read in C": (
        "GAIN = os.path.isfile('g') and int(torch.from_file('g', size=1, dtype=torch.uint8))",
        "GAIN",
        lambda gain, _: Path("g").write_bytes(bytes([gain])),
    ),
    "access": ("", "(1 + os.access('2', os.F_OK))", lambda gain, _: Path(str(gain)).touch()),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_change_of_meaning_is_seen(verify, monkeypatch, way):
    setup, gain, put = WAYS[way]
    put(1, monkeypatch)
    assert verify(scaled(setup, gain), "k.py").column("verdict") == ["PROVED"]
    assert verify({}, "k.py").column("cached") == [True]
    put(2, monkeypatch)
    assert verify({}, "k.py").column("reason") == ["MISMATCH"]


def test_a_c_extension_may_read_anything_so_the_files_are_imported_again(verify, monkeypatch):
    verify({"k.py": "import cryptography.hazmat.bindings._rust\n" + GOOD}, "k.py")
    warm, started = Pool.warm, []
    monkeypatch.setattr(Pool, "warm", lambda self: started.append(self) or warm(self))
    assert verify({}, "k.py").column("cached") == [True] and started


def test_a_spec_that_is_not_traced_is_not_taken_for_another(verify):
    def messages(call):
        source = spec(body=f"x + h.{call}") + HEAD + kernel(target="acme/ops@1.0:add")
        run = verify({"k.py": source}, "k.py")
        assert (run.column("verdict"), run.column("cached")) == (["UNKNOWN"], [False])
        return run.column("message")

    assert messages("nonzero()") != messages("unique()")


@pytest.mark.parametrize(
    "reading",
    [
        "os.environ.copy()",
        "{**os.environ}",
        "[os.environ[name] for name in os.environ]",
        "os.environ['KERNEL_TOKEN'], os.environ['KERNEL_URL']",
        "open('.env').read()",
    ],
)
def test_no_hash_of_a_secret_is_kept(verify, monkeypatch, tmp_path, reading):
    secrets = {"KERNEL_TOKEN": "fake-1", "KERNEL_URL": "db://me:fake-2@db", "KERNEL_X": "fake-3"}
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    assert verify({"k.py": f"import os\n{reading}\n{GOOD}", ".env": "fake-4"}, "k.py").code == 0
    entries = [path for path in tmp_path.glob(".theformalera/cache/**/*") if path.is_file()]
    kept = "".join(path.read_text() for path in entries)
    assert kept and "fake-" not in kept
    for value in (*secrets.values(), "fake-4"):
        assert hashlib.sha256(value.encode()).hexdigest() not in kept
