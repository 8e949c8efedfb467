# expect: FAILED MISMATCH
# why: the pruner returns a config of its own, whose tile is shorter than the row
import triton
import triton.language as tl

import theformalera as tfe


def prune(configs, args, **kwargs):
    return [triton.Config({"BLOCK": 1 << (args["N"].bit_length() - 1)})]


@tfe.implements("ops@1.0:sum", grid=("M",), domain={"N": (1, 1024)})
@triton.autotune(
    [triton.Config({"BLOCK": b}) for b in (1024, 2048)],
    key=["N"],
    prune_configs_by={"early_config_prune": prune},
)
@triton.jit
def kernel(X, Out, N, BLOCK: tl.constexpr):
    row, c = tl.program_id(0), tl.arange(0, BLOCK)
    tl.store(Out + row, tl.sum(tl.load(X + row * N + c, c < N, 0.0)))
