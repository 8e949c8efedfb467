# expect: FAILED
# why: without its rank, every route of an expert has one place
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/scatter_places_collide@1.0")
DIMS = {"T": (1, 4096), "E": (1, 64)}


@spec.node(
    "permute",
    inputs={"x": "fp32[T, 64]", "ids": "i32[T, 2]"},
    outputs={"y": "fp32[2 * T, 64]"},
    dims=DIMS,
    requires=["0 <= ids < E"],
)
def permute(x, ids):
    return x[ids.flatten().argsort(stable=True) // 2]


def places(ids, E):
    hot = torch.nn.functional.one_hot(ids.flatten().long(), E)
    counts = hot.sum(0)
    return ((counts.cumsum(0) - counts) * hot).sum(1)


@tfe.implements(
    "tests/scatter_places_collide@1.0:permute",
    grid=("2 * T",),
    bind={"Places": tfe.derived("i32[2 * T]", places)},
)
@triton.jit
def to_places(X, Y, Places):
    route, i = tl.program_id(0), tl.arange(0, 64)
    tl.store(Y + tl.load(Places + route) * 64 + i, tl.load(X + route // 2 * 64 + i))
