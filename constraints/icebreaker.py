"""1BitSquared iCEBreaker: iCE40UP5K-SG48."""

from .board import Board

ICEBREAKER = Board(
    name="icebreaker",
    family="ice40",
    device=("--up5k", "--package", "sg48"),
    luts=5280,
    block_rams=30,
    dsps=8,
    input_bits=32,
    oscillator_mhz=12,
    oscillator_pin="35",
    rx_pin="6",
    tx_pin="9",
)
