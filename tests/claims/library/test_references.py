"""A global that is changed through another reference is evaluated rightly, or refused."""

import pytest
import triton
from library_support import TUNED, USES_N, blocks, n_of

from theformalera.errors import AnnotationError

START = "C = triton.Config\nfirst = C({'BLOCK': 1})\nCONFIGS = [first]\nNEW = C({'BLOCK': 2})\n"
EDITS = [
    "for table in (CONFIGS, []):\n    table[:] = [NEW]",
    "for name, table in {'a': CONFIGS}.items():\n    table[0] = NEW",
    "TABLES = {'a': CONFIGS}\nTABLES['a'][0] = NEW",
    "TABLES = {}\nTABLES['a'] = CONFIGS\nTABLES['a'][0] = NEW",
    "TABLES = []\nTABLES.append(CONFIGS)\nTABLES[0][0] = NEW",
    "first.kwargs['BLOCK'] = 2",
    "other = [first]\nother[0].kwargs['BLOCK'] = 2",
    "_ = [c.kwargs.update(BLOCK=2) for c in CONFIGS]",
    "(CONFIGS if NEW else [])[0] = NEW",
    "a, b = CONFIGS, 1\na[0] = NEW",
    "if (t := CONFIGS):\n    t[0] = NEW",
    "match CONFIGS:\n    case [c]:\n        pass\nc.kwargs['BLOCK'] = 2",
    "_ = list.__setitem__(CONFIGS, 0, NEW)",
    "put = CONFIGS.__setitem__\n_ = put(0, NEW)",
    "import operator\nassert not operator.setitem(CONFIGS, 0, NEW)",
    "import functools, operator\nput = functools.partial(operator.setitem, CONFIGS)\nput(0, NEW)",
    "def get():\n    return CONFIGS\nget()[0] = NEW",
    "def get():\n    return CONFIGS\nt = get()\nt[0] = NEW",
    "def edit():\n    t = CONFIGS\n    t[0] = NEW\nedit()",
    "def edit(t=CONFIGS):\n    t[0] = NEW\nedit()",
    "def edit(ts):\n    for t in ts:\n        t[0] = NEW\nif edit([CONFIGS]):\n    pass",
    "def edit():\n    CONFIGS[0] = NEW\nfor step in [edit]:\n    step()",
    "def edit():\n    CONFIGS[0] = NEW\nSTEPS = {'a': edit}\nSTEPS.get('a')()",
    "def edit(_):\n    CONFIGS[0] = NEW\nlist(map(edit, [0]))",
    "edit = lambda: CONFIGS.__setitem__(0, NEW)\nedit()",
    "ALL = []\ndef keep(t):\n    ALL.append(t)\nkeep(CONFIGS)\nALL[0][0] = NEW",
    "class Box:\n    held = CONFIGS\nBox.held[0] = NEW",
    "class Box:\n    def edit(self):\n        CONFIGS[0] = NEW\nbox = Box()\nbox.edit()",
    "import types\nbox = types.SimpleNamespace(t=CONFIGS)\nbox.t[0] = NEW",
    "def edits(f):\n    CONFIGS[0] = NEW\n@edits\ndef f():\n    pass",
]


@pytest.mark.parametrize("edit", EDITS)
def test_a_change_through_another_reference_is_seen(package, edit):
    assert blocks(package(START, edit, TUNED)) == [2]
    assert blocks(package(START, TUNED, edit)) == [2]
    assert n_of(package(START, edit, "\nN = tl.constexpr(CONFIGS[0].kwargs['BLOCK'])", USES_N)) == 2


@pytest.mark.parametrize(
    "edit",
    [
        "for k in (kernel,):\n    k.configs = [NEW]",
        "def retune(k):\n    k.configs = [NEW]\nretune(kernel)",
        "from .tools import retune\nretune(kernel)",
    ],
)
def test_a_change_through_the_kernel_is_seen(package, edit):
    tools = "def retune(k):\n    k.configs = [triton.Config({'BLOCK': 2})]"
    assert blocks(package(START, TUNED, edit, tools=tools)) == [2]


@pytest.mark.parametrize(
    "edit",
    [
        "import nowhere\nnowhere.tune({'a': CONFIGS})",
        "globals()['CONFIGS'][0] = NEW",
        "for v in list(globals().values()):\n    if isinstance(v, list):\n        v[0] = NEW",
        "import sys\nsys.modules[__name__].CONFIGS[0] = NEW",
        "import sys\nsys.modules[__name__].CONFIGS = [NEW]",
        "CONFIGS = globals().get('CONFIGS', [NEW])",
    ],
)
def test_a_change_that_cannot_be_followed_is_refused(package, edit):
    with pytest.raises(AnnotationError, match="`CONFIGS`"):
        package(START, edit, TUNED)


@pytest.mark.parametrize(
    "edit",
    [
        "from . import table\ntable.CONFIGS[0] = table.NEW",
        "import acme.table as t\nlists = [t.CONFIGS]\nlists[0][0] = t.NEW",
        "from . import table\ntable.CONFIGS = [table.NEW]",
        "from .table import replace\nreplace()",
        "from . import tweaks",
    ],
)
def test_a_change_by_another_module_is_never_missed(package, edit):
    modules = {
        "table": START + "def replace():\n    CONFIGS[0] = NEW",
        "tweaks": "from .table import CONFIGS as all, NEW\nall[0] = NEW",
    }
    source = edit, "\nfrom .table import CONFIGS", TUNED
    with pytest.raises(AnnotationError, match=r"`CONFIGS`: acme\.\w+ changes it in acme\.table"):
        package(*source, **modules)
    given = {"CONFIGS": [triton.Config({"BLOCK": 2})]}
    assert blocks(package(*source, **modules, globals=given)) == [2]
