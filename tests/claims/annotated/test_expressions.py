import random

import pytest
import triton
from launch_support import value

from theformalera.core.terms.core import var
from theformalera.errors import AnnotationError
from theformalera.nodes.expressions import as_term, parse
from theformalera.nodes.types import parse_type

PYTHON = {"cdiv": triton.cdiv, "next_power_of_2": triton.next_power_of_2}


def number(rng, depth):
    if depth == 0:
        return rng.choice(["A", "B", str(rng.randint(-3, 9))])
    a, b, divisor = number(rng, depth - 1), number(rng, depth - 1), rng.choice(["B", "3", "B + 2"])
    return rng.choice(
        [
            f"({a}) {rng.choice('+-*')} ({b})",
            f"({a}) {rng.choice(['//', '%'])} ({divisor})",
            f"cdiv({a}, {divisor})",
            f"{rng.choice(['min', 'max'])}({a}, {b})",
            f"next_power_of_2({a})",
            f"({a}) ** 2",
            f"({a}) if ({a}) < ({b}) <= 7 or not A == B else ({b})",
        ]
    )


def test_terms_and_ints_agree_with_python():
    rng = random.Random(0)
    for _ in range(200):
        text = number(rng, 2)
        expression = parse(text, "f")
        term = as_term(expression.evaluate({"A": var("A", -4, 9), "B": var("B", 1, 5)}))
        for _ in range(5):
            known = {"A": rng.randint(-4, 9), "B": rng.randint(1, 5)}
            assert value(term, known) == expression.evaluate(known) == eval(text, PYTHON, known)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("__import__('os').getcwd()", "not allowed"),
        ("abs(T)", "unknown function 'abs'"),
        ("triton.cdiv(T, 4)", "no module before it"),
        ("cdiv(T)", "takes 2 arguments"),
        ("cdiv(T, 4", "never closed"),
        ("T / 2", "divide with //"),
        ("T // 0", "divides by zero"),
        ("Tt", "Did you mean 'T'"),
        ("T > 1", "expected an integer"),
        ("9 ** 9 ** 9", "exponent may be at most"),
        ("(9 ** 64) ** 64", "256 bits"),
        ("(T + 1) ** 60", "degree at most"),
        ("T+" * 600 + "1", "1000 characters"),
        ("T" + " " * 1000 + "+ 1", "at most 1000 characters"),
        ("9" * 80, "at most 256 bits"),
        ("-" * 50 + "T", "nest at most"),
        ("T\0", "null"),
        (1.5, "expected an int or a string"),
        (lambda meta: 1, "not a function"),
    ],
)
def test_a_mistake_says_what_would_be_right(text, said):
    with pytest.raises(AnnotationError, match=said) as caught:
        parse(text, "grid[0]").integer({"T": var("T", 1, 9)})
    assert caught.value.field == "grid[0]"


def test_any_text_gives_a_value_or_an_annotation_error():
    rng, parsed = random.Random(1), 0
    words = [*"TT02+-*%/(),<", "64", "1e308", ".5", "**", "//", "==", "and", "not", "min(", "cdiv("]
    for _ in range(5000):
        text = " ".join(rng.choices(words, k=rng.randint(1, 7)))
        try:
            parse(text, "f").evaluate({"T": var("T", 0, 70)})
            parsed += 1
        except AnnotationError:
            continue
    assert parsed > 200


def test_types():
    assert parse_type("fp32", "f").shape is None
    assert parse_type("fp32[]", "f").shape == ()
    sizes = parse_type("bf16[cdiv(T, 4), H * 2]", "f").sizes({"T": 9, "H": 5})
    assert [size.data for size in sizes] == [3, 10]
    with pytest.raises(AnnotationError, match="Did you mean 'bf16'"):
        parse_type("torch.bfloat16[T]", "f")
