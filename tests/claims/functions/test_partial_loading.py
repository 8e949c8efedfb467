"""`tfe.function` on a library that cannot be imported here."""

import importlib
import itertools
import textwrap

import pytest
from function_support import HEAD, KERNEL

import theformalera as tfe
from theformalera.results import Reason, Verdict

LAUNCH = """
def scaled(x, factor):
    x = x.contiguous()
    y = torch.empty_like(x)
    scale_kernel[(triton.cdiv(x.numel(), 128),)](x, y, x.numel(), factor, BLOCK=128)
    return y
"""
NUMBERS = itertools.count()


@pytest.fixture
def library(decide, tmp_path, monkeypatch):
    """Whether `ops.double` doubles, in a package whose import raises."""
    monkeypatch.syspath_prepend(tmp_path)

    def result(ops, init="raise RuntimeError('no device')", **modules):
        folder = tmp_path / f"acme{next(NUMBERS)}"
        sources = {"__init__": init, "ops": HEAD + KERNEL + LAUNCH + textwrap.dedent(ops)}
        for name, source in (sources | modules).items():
            file = folder / f"{name.replace('platforms', 'platforms/__init__')}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(textwrap.dedent(source))
        importlib.invalidate_caches()
        return decide(tfe.function(f"{folder.name}.ops:double"))

    return result


@pytest.mark.parametrize(("factor", "verdict"), [(2.0, Verdict.PROVED), (3.0, Verdict.FAILED)])
def test_only_what_a_call_needs_is_evaluated(library, factor, verdict):
    ops = """
    from .native import Config, fallback
    def double(x, config: Config = None):
        from .settings import factor
        return scaled(x, factor()) if x.is_cuda else fallback(x)
    """
    settings = f"import functools\n@functools.cache\ndef factor(): return {factor}"
    assert library(ops, native="import acme_native", settings=settings).verdict is verdict


def test_a_call_that_needs_what_is_lacking_cannot_catch_that(library):
    ops = """
    import acme_native
    FACTOR = acme_native.factor()
    def double(x):
        try:
            return scaled(x, FACTOR)
        except Exception:
            return scaled(x, 2.0)
    """
    result = library(ops)
    assert result.verdict is Verdict.UNKNOWN and "`FACTOR`" in result.message


def test_the_platform_is_the_chosen_gpu_even_where_the_library_imports(library):
    ops = """
    from .platforms import current_platform
    def double(x):
        return scaled(x, 3.0) if current_platform.is_cuda() else 2 * x
    """
    platforms = "class Host:\n    is_cuda = lambda self: False\ncurrent_platform = Host()"
    assert library(ops, init="", platforms=platforms).reason is Reason.MISMATCH


@pytest.mark.parametrize(
    "ops",
    [
        "SEEN = {}\ndef double(x):\n    return scaled(x, 2.0 + len(SEEN), *SEEN.update(a=1) or ())",
        "FACTOR = 2.0\ndef double(x):\n    global FACTOR\n    old, FACTOR = FACTOR, 3.0\n"
        "    return scaled(x, old)",
        "class Box:\n    factor = 2.0\nBOX = Box()\ndef double(x):\n"
        "    old, BOX.factor = BOX.factor, 3.0\n    return scaled(x, old)",
    ],
    ids=["dict", "global", "object"],
)
def test_what_a_first_call_changes_is_seen_by_a_second(library, ops):
    assert library(ops).reason is Reason.MISMATCH


@pytest.mark.parametrize(("factor", "is_proved"), [(2.0, True), (3.0, False)])
def test_another_module_may_set_a_global_only_to_what_it_is(library, factor, is_proved):
    ops = """
    FACTOR = 2.0
    def configure(factor):
        global FACTOR
        FACTOR = factor
    def double(x):
        return scaled(x, FACTOR)
    """
    init = f"from . import ops\nops.configure({factor})\nraise RuntimeError('no device')"
    result = library(ops, init)
    assert (result.reason is None) == is_proved and ("changes it" in result.message) != is_proved


def test_an_entry_that_another_module_registers_is_no_crash(library):
    ops = "FACTORS = {}\ndef double(x):\n    return scaled(x, FACTORS['cuda'])"
    far = "from .ops import FACTORS\nFACTORS['cuda'] = 2.0"
    assert library(ops, far=far).verdict is Verdict.UNKNOWN
