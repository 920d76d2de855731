"""The circuit of a front end with an encoder behind it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from amaranth import Module, Shape
from amaranth.lib import wiring

from thermohd.constraints.families import Family
from thermohd.golden.encoders.composite import Composite
from thermohd.rtl.frontends import FRONT_END_CIRCUITS
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.vendor.ram_cost import RamCost

from .base import EncoderBlock, EncoderCircuit


class CompositeCircuit(EncoderCircuit):
    """`Composite` in hardware. The front end gives the inner encoder one feature a cycle."""

    encoder: Composite

    def __init__(self, design: Design, inner_circuit: type[EncoderCircuit]) -> None:
        super().__init__(design)
        front_end, inner = self.encoder.front_end, self.encoder.inner
        self._front_end = FRONT_END_CIRCUITS[front_end.kind](front_end, design.folding)
        geometry = replace(design.geometry, encoder=inner)
        self._inner = inner_circuit(Design(geometry, replace(design.folding, input_lanes=1)))

    @property
    def intake_cycles(self) -> int:
        return self._front_end.intake_cycles

    @property
    def latency(self) -> int:
        return self._front_end.latency + self._inner.latency

    def input_delay(self, beat_cycles: int) -> int:
        return self._front_end.input_delay(beat_cycles)

    @property
    def reads(self) -> int:
        return self._inner.reads

    @property
    def shape(self) -> Shape:
        return self._inner.shape

    def activation(self, image: MemoryImage) -> wiring.Component | None:
        return self._inner.activation(image)

    @property
    def activation_latency(self) -> int:
        return self._inner.activation_latency

    def rams(self) -> list[RamCost]:
        return [*self._inner.rams(), *self._front_end.rams()]

    def logic(self, family: Family) -> dict[str, float]:
        total: Any = Counter(self._inner.logic(family))
        total.update(self._front_end.logic(family))
        return dict(total)

    def dsps(self, family: Family) -> int:
        return self._inner.dsps(family)

    def elaborate(self, ports: EncoderBlock) -> Module:
        m = Module()
        m.submodules.inner = inner = EncoderBlock(self._inner, ports.image)
        wiring.connect(m, inner.o, wiring.flipped(ports.o))
        for name in inner.tables:
            wiring.connect(m, wiring.flipped(getattr(ports, name)), getattr(inner, name))
        m.d.comb += [inner.key.eq(ports.key), inner.restart.eq(ports.restart)]
        self._front_end.elaborate(m, i=ports.i, o=inner.i, pause=ports.pause, read=ports.read)
        return m


def composite_widths(
    encoder: Composite, inner_circuit: type[EncoderCircuit], most_input_lanes: int
) -> Iterator[tuple[int, int]]:
    """Yield each input width of the front end with each number of steps of the inner encoder."""
    front_end = FRONT_END_CIRCUITS[encoder.front_end.kind]
    for _, steps in inner_circuit.widths(encoder.inner, 1):
        for input_lanes in front_end.input_widths(encoder.front_end, most_input_lanes):
            yield input_lanes, steps
