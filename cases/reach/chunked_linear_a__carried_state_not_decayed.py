# expect: FAILED MISMATCH
# why: the state from earlier chunks is not decayed over the current one, which shows only after the first chunk
# witness: B=1 T=17
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/chunked-linear-a-10d0@1.0")


@spec.node(
    "ssd",
    inputs={
        "x": "fp32[B, T, P]",
        "dt": "fp32[B, T]",
        "rate": "fp32[B]",
        "b": "fp32[B, T, N]",
        "c": "fp32[B, T, N]",
    },
    outputs={"y": "fp32[B, T, P]", "state": "fp32[B, N, P]"},
    dims={"B": (1, 1024), "T": (1, 32768), "P": 16, "N": 16},
    requires=["dt >= 0", "rate <= 0"],
)
def ssd(x, dt, rate, b, c, B, N, P):
    def step(h, x_t, dt_t, b_t, c_t):
        h = (
            torch.exp(dt_t * rate)[:, None, None] * h
            + b_t[:, :, None] * (dt_t[:, None] * x_t)[:, None, :]
        )
        return h, torch.einsum("bn,bnp->bp", c_t, h)

    state, y = tfe.scan(step, torch.zeros(B, N, P), (x, dt, b, c))
    return y, state


@tfe.implements("reach/chunked-linear-a-10d0@1.0:ssd", grid=("B",), bind={"CHUNK": 16})
@triton.jit
def ssd_kernel(
    x_ptr,
    dt_ptr,
    rate_ptr,
    b_ptr,
    c_ptr,
    y_ptr,
    state_ptr,
    T,
    P: tl.constexpr,
    N: tl.constexpr,
    CHUNK: tl.constexpr,
):
    seq = tl.program_id(0)
    i = tl.arange(0, CHUNK)
    p = tl.arange(0, P)
    n = tl.arange(0, N)
    rate = tl.load(rate_ptr + seq)
    h = tl.zeros((N, P), tl.float32)
    for t0 in range(0, T, CHUNK):
        live = t0 + i < T
        row = seq * T + t0 + i
        dt = tl.load(dt_ptr + row, mask=live, other=0.0)
        x = (
            tl.load(x_ptr + row[:, None] * P + p[None, :], mask=live[:, None], other=0.0)
            * dt[:, None]
        )
        b = tl.load(b_ptr + row[:, None] * N + n[None, :], mask=live[:, None], other=0.0)
        c = tl.load(c_ptr + row[:, None] * N + n[None, :], mask=live[:, None], other=0.0)
        so_far = tl.cumsum(dt * rate, 0)
        whole = tl.sum(dt * rate, 0)
        between = tl.exp(
            tl.where(i[:, None] >= i[None, :], so_far[:, None] - so_far[None, :], float("-inf"))
        )
        mix = tl.dot(c, tl.trans(b), input_precision="ieee") * between
        y = tl.dot(mix, x, input_precision="ieee") + tl.exp(so_far)[:, None] * tl.dot(
            c, h, input_precision="ieee"
        )
        tl.store(y_ptr + row[:, None] * P + p[None, :], y, mask=live[:, None])
        h = h + tl.dot(tl.trans(b * tl.exp(whole - so_far)[:, None]), x, input_precision="ieee")
    tl.store(state_ptr + (seq * N + n[:, None]) * P + p[None, :], h)
