"""Loads the sample kernels, and runs the search on one."""

import importlib.util
import sys
from functools import cache
from pathlib import Path

from theformalera.annotation import RECORDED
from theformalera.catalog import find
from theformalera.claims.annotated.resolve import kernel_name, resolve
from theformalera.claims.variant import trace
from theformalera.core.prove import prove
from theformalera.guess import GUESSES
from theformalera.refute.search import refute
from theformalera.results import Settings

SAMPLES = Path(__file__).parent / "refute" / "samples"


@cache
def _recorded(path):
    spec = importlib.util.spec_from_file_location(f"refute_sample_{path.stem}", path)
    module, start = importlib.util.module_from_spec(spec), len(RECORDED)
    sys.modules[spec.name] = module
    spec.loader.exec_module(module)
    return module, RECORDED[start:]


@cache
def claims(path):
    """Each annotation of a file with its variant, by kernel name."""
    module, annotations = _recorded(path)
    return {
        kernel_name(a): (a, resolve(a, find(a.target, [module.spec])).variants[0])
        for a in annotations
    }


@cache
def counterexample(path, kernel, leads=False, masked_load_zero=False):
    annotation, variant = claims(path)[kernel]
    traced, settings = trace(variant), Settings(masked_load_zero)
    gaps = prove(variant, traced, settings, GUESSES).gaps if leads else ()
    return refute(variant, traced, gaps, settings, annotation, annotation.target)


@cache
def function_result(path, name):
    """The result of the claim about one function of a file."""
    from theformalera.run.functions.decision import verify_function

    claim = next(claim for claim in _recorded(path)[1] if claim.name == name)
    return verify_function(claim, None, Settings()).result
