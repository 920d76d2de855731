"""The replay buffer, which lets a host on a slow link time the core at its full input rate."""

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.constraints.families import FAMILIES
from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.rtl.lib.pipeline import Pipeline, counter, sample_stream
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.protocol import COUNT_BITS
from thermohd.rtl.vendor.ram import SPRAM_DEPTH, Ram
from thermohd.rtl.vendor.ram_cost import RamCost


def replay_ram(design: Design, family: str) -> RamCost:
    """Return the buffer's memory: the SPRAM, or one as deep as a block RAM at its widest."""
    width = INPUT_BITS * design.folding.input_lanes
    if design.folding.spram == "replay":
        return RamCost(0, SPRAM_DEPTH, width)
    depth = FAMILIES[family].least_ram_depth
    return RamCost(1, depth, width)


class ReplayBuffer(wiring.Component):
    """Passes beats through to the core, or stores them and plays them in a loop.

    A beat that passes through takes one cycle. A replay offers its first beat three cycles after
    `start`, and then one in every cycle in which `o.ready` is high. It wraps round at the end of
    the stored beats, wherever in a sample that is. Reset stops a replay; pulse `clear` before
    storing again.

    Parameters
    ----------
    design : Design
        Gives the width of a beat and the beats in a sample.
    family : str
        The FPGA family, which sets the depth of the buffer.

    Members
    -------
    i : In(sample_stream(signed(INPUT_BITS), design.folding.input_lanes))
        The beats to pass through or to store.
    o : Out(sample_stream(signed(INPUT_BITS), design.folding.input_lanes))
        The beats for the core. As with `Pipeline.between`, `ready` must not wait for `valid`.
    clear : In(1)
        Empties the buffer.
    store : In(1)
        While it is high, the beats of `i` are stored and not passed through.
    overflowed : Out(1)
        More beats were stored than the buffer holds.
    start : In(1)
        A pulse starts a replay.
    count : In(COUNT_BITS)
        How many samples to play, at least one. It is read with `start`.
    busy : Out(1)
        Some beats have yet to leave on `o`.
    """

    def __init__(self, design: Design, family: str) -> None:
        self._design = design
        self._ram = replay_ram(design, family)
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
        depth = self._ram.depth
        incoming = i.payload.data.as_value()
        address = Signal(range(depth), reset_less=True)
        next_to_last_address = Signal(range(depth), reset_less=True)
        playing = Signal()
        writing = Signal()
        step_address = Signal()
        full = Signal()
        holds_one_beat = Signal()
        m.d.comb += i.ready.eq(self.store | o.ready)
        m.d.comb += step_address.eq(writing | playing & o.ready)
        m.d.sync += writing.eq(i.valid & self.store)
        with m.If(writing):
            m.d.sync += [next_to_last_address.eq(address - 1), holds_one_beat.eq(address == 0)]
            m.d.sync += [full.eq(full | address.all()), self.overflowed.eq(full)]
        with m.If(self.clear):
            m.d.sync += [full.eq(0), self.overflowed.eq(0)]

        # Both end conditions are computed a step ahead, to keep them off the critical path.
        _, last_beat = counter(m, design.input_beats, playing & o.ready, name="beat")
        samples_left = Signal(len(self.count), reset_less=True)
        last_sample = Signal(reset_less=True)
        at_last_address = Signal()
        with m.If(self.clear | self.start):
            m.d.sync += [address.eq(0), at_last_address.eq(self.start & holds_one_beat)]
        with m.Elif(step_address):
            next_is_last = Mux(at_last_address, holds_one_beat, address == next_to_last_address)
            m.d.sync += address.eq(Mux(at_last_address, 0, address + 1))
            m.d.sync += at_last_address.eq(playing & next_is_last)
        with m.If(self.start):
            m.d.sync += playing.eq(1)
            m.d.sync += [samples_left.eq(self.count), last_sample.eq(self.count == 1)]
        with m.Elif(playing & o.ready & last_beat):
            m.d.sync += playing.eq(~last_sample)
            m.d.sync += [samples_left.eq(samples_left - 1), last_sample.eq(samples_left == 2)]

        m.submodules.ram = ram = Ram(depth, len(incoming), spram=not self._ram.count)
        m.d.comb += [ram.read_address.eq(address), ram.write_address.eq(address)]
        m.d.comb += [ram.read.eq(o.ready), ram.write.eq(writing), ram.write_data.eq(incoming)]
        pipe = Pipeline(m, o.ready, playing, last=last_beat)
        pipe.stage(name="read")
        # The beats that pass through join the pipeline after the memory's read stage.
        played = pipe.valid
        pipe.valid = played | i.valid & ~self.store
        pipe.tags["last"] = Mux(played, pipe.tags["last"], i.payload.last)
        (beat,) = pipe.stage([Mux(played, ram.data, incoming)], "outgoing")
        pipe.emit(o, (beat.word_select(n, INPUT_BITS) for n in range(len(i.payload.data))))
        m.d.comb += self.busy.eq(playing | played | i.valid | o.valid)
        return m
