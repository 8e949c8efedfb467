# expect: PROVED
# why: Welford's update by blocks, with the block's size as an integer
# imprecise: block_with_its_size: the first block is centred on 0, so its products cancel
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/block_with_its_size@1.0")


@spec.node(
    "moments",
    inputs={"x": "fp32[M, N]"},
    outputs={"mean": "fp32[M]", "var": "fp32[M]"},
    dims={"M": (1, 4096), "N": (1, 2**16)},
)
def moments(x):
    return x.mean(-1), x.var(-1, correction=0)


@tfe.implements("tests/block_with_its_size@1.0:moments", grid=("M",), bind={"BLOCK": 128})
@triton.jit
def block_with_its_size(X, Mean, Var, N, BLOCK: tl.constexpr):
    mean = 0.0
    m2 = 0.0
    for start in range(0, N, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(X + tl.program_id(0) * N + cols, mask=cols < N, other=0.0)
        n = tl.minimum(N - start, BLOCK).to(tl.float32)
        new = mean + (tl.sum(x) - n * mean) / (start + n)
        m2 += tl.sum(tl.where(cols < N, (x - mean) * (x - new), 0.0))
        mean = new
    tl.store(Mean + tl.program_id(0), mean)
    tl.store(Var + tl.program_id(0), m2 / N)
