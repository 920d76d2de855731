"""A pipelined compressor tree that counts ones for every class at once.

The tree is bit-sliced: a *plane* holds one bit of each class, so a full adder is a few operations
however many classes there are. That keeps both the Verilog and the compiled simulator small. Each
adder takes planes from neighbouring lanes, which keeps its wires short.
"""

from collections.abc import Sequence
from functools import cache
from operator import itemgetter

from amaranth import Cat, Const, Module, Signal, Value

from .pipeline import register, wire


@cache
def tree(planes: int) -> tuple[tuple[int, ...], ...]:
    """The height of each weight's column after each level of full adders, down to two rows."""
    levels, heights = [], [planes]
    while max(heights) > 2:
        carries = [0, *(height // 3 for height in heights)]
        heights = [h // 3 + h % 3 + c for h, c in zip([*heights, 0], carries, strict=True)]
        levels.append(tuple(filter(None, heights)))
    return tuple(levels)


def registered(level: int) -> bool:
    """Whether registers follow a level. The first stage is short: it shares a cycle with XOR."""
    return level % 3 == 1


def latency(planes: int) -> int:
    return 1 + sum(map(registered, range(len(tree(planes)))))


def popcounts(m: Module, planes: Sequence[Value]) -> list[Signal]:
    """For each class, the ones among its bits of `planes`, `latency` cycles later.

    Every three planes meet in one first adder. For 3-bit thermometer words those are one
    dimension's bits, and the adder and its XORs collapse into two LUTs.
    """
    # A column has the planes of one weight, each with its place among the inputs.
    columns = [[(n, wire(m, plane, f"plane{n}")) for n, plane in enumerate(planes)]]
    for level, heights in enumerate(tree(len(planes))):
        made: list[list[tuple[int, Value]]] = [[] for _ in heights]
        for weight, column in enumerate(columns):
            whole = len(column) // 3 * 3
            for (_, a), (place, b), (_, c) in (column[n : n + 3] for n in range(0, whole, 3)):
                made[weight].append((place, a ^ b ^ c))
                made[weight + 1].append((place, a & b | (a ^ b) & c))
            made[weight] += column[whole:]
        hold = register if registered(level) else wire
        columns = [
            [
                (place, hold(m, plane, f"level{level}_weight{weight}_{n}"))
                for n, (place, plane) in enumerate(sorted(column, key=itemgetter(0)))
            ]
            for weight, column in enumerate(made)
        ]

    counts = []
    for n in range(len(planes[0])):
        upper, lower = (
            Cat(column[row][1][n] if column[row:] else Const(0, 1) for column in columns)
            for row in (0, 1)
        )
        counts.append(register(m, (upper + lower)[: len(planes).bit_length()], f"count{n}"))
    return counts
