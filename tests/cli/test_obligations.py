"""Each result says which obligations are proved, whatever its verdict."""

import pytest
from shell_support import HEAD, kernel, spec

OWN = "acme/ops@1.0:add"
SAFE = dict.fromkeys(("launch", "memory", "integers", "races"), "proved")
OPAQUE = spec(body="__import__('torch').fft.fft(x).real")


def obligations(run):
    (result,) = run.report["results"]
    return {k: v for k, v in result["obligations"].items() if k in (*SAFE, "values")}


@pytest.mark.parametrize(
    ("options", "statuses"),
    [
        ({}, SAFE | {"values": "proved"}),
        ({"value": "x - h"}, SAFE | {"values": "failed"}),
        ({"mask": "offs <= n", "block": "4096"}, {"memory": "failed", "values": "unknown"}),
    ],
)
def test_statuses(verify, options, statuses):
    found = obligations(verify({"k.py": HEAD + kernel(**options)}, "k.py"))
    assert found.items() >= statuses.items()


def test_safety_needs_no_spec(verify, tmp_path):
    run = verify({"k.py": HEAD + OPAQUE + kernel(target=OWN)}, "k.py", "--html", "page.html")
    assert run.column("verdict") == ["UNKNOWN"]
    assert obligations(run) == SAFE | {"values": "unknown"}
    for text in (run.out, (tmp_path / "page.html").read_text()):
        assert "launch, memory, integers and races are proved; values" in text


def test_an_unsafe_kernel_fails_though_its_spec_cannot_be_read(verify):
    source = HEAD + OPAQUE + kernel(target=OWN, mask="offs <= n", block="4096")
    assert verify({"k.py": source}, "k.py").column("reason") == ["OUT_OF_BOUNDS"]


def test_a_failure_shows_its_guesses_and_the_rest_when_asked(verify):
    source = HEAD + kernel(value="x - h").replace('"X": "x", "Hh": "h", ', "")
    short, long = verify({"k.py": source}, "k.py").out, verify({}, "k.py", "--verbose").out
    assert "Hh = h (position, a guess)" in short and "X = x (name)" not in short
    assert "Hh = h (position, a guess)" in long and "X = x (name)" in long
