"""The user's choices for training."""

from dataclasses import dataclass, replace
from typing import Any

from thermohd.golden.encoders import BASES, ENCODERS
from thermohd.golden.encoders.framed import FRAMINGS
from thermohd.golden.encoders.projection import ACTIVATIONS
from thermohd.golden.errors import ThermoHDError, require_choice
from thermohd.golden.memory.thermometer import TQHD
from thermohd.golden.options import OptionValues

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
class Options(OptionValues):
    """What to train. An option left at None is chosen by the search."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("training", self.training, TRAININGS)
        self.quantizer()
        if self.basis is not None:
            require_choice("basis", self.basis, BASES)
        if self.framing is not None:
            require_choice("framing", self.framing, ("none", *FRAMINGS))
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

    def takes(self, name: str) -> bool:
        """Whether the option `name` has any effect with this encoder, basis and training method."""
        if name in foreign_options(self.encoder or "rff") or (name, self.encoder) == (
            "sigma",
            "rp",
        ):
            return False
        if name in ("margin", "jitter"):
            return self.training == "aware" and (name == "margin" or self.basis == "local")
        return True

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
