# expect: FAILED UNWRITTEN
# why: the tiles of earlier products are not counted, so the first tiles of the next are skipped
# witness: M=1 K=1 N=1 P=1 L=1 Q=1
import torch
import triton
import triton.language as tl

import theformalera as tfe


@triton.jit
def grouped_kernel(
    Lefts, Rights, Results, Shapes, count, PROGRAMS: tl.constexpr, BLOCK: tl.constexpr
):
    turn = tl.program_id(0)
    done = 0
    for group in range(count):
        M = tl.load(Shapes + group * 3)
        N = tl.load(Shapes + group * 3 + 1)
        K = tl.load(Shapes + group * 3 + 2)
        across = tl.cdiv(N, BLOCK)
        tiles = tl.cdiv(M, BLOCK) * across
        while turn >= done and turn < done + tiles:
            A = tl.load(Lefts + group).to(tl.pointer_type(tl.float32))
            B = tl.load(Rights + group).to(tl.pointer_type(tl.float32))
            C = tl.load(Results + group).to(tl.pointer_type(tl.float32))
            m = (turn - done) // across * BLOCK + tl.arange(0, BLOCK)[:, None]
            n = (turn - done) % across * BLOCK + tl.arange(0, BLOCK)[None, :]
            total = tl.zeros((BLOCK, BLOCK), tl.float32)
            for first in range(0, K, BLOCK):
                k = first + tl.arange(0, BLOCK)
                a = tl.load(A + m * K + k[None, :], (m < M) & (k[None, :] < K), 0.0)
                b = tl.load(B + k[:, None] * N + n, (k[:, None] < K) & (n < N), 0.0)
                total += tl.dot(a, b, input_precision="ieee")
            tl.store(C + m * N + n, total, (m < M) & (n < N))
            turn += PROGRAMS


@tfe.matches(
    lambda a, b, c, d: (a @ b, c @ d),
    inputs={"a": "fp32[M, K]", "b": "fp32[K, N]", "c": "fp32[P, L]", "d": "fp32[L, Q]"},
    dims=dict.fromkeys("MKNPLQ", (1, 4096)),
    assume=["contiguous(a)", "contiguous(b)", "contiguous(c)", "contiguous(d)"],
)
def grouped(a, b, c, d):
    lefts, rights = (a, c), (b, d)
    results = [x.new_empty(x.shape[0], y.shape[1]) for x, y in zip(lefts, rights, strict=True)]
    tables = [
        torch.tensor([x.data_ptr() for x in side], device=a.device)
        for side in (lefts, rights, results)
    ]
    shapes = [
        n for x, y in zip(lefts, rights, strict=True) for n in (x.shape[0], y.shape[1], x.shape[1])
    ]
    shapes = torch.tensor(shapes, dtype=torch.int32, device=a.device)
    grouped_kernel[(8,)](*tables, shapes, len(lefts), PROGRAMS=8, BLOCK=16)
    return tuple(results)
