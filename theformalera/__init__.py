"""TheFormalEra: prove a Triton kernel equal to its specification for every shape.

Importing this package imports only the standard library.
"""

from theformalera import layout, random
from theformalera.annotation import (
    derived,
    descriptor,
    free,
    host,
    implements,
    kernel,
    literal,
    pipeline,
    scratch,
    stage,
    unused,
)
from theformalera.api import validate, validate_against_catalog, verify
from theformalera.catalog.calls import node
from theformalera.catalog.models import model
from theformalera.function_claim import function, matches, safe
from theformalera.nodes.scan import scan
from theformalera.project.problems import UsageError
from theformalera.spec import Spec
from theformalera.version import VERSION

__version__ = VERSION

__all__ = [
    "Spec",
    "UsageError",
    "derived",
    "descriptor",
    "free",
    "function",
    "host",
    "implements",
    "kernel",
    "layout",
    "literal",
    "matches",
    "model",
    "node",
    "pipeline",
    "random",
    "safe",
    "scan",
    "scratch",
    "stage",
    "unused",
    "validate",
    "validate_against_catalog",
    "verify",
]
