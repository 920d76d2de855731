"""Boards: part, pins, clock and resources."""

from .board import Board
from .icebreaker import ICEBREAKER
from .ulx3s import ULX3S_25F, ULX3S_85F

BOARDS = {board.name: board for board in (ICEBREAKER, ULX3S_25F, ULX3S_85F)}

__all__ = ["BOARDS", "Board"]
