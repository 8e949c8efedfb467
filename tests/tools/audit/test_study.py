"""What an audit infers from one call. A wrong guess here would be a false alarm."""

import functools
import importlib.util
import sys
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl

import theformalera as tfe
from theformalera.annotation import RECORDED
from theformalera.results import Reason, Settings
from theformalera.run.functions.decision import verify_function
from theformalera.tools.audit.model import Reach
from theformalera.tools.audit.shortcuts import shortcuts
from theformalera.tools.audit.study import Study
from theformalera.tools.calls.noting import Callers


def sample(name):
    file = Path(__file__).with_name("samples") / "shop" / f"{name}.py"
    spec = importlib.util.spec_from_file_location(f"shop_{name}", file)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


dense, tables = sample("dense"), sample("tables")
ones = torch.ones


def ints(*entries):
    return torch.tensor(entries, dtype=torch.int32)


def noted(function, *args, **keywords):
    callers, found = Callers(), []

    def launch(*_, **__):
        found.extend(callers.of(sys._getframe()))

    with pytest.MonkeyPatch.context() as patch, callers.aside():
        patch.setattr(triton.JITFunction, "run", launch)
        callers.start()
        function(*args, **keywords)
    return found[0]


def studied(function, *args, wrappers=()):
    return Study(noted(function, *args), [], wrappers)


def decided(function, options):
    tfe.safe(**options)(function)
    return verify_function(RECORDED.pop(), None, Settings()).result


def widest(function, *args):
    study = studied(function, *args)
    options = study.options(Reach.ANY) or study.options(Reach.LONGER)
    result = decided(function, options)
    assert result.reason is None, result.message
    return options


def test_scales_follow_the_width_that_they_are_for():
    options = widest(dense.dequantise, ones(4, 256, dtype=torch.int8), ones(4, 8))
    assert (options["inputs"]["scales"], options["requires"]) == (
        "fp32[M, n // 32]",
        ["n % 32 == 0"],
    )


def test_equal_sizes_are_parted_where_nothing_ties_them():
    inputs = widest(dense.scale, ones(8, 8), ones(8))["inputs"]
    assert inputs == {"x": "fp32[M, n]", "w": "fp32[n]"}


def test_slots_are_distinct_and_inside_their_pool():
    options = studied(tables.keep, ones(3, 8), ones(20, 8), ints(4, 1, 7)).options(Reach.LONGER)
    assert options["requires"] == ["0 <= slots < N"] and "distinct(slots)" in options["assume"]
    assert options["inputs"]["pool"] == "fp32[N, D]" and options["dims"]["D"] == (8, 8)


def test_lengths_stay_within_their_block_table():
    table = ints((1, 2, 3), (4, 5, 6))
    options = widest(tables.last, ones(20, 16), table, ints(5, 33))
    assert options["requires"] == ["0 <= table < M", "1 <= lengths <= width * PAGE"]


def test_offsets_make_a_tensor_ragged():
    study = studied(tables.number, ones(12, 8), ints(0, 2, 7, 12), 5)
    options = study.options(Reach.LONGER)
    assert set(options["layout"]) == {"x", "result"}
    assert decided(tables.number, options).reason is None


def test_no_condition_excuses_a_call_that_breaks_it():
    study = studied(tables.pick, ones(2, 5), ints(-1, 3))
    assert study.unsure == ["labels"]
    assert decided(tables.pick, study.options(Reach.RECORDED)).reason is Reason.OUT_OF_BOUNDS


@triton.jit
def select_kernel(X, Ids, Y, n):
    at = tl.load(Ids + tl.program_id(0))
    tl.store(Y + tl.program_id(0), tl.load(X + at, (at >= 0) & (at < n)), (at >= 0) & (at < n))


def select(x, ids):
    y = x.new_empty(len(ids))
    select_kernel[(len(ids),)](x, ids, y, len(x))
    return y


def test_an_index_that_is_skipped_is_no_fault():
    assert widest(select, ones(9), ints(1, 1, 4))["requires"] == ["0 <= ids < n"]


@triton.jit
def flat_kernel(X, Y, n):
    at = tl.program_id(0).to(tl.int64) * n + tl.program_id(1)
    tl.store(Y + at, tl.load(X + at))


def given_a_shape(x, shape):
    y = x.new_empty(x.shape)
    flat_kernel[(len(x), shape[0])](x, y, shape[0])
    return y


def given_an_area(x, area):
    y = x.new_empty(x.shape)
    flat_kernel[(len(x), area)](x, y, area)
    return y


def test_sizes_that_other_arguments_repeat_stay_in_step():
    options = studied(given_a_shape, ones(3, 5), [5]).options(Reach.LONGER)
    assert [lo == hi for lo, hi in options["dims"].values()] == [False, True]
    options = studied(given_an_area, ones(3, 4, 5), 20).options(Reach.LONGER)
    assert " * " in options["inputs"]["area"] and decided(given_an_area, options).reason is None


def grouped(x, means):
    y = x.new_empty(x.shape)
    size = x.shape[0] // len(means)
    flat_kernel[(len(means), size)](x, y, size)
    return y


def test_a_size_that_is_shared_out_stays_a_multiple():
    (condition,) = widest(grouped, ones(12), ones(3))["requires"][:1]
    assert " % " in condition


def across(x):
    y = torch.empty_like(x)
    flat_kernel[(1, len(x))](x, y, 0)
    return y


def test_a_grid_is_at_fault_only_if_a_long_sequence_breaks_it():
    study = studied(across, ones(7))
    assert decided(across, study.options(Reach.LONGER)).reason is None
    assert decided(across, study.of_long_grids()).reason is Reason.GRID


def in_chunks(x, sizes):
    y = x.new_empty(x.shape)
    flat_kernel[(x[0].numel(), len(x))](x, y, len(x))
    return y


def test_a_batch_of_fixed_sequences_grows_only_to_as_many_tokens():
    study = studied(in_chunks, ones(2, 16, 3), [16])
    assert study.long == 2**13 and decided(in_chunks, study.of_long_grids()).reason is None


def test_a_fault_that_needs_more_than_the_memory_is_outside_the_claim():
    options = {"inputs": {"x": "fp32[M, 256]"}, "dims": {"M": (1, 2**24)}}
    options["assume"] = ["contiguous(x)"]
    reasons = [
        decided(dense.copy_with_a_wrap, options | {"memory_gb": gb}).reason for gb in (17, 18)
    ]
    assert reasons == [None, Reason.OVERFLOW]


def in_pairs(x):
    return across(x.view(-1, 2).view(-1))


@pytest.mark.parametrize(("refusals", "reason"), [([], Reason.CRASH), (["CRASH"], None)])
def test_an_error_turns_a_call_away_only_if_the_claim_says_so(refusals, reason):
    options = {"inputs": {"x": "fp32[N]"}, "dims": {"N": (1, 9)}, "assume": ["contiguous(x)"]}
    result = decided(in_pairs, options | {"may_refuse": refusals})
    assert result.reason is reason and bool(result.rejected) == bool(refusals)


@pytest.mark.parametrize(
    "wrong", [{"may_refuse": ["RACE"]}, {"memory_gb": 0}, {"transparent": [1]}, {"warm": 1}]
)
def test_a_wrong_option_is_named(wrong):
    result = decided(across, {"inputs": {"x": "fp32[4]"}, **wrong})
    assert result.reason is Reason.ANNOTATION and result.message.startswith(*wrong)


CALLS = {}


@functools.cache
def width():
    return 1


def remembers(x):
    CALLS["made"] = True
    return across(x)[: width()]


def outer(x):
    return remembers(remembers(x))


def test_a_cached_helper_is_followed_alike_in_a_second_call():
    options = {"inputs": {"x": "fp32[N]"}, "dims": {"N": (1, 9)}, "assume": ["contiguous(x)"]}
    result = decided(outer, options)
    assert result.reason is None, result.message


class Keyed(triton.KernelInterface):
    def __init__(self, fn, more=0):
        self.fn, self.more = fn, more

    def run(self, x, y, n, **named):
        hash(n)
        return self.fn.run(x, y, n + self.more, **named)


def wrapped(x, more):
    y = torch.empty_like(x)
    KEYED[more][x.shape](x, y, x.shape[1])
    return y


KEYED = Keyed(flat_kernel), Keyed(flat_kernel, 1)


@pytest.mark.parametrize(("more", "names"), [(0, ["Keyed"]), (1, [])])
def test_a_wrapper_is_seen_through_unless_it_changes_the_launch(more, names):
    study = studied(wrapped, ones(3, 5), more, wrappers=["Keyed"])
    assert study.options(Reach.LONGER).get("transparent", []) == names


SEEN = {}


def first_is_short(x, less):
    y, n = torch.empty_like(x), x.shape[1] - less * (less not in SEEN)
    SEEN[less] = True
    flat_kernel[(len(x), n)](x, y, n)
    return y


@pytest.mark.parametrize(("less", "warm"), [(0, True), (1, None)])
def test_a_cache_is_warm_unless_the_first_call_differs(less, warm):
    call = noted(first_is_short, ones(3, 5), less)
    SEEN.clear()
    assert shortcuts(call, []).get("warm") is warm and bool(SEEN) is bool(warm)


def spread(*args, **kwargs):
    return given_an_area(args[0], kwargs["heads"] * kwargs["each"])


def test_spread_arguments_have_names_and_counts_tie_a_width():
    call = noted(spread, ones(3, 20), heads=4, each=5)
    study = Study(call, [], [])
    assert [study.general.values[dim] for dim in study.fixed] == [20]
    assert [*dict(call.arguments)] == ["args_0", "heads", "each"] and len(call.keywords) == 2


def by_rows(x):
    y = torch.empty_like(x)
    flat_kernel[x.shape](x, y, x.shape[1])
    return y if x.shape[1] < 100 else y[:, : len(range(x.shape[1]))]


def test_a_size_whose_value_python_needs_is_fixed():
    study = studied(by_rows, ones(3, 5))
    refused = decided(by_rows, study.options(Reach.ANY))
    assert refused.reason is Reason.UNSUPPORTED and study.narrow(refused.message)
    assert decided(by_rows, study.options(Reach.LONGER)).reason is None
    assert len(study.fixed) == 1 and not study.narrow(refused.message)


@triton.jit
def chosen_kernel(X, Chosen, Y):
    at = tl.program_id(0)
    tl.store(Y + at, tl.load(X + at, tl.load(Chosen + at), 0.0))


def chosen(x, mask):
    y = x.new_empty(len(mask))
    chosen_kernel[(len(mask),)](x, mask, y)
    return y


@pytest.mark.parametrize(("count", "matters"), [(3, True), (5, False)])
def test_a_fault_may_hang_on_a_mask(count, matters):
    assert studied(chosen, ones(count), torch.arange(5) < 3).needs_its_flags is matters
