"""Training a basis together with the class levels."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits

import thermohd
from thermohd import Options
from thermohd.golden.train import joint
from thermohd.golden.train.trainer import encode_samples, fit

X, Y = load_digits(return_X_y=True)
LEARNT = Options(encoder="rff", basis="learnt", dim=64, points=8, sigma=0.7, scaling="shared")


def accuracy(options, steps):
    model = fit(X[::2], Y[::2], 10, options, trial=steps).model
    return np.mean(model.predict(X[1::2]) == Y[1::2])


def test_a_learnt_basis_beats_a_random_one_of_twice_the_size():
    random = replace(LEARNT, basis="hadamard", dim=128, sigma=1.0)
    assert accuracy(LEARNT, 800) > max(accuracy(random, 800), 0.95)


@pytest.mark.parametrize(
    "changes",
    [
        {"feature_bits": 2, "width": 8},
        {"feature_bits": 4, "sigma": 0.2, "dim": 61, "bits": 7},
        {"feature_bits": 8, "weight_bits": 3, "fan_in": 8, "bits": 1, "points": 3},
        {"feature_bits": 2, "sigma": 4.0, "bits": 4, "poles": 3},
    ],
)
def test_the_forward_pass_of_training_has_the_levels_of_the_chip(changes, rng):
    options = replace(LEARNT, **changes)
    samples = encode_samples(X[:300], Y[:300], 10, options)
    encoder, inputs = samples.encoder, samples.inputs()
    thresholds = samples.thresholds(options.quantizer())
    latent = joint.LatentProjection(encoder, samples.basis, inputs.mean(axis=0), thresholds, rng)
    trained = latent.thermometer(latent.forward(inputs)[1]).sum(axis=0).T
    assert trained.tolist() == encoder.quantized(inputs, latent.tables(), thresholds).tolist()


def test_the_same_seed_gives_the_same_bytes_and_another_seed_other_tables(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        options = replace(LEARNT, seed=seed, noise=0.3, width=8, jitter=1)
        thermohd.save(fit(X, Y, 10, options, trial=20).model, tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    first, other = (thermohd.load(tmp_path / name).tables for name in "ac")
    assert all((first[name] != other[name]).any() for name in first)


def test_a_method_of_the_papers_gets_a_trained_basis_too():
    assert accuracy(replace(LEARNT, training="centroid"), 800) > 0.93


@pytest.mark.parametrize("basis", ["hadamard", "learnt"])
@pytest.mark.parametrize("bits", [2, 4])
def test_narrow_features_lose_little(basis, bits):
    options = replace(LEARNT, basis=basis, dim=512 if basis == "hadamard" else 96)
    assert accuracy(replace(options, feature_bits=bits), 400) > 0.94


def test_partial_fit_learns_a_basis_from_its_first_batch():
    options = {"basis": "learnt", "dim": 256, "sigma": 0.7, "scaling": "shared", "epochs": 30}
    estimator = thermohd.HDClassifier(**options).partial_fit(X[::2], Y[::2])
    assert estimator.score(X[1::2], Y[1::2]) > 0.93
