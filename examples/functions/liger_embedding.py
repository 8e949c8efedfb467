# expect: PROVED
# why: both passes are right below the 2^31 elements of output at which the forward kernel wraps
# needs: liger-kernel==0.8.7
import torch.nn.functional as F

import theformalera as tfe


def embedding(table, ids):
    return F.embedding(ids, table)


tfe.matches(
    embedding,
    inputs={"table": "fp32[V, 5120]", "ids": "i64[T]"},
    dims={"V": (1, 262144), "T": (1, 262144)},
    requires=["0 <= ids < V"],
    grad=["table"],
)(tfe.function("liger_kernel.ops.experimental.embedding:LigerEmbeddingFunction.apply"))
