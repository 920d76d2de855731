"""The board's top level, and which pin each of its ports is on."""

from amaranth import ClockDomain, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.errors import ThermoHDError
from thermohd.rtl.link import HOST_LINKS, link_of
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.sensors import SENSOR_BUSES, bus_of
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.vendor.pll import pll
from thermohd.rtl.vendor.reset import PowerOnReset

from .io import FLASH_PORTS, BoardIO
from .system import RESULT_PINS, System

#: The prefixes of the ports for a board's `high_pins`, `pull_up_pins` and `led_pins`.
_HIGH, _PULL_UP, _LED = "high", "pull_up", "led_"


def is_pulled_up(port: str) -> bool:
    """Return whether a port of `Top` needs a pull-up, as every input but the oscillator does."""
    interfaces = [*HOST_LINKS.values(), *SENSOR_BUSES.values()]
    groups = [FLASH_PORTS, *(interface.ports for interface in interfaces)]
    is_input = any(port in ports and ports[port].flow is In for ports in groups)
    return is_input or port.startswith(_PULL_UP)


def pins_of(plan: Plan) -> dict[str, str]:
    """Return the board's pin for each port of `Top`. The name of an active-low pin starts with ~.

    A board that has too few pins for a stand-alone design is refused.
    """
    board, design = plan.board, plan.design
    pins = {"oscillator": board.oscillator_pin} | link_of(design).pins(board)
    pins |= {f"{_HIGH}{n}": pin for n, pin in enumerate(board.high_pins)}
    pins |= {f"{_PULL_UP}{n}": pin for n, pin in enumerate(board.pull_up_pins)}
    if design.boots:
        pins |= dict(zip(FLASH_PORTS, board.flash_pins, strict=True))
    if bus := bus_of(design):
        sensor_pins, results = bus.pins(board), _result_ports(plan)
        if len(sensor_pins) < len(bus.ports) or len(board.result_pins) < len(results):
            raise ThermoHDError(
                f"this design needs {len(bus.ports)} sensor_pins and {len(results)} result_pins, "
                f"and {board.name} has fewer: name more in a board file"
            )
        pins |= sensor_pins
        pins |= dict(zip(results, board.result_pins, strict=False))
        # The LEDs repeat every result pin but the first, which only toggles.
        leds = [_LED + name for name in results[1:]]
        pins |= dict(zip(leds, board.led_pins, strict=False))
    return pins


def _result_ports(plan: Plan) -> list[str]:
    """Return a port's name for each bit of `RESULT_PINS` that the design uses, lowest first."""
    *flags, _label = RESULT_PINS.members
    label_bits = (plan.design.geometry.classes - 1).bit_length()
    return [*flags, *(f"class{n}" for n in range(label_bits))]


class Top(wiring.Component):
    """The whole FPGA design: the PLL, the power-on reset, `BoardIO` and `System`.

    It makes its own `sync` domain, which runs at the plan's clock and is reset by `PowerOnReset`
    alone. It adds no register between a pin and `BoardIO` or `System`, and inverts the pins that
    the board marks as active low.

    Parameters
    ----------
    plan : Plan
        The design, the board and the clock.
    image : MemoryImage
        The model that the bitstream starts with.

    Members
    -------
    oscillator : In(1)
        The board's oscillator.
    the other ports that `pins_of` lists : In(1) or Out(1)
        These are the pins of `BoardIO`, a stand-alone board's result pins and LEDs, the outputs
        ``high<n>`` that are tied high, and the unused inputs ``pull_up<n>``.
    """

    def __init__(self, plan: Plan, image: MemoryImage) -> None:
        self._plan = plan
        self._image = image
        self._pins = pins_of(plan)
        self._io = BoardIO(plan)
        io_ports = self._io.signature.members

        def port(name: str) -> wiring.Member:
            if name in io_ports:
                return In(1) if io_ports[name].flow is In else Out(1)
            return In(1) if name == "oscillator" or name.startswith(_PULL_UP) else Out(1)

        super().__init__({name: port(name) for name in self._pins})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain()
        board, clock_mhz = self._plan.board, self._plan.clock_mhz
        m.submodules.reset = reset = PowerOnReset(board.family, clock_mhz)
        m.submodules.pll = pll(board, clock_mhz, self.oscillator, sync.clk, reset.locked)
        m.d.comb += sync.rst.eq(reset.hold)
        m.submodules.io = io = self._io
        m.submodules.system = system = System(self._plan, self._image)
        wiring.connect(m, io.wires, system.wires)

        inside = {name: getattr(io, name) for name in io.signature.members}
        for name, bit in zip(_result_ports(self._plan), system.shown.as_value(), strict=False):
            inside[name] = inside[_LED + name] = bit
        inside |= {name: 1 for name in self._pins if name.startswith(_HIGH)}
        for name, pin in self._pins.items():
            port, active_low = getattr(self, name), pin.startswith("~")
            if self.signature.members[name].flow is Out:
                m.d.comb += port.eq(inside[name] ^ active_low)
            elif name in inside:
                m.d.comb += inside[name].eq(port ^ active_low)
        return m
