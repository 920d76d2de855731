"""The Hadamard basis for aligned images, in which each step reads one neighbourhood."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.errors import require_range
from thermohd.golden.inputs.shapes import image_shape, require_image
from thermohd.golden.options import OptionValues
from thermohd.golden.prng import golden_hop, key_of, words

from .hadamard import HadamardProjection

_MOST_ROWS = 8


@dataclass(frozen=True, kw_only=True)
class LocalProjection(HadamardProjection):
    """A Hadamard projection of neighbourhoods that are P values wide and `height` rows high.

    The features are the image's rows of `width` values. Step s has its top left corner at feature s
    x `hop` % `corners`. Each bank gives its one feature in a pseudo-random row of the
    neighbourhood. A neighbourhood may run over the end of one row into the next.
    """

    kind = "local"
    allowed_points = (4, 8, 16, 32)

    width: int

    @classmethod
    def unused_options(cls, options: OptionValues) -> set[str]:
        """Allow `jitter` and rule out a front end, since this basis reads whole images."""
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
        """The number of rows in a neighbourhood, which is a power of two."""
        return min(_MOST_ROWS, self.points, 1 << (self.features // self.width).bit_length() - 1)

    @property
    def corners(self) -> int:
        """The number of features at which a whole neighbourhood can start."""
        return self.features - (self.height - 1) * self.width - self.points + 1

    @property
    def hop(self) -> int:
        """The distance between the corners of successive steps, which visit every corner."""
        return golden_hop(self.corners)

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
