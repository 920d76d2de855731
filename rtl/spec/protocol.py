"""The serial protocol's constants, shared by the circuit and the host. See docs/link.md."""

import enum
import zlib

from amaranth.lib import data
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC

from .registers import RESULT

VERSION = 2

FLAG = 0x7E
ESCAPE = 0x7D
ESCAPE_MASK = 0x20
CRC = CRC32_ISO_HDLC(data_width=1)
CRC_BYTES = 4
#: A READ or a LOAD stays within one aligned block of 2 ** BLOCK_BITS words.
BLOCK_BITS = 8
#: The bits of the count of a REPLAY or a TIME.
COUNT_BITS = 16
#: A stand-alone board drops a frame that pauses for 2 ** SILENCE_BITS cycles.
SILENCE_BITS = 23


class Command(enum.IntEnum):
    READ = 1
    WRITE = 2
    LOAD = 3
    CLASSIFY = 4
    REPLAY = 5
    TIME = 6
    LEARN = 7


class Status(enum.IntEnum):
    OK = 0
    BAD_COMMAND = 1
    NO_MODEL = 2
    OTHER_MODEL = 3
    OUT_OF_TURN = 4
    BAD_LENGTH = 5


REQUEST = data.StructLayout({"command": 8, "tag": 16, "number": 24, "word": 32})
#: More words follow in the reply to a READ.
REPLY = data.StructLayout({"status": 8, "tag": 16, "word": 32})
#: The `number` of LEARN. `turn` counts lessons, so that none is learnt twice or out of order.
TURN = data.StructLayout({"label": RESULT["label"].width, "turn": 14})


def frame(contents: bytes) -> bytes:
    """`contents` and its CRC, escaped, between flags."""
    body = contents + zlib.crc32(contents).to_bytes(CRC_BYTES, "little")
    for reserved in (ESCAPE, FLAG):
        body = body.replace(bytes([reserved]), bytes([ESCAPE, reserved ^ ESCAPE_MASK]))
    return bytes([FLAG]) + body + bytes([FLAG])


def unframe(body: bytes) -> bytes | None:
    """The contents of what lay between two flags, or None if it is damaged."""
    for reserved in (FLAG, ESCAPE):
        body = body.replace(bytes([ESCAPE, reserved ^ ESCAPE_MASK]), bytes([reserved]))
    contents, check = body[:-CRC_BYTES], int.from_bytes(body[-CRC_BYTES:], "little")
    return contents if contents and zlib.crc32(contents) == check else None


def request(
    command: Command, number: int = 0, word: int = 0, payload: bytes = b"", tag: int = 0
) -> bytes:
    """A request as it goes on the line."""
    fields = {"command": command, "tag": tag, "number": number, "word": word}
    header = sum(value << REQUEST[name].offset for name, value in fields.items())
    return frame(header.to_bytes(REQUEST.size // 8, "little") + payload)
