# expect: PROVED
# why: each row adds its part of the weight's gradient to one of 64 buffers, under that buffer's lock
import torch
import triton
import triton.language as tl

import theformalera as tfe

GROUPS = 64


@triton.jit
def scale_fwd(X, W, B, Y, N, BLOCK: tl.constexpr):
    row, cols = tl.program_id(0), tl.arange(0, BLOCK)
    x = tl.load(X + row * N + cols, mask=cols < N).to(tl.float32)
    y = x * tl.load(W + cols, mask=cols < N) + tl.load(B + cols, mask=cols < N)
    tl.store(Y + row * N + cols, y, mask=cols < N)


@triton.jit
def scale_bwd(DX, DY, DW, DB, X, W, Lock, N, GROUPS: tl.constexpr, BLOCK: tl.constexpr):
    row, cols = tl.program_id(0), tl.arange(0, BLOCK)
    mask, group = cols < N, row % GROUPS
    x = tl.load(X + row * N + cols, mask=mask, other=0).to(tl.float32)
    dy = tl.load(DY + row * N + cols, mask=mask, other=0).to(tl.float32)
    tl.store(DX + row * N + cols, dy * tl.load(W + cols, mask=mask), mask=mask)
    Lock, Count = Lock + group, Lock + group + GROUPS
    DW, DB = DW + group * N + cols, DB + group * N + cols
    dw, db = dy * x, dy
    while tl.atomic_cas(Lock, 0, 1) == 1:
        pass
    count = tl.load(Count)
    tl.debug_barrier()
    if count == 0:
        tl.atomic_xchg(Count, 1)
    else:
        dw += tl.load(DW, mask=mask)
        db += tl.load(DB, mask=mask)
    tl.store(DW, dw, mask=mask)
    tl.store(DB, db, mask=mask)
    tl.debug_barrier()
    tl.atomic_xchg(Lock, 0)


@triton.jit
def add_groups(DW, DB, FINAL_DW, FINAL_DB, M, N, ROWS: tl.constexpr, COLS: tl.constexpr):
    cols = tl.program_id(0) * COLS + tl.arange(0, COLS)
    dw, db = tl.zeros((ROWS, COLS), tl.float32), tl.zeros((ROWS, COLS), tl.float32)
    for start in range(0, M, ROWS):
        rows = start + tl.arange(0, ROWS)[:, None]
        mask = (rows < M) & (cols[None, :] < N)
        dw += tl.load(DW + rows * N + cols[None, :], mask=mask, other=0.0)
        db += tl.load(DB + rows * N + cols[None, :], mask=mask, other=0.0)
    tl.store(FINAL_DW + cols, tl.sum(dw, 0), mask=cols < N)
    tl.store(FINAL_DB + cols, tl.sum(db, 0), mask=cols < N)


class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, w, b):
        x, w, b = x.contiguous(), w.contiguous(), b.contiguous()
        y = torch.empty_like(x)
        scale_fwd[(x.shape[0],)](x, w, b, y, x.shape[1], BLOCK=1024)
        ctx.save_for_backward(x, w)
        return y

    @staticmethod
    def backward(ctx, dy):
        x, w = ctx.saved_tensors
        M, N = x.shape
        locks = torch.zeros(2 * GROUPS, dtype=torch.int32, device=x.device)
        parts_w = torch.empty((GROUPS, N), dtype=torch.float32, device=x.device)
        parts_b = torch.empty_like(parts_w)
        dx, dw, db = torch.empty_like(x), torch.empty_like(w), torch.empty_like(w)
        scale_bwd[(M,)](dx, dy.contiguous(), parts_w, parts_b, x, w, locks, N, GROUPS, BLOCK=1024)
        add_groups[(triton.cdiv(N, 128),)](parts_w, parts_b, dw, db, min(GROUPS, M), N, 32, 128)
        return dx, dw, db


@tfe.matches(
    lambda x, w, b: x * w + b,
    inputs={"x": "fp16[M, N]", "w": "fp16[N]", "b": "fp16[N]"},
    dims={"M": (1, 8192), "N": (1, 1024)},
    grad=["x", "w", "b"],
)
def scale(x, w, b):
    return Scale.apply(x, w, b)
