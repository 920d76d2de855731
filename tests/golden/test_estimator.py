import doctest

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from thermohd import HDClassifier
from thermohd.golden import estimator


@parametrize_with_checks([HDClassifier(dim=128)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_docstring_example():
    assert doctest.testmod(estimator) == (0, 3)


def test_grid_search_takes_numpy_values(digits):
    grid = {"dim": np.array([16, 256])}
    found = GridSearchCV(HDClassifier(sigma=1, scaling="shared"), grid, cv=2).fit(*digits)
    assert found.best_params_ == {"dim": 256}
    x = digits[0][:50]
    np.testing.assert_array_equal(found.predict(x), found.best_estimator_.model_.predict(x))
