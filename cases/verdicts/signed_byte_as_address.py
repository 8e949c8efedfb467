# expect: PROVED
# why: the low byte, read as signed, picks an entry of a table centred on 128
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/signed_byte_as_address@1.0")


@spec.node(
    "ref",
    inputs={"w": "i32[N]", "table": "fp32[256]"},
    outputs={"y": "fp32[N]"},
    dims={"N": (1, 2**20)},
)
def ref(w, table):
    return table[w.to(torch.int8).long() + 128]


@tfe.implements("sound/signed_byte_as_address@1.0:ref", grid=("cdiv(N, 256)",))
@triton.jit
def kernel(W, Table, Y, N):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    code = tl.load(W + i, i < N, 0).to(tl.int8).to(tl.int32)
    tl.store(Y + i, tl.load(Table + code + 128), i < N)
