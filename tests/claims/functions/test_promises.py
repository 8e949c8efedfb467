"""What PROVED promises of a function, and the side conditions of proving it in pieces."""

import pytest
import torch
from function_kernels import scale_kernel, scaled

from theformalera.results import Reason

MATRIX = {"inputs": {"x": "fp32[M, N]"}, "dims": {"M": (1, 64), "N": (1, 64)}}


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: scaled(x), None),
        (lambda x: scaled(x).half(), Reason.MISMATCH),
        (lambda x: scaled(x)[None], Reason.MISMATCH),
        (lambda x: (scaled(x),), Reason.MISMATCH),
        (lambda x: x.mul_(2).clone(), Reason.MISMATCH),
        (lambda x: scaled(x, out=torch.empty(len(x))), Reason.CRASH),
        (lambda x: scaled(x, out=x.new_empty(len(x) - 1)).new_zeros(len(x)), Reason.OUT_OF_BOUNDS),
    ],
    ids=["right", "type", "shape", "structure", "input", "device", "bounds"],
)
def test_each_promise_is_checked(decide, function, reason):
    assert decide(function).reason is reason


def test_overwrites_lets_an_input_change(decide):
    assert decide(lambda x: x.mul_(2), overwrites=["x"]).reason is None


def test_safe_allows_any_value_but_garbage(decide):
    assert decide(lambda x: scaled(x, 5.0).log(), None).reason is None
    result = decide(lambda x: scaled(x) + x.new_empty(len(x)), None)
    assert result.verdict == "FAILED", result.message


@pytest.mark.parametrize(("factor", "reason"), [(2.0, None), (2.5, Reason.MISMATCH)])
def test_a_gradient_is_held_to_autograds(decide, factor, reason):
    class Double(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: scaled(x))
        backward = staticmethod(lambda ctx, grad: scaled(grad, factor))

    assert decide(Double, grad=["x"]).reason is reason


def test_a_contiguous_transpose_tells_the_strides_in_its_own_order(decide):
    def by_columns(x, factor):
        if x.t().is_contiguous():
            return scaled(x.t(), factor if len(x) > 1 < x.shape[1] else 2.0).t()
        return scaled(x)

    assert decide(lambda x: by_columns(x, 2.0), **MATRIX).reason is None
    found = decide(lambda x: by_columns(x, 3.0), **MATRIX).counterexample
    assert found.params["x.stride()"] == [1, found.dims["M"]]


@pytest.mark.parametrize(("first", "second"), [(2.0, 3.0), (3.0, 2.0), (2.0, 2.0)])
def test_each_piece_must_compute_its_own_part(decide, first, second):
    def reference(x):
        return 3 * (2 * x).softmax(1)

    result = decide(lambda x: scaled(scaled(x, first).softmax(1), second), reference, **MATRIX)
    assert result.reason is (None if (first, second) == (2.0, 3.0) else Reason.MISMATCH)
    if found := result.counterexample:
        assert found.actual > 0, "the second kernel must be given what torch computed"


def test_a_shared_value_that_may_be_infinite_is_not_taken_for_an_input(decide, monkeypatch):
    monkeypatch.setattr("theformalera.refute.calls.Search.fault", lambda *_: None)

    def top(x):
        return x.amax(1)

    def cancels(x):
        return scaled(top(x), 0.0)

    options = {"reference": lambda x: torch.zeros_like(top(x)).where(top(x) < 0, 0), **MATRIX}
    options["dims"] = {"M": (1, 1), "N": (2, 2)}
    assert decide(cancels, **options).reason is None
    assert decide(cancels, **options, minus_inf=["x"]).reason is not None


def test_an_unwritten_entry_is_shown_where_the_programs_are_too_many_to_run(decide):
    def short(x):
        out = torch.empty_like(x)
        scaled(x[:-1], out=out)
        return out

    result = decide(short, dims={"N": (2**30, 2**30)}, assume=["contiguous(x)"])
    assert (result.reason, result.counterexample.index) == (Reason.UNWRITTEN, (2**30 - 1,))


@pytest.mark.parametrize("reference", [lambda x: 2 * x, lambda x: scaled(x), None])
def test_a_result_that_no_kernel_is_given_is_garbage(decide, reference):
    def forgets(x):
        scaled(x)
        return torch.empty_like(x)

    assert decide(forgets, reference).reason is Reason.UNDEFINED


LIBRARY = torch.library.Library("promises", "FRAGMENT")
LIBRARY.define("by_impl(Tensor x, float factor) -> Tensor")
LIBRARY.impl("by_impl", scaled, "CUDA")


@torch.library.triton_op("promises::by_triton_op", mutates_args=())
def by_triton_op(x: torch.Tensor, factor: float) -> torch.Tensor:
    x, out = x.contiguous(), x.new_empty(x.shape)
    launch = torch.library.wrap_triton(scale_kernel)[((x.numel() + 127) // 128,)]
    launch(x, out, x.numel(), factor, BLOCK=128)
    return out


@pytest.mark.parametrize("name", ["by_impl", "by_triton_op"])
def test_a_custom_op_is_followed_into_its_python(decide, name):
    op = getattr(torch.ops.promises, name)
    result = decide(lambda x: op(x, 2.0))
    assert result.reason is None, result.message
    assert decide(lambda x: op(x, 3.0)).reason is Reason.MISMATCH


def test_a_kernel_may_not_read_new_memory(decide):
    assert decide(lambda x: scaled(torch.empty_like(x)), None).reason is Reason.UNDEFINED


def test_a_real_call_that_raises_is_a_crash_though_its_trace_does_not(decide):
    def maximum_of_nothing(x):
        x.new_zeros(len(x) // 2000).max()
        return scaled(x)

    result = decide(maximum_of_nothing)
    assert result.reason is Reason.CRASH and "RuntimeError" in result.message


def test_a_crash_is_not_claimed_from_a_number_that_was_made_up(decide):
    def divides(x):
        if x.__class__.__name__ == "Tensor":
            1 // (x.abs() + 1).sum().item()
        return scaled(x)

    assert decide(divides).reason is Reason.UNSUPPORTED


def test_torch_may_be_given_an_empty_buffer(decide):
    def drops_an_odd_entry(x):
        return scaled(x[: len(x) // 2 * 2]).sum()

    result = decide(drops_an_odd_entry, lambda x: 2 * x.sum())
    assert (result.reason, result.counterexample.dims) == (Reason.MISMATCH, {"N": 1})


@pytest.mark.parametrize(
    ("factor", "most", "reason"),
    [(2.0, 9, None), (3.0, 9, Reason.MISMATCH), (2.0, 0, Reason.VACUOUS)],
)
def test_a_backward_pass_that_raises_does_not_excuse_the_forward(decide, factor, most, reason):
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return scaled(x, factor if len(x) > 9 else 2.0)

        @staticmethod
        def backward(ctx, grad):
            if len(grad) > most:
                raise ValueError("too long")
            return scaled(grad)

    assert decide(Double, grad=["x"]).reason is reason


def test_safe_takes_no_two_functions_for_one(decide):
    def function(x):
        y = scaled(x)
        return torch.where(y.exp() > y.log(), torch.empty_like(y), y)

    assert decide(function, None).verdict == "FAILED"
