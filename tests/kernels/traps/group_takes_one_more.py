# expect: FAILED
# why: the last lane reaches the next group, so the group's size does not cancel
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("traps/group_takes_one_more@1.0")


@spec.node(
    "group_norm",
    inputs={"x": "fp32[B, G * CG, L]"},
    outputs={"y": "fp32[B, G * CG, L]"},
    dims={"B": (1, 64), "G": (1, 32), "CG": (1, 16), "L": (1, 64)},
)
def group_norm(x, G):
    return F.group_norm(x, G, eps=1e-5)


@tfe.implements("traps/group_takes_one_more@1.0:group_norm", grid=("B * G",), bind={"n": "CG * L"})
@triton.jit
def group_norm_batch_and_group_fused(X, Y, n):
    i = tl.arange(0, 1024)
    x = tl.load(
        X + tl.program_id(0) * n + i,
        (i <= n) & (tl.program_id(0) * n + i < n * tl.num_programs(0)),
        0.0,
    )
    d = tl.where(i < n, x - tl.sum(x) / n, 0.0)
    tl.store(Y + tl.program_id(0) * n + i, d * tl.rsqrt(tl.sum(d * d) / n + 1e-5), i < n)
