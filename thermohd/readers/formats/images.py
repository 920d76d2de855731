"""Reading image files into one array of pixels."""

import logging
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from thermohd.data.dataset import Dataset, Samples, format_list
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.frontends.base import MAX_STREAMED
from thermohd.golden.inputs.schema import Schema
from thermohd.golden.progress import track
from thermohd.readers.data_file import IMAGE_FORMATS, DataFile
from thermohd.readers.request import Request, check_size, errors_prefixed

log = logging.getLogger(__name__)

#: Dividing by 65,535 / 255 gives a 16-bit image the same values as it would have in 8 bits.
_SCALE_OF_16_BITS = 257
#: Appended to the name of a depth if no pixel comes near white, so that the scale is unknown.
_LOW_RANGE = ", of which only the low range is used"
#: For each depth, a brightest pixel below this value means that only the low range is used.
_LOW_RANGE_PEAKS = {"8 bits": -1, "16 bits": 64, "floating point": 2}


def read_images(files: Sequence[DataFile], request: Request) -> Dataset:
    """Read images as samples of shape (height, width) if all are grey, or (height, width, 3).

    If the request has the shape of a model's samples, every image is converted to that shape.
    """
    request.refuse_other_options("images", "size")
    shape = request.shape
    if shape and (len(shape) < 2 or shape[2:] not in ((), (1,), (3,))):
        raise ThermoHDError(
            f"the model's samples have shape {shape}, which is not the shape of an image"
        )
    # A shape begins with the height, and a size with the width.
    size = shape[1::-1] if shape else request.size
    grey = bool(shape and shape[2:] != (3,))
    pictures: list[Array] = []
    sizes: Counter[tuple[int, int]] = Counter()
    peaks: dict[str, float] = {}
    for file in track(files, "reading images"):
        with (
            errors_prefixed(file.name if len(files) > 1 else ""),
            _open_image(file.path) as (image, depth),
        ):
            sizes[image.size] += 1
            if size is None and len(sizes) > 1:
                raise ThermoHDError(
                    f"it is {_size_text(image.size)}, but {files[0].name} is "
                    f"{_size_text(next(iter(sizes)))}: bring them to one size with --size"
                )
            pictures.append(_pixels(image, size or image.size, grey))
            peaks[depth] = max(peaks.get(depth, 0), float(pictures[-1].max()))
            check_size(len(files) * pictures[-1].size)
            if pictures[-1].size > MAX_STREAMED:
                raise ThermoHDError(
                    f"it has {pictures[-1].size:,} values, and the limit is {MAX_STREAMED:,}: "
                    "scale the images down with --size"
                )
    if size and not request.size and (resized := len(files) - sizes[size[0], size[1]]):
        log.warning("Resized %d of the images to %s", resized, _size_text(size))
    if any(picture.ndim == 3 for picture in pictures) or (shape and not grey):
        pictures = [p if p.ndim == 3 else np.stack([p] * 3, axis=2) for p in pictures]
    schema = Schema(image_depth=_common_depth(peaks, request.schema.image_depth))
    return Dataset(Samples(np.stack(pictures)), schema=schema)


def _common_depth(peaks: dict[str, float], earlier: str | None) -> str:
    """Return the name of the images' bit depth, and refuse depths that cannot be compared.

    `peaks` has the brightest pixel at each depth, and `earlier` is the depth of the training
    images. Depths can be mixed only if each uses its whole range. A camera's 12 bits in a 16-bit
    file, or floating point from 0 to 1, would otherwise pass for a dark picture.
    """
    depths = [
        depth + _LOW_RANGE if peak < _LOW_RANGE_PEAKS[depth] else depth
        for depth, peak in peaks.items()
    ]
    if earlier:
        depths.append(earlier)
    mixed = len({depth.removesuffix(_LOW_RANGE) for depth in depths}) > 1
    if mixed and any(depth.endswith(_LOW_RANGE) for depth in depths):
        images = "these images and the training images" if earlier else "the images"
        raise ThermoHDError(
            f"{images} differ in bit depth, and their brightness cannot be compared: "
            f"{format_list(depths)}. Save them all at one depth"
        )
    return depths[-1]


@contextmanager
def _open_image(path: Path) -> Iterator[tuple[Image.Image, str]]:
    """Open an image, rotated as its EXIF data says, and give the name of its bit depth with it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(path, formats=sorted(set(IMAGE_FORMATS.values()))) as image:
                # A phone's JPEG can carry a preview as a second frame.
                if getattr(image, "n_frames", 1) > 1 and image.format != "MPO":
                    raise ThermoHDError("it has several frames: save each as an image of its own")
                # Pillow converts 16-bit colour to 8 bits, and only its decoder's tile shows that.
                deep = image.mode.startswith("I") or ";16" in str(image.tile[:1])
                depth = "floating point" if image.mode == "F" else "16 bits" if deep else "8 bits"
                ImageOps.exif_transpose(image, in_place=True)
                yield image, depth
    except (
        OSError, SyntaxError, Image.DecompressionBombError, Image.DecompressionBombWarning
    ) as error:  # fmt: skip
        raise ThermoHDError(f"it cannot be read as an image ({error})") from None


def _pixels(image: Image.Image, size: Sequence[int], grey: bool) -> Array:
    """Return the pixels from 0 to 255, resized to `size`. Transparent areas become white.

    The result has no colour axis if `grey` is set or the image has no colour.
    """
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image, np.float32)
        image = Image.fromarray(values if image.mode == "F" else values / _SCALE_OF_16_BITS)
    elif image.has_transparency_data:
        background = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(background, image.convert("RGBA"))
    if image.mode not in ("F", "L"):
        image = image.convert("RGB").convert("L" if grey else "RGB")
    pixels = np.asarray(image.resize((size[0], size[1]), Image.Resampling.BOX))
    return pixels[..., 0].copy() if pixels.ndim == 3 and not np.diff(pixels).any() else pixels


def _size_text(size: Sequence[int]) -> str:
    return f"{size[0]} x {size[1]}"
