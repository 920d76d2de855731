"""Moving images by a pixel or two, so that training sees more than it was given."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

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
        self._encode, self._rng = encode, np.random.default_rng(seed)
        self._side = 2 * reach + 1
        border = [(0, 0), (reach, reach), (reach, reach), (0, 0)]
        padded = np.pad(images.reshape(-1, *shape), border, "edge")
        # This view is indexed by the image and by the corner at which its moved copy starts.
        self._moved = sliding_window_view(padded, shape, axis=(1, 2, 3))[:, :, :, 0]

    def __getitem__(self, rows: Array) -> Array:
        moves = self._rng.integers(self._side**2, size=len(rows))
        moves[self._rng.random(len(rows)) < _STILL] = self._side**2 // 2
        return self._encode(self._moved[rows, *np.divmod(moves, self._side)].reshape(len(rows), -1))
