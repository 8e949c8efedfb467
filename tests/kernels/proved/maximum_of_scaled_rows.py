# expect: PROVED
# why: each row's maximum is scaled before the atomic, and the launch may overlap the one before
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("proved/scaled-maximum@1.0")


@spec.node("op", inputs={"x": "fp32[M, 64]"}, outputs={"y": "fp32[1]"}, dims={"M": (1, 4096)})
def op(x):
    return (x.abs().amax().clamp(min=1e-6) / 448).reshape(1)


@tfe.implements("proved/scaled-maximum@1.0:op", grid=("M",), assume=["zeros(y)"])
@triton.jit
def kernel(x, y):
    tl.extra.cuda.gdc_wait()
    row = tl.load(x + tl.program_id(0) * 64 + tl.arange(0, 64))
    tl.extra.cuda.gdc_launch_dependents()
    tl.atomic_max(y, tl.maximum(tl.max(tl.abs(row)), 1e-6) / 448)
