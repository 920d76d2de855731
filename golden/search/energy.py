"""Measuring the time and the energy that a piece of work takes on this computer."""

import time
from pathlib import Path
from typing import Self

#: The power that a busy core is assumed to draw if the processor's energy counters are unreadable.
WATTS = 10.0
_POWERCAP = Path("/sys/class/powercap")


class Meter:
    """A context manager that adds up the time and the energy of the blocks that it is used for.

    The energy comes from Linux's RAPL counters, which cover whole processor packages, and so
    include the work of other programs. If the counters cannot be read, the energy is estimated as
    this process's CPU time multiplied by `watts`.

    Parameters
    ----------
    watts : float, default 10
        The power that one busy core draws. Only the estimate uses it.

    Attributes
    ----------
    seconds : float
        The wall-clock time of all the blocks so far.
    joules : float
        The energy of all the blocks so far.
    source : str
        Where the energy figure comes from: "RAPL counters", or a text that starts with "estimate".

    Examples
    --------
    >>> import time
    >>> from thermohd import Meter
    >>> meter = Meter(watts=15)
    >>> for _ in range(2):
    ...     with meter:
    ...         time.sleep(0.02)
    >>> meter.seconds > 0.03, meter.joules >= 0
    (True, True)
    """

    def __init__(self, watts: float = WATTS) -> None:
        self.seconds = self.joules = 0.0
        self._watts = watts
        try:
            #: For each package's counter file, the count of microjoules at which it wraps around.
            self._ranges = {
                zone / "energy_uj": int((zone / "max_energy_range_uj").read_text())
                for zone in _POWERCAP.glob("intel-rapl:*")
                if (zone / "name").read_text().startswith("package")
            }
            self._read_counters()
        except OSError:
            self._ranges = {}
        self.source = "RAPL counters" if self._ranges else f"estimate: CPU time x {watts:g} W"

    def _read_counters(self) -> list[int]:
        return [int(path.read_text()) for path in self._ranges]

    def __enter__(self) -> Self:
        self._start = self._read_counters(), time.process_time(), time.perf_counter()
        return self

    def __exit__(self, *_: object) -> None:
        counters, cpu_start, wall_start = self._start
        self.seconds += time.perf_counter() - wall_start
        if self._ranges:
            readings = zip(self._read_counters(), counters, self._ranges.values(), strict=True)
            self.joules += sum((now - before) % wrap for now, before, wrap in readings) / 1e6
        else:
            self.joules += (time.process_time() - cpu_start) * self._watts
