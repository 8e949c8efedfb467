import pytest

import theformalera as tfe
from theformalera.annotation import RECORDED
from theformalera.results import Settings
from theformalera.run.functions.decision import verify_function


@pytest.fixture
def decide():
    """The result of a claim. By default, that a function doubles a vector."""

    def result(function, reference=lambda x: 2 * x, **options):
        options = {"inputs": {"x": "fp32[N]"}, "dims": {"N": (1, 1000)}} | options
        (tfe.matches(reference, **options) if reference else tfe.safe(**options))(function)
        return verify_function(RECORDED.pop(), None, Settings()).result

    return result
