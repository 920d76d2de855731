"""The facts about FPGA families and boards: parts, resources, clocks, pins and tools.

The command line imports this package at start-up, so it uses only the standard library.
"""

from dataclasses import replace

from .board import Board
from .boards.icebreaker import ICEBREAKER
from .boards.tangnano import TANGNANO_9K, TANGNANO_20K
from .boards.ulx3s import ULX3S_25F, ULX3S_85F

#: The built-in boards, under the names that --board takes.
BOARDS = {
    board.name: board for board in (ICEBREAKER, ULX3S_25F, ULX3S_85F, TANGNANO_9K, TANGNANO_20K)
}

#: Maps a built-in board, as a build of release 0.3.0 records it, to its current definition.
SUPERSEDED = {
    replace(TANGNANO_20K, programmer=("-b", "tangnano20k")): TANGNANO_20K,
    **{
        replace(board, high_pins=("L2",), pull_up_pins=(), bootloader_bytes=0): board
        for board in (ULX3S_25F, ULX3S_85F)
    },
}

__all__ = ["BOARDS", "SUPERSEDED", "Board"]
