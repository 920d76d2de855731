import pytest
from amaranth_boards.icebreaker import ICEBreakerPlatform
from amaranth_boards.ulx3s import ULX3S_25F_Platform, ULX3S_85F_Platform

from thermohd.constraints import BOARDS

PLATFORMS = {
    "icebreaker": ICEBreakerPlatform,
    "ulx3s-25f": ULX3S_25F_Platform,
    "ulx3s-85f": ULX3S_85F_Platform,
}


@pytest.mark.parametrize("name", BOARDS)
def test_pins_agree_with_amaranth_boards(name):
    board, platform = BOARDS[name], PLATFORMS[name]()
    uart = {signal.name: signal.ios[0].names for signal in platform.lookup("uart").ios}
    assert (uart["rx"], uart["tx"]) == ([board.rx_pin], [board.tx_pin])
    assert platform.lookup(platform.default_clk).ios[0].names == [board.oscillator_pin]
    assert platform.default_clk_frequency == board.oscillator_mhz * 1e6
