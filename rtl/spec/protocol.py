"""The link's protocol, shared by the RTL and the host. See docs/reference/protocol.md.

The link carries packets in HDLC-like framing: a flag byte, the contents, their CRC-32 and another
flag. A packet from the host is a request, and the board answers each intact one with a reply.
"""

import enum
import zlib

from amaranth.lib import data
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC

from .register_types import Block
from .registers import ADDRESS_BITS, RESULT, WORD_BITS, Register

VERSION = 2

#: The byte that starts and ends a packet.
FLAG = 0x7E
#: Inside a packet, FLAG and ESCAPE are sent as ESCAPE and then the byte XOR ESCAPE_MASK.
ESCAPE = 0x7D
ESCAPE_MASK = 0x20
#: The same CRC as `zlib.crc32`. The RTL computes it one bit a cycle, lowest first.
CRC = CRC32_ISO_HDLC(data_width=1)
CRC_BYTES = 4
#: A READ or a LOAD stays within one aligned block of 2 ** BLOCK_BITS words.
BLOCK_BITS = 8
#: The width of the sample count in a REPLAY or TIME request.
COUNT_BITS = 16
#: A stand-alone board drops a packet whose bytes pause for 2 ** SILENCE_BITS cycles.
SILENCE_BITS = 23


class Command(enum.IntEnum):
    """The first byte of a request. The comments name the other fields of `REQUEST`."""

    #: Read the words from the address `number` to the address `word`, inclusive.
    READ = 1
    #: Write `word` to the address `number`.
    WRITE = 2
    #: Write the payload's words to a table, starting at the address `number`.
    LOAD = 3
    #: Classify the sample in the payload. From here on, `word` must be the model's hash.
    CLASSIFY = 4
    #: Classify `number` samples by repeating the payload, and reply with the sum of the results.
    REPLAY = 5
    #: Do as REPLAY does, but reply with the number of cycles that it took.
    TIME = 6
    #: Classify the sample in the payload, then learn its class. `number` is a `LEARN_NUMBER`.
    LEARN = 7


class Status(enum.IntEnum):
    """The first byte of a reply."""

    OK = 0
    #: The command is unknown, or is LEARN and the design has no learner.
    BAD_COMMAND = 1
    #: The board holds no complete model.
    NO_MODEL = 2
    #: The board's model has another hash than the request quotes.
    OTHER_MODEL = 3
    #: Sequence error: a LEARN quotes another count than the LESSONS register holds, or a LOAD did
    #: not follow a WRITE or a LOAD that took the model out of service.
    SEQUENCE_ERROR = 4
    #: The payload has the wrong length, or the core could not take it in time.
    BAD_LENGTH = 5


#: The header of a request, which the payload follows. The reply repeats the `tag`.
REQUEST = data.StructLayout({"command": 8, "tag": 16, "number": ADDRESS_BITS, "word": WORD_BITS})
#: A reply. More words follow in the reply to a READ.
REPLY = data.StructLayout({"status": 8, "tag": REQUEST["tag"].width, "word": WORD_BITS})
#: The `number` of a LEARN request: the class index, and a sequence number that must equal the
#: LESSONS register, so that no sample is learnt twice or out of order.
LEARN_NUMBER = data.StructLayout(
    {"label": RESULT["label"].width, "sequence": Register.LESSONS.row.widths[Block.BOARD]}
)


def encode_packet(contents: bytes) -> bytes:
    """Return the packet that carries `contents`: with its CRC, escaped, and between flags."""
    body = contents + zlib.crc32(contents).to_bytes(CRC_BYTES, "little")
    for reserved in (ESCAPE, FLAG):
        body = body.replace(bytes([reserved]), bytes([ESCAPE, reserved ^ ESCAPE_MASK]))
    return bytes([FLAG]) + body + bytes([FLAG])


def decode_packet(body: bytes) -> bytes | None:
    """Return the contents of the packet `body`, given without its flags, or None if damaged."""
    for reserved in (FLAG, ESCAPE):
        body = body.replace(bytes([ESCAPE, reserved ^ ESCAPE_MASK]), bytes([reserved]))
    contents = body[:-CRC_BYTES]
    crc = int.from_bytes(body[-CRC_BYTES:], "little")
    return contents if contents and zlib.crc32(contents) == crc else None


def request(
    command: Command, number: int = 0, word: int = 0, payload: bytes = b"", tag: int = 0
) -> bytes:
    """Return the bytes that are sent for a request: its header and payload, as a packet."""
    fields = {"command": command, "tag": tag, "number": number, "word": word}
    header = sum(value << REQUEST[name].offset for name, value in fields.items())
    return encode_packet(header.to_bytes(REQUEST.size // 8, "little") + payload)
