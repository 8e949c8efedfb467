# expect: PROVED
# why: the batch mean of the total variation distance, whose gradient is 0 where the two are equal
# needs: liger-kernel==0.8.7
import theformalera as tfe


def distance(p, q):
    return (p - q).abs().sum() / (2 * p.shape[0])


tfe.matches(
    distance,
    inputs={"p": "fp32[T, 128256]", "q": "fp32[T, 128256]"},
    dims={"T": (1, 8192)},
    grad=["p"],
)(tfe.function("liger_kernel.ops.tvd:LigerTVDLossFunction.apply"))
