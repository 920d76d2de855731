"""Classification results, and the result words in which the hardware gives them."""

from dataclasses import dataclass

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.model.model import Model, decide
from thermohd.rtl.spec.registers import RESULT


@dataclass(frozen=True)
class Results:
    """The results of several samples.

    Attributes
    ----------
    classes : ndarray of int, (n,)
        The index of each sample's nearest class, or -1 if its result was lost on the link.
    margins : ndarray of int, (n,)
        The runner-up's Hamming distance minus the nearest class's.
    unsure : ndarray of bool, (n,)
        Whether the margin is below the model's `unsure_below`.
    """

    classes: Array
    margins: Array
    unsure: Array

    @classmethod
    def golden(cls, model: Model, inputs: Array) -> Results:
        """Return the golden model's results for the int8 samples `inputs`."""
        classes, margins = decide(model.distances(inputs))
        return cls(classes, margins, margins < model.unsure_below)

    @classmethod
    def from_words(cls, words: Array) -> Results:
        """Decode result words. A negative word stands for a lost result, and gives class -1."""
        fields = {name: (words & RESULT.mask(name)) >> field.offset for name, field in RESULT}
        lost = words < 0
        return cls(
            classes=np.where(lost, -1, fields["label"]),
            margins=fields["margin"],
            unsure=(fields["unsure"] == 1) & ~lost,
        )

    @property
    def words(self) -> Array:
        """The result word of each sample, as the hardware would give it."""
        fields = {"label": self.classes, "margin": self.margins, "unsure": self.unsure}
        return np.asarray(sum(fields[name].astype(np.int64) << f.offset for name, f in RESULT))
