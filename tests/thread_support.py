"""Kernels that update a row in place, for the tests of the order of threads."""

import textwrap

from launch_support import load

from theformalera.core.prove import prove
from theformalera.core.torch.trace import Traced
from theformalera.guess import GUESSES
from theformalera.results import Settings

NO_SPEC = Traced({}, frozenset())
SOURCE = """
declare("row", inputs={{"x": "fp32[M, 8192]", "w": "fp32[8192]"}}, outputs={{"y": "fp32[M, 8192]"}},
        dims={{"M": (1, 8)}})

{before}

@tfe.implements("t@1:row", grid=("M",), bind={{
    "X": "x -> y", "H": tfe.scratch("fp16[M, 8192]"), "T": tfe.free(2, 4), **{options}}})
{above}
@triton.jit
def k(X, W, H, T):
    row, c = tl.program_id(0), tl.arange(0, {size})
    X, H = X + row * 8192, H + row * 8192
    Y = X + 4096
{body}

{after}
"""


def kernel(body, size=1024, above="", before="", after="", **options):
    """`X` and `Y` are the halves of a row, `W` is an input and `H` is fp16 scratch."""
    lines = textwrap.indent(textwrap.dedent(body).replace("; ", "\n"), "    ")
    parts = {"above": above, "before": before, "after": after}
    return load(SOURCE.format(body=lines, size=size, options=options, **parts))


def outcome(made):
    (variant,) = made.plan().variants
    return prove(variant, NO_SPEC, Settings(), GUESSES, values_too=False)
