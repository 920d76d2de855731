"""The board's top level, and which pin each of its ports is on."""

from amaranth import ClockDomain, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.errors import ThermoHDError
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.vendor.pll import pll
from thermohd.rtl.vendor.reset import PowerOnReset

from .io import BoardIO
from .system import SHOWN, System

_SENSOR = ("sensor_data", "sensor_clock", "sensor_select")
_FLASH = ("flash_select", "flash_clock", "flash_command", "flash_data")


def is_pulled_up(port: str) -> bool:
    """Every input but the oscillator has a pull-up."""
    return port in ("rx", *_SENSOR, _FLASH[-1]) or port.startswith("pull_up")


def pins_of(plan: Plan) -> dict[str, str]:
    board, design = plan.board, plan.design
    found = {"oscillator": board.oscillator_pin, "rx": board.rx_pin, "tx": board.tx_pin}
    found |= {f"high{n}": pin for n, pin in enumerate(board.high_pins)}
    found |= {f"pull_up{n}": pin for n, pin in enumerate(board.pull_up_pins)}
    if design.boots:
        found |= dict(zip(_FLASH, board.flash_pins, strict=True))
    if sensor := design.extras.sensor:
        inputs, shown = _SENSOR if sensor.bus == "spi" else _SENSOR[:1], _shown(plan)
        if len(board.sensor_pins) < len(inputs) or len(board.result_pins) < len(shown):
            raise ThermoHDError(
                f"this design needs {len(inputs)} sensor_pins and {len(shown)} result_pins, and "
                f"{board.name} has fewer: name more in a board file"
            )
        found |= dict(zip(inputs, board.sensor_pins, strict=False))
        found |= dict(zip(shown, board.result_pins, strict=False))
        found |= {f"led_{name}": pin for name, pin in zip(shown[1:], board.led_pins, strict=False)}
    return found


def _shown(plan: Plan) -> list[str]:
    """The names of the bits of `SHOWN` that the design has."""
    label_bits = (plan.design.geometry.classes - 1).bit_length()
    return [*list(SHOWN.members)[:-1], *(f"class{n}" for n in range(label_bits))]


class Top(wiring.Component):
    """The lines and the system on the PLL's clock, held by the power-on reset."""

    def __init__(self, plan: Plan, image: MemoryImage) -> None:
        self._plan, self._image, self._pins = plan, image, pins_of(plan)
        self._inputs = {"oscillator", *filter(is_pulled_up, self._pins)}
        super().__init__({name: In(1) if name in self._inputs else Out(1) for name in self._pins})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain()
        board, clock_mhz = self._plan.board, self._plan.clock_mhz
        m.submodules.reset = reset = PowerOnReset(board.family, clock_mhz)
        m.submodules.pll = pll(board, clock_mhz, self.oscillator, sync.clk, reset.locked)
        m.d.comb += sync.rst.eq(reset.hold)
        m.submodules.lines = lines = BoardIO(self._plan)
        m.submodules.system = system = System(self._plan, self._image)
        wiring.connect(m, lines.wires, system.wires)

        wires = {"rx": lines.rx, "tx": lines.tx}
        wires |= dict(zip(_SENSOR, lines.sensor, strict=True))
        wires |= dict(zip(_FLASH, [*lines.flash, lines.flash_data], strict=True))
        wires |= dict(zip(_shown(self._plan), system.shown.as_value(), strict=False))
        for name, pin in self._pins.items():
            port, wire = getattr(self, name), wires.get(name.removeprefix("led_"), 1)
            if name not in self._inputs:
                m.d.comb += port.eq(wire ^ pin.startswith("~"))
            elif name in wires:
                m.d.comb += wire.eq(port ^ pin.startswith("~"))
        return m
