"""Radiona ULX3S: LFE5U-25F or LFE5U-85F, BG381, speed grade 6."""

from dataclasses import replace

from thermohd.constraints.board import Board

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
    # The sensor is on GP0 to GP2. The results are on GP3 to GP9, then GN3 to GN9.
    sensor_pins=("B11", "A10", "A9"),
    result_pins=(
        *("B9", "A7", "C8", "C6", "A6", "A4", "A2"),
        *("C10", "A8", "B8", "C7", "B6", "A5", "B1"),
    ),
    led_pins=("B2", "C2", "C1", "D2", "D1", "E2", "E1", "H3"),
    # The ESP32's GPIO0 must not be left low. It is L2 up to board 3.1.4, and F1 from 3.1.6. The
    # other pin is then the ESP32's enable or its GPIO22, so both are pulled up and not driven.
    pull_up_pins=("L2", "F1"),
    programmer=("-b", "ulx3s"),
    bootloader_bytes=0x20_0000,
)

ULX3S_85F = replace(
    ULX3S_25F, name="ulx3s-85f", device=("--85k", *_PACKAGE), luts=83_640, block_rams=208, dsps=156
)
