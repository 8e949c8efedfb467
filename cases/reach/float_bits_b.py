# expect: PROVED
# why: MXFP8 quantisation that reads floor(log2(amax)) from the exponent field and builds the inverse scale by a shift
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/float-bits-b-ffcf@1.0")


@spec.node(
    "to_mxfp8",
    inputs={"x": "bf16[M, K]"},
    outputs={"q": "fp8e4m3[M, K]", "e8m0": "u8[M, K // 32]"},
    dims={"M": (1, 65536), "K": (32, 16384)},
    requires=["K % 32 == 0", "-1e30 <= x <= 1e30"],
)
def to_mxfp8(x, M, K):
    blocks = x.float().view(M, K // 32, 32)
    power = blocks.abs().amax(-1).clamp(min=2.0**-64).log2().floor() - 8
    q = (blocks / torch.exp2(power)[:, :, None]).clamp(-448, 448)
    return q.view(M, K).to(torch.float8_e4m3fn), (power + 127).to(torch.uint8)


@tfe.implements(
    "reach/float-bits-b-ffcf@1.0:to_mxfp8",
    grid=("cdiv(M, ROWS)", "K // 32"),
    bind={"Src": "x", "Dst": "q", "Exp": "e8m0", "TINY": 2.0**-64, "ROWS": 32},
)
@triton.jit
def to_mxfp8_kernel(Src, Dst, Exp, M, K, TINY: tl.constexpr, ROWS: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    block = tl.program_id(1)
    offs = rows[:, None] * K + block * 32 + tl.arange(0, 32)[None, :]
    x = tl.load(Src + offs, mask=rows[:, None] < M, other=0.0).to(tl.float32)
    amax = tl.maximum(tl.max(tl.abs(x), 1), TINY)
    biased = (amax.to(tl.int32, bitcast=True) >> 23) - 8
    inverse = ((254 - biased) << 23).to(tl.float32, bitcast=True)
    q = tl.clamp(x * inverse[:, None], -448.0, 448.0)
    tl.store(Dst + offs, q.to(tl.float8e4nv), mask=rows[:, None] < M)
    tl.store(Exp + rows * (K // 32) + block, biased.to(tl.uint8), mask=rows < M)
