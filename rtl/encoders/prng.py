"""The golden model's generator as a pipeline."""

from collections.abc import Sequence

from amaranth import Cat, Const, Value

from thermohd.golden.prng import ROUND_CONSTANTS, feistel
from thermohd.rtl.lib.pipeline import Pipeline, wire

_ROUNDS_A_STAGE = 3
STAGES = len(ROUND_CONSTANTS) // _ROUNDS_A_STAGE
#: A rough count of the LUTs in one generator.
LUTS = 200


def generate(pipe: Pipeline, key: Value, counters: Sequence[tuple[Value, Value]]) -> list[Value]:
    """Return the generator's word for each (high, low) pair of counters, `STAGES` stages later."""
    pairs = [(key[16:] ^ high, key[:16] ^ low) for high, low in counters]
    for done, constant in enumerate(ROUND_CONSTANTS, 1):
        pairs = [(wire(pipe.m, high, f"half{done}"), low) for high, low in pairs]
        pairs = [feistel(high, low, Const(constant, 16)) for high, low in pairs]
        if done % _ROUNDS_A_STAGE == 0:
            words = pipe.stage((Cat(low, high) for high, low in pairs), f"round{done}_")
            pairs = [(word[16:], word[:16]) for word in words]
    return words
