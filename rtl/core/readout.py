"""Event counters, and the pipelined multiplexer through which registers are read."""

from collections.abc import Iterable, Mapping
from functools import reduce
from operator import or_

from amaranth import Const, Module, Mux, Signal, Value

from thermohd.rtl.lib.pipeline import register
from thermohd.rtl.spec.registers import REGISTER_BITS, Register


def tallies(m: Module, events: Mapping[Register, Value], width: int) -> dict[int, Value]:
    """For each counter, the cycles so far in which its event was high. It wraps."""
    counts: dict[int, Value] = {}
    for counted, event in events.items():
        name = counted.name.lower()
        counts[counted] = count = Signal(width, name=name)
        with m.If(register(m, event, f"one_more_{name}")):
            m.d.sync += count.eq(count + 1)
    return counts


def picked(m: Module, choices: Iterable[tuple[Value, Value]]) -> tuple[Signal, int]:
    """Of (select, value) pairs, the value that is selected or else 0; and the cycles it takes."""
    terms, group, cycles = [Mux(select, value, 0) for select, value in choices], 2, 0
    while len(terms) > 1 or not cycles:
        groups = (terms[at : at + group] for at in range(0, len(terms), group))
        terms = [register(m, reduce(or_, part, Const(0, 1)), "picked") for part in groups]
        # Many terms lie far apart, and merging them in small groups keeps most wires short.
        group, cycles = 16 if len(terms) <= 16 else 4, cycles + 1
    return terms[0], cycles


def selects(m: Module, address: Value, registers: Iterable[int]) -> dict[int, Signal]:
    """For each register, whether `address` named it two cycles ago."""
    low = register(m, ~address[REGISTER_BITS:].any(), "in_registers")
    return {
        at: register(m, low & (address[:REGISTER_BITS] == at), f"at{at:02x}") for at in registers
    }
