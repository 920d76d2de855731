"""HDLC framing, which marks packets on a byte stream with flags, escapes and a CRC-32."""

from amaranth import Cat, Module, Mux, Signal, Value, unsigned
from amaranth.lib import crc, stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.pipeline import counter, sample_stream, transfer, wire
from thermohd.rtl.spec.protocol import CRC, CRC_BYTES, ESCAPE, ESCAPE_MASK, FLAG

#: The bytes of a packet or of a sensor's row, with no back-pressure. `valid` pulses for each byte
#: on `payload`. After the last byte, either `intact` or `damaged` pulses.
CONTENTS = wiring.Signature(
    {"payload": Out(8), "valid": Out(1), "intact": Out(1), "damaged": Out(1)}
)


def _bit_serial_crc(
    m: Module, byte: Value, take: Value, restart: Value
) -> tuple[crc.Processor, Signal]:
    """Add a CRC that takes in `byte` over the eight cycles after `take` pulses.

    Return its processor, and a signal that is high until the byte is part of the CRC.
    """
    m.submodules.crc = processor = CRC.create()
    shifting = Signal(name="crc_shifting")
    bit, at_last_bit = counter(m, 8, shifting, name="crc_bit")
    m.d.sync += shifting.eq(take | shifting & ~at_last_bit)
    m.d.sync += [processor.data.eq(byte.bit_select(bit, 1)), processor.valid.eq(shifting)]
    m.d.comb += processor.start.eq(restart)
    return processor, wire(m, shifting | processor.valid, "crc_busy")


class Deframer(wiring.Component):
    """Extracts packets from HDLC-framed bytes, and checks their CRC.

    A byte appears on `o` two cycles after the fourth byte that follows it, so the CRC itself is
    never passed on. `o.intact` or `o.damaged` pulses two cycles after the closing flag, unless the
    packet was empty or no longer than a CRC. Reset drops the packet in progress.

    Members
    -------
    i : In(stream.Signature(8, always_ready=True))
        The framed bytes. They must be at least 16 cycles apart, as the CRC takes one bit a cycle.
    o : Out(CONTENTS)
        The contents of each packet.
    first : Out(1)
        High together with `o.valid` for the first byte of a packet.
    """

    def __init__(self) -> None:
        framed = stream.Signature(8, always_ready=True)
        super().__init__({"i": In(framed), "o": Out(CONTENTS), "first": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m, i, o = Module(), self.i, self.o
        got_flag = Signal()
        got_escape = Signal()
        got_data = Signal()
        after_escape = Signal()
        byte = Signal(8)
        m.d.sync += [
            got_flag.eq(i.valid & (i.payload == FLAG)),
            got_escape.eq(i.valid & (i.payload == ESCAPE)),
            got_data.eq(i.valid & (i.payload != FLAG) & (i.payload != ESCAPE)),
        ]
        with m.If(i.valid):
            m.d.sync += byte.eq(i.payload ^ Mux(after_escape, ESCAPE_MASK, 0))
        with m.If(got_flag | got_escape | got_data):
            m.d.sync += after_escape.eq(got_escape)
        processor, _ = _bit_serial_crc(m, byte, got_data, got_flag)

        delay_line = Signal(8 * CRC_BYTES)
        # Bit n is set once the packet has more than n bytes.
        filled = Signal(CRC_BYTES + 1)
        crc_ok = Signal()
        m.d.sync += [
            o.valid.eq(got_data & filled[-2]),
            self.first.eq(got_data & filled[-2] & ~filled[-1]),
            crc_ok.eq(processor.match_detected & ~after_escape),
            o.intact.eq(got_flag & filled[-1] & crc_ok),
            o.damaged.eq(got_flag & filled[-1] & ~crc_ok),
        ]
        with m.If(got_data):
            m.d.sync += Cat(o.payload, delay_line).eq(Cat(delay_line, byte))
            m.d.sync += filled.eq(Cat(1, filled))
        with m.If(got_flag):
            m.d.sync += filled.eq(0)
        return m


class Framer(wiring.Component):
    """Sends each packet as a flag, its contents, its CRC with the low byte first, and a flag.

    Between the flags, a byte that equals `FLAG` or `ESCAPE` is escaped. A byte is offered on `o`
    two cycles after its transfer on `i`. The next is taken once it has left and the CRC has taken
    in its eight bits. Reset abandons the packet in progress.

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
        byte = Signal(8)
        holds_byte = Signal()
        holds_flag = Signal()
        needs_escape = Signal()
        escape_sent = Signal()
        opening = Signal()
        took_byte = Signal()
        can_load = Signal()
        processor, crc_busy = _bit_serial_crc(m, byte, took_byte, opening)

        # A new byte waits for a cycle, while it is compared with the two reserved values.
        m.d.sync += needs_escape.eq(~holds_flag & ((byte == FLAG) | (byte == ESCAPE)))
        escaped = Mux(escape_sent, byte ^ ESCAPE_MASK, ESCAPE)
        m.d.comb += o.payload.eq(Mux(needs_escape, escaped, byte))
        m.d.sync += o.valid.eq(holds_byte)
        m.d.sync += can_load.eq(~can_load & ~holds_byte & ~crc_busy & ~took_byte)
        with m.If(transfer(o)):
            m.d.sync += [escape_sent.eq(needs_escape & ~escape_sent), o.valid.eq(0)]
            m.d.sync += holds_byte.eq(needs_escape & ~escape_sent)
        m.d.sync += took_byte.eq(transfer(i))

        def send(value: object, next_state: str, *, is_flag: bool = False) -> None:
            with m.If(can_load):
                m.d.sync += [byte.eq(value), holds_flag.eq(is_flag), holds_byte.eq(1)]
                m.next = next_state

        with m.FSM():
            with m.State("open"):
                m.d.comb += opening.eq(1)
                with m.If(i.valid):
                    send(FLAG, "contents", is_flag=True)
                with m.Else():
                    m.d.sync += can_load.eq(0)
            with m.State("contents"):
                m.d.comb += i.ready.eq(can_load)
                with m.If(i.valid & i.payload.last):
                    send(i.payload.data, "crc 0")
                with m.Elif(i.valid):
                    send(i.payload.data, "contents")
            for n in range(CRC_BYTES):
                with m.State(f"crc {n}"):
                    next_state = f"crc {n + 1}" if n + 1 < CRC_BYTES else "close"
                    send(processor.crc.word_select(n, 8), next_state)
            with m.State("close"):
                send(FLAG, "open", is_flag=True)
        return m
