# expect: PROVED
# why: each hash wraps in the kernel just as it does in the spec
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("proved/hashes@1.0")
LOW, SIZE = 0xFFFFFFFF, {"N": (1, 2**24)}
FLAT = {"grid": ("cdiv(N, 512)",)}


@spec.node("murmur", inputs={"x": "i32[N]"}, outputs={"y": "i32[N]"}, dims=SIZE)
def murmur(x):
    h = x.long() & LOW
    h = ((h ^ (h >> 16)) * 0x85EBCA6B) & LOW
    h = (((h << 13) | (h >> 19)) * 5 + 0xE6546B64) & LOW
    h = ((h ^ (h >> 13) ^ 0x9E3779B9) * 0xC2B2AE35) & LOW
    return (h ^ (h >> 16)).int()


@tfe.implements("proved/hashes@1.0:murmur", **FLAT)
@triton.jit
def unsigned_words(X, Y, N):
    i = tl.program_id(0) * 512 + tl.arange(0, 512)
    h = tl.load(X + i, mask=i < N).to(tl.uint32)
    h = (h ^ (h >> 16)) * 0x85EBCA6B
    h = ((h << 13) | (h >> 19)) * 5 + 0xE6546B64
    h = (h ^ (h >> 13) ^ 0x9E3779B9) * 0xC2B2AE35
    tl.store(Y + i, h ^ (h >> 16), mask=i < N)


@spec.node("signed", inputs={"x": "i32[N]"}, outputs={"y": "i64[N]"}, dims=SIZE)
def signed(x):
    h = x * 1103515245 + 12345
    h = (h ^ (h >> 15)) * 668265261
    return (h ^ (h << 5) ^ (h >> 11)).long()


@tfe.implements("proved/hashes@1.0:signed", **FLAT)
@triton.jit
def signed_words(X, Y, N):
    i = tl.program_id(0) * 512 + tl.arange(0, 512)
    h = tl.load(X + i, mask=i < N, other=0) * 1103515245 + 12345
    h = (h ^ (h >> 15)) * 668265261
    tl.store(Y + i, h ^ (h << 5) ^ (h >> 11), mask=i < N)


@spec.node(
    "lookup",
    inputs={"ids": "i64[N]", "table": "fp32[V, 64]"},
    outputs={"y": "fp32[N, 64]"},
    dims={**SIZE, "V": (1, 2**20)},
)
def lookup(ids, table):
    h = ids * 6364136223846793005 + 1442695040888963407
    return table[((h >> 33) & 0x7FFFFFFF) % table.shape[0]]


@tfe.implements("proved/hashes@1.0:lookup", grid=("N",))
@triton.jit
def picks_a_row(Ids, Table, Y, V):
    h = tl.load(Ids + tl.program_id(0)).to(tl.uint64) * 6364136223846793005 + 1442695040888963407
    row, cols = (h >> 33).to(tl.int32) % V, tl.arange(0, 64)
    tl.store(Y + tl.program_id(0) * 64 + cols, tl.load(Table + row * 64 + cols))


@spec.node(
    "thinned",
    inputs={"x": "fp32[M, N]"},
    outputs={"y": "fp32[M]"},
    dims={"M": (1, 1024), "N": (1, 65536)},
)
def thinned(x):
    h = (torch.arange(x.numel()).view(x.shape) * 2654435761) & LOW
    return torch.where(((h ^ (h >> 15)) >> 8).float() / 2**24 > 0.1, x, 0.0).sum(1)


@tfe.implements("proved/hashes@1.0:thinned", grid=("M",))
@triton.jit
def inside_a_sum(X, Y, N):
    total = tl.zeros([256], tl.float32)
    for start in range(0, N, 256):
        cols = start + tl.arange(0, 256)
        h = (tl.program_id(0) * N + cols).to(tl.uint32) * 2654435761
        kept = ((h ^ (h >> 15)) >> 8).to(tl.float32) / 2**24 > 0.1
        x = tl.load(X + tl.program_id(0) * N + cols, mask=cols < N, other=0.0)
        total += tl.where(kept, x, 0.0)
    tl.store(Y + tl.program_id(0), tl.sum(total))


@spec.node("noisy", inputs={"x": "fp32[N]", "seed": "i64[1]"}, outputs={"y": "fp32[N]"}, dims=SIZE)
def noisy(x, seed):
    offsets = torch.arange(x.shape[0])
    kept = tfe.random.rand(seed, offsets) > 0.25
    return torch.where(kept, x, 0.0) + tfe.random.randn(7, offsets, n_rounds=7)


@tfe.implements("proved/hashes@1.0:noisy", **FLAT)
@triton.jit
def philox(X, Seed, Y, N):
    i = tl.program_id(0) * 512 + tl.arange(0, 512)
    kept = tl.rand(tl.load(Seed), i) > 0.25
    y = tl.load(X + i, mask=kept & (i < N), other=0.0) + tl.randn(7, i, n_rounds=7)
    tl.store(Y + i, y, mask=i < N)
