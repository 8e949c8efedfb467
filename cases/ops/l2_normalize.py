# expect: PROVED
# why: two while loops, one counting up and one counting down
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/l2-normalize-5344@1.0")


@spec.node(
    "l2_normalize",
    inputs={"x": "fp16[M, N]"},
    outputs={"y": "fp16[M, N]"},
    dims={"M": (1, 2**20), "N": (1, 2**20)},
    constants={"eps": 1e-12},
)
def l2_normalize(x, eps):
    return x / x.square().sum(-1, keepdim=True).sqrt().clamp(min=eps)


@tfe.implements("ops/l2-normalize-5344@1.0:l2_normalize", grid=("M",), bind={"BLOCK": 256})
@triton.jit
def l2_normalize_kernel(X, Y, stride_x, stride_y, N, eps, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    squares = tl.zeros([BLOCK], dtype=tl.float32)
    start = 0
    while start < N:
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(X + row * stride_x + cols, mask=cols < N, other=0.0).to(tl.float32)
        squares += x * x
        start += BLOCK
    norm = tl.maximum(tl.sqrt(tl.sum(squares, axis=0)), eps)
    # Walk back, so that the blocks read last are still in cache.
    while start > 0:
        start -= BLOCK
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(X + row * stride_x + cols, mask=cols < N).to(tl.float32)
        tl.store(Y + row * stride_y + cols, (x / norm).to(Y.dtype.element_ty), mask=cols < N)
