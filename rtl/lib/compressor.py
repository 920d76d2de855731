"""A pipelined tree of full adders that makes many sums at once.

The tree is bit-sliced: a *plane* holds one bit of each sum, so a full adder is a few operations
however many sums there are. That keeps both the Verilog and the compiled simulator small. Each
adder takes planes from neighbouring inputs, which keeps its wires short.
"""

from collections.abc import Sequence
from functools import cache
from operator import itemgetter

from amaranth import Cat, Const, Module, Signal, Value

from .pipeline import register, wire

#: The planes of one binary weight, each with the position of the input that it lies nearest to.
_Column = list[tuple[int, Value]]


@cache
def _column_heights(heights: tuple[int, ...], width: int) -> tuple[tuple[int, ...], ...]:
    """Return, for each level of full adders, the number of planes of each weight after it.

    Levels are added until no weight has more than two planes. Carries beyond `width` are dropped.
    """
    levels = []
    heights = heights[:width]
    while max(heights) > 2:
        carries = [0, *(height // 3 for height in heights)]
        pairs = zip([*heights, 0], carries, strict=True)
        heights = tuple(height // 3 + height % 3 + carried for height, carried in pairs)[:width]
        heights = heights if heights[-1] else heights[:-1]
        levels.append(heights)
    return tuple(levels)


def _is_registered(level: int) -> bool:
    """Return whether registers follow a level of adders.

    A stage has three levels. The first has only two, because the caller's gates share its cycle.
    """
    return level % 3 == 1


def latency(heights: tuple[int, ...], width: int) -> int:
    """Return the cycles that `sums` takes for so many planes of each weight."""
    return 1 + sum(_is_registered(level) for level in range(len(_column_heights(heights, width))))


@cache
def luts(heights: tuple[int, ...], width: int) -> int:
    """Return the LUTs that one of the `sums` takes: two for each full adder, and the last adder."""
    before = (heights[:width], *_column_heights(heights, width))
    adders = [height // 3 for level in before for height in level]
    top = [level[-1] // 3 for level in before if len(level) == width]
    return 2 * sum(adders) - sum(top) + width


def sums(m: Module, planes: Sequence[Sequence[Value]], width: int) -> list[Signal]:
    """Return the low `width` bits of each sum, where `planes[k]` are the planes of weight 2 ** k.

    The sums follow `latency` cycles later. The tree never stalls and has no reset. Each three
    consecutive planes of a weight meet in one adder of the first level.
    """
    columns = [
        [(n, wire(m, plane, f"weight{weight}_plane{n}")) for n, plane in enumerate(column)]
        for weight, column in enumerate(planes[:width])
    ]
    for level, heights in enumerate(_column_heights(tuple(map(len, planes)), width)):
        named = register if _is_registered(level) else wire
        columns = [
            [
                (position, named(m, plane, f"level{level}_weight{weight}_{n}"))
                for n, (position, plane) in enumerate(sorted(column, key=itemgetter(0)))
            ]
            for weight, column in enumerate(_full_adders(columns)[: len(heights)])
        ]
    # Each weight has at most two planes left, so one ordinary adder finishes each sum.
    totals = []
    for n in range(len(planes[0][0])):
        first, second = (
            Cat(column[row][1][n] if row < len(column) else Const(0, 1) for column in columns)
            for row in (0, 1)
        )
        totals.append(register(m, (first + second | Const(0, width))[:width], f"total{n}"))
    return totals


def _full_adders(columns: list[_Column]) -> list[_Column]:
    """Turn each three planes of a column into a sum in that column and a carry in the next."""
    outputs: list[_Column] = [[] for _ in range(len(columns) + 1)]
    for weight, column in enumerate(columns):
        added = len(column) // 3 * 3
        for first in range(0, added, 3):
            (_, a), (position, b), (_, c) = column[first : first + 3]
            outputs[weight].append((position, a ^ b ^ c))
            outputs[weight + 1].append((position, a & b | (a ^ b) & c))
        outputs[weight] += column[added:]
    return outputs
