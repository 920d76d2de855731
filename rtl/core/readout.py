"""The parts of a register file: event counters, an address decoder and a read multiplexer."""

from collections.abc import Iterable, Mapping
from functools import reduce
from operator import or_

from amaranth import Const, Module, Mux, Signal, Value

from thermohd.rtl.lib.pipeline import register
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.register_types import Block
from thermohd.rtl.spec.registers import REGISTER_BITS, Register, word_name


def event_counters(
    m: Module, design: Design, block: Block, events: Mapping[Register, Value]
) -> dict[int, Value]:
    """Add a counter for each of `events`, and return the counts by address.

    The register table gives each counter's width, and a counter that `block` does not have in
    `design` is left out. A count rises two cycles after each cycle in which its event is high. It
    wraps around, and reset clears it.
    """
    counts: dict[int, Value] = {}
    for counter, event in events.items():
        if counter.exists(design, block):
            name = word_name(counter)
            counts[counter] = count = Signal(counter.bits(design, block), name=f"{name}_count")
            with m.If(register(m, event, f"{name}_event")):
                m.d.sync += count.eq(count + 1)
    return counts


def check_implemented(design: Design, block: Block, addresses: Iterable[int]) -> None:
    """Raise an error unless `block` implements exactly the registers that the table gives it.

    `addresses` are those that its RTL decodes. Without this check, a register that is only in the
    table would be in the driver and the datasheet, and always read 0.
    """
    implemented = set(addresses)
    for candidate in Register:
        if (candidate in implemented) != candidate.exists(design, block):
            having, lacking = ("RTL", "table") if candidate in implemented else ("table", "RTL")
            raise ValueError(
                f"the {block.value} block has the register {candidate.name} in the {having}, "
                f"but not in the {lacking}"
            )


def decode_address(m: Module, address: Value, words: Iterable[int]) -> dict[int, Signal]:
    """Return a select signal for each of the register addresses in `words`.

    It is high once `address` has been equal to that address for two cycles. It has no reset.
    """
    in_registers = register(m, ~address[REGISTER_BITS:].any(), "in_registers")
    return {
        word: register(
            m, in_registers & (address[:REGISTER_BITS] == word), f"select_{word_name(word)}"
        )
        for word in words
    }


def read_multiplexer(m: Module, choices: Iterable[tuple[Value, Value]]) -> tuple[Signal, int]:
    """Add a pipelined AND-OR multiplexer over (select, value) pairs.

    Returns its output and its latency in cycles. At most one select may be high, and with none the
    output is 0. It has no reset.
    """
    terms = [Mux(select, value, 0) for select, value in choices]
    group_size, cycles = 2, 0
    while len(terms) > 1 or not cycles:
        groups = (terms[start : start + group_size] for start in range(0, len(terms), group_size))
        terms = [
            register(m, reduce(or_, group, Const(0, 1)), f"read_mux_level{cycles}_group{n}")
            for n, group in enumerate(groups)
        ]
        # Many terms lie far apart, and merging them in small groups keeps most wires short.
        group_size = 16 if len(terms) <= 16 else 4
        cycles += 1
    return terms[0], cycles
