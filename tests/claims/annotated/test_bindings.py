import subprocess
import sys

import pytest
from launch_support import load, made, value

from theformalera.claims.annotated.resolve import kernel_name
from theformalera.core.program.steps import Constexpr, Scalar
from theformalera.core.program.tensors import Role
from theformalera.core.terms import logic
from theformalera.errors import AnnotationError, Unsupported


def origins(plan):
    return {name: (entry["value"], entry["origin"]) for name, entry in plan.bindings.items()}


def arguments(variant):
    return variant.launches[0].arguments


def labels(plan):
    return [dict(variant.label) for variant in plan.variants]


def test_each_rule_binds_what_it_should():
    plan = made(
        "pair",
        "X_ptr, other, out, M, stride_a, b_stride, STRIDE_C, N!, BLOCK!, WIDE! = 3, flag=True",
    ).plan()
    assert origins(plan) == {
        "X_ptr": ("x", "name"),
        "other": ("h", "position"),
        "out": ("y", "position"),
        "M": ("M", "name"),
        "stride_a": ("free stride", "default layout"),
        "b_stride": ("free stride", "default layout"),
        "STRIDE_C": ("free stride", "default layout"),
        "N": ("N", "name"),
        "BLOCK": ([16, 32, 64, 128, 256, 512, 1024], "guess"),
        "WIDE": (3, "default"),
        "flag": (True, "default"),
    }
    assert [name for name, entry in plan.bindings.items() if entry["guess"]] == [
        "other",
        "out",
        "BLOCK",
    ]
    assert plan.layouts["other"] == "strided('b_stride', 1)"
    assert len(plan.variants) == 6 * 7


def test_launches_give_values_that_go_together_and_locals_do_not_count():
    after = """
        SMALL = SHADOWED = 32
        def run(x, y, SHADOWED):
            k[(1,)](x, y, SMALL, 8, BLOCK=SHADOWED)
            guarded(k)[(1,)](x, y, A=64, C=4, BLOCK=SHADOWED)
    """
    plan = made("copy", "x, y, A!, C!, BLOCK!", after=after).plan()
    assert {(label["A"], label["C"]) for label in labels(plan)} == {(32, 8), (64, 4)}
    assert plan.bindings["BLOCK"]["guess"]


def test_a_name_means_the_dim_before_the_parameter():
    given = "bind={'M': 'M * N', 'n': 'M + 1'}"
    passed = arguments(made("copy", "x, y, M, n", given).plan().variants[0])
    assert [value(passed[name].value, {"M": 3, "N": 5}) for name in "Mn"] == [15, 4]


def test_values_of_every_kind():
    given = """bind={'s': tfe.scratch('fp16[M]'), 'u': tfe.unused, 'v': tfe.unused, 'b': None,
        'f': 0.5, 'ACT': tfe.literal('silu'), 'TYPE': tl.float32, 'p': tfe.free(1, 132)}"""
    plan = made("copy", "x, y, s, u, v, b, f, eps, p, ACT!, TYPE!", given, body="tl.load(u + v)")
    variant = plan.plan().variants[0]
    passed = arguments(variant)
    assert passed["s"].buffer.views[0].after.role is Role.SCRATCH
    assert passed["u"].buffer.views == ()
    assert (passed["v"], passed["b"]) == (Scalar(None), Constexpr(None))
    assert (passed["f"], passed["eps"]) == (Scalar(0.5), Scalar(1e-6))
    assert (passed["p"].value.lo, passed["p"].value.hi) == (1, 132)
    assert variant.label == {"ACT": "silu", "TYPE": "fp32"}


def test_pointers_that_name_one_tensor_share_a_buffer_and_its_strides():
    plan = made("copy", "X, Y, stride_x, stride_y", "bind={'X': 'x -> y'}").plan()
    passed = arguments(plan.variants[0])
    assert passed["X"].buffer is passed["Y"].buffer
    assert passed["stride_y"].value is passed["stride_x"].value


def test_a_constexpr_over_a_free_dim_partitions_the_dim():
    plan = made("wide", "x, y, BLOCK!", "bind={'BLOCK': 'min(8, next_power_of_2(N))'}").plan()
    spans = [(v.label["BLOCK"], v.dims["N"].lo, v.dims["N"].hi) for v in plan.variants]
    assert spans == [(1, 1, 1), (2, 2, 2), (4, 3, 4), (8, 5, 4096)]


@pytest.mark.parametrize(
    "text", ["next_power_of_2(M * N)", "cdiv(N, M) * 4", "(M + N) % 3", "max(M, N // 2)", "M < N"]
)
def test_each_shape_is_in_exactly_one_variant_which_has_its_value(text):
    plan = made("copy", "x, y, C!", f"bind={{'C': {text!r}}}").plan()
    for known in ({"M": m, "N": n} for m in range(1, 5) for n in range(1, 7)):
        assert chosen(plan, known, "C") == [python(text, known)]


def python(text, known):
    import triton

    return eval(text, {"triton": triton, **vars(triton), "args": known}, known)


def chosen(plan, known, name):
    return [
        variant.label[name]
        for variant in plan.variants
        if all(d.lo <= known[dim] <= d.hi for dim, d in variant.dims.items())
        and all(value(fact, known) for fact in variant.facts)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "args['N'] % 2 == 0",
        "triton.next_power_of_2(args['N'])",
        "min(triton.next_power_of_2(args['M'] * args['N']), 8)",
        "triton.cdiv(args['N'], 4)",
        "args['M'] > 2 and args['N'] % args['M'] != 1",
        "{1: 5}.get(args['M'], 7)",
        "1 << (args['N'] - 1).bit_length()",
        "args['N'] in (2, 3) or isinstance(args['M'], float)",
    ],
)
def test_a_heuristic_has_pythons_value_at_every_shape(text):
    above = f"@triton.heuristics({{'C': lambda args: {text}}})"
    plan = made("copy", "x, y, M, N, C!", above=above).plan()
    for known in ({"M": m, "N": n} for m in range(1, 5) for n in range(1, 7)):
        assert chosen(plan, known, "C") == [python(text, known)]


def test_heuristics_see_pointers_and_outer_configs():
    above = """@triton.autotune([triton.Config({'BLOCK': b}, num_warps=w)
                  for b in (2, 8) for w in (4, 8)], key=[])
@triton.heuristics({'BIAS': lambda a: a['bias'] is not None, 'HAS_X': lambda a: a['x'] is not None,
                    'FITS': lambda a: a['x'].shape[-1] <= a['BLOCK']})"""
    parameters = "x, y, bias, BLOCK!, BIAS!, HAS_X!, FITS!"
    plan = made("copy", parameters, "bind={'bias': None}", above).plan()
    assert [tuple(label.values()) for label in labels(plan)] == [
        (2, False, True, True),
        (2, False, True, False),
        (8, False, True, True),
    ]


def test_a_heuristic_that_reads_contents_is_unsupported():
    above = "@triton.heuristics({'C': lambda a: a['x'].sum() > 0})"
    with pytest.raises(Unsupported, match=r"reads x\.sum"):
        made("copy", "x, y, C!", above=above).plan()


def test_an_assumption_rules_out_a_constexprs_values():
    plan = made("wide", "x, y, N!", "assume=['N % 1024 == 0']", body="tl.arange(0, N)").plan()
    assert [label["N"] for label in labels(plan)] == [1024, 2048, 3072, 4096]


def test_a_constexpr_of_many_values_is_left_to_the_prover_if_it_fits_32_bits():
    assert isinstance(arguments(made("wide", "x, y, N!").plan().variants[0])["N"], Scalar)
    with pytest.raises(Unsupported, match="more than 256 values"):
        made("wide", "x, y, n!", "bind={'n': 'N * 2**20'}").plan()


def test_variants_go_together_and_dtypes_multiply():
    given = (
        "variants=[{'A': 1, 'C': 2}, {'A': 3, 'C': 4}], dtypes={'*': ['bf16', 'fp16'], 's': 'fp64'}"
    )
    plan = made("copy", "x, y, s, A!, C!", given + ", bind={'s': tfe.scratch('fp32[M]')}").plan()
    found = [
        (v.label["A"], v.label["C"], *(b.dtype for b in v.launches[0].buffers))
        for v in plan.variants
    ]
    assert found == [(a, a + 1, t, t, "fp64") for a in (1, 3) for t in ("bf16", "fp16")]


def test_facts_hold_only_what_was_said():
    variant = made("copy", "x, y, stride_x, stride_y").plan().variants[0]
    assert (variant.facts, variant.axioms) == ((), ())
    variant = (
        made("copy", "x, y, stride_x, stride_y", "assume=['stride_x == stride_y']")
        .plan()
        .variants[0]
    )
    assert arguments(variant)["stride_y"].value is arguments(variant)["stride_x"].value
    assert [buffer.free for buffer in variant.launches[0].buffers] == [(0,), (0,)]


def test_requirements_become_bounds_facts_and_axioms():
    variant = made("pick", "x, ids, y, scale, count").plan().variants[0]
    assert variant.tensors["ids"].bounds == (-1, 5)
    assert variant.scalars["count"].lo == 1
    assert [fact.op for fact in variant.facts] == ["pos"]
    assert [axiom.patterns[0].data for axiom in variant.axioms] == ["ids", "x"]


def test_contradictions_leave_a_false_fact():
    for assumption in ("M > 4", "lens >= 7"):
        target, parameters = ("copy", "x, y") if "M" in assumption else ("seq", "x, lens, y")
        plan = made(target, parameters, f"assume=[{assumption!r}]", grid="(1,)").plan()
        assert logic.FALSE in plan.variants[0].facts


@pytest.mark.parametrize(
    ("parameters", "given", "field", "said"),
    [
        ("x, y", "bind={'Z': 1}", "bind.Z", "no parameter 'Z'"),
        ("a, y", "bind={'a': 'xx'}", "bind.a", "Did you mean 'x'"),
        ("a, y", "bind={'a': 'y -> x'}", "bind.a", "input -> output"),
        ("x", "", "bind", "no pointer holds the output 'y'"),
        ("x, y, n", "", "bind.n", "nothing gives n a value"),
        ("x, y, C!", "", "bind.C", "nothing gives the constexpr C"),
        ("x, y, C!", "bind={'C': 'x'}", "bind.C", "cannot point"),
        ("x, y, a, b", "bind={'a': 'b', 'b': 'a + 1'}", "bind.a", "depends on itself"),
        ("x, y, n", "bind={'n': []}", "bind.n", "one or more"),
        ("x, y, n", "bind={'n': (1, 2)}", "bind.n", "write a list"),
        ("x, y, n", "bind={'n': 2**70}", "bind.n", "64 bits"),
        ("x, y, stride", "", "layout", "tfe.layout.strided"),
        ("x, y", "domain={'M': (1, 5)}", "domain.M", "may only narrow"),
        ("x, y", "domain={'m': 1}", "domain.m", "Did you mean 'M'"),
        ("x, y", "dtypes={'x': 'i32'}", "dtypes.x", "a float type"),
        ("x, y", "assume=['zeros(x)']", "assume[0]", "zeros is for outputs"),
        ("x, y", "assume=['contigous(x)']", "assume[0]", "Did you mean 'contiguous'"),
        ("x, y", "assume=['M % 2']", "assume[0]", "expected a condition"),
        ("x, y", "assume=['y > 0']", "assume[0]", "not an input"),
        ("x, y", "binds={}", "binds", "Did you mean 'bind'"),
        ("x, y", "bind=3", "bind", "expected a dict"),
        ("x, y", "layout={'x': L.strided(1, ofset=2)}", "layout.x.ofset", "Did you mean 'offset'"),
        ("x, y", "layout={'x': L.paged_kv('t')}", "layout.x", "missing a required"),
        ("x, y", "layout={'x': L.row_major}", "layout.x", "call the constructor"),
        ("x, y", "layout={'x': L.permuted(0, 0)}", "layout.x", "each of 0, 1 once"),
        ("x, y", "layout={'x': L.row_major('M', 4)}", "layout.x", "can be less than"),
        ("x, y, t", "layout={'x': L.ragged('t')}", "layout.x", "needs sequence lengths"),
        ("x, y, t", "layout={'y': L.blockwise_scaled(2, 't')}", "layout.y", "float inputs"),
        ("x, y", "layout={'x': L.interleaved(1, 2)}", "layout.x", "give part="),
        ("x, y", "layout={'x': L.custom('__name__:nothing')}", "layout.x", "no plain function"),
        (
            "x, y, BLOCK_A!, BLOCK_B!, BLOCK_C!, BLOCK_D!, BLOCK_E!",
            "",
            "variants",
            "more than 4096",
        ),
    ],
)
def test_a_mistake_names_its_field(parameters, given, field, said):
    with pytest.raises(AnnotationError, match=said) as caught:
        made("copy", parameters, given).plan()
    assert caught.value.field == field


def test_independent_mistakes_are_found_in_one_pass():
    given = "bind={'Z': 1, 'x': 'xx'}, domain={'M': 9}, assume=['M >'], layout={'y': 3}"
    found = made("copy", "x, y", given, grid="('Q', 'abs(M)')").problems()
    fields = ["assume[0]", "bind.Z", "bind.x", "domain.M", "grid[0]", "grid[1]", "layout.y"]
    assert sorted(problem.field for problem in found) == fields


def test_mistakes_in_a_spec_and_in_the_order_of_decorators():
    source = """
        declare("bad", inputs={"x": "bf16[Q]"}, outputs={"y": "float[T]"}, dims={"T": (4, 1)})
        tfe.implements("t@1:bad", grid=(1,))(None)
    """
    fields = [problem.field for problem in load(source).problems()]
    assert fields == ["spec.bad.dims.T", "spec.bad.inputs.x", "spec.bad.outputs.y"]
    wrong = load("@triton.jit\n@tfe.implements('t@1:copy', grid=(1,))\ndef k(x, y):\n    pass\n")
    assert "above triton.jit" in wrong.problems()[0].message
    assert kernel_name(wrong.annotations[0]) == "k"


PIPELINE = """
    @triton.jit
    def first(x, part, stride_x, stride_p, C: tl.constexpr):
        pass

    @triton.jit
    def second(part, out, stride_x, C: tl.constexpr):
        pass

    tfe.pipeline("t@1:copy", buffers={"part": "fp32[M, N]", "sums": "fp32[M]"}, stages=[
        tfe.stage(first, grid=("M",), bind={"C": [1, 2]}),
        tfe.stage(second, grid=("M",), bind={"out": "sums", "C": [3, 4]}, layout=%s),
        tfe.host(lambda part, sums: part + sums[:, None], outputs=["y"]),
    ], assume=["zeros(part)"])
"""


def test_a_pipelines_stages_share_tensors_and_their_strides():
    pipeline = load(PIPELINE % "None")
    plan = pipeline.plan()
    assert kernel_name(pipeline.annotations[0]) == "first+second"
    assert len(plan.variants) == 4
    one, two = (launch.arguments for launch in plan.variants[0].launches)
    assert one["part"].buffer.views[0].after is two["part"].buffer.views[0].after
    assert two["stride_x"].value is one["stride_p"].value
    assert (one["part"].buffer.zeros, two["part"].buffer.zeros) == (True, False)


def test_stages_cannot_lay_one_tensor_out_in_two_ways():
    with pytest.raises(AnnotationError, match="another layout") as caught:
        load(PIPELINE % "{'part': L.strided('stride_x', 2)}").plan()
    assert caught.value.field == "stages[1].layout.part"


def test_a_derived_tensor_has_its_functions_value():
    given = "bind={'d': tfe.derived('i32[M]', lambda ids, N: ids + N)}"
    tensor = made("pick", "x, d, y", given).plan().variants[0].tensors["d"]
    entry = tensor.value((tensor.shape[0] - 1,)).term
    assert value(entry, {"M": 2, "N": 5, "ids": {(1,): 3}}) == 8


def test_finding_problems_needs_neither_torch_nor_z3():
    code = (
        "import sys; from launch_support import made;"
        'layout = \'layout={"x": L.row_major("M", "N * M")}\';'
        "assert not made('copy', 'x, y', layout).problems();"
        "assert not {'torch', 'z3'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, env={"PYTHONPATH": ":".join(sys.path)})


def test_an_input_that_one_stage_overwrites_is_that_memory_in_every_stage():
    source = """
        @triton.jit
        def k(a):
            pass

        tfe.pipeline("t@1:copy", stages=[tfe.stage(k, grid=(1,), bind={"a": b}) for b in %r])
    """
    later = load(source % ["x -> y", "x"]).plan().variants[0].launches[1]
    assert later.buffers[0].views[0].after.name == "y"
    with pytest.raises(AnnotationError, match="earlier stage writes y"):
        load(source % ["y", "x -> y"]).plan()
