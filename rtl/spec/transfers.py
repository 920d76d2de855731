"""A model as a series of link requests, which a host sends or a boot flash holds."""

from collections.abc import Iterator

import numpy as np

from thermohd.golden.arrays import Array

from .memory_image import MemoryImage, tables
from .protocol import BLOCK_BITS, Command, request

#: The model's byte offset in the flash: just past the UP5K's bitstream of 104 kB.
FLASH_OFFSET = 0x2_0000


def blocks(image: MemoryImage) -> Iterator[tuple[int, Array]]:
    """Yield the model's tables in blocks that each fit one LOAD, as (first address, words).

    A row takes a power of two of addresses. Those that it does not use are filled with 0.
    """
    block_words = 1 << BLOCK_BITS
    for name, table in tables(image.design).items():
        unused = (1 << table.column_bits) - len(table.columns)
        words = np.pad(image.words[name], ((0, 0), (0, unused))).ravel().astype("<u4")
        for start in range(0, len(words), block_words):
            yield table.base + start, words[start : start + block_words]


def flash_contents(bitstream: bytes, image: MemoryImage) -> bytes:
    """Return what to write to a board's flash.

    That is `bitstream`, followed by the requests that load `image` if the design reads its model
    from the flash at power-on. The last request writes the model's hash, which starts the core.
    """
    if not image.design.boots:
        return bitstream
    *writes, write_hash = (
        request(Command.WRITE, address, word) for address, word in image.registers.items()
    )
    loads = [
        request(Command.LOAD, address, payload=words.tobytes()) for address, words in blocks(image)
    ]
    return b"".join([bitstream.ljust(FLASH_OFFSET, b"\xff"), *writes, *loads, write_hash])
