# expect: FAILED
# why: the low bits of a byte hold the first code
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/fp4_codes_in_the_other_order@1.0")


@spec.node(
    "product",
    inputs={"a": "u8[16, 16]", "s": "u8[16, 1]", "b": "bf16[32, 16]"},
    outputs={"y": "fp32[16, 16]"},
    dims={},
    requires=["120 <= s <= 130"],
)
def product(a, s, b):
    sizes = [0, 0.5, 1, 1.5, 2, 3, 4, 6]
    codes = torch.stack([a >> 4, a & 15], -1).flatten(1).long()
    wide = torch.tensor(sizes + [-size for size in sizes])[codes]
    return (wide * torch.exp2(s.float() - 127)) @ b.float()


@tfe.implements("tests/fp4_codes_in_the_other_order@1.0:product", grid=(1,))
@triton.jit
def fp4_dot(A, S, B, Y):
    i, k = tl.arange(0, 16), tl.arange(0, 32)
    a = tl.load(A + i[:, None] * 16 + i[None, :])
    b = tl.load(B + k[:, None] * 16 + i[None, :])
    y = tl.dot_scaled(a, tl.load(S + i[:, None]), "e2m1", b, None, "bf16")
    tl.store(Y + i[:, None] * 16 + i[None, :], y)
