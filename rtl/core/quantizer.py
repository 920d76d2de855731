"""The thermometer quantiser, which turns each dimension of a hypervector into a small level."""

from amaranth import Cat, Module, Value, signed, unsigned
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.pipeline import Pipeline, exceeds, register, sample_stream


class ThermometerQuantizer(wiring.Component):
    """Turns each signed value into its level: the number of thresholds that it exceeds.

    A value equal to a threshold does not exceed it. A beat takes `latency` cycles, and moves only
    while `o.ready` is high, as in `Pipeline.between`. Reset drops the beats in progress.

    Parameters
    ----------
    value_bits : int
        The width of a value and of a threshold.
    bits : int
        The bits in a thermometer word, which is also the number of thresholds.
    lanes : int
        The values in a beat.

    Members
    -------
    i : In(sample_stream(signed(value_bits), lanes))
        The values.
    o : Out(sample_stream(unsigned(bits.bit_length()), lanes))
        Their levels, from 0 to `bits`.
    thresholds : In(data.ArrayLayout(signed(value_bits), bits))
        The thresholds, in ascending order. A change takes effect one cycle later.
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
        inverted_thresholds = [
            register(m, ~_offset_binary(threshold), f"inverted_threshold{n}")
            for n, threshold in enumerate(self.thresholds)
        ]
        words = [
            Cat(exceeds(_offset_binary(value), threshold) for threshold in inverted_thresholds)
            for value in self.i.payload.data
        ]
        levels = [_level_of(word) for word in pipe.stage(words, "thermometer")]
        pipe.emit(self.o, pipe.stage(levels, "level"))
        return m


def _offset_binary(value: Value) -> Value:
    """Return an unsigned number that sorts in the same order as the signed `value`."""
    return Cat(value[:-1], ~value[-1])


def _level_of(word: Value) -> Value:
    """Count the ones of a thermometer word.

    This needs no adder, because bit k of the count toggles at every 2**k-th bit of the word.
    """
    return Cat(word[(1 << k) - 1 :: 1 << k].xor() for k in range(len(word).bit_length()))
