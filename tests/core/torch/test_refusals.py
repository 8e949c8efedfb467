"""What the tracer cannot justify is refused, with the spec's line, and never misread."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from spec_support import evaluated, variant_of

import theformalera as tfe
from theformalera.claims.variant import trace
from theformalera.core.program.tensors import Role, Tensor
from theformalera.core.terms import logic
from theformalera.core.terms.core import var
from theformalera.core.torch.trace import trace_function
from theformalera.errors import AnnotationError, Unsupported
from theformalera.nodes import running as run

NORM = tfe.node("Qwen/Qwen3.8-27B@1.0:final_norm")
OUTSIDE = torch.zeros(3)


def node_of(function, out="fp32[M, N]", **more):
    spec = tfe.Spec("test/refusals@1.0")
    inputs = {"x": "fp32[M, N]", "i": "i32[M, N]", "s": "fp32"}
    dims = {"M": (1, 9), "N": (1, 9)}
    spec.node("case", **{"inputs": inputs, "outputs": {"out": out}, "dims": dims, **more})(function)
    return spec.nodes[0]


def traced(function, *args, **more):
    return trace(variant_of(node_of(function, *args, **more)))


def values(function, out="fp32[M, N]", **inputs):
    formula = traced(function, out).outputs["out"]
    inputs = {name: torch.tensor([row]) for name, row in inputs.items()}
    size = next(iter(inputs.values())).shape[1]
    return evaluated(formula, (0, np.arange(size)), inputs, {"M": 1, "N": size})


def swallows_the_error(x):
    try:
        return x.median().values
    except Exception:
        return x


def reads_a_stale_alias(x):
    x.reshape(-1).mul_(2)
    return x


def writes_an_expanded_view(x, M):
    x[:1].expand(M, -1).add_(1)
    return x


def shifts_in_place(x):
    x[1:] = x[:-1]
    return x


def adds_an_overlap(x):
    x[1:].add_(x[:-1])
    return x


def counts_its_steps(x):
    count = 0

    def step(h, a):
        nonlocal count
        count += 1
        return h + a * count, h

    return tfe.scan(step, x[:, 0], (x,), dim=1)[1]


def writes_from_a_step(x):
    total = x[:, 0] * 0
    return tfe.scan(lambda h, a: (h, total.add_(a) + 0), x[:, 0], (x,), dim=1)[1]


UNSUPPORTED = [
    ("torch.median", lambda x: torch.median(x).values),
    ("Tensor.median", lambda x: x - x.median()),
    ("torch.randn_like", lambda x: torch.randn_like(x)),
    ("Tensor.stride", lambda x: x * x.stride(0)),
    ("Tensor.data", lambda x: x.data),
    ("'out'", lambda x: torch.exp(x, out=x)),
    ("'out'", lambda x: torch.exp(x, out=x)),
    ("'reduce'", lambda x, i: x.scatter(1, i, 2.0, reduce="add")),
    ("'size_average'", lambda x: F.mse_loss(x, x, size_average=False) + x),
    ("dropout", lambda x: F.dropout(x, 0.1)),
    ("without eps", lambda x, N: F.rms_norm(x, (N,))),
    ("interpolation", lambda x: F.interpolate(x[None], scale_factor=1.5)),
    ("bits", lambda x: x.view(torch.int32)),
    ("complex64", lambda x: x.to(torch.complex64)),
    ("mask", lambda x: x[x > 0]),
    ("branch", lambda x, N: x if N > 4 else -x),
    ("branch", lambda x, s: x if s else -x),
    ("branch", lambda x: x if x.sum() > 0 else -x),
    ("as a Python number", lambda x, N: sum(x for _ in range(N))),
    ("as a Python number", lambda x, N: x * math.sin(N)),
    ("as a Python number", lambda x, N: x * {1: 2.0}.get(N, 3.0)),
    ("may or may not be 1", lambda x: x[None].squeeze()),
    ("pieces", lambda x: torch.stack(x.unbind())),
    ("pieces", lambda x: torch.cat(x.chunk(2))),
    ("fractions", lambda x: x + torch.arange(0, 1, 0.1).sum()),
    ("outside the spec", lambda x: x + OUTSIDE.add_(1).sum()),
    ("not finite", lambda x: tfe.scan(lambda h, a: (h, h), x[:, 0] - math.inf, x, 1)[1]),
    ("float tensor", lambda i: tfe.scan(lambda h, a: (h + a, h), i[:, 0], i, 1)[1]),
    ("Tensor.median", swallows_the_error),
    ("may share its memory", reads_a_stale_alias),
    ("this kind of index", writes_an_expanded_view),
    ("without clone", shifts_in_place),
    ("may overlap", adds_an_overlap),
    ("more than its arguments", counts_its_steps),
    ("from outside it", writes_from_a_step),
]


@pytest.mark.filterwarnings("ignore:size_average")
@pytest.mark.parametrize(("words", "function"), UNSUPPORTED)
def test_refuses_with_the_construct_and_its_line(words, function):
    with pytest.raises(Unsupported, match=words) as raised:
        traced(function)
    lines = {line for _, _, line in function.__code__.co_lines()}
    assert raised.value.place.file == __file__
    assert raised.value.place.line in lines


MISTAKES = [
    (r"'out' has shape \[N, M\], not \[M, N\] when M = \d, N = \d", lambda x: x.T),
    (r"'out' has shape \[M\], not \[M, N\]", lambda x: x.sum(1)),
    ("do not broadcast when", lambda x: x + x.T),
    ("cannot be multiplied", lambda x: x @ x),
    ("cannot hold", lambda x: x.reshape(-1, 2)),
    ("index 1 is outside a dim of size M when M = 1", lambda x: x + x[1]),
    ("dim 2 is out of range", lambda x: x.softmax(2)),
    ("returns 2 values", lambda x: (x, x)),
    ("is a NoneType", lambda x: None),
    ("parameter 'X' is unknown. Did you mean 'x'", lambda X: X),
    ("raised NameError", lambda x: x * undefined),  # noqa: F821
    ("cannot be written to torch.int32", lambda i: i.mul_(0.5)),
    (r"'x' of Qwen.*final_norm has shape \[M, N\], not \[M, 5120\]", lambda x: NORM(x, x[0])),
    ("w not given; it takes x, w", lambda x: NORM(x)),
    ("unexpected argument 'eps'", lambda x: NORM(x, x[0], eps=1.0)),
    ("has no node 'nothing'", lambda x: tfe.node("ops@1.0:nothing")(x)),
]


@pytest.mark.parametrize(("words", "function"), MISTAKES)
def test_explains_a_mistake(words, function):
    with pytest.raises(AnnotationError, match=words):
        traced(function)


def test_facts_decide_shapes_and_branches():
    def halves(x, N):
        low, high = x.chunk(2, -1)
        return torch.cat([high, low], -1) if N > 1 else x

    formula = traced(halves, requires=["N % 2 == 0"]).outputs["out"]
    x = torch.arange(4.0)[None]
    assert evaluated(formula, (0, np.arange(4)), {"x": x}, {"M": 1, "N": 4}).tolist() == [
        2,
        3,
        0,
        1,
    ]


def test_an_index_out_of_range_is_bad():
    x, i, nan = [10.0, 20.0, 30.0, 40.0], [-1, 4, -5, 1], math.nan
    np.testing.assert_equal(values(lambda x, i: x[0, i], x=x, i=i), [40, nan, nan, 20])
    np.testing.assert_equal(values(lambda x, i: x.gather(1, i), x=x, i=i), [nan, nan, nan, 20])
    assert np.isnan(values(lambda x, i: x.scatter_add(1, i, x), x=x, i=i)).all()


def test_two_writes_to_one_entry_are_bad():
    result = values(lambda x, i: x.scatter(1, i, -x), x=[1.0, 2.0, 3.0, 4.0], i=[0, 0, 1, 3])
    np.testing.assert_equal(result, [math.nan, -3, 3, -4])


def test_wide_integers_that_wrap_or_divide_by_zero_are_bad():
    np.testing.assert_equal(values(lambda i: i * 2, "i32[M, N]", i=[2**30, 3]), [math.nan, 6])
    np.testing.assert_equal(values(lambda i: 6 // i, "i32[M, N]", i=[0, 3]), [math.nan, 2])
    np.testing.assert_equal(values(lambda x: x, "i32[M, N]", x=[1e10, -2.5]), [math.nan, -2])


@pytest.mark.parametrize(
    "function",
    [
        lambda i: i.long() * 2,
        lambda i: i.cumsum(1) + 1,
        lambda x: x.argmax(1, keepdim=True).int().expand_as(x) + 1,
        lambda x: x.clamp(-127, 127).round().to(torch.int8),
        lambda x, N: x[:, (torch.arange(N) + 3) % N],
    ],
)
def test_what_cannot_go_wrong_carries_no_flag(function):
    assert traced(function).outputs["out"]((var("m"), var("n"))).bad is logic.FALSE


def test_a_scan_is_bad_only_after_a_bad_step():
    def running(x):
        return tfe.scan(lambda h, a: (h + 1 / a, h), x[:, 0], x, dim=1)[1]

    np.testing.assert_equal(values(running, x=[1.0, 2.0, 0.0, 1.0]), [1, 2, 2.5, math.nan])


def test_unwritten_memory_is_bad():
    assert np.isnan(values(lambda x: torch.empty_like(x), x=[1.0])).all()


def test_numbers_include_those_inside_operations():
    numbers = traced(lambda x: F.gelu(x, approximate="tanh") * 1.702, constants={"c": 0.3}).numbers
    assert {0.044715, 1.702, 0.3} <= numbers


def test_called_nodes_are_listed_and_run_both_ways():
    node = node_of(lambda x: tfe.node("ops@1.0:softmax")(x=x) * 2)
    assert [called.name for called in trace(variant_of(node)).called] == ["softmax"]
    x = torch.linspace(0, 1, 6).reshape(2, 3)
    result = run.call(node, {"x": x, "i": x.int(), "s": 1.0})["out"]
    torch.testing.assert_close(result, x.double().softmax(-1) * 2)


def test_a_real_run_does_not_round_or_change_its_inputs():
    x = torch.full((1, 1), 1 + 2**-40, dtype=torch.float64)
    node = node_of(lambda x: x.mul_(2).to(torch.bfloat16).float() @ torch.ones(1, 1))
    assert run.call(node, {"x": x, "i": x.int(), "s": 1.0})["out"].item() == 2 + 2**-39
    assert x.item() == 1 + 2**-40
    assert torch.get_default_dtype() is torch.float32


def test_a_spec_sees_zeros_past_a_length_and_host_code_sees_garbage():
    inputs = {"x": "fp32[M, N]", "lens": "i32[M]"}
    node = node_of(lambda x: x.flip(1), inputs=inputs, lengths={"N": "lens"})
    variant = variant_of(node)
    given, dims = {"x": torch.tensor([[1.0, 2, 3]]), "lens": torch.tensor([2])}, {"M": 1, "N": 3}
    index = (0, np.arange(3))
    assert evaluated(trace(variant).outputs["out"], index, given, dims).tolist() == [0, 2, 1]
    assert run.call(node, given)["out"].tolist() == [[0, 2, 1]]
    result = Tensor("out", Role.DERIVED, "fp32", variant.tensors["x"].shape)
    host = trace_function(node.function, variant.tensors, [result]).outputs["out"]
    np.testing.assert_equal(evaluated(host, index, given, dims), [math.nan, 2, 1])
