"""`guarded` launches only the kernel that was proved, and `check_` only where it was proved."""

import sys

import pytest
import torch
import triton
import triton.language as tl
from launch_support import load, made

from theformalera.tools.guards.identity import _wrappers

SOURCE = """
    import functools, os, types
    DEFAULT, STEP, TYPE = 4, 2, tl.float32
    GAIN, SHIFT = tl.constexpr(2.0), tl.constexpr(1.0)
    SIZES = types.SimpleNamespace(least=1)

    class Scales:
        up = tl.constexpr(3.0)

    @triton.jit
    def helper(v, gain: tl.constexpr = GAIN):
        SHIFT = SHIFT + 1
        return (tl.exp(v) * gain * Scales.up + SHIFT).to(TYPE)

    @functools.cache
    def step():
        return STEP

    def prune(configs, named, **_):
        return configs[: SIZES.least + 1]

    def hook(named):
        pass

    CONFIGS = [triton.Config({"C": 2}), triton.Config({"C": 4})]

    @tfe.implements("t@1:copy", grid=("M",))
    @triton.heuristics({"ODD": lambda a: a["M"] % 2 == 1, "EVEN": lambda a: a["M"] % step() == 0})
    @triton.autotune(CONFIGS, key=["M"], restore_value=["y"])
    @triton.jit(do_not_specialize=["M"])
    def k(x, y, M, C: tl.constexpr, ODD: tl.constexpr, EVEN: tl.constexpr,
          D: tl.constexpr = DEFAULT):
        tl.store(y, tl.sigmoid(helper(tl.load(x))))
"""
PRUNED = SOURCE.replace('key=["M"]', 'key=["M"], prune_configs_by={"early_config_prune": prune}')


def refused(guards, start=""):
    return pytest.raises(guards.AssumptionViolated, match=f"^{start}")


def launch(guards, kernel):
    jit = kernel.fn.fn
    jit.run = kernel.fn.run = lambda *_, **__: "launched"
    return guards.guarded(kernel)[(2,)](torch.empty(2, 3), torch.empty(2, 3), 2)


def test_comments_layout_and_fewer_configs_leave_a_kernel_the_same():
    guards = load(SOURCE).guards()
    for old, new in [
        ('1, "EVEN"', '1,  # Why.\n        "EVEN"'),
        ("return STEP", '"""The step."""\n        return STEP'),
        (', triton.Config({"C": 4})', ""),
        ('{"C": 4}', '{"C": 4}, num_warps=8'),
    ]:
        assert old in SOURCE
        assert launch(guards, load(SOURCE.replace(old, new)).module.k) == "launched"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("= 4, 2,", "= 8, 2,"),
        ("= 4, 2,", "= 4, 3,"),
        ("tl.float32", "tl.float16"),
        ("constexpr(2.0)", "constexpr(2.5)"),
        ("constexpr(1.0)", "constexpr(1.5)"),
        ("constexpr(3.0)", "constexpr(3.5)"),
        ("% 2 == 1", "% 4 == 1"),
        ('key=["M"]', "key=[]"),
        ('restore_value=["y"]', "restore_value=[]"),
        ('restore_value=["y"]', 'restore_value=["y"], reset_to_zero=["x"]'),
        ('restore_value=["y"]', 'restore_value=["y"], pre_hook=hook'),
        ('restore_value=["y"]', 'restore_value=["y"], post_hook=hook'),
        ('{"C": 4}', '{"C": 4}, pre_hook=hook'),
        ('{"C": 4}', '{"C": 4}, ir_override="other.ttir"'),
        ('key=["M"]', 'key=["M"], prune_configs_by={"early_config_prune": prune}'),
        ('do_not_specialize=["M"]', ""),
        ("y, M,", "y, M: tl.int64,"),
    ],
)
def test_any_edit_that_matters_is_refused(old, new):
    guards = load(SOURCE).guards()
    assert old in SOURCE
    with refused(guards, "the (source|autotune)"):
        guards.guarded(load(SOURCE.replace(old, new)).module.k)


@pytest.mark.parametrize(("old", "new"), [("least=1", "least=0"), ("+ 1]", "- 1]")])
def test_a_pruner_is_known_by_its_code_and_what_it_reads(old, new):
    assert _wrappers(load(PRUNED).module.k) == _wrappers(load(PRUNED).module.k)
    assert _wrappers(load(PRUNED.replace(old, new)).module.k) - _wrappers(load(PRUNED).module.k)


def test_a_helper_counts_whatever_its_module_is_called():
    def kernel(body):
        module = load(f"@triton.jit\ndef twice(v):\n    return {body}").module
        module.__name__ = module.twice.fn.__module__ = "triton_utils"
        before = f"import sys\nutils = sys.modules[{module.__spec__.name!r}]"
        return made("copy", "x, y", body="tl.store(y, utils.twice(tl.load(x)))", before=before)

    guards = kernel("v + v").guards()
    guards.guarded(kernel("v + v").module.k)
    with refused(guards, "the source"):
        guards.guarded(kernel("v * v").module.k)


@triton.jit
def other(v):
    return v


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (tl, "exp", tl.log),
        (tl, "exp", other),
        (tl.math, "exp", other),
        (tl.tensor, "__mul__", lambda a, b, _semantic=None: a),
    ],
)
def test_a_rebound_function_of_triton_is_refused(monkeypatch, owner, name, value):
    kernel = load(SOURCE)
    guards = kernel.guards()
    monkeypatch.setattr(owner, name, value)
    with refused(guards, "the source"):
        guards.guarded(kernel.module.k)


def test_changes_after_the_first_launch_are_refused():
    kernel = load(SOURCE.replace("@functools.cache", ""))
    guards, module = kernel.guards(), kernel.module
    assert launch(guards, module.k) == "launched"
    module.STEP = 3
    with refused(guards, "EVEN is what its heuristic gives"):
        launch(guards, module.k)
    module.STEP = 2
    module.CONFIGS[1].kwargs["C"] = 8
    with refused(guards, "the autotune"):
        launch(guards, module.k)


def test_a_tuner_can_be_neither_added_nor_parted_from_its_hooks():
    bare = made("copy", "x, y")
    configs = [triton.Config({}, num_warps=n) for n in (2, 4)]
    with refused(guards := bare.guards(), "the autotune"):
        guards.guarded(triton.autotune(configs, key=[])(bare.module.k))
    before = (
        "def clear(args):\n    args['y'].zero_()\ndef first(configs, *_, **__):\n    return configs"
    )
    pair = torch.empty(2, 2, 3)
    for hook, pruner in [("clear", None), (None, "{'early_config_prune': first}")]:
        configs = f"[triton.Config({{'C': c}}, pre_hook={hook}) for c in (2, 4)]"
        above = f"@triton.autotune({configs}, [], {pruner})"
        tuned = made("copy", "x, y, C!", above=above, before=before)
        (guards := tuned.guards()).guarded(tuned.module.k)
        guards.check_k((2,), *pair)
        with refused(guards, "the autotune"):
            guards.guarded(tuned.module.k.fn)
        with refused(guards, r"\(C,\) is left to the tuner"):
            guards.check_k((2,), *pair, C=2)


def test_a_library_kernel_is_the_same_when_it_is_imported_for_real():
    real = load(SOURCE)
    annotate = "tfe.implements('t@1:copy', grid=('M',))"
    lazy = load(f"{annotate}(tfe.kernel({sys.modules[real.module.__name__].__file__ + ':k'!r}))")
    assert launch(lazy.guards(), real.module.k) == "launched"


@pytest.mark.parametrize(
    ("body", "size"),
    [
        ("tl.store(y, tl.load(x))", 4),
        ("tl.store(y + tl.multiple_of(tl.program_id(0) * 16, 16), tl.load(x))", 4),
        ("tl.store(y, tl.load(tl.multiple_of(x, 32)))", 32),
        ("tl.store(y, tl.load(hinted(x)))", 16),
        ("tl.store(y, tl.sum(tl.make_tensor_descriptor(x, [8], [1], [8]).load([0])))", 16),
        ("for _ in range(M):\n        tl.store(y, tl.load(hinted(x))); x += 4; y += 1", 16),
    ],
)
def test_just_the_pointers_under_a_descriptor_or_a_hint_must_be_aligned(body, size):
    before = "@triton.jit\ndef hinted(p):\n    return tl.multiple_of(p + 4, 16)"
    guards = made("copy", "x, y, M", body=body, before=before).guards()
    for start in range(9):
        arguments = torch.empty(16)[start : start + 6].view(2, 3), torch.empty(7)[1:].view(2, 3), 2
        if 4 * start % size:
            with refused(guards, f"x starts at a multiple of {size} bytes"):
                guards.check_k((2,), *arguments)
        else:
            guards.check_k((2,), *arguments)


def test_tensors_are_on_one_device():
    guards = made("copy", "x, y").guards()
    with refused(guards, "the tensors are on one device: got x = .*cpu.*y = .*meta"):
        guards.check_k((2,), torch.empty(2, 3), torch.empty(2, 3, device="meta"))
