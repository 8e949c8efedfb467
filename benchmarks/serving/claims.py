"""A short way to write a claim about a drawn kernel.

The decorated function is the reference, and its defaults are the claim's inputs: a string is a type
or an expression in the dims, and anything else is a literal. Keyword-only ones are passed by name.
A capitalised option is a dim: its range, or its greatest size. Tensors are contiguous, as a
server's are, except those in `strided`.
"""

import inspect
from functools import partial

import theformalera as tfe
from theformalera.annotation import RECORDED, Literal
from theformalera.claims.functions.loading import load

CLAIMS = {}
"""For each kernel, a function that makes its claim and the node, if any, that the claim names."""


def _parts(reference, options):
    parameters = inspect.signature(reference).parameters.values()
    given = {p: p.default for p in parameters if p.default is not p.empty}
    spans = {name: options.pop(name) for name in list(options) if name[0].isupper()}
    return given, {n: (1, span) if isinstance(span, int) else span for n, span in spans.items()}


def _function_claim(module, name, reference, call=None, strided=(), assume=(), **options):
    given, dims = _parts(reference, options)
    inputs, keywords, dense = {}, {}, []
    for parameter, value in given.items():
        entry = value if isinstance(value, str | Literal) else tfe.literal(value)
        (keywords if parameter.kind is parameter.KEYWORD_ONLY else inputs)[parameter.name] = entry
        if isinstance(value, str) and "[" in value and parameter.name not in strided:
            dense.append(f"contiguous({parameter.name})")
    function = tfe.function(f"{module}:{name}")
    if call is not None:
        loaded = load(function)

        def function(*args, **kwargs):
            return call(loaded, *args, **kwargs)

    options |= {"inputs": inputs, "keywords": keywords, "dims": dims, "assume": [*dense, *assume]}
    if module.startswith("flag_gems"):
        options["transparent"] = ["LibEntry", "LibTuner"]
    tfe.matches(reference, **options)(function)
    return RECORDED[-1], None


def _kernel_claim(kernel, reference, outputs, **options):
    given, dims = _parts(reference, options)
    declared = {key: options.pop(key, None) for key in ("requires", "lengths", "minus_inf")}
    inputs, spec = {p.name: value for p, value in given.items()}, tfe.Spec("serving/kernel@1.0")
    spec.node("node", inputs=inputs, outputs=outputs, dims=dims, **declared)(reference)
    tfe.implements(spec.nodes[0].target, **options)(tfe.kernel(kernel))
    return RECORDED[-1], spec.nodes[0]


def _recorder(kernel, make):
    def record(reference):
        CLAIMS[kernel] = partial(make, reference)
        return reference

    return record


def launcher(kernel, name, **options):
    """A function claim about `name`, which launches `kernel`.

    `call(function, *inputs)` may adapt the inputs to it. The other options are those of
    `tfe.matches`.
    """
    module = kernel.partition(":")[0]
    return _recorder(kernel, partial(_function_claim, module, name, **options))


def annotated(kernel, **options):
    """An annotation, with the options of `Spec.node` and of `tfe.implements`."""
    return _recorder(kernel, partial(_kernel_claim, kernel, **options))
