"""A reproducer exits 1, and 0 once the kernel or its annotation is corrected."""

import ast
import subprocess
import sys

import pytest
from refute_support import SAMPLES, claims, counterexample

from theformalera.results import Settings
from theformalera.run.decision import verify

FAULTY = SAMPLES / "faulty.py"
FIXES = {
    "off_by_one": ("i <= N", "i < N"),
    "first_block_only": ("    i = tl.arange(0, 16)\n", "    i = lanes()\n"),
    "saturates": ("0.0, 448.0", 'float("0"), float("inf")'),
    "slightly_off": ("2.000002", "2.0"),
    "sums_garbage": ("mask=j < N)  # here", "mask=j < N, other=0.0)"),
    "loses_updates": ("tl.store(Y + row, tl.load(Y + row) + ", "tl.atomic_add(Y + row, "),
    "lanes_collide": ("other=0.0))  # here", "other=0.0), mask=i < N)"),
    "false_hint": ("N % 2 == 1", "N > 0"),
    "zero_divisor": ("0 // (N - 2)", "0 // N"),
    "wraps": ("tl.program_id(0) * 4096", "tl.program_id(0).to(tl.int64) * 4096"),
    "wraps_late_in_a_loop": ("i = row * 4096 + j", "i = tl.cast(row, tl.int64) * 4096 + j"),
    "never_ends": ("1 - j // 2", "1"),
    "rows_on_axis_1": ('"M"), domain={"N": 16}', '"M"), domain={"N": 16, "M": (1, 65535)}'),
    "shares_pages": ('grid=("B",),', 'grid=("B",), assume=["distinct(table)"],'),
    "skips_a_part": ("parts.mean(1)", "parts.sum(1)"),
}


@pytest.mark.parametrize("kernel", FIXES)
def test_it_shows_the_fault_until_that_is_fixed(kernel, status, tmp_path):
    script, fixed = tmp_path / "script.py", tmp_path / "fixed.py"
    leads = kernel in ("wraps", "wraps_late_in_a_loop", "rows_on_axis_1")
    script.write_text(counterexample(FAULTY, kernel, leads=leads).script)
    assert FIXES[kernel][0] in FAULTY.read_text()
    fixed.write_text(FAULTY.read_text().replace(*FIXES[kernel]))
    assert (status(script), status(script, fixed)) == (1, 0)


@pytest.mark.parametrize(
    ("kernel", "fix"),
    [
        ("stalls", ("[], tl.float16", "[], tl.float32")),
        ("loses_a_literal", ("tl.abs(z) + 1e-8", "tl.abs(z).to(tl.float32) + 1e-8")),
    ],
)
def test_a_witness_shows_in_the_kernels_own_types(kernel, fix, status, tmp_path):
    file, script, fixed = SAMPLES / "imprecise.py", tmp_path / "script.py", tmp_path / "fixed.py"
    annotation, variant = claims(file)[kernel]
    result = verify(annotation, annotation.target, variant.node, Settings())
    script.write_text(result.counterexample.script)
    fixed.write_text(file.read_text().replace(*fix))
    assert (status(script), status(script, fixed)) == (1, 0)


def test_a_script_that_cannot_run_says_neither(status, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(counterexample(FAULTY, "off_by_one").script)
    assert status(script, tmp_path / "missing.py") == 2


def test_it_needs_no_solver_and_awkward_paths_stay_text(tmp_path):
    folder = tmp_path / 'a """ é\n\\ b'
    folder.mkdir()
    (folder / "awkward.py").write_text(FAULTY.read_text())
    text = counterexample(folder / "awkward.py", "saturates").script
    assert len(ast.parse(text).body) == 9
    (tmp_path / "script.py").write_text(text)
    (tmp_path / "z3.py").write_text("raise ImportError")
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "y[0] is 448" in done.stdout


def test_a_reproducer_needs_none_of_the_tools_other_dependencies():
    absent = "['z3', 'tomli', 'click', 'rich', 'jinja2']"
    code = f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
    code += "import theformalera.refute.reproduce.main, theformalera.refute.reproduce.gpu"
    subprocess.run([sys.executable, "-c", code], check=True)
