"""A pipelined compressor tree that counts ones for every class at once.

The tree is bit-sliced: a *plane* holds one bit of each class, and a column is several planes of
equal weight side by side. A level of the tree is then a few wide operations however many classes
there are, which keeps both the Verilog and the compiled simulator small.
"""

from functools import cache

from amaranth import Cat, Const, Module, Signal, Value

from .pipeline import named


@cache
def tree(planes: int) -> tuple[tuple[int, ...], ...]:
    """The height of each weight's column after each level of full adders, down to two rows."""
    levels, heights = [], [planes]
    while max(heights) > 2:
        carries = [0, *(height // 3 for height in heights)]
        heights = [h // 3 + h % 3 + c for h, c in zip([*heights, 0], carries, strict=True)]
        levels.append(tuple(heights))
    return tuple(levels)


def registered(level: int) -> bool:
    """Whether registers follow a level. The first stage is short: it shares a cycle with XOR."""
    return level % 3 == 1


def latency(planes: int) -> int:
    return 1 + sum(map(registered, range(len(tree(planes)))))


def popcounts(m: Module, value: Value, classes: int) -> list[Signal]:
    """For each class, the ones among its bits of `value`, `latency` cycles later.

    Plane n of each third of `value` meet in the same first adder. For 3-bit thermometer words
    those are one dimension's bits, and the adder and its XORs collapse into two LUTs.
    """
    planes = len(value) // classes
    columns = [named(m, value, "differing")]
    for level in range(len(tree(planes))):
        parts: list[list[Value]] = [[] for _ in range(len(columns) + 1)]
        for weight, column in enumerate(columns):
            n = len(column) // classes // 3 * classes
            if n:
                a, b, c = column[:n], column[n : 2 * n], column[2 * n : 3 * n]
                parts[weight].append(a ^ b ^ c)
                parts[weight + 1].append(a & b | (a ^ b) & c)
            parts[weight].append(column[3 * n :])
        domain = "sync" if registered(level) else "comb"
        columns = [
            named(m, joined, f"level{level}_weight{weight}", domain)
            for weight, joined in enumerate(filter(len, map(Cat, parts)))
        ]

    counts = []
    for n in range(classes):
        upper, lower = (
            Cat(column[at] if at < len(column) else Const(0, 1) for column in columns)
            for at in (n, classes + n)
        )
        counts.append(named(m, (upper + lower)[: planes.bit_length()], f"count{n}", "sync"))
    return counts
