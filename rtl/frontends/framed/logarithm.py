"""From an energy to an int8 feature: the logarithm, and then the scaling."""

from amaranth import Cat, Const, Mux, Value

from thermohd.golden.frontends.framed import (
    GAIN_BITS,
    GAIN_FRACTION_BITS,
    LOG_BITS,
    LOG_FRACTION_BITS,
)
from thermohd.golden.inputs.scaling import FULL_SCALE, INPUT_BITS
from thermohd.rtl.lib import multiplier
from thermohd.rtl.lib.pipeline import Pipeline, wire

_LEVELS = LOG_BITS - LOG_FRACTION_BITS
LOG_STAGES = _LEVELS
RESCALE_STAGES = 2 + multiplier.stages(GAIN_BITS + 1)


def logarithm(pipe: Pipeline, energy: Value) -> Value:
    """Return the golden `log2` of at most 32 bits. Each stage halves the leading one's range."""
    bits, exponent = Cat(Const(0, LOG_FRACTION_BITS), energy | Const(0, 1 << _LEVELS)), Cat()
    for level in reversed(range(_LEVELS)):
        half, kept = 1 << level, (1 << level) + LOG_FRACTION_BITS
        upper = wire(pipe.m, bits[kept:].any(), "upper")
        chosen = Mux(upper, bits[half:], bits[:kept])
        bits, exponent = pipe.stage(
            {"bits": chosen, "exponent": Cat(upper, exponent)}, f"log{level}"
        )
    return Cat(bits[:LOG_FRACTION_BITS], exponent)


def rescaled(pipe: Pipeline, log: Value, scales: Value) -> Value:
    """Return the golden `Framed.rescale` of `log`, by one row of the table of scales."""
    gain = Cat(scales[LOG_BITS:], 0).as_signed()
    centred, gain = pipe.stage({"log": log - scales[:LOG_BITS], "gain": gain}, "centred")
    (product,) = multiplier.multiply(pipe, [centred], [gain], LOG_BITS + GAIN_BITS + 1)
    scaled = product[GAIN_FRACTION_BITS:]
    top = scaled[INPUT_BITS - 1 :]
    limit = Mux(product[-1], FULL_SCALE, FULL_SCALE - 1)
    return pipe.stage([Mux(top.all() | ~top.any(), scaled[:INPUT_BITS], limit)], "feature")[0]
