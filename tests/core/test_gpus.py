"""What differs from one GPU to another, in Triton's own source and in the proofs."""

import pytest
import thread_support
import torch
from launch_support import load

from theformalera.claims.library.hardware import Hardware
from theformalera.claims.variant import trace
from theformalera.core import hardware
from theformalera.core.prove import prove
from theformalera.core.threads import ordering
from theformalera.core.threads.lowering import Build, compiled
from theformalera.core.triton import compiler
from theformalera.guess import GUESSES
from theformalera.nodes import running
from theformalera.results import Reason, Settings
from theformalera.run.decision import verify


@pytest.mark.parametrize("name", hardware.GPUS)
def test_the_table_agrees_with_triton(name):
    with hardware.selected(name):
        gpu, (target, backend, options) = hardware.gpu(), compiler.backend()
        platform = Hardware(lambda: None, pytest.fail).current_platform()
    assert (target.warp_size, gpu.usual_stages) == (options.warp_size, options.num_stages)
    assert platform.supports_fp8() == ("fp8e4nv" in options.supported_fp8_dtypes)
    assert platform.is_fp8_fnuz() == ("fp8e4b8" in options.supported_fp8_dtypes)
    if gpu.refusal(4, 2):
        with pytest.raises(ValueError, match="num_ctas"):
            backend.parse_options({"num_ctas": 2})
    else:
        assert backend.parse_options({"num_ctas": 2}).num_ctas == 2


def source(body, spec="x", most=4096, block=64, options="", out="fp32", requires=()):
    return f"""
from triton.language.extra import libdevice

@spec.node("f", inputs={{"x": "fp32[N]"}}, outputs={{"y": "{out}[N]"}}, dims={{"N": (1, {most})}},
           requires={list(requires)})
def f(x):
    return {spec}

@tfe.implements("t@1:f", grid=("cdiv(N, {block})",), bind={{{options}}})
@triton.jit
def k(X, Y, N):
    i = tl.program_id(0) * {block} + tl.arange(0, {block})
    x = tl.load(X + i, i < N)
    {body}
"""


def decided(gpu, *given, **options):
    with hardware.selected(gpu):
        made = load(source(*given, **options))
        return verify(made.annotations[0], "t@1:f", made.node(), Settings())


def stores(value):
    return f"tl.store(Y + i, {value}, i < N)"


@pytest.mark.parametrize(
    ("test", "taken"),
    [
        ("tl.target_info.is_hip()", ["gfx942"]),
        ("tl.target_info.cuda_capability_geq(9, 0)", ["sm90", "sm100"]),
        ("tl.target_info.cuda_capability_geq(10, 0)", ["sm100"]),
    ],
)
def test_a_platform_branch_is_taken_on_its_own_gpus(test, taken):
    reasons = {gpu: decided(gpu, stores(f"-x if {test} else x")).reason for gpu in hardware.GPUS}
    assert reasons == {gpu: Reason.MISMATCH if gpu in taken else None for gpu in hardware.GPUS}


def test_each_gpu_has_its_own_fp8_types():
    cast = {"body": stores("x.to(tl.float8e4nv)"), "out": "fp8e4m3"}
    assert decided("sm90", **cast).reason is None
    assert decided("sm80", **cast).reason is Reason.COMPILE
    assert decided("gfx942", **cast, requires=["-448 <= x <= 448"]).reason is None
    fnuz = stores("x.to(tl.float8e4b8).to(tl.float32)")
    assert "--gpu" in decided("sm90", fnuz).message
    assert "fnuz" in decided("gfx942", fnuz).message


def test_a_cast_to_fp8_is_not_taken_to_saturate_on_amd():
    with hardware.selected("gfx942"):
        made = load(source(stores("x.to(tl.float8e4nv)"), out="fp8e4m3"))
        (variant,) = made.plan().variants
        assert prove(variant, trace(variant), Settings(), GUESSES).gaps
    # A search for a fault must round the spec's value as the proof does.
    assert running.call(made.node(), {"x": torch.tensor([12.3, 1e3])})["y"].tolist() == [12, 448]


def test_amd_has_its_own_library_functions():
    assert decided("gfx942", stores("libdevice.tanh(x)"), "x.tanh()").reason is None
    assert decided("gfx942", stores("libdevice.tanh(x)"), "x.sin()").reason is Reason.MISMATCH
    nvidias = decided("gfx942", stores("tl.extra.cuda.libdevice.tanh(x)"), "x.tanh()")
    assert "__nv_tanhf on gfx942" in nvidias.message


def test_only_tma_writes_whole_chunks():
    body = "tl.make_tensor_descriptor(Y, [N], [1], [64]).store([tl.program_id(0) * 64], x)"
    reasons = [decided(gpu, body).reason for gpu in hardware.GPUS]
    assert reasons == [None, Reason.OUT_OF_BOUNDS, Reason.OUT_OF_BOUNDS, None]


def test_hip_limits_the_threads_along_an_axis():
    long = {"body": stores("x"), "most": 2**25, "block": 1}
    assert decided("sm90", **long, options='"num_warps": 4').reason is None
    assert decided("gfx942", **long, options='"num_warps": 1').reason is None
    found = decided("gfx942", **long, options='"num_warps": 4')
    assert (found.reason, found.counterexample.dims) == (Reason.GRID, {"N": 2**24})


@pytest.mark.parametrize(
    ("option", "refused"), [('"num_warps": 32', ["gfx942"]), ('"num_ctas": 2', ["sm80", "gfx942"])]
)
def test_an_option_that_a_gpu_lacks_fails(option, refused):
    reasons = {gpu: decided(gpu, stores("x"), options=option).reason for gpu in hardware.GPUS}
    assert reasons == {gpu: Reason.GRID if gpu in refused else None for gpu in hardware.GPUS}


def is_ordered(gpu, body, size, **options):
    with hardware.selected(gpu):
        return not thread_support.outcome(thread_support.kernel(body, size, **options)).gaps


def test_a_tile_with_a_lane_for_each_of_nvidias_threads_has_spare_copies_on_amd():
    body = "x = tl.load(X + c); tl.store(X + c, x + 1); tl.store(Y + c, tl.flip(x, 0))"
    assert is_ordered("sm90", body, 128, num_warps=4)
    assert is_ordered("gfx942", body, 256, num_warps=4)
    with hardware.selected("gfx942"):
        (variant,) = thread_support.kernel(body, 128, num_warps=4).plan().variants
        graph = compiled(compiler.compile_launch(variant.launches[0]), Build())
    (load_,) = (node for node in graph.nodes if node.name == "tt.load")
    assert len(load_.layout.threads) == 8 and load_.layout.spare == 128


@pytest.mark.parametrize("gpu", hardware.GPUS)
def test_a_barrier_orders_a_flip_and_nothing_else_does(gpu):
    flip = "x = tl.load(X + 1023 - c); {}tl.store(X + c, x)"
    assert is_ordered(gpu, flip.format("tl.debug_barrier(); "), 1024, num_warps=4)
    assert not is_ordered(gpu, flip.format(""), 1024, num_warps=4)


def test_a_reduction_orders_global_memory_only_on_nvidia():
    body = "x = tl.load(X + 1023 - c); tl.store(X + c, tl.load(W + c) + tl.sum(x))"
    assert [is_ordered(gpu, body, 1024, num_warps=4) for gpu in hardware.GPUS] == [
        *[True] * 3,
        False,
    ]


@pytest.mark.parametrize("gpu", hardware.GPUS)
def test_a_barrier_stops_each_pipeliner(gpu):
    def lead(barrier):
        body = f"""
        for t in tl.range(T, num_stages=3):
            x = tl.load(X + t * 1024 + c)
            {barrier}
            tl.store(Y + t * 1024 + c, x)
        """
        with hardware.selected(gpu):
            (variant,) = thread_support.kernel(body).plan().variants
            build = Build(divisors=(("X", 16),))
            graph = compiled(compiler.compile_launch(variant.launches[0]), build)
        loads = (n for n in graph.nodes if n.loops and n.trail in graph.accesses)
        return max(ordering.lead(graph, node) for node in loads)

    assert lead("pass") > 0 == lead("tl.debug_barrier()")
