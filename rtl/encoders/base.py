"""What the core and the planner ask of an encoder's circuit."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from amaranth import Shape, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.constraints.families import Family
from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.rtl.lib.pipeline import Pipeline, sample_stream
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.memory_image import MemoryImage, encoder_tables
from thermohd.rtl.vendor.ram_cost import RamCost


class EncoderCircuit(ABC):
    """An encoder in a design: its timing and cost, known without elaborating anything.

    A subclass narrows `encoder` to the golden class that it implements.
    """

    encoder: Any

    def __init__(self, design: Design) -> None:
        self.design, self.encoder = design, design.geometry.encoder

    @classmethod
    def widths(cls, encoder: Any, most_input_lanes: int) -> Iterator[tuple[int, int]]:
        """Yield the pairs of `input_lanes` and `steps` that the planner should try."""
        yield 1, 1

    @property
    def intake_cycles(self) -> int:
        """The fewest from one sample's start to the next's."""
        return self.design.input_beats

    @property
    def reads(self) -> int:
        """Cycles between beats on `o`."""
        return 1

    @property
    @abstractmethod
    def latency(self) -> int:
        """Cycles from a sample's first beat on `i` to its first on `o`."""

    def input_delay(self, beat_cycles: int) -> int:
        """The most that `latency` grows by if the beats on `i` come `beat_cycles` apart."""
        return (beat_cycles - 1) * (self.design.input_beats - 1)

    @property
    def shape(self) -> Shape:
        """Of a dimension on `o`."""
        return signed(self.encoder.value_bits)

    def activation(self) -> wiring.Component | None:
        """What turns `o`, `folding.lanes` dimensions a beat, into the encoder's values."""
        return None

    @property
    def activation_latency(self) -> int:
        return 0

    def rams(self) -> list[RamCost]:
        """Memories other than the loadable tables."""
        return []

    def logic(self, family: Family) -> dict[str, float]:
        """Rough LUTs of each kind."""
        return {}

    def dsps(self, family: Family) -> int:
        return 0

    @property
    def meets_top_clock(self) -> bool:
        """Whether every path is short enough for the family's top clock."""
        return False

    @abstractmethod
    def elaborate(self, ports: EncoderBlock) -> Any:
        """The module that drives `ports`."""


class EncoderBlock(wiring.Component):
    """Samples in, `design.encoder_lanes` dimensions a beat out.

    i, o: framed streams. Lanes past the last feature are ignored, those past D are unspecified.
        A frame of the wrong length gives one whole frame on `o`.
    pause: refuse input in the next cycle.
    key: the generator's key. Raise `restart` in the cycle in which it changes.
    Each of the encoder's own tables has a port of its name.
    """

    def __init__(self, circuit: EncoderCircuit, image: MemoryImage) -> None:
        self.image, self._circuit, design = image, circuit, circuit.design
        self.tables = encoder_tables(design)
        super().__init__(
            {
                "i": In(sample_stream(signed(INPUT_BITS), design.folding.input_lanes)),
                "o": Out(sample_stream(circuit.shape, design.encoder_lanes)),
                "pause": In(1),
                "key": In(32),
                "restart": In(1),
                **{name: In(table.port) for name, table in self.tables.items()},
            }
        )

    def read(self, pipe: Pipeline, name: str, row: Value) -> Value:
        """A row of the table `name`, one stage of `pipe` on."""
        words, port = self.image.words[name], getattr(self, name)
        return self.tables[name].read(pipe.m, name, words, port, row, pipe.advance)

    def elaborate(self, platform: object) -> Any:
        return self._circuit.elaborate(self)
