"""The far end of a UART in simulation, for both the host link and the sensor bus."""

from pathlib import Path

import numpy as np

from thermohd.rtl.link.uart import cycles_per_bit
from thermohd.rtl.planner.plan import Plan

from .waveform import Waveform


def send_request(plan: Plan, data: bytes, baud: float) -> Waveform:
    """Return the waveform with which a host sends `data` at `baud`."""
    return _waveform("rx", data, plan.clock_mhz, baud)


def send_row(plan: Plan, row: bytes) -> Waveform:
    """Return the waveform with which a sensor sends a framed row."""
    return _waveform("sensor_data", row, plan.clock_mhz, plan.board.sensor_baud)


def listener(plan: Plan) -> str:
    """Return the C++ source of the host's receiver, set to the board's baud rate."""
    divisor = cycles_per_bit(plan.clock_mhz, plan.board.baud)
    source = Path(__file__).with_name("uart_listener.h").read_text()
    return f"#define CYCLES_PER_BIT {divisor}\n{source}"


def _waveform(port: str, data: bytes, clock_mhz: int, baud: float) -> Waveform:
    """Send 8N1 at the exact `baud`, which the board's whole-number divisor only approximates."""
    data_bits = np.unpackbits(np.frombuffer(data, np.uint8)[:, None], axis=1, bitorder="little")
    start_and_stop = (0, 1)
    bits = np.pad(data_bits, ((0, 0), (1, 1)), constant_values=((0, 0), start_and_stop)).ravel()
    edges = np.rint(np.arange(len(bits) + 1) * (clock_mhz * 1e6 / baud))
    return Waveform({port: bits}, np.diff(edges).astype(np.int64))
