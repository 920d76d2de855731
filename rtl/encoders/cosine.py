"""The cosine activation of random Fourier features."""

import math

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.encoders.projection import (
    COSINE,
    COSINE_BITS,
    PHASE_BITS,
    PHASE_STRIDE,
    PHASES,
)
from thermohd.rtl.lib.pipeline import Pipeline, lookup, sample_stream, transfer, wire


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


def _cosine(m: Module, phase: Value) -> Value:
    """Look up the cosine in a table of a quarter turn.

    Each entry is rounded down at the middle of its step, so inverting its bits negates it.
    """
    mirrored, negative = phase[-2], phase[-1] ^ phase[-2]
    index = wire(m, phase[:-2] ^ mirrored.replicate(PHASE_BITS - 2), "index")
    magnitude = lookup(COSINE[: PHASES // 4].tolist(), index, COSINE_BITS - 1)
    return Cat(magnitude ^ negative.replicate(COSINE_BITS - 1), negative)
