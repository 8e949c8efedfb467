# expect: FAILED
# why: -1e9 is -inf in fp16, so a fully masked row is NaN
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/half_mask_overflows@1.0")


@spec.node(
    "ref",
    inputs={"x": "fp16[M, 128]", "keep": "bool[M, 128]"},
    outputs={"y": "fp16[M, 128]"},
    dims={"M": (1, 65536)},
)
def ref(x, keep):
    return x.float().masked_fill(~keep, -1e9).softmax(1)


@tfe.implements("sound/half_mask_overflows@1.0:ref", grid=("M",))
@triton.jit
def kernel(X, Keep, Y):
    at = tl.program_id(0) * 128 + tl.arange(0, 128)
    x = tl.where(tl.load(Keep + at), tl.load(X + at), -1e9).to(tl.float32)
    e = tl.exp(x - tl.max(x))
    tl.store(Y + at, e / tl.sum(e))
