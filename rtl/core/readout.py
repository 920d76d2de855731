"""The parts of a register file: event counters, an address decoder and a read multiplexer."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import batched
from operator import or_

from amaranth import Cat, Module, Mux, Signal, Value

from thermohd.rtl.lib.pipeline import register
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.register_types import Block
from thermohd.rtl.spec.registers import REGISTER_BITS, Register, word_name

#: The most pairs of words in one chain of a read multiplexer. Each pair adds a cycle to a read.
_CHAIN_PAIRS = 16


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
            m.d.sync += count.eq(count + register(m, event, f"{name}_event"))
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


def decode_address(
    m: Module, address: Value, words: Iterable[int], low_bits: int = 0
) -> dict[int, Signal]:
    """Return a select signal for each of the register addresses in `words`.

    It is high once `address` has been equal to that address for two cycles, apart from its
    `low_bits`. It has no reset.
    """
    in_registers = register(m, ~address[REGISTER_BITS:].any(), "in_registers")
    offset = address[low_bits:REGISTER_BITS]
    return {
        word: register(m, in_registers & (offset == word >> low_bits), f"select_{word_name(word)}")
        for word in words
    }


def words_differ(m: Module, word: Value, other: Value, name: str) -> Value:
    """Return whether two words differed in the cycle before. It has no reset."""
    pairs = ((word[low:][:8], other[low:][:8]) for low in range(0, len(word), 8))
    return register(m, Cat(ours != theirs for ours, theirs in pairs), name).any()


def read_multiplexer(
    m: Module, choices: Iterable[tuple[Value, Value]], enable: Value | None = None
) -> tuple[Signal, int]:
    """Add a pipelined multiplexer over (select, value) pairs, at half a LUT for each bit.

    Returns its output and its latency in cycles. At most one select may be high, and with none the
    output is 0. The selects must be steady from one cycle before that latency starts. All the bits
    of a value are taken in the same cycle, so a counter may run on meanwhile. If there is an
    `enable`, the output is 0 unless that was high in the cycle before. It has no reset.

    Values of equal width should be given in the order in which they lie on the chip.
    """
    widest_first = sorted(choices, key=lambda choice: -len(choice[1]))
    pairs = list(batched(widest_first, 2, strict=False))
    terms = [
        _chain(m, chain[::-1], f"read_chain{n}")
        for n, chain in enumerate(batched(pairs, _CHAIN_PAIRS, strict=False))
    ]
    cycles = min(len(pairs), _CHAIN_PAIRS)
    while len(terms) > 1:
        held = [register(m, term, f"read_merge{cycles}_{n}") for n, term in enumerate(terms)]
        terms = [reduce(or_, group) for group in batched(held, 4, strict=False)]
        cycles += 1
    word = terms[0] if enable is None else Mux(enable, terms[0], 0)
    return register(m, word, "read_word"), cycles


def select_byte(m: Module, word: Value, index: Value) -> Signal:
    """Return a byte of `word` once its `index` has been steady for two cycles. It has no reset."""
    odd, upper = index
    lower = _chain_stage(~upper, odd.replicate(8), word[:8], word[8:16])
    lower = register(m, lower, "lower_byte")
    return register(m, _chain_stage(upper, lower, word[16:24], word[24:]), "selected_byte")


def _chain(m: Module, pairs: Sequence[Sequence[tuple[Value, Value]]], name: str) -> Value:
    """Return the value selected among `pairs`, which get wider, with a register between each two.

    A stage whose pair is not selected passes its input on. Until the selected stage, every bit of
    that word says which of the pair's two values is wanted, and that stage replaces it by the
    value. So a four-input LUT takes in two bits, and has wires only to its neighbours.
    """
    word = Cat()
    for n, pair in enumerate(pairs):
        selects, (first, *second) = zip(*pair, strict=True)
        selected = register(m, Cat(selects).any(), f"{name}_select{n}")
        earlier = register(m, word, f"{name}_stage{n - 1}") if n else word
        if new_bits := len(first) - len(earlier):
            seconds = Cat(select for later in pairs[n:] for select, _ in later[1:])
            wants_second = register(m, seconds.any(), f"{name}_wants_second{n}")
            earlier = Cat(earlier, wants_second.replicate(new_bits))
        word = _chain_stage(selected, earlier, first, Cat(second))
    return word


def _chain_stage(selected: Value, earlier: Value, first: Value, second: Value) -> Value:
    """Return `earlier`, or if `selected`, the bits of `first` or `second` that it asks for."""
    chosen = selected.replicate(len(first))
    return chosen & (~earlier & first | earlier & second) | ~chosen & earlier
