"""Every kind of encoder, by its name."""

from .base import Encoder
from .external import Hypervectors, StoredProjection
from .framed import Framed
from .gaussian import GaussianProjection
from .hadamard import HadamardProjection
from .local import LocalProjection
from .ngram import Ngram
from .projection import RandomProjection
from .record import Record
from .spatiotemporal import Spatiotemporal

BASES: dict[str, type[RandomProjection]] = {
    basis.kind: basis for basis in (HadamardProjection, GaussianProjection, LocalProjection)
}
_OTHERS: list[type[Encoder]] = [
    Record,
    Ngram,
    Spatiotemporal,
    Hypervectors,
    StoredProjection,
    Framed,
]
ENCODERS: dict[str, type[Encoder]] = {**BASES, **{encoder.kind: encoder for encoder in _OTHERS}}
