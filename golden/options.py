"""The user's choices for training."""

from dataclasses import dataclass

from .errors import ThermoHDError, require_choice, require_positive, require_range
from .model import BASES, MAX_SEED
from .projection import ACTIVATIONS, MAX_DIM
from .scaling import SCALINGS
from .thermometer import TQHD

TRAININGS = ("aware", "perceptron", "centroid")


@dataclass(frozen=True, kw_only=True)
class Options:
    """What to train. An option left at None is chosen by the trainer.

    encoder: `rff` (cosine of the projection) or `rp` (the projection itself).
    basis: `hadamard` or `gaussian`.
    training: `aware`, or the papers' `perceptron` or `centroid` followed by TQHD.
    dim: D, the number of dimensions.
    bits, poles, first_pole: TQHD's B, I (default B + 1) and outermost pole in deviations.
    points: P, the size of the Hadamard butterfly.
    sigma: the RFF bandwidth; the deviation, in radians, of a typical projection.
    scaling: `feature` (each to unit variance) or `shared` (one factor for all).
    epochs: passes over the data, for `aware` and `perceptron`.
    """

    encoder: str = "rff"
    basis: str | None = None
    training: str = "aware"
    dim: int | None = None
    bits: int = 3
    poles: int | None = None
    first_pole: float = 1.0
    points: int | None = None
    sigma: float | None = None
    scaling: str | None = None
    epochs: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("encoder", self.encoder, ACTIVATIONS)
        require_choice("training", self.training, TRAININGS)
        require_range("seed", self.seed, 0, MAX_SEED)
        self.quantizer()
        if self.basis is not None:
            require_choice("basis", self.basis, BASES)
        if self.scaling is not None:
            require_choice("scaling", self.scaling, SCALINGS)
        if self.dim is not None:
            require_range("dim", self.dim, 1, MAX_DIM)
        if self.points is not None:
            require_choice("points", self.points, BASES[self.basis or "hadamard"].allowed_points)
        if self.epochs is not None:
            require_range("epochs", self.epochs, 1, 100_000)
        if self.sigma is not None:
            require_positive("sigma", self.sigma)
            if self.sigma > 1e6:
                raise ThermoHDError(f"sigma must be at most 1e6, not {self.sigma:g}")

    def quantizer(self) -> TQHD:
        poles = self.bits + 1 if self.poles is None else self.poles
        return TQHD(bits=self.bits, poles=poles, first_pole=self.first_pole)
