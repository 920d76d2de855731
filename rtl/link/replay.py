"""The replay buffer, which lets a host on a slow link time the core at its full input rate."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.constraints.families import FAMILIES
from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.rtl.spec.design import Design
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
    """Stores beats, and plays them in a loop.

    A replay offers its first beat two cycles after `start`, and then one in every cycle in which
    `o.ready` is high. It wraps round at the end of the stored beats, wherever in a sample that is.
    Reset stops a replay; raise `clear` before storing again.

    Parameters
    ----------
    design : Design
        Gives the width of a beat.
    family : str
        The FPGA family, which sets the depth of the buffer.

    Members
    -------
    i : In(stream.Signature(beat_bits, always_ready=True))
        The beats to store.
    o : Out(stream.Signature(beat_bits))
        The beats that are played. As with `Pipeline.between`, `ready` must not wait for `valid`.
    clear : In(1)
        Empties the buffer.
    overflowed : Out(1)
        More beats were stored than the buffer holds.
    start : In(1)
        A pulse starts a replay of at least one stored beat.
    last : In(1)
        The replay ends with the beat that is on `o`.
    busy : Out(1)
        Some beats have yet to leave on `o`.
    """

    def __init__(self, design: Design, family: str) -> None:
        self._ram = replay_ram(design, family)
        super().__init__(
            {
                "i": In(stream.Signature(self._ram.width, always_ready=True)),
                "o": Out(stream.Signature(self._ram.width)),
                "clear": In(1),
                "overflowed": Out(1),
                "start": In(1),
                "last": In(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, i, o, playing = Module(), self.i, self.o, self.busy
        depth = self._ram.depth
        continues = playing & ~(o.valid & self.last)
        with m.If(o.ready):
            m.d.sync += [playing.eq(continues), o.valid.eq(continues)]
        with m.If(self.start):
            m.d.sync += playing.eq(1)

        # The depth is a power of two, so the top bit of this count says that the buffer is full.
        count = Signal(range(depth + 1), reset_less=True)
        address, full = count[:-1], count[-1]
        # The wrap is found a step ahead, to keep it off the critical path. With one beat stored,
        # the address before the last is -1.
        before_last = Signal(len(count), reset_less=True)
        holds_one_beat = before_last[-1]
        wraps = Signal(reset_less=True)
        with m.If(i.valid):
            m.d.sync += [before_last.eq(address - 1), self.overflowed.eq(self.overflowed | full)]
        with m.If(self.clear):
            m.d.sync += self.overflowed.eq(0)
        rewinds = self.clear | self.start | wraps
        with m.If(self.clear | self.start | i.valid | playing & o.ready):
            next_is_last = Mux(rewinds, holds_one_beat, address == before_last[:-1])
            m.d.sync += count.eq(Mux(rewinds, 0, count + 1))
            m.d.sync += wraps.eq((self.start | playing) & next_is_last)

        m.submodules.ram = ram = Ram(depth, self._ram.width, spram=not self._ram.count)
        m.d.comb += [
            ram.write.eq(i.valid),
            ram.write_address.eq(address),
            ram.write_data.eq(i.payload),
            ram.read.eq(o.ready),
            ram.read_address.eq(address),
            o.payload.eq(ram.data),
        ]
        return m
