"""The RFF activation."""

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
    """Adds each dimension's own phase and looks up the cosine, `lanes` dimensions a beat."""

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
    """From a quarter-turn table. Entries are floors at mid-step, so inverting one negates it."""
    mirrored, negative = phase[-2], phase[-1] ^ phase[-2]
    index = wire(m, phase[:-2] ^ mirrored.replicate(PHASE_BITS - 2), "index")
    magnitude = lookup(COSINE[: PHASES // 4].tolist(), index, COSINE_BITS - 1)
    return Cat(magnitude ^ negative.replicate(COSINE_BITS - 1), negative)
