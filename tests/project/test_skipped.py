"""No annotation is skipped in silence, and a file that asks for a GPU finds one."""

import textwrap

import pytest
from shell_support import GOOD, HEAD, TARGET, gpu_is_real, kernel, kernel_type

from theformalera.results import Reason

CLAIM = "tfe.implements('a@1:x', grid=(1,))"
BARE = HEAD + "@triton.jit\ndef k(X):\n    pass\n"
HELPER = HEAD + f"def claim(k):\n    return {CLAIM}(k)\ndef claims():\n    return {CLAIM}\n"


def under(head, body=None):
    return f"{head}\n{textwrap.indent(body or kernel('hidden'), '    ')}\n"


def outcomes(pool):
    found = pool.discover()
    assert not found.broken, found.broken
    answers = pool.map(kernel_type, found.claims)
    assert all(a.reason is Reason.ANNOTATION for a in answers if not isinstance(a, tuple))
    return [(c.file, isinstance(a, tuple)) for c, a in zip(found.claims, answers, strict=True)]


SKIPPED = {
    "main": under('if __name__ == "__main__":'),
    "uncalled": under("def make(block):"),
    "called_in_main": under("def make():") + "if __name__ == '__main__':\n    make()",
    "method": under("class A:", under("def make(self):")),
    "swallowed": under("try:", "import nowhere\n" + kernel()) + "except ImportError:\n    pass",
    "empty_loop": under("for _ in ():", f"{CLAIM}(k)"),
    "no_at_sign": f"{CLAIM}\n",
    "alias": "claim = tfe.implements\n" + under("if False:", "claim('a@1:x')(k)"),
    "local_import": under("def f():", "from theformalera import implements as i\ni('a@1:x')(k)"),
    "partial": "import functools\nclaim = functools.partial(tfe.implements, 'a@1:x')\n"
    + under("if False:", "claim()(k)"),
    "pipeline": under("def f():", "return tfe.pipeline('a@1:x', stages=[tfe.stage(k)])"),
    "helper": "import helper\n" + under("if False:", "helper.claim(k)"),
    "decorator": "from helper import claim\n" + under("if False:", "@claim\ndef f(): pass"),
    "factory": "from helper import claims\n" + under("if False:", "@claims()\ndef f(): pass"),
}


def test_an_annotation_that_never_ran_is_one_error(pool_of):
    files = {f"case_{name}.py": BARE + source for name, source in SKIPPED.items()}
    found = outcomes(pool_of(files | {"helper.py": HELPER}))
    assert found == [(name, False) for name in sorted(files)]


def test_the_error_names_the_kernel_and_the_condition_and_the_rest_is_verified(verify):
    run = verify({"k.py": GOOD + SKIPPED["main"]}, "k.py")
    assert (run.code, run.column("verdict")) == (2, ["PROVED", "ERROR"])
    assert (run.column("kernel"), run.column("target")) == (["add", "hidden"], [TARGET] * 2)
    assert "under `if __name__ == '__main__'`" in run.out


@pytest.mark.parametrize("paths", [["."], ["maker.py", "helper.py"]])
def test_helpers_that_other_files_call_are_no_error(pool_of, paths):
    files = {
        "helper.py": HELPER,
        "maker.py": HEAD + under("def _make():") + "def make():\n    _make()",
        "user.py": BARE + "import helper\nfrom maker import make as m\nm()\nhelper.claims()(k)\n"
        "def launch():\n    m()",
    }
    assert outcomes(pool_of(files, paths)) == [("user.py", True)] * 2 * (paths == ["."])


def test_a_file_answers_for_the_helper_that_it_does_not_call(pool_of):
    files = {
        "maker.py": HEAD + under("def make():"),
        "user.py": "import maker\nif __name__ == '__main__':\n    maker.make()",
    }
    assert outcomes(pool_of(files)) == [("user.py", False)]


def test_a_file_sees_the_stand_in_gpu_only_as_it_is_imported(pool_of):
    source = """
        import torch
        DEVICE = triton.runtime.driver.active.get_active_torch_device()
        assert DEVICE.type == "cuda" and tl.target_info.is_cuda()
        assert torch.cuda.get_device_properties(DEVICE).multi_processor_count == 132
        assert torch.arange(3, device=DEVICE).cuda().sum() == 3
        assert torch.cuda.is_available.__wrapped__
    """
    source = HEAD + textwrap.dedent(source) + under("if torch.cuda.is_available():")
    pool = pool_of({"k.py": source})
    assert pool.map(gpu_is_real, pool.discover().claims) == [True]


def test_a_launch_at_import_is_explained(pool_of):
    (broken,) = pool_of({"k.py": BARE + "k[(1,)](1)"}).discover().broken
    assert "it launches a kernel; put that under" in broken.message
