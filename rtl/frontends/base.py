"""What every front end's circuit provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from amaranth import Module, Value
from amaranth.lib import stream

from thermohd.constraints.families import Family
from thermohd.rtl.lib.pipeline import Pipeline
from thermohd.rtl.spec.design import Folding
from thermohd.rtl.vendor.ram_cost import RamCost

#: Reads a row of the named table, and returns its value one stage of the pipeline later.
type TableReader = Callable[[Pipeline, str, Value], Value]


class FrontEndCircuit(ABC):
    """A front end's hardware, with its timing and cost, which are known without elaborating it.

    A subclass narrows the type of `front_end` to the golden class that it implements.
    """

    front_end: Any

    def __init__(self, front_end: Any, folding: Folding) -> None:
        self.front_end, self.folding = front_end, folding

    @classmethod
    @abstractmethod
    def input_widths(cls, front_end: Any, most: int) -> list[int]:
        """Return the numbers of values in an input beat that the planner tries, up to `most`."""

    @property
    @abstractmethod
    def intake_cycles(self) -> int:
        """The fewest cycles from the start of one sample to the start of the next."""

    @property
    @abstractmethod
    def latency(self) -> int:
        """The cycles from a sample's first input beat to its first output feature."""

    @abstractmethod
    def input_delay(self, beat_cycles: int) -> int:
        """Return the most that `latency` grows by if the input beats come `beat_cycles` apart."""

    @abstractmethod
    def rams(self) -> list[RamCost]:
        """Return its memories, apart from the loadable tables."""

    @abstractmethod
    def logic(self, family: Family) -> dict[str, float]:
        """Return a rough count of its LUTs, for each kind of logic."""

    @abstractmethod
    def elaborate(
        self,
        m: Module,
        *,
        i: stream.Interface,
        o: stream.Interface,
        pause: Value,
        read: TableReader,
    ) -> None:
        """Add the logic to `m` that takes samples from `i` and gives one feature a beat on `o`.

        While `pause` is high, `i` must refuse input in the next cycle. Once `o` is ready at the
        start of a sample, it stays ready until the end of that sample.
        """
