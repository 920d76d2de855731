"""The host link over a UART: 8N1 at the board's `baud`."""

from types import MappingProxyType

from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.constraints import Board
from thermohd.golden.errors import ThermoHDError
from thermohd.rtl.lib.uart import BITS_PER_BYTE, Receiver, Transmitter

from .interface import HostLink

_MIN_CYCLES_PER_BIT = 8
#: The largest relative error between the wanted baud rate and the one that the clock can make.
_BAUD_TOLERANCE = 0.021


def cycles_per_bit(clock_mhz: int, baud: int) -> int:
    """Return the clock divisor for `baud`, and refuse a rate that the clock cannot make."""
    exact = clock_mhz * 1e6 / baud
    if exact < _MIN_CYCLES_PER_BIT or abs(round(exact) / exact - 1) > _BAUD_TOLERANCE:
        raise ThermoHDError(
            f"a clock of {clock_mhz} MHz cannot make {baud:,} baud: choose another "
            "--clock-mhz, or another rate in a board file"
        )
    return round(exact)


class UartLink(HostLink):
    """A UART on the board's `rx_pin` and `tx_pin`, which usually lead to a USB adapter."""

    name = "uart"
    ports = MappingProxyType({"rx": In(1, init=1), "tx": Out(1, init=1)})
    luts = 80

    def pins(self, board: Board) -> dict[str, str]:
        return {"rx": board.rx_pin, "tx": board.tx_pin}

    def component(self, board: Board, clock_mhz: int) -> wiring.Component:
        return UartTransceiver(cycles_per_bit(clock_mhz, board.baud))

    def bytes_per_second(self, board: Board) -> float:
        return board.baud / BITS_PER_BYTE

    def cycles_per_byte(self, board: Board, clock_mhz: int) -> int:
        return BITS_PER_BYTE * cycles_per_bit(clock_mhz, board.baud)


class UartTransceiver(wiring.Component):
    """A full-duplex UART.

    A received byte appears on `o` in the middle of its stop bit. A byte's start bit appears on `tx`
    one cycle after its transfer on `i`. Reset abandons both bytes and sets `tx` high.

    Parameters
    ----------
    divisor : int
        Clock cycles for each bit.

    Members
    -------
    rx : In(1)
        The line from the host. It may be asynchronous.
    tx : Out(1)
        The line to the host.
    o : Out(stream.Signature(8, always_ready=True))
        The bytes received.
    i : In(stream.Signature(8))
        The bytes to send.
    """

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__(
            {
                **UartLink.ports,
                "o": Out(stream.Signature(8, always_ready=True)),
                "i": In(stream.Signature(8)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.receiver = receiver = Receiver(self._divisor)
        m.submodules.transmitter = transmitter = Transmitter(self._divisor)
        m.d.comb += [receiver.pin.eq(self.rx), self.tx.eq(transmitter.pin)]
        wiring.connect(m, receiver.o, wiring.flipped(self.o))
        wiring.connect(m, wiring.flipped(self.i), transmitter.i)
        return m
