"""A module in the form that Inductor writes."""

from pathlib import Path

import theformalera as tfe

SOURCE = (Path(__file__).parent / "samples/inductor_module.py.txt").read_text()


def test_its_call_is_proved_and_a_fault_has_its_line(tmp_path):
    (tmp_path / "right.py").write_text(SOURCE)
    (tmp_path / "wrong.py").write_text(SOURCE.replace("xindex < xnumel", "xindex <= xnumel"))
    right, wrong = tfe.verify(tmp_path, cache=False)
    assert right.verdict == "PROVED", right.message
    assert "other strides" in right.rejected[0]
    assert wrong.reason == "OUT_OF_BOUNDS", wrong.message
    assert "tl.load(" in SOURCE.splitlines()[wrong.counterexample.line - 1]
