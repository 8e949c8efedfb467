"""After a random edit of a labelled kernel, a run with the cache equals one without.

An edit changes one number, in the kernel, a jit helper, the spec or the annotation. The number is
written in place, or comes from a module, a data file or the environment.
"""

import ast
import random
from pathlib import Path

import pytest

KERNELS = Path(__file__).parents[1] / "kernels"
QUICK = [
    "proved/bit_masks_a_store",
    "proved/merged_tuples",
    "proved/typed_argument",
    "proved/warns_of_lost_literal",
    "traps/blocks_leave_gaps",
    "traps/divisor_zero",
    "traps/literal_too_short",
    "traps/one_floors_quotient",
    "traps/quotient_truncates",
]
CARRIERS = {
    "in place": None,
    "module": 'getattr(__import__("knobs"), "NUMBER")',
    "data file": 'json.loads(pathlib.Path("number.json").read_text())',
    "variable": 'json.loads(os.environ["KERNEL_NUMBER"])',
}
PARTS = ("kernel", "helper", "spec", "annotation")


def numbers(tree, part):
    """The literals in one part of a file."""
    roots = []
    for function in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
        marks = {ast.unparse(mark).partition("(")[0]: mark for mark in function.decorator_list}
        annotation = marks.get("tfe.implements")
        role = "kernel" if annotation else "helper" if "triton.jit" in marks else "spec"
        roots += function.body if role == part else []
        roots += [annotation] if annotation and part == "annotation" else []
    found = (node for root in roots for node in ast.walk(root) if isinstance(node, ast.Constant))
    return [node for node in found if type(node.value) in (int, float)]


def with_number(source, part, position, carrier, value):
    """The project's files, with one literal set to the value."""
    tree = ast.parse(source)
    literal, fetch = numbers(tree, part)[position], CARRIERS[carrier]
    literal.value = "HERE" if fetch else value
    head = "import json, os, pathlib\nimport triton.language as tl\n"
    is_compiled = fetch and part in ("kernel", "helper")
    head += f"NUMBER = tl.constexpr({fetch})\n" if is_compiled else ""
    text = ast.unparse(tree).replace("'HERE'", "NUMBER" if is_compiled else str(fetch))
    return {"k.py": head + text, "knobs.py": f"NUMBER = {value}", "number.json": str(value)}


@pytest.mark.parametrize("part", PARTS)
def test_a_cached_run_equals_an_uncached_one(verify, monkeypatch, tmp_path, part):
    rng = random.Random(part)
    sources = [(KERNELS / f"{name}.py").read_text() for name in QUICK]
    sources = [source for source in sources if numbers(ast.parse(source), part)]

    def run(edit, value, *flags):
        monkeypatch.setenv("KERNEL_NUMBER", str(value))
        results = verify(with_number(*edit, value), "k.py", *flags).report["results"]
        return [{**result, "seconds": 0, "cached": None} for result in results]

    changed = 0
    for carrier in CARRIERS:
        source = rng.choice(sources)
        position, literal = rng.choice([*enumerate(numbers(ast.parse(source), part))])
        edit = source, part, position, carrier
        before = run(edit, literal.value)
        value = rng.choice([literal.value + 1, literal.value * 2 or 2])
        after = run(edit, value)
        assert after == run(edit, value, "--no-cache"), (carrier, ast.unparse(literal), source)
        changed += after != before
    assert changed >= 2, "too few edits changed a result for this test to show anything"
