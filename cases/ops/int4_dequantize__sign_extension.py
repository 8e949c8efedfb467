# expect: FAILED MISMATCH
# why: the high nibble is shifted down without a mask, so negative bytes keep their sign
# witness: N=1 P=1 fill.packed=-100
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/int4-dequantize-1b1d@1.0")


@spec.node(
    "dequantize",
    inputs={"packed": "i8[N, P]", "scale": "fp16[N]"},
    outputs={"w": "fp16[N, 2 * P]"},
    dims={"N": (1, 262144), "P": (1, 16384)},
)
def dequantize(packed, scale):
    nibbles = torch.stack((packed & 15, (packed >> 4) & 15), dim=-1).flatten(1)
    return (nibbles - 8) * scale[:, None]


@tfe.implements(
    "ops/int4-dequantize-1b1d@1.0:dequantize", grid=("N", "cdiv(2 * P, BLOCK)"), bind={"BLOCK": 256}
)
@triton.jit
def dequantize_kernel(Packed, Scale, W, P, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    mask = cols < 2 * P
    byte = tl.load(Packed + row * P + (cols >> 1), mask=mask, other=0).to(tl.int32)
    nibble = tl.where((cols & 1) == 0, byte & 0xF, byte >> 4)
    w = (nibble - 8).to(tl.float32) * tl.load(Scale + row).to(tl.float32)
    tl.store(W + row * 2 * P + cols, w.to(W.dtype.element_ty), mask=mask)
