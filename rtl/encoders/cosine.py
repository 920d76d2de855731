"""The cosine activation of random Fourier features."""

import math

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.encoders.projection import (
    COSINE_BITS,
    PHASE_BITS,
    PHASE_STRIDE,
    PHASES,
    cosine_table,
)
from thermohd.rtl.lib.pipeline import (
    Pipeline,
    counter,
    lookup,
    numbered,
    sample_stream,
    transfer,
    wire,
)
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.encoder_tables import encoder_tables
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.table_ram import delay_row, read_table


class Cosine(wiring.Component):
    """Adds each dimension's own phase to its projection, and looks up the cosine.

    Each beat leaves two cycles after it came in. Reset drops the beats under way, and makes the
    next beat the first of a sample.

    Parameters
    ----------
    lanes
        The number of dimensions in a beat.

    Members
    -------
    i : In(stream)
        The projections, in 64ths of a turn.
    o : Out(stream)
        Their cosines, from -32 to 31.
    """

    latency = 2

    def __init__(self, lanes: int) -> None:
        self._lanes = lanes
        super().__init__(
            {
                "i": In(sample_stream(signed(PHASE_BITS), lanes)),
                "o": Out(sample_stream(signed(COSINE_BITS), lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # From beat to beat a lane's phase moves by a multiple of `unit`; the bits below are fixed.
        stride = self._lanes * PHASE_STRIDE % PHASES
        unit = math.gcd(stride, PHASES)
        base = Signal(range(max(PHASES // unit, 2)))
        with m.If(transfer(self.i)):
            m.d.sync += base.eq(Mux(self.i.payload.last, 0, base + stride // unit))

        phases = []
        for lane, value in enumerate(self.i.payload.data):
            high, low = divmod(lane * PHASE_STRIDE % PHASES, unit)
            own = (base + high).shift_left(unit.bit_length() - 1) | low
            phases.append((value + own)[:PHASE_BITS])
        pipe = Pipeline.between(m, self.i, self.o)
        pipe.emit(
            self.o, pipe.stage([_cosine(m, p) for p in pipe.stage(phases, "phase")], "cosine")
        )
        return m


class LearntCosine(wiring.Component):
    """Adds each dimension's stored phase to its projection, and looks up the cosine.

    Each beat leaves `latency(design)` cycles after it came in. Reset drops the beats under way, and
    makes the next beat the first of a sample. It keeps the phases.

    Parameters
    ----------
    image
        The design, and the phases that the block starts with.
    phase_bits
        The width of a phase, whose range is a full turn.

    Members
    -------
    i : In(stream)
        The projections, as `design.rows` beats for each sample.
    o : Out(stream)
        Their cosines, from -32 to 31.
    phases : In(Table.port)
        The model port's access to the phases. Use it only while no sample is in progress.
    """

    def __init__(self, image: MemoryImage, phase_bits: int) -> None:
        self._image, self._table = image, encoder_tables(image.design)["phases"]
        lanes = image.design.folding.lanes
        super().__init__(
            {
                "i": In(sample_stream(signed(phase_bits), lanes)),
                "o": Out(sample_stream(signed(COSINE_BITS), lanes)),
                "phases": In(self._table.port),
            }
        )

    @staticmethod
    def latency(design: Design) -> int:
        """Return the cycles that a beat takes."""
        return 3 + design.folding.ram_registers

    def elaborate(self, platform: object) -> Module:
        m, design = Module(), self._image.design
        pipe = Pipeline.between(m, self.i, self.o)
        row, _ = counter(m, design.rows, transfer(self.i), name="row")
        words = self._image.words["phases"]
        stored = read_table(m, self._table, "phases", words, self.phases, row, pipe.advance)
        waiting = numbered("value", pipe.stage(self.i.payload.data, "projection"))
        stored, *values = delay_row(pipe, design, self.phases, "fetched", stored, waiting)
        bits = len(values[0])
        sums = ((value + stored.word_select(n, bits))[:bits] for n, value in enumerate(values))
        phases = pipe.stage(sums, "phase")
        pipe.emit(self.o, pipe.stage([_cosine(m, phase) for phase in phases], "cosine"))
        return m


def _cosine(m: Module, phase: Value) -> Value:
    """Look up the cosine in a table of a quarter turn.

    Each entry is rounded down at the middle of its step, so inverting its bits negates it.
    """
    mirrored, negative = phase[-2], phase[-1] ^ phase[-2]
    index = wire(m, phase[:-2] ^ mirrored.replicate(len(phase) - 2), "index")
    quarter = cosine_table(len(phase))[: 1 << len(index)]
    magnitude = lookup(quarter.tolist(), index, COSINE_BITS - 1)
    return Cat(magnitude ^ negative.replicate(COSINE_BITS - 1), negative)
