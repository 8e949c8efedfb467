# expect: PROVED
# why: the atomics add into fp32
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "ops@1.0:total",
    grid=("cdiv(N, 256)",),
    assume=["zeros(Out)"],
    dtypes={"X": "fp16", "Out": "fp32"},
)
@triton.jit
def kernel(X, Out, N):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.atomic_add(
        Out,
        tl.sum(tl.load(X + i, i < N, 0.0).to(tl.float32)).to(Out.dtype.element_ty),
        sem="relaxed",
        scope="gpu",
    )
