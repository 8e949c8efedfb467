import ast

import pytest

from theformalera import syntax

SOURCE = "a = 1; b = 2\n\n@wrap\ndef f():\n    return c\nd = 3\n"


@pytest.mark.parametrize(
    ("line", "names"), [(1, "a b"), (2, ""), (3, "c wrap"), (5, "c wrap"), (6, "d"), (7, "")]
)
def test_the_statements_around_a_line_start_at_their_decorators(line, names):
    found = (node.id for node in syntax.around(SOURCE, line) if isinstance(node, ast.Name))
    assert sorted(found) == names.split()
