"""What the planner and the top level need to know about a host link or a sensor bus."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from amaranth.lib import wiring

from thermohd.constraints import Board


class Interface(ABC):
    """A way in which data crosses the FPGA's pins. It is either a `HostLink` or a `SensorBus`.

    Attributes
    ----------
    name : str
        The name under which the interface is registered.
    ports : mapping of str to `wiring.Member`
        The top-level ports, one for each pin: ``In(1)`` or ``Out(1)``, with the pin's idle level
        as `init`. Every input pin gets a pull-up.
    luts : int
        Roughly how many LUTs `component` takes, for the cost model.
    """

    name: ClassVar[str]
    ports: ClassVar[Mapping[str, wiring.Member]]
    luts: ClassVar[int]

    @abstractmethod
    def pins(self, board: Board) -> dict[str, str]:
        """Return the pin of `board` that each of `ports` is on."""

    @abstractmethod
    def component(self, board: Board, clock_mhz: int) -> wiring.Component:
        """Return the circuit. Its members are `ports`, and the streams that its kind requires."""

    def ports_with(self, flow: wiring.Flow) -> list[str]:
        """Return the names of the input ports if `flow` is `In`, or of the outputs if `Out`."""
        return [name for name, member in self.ports.items() if member.flow is flow]


class HostLink(Interface):
    """Carries the protocol's bytes between a host and the board, in both directions.

    Besides `ports`, its component has these members:

    o : Out(stream.Signature(8, always_ready=True))
        The bytes from the host. They must be at least 16 cycles apart, as `PacketReceiver` needs.
    i : In(stream.Signature(8))
        The bytes for the host.
    """

    @abstractmethod
    def bytes_per_second(self, board: Board) -> float:
        """Return the rate at which a host sends bytes to `board`."""

    @abstractmethod
    def cycles_per_byte(self, board: Board, clock_mhz: int) -> int:
        """Return how many of the board's clock cycles one byte takes on the link."""
