"""What every encoder's circuit provides to the core and to the planner."""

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
from thermohd.rtl.spec.encoder_tables import activation_tables, encoder_tables
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.table_ram import read_table
from thermohd.rtl.vendor.ram_cost import RamCost


class EncoderCircuit(ABC):
    """An encoder's hardware, with its timing and cost, which are known without elaborating it.

    A subclass narrows the type of `encoder` to the golden class that it implements. Most derive
    from `BufferedCircuit`, which stores the sample and does the sequencing. The timing figures must
    be exact, and the tests compare them with simulation.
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
        """The fewest cycles from the start of one sample on `i` to the start of the next."""
        return self.design.input_beats

    @property
    def reads(self) -> int:
        """The number of cycles from one beat on `o` to the next."""
        return 1

    @property
    @abstractmethod
    def latency(self) -> int:
        """The cycles from a sample's first beat on `i` to its first beat on `o`."""

    def input_delay(self, beat_cycles: int) -> int:
        """Return the most that `latency` grows by if the input beats come `beat_cycles` apart."""
        return (beat_cycles - 1) * (self.design.input_beats - 1)

    @property
    def shape(self) -> Shape:
        """The shape of one dimension on `o`."""
        return signed(self.encoder.value_bits)

    def activation(self, image: MemoryImage) -> wiring.Component | None:
        """Return the block that turns the beats of `o` into the encoder's values, if one is needed.

        It stands after the splitter, and so is only `folding.lanes` dimensions wide. It has a
        port for each of the `activation_tables`, whose initial contents are in `image`.
        """
        return None

    @property
    def activation_latency(self) -> int:
        """The number of cycles that the `activation` block adds."""
        return 0

    def rams(self) -> list[RamCost]:
        """Return its memories, apart from the loadable tables."""
        return []

    def logic(self, family: Family) -> dict[str, float]:
        """Return a rough count of its LUTs, for each kind of logic."""
        return {}

    def dsps(self, family: Family) -> int:
        """Return the number of DSP blocks that it takes."""
        return 0

    @property
    def meets_top_clock(self) -> bool:
        """Whether every path is short enough for the family's top clock."""
        return False

    @abstractmethod
    def elaborate(self, ports: EncoderBlock) -> Any:
        """Return the module that drives `ports`."""


class EncoderBlock(wiring.Component):
    """The component around an encoder's circuit: samples go in, and hypervectors come out.

    A sample's first beat of dimensions leaves `circuit.latency` cycles after its first beat came
    in, and the others follow `circuit.reads` cycles apart. Reset drops the samples under way, and
    keeps the tables.

    Parameters
    ----------
    circuit
        The encoder's circuit.
    image
        The model, which gives the tables their initial contents.

    Members
    -------
    i : In(stream)
        Samples. Lanes past the last feature are ignored. A sample of the wrong length still gives
        one whole hypervector.
    o : Out(stream)
        Hypervectors, `design.encoder_lanes` dimensions a beat. Lanes past D are unspecified.
    pause : In(1)
        Makes `i` refuse input in the next cycle.
    key : In(32)
        The key of the generator.
    restart : In(1)
        Must be high in the cycle in which `key` changes.
    (a table's name) : In(Table.port)
        The bus's access to each of the encoder's loadable tables, apart from the activation's.
    """

    def __init__(self, circuit: EncoderCircuit, image: MemoryImage) -> None:
        self.image, self._circuit, design = image, circuit, circuit.design
        later = activation_tables(design)
        self.tables = {name: t for name, t in encoder_tables(design).items() if name not in later}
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
        """Read a `row` of the table `name`, and return its value one stage of `pipe` later."""
        words, port = self.image.words[name], getattr(self, name)
        return read_table(pipe.m, self.tables[name], name, words, port, row, pipe.advance)

    def elaborate(self, platform: object) -> Any:
        return self._circuit.elaborate(self)
