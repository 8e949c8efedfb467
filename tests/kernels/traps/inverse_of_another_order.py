# expect: FAILED
# why: the rows were sorted with the earlier route first, and these places have the later first
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/inverse_of_another_order@1.0")
DIMS = {"T": (1, 4096), "E": (1, 64)}


@spec.node(
    "combine",
    inputs={"x": "fp32[2 * T, 64]", "ids": "i32[T, 2]", "gate": "fp32[T, 2]"},
    outputs={"y": "fp32[T, 64]"},
    dims=DIMS,
    requires=["0 <= ids < E"],
)
def combine(x, ids, gate, T):
    order = ids.flatten().argsort(stable=True)
    return torch.zeros(T, 64).index_add(0, order // 2, x * gate.flatten()[order, None])


def places(ids, T):
    order = 2 * T - 1 - ids.flatten().flip(0).argsort(stable=True)
    return order.argsort()


@tfe.implements(
    "tests/inverse_of_another_order@1.0:combine",
    grid=("T",),
    bind={"Places": tfe.derived("i32[2 * T]", places)},
)
@triton.jit
def from_places(X, Gate, Y, Places):
    i, total = tl.arange(0, 64), tl.zeros((64,), tl.float32)
    for j in range(2):
        route = tl.program_id(0) * 2 + j
        total += tl.load(X + tl.load(Places + route) * 64 + i) * tl.load(Gate + route)
    tl.store(Y + tl.program_id(0) * 64 + i, total)
