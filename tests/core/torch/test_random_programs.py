"""Random views, writes and integer arithmetic mean what they do in torch, or are refused."""

import operator
import os
import random

import numpy as np
import pytest
import torch
from spec_support import evaluated

from theformalera.core.program.tensors import Role, Tensor
from theformalera.core.terms import ints
from theformalera.core.torch.calling import torch_dtype
from theformalera.core.torch.trace import trace_function
from theformalera.errors import Unsupported

PROGRAMS = int(os.environ.get("THEFORMALERA_PROGRAMS", "150"))


def agrees(program, inputs, types):
    """Whether the program could be compared. A `bad` entry claims nothing."""
    try:
        expected = program(**{name: x.clone() for name, x in inputs.items()})
    except (RuntimeError, IndexError, TypeError, ValueError, AttributeError):
        return False

    def declared(name, x, dtype):
        return Tensor(name, Role.INPUT, dtype, tuple(map(ints.const, x.shape)))

    arguments = {name: declared(name, x, types[name]) for name, x in inputs.items()}
    try:
        traced = trace_function(program, arguments, [declared("out", expected, "fp64")])
    except Unsupported:
        return False
    index = np.indices(expected.shape, sparse=True)
    actual = evaluated(traced.outputs["out"], index, inputs, {})
    sound = ~np.isnan(actual)
    np.testing.assert_allclose(actual[sound], expected.double().numpy()[sound], rtol=1e-6)
    return bool(sound.all())


def random_key(rng, shape):
    def part(size):
        end = [None, *range(-size - 1, size + 2)]
        positions = [rng.randrange(-size, size) for _ in range(2)] if size else []
        return rng.choice(
            [
                *[slice(rng.choice(end), None, rng.choice([None, 2, 3]))] * 2,
                *[slice(None, rng.choice(end)), slice(None)],
                *positions[:1] * 2,
                *[torch.tensor(positions), torch.tensor(positions)[:, None]] * bool(size),
                *map(torch.tensor, positions[:1]),
            ]
        )

    cut, gap = rng.randint(0, len(shape)), rng.randint(0, 1)
    key = [*map(part, shape[:cut]), ..., *map(part, shape[cut + gap :])]
    key.insert(rng.randint(0, len(key)), None) if rng.random() < 0.3 else None
    return tuple(key)


def views_and_writes(seed):
    def program(x):
        rng, held = random.Random(seed), [x]
        for _ in range(5):
            y = rng.choice(held)
            key, order = random_key(rng, y.shape), rng.sample(range(y.ndim), y.ndim)
            match rng.randrange(8):
                case 0 | 1:
                    held.append(y[key])
                case 2:
                    held.append(y.permute(order))
                case 3:
                    held.append(y.reshape([y.shape[axis] for axis in order]))
                case 4:
                    held.append(y.flip(order[:1]) if order else y.clone())
                case 5:
                    y[key] = rng.random()
                case 6:
                    y[key] += 1
                case 7:
                    y.mul_(-2)
        return torch.cat([y.flatten() for y in held])

    return program


def test_views_and_writes():
    x = {"x": torch.randn(3, 4, 2, dtype=torch.float64, generator=torch.Generator().manual_seed(0))}
    compared = [agrees(views_and_writes(seed), x, {"x": "fp64"}) for seed in range(PROGRAMS)]
    assert sum(compared) > PROGRAMS // 3


OPERATORS = "add sub mul floordiv mod truediv and_ or_ xor lshift rshift lt eq ge"
RULES = [getattr(operator, name) for name in OPERATORS.split()]
RULES += [torch.maximum, torch.fmod, torch.clamp_min, lambda a, b: torch.where(a > 3, a, b)]
RULES += [lambda a, b: a.masked_fill(a > 3, b), lambda a, b: a.div(b, rounding_mode="trunc")]


def arithmetic(seed):
    def program(a, b):
        rng = random.Random(seed)
        for _ in range(2):
            number = rng.choice([-200, -3, -1, 1, 2, 7, 128, 255, 300, 2**31, 2**40, True])
            other = rng.choice([b, b[0], number, number, torch.tensor(number)])
            a = rng.choice(RULES)(*rng.sample([a, other], 2))
            if a.is_floating_point():
                break
        return a

    return program


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_integer_arithmetic():
    rng, compared = random.Random(0), 0
    for seed in range(2 * PROGRAMS):
        types = {name: rng.choice(["bool", "u8", "i8", "i16", "i32", "i64"]) for name in "ab"}
        values = {
            name: [rng.choice([1, 2, 5, 7, 100, -3, -128]) for _ in range(6)] for name in "ab"
        }
        inputs = {name: torch.tensor(values[name]).to(torch_dtype(types[name])) for name in "ab"}
        compared += agrees(arithmetic(seed), inputs, types)
    assert compared > PROGRAMS
