# expect: FAILED MISMATCH
# why: a maximum stands for a sum, and nonlinear Z3 can outlast its limit on the difference
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("traps/variance-of-maxima@1.0")


@spec.node(
    "moments",
    inputs={"x": "fp32[M, N]"},
    outputs={"mean": "fp32[M]", "var": "fp32[M]"},
    dims={"M": (1, 4096), "N": (1, 2**16)},
)
def moments(x):
    return x.mean(-1), x.var(-1, correction=0)


@tfe.implements("traps/variance-of-maxima@1.0:moments", grid=("M",), bind={"BLOCK": 128})
@triton.jit
def kernel(X, Mean, Var, N, BLOCK: tl.constexpr):
    mean = 0.0
    m2 = 0.0
    for start in range(0, N, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(X + tl.program_id(0) * N + cols, mask=cols < N, other=0.0)
        n = tl.minimum(N - start, BLOCK).to(tl.float32)
        new = mean + (tl.sum(x) - n * mean) / (start + n)
        m2 += tl.max(tl.where(cols < N, (x - mean) * (x - new), 0.0))
        mean = new
    tl.store(Mean + tl.program_id(0), mean)
    tl.store(Var + tl.program_id(0), m2 / N)
