# expect: FAILED MISMATCH
# why: chunks whose size is rounded down leave the last rows out
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("traps/short-chunks@1.0")


@spec.node("op", inputs={"x": "fp32[S, 16]"}, outputs={"y": "fp32[1]"}, dims={"S": (1, 4096)})
def op(x):
    return x.abs().amax()[None]


@tfe.implements("traps/short-chunks@1.0:op", grid=(1,), bind={"size": "S // 8", "chunks": 8})
@triton.jit
def kernel(x, y, S, size, chunks):
    top = 0.0
    for chunk in range(chunks):
        count = (tl.minimum(chunk * size + size, S) - chunk * size) * 16
        for start in range(0, count, 64):
            i = start + tl.arange(0, 64)
            block = tl.load(x + (chunk * size + i // 16) * 16 + i % 16, i < count, 0.0)
            top = tl.maximum(top, tl.max(tl.abs(block)))
    tl.store(y, top)
