"""Corners of `specs` and `coverage`. Their main tests are in test_commands.py."""

import json
from dataclasses import replace

from typer.testing import CliRunner

from theformalera.catalog import qwen
from theformalera.cli import application
from theformalera.results import Result
from theformalera.tools.coverage import rows


def test_a_target_after_json_is_not_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = CliRunner().invoke(application(), ["specs", "--json", "ops@1.0:softmax"])
    assert json.loads(run.stdout)["target"] == "ops@1.0:softmax"
    assert not list(tmp_path.iterdir())
    assert "Use ops@1.0:softmax" in str(
        CliRunner().invoke(application(), ["specs", "softmax"]).exception
    )


def test_a_limit_on_a_parameter_narrows_the_dim_that_it_is_bound_to():
    node = qwen.spec.nodes[0]
    bindings = {"n": {"value": "T * H"}, "BLOCK": {"value": 128}}
    result = Result("k", "k.py", 1, node.target, None, domain={"T": (1, 99)}, bindings=bindings)
    for text, status in (("n <= 5120", "narrowed"), ("BLOCK > 1", "proved")):
        assert rows(qwen.spec, [(replace(result, assumptions=(text,)), [])])[0].status == status
