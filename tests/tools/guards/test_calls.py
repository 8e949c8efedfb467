"""The guards of function claims. No kernel runs: a test's launches go to a list."""

import os
import sys
from types import ModuleType

import pytest
import torch
from function_support import KERNEL
from launch_support import load
from triton.runtime.jit import JITFunction

from theformalera.claims.functions import signature
from theformalera.errors import Unsupported
from theformalera.results import Settings
from theformalera.run.functions.decision import verify_function
from theformalera.run.functions.survey import Survey
from theformalera.tools.guards.call_jobs import build_case, needs_of
from theformalera.tools.guards.module import render_guards

LAUNCH = """

def launch(x, factor):
    x = x.contiguous()
    y = torch.empty_like(x)
    scale_kernel[(triton.cdiv(x.numel(), 128),)](x, y, x.numel(), factor, BLOCK=128)
    return y
"""


def guards_of(source, proving=False):
    """The module and its guards. Unless `proving`, its claims are only traced."""
    made, cases = load(f"import torch\n{KERNEL}{LAUNCH}{source}"), []
    for claim in made.annotations:
        survey, needs = Survey(claim, signature.read(claim, None)), {}
        if proving:
            work = verify_function(claim, None, Settings())
            assert work.result.reason is None, work.result.message
            survey, needs = work.survey, needs_of(work)
        cases.append(build_case(survey, needs, "k.py:1", "0"))
    guards = ModuleType(f"call_guards_{made.module.__name__}")
    sys.modules[guards.__name__], guards.source = guards, render_guards([], calls=cases)
    exec(compile(guards.source, "guards", "exec"), vars(guards))
    guards.ENABLED, guards.FULL = True, False
    return made.module, guards


def again(module, old="", new=""):
    """The same file, perhaps edited, as another process would import it."""
    with open(module.__file__) as file:
        text = file.read()
    assert old in text
    return load(text[text.index("import torch\n\n\n@triton") :].replace(old, new)).module


@pytest.fixture
def launches(monkeypatch):
    made = []
    monkeypatch.setattr(JITFunction, "run", lambda self, *args, **named: made.append(args))
    return made


def refused(guards, start):
    return pytest.raises(guards.AssumptionViolated, match=f"^{start}[^\n]*$")


def test_each_part_of_a_claim_is_checked():
    module, guards = guards_of("""
@tfe.safe(
    inputs={"a": ["fp32[M, 2 * H]", "bf16[M, 2 * H]"], "b": "fp32[H]", "eps": "fp32", "m": "M"},
    keywords={"mode": [tfe.literal("sum"), tfe.literal(1)]},
    dims={"M": (1, 8), "H": (1, 4)},
    requires=["eps > 0", "M * H <= 24"],
    assume=["contiguous(b)", "stride(a, -1) == 1"],
)
def f(x, w, eps, rows, mode="sum", dtype=torch.float32):
    return launch(w, eps)
""")
    x, w = torch.ones(3, 4), torch.ones(2)
    guards.require_proved(module.f, x, w, 0.5, 3)
    guards.require_proved(module.f, x.bfloat16(), rows=3, w=w, eps=0.5, mode=1, dtype=torch.float32)
    guards.require_proved(module.f, torch.ones(3, 9)[:, 1:5], w, 0.5, 3)
    for arguments, start in [
        ((x.half(), w, 0.5, 3), r"x is fp32\[M, 2 \* H\] or bf16.*: got x = fp16\[3, 4\]"),
        ((x[0], w, 0.5, 3), "x is fp32"),
        ((None, w, 0.5, 3), "x is fp32"),
        ((x, w, 1, 3), "eps is fp32"),
        ((x, w, float("inf"), 3), "eps is fp32"),
        ((x, w, 0.5, 3, True), "mode is"),
        ((x, w, 0.5, 3, "sum", torch.float16), "dtype is its default"),
        ((x, w), "the arguments are those of a claim"),
        ((torch.ones(9, 4), w, 0.5, 9), r"1 <= M <= 8 \(domain\): got M = 9"),
        ((torch.ones(3, 5), w, 0.5, 3), r"x.shape == \(M, 2 \* H\)"),
        ((x, w, 0.5, 2), "rows == M"),
        ((x, w, -0.5, 3), "eps > 0: got eps = -0.5"),
        ((torch.ones(7, 8), torch.ones(4), 0.5, 7), r"M \* H <= 24"),
        ((x, torch.ones(4)[::2], 0.5, 3), r"contiguous\(b\)"),
        ((torch.ones(4, 3).T, w, 0.5, 3), r"stride\(a, -1\) == 1"),
        ((x[:1].expand(3, 4), w, 0.5, 3), "x is not expanded"),
        ((x.as_strided((3, 4), (2, 1)), w, 0.5, 3), "the strides of x nest"),
        ((x, x[1, :2], 0.5, 3), "x and w share no element"),
        ((x, w.to("meta"), 0.5, 3), "the tensors are on one device"),
    ]:
        with refused(guards, start):
            guards.require_proved(module.f, *arguments)
    wide = torch.ones(3, 6)
    guards.require_proved(module.f, wide[:, :4], wide[0, 4:], 0.5, 3)


def test_contents_are_checked_in_full_mode_only():
    module, guards = guards_of("""
@tfe.safe(
    inputs={"x": "fp32[B, S]", "ids": "i32[B, S]", "lens": "i32[B]"},
    dims={"B": (1, 4), "S": (1, 4)},
    lengths={"S": "lens"},
    requires=["0 <= ids < 10"],
    assume=["distinct(ids, ignore=0)", "contiguous(x)"],
)
def f(x, ids, lens):
    return lens.clone()
""")

    def call(ids, lens):
        tensors = (torch.tensor(rows, dtype=torch.int32) for rows in (ids, lens))
        guards.require_proved(module.f, torch.ones(2, 2), *tensors)

    call([[1, 1], [99, 1]], [0, 3])
    guards.FULL = True
    call([[1, 99], [0, 0]], [1, 2])
    for ids, lens, start in [
        ([[1, 2], [3, 4]], [0, 2], "1 <= lens <= S"),
        ([[1, 99], [3, 4]], [2, 2], "0 <= ids < 10"),
        ([[1, 2], [1, 4]], [2, 2], r"distinct\(ids"),
    ]:
        with refused(guards, start):
            call(ids, lens)


def test_an_inferred_bound_holds_on_its_own_route_and_so_does_the_reference():
    source = """
@triton.jit
def gather(X, Y, stride, WIDE: tl.constexpr):
    row = tl.program_id(0)
    if WIDE:
        row = row.to(tl.int64)
    tl.store(Y + row, tl.load(X + row * stride))


def reference(x):
    assert x.shape[0] != 7
    return x.clone()


@tfe.matches(reference, inputs={"x": "fp32[T]"}, dims={"T": (1, 64)})
def f(x):
    y = torch.empty(x.shape, device=x.device)
    gather[(len(x),)](x, y, x.stride(0), WIDE=len(x) > 8)
    return y
"""
    module, guards = guards_of(source, proving=True)

    def call(size, stride):
        guards.require_proved(module.f, torch.empty_strided((size,), (stride,), device="meta"))

    call(8, 2**20), call(9, 2**30)
    with refused(guards, r"\(T - 1\) \* x_stride_0 < 2\*\*31"):
        call(8, 2**30)
    with refused(guards, "the reference accepts the call: got T = 7"):
        call(7, 1)


def test_dims_that_show_only_as_a_product_get_no_guard():
    with pytest.raises(Unsupported, match="no argument shows by itself"):
        guards_of('tfe.safe(inputs={"x": "fp32[A * B]"}, dims={"A": (1, 4), "B": (1, 4)})(abs)')


STATEFUL = """
SETTINGS = {"factor": 2.0}
WORKSPACES = {}
warmed = False


def factor():
    return SETTINGS["factor"]


@tfe.safe(inputs={"x": "fp32[T]"}, dims={"T": (1, 64)})
def f(x):
    global warmed
    warmed = True
    if "one" not in WORKSPACES:
        WORKSPACES["one"] = torch.empty(4, device=x.device)
    return launch(x, factor())
"""


def test_the_function_must_be_the_one_proved_whatever_state_it_has_kept(launches):
    module, guards = guards_of(STATEFUL)
    x = torch.ones(3)
    used = again(module, "    warmed = True", "    warmed = (  # a comment\n        True)")
    used.f(x)
    assert guards.guarded(used.f)(x).shape == (3,) and len(launches) == 2
    for edit in [("* factor", "+ factor"), ("128),", "256),"), (": 2.0", ": 3.0")]:
        with refused(guards, "the function is the one proved"):
            guards.guarded(again(module, *edit).f)(x)
    with refused(guards, "the function has a proof: got function = 'launch'"):
        guards.guarded(module.launch)
    guards.ENABLED = False
    assert guards.guarded(module.launch) is module.launch


def test_a_module_is_known_by_its_settings_and_not_by_its_weights(launches):
    module, guards = guards_of("""
class Net(torch.nn.Module):
    def __init__(self, factor, padding=0):
        super().__init__()
        self.factor, self.pad = factor, torch.nn.ConstantPad1d(padding, 0.0)
        self.weight = torch.nn.Parameter(torch.randn(4))

    def forward(self, x):
        return launch(self.pad(x) * self.weight, self.factor)


for made in (Net(2.0), Net(3.0)):
    tfe.safe(inputs={"x": "fp32[T, 4]"}, dims={"T": (1, 64)})(made.eval())
""")
    x, net = torch.ones(3, 4), module.Net(3.0).eval()
    guards.guarded(net)(x), guards.guarded(module.Net(2.0).eval())(x)
    for other in (module.Net(4.0), module.Net(2.0, 1)):
        with refused(guards, "the function is the one proved"):
            guards.guarded(other.eval())(x)
    with refused(guards, "the training flags"):
        guards.guarded(net.train())(x)
    with refused(guards, r"weight is fp32\[4\]"):
        guards.guarded(net.eval().half())(x)


def test_only_the_gradients_that_are_claimed_may_flow(launches):
    module, guards = guards_of("""
class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, unused):
        return launch(x, 2.0)

    @staticmethod
    def backward(ctx, dy):
        return launch(dy, 2.0), None


tfe.safe(inputs={"x": "fp32[T]", "w": "fp32[T]"}, dims={"T": (1, 64)}, grad=["x"])(Scale.apply)
""")
    x, w, scale = (
        torch.ones(3, requires_grad=True),
        torch.ones(3),
        guards.guarded(module.Scale.apply),
    )
    scale(x, w).sum().backward()
    y = scale(x, w.requires_grad_())
    with refused(guards, "the gradient of unused has a proof"):
        y.sum().backward()
    with refused(guards, "the function is the one proved"):
        guards.guarded(again(module, "dy, 2.0", "dy, 3.0").Scale.apply)(x, w)


def test_python_that_asks_for_requires_grad_is_held_to_the_claim():
    module, guards = guards_of("""
@tfe.safe(inputs={"x": "fp32[T]"}, dims={"T": (1, 64)})
def f(x):
    return x[99] if x.requires_grad else launch(x, 2.0)
""")
    guards.require_proved(module.f, torch.ones(3))
    with refused(guards, "requires_grad is set on no tensor"):
        guards.require_proved(module.f, torch.ones(3, requires_grad=True))


def test_an_import_in_the_body_is_followed_and_a_computed_name_is_listed(tmp_path, monkeypatch):
    (tmp_path / "late_sizes.py").write_text("FACTOR = 2.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    module, guards = guards_of("""
@tfe.safe(inputs={"x": "fp32[T]"}, dims={"T": (1, 64)})
def f(x):
    from late_sizes import FACTOR

    return globals()["launch"](x, FACTOR)
""")
    assert f"- the code of launch ({os.path.basename(module.__file__)})" in guards.source
    guards.require_proved(module.f, torch.ones(3))
    sys.modules["late_sizes"].FACTOR = 3.0
    with refused(guards, "the function is the one proved"):
        guards.require_proved(again(module).f, torch.ones(3))


def test_a_function_that_is_proved_in_pieces_is_guarded():
    module, guards = guards_of(
        """
@tfe.matches(lambda x: 3 * (2 * x).softmax(1), inputs={"x": "fp32[M, 8]"}, dims={"M": (1, 64)})
def twice(x):
    return launch(launch(x, 2.0).softmax(1), 3.0)
""",
        proving=True,
    )
    guards.require_proved(module.twice, torch.ones(64, 8))
    with pytest.raises(guards.AssumptionViolated):
        guards.require_proved(module.twice, torch.ones(65, 8))


def test_a_complex_argument_is_checked_as_its_pairs():
    module, guards = guards_of("""
@tfe.safe(inputs={"z": "complex64[N, 4]"}, dims={"N": (1, 8)})
def f(z):
    return launch(torch.view_as_real(z), 2.0)
""")
    z = torch.zeros(8, 8, dtype=torch.complex64)
    guards.require_proved(module.f, z[:, 1:5])
    pairs = torch.zeros(8, 4, 2)
    for other in (
        z,
        z[:1, :4].expand(8, 4),
        z.view(16, 4),
        z[:4].view(8, 4).conj(),
        pairs,
        pairs[..., 0],
    ):
        with pytest.raises(guards.AssumptionViolated):
            guards.require_proved(module.f, other)
