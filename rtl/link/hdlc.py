"""Frames on a byte stream: flags, escapes and a CRC."""

from amaranth import Cat, Module, Mux, Signal, Value, unsigned
from amaranth.lib import crc, stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.pipeline import counter, sample_stream, transfer, wire
from thermohd.rtl.spec.protocol import CRC, CRC_BYTES, ESCAPE, ESCAPE_MASK, FLAG

#: A frame's contents, a byte at a time. `intact` or `damaged` pulses after the last.
CONTENTS = wiring.Signature(
    {"payload": Out(8), "valid": Out(1), "intact": Out(1), "damaged": Out(1)}
)


def _checksum(m: Module, byte: Value, go: Value, start: Value) -> tuple[crc.Processor, Signal]:
    """A CRC that takes in `byte` over the eight cycles after `go`, and a flag for those cycles."""
    m.submodules.crc = processor = CRC.create()
    busy = Signal()
    bit, final = counter(m, 8, busy, name="bit")
    m.d.sync += busy.eq(go | busy & ~final)
    m.d.sync += [processor.data.eq(byte.bit_select(bit, 1)), processor.valid.eq(busy)]
    m.d.comb += processor.start.eq(start)
    return processor, wire(m, busy | processor.valid, "checking")


class Deframer(wiring.Component):
    """Line bytes in, each frame's contents out, without the CRC.

    i: at least 16 cycles apart, since the CRC takes a bit a cycle.
    opened: high with the byte on `o` that opens a frame.
    """

    def __init__(self) -> None:
        line = stream.Signature(8, always_ready=True)
        super().__init__({"i": In(line), "o": Out(CONTENTS), "opened": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m, o = Module(), self.o
        flag, escape, escaped, plain = Signal(), Signal(), Signal(), Signal()
        byte, line = Signal(8), self.i.payload
        m.d.sync += [
            flag.eq(self.i.valid & (line == FLAG)),
            escape.eq(self.i.valid & (line == ESCAPE)),
            plain.eq(self.i.valid & (line != FLAG) & (line != ESCAPE)),
        ]
        with m.If(self.i.valid):
            m.d.sync += byte.eq(line ^ Mux(escaped, ESCAPE_MASK, 0))
        with m.If(flag | escape | plain):
            m.d.sync += escaped.eq(escape)
        processor, _ = _checksum(m, byte, plain, flag)

        # A byte is passed on only once a CRC's worth has followed it, which leaves the CRC behind.
        waiting, seen, matches = Signal(8 * CRC_BYTES), Signal(CRC_BYTES + 1), Signal()
        m.d.sync += [
            o.valid.eq(plain & seen[-2]),
            self.opened.eq(plain & seen[-2] & ~seen[-1]),
            matches.eq(processor.match_detected & ~escaped),
            o.intact.eq(flag & seen[-1] & matches),
            o.damaged.eq(flag & seen[-1] & ~matches),
        ]
        with m.If(plain):
            m.d.sync += [Cat(o.payload, waiting).eq(Cat(waiting, byte)), seen.eq(Cat(1, seen))]
        with m.If(flag):
            m.d.sync += seen.eq(0)
        return m


class Framer(wiring.Component):
    """A frame's contents in, line bytes out: flag, contents, CRC (low byte first), flag."""

    def __init__(self) -> None:
        super().__init__({"i": In(sample_stream(unsigned(8), 1)), "o": Out(stream.Signature(8))})

    def elaborate(self, platform: object) -> Module:
        m, i, o = Module(), self.i, self.o
        byte, loaded, flag, special, escaped = Signal(8), Signal(), Signal(), Signal(), Signal()
        opening, taken, free = Signal(), Signal(), Signal()
        processor, checking = _checksum(m, byte, taken, opening)

        # A loaded byte rests for a cycle, while it is compared with the two reserved values.
        m.d.sync += special.eq(~flag & ((byte == FLAG) | (byte == ESCAPE)))
        m.d.comb += o.payload.eq(Mux(special, Mux(escaped, byte ^ ESCAPE_MASK, ESCAPE), byte))
        m.d.sync += [o.valid.eq(loaded), free.eq(~free & ~loaded & ~checking & ~taken)]
        with m.If(transfer(o)):
            m.d.sync += [escaped.eq(special & ~escaped), o.valid.eq(0)]
            m.d.sync += loaded.eq(special & ~escaped)
        m.d.sync += taken.eq(transfer(i))

        def send(value: object, then: str, *, is_flag: bool = False) -> None:
            with m.If(free):
                m.d.sync += [byte.eq(value), flag.eq(is_flag), loaded.eq(1)]
                m.next = then

        with m.FSM():
            with m.State("open"):
                m.d.comb += opening.eq(1)
                with m.If(i.valid):
                    send(FLAG, "contents", is_flag=True)
                with m.Else():
                    m.d.sync += free.eq(0)
            with m.State("contents"):
                m.d.comb += i.ready.eq(free)
                with m.If(i.valid & i.payload.last):
                    send(i.payload.data, "crc 0")
                with m.Elif(i.valid):
                    send(i.payload.data, "contents")
            for n in range(CRC_BYTES):
                with m.State(f"crc {n}"):
                    send(processor.crc.word_select(n, 8), f"crc {n + 1}")
            with m.State(f"crc {CRC_BYTES}"):
                send(FLAG, "open", is_flag=True)
        return m
