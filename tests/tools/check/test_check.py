import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from shell_support import HEAD, kernel, spec
from triage_support import CONFIG, source

import theformalera as tfe
from theformalera.project.config import Config
from theformalera.tools.check.packs import PACKS
from theformalera.tools.check.project import release_of
from theformalera.tools.check.rules import AUTOTUNE_RULE, CALL_RULES, SYNTAX_RULES

FILE = "kernels/add.py"
HELPER = """
@triton.jit
def helper(X, BLOCKS: tl.constexpr):
    if BLOCKS:
        tl.make_block_ptr(X, (64,), (1,), (0,), (16,), (0,))
    tl.squeeze(tl.arange(0, 16)[None, :], 0)
"""


def paths(problems):
    return [problem["path"] for problem in problems]


def test_every_field_problem_comes_in_one_sorted_pass(space):
    bad_spec = spec(body="x[:, :7]") + 'spec.node("odd", outputs={"y": "fp99[T]"})(add_spec)\n'
    space.write(
        {
            "theformalera.toml": CONFIG + "domain = { T = [1, 999999] }\n",
            FILE: source('domain={"T": (0, 9)}, assume=["Q > 1"],', inside="tl.arange(0, 3)"),
            "kernels/broken.py": HEAD + kernel(extra="domain=3") + "1 / 0",
            "kernels/lost.py": HEAD + kernel(target="ops@1.0:sofmax", extra="assume=['T >']"),
            "kernels/own.py": HEAD + bad_spec + kernel(target="acme/ops@1.0:add"),
        }
    )
    run = space.run("check")
    problems = run.report["problems"]
    assert (run.code, run.report["results"]) == (2, [])
    assert (problems["rule"], problems["rules_applied"]) == ([], "")
    assert list(dict.fromkeys(paths(problems["field"]))) == [
        "kernels.add.add_kernel.assume[0]",
        "kernels.add.add_kernel.domain.T",
        "kernels.broken",
        "kernels.lost.add.assume[0]",
        "kernels.own.add.function",
        "kernels.own.odd.outputs.y",
        "profiles.prefill.domain.T",
        "references.kernels.lost.add",
    ]
    assert "error: kernels.add.add_kernel.domain.T: " in run.err
    sought = problems["field"][-1]["message"]
    assert "ops@1.0:sofmax" in sought and "It has: " in sought and "softmax" in sought


def test_no_mistake_hides_another(space):
    layouts = "layout={'X': tfe.layout.permuted(0, 0), 'Y': tfe.layout.ragged('nowhere')},"
    faulty = source(layouts + "assume=['Q > 1', 'zeros(Z)', 'n > 0'], dtypes={'Hh': 'fp17'},")
    config = CONFIG + "[verify]\ntimeout = 0\n[policy]\nprecision = 'no'"
    unused = spec(body="x.sum(0)")
    space.write({"theformalera.toml": config, FILE: faulty, "kernels/unused.py": unused})
    run = space.run("check")
    own = ["assume[0]", "assume[1]", "dtypes.Hh", "layout.X", "layout.Y"]
    expected = [f"kernels.add.add_kernel.{field}" for field in own]
    expected += ["kernels.unused.add.function", "policy.precision", "verify.timeout"]
    assert (run.code, paths(run.report["problems"]["field"])) == (2, expected)
    assert [p.path for p in tfe.validate_against_catalog("theformalera.toml").field] == expected
    space.write({"theformalera.toml": config + "\n[[["})
    assert paths(space.run("check").report["problems"]["field"]) == ["config"]


def test_a_spec_that_ends_its_worker_spares_the_files_other_claims(space):
    dying = spec(body="__import__('os')._exit(1)") + kernel(target="acme/ops@1.0:add")
    space.write({FILE: HEAD + dying + kernel("other", extra="domain={'T': 0}")})
    found = paths(space.run("check", FILE).report["problems"]["field"])
    assert found == ["kernels.add.add", "kernels.add.other.domain.T"]


def test_the_config_or_the_flag_chooses_the_pack(space):
    text = source(top=HELPER, inside="helper(X, BLOCK > 2048)")
    space.write({"theformalera.toml": '[toolchain]\ntriton = "3.6.0"\n' + CONFIG, FILE: text})

    def outcome(*flags):
        run = space.run("check", *flags)
        problems = run.report["problems"]
        assert problems["field"] == []
        return (
            run.code,
            [problem["rule"] for problem in problems["rule"]],
            problems["rules_applied"],
        )

    assert outcome() == (2, ["function-exists"], "3.6.0")
    again = space.run("check").err
    assert "error [function-exists]: " in again and space.line(FILE, "tl.squeeze") in again
    assert outcome("--triton", "3.9.0") == (0, [], "3.9.0")
    assert outcome("--triton", "3.9") == (0, ["engine-version-known"], "")
    space.write({FILE: text.replace("2048", "512")})
    assert outcome("--triton", "3.9.0") == (2, ["block-pointer"], "3.9.0")


def test_a_rule_problem_stops_neither_the_import_nor_the_proof(space):
    tuned = "@triton.autotune([triton.Config({})], key=['size'])\n@triton.jit"
    config = '[toolchain]\ntriton = "3.9.0"\n' + CONFIG
    text = source().replace("@triton.jit", tuned)
    space.write({"theformalera.toml": config, FILE: text})
    report = space.run("verify").report
    assert [result["verdict"] for result in report["results"]] == ["PROVED"]
    assert [problem["rule"] for problem in report["problems"]["rule"]] == [AUTOTUNE_RULE]
    space.write({FILE: source('domain={"T": 0},')})
    report = space.run("verify").report
    assert [result["verdict"] for result in report["results"]] == ["ERROR"]
    assert paths(report["problems"]["field"]) == ["kernels.add.add_kernel.domain.T"]


def test_only_one_of_the_python_functions_reads_the_catalog(space):
    space.write(
        {
            "lost.py": source(target="nobody@1.0:add", inside="0 < BLOCK < 9"),
            "own.py": HEAD + spec() + kernel(target="acme/ops@1.0:add", extra="domain={'T': 5000}"),
        }
    )
    lost = runpy.run_path("lost.py")["add_kernel"]
    alone = tfe.validate(lost, triton="3.8.0")
    assert (alone.field, alone.rules_applied, alone.ok) == ([], "3.8.0", False)
    assert [problem.rule for problem in alone.problems] == ["chained-comparison"]
    assert tfe.validate(lost, triton="3.9.0").ok
    (unknown,) = tfe.validate_against_catalog(lost).problems
    assert unknown.path == "references.lost.add_kernel" and "ops@1.0" in unknown.message
    own = runpy.run_path("own.py")
    assert [p.path for p in tfe.validate(own["add"], own["spec"]).field] == ["own.add.domain.T"]
    assert not tfe.validate(print).ok and not tfe.validate("missing.py").ok


@pytest.mark.skipif(release_of(Config()) not in PACKS, reason="no pack for this Triton")
def test_the_installed_release_agrees_with_its_pack():
    script = Path(__file__).parents[3] / "scripts" / "confirm_rules.py"
    run = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert set(run.stdout.rpartition("rules:")[2].split()) == {
        *CALL_RULES,
        *SYNTAX_RULES,
        AUTOTUNE_RULE,
    }
