# expect: PROVED
# why: inline PTX, floats from bits, fp4 dots and byte addresses
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/bits_and_ptx@1.0")


@spec.node(
    "softplus",
    inputs={"x": "fp32[N]"},
    outputs={"y": "fp32[N]"},
    dims={"N": (1, 4096)},
    requires=["-8 <= x <= 8"],
)
def softplus(x):
    return torch.log1p(x.exp())


@tfe.implements("tests/bits_and_ptx@1.0:softplus", grid=("N",))
@triton.jit
def by_ptx(X, Y):
    text: tl.constexpr = "{ .reg .f32 t; mul.f32 t, $1, 0f3FB8AA3B; ex2.approx.ftz.f32 $0, t; }"
    x = tl.load(X + tl.program_id(0) + tl.arange(0, 1))
    e = tl.inline_asm_elementwise(text, "=f,f", [x], tl.float32, True, 1)
    y = tl.inline_asm_elementwise("lg2.approx.f32 $0, $1;", "=r,r", [1 + e], tl.float32, True, 1)
    tl.store(Y + tl.program_id(0) + tl.arange(0, 1), y * 0.6931471805599453)


@spec.node(
    "scale",
    inputs={"e": "u8[N]"},
    outputs={"y": "fp64[N]"},
    dims={"N": (1, 4096)},
    requires=["1 <= e <= 20"],
)
def scale(e):
    return torch.exp2(e.double() - 1)


@tfe.implements("tests/bits_and_ptx@1.0:scale", grid=("N",))
@triton.jit
def from_bits(E, Y):
    bits = tl.load(E + tl.program_id(0)).to(tl.int16) << 10
    tl.store(Y + tl.program_id(0), bits.to(tl.float16, bitcast=True).to(tl.float64) * 16384.0)


@spec.node(
    "binade",
    inputs={"x": "fp32[N]"},
    outputs={"y": "i32[N]"},
    dims={"N": (1, 4096)},
    requires=["0.001 <= x <= 1000"],
)
def binade(x):
    return x.log2().ceil().int()


@tfe.implements("tests/bits_and_ptx@1.0:binade", grid=("N",))
@triton.jit
def rounded_up(X, Y):
    bits = tl.load(X + tl.program_id(0)).to(tl.int32, bitcast=True)
    up = ((bits & 0x7FFFFF) != 0).to(tl.int32)
    tl.store(Y + tl.program_id(0), (bits >> 23) - 127 + up)


@spec.node("size", inputs={"x": "fp32[N]"}, outputs={"y": "fp32[N]"}, dims={"N": (1, 4096)})
def size(x):
    return x.abs()


@tfe.implements("tests/bits_and_ptx@1.0:size", grid=("N",))
@triton.jit
def sign_cleared(X, Y):
    bits = tl.load(X + tl.program_id(0)).to(tl.int32, bitcast=True)
    tl.store(Y + tl.program_id(0), (bits & 0x7FFFFFFF).to(tl.float32, bitcast=True))


@spec.node(
    "product",
    inputs={"a": "u8[16, 16]", "s": "u8[16, 1]", "b": "bf16[32, 16]"},
    outputs={"y": "fp32[16, 16]"},
    dims={},
    requires=["120 <= s <= 130"],
)
def product(a, s, b):
    sizes = [0, 0.5, 1, 1.5, 2, 3, 4, 6]
    codes = torch.stack([a & 15, a >> 4], -1).flatten(1).long()
    wide = torch.tensor(sizes + [-size for size in sizes])[codes]
    return (wide * torch.exp2(s.float() - 127)) @ b.float()


@tfe.implements("tests/bits_and_ptx@1.0:product", grid=(1,))
@triton.jit
def fp4_dot(A, S, B, Y):
    i, k = tl.arange(0, 16), tl.arange(0, 32)
    a = tl.load(A + i[:, None] * 16 + i[None, :])
    b = tl.load(B + k[:, None] * 16 + i[None, :])
    y = tl.dot_scaled(a, tl.load(S + i[:, None]), "e2m1", b, None, "bf16")
    tl.store(Y + i[:, None] * 16 + i[None, :], y)


@spec.node("copy", inputs={"x": "fp32[N]"}, outputs={"y": "fp32[N]"}, dims={"N": (1, 4096)})
def copy(x):
    return x.clone()


@tfe.implements("tests/bits_and_ptx@1.0:copy", grid=("N",))
@triton.jit
def by_address(X, Y):
    address = X.to(tl.int64) + tl.program_id(0) * 4
    tl.store(Y + tl.program_id(0), tl.load(address.to(tl.pointer_type(tl.float32))))
