"""`tfe.model`: a spec from a Hugging Face config. Importing this does not import torch."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from typing import Any

from theformalera.catalog.models.architectures import find_family
from theformalera.catalog.models.builder import Builder
from theformalera.catalog.models.config import FIELD, read_config
from theformalera.errors import AnnotationError, Place
from theformalera.phrases import brief
from theformalera.spec import Spec


def model(name: str, config: str | os.PathLike[str] | Mapping[str, Any], tp: int = 1) -> Spec:
    """Declare a spec with a model's nodes, at the sizes of one of `tp` tensor-parallel ranks.

    `config` is a Hugging Face `config.json`: its path from the calling file, or its contents.
    """
    frame = sys._getframe(1)
    place = Place(frame.f_code.co_filename, frame.f_lineno)
    if not isinstance(name, str) or not name or ":" in name:
        message = f'expected a name like "acme/llama-8b@1.0", not {brief(name)}'
        raise AnnotationError(FIELD, message)
    if type(tp) is not int or tp < 1:
        raise AnnotationError(FIELD, f"tp is a number of ranks, 1 or more, not {brief(tp)}")
    family, text = find_family(read_config(config, os.path.dirname(place.file)))
    builder = Builder(text, tp)
    family(builder)
    return builder.finish(name, place)
