"""The built-in boards against their published pinouts, and the checks on a user's board file."""

from dataclasses import asdict

import pytest
from amaranth_boards.icebreaker import ICEBreakerPlatform
from amaranth_boards.tang_nano_9k import TangNano9kPlatform
from amaranth_boards.ulx3s import ULX3S_25F_Platform, ULX3S_85F_Platform

from thermohd import ThermoHDError
from thermohd.constraints import BOARDS
from thermohd.flow.board_file import board_from_fields, board_named

PLATFORMS = {
    "icebreaker": ICEBreakerPlatform,
    "ulx3s-25f": ULX3S_25F_Platform,
    "ulx3s-85f": ULX3S_85F_Platform,
    "tangnano9k": TangNano9kPlatform,
}


@pytest.mark.parametrize("name", PLATFORMS)
def test_pins_agree_with_amaranth_boards(name):
    board, platform = BOARDS[name], PLATFORMS[name]()
    uart = {signal.name: signal.ios[0].names for signal in platform.lookup("uart").ios}
    assert (uart["rx"], uart["tx"]) == ([board.rx_pin], [board.tx_pin])
    assert platform.lookup(platform.default_clk).ios[0].names == [board.oscillator_pin]
    assert platform.default_clk_frequency == board.oscillator_mhz * 1e6
    leds = (resource.ios[0] for (kind, _), resource in platform.resources.items() if kind == "led")
    theirs = tuple("~" * led.invert + led.names[0] for led in leds)
    assert board.led_pins[: len(theirs)] == theirs
    headers = {
        pin for connector in platform.connectors.values() for pin in connector.mapping.values()
    }
    assert not headers or {*board.sensor_pins, *board.result_pins} <= headers


def test_flash_pins_agree_with_amaranth_boards():
    flash = {s.name: s.ios[0].names[0] for s in ICEBreakerPlatform().lookup("spi_flash_1x").ios}
    assert BOARDS["icebreaker"].flash_pins == tuple(map(flash.get, ("cs", "clk", "copi", "cipo")))


@pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
def test_the_built_in_boards_pass_the_checks_on_a_board_file(board):
    assert board_from_fields(asdict(board)) == board


BOARD_FILE = """
like = "icebreaker"
oscillator_mhz = 48
oscillator_pin = 20
rx_pin = "4"
tx_pin = "3"
"""


def test_like_copies_a_boards_part_but_none_of_its_pins(tmp_path):
    (tmp_path / "mine.toml").write_text(BOARD_FILE, encoding="utf-8-sig")
    board = board_named(tmp_path / "mine.toml")
    assert (board.name, board.luts, board.oscillator_pin) == ("mine", 5280, "20")
    assert board.led_pins == board.flash_pins == board.programmer == () and not board.pll_pad


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOARD_FILE + "lut = 5", "has no 'lut'"),
        (BOARD_FILE.replace('tx_pin = "3"', ""), "needs 'tx_pin'"),
        (BOARD_FILE + 'led_pins = ["~4"]', "'4' is named twice"),
        (BOARD_FILE + 'led_pins = ["1\\nset_io x 2"]', "is not a pin"),
        (BOARD_FILE + "baud = 1e6", "must be a whole number"),
        (BOARD_FILE + 'device = ["--pre-pack", "x.py"]', "cannot hold '--pre-pack'"),
        (BOARD_FILE + 'device = ["--25k"]', "iCE40 part, and cannot hold '--25k'"),
        (BOARD_FILE + 'family = "nexus"', "family must be one of ice40, ecp5, gowin"),
        (BOARD_FILE + "input_bits = 128", "input_bits must be at most 64, not 128"),
        (
            BOARD_FILE.replace("icebreaker", "ulx3s-25f") + "spram = true",
            "ECP5 parts have no SPRAM",
        ),
        (BOARD_FILE + 'flash_pins = ["16"]', "flash_pins must be four pins"),
        (BOARD_FILE.replace("48", "1"), "makes no clock"),
        (BOARD_FILE + "[", r"mine\.toml: "),
    ],
)
def test_a_bad_board_file_is_refused(text, message, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(ThermoHDError, match=message):
        board_named(tmp_path / "mine.toml")
