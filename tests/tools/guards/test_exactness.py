"""`check_<kernel>` accepts exactly the launches that the proof's variants cover.

The oracle reads the variants that the prover is given, tries every shape of a small domain, and
finds overlap by listing addresses. It shares no code with the generator.
"""

import itertools
import random
from dataclasses import dataclass

import pytest
import torch
from launch_support import made, value, values

from theformalera.core.program.steps import Constexpr, Pointer
from theformalera.core.program.strides import nesting
from theformalera.core.terms.core import Term

TYPES = {"fp32": torch.float32, "fp16": torch.float16, "i32": torch.int32, "i64": torch.int64}
TYPES["fp8e4m3"] = torch.float8_e4m3fn
ARENA = torch.zeros(2**18, dtype=torch.uint8)
TUNED = """@triton.autotune([triton.Config({'BM': b}) for b in (1, 2)], key=[])
@triton.heuristics({'BN': lambda a: triton.next_power_of_2(a['N']) if a['M'] % a['BM'] else 2})"""
PLAIN = "x, y, stride_x, stride_y"
KERNELS = {
    "rows": made("copy", f"{PLAIN}, eps", "assume=['M % 2 == 0'], domain={'N': (2, 5)}"),
    "both strides": made("copy", "x, y, stride_a, stride_b, stride_c, stride_d"),
    "flat": made(
        "copy",
        "x, y, n, C!",
        "bind={'n': 'M * N', 'C': [2, 4]}, assume=['contiguous(x)'], "
        "dtypes={'*': ['fp32', 'fp16']}",
        grid="('cdiv(M * N, C)',)",
    ),
    "equal strides": made(
        "copy", f"{PLAIN}, C!", "bind={'C': 'next_power_of_2(N)'}, assume=['stride_x == stride_y']"
    ),
    "in place": made(
        "copy", f"{PLAIN}, p", "bind={'x': 'x -> y', 'p': tfe.free(1, 3)}", grid="('min(M, p)',)"
    ),
    "tuned": made(
        "copy", "x, y, M, N, BM!, BN!", above=TUNED, grid="('cdiv(M, BM)', 'cdiv(N, BN)')"
    ),
    "variants": made(
        "copy",
        "x, y, s, A!, C!",
        "variants=[{'A': 1, 'C': 2}, {'A': 2, 'C': 'N'}], "
        "bind={'s': tfe.scratch('fp32[cdiv(M, A)]')}",
    ),
    "padded": made(
        "copy", "x, y, ld", "layout={'x': L.row_major('M', 8), 'y': L.row_major('M', 'ld')}"
    ),
    "interleaved": made(
        "pair",
        "p, y, s",
        "bind={'p': 'x, h'}, layout={'p': L.interleaved(1, 2, inner=L.strided('s', 1))}",
    ),
    "concat": made("pair", "p, y", "bind={'p': 'x, h'}, layout={'p': L.concat(0)}"),
    "scaled": made("copy", "x, s, y", "layout={'x': L.blockwise_scaled(2, 's')}"),
    "paged": made(
        "seq",
        "x, bt, lens, y, w",
        "bind={'w': 'cdiv(S, 2)'}, layout={'x': L.paged_kv('bt', 2), 'y': L.paged_kv('bt', 2)}",
        grid="('B',)",
    ),
    "ragged": made(
        "seq",
        "x, cu, y, n",
        "bind={'n': 'tokens'}, layout={'x': L.ragged('cu'), 'y': L.ragged('cu', total=7)}",
        grid="('B',)",
    ),
    "pooled": made(
        "state",
        "x, slot, z",
        "bind={'x': 'x -> y'}, layout={'x': L.recurrent_state('slot', pad=-1)}",
        grid="('B',)",
    ),
}
SET_BY_TRITON = ("BM", "BN")


@dataclass
class Launch:
    grid: object
    arguments: dict


def variables(variant):
    launch, terms = variant.launches[0], [*variant.dims.values()]
    terms += [t for buffer in launch.buffers for t in (*buffer.sizes, *buffer.strides)]
    terms += [
        a.value for a in launch.arguments.values() if isinstance(getattr(a, "value", 0), Term)
    ]
    return sorted({v for term in terms for v in term.free}, key=lambda v: v.data)


def scalar(argument, known):
    return value(argument.value, known) if isinstance(argument.value, Term) else argument.value


def tensor_at(start, dtype, sizes, strides):
    return ARENA[start:].view(dtype).as_strided(sizes, strides)


def draw(plan, rng):
    """A launch of some variant, often with one thing disturbed."""
    variant = rng.choice(plan.variants)
    launch, known, arguments = variant.launches[0], {}, {}
    for v in variables(variant):
        wide = v.data in launch.arguments and v.hi > 99
        known[v.data] = rng.randint(v.lo, min(v.hi, 14 if wide else 8) + (rng.random() < 0.1))
    for name, argument in launch.arguments.items():
        if isinstance(argument, Pointer):
            buffer = argument.buffer
            start = (
                8192 * launch.buffers.index(buffer) if rng.random() < 0.85 else 8 * rng.randrange(9)
            )
            shape = values(buffer.sizes, known), values(buffer.strides, known)
            arguments[name] = tensor_at(start, TYPES[buffer.dtype], *shape)
        elif name not in SET_BY_TRITON:
            arguments[name] = scalar(argument, known)
    grid = values(launch.grid, known)
    if "BM" in launch.arguments and rng.random() < 0.8:
        m, n = arguments["M"], arguments["N"]
        grid = lambda meta: (-(-m // meta["BM"]), -(-n // meta["BN"]))  # noqa: E731
    name = rng.choice([*arguments, "grid", *[None] * len(arguments)])
    if name == "grid":
        grid = (1, 2) if callable(grid) else (grid[0] + rng.choice((-1, 1)), *grid[1:])
    elif name is not None:
        arguments[name] = disturbed(arguments[name], rng)
    return Launch(grid, arguments)


def disturbed(given, rng):
    if not torch.is_tensor(given):
        return rng.choice([given + 1, given - 1, given * 2])
    sizes, strides, dtype = list(given.shape), list(given.stride()), given.dtype
    d, how = rng.randrange(len(sizes)), rng.randrange(4)
    sizes[d] += how == 0
    strides[d] += how == 1
    dtype = rng.choice(list(TYPES.values())) if how == 2 else dtype
    tensor = tensor_at(given.data_ptr() - ARENA.data_ptr(), dtype, sizes, strides)
    return tensor[None] if how == 3 else tensor


def bytes_of(tensor):
    width = tensor.element_size()
    cells = itertools.product(*map(range, tensor.shape))
    offsets = {sum(i * s for i, s in zip(cell, tensor.stride(), strict=True)) for cell in cells}
    return {tensor.data_ptr() + offset * width + n for offset in offsets for n in range(width)}


def matches(variant, known, given):
    launch, meta = variant.launches[0], dict(given.arguments)
    for name, argument in launch.arguments.items():
        if isinstance(argument, Pointer):
            buffer, tensor = argument.buffer, given.arguments[name]
            if (tensor.dtype, tensor.shape) != (TYPES[buffer.dtype], values(buffer.sizes, known)):
                return False
            steps = zip(tensor.shape, tensor.stride(), values(buffer.strides, known), strict=True)
            if any(size > 1 and a != b for size, a, b in steps) or not value(
                nesting(buffer), known
            ):
                return False
        elif meta.setdefault(name, scalar(argument, known)) != scalar(argument, known):
            return False
    grid = given.grid(meta) if callable(given.grid) else given.grid
    same_grid = (*grid, 1, 1)[:3] == (*values(launch.grid, known), 1, 1)[:3]
    return same_grid and all(value(fact, known) for fact in variant.facts)


def is_apart(launch, arguments):
    pointers = [(n, a.buffer) for n, a in launch.arguments.items() if isinstance(a, Pointer)]
    for (a, first), (b, second) in itertools.combinations(pointers, 2):
        written = any(view.after for view in (*first.views, *second.views))
        if first is second and arguments[a].data_ptr() != arguments[b].data_ptr():
            return False
        if first is not second and written and bytes_of(arguments[a]) & bytes_of(arguments[b]):
            return False
    return True


def is_covered(plan, given):
    """Under each config that the autotuner may pick, some variant has the launch."""

    def covers(variant):
        free = variables(variant)
        passed = given.arguments
        tried = [[passed[v.data]] if v.data in passed else range(1, 12) for v in free]
        tried = [[n for n in ns if v.lo <= n <= v.hi] for v, ns in zip(free, tried, strict=True)]
        names = [v.data for v in free]
        points = (dict(zip(names, point, strict=True)) for point in itertools.product(*tried))
        return any(matches(variant, known, given) for known in points)

    configs = {}
    for variant in plan.variants:
        configs.setdefault(variant.launches[0].arguments.get("BM", Constexpr(0)), []).append(
            variant
        )
    fits = all(any(map(covers, variants)) for variants in configs.values())
    return fits and is_apart(plan.variants[0].launches[0], given.arguments)


@pytest.mark.parametrize("name", KERNELS)
def test_check_accepts_exactly_what_is_covered(name):
    plan, guards, rng = KERNELS[name].plan(), KERNELS[name].guards(), random.Random(name)
    verdicts = []
    for _ in range(400):
        given = draw(plan, rng)
        try:
            guards.check_k(given.grid, **given.arguments)
            refusal = None
        except guards.AssumptionViolated as error:
            refusal = str(error)
        verdicts.append(refusal is None)
        assert verdicts[-1] == is_covered(plan, given), (refusal, given)
    assert 10 <= sum(verdicts) <= 390


def test_overlap_is_exact_for_any_strides_and_widths():
    rng, guards, outcomes = random.Random(0), KERNELS["rows"].guards(), set()
    for _ in range(1500):
        pair = [
            tensor_at(
                8 * rng.randrange(12),
                rng.choice(list(TYPES.values())),
                [rng.randint(1, 3) for _ in range(2)],
                [rng.randint(0, 9) for _ in range(2)],
            )
            for _ in range(2)
        ]
        try:
            guards._require_apart("a and b", *((t, 0, t.shape, t.stride()) for t in pair))
            shared = False
        except guards.AssumptionViolated:
            shared = True
        outcomes.add(shared)
        assert shared == bool(bytes_of(pair[0]) & bytes_of(pair[1]))
    assert outcomes == {True, False}
