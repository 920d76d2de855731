"""What every encoder provides."""

import math
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.errors import require_choice, require_range
from thermohd.golden.inputs.samples import flattened
from thermohd.golden.inputs.scaling import INPUT_BITS, Scaler
from thermohd.golden.memory.thermometer import quantize
from thermohd.golden.options import MAX_DIM, MAX_FEATURES, OptionValues
from thermohd.golden.tables import Basis, ChipTable, Tables, TableSpec

#: The most features x dimensions for an encoder whose basis the golden model writes out in full.
MAX_WEIGHTS = 1 << 28
#: For each width of a feature, the standard deviations from its mean to the end of its range. The
#: fewer steps there are, the more it pays to saturate the tails.
_DEVIATIONS_IN_RANGE = {2: 2.4, 4: 2.67, 8: 4}


@dataclass(frozen=True, kw_only=True)
class Encoder(ABC):
    """A map from `features` int8 values to a hypervector of `dim` signed integers.

    The fields hold only what shapes the circuit. Everything that can be loaded into a built
    circuit is in the `basis` that the methods take: a seed, or `Tables` if there are `tables`.

    A subclass has to give `kind`, `names`, `allowed_points`, `bound` and `encode`. The rest has
    defaults that suit a plain table of numbers.

    Attributes
    ----------
    kind
        The name by which model files and boards know this class. It must never change.
    names
        The values of `--encoder` that select it. If classes share a name, `--basis` gives the
        `kind`. An encoder with no name is never trained here, and comes only from `convert`.
    own_options
        The training options that it uses and some other encoder does not, with their defaults. The
        search chooses those whose default is None. With `framing`, a front end may feed it.
    allowed_points
        The values that `points` may have.
    reads_text, reads_flat_rows
        Whether its samples are lines of text; and whether they may be the flat rows of a table.
    exact
        Whether the papers' floating-point model has exactly the chip's hypervectors.
    has_key
        Whether its circuit has a register for the key of the pseudo-random generator.
    points
        P, the number of dimensions that the circuit makes in one step.
    feature_bits
        The width of a feature, which is one of `allowed_feature_bits`.
    """

    kind: ClassVar[str]
    names: ClassVar[tuple[str, ...]] = ()
    own_options: ClassVar[dict[str, Any]] = {}
    allowed_points: ClassVar[tuple[int, ...]]
    allowed_feature_bits: ClassVar[tuple[int, ...]] = (INPUT_BITS,)
    reads_text: ClassVar[bool] = False
    reads_flat_rows: ClassVar[bool] = True
    exact: ClassVar[bool] = True
    has_key: ClassVar[bool] = True

    features: int
    dim: int
    points: int
    feature_bits: int = INPUT_BITS

    def __post_init__(self) -> None:
        require_range("the number of features", self.features, 1, MAX_FEATURES)
        require_range("dim", self.dim, 1, MAX_DIM)
        require_choice(f"points of the {self.kind} encoder", self.points, self.allowed_points)
        require_choice("feature bits", self.feature_bits, self.allowed_feature_bits)

    # What the search and the trainer ask.

    @classmethod
    def defaults(cls, options: OptionValues, shape: tuple[int, ...]) -> dict[str, Any]:
        """Return the defaults of its `own_options`, for raw samples of this `shape`."""
        return cls.own_options

    @classmethod
    def unused_options(cls, options: OptionValues) -> set[str]:
        """Return those of its `own_options` that have no effect beside these `options`."""
        return set()

    @classmethod
    def is_candidate(cls, options: OptionValues, shape: tuple[int, ...], explore: bool) -> bool:
        """Whether the search tries this class when `--basis` is left open.

        Without `explore`, the search keeps to the encoders of the papers.
        """
        return True

    @classmethod
    def point_choices(cls, options: OptionValues) -> tuple[int, ...]:
        """Return the values of P that the search tries, in order of preference."""
        return cls.allowed_points

    @classmethod
    def configured(cls, options: OptionValues, shape: tuple[int, ...]) -> Self:
        """Make the encoder that settled `options` describe, for raw samples of this `shape`."""
        assert options.dim and options.points
        own = cls.own_fields(options, shape)
        return cls(**{"features": math.prod(shape)} | own, dim=options.dim, points=options.points)

    @classmethod
    def own_fields(cls, options: OptionValues, shape: tuple[int, ...]) -> dict[str, Any]:
        """Return the values of the fields that a subclass adds, or refuse this `shape`."""
        return {}

    def input_gain(self, options: OptionValues) -> float:
        """Return the number of input steps that one standard deviation of a feature should span."""
        return self.input_range[0] / -_DEVIATIONS_IN_RANGE[self.feature_bits]

    def fit_scaler(self, features: Array, options: OptionValues, channels: int | None) -> Scaler:
        """Fit the host's scaling to the training samples, as `arrange` returns them.

        A stand-alone board has one scale for each of its `channels`, and cannot compress tails.
        """
        width = channels or self.features
        values = features.reshape(-1, width)
        scaler = Scaler.fit_curves(values, "shared" if channels else options.scaling)
        scaler = scaler.fit_standard(values, options.scaling or "feature")
        scaler = scaler.amplified(self.input_gain(options))
        if self.feature_bits < INPUT_BITS:
            scaler = scaler.fit_bias(values, self.input_range, slide=options.encoder == "rff")
        return scaler.take(np.arange(self.features) % width)

    def fit_basis(self, inputs: Array, options: OptionValues) -> tuple[Basis, Encoder, Array]:
        """Return the basis for these int8 training samples, and the cheapest way to encode them.

        That way is an encoder with no front end, and the inputs to give to it.
        """
        return options.seed, self, inputs

    # Its sizes.

    def settings(self) -> dict[str, Any]:
        """Return the values that, with `kind`, are enough to make this encoder again."""
        return asdict(self)

    def resized(self, dim: int) -> Self:
        """Return the same encoder with `dim` dimensions."""
        return replace(self, dim=dim)

    @property
    def trained_elsewhere(self) -> bool:
        """Whether it came from `convert`, so that its size cannot be chosen."""
        return not self.names

    @property
    def steps(self) -> int:
        """The number of steps that make a whole hypervector."""
        return math.ceil(self.dim / self.points)

    @property
    def input_range(self) -> tuple[int, int]:
        """The lowest and the highest input. Values beyond them saturate."""
        half = 1 << self.feature_bits - 1
        return -half, half - 1

    @property
    def usual_range(self) -> tuple[int, int]:
        """The lowest and the highest scaled value that is not reported as out of range.

        Narrow features saturate their tails by design, so theirs is wider than `input_range`.
        """
        low, high = self.input_range
        return (low, high) if self.feature_bits == INPUT_BITS else (3 * low, 3 * high + 2)

    @property
    def features_per_byte(self) -> int:
        """The number of features that are packed into one byte."""
        return INPUT_BITS // self.feature_bits

    @property
    def sample_bytes(self) -> int:
        """The number of bytes in a `packed` sample."""
        return math.ceil(self.features / self.features_per_byte)

    @property
    def sample_shape(self) -> tuple[int, ...] | None:
        """The shape of a raw sample, if the encoder fixes it."""
        return None

    @property
    @abstractmethod
    def bound(self) -> int:
        """The largest magnitude that a sum can reach, whatever the input."""

    @property
    def value_bits(self) -> int:
        """The width of an encoded dimension, including its sign."""
        return self.bound.bit_length() + 1

    @property
    def dtype(self) -> np.dtype[Any]:
        """The narrowest integer type that holds any sum."""
        return np.min_scalar_type(-self.bound - 1)

    def sensor_run(self, window: int, channels: int) -> int | None:
        """Return how many readings of one channel it takes in a row, from a sensor's window.

        The result is None if a stand-alone board cannot feed it such a window.
        """
        return None if self.reads_text else 1

    # Its tables.

    def own_basis(self, basis: Basis) -> Basis:
        """Return what its methods take of a `basis` that may also hold a front end's tables."""
        return basis.seed if isinstance(basis, Tables) and not self.tables else basis

    @property
    def tables(self) -> dict[str, TableSpec]:
        """The arrays that the model file stores for it."""
        return {}

    @property
    def chip_tables(self) -> dict[str, ChipTable]:
        """The memories that its circuit reads."""
        return {}

    def chip_contents(self, basis: Any, /) -> dict[str, Array]:
        """Return the values to load into each of the `chip_tables`: (rows,), or (rows, n).

        In a table with values for each step or each dimension, n is the number of those.
        """
        return {}

    # Its arithmetic.

    def arrange(self, x: Array) -> Array:
        """Put the values of raw samples in the order that the chip takes, (n, `features`)."""
        return flattened(x, self.features)

    def packed(self, x: Array) -> Array:
        """Return int8 samples as the bytes that the chip receives, (n, `sample_bytes`).

        A narrow feature saturates. It is in two's complement, and the first takes the lowest bits.
        """
        per_byte, bits = self.features_per_byte, self.feature_bits
        if per_byte == 1:
            return x.view(np.uint8)
        codes = x.clip(*self.input_range).view(np.uint8) & (1 << bits) - 1
        result = np.zeros((len(x), self.sample_bytes), np.uint8)
        for place in range(per_byte):
            part = codes[:, place::per_byte]
            result[:, : part.shape[1]] |= part << place * bits
        return result

    @abstractmethod
    def encode(self, x: Array, basis: Any, /) -> Array:
        """Return the hypervectors, (n, `dim`), of int8 samples, (n, `features`)."""

    def quantized(self, x: Array, basis: Any, thresholds: Array, /) -> Array:
        """Return the thermometer levels of those hypervectors."""
        return quantize(self.encode(x, basis), thresholds)

    def reference(self, scaled: Array, basis: Any, /) -> Array:
        """Return the floating-point model's hypervectors, for features that are not yet rounded."""
        return self.encode(np.rint(scaled).clip(*self.input_range).astype(np.int8), basis)

    def worst_case_signs(self, basis: Any, /) -> Array:
        """Return which features to set high, and the rest low, to drive dimension 0 furthest."""
        return np.resize([True, False], self.features)
