"""The search finds each kind of fault at its smallest shape, and nothing in sound kernels."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from refute_support import SAMPLES, claims, counterexample

from theformalera.claims.variant import trace
from theformalera.refute import search
from theformalera.refute.scenarios import admission, recipes
from theformalera.refute.scenarios.recipes import Recipe
from theformalera.refute.state.fills import Fill
from theformalera.refute.state.world import World
from theformalera.refute.tiles import Budget
from theformalera.refute.trial import Trials
from theformalera.results import Settings

FAULTY, SOUND = SAMPLES / "faulty.py", SAMPLES / "sound.py"
FAULTS = {
    "off_by_one": ("OUT_OF_BOUNDS", {"N": 1}, "reads X + 1, past its last element"),
    "stores_to_input": ("OUT_OF_BOUNDS", {"N": 1}, "x[0], which is an input"),
    "first_block_only": ("UNWRITTEN", {"N": 17}, "y[16] should be"),
    "saturates": ("MISMATCH", {"N": 1}, "but it is 448"),
    "slightly_off": ("MISMATCH", {"N": 1}, "y[0] should be"),
    "early_cut_off": ("MISMATCH", {"N": 1}, "y[0] should be"),
    "divides_by_input": ("UNDEFINED", {"N": 1}, "0 / 0 gives NaN"),
    "shifts_in_place": ("RACE", {"N": 17}, "program 0 reads y[16], which program 1 writes"),
    "lanes_collide": ("RACE", {"N": 1}, "two lanes of one store"),
    "false_hint": ("ASSERTION", {"N": 2}, "tl.assume is false"),
    "zero_divisor": ("OVERFLOW", {"N": 2}, "divided by zero"),
    "sums_garbage": ("UNDEFINED", {"M": 1, "N": 1}, 'masked_load = "zero"'),
    "maximises_garbage": ("UNDEFINED", {"M": 1, "N": 1}, "a masked load without `other`"),
    "finite_floor": ("MISMATCH", {"M": 1, "N": 1}, "but it is -1e+07"),
    "loses_updates": ("RACE", {"M": 1, "N": 2}, "an update is lost"),
    "never_ends": ("GRID", {"M": 1, "N": 3}, "never ends"),
    "ignores_a_stride": ("UNDEFINED", {"M": 2, "N": 16}, "padding, not an element of x"),
    "shares_pages": ("RACE", {"B": 2, "S": 1}, "table = [[0], [0]]"),
    "misses_a_last_block_of_one": ("MISMATCH", {"M": 1, "N": 1025}, "x[0, 1024] = 3"),
    "misses_the_edge_of_a_block": ("MISMATCH", {"M": 1, "N": 512}, "ids all 511"),
    "starts_a_window_late": ("MISMATCH", {"M": 1, "N": 555}, "y[0] should be"),
    "rounds_up_a_prefix": ("MISMATCH", {"B": 1, "S": 3, "Q": 3}, "q_lens = [3]"),
    "skips_a_part+adds_parts": ("UNDEFINED", {"M": 1, "N": 1}, "before anything has written it"),
}
FAR_FAULTS = {
    "wraps": ("OVERFLOW", {"M": 524289, "N": 4096}, "524288 * 4096 = 2147483648 wraps"),
    "wraps_late_in_a_loop": ("OVERFLOW", {"M": 524289, "N": 4096}, "524288 * 4096"),
    "rows_on_axis_1": ("GRID", {"M": 65536, "N": 16}, "axis 1 is 65536"),
}


@pytest.mark.parametrize("kernel", FAULTS | FAR_FAULTS)
def test_a_fault_is_found_at_its_line_and_smallest_shape(kernel):
    reason, dims, words = (FAULTS | FAR_FAULTS)[kernel]
    found = counterexample(FAULTY, kernel, leads=kernel in FAR_FAULTS)
    assert (found.reason, found.dims) == (reason, dims)
    assert words in found.message
    assert Path(found.file).read_text().splitlines()[found.line - 1].endswith("# here")


def test_the_corners_of_the_domain_are_tried_without_a_lead():
    found = counterexample(FAULTY, "wraps")
    assert (found.reason, found.dims["M"], found.program) == ("OVERFLOW", 524289, (524288,))


def test_an_element_is_unwritten_only_if_every_program_misses_it():
    world = world_of(FAULTY, "capped_grid", M=5001)
    trials = Trials(world.variant, trace(world.variant), Settings())

    def fault(row, census):
        focused = World(world.variant, replace(world.scenario, element=(row, 0)))
        finding = trials.run(focused, search.Effort(0, 0, census=census), Budget(10**7))
        return finding and (finding.fault.reason, finding.fault.index)

    assert fault(5000, census=10**6) == ("UNWRITTEN", (5000, 0))
    assert fault(5000, census=1000) is None
    # The last row is probed whatever the scenario names, and no row that is written is blamed.
    assert fault(17, census=10**6) == ("UNWRITTEN", (5000, 0))


def test_a_host_stage_is_run():
    found = counterexample(FAULTY, "skips_a_part")
    assert (found.reason, found.output, found.index) == ("MISMATCH", "y", (0,))
    assert found.actual == pytest.approx(found.expected / 2)


def test_masked_loads_may_be_taken_to_give_zero():
    assert counterexample(FAULTY, "sums_garbage", masked_load_zero=True) is None
    assert counterexample(FAULTY, "maximises_garbage", masked_load_zero=True).actual == 0


@pytest.mark.parametrize(("kernel", "seen"), [("first_block_only", True), ("wraps", False)])
def test_a_quick_search_tries_only_small_shapes(kernel, seen):
    variant = claims(FAULTY)[kernel][1]
    assert bool(search.find(variant, trace(variant), (), Settings(), quick=True)) is seen


def test_a_search_repeats_exactly():
    assert counterexample.__wrapped__(FAULTY, "saturates") == counterexample(FAULTY, "saturates")


@pytest.mark.parametrize("kernel", re.findall(r"jit\ndef (\w+)", SOUND.read_text())[2:])
def test_a_sound_kernel_is_not_refuted(kernel):
    assert counterexample(SOUND, kernel) is None


def world_of(path, kernel, **sizes):
    return recipes.build(claims(path)[kernel][1], Recipe(sizes), Budget(10**6))


def test_a_wrap_that_needs_padding_is_no_fault():
    world = world_of(SOUND, "wraps_only_when_padded", M=9)
    padded = World(world.variant, replace(world.scenario, values={"M": 9, "stride": 2**30}))
    assert admission.admitted(padded)
    trials = Trials(world.variant, trace(world.variant), Settings())
    assert trials.run(padded, search.Effort(), Budget(10**6)) is None


@pytest.mark.parametrize(
    ("path", "kernel", "change"),
    [
        (SOUND, "needs_what_is_assumed", {"values": {"N": 9}}),
        (SOUND, "finite_mask", {"values": {"N": 17}}),
        (SOUND, "needs_what_is_required", {"fills": {"x": Fill(-1, 0)}}),
        (SOUND, "needs_what_is_required", {"pins": {"x": {(0,): -1.0}}}),
        (FAULTY, "ignores_a_stride", {"values": {"M": 2, "stride_x": 15, "stride_y": 16}}),
        (FAULTY, "shares_pages", {"tables": {"seq_lens": [2], "table": [[0]]}}),
        (FAULTY, "shares_pages", {"tables": {"seq_lens": [1], "table": [[3]]}}),
    ],
)
def test_a_scenario_outside_the_claim_is_refused(path, kernel, change):
    world = world_of(path, kernel)
    assert admission.admitted(world)
    assert not admission.admitted(World(world.variant, replace(world.scenario, **change)))
