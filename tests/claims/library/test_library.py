"""`tfe.kernel` on small made-up packages."""

import os
import sys

import pytest
import triton
import triton.language as tl
from library_support import TUNED, USES_N, blocks, n_of

import theformalera as tfe
from theformalera.annotation import RECORDED
from theformalera.claims.library.definitions import jit_of
from theformalera.core.hardware import gpu
from theformalera.errors import AnnotationError


def test_a_checkout_has_a_version_though_other_packages_do_not(package):
    source = """
    from importlib.metadata import version

    def has(name):
        try:
            return bool(version(name))
        except ImportError:
            return False

    N = tl.constexpr(10 * has("acme") + has("acme-native"))
    """
    assert package(source, USES_N).kernel.fn.__globals__["N"].value == 10


def ttir(loaded, **constants):
    from triton._C.libtriton import ir
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource, make_backend

    target = GPUTarget("cuda", 90, 32)
    backend, context = make_backend(target), ir.context()
    options = backend.parse_options({})
    ir.load_dialects(context)
    backend.load_dialects(context)
    signature = {"X": "*i32", **dict.fromkeys(constants, "constexpr")}
    source = ASTSource(jit_of(loaded.kernel), signature, constants)
    codegen = backend.get_codegen_implementation(options)
    return str(source.make_ir(target, options, codegen, backend.get_module_map(), context))


def test_follows_helpers_and_re_exports_with_true_lines(package, tmp_path):
    loaded = package(
        """
        import missing_dependency
        from .exports import double, unused
        from acme import maths
        raise SystemExit

        @triton.jit
        def kernel(X):
            tl.store(X, double(tl.load(X)) + maths.offset())
        """,
        exports="from acme.maths import *\nfrom nowhere import unused\n",
        maths="""
        TWO, OFFSET = tl.constexpr(2), tl.constexpr(4321)

        @triton.jit
        def double(x):
            return x * TWO

        @triton.jit
        def offset():
            return OFFSET
        """,
    )
    text = ttir(loaded)
    assert "4321" in text
    assert f'{tmp_path}/acme/ops.py":11:' in text
    assert f'{tmp_path}/acme/maths.py":8:' in text
    assert {os.path.basename(file) for file in loaded.files} >= {"ops.py", "exports.py", "maths.py"}
    assert not any(name.startswith("acme") for name in sys.modules)


@pytest.mark.parametrize(
    "source",
    [
        "N = tl.constexpr(1)" + USES_N + "N = tl.constexpr(7)",
        "a = 7\nN = tl.constexpr(a)\na = 1" + USES_N,
        "a = 3\na += 4\nN = tl.constexpr(a)" + USES_N,
        "def f():\n    return a\na = 7\nN = tl.constexpr(f())\na = 1" + USES_N,
        "N = 0\ndef setup():\n    global N\n    N = tl.constexpr(7)\nsetup()" + USES_N,
        "for i in range(8):\n    N = tl.constexpr(i)" + USES_N,
        "N = 0\nglobals()['N'] = tl.constexpr(7)" + USES_N,
        "try:\n    from nowhere import N\nexcept ImportError:\n    N = tl.constexpr(7)" + USES_N,
        "class Sizes:\n    n = 1\nSizes.n = 7\nN = tl.constexpr(Sizes.n)" + USES_N,
        "a = [1]\nb = len(a)\na.append(2)\nN = tl.constexpr(3 * len(a) + b)" + USES_N,
        "import os\nos.environ['ACME_N'] = '7'\nN = tl.constexpr(int(os.getenv('ACME_N')))"
        + USES_N,
        "import dataclasses\n@dataclasses.dataclass\nclass A:\n    n: 'int' = 7\n"
        "N = tl.constexpr(A().n)" + USES_N,
    ],
)
def test_a_global_has_the_value_that_an_import_would_give(package, source):
    assert n_of(package(source)) == 7
    assert "ACME_N" not in os.environ


@pytest.mark.parametrize(
    "source",
    [
        "for b in (1, 2):\n    CONFIGS.append(config(b))" + TUNED,
        "CONFIGS.append(config(1))" + TUNED + "CONFIGS.append(config(2))",
        "CONFIGS += [config(1)]" + TUNED + "CONFIGS += [config(2)]",
        "import operator\n_ = operator.iconcat(CONFIGS, [config(1), config(2)])" + TUNED,
        "same = CONFIGS\nsame.extend([config(1), config(2)])" + TUNED,
        "def add(b):\n    CONFIGS.append(config(b))\nadd(1)\n_ = add(2)" + TUNED,
        "def fill(to):\n    to += [config(1), config(2)]\n_ = fill(CONFIGS)" + TUNED,
        "CONFIGS = [config(1), config(2)]" + TUNED + "CONFIGS = [config(3)]",
        "CONFIGS = [config(1)]" + TUNED + "kernel.configs.append(config(2))",
        "CONFIGS = [config(1), config(3)]"
        + TUNED
        + "for c in CONFIGS[1:]:\n    c.kwargs['BLOCK'] = 2",
    ],
)
def test_no_autotune_config_is_missed(package, source):
    start = "CONFIGS = []\nconfig = lambda b: triton.Config({'BLOCK': b})\n"
    assert blocks(package(start, source)) == [1, 2]


PLATFORM = """
import functools
import torch

@functools.cache
def backend():
    try:
        return triton.runtime.driver.active.get_current_target().backend
    except Exception:
        return "cpu"

IS_NVIDIA = backend() == "cuda"
IS_HOPPER = IS_NVIDIA and torch.cuda.get_device_capability()[0] == 9
"""
BRANCHES = """
from .device import IS_HOPPER
if IS_HOPPER:
    N = tl.constexpr(9)
else:
    N = tl.constexpr(0)
"""


def test_takes_the_branch_of_an_h100_and_reports_it(package):
    loaded = package(BRANCHES, USES_N, device=PLATFORM)
    assert n_of(loaded) == 9
    assert loaded.platform == {"IS_HOPPER": True, "IS_NVIDIA": True, "device": gpu().device}
    assert package("N = tl.constexpr(1)", USES_N).platform == {}


def test_an_override_reaches_the_flags_derived_from_it(package):
    loaded = package(BRANCHES, USES_N, device=PLATFORM, globals={"IS_NVIDIA": False})
    assert n_of(loaded) == 0
    assert loaded.platform == {"IS_HOPPER": False, "IS_NVIDIA": False}


def test_a_platform_object_answers_as_an_h100(package):
    source = """
    from acme.platforms import current_platform
    if current_platform.is_rocm():
        N = tl.constexpr(0)
    elif current_platform.has_device_capability(90):
        N = tl.constexpr(9)
    """
    loaded = package(source, USES_N, platforms="import pynvml")
    assert n_of(loaded) == 9
    assert loaded.platform["current_platform.is_rocm()"] is False


@pytest.mark.parametrize(
    "source",
    [
        "import nowhere\nN = tl.constexpr(nowhere.size)",
        "import nowhere\nN = tl.constexpr(1)\nif nowhere.flag:\n    N = tl.constexpr(2)",
        "import nowhere\ntry:\n    N = nowhere.size\nexcept:\n    N = tl.constexpr(1)",
        "import torch\ntry:\n    N = torch.cuda.mem_get_info()\nexcept Exception:\n    N = 1",
    ],
)
def test_refuses_to_guess_and_says_what_to_supply(package, source):
    with pytest.raises(AnnotationError, match=r'`N`.*ops\.py:\d+.*globals=\{"N": \.\.\.\}'):
        package(source, USES_N)
    assert "1234" in ttir(package(source, USES_N, globals={"N": 1234}))


def test_refuses_configs_that_cannot_be_evaluated(package):
    with pytest.raises(AnnotationError, match="`CONFIGS`, which needs `more`"):
        package("from nowhere import more\nCONFIGS = []\nCONFIGS.extend(more())", TUNED)


def test_refuses_a_patched_triton(package):
    with pytest.raises(AnnotationError, match="patches Triton"):
        package("N = tl.constexpr(1)\ntl.store = print", USES_N)
    assert tl.store is not print


def test_subclasses_wrappers_and_arguments_that_do_not_matter(package):
    loaded = package("""
        from nowhere import bench, fp8_type

        class Tuner(triton.runtime.Autotuner):
            pass

        def tune(configs, key, do_bench=None):
            return lambda fn: Tuner(fn, fn.arg_names, configs, key, None, None)

        def logged(kernel):
            return lambda *args: kernel[(1,)](*args)

        @logged
        @triton.heuristics({"EVEN": lambda args: args["BLOCK"] % STEP == 0})
        @tune([triton.Config({"BLOCK": 8})], key=["renamed"], do_bench=bench)
        @triton.jit
        def kernel(X, BLOCK: tl.constexpr, EVEN: tl.constexpr = True, TYPE: tl.constexpr = fp8_type(
            )):
            tl.store(X, BLOCK)

        STEP = 4
        """)
    assert isinstance(loaded.kernel, triton.runtime.Heuristics)
    assert loaded.kernel.values["EVEN"]({"BLOCK": 8}) is True
    assert loaded.kernel.fn.keys == ["renamed"]
    assert [p.has_default for p in jit_of(loaded.kernel).params] == [False, False, True, False]
    assert 'ops.py":21:' in ttir(loaded, BLOCK=8, EVEN=True, TYPE=tl.int8)


def test_a_helper_needs_its_defaults(package):
    source = """
    from nowhere import size

    @triton.jit
    def helper(n: tl.constexpr = size):
        return n

    @triton.jit
    def kernel(X):
        tl.store(X, helper())
    """
    with pytest.raises(AnnotationError, match="`size`"):
        package(source)


def test_a_file_is_relative_to_the_annotation_and_its_own_claims_are_dropped(package):
    before = len(RECORDED)
    source = "import theformalera as tfe\nfrom .sizes import N\n@tfe.implements('a@1:b')" + USES_N
    loaded = package(source, sizes="N = tl.constexpr(5)", reference="acme/ops.py:kernel")
    assert n_of(loaded) == 5
    assert len(RECORDED) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": "acme.ops"}, "package.module:name"),
        ({"reference": 3}, "package.module:name"),
        ({"reference": "acme.gone:kernel"}, "PYTHONPATH"),
        ({"reference": "acme/gone.py:kernel"}, "there is no file"),
        ({"reference": "acme.ops:kernal"}, "nearest kernels are kernel"),
        ({"reference": "acme.ops:N"}, "not a triton.jit function"),
        ({"reference": "acme.ops:for_amd"}, "branch that is not taken"),
        ({"reference": "acme.broken:kernel"}, "broken.py cannot be read"),
        ({"globals": ["N"]}, "expected a dict"),
        ({"globals": {"IS_NVIDA": False}}, "has no IS_NVIDA"),
    ],
)
def test_mistakes_are_explained(package, options, message):
    source = "import torch\nN = tl.constexpr(1)\nif torch.version.hip:\n    for_amd = 1"
    with pytest.raises(AnnotationError, match=message):
        package(source, USES_N, broken="def (", **options)


def test_naming_a_kernel_loads_nothing():
    assert tfe.kernel("no.such.module:kernel").reference == "no.such.module:kernel"
