"""Writes operations.md from the tables in the code: `python docs/make_operations.py`."""

from collections import defaultdict
from pathlib import Path

from theformalera.core.execute import machine
from theformalera.core.execute.ops import floats
from theformalera.core.torch import proxy
from theformalera.core.triton import ptx

PAGE = Path(__file__).with_name("operations.md")
TITLES = {
    "accesses": "Memory",
    "bits": "Floats and casts",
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
it lowers to are. Some are supported in part:

| Operation | Limit |
|---|---|
| Unlisted assembly or external function | Garbage, which blocks a proof only if it is used. |
| Atomics | Add, max and min. Swaps and old values only in [locks and counters](cooperation.md). |
| A float's bits | Sign, exponent, and whether the fraction is 0. One made from bits is exact. |
| `tl.dot_scaled` | e8m0 or float scales, on fp4, fp8 and bf16. A scale byte of 255 is NaN. |
| `tt.int_to_ptr` | One tensor's address plus whole elements, or a [table](routing.md) of such. |
| `tl.sort`, `tl.topk` | Floats and signed integers. |
| Gluon | Loads, stores and arithmetic in registers. |

{ir}

## Inline PTX

    tl.inline_asm_elementwise("ex2.approx.ftz.f32 $0, $1;", "=f,f", [x], tl.float32, True, 1)

is `tl.exp2(x)`: an approximate instruction's error counts as rounding. The text may have several of
these instructions, float literals and `.reg .f32` temporaries. `pack` must be 1.

{ptx}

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
        ptx=_listed(ptx.INSTRUCTIONS),
        libdevice=_listed(floats.LIBDEVICE),
        torch=_table("Where", ((title, torch[space]) for space, title in NAMESPACES.items())),
    )


if __name__ == "__main__":
    PAGE.write_text(page())
