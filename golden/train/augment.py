"""Moving images by a pixel or two, so that training sees more than it was given."""

from collections.abc import Callable
from itertools import product

import numpy as np

from thermohd.golden.arrays import Array

#: The share of draws that leave an image where it is.
_STILL = 0.25


class Jittered:
    """The encodings of flat `images`, each moved at random whenever its row is asked for.

    An image has this `shape`, and moves by at most `reach` pixels. The pixels that move in from
    beyond an edge repeat that edge.
    """

    def __init__(
        self,
        encode: Callable[[Array], Array],
        images: Array,
        shape: tuple[int, int, int],
        reach: int,
        seed: int,
    ) -> None:
        self._encode, self._images, self._rng = encode, images, np.random.default_rng(seed)
        places = np.pad(
            np.arange(images.shape[1]).reshape(shape), [(reach, reach)] * 2 + [(0, 0)], "edge"
        )
        corners = product(range(2 * reach + 1), repeat=2)
        self._moves = np.array([places[y:, x:][: shape[0], : shape[1]].ravel() for y, x in corners])

    def __getitem__(self, rows: Array) -> Array:
        moves = self._rng.integers(len(self._moves), size=len(rows))
        moves[self._rng.random(len(rows)) < _STILL] = len(self._moves) // 2
        images = self._images[rows]
        return self._encode(
            images.take(self._moves[moves] + np.arange(0, images.size, images.shape[1])[:, None])
        )
