"""The learnt projection and narrow features, against arithmetic that is written out by hand."""

import math

import numpy as np
import pytest

from tests.cases import inputs_for, random_design_of, random_model
from thermohd import ThermoHDError
from thermohd.golden.encoders import wiring
from thermohd.golden.encoders.hadamard import HadamardProjection
from thermohd.golden.encoders.learnt import LearntProjection
from thermohd.golden.tables import Tables

SMALL = {"features": 5, "dim": 2, "points": 2, "fan_in": 4, "weight_bits": 3, "word": 2}


def dimension(encoder, tables, sample, d):
    """Compute one dimension as docs/reference/arithmetic.md states it, in Python's integers."""
    half, total = 2 ** (encoder.feature_bits - 1), 0
    for k in range(encoder.fan_in):
        bank, place = divmod(k, encoder.word)
        address = int(tables["addresses"][bank, d // encoder.points])
        j = (address * (encoder.fan_in // encoder.word) + bank) * encoder.word + place
        unsigned = half + (min(max(int(sample[j]), -half), half - 1) if j < len(sample) else 0)
        weight = int(tables["weights"][k, d])
        total += abs(weight) * (unsigned if weight > 0 else 2 * half - 1 - unsigned)
    turn = 2 ** (encoder.shift + encoder.feature_bits - 2)
    steps = min(turn, 32)
    phase = total * steps // turn + int(tables["phases"][d])
    return math.floor(32 * math.cos(2 * math.pi * (phase + 0.5) / steps))


@pytest.mark.parametrize("seed", range(30))
def test_the_encoding_is_the_documented_sum(seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng, random_design_of("learnt", rng).geometry)
    encoder = model.geometry.encoder
    inputs = inputs_for(rng, 5, encoder)
    values = [[dimension(encoder, model.tables, x, d) for d in range(encoder.dim)] for x in inputs]
    assert model.encode(inputs).tolist() == values
    levels = (np.array(values)[..., None] > model.thresholds).sum(axis=2)
    assert model.levels(inputs).tolist() == levels.tolist()
    exact = inputs.astype(int) @ encoder.matrix(model.basis)
    assert encoder.project(inputs, model.basis).tolist() == exact.tolist()


def test_a_worked_example():
    # The step reads words 2 and 1, which are the features (4, none) and (2, 3).
    tables = {
        "addresses": np.array([[1], [0]]),
        "weights": np.array([[1, 0], [3, 0], [-2, 0], [0, -1]]),
        "phases": np.array([5, 0]),
    }
    encoder = LearntProjection(**SMALL, feature_bits=4, shift=3)
    found = encoder.encode(np.array([[7, 7, -3, 2, 6]], np.int8), Tables(0, tables))
    # In offset binary the sums are 14 + 3 x 8 + 2 x 10 = 58, and 5. A turn is 32.
    assert found.tolist() == [[31, 15]]


@pytest.mark.parametrize(
    ("bits", "features", "packed"),
    [(2, [1, -2, 0, -1, 9], [0b11_00_10_01, 0b01]), (4, [-8, 7, -1, -100, 3], [0x78, 0x8F, 0x03])],
)
def test_narrow_features_are_packed_from_the_low_bits_and_saturate(bits, features, packed):
    encoder = HadamardProjection(features=5, dim=8, points=8, feature_bits=bits)
    assert encoder.packed(np.array([features], np.int8)).tolist() == [packed]


@pytest.mark.parametrize("activation", ["rff", "rp"])
def test_a_random_basis_takes_a_narrow_feature_as_the_top_of_a_byte(activation, rng):
    sizes = {"features": 20, "dim": 40, "points": 8, "shift": 5, "activation": activation}
    x = rng.integers(-8, 8, (9, 20), np.int8)
    narrow = HadamardProjection(**sizes, feature_bits=4).encode(x, 1)
    assert narrow.tolist() == HadamardProjection(**sizes).encode(16 * x, 1).tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fan_in": 3}, "fan-in"),
        ({"weight_bits": 4}, "weight bits"),
        ({"word": 8}, "features in a word"),
        ({"feature_bits": 2}, "features in a word"),
        ({"feature_bits": 4, "shift": 0}, "shift"),
        ({"activation": "rp"}, "encoder"),
    ],
)
def test_settings_that_no_circuit_could_have_are_refused(change, message):
    with pytest.raises(ThermoHDError, match=message):
        LearntProjection(**SMALL | change)


def test_the_orders_are_those_that_saved_models_depend_on():
    assert wiring.spread_order(10).tolist() == [0, 7, 4, 1, 8, 5, 2, 9, 6, 3]
    assert wiring.tile_order(20, 5, 4, 2).tolist() == [
        *(0, 1, 5, 6, 2, 3, 7, 8, 10, 11, 15, 16, 12, 13, 17, 18),
        *(4, 9, 14, 19),
    ]
    assert wiring.tile_order(784, 28, 8, 4)[:8].tolist() == [0, 1, 2, 3, 56, 57, 58, 59]


def test_every_order_holds_each_feature_once(rng):
    for rows, width, word, banks in rng.integers((1, 1, 0, 0), (40, 40, 5, 5), (100, 4)).tolist():
        features = rows * width
        for order in (
            wiring.spread_order(features),
            wiring.tile_order(features, width, 1 << word, 1 << banks),
        ):
            assert sorted(order) == list(range(features))


def test_the_words_of_a_table_are_read_equally_often(rng):
    addresses = wiring.even_addresses(19, 4, 100, rng)
    counts = np.bincount((addresses * 4 + np.arange(4)[:, None]).ravel())
    assert counts.tolist() == [20, 20, 20, 25] * 4 + [20] * 3


@pytest.mark.parametrize("width", [28, 32, 37])
def test_a_step_reads_one_neighbourhood_of_the_part_that_varies(width, rng):
    order = wiring.tile_order(32 * width, width, 8, 4)
    deviations = np.zeros((32, width))
    deviations[16:] = 1
    words = wiring.local_addresses(order, deviations, 8, 4, 200, rng).T * 4 + np.arange(4)
    rows, columns = np.divmod(order.reshape(-1, 8)[words].reshape(200, -1), width)
    assert np.median(np.ptp(rows, axis=1)) <= 11 and np.median(np.ptp(columns, axis=1)) <= 11
    assert 21 < rows.mean() < 26 and np.ptp(columns.mean(axis=1)) > width / 2
