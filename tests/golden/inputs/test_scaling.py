import numpy as np

from thermohd.golden.inputs.scaling import Scaler


def test_rounds_half_to_even_and_saturates():
    x = np.array([[0.5], [1.5], [-2.5], [127.4], [127.6], [-128.5], [-1e9], [1e9]])
    scaler = Scaler(np.zeros(1), np.ones(1))
    assert scaler.quantize(x).ravel().tolist() == [0, 2, -2, 127, 127, -128, -128, 127]
    assert scaler.saturation(x) == 3 / 8


def test_scalings(rng):
    x = rng.normal([5, -300, 0.1], [1, 20, 0], (1000, 3))
    each, shared = (
        Scaler.identity(3).fit_standard(x, kind).scale(x) for kind in ("feature", "shared")
    )
    np.testing.assert_allclose(each.std(axis=0), [1, 1, 0])
    np.testing.assert_allclose(shared.var(axis=0).mean(), 1)
    np.testing.assert_allclose(shared.std(axis=0)[1] / shared.std(axis=0)[0], 20, rtol=0.1)


def test_a_feature_that_was_constant_has_no_effect():
    x = np.column_stack([np.full(7, 0.1), np.arange(7)])
    assert Scaler.identity(2).fit_standard(x, "feature").quantize(
        np.array([[99.0, 3]])
    ).tolist() == [[0, 0]]


def test_a_missing_value_is_the_mean_or_the_middle_level():
    x = np.array([[1, np.nan], [np.nan, np.nan], [3, np.nan]])
    assert Scaler.identity(2).fit_standard(x, "feature").scale(x).tolist() == [
        [-1, 0],
        [0, 0],
        [1, 0],
    ]
    levels = Scaler.identity(1).fit_range(np.ones(1), np.full(1, 3), 11)
    assert levels.quantize(x[:, :1], (0, 10)).ravel().tolist() == [0, 5, 10]


def test_only_heavy_tails_are_compressed(rng):
    spiky = np.r_[rng.normal(size=4999), 1e9]
    sparse = rng.uniform(1, 255, 5000) * (rng.random(5000) < 0.02)
    x = np.column_stack([rng.normal(size=5000), rng.laplace(size=5000), sparse, spiky])
    scaler = Scaler.fit_tail_compression(x)
    assert (scaler.knee > 0).tolist() == [False, False, False, True]
    assert scaler.fit_standard(x, "feature").scale(x)[:-1, 3].std() > 0.9
