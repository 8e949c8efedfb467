"""Writes operations.md from the tables in the code: `python docs/make_operations.py`."""

from collections import defaultdict
from pathlib import Path

from theformalera.core.execute import machine
from theformalera.core.execute.ops import floats
from theformalera.core.torch import proxy

PAGE = Path(__file__).with_name("operations.md")
TITLES = {
    "accesses": "Memory",
    "control": "Calls and control flow",
    "floats": "Floats and casts",
    "hints": "Hints and assertions",
    "integers": "Integers and pointers",
    "reductions": "Dots, reductions and scans",
    "shapes": "Tile shapes",
}
NAMESPACES = {
    "torch": "`torch`",
    "Tensor": "methods of a tensor",
    "F": "`torch.nn.functional`",
    "linalg": "`torch.linalg`",
    "special": "`torch.special`",
}
TEMPLATE = """# Supported operations

`python docs/make_operations.py` writes this page from the code, and a test keeps it current.
Anything not listed gives UNKNOWN · UNSUPPORTED, with its name and line.

## Triton

The prover reads Triton's IR, so a `triton.language` function is supported when the operations that
it lowers to are. Some are supported in part: inline assembly, an unlisted external function and a
float built from bits are read as garbage, which blocks a proof only if the value is used, and the
atomics are add, max and min.

{ir}

## libdevice

Each name also stands for its fast, double-precision and rounding-mode forms.

{libdevice}

## PyTorch, in specs

Python's operators, indexing, and the in-place forms of the methods work too. Some are supported in
part: products need floats, and adaptive pooling needs a size that divides the input's.

{torch}
"""


def _listed(names):
    return ", ".join(f"`{name}`" for name in sorted(names))


def _table(heading, groups):
    rows = (f"| {title} | {_listed(names)} |" for title, names in groups if names)
    return "\n".join([f"| {heading} | Operations |", "|---|---|", *rows])


def page():
    ir, torch = defaultdict(list), defaultdict(list)
    for name, handler in machine.HANDLERS.items():
        module = handler.__module__.rpartition(".")[2]
        if "." in name:
            ir[TITLES.get(module, module.capitalize())].append(name)
    ir[TITLES["control"]] += ["cf.br", "cf.cond_br"]
    for space, _, name in (path.partition(".") for path in proxy.OPS):
        # The table lists a name both as a function and as a method, even if torch has only one.
        if hasattr(proxy._NAMESPACES[space], name) and not name.startswith("_"):
            torch[space].append(name)
    return TEMPLATE.format(
        ir=_table("Kind", sorted(ir.items())),
        libdevice=_listed(floats.LIBDEVICE),
        torch=_table("Where", ((title, torch[space]) for space, title in NAMESPACES.items())),
    )


if __name__ == "__main__":
    PAGE.write_text(page())
