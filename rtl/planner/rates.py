"""How fast a design works from pin to pin. A stand-alone one is much slower than its core."""

from collections.abc import Sequence

from thermohd.golden.errors import ThermoHDError, require_positive
from thermohd.golden.inputs.scaling import SENSOR_BITS
from thermohd.rtl.encoders import circuit_of
from thermohd.rtl.sensors.spi import SPI_DIVISOR
from thermohd.rtl.sensors.windows import VALUE_CYCLES, ring
from thermohd.rtl.spec.protocol import CRC_BYTES

from .plan import Plan

#: The cycles that a window spends in the registers between the ring, the packer and the core.
_HANDOVER_CYCLES = 6


def samples_per_second(plan: Plan) -> float:
    """The core's rate; or for a stand-alone design, the most windows that it classifies."""
    if (sensor := plan.design.extras.sensor) and (rows := rows_per_second(plan)):
        return rows / sensor.stride
    return plan.samples_per_second


def rows_per_second(plan: Plan) -> float | None:
    """The most sensor rows that a stand-alone design takes with no overrun; None for other designs.

    The sensor's wire has to carry them, with no byte escaped. Each window has to be finished before
    the next is due, and to leave the ring before new rows overwrite it.
    """
    design, sensor = plan.design, plan.design.extras.sensor
    if not sensor:
        return None
    circuit, beat_cycles = circuit_of(design), VALUE_CYCLES * design.folding.input_lanes
    waiting = beat_cycles + circuit.input_delay(beat_cycles) + _HANDOVER_CYCLES
    spare_rows = ring(design).depth // sensor.channels - sensor.window
    row_bytes = SENSOR_BITS // 8 * sensor.channels + (sensor.bus == "uart") * (CRC_BYTES + 2)
    wire_cycles = _wire_cycles(plan, row_bytes)
    cycles_a_row = max(
        wire_cycles,
        (waiting + plan.latency_cycles) / sensor.stride,
        (waiting + circuit.intake_cycles + wire_cycles) / (spare_rows + 1),
    )
    return plan.clock_mhz * 1e6 / cycles_a_row


def require_row_rate(plan: Plan, rows: Sequence[bytes], rate: float) -> None:
    """Refuse a `rate` at which the sensor's wire cannot carry these rows, as they go on it."""
    require_positive("the row rate", rate)
    most = plan.clock_mhz * 1e6 / _wire_cycles(plan, sum(map(len, rows)) / len(rows))
    if rate > most:
        sensor, board = plan.design.extras.sensor, plan.board
        assert sensor
        if sensor.bus == "uart":
            wire = f"a UART at {board.sensor_baud:,} baud"
            remedy = "use --standalone spi, or a board file with a higher sensor_baud"
        else:
            wire = f"SPI at {plan.clock_mhz / SPI_DIVISOR:g} MHz"
            remedy = "send fewer channels"
        raise ThermoHDError(
            f"{wire} carries at most {int(most):,} of these rows a second, not {rate:,.10g}: "
            f"lower --row-rate, or {remedy}"
        )


def _wire_cycles(plan: Plan, row_bytes: float) -> float:
    """A UART adds a start and a stop bit to each byte, and SPI one idle period to each row."""
    sensor = plan.design.extras.sensor
    assert sensor
    if sensor.bus == "uart":
        return 10 * row_bytes * plan.clock_mhz * 1e6 / plan.board.sensor_baud
    return (8 * row_bytes + 1) * SPI_DIVISOR
