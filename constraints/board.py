"""What ThermoHD needs to know about a board."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from .families import FAMILIES


@dataclass(frozen=True, kw_only=True)
class Board:
    """An FPGA board: its part, the part's resources, and its pins.

    The fields are also the keys of a user's board file. docs/reference/boards.md describes each
    one. A pin whose name starts with ~ is active low.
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

    def pin_constraints(self, pins: Mapping[str, str], pulled_up: Collection[str]) -> str:
        """Return the text of the constraint file, in the format of the board's family.

        `pins` maps each top-level port to its pin. The ports in `pulled_up` get a pull-up.
        """
        syntax = FAMILIES[self.family].pin_format
        lines = []
        for port, name in pins.items():
            pin = name.removeprefix("~")
            lines.append(
                syntax.pin.format(
                    port=port,
                    pin=pin,
                    io_standard="LVCMOS18" if pin in self.low_voltage_pins else "LVCMOS33",
                    pull_up=syntax.pull_up if port in pulled_up else "",
                )
            )
        if syntax.clock:
            lines.append(syntax.clock.format(mhz=self.oscillator_mhz))
        return "".join(f"{line}\n" for line in lines)
