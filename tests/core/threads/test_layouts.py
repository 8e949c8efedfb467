"""Layouts are read as Triton itself reads them."""

import itertools
import json
import random
import subprocess
import sys

import pytest

from theformalera.core.threads.encodings import Encodings
from theformalera.core.threads.layouts import Scope, exchange

# Gluon's binding complains of leaks when Python exits, so it gets a process of its own.
TRITONS = """
import json, sys
from triton._C.libtriton import gluon_ir, ir
from triton.experimental.gluon.language import BlockedLayout, NVMMADistributedLayout, SliceLayout
context = ir.context()
ir.load_dialects(context)
builder = gluon_ir.GluonOpBuilder(context)
for lists, axis, shape in json.load(sys.stdin):
    layout = BlockedLayout(*lists) if len(lists) == 4 else NVMMADistributedLayout(*lists)
    layout = layout if axis is None else SliceLayout(axis, layout)
    linear = builder.to_linear_layout(layout._to_ir(builder), shape)
    print(json.dumps([linear.reg_bases, linear.lane_bases + linear.warp_bases]))
"""


def blocked(*lists):
    names = ("sizePerThread", "threadsPerWarp", "warpsPerCTA", "order")
    return "#ttg.blocked<{" + ", ".join(map("{} = {}".format, names, lists)) + "}>"


def accumulator(version, warps, instruction):
    fields = f"versionMajor = {version[0]}, warpsPerCTA = {warps}, instrShape = {instruction}"
    return f"#ttg.nvidia_mma<{{{fields}}}>"


def read(encoding, shape, threads=128):
    return Encodings("", threads).layout(encoding, shape)


def drawn(rng):
    rank = rng.randint(1, 3)

    def dealt(bits):
        axes = [rng.randrange(rank) for _ in range(bits)]
        return [2 ** axes.count(axis) for axis in range(rank)]

    axis = rng.choice([None, *range(rank)]) if rank > 1 else None
    shape = [2 ** rng.randrange(8 - rank) for _ in range(rank - (axis is not None))]
    if rank == 2 and rng.random() < 0.25:
        return [[2, 0], dealt(2), [16, 8]], axis, shape
    if rank == 2 and rng.random() < 0.33:
        return [[3, 0], dealt(2), [16, rng.choice([8, 32, 64]), 16]], axis, shape
    return [dealt(rng.randrange(4)), dealt(5), dealt(2), rng.sample(range(rank), rank)], axis, shape


def test_layouts_agree_with_triton():
    cases = [drawn(random.Random(seed)) for seed in range(400)]
    theirs = subprocess.run(
        [sys.executable, "-c", TRITONS], input=json.dumps(cases), capture_output=True, text=True
    )
    for (lists, axis, shape), line in zip(cases, theirs.stdout.splitlines(), strict=True):
        parent = blocked(*lists) if len(lists) == 4 else accumulator(*lists)
        text = parent if axis is None else f"#ttg.slice<{{dim = {axis}, parent = {parent}}}>"
        layout, (registers, threads) = read(text, tuple(shape)), json.loads(line)
        assert list(map(list, layout.threads)) == threads
        assert [list(b) for b in layout.registers if any(b)] == [b for b in registers if any(b)]


def test_the_owner_of_a_lane_holds_it():
    layout = read(blocked([1, 2], [4, 8], [2, 2], [1, 0]), (4, 64))
    assert layout.is_plain and layout.spare == 64
    for lane in itertools.product(range(4), range(64)):
        thread = layout.owner(lane)
        assert not thread & layout.spare
        assert layout.first_lane(thread, 2) == [lane[0], lane[1] % 32 // 2 * 2]


def test_aliases_ctas_and_unknown_layouts():
    text = blocked([1], [32], [4], [0]).replace("}>", ", CGALayout = [[1]]}>")
    layout = Encodings(f"#blocked = {text}\n", 256).layout("#blocked", (64,))
    assert layout.threads[5:] == ((0,), (0,), (32,))
    assert read(text, (64,)) is None
    assert read("#ttg.dot_op<{opIdx = 0, parent = #mma}>", (64, 64)) is None


@pytest.mark.parametrize(
    ("source", "target", "scope"),
    [
        (([1, 4], [1, 32], [4, 1], [1, 0]), ([2, 4], [1, 32], [4, 1], [1, 0]), Scope.CTA),
        (([1, 4], [1, 32], [4, 1], [1, 0]), ([1, 1], [1, 32], [4, 1], [1, 0]), Scope.WARP),
        (([1, 4], [1, 32], [4, 1], [1, 0]), ([1, 4], [1, 32], [4, 1], [0, 1]), Scope.THREAD),
    ],
)
def test_a_change_of_layout_reaches_only_as_far_as_its_lanes_move(source, target, scope):
    assert exchange(*(read(blocked(*lists), (8, 128)) for lists in (source, target))) is scope
