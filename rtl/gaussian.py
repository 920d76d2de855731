"""The dense encoder: one multiply-accumulator for each dimension at work."""

from amaranth import Cat, Module, Mux, Signal, Value

from thermohd.golden.gaussian import WEIGHT_BITS, WEIGHTS
from thermohd.golden.projection import Projection

from .pipeline import Pipeline, lookup
from .projection import ProjectionEncoder, generate


class GaussianEncoder(ProjectionEncoder):
    """`GaussianProjection` in hardware. One feature a cycle goes to every multiplier."""

    broadcast = True

    @classmethod
    def combine_stages(cls, projection: Projection) -> int:
        return 4

    def schedule(self, m: Module, pipe: Pipeline, read: Value) -> tuple[list[Value], Value]:
        steps = self.design.folding.steps
        first = Signal(range(self.design.encoder_beats * steps + 1))
        with m.If(pipe.advance & pipe.tags["end"]):
            m.d.sync += first.eq(Mux(pipe.tags["last"], 0, first + steps))
        pipe.tags["feature"] = read
        numbers = pipe.stage((first + lane for lane in range(steps)), "step")
        words = generate(pipe, self.key, [(step, pipe.tags["feature"]) for step in numbers])
        indices = Cat(word.word_select(n, 8)[:WEIGHT_BITS] for word in words for n in range(4))
        return [pipe.tags.pop("feature")], indices

    def combine(self, pipe: Pipeline, values: list[Value], coefficients: Value) -> list[Value]:
        lanes = range(self.design.encoder_lanes)
        indices = (coefficients.word_select(lane, WEIGHT_BITS) for lane in lanes)
        weights = (lookup(WEIGHTS.tolist(), index, WEIGHT_BITS).as_signed() for index in indices)
        # DSP blocks lie far apart, so the operands get a whole cycle to reach them.
        feature, *factors = pipe.stage(pipe.stage([*values, *weights], "weight"), "operand")
        products = pipe.stage((feature * factor for factor in factors), "product")
        return pipe.stage((self.wrap(product) for product in products), "term")
