"""Sipeed Tang Nano 9K and 20K: GW1NR-9C and GW2AR-18C."""

from thermohd.constraints.board import Board

_LEDS_9K = ("10", "11", "13", "14", "15", "16")

TANGNANO_9K = Board(
    name="tangnano9k",
    family="gowin",
    device=("--device", "GW1NR-LV9QN88PC6/I5", "--vopt", "family=GW1N-9C"),
    luts=8640,
    block_rams=26,
    input_bits=64,
    oscillator_mhz=27,
    oscillator_pin="52",
    rx_pin="18",
    tx_pin="17",
    sensor_pins=("25", "26", "27"),
    result_pins=("28", "29", "30", "33", "34", "40", "35", "41", "42", "51", "53"),
    led_pins=tuple(f"~{pin}" for pin in _LEDS_9K),
    low_voltage_pins=_LEDS_9K,
    programmer=("-b", "tangnano9k"),
)

TANGNANO_20K = Board(
    name="tangnano20k",
    family="gowin",
    device=("--device", "GW2AR-LV18QN88C8/I7", "--vopt", "family=GW2A-18C"),
    luts=20_736,
    block_rams=46,
    input_bits=128,
    oscillator_mhz=27,
    oscillator_pin="4",
    rx_pin="70",
    tx_pin="69",
    sensor_pins=("73", "74", "77"),
    result_pins=("27", "28", "29", "30", "31", "42", "41", "48", "49", "72", "71"),
    led_pins=("~15", "~16", "~17", "~18", "~19", "~20"),
    # openFPGALoader before 0.11 lacks this board's name, which only selects this cable anyway.
    programmer=("-c", "ft2232"),
)
