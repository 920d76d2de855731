"""A sensor that sends its rows over SPI, in simulation."""

import numpy as np

from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.sensors.spi import MIN_CYCLES_PER_BIT

from .waveform import Waveform


def send_row(plan: Plan, row: bytes) -> Waveform:
    """Return the waveform of one row at the fastest SPI clock that the board allows.

    Each step is half a clock period. After the last bit, one step lowers the clock and another
    raises the select.
    """
    bits = np.unpackbits(np.frombuffer(row, np.uint8))
    levels = {
        "sensor_data": np.r_[bits.repeat(2), 0, 1],
        "sensor_clock": np.r_[np.tile([0, 1], len(bits)), 0, 0],
        "sensor_select": np.r_[np.zeros(2 * len(bits), int), 0, 1],
    }
    return Waveform(levels, np.full(2 * len(bits) + 2, MIN_CYCLES_PER_BIT // 2))
