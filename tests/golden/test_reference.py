import numpy as np
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel

from thermohd.golden.reference import FloatEncoder, bundle, retrain, similarity


def test_equations_by_hand():
    basis, x = np.array([[1.0, 0], [2, np.pi]]), np.array([[3.0, 1]])
    np.testing.assert_allclose(FloatEncoder(basis).encode(x), [[5, np.pi]])
    np.testing.assert_allclose(FloatEncoder(basis, np.array([-5.0, 0])).encode(x), [[1, -1]])
    vectors = np.array([[1.0, 2], [10, 20], [3, 4]])
    assert bundle(vectors, np.array([0, 1, 0]), 2).tolist() == [[4, 6], [10, 20]]


def test_fourier_features_approximate_the_gaussian_kernel(rng):
    x = rng.normal(size=(10, 4))
    h = FloatEncoder.gaussian(4, 40_000, sigma=0.5).encode(x)
    np.testing.assert_allclose(2 * h @ h.T / 40_000, rbf_kernel(x, gamma=0.5**2 / 2), atol=0.03)


def test_similarity_is_the_cosine(rng):
    a, b = rng.normal(size=(2, 6, 11))
    np.testing.assert_allclose(similarity(a, b), cosine_similarity(a, b))


def test_retraining_equals_the_plain_loop(rng):
    y = rng.integers(0, 4, 150)
    h = rng.normal(size=(150, 20)) + 0.4 * rng.normal(size=(4, 20))[y]
    start = bundle(h, y, 4)
    expected, mistakes = start.copy(), 0
    for _ in range(3):
        for vector, label in zip(h, y, strict=True):
            if (guess := cosine_similarity([vector], expected).argmax()) != label:
                expected[guess] -= vector
                expected[label] += vector
                mistakes += 1
    vectors, corrections = retrain(start, h, y, epochs=3)
    assert corrections == mistakes > 20
    np.testing.assert_allclose(vectors, expected)
