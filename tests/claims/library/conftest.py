import importlib
import textwrap

import pytest
from library_support import HEAD

from theformalera.annotation import LibraryKernel
from theformalera.claims.library import load
from theformalera.errors import Place


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Write the package `acme`, which cannot be imported, and load `acme.ops:kernel`."""
    monkeypatch.syspath_prepend(tmp_path)

    def build(*parts, reference="acme.ops:kernel", globals=None, **modules):
        (tmp_path / "acme").mkdir(exist_ok=True)
        (tmp_path / "acme/__init__.py").write_text("import a_gpu_only_extension\n")
        sources = {"ops": "".join(map(textwrap.dedent, parts)), **modules}
        for name, source in sources.items():
            (tmp_path / f"acme/{name}.py").write_text(HEAD + textwrap.dedent(source))
        importlib.invalidate_caches()
        return load(LibraryKernel(reference, globals, Place(str(tmp_path / "proofs.py"), 1)))

    return build
