"""What a session needs from the host's end of a link."""

from abc import ABC, abstractmethod


class Transport(ABC):
    """Moves bytes between the host and a board. It may lose, add or change some of them."""

    @abstractmethod
    def send(self, data: bytes) -> None:
        """Send one framed request and its padding. It may return before the bytes have arrived."""

    @abstractmethod
    def receive(self, seconds: float) -> bytes:
        """Return the bytes that have arrived, after waiting up to `seconds` if there are none."""

    @abstractmethod
    def reply_seconds(self, exchange_bytes: int) -> float:
        """Return how long to wait for a reply, if it and its request take this many bytes."""

    @abstractmethod
    def close(self) -> None:
        """Release the port."""
