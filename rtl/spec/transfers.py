"""A model as requests of the link: what a host sends, and what a flash holds."""

from collections.abc import Iterator

import numpy as np

from thermohd.golden.arrays import Array

from .memory_image import MemoryImage, tables
from .protocol import BLOCK_BITS, Command, request

#: Where the model lies in the flash: just past the UP5K's bitstream of 104 kB.
FLASH_OFFSET = 0x2_0000


def blocks(image: MemoryImage) -> Iterator[tuple[int, Array]]:
    """The first address and the words of each block of the tables. Holes in the map are 0."""
    for name, table in tables(image.design).items():
        holes = (1 << table.column_bits) - len(table.columns)
        words = np.pad(image.words[name], ((0, 0), (0, holes))).ravel().astype("<u4")
        for at in range(0, len(words), 1 << BLOCK_BITS):
            yield table.base + at, words[at : at + (1 << BLOCK_BITS)]


def flash_contents(bitstream: bytes, image: MemoryImage) -> bytes:
    """`bitstream`; and if the design boots, the requests that load `image`."""
    if not image.design.boots:
        return bitstream
    *registers, last = (request(Command.WRITE, *write) for write in image.registers.items())
    loads = [request(Command.LOAD, at, payload=words.tobytes()) for at, words in blocks(image)]
    return b"".join([bitstream.ljust(FLASH_OFFSET, b"\xff"), *registers, *loads, last])
