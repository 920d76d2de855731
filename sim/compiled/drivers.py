"""The simulation drivers, which play the host's or the sensor's part at a virtual board's pins."""

from collections.abc import Callable
from dataclasses import dataclass

from thermohd.rtl.planner.plan import Plan

from . import spi_driver, uart_driver
from .waveform import Waveform

#: Returns the waveform with which a sensor sends one row, from the row's bytes on the wire.
type SensorDriver = Callable[[Plan, bytes], Waveform]


@dataclass(frozen=True)
class LinkDriver:
    """The host's end of a link in simulation.

    Attributes
    ----------
    send : callable
        Takes the plan, some bytes and the virtual port's `baudrate`. Returns the waveform with
        which a host sends those bytes.
    listener : callable
        Takes the plan. Returns the C++ source of ``struct Listener``, which decodes the link's
        output pins in every cycle. uart_listener.h shows its one method.
    """

    send: Callable[[Plan, bytes, float], Waveform]
    listener: Callable[[Plan], str]


#: The driver of each link in `HOST_LINKS`, by the same name.
LINK_DRIVERS: dict[str, LinkDriver] = {
    "uart": LinkDriver(uart_driver.send_request, uart_driver.listener),
}
#: The driver of each bus in `SENSOR_BUSES`, by the same name.
SENSOR_DRIVERS: dict[str, SensorDriver] = {
    "uart": uart_driver.send_row,
    "spi": spi_driver.send_row,
}
