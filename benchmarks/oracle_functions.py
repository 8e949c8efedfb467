"""Calls a function and its reference on real tensors, forward and backward, and compares them.

It shares with the verifier only the reading of the claim.
"""

import itertools
import math
import random
import traceback

import oracle_launcher
import torch
from oracle import Fault
from oracle_inputs import Unsuitable
from torch.utils._pytree import tree_leaves, tree_structure

from theformalera.annotation import Literal
from theformalera.claims.functions import signature
from theformalera.claims.functions.calls import EARLIER
from theformalera.claims.functions.weightless import OnCpu
from theformalera.core.torch.calling import torch_dtype
from theformalera.nodes.expressions import Expression

SIZES = (1, 2, 3, 5, 8, 17, 33, 64, 130, 257, 1025, 2100)
RUNS, MOST_ENTRIES = 8, 2**21
HUGE = 1e30
"""Junk that a maximum does not pass over, as it does NaN."""
LAYOUTS = ("dense", "transposed", "padded", "stepped")


def _strides(shape, layout):
    order, strides, span = list(range(len(shape))), [0] * len(shape), 1 + (layout == "stepped")
    order[-2:] = order[-2:][::-1] if layout == "transposed" else order[-2:]
    for d in reversed(order):
        strides[d], span = span, span * (max(shape[d], 1) + 3 * (layout == "padded"))
    return strides


class _Call:
    """`wishes` has a counterexample's sizes, scalars and strides. The rest is drawn."""

    def __init__(self, claim, wishes, rng):
        self.claim, self.wishes, self.rng = claim, wishes, rng
        self.entries, self.declared = claim.chosen(lambda _, count: rng.randrange(count))
        long = rng.choice(list(claim.domain))
        self.numbers = dict(self.declared.constants)
        for name, (lo, hi) in claim.domain.items():
            size = rng.choice((0, *SIZES) if name == long else SIZES[:5])
            self.numbers[name] = (wishes or {}).get(name, min(max(size, lo), hi))
        for name, dtype in self.declared.scalars.items():
            drawn = rng.choice((0.375, -1.5, 2.0) if "f" in dtype else (0, 1, 3))
            self.numbers[name] = type(drawn)((wishes or {}).get(name, drawn))
        plain = (a.text for a in claim.assumptions if not a.predicate and "stride" not in a.text)
        self.conditions = [*(c.text for c in self.declared.requires), *plain]
        if not self._admits({}):
            raise Unsuitable("the claim does not admit the call")
        self.values, self.places = {}, {}

    def _admits(self, entry):
        scope = {**self.numbers, **entry}
        codes = (compile(text, "", "eval") for text in self.conditions)
        return all(eval(c, {}, scope) for c in codes if scope.keys() >= set(c.co_names))

    def _draw(self, name, dtype, shape):
        if math.prod(shape) > MOST_ENTRIES:
            raise Unsuitable("too large to allocate")
        floats = (self.rng.gauss(0, 1) for _ in range(200))
        ends = [n + d for n in self.numbers.values() if isinstance(n, int) for d in (-1, 0)]
        whole = (n for n in (*range(-2, 9), *ends) if torch.tensor(n).to(dtype).item() == n)
        pool = floats if dtype.is_floating_point else whole
        if not (pool := [x for x in pool if self._admits({name: x})]):
            raise Unsuitable("no entry is admitted")
        self.values[name] = torch.tensor(pool).to(dtype)[torch.randint(len(pool), shape)]
        if self.values[name].numel() and self.rng.random() < 0.5:
            # A maximum shows a missed entry only if that is the greatest.
            self.values[name].clamp_(max=sorted(pool)[len(pool) * 3 // 4])
            self.values[name].view(-1)[self.rng.choice((0, -1, -1))] = max(pool)
        is_free = all(name not in a.text for a in self.claim.assumptions) and self.wishes is None
        strides = _strides(shape, self.rng.choice(LAYOUTS) if is_free else "dense")
        offset = self.rng.choice((0, 4)) * is_free
        if name.startswith("grad_") and is_free and self.rng.random() < 0.2:
            strides = [0] * len(shape)
        wishes = self.wishes or {}
        self.places[name] = place = (
            wishes.get(f"{name}.stride()", strides),
            wishes.get(f"{name}.storage_offset()", offset),
        )
        if math.prod(shape) and not any(place[0]):
            self.values[name] = self.values[name].flatten()[0].expand(shape).clone()

    def tensor(self, name, dtype, shape, plain):
        if name not in self.values:
            self._draw(name, dtype, shape)
        if plain or not math.prod(shape):
            return self.values[name].clone()
        strides, offset = self.places[name]
        span = offset + 1 + sum((n - 1) * s for n, s in zip(shape, strides, strict=True))
        if span > 4 * MOST_ENTRIES:
            raise Unsuitable("too large to allocate")
        memory, cells = torch.empty(span, dtype=dtype), torch.zeros(span, dtype=torch.bool)
        if not dtype.is_floating_point:
            memory.fill_(101 if math.isnan(oracle_launcher.Launch.junk) else 117)
        at = torch.arange(span).as_strided(shape, strides, offset)
        memory[at], cells[at] = self.values[name], True
        oracle_launcher.WRITABLE[memory.data_ptr()] = cells.numpy()
        self.kept.append(memory)
        return memory.as_strided(shape, strides, offset).detach()

    def argument(self, name, entry, plain):
        if isinstance(entry, Literal | Expression):
            return entry.text if isinstance(entry, Literal) else entry.evaluate(self.numbers)
        if name in self.declared.scalars:
            return self.numbers[name]
        type = self.declared.inputs[name]
        shape = [size.data for size in type.sizes(self.numbers)]
        return self.tensor(name, torch_dtype(type.dtype), shape, plain)

    def outcome(self, function, plain):
        """All that the claim speaks of, by name."""
        claim, self.kept = self.claim, []
        oracle_launcher.WRITABLE.clear()
        given = {name: self.argument(name, x, plain) for name, x in self.entries.items()}
        leaves = {name: given[name].detach().requires_grad_() for name in claim.grad}
        passed = given | {name: _Inside.apply(x, [given[name]]) for name, x in leaves.items()}
        keywords = {name: passed.pop(name) for name in claim.keywords}
        result = function(*passed.values(), **keywords)
        results = tree_leaves(result)
        names = ["result"] if _is_tensor(result) else [f"result_{n}" for n in range(len(results))]
        found = {
            n: x.detach().clone() for n, x in zip(names, results, strict=True) if _is_tensor(x)
        }
        found["structure"] = tree_structure(result).num_leaves, *map(_is_tensor, results)
        live = {f"grad_{n}": x for n, x in zip(names, results, strict=True) if _needs_grad(x)}
        incoming = {n: self.tensor(n, x.dtype, list(x.shape), plain) for n, x in live.items()}
        gradients = [None] * len(leaves)
        if live and leaves:
            ends = [*live.values()], [*leaves.values()], [*incoming.values()]
            gradients = torch.autograd.grad(*ends, allow_unused=True)
        for (name, x), gradient in zip(leaves.items(), gradients, strict=True):
            found[f"grad_{name}"] = torch.zeros_like(x) if gradient is None else gradient
        kept = given | ({} if "grad" in claim.overwrites else incoming)
        if claim.reference is not None:
            kept = {n: x for n, x in kept.items() if _is_tensor(x) and n not in claim.overwrites}
            found |= {f"{name}_after": x for name, x in kept.items()}
        return found


class _Inside(torch.autograd.Function):
    """An input that needs a gradient, and may be changed in place, as inside a model."""

    forward = staticmethod(lambda ctx, leaf, box: box[0])
    backward = staticmethod(lambda ctx, grad: (grad, None))


def _is_tensor(x):
    return isinstance(x, torch.Tensor)


def _needs_grad(x):
    return _is_tensor(x) and x.requires_grad


def _compare(actual, expected):
    if actual["structure"] != expected["structure"]:
        raise Fault("MISMATCH: the results have another structure")
    for name in (actual.keys() & expected.keys()) - {"structure"}:
        own, wanted = actual[name].detach(), expected[name].detach()
        if (own.dtype, own.shape) != (wanted.dtype, wanted.shape):
            raise Fault(f"MISMATCH: {name} has another type or shape")
        known = wanted.isfinite()
        own, wanted = own[known].double(), wanted[known].double()
        scale = wanted.abs().max() if wanted.numel() else 0
        if not ((own - wanted).abs() <= 1e-3 * wanted.abs() + 1e-4 * scale + 1e-5).all():
            raise Fault(f"MISMATCH: {name} has a wrong entry")


def _run(claim, wishes, rng):
    call, oracle_launcher.Launch.junk = _Call(claim, wishes, rng), rng.choice((math.nan, HUGE))
    try:
        expected = claim.reference and call.outcome(claim.reference, plain=True)
    except Exception as error:
        raise Unsuitable(f"the reference raised {error!r}"[:100]) from None
    try:
        actual = call.outcome(claim.function, plain=False)
        if expected is None:
            # With no reference, the result must not change with the junk.
            launch = oracle_launcher.Launch
            launch.junk = HUGE if math.isnan(launch.junk) else math.nan
            expected = call.outcome(claim.function, plain=False)
    except (Fault, Unsuitable):
        raise
    except Exception as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        if last.filename == claim.place.file and last.line.startswith(("assert", "raise")):
            raise Unsuitable("the call is turned away") from None
        raise Fault(f"CRASH: {error!r}"[:100]) from None
    results = (x for side in (actual, expected) for x in side.values() if _is_tensor(x))
    if claim.reference is None and any(x.isnan().any() for x in results):
        raise Fault("UNDEFINED: a result is NaN")
    _compare(actual, expected)


def check(load, example, seed):
    """As `mutation.check`. The calls share any state that the function keeps."""
    rng = random.Random(seed)
    torch.manual_seed(seed)
    oracle_launcher.install(rng, example or {})
    found = {"fault": None, "passed": 0, "excuse": None, "blind_to": ["PRECISION"]}
    with OnCpu():
        made = load()
        if isinstance(made.reference, str | torch.nn.Module):
            return found | {"excuse": "its reference is a node or a module"}
        claim = signature.read(made, None)
        earlier = {n.replace(EARLIER, ""): x for n, x in (example or {}).items() if EARLIER in n}
        for wishes in itertools.islice(itertools.cycle([earlier or example, example]), 4 * RUNS):
            try:
                _run(claim, wishes, rng)
            except Fault as fault:
                return found | {"fault": str(fault)}
            except Unsuitable as error:
                found["excuse"] = str(error)
            else:
                found["passed"] += 1
            if found["excuse"] if example else found["passed"] == RUNS:
                break
    return found
