"""Finding a board: one of ours by its name, or a user's own in a TOML file."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import MISSING, asdict, fields
from pathlib import Path
from typing import Any

from thermohd.constraints import BOARDS, FORMATS, Board
from thermohd.data.dataset import listing
from thermohd.golden.errors import ThermoHDError, require_choice, require_range

BoardOrName = Board | str | os.PathLike[str]

_NOT_OF_THE_PART = ("programmer", "bootloader_bytes", "pll_pad")
_PIN = re.compile(r"~?[A-Za-z0-9]+")
#: What nextpnr may be told of a part.
_DEVICE = re.compile(
    r"--(device|vopt|package|speed|(up|u|lp|hx|um-|um5g-)?\d+k|lp384)|family=[\w-]+|\w[\w:/-]*"
)


def board_named(name: BoardOrName) -> Board:
    if isinstance(name, Board):
        return name
    if (path := Path(name)).suffix.lower() != ".toml":
        if name not in BOARDS:
            raise ThermoHDError(
                f"the board must be one of {', '.join(BOARDS)}, or a .toml file, not {name!r}"
            )
        return BOARDS[str(name)]
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return board_of({"name": path.stem} | given)
    except (ThermoHDError, tomllib.TOMLDecodeError, UnicodeError) as error:
        raise ThermoHDError(f"{path}: {error}") from None


def board_of(given: Mapping[str, Any]) -> Board:
    """From the fields of `Board`. With `like`, the part is that board's; no pin ever is."""
    from thermohd.rtl.vendor import pll

    values = dict(given)
    if (like := values.pop("like", None)) is not None:
        require_choice("like", like, list(BOARDS))
        part = asdict(BOARDS[like]).items()
        values = {k: v for k, v in part if "_pin" not in k and k not in _NOT_OF_THE_PART} | values
    kinds = {field.name: field.type for field in fields(Board)}
    if unknown := sorted(values.keys() - kinds.keys()):
        raise ThermoHDError(f"a board has no {listing(unknown)}; see docs/boards.md")
    if lacking := [f.name for f in fields(Board) if f.default is MISSING and f.name not in values]:
        raise ThermoHDError(f"a board needs {listing(lacking)}")
    board = Board(**{name: _value(name, kinds[name], value) for name, value in values.items()})

    require_choice("family", board.family, FORMATS)
    require_choice("input_bits", board.input_bits, (8, 16, 32, 64, 128, 256))
    for name in ("luts", "oscillator_mhz", "baud", "sensor_baud"):
        require_range(name, getattr(board, name), 1, 10**8)
    if not pll.clocks(board):
        raise ThermoHDError(f"the PLL makes no clock from {board.oscillator_mhz} MHz")
    if odd := [word for word in board.device if not _DEVICE.fullmatch(word)]:
        raise ThermoHDError(f"device names the part to nextpnr, and cannot hold {listing(odd)}")
    if board.spram and (board.family != "ice40" or board.input_bits > 64):
        raise ThermoHDError("only an iCE40 UltraPlus has spram, and that is 64 bits wide")
    if len(board.flash_pins) not in (0, 4):
        raise ThermoHDError("flash_pins are select, clock, command and data, in that order")
    groups = (board.sensor_pins, board.result_pins, board.led_pins, board.flash_pins)
    used = [board.oscillator_pin, board.rx_pin, board.tx_pin, *sum(groups, ())]
    used += [*board.high_pins, *board.pull_up_pins]
    if twice := [pin for pin, n in Counter(p.removeprefix("~") for p in used).items() if n > 1]:
        raise ThermoHDError(f"pin {listing(twice)} is named twice")
    return board


def _value(name: str, kind: Any, value: Any) -> Any:
    if kind == tuple[str, ...]:
        if not isinstance(value, list | tuple):
            raise ThermoHDError(f"{name} must be a list, not {value!r}")
        return tuple(_value(name, str, str(item)) for item in value)
    value = str(value) if "_pin" in name else value
    if type(value) is not kind or (kind is int and value < 0):
        wanted = {int: "a whole number", bool: "true or false", str: "text"}[kind]
        raise ThermoHDError(f"{name} must be {wanted}, not {value!r}")
    if "_pin" in name and not _PIN.fullmatch(value):
        raise ThermoHDError(f"{name} has {value!r}, which is no pin")
    return value
