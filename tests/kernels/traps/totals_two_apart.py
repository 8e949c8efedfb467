# expect: FAILED
# why: totals that are two entries apart differ by two lengths
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/totals_two_apart@1.0")


@spec.node(
    "lengths",
    inputs={"n": "i32[B]"},
    outputs={"y": "fp32[B]"},
    dims={"B": (1, 64)},
    requires=["1 <= n <= 64"],
)
def lengths(n):
    return n * 1.0


def starts(n):
    return torch.nn.functional.pad(n.cumsum(0), (1, 0))


@tfe.implements(
    "tests/totals_two_apart@1.0:lengths",
    grid=("B",),
    bind={"Starts": tfe.derived("i32[B + 1]", starts)},
)
@triton.jit
def between_totals(Starts, Y):
    b = tl.program_id(0)
    tl.store(
        Y + b, (tl.load(Starts + b + 1) - tl.load(Starts + tl.maximum(b - 1, 0))).to(tl.float32)
    )
