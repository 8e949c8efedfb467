"""Straight-line kernels as a generator writes them, each with a twin that is wrong in one line."""

import pytest
from launch_support import load

from theformalera.results import Settings
from theformalera.run.decision import verify

SOURCE = """
own = tfe.Spec("long@1")
given = {{"inputs": {{"x": "fp32[{rows}, N]"}}, "dims": {{"N": (1, 4096)}}}}
own.node("f", outputs={{"y": "fp32[{shape}]"}}, **given)(lambda x: {reference})

@tfe.implements("long@1:f", grid=("cdiv(N, 128)",))
@triton.jit
def k(X, Y, N):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    x = tl.load(X + i, i < N)
    v = x
    {body}
"""
STORE = "tl.store(Y + i, v, i < N)"
ROW = "tl.load(X + {0} * N + i, i < N)".format
KERNELS = {
    "chain": (1, "N", "2001 * x[0]", [*["v = v + x"] * 2000, STORE]),
    "unrolled sum": (60, "N", "x.sum(0)", [*(f"v = v + {ROW(n)}" for n in range(1, 60)), STORE]),
    "many stores": (
        40,
        "40, N",
        "x[0] + x",
        [f"tl.store(Y + {n} * N + i, v + {ROW(n)}, i < N)" for n in range(40)],
    ),
}


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(("sign", "reason"), [("+", None), ("-", "MISMATCH")])
def test_verdicts(name, sign, reason):
    rows, shape, reference, lines = KERNELS[name]
    lines = [*lines[:30], lines[30].replace("v +", f"v {sign}"), *lines[31:]]
    found = load(
        SOURCE.format(rows=rows, shape=shape, reference=reference, body="\n    ".join(lines))
    )
    annotation = found.annotations[0]
    result = verify(annotation, annotation.target, found.module.own.nodes[0], Settings())
    assert (result.reason and result.reason.value) == reason
