"""Boards: part, pins, clock and resources."""

from dataclasses import replace

from .board import FORMATS, Board
from .boards.icebreaker import ICEBREAKER
from .boards.tangnano import TANGNANO_9K, TANGNANO_20K
from .boards.ulx3s import ULX3S_25F, ULX3S_85F

BOARDS = {
    board.name: board for board in (ICEBREAKER, ULX3S_25F, ULX3S_85F, TANGNANO_9K, TANGNANO_20K)
}

#: Our boards as the builds of release 0.3.0 record them, each with its definition today.
SUPERSEDED = {
    replace(TANGNANO_20K, programmer=("-b", "tangnano20k")): TANGNANO_20K,
    **{
        replace(board, high_pins=("L2",), pull_up_pins=(), bootloader_bytes=0): board
        for board in (ULX3S_25F, ULX3S_85F)
    },
}

__all__ = ["BOARDS", "FORMATS", "SUPERSEDED", "Board"]
