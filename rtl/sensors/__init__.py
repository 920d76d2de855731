"""A stand-alone board's input, from a sensor's pins to windows of scaled readings."""

from thermohd.golden.errors import require_choice
from thermohd.rtl.spec.design import Design

from .bus import SensorBus
from .spi import SpiBus
from .uart import UartBus

#: Every sensor bus, by the name that `--standalone` takes.
SENSOR_BUSES: dict[str, SensorBus] = {bus.name: bus for bus in (UartBus(), SpiBus())}


def sensor_bus(name: str) -> SensorBus:
    """Return the sensor bus called `name`, and refuse a name that is not registered."""
    require_choice("the sensor's bus", name, list(SENSOR_BUSES))
    return SENSOR_BUSES[name]


def bus_of(design: Design) -> SensorBus | None:
    """Return the sensor bus of a stand-alone design, or None if `design` has no sensor."""
    sensor = design.extras.sensor
    return sensor_bus(sensor.bus) if sensor else None
