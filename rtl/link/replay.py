"""The replay buffer: stores beats, and feeds them to the core at full width."""

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.rtl.lib.pipeline import Pipeline, counter, sample_stream
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.protocol import COUNT_BITS
from thermohd.rtl.vendor.ram import SPRAM_DEPTH, Ram
from thermohd.rtl.vendor.ram_cost import RamCost


def replay_ram(design: Design, family: str) -> RamCost:
    """The SPRAM, or as deep as a block RAM is at its widest."""
    spram, width = design.folding.spram == "replay", INPUT_BITS * design.folding.input_lanes
    depth = SPRAM_DEPTH if spram else 256 if family == "ice40" else 512
    return RamCost(0 if spram else 1, depth, width)


class ReplayBuffer(wiring.Component):
    """Passes `i` on to `o`; or stores it, to be played round and round and cut into samples.

    clear: empty the buffer.
    store: keep the beats of `i`. `overflowed` says that they did not all fit.
    start: play `count` samples (at least one), without gaps.
    o: moves only while its `ready` is high, like `Pipeline.between`.
    busy: beats have yet to leave.
    """

    def __init__(self, design: Design, family: str) -> None:
        self._design, self._ram = design, replay_ram(design, family)
        beats = sample_stream(signed(INPUT_BITS), design.folding.input_lanes)
        super().__init__(
            {
                "i": In(beats),
                "o": Out(beats),
                "clear": In(1),
                "store": In(1),
                "overflowed": Out(1),
                "start": In(1),
                "count": In(COUNT_BITS),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, design, i, o = Module(), self._design, self.i, self.o
        depth, beat = self._ram.depth, i.payload.data.as_value()
        address, before_top = (Signal(range(depth), reset_less=True) for _ in range(2))
        reading, stored, step, full, single = (Signal(name=f"replay{n}") for n in range(5))
        m.d.comb += [i.ready.eq(self.store | o.ready), step.eq(stored | reading & o.ready)]
        m.d.sync += stored.eq(i.valid & self.store)
        with m.If(stored):
            m.d.sync += [before_top.eq(address - 1), single.eq(address == 0)]
            m.d.sync += [full.eq(full | address.all()), self.overflowed.eq(full)]
        with m.If(self.clear):
            m.d.sync += [full.eq(0), self.overflowed.eq(0)]

        # Both end conditions are worked out a step ahead, to keep them off the fast path.
        _, final = counter(m, design.input_beats, reading & o.ready, name="beat")
        left, closing = Signal(len(self.count), reset_less=True), Signal(reset_less=True)
        wrapping = Signal()
        with m.If(self.clear | self.start):
            m.d.sync += [address.eq(0), wrapping.eq(self.start & single)]
        with m.Elif(step):
            m.d.sync += address.eq(Mux(wrapping, 0, address + 1))
            m.d.sync += wrapping.eq(reading & Mux(wrapping, single, address == before_top))
        with m.If(self.start):
            m.d.sync += [reading.eq(1), left.eq(self.count), closing.eq(self.count == 1)]
        with m.Elif(reading & o.ready & final):
            m.d.sync += [reading.eq(~closing), left.eq(left - 1), closing.eq(left == 2)]

        m.submodules.ram = ram = Ram(depth, len(beat), spram=not self._ram.count)
        m.d.comb += [ram.read_address.eq(address), ram.write_address.eq(address)]
        m.d.comb += [ram.read.eq(o.ready), ram.write.eq(stored), ram.write_data.eq(beat)]
        pipe = Pipeline(m, o.ready, reading, last=final)
        pipe.stage(name="read")
        played, passing = pipe.valid, i.valid & ~self.store
        pipe.valid = played | passing
        pipe.tags["last"] = Mux(played, pipe.tags["last"], i.payload.last)
        (word,) = pipe.stage([Mux(played, ram.data, beat)], "word")
        pipe.emit(o, (word.word_select(n, INPUT_BITS) for n in range(len(i.payload.data))))
        m.d.comb += self.busy.eq(reading | played | i.valid | o.valid)
        return m
