"""What is PROVED stays unrefuted on any smaller domain: by the prover, and by the search alone."""

import random
import runpy
from dataclasses import replace
from pathlib import Path

import pytest

from theformalera import catalog
from theformalera.annotation import RECORDED
from theformalera.claims.variant import trace
from theformalera.core.vacuity import is_inhabited
from theformalera.refute.search import find
from theformalera.results import Reason, Settings, Verdict
from theformalera.run.decision import verify_fully

FILES = sorted((Path(__file__).parents[1] / "kernels" / "proved").glob("*.py"))
SLOW = ("attention", "matmul", "qwen_decode", "images", "ragged", "decay", "lanes_exchanged")
QUICK = [path for path in FILES if not path.name.startswith(SLOW)]


def smaller(rng, lo, hi):
    """A part of a range, often a single size at one of its ends or next to a block's."""
    sizes = [n for n in (lo, lo, lo + 1, 16, 17, 63, 64, 65, 1025, hi) if lo <= n <= hi]
    return tuple(sorted(rng.choices(sizes, k=2) if rng.random() < 0.6 else [rng.choice(sizes)] * 2))


@pytest.mark.parametrize("path", random.Random(0).sample(QUICK, 24), ids=lambda path: path.stem)
def test_a_smaller_domain_has_no_counterexample(path):
    rng, start = random.Random(path.stem), len(RECORDED)
    scope = runpy.run_path(str(path))
    annotation = rng.choice([a for a in RECORDED[start:] if isinstance(a.target, str)])
    node = catalog.find(annotation.target, [scope["spec"]] if "spec" in scope else [])
    whole = verify_fully(annotation, annotation.target, node, Settings())
    if whole.result.verdict is not Verdict.PROVED:
        is_imprecise = whole.result.reason is Reason.PRECISION
        assert ("# imprecise:" if is_imprecise else "# gap:") in path.read_text()
        return
    domain = {name: smaller(rng, *span) for name, span in whole.result.domain.items()}
    part = verify_fully(replace(annotation, domain=domain), annotation.target, node, Settings())
    if part.result.reason is not Reason.VACUOUS:
        assert part.result.verdict in (Verdict.PROVED, Verdict.UNKNOWN), (domain, part.result)
        variant = rng.choice([v for v in part.plan.variants if is_inhabited(v)])
        assert find(variant, trace(variant), (), Settings(), quick=True) is None, domain
