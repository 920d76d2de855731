"""Requests and replies on a serial port that may lose, add or change bytes. See docs/link.md."""

import math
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
    request,
    unframe,
)

#: Requests sent before any is looked at again.
WINDOW = 256
ATTEMPTS = 12
#: Time for a reply to cross a USB adapter, in seconds.
_SLACK = 0.1
#: The port's timeout. A longer wait is made of several reads.
POLL_SECONDS = 0.02
_TAGS = 1 << REQUEST["tag"].width
_HEADER: int = REPLY["word"].offset // 8
_REFUSALS = {
    Status.BAD_COMMAND: "the board does not have that command",
    Status.NO_MODEL: "the board holds no whole model: upload one",
    Status.OTHER_MODEL: "the board now holds another model; it may have been restarted",
}


@dataclass(frozen=True)
class Request:
    """`words` come back. The board is then busy for as long as `work` bytes take on the line."""

    command: Command
    number: int = 0
    word: int = 0
    payload: bytes = b""
    words: int = 1
    work: int = 0

    @property
    def reply_bytes(self) -> int:
        """With its flags, and no escapes."""
        return _HEADER + 4 * self.words + CRC_BYTES + 2

    @property
    def padding(self) -> bytes:
        """Flags, to keep the next request back until the board can take it."""
        return bytes([FLAG]) * (self.work + (self.words > 1) * (self.reply_bytes * 33 // 32 + 4))


class Session:
    """Counts in `repeats` the requests that had to be sent again.

    The port's timeout is set here and never again: pyserial reconfigures the port for any change of
    a setting, which on macOS and Windows corrupts the bytes that are still being sent.
    """

    def __init__(self, port: serial.Serial) -> None:
        if port.timeout != POLL_SECONDS:
            port.timeout = POLL_SECONDS
        self._port, self.repeats = port, 0
        # A reply meant for an earlier program may still be on its way.
        self._tag = secrets.randbelow(_TAGS)
        self._problem = ""

    def complete(self, requests: Iterable[Request]) -> Iterator[bytes]:
        """The words of each one's reply. They are sent without waiting, and again if need be."""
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
        return ThermoHDError(
            f"the board {self._problem}: check the port, the --board, and that it holds a "
            "bitstream of this release of ThermoHD"
        )

    def attempt(self, requests: Sequence[Request]) -> list[bytes | None]:
        """Send each once. The words of its reply, or None if it was refused or either was lost."""
        port, tags, heard, longest = self._port, list[int](), bytearray(), 0
        for asked in requests:
            tags.append(tag := (self._tag + len(tags)) % _TAGS)
            line = request(asked.command, asked.number, asked.word, asked.payload, tag)
            longest = max(longest, len(line) + len(asked.padding) + 2 * asked.reply_bytes)
            port.write(line + asked.padding * (len(tags) < len(requests)))
            heard += port.read(port.in_waiting)
        self._tag = (tags[-1] + 1) % _TAGS
        seconds = _SLACK + 2 * 10 * longest / port.baudrate

        # Replies come in order. A line that never falls silent is left after a fair hearing.
        patience = 4 * sum(asked.reply_bytes for asked in requests) + 4096
        replies: dict[int, bytes] = {}
        while True:
            *bodies, heard = heard.split(bytes([FLAG]))
            for contents in filter(None, map(unframe, map(bytes, bodies))):
                replies[int.from_bytes(contents[1:_HEADER], "little")] = contents
            if tags[-1] in replies or patience < 0 or not (more := self._next_bytes(seconds)):
                break
            heard, patience = heard + more, patience - len(more)
        return [self._words(r, replies.get(t)) for r, t in zip(requests, tags, strict=True)]

    def _next_bytes(self, seconds: float) -> bytes:
        """The bytes that arrive next, or none if the line stays silent for that long."""
        for _ in range(math.ceil(seconds / POLL_SECONDS)):
            if more := self._port.read(self._port.in_waiting or 1):
                return more
        return b""

    def _words(self, asked: Request, reply: bytes | None) -> bytes | None:
        status = {status.value: status for status in Status}.get(reply[0]) if reply else None
        if status is Status.OK and reply and len(reply) == _HEADER + 4 * asked.words:
            return reply[_HEADER:]
        # A request that is echoed back has a good CRC and the right tag, but is longer.
        if status is None or len(reply or b"") != _HEADER + 4:
            self._problem = "did not answer"
        elif status in _REFUSALS:
            raise ThermoHDError(_REFUSALS[status])
        else:
            self._problem = f"refused a request ({status.name})"
        return None
