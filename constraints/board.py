"""What ThermoHD needs to know about a board."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Board:
    """A part, its resources and its pins.

    `family` names the toolchain, `device` is nextpnr's arguments for the part, and `luts` counts
    logic cells on iCE40 and LUT4s on ECP5. `rx` and `tx` are as the FPGA sees them. The core takes
    at most `input_bits` a cycle.
    """

    name: str
    family: str
    device: tuple[str, ...]
    luts: int
    block_rams: int
    dsps: int
    input_bits: int
    oscillator_mhz: int
    oscillator_pin: str
    rx_pin: str
    tx_pin: str
    baud: int = 1_000_000

    def pin_constraints(self) -> tuple[str, str]:
        """nextpnr's name for the family's constraint format, and the file's text."""
        pins = {"oscillator": self.oscillator_pin, "rx": self.rx_pin, "tx": self.tx_pin}
        if self.family == "ice40":
            lines = [f"set_io {port} {pin}" for port, pin in pins.items()]
            return "pcf", "\n".join([*lines, f"set_frequency oscillator {self.oscillator_mhz}\n"])
        lines = [
            f'LOCATE COMP "{port}" SITE "{pin}";\nIOBUF PORT "{port}" IO_TYPE=LVCMOS33;'
            for port, pin in pins.items()
        ]
        return "lpf", "\n".join(
            [*lines, f'FREQUENCY PORT "oscillator" {self.oscillator_mhz} MHZ;\n']
        )
