import re

import numpy as np
import pytest

from tests.cases import real_data
from thermohd import TQHD, ThermoHDError
from thermohd.golden.memory.hamming import hamming, pack
from thermohd.golden.memory.thermometer import quantize

VALID = [(i, b) for b in range(1, 10) for i in range(2, b + 2) if not (i % 2 and b % 2)]


@pytest.mark.parametrize(
    ("poles", "bits", "levels"),
    [(5, 4, [0, 1, 2, 3, 4]), (4, 5, [0, 1, 4, 5]), (2, 4, [0, 4]), (3, 6, [0, 3, 6])],
)
def test_poles_map_to_the_papers_words(poles, bits, levels):
    thresholds = TQHD(bits=bits, poles=poles).thresholds(1)
    assert quantize(np.linspace(-1, 1, poles), thresholds).tolist() == levels


@pytest.mark.parametrize(("poles", "bits"), VALID)
def test_a_value_gets_the_word_of_its_nearest_pole(poles, bits, rng):
    thresholds = TQHD(bits=bits, poles=poles, first_pole=1.5).thresholds(2)
    positions, values = np.linspace(-3, 3, poles), rng.normal(0, 3, 500)
    words = quantize(positions, thresholds)
    nearest = np.abs(values[:, None] - positions).argmin(axis=1)
    np.testing.assert_array_equal(quantize(values, thresholds), words[nearest])
    np.testing.assert_array_equal(words + words[::-1], bits)


def test_halfway_takes_the_lower_pole():
    thresholds = TQHD(bits=2, poles=3).thresholds(1)
    assert quantize(np.array([-0.5, 0.5]), thresholds).tolist() == [0, 1]


@pytest.mark.parametrize(("poles", "bits"), [(3, 3), (5, 3), (1, 3), (2, 0), (2, 32)])
def test_impossible_settings_are_refused(poles, bits):
    with pytest.raises(ThermoHDError):
        TQHD(bits=bits, poles=poles)


@pytest.mark.parametrize(("bits", "dim"), [(1, 1), (3, 64), (7, 77), (31, 5)])
def test_hamming_distance_is_the_l1_distance_of_levels(bits, dim, rng):
    queries, classes = rng.integers(0, bits + 1, (2, 9, dim), np.uint8)
    expected = np.abs(queries[:, None].astype(int) - classes).sum(axis=2)
    np.testing.assert_array_equal(hamming(pack(queries, bits), pack(classes, bits)), expected)


@pytest.mark.parametrize(("bits", "dim"), [(1, 255), (1, 65_472), (1, 65_536), (31, 65_536)])
def test_opposite_words_are_as_far_apart_as_they_are_long(bits, dim):
    ends = pack(np.full((2, dim), [[0], [bits]], np.uint8), bits)
    assert hamming(ends, ends).tolist() == [[0, bits * dim], [bits * dim, 0]]


def test_agrees_with_the_authors_quantizer():
    known = np.load(real_data("tqhd_reference/vectors.npz"))
    classes, queries = known["class_vectors"], known["queries"]
    names = [name.removesuffix("_distances") for name in known if name.endswith("_distances")]
    assert len(names) == 9
    for name in names:
        poles, bits, first = re.fullmatch(r"I(\d+)_B(\d+)_P(.+)", name).groups()
        quantizer = TQHD(poles=int(poles), bits=int(bits), first_pole=float(first))
        levels = {}
        for kind, vectors in (("class", classes), ("query", queries)):
            theirs, ours = known[f"{name}_{kind}_ones"], quantizer.levels(vectors, classes)
            tie = (vectors == 0) & (quantizer.poles % 2 == 0)
            np.testing.assert_array_equal(ours[~tie], theirs[~tie])
            levels[kind] = pack(np.where(tie, theirs, ours).astype(np.uint8), quantizer.bits)
        distances = known[f"{name}_distances"]
        np.testing.assert_array_equal(hamming(levels["query"], levels["class"]), distances)
        if quantizer.poles % 2:
            np.testing.assert_array_equal(quantizer.distances(queries, classes), distances)
