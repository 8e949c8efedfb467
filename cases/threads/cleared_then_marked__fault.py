# expect: FAILED RACE
# why: the zero from another warp may land after the one
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("threads/cleared_then_marked__fault@1.0")


@spec.node("ref", inputs={"label": "i32[M]"}, outputs={"y": "fp32[M, 1000]"}, dims={"M": (1, 4096)})
def ref(label):
    return (torch.arange(1000) == label[:, None] % 1000).float()


@tfe.implements("threads/cleared_then_marked__fault@1.0:ref", grid=("M",), bind={})
@triton.jit
def kernel(Label, Y):
    row, c = tl.program_id(0), tl.arange(0, 1024)
    tl.store(Y + row * 1000 + c, 0.0, mask=c < 1000)
    tl.store(Y + row * 1000 + (tl.load(Label + row) % 1000 + 1000) % 1000, 1.0)
