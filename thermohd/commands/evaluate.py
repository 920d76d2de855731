"""The commands `evaluate` and `predict`."""

from typing import Any

from thermohd.data.dataset import Data
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Label
from thermohd.scoring.inputs import scored_part
from thermohd.scoring.scores import Score, score
from thermohd.storage.files import ModelOrPath, as_model


def evaluate(model: ModelOrPath, data: Data, **reading: Any) -> Score:
    """The score of the integer model, which is that of the chip."""
    model = as_model(model)
    samples, inputs = scored_part(model, data, **reading)
    if samples.codes is None:
        raise ThermoHDError(
            "the data has no labels: name their column with --label, or use predict"
        )
    return score(model, samples, model.nearest(inputs))


def predict(model: ModelOrPath, data: Data, **reading: Any) -> list[Label]:
    """A label for each sample, as the training data spelt it."""
    model = as_model(model)
    _, inputs = scored_part(model, data, scoring=False, **reading)
    return [model.labels[index] for index in model.nearest(inputs).tolist()]
