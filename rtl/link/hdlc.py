"""HDLC framing, which marks packets on a byte stream with flags, escapes and a CRC-32."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, unsigned
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.counting import first_reaches, incremented
from thermohd.rtl.lib.pipeline import sample_stream, transfer
from thermohd.rtl.spec.protocol import CRC, CRC_BYTES, ESCAPE, ESCAPE_MASK, FLAG

#: The bytes of a packet or of a sensor's row, with no back-pressure. `valid` pulses for each byte
#: on `payload`. After the last byte, either `intact` or `damaged` pulses.
CONTENTS = wiring.Signature(
    {"payload": Out(8), "valid": Out(1), "intact": Out(1), "damaged": Out(1)}
)
#: The bytes of a packet with its CRC, with no back-pressure.
PACKET = wiring.Signature(
    {
        # `valid` pulses for each byte on `payload`, which then holds for five more cycles.
        "payload": Out(8),
        "valid": Out(1),
        # Pulses nine cycles before each `valid`.
        "coming": Out(1),
        # The number of bytes that have been valid since the last flag, modulo 16.
        "position": Out(4),
        # Pulses for each flag, even if no byte came before it.
        "ended": Out(1),
        # With `ended`, this says that the packet ends in the right CRC.
        "crc_ok": Out(1),
    }
)


def has_bytes(m: Module, packet: wiring.PureInterface, count: int) -> Signal:
    """Return a register that is high once `packet` has had `count` bytes, from 1 to 15.

    It rises two cycles after the `valid` of the last of them, and falls after `ended`.
    """
    reached = Signal(name=f"has_{count}_bytes")
    m.d.sync += reached.eq(Mux(packet.ended, 0, reached | first_reaches(packet.position, count)))
    return reached


def _eight_cycles(m: Module, start: Value) -> tuple[Value, Signal]:
    """Return a value that is high for eight cycles after `start`, and a pulse that follows them."""
    count = Signal(4, name="shift_count")
    shifting = count[-1]
    shifted = Signal(name="shifted")
    m.d.sync += [count.eq(incremented(count, shifting) | start << 3), shifted.eq(count.all())]
    return shifting, shifted


def _crc_register(m: Module, shift: Value, feedback: Value, restart: Value) -> Signal:
    """Return the register of a bit-serial CRC, whose next bit to be sent is at the low end.

    To take in a bit, `feedback` must be that bit XOR the register's lowest.
    """
    algorithm = CRC.algorithm
    polynomial = Const(algorithm.polynomial, algorithm.crc_width)[::-1]
    crc = Signal(algorithm.crc_width, init=algorithm.initial_crc, name="crc")
    with m.If(restart):
        m.d.sync += crc.eq(crc.init)
    with m.Elif(shift):
        m.d.sync += crc.eq(crc >> 1 ^ polynomial & feedback.replicate(len(crc)))
    return crc


class PacketReceiver(wiring.Component):
    """Takes the flags and escapes out of HDLC-framed bytes, and checks each packet's CRC.

    A byte is valid on `o` ten cycles after it came, and `o.ended` follows a flag by one cycle.
    Reset drops the packet in progress.

    Members
    -------
    i : In(stream.Signature(8, always_ready=True))
        The framed bytes. They must be at least 16 cycles apart, as the CRC takes one bit a cycle.
    o : Out(PACKET)
        The bytes of each packet, with the four of its CRC.
    intact : Out(1)
    damaged : Out(1)
        One of these pulses a cycle after `o.ended`, unless the packet was no longer than a CRC.
    """

    def __init__(self) -> None:
        framed = stream.Signature(8, always_ready=True)
        super().__init__({"i": In(framed), "o": Out(PACKET), "intact": Out(1), "damaged": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m, i, o = Module(), self.i, self.o
        after_escape = Signal()
        m.d.sync += [
            o.ended.eq(i.valid & (i.payload == FLAG)),
            o.coming.eq(i.valid & (i.payload != FLAG) & (i.payload != ESCAPE)),
        ]

        # A byte goes through the CRC by being rotated all the way round.
        byte = Signal(8, reset_less=True)
        shifting, shifted = _eight_cycles(m, o.coming)
        with m.If(i.valid):
            m.d.sync += byte.eq(i.payload ^ Mux(after_escape, ESCAPE_MASK, 0))
            m.d.sync += after_escape.eq(i.payload == ESCAPE)
        with m.Elif(shifting):
            m.d.sync += byte.eq(byte.rotate_right(1))
        feedback = Signal()
        crc = _crc_register(m, shifting, feedback, o.ended)
        m.d.comb += [feedback.eq(byte[0] ^ crc[0]), o.payload.eq(byte), o.valid.eq(shifted)]

        has_contents = has_bytes(m, o, CRC_BYTES + 1)
        m.d.sync += [
            o.position.eq(Mux(o.ended, 0, incremented(o.position, o.valid))),
            o.crc_ok.eq((crc == CRC.residue()) & ~after_escape),
            self.intact.eq(o.ended & has_contents & o.crc_ok),
            self.damaged.eq(o.ended & has_contents & ~o.crc_ok),
        ]
        return m


class Deframer(wiring.Component):
    """Extracts the contents of packets from HDLC-framed bytes, and checks their CRC.

    A byte appears on `o` ten cycles after the fourth byte that follows it, so the CRC itself is
    never passed on. `o.intact` or `o.damaged` pulses two cycles after the closing flag, unless the
    packet was empty or no longer than a CRC. Reset drops the packet in progress.

    Members
    -------
    i : In(stream.Signature(8, always_ready=True))
        The framed bytes. They must be at least 16 cycles apart, as the CRC takes one bit a cycle.
    o : Out(CONTENTS)
        The contents of each packet.
    """

    def __init__(self) -> None:
        super().__init__({"i": In(stream.Signature(8, always_ready=True)), "o": Out(CONTENTS)})

    def elaborate(self, platform: object) -> Module:
        m, o = Module(), self.o
        m.submodules.receiver = receiver = PacketReceiver()
        wiring.connect(m, wiring.flipped(self.i), receiver.i)
        packet = receiver.o
        delay_line = Signal(8 * CRC_BYTES, reset_less=True)
        with m.If(packet.valid):
            m.d.sync += delay_line.eq(Cat(delay_line[8:], packet.payload))
        m.d.comb += [
            o.payload.eq(delay_line[:8]),
            o.valid.eq(packet.valid & has_bytes(m, packet, CRC_BYTES)),
            o.intact.eq(receiver.intact),
            o.damaged.eq(receiver.damaged),
        ]
        return m


class Framer(wiring.Component):
    """Sends each packet as a flag, its contents, its CRC with the low byte first, and a flag.

    Between the flags, a byte that equals `FLAG` or `ESCAPE` is escaped. A byte is offered on `o`
    ten cycles after its transfer on `i`, and `i` is not looked at again until that byte has left.
    Reset abandons the packet in progress.

    Members
    -------
    i : In(sample_stream(unsigned(8), 1))
        The contents of each packet, with `last` on the final byte.
    o : Out(stream.Signature(8))
        The framed bytes.
    """

    def __init__(self) -> None:
        super().__init__({"i": In(sample_stream(unsigned(8), 1)), "o": Out(stream.Signature(8))})

    def elaborate(self, platform: object) -> Module:
        m, i, o = Module(), self.i, self.o
        # Every byte, even a flag, begins with a pulse on `start`, and is `busy` until it has left.
        start = Signal()
        busy = Signal()
        opened = Signal()
        is_flag = Signal()
        # Bit 0 is set from the last byte of the contents on, and bit n from the nth of the CRC.
        trailer = Signal(1 + CRC_BYTES, reset_less=True)
        contents_ended, in_crc, closes = trailer[0], trailer[1], trailer[-1]
        m.d.sync += start.eq(~start & ~busy & (i.valid | contents_ended))
        m.d.comb += i.ready.eq(start & opened & ~contents_ended)
        with m.If(start):
            m.d.sync += [busy.eq(1), opened.eq(~closes), is_flag.eq(~opened | closes)]
            m.d.sync += trailer.eq(Cat(contents_ended | opened & i.payload.last, trailer))
        with m.If(~opened):
            m.d.sync += trailer.eq(0)

        # A byte is rotated all the way round through the CRC, or is shifted out of it.
        byte = Signal(8, reset_less=True)
        shifting, shifted = _eight_cycles(m, start)
        feedback = Signal()
        crc = _crc_register(m, shifting, feedback, is_flag)
        m.d.comb += feedback.eq((byte[0] ^ crc[0]) & ~in_crc)
        with m.If(start):
            m.d.sync += byte.eq(i.payload.data)
        with m.Elif(shifting):
            m.d.sync += byte.eq(Cat(byte[1:], Mux(in_crc, ~crc[0], byte[0])))

        # `o` has a flag or an escape, and not the byte.
        reserved = Signal()
        escape_sent = Signal()
        escapes = reserved & ~is_flag
        m.d.comb += o.payload.eq(
            Mux(reserved, Mux(is_flag, FLAG, ESCAPE), byte ^ Mux(escape_sent, ESCAPE_MASK, 0))
        )
        with m.If(shifted):
            m.d.sync += [o.valid.eq(1), reserved.eq(is_flag | byte.matches(FLAG, ESCAPE))]
        with m.If(transfer(o)):
            m.d.sync += [o.valid.eq(escapes), busy.eq(escapes)]
            m.d.sync += [reserved.eq(0), escape_sent.eq(escapes)]
        return m
