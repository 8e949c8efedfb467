"""Kernels that a function defines, and all that a kernel lacks in one message."""

import pytest
from library_support import blocks, n_of

from theformalera.errors import AnnotationError

KERNEL = """
    @triton.jit
    def kernel(X):
        tl.store(X, N)
"""


def made(package, before, after="    return kernel\n", top="", **more):
    source = f"{top}\ndef make(size, other=1):\n{before}{KERNEL}{after}"
    return package(source, **{"reference": "acme.ops:make.kernel", **more})


@pytest.mark.parametrize(
    ("before", "top", "given", "n"),
    [
        ("", "N = tl.constexpr(3)", None, 3),
        ("    N = tl.constexpr(M + 1)\n", "N = tl.constexpr(3)\nM = 4", None, 5),
        ("    import acme_native\n    N = tl.constexpr(2 * size)\n", "", {"size": 4}, 8),
        ("    from .sizes import N\n", "", None, 9),
    ],
)
def test_a_nested_kernel_sees_its_functions_locals(package, before, top, given, n):
    assert n_of(made(package, before, top=top, globals=given, sizes="N = tl.constexpr(9)")) == n


def test_a_local_does_not_hide_a_global_from_a_helper(package):
    loaded = package(
        """
        N = tl.constexpr(3)

        @triton.jit
        def helper():
            return N

        class Op:
            def make(self):
                N = tl.constexpr(4)

                @triton.autotune(configs=[triton.Config({"BLOCK": 2 * N.value})], key=[])
                @triton.jit
                def kernel(X, BLOCK: tl.constexpr):
                    tl.store(X, N + helper())

                return kernel
        """,
        reference="acme.ops:Op.make.<locals>.kernel",
    )
    helper = loaded.kernel.fn.fn.__globals__["helper"]
    assert (n_of(loaded), helper.fn.__globals__["N"].value, blocks(loaded)) == (4, 3, [8])


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("    N = tl.constexpr(other)\n", "", "`other`: it is a parameter of make"),
        ("    for N in (1, 2):\n        pass\n", "", "a loop in make sets it"),
        ("    N = 1\n", "    kernel[(1,)](size)\n    N = 2\n", "sets it again"),
    ],
)
def test_a_local_whose_value_is_in_doubt_is_refused(package, before, after, words):
    with pytest.raises(AnnotationError, match=words):
        made(package, before, after)


def test_a_nested_kernels_full_name_is_suggested(package):
    with pytest.raises(AnnotationError, match=r"nearest kernels are make\.kernel"):
        made(package, "", reference="acme.ops:kernel")


def test_every_global_that_is_lacking_is_named_at_once(package):
    source = """
        from acme_native import A, B, CONFIGS, UNUSED

        @triton.jit
        def helper():
            return B

        @triton.autotune(configs=CONFIGS, key=[])
        @triton.jit
        def kernel(X):
            tl.store(X, A + helper())
    """
    with pytest.raises(AnnotationError) as error:
        package(source)
    assert 'globals={"CONFIGS": ..., "A": ..., "B": ...}' in str(error.value)
