"""`tfe.random` on real tensors. `kernels/proved/hashes.py` proves it equal to Triton's."""

import pytest
import torch

import theformalera as tfe


def test_philox_has_its_published_first_words():
    words = tfe.random.randint4x(0, torch.zeros(1, dtype=torch.int32))
    assert [w.item() for w in words] == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


def test_offsets_must_be_integers():
    with pytest.raises(TypeError, match="int32 or int64"):
        tfe.random.rand(0, torch.zeros(1))
