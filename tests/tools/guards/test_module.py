import ast
import inspect
import math
import subprocess
import sys

import pytest
import torch
from launch_support import load, made

from theformalera.core.outcome import Inferred
from theformalera.core.terms import logic
from theformalera.project.problems import UsageError
from theformalera.tools.guards.cases import build_cases
from theformalera.tools.guards.module import render_guards


def ints(*rows):
    return torch.tensor(rows, dtype=torch.int32)


def refused(guards, start):
    return pytest.raises(guards.AssumptionViolated, match=f"^{start}[^\n]*$")


def test_a_guard_takes_what_the_assumptions_and_constants_mention():
    given = "assume=['M % 2 == 0', 'contiguous(y)', 'stride_x >= 8'], domain={'N': (1, 4)}"
    guards = made("copy", "x, y, eps, stride_x, stride_y", given).guards()
    assert str(inspect.signature(guards.guard_k)) == "(y, eps, stride_x, M, *, N)"
    y = torch.empty(2, 2)
    guards.guard_k(y, 1e-6, 8, 2, N=4)
    with pytest.raises(TypeError, match="pass N="):
        guards.guard_k(y, 1e-6, 8, 2, N=None)
    for arguments, start in [
        ((y, 1e-5, 8, 2), r"eps == 1e-06 \(model constant\): got eps = 1e-05"),
        ((y, math.nan, 8, 2), "eps == 1e-06"),
        ((y, 1e-6, math.nan, 2), "stride_x >= 8: got stride_x = nan"),
        ((y, 1e-6, 8, 3), "M % 2 == 0: got M = 3"),
        ((y.T, 1e-6, 8, 2), r"contiguous\(y\): got y = fp32\[2, 2\] with strides \(1, 2\)"),
    ]:
        with refused(guards, start):
            guards.guard_k(*arguments, N=4)
    with refused(guards, "1 <= N <= 4"):
        guards.guard_k(y, 1e-6, 8, 2, N=5)


def test_the_module_stands_alone_obeys_the_switch_and_works_under_dash_o(tmp_path):
    (tmp_path / "g.py").write_text(made("copy", "x, y, eps").guards().source)
    command = [sys.executable, "-O", "-S", "-c", "import g; g.guard_k(1.0)"]
    runs = [
        subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        for env in ({}, {"THEFORMALERA_GUARDS": "0"})
    ]
    assert "AssumptionViolated: eps == 1e-06" in runs[0].stderr
    assert (runs[1].returncode, runs[1].stderr) == (0, "")


def test_arguments_of_the_wrong_kind_are_violations():
    guards, x, y = made("copy", "x, y, M").guards(), torch.empty(2, 3), torch.empty(2, 3)
    guards.check_k([2, 1], x, y, 2, num_warps=4)
    guards.check_k(grid=(2,), x=x, y=y, M=2)
    with refused(guards, r"y.shape == \(M, N\): got y.shape = \(3, 3\)"):
        guards.check_k((2,), x, torch.empty(3, 3), 2)
    guards.check_k((2,), x.to("meta"), y.to("meta"), 2)
    for arguments in [(None, y, 2), (x, 1.0, 2), (x, y, 2.0), (x, y, None), (x[0, 0], y, 2)]:
        with refused(guards, ""):
            guards.check_k((2,), *arguments)


def test_names_that_clash_with_the_modules_own():
    given = (
        "bind={'grid': 'x', 'target': 'y', 'min': 'min(M, N)', 'type': 'N', 'M': 7, 'options': 1}"
    )
    guards = made("copy", "grid, target, min, type, M, options", given).guards()
    x, y = torch.empty(2, 3), torch.empty(2, 3)
    guards.check_k((2,), grid=x, target=y, min=2, type=3, M=7, options=1, target_="copy")
    with refused(guards, r"min == min\(M, N\)"):
        guards.check_k((2,), x, y, 3, 3, 7, 1)


def test_a_dim_that_no_argument_shows_is_a_keyword():
    layout = "layout={'x': L.ragged('cu'), 'y': L.ragged('cu')}"
    guards = made("seq", "x, y, cu", layout, grid="('cdiv(S, 2)', 'B')").guards(full=True)
    arguments = torch.empty(5, 2), torch.empty(5, 2), ints(0, 1, 5)
    guards.check_k((2, 2), *arguments, S=4)
    with pytest.raises(TypeError, match="pass S="):
        guards.check_k((2, 2), *arguments)
    with refused(guards, "grid =="):
        guards.check_k((2, 2), *arguments, S=5)
    with refused(guards, "1 <= lens <= S"):
        guards.check_k((2, 2), *arguments, S=3)
    with refused(guards, r"cu\[0\] == 0"):
        guards.check_k((2, 2), *arguments[:2], ints(1, 2, 5), S=4)


def test_contents_are_checked_only_in_full_mode_and_only_where_they_exist():
    given = "layout={'x': L.paged_kv('bt', 2)}, assume=['distinct(bt)', 'lens >= 2', 'zeros(y)']"
    kernel = made("seq", "x, bt, lens, y", given, grid="('B',)")
    guards, good = kernel.guards(full=True), {"bt": ints([0, 1], [2, 1]), "lens": ints(3, 2)}
    good |= {"x": torch.empty(3, 2, 2), "y": torch.zeros(2, 4, 2)}
    guards.check_k((2,), **good)
    guards.guard_k(good["bt"], good["lens"], good["y"])
    for change, start in [
        ({"lens": ints(3, 3)}, r"distinct\(bt\): got repeated = 1"),
        ({"lens": ints(3, 1)}, "lens >= 2"),
        ({"lens": ints(5, 2)}, "1 <= lens <= S"),
        ({"bt": ints([0, 3], [2, 1])}, "0 <= bt < pages_bt"),
        ({"y": torch.ones(2, 4, 2)}, r"zeros\(y\)"),
    ]:
        kernel.guards().check_k((2,), **good | change)
        with refused(guards, start):
            guards.check_k((2,), **good | change)
    assert "distinct(bt)" in guards.guard_k.__doc__


def test_the_specs_requirements_are_checked():
    guards = made("pick", "x, ids, y, scale, count").guards(full=True)
    good = {
        "x": torch.ones(2, 3),
        "ids": ints(-1, 2),
        "y": torch.empty(2),
        "scale": 0.5,
        "count": 1,
    }
    guards.check_k((2,), **good)
    for change, start in [
        ({"scale": -1.0}, "scale > 0"),
        ({"scale": math.nan}, "scale is a finite float"),
        ({"count": 0}, "count >= 1"),
        ({"ids": ints(0, 3)}, "ids == -1 or 0 <= ids < N"),
        ({"x": torch.full((2, 3), math.nan)}, "x > 0"),
    ]:
        with refused(guards, start):
            guards.check_k((2,), **good | change)


def test_layouts_whose_argument_is_not_the_logical_tensor():
    y, wide, tall = torch.empty(2, 3), torch.empty(2, 8), torch.empty(3, 8)
    for layout, good, bad in [
        ("L.col_major()", [torch.empty(3, 2).T, torch.empty(3, 2)], [torch.empty(2, 3)]),
        ("L.permuted(1, 0)", [torch.empty(3, 2).T, torch.empty(3, 2)], [torch.empty(2, 3)]),
        ("L.row_major('M', 8)", [wide, wide[:, :3]], [y, wide[:, :2], wide[:, 5:], wide[:, :6:2]]),
        ("L.col_major(8, 'N')", [tall.T, tall.T[:2]], [y, tall.T[:3], tall.T[6:]]),
        ("L.strided(8, 1, offset=4)", [torch.empty(2, 8), torch.empty(15)], [torch.empty(14)]),
        ("L.custom(lambda i, j, M: j * M + i)", [torch.empty(6)], [torch.empty(5)]),
    ]:
        guards = made("copy", "x, y", f"layout={{'x': {layout}}}").guards()
        for x in good:
            guards.check_k((2,), x, y)
        for x in bad:
            with refused(guards, ""):
                guards.check_k((2,), x, torch.empty(2, 3))


def test_a_heuristics_value_must_be_right_if_the_launch_passes_it():
    above = "@triton.heuristics({'EVEN': lambda args: args['M'] % 2 == 0})"
    guards, pair = made("copy", "x, y, M, EVEN!", above=above).guards(), torch.empty(2, 3, 3)
    guards.check_k((3,), *pair, 3)
    guards.check_k((3,), *pair, 3, EVEN=False)
    with refused(guards, "EVEN is what its heuristic gives"):
        guards.check_k((3,), *pair, 3, EVEN=True)


def test_one_layer_is_among_all():
    plan, scope, pair = made("copy", "x, y").plan(), {}, torch.empty(2, 3, 3)
    exec(render_guards(build_cases(plan, [()], "k.py:1", "m@1:layers[*].norm", "0")), scope)
    scope["check_k"]((3,), *pair, target="m@1:layers[3].norm")
    with pytest.raises(scope["AssumptionViolated"], match="^target is one of"):
        scope["check_k"]((3,), *pair, target="m@1:layers[3].act")


def test_an_inferred_bound_applies_to_its_own_variant():
    plan = made("copy", "x, y, stride_x, stride_y, C!", "bind={'C': [1, 2]}").plan()
    bound = Inferred("", logic.le(plan.variants[0].launches[0].arguments["stride_x"].value, 4))
    scope = {}
    exec(render_guards(build_cases(plan, [[bound], []], "k.py:1", "t", "0")), scope)
    x, y = torch.empty(2, 5)[:, :3], torch.empty(2, 3)
    scope["check_k"]((2,), x, y, 5, 3, C=2)
    with pytest.raises(scope["AssumptionViolated"], match="^stride_x <= 4 .inferred"):
        scope["check_k"]((2,), x, y, 5, 3, C=1)


def test_several_annotations_pass_if_one_holds():
    above = "@tfe.implements('t@1:wide', grid=('M',), bind={'C': 2}, assume=['M > 2'])"
    guards = made("copy", "x, y, C!", "bind={'C': 1}, assume=['M == 1']", above).guards()
    tall = torch.empty(9, 3), torch.empty(9, 3)
    guards.check_k((9,), *tall, 2)
    guards.check_k((1,), torch.empty(1, 3), torch.empty(1, 3), 1, target="t@1:copy")
    guards.guard_k(1), guards.guard_k(3)
    for call in (
        lambda: guards.guard_k(2),
        lambda: guards.check_k((9,), *tall, 1),
        lambda: guards.check_k((9,), *tall, 2, target="t@1:copy"),
        lambda: guards.check_k((9,), *tall, 2, target="t@1:other"),
    ):
        with refused(guards, ""):
            call()


SOURCE = """
    GAIN = tl.constexpr(2.0)

    @triton.jit
    def helper(v):
        return v * GAIN

    @tfe.implements("t@1:copy", grid=("cdiv(M, C)",))
    @triton.autotune([triton.Config({"C": 2}), triton.Config({"C": 4})], key=[])
    @triton.jit
    def k(x, y, C: tl.constexpr):
        tl.store(y, helper(tl.load(x)))
"""


def test_guarded_checks_then_launches(monkeypatch):
    kernel, launches = load(SOURCE), []
    guards, x, y = kernel.guards(), torch.empty(2, 3), torch.empty(2, 3)
    monkeypatch.setattr(kernel.module.k, "run", lambda *a, **given: launches.append(given))
    guards.guarded(kernel.module.k)[(1,)](x, y, target="copy")
    with refused(guards, "grid =="):
        guards.guarded(kernel.module.k)[(2,)](x, y)
    guards.ENABLED = False
    guards.guarded(kernel.module.k)[(2,)](x, y, target="copy")
    assert launches == [{"grid": (n,), "warmup": False} for n in (1, 2)]


@pytest.mark.parametrize(
    ("old", "new", "start"),
    [
        ("tl.load(x)", "tl.load(x + 1)", "the source is the one proved"),
        ("v * GAIN", "v + GAIN", "the source is the one proved"),
        ("2.0", "3.0", "the source is the one proved"),
        ('"C": 4', '"C": 8', "the autotune configs, hooks and heuristics are those proved"),
        ("def k(", "def other(", "the kernel has a proof"),
    ],
)
def test_guarded_refuses_another_kernel(old, new, start):
    guards, edited = load(SOURCE).guards(), load(SOURCE.replace(old, new))
    guards.guarded(load(SOURCE.replace("return v", "# Scale.\n        return v")).module.k)
    with refused(guards, start):
        guards.guarded(edited.annotations[0].stages[0].kernel)


def test_a_check_is_traced_whole_by_torch_compile():
    guards = made("copy", "x, y, stride_x, stride_y, eps").guards(full=True)

    def launcher(x):
        y = torch.empty_like(x)
        guards.check_k((x.shape[0],), x, y, x.stride(0), y.stride(0), 1e-6)
        return x + 1

    compiled = torch.compile(launcher, backend="eager", fullgraph=True, dynamic=True)
    assert compiled(torch.zeros(2, 3)).sum() == 6
    with pytest.raises(Exception, match="1 <= M <= 4"):
        compiled(torch.zeros(5, 3))


def test_users_text_stays_text():
    plan = made("copy", "x, y", 'assume=[\'M >\\n 1  # """ \\\\\']').plan()
    odd = 'a"""\nimport os\\ {{ 1 }} \x1b\'é'
    source = render_guards(build_cases(plan, [()], odd, odd, "0"))
    scope = {}
    exec(source, scope)
    assert 'a""" import os\\ {{ 1 }}' in scope["check_k"].__doc__
    plain = render_guards(build_cases(plan, [()], "a", "a", "0"))
    assert [*map(type, ast.parse(source).body)] == [*map(type, ast.parse(plain).body)]
    scope["check_k"]((2,), torch.empty(2, 3), torch.empty(2, 3), target=odd)


def test_two_kernels_of_one_name_are_refused():
    plans = [made("copy", "x, y", body=body).plan() for body in ("pass", "tl.load(x)")]
    with pytest.raises(UsageError, match="two different kernels named k"):
        render_guards([case for p in plans for case in build_cases(p, [()], "k.py:1", "t", "0")])


def test_only_an_input_in_minus_inf_may_hold_it():
    x, y, ids = torch.tensor([[1.0, -math.inf]]), torch.empty(1), ints(0)
    plain = made("copy", "x, y").guards(full=True)
    with refused(plain, "x holds no -inf"):
        plain.check_k((1,), x, torch.empty(1, 2))
    masked = made("pick", "x, ids, y, scale, count", "minus_inf=['x']").guards(full=True)
    masked.check_k((1,), x, ids, y, 1.0, 1)
    with refused(masked, "x > 0"):
        masked.check_k((1,), x - 2, ids, y, 1.0, 1)
