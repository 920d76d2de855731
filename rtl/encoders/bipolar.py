"""Sums of +1 and -1. They are kept as counts of the +1s for as long as they are many lanes wide."""

from amaranth import Cat, Module, Shape, Value, signed, unsigned
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.pipeline import Pipeline, lookup, sample_stream
from thermohd.rtl.spec.memory_image import MemoryImage

from .buffered import BufferedCircuit

_QUAD_ONES = [n.bit_count() for n in range(16)]


def count_stages(bits: int) -> int:
    """Return the number of stages that `count` adds, for words of so many `bits`."""
    return 1 + (bits > 4)


def count(pipe: Pipeline, words: list[Value]) -> list[Value]:
    """Count the ones in each word of at most 8 bits. A table counts each four bits."""
    quads = [word[at : at + 4] for word in words for at in range(0, len(word), 4)]
    tables = (lookup(_QUAD_ONES[: 1 << len(q)], q, len(q).bit_length()) for q in quads)
    ones = pipe.stage(tables, "ones")
    if len(ones) == len(words):
        return ones
    return pipe.stage((a + b for a, b in zip(ones[::2], ones[1::2], strict=True)), "count")


class Bipolar(wiring.Component):
    """Turns a count of the +1s among some terms of +1 and -1 into the sum of those terms.

    Each beat leaves one cycle after it came in. Reset drops that beat.

    Parameters
    ----------
    total
        The number of terms.
    lanes
        The number of dimensions in a beat.

    Members
    -------
    i : In(stream)
        The counts, from 0 to `total`.
    o : Out(stream)
        The sums, from -`total` to `total`.
    """

    latency = 1

    def __init__(self, total: int, lanes: int) -> None:
        self._total, width = total, total.bit_length()
        super().__init__(
            {
                "i": In(sample_stream(unsigned(width), lanes)),
                "o": Out(sample_stream(signed(width + 1), lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pipe = Pipeline.between(m, self.i, self.o)
        sums = (Cat(0, ones) - self._total for ones in self.i.payload.data)
        pipe.emit(self.o, pipe.stage(sums, "sum"))
        return m


class CountingCircuit(BufferedCircuit):
    """An encoder whose every dimension is a sum of `encoder.bound` terms of +1 or -1."""

    @property
    def shape(self) -> Shape:
        return unsigned(self.encoder.bound.bit_length())

    def activation(self, image: MemoryImage) -> Bipolar:
        return Bipolar(self.encoder.bound, self.design.folding.lanes)

    @property
    def activation_latency(self) -> int:
        return Bipolar.latency
