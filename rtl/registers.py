"""The address map's single words, and the means to read them. See docs/architecture.md."""

import enum
from collections.abc import Iterable, Mapping
from functools import reduce
from operator import or_

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data

from .pipeline import named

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


def tallies(m: Module, events: Mapping[Register, Value], width: int) -> dict[int, Value]:
    """For each counter, the cycles so far in which its event was high. It wraps."""
    counts: dict[int, Value] = {}
    for register, event in events.items():
        name = register.name.lower()
        counts[register] = count = Signal(width, name=name)
        with m.If(named(m, event, f"one_more_{name}", "sync")):
            m.d.sync += count.eq(count + 1)
    return counts


def picked(m: Module, choices: Iterable[tuple[Value, Value]]) -> tuple[Signal, int]:
    """Of (select, value) pairs, the value that is selected or else 0; and the cycles it takes."""
    terms, group, cycles = [Mux(select, value, 0) for select, value in choices], 2, 0
    while len(terms) > 1 or not cycles:
        groups = (terms[at : at + group] for at in range(0, len(terms), group))
        terms = [named(m, reduce(or_, part, Const(0, 1)), "picked", "sync") for part in groups]
        # Many terms lie far apart, and merging them in small groups keeps most wires short.
        group, cycles = 16 if len(terms) <= 16 else 4, cycles + 1
    return terms[0], cycles


def selects(m: Module, address: Value, registers: Iterable[int]) -> dict[int, Signal]:
    """For each register, whether `address` named it two cycles ago."""
    low = named(m, ~address[REGISTER_BITS:].any(), "in_registers", "sync")
    return {
        at: named(m, low & (address[:REGISTER_BITS] == at), f"at{at:02x}", "sync")
        for at in registers
    }
