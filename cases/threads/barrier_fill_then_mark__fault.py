# expect: FAILED RACE
# why: as in a cross-entropy gradient, the label's entry is reloaded before its owner has stored it
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/barrier_fill_then_mark@1.0")


@spec.node(
    "ref",
    inputs={"x": "fp32[M, 4096]", "label": "i32[M]"},
    outputs={"y": "fp32[M, 4096]"},
    dims={"M": (1, 65536)},
    requires=["0 <= label < 4096"],
)
def ref(x, label):
    return x.exp() - (torch.arange(4096, device=x.device) == label[:, None]).float()


@tfe.implements("sound/barrier_fill_then_mark@1.0:ref", grid=("M",), bind={"X": "x -> y"})
@triton.jit
def kernel(X, Label):
    row, c = X + tl.program_id(0) * 4096, tl.arange(0, 4096)
    label = tl.load(Label + tl.program_id(0))
    tl.store(row + c, tl.exp(tl.load(row + c)))
    tl.store(row + label, tl.load(row + label) - 1)
