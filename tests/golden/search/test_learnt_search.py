"""When the search tries a learnt basis, and what it chooses for one."""

import numpy as np
import pytest

from thermohd import Options, ThermoHDError
from thermohd.golden.search import greedy
from thermohd.golden.search.validation import Validation


@pytest.fixture
def settle(monkeypatch, rng):
    """Return a function that runs a search whose scores are a given function of the options."""

    def run(score, given=None, shape=(100,), samples=20_000, **hardware):
        monkeypatch.setattr(Validation, "accuracy", lambda _, options, *__: score(options))
        validation = Validation(np.zeros((samples, *shape), "u1"), np.arange(samples) % 4, None)
        return greedy.Search(validation, **hardware).settle(Options(**given or {}))

    return run


def rate_by_adders(geometry):
    """Return the rate of a board that adds so many bits a second, and is slow for random bases."""
    encoder = geometry.encoder
    if encoder.kind != "learnt":
        return 1000
    return 2**30 / (encoder.dim * encoder.fan_in * encoder.feature_bits * (encoder.weight_bits - 1))


@pytest.mark.parametrize(("learnt", "basis"), [(0.91, "learnt"), (0.9, "hadamard")])
def test_the_basis_that_validates_better_is_kept(settle, learnt, basis):
    assert settle(lambda options: learnt if options.learns_basis else 0.9).basis == basis


@pytest.mark.parametrize(
    "given", [{"basis": "hadamard"}, {"encoder": "rp"}, {"training": "centroid"}, {"points": 32}]
)
def test_options_that_rule_out_a_learnt_basis_are_respected(settle, given):
    assert settle(lambda options: 0.8 + 0.1 * options.learns_basis, given).basis == "hadamard"


def test_little_data_gets_a_learnt_basis_only_where_the_rate_needs_it(settle):
    def score(options):
        return 0.8 + 0.1 * options.learns_basis

    assert not settle(score, samples=500).learns_basis
    assert settle(score, samples=500, rate=rate_by_adders, min_rate=2000).learns_basis


def test_a_minimum_rate_is_spent_where_it_validates_best(settle):
    def score(options):
        return 0.8 + 0.05 * (options.feature_bits == 2) + 0.05 * (options.fan_in == 64)

    chosen = settle(score, {"width": 1}, rate=rate_by_adders, min_rate=2**14)
    assert (chosen.feature_bits, chosen.fan_in, chosen.weight_bits, chosen.dim) == (2, 64, 2, 512)


def test_the_widths_narrow_until_the_rate_is_reached(settle):
    chosen = settle(lambda _: 0.9, {"width": 1}, rate=rate_by_adders, min_rate=2**20)
    assert (chosen.feature_bits, chosen.fan_in, chosen.dim) == (2, 8, 64)


def test_a_rate_that_nothing_reaches_is_refused_with_the_best_that_can_be_had(settle):
    with pytest.raises(ThermoHDError, match=f"the fastest makes {2**30 // (48 * 4 * 2):,}"):
        settle(lambda _: 0.9, rate=rate_by_adders, min_rate=1e8)


def test_a_board_alone_gets_the_fastest_size_that_loses_nothing(settle):
    chosen = settle(lambda options: 0.9 if options.dim >= 250 else 0.8, rate=rate_by_adders)
    assert chosen.learns_basis and 250 <= chosen.dim < 340


@pytest.mark.parametrize("width", [1, 10])
def test_a_square_row_is_an_image_only_if_that_validates_better(settle, width):
    chosen = settle(lambda options: 0.8 + 0.1 * (options.width == width), {"basis": "learnt"})
    assert (chosen.width, chosen.jitter) == (width, 1 if width > 1 else None)


@pytest.mark.parametrize("basis", ["hadamard", "learnt"])
def test_a_table_is_scaled_by_rank_if_that_validates_better(settle, basis):
    def score(options):
        return 0.8 + 0.1 * (options.scaling == "rank")

    assert settle(score, {"basis": basis}, shape=(12,)).scaling == "rank"
    assert settle(score, {"basis": basis, "framing": "none"}, shape=(6, 2)).scaling != "rank"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fan_in": 8}, "--fan-in needs --basis learnt"),
        ({"basis": "hadamard", "noise": 0.1}, "--noise needs --basis learnt"),
        ({"basis": "learnt", "encoder": "rp"}, "basis must be"),
        ({"basis": "gaussian", "feature_bits": 4}, "feature bits, with gaussian"),
        ({"framing": "frames", "feature_bits": 2}, "feature bits, with frames"),
        ({"encoder": "record", "feature_bits": 4}, "--feature-bits means nothing"),
        ({"framing": "frames", "scaling": "rank"}, "rank is for tables"),
    ],
)
def test_options_that_do_not_go_together_are_refused(options, message):
    with pytest.raises(ThermoHDError, match=message):
        Options(**options)


@pytest.mark.parametrize("given", [{"fan_in": 4}, {"weight_bits": 3}, {"noise": 0.4}])
@pytest.mark.parametrize("framing", [None, "frames"])
def test_the_options_of_a_learnt_basis_are_kept_as_given(settle, given, framing):
    chosen = settle(lambda _: 0.9, {"basis": "learnt", "framing": framing} | given)
    assert given.items() <= vars(chosen).items() and chosen.framing == (framing or "none")


@pytest.mark.parametrize(("shape", "width"), [((12,), None), ((100,), 1)])
def test_jitter_is_refused_where_there_is_no_image_to_move(shape, width, rng):
    options = Options(basis="learnt", jitter=1, width=width)
    with pytest.raises(ThermoHDError, match="--jitter moves images"):
        greedy.train(rng.normal(size=(40, *shape)), np.arange(40) % 2, options)
