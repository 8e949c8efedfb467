import runpy
from pathlib import Path

MAKER = Path(__file__).parents[3] / "docs" / "make_operations.py"


def test_the_page_of_operations_is_current():
    maker = runpy.run_path(str(MAKER))
    assert maker["PAGE"].read_text() == maker["page"](), "run python docs/make_operations.py"
