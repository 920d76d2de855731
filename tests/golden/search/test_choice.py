"""The one rule by which the search chooses, checked against scores that are given."""

import numpy as np
import pytest

from thermohd import Options
from thermohd.golden.search import greedy
from thermohd.golden.search.choice import choose, choose_among
from thermohd.golden.search.validation import QUICK, Validation


class GivenScores:
    """Stands in for `Validation`: each D has a given score, and the noise is one point."""

    def __init__(self, scores):
        self.scores = scores
        self.tried = []

    def accuracy(self, options, effort):
        self.tried.append(options.dim)
        return self.scores[options.dim]

    def noise(self, accuracy):
        return 0.01


def series(*dims):
    return [Options(dim=dim) for dim in dims]


@pytest.mark.parametrize(
    ("second", "third", "chosen"), [(0.905, 0.909, 64), (0.905, 0.912, 128), (0.905, 0.92, 256)]
)
def test_the_first_candidate_within_the_noise_of_the_best_is_chosen(second, third, chosen):
    validation = GivenScores({64: 0.9, 128: second, 256: third})
    assert choose(validation, [series(64, 128, 256)], QUICK).dim == chosen


def test_a_cost_replaces_the_order_of_preference():
    validation = GivenScores({256: 1, 128: 0.995, 64: 0.985})
    assert choose(validation, [series(256, 128, 64)], QUICK, cost=lambda o: o.dim).dim == 128


def test_a_series_survives_a_dip_but_not_a_fall():
    validation = GivenScores({64: 0.9, 128: 0.885, 256: 0.87, 512: 0.99, 1024: 0.95})
    assert choose(validation, [series(64, 128, 256, 512), series(1024)], QUICK).dim == 1024
    assert validation.tried == [64, 128, 256, 1024]


def test_unrelated_candidates_are_all_tried_unless_there_is_only_one():
    validation = GivenScores({64: 0.9, 128: 0.1, 256: 0.95})
    assert choose_among(validation, series(64, 64), QUICK).dim == 64 and not validation.tried
    assert choose_among(validation, series(64, 128, 256), QUICK).dim == 256


@pytest.mark.parametrize(
    ("samples", "given", "margin"), [(1000, None, 0.5), (999, None, None), (1000, 0.3, 0.3)]
)
def test_the_margin_is_searched_if_it_is_open_and_each_class_has_500_samples(
    samples, given, margin, rng, monkeypatch
):
    monkeypatch.setattr(Validation, "accuracy", lambda _, o, *__: 0.95 if o.margin == 0.5 else 0.9)
    validation = Validation(rng.normal(size=(samples, 20)), np.arange(samples) % 2, None)
    assert greedy.settle(validation, Options(margin=given)).margin == margin
