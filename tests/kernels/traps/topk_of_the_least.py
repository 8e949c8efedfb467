# expect: FAILED
# why: the spec asks for the least four
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/topk_of_the_least@1.0")


@spec.node("least", inputs={"x": "fp32[M, 32]"}, outputs={"y": "fp32[M, 4]"}, dims={"M": (1, 4096)})
def least(x):
    return x.topk(4, largest=False).values


@tfe.implements("tests/topk_of_the_least@1.0:least", grid=("M",))
@triton.jit
def by_topk(X, Y):
    x = tl.load(X + tl.program_id(0) * 32 + tl.arange(0, 32))
    tl.store(Y + tl.program_id(0) * 4 + tl.arange(0, 4), tl.topk(x, 4))
