# expect: PROVED
# why: each row is in one of the chunks, whose size depends on the number of rows
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("proved/even-chunks@1.0")


@spec.node("op", inputs={"x": "fp32[S, 16]"}, outputs={"y": "fp32[1]"}, dims={"S": (1, 4096)})
def op(x):
    return x.abs().amax()[None]


@tfe.implements("proved/even-chunks@1.0:op", grid=(1,), bind={"size": "cdiv(S, 8)", "chunks": 8})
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
