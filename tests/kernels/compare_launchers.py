"""Run every launcher in kernels/ at the model's widths, and print its error against its spec.

    python tests/kernels/compare_launchers.py                       # bf16, on a GPU
    TRITON_INTERPRET=1 python tests/kernels/compare_launchers.py    # fp32, on the CPU

The error is the largest difference over the largest expected value. Exits 1 if one is too large.
"""

import json
import os
import sys
from itertools import accumulate
from pathlib import Path

import torch
from torch.nn.utils.rnn import pad_sequence

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

import theformalera as tfe  # noqa: E402
from kernels import cache, conv, decode, delta, embed, matmul, norm, pointwise, prefill, rope  # noqa: E402
from kernels.common import LAYER, PAD_SLOT, PAGE_SIZE  # noqa: E402
from specs import serving  # noqa: E402

ON_CPU = os.environ.get("TRITON_INTERPRET") == "1"
DTYPE, TOLERANCE = (torch.float32, 1e-4) if ON_CPU else (torch.bfloat16, 1e-2)
T, H, HEADS, KV_HEADS, D, C = (3 if ON_CPU else 333), 5120, 24, 4, 256, 10240


def random(*shape, dtype=DTYPE):
    return torch.randn(shape, dtype=dtype)


def ints(values):
    return torch.tensor(values, dtype=torch.int32)


def spec(name, *inputs):
    return tfe.node(LAYER + name)(
        *(x.double() if x.is_floating_point() else x.long() for x in inputs)
    )


def starts(lengths):
    return ints([0, *accumulate(lengths)])


def padded(x, lengths):
    return pad_sequence(x.split(lengths), batch_first=True)


def packed(x, lengths):
    return torch.cat([row[:length] for row, length in zip(x, lengths, strict=True)])


class Paged:
    """Keys and values of sequences, and a cache of shuffled pages that is NaN elsewhere."""

    def __init__(self, lengths):
        self.lengths, self.seq_lens = lengths, ints(lengths)
        width = -(-max(lengths) // PAGE_SIZE)
        self.table = torch.randperm(len(lengths) * width).int().view(-1, width)
        self.k, self.v = random(sum(lengths), KV_HEADS, D), random(sum(lengths), KV_HEADS, D)
        shape = (2, self.table.numel(), PAGE_SIZE, KV_HEADS, D)
        self.caches = torch.full(shape, torch.nan, dtype=DTYPE).unbind()
        cache.kv_fill(self.k, self.v, *self.caches, starts(lengths), max(lengths), self.table)

    def dense(self):
        return padded(self.k, self.lengths), padded(self.v, self.lengths)

    def cached(self):
        return tuple(packed(c[self.table].flatten(1, 2), self.lengths) for c in self.caches)


def simple_nodes():
    x, h, w = random(T, H), random(T, H), random(H)
    q, k, gate = random(T, HEADS, D), random(T, KV_HEADS, D), random(T, HEADS, D)
    values = random(T, 48, 128)
    per_head = [random(48, dtype=torch.float32) for _ in range(2)]
    positions = torch.randint(0, 300, (3, T), dtype=torch.int32)
    for name, launcher, *inputs in [
        ("attn_residual", pointwise.residual_add, x, h),
        ("mlp.act", pointwise.silu_mul, random(T, 17408), random(T, 17408)),
        ("attn.gate", pointwise.attn_gate, q, random(T, HEADS, 2 * D)[:, :, D:]),
        ("attn.split_gate", lambda qg: pointwise.split_gate(qg, HEADS), random(T, HEADS * 2 * D)),
        ("input_norm", norm.rmsnorm, random(T, H + 16)[:, :H], w),
        ("attn.q_norm", norm.head_norm, gate, random(D)),
        ("attn.k_norm", norm.head_norm, k, random(D)),
        ("gdn.l2norm", norm.l2norm, random(T, C)[:, 2048:4096].unflatten(1, (16, 128))),
        ("gdn.out_norm", norm.gated_norm, values, random(T, 48, 128), random(128)),
        ("gdn.gates", delta.gates, 15 * random(T, 48), random(T, 48), *per_head),
        ("attn.rope_table", rope.rope_table, positions, torch.rand(32)),
        ("attn.rope", rope.rope_, q, k, torch.rand(T, 32), torch.rand(T, 32)),
    ]:
        expected = spec(name, *inputs)
        yield name, launcher(*inputs), expected
    yield "add_norm", norm.add_norm(x, h, w), serving.add_norm(x.double(), h.double(), w.double())
    table = torch.empty(9 if ON_CPU else 248320, H, dtype=DTYPE)
    ids = ints([len(table) - 1, 0, 7])
    table[ids] = random(3, H)
    yield "embed", embed.embed(ids, table), table[ids]


def projections():
    """Every autotune config, at a T that leaves the last group of row tiles short."""
    K = 5120
    for kernel in (matmul.matmul_kernel, matmul.fp8_matmul_kernel):
        for config in list(kernel.configs):
            kernel.configs = [config]
            rows = config.kwargs["BLOCK_M"]
            x = random(rows + 3 if ON_CPU else 9 * rows + 3, K)
            w = random(48 if ON_CPU else 1024, K)
            if kernel is matmul.matmul_kernel:
                yield f"matmul, {rows} rows", matmul.matmul(x, w), x.double() @ w.double().T
                continue
            w, scales = w.to(torch.float8_e4m3fn), torch.rand(-(-len(w) // 128), K // 128)
            full = scales.repeat_interleave(128, 0).repeat_interleave(128, 1)[: len(w)]
            expected = x.double() @ (w.double() * full).T
            yield f"fp8_matmul, {rows} rows", matmul.fp8_matmul(x, w, scales), expected


def attention():
    lengths = [131, 1] if ON_CPU else [1500, 1, 128, 77]
    kv = Paged(lengths)
    yield "kv_fill", kv.cached(), (kv.k, kv.v)
    q = random(sum(lengths), HEADS, D)
    expected = spec("attn.prefill", padded(q, lengths), *kv.dense(), kv.seq_lens)
    actual = prefill.prefill_attention(q, kv.k, kv.v, starts(lengths), max(lengths))
    yield "attn.prefill", actual, packed(expected, lengths)
    chunks = [-(-length // 3) for length in lengths]
    q = random(sum(chunks), HEADS, D)
    expected = spec("attn.extend", padded(q, chunks), *kv.dense(), ints(chunks), kv.seq_lens)
    actual = prefill.extend_attention(
        q, *kv.caches, starts(chunks), max(chunks), kv.table, kv.seq_lens
    )
    yield "attn.extend", actual, packed(expected, chunks)
    q = random(len(lengths), HEADS, D)
    expected = spec("attn.core", q, *kv.dense(), kv.seq_lens)
    for launcher in (decode.decode_attention, decode.split_decode_attention):
        yield launcher.__name__, launcher(q, *kv.caches, kv.table, kv.seq_lens), expected
    new = random(2, len(lengths), KV_HEADS, D).unbind()
    expected = spec("attn.kv_write", *new, *kv.dense(), kv.seq_lens)
    cache.kv_write(*new, *kv.caches, kv.table, kv.seq_lens)
    yield "attn.kv_write", kv.cached(), tuple(packed(x, lengths) for x in expected)


def convolution():
    lengths = [18, 2] if ON_CPU else [300, 2]
    x, w, pool, slots = random(sum(lengths), C), random(C, 4), random(4, 3, C), ints([3, 1])
    expected = spec("gdn.conv", padded(x, lengths), w, ints(lengths))
    yield "gdn.conv", conv.conv(x, w, starts(lengths), max(lengths)), packed(expected, lengths)
    conv.conv_tail(x, pool, slots, starts(lengths))
    expected = serving.conv_tail(padded(x, lengths), ints(lengths), len(lengths), 4)
    yield "conv_tail", pool[slots].mT, expected
    x, after = random(3, C), pool.double().clone()
    y, state = spec("gdn.conv_step", x[:2], pool[slots].mT, w)
    after[slots] = state.mT
    yield (
        "gdn.conv_step",
        (conv.conv_step(x, w, pool, ints([3, 1, PAD_SLOT]))[:2], pool),
        (y, after),
    )


def delta_rule():
    lengths = [66] if ON_CPU else [200, 1]
    tokens, slots = sum(lengths), ints([2, 0][: len(lengths)])
    q, k = (random(tokens, 16, 128) / 11 for _ in range(2))
    v = random(tokens, C)[:, 4096:].unflatten(1, (48, 128))
    inputs = (q, k, v, -torch.rand(tokens, 48), torch.rand(tokens, 48))
    pool = torch.randn(3, 48, 128, 128)
    after = pool.double()
    rows = (padded(x, lengths) for x in inputs)
    o, after[slots] = spec("gdn.prefill", *rows, pool[slots], ints(lengths))
    actual = delta.delta_prefill(*inputs, pool, slots, starts(lengths))
    yield "gdn.prefill", (actual, pool), (packed(o, lengths), after)
    o, after[1:2] = spec("gdn.core", *(x[:1] for x in inputs), pool[1:2])
    actual = delta.delta_step(*(x[:2] for x in inputs), pool, ints([1, PAD_SLOT]))
    yield "gdn.core", (actual[:1], pool), (o, after)


def error(actual, expected):
    if isinstance(actual, tuple):
        return torch.tensor([error(*p) for p in zip(actual, expected, strict=True)]).max().item()
    return ((actual.double() - expected).abs().max() / expected.abs().max()).item()


def main():
    torch.set_default_device("cpu" if ON_CPU else "cuda")
    torch.manual_seed(0)
    groups = (simple_nodes, projections, attention, convolution, delta_rule)
    errors = {name: error(*pair) for group in groups for name, *pair in group()}
    print(json.dumps(errors, indent=1))
    return 0 if all(value < TOLERANCE for value in errors.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
