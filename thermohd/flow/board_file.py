"""Finding a board: a built-in one by its name, or a user's own in a TOML file."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import MISSING, asdict, fields
from pathlib import Path
from typing import Any

from thermohd.constraints import BOARDS, Board
from thermohd.constraints.families import FAMILIES
from thermohd.data.dataset import format_list
from thermohd.golden.errors import ThermoHDError, require_choice, require_range

#: A board, the name of a built-in board, or the path of a board file.
BoardOrName = Board | str | os.PathLike[str]

#: The fields, besides the pins, that depend on a board's wiring. `like` does not copy them.
_WIRING_FIELDS = ("programmer", "bootloader_bytes", "pll_pad")
_PIN = re.compile(r"~?[A-Za-z0-9]+")
#: The value of an option in `device`, such as a package or a part number.
_DEVICE_VALUE = r"\w[\w:/-]*"


def board_named(name: BoardOrName) -> Board:
    """Return the built-in board called `name`, or the board that a .toml file describes."""
    if isinstance(name, Board):
        return name
    path = Path(name)
    if path.suffix.lower() != ".toml":
        if name not in BOARDS:
            raise ThermoHDError(
                f"the board must be one of {', '.join(BOARDS)}, or a .toml file, not {name!r}"
            )
        return BOARDS[str(name)]
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return board_from_fields({"name": path.stem} | given)
    except (ThermoHDError, tomllib.TOMLDecodeError, UnicodeError) as error:
        raise ThermoHDError(f"{path}: {error}") from None


def board_from_fields(given: Mapping[str, Any]) -> Board:
    """Check the keys and values of a board file or a build record, and return the board.

    The keys are the fields of `Board`. One more, `like`, names a built-in board from which to copy
    the part and its resources. Pins are never copied.
    """
    values = dict(given)
    if (like := values.pop("like", None)) is not None:
        require_choice("like", like, list(BOARDS))
        inherited = {
            name: value
            for name, value in asdict(BOARDS[like]).items()
            if "_pin" not in name and name not in _WIRING_FIELDS
        }
        values = inherited | values
    types = {field.name: field.type for field in fields(Board)}
    if unknown := sorted(values.keys() - types.keys()):
        raise ThermoHDError(
            f"a board has no {format_list(unknown)}; docs/reference/boards.md lists the keys"
        )
    required = [field.name for field in fields(Board) if field.default is MISSING]
    if missing := [name for name in required if name not in values]:
        raise ThermoHDError(f"a board needs {format_list(missing)}")
    board = Board(**{name: _checked(name, types[name], value) for name, value in values.items()})
    _check_part(board)
    _check_pins(board)
    return board


def _checked(name: str, expected: Any, value: Any) -> Any:
    """Return `value` as the type that the field `name` expects. A pin may be given as a number."""
    if expected == tuple[str, ...]:
        if not isinstance(value, list | tuple):
            raise ThermoHDError(f"{name} must be a list, not {value!r}")
        return tuple(_checked(name, str, str(item)) for item in value)
    is_pin = "_pin" in name
    if is_pin:
        value = str(value)
    if type(value) is not expected or (expected is int and value < 0):
        description = {int: "a whole number", bool: "true or false", str: "text"}[expected]
        raise ThermoHDError(f"{name} must be {description}, not {value!r}")
    if is_pin and not _PIN.fullmatch(value):
        raise ThermoHDError(
            f"{name} has {value!r}, which is not a pin: use letters and digits, as in 35 or ~B11"
        )
    return value


def _check_part(board: Board) -> None:
    """Refuse a part, a clock or resources that the board's family cannot have."""
    # These import Amaranth, which a command that names a built-in board may not need.
    from thermohd.rtl.vendor import pll
    from thermohd.rtl.vendor.ram import SPRAM_BITS

    require_choice("family", board.family, FAMILIES)
    family = FAMILIES[board.family]
    require_choice("input_bits", board.input_bits, (8, 16, 32, 64, 128, 256))
    for name in ("luts", "oscillator_mhz", "baud", "sensor_baud"):
        require_range(name, getattr(board, name), 1, 10**8)
    if not pll.clocks(board):
        raise ThermoHDError(
            f"the {family.title} PLL makes no clock from an oscillator of "
            f"{board.oscillator_mhz} MHz: check oscillator_mhz"
        )
    allowed = re.compile(f"{family.device_options}|{_DEVICE_VALUE}")
    if refused := [word for word in board.device if not allowed.fullmatch(word)]:
        raise ThermoHDError(
            f"device takes only nextpnr's options for choosing the {family.title} part, and "
            f"cannot hold {format_list(refused)}"
        )
    if board.spram and not family.has_spram:
        raise ThermoHDError(f"{family.title} parts have no SPRAM: set spram to false")
    if board.spram and board.input_bits > SPRAM_BITS:
        raise ThermoHDError(
            f"SPRAM is {SPRAM_BITS} bits wide, so with spram, input_bits must be at most "
            f"{SPRAM_BITS}, not {board.input_bits}"
        )


def _check_pins(board: Board) -> None:
    """Refuse an incomplete set of flash pins, and any pin that has two uses."""
    if len(board.flash_pins) not in (0, 4):
        raise ThermoHDError(
            "flash_pins must be four pins: select, clock, command and data, in that order"
        )
    pins = [
        board.oscillator_pin,
        board.rx_pin,
        board.tx_pin,
        *board.sensor_pins,
        *board.result_pins,
        *board.led_pins,
        *board.flash_pins,
        *board.high_pins,
        *board.pull_up_pins,
    ]
    uses = Counter(pin.removeprefix("~") for pin in pins)
    if repeated := [pin for pin, count in uses.items() if count > 1]:
        raise ThermoHDError(f"pin {format_list(repeated)} is named twice")
