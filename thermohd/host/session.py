"""Requests and replies over a link that may lose, add or change bytes.

docs/reference/protocol.md describes the protocol.
"""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import serial

from thermohd.golden.errors import ThermoHDError
from thermohd.rtl.spec.protocol import (
    CRC_BYTES,
    FLAG,
    REPLY,
    REQUEST,
    Command,
    Status,
    decode_packet,
    request,
)

from .serial_port import SerialTransport
from .transport import Transport

#: At most this many requests are sent before the session looks for missing replies.
WINDOW = 256
#: A request is sent again this many times before the session gives up.
ATTEMPTS = 12
_TAG_COUNT = 1 << REQUEST["tag"].width
#: A reply starts with a status byte and the request's tag.
_REPLY_HEADER_BYTES: int = REPLY["word"].offset // 8
_WORD_BYTES: int = REPLY["word"].width // 8
#: The messages for the refusals that sending the request again cannot cure.
_FATAL_STATUSES = {
    Status.BAD_COMMAND: "the board does not have that command",
    Status.NO_MODEL: "the board holds no complete model: upload one",
    Status.OTHER_MODEL: "the board now holds another model; it may have been restarted",
}


@dataclass(frozen=True)
class Request:
    """A request to the board, and what to expect in return.

    Attributes
    ----------
    command, number, word, payload
        The fields of the request, which docs/reference/protocol.md describes for each command.
    words : int
        How many 32-bit words the reply has.
    work : int
        How long the board may take to carry the request out, in byte times of the link.
    """

    command: Command
    number: int = 0
    word: int = 0
    payload: bytes = b""
    words: int = 1
    work: int = 0

    @property
    def reply_bytes(self) -> int:
        """The length of the reply on the link, with its CRC and flags but with no escapes."""
        return _REPLY_HEADER_BYTES + _WORD_BYTES * self.words + CRC_BYTES + 2

    @property
    def padding(self) -> bytes:
        """The flags to send after the request, to delay the next until the board can take it."""
        count = self.work
        if self.words > 1:
            # The board is busy until a long reply has been sent, and some of its bytes are escaped.
            count += self.reply_bytes * 33 // 32 + 4
        return bytes([FLAG]) * count


class Session:
    """Sends requests to a board, matches the replies to them, and repeats those that were lost.

    Parameters
    ----------
    port : Transport or pyserial port
        The open connection to the board.

    Attributes
    ----------
    repeats : int
        How many times a request had to be sent again.
    """

    def __init__(self, port: Transport | serial.Serial) -> None:
        self._transport = port if isinstance(port, Transport) else SerialTransport(port)
        self.repeats = 0
        # The first tag is random, since a reply to an earlier program may still be on its way.
        self._next_tag = secrets.randbelow(_TAG_COUNT)
        self._last_problem = ""

    def complete(self, requests: Iterable[Request]) -> Iterator[bytes]:
        """Yield the words of each request's reply, in order.

        The requests are sent without waiting for replies. Any that fails is then sent again.
        """
        requests = iter(requests)
        while window := list(islice(requests, WINDOW)):
            for asked, words in zip(window, self.attempt(window), strict=True):
                for _ in range(ATTEMPTS):
                    if words is not None:
                        break
                    self.repeats += 1
                    (words,) = self.attempt([asked])
                if words is None:
                    raise self.failure()
                yield words

    def failure(self) -> ThermoHDError:
        """Return the error to raise on giving up. It names the latest problem."""
        return ThermoHDError(
            f"the board {self._last_problem}: check the port, the --board, and that it holds a "
            "bitstream of this release of ThermoHD"
        )

    def attempt(self, requests: Sequence[Request]) -> list[bytes | None]:
        """Send each request once, and return the words of each reply.

        The entry is None if the request was refused, or if it or its reply was lost.
        """
        transport = self._transport
        tags = [(self._next_tag + n) % _TAG_COUNT for n in range(len(requests))]
        received = bytearray()
        longest_exchange = 0
        for sent, (asked, tag) in enumerate(zip(requests, tags, strict=True), 1):
            packet = request(asked.command, asked.number, asked.word, asked.payload, tag)
            exchange = len(packet) + len(asked.padding) + 2 * asked.reply_bytes
            longest_exchange = max(longest_exchange, exchange)
            transport.send(packet if sent == len(requests) else packet + asked.padding)
            received += transport.receive(0)
        self._next_tag = (tags[-1] + 1) % _TAG_COUNT
        timeout = transport.reply_seconds(longest_exchange)

        # Replies come in order, so the wait ends with the last one. The budget ends it if some
        # other device is on the port and never falls silent.
        byte_budget = 4 * sum(asked.reply_bytes for asked in requests) + 4096
        replies: dict[int, bytes] = {}
        while True:
            *packets, received = received.split(bytes([FLAG]))
            for packet_bytes in packets:
                if reply := decode_packet(bytes(packet_bytes)):
                    replies[int.from_bytes(reply[1:_REPLY_HEADER_BYTES], "little")] = reply
            if tags[-1] in replies or byte_budget < 0 or not (more := transport.receive(timeout)):
                break
            received += more
            byte_budget -= len(more)
        return [
            self._words_of(asked, replies.get(tag, b""))
            for asked, tag in zip(requests, tags, strict=True)
        ]

    def _words_of(self, asked: Request, reply: bytes) -> bytes | None:
        """Return the words of a good reply. Otherwise note the problem, or raise if it is fatal."""
        status = Status(reply[0]) if reply and reply[0] in Status else None
        words = reply[_REPLY_HEADER_BYTES:]
        if status is Status.OK and len(words) == _WORD_BYTES * asked.words:
            return words
        # A request that is echoed back has a good CRC and the right tag, but is longer.
        if status is None or len(words) != _WORD_BYTES:
            self._last_problem = "did not answer"
        elif status in _FATAL_STATUSES:
            raise ThermoHDError(_FATAL_STATUSES[status])
        else:
            self._last_problem = f"refused a request ({status.name})"
        return None
