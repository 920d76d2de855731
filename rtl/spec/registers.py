"""The address map's single words, and the means to read them. See docs/architecture.md."""

import enum

from amaranth.lib import data

WORD_BITS = 32
ADDRESS_BITS = 24
#: Registers lie below 2 ** REGISTER_BITS, and tables above.
REGISTER_BITS = 8


class Register(enum.IntEnum):
    # The model. The last three take as many words as they need.
    KEY = 0x00
    MODEL = 0x01
    UNSURE_BELOW = 0x02
    THRESHOLDS = 0x20
    ENABLES = 0x40
    ALARMS = 0x60
    # The core's own, read-only.
    STATUS = 0x04
    UPDATES = 0x05
    # Those of what stands around the core.
    RESULTS = 0x08
    UNSURE = 0x09
    DAMAGED = 0x0A
    LESSONS = 0x0C
    LATEST = 0x0D
    DESIGN = 0x0E
    HOLD = 0x0F
    ROWS = 0x10
    LOST_ROWS = 0x11
    OVERRUNS = 0x12
    SATURATED = 0x13
    POINTER = 0x14
    DATA = 0x15
    DESCRIPTION = 0x80


STATUS = data.StructLayout({"loaded": 1, "idle": 1, "changed": 1})
RESULT = data.StructLayout({"label": 10, "margin": 21, "unsure": 1})
