"""Time `delta_prefill` against a kernel that goes token by token, on a GPU.

    python benchmarks/prefill.py

Errors are relative L2 distances from the recurrence in float64, for the outputs and the last
states. Keys and queries have unit length, as the model's do. `alike` keys share most of their
direction, which is the hard case for a chunk's inverse.
"""

import sys
from functools import partial
from itertools import accumulate
from pathlib import Path

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
import triton.testing

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from kernels.delta import advance, delta_prefill  # noqa: E402

K_HEADS, V_HEADS, D, COLUMNS = 16, 48, 128, 16
G, SCALE = V_HEADS // K_HEADS, D**-0.5
PROMPTS = {
    "1 of 32,768": ([32768], 0.0),
    "4 of 1,024": ([1024] * 4, 0.0),
    "4 of 1,024, keys alike": ([1024] * 4, 2.0),
    "256 of 1 to 256": (list(range(1, 257)), 0.0),
}


@triton.jit
def by_tokens_kernel(
    Q, K, V, Decay, Beta, O, Pool, cu_seqlens, stride_v, scale, v_heads: tl.constexpr,
    G: tl.constexpr, D: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    h, b = tl.program_id(1), tl.program_id(2).to(tl.int64)
    dv = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    tile = Pool + ((b * v_heads + h) * D + tl.arange(0, D)[:, None]) * D + dv[None, :]
    begin = tl.load(cu_seqlens + b).to(tl.int64)
    end = tl.load(cu_seqlens + b + 1).to(tl.int64)
    state = tl.load(tile)
    for t in tl.range(begin, end, num_stages=3):
        state = advance(state, t, h, dv, Q, K, V, Decay, Beta, O, stride_v, scale, v_heads, G, D, D)
    tl.store(tile, state)


def by_tokens(q, k, v, g, beta, pool, slots, cu_seqlens):
    o = torch.empty_like(v)
    by_tokens_kernel[(D // COLUMNS, V_HEADS, len(slots))](
        q, k, v, g, beta, o, pool, cu_seqlens, v.stride(0), SCALE, V_HEADS, G, D, COLUMNS,
        num_warps=1,
    )  # fmt: skip
    return o


def recurrence(inputs, states, lengths):
    """In float64. The lengths rise, so the prompts that are still running are the last ones."""
    q, k, v, g, beta = (x.double() for x in inputs)
    q, k, decay = q.repeat_interleave(G, 1), k.repeat_interleave(G, 1), g.exp()
    states, o = states.double(), torch.empty_like(v)
    starts = torch.tensor([0, *accumulate(lengths)][:-1])
    for n in range(lengths[-1]):
        done = sum(length <= n for length in lengths)
        t, state = starts[done:] + n, states[done:]
        state *= decay[t][..., None, None]
        key = k[t][..., None]
        state += key * (beta[t][..., None] * (v[t] - (state * key).sum(2)))[:, :, None]
        o[t] = SCALE * (state * q[t][..., None]).sum(2)
    return o, states


def random_inputs(tokens, likeness, dtype):
    q, k = torch.randn(2, tokens, K_HEADS, D)
    q, k = (F.normalize(x, dim=-1).to(dtype) for x in (q, k + likeness * torch.randn(K_HEADS, D)))
    g = -torch.rand(V_HEADS) * F.softplus(torch.randn(tokens, V_HEADS) - 2)
    beta = torch.randn(tokens, V_HEADS).sigmoid()
    return q, k, torch.randn(tokens, V_HEADS, D).to(dtype), g, beta


def measured(lengths, likeness, dtype=torch.bfloat16):
    """For each launcher: a call to time, and its errors."""
    inputs = random_inputs(sum(lengths), likeness, dtype)
    states = torch.randn(len(lengths), V_HEADS, D, D)
    tables = torch.arange(len(lengths)).int(), torch.tensor([0, *accumulate(lengths)]).int()
    expected = recurrence(inputs, states, lengths)
    for launcher in (by_tokens, delta_prefill):
        run = partial(launcher, *inputs, pool := states.clone(), *tables)
        pairs = zip((run(), pool), expected, strict=True)
        yield run, " / ".join(f"{(a.double() - b).norm() / b.norm():.2%}" for a, b in pairs)


def main():
    if not torch.cuda.is_available():
        raise SystemExit("this benchmark needs a GPU")
    torch.set_default_device("cuda")
    torch.manual_seed(0)
    print(
        f"{torch.cuda.get_device_name()}, torch {torch.__version__}, triton {triton.__version__}\n"
    )
    print("| Prompts | By tokens, ms | Its errors | By chunks, ms | Its errors | Times as fast |")
    print("|---|---|---|---|---|---|")
    for name, prompts in PROMPTS.items():
        (slow, before), (fast, after) = (
            (triton.testing.do_bench(run, return_mode="median"), errors)
            for run, errors in measured(*prompts)
        )
        row = name, f"{slow:.2f}", before, f"{fast:.2f}", after, f"{slow / fast:.1f}"
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
