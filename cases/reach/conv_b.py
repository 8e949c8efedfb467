# expect: PROVED
# why: channels-last conv3d with bias, a free filter size and a free stride; one flat loop over taps and an inner one over channels
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/conv-b-bfcc@1.0")


OUT = [
    "(D + KS // 2 * 2 - KS) // STEP + 1",
    "(H + KS // 2 * 2 - KS) // STEP + 1",
    "(W + KS // 2 * 2 - KS) // STEP + 1",
]


@spec.node(
    "conv3d",
    inputs={"x": "bf16[N, C, D, H, W]", "w": "bf16[OC, C, KS, KS, KS]", "bias": "bf16[OC]"},
    outputs={"y": f"bf16[N, OC, {OUT[0]}, {OUT[1]}, {OUT[2]}]"},
    dims={
        "N": (1, 8),
        "C": (1, 256),
        "OC": (1, 256),
        "D": (1, 32),
        "H": (1, 128),
        "W": (1, 128),
        "KS": (1, 5),
        "STEP": (1, 3),
    },
)
def conv3d(x, w, bias, KS, STEP):
    return F.conv3d(x, w, bias, stride=STEP, padding=KS // 2)


@tfe.implements(
    "reach/conv-b-bfcc@1.0:conv3d",
    grid=("cdiv(N * OD * OH * OW, TILE_M)", "cdiv(OC, TILE_N)"),
    bind={
        "OD": OUT[0],
        "OH": OUT[1],
        "OW": OUT[2],
        "pad": "KS // 2",
        "TILE_M": 64,
        "TILE_N": 32,
        "TILE_C": 32,
    },
    layout={
        "x_ptr": tfe.layout.permuted(0, 2, 3, 4, 1),
        "w_ptr": tfe.layout.permuted(2, 3, 4, 1, 0),
        "y_ptr": tfe.layout.permuted(0, 2, 3, 4, 1),
    },
)
@triton.jit
def conv3d_kernel(
    x_ptr,
    w_ptr,
    bias_ptr,
    y_ptr,
    N,
    C,
    OC,
    D,
    H,
    W,
    OD,
    OH,
    OW,
    KS,
    STEP,
    pad,
    TILE_M: tl.constexpr,
    TILE_N: tl.constexpr,
    TILE_C: tl.constexpr,
):
    voxels = tl.program_id(0) * TILE_M + tl.arange(0, TILE_M)
    filters = tl.program_id(1) * TILE_N + tl.arange(0, TILE_N)
    rest = voxels
    ox = rest % OW
    rest = rest // OW
    oy = rest % OH
    rest = rest // OH
    oz = rest % OD
    sample = rest // OD
    acc = tl.zeros((TILE_M, TILE_N), tl.float32)
    for tap in range(KS * KS * KS):
        z = oz * STEP + tap // (KS * KS) - pad
        y = oy * STEP + tap // KS % KS - pad
        x = ox * STEP + tap % KS - pad
        valid = (sample < N) & (z >= 0) & (z < D) & (y >= 0) & (y < H) & (x >= 0) & (x < W)
        source = (((sample.to(tl.int64) * D + z) * H + y) * W + x) * C
        for c0 in range(0, C, TILE_C):
            cs = c0 + tl.arange(0, TILE_C)
            a = tl.load(
                x_ptr + source[:, None] + cs[None, :],
                mask=valid[:, None] & (cs[None, :] < C),
                other=0.0,
            )
            b = tl.load(
                w_ptr + (tap * C + cs[:, None]) * OC + filters[None, :],
                mask=(cs[:, None] < C) & (filters[None, :] < OC),
                other=0.0,
            )
            acc += tl.dot(a, b)
    acc += tl.load(bias_ptr + filters, mask=filters < OC, other=0.0).to(tl.float32)[None, :]
    tl.store(
        y_ptr + voxels.to(tl.int64)[:, None] * OC + filters[None, :],
        acc.to(tl.bfloat16),
        mask=(sample < N)[:, None] & (filters[None, :] < OC),
    )
