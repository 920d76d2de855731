"""What the projection encoders share: sums that wrap, the cosine, and dense multipliers."""

import math
from abc import abstractmethod

from amaranth import Shape, Value, signed
from amaranth.lib import wiring

from thermohd.constraints.families import Family
from thermohd.golden.encoders.projection import PHASE_BITS, Projection
from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.rtl.lib import multiplier
from thermohd.rtl.lib.pipeline import Pipeline, numbered
from thermohd.rtl.spec.memory_image import MemoryImage

from .buffered import BufferedCircuit
from .cosine import Cosine

#: This is the width of the narrowest product that Yosys puts in an iCE40's DSP block. It builds
#: narrower ones from LUTs, which are too slow to multiply in one cycle.
_LEAST_DSP_BITS = 11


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

    @property
    @abstractmethod
    def weight_bits(self) -> int:
        """The width of a signed weight."""

    @property
    def _product_bits(self) -> int:
        return min(self.sum_shape.width, INPUT_BITS + self.weight_bits)

    @property
    def _is_narrow(self) -> bool:
        """Whether the products are too narrow for a DSP block, so pipelined adders make them."""
        return self._product_bits < _LEAST_DSP_BITS

    @property
    def multiply_stages(self) -> int:
        """The number of stages that `multiply` adds. The first only registers the operands."""
        adder_stages = multiplier.stages(self.weight_bits) if self._is_narrow else 0
        return max(3, 1 + adder_stages)

    def dsps(self, family: Family) -> int:
        return self.design.encoder_lanes if family.uses_dsps and not self._is_narrow else 0

    def logic(self, family: Family) -> dict[str, float]:
        lanes, terms = self.design.encoder_lanes, super().logic(family)
        if self._is_narrow:
            bit_pairs = math.ceil(self.weight_bits / 2)
            return terms | {"narrow_products": lanes * 2 * bit_pairs * self._product_bits}
        if family.uses_dsps:
            return terms
        return terms | {"multipliers": lanes * 14 * self.weight_bits}

    def multiply(self, pipe: Pipeline, feature: Value, weights: list[Value]) -> list[Value]:
        """Return `feature` times each of the `weights`, `multiply_stages` stages later."""
        operands = {"feature": feature, **numbered("weight", weights)}
        if self._is_narrow:
            waiting_stages = self.multiply_stages - multiplier.stages(self.weight_bits)
            feature, *factors = pipe.delay(operands, "operand", stages=waiting_stages)
            return multiplier.multiply(pipe, [feature] * len(factors), factors, self._product_bits)
        # DSP blocks lie far apart, so the operands get a whole cycle to reach them.
        feature, *factors = pipe.stage(operands, "operand")
        # Yosys makes a register an iCE40 DSP block's output register only if all of its bits are
        # used, and if it has an enable. That of `pipe` is constant in a design that never stalls.
        enabled = Pipeline(pipe.m, pipe.advance & pipe.valid, pipe.valid)
        products = enabled.stage((self.wrap(feature * factor) for factor in factors), "product")
        pipe.stage(name="multiplying")
        return list(pipe.stage(products, "term"))
