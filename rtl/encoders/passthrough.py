"""The core with no encoder: hypervectors stream straight into the quantiser."""

from collections.abc import Iterator
from typing import Any

from amaranth import Module

from thermohd.golden.errors import ThermoHDError
from thermohd.rtl.lib.reframer import reframed

from .base import EncoderBlock, EncoderCircuit


class HypervectorCircuit(EncoderCircuit):
    """`Hypervectors` in hardware."""

    latency = 1

    @classmethod
    def widths(cls, encoder: Any, most_input_lanes: int) -> Iterator[tuple[int, int]]:
        return ((1 << n, 1 << n) for n in range(most_input_lanes.bit_length()))

    def elaborate(self, ports: EncoderBlock) -> Module:
        m, design = Module(), self.design
        if design.folding.input_lanes != design.encoder_lanes:
            raise ThermoHDError("with no encoder, a folding's steps must equal its input lanes")
        ready, beats = ports.o.ready, design.input_beats
        pipe, values = reframed(m, ports.i, pause=ports.pause, ready=ready, beats=beats)
        pipe.emit(ports.o, values)
        return m
