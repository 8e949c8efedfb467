from html.parser import HTMLParser

import pytest
from model_support import CONFIGS, nodes_of, spec_of
from shell_support import HEAD, WRONG, kernel

from theformalera.catalog import qwen
from theformalera.emit.graph import graph

MARKUP = '</pre><script>alert("x")</script>'
ANNOTATION = kernel().partition(")\n@triton.jit")[0].replace("@tfe", "tfe")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.elements = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.elements.append({"tag": tag, "text": "", **dict(attributes)})

    def handle_data(self, data):
        if self.elements:
            self.elements[-1]["text"] += data

    def texts(self, tag):
        return [element["text"].strip() for element in self.elements if element["tag"] == tag]


def test_the_page_marks_the_line_the_node_and_the_addresses(verify, tmp_path):
    sources = {
        "a.py": WRONG.replace("x - h, mask=offs < n)", f"x - h, mask=offs < n)  # {MARKUP}"),
        "b.py": HEAD + kernel("overruns", mask="offs <= n", block="2048"),
        "c.py": HEAD + kernel(target=MARKUP),
        "d.py": HEAD + ANNOTATION + ")(tfe.kernel('.lib/theirs.py:theirs'))",
        ".lib/theirs.py": HEAD + "@triton.jit" + kernel("theirs").partition("@triton.jit")[2],
    }
    run = verify(sources, ".", "--html", "page.html")
    assert run.column("reason") == ["MISMATCH", "OUT_OF_BOUNDS", "ANNOTATION", None]
    page = Page((tmp_path / "page.html").read_text())
    assert page.texts("mark")[0].endswith(MARKUP) and not page.texts("script")
    assert all(e.get("href", "#").startswith("#") and "src" not in e for e in page.elements)
    assert [e.get("class") for e in page.elements].count("node FAILED") == 1
    assert any(line.startswith("def theirs(") for line in page.texts("span"))
    labels = page.texts("text")
    assert "X + 5120" in labels and any(", which is y[0, " in label for label in labels)


@pytest.mark.parametrize("config", [qwen.CONFIG, *CONFIGS.values()], ids=["catalog", *CONFIGS])
def test_the_graph_has_every_node_below_its_inputs_and_none_overlap(config):
    spec = spec_of(config)
    drawn, flow = graph(spec.structure.flow), spec.structure.flow
    assert set(drawn.boxes) == set(nodes_of(spec))
    for name, (x, y) in drawn.boxes.items():
        assert drawn.box[0] / 2 <= x <= drawn.width - drawn.box[0] / 2 and y < drawn.height
        assert all(drawn.boxes[source][1] < y for source in flow[name])
        assert sum(b == y and abs(a - x) < drawn.box[0] for a, b in drawn.boxes.values()) == 1
