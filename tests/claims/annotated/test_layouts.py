"""Each layout's addresses against the same arrangement made with torch."""

import itertools

import pytest
import torch
from launch_support import made, value, values

from theformalera.core.program.tensors import Role
from theformalera.core.terms import ints
from theformalera.errors import AnnotationError, Unsupported

M, N = 3, 4
MEMORY = torch.arange(1000)


def addresses(buffer, known, view=0):
    """The address of each logical index that the view owns."""
    found = buffer.views[view]
    address, table = buffer.address(found.cell), {}
    for index in itertools.product(range(-1, 9), repeat=len(found.index)):
        at = known | {variable.data: i for variable, i in zip(found.index, index, strict=True)}
        if value(found.owned, at):
            table[index] = value(address, at)
    return table


def as_table(tensor):
    return {index: int(tensor[index]) for index in itertools.product(*map(range, tensor.shape))}


def dense(*shape):
    return MEMORY[: torch.Size(shape).numel()].view(shape)


def buffer_of(target, parameters, given, **more):
    variant = made(target, parameters, given, grid="(1,)", **more).plan().variants[0]
    return variant.launches[0].buffers[0], variant


TILED = "def tiled(i, j, N):\n    return (i // 2 * (N // 2) + j // 2) * 4 + i % 2 * 2 + j % 2"


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("L.row_major()", dense(M, N)),
        ("L.row_major('M', 8)", dense(M, 8)[:, :N]),
        ("L.col_major()", dense(N, M).T),
        ("L.col_major(5, 'N')", dense(N, 5).T[:M]),
        ("L.permuted(-1, 0)", dense(N, M).T),
        ("L.strided('2 * N', 2, offset=7)", MEMORY.as_strided((M, N), (8, 2), 7)),
        ("L.interleaved(1, 2, part=1)", dense(M, N, 2)[:, :, 1]),
        ("L.interleaved(-1, 3, chunk=2, part=2)", dense(M, 2, 3, 2)[:, :, 2].reshape(M, N)),
        ("L.interleaved(1, 2, chunk='N', part=1, inner=L.col_major())", dense(2 * N, M).T[:, N:]),
        ("L.custom(lambda i, j, M: j * M + i)", dense(N, M).T),
        ("L.custom(lambda i, j, N: i * N + N - 1 - j + 3)", dense(M, N).flip(1) + 3),
    ],
)
def test_one_tensor(layout, expected):
    buffer, _ = buffer_of("copy", "x, y", f"layout={{'x': {layout}}}")
    assert addresses(buffer, {"M": M, "N": N}) == as_table(expected)
    assert value(buffer.last, {"M": M, "N": N}) >= expected.max()


@pytest.mark.parametrize(
    ("layout", "expected"),
    [("L.interleaved(1, 2)", dense(M, N, 2).unbind(2)), ("L.concat(0)", dense(2 * M, N).chunk(2))],
)
def test_several_tensors(layout, expected):
    buffer, _ = buffer_of("pair", "p, y", f"bind={{'p': 'x, h'}}, layout={{'p': {layout}}}")
    assert [addresses(buffer, {"M": M, "N": N}, n) for n in (0, 1)] == list(map(as_table, expected))


def test_a_custom_layout_ends_at_its_largest_offset():
    given = "layout={'x': L.custom('__name__:tiled')}, domain={'M': 4, 'N': 6}"
    buffer, _ = buffer_of("copy", "x, y", given, before=TILED)
    assert sorted(addresses(buffer, {}).values()) == list(range(24))
    assert buffer.sizes == (ints.const(24),)


def test_custom_layouts_that_cannot_be_used():
    for function, said in [("i + j", "must be injective"), ("j if i == 0 else i", "branches")]:
        with pytest.raises(AnnotationError, match=said):
            buffer_of("copy", "x, y", f"layout={{'y': L.custom(lambda i, j: {function})}}")
    with pytest.raises(Unsupported, match="first and last offsets"):
        buffer_of("copy", "x, y", "layout={'x': L.custom(lambda i, j: (i * 7 + j) % 5)}")


def holds(variant, known):
    """Whether these tables meet every fact, bound and axiom."""
    for tensor in (t for t in variant.tensors.values() if t.name in known):
        for index, entry in known[tensor.name].items():
            present = value(tensor.has(tuple(map(ints.const, index))), known)
            if present and not tensor.bounds[0] <= entry <= tensor.bounds[1]:
                return False
    for axiom in variant.axioms:
        names = [variable.data for pattern in axiom.patterns for variable in pattern.args]
        for at in itertools.product(range(-1, 4), repeat=len(names)):
            if not value(axiom.body, known | dict(zip(names, at, strict=True))):
                return False
    return all(value(fact, known) for fact in variant.facts)


def vector(*entries):
    return as_table(torch.tensor(entries))


def test_paged_owns_whole_pages_in_use():
    given = "layout={'x': L.paged_kv('bt', 2)}, assume=['distinct(bt)']"
    buffer, variant = buffer_of("seq", "x, bt, lens, y", given)
    known = {
        "B": 2,
        "S": 5,
        "pages.bt": 6,
        "lens": vector(3, 1),
        "bt": vector([4, 1, 4], [2, 9, 1]),
    }
    cache = dense(6, 2, 2)
    expected = as_table(torch.stack([cache[[4, 1]].flatten(0, 1), cache[[2, 0]].flatten(0, 1)]))
    assert addresses(buffer, known) == {i: a for i, a in expected.items() if i[:2] < (1, 2)}
    assert holds(variant, known)
    assert not holds(variant, known | {"bt": vector([4, 2, 0], [2, 0, 0])})
    assert not holds(variant, known | {"pages.bt": 4})


def test_the_ragged_axioms_hold_of_exactly_the_running_sums():
    buffer, variant = buffer_of("seq", "x, cu, y", "layout={'x': L.ragged('cu')}")
    for lengths in itertools.product((1, 2), repeat=2):
        for cu in itertools.product(range(5), repeat=3):
            known = {"B": 2, "S": 2, "tokens": cu[2], "lens": vector(*lengths), "cu": vector(*cu)}
            assert holds(variant, known) == (cu == (0, lengths[0], sum(lengths)))
    known = {"B": 2, "S": 2, "tokens": 3, "lens": vector(1, 2), "cu": vector(0, 1, 3)}
    assert list(addresses(buffer, known).values()) == list(range(6))
    assert values(buffer.sizes, known) == (3, 2)


def test_a_padded_row_owns_nothing_and_its_outputs_are_excused():
    given = "bind={'p': 'x -> y'}, layout={'p': L.recurrent_state('slot', slots=4, pad=-1)}"
    buffer, variant = buffer_of("state", "p, slot, z", given)
    known = {"B": 3, "slot": vector(3, -1, -1)}
    assert addresses(buffer, known) == {(0, 0): 6, (0, 1): 7}
    excused = [value(variant.tensors["z"].excused((ints.const(b),)), known) for b in range(3)]
    assert excused == [False, True, True]
    assert holds(variant, known)
    assert not holds(variant, known | {"slot": vector(3, 3, -1)})
    assert not holds(variant, known | {"slot": vector(4, 0, 1)})


def test_a_scaled_weight_is_its_stored_value_times_its_blocks_scale():
    buffer, variant = buffer_of("copy", "x, s, y", "layout={'x': L.blockwise_scaled((2, 4), 's')}")
    stored, scales = buffer.views[0].before, variant.tensors["s"]
    assert (buffer.dtype, stored.role) == ("fp8e4m3", Role.TABLE)
    assert values(scales.shape, {"M": 3, "N": 5}) == (2, 2)
    index = (ints.const(2), ints.const(3))
    expected = {stored.at(index), scales.at((ints.ONE, ints.ZERO))}
    assert set(variant.tensors["x"].value(index).term.args) == expected


def test_layouts_that_share_a_table_must_agree():
    given = "layout={'x': L.paged_kv('bt', 2), 'y': L.paged_kv('bt', 4)}"
    with pytest.raises(AnnotationError, match="uses the table bt too"):
        buffer_of("seq", "x, y, bt, lens", given)
