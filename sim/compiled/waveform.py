"""The form in which a simulation driver describes what it puts on a board's pins."""

from collections.abc import Mapping
from dataclasses import dataclass

from thermohd.golden.arrays import Array


@dataclass(frozen=True)
class Waveform:
    """The levels of some input pins, over a sequence of steps. Every other pin stays idle.

    Attributes
    ----------
    levels : mapping of str to array
        For each port that is driven, its level in each step, as 0 or 1.
    cycles : array
        How many of the board's clock cycles each step lasts.
    """

    levels: Mapping[str, Array]
    cycles: Array
