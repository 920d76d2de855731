"""Reading the shape of a raw sample as that of an image or of a signal."""

import math

from thermohd.golden.errors import ThermoHDError

_LEAST_SIDE = 8
_MOST_COLOURS = 4
#: An array with no more rows than this, and far more columns, has a channel in each row.
_FEW_CHANNELS = 8


def image_shape(shape: tuple[int, ...], width: int | None = None) -> tuple[int, int, int] | None:
    """Return (height, width, colours), or None if samples of this `shape` are not images.

    A flat row is taken as an image of the given `width`, or without one as a square image.
    """
    size, axes = math.prod(shape), [extent for extent in shape if extent > 1]
    if width and len(axes) < 2:
        if size % width:
            raise ThermoHDError(f"{size} features do not make whole rows of --width {width}")
        return size // width, width, 1
    if len(axes) == 1 and math.isqrt(size) ** 2 == size:
        axes = [math.isqrt(size)] * 2
    if (
        len(axes) not in (2, 3)
        or min(axes[:2]) < _LEAST_SIDE
        or math.prod(axes[2:]) > _MOST_COLOURS
    ):
        return None
    return axes[0], axes[1], math.prod(axes[2:])


def require_image(shape: tuple[int, ...], width: int | None) -> tuple[int, int, int]:
    """Return the `image_shape`, or refuse samples that cannot be images."""
    if (image := image_shape(shape, width)) is None:
        raise ThermoHDError(f"samples of shape {shape} are no images: give their --width")
    return image


def signal_shape(shape: tuple[int, ...]) -> tuple[tuple[int, int], bool]:
    """Return the `shape` as two axes, and whether the first of those is the channels."""
    first, rest = shape[0], math.prod(shape[1:])
    return (first, rest), first <= _FEW_CHANNELS < rest
