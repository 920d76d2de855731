"""1BitSquared iCEBreaker: iCE40UP5K-SG48."""

from thermohd.constraints.board import Board

ICEBREAKER = Board(
    name="icebreaker",
    family="ice40",
    device=("--up5k", "--package", "sg48"),
    luts=5280,
    block_rams=30,
    dsps=8,
    spram=True,
    oscillator_mhz=12,
    oscillator_pin="35",
    pll_pad=True,
    rx_pin="6",
    tx_pin="9",
    # The sensor and result pins fill PMOD 1A first, and then PMOD 1B.
    sensor_pins=("4", "2", "47"),
    result_pins=("3", "48", "46", "44", "43", "38", "34", "31", "42", "36", "32", "28"),
    # The board's red and green LEDs come first, then the five on its break-off part.
    led_pins=("~11", "~37", "26", "27", "25", "23", "21"),
    flash_pins=("16", "15", "14", "17"),
    programmer=("-b", "ice40_generic"),
)
