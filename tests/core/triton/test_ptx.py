"""Inline PTX is read only where all of it is understood."""

import pytest

from theformalera.core.triton import ptx


def test_a_temporary_carries_a_value_between_instructions():
    text = "{ .reg .f32 t; mul.f32 t, $1, 0f40000000; ex2.approx.f32 $0, t; }"
    steps, results = ptx.read(text, "=f,f", ["f32"], ["f32"])
    assert steps == [
        ("constant", (), "f32", 2.0),
        ("mul", (0, 1), "f32", 0),
        ("exp2", (2,), "f32", 0),
    ]
    assert results == [3]


@pytest.mark.parametrize(
    ("text", "constraints", "operand"),
    [
        ("@p ex2.approx.f32 $0, $1;", "=f,f", "f32"),
        ("ex2.approx.f32 $0, $1;", "=f,r", "i32"),
        ("ex2.approx.f32 $0, $1;", "=f,0", "f32"),
        ("add.f32 $0, $0, $1;", "=f,f", "f32"),
        ("add.rz.f32 $0, $1, $1;", "=f,f", "f32"),
        ("add.sat.f32 $0, $1, $1;", "=f,f", "f32"),
        ("add.f32 $0, $1;", "=f,f", "f32"),
        ("ex2.approx.f32 $1, $1; ex2.approx.f32 $0, $1;", "=f,f", "f32"),
        ("{ .reg .f32 t; ex2.approx.f32 t, $1; }", "=f,f", "f32"),
        ("ex2.approx.f32 $0, $1; exit;", "=f,f", "f32"),
        ("cvt.f32.f16 $0, $1;", "=f,h", "bf16"),
    ],
)
def test_anything_else_is_refused(text, constraints, operand):
    assert ptx.read(text, constraints, [operand], ["f32"]) is None
