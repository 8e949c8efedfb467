"""Each way in which a trace can differ from a real call. None may end PROVED."""

import functools
import operator
import threading

import pytest
import torch
from function_kernels import scaled

from theformalera.results import Reason, Verdict


def asks_for_the_tensors_type(x):
    return scaled(x, 3.0 if type(x) is torch.Tensor else 2.0)


def asks_through_a_builtin(x):
    (kind,) = map(operator.attrgetter("__class__.__name__"), [x])
    return scaled(x, 3.0 if kind == "Tensor" else 2.0)


def asks_for_the_sizes_type(x):
    n = x.shape[0]
    return scaled(x, 3.0 if type(n) is int and n == 777 else 2.0)


def compares_with_true(x):
    return scaled(x, 3.0 if (x.shape[0] == 777) is True else 2.0)


def looks_a_size_up(x):
    try:
        return scaled(x, {77: 3.0}.get(x.shape[0], 2.0))
    except TypeError:
        return scaled(x)


def makes_a_key_of_digits(x):
    return scaled(x, {"n=77": 3.0}.get(f"n={x.shape[0]}", 2.0))


def catches_everything(x):
    try:
        return scaled(x, 3.0 if len(x.tolist()) == 77 else 2.0)
    except Exception:
        return scaled(x)


def runs_under_autocast(x):
    with torch.autocast("cuda", torch.bfloat16):
        return (scaled(x)[:, None] @ x.new_ones(1, 1))[:, 0]


def launches_on_a_thread(x):
    out = scaled(x)
    thread = threading.Thread(target=scaled, args=(x, 3.0, out))
    thread.start()
    thread.join()
    return out


def uses_a_second_stream(x):
    with torch.cuda.stream(torch.cuda.Stream()):
        return scaled(x)


def reads_its_address(x):
    return scaled(x, 3.0 if x.data_ptr() % 16 else 2.0)


@pytest.mark.parametrize(
    "function",
    [
        asks_for_the_tensors_type,
        asks_through_a_builtin,
        asks_for_the_sizes_type,
        compares_with_true,
        looks_a_size_up,
        makes_a_key_of_digits,
        catches_everything,
        runs_under_autocast,
        launches_on_a_thread,
        uses_a_second_stream,
        reads_its_address,
    ],
)
def test_what_a_trace_could_miss_is_not_proved(decide, function):
    most = 100 if function in (looks_a_size_up, makes_a_key_of_digits) else 1000
    result = decide(function, dims={"N": (1, most)})
    assert result.verdict in (Verdict.FAILED, Verdict.UNKNOWN), result.message
    assert result.counterexample or "test_lies.py:" in result.message


@pytest.mark.parametrize("function", [asks_for_the_sizes_type, compares_with_true])
def test_one_size_in_a_thousand_is_found(decide, function):
    assert decide(function).counterexample.dims == {"N": 777}


def test_the_stride_of_a_dim_of_size_1_is_free(decide):
    def by_its_stride(x):
        x = x.contiguous()
        return scaled(x, 2.0 if x.stride(0) == 8 else 3.0)

    rows = {"inputs": {"x": "fp32[M, 8]"}}
    assert decide(by_its_stride, **rows, dims={"M": (2, 9)}).reason is None
    assert decide(by_its_stride, **rows, dims={"M": (1, 9)}).counterexample.dims == {"M": 1}


@functools.cache
def factor_for(is_long):
    return 2.0 + is_long


def test_a_cache_carries_nothing_from_one_path_to_the_next(decide):
    result = decide(lambda x: scaled(x, factor_for(len(x) > 500)))
    assert result.counterexample.dims == {"N": 501}
    hidden = functools.cache(lambda is_long: 2.0 + is_long)
    assert decide(lambda x: scaled(x, hidden(len(x) > 500))).verdict is not Verdict.PROVED


def test_what_an_earlier_call_left_is_part_of_the_claim(decide):
    seen = {}

    def remembers_its_first_size(x):
        n = seen.setdefault("n", len(x))
        return scaled(x, 2.0 if len(x) <= n else 3.0)

    found = decide(remembers_its_first_size).counterexample
    assert found.dims["N_before"] < found.dims["N"] and not seen


def test_state_that_keeps_changing_is_refused(decide):
    calls = []

    def counts(x):
        calls.append(None)
        return scaled(x, 2.0 if len(calls) < 50 else 3.0)

    assert "keeps changing" in decide(counts).message


def test_only_the_functions_own_raise_turns_a_call_away(decide):
    def asserts(x):
        if len(x) == 7:
            raise ValueError("not 7")
        return scaled(x)

    def divides(x):
        return scaled(x, 2.0 + 0 * (1 // (len(x) - 7)))

    result = decide(asserts)
    assert result.reason is None and result.rejected[0].startswith("N = 7: ")
    result = decide(divides)
    assert (result.reason, result.counterexample.dims) == (Reason.CRASH, {"N": 7})


def test_a_result_has_the_type_that_a_gpu_gives(decide):
    """The statistics of a half-precision norm are fp32 on a GPU, and not on a CPU."""

    def mean(x):
        return torch.native_layer_norm(x, [8], None, None, 1e-5)[1]

    result = decide(mean, lambda x: x.mean(-1, keepdim=True), inputs={"x": "bf16[N, 8]"})
    assert result.verdict is not Verdict.PROVED


@pytest.mark.parametrize("name", ["Event", "CUDAGraph", "MemPool"])
def test_what_only_this_machine_lacks_is_no_crash(decide, name):
    def needs_a_gpu(x):
        getattr(torch.cuda, name)()
        return scaled(x)

    assert decide(needs_a_gpu).verdict is not Verdict.FAILED
