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

#: The planes of one binary weight, each with the position of the input that it lies nearest to.
_Column = list[tuple[int, Value]]


@cache
def _column_heights(planes: int) -> tuple[tuple[int, ...], ...]:
    """Return, for each level of full adders, the number of planes of each weight after it.

    Levels are added until no weight has more than two planes.
    """
    levels = []
    heights = [planes]
    while max(heights) > 2:
        carries = [0, *(height // 3 for height in heights)]
        heights = [
            height // 3 + height % 3 + carried
            for height, carried in zip([*heights, 0], carries, strict=True)
        ]
        levels.append(tuple(height for height in heights if height))
    return tuple(levels)


def _is_registered(level: int) -> bool:
    """Return whether registers follow a level of adders.

    A stage has three levels. The first has only two, because the caller's XORs share its cycle.
    """
    return level % 3 == 1


def latency(planes: int) -> int:
    """Return the cycles that `popcounts` takes for that many planes."""
    return 1 + sum(_is_registered(level) for level in range(len(_column_heights(planes))))


def popcounts(m: Module, planes: Sequence[Value]) -> list[Signal]:
    """Return, for each class, the number of ones among its bits of `planes`.

    The counts follow `latency(len(planes))` cycles later. The tree never stalls and has no reset.

    Each three consecutive planes meet in one adder of the first level. For 3-bit thermometer words
    those are the bits of one dimension, and the adder and its XORs collapse into two LUTs.
    """
    columns = [[(n, wire(m, plane, f"plane{n}")) for n, plane in enumerate(planes)]]
    for level, heights in enumerate(_column_heights(len(planes))):
        named = register if _is_registered(level) else wire
        columns = [
            [
                (position, named(m, plane, f"level{level}_weight{weight}_{n}"))
                for n, (position, plane) in enumerate(sorted(column, key=itemgetter(0)))
            ]
            for weight, column in enumerate(_full_adders(columns, len(heights)))
        ]

    # Each weight has at most two planes left, so one ordinary adder finishes each class's count.
    counts = []
    for n in range(len(planes[0])):
        first, second = (
            Cat(column[row][1][n] if row < len(column) else Const(0, 1) for column in columns)
            for row in (0, 1)
        )
        counts.append(register(m, (first + second)[: len(planes).bit_length()], f"count{n}"))
    return counts


def _full_adders(columns: list[_Column], weights: int) -> list[_Column]:
    """Turn each three planes of a column into a sum in that column and a carry in the next."""
    outputs: list[_Column] = [[] for _ in range(weights)]
    for weight, column in enumerate(columns):
        added = len(column) // 3 * 3
        for first in range(0, added, 3):
            (_, a), (position, b), (_, c) = column[first : first + 3]
            outputs[weight].append((position, a ^ b ^ c))
            outputs[weight + 1].append((position, a & b | (a ^ b) & c))
        outputs[weight] += column[added:]
    return outputs
