# expect: PROVED
# why: the launcher sorts routes in any order of ties, gathers rows, and adds the products back
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/moe-layer@1.0")
DIMS = {"T": (1, 4096), "E": (1, 64)}


@spec.node(
    "summed",
    inputs={"x": "fp32[T, 16]", "w": "fp32[E, 16, 16]", "ids": "i32[T, 2]"},
    outputs={"y": "fp32[T, 16]"},
    dims=DIMS,
    requires=["0 <= ids < E"],
)
def summed(x, w, ids):
    return torch.einsum("tk,tjkn->tn", x, w[ids.long()])


@triton.jit
def dense(X, W, Y, Offsets):
    expert, i = tl.program_id(0), tl.arange(0, 16)
    rows = tl.load(Offsets + expert) + tl.program_id(1) * 16 + i
    live = (rows < tl.load(Offsets + expert + 1))[:, None]
    x = tl.load(X + rows[:, None] * 16 + i[None, :], live, 0.0)
    w = tl.load(W + expert * 256 + i[:, None] * 16 + i[None, :])
    tl.store(Y + rows[:, None] * 16 + i[None, :], tl.dot(x, w, input_precision="ieee"), live)


@tfe.matches(
    summed,
    inputs={"x": "fp32[T, 16]", "w": "fp32[E, 16, 16]", "ids": "i64[T, 2]"},
    dims=DIMS,
    requires=["0 <= ids < E"],
    assume=["contiguous(x)", "contiguous(w)", "contiguous(ids)"],
)
def layer(x, w, ids):
    T, E = x.shape[0], w.shape[0]
    order = ids.flatten().argsort()
    offsets = torch.zeros(E + 1, dtype=torch.int64, device=x.device)
    offsets[1:] = torch.bincount(ids.flatten(), minlength=E).cumsum(0)
    rows = x[order // 2]
    y = torch.empty_like(rows)
    dense[(E, triton.cdiv(2 * T, 16))](rows, w, y, offsets)
    return torch.zeros_like(x).index_add_(0, order // 2, y)
