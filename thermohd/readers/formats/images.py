"""The reader for images."""

import logging
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from thermohd.data.dataset import Dataset, Samples, listing
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.frontends.base import MAX_STREAMED
from thermohd.golden.inputs.schema import Schema
from thermohd.golden.progress import track
from thermohd.readers.data_file import IMAGE_FORMATS, DataFile
from thermohd.readers.request import Request, check_size, naming

log = logging.getLogger(__name__)

#: 65,535 / 255, so that a picture has the same values in 16 bits as in 8.
_DEEP_STEP = 257
#: Added to a depth whose pixels stay far below its white, so that their scale is unknown.
_DIM = ", of which only the low range is used"
_DIM_PEAKS = {"8 bits": -1, "16 bits": 64, "floating point": 2}


def read_images(files: Sequence[DataFile], request: Request) -> Dataset:
    """Pixels, (n, height, width) if all are grey and (n, height, width, 3) otherwise.

    Where the request has a shape, every image is brought to it.
    """
    request.allow("images", "size")
    shape = request.shape
    if shape and (len(shape) < 2 or shape[2:] not in ((), (1,), (3,))):
        raise ThermoHDError(f"the model's samples have shape {shape}, which is no image's")
    size = shape[1::-1] if shape else request.size
    grey = bool(shape and shape[2:] != (3,))
    pictures: list[Array] = []
    sizes: Counter[tuple[int, int]] = Counter()
    peaks: dict[str, float] = {}
    for file in track(files, "reading images"):
        with naming(file.name if len(files) > 1 else ""), _opened(file.path) as (image, depth):
            sizes[image.size] += 1
            if size is None and len(sizes) > 1:
                raise ThermoHDError(
                    f"it is {_spelt(image.size)}, but {files[0].name} is "
                    f"{_spelt(next(iter(sizes)))}: bring them to one size with --size"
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
        log.warning("Resized %d of the images to %s", resized, _spelt(size))
    if any(picture.ndim == 3 for picture in pictures) or (shape and not grey):
        pictures = [p if p.ndim == 3 else np.stack([p] * 3, axis=2) for p in pictures]
    schema = Schema(image_depth=_one_depth(peaks, request.schema.image_depth))
    return Dataset(Samples(np.stack(pictures)), schema=schema)


def _one_depth(peaks: dict[str, float], earlier: str | None) -> str:
    """How the images are stored, given the brightest pixel of each depth and the `earlier` depth.

    Depths can be mixed only if each uses its whole range. A camera's 12 bits in a file of 16, or
    floating point from 0 to 1, would otherwise pass for a dark picture.
    """
    depths = [depth + _DIM * (peak < _DIM_PEAKS[depth]) for depth, peak in peaks.items()]
    depths += [earlier] if earlier else []
    if len({depth.removesuffix(_DIM) for depth in depths}) > 1 and _DIM in "".join(depths):
        raise ThermoHDError(
            f"the images{', with those learnt from,' * bool(earlier)} differ in bit depth, and "
            f"their brightness cannot be compared: {listing(depths)}. Save them all at one depth"
        )
    return depths[-1]


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Image.Image, str]]:
    """The image as a viewer shows it, turned as its camera says; and its depth."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(path, formats=sorted(set(IMAGE_FORMATS.values()))) as image:
                # A phone's JPEG can carry a preview as a second frame.
                if getattr(image, "n_frames", 1) > 1 and image.format != "MPO":
                    raise ThermoHDError("it has several frames: save each as an image of its own")
                # Pillow gives deep colour in 8 bits, and only its plan for decoding shows that.
                deep = image.mode.startswith("I") or ";16" in str(image.tile[:1])
                depth = "floating point" if image.mode == "F" else "16 bits" if deep else "8 bits"
                ImageOps.exif_transpose(image, in_place=True)
                yield image, depth
    except (
        OSError, SyntaxError, Image.DecompressionBombError, Image.DecompressionBombWarning
    ) as error:  # fmt: skip
        raise ThermoHDError(f"it cannot be read as an image ({error})") from None


def _pixels(image: Image.Image, size: Sequence[int], grey: bool) -> Array:
    """Values from 0 to 255 at `size`, with no axis of colours if it is `grey` or has none."""
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image, np.float32)
        image = Image.fromarray(values if image.mode == "F" else values / _DEEP_STEP)
    elif image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    if image.mode not in ("F", "L"):
        image = image.convert("RGB").convert("L" if grey else "RGB")
    pixels = np.asarray(image.resize((size[0], size[1]), Image.Resampling.BOX))
    return pixels[..., 0].copy() if pixels.ndim == 3 and not np.diff(pixels).any() else pixels


def _spelt(size: Sequence[int]) -> str:
    return f"{size[0]} x {size[1]}"
