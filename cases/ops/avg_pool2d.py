# expect: PROVED
# why: a flat output index is split by division and remainder
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/avg-pool2d-8454@1.0")


@spec.node(
    "avg_pool",
    inputs={"x": "fp16[C, 2 * H, 2 * W]"},
    outputs={"y": "fp16[C, H, W]"},
    dims={"C": (1, 65536), "H": (1, 1024), "W": (1, 1024)},
)
def avg_pool(x, C, H, W):
    return x.reshape(C, H, 2, W, 2).mean((2, 4))


@tfe.implements(
    "ops/avg-pool2d-8454@1.0:avg_pool", grid=("C", "cdiv(H * W, BLOCK)"), bind={"BLOCK": 256}
)
@triton.jit
def avg_pool_kernel(X, Y, H, W, BLOCK: tl.constexpr):
    plane = tl.program_id(0).to(tl.int64) * H * W
    offs = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < H * W
    i, j = offs // W, offs % W
    acc = tl.zeros([BLOCK], dtype=tl.float32)
    for di in tl.static_range(2):
        for dj in tl.static_range(2):
            src = (2 * i + di) * (2 * W) + 2 * j + dj
            acc += tl.load(X + 4 * plane + src, mask=mask).to(tl.float32)
    tl.store(Y + plane + offs, (acc * 0.25).to(Y.dtype.element_ty), mask=mask)
