"""Where a launch's `num_warps`, `num_stages` and `num_ctas` come from."""

import pytest
from launch_support import made

LEFT_OUT = {"num_ctas": None, "num_stages": None, "num_warps": None}
CONFIG = {"num_ctas": 1, "num_stages": 3}


def options(given="", **more):
    variants = made("wide", "x, y, BLOCK!", given, **more).plan().variants
    return [list(variant.launches[0].every_options) for variant in variants]


def launcher(keywords, before="pass"):
    return f"WARPS = 2\ndef run(n, **more):\n    {before}\n    k[(1,)](0, 0, BLOCK=8, {keywords})"


@pytest.mark.parametrize(
    ("keywords", "before", "wanted"),
    [
        ("", "pass", LEFT_OUT),
        ("num_warps=8, num_stages=WARPS", "pass", LEFT_OUT | {"num_warps": 8, "num_stages": 2}),
        ("num_warps=8 if n else 1", "pass", LEFT_OUT | {"num_warps": (1, 8)}),
        ("num_warps=w", "w = 4\n    if n: w = 16", LEFT_OUT | {"num_warps": (4, 16)}),
        ("num_warps=w", "w = 4\n    w *= n", {"num_ctas": None, "num_stages": None}),
        ("num_warps=n", "if not n: n = 4", {"num_ctas": None, "num_stages": None}),
        ("num_warps=8, **more", "pass", {"num_warps": 8}),
    ],
)
def test_a_launch_in_the_module(keywords, before, wanted):
    assert options(after=launcher(keywords, before)) == [[wanted]]


def test_each_launch_keeps_its_own_options_and_constexprs():
    after = launcher("num_warps=1") + "\n    k[(1,)](0, 0, BLOCK=64, num_warps=8)"
    assert [rows[0]["num_warps"] for rows in options(after=after)] == [1, 8]
    assert options("bind={'BLOCK': 16}", after=after) == [[{}]]


def test_an_annotation_has_the_last_word_on_a_launch():
    bound = "bind={'BLOCK': [8, 64], 'num_warps': 'BLOCK // 8'}"
    assert [rows[0]["num_warps"] for rows in options(bound, after=launcher(""))] == [1, 8]
    rows = "variants=[{'BLOCK': 8, 'num_warps': 2}, {'BLOCK': 16}]"
    assert options(rows) == [[{"num_warps": 2}], [{"num_warps": None}]]


@pytest.mark.parametrize("value", ["3", "0", "2.0", "tfe.unused", "'x'"])
def test_a_bad_option_is_a_mistake(value):
    kernel = made("wide", "x, y", f"bind={{'num_warps': {value}}}")
    assert [problem.field for problem in kernel.problems()] == ["bind.num_warps"]


def test_configs_that_differ_only_in_options_are_one_variant_with_them_all():
    configs = "[triton.Config({'BLOCK': b}, num_warps=w) for b, w in [(8, 2), (8, 8), (16, 1)]]"
    found = options(above=f"@triton.autotune({configs}, key=[])")
    assert found == [[CONFIG | {"num_warps": w} for w in warps] for warps in ((2, 8), (1,))]


def test_options_that_a_pruner_keeps_at_some_shapes_only_are_not_sure():
    pruner = "{'early_config_prune': lambda c, a, **_: c if a['x'].shape[1] > 64 else c[:1]}"
    configs = "[triton.Config({'BLOCK': 8}, num_warps=w) for w in (2, 8)]"
    (rows,) = options(above=f"@triton.autotune({configs}, key=[], prune_configs_by={pruner})")
    assert {row["num_warps"] for row in rows} == {2, (2, 8)}


def test_an_option_that_a_heuristic_sets_is_not_known():
    above = "@triton.heuristics({'num_warps': lambda args: 8})"
    assert "num_warps" not in options(above=above, after=launcher(""))[0][0]
