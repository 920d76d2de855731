"""What the projection encoders share: the phase, the cosine, and the bandwidth."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np

from thermohd.golden.arrays import Array, transposed
from thermohd.golden.errors import require_choice, require_range
from thermohd.golden.inputs.scaling import FULL_SCALE, INPUT_BITS
from thermohd.golden.memory.thermometer import quantize
from thermohd.golden.options import MAX_SHIFT, OptionValues

from .base import Encoder

ACTIVATIONS = ("rff", "rp")

PHASE_BITS = 6
PHASES = 1 << PHASE_BITS
#: Dimension d starts at phase d * PHASE_STRIDE: odd and near 64 / golden ratio, so any run of
#: dimensions spreads evenly over the turn.
PHASE_STRIDE = 39
COSINE_BITS = 6
#: The options that only a learnt basis uses.
LEARNT_OPTIONS = ("fan_in", "weight_bits", "noise")


@cache
def cosine_table(phase_bits: int) -> Array:
    """Return floor(32 cos) at the middle of each of a turn's steps, from -32 to 31."""
    steps = 1 << phase_bits
    return np.array(
        [math.floor(32 * math.cos(math.tau * (n + 0.5) / steps)) for n in range(steps)], np.int8
    )


COSINE = cosine_table(PHASE_BITS)


@dataclass(frozen=True, kw_only=True)
class Projection(Encoder):
    """An encoder in which each dimension is a weighted sum of the features.

    With the `rp` activation, a dimension is that projection itself. With `rff` (random Fourier
    features), the projection loses its `shift` low bits, the dimension's own phase is added, and
    the result is the cosine of that. A narrow feature counts as the top bits of a byte.
    """

    exact = False

    activation: str = "rff"
    shift: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("encoder", self.activation, ACTIVATIONS)
        require_range("shift", self.shift, 0, MAX_SHIFT)

    @property
    @abstractmethod
    def reads(self) -> int:
        """The number of reads of the sample that add up to one dimension."""

    @property
    def phase_bits(self) -> int:
        """The width of the phase whose cosine is taken."""
        return PHASE_BITS

    @property
    def padding_bits(self) -> int:
        """The number of zeros that follow a feature's bits to make it a byte."""
        return INPUT_BITS - self.feature_bits

    def widened(self, x: Array) -> Array:
        """Return int8 samples with each feature saturated, and moved to the top of its byte."""
        return x.clip(*self.input_range) << self.padding_bits if self.padding_bits else x

    @property
    def value_bits(self) -> int:
        return COSINE_BITS if self.activation == "rff" else super().value_bits

    @abstractmethod
    def project(self, x: Array, basis: Any, /) -> Array:
        """Return the exact projections, (n, dim), of `widened` samples, (n, features)."""

    @abstractmethod
    def matrix(self, basis: Any, /, dim: int | None = None) -> Array:
        """Return the weights as a matrix, (features, dim), or only its first `dim` columns."""

    def wrapped(self, x: Array, basis: Any, /) -> Array:
        """Return projections that need to be right only in the low bits that make the phase."""
        return self.project(x, basis)

    def phases(self) -> Array:
        """Return each dimension's own phase, in 64ths of a turn."""
        return (np.arange(self.dim) * PHASE_STRIDE % PHASES).astype(np.uint8)

    def encode(self, x: Array, basis: Any, /) -> Array:
        if self.activation == "rp":
            return self.project(self.widened(x), basis)
        return cosine_table(self.phase_bits).take(transposed(self._phase(x, basis).T))

    def quantized(self, x: Array, basis: Any, thresholds: Array, /) -> Array:
        if self.activation == "rp":
            return transposed(super().quantized(x, basis, thresholds).T)
        # The cosine rises through the second half turn, so comparing phases saves looking it up.
        phase = self._phase(x, basis)
        np.maximum(phase, phase ^ (1 << self.phase_bits) - 1, out=phase)
        return transposed(quantize(phase, self.phase_limits(thresholds)).T)

    def phase_limits(self, thresholds: Array) -> Array:
        """Return the last phase of the second half turn at which each threshold is not exceeded."""
        half = 1 << self.phase_bits - 1
        rising = cosine_table(self.phase_bits)[half:]
        return np.asarray(half - 1 + np.searchsorted(rising, thresholds, "right"))

    def _phase(self, x: Array, basis: Any) -> Array:
        phase = (self.wrapped(self.widened(x), basis) >> self.shift).astype(np.uint8, copy=False)
        phase += self.phases()
        phase &= PHASES - 1
        return phase

    def worst_case_signs(self, basis: Any, /) -> Array:
        return np.asarray(self.matrix(basis, dim=1)[:, 0] > 0)


@dataclass(frozen=True, kw_only=True)
class RandomProjection(Projection):
    """A projection whose weights are generated from a seed. `project` also takes floats."""

    names = ACTIVATIONS
    own_options: ClassVar[dict[str, Any]] = dict.fromkeys(
        ["basis", "sigma", "shift", "feature_bits", "scaling", "framing", "width", "jitter"]
    )

    @classmethod
    def unused_options(cls, options: OptionValues) -> set[str]:
        unused = {"jitter", *LEARNT_OPTIONS}
        return unused | {"sigma"} if options.encoder == "rp" else unused

    @classmethod
    def own_fields(cls, options: OptionValues, shape: tuple[int, ...]) -> dict[str, Any]:
        return {"activation": options.encoder, "feature_bits": options.feature_bits or INPUT_BITS}

    @classmethod
    def configured(cls, options: OptionValues, shape: tuple[int, ...]) -> Self:
        encoder = super().configured(options, shape)
        if options.shift is not None:
            return replace(encoder, shift=options.shift)
        if encoder.activation == "rp":
            return encoder
        if encoder.padding_bits:
            # Narrow features have no steps to spare, so the shift keeps the gain near its best.
            best = Encoder.input_gain(encoder, options)
            shift = round(math.log2(best / encoder.input_gain(options)))
            return replace(encoder, shift=min(max(shift, 0), MAX_SHIFT))
        # Sigma goes into the host's gain, so that one circuit serves every usual bandwidth. The
        # shift is lowered only if that gain would saturate inputs within three deviations.
        encoder = replace(encoder, shift=math.ceil(math.log2(encoder.norm * math.sqrt(2)) - 1e-9))
        while encoder.shift and 3 * encoder.input_gain(options) > FULL_SCALE:
            encoder = replace(encoder, shift=encoder.shift - 1)
        return encoder

    def input_gain(self, options: OptionValues) -> float:
        """Return the gain at which a typical projection has a deviation of sigma radians."""
        if self.activation == "rp":
            return super().input_gain(options)
        steps = (PHASES << self.shift) / (1 << self.padding_bits)
        return (options.sigma or 1) * steps / math.tau / self.norm

    @property
    @abstractmethod
    def norm(self) -> float:
        """The root mean square length of one dimension's vector of weights."""

    def reference(self, scaled: Array, seed: int, /) -> Array:
        """Apply Eq. 2 or 3 of Piran et al., with the chip's own weights."""
        projections = self.project(scaled.astype(np.float32) * (1 << self.padding_bits), seed)
        if self.activation == "rp":
            return projections
        radians = np.float32(math.tau / PHASES)
        return np.asarray(np.cos((projections / (1 << self.shift) + self.phases()) * radians))
