# expect: PROVED
# why: the change of layout goes through shared memory, behind a barrier
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("threads/transposed_in_place@1.0")


@spec.node(
    "ref", inputs={"x": "fp32[M, 64, 64]"}, outputs={"y": "fp32[M, 64, 64]"}, dims={"M": (1, 4096)}
)
def ref(x):
    return x.transpose(1, 2)


@tfe.implements("threads/transposed_in_place@1.0:ref", grid=("M",), bind={"X": "x -> y"})
@triton.jit
def kernel(X):
    i = tl.arange(0, 64)
    p = X + tl.program_id(0) * 4096 + i[:, None] * 64 + i[None, :]
    tl.store(p, tl.trans(tl.load(p)))
