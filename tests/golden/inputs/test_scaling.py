import numpy as np
import pytest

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


def test_the_rank_scale_is_the_rank_plus_the_clipped_standard_score(rng):
    x = np.exp(rng.normal(size=(16_001, 1)))
    quantiles = np.quantile(x, np.arange(17) / 16)
    scores = ((quantiles - x.mean()) / x.std()).clip(-3, 3)
    expected = (np.arange(17) / 16 - 0.5) * 12**0.5 + scores
    found = Scaler.fit_ranks(x).scale(quantiles[:, None])
    np.testing.assert_allclose(found[:, 0], expected, atol=0.05)


def test_the_rank_scale_copes_with_constant_rare_and_missing_values(rng):
    x = np.column_stack([np.ones(999), np.arange(999) == 5, rng.random(999), np.full(999, np.nan)])
    x[7, 2] = np.nan
    scaler = Scaler.fit_ranks(x).fit_standard(x, "rank").amplified(40)
    found = scaler.quantize(np.array([[1, 0, np.nan, 3], [2, 1, -np.inf, 3], [1, 0, 1e9, 3]]))
    assert found.tolist() == [[0, -1, 0, 0], [0, 127, -128, 0], [0, -1, 127, 0]]
    assert scaler.saturation(np.array([[1, 0, 5.0, 3]])) == 1 / 4


def test_narrow_steps_are_moved_to_where_the_values_are(rng):
    x = np.column_stack([rng.normal(size=4000), 255.0 * (rng.random(4000) < 0.1)])
    scaler = Scaler.identity(2).fit_standard(x, "feature").amplified(0.9)
    biased = scaler.fit_bias(x, (-2, 1), slide=True)
    found = biased.quantize(x, (-2, 1))
    assert np.mean(found[:, 0] < 0) == pytest.approx(0.5, abs=0.02)
    assert set(found[:, 1]) == {-2, 1}
    # A missing value is still taken as the mean, which for the second feature is near its bottom.
    assert biased.quantize(np.array([[0.1, np.nan]]), (-2, 1)).tolist() == [[0, -2]]
