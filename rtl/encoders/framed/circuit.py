"""The front end for frames and patches, and the Hadamard encoder behind it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from amaranth import Const, Module, Shape, Signal
from amaranth.lib import wiring

from thermohd.constraints.families import Family
from thermohd.golden.encoders.framed import ROW, Framed
from thermohd.rtl.encoders.base import EncoderBlock, EncoderCircuit
from thermohd.rtl.encoders.hadamard import HadamardCircuit
from thermohd.rtl.lib.pipeline import Pipeline, counter
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.vendor.ram_cost import RamCost

from . import logarithm
from .energies import Energies
from .strips import Strips

#: From fetching an energy to offering its feature.
_TAIL = 2 + logarithm.LOG_STAGES + logarithm.RESCALE_STAGES


class FramedCircuit(EncoderCircuit):
    """`Framed` in hardware. It holds a few rows of a sample, and never the whole.

    Summing and reading the sums out take turns, and neither stalls: the read-out starts only when
    the inner encoder has room for all of it.
    """

    encoder: Framed

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        geometry, folding = replace(design.geometry, encoder=self.encoder.inner), design.folding
        self._inner = HadamardCircuit(Design(geometry, replace(folding, input_lanes=1)))
        self._strips = Strips(self.encoder, folding.input_lanes)
        style = "distributed" if folding.bank_style == "distributed" else "block"
        self._energies = Energies(self.encoder, folding.input_lanes, style)

    @classmethod
    def widths(cls, encoder: Any, most_input_lanes: int) -> Iterator[tuple[int, int]]:
        for _, steps in HadamardCircuit.widths(encoder.inner, 1):
            yield from ((n, steps) for n in (1, 2, 4, ROW) if n <= most_input_lanes)

    @property
    def _front_cycles(self) -> int:
        """From the cycle before a sample's first read to its first feature."""
        return self._strips.cycles + Strips.STAGES + self._energies.latency + 1 + _TAIL

    @property
    def intake_cycles(self) -> int:
        return self._front_cycles + self.encoder.energies

    @property
    def latency(self) -> int:
        return self._strips.filling + self._front_cycles + self._inner.latency

    def input_delay(self, beat_cycles: int) -> int:
        """Strips are played as their rows arrive, so the first or the last sets the delay."""
        strips, framed = self._strips, self.encoder
        first = (beat_cycles - 1) * (framed.height * strips.row_beats - 1)
        each = beat_cycles * framed.stride * strips.row_beats - strips.cycles // framed.strips
        return first + (framed.strips - 1) * max(each, 0)

    @property
    def reads(self) -> int:
        return self._inner.reads

    @property
    def shape(self) -> Shape:
        return self._inner.shape

    def activation(self) -> wiring.Component | None:
        return self._inner.activation()

    @property
    def activation_latency(self) -> int:
        return self._inner.activation_latency

    def rams(self) -> list[RamCost]:
        return [*self._inner.rams(), self._strips.ram, self._energies.ram]

    def logic(self, family: Family) -> dict[str, float]:
        framed, lanes = self.encoder, self.design.folding.input_lanes
        serial = (framed.frame // lanes).bit_length() - 1
        adders = 30 * (framed.blocks > 1) + 15 * (lanes.bit_length() - 1) + 50 * serial
        return self._inner.logic(family) | {
            "front": 900 + lanes * (adders + 3 * framed.energy_bits + 30),
            "delays": 14 * (framed.frame - lanes),
        }

    def elaborate(self, ports: EncoderBlock) -> Module:
        m, framed, lanes = Module(), self.encoder, self.design.folding.input_lanes
        m.submodules.inner = inner = EncoderBlock(
            self._inner, MemoryImage.blank(self._inner.design)
        )
        wiring.connect(m, inner.o, wiring.flipped(ports.o))
        m.d.comb += [inner.key.eq(ports.key), inner.restart.eq(ports.restart)]

        summed, sending, lane_bits = Signal(), Signal(), lanes.bit_length() - 1
        number, final = counter(m, framed.energies, sending, name="energy")
        reopen = inner.i.valid & inner.i.payload.last
        frames = self._strips.play(m, ports.i, pause=ports.pause, reopen=reopen)
        done, row = self._energies.sum(*frames, number[lane_bits:], sending)
        m.d.sync += [
            summed.eq(done | summed & ~inner.i.ready),
            sending.eq(summed & inner.i.ready | sending & ~final),
        ]

        pipe = Pipeline(m, Const(1), sending, last=final, number=number)
        pipe.stage(name="fetched")
        lane = pipe.tags["number"][:lane_bits]
        (energy,) = pipe.stage([row.word_select(lane, framed.energy_bits)], "energy")
        # The table is read two stages ahead, and registered, because a block RAM is slow.
        ahead = Pipeline(m, Const(1), Const(1), number=pipe.tags.pop("number"))
        for _ in range(logarithm.LOG_STAGES - 2):
            ahead.stage(name="wait")
        (scales,) = ahead.stage([ports.read(ahead, "scales", ahead.tags["number"])], "scales")
        feature = logarithm.rescaled(pipe, logarithm.logarithm(pipe, energy), scales)
        pipe.emit(inner.i, [feature])
        return m
