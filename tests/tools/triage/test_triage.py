import pytest
from triage_support import CONFIG, LAUNCH, git, source

from theformalera.cli import triage as triaging
from theformalera.run.pool import Pool

FILE = "kernels/add.py"
LIMIT = 'assume=["T <= 4096"],'
GUARDS = "kernels/_theformalera_guards.py"
IMPORT = "from _theformalera_guards import AssumptionViolated, guard_add_kernel, guarded"
FALLBACK = (
    "try:\n        guard_add_kernel({})\n    except AssumptionViolated:\n        return x + h"
)


def triage(space, old, new, *arguments, config=CONFIG, guards=False, **files):
    space.commit({"theformalera.toml": config, FILE: old})
    space.write({FILE: new, **{f"{name}.py": text for name, text in files.items()}})
    if guards:
        assert space.run("guards", "--emit", GUARDS).code == 0
    return space.run("triage", *arguments)


def rows(run):
    return [(f["change"], f["old"], f["new"], f["bucket"]) for f in run.report["findings"]]


def states(finding):
    return {name: cell["state"] for name, cell in finding["cells"].items()}


def test_an_assumption_that_a_profile_breaks_is_loose(space):
    new = source(LIMIT + "  # the <b>mask</b> | stops there", needy=True)
    run = triage(space, source(), new, "--markdown", "pr.md")
    assert (run.code, run.report["base"]) == (1, "origin/main")
    assert rows(run) == [("added", None, "T <= 4096", "LOOSE")]
    (found,) = run.report["findings"]
    decode, prefill = found["cells"].values()
    assert (decode["state"], decode["citation"]) == ("forced", "theformalera.toml:5")
    assert (prefill["state"], prefill["witness"]) == ("unprotected", {"T": 4097})
    assert prefill["citation"] == space.line(FILE, LAUNCH)
    assert found["comment"] == "the <b>mask</b> | stops there"
    assert "T <= 4096" in run.err and "open in prefill" in run.err
    markdown = (space.folder / "pr.md").read_text()
    assert "`T <= 4096`" in markdown and "<b>" not in markdown
    assert {line.count("|") for line in markdown.splitlines() if line[:1] == "|"} == {6}
    assert git(space.folder, "status", "--short", "--ignored") == f" M {FILE}\n?? pr.md\n"


@pytest.mark.parametrize(
    ("before", "cited"),
    [
        ("if n > 4096 * H:\n        return x + h", "if n >"),
        ("check_size(x)", "assert len"),
    ],
)
def test_a_launcher_forces_it(space, before, cited):
    top = "MOST = 4096\ndef check_size(t):\n    assert len(t) <= MOST"
    old = source('domain={"T": (1, 8192)},', before, top=top)
    run = triage(space, old, source('domain={"T": (1, 4096)},', before, top=top, needy=True))
    assert (run.code, rows(run)) == (0, [("modified", "T <= 8192", "T <= 4096", "COVERED")])
    assert run.report["findings"][0]["cells"]["prefill"]["citation"] == space.line(FILE, cited)


def test_a_launchers_own_argument_is_tied_to_the_dim(space):
    app = (
        "from kernels.add import add_kernel\n"
        "def run(x, h, y, rows):\n"
        "    if not x.is_contiguous():\n"
        "        x = x.contiguous()\n"
        "    if rows > 4096:\n"
        "        raise ValueError(rows)\n"
        "    add_kernel[(rows * 5,)](x, h, y, rows * 5120, BLOCK=1024)"
    )
    space.write({"app.py": app})
    new = source(
        'assume=["T <= 4096", "contiguous(X)", "contiguous(Hh)"],', launch="pass", needy=True
    )
    run = triage(space, source(launch="pass"), new)
    assert {f["new"]: f["bucket"] for f in run.report["findings"]} == {
        "T <= 4096": "COVERED",
        "contiguous(X)": "COVERED",
        "contiguous(Hh)": "LOOSE",
    }


def test_each_way_of_calling_a_guard(space):
    """One kernel and one guard module, under launchers that differ."""
    config = CONFIG + "\n[profiles.bare]\nguards = false\n"
    new = source(LIMIT, FALLBACK.format("T"), top=IMPORT, needy=True)
    run = triage(space, source(), new, config=config, guards=True)
    (found,) = run.report["findings"]
    assert states(found) == {"decode": "forced", "prefill": "caught", "bare": "unprotected"}
    assert (run.code, found["reason"]) == (1, "open in bare")
    space.write({"theformalera.toml": CONFIG})

    def outcome(before, launch=LAUNCH, rest=""):
        space.write({FILE: source(LIMIT, before, launch, top=IMPORT, needy=True) + rest})
        (found,) = space.run("triage").report["findings"]
        cell = found["cells"]["prefill"]
        return found["bucket"], cell["state"], cell.get("fallback"), found["tags"]

    assert outcome(FALLBACK.format("h.size(0)")) == ("COVERED", "caught", True, ["some-profiles"])
    guarded = LAUNCH.replace("add_kernel", "guarded(add_kernel)")
    assert outcome("", guarded) == ("LOOSE", "caught", False, [])
    caller = "def model(x, h):\n    " + FALLBACK.replace("guard_add_kernel({})", "add(x, h)")
    assert outcome("", guarded, caller)[::3] == ("COVERED", ["indirect", "some-profiles"])
    assert outcome(FALLBACK.format("H")) == ("LOOSE", "unprotected", None, [])


def test_a_stale_guard_is_no_catch_and_a_deleted_assumption_leaves_it_tight(space):
    def version(extra, needy=True):
        return {FILE: source(extra, FALLBACK.format("T"), top=IMPORT, needy=needy)}

    space.write({"theformalera.toml": CONFIG, **version(LIMIT)})
    space.run("guards", "--emit", GUARDS)
    space.commit({})
    space.write(version('assume=["T <= 2048"],'))
    (found,) = space.run("triage").report["findings"]
    assert found["bucket"] == "LOOSE" and "stale" in found["cells"]["prefill"]["why"]
    space.write(version("", needy=False))
    run = space.run("triage")
    assert (run.code, rows(run)) == (0, [("deleted", "T <= 4096", None, "TIGHT")])
    assert run.report["findings"][0]["tags"] == ["stale"]


def test_the_tight_pass_covers_what_did_not_change(space):
    text = source(
        'assume=["T % 2 == 0", "T <= 4096", "contiguous(X)"],', "assert T > 7", needy=True
    )
    run = triage(space, text, text)
    assert run.code == 0
    assert [(f["change"], f["new"], f["bucket"], f["tags"]) for f in run.report["findings"]] == [
        ("unchanged", "T > 7", "TIGHT", ["stale"]),
        ("unchanged", "T % 2 == 0", "TIGHT", []),
    ]


def test_deleting_what_is_still_needed_is_loose(space):
    old = source(LIMIT, "assert T <= 4096", needy=True)
    run = triage(space, old, source(LIMIT, needy=True))
    assert rows(run) == [("deleted", "T <= 4096", None, "LOOSE")]
    assert run.report["findings"][0]["cells"]["prefill"]["witness"] == {"T": 4097}
    space.write({FILE: source(LIMIT, "assert T <= 8192", needy=True)})
    assert rows(space.run("triage")) == [("modified", "T <= 4096", "T <= 8192", "LOOSE")]
    space.write({FILE: source("", "assert T <= 4096")})
    assert rows(space.run("triage")) == [("deleted", "T <= 4096", None, "TIGHT")]


def test_asserts_of_each_kind(space):
    before = (
        "assert H == 5120\n    assert n <= 4096 * H\n    assert x.is_cuda and is_fine(h)\n"
        "    assert T != 300  # a bad size"
    )
    inside = "tl.static_assert(BLOCK % 16 == 0)\n    tl.device_assert(offs >= 0)"
    new = source(LIMIT, before, f"{LAUNCH}\n    assert y.sum() > 0", inside, needy=True)
    run = triage(space, source(LIMIT, needy=True), new, config=CONFIG.partition("[prof")[0])
    found = {f["new"]: f for f in run.report["findings"] if f["change"] == "added"}
    assert {text: f["bucket"] for text, f in found.items()} == {
        "H == 5120": "IGNORE",
        "n <= 4096 * H": "IGNORE",
        "x.is_cuda and is_fine(h)": "LOOSE",
        "T != 300": "LOOSE",
        "BLOCK % 16 == 0": "COVERED",
        "offs >= 0": "IGNORE",
    }
    assert found["T != 300"]["cells"]["default"]["witness"] == {"T": 300}
    assert found["x.is_cuda and is_fine(h)"]["tags"] == ["unreadable"]
    (line,) = [line for line in run.err.splitlines() if line.startswith("IGNORE")]
    assert "implied by the spec" in line and "restates `T <= 4096`" in line


def test_scope_goes_by_symbol(space):
    namesake = "def add_kernel(): ...\ndef run(): add_kernel[1,]()"
    new = source(LIMIT, launch="pass", needy=True)
    run = triage(space, source(launch="pass"), new, other=namesake)
    assert (run.code, rows(run)) == (0, [("added", None, "T <= 4096", "OUT_OF_SCOPE")])
    app = "from kernels.add import add_kernel as k\ndef run(x, n):\n    k[(1,)](x, x, x, n, 1024)"
    space.write({"far/away/app.py": app})
    cell = space.run("triage").report["findings"][0]["cells"]["prefill"]
    assert (cell["state"], cell["citation"]) == ("unprotected", "far/away/app.py:3")


SCALE = """
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("t/ops@1.0")


@spec.node("scale", inputs={{"x": "fp32[T, 16]"}}, outputs={{"y": "fp32[T, 16]"}},
           dims={{"T": (1, 512)}}, constants={{"c": {c}}})
def scale(x, c):
    return x * c


@tfe.implements("t/ops@1.0:scale", grid=("T",))
@triton.jit
def scale_kernel(X, Y, stride_x, stride_y, c):
    row, cols = tl.program_id(0){cast}, tl.arange(0, 16)
    tl.store(Y + row * stride_y + cols, tl.load(X + row * stride_x + cols) * c)


def run(x):
    y = x.new_empty(x.shape)
    scale_kernel[(len(x),)](x, y, x.stride(0), y.stride(0), 2.0)
"""


def test_model_constants_and_inferred_bounds(space):
    run = triage(space, SCALE.format(c=2.0, cast=".to(tl.int64)"), SCALE.format(c=3.0, cast=""))
    constant, x, y = run.report["findings"]
    assert (constant["old"], constant["new"]) == ("c == 2.0", "c == 3.0")
    assert constant["cells"]["decode"]["witness"] == {"c": 2.0}
    assert (x["kind"], x["bucket"], y["bucket"]) == ("inferred bound", "LOOSE", "COVERED")
    shown = x["cells"]["decode"]["witness"]
    assert (shown["T"] - 1) * shown["stride_x"] + 15 >= 2**31


def test_a_library_upgrade(space):
    head, _, rest = source().partition("@tfe.implements")
    call, _, kernel = rest.partition("@triton.jit")
    library = f"{head}@triton.jit{kernel}".replace("grid = (", "assert T <= MOST\n    grid = (")
    space.write(
        {
            "theformalera.toml": CONFIG,
            FILE: f"{head}tfe.implements{call.strip()}(tfe.kernel('vendor.ops:add_kernel'))",
            "old/vendor/ops.py": library + "MOST = 262144",
            "new/vendor/ops.py": library + "MOST = 1024",
        }
    )
    run = space.run("triage", "--library", "old", "new")
    found = run.report["findings"][0]
    assert (run.code, found["change"], found["bucket"]) == (1, "modified", "LOOSE")
    assert "262144" in found["old"] and "1024" in found["new"]
    assert states(found) == {"decode": "forced", "prefill": "unprotected"}
    assert found["citation"] == space.line("new/vendor/ops.py", "assert")


def test_the_baseline(space):
    space.write({"theformalera.toml": CONFIG, FILE: source()})
    run = space.run("triage")
    assert run.code == 2 and "not in a git repository" in run.err
    space.commit({})
    run = space.run("triage", "--base=--nowhere")
    assert run.code == 2 and "unknown git ref '--nowhere'" in run.err
    space.commit({"later.txt": ""})
    git(space.folder, "checkout", "-q", "-b", "topic", "HEAD~1")
    run = space.run("triage", "--base", "main")
    assert (run.code, run.report["findings"], run.report["behind"]) == (0, [], 1)
    assert "1 commit behind main" in run.err


def test_the_baseline_imports_its_own_packages(space, monkeypatch):
    head, _, rest = source(needy=True).partition("@tfe.implements")
    call, _, kernel = rest.partition("@triton.jit")
    claim = f"tfe.implements{call.strip()[:-1]} assume=[LIMIT])"
    claim += "(tfe.kernel('vendor.ops:add_kernel'))"
    files = {FILE: f"{head}from vendor.limits import LIMIT\n{claim}", "theformalera.toml": CONFIG}
    files["src/vendor/ops.py"] = f"{head}@triton.jit{kernel}"
    space.commit({**files, "src/vendor/limits.py": "LIMIT = 'T <= 4096'"})
    space.write({"src/vendor/limits.py": "LIMIT = 'T <= 2048'"})
    monkeypatch.syspath_prepend(space.folder / "src")
    monkeypatch.setattr(triaging, "Pool", Pool)
    assert rows(space.run("triage")) == [("modified", "T <= 4096", "T <= 2048", "LOOSE")]


def test_a_wrappers_assert_is_a_row(space):
    wrapper = "\ndef public(x, h):\n    {}\n    return add(x, h)\n"
    old, new = (source(LIMIT, needy=True) + wrapper.format(s) for s in ("assert len(x) < 99", ""))
    run = triage(space, old, new)
    assert (run.code, rows(run)) == (1, [("deleted", "len(x) < 99", None, "LOOSE")])


def test_a_parameter_that_a_launch_leaves_out_takes_its_default(space):
    def version(c):
        text = SCALE.format(c=c, cast=".to(tl.int64)")
        return text.replace(", 2.0)", ")").replace("stride_y, c)", "stride_y, c=2.0)")

    (found,) = triage(space, version(2.0), version(3.0)).report["findings"]
    assert (found["bucket"], found["cells"]["decode"]["witness"]) == ("LOOSE", {"c": 2.0})
