"""What the planner and the top level need to know about a sensor bus."""

from abc import abstractmethod
from typing import ClassVar

from thermohd.constraints import Board
from thermohd.rtl.link.interface import Interface


class SensorBus(Interface):
    """Carries rows of readings from a sensor to a stand-alone board.

    A row has one 16-bit reading for each channel, with the low byte first. Besides `ports`, the
    bus's component has this member:

    o : Out(CONTENTS)
        The bytes of each row. Readings must be far enough apart for `ChannelScaler`.

    Attributes
    ----------
    too_slow_advice : str
        What a user can do, other than lower the row rate, if the bus cannot carry the rows.
    smaller_bus : str or None
        The name of a bus with less logic, to suggest if a design does not fit with this one.
    """

    too_slow_advice: ClassVar[str] = "send fewer channels"
    smaller_bus: ClassVar[str | None] = None

    def pins(self, board: Board) -> dict[str, str]:
        """Put `ports` on the board's `sensor_pins`, in order, as far as the board has pins."""
        return dict(zip(self.ports, board.sensor_pins, strict=False))

    def encode_row(self, row: bytes) -> bytes:
        """Return the bytes that a sensor puts on the wire for `row`."""
        return row

    def wire_bytes(self, row_bytes: int) -> int:
        """Return the fewest bytes that `encode_row` gives for a row of `row_bytes` bytes."""
        return row_bytes

    @abstractmethod
    def cycles_per_row(self, wire_bytes: float, board: Board, clock_mhz: int) -> float:
        """Return the fewest clock cycles in which the bus carries a row of `wire_bytes` bytes."""

    @abstractmethod
    def describe(self, board: Board, clock_mhz: int) -> str:
        """Return the bus and its top speed for a message, such as "SPI at 6 MHz"."""
