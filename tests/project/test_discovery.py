import pytest
import shell_support as support
from shell_support import GOOD, HEAD, TARGET, kernel, spec

from theformalera.results import Reason
from theformalera.run import pool as pools

OWN = "acme/ops@1.0:add"


def names(found):
    assert not found.broken, found.broken
    return [(claim.file, claim.kernel) for claim in found.claims]


def test_each_annotation_and_target_is_one_claim_in_source_order(pool_of):
    stacked = HEAD + '@tfe.implements(["a@1:x", "a@1:y"], grid=(1,))' + kernel()[1:]
    claims = pool_of({"k.py": stacked}).discover().claims
    assert [(c.line, c.target) for c in claims] == [(5, "a@1:x"), (5, "a@1:y"), (6, TARGET)]


def test_an_annotation_belongs_to_the_file_that_made_it(pool_of):
    files = {
        "a.py": "import b\nimport helper\n" + GOOD + "helper.claim(b.other)",
        "b.py": HEAD + kernel("other"),
        "helper.py": HEAD + "def claim(k):\n    tfe.implements('a@1:x', grid=(1,))(k)",
    }
    everything = [("a.py", "other"), ("a.py", "add"), ("b.py", "other")]
    assert names(pool_of(files).discover()) == everything
    assert names(pool_of({}, ["a.py"]).discover()) == everything[:2]


def test_files_import_as_their_authors_expect(pool_of):
    files = {
        "pkg/__init__.py": "from .deep import k\nSIZE = 1",
        "pkg/deep/__init__.py": "",
        "pkg/deep/k.py": "from ..util import N\nfrom pkg.util import N\n" + GOOD,
        "pkg/util.py": "N = 1",
        "loose/k.py": "from .util import M\nfrom loose.util import M\n" + GOOD,
        "loose/util.py": "M = 1",
        "one/k.py": "from util import ONE\n" + GOOD,
        "one/util.py": "ONE = 1",
        "two/k.py": "from util import TWO\n" + GOOD,
        "two/util.py": "TWO = 1",
        "select.py": "import select\nselect.poll\n" + GOOD + "assert __name__ != '__main__'",
    }
    found = [file for file, _ in names(pool_of(files).discover())]
    assert found == ["loose/k.py", "one/k.py", "pkg/deep/k.py", "select.py", "two/k.py"]


def test_a_file_runs_once_and_leaves_no_bytecode(pool_of, tmp_path):
    pool = pool_of({"k.py": "open('runs', 'a').write('x')\nimport k\n" + GOOD + kernel("more")})
    assert pool.map(support.misbehave, pool.discover().claims) == ["add", "more"]
    assert (tmp_path / "runs").read_text() == "x"
    assert not (tmp_path / "__pycache__").exists()


@pytest.mark.parametrize("guards", [{}, {"ks/_theformalera_guards.py": "stale and ( broken"}])
def test_the_guard_module_is_not_needed(pool_of, guards):
    imports = (
        "from _theformalera_guards import guard_add, AssumptionViolated\n"
        "from . import _theformalera_guards as guards\n"
        "from ks._theformalera_guards import guarded\n"
    )
    files = {
        "ks/k.py": imports + GOOD + "assert guarded(add).fn is add.fn\nguards.guard_new(1)",
        **guards,
    }
    assert names(pool_of(files).discover()) == [("ks/k.py", "add")]


def test_a_broken_file_is_one_result_and_the_others_go_on(pool_of, monkeypatch):
    monkeypatch.setattr(pools, "_SHORTEST_IMPORT_LIMIT", 0)
    files = {
        "aborts.py": GOOD + "import os\nos.abort()",
        "asks.py": "input()",
        "exits.py": "import sys\nsys.exit(0)",
        "hangs.py": "import time\ntime.sleep(600)",
        "latin.py": b"\n\nx = '\xe9'",
        "missing.py": GOOD + "import not_installed_anywhere",
        "nul.py": "\0",
        "prints.py": "import sys\nprint('x' * 10**6)\nprint('y' * 10**6, file=sys.stderr)\n" + GOOD,
        "syntax.py": "\n\ndef f(:",
    }
    found = pool_of(files, timeout=3).discover()
    assert [claim.file for claim in found.claims] == ["prints.py"]
    broken = {result.kernel: result for result in found.broken}
    assert broken.pop("hangs").reason is Reason.TIMEOUT
    assert [result.reason for result in broken.values()] == [Reason.IMPORT] * 7
    assert ("not UTF-8" in broken["latin"].message, broken["latin"].line) == (True, 3)
    assert "SIGABRT" in broken["aborts"].message and "exit(0)" in broken["exits"].message
    assert "not_installed_anywhere" in broken["missing"].message
    assert (broken["missing"].line, broken["syntax"].line) == (GOOD.count("\n") + 1, 3)


def test_the_interpreter_does_not_leak_in(pool_of, monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    assert "TRITON_INTERPRET" not in pools.worker_environment()
    monkeypatch.delenv("TRITON_INTERPRET")
    pool = pool_of({"k.py": "import os\nos.environ['TRITON_INTERPRET'] = '1'\n" + GOOD})
    assert pool.map(support.kernel_type, pool.discover().claims) == [("JITFunction", None)]


def test_a_files_own_spec_comes_first_and_other_duplicates_are_errors(pool_of):
    files = {
        "theformalera.toml": "[project]\nspecs = ['specs']",
        "specs/shared.py": spec(),
        "imports.py": "import shared\n" + HEAD + kernel(target=OWN),
        "none.py": HEAD + kernel(target=OWN),
        "own.py": spec() + HEAD + kernel(target=OWN),
    }
    pool = pool_of(files, ["imports.py", "none.py"])
    assert pool.map(support.spec_file, pool.discover().claims) == ["shared.py", "shared.py"]
    pool = pool_of({})
    imports, none, own = pool.map(support.spec_file, pool.discover().claims)
    assert (imports, none.reason, own) == ("shared.py", Reason.ANNOTATION, "own.py")


def test_a_profile_narrows_the_domain_but_hides_no_mistake(pool_of):
    config = "[policy]\ndomain_narrowing = 'fail'\n[profiles.p]\ndomain = {T = [8, 256], Z = 3}"
    domains = [None, {"T": (1, 1024)}, {"T": (1, 64)}, {"T": (1, 10**9)}, {"T": (1, 4)}]
    source = HEAD + "".join(kernel(f"k{n}", extra=f"domain={d}") for n, d in enumerate(domains))
    pool = pool_of({"theformalera.toml": config, "k.py": source}, profile="p")
    whole, covering, short, widened, apart = pool.map(
        support.domain_and_policy, pool.discover().claims
    )
    assert whole == covering == ({"T": (8, 256)}, "allow")
    assert short == ({"T": (8, 64)}, "fail")
    assert widened[0] == {"T": (1, 10**9)}
    assert apart.reason is Reason.VACUOUS


def test_all_of_torch_is_there_for_a_file_that_wants_it(pool_of):
    source = "import torch\nfrom torch.export import Dim\n"
    source += "assert torch._refs.add and torch.export.Dim is Dim\n"
    assert names(pool_of({"k.py": source + GOOD}).discover()) == [("k.py", "add")]


def test_packages_under_src_import_once_with_or_without_an_init(pool_of):
    both = "from . import util\nimport {0}.util\nassert util is {0}.util and __name__ == '{0}.k'\n"
    files = {
        "src/acme/ops/k.py": both.format("acme.ops") + "from acme.sizes import N\n" + GOOD,
        "src/acme/ops/util.py": "",
        "src/acme/sizes.py": "N = 1",
        "src/acme/plain/__init__.py": "",
        "src/acme/plain/k.py": both.format("acme.plain") + GOOD,
        "src/acme/plain/util.py": "",
        "src/loose/k.py": "from util import ONE\n" + GOOD,
        "src/loose/util.py": "ONE = 1",
        "src/jinja2/k.py": "from jinja2 import Template\n" + GOOD,
        "libs/more/src/acme/more/k.py": "import acme.more.util, acme.sizes\n" + GOOD,
        "libs/more/src/acme/more/util.py": "",
        "proofs/k.py": "from acme.ops.k import add\n" + GOOD,
    }
    found = [file for file, _ in names(pool_of(files).discover())]
    assert found == sorted(file for file in files if file.endswith("/k.py"))
