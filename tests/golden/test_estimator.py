import numpy as np
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from thermohd import HDClassifier


@parametrize_with_checks([HDClassifier(dim=128)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_grid_search_takes_numpy_values(digits):
    grid = {"dim": np.array([16, 256])}
    found = GridSearchCV(HDClassifier(sigma=1, scaling="shared"), grid, cv=2).fit(*digits)
    assert found.best_params_ == {"dim": 256}
    x = digits[0][:50]
    np.testing.assert_array_equal(found.predict(x), found.best_estimator_.model_.predict(x))


def test_classes_stay_sorted_when_partial_fit_adds_one(rng):
    names = np.array(["a", "m", "z"])
    y = rng.integers(3, size=600)
    x = 4 * np.eye(3)[y] + rng.normal(0, 0.5, (600, 3))
    model = HDClassifier(dim=256, sigma=1, scaling="shared").fit(x[y > 0], names[y[y > 0]])
    model.partial_fit(x, names[y])
    assert (model.model_.labels, model.classes_.tolist()) == (("m", "z", "a"), ["a", "m", "z"])
    np.testing.assert_array_equal(model.predict(x), model.model_.predict(x))
    assert model.score(x, names[y]) > 0.95
    assert get_scorer("top_k_accuracy")(model, x, names[y]) > 0.95
    assert (model.decision_function(x).argmax(axis=1) == y).mean() > 0.95
