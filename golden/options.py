"""The table of training options: each one's type, range, help, and where it applies.

The command line, the Python keywords, `--like` and the axes of a sweep all come from this table.
The command line reads it at every start, so this module must not import NumPy.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypedDict

from .errors import ThermoHDError, require_choice, require_range

MAX_DIM = 65_536
MAX_FEATURES = 65_536
MAX_BITS = 31
MAX_SEED = (1 << 32) - 1
MAX_SHIFT = 24
MAX_LEVELS = 128
MAX_NGRAM = 8
MAX_BLOCKS = 8
FRAME_SIZES = (32, 64, 128)
FEATURE_BITS = (2, 4, 8)
WEIGHT_BITS = (2, 3)
FAN_INS = (2, 4, 8, 16, 32, 64)
LEVEL_VECTORS = ("thermometer", "correlated")


@dataclass(frozen=True, kw_only=True)
class Option:
    """One row of a table of options. Its name, type and default are those of its dataclass field.

    Attributes
    ----------
    placeholder
        The word that stands for the value in `--help`. An option of several values has several.
    help
        What the option does, in whole sentences.
    subject
        The heading under which `--help` lists it.
    choices, limits
        The allowed values, or the lowest and the highest. Neither is given if other code checks.
    stage
        For a training option, what it changes: `encoding`, `quantizer` or `learning`.
    shapes_circuit
        Whether a model with another value needs another bitstream.
    """

    placeholder: str | tuple[str, ...]
    help: str
    subject: str
    choices: tuple[object, ...] = ()
    limits: tuple[float, float] | None = None
    stage: str = "encoding"
    shapes_circuit: bool = False

    def check(self, name: str, value: Any) -> None:
        """Refuse a `value` of the option `name` that is outside its choices or its limits."""
        if self.choices:
            require_choice(name, value, self.choices)
        match self.limits:
            case int(low), int(high):
                require_range(name, value, low, high)
            case low, high if not low <= value <= high:
                raise ThermoHDError(f"{name} must be from {low:g} to {high:g}, not {value:g}")


def option(placeholder: str | tuple[str, ...], text: str, default: Any = None, **row: Any) -> Any:
    """Make a dataclass field that carries its `Option`, whose help is `text`."""
    return field(
        default=default, metadata={"option": Option(placeholder=placeholder, help=text, **row)}
    )


def table_of(options: Any) -> dict[str, Option]:
    """Return the rows of a dataclass whose fields were made by `option`, by name."""
    return {each.name: each.metadata["option"] for each in fields(options)}


def flag(name: str) -> str:
    """Spell the option `name` as the command line does."""
    return "--" + name.replace("_", "-")


_MODEL, _QUANTIZER, _TRAINING = "model", "quantiser", "training"
_PROJECTION, _FRONT_END = "projection (rff and rp)", "front end"
_ITEMS = "record, ngram and spatiotemporal encoders"


@dataclass(frozen=True, kw_only=True)
class OptionValues:
    """A value for each training option. The search chooses those that are left at None.

    Each encoder, front end and training method lists the options that are its own. Their subclass
    `Options` checks the values against those lists.
    """

    encoder: str | None = option(
        "NAME",
        "The encoder: rff (the cosine of a projection), rp (the projection itself), record, ngram "
        "or spatiotemporal. The default is rff, or ngram for text.",
        subject=_MODEL,
        shapes_circuit=True,
    )
    basis: str | None = option(
        "NAME",
        "The projection's basis: learnt from the data, or random: hadamard, gaussian or, for "
        "aligned images, local.",
        subject=_PROJECTION,
        shapes_circuit=True,
    )
    training: str = option(
        "NAME",
        "The training method: aware (the default), or the papers' perceptron or centroid.",
        default="aware",
        subject=_TRAINING,
        stage="learning",
    )
    dim: int | None = option(
        "D",
        "The number of dimensions in a hypervector.",
        subject=_MODEL,
        limits=(1, MAX_DIM),
        shapes_circuit=True,
    )
    bits: int = option(
        "B",
        "The number of thermometer bits for each dimension. The default is 3.",
        default=3,
        subject=_QUANTIZER,
        limits=(1, MAX_BITS),
        stage="quantizer",
        shapes_circuit=True,
    )
    poles: int | None = option(
        "I",
        "The number of values, or poles, that the quantiser rounds to. The default is B + 1.",
        subject=_QUANTIZER,
        stage="quantizer",
    )
    first_pole: float = option(
        "S",
        "The position of the outermost pole, in standard deviations. The default is 1.",
        default=1.0,
        subject=_QUANTIZER,
        stage="quantizer",
    )
    points: int | None = option(
        "P",
        "The number of dimensions that the encoder makes in one step. For the hadamard basis, that "
        "is the size of the butterfly.",
        subject=_MODEL,
        shapes_circuit=True,
    )
    sigma: float | None = option(
        "S",
        "The bandwidth of rff: the standard deviation of a typical projection, in radians.",
        subject=_PROJECTION,
        limits=(1e-12, 1e6),
    )
    shift: int | None = option(
        "N",
        "The number of low bits that a projection loses before its cosine. By default it follows "
        "from sigma.",
        subject=_PROJECTION,
        limits=(0, MAX_SHIFT),
        shapes_circuit=True,
    )
    feature_bits: int | None = option(
        "N",
        "The width of a feature: 2, 4 or 8 bits. Narrow features are packed into bytes.",
        subject=_PROJECTION,
        choices=FEATURE_BITS,
        shapes_circuit=True,
    )
    fan_in: int | None = option(
        "K",
        "The number of features that each dimension of the learnt basis reads: a power of two "
        "from 2 to 64.",
        subject=_PROJECTION,
        choices=FAN_INS,
        shapes_circuit=True,
    )
    weight_bits: int | None = option(
        "N",
        "The width of the learnt basis's weights: 2 bits for -1 to 1, or 3 bits for -3 to 3.",
        subject=_PROJECTION,
        choices=WEIGHT_BITS,
        shapes_circuit=True,
    )
    scaling: str | None = option(
        "NAME",
        "How the inputs are scaled: feature (a scale for each), shared (one for all), rank (each "
        "by its rank among the training values) or sensor (a scale for each channel, as a "
        "stand-alone board does it).",
        subject=_MODEL,
        choices=("feature", "shared", "rank", "sensor"),
    )
    framing: str | None = option(
        "NAME",
        "The front end: none, frames (for vibration) or patches (for textures).",
        subject=_FRONT_END,
        shapes_circuit=True,
    )
    frame: int | None = option(
        "N",
        "The number of values in a frame or a patch: 32, 64 or 128.",
        subject=_FRONT_END,
        choices=FRAME_SIZES,
        shapes_circuit=True,
    )
    blocks: int | None = option(
        "N",
        "The number of Hadamard transforms that each frame goes through, from 1 to 8.",
        subject=_FRONT_END,
        limits=(1, MAX_BLOCKS),
        shapes_circuit=True,
    )
    width: int | None = option(
        "W",
        "The width in pixels, if each image comes as one flat row. A width of 1 says that the "
        "rows are no images.",
        subject=_PROJECTION,
        limits=(1, MAX_FEATURES),
        shapes_circuit=True,
    )
    levels: int | None = option(
        "N",
        "The number of levels that an input is rounded to. The default is 10 for record and 21 "
        "for spatiotemporal.",
        subject=_ITEMS,
        limits=(2, MAX_LEVELS),
        shapes_circuit=True,
    )
    level_vectors: str | None = option(
        "NAME",
        "How the levels' hypervectors are made: thermometer (the default for record) or "
        "correlated (the default for spatiotemporal).",
        subject=_ITEMS,
        choices=LEVEL_VECTORS,
        shapes_circuit=True,
    )
    value_range: tuple[float, float] | None = option(
        ("LOW", "HIGH"),
        "The values of the first and the last level. The default is the training data's range.",
        subject=_ITEMS,
    )
    ngram: int | None = option(
        "N",
        "The number of symbols or instants in an n-gram. The default is 3 for ngram and 4 for "
        "spatiotemporal.",
        subject=_ITEMS,
        limits=(1, MAX_NGRAM),
        shapes_circuit=True,
    )
    length: int | None = option(
        "N",
        "The number of bytes of a line (128 by default), or of instants of a window (6 by "
        "default), that the encoder reads.",
        subject=_ITEMS,
        limits=(1, MAX_FEATURES),
        shapes_circuit=True,
    )
    margin: float | None = option(
        "M",
        "By how much aware training wants the right class to win, in units of sqrt(D x B).",
        subject=_TRAINING,
        limits=(0.001, 100.0),
        stage="learning",
    )
    jitter: int | None = option(
        "N",
        "The most pixels by which aware training moves an image, for the local and the learnt "
        "basis.",
        subject=_TRAINING,
        limits=(0, 4),
    )
    noise: float | None = option(
        "S",
        "The noise that is added to each feature while a basis is learnt, in standard deviations.",
        subject=_TRAINING,
        limits=(0.0, 10.0),
        stage="learning",
    )
    epochs: int | None = option(
        "N",
        "The number of passes over the data. The default depends on the amount of data.",
        subject=_TRAINING,
        limits=(1, 100_000),
        stage="learning",
    )
    seed: int = option(
        "N",
        "The seed of the basis and of the order of training. The default is 0.",
        default=0,
        subject=_TRAINING,
        limits=(0, MAX_SEED),
    )

    def __post_init__(self) -> None:
        for each in fields(self):
            if (value := getattr(self, each.name)) is not None or each.default is not None:
                each.metadata["option"].check(each.name, value)
        if self.value_range is not None:
            ends = tuple(map(float, self.value_range))
            if len(ends) != 2 or not 0 < ends[1] - ends[0] < math.inf:
                raise ThermoHDError(f"the value range must be a low and a higher end, not {ends}")
            object.__setattr__(self, "value_range", ends)


OPTIONS = table_of(OptionValues)


# A type checker cannot read keywords from a dataclass, so the next two classes repeat the names and
# types above. A test keeps the three alike.
class OptionKeywords(TypedDict, total=False):
    """The training options, as keywords of `train` and `tune`."""

    encoder: str | None
    basis: str | None
    training: str
    dim: int | None
    bits: int
    poles: int | None
    first_pole: float
    points: int | None
    sigma: float | None
    shift: int | None
    feature_bits: int | None
    fan_in: int | None
    weight_bits: int | None
    scaling: str | None
    framing: str | None
    frame: int | None
    blocks: int | None
    width: int | None
    levels: int | None
    level_vectors: str | None
    value_range: tuple[float, float] | None
    ngram: int | None
    length: int | None
    margin: float | None
    jitter: int | None
    noise: float | None
    epochs: int | None
    seed: int


class SweepKeywords(TypedDict, total=False):
    """The training options, as keywords of `sweep`, which takes several values of each."""

    encoder: str | Sequence[str] | None
    basis: str | Sequence[str] | None
    training: str | Sequence[str]
    dim: int | Sequence[int] | None
    bits: int | Sequence[int]
    poles: int | Sequence[int] | None
    first_pole: float | Sequence[float]
    points: int | Sequence[int] | None
    sigma: float | Sequence[float] | None
    shift: int | Sequence[int] | None
    feature_bits: int | Sequence[int] | None
    fan_in: int | Sequence[int] | None
    weight_bits: int | Sequence[int] | None
    scaling: str | Sequence[str] | None
    framing: str | Sequence[str] | None
    frame: int | Sequence[int] | None
    blocks: int | Sequence[int] | None
    width: int | Sequence[int] | None
    levels: int | Sequence[int] | None
    level_vectors: str | Sequence[str] | None
    value_range: tuple[float, float] | None
    ngram: int | Sequence[int] | None
    length: int | Sequence[int] | None
    margin: float | Sequence[float] | None
    jitter: int | Sequence[int] | None
    noise: float | Sequence[float] | None
    epochs: int | Sequence[int] | None
    seed: int | Sequence[int]
