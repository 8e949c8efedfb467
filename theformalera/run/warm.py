"""Importing this module does, once, the work that every proof would otherwise repeat."""

import sys
from importlib import import_module

from theformalera.run.limits import limit_ir
from theformalera.run.rehearsal import rehearse
from theformalera.solver import backend

for _name in (
    "theformalera.spec.catalog",
    "theformalera.run.verify",
    "theformalera.run.jobs",
    "theformalera.launch.fingerprint",
    "theformalera.refute.search",
    "theformalera.refute.reproduce.script",
    "theformalera.frontend.library",
    "triton.compiler.code_generator",
    "numpy.ma",
    "numpy.random",
):
    import_module(_name)
limit_ir()
backend.warm_up()
# A miss in this cache writes to the page of the name that it evicts, which a fork must then copy.
getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
rehearse()
