import itertools
from dataclasses import dataclass

import pytest
from launch_support import load

from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import var
from theformalera.results import Settings
from theformalera.run.digests import Digester
from theformalera.run.fingerprint import fingerprint_of
from theformalera.spec import DECLARED

SERIALS = itertools.count(10**9)
SOURCE = """
GAIN = tl.constexpr(2.0)
OFFSET = 1
PITCH = 8


def shift(x):
    return x + OFFSET


@spec.node("inner", inputs={"x": "fp32[M]"}, outputs={"y": "fp32[M]"}, dims={"M": (1, 4)})
def inner(x):
    return x * 3


@spec.node("f", inputs={"x": "fp32[M, N]"}, outputs={"y": "fp32[M, N]"}, dims=MATRIX,
           constants={"eps": 1e-6})
def f(x):
    return shift(x) + tfe.node("t@1:inner")(x[:, 0])[:, None]


def place(i, j):
    return i * PITCH + j


@triton.jit
def helper(v):
    return v * GAIN


@tfe.implements("t@1:f", grid=("M",), bind={"C": [4]}, layout={"x": L.custom("__name__:place")},
                assume=["M > 1"], domain={"N": (1, 5)}, dtypes={"y": "fp16"})
@triton.heuristics({"EVEN": lambda args: args["M"] % 2 == 0})
@triton.jit
def k(x, y, M, C: tl.constexpr, EVEN: tl.constexpr):
    tl.store(y + tl.arange(0, C), helper(tl.load(x + tl.arange(0, C))))
"""


def parts(source, settings=Settings()):  # noqa: B008
    made = load(source)
    DECLARED.append(made.module.spec)
    try:
        return fingerprint_of(made.plan(), "t@1:f", settings).parts
    finally:
        DECLARED.pop()


def test_the_files_name_its_comments_and_its_line_numbers_do_not_count():
    moved = "# A comment.\n\n" + SOURCE.replace("    return v", '    """Scale."""\n    return v')
    assert parts(moved) == parts(SOURCE)


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ("v * GAIN", "v + GAIN", "kernel"),
        ("constexpr(2.0)", "constexpr(2.5)", "kernel"),
        ("@triton.jit\ndef k", "@triton.jit(do_not_specialize=['M'])\ndef k", "kernel"),
        ("OFFSET = 1", "OFFSET = 2", "spec"),
        ("x + OFFSET", "x - OFFSET", "spec"),
        ("x * 3", "x * 4", "spec"),
        ("1e-6", "1e-5", "spec"),
        ("PITCH = 8", "PITCH = 16", "layouts"),
        ("[4]", "[4, 8]", "bindings"),
        ("% 2 == 0", "% 3 == 0", "variants"),
        ('"fp16"', '"bf16"', "variants"),
        ('("M",)', '("M + 1",)', "grid"),
        ("(1, 5)", "(1, 4)", "domain"),
        ("M > 1", "M > 2", "assumptions"),
    ],
)
def test_each_input_counts(old, new, part):
    assert old in SOURCE
    assert parts(SOURCE.replace(old, new))[part] != parts(SOURCE)[part]


def test_code_that_traces_to_the_same_terms_has_the_same_fingerprint():
    assert parts(SOURCE.replace("shift(x) +", "(x + 1) +")) == parts(SOURCE)


MIXED = "isinstance(m, tl.tensor) and not isinstance(n, tl.tensor)"
TYPED = """
@triton.jit
def rare(v):
    return v * 5


@tfe.implements("t@1:copy", grid=("M",), bind={{"n": tfe.free(1, 2**40), "m": tfe.free(1, 9)}})
@triton.jit
def k(x, y, n, m):
    v = tl.load(x)
    if {test}:
        v = rare(v)
    tl.store(y, v)
"""


@pytest.mark.parametrize("test", ["n.type == tl.int64", "not isinstance(n, tl.tensor)", MIXED])
def test_code_that_only_another_typing_compiles_counts(test):
    source = TYPED.format(test=test)
    assert parts(source)["kernel"] != parts(source.replace("v * 5", "v * 6"))["kernel"]


HOSTED = """
@triton.jit
def k(x, w, z):
    tl.store(z, tl.load(x) + tl.load(w))


first = tfe.stage(k, grid=("M",), bind={"w": tfe.derived("fp32[M, N]", lambda x: x * 5)})
tfe.pipeline("t@1:copy", stages=[first, tfe.host(lambda z: z * 7, outputs=["y"])],
             buffers={"z": "fp32[M, N]"})
"""


@pytest.mark.parametrize(("old", "part"), [("x * 5", "variants"), ("z * 7", "bindings")])
def test_derived_tensors_and_host_stages_count(old, part):
    assert parts(HOSTED)[part] != parts(HOSTED.replace(old, f"{old} + 1"))[part]


TUNED = """
def clear(args):
    args["y"].zero_()


def prune(configs, args, **_):
    return configs if args["M"] > 2 else configs[:1]


CONFIGS = [triton.Config({"C": 4}, pre_hook=clear), triton.Config({"C": 8})]


@tfe.implements("t@1:copy", grid=("M",))
@triton.autotune(CONFIGS, ["M"], {"early_config_prune": prune}, restore_value=["y"])
@triton.jit
def k(x, y, M, C: tl.constexpr):
    tl.atomic_add(y + tl.arange(0, C), tl.load(x + tl.arange(0, C)))
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("zero_()", "fill_(1)"),
        ("> 2", "> 3"),
        ('["M"], {', "[], {"),
        ("restore_value", "reset_to_zero"),
        ('"C": 8', '"C": 16'),
    ],
)
def test_what_the_tuner_does_counts(old, new):
    assert old in TUNED
    assert parts(TUNED.replace(old, new))["variants"] != parts(TUNED)["variants"]


def test_a_digest_covers_any_field_and_refuses_what_it_cannot_see():
    @dataclass
    class Record:
        added: object

    digester = Digester(None)
    assert digester(Record({"a": (1,)})) != digester(Record({"a": (2,)}))
    with pytest.raises(TypeError, match="function"):
        digester(Record(lambda: None))


def test_the_order_in_which_terms_were_made_does_not_count():
    def digest(order):
        made = {name: var(f"{name}#{next(SERIALS)}") for name in order}
        a, b, digester = made["a"], made["b"], Digester(None)
        digester([a, b])
        return digester(logic.any_of(logic.eq(a, 2 * b), logic.lt(ints.minimum(a, b), a * b)))

    assert digest("ab") == digest("ba")


def test_settings_count():
    changed = (Settings(masked_load_zero=True), Settings(policy={"precision": "fail"}), Settings())
    assert len({parts(SOURCE, settings)["settings"] for settings in changed}) == 3
