"""The learnt basis: a small, sparse projection whose weights and phases are trained."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np

from thermohd.golden.arrays import Array, is_stored_by_column, transposed
from thermohd.golden.errors import ThermoHDError, require_choice, require_range
from thermohd.golden.inputs.scaling import FULL_SCALE, INPUT_BITS
from thermohd.golden.inputs.shapes import require_image
from thermohd.golden.options import FAN_INS, FEATURE_BITS, MAX_SHIFT, WEIGHT_BITS, OptionValues
from thermohd.golden.tables import ChipTable, Per, Tables, TableSpec

from . import wiring
from .base import Encoder
from .projection import LEARNT_OPTIONS, PHASE_BITS, Projection, RandomProjection

#: A phase has from the first to the second of these numbers of bits.
_LEAST_PHASE_BITS, _MOST_PHASE_BITS = 3, 5
#: A word has at most this many bits, so that every board's input can carry one in a beat.
_MOST_WORD_BITS = 32
#: Words are made larger until a step reads no more than this many.
_USUAL_BANKS = 8
#: A sample of more features than this is wide: it has much redundancy, and takes real RAMs.
WIDE = 48
#: The deviation of the first weights, as a share of the largest, at which sigma sets the shift.
_USUAL_DEVIATION = {2: 0.7, 3: 0.55}
#: A rank-like value has short tails, so its 8 bits need to reach only this many deviations.
_RANK_DEVIATIONS = 2.7
#: The deviations of an image's values come from at most this many samples.
_DEVIATION_ROWS = 2048
#: About this many feature values are gathered at a time, so that they stay in the CPU's cache.
_CACHED_FEATURES = 1 << 16


@dataclass(frozen=True, kw_only=True)
class LearntProjection(Projection):
    """A projection in which each step reads `fan_in` features, and weighs them for P dimensions.

    A step reads its features as words of `word` features, one from each bank, as `wiring` says.
    Features past the last are 0. The sums are those that cost the circuit least: a feature is
    taken in offset binary, and a negative weight inverts its bits. That adds a constant to each
    dimension, which the trained phase takes up.

    Attributes
    ----------
    fan_in
        K, the number of features that a step reads.
    weight_bits
        The width of a weight, which is a sign and a magnitude.
    word
        The number of features in a word.
    width
        If it is not 0, a sample is an image with rows of this many values, and a word is a tile.
    spread
        Whether the features of a sample that is no image are put in `wiring.spread_order`.
    """

    kind = "learnt"
    names = ("rff",)
    own_options: ClassVar[dict[str, Any]] = RandomProjection.own_options | dict.fromkeys(
        LEARNT_OPTIONS
    )
    allowed_points = (2, 3, 4, 6, 8, 12, 16)
    allowed_feature_bits = FEATURE_BITS
    exact = True
    has_key = False

    fan_in: int
    weight_bits: int
    word: int
    width: int = 0
    spread: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("the encoder of the learnt basis", self.activation, self.names)
        require_choice("the fan-in", self.fan_in, FAN_INS)
        require_choice("weight bits", self.weight_bits, WEIGHT_BITS)
        most = min(self.fan_in, _MOST_WORD_BITS // self.feature_bits)
        words = [n for n in (1, *FAN_INS) if self.features_per_byte <= n <= most]
        require_choice("the features in a word", self.word, words)
        require_range("the values in a row of the image", self.width, 0, self.features)
        require_range("shift, for this basis,", self.shift, self.least_shift, MAX_SHIFT)

    # What the search and the trainer ask.

    @classmethod
    def usual_widths(cls, options: OptionValues, shape: tuple[int, ...]) -> dict[str, int]:
        """Return the `feature_bits`, `fan_in` and `weight_bits` of `options`, or usual ones."""
        features = math.prod(shape)
        if features <= WIDE:
            usual = {"feature_bits": INPUT_BITS, "fan_in": 16, "weight_bits": 3}
        else:
            usual = {
                "feature_bits": 2 if cls.reads_image(options) else 4,
                "fan_in": 32,
                "weight_bits": 2,
            }
        if options.framing not in (None, "none"):
            usual["feature_bits"] = INPUT_BITS
        usual["fan_in"] = min(usual["fan_in"], cls.most_fan_in(features))
        return {name: getattr(options, name) or value for name, value in usual.items()}

    @staticmethod
    def reads_image(options: OptionValues) -> bool:
        """Return whether the `options` take each sample as an image, by giving a width above 1."""
        return (options.width or 1) > 1 and options.scaling != "sensor"

    @staticmethod
    def most_fan_in(features: int) -> int:
        """Return the fan-in beyond which a step could read nothing more."""
        return next((fan_in for fan_in in FAN_INS if fan_in >= features), FAN_INS[-1])

    @classmethod
    def is_candidate(cls, options: OptionValues, shape: tuple[int, ...], explore: bool) -> bool:
        """It has a search of its own, whose result is compared with the best random basis."""
        return False

    @classmethod
    def point_choices(cls, options: OptionValues) -> tuple[int, ...]:
        """The fewer dimensions share a step's features, the more accurate the model is."""
        return 4, 6, 8, 12, 16

    @classmethod
    def configured(cls, options: OptionValues, shape: tuple[int, ...]) -> Self:
        encoder = super().configured(options, shape)
        if options.shift is not None:
            return replace(encoder, shift=options.shift)
        usual = _USUAL_DEVIATION[encoder.weight_bits] * encoder.largest_weight
        more = round(math.log2(usual / encoder.weight_deviation(options)))
        return replace(encoder, shift=min(encoder.shift + max(more, 0), MAX_SHIFT))

    @classmethod
    def own_fields(cls, options: OptionValues, shape: tuple[int, ...]) -> dict[str, Any]:
        if options.jitter and not cls.reads_image(options):
            raise ThermoHDError("--jitter moves images, and these samples are not read as images")
        widths, features = cls.usual_widths(options, shape), math.prod(shape)
        bits = widths["feature_bits"]
        per_byte = INPUT_BITS // bits
        fan_in = max(widths["fan_in"], per_byte)
        own: dict[str, Any] = widths | {"fan_in": fan_in, "shift": _least_shift(bits)}
        if options.framing not in (None, "none"):
            return own | {"word": 1}  # A front end hands on one feature at a time.
        # A block RAM is at least two bytes wide, so a long sample would waste it on single bytes.
        least = per_byte * (2 if features > 2 * FAN_INS[-1] else 1)
        own["word"] = min(max(least, fan_in // _USUAL_BANKS), _MOST_WORD_BITS // bits, fan_in)
        if options.scaling == "sensor":
            return own  # A stand-alone board takes the readings in the order in which they come.
        if cls.reads_image(options):
            _, width, colours = require_image(shape, options.width)
            return own | {"width": width * colours}
        return own | {"spread": own["word"] > 1 and features > fan_in}

    def input_gain(self, options: OptionValues) -> float:
        if options.scaling == "rank" and self.feature_bits == INPUT_BITS:
            return FULL_SCALE / _RANK_DEVIATIONS
        return super().input_gain(options)

    def weight_deviation(self, options: OptionValues) -> float:
        """Return the deviation of weights at which a typical sum deviates by sigma radians."""
        radians = self.input_gain(options) * math.tau / (1 << self.turn_bits)
        return (options.sigma or 1) / radians / math.sqrt(min(self.fan_in, self.features))

    def fit_basis(self, inputs: Array, options: OptionValues) -> tuple[Tables, Encoder, Array]:
        """Draw the addresses, and the random weights and phases from which training starts."""
        rng, specs = np.random.default_rng(options.seed), self.tables
        if self.width:
            deviations = np.empty(self.features)
            deviations[self._order] = inputs[:: 1 + len(inputs) // _DEVIATION_ROWS].std(axis=0)
            image = deviations.reshape(-1, self.width)
            addresses = wiring.local_addresses(
                self._order, image, self.word, self.banks, self.steps, rng
            )
        else:
            addresses = wiring.even_addresses(self.words, self.banks, self.steps, rng)
        drawn = {
            "addresses": addresses,
            "weights": rng.normal(0, self.weight_deviation(options), specs["weights"].shape),
            "phases": rng.integers(1 << self.phase_bits, size=self.dim),
        }
        arrays = {name: specs[name].rounded(values) for name, values in drawn.items()}
        return Tables(options.seed, arrays), self, inputs

    # Its sizes.

    @property
    def banks(self) -> int:
        """The number of words that a step reads."""
        return self.fan_in // self.word

    @property
    def words(self) -> int:
        """The number of words in a sample."""
        return math.ceil(self.features / self.word)

    @property
    def depth(self) -> int:
        """The number of addresses in a bank."""
        return math.ceil(self.words / self.banks)

    @property
    def reads(self) -> int:
        return 1

    @property
    def least_shift(self) -> int:
        """The shift at which a phase has its fewest bits."""
        return _least_shift(self.feature_bits)

    @property
    def turn_bits(self) -> int:
        """The width of a sum of narrow features, which wraps after a full turn."""
        return PHASE_BITS + self.shift - self.padding_bits

    @property
    def phase_bits(self) -> int:
        return min(self.turn_bits, _MOST_PHASE_BITS)

    @property
    def largest_weight(self) -> int:
        """The largest magnitude of a weight."""
        return (1 << self.weight_bits - 1) - 1

    @property
    def bound(self) -> int:
        return FULL_SCALE * self.largest_weight * self.fan_in

    def sensor_run(self, window: int, channels: int) -> int | None:
        return None if self.width or self.spread else 1

    # Its tables.

    @property
    def tables(self) -> dict[str, TableSpec]:
        """Each step's `addresses`, and each dimension's `weights` and `phases`."""
        most = self.largest_weight
        return {
            "addresses": TableSpec((self.banks, self.steps), "<u2", 0, self.depth - 1),
            "weights": TableSpec((self.fan_in, self.dim), "i1", -most, most),
            "phases": TableSpec((self.dim,), "u1", 0, (1 << self.phase_bits) - 1),
        }

    @property
    def chip_tables(self) -> dict[str, ChipTable]:
        found = {
            "weights": ChipTable(
                region=3, rows=self.fan_in, bits=self.weight_bits, per=Per.DIMENSION, folds=True
            ),
            "phases": ChipTable(region=2, rows=1, bits=self.phase_bits, per=Per.ACTIVATION),
        }
        if bits := (self.depth - 1).bit_length():
            found["addresses"] = ChipTable(
                region=1, rows=self.banks, bits=bits, per=Per.STEP, folds=True
            )
        return found

    def chip_contents(self, tables: Tables, /) -> dict[str, Array]:
        weights = tables.arrays["weights"]
        signs = (weights < 0).view(np.int8) << self.weight_bits - 1
        return {**tables.arrays, "weights": np.abs(weights) | signs}

    # Its arithmetic.

    @property
    def _order(self) -> Array:
        if self.width:
            return wiring.tile_order(self.features, self.width, self.word, self.banks)
        return wiring.spread_order(self.features) if self.spread else np.arange(self.features)

    def arrange(self, x: Array) -> Array:
        x = super().arrange(x)
        if not (self.width or self.spread):
            return x
        return x.T[self._order].T if is_stored_by_column(x) else x.take(self._order, axis=1)

    def features_read(self, tables: Tables) -> Array:
        """Return the features that each step reads, (steps, K). Any past the last is given as J."""
        words = tables.arrays["addresses"].T.astype(np.intp) * self.banks + np.arange(self.banks)
        features = words[..., None] * self.word + np.arange(self.word)
        return np.minimum(features.reshape(self.steps, self.fan_in), self.features)

    def by_step(self, values: Array) -> Array:
        """Return (n, dim) `values` as floats, (steps, P, n). Dimensions past the last are 0."""
        result = np.zeros((self.steps * self.points, len(values)), np.float32)
        result[: self.dim] = values.T
        return result.reshape(self.steps, self.points, -1)

    def constants(self, weights: Array) -> Array:
        """Return what offset binary and inversion add to a sum, for weights along the last axis."""
        half = 1 << self.feature_bits - 1
        return np.asarray((half * np.abs(weights) + np.minimum(weights, 0)).sum(-1, keepdims=True))

    def project(self, x: Array, tables: Tables, /) -> Array:
        read, weights, _ = _prepared(self, tables)
        columns = np.zeros((self.features + 1, len(x)), np.float32)
        columns[:-1] = transposed(x)
        sums = step_sums(weights, read, columns)
        return np.asarray(sums.reshape(-1, len(x))[: self.dim].astype(np.int32).T)

    def _phase(self, x: Array, tables: Tables) -> Array:
        _, _, offsets = _prepared(self, tables)
        sums = self.project(x.clip(*self.input_range), tables)
        sums += offsets
        sums >>= self.turn_bits - self.phase_bits
        return np.asarray(sums.astype(np.uint8) & (1 << self.phase_bits) - 1)

    def matrix(self, tables: Tables, /, dim: int | None = None) -> Array:
        dims = np.arange(dim or self.dim)
        matrix = np.zeros((self.features + 1, len(dims)), np.int8)
        read = self.features_read(tables)[dims // self.points]
        matrix[read.T, dims] = tables.arrays["weights"][:, dims]
        return matrix[:-1]


def step_sums(weights: Array, read: Array, columns: Array) -> Array:
    """Return the weighted sums, (steps, P, n), of the features that each step reads.

    `weights` is (steps, P, K), `read` is (steps, K), and `columns` has a row for each feature.
    """
    sums = np.empty((*weights.shape[:2], columns.shape[1]), np.float32)
    for steps, features in gathered(read, columns):
        np.matmul(weights[steps], features, out=sums[steps])
    return sums


def gathered(read: Array, columns: Array) -> Iterator[tuple[slice, Array]]:
    """Yield a few steps at a time, with the rows of `columns` that they `read`, (steps, K, n)."""
    count = 1 + _CACHED_FEATURES // max(read.shape[1] * columns.shape[1], 1)
    for first in range(0, len(read), count):
        steps = slice(first, first + count)
        yield steps, columns.take(read[steps], axis=0)


def _least_shift(feature_bits: int) -> int:
    """Return the shift at which a phase of such features has its fewest bits."""
    return max(_LEAST_PHASE_BITS - PHASE_BITS + INPUT_BITS - feature_bits, 0)


@lru_cache(maxsize=1)
def _prepared(projection: LearntProjection, tables: Tables) -> tuple[Array, Array, Array]:
    """Return the features of each step, its weights, and what is added to each dimension's sum."""
    weights = projection.by_step(tables.arrays["weights"])
    constants = projection.constants(weights).ravel()[: projection.dim].astype(np.int32)
    low_bits = projection.turn_bits - projection.phase_bits
    phases = tables.arrays["phases"].astype(np.int32) << low_bits
    return projection.features_read(tables), weights, constants + phases
