"""Counting ones for every class at once. A *plane* holds one bit of each class."""

from collections.abc import Sequence

from amaranth import Module, Signal, Value

from . import compressor


def latency(planes: int) -> int:
    """Return the cycles that `popcounts` takes for that many planes."""
    return compressor.latency((planes,), planes.bit_length())


def popcounts(m: Module, planes: Sequence[Value]) -> list[Signal]:
    """Return, for each class, the number of ones among its bits of `planes`.

    The counts follow `latency(len(planes))` cycles later. The tree never stalls and has no reset.

    Each three consecutive planes meet in one adder of the first level. For 3-bit thermometer words
    those are the bits of one dimension, and the adder and its XORs collapse into two LUTs.
    """
    return compressor.sums(m, [planes], len(planes).bit_length())
