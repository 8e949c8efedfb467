import subprocess
import sys

from shell_support import GOOD, TARGET, WRONG, write


def pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-rA", "-p", "no:hypothesispytest", *arguments]
    run = subprocess.run(command, capture_output=True, text=True)
    return run.returncode, run.stdout + run.stderr


def test_each_result_is_an_item(tmp_path):
    files = {
        "theformalera.toml": "[project]\nkernels = ['kernels']",
        "pytest.ini": "[pytest]\ntestpaths = tests",
        "tests/test_plain.py": "def test_plain():\n    pass",
        "kernels/good.py": "from _theformalera_guards import guard_add\n" + GOOD,
        "kernels/wrong.py": WRONG,
    }
    write(tmp_path, files)
    good = f"kernels/good.py::add[{TARGET}]"
    code, out = pytest("--theformalera")
    assert code == 1 and "1 failed, 2 passed" in out, out
    assert f"PASSED {good}" in out and "FAILED · MISMATCH" in out
    code, out = pytest("--theformalera", good)
    assert code == 0 and "1 passed" in out, out
    code, out = pytest("--theformalera", "tests")
    assert code == 4 and "no annotated kernel found" in out, out
