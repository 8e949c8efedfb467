# expect: PROVED
# why: each route adds its expert's product to its token's row
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/moe-atomic-combine@1.0")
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


@tfe.implements(
    "reach/moe-atomic-combine@1.0:summed",
    grid=("E", "cdiv(2 * T, 16)"),
    assume=["zeros(Y)"],
    bind={
        "Order": tfe.derived("i32[2 * T]", lambda ids: ids.flatten().argsort()),
        "Offsets": tfe.derived(
            "i32[E + 1]", lambda ids, E: (ids.flatten() < torch.arange(E + 1)[:, None]).sum(1)
        ),
    },
)
@triton.jit
def by_atomics(X, W, Y, Order, Offsets):
    expert, i = tl.program_id(0), tl.arange(0, 16)
    rows = tl.load(Offsets + expert) + tl.program_id(1) * 16 + i
    live = rows < tl.load(Offsets + expert + 1)
    token = tl.load(Order + rows, live, 0) // 2
    x = tl.load(X + token[:, None] * 16 + i[None, :], live[:, None], 0.0)
    w = tl.load(W + expert * 256 + i[:, None] * 16 + i[None, :])
    tl.atomic_add(
        Y + token[:, None] * 16 + i[None, :], tl.dot(x, w, input_precision="ieee"), live[:, None]
    )
