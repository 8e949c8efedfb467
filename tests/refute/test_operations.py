"""Each IR operation means the same to Triton's interpreter, to the replay and to the prover."""

import os
import re
import subprocess
import sys
from functools import cache

import numpy as np
import operation_cases as cases
import pytest

from theformalera.core.execute.effects import Execution
from theformalera.core.execute.machine import HANDLERS, Conventions
from theformalera.core.terms.core import var
from theformalera.core.terms.evaluate import evaluate, evaluate_value
from theformalera.core.terms.literals import Literals
from theformalera.core.triton.compiler import compile_launch
from theformalera.core.triton.ir import walk
from theformalera.guess import GUESSES
from theformalera.refute.execute.machine import OPERATIONS
from theformalera.refute.tiles import SERIOUS, UNSURE
from theformalera.results import Settings

IDS = [case.name.replace("\n", " ") for case in cases.CASES]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("operations")


@pytest.fixture(scope="module")
def variant(folder):
    module = cases.load(folder)
    return cache(lambda n: cases.variant_of(module, n))


@pytest.fixture(scope="module")
def interpreted(folder, variant):
    environment = {**os.environ, "TRITON_INTERPRET": "1"}
    subprocess.run([sys.executable, cases.__file__, folder, "cpu"], env=environment, check=True)
    return np.load(folder / "outputs.npz")


@pytest.mark.parametrize("n", cases.comparable("cpu"), ids=IDS.__getitem__)
def test_the_replay_agrees_with_the_interpreter(n, variant, interpreted):
    case = cases.CASES[n]
    if cases.OLDER and str(n) not in interpreted:
        pytest.skip("this release's interpreter cannot run it")
    for seed, theirs in zip(cases.SEEDS, interpreted[str(n)], strict=True):
        sure, wrong = cases.disagreement(case, cases.replayed(variant(n), case, seed)[1], theirs)
        assert wrong is None
        assert sure > cases.LANES // 2


def symbolic(variant):
    """The output as the prover sees it, and what it must show for that to stand."""
    execution = Execution(
        variant, Conventions(Literals(frozenset(), []), Settings(), False), GUESSES
    )
    launch = variant.launches[0]
    memory = execution.launch(0, launch)[0].memory
    buffer = launch.arguments["Y"].buffer
    return memory.final(buffer, buffer.views[0])((var("at", 0, cases.LANES - 1),))


def compare_with_prover(variant, case):
    """The number of lanes in which the prover claims a value. Each must be the replay's."""
    value, claimed = symbolic(variant), 0
    # The last seed has the ends of each type. Where every lane wraps, the first has small values.
    for seed in cases.SEEDS[::-1]:
        if claimed:
            break
        world, ours = cases.replayed(variant, case, seed)
        scope = {
            "at": np.arange(cases.LANES),
            **{v.data: 0 for t in value for v in t.free if v.data != "at"},
        }
        bad = np.broadcast_to(evaluate(value.bad, scope, world.functions), ours.data.shape)
        real = ours.data.dtype == np.float64
        theirs = (evaluate_value if real else evaluate)(
            value if real else value.term, scope, world.functions
        )
        taint = np.zeros(cases.LANES, int) if ours.taint is None else ours.taint
        lanes = ~bad & (taint < UNSURE)
        theirs = np.broadcast_to(theirs, ours.data.shape)[lanes]
        if real:
            np.testing.assert_allclose(theirs, ours.data[lanes], 1e-7, 1e-9)
        else:
            # An atomic's ideal total is compared with the spec's, which must fit its type.
            theirs = theirs.astype(np.int32) if "atomic_add" in case.code else theirs
            assert theirs.tolist() == ours.data[lanes].tolist()
        assert (taint[lanes] < SERIOUS).all() or not real
        claimed += lanes.sum()
    return claimed


def is_symbolic(case):
    """Whether the prover gives the result a value, and the case adds to the others."""
    opaque = "bitcast|sort|rand|xor_sum|larger_size|atan2|while|atomic_(xchg|cas|and|x?or)"
    # A float's atomic maximum goes through its bits, and a store with an atomic is refused.
    mixed = "debug_barrier" + ("|atomic_m" if case.given == "fp32" else "")
    return case.given in ("i8", "i32", "u8", "bool", "fp32") and not re.search(
        f"{opaque}|{mixed}", case.code
    )


SYMBOLIC = [n for n, case in enumerate(cases.CASES) if is_symbolic(case)]


@pytest.mark.parametrize("n", SYMBOLIC, ids=IDS.__getitem__)
def test_the_prover_claims_only_what_the_replay_computes(n, variant):
    assert compare_with_prover(variant(n), cases.CASES[n]) > 0


def test_the_replay_runs_whatever_the_prover_does():
    assert {name for name in HANDLERS if "." in name} - OPERATIONS <= {"tt.elementwise_inline_asm"}


def test_the_cases_cover_the_arithmetic(variant):
    modules = (compile_launch(variant(n).launches[0]) for n in range(len(cases.CASES)))
    seen = {
        op.name for module in modules for body in module.functions.values() for op in walk(body)
    }
    wanted = {name for name in OPERATIONS if name.startswith(("arith.", "scf."))}
    # An older Triton negates by subtracting from zero.
    assert wanted - seen <= ({"arith.negf"} if cases.OLDER else set())
