"""Checks a rules pack against the real Triton release, with no GPU. Exits 1 on a disagreement.

python scripts/confirm_rules.py                # the installed release
python scripts/confirm_rules.py DIR...         # each `pip install --no-deps --target DIR`
"""

import inspect
import os
import re
import subprocess
import sys
import warnings
from types import SimpleNamespace


def compiled(kernel, stored, constants):
    """The kernel's IR as text, or None if Triton rejects it."""
    from triton._C.libtriton import ir
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource, make_backend
    from triton.compiler.errors import CompilationError

    target, context = GPUTarget("cuda", 90, 32), ir.context()
    backend = make_backend(target)
    options = backend.parse_options({})
    ir.load_dialects(context)
    backend.load_dialects(context)
    source = ASTSource(
        kernel, {"X": f"*{stored}", **dict.fromkeys(constants, "constexpr")}, constants
    )
    codegen, modules = backend.get_codegen_implementation(options), backend.get_module_map()
    try:
        return str(source.make_ir(target, options, codegen, modules, context))
    except CompilationError:
        return None


def comparisons():
    """Yield (rule, what was tried, whether the pack objects, whether Triton does)."""
    import triton
    import triton.language as tl
    from rule_probes import PROBES

    from theformalera.claims.annotated.kernels import Kernel
    from theformalera.tools.check.packs import PACKS
    from theformalera.tools.check.rules import AUTOTUNE_RULE, rule_problems
    from theformalera.tools.check.tiles import TileType

    pack = PACKS[triton.__version__]
    for rule, kernel, stored, constants in PROBES:
        arguments = {"X": TileType(tl.pointer_type(tl.dtype(stored)), ()), **constants}
        said = {p.rule for p in rule_problems(pack, "", Kernel(kernel, (), {}), [arguments])}
        text = compiled(kernel, stored, constants)
        objects = text is None
        if rule == "bf16-scan":
            objects = bool(re.search(r"tt\.scan\.return \S+ : bf16", text))
        # A rejection that is blamed on another rule, or a problem from one, is a disagreement.
        predicted = rule in said if objects else bool(said)
        yield rule, f"{kernel.__name__}({stored}, {constants})", predicted, objects
    for name in sorted({name for other in PACKS.values() for name in other.missing}):
        yield "function-exists", f"tl.{name}", name in pack.missing, not hasattr(tl, name)
    for name, word in sorted({k for other in PACKS.values() for k in other.missing_keywords}):
        function = getattr(tl, name)
        lacks = word not in inspect.signature(getattr(function, "fn", function)).parameters
        yield "keyword-exists", f"{name}({word}=)", (name, word) in pack.missing_keywords, lacks
    kernel = PROBES[0][1]
    for keyword in ("key", "reset_to_zero", "restore_value"):
        for name in ("X", "nothing"):
            given = {"key": [], keyword: [name]}
            tuner = SimpleNamespace(configs=[], keys=given["key"], **given)
            said = rule_problems(pack, "", Kernel(kernel, (tuner,), {}), [])
            try:
                objects = not triton.autotune([triton.Config({})], **given)(kernel)
            except ValueError:
                objects = True
            yield AUTOTUNE_RULE, f"{keyword}=[{name!r}]", bool(said), objects


def confirm():
    import triton

    warnings.simplefilter("ignore")
    rows = list(comparisons())
    wrong = [row for row in rows if row[2] != row[3]]
    for rule, tried, predicted, objects in wrong:
        print(f"{rule}: {tried}: the pack says {predicted}, and Triton says {objects}")
    rules = sorted({row[0] for row in rows})
    print(f"Triton {triton.__version__}: {len(rows) - len(wrong)} of {len(rows)} probes agree")
    print(f"rules: {' '.join(rules)}")
    return int(bool(wrong))


def confirm_in(folder):
    path = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
    if not os.path.isdir(os.path.join(folder, "triton")):
        sys.exit(f"{folder} holds no Triton")
    return subprocess.call([sys.executable, __file__], env={**os.environ, "PYTHONPATH": path})


if __name__ == "__main__":
    sys.exit(max(map(confirm_in, sys.argv[1:])) if sys.argv[1:] else confirm())
