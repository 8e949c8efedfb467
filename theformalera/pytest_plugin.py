"""`pytest --theformalera`: each result is a test item, which passes only if it is PROVED.

Pytest loads this module in every run, so the plugin proper is imported only when it is asked for.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("theformalera")
    group.addoption("--theformalera", action="store_true", help="prove annotated Triton kernels")
    group.addoption("--theformalera-profile", metavar="NAME", help="prove within this profile")
    group.addoption("--theformalera-no-cache", action="store_true", help="prove everything anew")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "theformalera: the proof of a kernel against one target")
    if config.getoption("theformalera"):
        from theformalera.tools.pytest_items import Proofs

        config.pluginmanager.register(Proofs(config), "theformalera-proofs")
