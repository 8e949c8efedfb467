# expect: PROVED
# why: early_config_prune never lets a BLOCK below N run, and N is in the key
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("outside/prune-drop@1.0")


@spec.node(
    "row_sum",
    inputs={"x": "fp32[M, N]"},
    outputs={"y": "fp32[M]"},
    dims={"M": (1, 1024), "N": (1, 1024)},
)
def row_sum(x):
    return x.sum(1)


def large_enough(configs, named_args, **kwargs):
    return [c for c in configs if c.kwargs["BLOCK"] >= {**named_args, **kwargs}["N"]]


@tfe.implements("outside/prune-drop@1.0:row_sum", grid=("M",), assume=["contiguous(X)"])
@triton.autotune(
    [triton.Config({"BLOCK": b}) for b in (256, 1024)],
    key=["N"],
    prune_configs_by={"early_config_prune": large_enough},
)
@triton.jit
def kernel(X, Y, N, BLOCK: tl.constexpr):
    row, cols = tl.program_id(0), tl.arange(0, BLOCK)
    tl.store(Y + row, tl.sum(tl.load(X + row * N + cols, mask=cols < N, other=0.0)))
