"""A toy encoder's golden model: a projection whose weights are random signs."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from thermohd.golden.encoders.base import Encoder
from thermohd.golden.inputs.scaling import FULL_SCALE
from thermohd.golden.prng import key_of, words


@dataclass(frozen=True, kw_only=True)
class Signs(Encoder):
    """Feature j is negated in dimension d if the generator's word for (d, j) is odd."""

    kind = "signs"
    names = ("signs",)
    own_options: ClassVar = {"framing": None}
    allowed_points = (1,)

    @property
    def bound(self):
        return FULL_SCALE * self.features

    def encode(self, x, seed, /):
        odd = words(key_of(seed), np.arange(self.dim), np.arange(self.features)[:, None]) & 1
        return x.astype(np.int64) @ np.where(odd, -1, 1)
