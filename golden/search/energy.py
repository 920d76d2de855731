"""The time and energy that a piece of work takes on this computer."""

import time
from pathlib import Path
from typing import Self

#: What a busy core is taken to draw where the processor's counters cannot be read.
WATTS = 10.0
_POWERCAP = Path("/sys/class/powercap")


class Meter:
    """Adds up `seconds` of wall time and `joules` over the `with` blocks that it is used in.

    Energy is that of the whole processor packages, by Linux's RAPL counters. Where those are not
    readable it is this process's CPU time x `watts`; `source` then starts with "estimate".
    """

    def __init__(self, watts: float = WATTS) -> None:
        self.seconds = self.joules = 0.0
        self._watts = watts
        try:
            self._wraps = {
                zone / "energy_uj": int((zone / "max_energy_range_uj").read_text())
                for zone in _POWERCAP.glob("intel-rapl:*")
                if (zone / "name").read_text().startswith("package")
            }
            self._counters()
        except OSError:
            self._wraps = {}
        self.source = "RAPL counters" if self._wraps else f"estimate: CPU time x {watts:g} W"

    def _counters(self) -> list[int]:
        return [int(path.read_text()) for path in self._wraps]

    def __enter__(self) -> Self:
        self._start = self._counters(), time.process_time(), time.perf_counter()
        return self

    def __exit__(self, *_: object) -> None:
        counters, cpu, wall = self._start
        self.seconds += time.perf_counter() - wall
        if self._wraps:
            readings = zip(self._counters(), counters, self._wraps.values(), strict=True)
            self.joules += sum((now - before) % wrap for now, before, wrap in readings) / 1e6
        else:
            self.joules += (time.process_time() - cpu) * self._watts
