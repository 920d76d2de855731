"""Adding up the word of a reply, and sending the reply."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.core.readout import select_byte
from thermohd.rtl.lib.counting import incremented
from thermohd.rtl.lib.pipeline import register, transfer, wire
from thermohd.rtl.spec.protocol import REPLY, Status
from thermohd.rtl.spec.registers import WORD_BITS

from .hdlc import Framer

#: The request to send one word of a reply. `last` closes the packet.
_SEND = stream.Signature(data.StructLayout({"status": range(len(Status)), "last": 1}))
_TAG_BYTES, _WORD_BYTES = REPLY["tag"].width // 8, REPLY["word"].width // 8
#: The sum is added in parts of this many bits, with a cycle for each carry between them. A longer
#: chain of full LUTs would overfill the inputs of an iCE40 tile, and be split at a cost in speed.
_ADDER_BITS = 11


class Replier(wiring.Component):
    """Adds up the word of each reply, and sends the reply as an HDLC-framed packet.

    The word is a sum: of results, of cycles, or of the one word that was read. A term takes four
    cycles to reach all of it. None may be added while `i.valid` is high.

    A reply of several words takes one transfer on `i` for each word, and the status and the tag
    are sent only with the first. `i.ready` pulses once there is room for the next word or, after
    the last, for the next reply. Reset abandons the packet.

    Members
    -------
    i : In(stream.Signature(data.StructLayout({"status": range(len(Status)), "last": 1})))
        Sends the word, with the status and the tag if it is the first of its reply.
    o : Out(stream.Signature(8))
        The framed bytes.
    tag : In(16)
    take_tag : In(1)
        A pulse on `take_tag` stores the tag of the next reply.
    clear : In(1)
        Sets the sum to 0.
    addend : In(32)
    add_one : In(1)
        Both are added to the sum in every cycle.
    bits : In(32)
        These bits of the sum are set in every cycle. This costs no logic, and is as good as
        `addend` for a sum's only term.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(_SEND),
                "o": Out(stream.Signature(8)),
                "tag": In(REPLY["tag"].width),
                "take_tag": In(1),
                "clear": In(1),
                "addend": In(WORD_BITS),
                "add_one": In(1),
                "bits": In(WORD_BITS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, i = Module(), self.i
        m.submodules.framer = framer = Framer()
        wiring.connect(m, framer.o, wiring.flipped(self.o))

        # After the status, the reply leaves a byte at a time, the sum moving through the tag.
        status_sent = Signal()
        shift = Signal()
        shifts = Signal(range(_TAG_BYTES + _WORD_BYTES + 1))
        tag = Signal.like(self.tag, reset_less=True, name="unsent_bytes")
        next_byte = select_byte(m, self._add_up(m), shifts[:2])
        with m.If(self.take_tag | shift):
            m.d.sync += tag.eq(Mux(shift, Cat(tag[8:], next_byte), self.tag))
        m.d.sync += [
            shift.eq(transfer(framer.i) & status_sent),
            shifts.eq(Mux(i.ready, 0, incremented(shifts, shift))),
            status_sent.eq(Mux(transfer(framer.i), ~framer.i.payload.last, status_sent)),
        ]
        m.d.comb += [
            i.ready.eq(shifts == Mux(i.payload.last, _WORD_BYTES + _TAG_BYTES, _WORD_BYTES)),
            framer.i.valid.eq(i.valid),
            framer.i.payload.data.eq(Mux(status_sent, tag[:8], i.payload.status)),
            framer.i.payload.last.eq(shifts == _WORD_BYTES + _TAG_BYTES - 1),
        ]
        return m

    def _add_up(self, m: Module) -> Value:
        """Add the accumulator, and return its sum."""
        total = Signal(WORD_BITS, reset_less=True)
        # A register is free behind a gate, but in the top byte most bits of `addend` have none.
        addends = Cat(register(m, self.addend[:-8], "low_addend"), self.addend[-8:])
        carry = self.add_one
        for low in range(0, WORD_BITS, _ADDER_BITS):
            part, addend, bits = (x[low:][:_ADDER_BITS] for x in (total, addends, self.bits))
            part_sum = wire(m, (Cat(carry, part) + Cat(carry, addend))[1:], f"sum_from_bit{low}")
            m.d.sync += part.eq(Mux(self.clear, 0, part_sum | bits))
            carry = register(m, part_sum[-1], f"carry_from_bit{low}")
        return total
