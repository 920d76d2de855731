"""A model as the exported C driver loads and saves it: one flat array of 32-bit words.

The array starts with the design's descriptor, padded with zeros. Every word of the model follows,
in the order of loading, so the last word is the model's hash.
"""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError

from . import descriptor
from .memory_image import MemoryImage
from .registers import WORD_BITS, register_widths

_WORD_BYTES = WORD_BITS // 8
_DESCRIPTOR_BYTES = _WORD_BYTES * descriptor.WORDS


def state_words(image: MemoryImage) -> Array:
    """Return the words of the saved state that holds `image`."""
    text = descriptor.descriptor_of(image.design, clock_mhz=0).encode()
    preamble = np.frombuffer(text.ljust(_DESCRIPTOR_BYTES, b"\0"), "<u4")
    return np.concatenate([preamble, image.writes()[:, 1]])


def image_of_state(path: str | PathLike[str]) -> MemoryImage:
    """Read a saved state from a file of little-endian words. This reverses `state_words`."""
    contents = Path(path).read_bytes()
    try:
        design, _ = descriptor.parse_descriptor(contents[:_DESCRIPTOR_BYTES].partition(b"\0")[0])
    except ThermoHDError:
        raise ThermoHDError(
            f"there is no state saved by an exported core's C driver in {path}"
        ) from None
    empty = replace(MemoryImage.blank(design), registers=dict.fromkeys(register_widths(design), 0))
    expected_bytes = _WORD_BYTES * len(state_words(empty))
    if len(contents) != expected_bytes:
        raise ThermoHDError(
            f"{path} has {len(contents):,} bytes, but a saved state of its core has "
            f"{expected_bytes:,}"
        )
    return empty.holding(np.frombuffer(contents[_DESCRIPTOR_BYTES:], "<u4"))
