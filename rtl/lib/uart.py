"""A UART receiver and transmitter: eight data bits, lowest first, no parity and one stop bit."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from .pipeline import counter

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
        mid_bit = Signal()
        m.submodules.synchronizer = FFSynchronizer(self.pin, line, init=1)
        phase, _ = counter(m, self._divisor, receiving, clear=~receiving, name="phase")
        bit, stop_bit = counter(m, BITS_PER_BYTE, mid_bit, clear=~receiving, name="bit")
        # `receiving` and `mid_bit` are registers, so each adds a cycle to the phase.
        m.d.sync += mid_bit.eq(receiving & (phase == self._divisor // 2 - 2))
        m.d.sync += self.o.valid.eq(0)
        with m.If(~receiving):
            m.d.sync += receiving.eq(~line)
        with m.Elif(mid_bit):
            with m.If(stop_bit):
                m.d.sync += [receiving.eq(0), self.o.valid.eq(line)]
            with m.Elif((bit == 0) & line):
                m.d.sync += receiving.eq(0)  # The falling edge was a glitch, not a start bit.
            with m.Else():
                m.d.sync += self.o.payload.eq(Cat(self.o.payload[1:], line))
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
        unsent_bits = Signal(8)
        _, bit_ends = counter(m, self._divisor, sending, name="phase")
        _, stop_bit = counter(m, BITS_PER_BYTE, bit_ends, name="bit")
        m.d.comb += self.i.ready.eq(~sending)
        with m.If(~sending):
            m.d.sync += [
                sending.eq(self.i.valid),
                self.pin.eq(~self.i.valid),
                unsent_bits.eq(self.i.payload),
            ]
        with m.Elif(bit_ends):
            # The ones that are shifted in become the stop bit, and then the idle line.
            m.d.sync += Cat(self.pin, unsent_bits).eq(Cat(unsent_bits, 1))
            m.d.sync += sending.eq(~stop_bit)
        return m
