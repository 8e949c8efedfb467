"""A race between one program's threads is FAILED only where swapping the pair changes an output."""

import pytest
from thread_support import NO_SPEC, kernel, outcome

from theformalera.refute.search import find
from theformalera.results import Reason, Settings

FLIP = "a = tl.load(X + 1023 - c); tl.store(X + c, a)"
SUMMED = "for t in tl.range(0, T, num_stages=3):\n    tl.store(X + c, tl.load(X + c) + 1)"


def message(body, **given):
    made = kernel(body, **given)
    gaps = outcome(made).gaps
    assert gaps
    finding = find(made.plan().variants[0], NO_SPEC, gaps, Settings())
    assert finding is None or finding.fault.reason is Reason.RACE
    return finding and finding.fault.message


@pytest.mark.parametrize(
    ("body", "options", "words"),
    [
        (FLIP, {}, "num_warps=4, thread 0 may store y[0, 0] before thread 127 loads it"),
        (FLIP, {"num_warps": 2}, "thread 0 may store y[0, 0] before thread 63 loads it"),
        (FLIP.replace("; ", "; tl.debug_barrier(); "), {"num_ctas": 2}, "with num_ctas=1"),
        ("tl.store(X + c, 1.0); tl.store(X + 200, 2.0)", {}, "before thread 50 stores it"),
        ("tl.store(X, 5.0); tl.store(Y + c, tl.load(X))", {}, "thread 96 may load y[0, 0]"),
        ("s = tl.load(X); tl.store(X, s + 1); tl.store(Y + c, s)", {}, "before thread 96 loads"),
        (SUMMED, {}, "is pipelined to load y[0, 0] before thread 0 stores it in an earlier"),
    ],
)
def test_it_names_two_threads(body, options, words):
    assert words in message(body, **options)


def test_a_race_whose_value_is_dropped_is_no_fault():
    assert message("a = tl.load(X + 1023 - c); tl.store(X + c, 1.0); tl.store(H + c, a)") is None


def test_the_threads_of_one_warp_are_not_said_to_race():
    assert message(FLIP, num_warps=1) is None


def test_a_choice_of_options_must_race_under_each():
    launch = "def run(n):\n    k[(1,)](0, 0, 0, 2, num_warps={} if n else 8)"
    assert message(FLIP, after=launch.format(2))
    assert message(FLIP, after=launch.format(1)) is None
