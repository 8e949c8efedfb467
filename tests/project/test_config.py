from pathlib import Path

import pytest
from shell_support import write

from theformalera.project.config import ConfigError, Profile, load_config
from theformalera.project.files import open_project
from theformalera.project.problems import UsageError
from theformalera.results import Settings

SAMPLE = Path(__file__).parents[1] / "formats" / "config-1.toml"


@pytest.mark.parametrize(
    "encode",
    [str.encode, lambda text: ("\ufeff# größe\n" + text).replace("\n", "\r\n").encode()],
    ids=["clean", "bom-crlf-unicode"],
)
def test_the_first_format_is_read(tmp_path, encode):
    write(tmp_path, {"theformalera.toml": encode(SAMPLE.read_text()), "kernels/a.py": ""})
    project = open_project(profile="decode")
    policy = {"domain_narrowing": "allow", "approximations": "warn", "precision": "fail"}
    assert project.settings == Settings(masked_load_zero=True, policy=policy)
    assert project.profile == Profile("decode", {"T": (1, 256), "B": (8, 8)}, guards=False)
    assert (project.config.timeout, project.config.triton) == (30, "3.9.0")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[verify]\ntimout = 3", "verify.timout: unknown key; did you mean 'timeout'?"),
        ("[polcy]", "polcy: unknown key; did you mean 'policy'?"),
        ("timeout = 3", "timeout: unknown key; it belongs under [verify]"),
        ("[verify]\ntimeout = true", "verify.timeout: expected seconds"),
        ("[verify]\ntimeout = nan", "verify.timeout: expected seconds"),
        ("[policy]\nprecision = 'error'", 'policy.precision: expected one of "allow", "warn"'),
        ("[project]\nkernels = 'kernels'", "project.kernels: expected a list of paths"),
        ("[profiles.a]\ndomain = {T = [9, 1]}", "profiles.a.domain.T: expected an integer, or"),
        ("profiles = {a = 1}", "profiles.a: expected a table"),
        ("[verify]\ntimeout =\xa060", r"'timeout =\xa060'"),
        ("[VERIFY]", "did you mean 'verify'?"),
        ("[project", "cannot be read as TOML"),
        (b"\xff\xfe", "cannot be read as TOML"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(tmp_path, text, complaint):
    write(tmp_path, {"theformalera.toml": text})
    with pytest.raises(ConfigError) as error:
        load_config(tmp_path / "theformalera.toml")
    assert "theformalera.toml" in str(error.value) and complaint in str(error.value)


def test_all_mistakes_come_at_once_and_sorted(tmp_path):
    write(tmp_path, {"theformalera.toml": "[verify]\nx = 1\n[policy]\nprecision = 1"})
    with pytest.raises(ConfigError) as error:
        open_project()
    assert [problem.path for problem in error.value.problems] == ["policy.precision", "verify.x"]


def test_folders_are_searched_from_a_config_above(tmp_path, monkeypatch):
    skipped = ["x_bench.py", ".hid/a.py", "env/pyvenv.cfg", "env/a.py", "_theformalera_guards.py"]
    names = ["b.py", "sub/a.py", "setup.py", "reproduce_b_add.py", "notes.txt", *skipped]
    write(tmp_path, {f"kernels/{name}": "" for name in names})
    write(tmp_path, {"theformalera.toml": SAMPLE.read_text(), "specs/s.py": ""})
    monkeypatch.chdir(tmp_path / "kernels")
    project = open_project()
    assert [*map(project.show, project.files)] == ["kernels/b.py", "kernels/sub/a.py", "specs/s.py"]
    named = open_project(["b.py", "./b.py", "x_bench.py"])
    assert [path.name for path in named.files] == ["b.py", "x_bench.py"]
    assert named.spec_files == (tmp_path / "specs/s.py",)


@pytest.mark.parametrize(
    ("config", "paths", "profile", "complaint"),
    [
        (None, [], None, "no theformalera.toml"),
        (None, ["gone.py"], None, "gone.py: no such file"),
        ("", ["theformalera.toml"], None, "expected a .py file"),
        ("", [], None, "project.kernels: names no files"),
        ("[project]\nkernels = ['gone']", [], None, "project.kernels: gone: no such file"),
        ("[profiles.decode]", ["."], "decod", "did you mean 'decode'?"),
    ],
)
def test_what_cannot_be_opened_is_explained(tmp_path, config, paths, profile, complaint):
    write(tmp_path, {} if config is None else {"theformalera.toml": config})
    with pytest.raises(UsageError) as error:
        open_project(paths, profile)
    assert complaint in str(error.value)


PYPROJECT = '[project]\nname = "acme"\n[tool.theformalera.project]\nkernels = ["k.py"]\n'


def test_a_table_in_pyproject_is_the_config_unless_the_folder_has_our_own_file(tmp_path):
    others = {
        "sub/pyproject.toml": 'dependencies = ["theformalera"]',
        "sub/in/pyproject.toml": "[[",
    }
    write(tmp_path, {"pyproject.toml": "\ufeff" + PYPROJECT, "k.py": "", "j.py": "", **others})
    project = open_project(start=tmp_path / "sub/in")
    assert (project.root, project.files) == (tmp_path, (tmp_path / "k.py",))
    write(tmp_path, {"theformalera.toml": '[project]\nkernels = ["j.py"]'})
    assert open_project().files == (tmp_path / "j.py",)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[tool.theformalera]\ntimeout = 3", "it belongs under [tool.theformalera.verify]"),
        ("[tool.theformalera]", "under [tool.theformalera.project], or pass a PATH"),
        ("tool.theformalera = 3", "config: it has no [tool.theformalera] table"),
        (PYPROJECT, "pyproject.toml: tool.theformalera.project.kernels: k.py: no such file"),
        (PYPROJECT + "[[", "pyproject.toml: config: cannot be read as TOML"),
    ],
)
def test_a_mistake_in_pyproject_is_named_as_that_file_spells_it(tmp_path, text, complaint):
    write(tmp_path, {"pyproject.toml": text})
    with pytest.raises(UsageError) as raised:
        open_project()
    assert complaint in str(raised.value)
