"""The facts about each FPGA family: its resources, clocks, pin constraints and tools.

A family has one module here and one in `rtl.vendor`, and is registered under the same name in both.
"""

from .base import Family
from .ecp5 import ECP5
from .gowin import GOWIN
from .ice40 import ICE40

#: Each family, under the name that a board's `family` gives.
FAMILIES = {"ice40": ICE40, "ecp5": ECP5, "gowin": GOWIN}

__all__ = ["FAMILIES", "Family"]
