# expect: PROVED
# why: the weights are cast to bf16 for the second dot and log2(e) is folded into the scale, as in every flash attention
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("floats/flash-weights-in-bf16@1.0")


@spec.node(
    "attention",
    inputs={"q": "bf16[H, 16, 32]", "k": "bf16[H, S, 32]", "v": "bf16[H, S, 32]"},
    outputs={"o": "bf16[H, 16, 32]"},
    dims={"H": (1, 256), "S": (1, 16384)},
)
def attention(q, k, v):
    return (q @ k.transpose(1, 2) * 0.25).softmax(-1) @ v


@tfe.implements("floats/flash-weights-in-bf16@1.0:attention", grid=("H",))
@triton.jit
def kernel(Q, K, V, O, S):
    head, d = tl.program_id(0), tl.arange(0, 32)[None, :]
    mine = (head * 16 + tl.arange(0, 16)[:, None]) * 32 + d
    q = tl.load(Q + mine)
    top = tl.full([16], float("-inf"), tl.float32)
    mass = tl.zeros([16], tl.float32)
    acc = tl.zeros([16, 32], tl.float32)
    for start in range(0, S, 32):
        keys = start + tl.arange(0, 32)
        at = (head * S + keys[:, None]) * 32 + d
        k = tl.load(K + at, mask=keys[:, None] < S, other=0.0)
        v = tl.load(V + at, mask=keys[:, None] < S, other=0.0)
        s = tl.where(
            keys[None, :] < S, tl.dot(q, tl.trans(k)) * (0.25 * 1.4426950408889634), float("-inf")
        )
        higher = tl.maximum(top, tl.max(s, 1))
        fade = tl.exp2(top - higher)
        p = tl.exp2(s - higher[:, None])
        mass = mass * fade + tl.sum(p, 1)
        acc = acc * fade[:, None] + tl.dot(p.to(tl.bfloat16), v)
        top = higher
    tl.store(O + mine, (acc / mass[:, None]).to(tl.bfloat16))
