# expect: FAILED OUT_OF_BOUNDS
# why: the label's logit is loaded before the ignore test, at offset -100
# witness: M=1 V=3 fill.labels=-100
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/cross-entropy-9162@1.0")


@spec.node(
    "cross_entropy",
    inputs={"logits": "bf16[M, V]", "labels": "i64[M]"},
    outputs={"loss": "fp32[M]"},
    dims={"M": (1, 65536), "V": (1, 262144)},
    constants={"ignore_index": -100},
    requires=["labels == -100 or 0 <= labels < V"],
)
def cross_entropy(logits, labels, ignore_index):
    picked = logits.gather(1, labels.clamp(min=0)[:, None])[:, 0]
    return (logits.logsumexp(-1) - picked).masked_fill(labels == ignore_index, 0.0)


@tfe.implements("ops/cross-entropy-9162@1.0:cross_entropy", grid=("M",), bind={"BLOCK": 4096})
@triton.jit
def cross_entropy_kernel(Logits, Labels, Loss, stride_logits, V, ignore_index, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    Logits += row * stride_logits
    label = tl.load(Labels + row)
    picked = tl.load(Logits + label).to(tl.float32)
    if label == ignore_index:
        tl.store(Loss + row, 0.0)
        return
    m = float("-inf")
    total = 0.0
    for start in range(0, V, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(Logits + cols, mask=cols < V, other=float("-inf")).to(tl.float32)
        m_new = tl.maximum(m, tl.max(x, axis=0))
        total = total * tl.exp(m - m_new) + tl.sum(tl.exp(x - m_new), axis=0)
        m = m_new
    tl.store(Loss + row, m + tl.log(total) - picked)
