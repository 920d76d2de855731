"""The thermometer quantiser."""

from amaranth import Cat, Module, Value, signed, unsigned
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.pipeline import Pipeline, exceeds, register, sample_stream


class ThermometerQuantizer(wiring.Component):
    """Signed values in, levels out: how many of the ascending `thresholds` each value exceeds.

    A value equal to a threshold does not exceed it. New thresholds apply a cycle later.
    """

    latency = 2

    def __init__(self, *, value_bits: int, bits: int, lanes: int) -> None:
        super().__init__(
            {
                "i": In(sample_stream(signed(value_bits), lanes)),
                "o": Out(sample_stream(unsigned(bits.bit_length()), lanes)),
                "thresholds": In(data.ArrayLayout(signed(value_bits), bits)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pipe = Pipeline.between(m, self.i, self.o)
        inverted = [register(m, ~_biased(t), "inverted") for t in self.thresholds]
        words = (Cat(exceeds(_biased(value), t) for t in inverted) for value in self.i.payload.data)
        pipe.emit(self.o, pipe.stage(map(_level, pipe.stage(words, "word")), "level"))
        return m


def _biased(value: Value) -> Value:
    """An unsigned number that orders as the signed `value` does."""
    return Cat(value[:-1], ~value[-1])


def _level(word: Value) -> Value:
    """Counting a thermometer word needs no adder: bit k toggles at every 2**k-th one."""
    return Cat(word[(1 << k) - 1 :: 1 << k].xor() for k in range(len(word).bit_length()))
