from function_support import HEAD, KERNEL, OPTIONS, function
from triage_support import CONFIG

FILE = "kernels/scale.py"
WIDER = OPTIONS.replace("4096", "8192")
SAFE = function("unspecified").replace("matches(lambda x: 2 * x, ", "safe(")


def triage(space, olds, news):
    space.commit({"theformalera.toml": CONFIG, FILE: HEAD + KERNEL + "".join(olds)})
    space.write({FILE: HEAD + KERNEL + "".join(news)})
    run = space.run("triage")
    assert run.report, run.err
    return run.code, {(f["kernel"], f["kind"]): f for f in run.report["findings"]}


def test_only_a_proof_against_the_same_reference_covers_a_changed_function(space):
    names = ("same", "mended", "broken", "redefined", "unclaimed", "removed")
    code, rows = triage(
        space,
        [*map(function, names), SAFE],
        [
            function("same", first="# a comment"),
            function("mended", first="x = x.clone()"),
            function("broken", factor="3.0"),
            function("redefined", "lambda x: 3 * x", factor="3.0"),
            function("unclaimed").replace("@tfe", "# @tfe"),
            SAFE.replace("2.0", "3.0"),
        ],
    )
    assert code == 1
    assert {name: (row["bucket"], *row["tags"]) for (name, _), row in rows.items()} == {
        "mended": ("COVERED",),
        "broken": ("LOOSE", "unproved"),
        "redefined": ("LOOSE", "unspecified"),
        "unspecified": ("LOOSE", "unspecified"),
        "unclaimed": ("LOOSE", "unproved"),
        "removed": ("OUT_OF_SCOPE",),
    }


def test_a_new_condition_is_judged_in_each_profile(space):
    _, rows = triage(
        space,
        map(function, ("asserts", "assumes", "widened")),
        [
            function("asserts", first="assert len(x) <= 1000"),
            function("assumes", options=f"{OPTIONS}, assume=['contiguous(x)']"),
            function("widened", options=WIDER),
        ],
    )
    assert {key: row["bucket"] for key, row in rows.items()} == {
        ("asserts", "launcher assert"): "LOOSE",
        ("asserts", "function"): "COVERED",
        ("assumes", "assumption"): "LOOSE",
        ("widened", "spec"): "COVERED",
    }
    row = rows["asserts", "launcher assert"]
    assert (row["new"], row["citation"]) == ("T <= 1000", space.line(FILE, "assert len"))
    decode, prefill = row["cells"].values()
    assert (decode["state"], prefill["witness"]) == ("forced", {"T": 1001})
