"""The training options, checked against the encoder, front end and method that they select."""

from dataclasses import dataclass, replace
from typing import Any

from thermohd.golden.encoders import ENCODERS
from thermohd.golden.encoders.base import Encoder
from thermohd.golden.encoders.learnt import LearntProjection
from thermohd.golden.encoders.projection import LEARNT_OPTIONS
from thermohd.golden.errors import ThermoHDError, require_choice
from thermohd.golden.frontends import FRONT_ENDS, framings
from thermohd.golden.frontends.base import FrontEnd
from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.golden.memory.thermometer import TQHD
from thermohd.golden.options import OptionValues, flag

from .methods import METHODS, Method

_DEFAULT_ENCODER, _TEXT_ENCODER = "rff", "ngram"


def encoder_names() -> list[str]:
    """Return the values that `--encoder` may have."""
    return list(dict.fromkeys(name for encoder in ENCODERS.values() for name in encoder.names))


def encoder_classes(name: str) -> dict[str, type[Encoder]]:
    """Return the classes that `--encoder name` may select, by their `kind`, the usual one first."""
    if found := {kind: encoder for kind, encoder in ENCODERS.items() if name in encoder.names}:
        return found
    raise ThermoHDError(f"encoder must be one of {', '.join(encoder_names())}, not {name!r}")


def default_encoder(shape: tuple[int, ...]) -> str:
    """Return the name of the encoder for raw samples of this `shape`, which is empty for text."""
    return _DEFAULT_ENCODER if shape else _TEXT_ENCODER


def own_options(encoder: str) -> set[str]:
    """Return the options that go with `--encoder encoder`, and not with every encoder."""
    own = {name for each in encoder_classes(encoder).values() for name in each.own_options}
    return own | front_end_options() if "framing" in own else own


def foreign_options(encoder: str) -> list[str]:
    """Return the options that belong only to other encoders."""
    special = {name for each in ENCODERS.values() for name in each.own_options}
    return sorted((special | front_end_options()) - own_options(encoder))


def front_end_options() -> set[str]:
    """Return the options that belong to any of the front ends."""
    return {name for front_end in FRONT_ENDS.values() for name in front_end.own_options}


@dataclass(frozen=True, kw_only=True)
class Options(OptionValues):
    """What to train. The search chooses each option that is left at None.

    Parameters
    ----------
    **options
        The training options of `train`, by the same names. Values that are out of range, or that
        do not go together, raise `ThermoHDError`.

    Examples
    --------
    >>> import thermohd
    >>> options = thermohd.Options(encoder="record", dim=512)
    >>> options.takes("levels"), options.takes("sigma")
    (True, False)
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("training", self.training, METHODS)
        self.quantizer()
        for name in foreign_options(self.encoder) if self.encoder is not None else ():
            if getattr(self, name) is not None:
                raise ThermoHDError(f"{flag(name)} means nothing to the {self.encoder} encoder")
        if self.basis is not None:
            require_choice("basis", self.basis, encoder_classes(self.encoder or _DEFAULT_ENCODER))
        if self.margin is not None and not self.takes("margin"):
            raise ThermoHDError("--margin needs --training aware")
        if self.jitter and not self.takes("jitter"):
            raise ThermoHDError("--jitter needs --training aware, and --basis local or learnt")
        for name in LEARNT_OPTIONS:
            if getattr(self, name) is not None and not self.learns_basis:
                raise ThermoHDError(f"{flag(name)} needs --basis learnt")
        if self.feature_bits is not None:
            allowed = (
                (INPUT_BITS,) if self.front_end_class else self.encoder_class.allowed_feature_bits
            )
            require_choice(f"feature bits, with {self.structure()},", self.feature_bits, allowed)
        if self.scaling == "rank" and self.front_end_class:
            raise ThermoHDError("--scaling rank is for tables, so it needs --framing none")
        self._check_front_end()
        if self.points is not None:
            require_choice("points", self.points, self.encoder_class.allowed_points)

    def _check_front_end(self) -> None:
        if self.framing is not None:
            require_choice("framing", self.framing, ("none", *framings()))
        given = [flag(name) for name in sorted(front_end_options()) if getattr(self, name)]
        if (given or self.front_end_class) and not self.takes("framing"):
            raise ThermoHDError(f"a front end cannot feed the {self.basis} basis")
        if given and self.framing == "none":
            raise ThermoHDError(f"{given[0]} means nothing with --framing none")

    @property
    def encoder_class(self) -> type[Encoder]:
        """The class that `encoder` and `basis` select, or the usual one while they are open."""
        classes = encoder_classes(self.encoder or _DEFAULT_ENCODER)
        return classes[self.basis or next(iter(classes))]

    @property
    def front_end_class(self) -> type[FrontEnd] | None:
        """The class that `framing` selects, if it selects one."""
        return framings().get(self.framing or "none")

    @property
    def method(self) -> Method:
        """The training method that `training` selects."""
        return METHODS[self.training]

    @property
    def projects(self) -> bool:
        """Whether the encoder is a projection."""
        return self.takes("basis")

    @property
    def learns_basis(self) -> bool:
        """Whether the projection is learnt from the data."""
        return self.basis == LearntProjection.kind

    def takes(self, name: str) -> bool:
        """Say whether an option has any effect with this encoder, basis and training method.

        Parameters
        ----------
        name
            The name of the option, as a Python keyword.

        Returns
        -------
        bool
        """
        return not (
            name in self.method.foreign_options()
            or name in foreign_options(self.encoder or _DEFAULT_ENCODER)
            or name in self.encoder_class.unused_options(self)
        )

    def structure(self) -> str:
        """Name the front end, the basis and the encoder in a few words."""
        front_end = self.front_end_class and self.framing
        if self.frame:
            front_end = f"{self.framing} of {self.frame} x {self.blocks},"
        return " ".join(str(part) for part in (front_end, self.basis, self.encoder) if part)

    def describe(self) -> str:
        """Name the structure and the options that the search chooses, in one line."""
        parts = [self.structure(), f"dim {self.dim}"]
        if self.scaling:
            parts.append(f"{self.scaling} scaling")
        for name in ("feature_bits", "fan_in", "weight_bits", "sigma", "margin", "jitter", "noise"):
            if value := getattr(self, name):
                parts.append(f"{name.replace('_', ' ')} {value:.3g}")
        return ", ".join(parts)

    def quantizer(self) -> TQHD:
        """Make the quantiser that `bits`, `poles` and `first_pole` describe."""
        return TQHD.of(self)

    def with_defaults(self, shape: tuple[int, ...]) -> Options:
        """Fill in the encoder and its defaults, for raw samples of this `shape`."""
        named = replace(self, encoder=self.encoder or default_encoder(shape))
        defaults: dict[str, Any] = named.encoder_class.defaults(named, shape)
        return replace(named, **{k: v for k, v in defaults.items() if getattr(self, k) is None})

    def point_choices(self) -> tuple[int, ...]:
        """Return the values of P that are worth trying, in order of preference."""
        return (self.points,) if self.points else self.encoder_class.point_choices(self)
