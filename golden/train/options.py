"""The user's choices for training."""

import math
from dataclasses import dataclass, replace
from typing import Any

from thermohd.golden.encoders import BASES, ENCODERS
from thermohd.golden.encoders.base import MAX_DIM, MAX_FEATURES
from thermohd.golden.encoders.framed import FRAME_SIZES, FRAMINGS, MAX_BLOCKS
from thermohd.golden.encoders.ngram import MAX_NGRAM
from thermohd.golden.encoders.projection import ACTIVATIONS, MAX_SHIFT
from thermohd.golden.encoders.record import LEVEL_VECTORS
from thermohd.golden.errors import ThermoHDError, require_choice, require_positive, require_range
from thermohd.golden.inputs.scaling import FULL_SCALE, SCALINGS
from thermohd.golden.memory.thermometer import TQHD
from thermohd.golden.model.model import MAX_SEED

from .augment import MAX_JITTER

TRAININGS = ("aware", "perceptron", "centroid")

_PROJECTING = dict.fromkeys(
    ["basis", "sigma", "shift", "scaling", "framing", "frame", "blocks", "width", "jitter"]
)
#: For each encoder, the options that not all encoders have. Their defaults are the TQHD paper's;
#: None leaves the choice to the trainer.
OWN_OPTIONS: dict[str, dict[str, Any]] = {
    "rff": _PROJECTING,
    "rp": _PROJECTING,
    "record": {"levels": 10, "level_vectors": "thermometer", "value_range": None, "scaling": None},
    "ngram": {"ngram": 3, "length": 128},
    "spatiotemporal": {
        "levels": 21, "level_vectors": "correlated", "value_range": None, "scaling": None,
        "ngram": 4, "length": 6,
    },
}  # fmt: skip


def foreign_options(encoder: str) -> list[str]:
    """The options that mean nothing to `encoder`."""
    require_choice("encoder", encoder, OWN_OPTIONS)
    special = {name for own in OWN_OPTIONS.values() for name in own}
    return sorted(special - OWN_OPTIONS[encoder].keys())


def default_encoder(shape: tuple[int, ...]) -> str:
    """For raw samples of `shape`, which is empty for text."""
    return "rff" if shape else "ngram"


@dataclass(frozen=True, kw_only=True)
class Options:
    """What to train. An option left at None is chosen by the trainer.

    encoder: `rff` (cosine of a projection), `rp` (the projection itself), `record`, `ngram` or
        `spatiotemporal`. The default is `rff`, or `ngram` for text.
    basis: of a projection, `hadamard`, `gaussian` or, for aligned images, `local`.
    framing: `none`, or a front end of `frames` (of a signal) or `patches` (of an image).
    frame, blocks: the values in a frame or patch, and how many transforms it goes through.
    width: of an image that comes as a flat row.
    training: `aware`, or the papers' `perceptron` or `centroid` followed by TQHD.
    dim: D, the number of dimensions.
    bits, poles, first_pole: TQHD's B, I (default B + 1) and outermost pole in deviations.
    points: P, the dimensions in a step of the encoder; the size of the Hadamard butterfly.
    sigma: the RFF bandwidth; the deviation, in radians, of a typical projection.
    shift: the low bits of a projection that its phase leaves out; it is part of the circuit.
    scaling: `feature` (a scale for each), `shared` (one for all) or `sensor` (one for each channel
        of 16-bit readings, in the fixed point of a stand-alone board).
    levels, level_vectors: how many levels an input has, `thermometer` or `correlated`.
    value_range: the values of the first and last level; by default the data's own range.
    ngram, length: the symbols or instants in an n-gram, and in a sample.
    margin: by how much `aware` training wants the right class to win, in units of sqrt(D x B).
    jitter: the most pixels by which `aware` training moves an image, for the `local` basis.
    epochs: passes over the data, for `aware` and `perceptron`.
    """

    encoder: str | None = None
    basis: str | None = None
    training: str = "aware"
    dim: int | None = None
    bits: int = 3
    poles: int | None = None
    first_pole: float = 1.0
    points: int | None = None
    sigma: float | None = None
    shift: int | None = None
    scaling: str | None = None
    framing: str | None = None
    frame: int | None = None
    blocks: int | None = None
    width: int | None = None
    levels: int | None = None
    level_vectors: str | None = None
    value_range: tuple[float, float] | None = None
    ngram: int | None = None
    length: int | None = None
    margin: float | None = None
    jitter: int | None = None
    epochs: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("training", self.training, TRAININGS)
        require_range("seed", self.seed, 0, MAX_SEED)
        self.quantizer()
        for name, choices in (
            ("basis", BASES), ("scaling", (*SCALINGS, "sensor")),
            ("level_vectors", LEVEL_VECTORS),
            ("framing", ("none", *FRAMINGS)), ("frame", FRAME_SIZES),
        ):  # fmt: skip
            if (choice := getattr(self, name)) is not None:
                require_choice(name, choice, choices)
        for name, low, high in (
            ("dim", 1, MAX_DIM), ("epochs", 1, 100_000), ("levels", 2, FULL_SCALE),
            ("ngram", 1, MAX_NGRAM), ("length", 1, MAX_FEATURES), ("blocks", 1, MAX_BLOCKS),
            ("width", 1, MAX_FEATURES), ("shift", 0, MAX_SHIFT), ("jitter", 0, MAX_JITTER),
        ):  # fmt: skip
            if (number := getattr(self, name)) is not None:
                require_range(name, number, low, high)
        if self.margin is not None and not 0.001 <= self.margin <= 100:
            raise ThermoHDError(f"the margin must be from 0.001 to 100, not {self.margin:g}")
        if self.sigma is not None:
            require_positive("sigma", self.sigma)
            if self.sigma > 1e6:
                raise ThermoHDError(f"sigma must be at most 1e6, not {self.sigma:g}")
        if self.value_range is not None:
            ends = tuple(map(float, self.value_range))
            if len(ends) != 2 or not 0 < ends[1] - ends[0] < math.inf:
                raise ThermoHDError(f"the value range must be a low and a higher end, not {ends}")
            object.__setattr__(self, "value_range", ends)
        for name in foreign_options(self.encoder) if self.encoder is not None else ():
            if getattr(self, name) is not None:
                flag = name.replace("_", "-")
                raise ThermoHDError(f"--{flag} means nothing to the {self.encoder} encoder")
        if self.margin is not None and self.training != "aware":
            raise ThermoHDError("--margin needs --training aware")
        if self.jitter and (self.basis, self.training) != ("local", "aware"):
            raise ThermoHDError("--jitter needs --basis local and --training aware")
        sized = self.frame or self.blocks
        if (sized or self.kind == "framed") and self.basis not in (None, "hadamard"):
            raise ThermoHDError(f"a front end feeds the hadamard basis, not the {self.basis} one")
        if sized and self.framing == "none":
            raise ThermoHDError("--frame and --blocks mean nothing with --framing none")
        if self.points is not None:
            require_choice("points", self.points, ENCODERS[self.kind].allowed_points)

    @property
    def projects(self) -> bool:
        return self.encoder in (None, *ACTIVATIONS)

    @property
    def kind(self) -> str:
        """The name of the encoder's class in `ENCODERS`."""
        if self.framing in FRAMINGS:
            return "framed"
        return (self.basis or "hadamard") if self.projects else str(self.encoder)

    def structure(self) -> str:
        """The settled front end, basis and encoder, in a few words."""
        front = self.frame and f"{self.framing} of {self.frame} x {self.blocks},"
        return " ".join(str(part) for part in (front, self.basis, self.encoder) if part)

    def describe(self) -> str:
        scaling = f", {self.scaling} scaling" if self.scaling else ""
        sigma = f", sigma {self.sigma:.3g}" if self.sigma else ""
        schooling = {"margin": self.margin, "jitter": self.jitter}
        rest = "".join(f", {name} {value:g}" for name, value in schooling.items() if value)
        return f"{self.structure()}, dim {self.dim}{scaling}{sigma}{rest}"

    def quantizer(self) -> TQHD:
        poles = self.bits + 1 if self.poles is None else self.poles
        return TQHD(bits=self.bits, poles=poles, first_pole=self.first_pole)

    def with_defaults(self, shape: tuple[int, ...]) -> Options:
        """With the encoder and its fixed defaults filled in, for raw samples of `shape`."""
        encoder = self.encoder or default_encoder(shape)
        defaults = dict(OWN_OPTIONS[encoder])
        if encoder == "spatiotemporal" and shape:
            defaults["length"] = min(max(defaults["length"], self.ngram or 0), shape[0])
        if "ngram" in defaults:
            defaults["ngram"] = min(defaults["ngram"], self.length or defaults["length"])
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return replace(self, encoder=encoder, **unset)

    def point_choices(self) -> tuple[int, ...]:
        """The values of P worth trying, in order of preference."""
        if self.points:
            return (self.points,)
        if self.kind == "spatiotemporal":
            # In a shorter cycle, two n-grams would overlap at both ends.
            return (8 if (self.ngram or 0) <= 4 else 16,)
        preferred: dict[str, tuple[int, ...]] = dict.fromkeys(
            ["hadamard", "framed"], (8, 16, 32, 4)
        )
        preferred |= {"local": (8,), "record": (16, 8, 32, 4)}
        return preferred.get(self.kind, ENCODERS[self.kind].allowed_points)
