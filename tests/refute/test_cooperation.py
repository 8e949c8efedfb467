"""Near twins of the kernels that take turns. None is proved, and most are shown to go wrong."""

from pathlib import Path

import pytest
from refute_support import claims, counterexample

from theformalera.claims.variant import trace
from theformalera.core.execute.ops import signals
from theformalera.core.prove import prove
from theformalera.guess import GUESSES
from theformalera.results import Settings

PROVED = Path(__file__).parents[1] / "kernels" / "proved"
GROUPS = "locks", "add_by_groups+add_groups"
COUNTED, SCALAR = ("locks", "counted_holders"), ("locks", "one_thread_needs_no_barrier")
MAXIMUM, SCALARS = ("locks", "running_maximum"), ("arrivals", "merge_scalars")
TILES, IN_PLACE = ("arrivals", "merge_tiles"), ("arrivals", "scale_in_place")
ATOMICS, ROWS = ("stream_k", "by_atomics"), ("stream_k", "over_its_rows")
BARRIER = "    tl.debug_barrier()\n"
UNLOCK = "    tl.atomic_xchg(Lock, 0)\n"
UPDATE = "    tl.store(Y, tl.load(Y) + part)\n"

# The kernel, an edit, what the prover says, and the fault that a replay shows if it can.
TWINS = [
    (GROUPS, BARRIER + UNLOCK, UNLOCK, "debug_barrier", None),
    (GROUPS, "(Lock, 0)\n", '(Lock, 0, sem="relaxed")\n', "does not release", "RACE"),
    (GROUPS, "(Lock, 0, 1) == 1", '(Lock, 0, 1, scope="cta") == 1', "does not acquire", None),
    (GROUPS, "(Lock, 0, 1) == 1", "(Lock, 0, 1) == 0", "a wait for another program", None),
    (GROUPS, "Lock += row % GROUPS", "Lock += row // 2 % GROUPS", "another lock", "UNDEFINED"),
    (GROUPS, "(Lock + GROUPS, 1)", "(Lock + GROUPS, 0)", "no holder surely sets", "RACE"),
    (GROUPS, "Lock + GROUPS", "Lock + 1", "reach a lock", None),
    (GROUPS, "part += tl.load", "part -= tl.load", "not a sum", "RACE"),
    (GROUPS, "Parts, mask=cols < N)\n", "Parts, mask=cols < N - 1)\n", "garbage", "UNDEFINED"),
    (COUNTED, 'sem="acquire"', 'sem="relaxed"', "does not acquire", "RACE"),
    (COUNTED, "before > 0", "before > 1", "not a sum", "RACE"),
    (COUNTED, 'atomic_cas(Lock, 1, 0, sem="release")', "store(Lock, 0)", "releases", "RACE"),
    (COUNTED, ', "zeros(Count)"', "", "may hold garbage", "UNDEFINED"),
    (COUNTED, '"zeros(Lock)", "zeros(Count)"', '"zeros(Count)"', "may not be 0", None),
    (COUNTED, "range(0, N, BLOCK)", "range(0, N, BLOCK - 1)", "two lanes or iterations", None),
    (COUNTED, "range(0, N, BLOCK)", "range(0, N - row, BLOCK)", "may not write all", None),
    (COUNTED, "Lock, 1, 0, sem", "Lock, 1, 2, sem", "never be released", None),
    (SCALAR, UPDATE + UNLOCK, UNLOCK + UPDATE, "another program", "RACE"),
    (SCALAR, "busy = 1\n", "busy = 0\n", "a wait for another program", "RACE"),
    (SCALAR, UPDATE, UPDATE + "    if part > 0:\n        return\n", "never be released", None),
    (MAXIMUM, "Locks + tl.program_id(1)", "Locks + tl.program_id(0) % 8", "another lock", "RACE"),
    (SCALARS, "== splits - 1", "== splits - 2", "other than to find the last", "UNWRITTEN"),
    (SCALARS, "== splits - 1", "== splits", "never be written", "UNWRITTEN"),
    (SCALARS, "Count + row, 1)", 'Count + row, 1, sem="relaxed")', "acq_rel", "RACE"),
    (SCALARS, "Count + row, 1)", "Count, 1)", "other than to find the last", "RACE"),
    (TILES, BARRIER, "", "debug_barrier", None),
    (TILES, BARRIER, "    if split > 0:\n    " + BARRIER, "debug_barrier", None),
    (TILES, 'sem="acq_rel"', 'sem="acquire"', "acq_rel", "RACE"),
    (TILES, 'sem="acq_rel"', 'sem="release"', "acq_rel", None),
    (TILES, "whole / M", "(whole + part) / M", "which one it is", "RACE"),
    (TILES, "/ M, mask=cols < N", "/ M, mask=(cols < N) & (split == 3)", "which program", "RACE"),
    (TILES, "other * N + cols,", "other * N + (cols + 128) % N,", "another counter", None),
    (IN_PLACE, "mine == M", "mine >= M - 16", "other than to find the last", "RACE"),
    (IN_PLACE, BARRIER + "    mine", "    mine", "debug_barrier", None),
    (ATOMICS, "(pid + 1, total", "(pid, total", "not shown to equal", None),
    (ATOMICS, "at + (steps - at % steps)", "at + steps", "while loop", None),
    (ROWS, "tl.cdiv(end, steps)", "end // steps", "not shown to equal", "MISMATCH"),
    (ROWS, "tl.maximum(start - row * steps, 0)", "0", "not shown to equal", "MISMATCH"),
]


def edited(folder, file, old, new):
    text = (PROVED / f"{file}.py").read_text()
    assert old in text
    path = folder / f"{folder.name}.py"
    path.write_text(
        text.replace(old, new).replace("proved/", f"twin-{folder.name[-2:].strip('_')}/")
    )
    return path


def gaps(path, kernel):
    variant = claims(path)[kernel][1]
    return [gap.message for gap in prove(variant, trace(variant), Settings(), GUESSES).gaps]


@pytest.mark.parametrize("n", range(len(TWINS)))
def test_twin(n, tmp_path):
    (file, kernel), old, new, says, fault = TWINS[n]
    path = edited(tmp_path, file, old, new)
    found = gaps(path, kernel)
    assert any(says in message for message in found), found
    assert fault is None or counterexample(path, kernel).reason.value == fault


@pytest.mark.parametrize("waits", [False, True])
def test_a_flag_needs_a_barrier_unless_the_compiler_makes_one(waits, tmp_path, monkeypatch):
    monkeypatch.setattr(signals, "waits_to_release", lambda: waits)
    path = edited(tmp_path, "locks", BARRIER + "    if seen", "    if seen")
    assert [("one warp may load" in gap) for gap in gaps(path, GROUPS[1])] == [True] * (not waits)


def test_the_reproducer_shows_a_missing_release_until_it_is_there(status, tmp_path):
    path, script = edited(tmp_path, "locks", 'sem="release"', 'sem="relaxed"'), tmp_path / "show.py"
    script.write_text(counterexample(path, COUNTED[1]).script)
    assert status(script) == 1
    path.write_text(path.read_text().replace('sem="relaxed"', 'sem="release"'))
    assert status(script) == 0
