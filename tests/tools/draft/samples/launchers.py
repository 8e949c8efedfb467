"""Launchers that do more than pass sizes on."""

import torch
import triton
import triton.language as tl


@triton.jit
def persistent_kernel(Out, In, in_step, out_step, rows, width, BLOCK: tl.constexpr):
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0)):
        at = tl.arange(0, BLOCK)
        x = tl.load(In + row * in_step + at, at < width, -float("inf"))
        weights = tl.exp(x - x.max(0))
        tl.store(Out + row * out_step + at, weights / tl.sum(weights, 0), at < width)


def persistent(x):
    rows, width = x.shape
    if width > 4:
        raise ValueError("the row is too long")
    y, block = torch.empty_like(x), triton.next_power_of_2(width)
    arguments = y, x, x.stride(0), y.stride(0), rows, width
    kernel = persistent_kernel.warmup(*arguments, BLOCK=block, num_warps=8, grid=(1,))
    kernel._init_handles()
    programs = min(132 * (65536 // (kernel.n_regs * 32 * 8)), rows)
    kernel[(programs, 1, 1)](*arguments, block)
    return y


@triton.jit
def outer_kernel(U, V, Out, n, BLOCK: tl.constexpr):
    at = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    u = tl.load(U + tl.program_id(0))
    tl.store(Out + tl.program_id(0) * n + at, u * u + tl.load(V + at))


def outer(u, v):
    assert len(v) % 8 == 0
    out = u.new_empty(len(u), len(v))
    outer_kernel[(len(u), len(v) // 8)](u.contiguous(), v.contiguous(), out, len(v), 8)
    return out


@triton.jit
def square_kernel(X, G, Y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(X + at, at < n)
    tl.store(Y + at, x * x if G is None else 2 * x * tl.load(G + at, at < n), at < n)


class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        x = x.contiguous()
        ctx.save_for_backward(x)
        y = torch.empty_like(x)
        square_kernel[(triton.cdiv(len(x), 32),)](x, None, y, len(x), 32)
        return y

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        y = torch.empty_like(x)
        square_kernel[(triton.cdiv(len(x), 32),)](x, grad.contiguous(), y, len(x), 32)
        return y


def check(x):
    torch.testing.assert_close(persistent(x), x.softmax(1))


if __name__ == "__main__":
    check(torch.randn(3, 3, device="cuda"))
    outer(torch.randn(16), torch.randn(16))
    Square.apply(torch.randn(50, requires_grad=True)).sum().backward()
