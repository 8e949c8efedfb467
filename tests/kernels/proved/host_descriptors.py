# expect: PROVED
# why: descriptors that are made on the host pad their tiles with zeros, and clip their stores
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import theformalera as tfe

spec = tfe.Spec("proved/host-descriptors@1.0")
GIVEN = {
    "inputs": {"a": "fp16[M, K]", "b": "fp16[N, K]"},
    "dims": {"M": (1, 4096), "N": (8, 4096), "K": (8, 4096)},
    "requires": ["N % 8 == 0", "K % 8 == 0"],
}


@spec.node("linear", outputs={"c": "fp16[M, N]"}, **GIVEN)
def linear(a, b):
    return a @ b.T


def set_blocks(given):
    given["A"].block_shape = [given["BM"], 32]
    given["C"].block_shape = [given["BM"], 64]


@tfe.implements(
    "proved/host-descriptors@1.0:linear",
    grid=("cdiv(M, BM)", "cdiv(N, 64)"),
    bind={
        "A": tfe.descriptor("a", ["BM", 32]),
        "B": tfe.descriptor("b", [64, 32]),
        "C": tfe.descriptor("c", ["BM", 64]),
    },
)
@triton.autotune([triton.Config({"BM": n}, pre_hook=set_blocks) for n in (32, 64)], key=[])
@triton.jit
def tiles(A, B, C, BM: tl.constexpr, DEPTH: tl.constexpr = 32):
    row, column = tl.program_id(0) * BM, tl.program_id(1) * B.block_shape[0]
    acc = tl.zeros([BM, 64], tl.float32)
    for k in range(0, A.shape[1], DEPTH):
        acc += tl.dot(A.load([row, k]), B.load([column, k]).T)
    C.store([row, column], acc.to(C.dtype))


@tfe.matches(lambda a, b: a @ b.T, **GIVEN, assume=["stride(a, 1) == 1", "stride(a, 0) % 8 == 0"])
def launcher(a, b):
    b = b.contiguous()
    c = torch.empty(a.shape[0], b.shape[0], dtype=a.dtype, device=a.device)
    tiles[lambda meta: (triton.cdiv(c.shape[0], meta["BM"]), triton.cdiv(c.shape[1], 64))](
        TensorDescriptor.from_tensor(a, [1, 1]),
        TensorDescriptor(b, [*b.shape], [b.shape[1], 1], [64, 32]),
        TensorDescriptor.from_tensor(c, [1, 1]),
    )
    return c
