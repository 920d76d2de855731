"""What the projection encoders share: sums that wrap, the cosine, and dense multipliers."""

from abc import abstractmethod

from amaranth import Shape, Value, signed
from amaranth.lib import wiring

from thermohd.constraints.families import Family
from thermohd.golden.encoders.projection import PHASE_BITS, Projection
from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.rtl.lib.pipeline import Pipeline, numbered
from thermohd.rtl.spec.memory_image import MemoryImage

from .buffered import BufferedCircuit
from .cosine import Cosine


class ProjectionCircuit(BufferedCircuit):
    """A projection in hardware. For `rff`, it outputs the phase before the dimension's offset."""

    encoder: Projection

    @property
    def fourier(self) -> bool:
        """Whether the activation is the cosine of `rff`."""
        return self.encoder.activation == "rff"

    @property
    def reads(self) -> int:
        return self.encoder.reads

    @property
    def shape(self) -> Shape:
        return signed(PHASE_BITS) if self.fourier else super().shape

    @property
    def sum_shape(self) -> Shape:
        """The shape of an accumulator. A phase wraps, so `rff` needs no bits above a full turn."""
        return signed(self.shape.width + self.fourier * self.encoder.shift)

    def wrap(self, value: Value) -> Value:
        """Return `value` without the bits that cannot reach the output."""
        return value[: self.sum_shape.width].as_signed()

    def finish(self, total: Value) -> Value:
        return total[self.fourier * self.encoder.shift :]

    def activation(self, image: MemoryImage) -> wiring.Component | None:
        return Cosine(self.design.folding.lanes) if self.fourier else None

    @property
    def activation_latency(self) -> int:
        return self.fourier * Cosine.latency

    def logic(self, family: Family) -> dict[str, float]:
        return super().logic(family) | {"cosine": self.fourier * self.design.folding.lanes * 25}


class DenseCircuit(ProjectionCircuit):
    """A projection with one multiply-accumulator for each dimension at work.

    One feature a cycle goes to all of them.
    """

    #: The number of stages that `multiply` adds.
    MULTIPLY_STAGES = 3

    @property
    @abstractmethod
    def weight_bits(self) -> int:
        """The width of a signed weight."""

    def dsps(self, family: Family) -> int:
        product_bits = min(self.sum_shape.width, INPUT_BITS + self.weight_bits)
        return self.design.encoder_lanes * int(product_bits >= family.least_dsp_bits)

    def logic(self, family: Family) -> dict[str, float]:
        in_logic = self.design.encoder_lanes - self.dsps(family)
        return super().logic(family) | {"multipliers": in_logic * 14 * self.weight_bits}

    def multiply(self, pipe: Pipeline, feature: Value, weights: list[Value]) -> list[Value]:
        """Return `feature` times each of the `weights`, `MULTIPLY_STAGES` stages later."""
        # DSP blocks lie far apart, so the operands get a whole cycle to reach them.
        feature, *factors = pipe.stage(
            {"feature": feature, **numbered("weight", weights)}, "operand"
        )
        # Yosys makes a register an iCE40 DSP block's output register only if all of its bits are
        # used, and if it has an enable. That of `pipe` is constant in a design that never stalls.
        enabled = Pipeline(pipe.m, pipe.advance & pipe.valid, pipe.valid)
        products = enabled.stage((self.wrap(feature * factor) for factor in factors), "product")
        pipe.stage(name="multiplying")
        return list(pipe.stage(products, "term"))
