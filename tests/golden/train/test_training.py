"""Training on raw samples: the methods, the options that the search settles, and jitter."""

import numpy as np
import pytest
from sklearn.datasets import load_wine

import thermohd
from tests.cases import real_data
from thermohd import Options, ThermoHDError
from thermohd.golden.reference import FloatEncoder, bundle
from thermohd.golden.search import greedy
from thermohd.golden.search.sizes import Sizes
from thermohd.golden.search.validation import QUICK, Validation
from thermohd.golden.train import encoded, trainer
from thermohd.golden.train.augment import Jittered

FIXED = {"dim": 1024, "sigma": 1.0, "scaling": "shared"}


@pytest.mark.parametrize("basis", ["hadamard", "gaussian"])
@pytest.mark.parametrize("encoder", ["rff", "rp"])
def test_aware_training_learns_digits(digits, basis, encoder):
    result = thermohd.train(digits, basis=basis, encoder=encoder, **FIXED)
    assert result.accuracy > (0.96 if encoder == "rff" else 0.93)
    assert result.float_accuracy is None


def test_the_papers_trainings_report_a_float_reference(digits):
    centroid, perceptron = (
        thermohd.train(digits, training=kind, bits=8, **FIXED)
        for kind in ("centroid", "perceptron")
    )
    assert 0.85 < centroid.float_accuracy < perceptron.float_accuracy
    assert perceptron.float_accuracy > 0.95
    assert centroid.accuracy > centroid.float_accuracy - 0.03


@pytest.mark.parametrize("basis", ["hadamard", "gaussian"])
def test_the_float_reference_is_the_papers_model_on_the_chips_basis(digits, basis):
    x, y = digits
    fit = greedy.train(x, y, Options(basis=basis, training="centroid", **FIXED))
    encoder, scaled = fit.model.geometry.encoder, fit.model.scaler.scale(x)
    step = np.pi / 32
    paper = FloatEncoder(encoder.matrix(0) * step / 2**encoder.shift, encoder.phases() * step)
    np.testing.assert_allclose(fit.class_vectors, bundle(paper.encode(scaled), y, 10), atol=0.01)


def test_recomputing_encodings_gives_the_same_model(digits, monkeypatch):
    kept = thermohd.train(digits, epochs=2, **FIXED).model
    monkeypatch.setattr(encoded, "_KEEP_BYTES", 0)
    recomputed = thermohd.train(digits, epochs=2, **FIXED).model
    np.testing.assert_array_equal(kept.class_levels, recomputed.class_levels)


def test_sigma_is_the_deviation_of_the_phase(rng):
    x, y = rng.normal(size=(2000, 24)), np.arange(2000) % 2
    for basis in ("hadamard", "gaussian"):
        for sigma in (0.5, 1, 4):
            model = thermohd.train((x, y), basis=basis, sigma=sigma, dim=64, epochs=1).model
            encoder = model.geometry.encoder
            radians = encoder.project(model.inputs(x), 0) / 2**encoder.shift * np.pi / 32
            assert radians.std() == pytest.approx(sigma, rel=0.05)


def test_features_in_different_units_are_scaled_separately():
    result = thermohd.train(load_wine(return_X_y=True))
    assert result.options["scaling"] == "feature"
    assert result.accuracy > 0.9


def test_a_fine_boundary_gets_a_high_sigma(rng):
    x = rng.uniform(0, 4, (1500, 2))
    result = thermohd.train((x, np.floor(x).sum(axis=1).astype(int) % 2), dim=512)
    assert result.options["sigma"] >= 2
    assert result.accuracy > 0.85


@pytest.mark.parametrize(("lead", "sigma"), [(0.002, 1), (0.02, 0.71)])
def test_only_a_lead_beyond_the_noise_moves_sigma(lead, sigma, rng, monkeypatch):
    scores = {0.71: 0.9 + lead, 1: 0.9, 1.41: 0.902}
    monkeypatch.setattr(Validation, "accuracy", lambda _, options, __: scores.get(options.sigma, 0))
    validation = Validation(rng.normal(size=(1000, 20)), np.arange(1000) % 4, None)
    assert greedy.settle(validation, Options(scaling="shared")).sigma == sigma


@pytest.mark.parametrize(("period", "rows"), [(2, 16_000), (500, 25_000)])
def test_even_a_quick_trial_sees_enough_of_a_rare_class(period, rows, rng, monkeypatch):
    learnt = []

    def recording_fit(x, *arguments, **keywords):
        learnt.append(len(x))
        return trainer.fit(x, *arguments, **keywords)

    monkeypatch.setattr("thermohd.golden.search.validation.fit", recording_fit)
    y = (np.arange(50_000) % period == 0).astype(int)
    options = Options(encoder="rff", basis="hadamard", points=8, **FIXED | {"dim": 64})
    Validation(rng.normal(size=(len(y), 2)), y, None).accuracy(options, QUICK)
    assert learnt == [rows]


def test_jitter_that_scores_worse_is_set_to_zero(rng, monkeypatch):
    monkeypatch.setattr(
        Validation, "accuracy", lambda _, options, __: 0.5 if options.jitter else 0.9
    )
    validation = Validation(rng.normal(size=(1000, 8, 8)), np.arange(1000) % 4, None)
    assert greedy.settle(validation, Options(basis="local", **FIXED)).jitter == 0


def test_the_search_ends_at_a_perfect_score(rng, caplog):
    y = np.arange(200) % 2
    with caplog.at_level("DEBUG", "thermohd"):
        result = thermohd.train((rng.normal(size=(200, 256)) + 3 * y[:, None], y))
    (trial,) = [record for record in caplog.records if "Validation" in record.getMessage()]
    assert result.accuracy == 1
    assert trial.levelname == "DEBUG" and trial.trial


def test_the_test_part_does_not_affect_the_model(digits, tmp_path, rng):
    x, y = digits
    for n, labels in enumerate((y[500:], rng.permutation(y[500:]))):
        parts = {"X_train": x[:500], "y_train": y[:500], "X_test": x[500:] + n, "y_test": labels}
        np.savez(tmp_path / "data.npz", **parts)
        thermohd.train(tmp_path / "data.npz", tmp_path / f"{n}.thd", dim=128)
    assert (tmp_path / "0.thd").read_bytes() == (tmp_path / "1.thd").read_bytes()


def test_a_class_of_one_row_is_kept(rng):
    x, y = rng.normal(size=(21, 3)), np.array(["a", "b"] * 10 + ["rare"])
    assert thermohd.train((x, y), dim=64).model.labels == ("a", "b", "rare")


class TestSize:
    @staticmethod
    def rate(geometry):
        if geometry.encoder.dim > 512:
            raise ThermoHDError("too large")
        return 1e6 / geometry.encoder.dim

    def dim(self, x, y, dim=None, **limits):
        options = Options(**{**FIXED, "dim": dim, "basis": "hadamard"})
        return greedy.train(x, y, options, rate=self.rate, **limits).model.geometry.encoder.dim

    def test_an_easy_problem_gets_the_fastest_size(self, rng):
        y = np.arange(200) % 2
        assert self.dim(rng.normal(size=(200, 20)) + 3 * y[:, None], y) <= 80

    def test_a_minimum_rate_gets_the_most_accurate_that_reaches_it(self, digits):
        assert self.dim(*digits, min_rate=1e6 / 128) == 128

    def test_a_dip_on_the_way_down_does_not_hide_a_faster_size(self, rng, monkeypatch):
        scores = {4096: 0.9, 512: 0.9, 384: 0.88, 256: 0.88, 192: 0.9, 128: 0.5, 96: 0.9}
        monkeypatch.setattr(Validation, "accuracy", lambda _, options, *__: scores[options.dim])
        assert self.dim(rng.normal(size=(1000, 20)), np.arange(1000) % 4) == 192

    @pytest.mark.parametrize(
        ("samples", "min_rate", "dim"), [(60_000, None, 8192), (9000, 1, 8192), (60_000, 1, 16_384)]
    )
    def test_the_largest_sizes_need_a_minimum_rate_and_much_data(self, samples, min_rate, dim):
        sizes = Sizes(shape=(20,), samples=samples, classes=2, rate=lambda _: 1, min_rate=min_rate)
        assert next(sizes.of(Options(encoder="rff", basis="hadamard"))).dim == dim

    def test_a_rate_or_size_that_cannot_be_met_is_an_error(self, digits):
        with pytest.raises(ThermoHDError, match="the fastest makes 15,625"):
            self.dim(*digits, min_rate=1e6)
        with pytest.raises(ThermoHDError, match="too large"):
            self.dim(*digits, dim=1024)


@pytest.mark.parametrize("encoder", ["record", "rff"])
def test_aware_training_survives_levels_that_hardly_vary(digits, encoder):
    result = thermohd.train(digits, encoder=encoder, bits=6, first_pole=2.5, dim=1024)
    assert result.accuracy > 0.93


def test_aware_training_survives_dimensions_that_behave_alike():
    options = {"encoder": "spatiotemporal", "value_range": (0, 20), "bits": 1}
    subjects = (real_data(f"emg/subject{n}.npz") for n in range(1, 6))
    assert np.mean([thermohd.train(data, **options).accuracy for data in subjects]) > 0.95


def test_jitter_shifts_each_image_independently_and_repeats_its_edges():
    image = np.arange(12).reshape(3, 4)
    moved = Jittered(lambda x: x, np.tile(image.ravel(), (400, 1)), (3, 4, 1), 1, seed=0)[
        np.arange(400)
    ]
    distinct, counts = np.unique(moved, axis=0, return_counts=True)
    assert len(distinct) == 9 and (distinct[counts.argmax()] == image.ravel()).all()
    assert [0, 0, 1, 2, 0, 0, 1, 2, 4, 4, 5, 6] in distinct.tolist()


def test_jitter_improves_accuracy_on_shifted_images(digits):
    images, y = np.pad(digits[0].reshape(-1, 8, 8), ((0, 0), (1, 1), (1, 1))), digits[1]
    options = {"basis": "local", "dim": 1024, "sigma": 1.0, "scaling": "shared", "framing": "none"}
    models = [thermohd.train((images, y), jitter=n, **options).model for n in (0, 1)]
    shifted = np.roll(images, 1, axis=2)
    without_jitter, with_jitter = (np.mean(model.predict(shifted) == y) for model in models)
    assert with_jitter > without_jitter + 0.15
