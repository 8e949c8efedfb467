# expect: FAILED MISMATCH
# why: from row 40 on, the loop takes a second step
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("traps/two-steps@1.0")


@spec.node(
    "op",
    inputs={"pool": "fp32[P, 4, 16]", "x": "fp32[T, 4, 16]", "slots": "i32[T]"},
    outputs={"after": "fp32[P, 4, 16]"},
    dims={"T": (1, 64), "P": (1, 256)},
    requires=["0 <= slots < P"],
)
def op(pool, x, slots):
    h = pool[slots]
    return pool.index_put((slots,), h + x * (h * x).sum(-1, keepdim=True))


@tfe.implements(
    "traps/two-steps@1.0:op",
    grid=("4 * T",),
    bind={"pool": "pool -> after", "cu": tfe.derived("i32[T + 1]", lambda T: torch.arange(T + 1))},
    assume=["distinct(slots)"],
)
@triton.jit
def kernel(pool, x, slots, cu):
    row, head, i = tl.program_id(0) // 4, tl.program_id(0) % 4, tl.arange(0, 16)
    h = tl.load(pool + (tl.load(slots + row) * 4 + head) * 16 + i)
    for _ in range(tl.load(cu + row + 1) - tl.load(cu + row) + row // 40):
        v = tl.load(x + (row * 4 + head) * 16 + i)
        h += v * tl.sum(h * v)
    tl.store(pool + (tl.load(slots + row) * 4 + head) * 16 + i, h)
