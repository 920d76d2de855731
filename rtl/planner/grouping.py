"""The search for the best way to divide a design's classes into groups.

There are too many foldings to estimate each as a whole. A design's resources are the associative
memory's plus the rest's, so the two are estimated apart and their sums are ranked.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from thermohd.constraints import Board
from thermohd.golden.model.model import Geometry
from thermohd.rtl.core.core import encoding_cycles
from thermohd.rtl.encoders import circuit_of
from thermohd.rtl.spec.design import Design, Extras, Folding
from thermohd.rtl.vendor.ram import SPRAM_BITS, SPRAM_DEPTH

from . import cost

#: Every number of groups up to this is tried, and beyond it those whose size is a power of two.
_FEW_GROUPS = 8
#: The most dimensions that are compared with a group in one cycle.
_MAX_ROW_LANES = 32
#: The sums leave out the stall logic that a slow memory adds, so a few of the best are kept.
_SHORTLIST = 4


class _Candidate(NamedTuple):
    """A grouping of the design `smallest`, with rough figures that sort the best first."""

    overload: float
    microseconds: float
    luts: int
    groups: int
    gather: int
    smallest: Design

    @property
    def fits(self) -> bool:
        return self.overload == 1


class GroupSearch:
    """Ranks the groupings of one geometry's foldings, and leaves out those below `min_rate`.

    Every folding that it is given has to use the SPRAM in the same way.
    """

    def __init__(self, geometry: Geometry, board: Board, extras: Extras, min_rate: float) -> None:
        self._geometry, self._board, self._extras = geometry, board, extras
        self._max_microseconds = 1e6 / min_rate if min_rate else math.inf
        self._memories: dict[tuple[int, int], cost.Resources] = {}
        classes = geometry.classes
        sizes = {math.ceil(classes / groups) for groups in range(2, _FEW_GROUPS + 1)}
        sizes |= {1 << n for n in range((classes // _FEW_GROUPS).bit_length())}
        self._group_counts = sorted({math.ceil(classes / size) for size in sizes})

    def shortlist(self, foldings: Iterable[Folding]) -> tuple[list[Design], bool]:
        """Return the best groupings of the foldings of one encoder width, or the nearest misses.

        Also returns whether a wider encoder may do better.
        """
        candidates: list[_Candidate] = []
        any_fits = encoder_keeps_up = False
        for folding in foldings:
            if folding.lanes > self._max_row_lanes(folding, 1):
                continue
            one_class_a_group = replace(folding, groups=self._geometry.classes)
            smallest = Design(self._geometry, one_class_a_group, self._extras)
            used = cost.resources(smallest, self._board)
            fits = self._overload(used.luts, used.block_rams) == 1
            # Of the designs that cannot fit, only the first is needed, as the nearest miss.
            if fits or not candidates:
                candidates += self._candidates(smallest, used)
            any_fits |= fits and used.dsps <= self._board.dsps
            encoder_keeps_up |= encoding_cycles(smallest) <= circuit_of(smallest).intake_cycles
        best = sorted(candidates, key=lambda c: (c.overload, c.microseconds, c.luts))[:_SHORTLIST]
        if best and best[0].fits:
            self._max_microseconds = best[0].microseconds
        designs = [self._grouped(c.smallest, c.groups, c.gather) for c in best]
        return designs, any_fits and not encoder_keeps_up

    def _candidates(self, smallest: Design, used: cost.Resources) -> Iterator[_Candidate]:
        """Yield each useful grouping of `smallest`, a design that takes `used`."""
        board, geometry, folding = self._board, self._geometry, smallest.folding
        own_memory = cost.memory_resources(smallest, board)
        top_mhz = cost.clock_mhz(smallest, replace(used, luts=0), board)
        max_cycles = self._max_microseconds * top_mhz
        other_cycles = max(
            circuit_of(smallest).intake_cycles,
            encoding_cycles(smallest),
            cost.learner_cycles(smallest),
        )
        if other_cycles > max_cycles or not top_mhz:
            return
        for groups in self._group_counts:
            size = math.ceil(geometry.classes / groups)
            max_gather = self._max_row_lanes(folding, size) // folding.lanes
            for gather in range(1, 1 + min(max_gather, 1 if self._extras.learn else groups)):
                group_rows = math.ceil(smallest.rows / gather)
                class_rows = groups * group_rows
                if size > group_rows:
                    break
                if class_rows > max_cycles:
                    continue
                memory = self._memory(smallest, groups, gather)
                luts = used.luts - own_memory.luts + memory.luts
                block_rams = used.block_rams - own_memory.block_rams + memory.block_rams
                overload = self._overload(luts, block_rams)
                too_deep = folding.spram == "classes" and class_rows > SPRAM_DEPTH
                mhz = min(top_mhz, cost.size_limit_mhz(luts, board))
                yield _Candidate(
                    max(overload, class_rows / SPRAM_DEPTH) if too_deep else overload,
                    max(other_cycles, class_rows) / mhz,
                    luts,
                    groups,
                    gather,
                    smallest,
                )
                # A wider row is larger, and no faster once the memory keeps up.
                if class_rows <= other_cycles or luts > cost.usable_luts(board):
                    break

    def _max_row_lanes(self, folding: Folding, group_classes: int) -> int:
        """Return the most dimensions in a row of the class memory."""
        if folding.spram != "classes":
            return _MAX_ROW_LANES
        return min(_MAX_ROW_LANES, SPRAM_BITS // (group_classes * self._geometry.level_bits))

    def _overload(self, luts: int, block_rams: int) -> float:
        """Return the share that these take of the board's scarcer resource, or 1 if they fit."""
        return max(1, luts / cost.usable_luts(self._board), block_rams / self._board.block_rams)

    def _memory(self, smallest: Design, groups: int, gather: int) -> cost.Resources:
        """Return the resources of the associative memory of a grouping."""
        key = groups, smallest.folding.lanes * gather
        if key not in self._memories:
            design = self._grouped(smallest, groups, gather)
            self._memories[key] = cost.memory_resources(design, self._board)
        return self._memories[key]

    def _grouped(self, smallest: Design, groups: int, gather: int) -> Design:
        folding = replace(smallest.folding, groups=groups, gather=gather)
        return cost.with_class_register(replace(smallest, folding=folding), self._board)
