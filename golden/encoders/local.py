"""The Hadamard basis for aligned images: each step reads one neighbourhood."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.errors import require_range
from thermohd.golden.inputs.shapes import image_shape, require_image
from thermohd.golden.options import OptionValues
from thermohd.golden.prng import GOLDEN_SECTION, key_of, words

from .hadamard import HadamardProjection

_MOST_ROWS = 8


@dataclass(frozen=True, kw_only=True)
class LocalProjection(HadamardProjection):
    """The features are rows of `width` values, and a neighbourhood is P of those by `height` rows.

    Step s has its corner at feature s x `hop` % `corners`. Each bank gives its one feature in a
    pseudo-random row of the neighbourhood, which may run over the end of a row into the next.
    """

    kind = "local"
    allowed_points = (4, 8, 16, 32)

    width: int

    @classmethod
    def unused_options(cls, options: OptionValues) -> set[str]:
        """It needs whole images: those can be moved by `jitter`, and no front end gives them."""
        return super().unused_options(options) - {"jitter"} | {"framing"}

    @classmethod
    def is_candidate(cls, options: OptionValues, shape: tuple[int, ...], explore: bool) -> bool:
        is_image = image_shape(shape, options.width) is not None
        return explore and is_image and options.points in (None, *cls.allowed_points)

    @classmethod
    def point_choices(cls, options: OptionValues) -> tuple[int, ...]:
        return (8,)

    @classmethod
    def own_fields(cls, options: OptionValues, shape: tuple[int, ...]) -> dict[str, Any]:
        _, width, colours = require_image(shape, options.width)
        return super().own_fields(options, shape) | {"width": width * colours}

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range(
            "the values in a row of the image", self.width, self.points, self.features // 2
        )

    @property
    def height(self) -> int:
        return min(_MOST_ROWS, self.points, 1 << (self.features // self.width).bit_length() - 1)

    @property
    def corners(self) -> int:
        return self.features - (self.height - 1) * self.width - self.points + 1

    @property
    def hop(self) -> int:
        """Near the golden section, so that any run of steps spreads evenly, and visiting all."""
        hops = range(round(GOLDEN_SECTION * self.corners), 2 * self.corners + 1)
        return next(hop for hop in hops if math.gcd(hop, self.corners) == 1)

    @property
    def reads(self) -> int:
        return 1

    @property
    def norm(self) -> float:
        return math.sqrt(self.points)

    def schedule(self, seed: int) -> tuple[Array, Array]:
        steps, banks = np.arange(self.steps)[:, None], np.arange(self.points)
        fields = self.fields(words(key_of(seed), 0, steps))
        first = (steps * self.hop % self.corners)[..., None] + fields % self.height * self.width
        return first + (banks - first) % self.points, self.signs(fields)
