"""Where the code under proof lies, so that text which names it is alike in every checkout."""

from __future__ import annotations

import os
from pathlib import PurePath

_checkout = ""


def set_checkout(root: PurePath) -> None:
    global _checkout
    _checkout = str(root).rstrip(os.sep)


def portable(text: str) -> str:
    """The text, with each path in the checkout made relative to it."""
    return text.replace(_checkout + os.sep, "<root>/") if _checkout else text
