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
from thermohd.rtl.spec.memory_image import tables
from thermohd.rtl.vendor.ram import SPRAM_BITS, SPRAM_DEPTH

from . import cost

#: Every number of groups up to this is tried, and beyond it those whose size is a power of two.
_FEW_GROUPS = 8
#: The most dimensions that are compared with a group in one cycle.
_MAX_ROW_LANES = 32
#: The sums leave out the stall logic that a slow memory adds, so a few of the best are kept.
_SHORTLIST = 4


class _Candidate(NamedTuple):
    """A grouping of the design `smallest`, with rough figures that sort the best first.

    `overload` is the share that it takes of the board's scarcest resource, or 1 if it fits.
    """

    overload: float
    microseconds: float
    luts: int
    groups: int
    gather: int
    smallest: Design


class GroupSearch:
    """Ranks the groupings of one geometry's foldings, and leaves out those below `min_rate`.

    Every folding that it is given has to use the SPRAM in the same way.
    """

    def __init__(self, geometry: Geometry, board: Board, extras: Extras, min_rate: float) -> None:
        self._geometry, self._board, self._extras = geometry, board, extras
        self._max_microseconds = 1e6 / min_rate if min_rate else math.inf
        self._usable_luts = cost.usable_luts(board)
        self._top_mhz = cost.size_limit_mhz(0, board)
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
        has_room = encoder_keeps_up = False
        for folding in foldings:
            if folding.lanes > self._max_row_lanes(folding, 1):
                continue
            one_class_a_group = replace(folding, groups=self._geometry.classes)
            smallest = Design(self._geometry, one_class_a_group, self._extras)
            intake, encoding = circuit_of(smallest).intake_cycles, encoding_cycles(smallest)
            encoder_keeps_up |= encoding <= intake
            cycles = max(intake, encoding, cost.learner_cycles(smallest))
            if has_room and cycles / self._top_mhz > self._max_microseconds:
                continue
            rest = cost.resources_outside_memory(smallest, self._board)
            fits = self._overload(rest.luts, rest.block_rams, rest.dsps) == 1
            if fits or not candidates:  # The first may be needed as the nearest miss.
                candidates += self._candidates(smallest, rest, cycles)
            has_room |= fits
        best = sorted(candidates, key=lambda c: (c.overload, c.microseconds, c.luts))[:_SHORTLIST]
        designs = [self._grouped(c.smallest, c.groups, c.gather) for c in best]
        return designs, has_room and not encoder_keeps_up

    def _candidates(
        self, smallest: Design, rest: cost.Resources, min_cycles: int
    ) -> Iterator[_Candidate]:
        """Yield each useful grouping of `smallest`.

        Apart from its memory, that design takes `rest`, and `min_cycles` for each sample.
        """
        board, geometry, folding = self._board, self._geometry, smallest.folding
        top_mhz = cost.clock_mhz(smallest, rest, board)
        if not top_mhz or min_cycles / top_mhz > self._max_microseconds:
            return
        counter_rows = tables(smallest)["counters"].rows if folding.spram == "counters" else 0
        for groups in self._group_counts:
            size = math.ceil(geometry.classes / groups)
            max_gather = self._max_row_lanes(folding, size) // folding.lanes
            for gather in range(1, 1 + min(max_gather, 1 if self._extras.learn else groups)):
                group_rows = math.ceil(smallest.rows / gather)
                class_rows = groups * group_rows
                if size > group_rows:
                    break
                if class_rows / top_mhz > self._max_microseconds:
                    continue
                memory = self._memory(smallest, groups, gather)
                luts, block_rams = rest.luts + memory.luts, rest.block_rams + memory.block_rams
                spram_words = class_rows if folding.spram == "classes" else counter_rows
                overload = self._overload(luts, block_rams, rest.dsps, spram_words)
                mhz = min(top_mhz, cost.size_limit_mhz(luts, board))
                microseconds = max(min_cycles, class_rows) / mhz
                if overload == 1:
                    self._max_microseconds = min(self._max_microseconds, microseconds)
                yield _Candidate(overload, microseconds, luts, groups, gather, smallest)
                # A wider row is larger, and no faster once the memory keeps up.
                if class_rows <= min_cycles or luts > self._usable_luts:
                    break

    def _max_row_lanes(self, folding: Folding, group_classes: int) -> int:
        """Return the most dimensions in a row of the class memory."""
        if folding.spram != "classes":
            return _MAX_ROW_LANES
        return min(_MAX_ROW_LANES, SPRAM_BITS // (group_classes * self._geometry.level_bits))

    def _overload(self, luts: int, block_rams: int, dsps: int, spram_words: int = 0) -> float:
        """Return the share that these take of the board's scarcest resource, or 1 if they fit."""
        return max(
            1,
            luts / self._usable_luts,
            cost.share(block_rams, self._board.block_rams),
            cost.share(dsps, self._board.dsps),
            spram_words / SPRAM_DEPTH,
        )

    def _memory(self, smallest: Design, groups: int, gather: int) -> cost.Resources:
        """Return the resources of the associative memory of a grouping."""
        key = groups, smallest.folding.lanes * gather
        if key not in self._memories:
            design = self._grouped(smallest, groups, gather)
            self._memories[key] = cost.memory_resources(design, self._board)
        return self._memories[key]

    def _grouped(self, smallest: Design, groups: int, gather: int) -> Design:
        folding = replace(smallest.folding, groups=groups, gather=gather)
        return cost.with_ram_registers(replace(smallest, folding=folding), self._board)
