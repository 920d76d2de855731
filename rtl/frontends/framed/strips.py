"""From a stream of rows to a stream of frames, through a ring of a few rows."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.memory import Memory

from thermohd.golden.frontends.framed import ROW, Framed
from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.rtl.lib.pipeline import Pipeline, counter, ram_attributes
from thermohd.rtl.lib.reframer import reframed
from thermohd.rtl.vendor.ram_cost import RamCost


class Strips:
    """Keeps two frames' height of rows, and plays each strip's frames once for each block.

    A strip is one row of frames. Its beats follow each other without a gap, and one idle cycle
    follows the strip. After a sample's last strip, nothing more is played until `reopen`.
    """

    #: The number of stages from a read to its values.
    STAGES = 3

    def __init__(self, framed: Framed, lanes: int) -> None:
        self._framed, self._lanes = framed, lanes
        self.row_beats = framed.row_values // lanes
        #: The cycles from the first read of a sample to the idle cycle after its last.
        self.cycles = framed.strips * (self.row_beats * framed.height * framed.blocks + 1)
        #: The cycles from a sample's first beat to the cycle before its first read.
        self.filling = framed.height * self.row_beats + 1
        self.ram = RamCost(1, 2 * framed.height * self.row_beats, INPUT_BITS * lanes)

    def play(
        self, m: Module, i: stream.Interface, *, pause: Value, reopen: Value
    ) -> tuple[Pipeline, list[Value]]:
        """Add the logic that takes rows from `i`, and return a pipeline and its frames' values.

        The pipeline never stalls. Its tag `place` counts the beats through all the blocks of a
        frame.
        """
        framed, height = self._framed, self._framed.height
        m.submodules.ring = ring = Memory(
            shape=self.ram.width, depth=self.ram.depth, init=[], attrs=ram_attributes("block")
        )
        # The height is a power of two, so these compare by their top bits and wrap by themselves.
        filled = Signal(range(2 * height + 1))
        newest, oldest = (Signal(range(2 * height), name=name) for name in ("newest", "oldest"))

        beats = framed.features // self._lanes
        arriving, values = reframed(m, i, pause=pause, ready=~filled[-1], beats=beats)
        write = ring.write_port()
        column, row_end = counter(m, self.row_beats, write.en, name="column")
        m.d.comb += [
            write.en.eq(arriving.valid & arriving.advance),
            write.addr.eq(Cat(newest, column)),
            write.data.eq(Cat(values)),
        ]
        gained = write.en & row_end
        m.d.sync += newest.eq(newest + gained)

        reading = Signal()
        closed = Signal()
        ended = Signal(name="strip_ended")
        parts = ROW // self._lanes
        frame_beats = parts * height * framed.blocks
        place, frame_end = counter(m, frame_beats, reading, name="place")
        across, strip_end = counter(m, self.row_beats // parts, reading & frame_end, name="across")
        _, sample_end = counter(m, framed.strips, ended, name="strip")
        m.d.comb += ended.eq(reading & frame_end & strip_end)
        freed = Mux(ended, Mux(sample_end, height, framed.stride), 0)
        m.d.sync += [
            filled.eq(filled + gained - freed),
            oldest.eq(oldest + freed),
            reading.eq(Mux(reading, ~ended, ~closed & filled[-2:].any())),
            closed.eq(closed & ~reopen | ended & sample_end),
        ]

        part_bits, row_bits = parts.bit_length() - 1, height.bit_length() - 1
        row = (oldest + place[part_bits:][:row_bits])[: len(oldest)]
        pipe, read = Pipeline(m, Const(1), reading, place=place), ring.read_port()
        m.d.comb += read.addr.eq(pipe.stage([Cat(row, place[:part_bits], across)], "address")[0])
        pipe.stage(name="read")
        lanes = (read.data.word_select(n, INPUT_BITS).as_signed() for n in range(self._lanes))
        return pipe, list(pipe.stage(lanes, "frame"))
