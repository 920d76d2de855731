"""The search's choice of a size, and what it says of the models that the hardware rules out."""

from dataclasses import replace

import numpy as np
import pytest

import thermohd
from examples.bearings import vibration
from thermohd import Options, ThermoHDError
from thermohd.constraints import BOARDS
from thermohd.golden.search import greedy
from thermohd.golden.search.sizes import RuledOut
from thermohd.golden.search.validation import Validation

FLAT = {"sigma": 1.0, "scaling": "shared", "basis": "hadamard", "framing": "none"}


@pytest.fixture
def search_scored_by(monkeypatch, rng):
    """Return a factory for searches whose scores are a given function of the options."""

    def make(score, **hardware):
        monkeypatch.setattr(Validation, "accuracy", lambda _, options, *__: score(options))
        validation = Validation(rng.normal(size=(20_000, 4)), np.arange(20_000) % 4, None)
        return greedy.Search(validation, **hardware)

    return make


def rate_limited_by_front_end(geometry):
    """Return the rate of a core that gets no faster below 6,144 dimensions."""
    return 1e6 / max(geometry.encoder.dim, 6144)


@pytest.mark.parametrize(
    "hardware",
    [{}, {"rate": rate_limited_by_front_end}, {"rate": rate_limited_by_front_end, "min_rate": 1}],
    ids=["no board", "board", "minimum rate"],
)
def test_a_size_is_not_taken_over_one_that_validated_better(search_scored_by, hardware):
    search = search_scored_by(lambda options: 0.997 if options.dim == 2048 else 0.93, **hardware)
    assert search.settle(Options(**FLAT)).dim == 2048
    assert search.settle(Options(dim=5000, **FLAT)).dim == 5000


@pytest.mark.parametrize(("min_rate", "dim"), [(None, 6144), (1, 8192)])
def test_a_lead_within_the_noise_does_not_change_the_size(search_scored_by, min_rate, dim):
    scores = {2048: 0.932, 6144: 0.931}
    search = search_scored_by(
        lambda o: scores.get(o.dim, 0.93), rate=rate_limited_by_front_end, min_rate=min_rate
    )
    assert search.settle(Options(**FLAT)).dim == dim


@pytest.mark.parametrize(("larger", "warned"), [(0.95, True), (0.903, False)])
def test_a_better_size_that_is_too_slow_is_named_in_a_warning(
    search_scored_by, caplog, larger, warned
):
    search = search_scored_by(
        lambda options: larger if options.dim > 512 else 0.9,
        rate=lambda geometry: 1_024_000 / geometry.encoder.dim,
        min_rate=2000,
    )
    chosen = search.settle(Options(**FLAT))
    search.warn_of_ruled_out(Options(**FLAT), chosen)
    assert chosen.dim == 512 and len(caplog.records) == warned
    parts = ("95.0 % (hadamard rff, dim 4096", "90.0 % (hadamard rff, dim 512", "makes 250.")
    assert [part in caplog.text for part in parts] == [warned] * 3


@pytest.fixture(scope="module")
def bearings():
    """Return windows of three faults, whose knocks only a front end finds at any position."""
    rng = np.random.default_rng(0)
    signals = [vibration(rng, fault, 0, 100 * 512) for fault in range(3)]
    counts = np.rint(4096 * np.concatenate(signals)).astype(np.int16)
    return counts.reshape(300, 512, 1), np.arange(300) // 100


def test_a_front_end_that_is_a_few_luts_too_large_gives_up_blocks(bearings):
    given = {"standalone": "uart", "dim": 512, "frame": 32, "points": 8, "basis": "hadamard"}
    whole = thermohd.train(bearings, blocks=8, **given).model
    boards = (replace(BOARDS["icebreaker"], luts=luts) for luts in range(5280, 0, -10))
    given["board"] = next(
        board
        for board in boards
        if not thermohd.estimate(whole, board=board, standalone="uart").fits
    )
    with pytest.raises(ThermoHDError, match=f"LUTs of {int(0.88 * given['board'].luts):,}"):
        thermohd.train(bearings, blocks=8, **given)
    trained = thermohd.train(bearings, **given)
    assert trained.options["blocks"] < 8 and trained.accuracy > 0.9


def test_a_better_model_that_does_not_fit_is_named_with_both_scores(bearings, caplog):
    with caplog.at_level("DEBUG", "thermohd"):
        given = {"board": "icebreaker", "standalone": "spi", "learn": True, "dim": 256}
        trained = thermohd.train(bearings, **given)
    (warning,) = [r for r in caplog.records if "ruled out" in r.getMessage()]
    better, rival, worse, chosen, reason = warning.args
    assert warning.levelname == "WARNING" and trained.options["framing"] == "none"
    assert better > 90 > 75 > worse and rival.startswith("frames") and "frames" not in chosen
    for score, model in ((better, rival), (worse, chosen)):
        assert f"Validation {score:.1f} % after 100 steps: {model}\n" in caplog.text
    assert "LUTs of 4,646" in reason and "without the learner" in reason
    assert not any(f"--{name}" in reason for name in given)


def test_a_worse_model_that_does_not_fit_causes_no_warning(digits, caplog):
    def no_front_end(geometry):
        if geometry.encoder.kind == "framed":
            raise RuledOut("too slow")
        return 1.0

    with caplog.at_level("DEBUG", "thermohd"):
        greedy.train(digits[0][:500], digits[1][:500], Options(dim=256), rate=no_front_end)
    assert "frames of 32" in caplog.text and "ruled out" not in caplog.text
