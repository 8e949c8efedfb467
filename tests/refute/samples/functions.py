"""Functions with one fault each."""

import torch
import torch._decomp  # It registers decompositions in Python.
import triton
import triton.language as tl

import theformalera as tfe

VECTOR = {"inputs": {"x": "bf16[N]"}, "dims": {"N": (1, 100)}}
MATRIX = {"inputs": {"x": "fp32[M, N]"}, "dims": {"M": (1, 8), "N": (1, 16)}}


@triton.jit
def scale(src, dst, n, step, factor, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(dst + i, tl.load(src + i * step, mask=i < n) * factor, mask=i < n)


def scaled(x, factor, out=None):
    out = torch.empty(len(x), dtype=x.dtype, device=x.device) if out is None else out
    scale[(triton.cdiv(len(x), 16),)](x, out, len(x), x.stride(0), factor, BLOCK=16)
    return out


def doubled(x):
    return 2 * x


@tfe.matches(doubled, **MATRIX, assume=[])
def ignores_strides(x):
    out = x.new_empty(x.shape)
    scale[(triton.cdiv(x.numel(), 16),)](x, out, x.numel(), 1, 2.0, BLOCK=16)
    return out


@tfe.matches(doubled, **VECTOR)
def hides_in_rounding(x):
    return scaled(x, 2.0001)


@tfe.matches(doubled, **VECTOR)
def has_another_type(x):
    return scaled(x, 2.0).float()


@tfe.matches(doubled, **VECTOR)
def allocates_on_the_cpu(x):
    return scaled(x, 2.0, torch.empty(len(x), dtype=x.dtype))


@tfe.matches(doubled, **VECTOR)
def does_not_compile(x):
    x, out = x.contiguous(), x.new_empty(x.shape)
    scale[(triton.cdiv(len(x), 16),)](x, out, len(x), 1, 2.0, BLOCK=24)
    return out


@tfe.matches(doubled, inputs={"x": "bf16[N]"}, dims={"N": (1, 64)}, overwrites=[])
def reuses_its_input(x):
    return scaled(x, 2.0, x) if x.stride(0) == 1 else scaled(x, 2.0)


@triton.jit
def rows(src, dst):
    row = tl.program_id(0) + tl.program_id(1)
    tl.store(dst + row, 2 * tl.load(src + row))


@tfe.matches(doubled, inputs={"x": "fp32[N]"}, dims={"N": (1, 70000)})
def outgrows_the_grid(x):
    out = x.new_empty(x.shape)
    rows[(1, len(x))](x.contiguous(), out)
    return out


CONFIGS = [triton.Config({"BLOCK": 16}), triton.Config({"BLOCK": 32})]


@triton.autotune(CONFIGS, key=["n"])
@triton.jit
def in_place(x, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)


@tfe.matches(doubled, **VECTOR)
def is_timed(x):
    out = x.contiguous().clone()
    in_place[lambda config: (triton.cdiv(len(x), config["BLOCK"]),)](out, len(x))
    return out


class Tripled(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return scaled(x, 3.0)

    @staticmethod
    def backward(ctx, grad):
        out = grad.new_empty(grad.shape)
        step = max(grad.stride(0), 1)
        scale[(triton.cdiv(len(grad), 16),)](grad, out, len(grad), step, 3.0, BLOCK=16)
        return out


@tfe.matches(lambda x: 3 * x, **VECTOR, grad=["x"])
def forgets_expanded_gradients(x):
    return Tripled.apply(x)


@triton.jit
def softmax_kernel(src, dst, n, SHIFT: tl.constexpr):
    i = tl.arange(0, 16)
    x = tl.load(src + tl.program_id(0) * n + i, mask=i < n, other=-float("inf"))
    e = tl.exp(x - tl.max(x) if SHIFT else x)
    tl.store(dst + tl.program_id(0) * n + i, e / tl.sum(e), mask=i < n)


def softmax(x, shift=True):
    out = x.new_empty(x.shape)
    softmax_kernel[(len(x),)](x.contiguous(), out, x.shape[1], SHIFT=shift)
    return out


@tfe.matches(lambda x: x.softmax(1), **MATRIX)
def overflows(x):
    return softmax(x, shift=False)


@triton.jit
def mirror(x, out):
    i = tl.arange(0, 1024)
    tl.store(out + i, tl.load(x + i))
    # no barrier
    tl.store(x + i, tl.load(out + 1023 - i))


@tfe.matches(lambda x: x.flip(0), inputs={"x": "fp32[1024]"})
def races_between_threads(x):
    y = x.contiguous().clone()
    mirror[(1,)](y, torch.empty_like(y))
    return y


@tfe.safe(inputs={"x": "fp32[N]"}, dims={"N": (1, 100)})
def returns_garbage(x):
    out = x.new_empty(len(x) + 1)
    scaled(x, 2.0, out)
    return out


@triton.jit
def add_position(src, dst, starts, step):
    s, b, d = tl.program_id(0), tl.program_id(1), tl.arange(0, 8)
    token = tl.load(starts + b).to(tl.int64) + s
    if token < tl.load(starts + b + 1):
        tl.store(dst + token * 8 + d, tl.load(src + token * step + d) + s + 1 * b)


@tfe.matches(
    lambda x, longest: x + torch.arange(longest, device=x.device)[:, None],
    inputs={"x": "fp32[B, S, 8]", "starts": "i32[B + 1]", "longest": "S"},
    dims={"B": (1, 64), "S": (1, 512)},
    lengths={"S": "lens"},
    layout=dict.fromkeys(("x", "result"), tfe.layout.ragged("starts")),
    assume=["stride(x, -1) == 1", "contiguous(starts)"],
)
def is_ragged(x, starts, longest):
    out = x.new_empty(x.shape)
    add_position[(longest, len(starts) - 1)](x, out, starts, x.stride(0))
    return out


@tfe.matches(
    lambda z: torch.view_as_real(z * z).flatten(), inputs={"z": "complex64[N]"}, dims={"N": (1, 9)}
)
def takes_complex(z):
    z = z.contiguous()
    return scaled(torch.view_as_real(z * (z + z)).flatten(), 0.25)


def normed(x):
    return torch.nn.functional.batch_norm(x[:, None], x.new_zeros(1), x.new_ones(1))[:, 0]


@tfe.matches(lambda x: 2 * normed(x), inputs={"x": "fp32[N]"}, dims={"N": (1, 9)})
def has_a_batch_norm(x):
    return scaled(normed(x), 3.0)
