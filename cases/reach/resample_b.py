# expect: PROVED
# why: average pooling over one flat output index, dividing by the part of each window that lies in the image
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/resample-b-6212@1.0")


@spec.node(
    "pool",
    inputs={"x": "fp32[N, C, H, W]"},
    outputs={"y": "fp32[N, C, (H + 1) // 2, (W + 1) // 2]"},
    dims={"N": (1, 32), "C": (1, 512), "H": (1, 256), "W": (1, 256)},
)
def pool(x):
    return F.avg_pool2d(x, 3, stride=2, padding=1, count_include_pad=False)


@tfe.implements(
    "reach/resample-b-6212@1.0:pool",
    grid=("cdiv(total, BLOCK)",),
    bind={
        "src": "x",
        "dst": "y",
        "out_h": "(H + 1) // 2",
        "out_w": "(W + 1) // 2",
        "total": "N * C * ((H + 1) // 2) * ((W + 1) // 2)",
        "WINDOW": 3,
        "HOP": 2,
        "PAD": 1,
        "BLOCK": 256,
    },
)
@triton.jit
def avg_pool_kernel(
    src,
    dst,
    total,
    H,
    W,
    out_h,
    out_w,
    WINDOW: tl.constexpr,
    HOP: tl.constexpr,
    PAD: tl.constexpr,
    BLOCK: tl.constexpr,
):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = index < total
    left = index % out_w * HOP - PAD
    top = index // out_w % out_h * HOP - PAD
    plane = index // (out_w * out_h)
    summed = tl.zeros([BLOCK], tl.float32)
    for tap in tl.static_range(WINDOW * WINDOW):
        row = top + tap // WINDOW
        col = left + tap % WINDOW
        inside = live & (row >= 0) & (row < H) & (col >= 0) & (col < W)
        summed += tl.load(src + (plane * H + row) * W + col, mask=inside, other=0.0)
    rows = tl.minimum(top + WINDOW, H) - tl.maximum(top, 0)
    cols = tl.minimum(left + WINDOW, W) - tl.maximum(left, 0)
    tl.store(dst + index, summed / (rows * cols).to(tl.float32), mask=live)
