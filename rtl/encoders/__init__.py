"""The circuit for each kind of encoder."""

from thermohd.golden.encoders.base import Encoder
from thermohd.rtl.spec.design import Design

from .base import EncoderCircuit
from .framed.circuit import FramedCircuit
from .gaussian import GaussianCircuit
from .hadamard import HadamardCircuit
from .local import LocalCircuit
from .ngram import NgramCircuit
from .passthrough import HypervectorCircuit
from .record import RecordCircuit
from .spatiotemporal import SpatiotemporalCircuit
from .stored import StoredCircuit

CIRCUITS: dict[str, type[EncoderCircuit]] = {
    "hadamard": HadamardCircuit,
    "gaussian": GaussianCircuit,
    "local": LocalCircuit,
    "framed": FramedCircuit,
    "stored": StoredCircuit,
    "record": RecordCircuit,
    "ngram": NgramCircuit,
    "spatiotemporal": SpatiotemporalCircuit,
    "hypervectors": HypervectorCircuit,
}


def circuit_class(encoder: Encoder) -> type[EncoderCircuit]:
    return CIRCUITS[encoder.kind]


def circuit_of(design: Design) -> EncoderCircuit:
    return circuit_class(design.geometry.encoder)(design)
