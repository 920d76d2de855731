"""The record, n-gram and spatiotemporal encoders against their definitions, written out slowly."""

import numpy as np
import pytest

import thermohd
from tests.cases import inputs_for, random_design_of, real_data
from thermohd import ThermoHDError
from thermohd.golden.encoders.ngram import Ngram
from thermohd.golden.encoders.record import Record
from thermohd.golden.encoders.spatiotemporal import Spatiotemporal
from thermohd.golden.prng import field, key_of, words


def signs(word, count):
    return [-1 if int(word) >> bit & 1 else 1 for bit in range(count)]


def record_of(encoder, seed, levels):
    """One sum of ID x level vector, over whole steps."""
    total, top = 0, encoder.levels - 1
    dims = np.arange(encoder.steps * encoder.points)
    for channel, level in enumerate(np.clip(levels, 0, top).tolist()):
        read, bank = divmod(channel, encoder.banks)
        fields = (field(words(key_of(seed), step, read), bank) for step in range(encoder.steps))
        identity = np.concatenate([signs(word, encoder.points) for word in fields])
        if encoder.level_vectors == "thermometer":
            high = dims < level * (encoder.dim // top)
        else:
            high = words(key_of(seed), 0xFFFF, dims) / 2**32 < level / (2 * top)
        total = total + identity * np.where(high, 1, -1)
    return total


def ngrams_of(vectors, n, cycle):
    def permuted(vector, times):
        return np.roll(np.reshape(vector, (-1, cycle)), times, axis=1).ravel()

    starts = range(len(vectors) - n + 1)
    return sum(np.prod([permuted(vectors[t + k], n - 1 - k) for k in range(n)], 0) for t in starts)


def defined(encoder, seed, sample):
    if encoder.kind == "record":
        return record_of(encoder, seed, sample)
    if encoder.kind == "ngram":
        steps = range(encoder.steps)
        vectors = [[signs(words(key_of(seed), s, c), 32) for s in steps] for c in bytes(sample)]
    else:
        vectors = [record_of(encoder, seed, row) for row in sample.reshape(encoder.length, -1)]
    return ngrams_of(vectors, encoder.ngram, encoder.points)


@pytest.mark.parametrize("kind", ["record", "ngram", "spatiotemporal"])
@pytest.mark.parametrize("seed", range(12))
def test_encoders_follow_their_definitions(kind, seed):
    rng = np.random.default_rng(seed)
    encoder = random_design_of(kind, rng).geometry.encoder
    inputs = inputs_for(rng, 6, encoder)
    expected = [defined(encoder, seed, sample)[: encoder.dim] for sample in inputs]
    np.testing.assert_array_equal(encoder.encode(inputs, seed), expected)
    assert np.abs(expected).max() <= encoder.bound


@pytest.mark.parametrize("length", [127, 128, 129, 130, 257, 40_000])
def test_one_repeated_symbol_reaches_the_bound_at_every_width(length):
    encoder = Ngram(features=length, dim=64)
    assert set(encoder.encode(np.full((1, length), 97, np.int8), 0)[0]) == {length - 2, 2 - length}


def test_ids_are_as_unrelated_as_random_ones():
    ids = Record(features=617, dim=4096, points=32, levels=2).identities(3).astype(float)
    for vectors in (ids, ids.T[:1000]):
        overlaps = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)] / vectors.shape[1] ** 0.5
        assert overlaps.std() == pytest.approx(1, abs=0.02) and np.abs(overlaps).max() < 6


@pytest.mark.parametrize(("vectors", "far"), [("thermometer", -1), ("correlated", 0)])
def test_level_vectors_drift_apart_evenly(vectors, far):
    encoder = Record(features=1, dim=20_000, points=16, levels=11, level_vectors=vectors)
    levels = encoder.encode(np.arange(11, dtype=np.int8)[:, None], 5).astype(float)
    np.testing.assert_allclose(levels @ levels[0] / 20_000, np.linspace(1, far, 11), atol=0.02)


def test_text_is_tidied_then_cut_or_repeated():
    lines = np.array([" a \t b\n", "abcdefghij", "e\u0301", "\u00e9"], object)
    arranged = [bytes(row) for row in Ngram(features=7, dim=32).arrange(lines)]
    assert arranged == [b"a ba ba", b"abcdefg", *["éééé".encode()[:7]] * 2]
    with pytest.raises(ThermoHDError, match="sample 2 has no text"):
        Ngram(features=7, dim=32).arrange(np.array(["a", " "], object))


def test_the_papers_instants_of_a_window():
    encoder = Spatiotemporal(features=12, dim=64, points=8, levels=21, length=6, window=256)
    window = np.arange(256)[None, :, None] + [0, 1000]
    assert encoder.arrange(window)[0, ::2].tolist() == [0, 51, 102, 153, 204, 255]


def test_levels_span_the_training_range_and_saturate(rng):
    x = np.vstack([[-1, 0], [0, 1], rng.uniform(-1, 1, (38, 2))])
    data = thermohd.Dataset(*[thermohd.Samples(x, np.arange(40) % 2)] * 2)
    model = thermohd.train(data, encoder="record", scaling="shared", dim=64).model
    assert model.inputs([[-1, 1], [-0.2, 0.2], [-9, 9]]).tolist() == [[0, 9], [4, 5], [0, 9]]


def test_mixed_units_get_levels_each(rng):
    y = np.arange(400) % 2
    x = np.column_stack([y + rng.normal(0, 0.1, 400), rng.normal(0, 1000, 400)])
    result = thermohd.train((x, y), encoder="record", training="centroid")
    assert (result.options["scaling"], result.accuracy > 0.95) == ("feature", True)


@pytest.mark.parametrize("training", ["aware", "perceptron", "centroid"])
def test_order_is_what_the_sequence_encoders_learn(training, rng):
    y = np.arange(200) % 2
    lines = ["".join(rng.choice([("abc", "cba")[n], "x", "yz"], 30)) for n in y]
    assert thermohd.train((lines, y), training=training, dim=256).accuracy > 0.95
    ramps = np.linspace(0, 1, 12)[:, None] + rng.normal(0, 0.05, (200, 12, 3))
    ramps[y == 1] = ramps[y == 1, ::-1]
    result = thermohd.train((ramps, y), encoder="spatiotemporal", training=training, dim=256)
    assert result.accuracy > 0.95


def test_the_estimator_takes_text():
    classifier = thermohd.HDClassifier(encoder="ngram", dim=64).fit(["abab", "xyxy"], ["a", "x"])
    assert classifier.predict(["yxy", "baba"]).tolist() == ["x", "a"]


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (np.eye(8), {"encoder": "ngram"}, "reads text"),
        (list("abcdefgh"), {"encoder": "record"}, "is text"),
        (np.eye(8), {"encoder": "spatiotemporal"}, "needs windows"),
        (np.eye(8), {"levels": 5}, "--levels means nothing to the rff"),
        (np.eye(8), {"encoder": "record", "dim": 4}, "at least 9"),
        (np.eye(8), {"encoder": "record", "value_range": (1, 1)}, "higher end"),
        (np.ones((8, 9, 300)), {"encoder": "spatiotemporal"}, "lower --ngram"),
    ],
)
def test_what_cannot_be_encoded_is_named(x, options, message):
    with pytest.raises(ThermoHDError, match=message):
        thermohd.train((x, np.arange(8) % 2), **options)


@pytest.mark.parametrize(
    ("name", "options", "reference"),
    [
        ("isolet/isolet.npz", {"encoder": "record", "levels": 10}, 0.875),
        ("languages", {}, 0.958),
    ],
)
def test_the_papers_recipes_give_torchhds_accuracy(name, options, reference):
    result = thermohd.train(real_data(name), training="centroid", **options)
    assert result.float_accuracy == pytest.approx(reference, abs=0.01)
