import numpy as np

from thermohd.golden.scaling import Scaler


def test_rounds_half_to_even_and_saturates():
    x = np.array([[0.5], [1.5], [-2.5], [127.4], [127.6], [-128.5], [-1e9], [1e9]])
    scaler = Scaler(np.zeros(1), np.ones(1))
    assert scaler.quantize(x).ravel().tolist() == [0, 2, -2, 127, 127, -128, -128, 127]
    assert scaler.saturation(x) == 3 / 8


def test_scalings(rng):
    x = rng.normal([5, -300, 0.1], [1, 20, 0], (1000, 3))
    each, shared = (Scaler.standardizing(x, kind).scale(x) for kind in ("feature", "shared"))
    np.testing.assert_allclose(each.std(axis=0), [1, 1, 0])
    np.testing.assert_allclose(shared.var(axis=0).mean(), 1)
    np.testing.assert_allclose(shared.std(axis=0)[1] / shared.std(axis=0)[0], 20, rtol=0.1)


def test_a_feature_that_was_constant_has_no_effect():
    x = np.column_stack([np.full(7, 0.1), np.arange(7)])
    assert Scaler.standardizing(x, "feature").quantize(np.array([[99.0, 3]])).tolist() == [[0, 0]]
