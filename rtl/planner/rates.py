"""The throughput of a design at its pins. A stand-alone design is much slower than its core."""

from collections.abc import Sequence

from thermohd.golden.errors import ThermoHDError, require_positive
from thermohd.golden.inputs.scaling import SENSOR_BITS
from thermohd.rtl.encoders import circuit_of
from thermohd.rtl.sensors import bus_of, sensor_bus
from thermohd.rtl.sensors.windows import VALUE_CYCLES, ring_buffer

from .plan import Plan

#: The cycles that a window spends in the registers between the ring buffer and the core.
_HANDOVER_CYCLES = 6


def samples_per_second(plan: Plan) -> float:
    """Return the core's throughput, or for a stand-alone design the most windows a second."""
    if (sensor := plan.design.extras.sensor) and (rows := rows_per_second(plan)):
        return rows / sensor.stride
    return plan.samples_per_second


def rows_per_second(plan: Plan) -> float | None:
    """Return the highest row rate with no overrun, or None if the design has no sensor.

    There are three limits. The sensor bus must carry the rows, here with no byte escaped. Each
    window must be classified before the next is due. And it must leave the ring buffer before new
    rows overwrite it.
    """
    design, sensor = plan.design, plan.design.extras.sensor
    if not sensor:
        return None
    bus, circuit = sensor_bus(sensor.bus), circuit_of(design)
    wire_bytes = bus.wire_bytes(SENSOR_BITS // 8 * sensor.channels)
    wire_cycles = bus.cycles_per_row(wire_bytes, plan.board, plan.clock_mhz)
    beat_cycles = VALUE_CYCLES * design.beat_features
    feeding_cycles = beat_cycles + circuit.input_delay(beat_cycles) + _HANDOVER_CYCLES
    spare_rows = ring_buffer(design).depth // sensor.channels - sensor.window
    cycles_per_row = max(
        wire_cycles,
        (feeding_cycles + plan.latency_cycles) / sensor.stride,
        (feeding_cycles + circuit.intake_cycles + wire_cycles) / (spare_rows + 1),
    )
    return plan.clock_mhz * 1e6 / cycles_per_row


def require_row_rate(plan: Plan, rows: Sequence[bytes], rate: float) -> None:
    """Refuse a `rate` at which the sensor bus cannot carry `rows`, given as bytes on the wire."""
    require_positive("the row rate", rate)
    bus = bus_of(plan.design)
    assert bus
    mean_bytes = sum(map(len, rows)) / len(rows)
    max_rate = plan.clock_mhz * 1e6 / bus.cycles_per_row(mean_bytes, plan.board, plan.clock_mhz)
    if rate > max_rate:
        raise ThermoHDError(
            f"{bus.describe(plan.board, plan.clock_mhz)} carries at most {int(max_rate):,} of "
            f"these rows a second, not {rate:,.10g}: lower --row-rate, or {bus.too_slow_advice}"
        )
