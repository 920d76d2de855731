"""The dense projection whose weights come from the generator."""

from amaranth import Value

from thermohd.constraints.families import Family
from thermohd.golden.encoders.gaussian import WEIGHT_BITS, WEIGHTS
from thermohd.rtl.lib.pipeline import Pipeline, lookup, numbered

from . import prng
from .base import EncoderBlock
from .projection import DenseCircuit


class GaussianCircuit(DenseCircuit):
    """`GaussianProjection` in hardware."""

    weight_bits = WEIGHT_BITS

    @property
    def combine_stages(self) -> int:
        return 1 + self.multiply_stages

    def logic(self, family: Family) -> dict[str, float]:
        return super().logic(family) | {
            "generator": prng.LUTS * self.design.folding.steps,
            "weights": self.design.encoder_lanes * 20,
        }

    def schedule(
        self, pipe: Pipeline, ports: EncoderBlock, read: Value
    ) -> tuple[list[Value], list[Value]]:
        pipe.tags["feature"] = read
        numbers = self.step_numbers(pipe)
        words = prng.generate(pipe, ports.key, [(step, pipe.tags["feature"]) for step in numbers])
        indices = [word.word_select(n, 8)[:WEIGHT_BITS] for word in words for n in range(4)]
        return [pipe.tags.pop("feature")], indices

    def combine(
        self, pipe: Pipeline, ports: EncoderBlock, values: list[Value], coefficients: list[Value]
    ) -> list[Value]:
        weights = (lookup(WEIGHTS.tolist(), n, WEIGHT_BITS).as_signed() for n in coefficients)
        feature, *factors = pipe.stage(
            {"feature": values[0], **numbered("weight", weights)}, "weighted"
        )
        return self.multiply(pipe, feature, factors)
