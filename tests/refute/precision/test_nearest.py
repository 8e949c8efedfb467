import ml_dtypes
import numpy as np
import pytest

from theformalera.refute.execute.rounding import nearest

TYPES = {
    "bf16": ml_dtypes.bfloat16,
    "fp8e4m3": ml_dtypes.float8_e4m3fn,
    "fp8e5m2": ml_dtypes.float8_e5m2,
}


@pytest.mark.parametrize("name", TYPES)
def test_it_agrees_with_ml_dtypes_at_and_beside_every_tie(name):
    tops = np.arange(2**16, dtype=np.uint32)[:, None] << 16
    with np.errstate(all="ignore"):
        x = (tops + np.array([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF], np.uint32)).view(np.float32)
        most = np.inf if name == "bf16" else float(ml_dtypes.finfo(TYPES[name]).max)
        expected = np.clip(x, -most, most).astype(TYPES[name]).astype(np.float64)
        actual = nearest(x.astype(np.float64), name)
    assert np.array_equal(actual, expected, equal_nan=True)
    assert (np.signbit(actual) == np.signbit(expected))[~np.isnan(x)].all()
