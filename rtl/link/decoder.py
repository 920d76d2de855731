"""Taking a request apart as its bytes arrive."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.core.readout import words_differ
from thermohd.rtl.lib.pipeline import register, wire
from thermohd.rtl.spec.protocol import BLOCK_BITS, COUNT_BITS, CRC_BYTES, REQUEST, Command
from thermohd.rtl.spec.registers import WORD_BITS

from .hdlc import PACKET, has_bytes

#: The groups of commands that the controller tells apart.
_KINDS = {
    "reads": [Command.READ],
    "writes": [Command.WRITE],
    "loads": [Command.LOAD],
    "has_samples": [Command.CLASSIFY, Command.REPLAY, Command.TIME, Command.LEARN],
    "replays": [Command.REPLAY, Command.TIME],
    "times": [Command.TIME],
    "learns": [Command.LEARN],
}
#: A decoded command. One that is unknown has none of these flags.
COMMAND_FLAGS = data.StructLayout(dict.fromkeys(_KINDS, 1))
_HEADER_BYTES, _WORD_BYTES = REQUEST.size // 8, WORD_BITS // 8


def _bytes_before(field: str) -> int:
    return int(REQUEST[field].offset) // 8


class RequestDecoder(wiring.Component):
    """Holds the header of the latest request, and passes its payload on.

    The fields are steady from a few cycles after their last byte until the next request starts. A
    request that starts while `busy` is high changes none of them, and gives no pulse. Reset drops
    the request in progress.

    Parameters
    ----------
    learn : bool
        Whether LEARN is a known command.

    Members
    -------
    packet : In(PACKET)
        The requests.
    busy : In(1)
        The latest request is still in use. It may rise only in the cycle after `packet.ended`.
    command : Out(COMMAND_FLAGS)
    tag : Out(16)
    number : Out(24)
        The fields of `REQUEST`. In a replay, use `last_sample` and `count_valid` for the count.
    word : Out(32)
        The field of a READ or a WRITE. In any other request, it goes on to hold the latest four
        bytes, which keeps the CRC out of the payload.
    model : In(32)
        The hash of the core's model.
    quotes_model : Out(1)
        The request's `word` field equals `model`.
    has_header : Out(1)
        The packet under way is a request, and is long enough for a header and a CRC.
    length_fits : Out(1)
        After the header and a CRC, a LOAD has whole words left, and another request has nothing.
    byte : Out(stream.Signature(8, always_ready=True))
    passes_payload : In(1)
        The bytes of the payload come out on `byte` while `passes_payload` is high.
    word_complete : Out(1)
        Pulses when `word` is a word of a LOAD's payload, as more bytes follow it. `word` then
        holds for ten cycles.
    next_address : In(1)
        A pulse steps `number` to the next address in its block.
    sample_played : In(1)
        A pulse counts off one of a replay's samples.
    last_sample : Out(1)
        One sample is left to play. It already allows for a pulse on `sample_played`.
    count_valid : Out(1)
        A replay's count is from 1 to 2 ** COUNT_BITS - 1.
    in_table : Out(1)
        `number` has a bit set above those of a count, as the address of a table does.
    """

    def __init__(self, *, learn: bool) -> None:
        self._known = {command for command in Command if learn or command is not Command.LEARN}
        super().__init__(
            {
                "packet": In(PACKET),
                "busy": In(1),
                "command": Out(COMMAND_FLAGS),
                "tag": Out(REQUEST["tag"].width),
                "number": Out(REQUEST["number"].width),
                "word": Out(WORD_BITS),
                "model": In(WORD_BITS),
                "quotes_model": Out(1),
                "has_header": Out(1),
                "length_fits": Out(1),
                "byte": Out(stream.Signature(8, always_ready=True)),
                "passes_payload": In(1),
                "word_complete": Out(1),
                "next_address": In(1),
                "sample_played": In(1),
                "last_sample": Out(1),
                "count_valid": Out(1),
                "in_table": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, packet = Module(), self.packet
        ignoring = Signal()
        m.d.sync += ignoring.eq(Mux(packet.ended, 0, ignoring | packet.coming & self.busy))
        taken = wire(m, packet.valid & ~ignoring, "taken")

        command = Signal(COMMAND_FLAGS, reset_less=True, name="command_flags")
        with m.If(taken & ~has_bytes(m, packet, _bytes_before("tag"))):
            for kind, commands in _KINDS.items():
                known = [member for member in commands if member in self._known]
                m.d.sync += command[kind].eq(packet.payload.matches(*known))
        tag = Signal.like(self.tag, reset_less=True, name="tag_bytes")
        with m.If(taken & ~has_bytes(m, packet, _bytes_before("number"))):
            m.d.sync += tag.eq(Cat(tag[8:], packet.payload))
        self._add_number(m, taken)

        word = Signal(WORD_BITS, reset_less=True, name="latest_bytes")
        keeps_word = (command.reads | command.writes) & has_bytes(m, packet, _HEADER_BYTES)
        with m.If(register(m, taken & ~keeps_word, "shift_word")):
            m.d.sync += word.eq(Cat(word[8:], packet.payload))
        unlike_model = words_differ(m, word, self.model, "bytes_unlike_model")
        with m.If(taken & ~has_bytes(m, packet, _HEADER_BYTES + 1)):
            m.d.sync += self.quotes_model.eq(~unlike_model)

        shortest = _HEADER_BYTES + CRC_BYTES
        long_enough = has_bytes(m, packet, shortest)
        ends_word = packet.position % _WORD_BYTES == (shortest - 1) % _WORD_BYTES
        m.d.sync += self.byte.valid.eq(taken & long_enough & self.passes_payload)
        with m.If(taken):
            m.d.sync += self.length_fits.eq(ends_word & (command.loads | ~long_enough))
        m.d.comb += [
            self.command.eq(command),
            self.tag.eq(tag),
            self.word.eq(word),
            self.has_header.eq(long_enough & ~ignoring),
            self.byte.payload.eq(word[:8]),
            self.word_complete.eq(packet.coming & self.has_header & self.length_fits),
        ]
        return m

    def _add_number(self, m: Module, taken: Value) -> None:
        """Add the register of the `number` field, which also counts addresses and samples.

        An address counts up, so a replay's count is stored inverted, to count up as well.
        """
        packet, start = self.packet, _bytes_before("number")
        number = Signal.like(self.number, reset_less=True, name="number_bytes")
        shift = register(m, taken & ~has_bytes(m, packet, _bytes_before("word")), "shift_number")
        inverts = self.command.replays & ~has_bytes(m, packet, start + COUNT_BITS // 8)
        shifted = Cat(number[8:], packet.payload ^ inverts.replicate(8))
        # What is added during a shift does not matter. Adding `shift` there leaves each of the
        # adder's LUTs with just enough inputs to do the shift too.
        stepped = number[:COUNT_BITS] + Cat(1, shift.replicate(COUNT_BITS - 1))
        updated = wire(m, Mux(shift, shifted, stepped), "updated_number")
        for part, enable in (
            (slice(BLOCK_BITS), shift | self.sample_played | self.next_address),
            (slice(BLOCK_BITS, COUNT_BITS), shift | self.sample_played),
        ):
            with m.If(enable):
                m.d.sync += number[part].eq(updated[part])
        with m.If(shift):
            m.d.sync += number[COUNT_BITS:].eq(shifted[COUNT_BITS:])

        # The count's high bits are known a cycle late, which is soon enough from 4 down to 1.
        samples_left = ~number[:COUNT_BITS]
        under_four = register(m, samples_left[2:] == 0, "under_four_samples")
        low_bits = samples_left[:2]
        m.d.sync += self.in_table.eq(number[COUNT_BITS:].any())
        m.d.comb += [
            self.number.eq(number),
            self.last_sample.eq(under_four & (low_bits == Mux(self.sample_played, 2, 1))),
            self.count_valid.eq(~self.in_table & ~(under_four & (low_bits == 0))),
        ]
