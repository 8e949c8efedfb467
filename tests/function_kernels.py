"""A kernel and its launcher, for functions that tests write around them."""

import triton
import triton.language as tl


@triton.jit
def scale_kernel(X, Y, n, factor, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(Y + offs, tl.load(X + offs, mask=offs < n) * factor, mask=offs < n)


def scaled(x, factor=2.0, out=None):
    x = x.contiguous()
    out = x.new_empty(x.shape) if out is None else out
    scale_kernel[(triton.cdiv(x.numel(), 128),)](x, out, x.numel(), factor, BLOCK=128)
    return out
