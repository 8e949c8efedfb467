"""Complex tensors, in a reference and as a function's input."""

import pytest
import torch
import triton
import triton.language as tl

from theformalera.results import Reason

ROWS = {"dims": {"T": (1, 1000)}}
WITH_TABLE = {"inputs": {"x": "fp32[T, 16]", "z": "complex64[T, 8]"}, **ROWS}


@triton.jit
def turn_kernel(X, Z, Y, SIGN: tl.constexpr):
    at = tl.program_id(0) * 16 + 2 * tl.arange(0, 8)
    a, b, c, s = tl.load(X + at), tl.load(X + at + 1), tl.load(Z + at), tl.load(Z + at + 1)
    tl.store(Y + at, a * c - SIGN * b * s)
    tl.store(Y + at + 1, b * c + SIGN * a * s)


def turned(x, z, sign=1):
    x, y = x.contiguous(), x.new_empty(x.shape)
    pairs = torch.view_as_real(z.to(x.device).reshape(-1, z.shape[-1])[: len(x)]).contiguous()
    turn_kernel[(len(x),)](x, pairs, y, sign)
    return y


class Turn(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, z):
        ctx.save_for_backward(z.detach())
        return turned(x, z)

    @staticmethod
    def backward(ctx, grad):
        return turned(grad, *ctx.saved_tensors, -1), None


def paired(x):
    return torch.view_as_complex(x.reshape(len(x), -1, 2))


def rope(x, z):
    return torch.view_as_real(paired(x) * z).flatten(1)


def test_a_rotation_is_proved_in_both_passes(decide):
    result = decide(Turn.apply, rope, grad=["x"], **WITH_TABLE)
    assert result.reason is None, result.message


@pytest.mark.parametrize(
    ("assume", "is_proved"),
    [
        ([], False),
        (["stride(z, -1) == 1"], False),
        (["stride(z, -1) == 1", "stride(z, 0) == 8"], True),
        (["stride(z, -1) == 1", "stride(z, 0) == 16"], False),
        (["contiguous(z)"], True),
    ],
)
def test_a_complex_input_has_any_strides_in_its_own_units(decide, assume, is_proved):
    def as_it_lies(x, z):
        y = x.new_empty(x.shape)
        turn_kernel[(len(x),)](x.contiguous(), torch.view_as_real(z), y, 1)
        return y

    result = decide(as_it_lies, rope, assume=assume, **WITH_TABLE)
    assert (result.reason is None) is is_proved, result.message


def test_a_rotation_the_wrong_way_fails(decide):
    assert decide(lambda x, z: turned(x, z, -1), rope, **WITH_TABLE).reason is Reason.MISMATCH


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (lambda z: torch.complex(z.real * 1, z.imag * 1), None),
        (lambda z: (z + z + z) - 2 * z, None),
        (lambda z: z.unsqueeze(-1)[..., 0].view(z.size(0), 8), None),
        (lambda z: z[None][0, :], None),
        (lambda z: z[:1], Reason.MISMATCH),
        (lambda z: z * z, Reason.MISMATCH),
        (lambda z: z.conj(), Reason.UNSUPPORTED),
        (lambda z: z * 1j, Reason.UNSUPPORTED),
        (lambda z: z.to(torch.complex128), Reason.UNSUPPORTED),
        (lambda z: z.mul_(2), Reason.UNSUPPORTED),
        (lambda z: z + 1, Reason.UNSUPPORTED),
        (lambda z: torch.add(z, z, alpha=0), Reason.UNSUPPORTED),
        (lambda z: z[:, ::2] * z[:, ::2], Reason.UNSUPPORTED),
    ],
)
def test_an_operation_is_restated_or_refused(decide, table, reason):
    result = decide(turned, lambda x, z: rope(x, table(z)), **WITH_TABLE)
    assert result.reason is reason, result.message


def test_a_table_may_be_made_from_angles(decide):
    def by_angles(x, angles):
        return turned(x, torch.complex(angles.cos(), angles.sin()))

    def reference(x, angles):
        return rope(x, torch.polar(torch.ones_like(angles), angles))

    inputs = {"x": "fp32[T, 16]", "angles": "fp32[T, 8]"}
    result = decide(by_angles, reference, inputs=inputs, assume=["contiguous(angles)"], **ROWS)
    assert result.reason is None, result.message


@pytest.mark.parametrize("assume", [[], ["contiguous(w)"]])
@pytest.mark.parametrize("prepared", [lambda w: w, torch.Tensor.contiguous])
def test_pairs_that_may_lie_apart_or_at_an_odd_offset_are_not_proved(decide, prepared, assume):
    def viewing(x, w):
        return turned(x, torch.view_as_complex(prepared(w)))

    inputs = {"x": "fp32[T, 16]", "w": "fp32[T, 8, 2]"}
    assert decide(viewing, None, inputs=inputs, assume=assume, **ROWS).reason is not None


def test_a_gradient_through_a_complex_argument_is_not_dropped(decide):
    class Both(Turn):
        @staticmethod
        def backward(ctx, grad):
            return None, ctx.saved_tensors[0]

    def function(x):
        return Both.apply(x.detach(), paired(x.new_zeros(x.shape).add(x).clone()))

    result = decide(function, None, inputs={"x": "fp32[T, 16]"}, grad=["x"], **ROWS)
    assert result.reason is Reason.UNSUPPORTED


@pytest.mark.parametrize(
    "options",
    [
        {"inputs": {"x": "fp32[T, 16]", "z": ["complex64[T, 8]", "fp32[T, 8, 2]"]}},
        {"grad": ["z"]},
        {"assume": ["stride(z, 2) == 1"]},
    ],
)
def test_what_a_complex_input_cannot_have_is_named(decide, options):
    result = decide(turned, rope, **WITH_TABLE | options)
    assert result.reason is Reason.ANNOTATION and "z" in result.message
