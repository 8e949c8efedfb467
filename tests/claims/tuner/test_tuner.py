"""A verdict is about what `kernel[grid](...)` does, tuning included."""

import subprocess
import sys
import textwrap

import pytest
from launch_support import load

from theformalera.results import Settings
from theformalera.run.decision import verify

HEAD = """
from triton import Config

spec = tfe.Spec("tests/tuner@1.0")
ROWS = {"inputs": {"x": "fp32[M, N]"}, "outputs": {"out": "fp32[M]"}}
LINE, SIZES = {"x": "fp32[N]"}, {"N": (1, 4096)}
spec.node("sum", **ROWS, dims={"M": (1, 8), "N": (1, 64)})(lambda x: x.sum(1))
spec.node("double", inputs=LINE, outputs={"out": "fp32[N]"}, dims=SIZES)(lambda x: 2 * x)
spec.node("relu", inputs=LINE, outputs={"out": "fp32[N]"}, dims=SIZES)(lambda x: x.relu())
spec.node("total", inputs=LINE, outputs={"out": "fp32[]"}, dims=SIZES)(lambda x: x.sum())
spec.node("top", inputs=LINE, outputs={"out": "fp32[]"}, dims=SIZES)(lambda x: x.max())


def blocks(*sizes, **options):
    return [Config({"BLOCK": size}, **options) for size in sizes]


def clear(args, reset_only=False):
    args["Out"].zero_()


@triton.jit
def put(pointers, values, mask):
    tl.store(pointers, values, mask)


@triton.jit
def zero(Out):
    tl.store(Out, 0.0)
"""
LANES = "i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK); x = tl.load(X + i, i < N, 0.0)"
ROW = """r, c = tl.program_id(0), tl.arange(0, BLOCK)
    tl.store(Out + r, tl.sum(tl.load(X + r * N + c, c < N, 0.0)))"""
ADD = "tl.atomic_add(Out, tl.sum(x))"
BLOCKS = "grid=('cdiv(N, BLOCK)',)"
ZEROS = "assume=['zeros(Out)']"
IN_PLACE = "bind={'X': 'x -> out', 'Out': 'x -> out'}"


def kernel(claim, tuner, body, parameters="N", before="", inner=""):
    return f"""{textwrap.dedent(before)}
{claim}
@triton.autotune({tuner})
{inner}
@triton.jit
def kernel(X, Out, {parameters}, BLOCK: tl.constexpr):
    {body}
"""


def rows(tuner, given="", first="pass", **more):
    claim = f"@tfe.implements('tests/tuner@1.0:sum', grid=('M',), {given})"
    return kernel(claim, tuner, f"{first}\n    {ROW}", **more)


def line(node, body, given="", tuner="", configs="blocks(16, 32)", **more):
    claim = f"@tfe.implements('tests/tuner@1.0:{node}', {BLOCKS}, {given})"
    return kernel(claim, f"{configs}, ['N'], {tuner}", f"{LANES}\n    {body}", **more)


def pruned(returned, key="['N']", sizes="16, 64", **more):
    pruner = f"def prune(configs, args, **kwargs):\n    return {returned}"
    tuner = f"blocks({sizes}), {key}, {{'early_config_prune': prune}}"
    return rows(tuner, before=pruner, **more)


def after_zero(tuner):
    stages = f"[tfe.stage(zero, grid=(1,)), tfe.stage(kernel, {BLOCKS})]"
    source = kernel("", f"blocks(16, 32), ['N'], {tuner}", f"{LANES}\n    {ADD}")
    return f"{source}\ntfe.pipeline('tests/tuner@1.0:total', stages={stages})"


def partial_sums(configs, tuner=""):
    """Each config fills as many slots as it has programs, and the host adds up all 8."""
    stage = f"tfe.stage(kernel, {BLOCKS}, bind={{'Out': 'sums'}}, {ZEROS})"
    body = f"{LANES}\n    tl.store(Out + tl.program_id(0), tl.sum(x))"
    return f"""{kernel("", f"{configs}, ['N'], {tuner}", body)}
tfe.pipeline('tests/tuner@1.0:total', buffers={{'sums': 'fp32[8]'}}, domain={{'N': (1, 128)}},
             stages=[{stage}, tfe.host(lambda sums: sums.sum(), outputs=['out'])])"""


def subclassed(statement):
    before = f"""
        class Mine(triton.runtime.Autotuner):
            def run(self, *args, **kwargs):
                {statement}
                return super().run(*args, **kwargs)
    """
    return rows("blocks(64, 128), ['N']", before=before) + "kernel.__class__ = Mine"


def wrapped(arguments):
    before = f"""
        class Wrapper(triton.runtime.KernelInterface):
            def __init__(self, fn):
                self.fn, self.arg_names = fn, fn.arg_names
            def run(self, *args, **kwargs):
                return self.fn.run(*args, **{arguments})
    """
    return rows("blocks(64), []", before=before, inner="@Wrapper")


FITTING = "[c for c in configs if c.kwargs['BLOCK'] >= args['N']]"
SAVING = """
    kept = {}
    def save(args, reset_only=False):
        kept["x"] = args["X"].clone()
    def restore(args, exception):
        args["X"].copy_(kept["x"])
"""
TWICE = "tl.store(Out + i, 2 * x, i < N)"
FIXED_N = {"parameters": "N: tl.constexpr", "first": "tl.static_assert(BLOCK >= N)"}
FEW = "domain={'N': (15, 17)}"
FITS = {
    "parameters": "N, FITS: tl.constexpr",
    "inner": "@triton.heuristics({'FITS': lambda a: a['N'] <= a['BLOCK']})",
}
MODEL = "blocks(16, 64), ['N'], {{'perf_model': lambda BLOCK, N, X, **_: {}, 'top_k': 1}}"

PROVED = {
    "overwrites": line("double", TWICE),
    "overwrites zeros in a helper": line("double", "put(Out + i, 2 * x, i < N)", ZEROS),
    "idempotent in place": line("relu", "put(Out + i, tl.maximum(x, 0.0), i < N)", IN_PLACE),
    "restored through an alias": line("double", TWICE, IN_PLACE, "restore_value=['Out']"),
    "restored by hand": line(
        "double", TWICE, IN_PLACE, "pre_hook=save, post_hook=restore", before=SAVING
    ),
    "one config": line("double", TWICE, IN_PLACE, configs="blocks(16)"),
    "zeros reset": line("total", ADD, ZEROS, "reset_to_zero=['Out']"),
    "zeros restored": line("total", ADD, ZEROS, "restore_value=['Out']"),
    "zeros reset by hand": line("total", ADD, ZEROS, "pre_hook=clear"),
    "cleared by each config": line("total", ADD, configs="blocks(16, 32, pre_hook=clear)"),
    "filled by each config": line(
        "top",
        "tl.atomic_max(Out, tl.max(tl.where(i < N, x, -float('inf'))))",
        configs="blocks(16, 32, pre_hook=lambda a: a['Out'].fill_(-float('inf')))",
    ),
    "a stage's total restored": after_zero("restore_value=['Out']"),
    "a stage's total reset": after_zero("reset_to_zero=['Out']"),
    "partial sums reset": partial_sums("blocks(16, 32)", "reset_to_zero=['Out']"),
    "partial sums of one size": partial_sums("blocks(16) + blocks(16, num_warps=8)"),
    "pruned by the key": pruned(FITTING),
    "pruned by a shape in the key": pruned(FITTING.replace("['N']", "['X'].shape[1]")),
    "pruned outside the key, harmlessly": pruned(FITTING, key="[]", sizes="64, 128"),
    "pruned by name": pruned(FITTING.replace("args['N", "kwargs['N")),
    "invented": pruned("[Config({'BLOCK': triton.next_power_of_2(args['N'])})]"),
    "pruned by a model": rows(MODEL.format("N / BLOCK")),
    "any that a model keeps": rows(MODEL.format("X.sum()").replace("16", "128")),
    "skipped": rows("blocks(16, 64), ['N']", FEW, **FIXED_N),
    "skipped by a heuristic": rows("blocks(16, 64), ['N']", first="tl.static_assert(FITS)", **FITS),
    "a subclass that only looks": subclassed("self.last = kwargs['X'].dtype"),
    "a wrapper that passes it on": wrapped("kwargs"),
    "bind is ignored": rows("blocks(64, 128), ['N']", "bind={'BLOCK': 16}"),
    "a heuristic widens a config": rows(
        "blocks(16, 32), ['N']", inner="@triton.heuristics({'BLOCK': lambda a: 4 * a['BLOCK']})"
    ),
    "assumed of the only size": rows("blocks(16), ['N']", "assume=['N <= BLOCK']"),
}

FAILED = {
    "in place": line("double", TWICE, IN_PLACE),
    "in place, and only warps differ": line(
        "double", TWICE, IN_PLACE, configs="blocks(16) + blocks(16, num_warps=8)"
    ),
    "in place and reset": line("double", TWICE, IN_PLACE, "reset_to_zero=['X']"),
    "a hook replaces restore_value": line(
        "double",
        TWICE,
        IN_PLACE,
        "restore_value=['X'], pre_hook=lambda a, reset_only=0: 0, post_hook=lambda a, exception: 0",
    ),
    "an input reset": line("double", TWICE, tuner="reset_to_zero=['X']"),
    "an input cleared": line(
        "double", TWICE, configs="blocks(16, pre_hook=lambda a: a['X'].zero_())"
    ),
    "zeros added to": line("total", ADD, ZEROS),
    "zeros read in a loop": line(
        "double",
        "p = Out\n    for _ in range(1): p += 0\n"
        "    put(Out + i, tl.load(p + i, i < N) + 2 * x, i < N)",
        ZEROS,
    ),
    "the wrong one restored": line("total", ADD, ZEROS, "restore_value=['X']"),
    "one config does not clear": line(
        "total", ADD, ZEROS, configs="blocks(16, pre_hook=clear) + blocks(32)"
    ),
    "a stage's total": after_zero(""),
    "partial sums of another config": partial_sums("blocks(16, 32)"),
    "pruned by what is not in the key": pruned(FITTING, key="[]"),
    "pruned by half of the key": pruned(
        "configs[:1] if args['N'] <= 16 * args['M'] else configs[1:]",
        key="['N']",
        parameters="M, N",
    ),
    "invented too small": pruned("[Config({'BLOCK': 32})]", sizes="64, 128"),
    "a model picks the small one": rows(MODEL.format("BLOCK")),
    "bind hides a config": rows("blocks(16, 64), ['N']", "bind={'BLOCK': 64}"),
    "variants hide a config": rows("blocks(16, 64), ['N']", "variants=[{'BLOCK': 64}]"),
    "bind hides a heuristic": rows(
        "[], []", "bind={'BLOCK': 64}", inner="@triton.heuristics({'BLOCK': lambda a: 16})"
    ),
    "assume hides a config": rows("blocks(16, 64), ['N']", "assume=['BLOCK >= 64']"),
    "assume hides a heuristic's config": rows("blocks(16, 64), ['N']", "assume=['FITS']", **FITS),
}

OTHERS = {
    "reset only while tuning": (line("total", ADD, tuner="reset_to_zero=['Out']"), "UNDEFINED", ""),
    "no config left": (rows("blocks(8, 16), ['N']", FEW, **FIXED_N), "COMPILE", "no other config"),
    "no config left by a heuristic": (
        rows("blocks(16, 32), ['N']", first="tl.static_assert(FITS)", **FITS),
        "COMPILE",
        "no other config",
    ),
    "no config left by the pruner": (
        pruned("configs[:1]", given=FEW, **FIXED_N),
        "COMPILE",
        "no other config",
    ),
    "reused where it fails": (rows("blocks(16, 64), []", FEW, **FIXED_N), "COMPILE", "same key"),
    "a lone config is not skipped": (rows("blocks(16), ['N']", FEW, **FIXED_N), "COMPILE", ""),
    "another error is not skipped": (rows("blocks(48, 64), ['N']"), "COMPILE", "power of 2"),
    "no config meets the assumption": (
        rows("blocks(16, 32), ['N']", "assume=['BLOCK > 32']"),
        "VACUOUS",
        "",
    ),
    "a pruner reads contents": (pruned("configs[: args['X'].sum()]"), "UNSUPPORTED", "X.sum"),
    "a pruner edits configs": (
        pruned("configs[0].kwargs.update(BLOCK=64) or configs"),
        "UNSUPPORTED",
        "changes the tuner's own configs",
    ),
    "a model may drop the fault": (rows(MODEL.format("X.sum()")), "INCOMPLETE", "perf_model"),
    "pruned by a size that only the claim fixes": (
        pruned(FITTING, key="[]", given="domain={'N': 64}"),
        "INCOMPLETE",
        "not in key",
    ),
    "a hook computes": (
        line("double", TWICE, configs="blocks(16, pre_hook=lambda a: a['X'].mul_(2))"),
        "UNSUPPORTED",
        "X.mul_",
    ),
    "a hook replaces the data": (
        line("double", TWICE, configs="blocks(16, pre_hook=lambda a: setattr(a['X'], 'data', 0))"),
        "UNSUPPORTED",
        "sets X.data",
    ),
    "a subclass chooses": (subclassed("self.configs = blocks(16)"), "UNSUPPORTED", "of its own"),
    "a subclass clears": (subclassed("kwargs['X'].zero_()"), "UNSUPPORTED", "X.zero_"),
    "a wrapper edits": (wrapped("kwargs | {'N': 1}"), "UNSUPPORTED", "changes the arguments"),
    "a pre-run hook": (
        rows("blocks(64), []") + "kernel.fn.add_pre_run_hook(lambda X, *a, **k: X.zero_())",
        "UNSUPPORTED",
        "pre-run hook",
    ),
    "a seeded cache": (
        rows("blocks(64, 128), []") + "kernel.cache[('torch.float32',) * 2] = blocks(16)[0]",
        "UNSUPPORTED",
        "tuner's cache",
    ),
    "the launch knows the config": (
        rows("blocks(64, 128), ['N']", "bind={'K': '2 * BLOCK'}", parameters="N, K"),
        "UNSUPPORTED",
        "depends on BLOCK",
    ),
    "a config has its own IR": (rows("blocks(64, ir_override='a.ptx'), []"), "UNSUPPORTED", "ir_"),
}


def verified(source):
    made = load(HEAD + source)
    (annotation,) = made.annotations
    return verify(annotation, annotation.target, made.node(), Settings())


def status(script, *arguments):
    done = subprocess.run([sys.executable, script, *arguments], capture_output=True, text=True)
    assert done.returncode < 2, done.stderr
    return done.returncode


@pytest.mark.parametrize("name", PROVED)
def test_proved(name):
    result = verified(PROVED[name])
    assert result.reason is None, result.message


@pytest.mark.parametrize("name", FAILED)
def test_refuted(name):
    result = verified(FAILED[name])
    assert str(result.reason) == "MISMATCH", result.message
    assert result.counterexample is not None


@pytest.mark.parametrize("name", OTHERS)
def test_other_verdicts(name):
    source, reason, words = OTHERS[name]
    result = verified(source)
    assert str(result.reason) == reason, result.message
    assert words in result.message
    assert reason != "UNSUPPORTED" or "made_" in result.message


@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        ("in place", "restored through an alias"),
        ("partial sums of another config", "partial sums reset"),
        ("pruned by half of the key", "pruned by the key"),
    ],
)
def test_a_reproducer_shows_the_fault_until_it_is_fixed(fault, fix, tmp_path):
    script, fixed = tmp_path / "script.py", load(HEAD + PROVED[fix]).module.__file__
    script.write_text(verified(FAILED[fault]).counterexample.script)
    assert (status(script), status(script, fixed)) == (1, 0)
