"""What the tests of `tfe.kernel` share."""

from theformalera.claims.library.definitions import jit_of

HEAD = "import triton\nimport triton.language as tl\n"
USES_N = "\n@triton.jit\ndef kernel(X):\n    tl.store(X, N)\n"
TUNED = """
@triton.autotune(configs=CONFIGS, key=[])
@triton.jit
def kernel(X, BLOCK: tl.constexpr):
    tl.store(X, BLOCK)
"""


def n_of(loaded):
    return jit_of(loaded.kernel).fn.__globals__["N"].value


def blocks(loaded):
    return [config.kwargs["BLOCK"] for config in loaded.kernel.configs]
