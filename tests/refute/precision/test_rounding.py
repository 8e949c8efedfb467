"""The replay in a kernel's own types gives what a GPU gave, bit for bit unless it approximates."""

import json

import numpy as np
import pytest
import rounding_cases as cases

from theformalera.annotation import RECORDED
from theformalera.claims.annotated.resolve import resolve
from theformalera.refute.precision.replay import TypedReplay
from theformalera.refute.replay import Effort
from theformalera.refute.state.world import Scenario, World
from theformalera.refute.tiles import UNSURE, Budget

ON_GPU = json.loads(cases.TABLE.read_text())


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    start = len(RECORDED)
    module = cases.load(tmp_path_factory.mktemp("rounding"))
    return RECORDED[start:], module.spec.nodes


@pytest.mark.parametrize("n", range(len(cases.CASES)), ids=[case.code for case in cases.CASES])
def test_it_rounds_as_the_gpu_did(n, kernels):
    case, (annotations, nodes) = cases.CASES[n], kernels
    variant = resolve(annotations[n], nodes[case.bits > 0]).variants[0]
    tables = dict(zip("abn", (x.tolist() for x in cases.inputs()), strict=True))
    world = World(variant, Scenario({}, tables=tables))
    memory = TypedReplay(world, False, Effort(), Budget(10**6)).run().memory
    found = memory.logical(variant.tensors["y"], (np.arange(cases.LANES),)).values
    sure = np.ones(cases.LANES, bool) if found.taint is None else found.taint < UNSURE
    theirs = np.array(ON_GPU[case.code].split(), np.int64 if case.bits else np.float32)
    ours = found.data.astype(theirs.dtype)
    if case.bits:
        alike = (ours ^ theirs) << (64 - case.bits) == 0
    else:
        # The bits of floats of one sign count their ulps.
        apart = abs(ours.view(np.int32).astype(int) - theirs.view(np.int32))
        ends = ((ours == 0) == (theirs == 0)) & (np.isinf(ours) == np.isinf(theirs))
        alike = (apart <= case.ulps) & ends | np.isnan(ours) & np.isnan(theirs)
        # A library function that flushes a subnormal may drop its sign too.
        tiny = abs(cases.inputs()[0].view(np.float32)) < 2.0**-126
        alike |= tiny & (cases.inputs()[0] << 1 != 0) & (ours == theirs) & (case.ulps > 0)
    assert sure.sum() >= cases.LANES // 2
    assert [(i, ours[i], theirs[i]) for i in np.flatnonzero(sure & ~alike)] == []
