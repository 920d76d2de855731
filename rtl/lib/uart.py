"""A UART receiver and transmitter: eight data bits, lowest first, no parity and one stop bit."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from .counting import ticker
from .pipeline import register

#: A start bit, eight data bits and a stop bit.
BITS_PER_BYTE = 10


class Receiver(wiring.Component):
    """Receives bytes from a serial line, sampling each bit once, in its middle.

    A byte whose stop bit is low is dropped, and so is a start bit that ends before its middle.
    Reset abandons the byte that is being received.

    Parameters
    ----------
    divisor : int
        The clock cycles in one bit.

    Members
    -------
    pin : In(1)
        The serial line, which idles high. It may be asynchronous.
    o : Out(stream.Signature(8, always_ready=True))
        Each byte, valid for one cycle in the middle of its stop bit. It cannot be stalled.
    """

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"pin": In(1, init=1), "o": Out(stream.Signature(8, always_ready=True))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        line = Signal(init=1)
        receiving = Signal()
        started = Signal(reset_less=True)
        m.submodules.synchronizer = FFSynchronizer(self.pin, line, init=1)
        mid_bit = ticker(m, self._divisor, receiving, first=self._divisor // 2, name="phase")
        # The start bit moves through ones, and reaches the low end when the stop bit is next.
        bits = Signal(BITS_PER_BYTE - 1, reset_less=True)
        at_stop_bit = ~bits[0]
        with m.If(~receiving):
            m.d.sync += [receiving.eq(~line), started.eq(0), bits.eq(-1)]
        with m.Elif(mid_bit):
            glitch = ~started & line
            m.d.sync += [receiving.eq(~at_stop_bit & ~glitch), started.eq(1)]
            m.d.sync += bits.eq(Cat(bits[1:], line))
        m.d.sync += self.o.valid.eq(receiving & mid_bit & at_stop_bit & line)
        m.d.comb += self.o.payload.eq(bits)
        return m


class Transmitter(wiring.Component):
    """Sends bytes on a serial line.

    The start bit begins in the cycle after a byte is taken. The next byte can be taken in the
    cycle after the stop bit ends. Reset abandons the byte that is being sent, and sets `pin` high.

    Parameters
    ----------
    divisor : int
        The clock cycles in one bit.

    Members
    -------
    i : In(stream.Signature(8))
        The bytes to send. Its `ready` is high while the line is idle.
    pin : Out(1)
        The serial line, which idles high. It is a register.
    """

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"i": In(stream.Signature(8)), "pin": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sending = Signal()
        # The data bits and the stop bit. Zeros follow them, so none is set during the stop bit.
        unsent_bits = Signal(BITS_PER_BYTE - 1, reset_less=True)
        bit_ends = ticker(m, self._divisor, sending, first=self._divisor, name="phase")
        more_bits = register(m, unsent_bits.any(), "more_bits")
        m.d.comb += self.i.ready.eq(~sending)
        with m.If(~sending):
            m.d.sync += [
                sending.eq(self.i.valid),
                self.pin.eq(~self.i.valid),
                unsent_bits.eq(Cat(self.i.payload, 1)),
            ]
        with m.Elif(bit_ends):
            m.d.sync += [
                sending.eq(more_bits),
                self.pin.eq(unsent_bits[0] | ~more_bits),
                unsent_bits.eq(unsent_bits >> 1),
            ]
        return m
