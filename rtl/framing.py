"""Frames on a byte stream: flags, escapes and a CRC."""

from amaranth import Cat, Module, Mux, Signal, unsigned
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from .pipeline import framed, transfer
from .protocol import CRC, ESCAPE, ESCAPE_MASK, FLAG


class Deframer(wiring.Component):
    """Line bytes in, at least four cycles apart; each frame's contents out, without the CRC.

    opened: high with the byte on `o` that opens a frame.
    intact, damaged: one of them pulses after a frame with contents, by its CRC.
    """

    def __init__(self) -> None:
        byte = stream.Signature(8, always_ready=True)
        super().__init__(
            {"i": In(byte), "o": Out(byte), "opened": Out(1), "intact": Out(1), "damaged": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crc = crc = CRC.create()
        flag, escape, escaped, plain = Signal(), Signal(), Signal(), Signal()
        byte, line = Signal(8), self.i.payload
        m.d.sync += [
            flag.eq(self.i.valid & (line == FLAG)),
            escape.eq(self.i.valid & (line == ESCAPE)),
            plain.eq(self.i.valid & (line != FLAG) & (line != ESCAPE)),
            byte.eq(line ^ Mux(escaped, ESCAPE_MASK, 0)),
        ]
        with m.If(flag | escape | plain):
            m.d.sync += escaped.eq(escape)

        # A byte is passed on only once two more have followed it, which leaves the CRC behind.
        waiting, seen, matches = Signal(16), Signal(3), Signal()
        m.d.comb += [crc.data.eq(byte), crc.valid.eq(plain), crc.start.eq(flag)]
        m.d.sync += [
            self.o.valid.eq(plain & seen[1]),
            self.opened.eq(plain & seen[1] & ~seen[2]),
            matches.eq(crc.match_detected & ~escaped),
            self.intact.eq(flag & seen[2] & matches),
            self.damaged.eq(flag & seen[2] & ~matches),
        ]
        with m.If(plain):
            m.d.sync += [Cat(self.o.payload, waiting).eq(Cat(waiting, byte)), seen.eq(Cat(1, seen))]
        with m.If(flag):
            m.d.sync += seen.eq(0)
        return m


class Framer(wiring.Component):
    """A frame's contents in, line bytes out: flag, contents, CRC (high byte first), flag."""

    def __init__(self) -> None:
        super().__init__({"i": In(framed(unsigned(8), 1)), "o": Out(stream.Signature(8))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crc = crc = CRC.create()
        i, o = self.i, self.o
        byte, loaded, flag, special, escaped = Signal(8), Signal(), Signal(), Signal(), Signal()

        # A loaded byte rests for a cycle, while it is compared with the two reserved values.
        m.d.sync += special.eq(~flag & ((byte == FLAG) | (byte == ESCAPE)))
        m.d.comb += o.payload.eq(Mux(special, Mux(escaped, byte ^ ESCAPE_MASK, ESCAPE), byte))
        m.d.sync += o.valid.eq(loaded)
        with m.If(transfer(o)):
            m.d.sync += [escaped.eq(special & ~escaped), o.valid.eq(0)]
            m.d.sync += loaded.eq(special & ~escaped)

        def send(value: object, then: str, *, is_flag: bool = False) -> None:
            with m.If(~loaded):
                m.d.sync += [byte.eq(value), flag.eq(is_flag), loaded.eq(1)]
                m.next = then

        m.d.comb += crc.data.eq(i.payload.data)
        with m.FSM():
            with m.State("open"):
                m.d.comb += crc.start.eq(1)
                with m.If(i.valid):
                    send(FLAG, "contents", is_flag=True)
            with m.State("contents"):
                m.d.comb += [i.ready.eq(~loaded), crc.valid.eq(transfer(i))]
                with m.If(i.valid & i.payload.last):
                    send(i.payload.data, "crc high")
                with m.Elif(i.valid):
                    send(i.payload.data, "contents")
            with m.State("crc high"):
                send(crc.crc[8:], "crc low")
            with m.State("crc low"):
                send(crc.crc[:8], "close")
            with m.State("close"):
                send(FLAG, "open", is_flag=True)
        return m
