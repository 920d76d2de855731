"""Radiona ULX3S: LFE5U-25F or LFE5U-85F, BG381, speed grade 6."""

from dataclasses import replace

from .board import Board

_PACKAGE = ("--package", "CABGA381", "--speed", "6")

ULX3S_25F = Board(
    name="ulx3s-25f",
    family="ecp5",
    device=("--25k", *_PACKAGE),
    luts=24_288,
    block_rams=56,
    dsps=28,
    input_bits=256,
    oscillator_mhz=25,
    oscillator_pin="G2",
    rx_pin="M1",
    tx_pin="L4",
)

ULX3S_85F = replace(
    ULX3S_25F, name="ulx3s-85f", device=("--85k", *_PACKAGE), luts=83_640, block_rams=208, dsps=156
)
