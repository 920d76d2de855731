"""The circuits of the encoders. To add one, write a subclass of `EncoderCircuit` and list it."""

from collections.abc import Iterator

from thermohd.golden.encoders.base import Encoder
from thermohd.golden.encoders.composite import Composite
from thermohd.rtl.spec.design import Design

from .base import EncoderCircuit
from .composite import CompositeCircuit, composite_widths
from .gaussian import GaussianCircuit
from .hadamard import HadamardCircuit
from .learnt import LearntCircuit
from .local import LocalCircuit
from .ngram import NgramCircuit
from .passthrough import HypervectorCircuit
from .record import RecordCircuit
from .spatiotemporal import SpatiotemporalCircuit
from .stored import StoredCircuit

#: The circuit for each `kind` of encoder.
CIRCUITS: dict[str, type[EncoderCircuit]] = {
    "hadamard": HadamardCircuit,
    "gaussian": GaussianCircuit,
    "local": LocalCircuit,
    "learnt": LearntCircuit,
    "stored": StoredCircuit,
    "record": RecordCircuit,
    "ngram": NgramCircuit,
    "spatiotemporal": SpatiotemporalCircuit,
    "hypervectors": HypervectorCircuit,
}


def circuit_of(design: Design) -> EncoderCircuit:
    """Return the circuit of the design's encoder, with its front end if it has one."""
    encoder = design.geometry.encoder
    if isinstance(encoder, Composite):
        return CompositeCircuit(design, CIRCUITS[encoder.inner.kind])
    return CIRCUITS[encoder.kind](design)


def widths_of(encoder: Encoder, most_input_lanes: int) -> Iterator[tuple[int, int]]:
    """Yield the pairs of `input_lanes` and `steps` that the planner should try for `encoder`."""
    if isinstance(encoder, Composite):
        return composite_widths(encoder, CIRCUITS[encoder.inner.kind], most_input_lanes)
    return CIRCUITS[encoder.kind].widths(encoder, most_input_lanes)
