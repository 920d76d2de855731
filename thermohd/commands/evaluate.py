"""The commands `evaluate` and `predict`."""

from typing import Unpack

from thermohd.data.dataset import Data
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Label
from thermohd.reading_options import ReadingKeywords
from thermohd.scoring.inputs import scored_part
from thermohd.scoring.scores import Score, score
from thermohd.signatures import spell_out_options
from thermohd.storage.files import ModelOrPath, as_model


@spell_out_options
def evaluate(model: ModelOrPath, data: Data, **reading: Unpack[ReadingKeywords]) -> Score:
    """Score the integer model, whose results are exactly the chip's.

    Parameters
    ----------
    model
        The model, or the path of its file.
    data
        Labelled data, in any form that `train` takes. If it has a test part, only that is scored.

    Returns
    -------
    Score
        The accuracy with its confidence interval, each class's recall, and baselines to compare.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = thermohd.train((X[::2], y[::2]), dim=64).model
    >>> score = thermohd.evaluate(model, (X[1::2], y[1::2]))
    >>> score.samples, score.accuracy > 0.8
    (75, True)
    """
    model = as_model(model)
    samples, inputs = scored_part(model, data, **reading)
    if samples.codes is None:
        raise ThermoHDError(
            "the data has no labels: name their column with --label, or use predict"
        )
    return score(model, samples, model.nearest(inputs))


@spell_out_options
def predict(model: ModelOrPath, data: Data, **reading: Unpack[ReadingKeywords]) -> list[Label]:
    """Classify each sample with the integer model, exactly as the chip would.

    Parameters
    ----------
    model
        The model, or the path of its file.
    data
        A file, a folder, a data frame or an array. If it has a test part, only that is classified.

    Returns
    -------
    list
        A label for each sample, as the training data spelt it.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = thermohd.train((X, y), dim=64).model
    >>> thermohd.predict(model, X[:3])
    [0, 0, 0]
    """
    model = as_model(model)
    _, inputs = scored_part(model, data, scoring=False, **reading)
    return [model.labels[index] for index in model.nearest(inputs).tolist()]
