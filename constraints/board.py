"""What ThermoHD needs to know about a board."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

#: For each family, nextpnr's name for its constraint format.
FORMATS = {"ice40": "pcf", "ecp5": "lpf", "gowin": "cst"}


@dataclass(frozen=True, kw_only=True)
class Board:
    """A part, its resources and its pins. docs/boards.md describes every field.

    A pin whose name starts with ~ is active low.
    """

    name: str
    family: str
    device: tuple[str, ...]
    luts: int
    block_rams: int
    dsps: int = 0
    spram: bool = False
    input_bits: int = 32
    oscillator_mhz: int
    oscillator_pin: str
    pll_pad: bool = False
    rx_pin: str
    tx_pin: str
    baud: int = 1_000_000
    sensor_baud: int = 2_000_000
    sensor_pins: tuple[str, ...] = ()
    result_pins: tuple[str, ...] = ()
    led_pins: tuple[str, ...] = ()
    flash_pins: tuple[str, ...] = ()
    high_pins: tuple[str, ...] = ()
    pull_up_pins: tuple[str, ...] = ()
    low_voltage_pins: tuple[str, ...] = ()
    programmer: tuple[str, ...] = ()
    bootloader_bytes: int = 0

    @property
    def gowin_family(self) -> str:
        """The die, as `device` names it for nextpnr."""
        return next((a for a in self.device if a.startswith("family=")), "").partition("=")[2]

    def pin_constraints(self, pins: Mapping[str, str], pulled_up: Collection[str]) -> str:
        """The text of the file that puts each port on its pin."""
        lines = []
        for port, name in pins.items():
            pin, up = name.removeprefix("~"), port in pulled_up
            standard = "LVCMOS18" if pin in self.low_voltage_pins else "LVCMOS33"
            lines += {
                "ice40": [f"set_io {'-pullup yes ' * up}{port} {pin}"],
                "ecp5": [
                    f'LOCATE COMP "{port}" SITE "{pin}";',
                    f'IOBUF PORT "{port}" IO_TYPE={standard}{" PULLMODE=UP" * up};',
                ],
                "gowin": [
                    f'IO_LOC "{port}" {pin};',
                    f'IO_PORT "{port}" IO_TYPE={standard}{" PULL_MODE=UP" * up};',
                ],
            }[self.family]
        clock = {
            "ice40": f"set_frequency oscillator {self.oscillator_mhz}\n",
            "ecp5": f'FREQUENCY PORT "oscillator" {self.oscillator_mhz} MHZ;\n',
        }
        return "\n".join([*lines, clock.get(self.family, "")])
