"""Bad input ends in a message that names its cause."""

import pytest
import torch
import triton
from function_kernels import scale_kernel, scaled

import theformalera as tfe
from theformalera.results import Reason


def double(x):
    return scaled(x)


def raises(x):
    raise KeyError("not written yet")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"inputs": {"x": "fp32[N]", "y": "fp32[N]"}}, "cannot be given x, y"),
        ({"inputs": {"x": "fp32[K]"}}, "K"),
        ({"inputs": {"x": "fp33[N]"}}, "fp33"),
        ({"reference": raises}, "the reference raises KeyError"),
        ({"reference": torch.nn.ReLU}, "pass an instance of ReLU"),
        ({"function": scale_kernel}, "pass the function that launches it"),
        ({"function": tfe.function("no_such_library:f")}, "Install its package"),
        ({"grad": ["y"]}, "cannot be here"),
        ({"asume": []}, "assume"),
        ({"assume": ["stride(x, 1) == 1"]}, "names no dim"),
    ],
)
def test_a_mistake_in_a_claim_is_an_error(decide, changes, words):
    result = decide(**{"function": double} | changes)
    assert result.reason is Reason.ANNOTATION and words in result.message


def loops_for_ever(x):
    while True:
        pass


def recurses_for_ever(x):
    return recurses_for_ever(x)


def needs_each_size(x):
    return scaled(x, [2.0, 2.0][len(str(len(x))) % 2])


def has_many_paths(x):
    for _ in range(3):
        tuned[(1,)](x, x.new_empty(128), 1, 1.0)
        assert tuned.best_config
    return scaled(x)


tuned = triton.autotune([triton.Config({"BLOCK": 2**n}) for n in range(9)], key=[])(scale_kernel)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (loops_for_ever, "more than 1,000,000 instructions"),
        (recurses_for_ever, "recurses"),
        (needs_each_size, "fix or narrow N"),
        (has_many_paths, "more than 4096 paths"),
    ],
)
def test_python_past_a_limit_is_unknown(decide, function, words):
    result = decide(function, dims={"N": (1, 10**6)})
    assert result.reason is Reason.UNSUPPORTED and words in result.message
    assert ".py:" in result.message


def test_a_function_that_turns_every_call_away_is_vacuous(decide):
    assert decide(raises).reason is Reason.VACUOUS
