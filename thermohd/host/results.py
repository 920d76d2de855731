"""Results as a board or an exported core gives them."""

from dataclasses import dataclass

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.model.model import Model, decide
from thermohd.rtl.spec.registers import RESULT


@dataclass(frozen=True)
class Results:
    """For each sample its class index, its margin, and whether that makes it unsure."""

    classes: Array
    margins: Array
    unsure: Array

    @classmethod
    def golden(cls, model: Model, inputs: Array) -> Results:
        classes, margins = decide(model.distances(inputs))
        return cls(classes, margins, margins < model.unsure_below)

    @classmethod
    def of(cls, words: Array) -> Results:
        """A negative word stands for a result that was lost, and gives class -1."""
        label, margin, unsure = (words >> f.offset & (1 << f.width) - 1 for _, f in RESULT)
        return cls(np.where(words < 0, -1, label), margin, (unsure == 1) & (words >= 0))

    @property
    def words(self) -> Array:
        fields = zip((self.classes, self.margins, self.unsure), RESULT, strict=True)
        return np.asarray(sum(values.astype(np.int64) << f.offset for values, (_, f) in fields))
