"""Metrics, confidence intervals and baselines, checked against scikit-learn and SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest, t
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import thermohd
from tests.cases import geometry, random_model, real_data
from thermohd import Samples
from thermohd.scoring.scores import score


@pytest.fixture
def model(rng):
    return replace(random_model(rng, geometry(features=1)), labels=("a", "b", "c"))


def test_metrics_match_scikit_learn_and_the_interval_matches_scipy(model, rng):
    truth = rng.choice(3, 300, p=[0.6, 0.3, 0.1])
    predicted = np.where(rng.random(300) < 0.8, truth, rng.integers(3, size=300))
    result = score(model, Samples(np.zeros((300, 1)), np.array([*"abc"])[truth]), predicted)
    wilson = binomtest(int((truth == predicted).sum()), 300).proportion_ci(method="wilson")
    assert result.interval == pytest.approx(tuple(wilson))
    assert result.balanced_accuracy == pytest.approx(
        metrics.balanced_accuracy_score(truth, predicted)
    )
    assert [*result.recall.values()] == pytest.approx(
        metrics.recall_score(truth, predicted, average=None)
    )
    np.testing.assert_array_equal(result.confusion, metrics.confusion_matrix(truth, predicted))
    assert (result.majority_accuracy, result.beats_majority) == (np.mean(truth == 0), True)


def test_a_few_runs_that_differ_give_a_wide_interval_and_a_warning(model, caplog):
    runs, shares = np.arange(4000) // 1000, np.array([1, 1, 0.2, 0.8])
    truth = runs % 2
    predicted = np.where(np.arange(4000) % 1000 < 1000 * shares[runs], truth, 2)
    result = score(model, Samples(np.zeros((4000, 1)), np.array([*"ab"])[truth], runs), predicted)
    assert result.interval[0] == pytest.approx(0.75 - t.ppf(0.975, 3) * shares.std(ddof=1) / 2)
    assert result.too_few_runs and not result.beats_majority and "no better" not in caplog.text
    assert "too few" in caplog.text and "run 2: 20.0 %, run 3: 80.0 %" in caplog.text


@pytest.mark.parametrize(("runs", "claimed"), [(2, False), (4, False), (6, True)])
def test_perfect_runs_beat_the_majority_only_if_a_coin_would_not_match_them(model, runs, claimed):
    run = np.arange(100 * runs) // 100
    result = score(
        model, Samples(np.zeros((len(run), 1)), np.array([*"ab"])[run % 2], run), run % 2
    )
    assert result.beats_majority == claimed == (0.5**runs < 0.025) != result.too_few_runs


@pytest.mark.parametrize("classes", [2, 10])
def test_the_baseline_is_a_logistic_regression_and_is_saved(digits, tmp_path, classes):
    x, y = digits[0], digits[1] % classes
    data = thermohd.Dataset(Samples(x[:900], y[:900]), Samples(x[900:], y[900:]))
    thermohd.train(data, tmp_path / "m.thd", dim=16, training="centroid")
    theirs = make_pipeline(StandardScaler(), LogisticRegression()).fit(x[:900], y[:900])
    ours = thermohd.evaluate(tmp_path / "m.thd", data).logistic_accuracy
    assert ours == pytest.approx(theirs.score(x[900:], y[900:]), abs=0.003)


def test_no_skill_is_claimed_for_tool_wear_on_the_cnc_mill():
    result = thermohd.train(real_data("cnc_mill"), label="tool_condition", window=10)
    assert result.accuracy < 0.7 and not result.beats_majority
