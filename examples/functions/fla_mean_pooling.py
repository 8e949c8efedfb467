# expect: PROVED
# why: the mean of each whole chunk of 64 tokens, for each pair of tuned blocks
# needs: fla-core==0.6.2
import theformalera as tfe


def pooled(x, chunk):
    return x.unflatten(1, (-1, chunk)).mean(2)


tfe.matches(
    pooled,
    inputs={"x": "bf16[B, 64 * N, 4, 128]", "chunk": tfe.literal(64)},
    dims={"B": (1, 16), "N": (1, 1024)},
    grad=["x"],
)(tfe.function("fla.ops.utils.pooling:MeanPoolingFunction.apply"))
