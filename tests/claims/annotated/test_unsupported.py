"""What Triton has and the engine lacks is no mistake of the user's."""

import pytest
from launch_support import made

from theformalera.errors import AnnotationError, Unsupported


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("bind={'z': None}, dtypes={'x': 'fp8e4b8'}", "the type fp8e4b8 in dtypes.x"),
        ("bind={'z': None}, dtypes={'x': torch.float8_e5m2fnuz}", "the type float8_e5m2fnuz"),
        ("bind={'z': tfe.scratch('u32[M]')}", "the type u32 in bind.z"),
    ],
)
def test_it_is_unsupported(given, words):
    with pytest.raises(Unsupported, match=words):
        made("copy", "x, y, z", given, before="import torch").plan()


def test_a_misspelt_type_beside_it_is_still_a_mistake():
    with pytest.raises(AnnotationError, match="unknown type"):
        made("copy", "x, y", "dtypes={'x': 'fp8e4b8', 'y': 'fp33'}").plan()
