import numpy as np
import pytest

from thermohd.golden.memory.thermometer import normalize
from thermohd.golden.reference import bundle
from thermohd.golden.studies import quantizers


@pytest.fixture
def normal(rng):
    return rng.normal(size=(4, 20_000))


def explained(memory, vectors):
    return np.square((normalize(memory) * normalize(vectors)).sum(axis=1)).mean()


def test_signs_search_by_hamming_distance(rng):
    queries, vectors = rng.integers(-2, 3, (50, 31)), rng.integers(-2, 3, (6, 31))
    distances = ((queries[:, None] > 0) != (vectors > 0)).sum(axis=2)
    np.testing.assert_array_equal(
        quantizers.nearest(queries, quantizers.sign(vectors)), distances.argmin(1)
    )


def test_ternary_zeroes_what_lies_within_its_threshold(normal):
    memory = quantizers.ternary(normal)
    assert np.mean(memory == 0) == pytest.approx(0.3255, abs=0.005)  # 2 Phi(0.42) - 1
    assert (memory * normal >= 0).all()


@pytest.mark.parametrize(("bits", "error"), [(1, 0.3634), (2, 0.1188), (3, 0.03744), (4, 0.01154)])
def test_uniform_reaches_maxs_least_error_for_a_normal_source(normal, bits, error):
    memory = quantizers.uniform(normal, bits)
    assert len(np.unique(memory[0])) == 2**bits
    assert 1 - explained(memory, normal) == pytest.approx(error, rel=0.04)


def test_projections_explain_more_with_each_bit(normal):
    shares = [explained(quantizers.projected(normal, bits), normal) for bits in (1, 2, 3)]
    assert shares[0] == pytest.approx(2 / np.pi, abs=0.005)
    assert shares[0] < 0.86 < shares[1] < shares[2]
    exact = np.array([[3, 1, -1, -3, 3, -1, 1, -3.0]])
    np.testing.assert_allclose(quantizers.projected(exact, 2), normalize(exact))


def test_retraining_keeps_a_better_memory_and_leaves_its_input(digits, rng):
    x, y = digits
    hypervectors = x @ rng.normal(size=(64, 256))
    vectors = bundle(hypervectors, y, 10)
    before = vectors.copy()
    plain, retrained = (
        np.mean(quantizers.nearest(hypervectors, memory) == y)
        for memory in (
            quantizers.sign(vectors),
            quantizers.retrained(quantizers.sign, vectors, hypervectors, y),
        )
    )
    assert retrained > plain + 0.01
    np.testing.assert_array_equal(vectors, before)
