import numpy as np
import pytest
from scipy.linalg import hadamard

from tests.cases import geometry, random_design, random_inputs
from thermohd import ThermoHDError
from thermohd.golden.encoders.gaussian import GaussianProjection
from thermohd.golden.encoders.hadamard import HadamardProjection


@pytest.mark.parametrize("seed", range(40))
def test_fast_projection_equals_the_matrix_and_respects_the_bound(seed):
    rng = np.random.default_rng(seed)
    encoder = random_design(rng).geometry.encoder
    matrix = encoder.matrix(seed).astype(np.int64)
    worst = np.where(matrix[:, :1].T > 0, -128, 127).astype(np.int8)
    x = np.concatenate([random_inputs(rng, 5, encoder.features), worst])
    np.testing.assert_array_equal(encoder.project(x, seed), x @ matrix)
    assert 128 * np.abs(matrix).sum(axis=0).max() <= encoder.bound


def test_wide_sums_do_not_overflow():
    x = np.full((1, 40_000), -128, np.int8)
    for encoder in (
        HadamardProjection(features=40_000, dim=8, points=8),
        GaussianProjection(features=40_000, dim=4),
    ):
        matrix = encoder.matrix(1).astype(np.int64)
        x[0] = np.where(matrix[:, 0] > 0, 127, -127)
        assert encoder.project(x, 1)[0, 0] == 127 * np.abs(matrix[:, 0]).sum() > 1 << 22


def test_a_step_is_a_signed_hadamard_matrix_on_one_feature_of_each_bank():
    matrix = HadamardProjection(features=80, dim=160, points=8).matrix(3)
    for step in np.split(matrix, 20, axis=1):
        features = np.flatnonzero(step[:, 0])
        by_bank = step[features[np.argsort(features % 8)]]
        np.testing.assert_array_equal(by_bank * by_bank[:, :1], hadamard(8))
    assert (np.count_nonzero(matrix, axis=1) == 16).all()


def test_no_feature_goes_unread(rng):
    for seed, (features, dim) in enumerate(rng.integers(1, (3000, 300), (200, 2)).tolist()):
        matrix = HadamardProjection(features=features, dim=dim, points=8).matrix(seed)
        assert matrix.any(axis=1).all()


def test_dense_weights_are_normal_and_independent():
    matrix = GaussianProjection(features=2000, dim=64).matrix(0) / 7
    assert abs(matrix.mean()) < 0.01
    assert matrix.std() == pytest.approx(1, abs=0.03)
    assert (np.abs(matrix) < 1.07).mean() == pytest.approx(0.69, abs=0.02)
    assert np.abs(np.corrcoef(matrix.T) - np.eye(64)).max() < 0.11


def test_rff_is_the_cosine_of_the_shifted_projection_plus_the_phase(rng):
    encoder = GaussianProjection(features=9, dim=200, shift=4)
    x = random_inputs(rng, 20, 9)
    turns = (x @ encoder.matrix(2).astype(int)) // 16 + 39 * np.arange(200)
    expected = np.floor(32 * np.cos((turns + 0.5) * np.pi / 32))
    np.testing.assert_array_equal(encoder.encode(x, 2), expected)


@pytest.mark.parametrize("shift", [0, 2, 3, 10, 11, 24])
def test_sums_that_wrap_give_the_phase_of_the_exact_ones(shift, rng):
    encoder = HadamardProjection(features=900, dim=70, points=8, shift=shift)
    x = random_inputs(rng, 50, 900)
    turns = (x @ encoder.matrix(2).astype(int) >> shift) + 39 * np.arange(70)
    expected = np.floor(32 * np.cos((turns + 0.5) * np.pi / 32))
    np.testing.assert_array_equal(encoder.encode(x, 2), expected)


def test_limits_are_refused():
    with pytest.raises(ThermoHDError, match="65536"):
        HadamardProjection(features=65_537, dim=8, points=8)
    with pytest.raises(ThermoHDError, match="--basis hadamard"):
        GaussianProjection(features=65_536, dim=8192)


def test_levels_from_phases_are_those_from_cosines_at_every_threshold(rng):
    encoder, x = geometry(dim=64).encoder, rng.integers(-128, 128, (50, 21), np.int8)
    for threshold in np.arange(-32, 32)[:, None]:
        assert (encoder.quantized(x, 3, threshold) == (encoder.encode(x, 3) > threshold)).all()
