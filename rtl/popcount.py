"""A pipelined compressor tree that counts ones."""

from functools import cache

from amaranth import Cat, Const, Module, Signal, Value


@cache
def tree(bits: int) -> tuple[tuple[int, ...], ...]:
    """The height of each weight's column after each level of full adders, down to two rows."""
    levels, heights = [], [bits]
    while max(heights) > 2:
        carries = [0, *(height // 3 for height in heights)]
        heights = [h // 3 + h % 3 + c for h, c in zip([*heights, 0], carries, strict=True)]
        levels.append(tuple(heights))
    return tuple(levels)


def registered(level: int) -> bool:
    """Whether registers follow a level. The first stage is short: it shares a cycle with XOR."""
    return level % 3 == 1


def latency(bits: int) -> int:
    return 1 + sum(map(registered, range(len(tree(bits)))))


def popcount(m: Module, value: Value, name: str) -> Signal:
    """The number of ones in `value`, `latency(len(value))` cycles later.

    Bit n of each third of `value` meet in the same first adder. Given the three planes of 3-bit
    thermometer words, that adder and its XORs collapse into two LUTs.
    """
    columns = [value]
    for level in range(len(tree(len(value)))):
        parts: list[list[Value]] = [[] for _ in range(len(columns) + 1)]
        for weight, column in enumerate(columns):
            n = len(column) // 3
            if n:
                a, b, c = column[:n], column[n : 2 * n], column[2 * n : 3 * n]
                parts[weight].append(a ^ b ^ c)
                parts[weight + 1].append(a & b | (a ^ b) & c)
            parts[weight].append(column[3 * n :])
        columns = []
        for weight, joined in enumerate(filter(len, map(Cat, parts))):
            columns.append(Signal(len(joined), name=f"{name}_{level}_{weight}", reset_less=True))
            m.d["sync" if registered(level) else "comb"] += columns[-1].eq(joined)

    count = Signal(range(len(value) + 1), name=name, reset_less=True)
    upper, lower = (Cat(c[row] if row < len(c) else Const(0, 1) for c in columns) for row in (0, 1))
    m.d.sync += count.eq(upper + lower)
    return count
