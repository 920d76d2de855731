"""The front end and the local basis against their definitions, and `train` choosing them."""

import numpy as np
import pytest
from scipy.linalg import hadamard
from scipy.ndimage import gaussian_filter

import thermohd
from examples.bearings import vibration
from tests.cases import real_data
from thermohd import ThermoHDError
from thermohd.golden.encoders.local import LocalProjection
from thermohd.golden.frontends.framed import Framed, flips, log2
from thermohd.golden.search import greedy
from thermohd.golden.search.validation import Validation


def test_the_logarithm_by_hand():
    values = np.array([0, 1, 2, 3, 32, 33, 63, 64, 65, 66, 2**31 - 1, 2**31], np.float64)
    assert log2(values).tolist() == [0, 0, 32, 48, 160, 161, 191, 192, 192, 193, 991, 992]


@pytest.mark.parametrize(
    ("shape", "transposed", "frame", "blocks"),
    [((75, 2), False, 32, 3), ((3, 140), True, 64, 1), ((19, 27, 3), False, 64, 2)],
)
def test_energies_follow_their_definition(rng, shape, transposed, frame, blocks):
    framed = Framed.of(shape=shape, transposed=transposed, frame=frame, blocks=blocks)
    x = rng.integers(-128, 128, shape)
    expected = []
    for channel in np.moveaxis(x, 0 if transposed else -1, 0):
        if channel.ndim == 1:
            frames = [channel[t : t + frame] for t in range(0, len(channel) - frame + 1, 8)]
        else:
            corners = np.ndindex(channel.shape[0] // 8, channel.shape[1] // 8)
            frames = [channel[8 * r : 8 * r + 8, 8 * c : 8 * c + 8].ravel() for r, c in corners]
        for signs in np.where(flips(frame, blocks), -1, 1):
            expected += np.abs(signs * frames @ hadamard(frame)).sum(axis=0).tolist()
    logs = [32 * (e.bit_length() - 2) + (e << 5 >> e.bit_length() - 1) for e in expected]
    assert framed.measure(framed.arrange(x[None]).astype(np.int8))[0].tolist() == logs


@pytest.mark.parametrize("points", [4, 8, 16])
def test_a_local_step_reads_one_neighbourhood_and_all_steps_the_image(points):
    local = LocalProjection(features=784, dim=8192, points=points, width=28)
    features, _ = local.schedule(3)
    for step, read in enumerate(features[:, 0]):
        rows, columns = np.divmod(read - step * local.hop % local.corners, 28)
        assert rows.min() >= 0 and rows.max() < local.height and columns.max() < points
        assert (read % points == np.arange(points)).all()
    assert len(np.unique(features)) > 0.93 * 784
    x = np.random.default_rng(0).integers(-128, 128, (3, 784), np.int8)
    np.testing.assert_array_equal(local.project(x, 3), x.astype(int) @ local.matrix(3))


def test_textures_get_patches(rng):
    y = np.arange(150) % 3
    grains = [(0.5, 2), (2, 0.5), (1, 1)]
    images = np.array([gaussian_filter(rng.normal(size=(40, 48)), grains[n]) for n in y])
    result = thermohd.train((images, y), dim=256)
    assert result.options["framing"] == "patches"
    assert result.accuracy > 0.95 > 0.6 > result.logistic_accuracy


@pytest.mark.parametrize("shape", [(512,), (1, 512), (512, 1)])
def test_windows_of_vibration_get_frames_however_they_are_laid_out(rng, shape):
    y = np.arange(150) % 3
    x = np.array([vibration(rng, n, 0, 700)[rng.integers(188) :][:512] for n in y])
    result = thermohd.train((x.reshape(-1, *shape), y), dim=256)
    assert (result.options["framing"], result.accuracy > 0.95) == ("frames", True)


def test_flat_rows_can_be_read_as_images(digits):
    result = thermohd.train((digits[0][:, :56], digits[1]), basis="local", width=8, sigma=1.0)
    assert (result.model.geometry.encoder.height, result.accuracy > 0.95) == (4, True)


def test_of_the_random_bases_mnist_gets_the_local_one():
    samples = thermohd.read(real_data("mnist/mnist.npz")).samples[:30_000]
    given = thermohd.Options(scaling="shared", sigma=1.0, dim=2048, margin=0.25)
    assert greedy.settle(Validation(samples.x, samples.codes, None), given).basis == "local"


@pytest.mark.parametrize(
    ("features", "options", "message"),
    [
        (50, {"basis": "local"}, "--width"),
        (50, {"basis": "local", "width": 8}, "whole rows"),
        (20, {"framing": "frames"}, "no whole frame"),
        (64, {"framing": "frames", "basis": "local"}, "cannot feed the local basis"),
        (90_000, {"framing": "none"}, "from 1 to 65536"),
    ],
)
def test_what_does_not_suit_the_samples_is_named(rng, features, options, message):
    with pytest.raises(ThermoHDError, match=message):
        thermohd.train((rng.normal(size=(10, features)), np.arange(10) % 2), **options)
