"""The encoders, which turn a sample's int8 features into a hypervector.

To add one, write a subclass of `Encoder` and list it here.
"""

from dataclasses import Field, fields
from typing import Any

from thermohd.golden.frontends import FRONT_ENDS

from .base import Encoder
from .composite import Composite
from .gaussian import GaussianProjection
from .hadamard import HadamardProjection
from .learnt import LearntProjection
from .local import LocalProjection
from .ngram import Ngram
from .passthrough import Hypervectors
from .record import Record
from .spatiotemporal import Spatiotemporal
from .stored import StoredProjection

#: Every encoder by its `kind`, in the order in which the search tries them.
ENCODERS: dict[str, type[Encoder]] = {
    encoder.kind: encoder
    for encoder in list[type[Encoder]](
        [
            HadamardProjection,
            GaussianProjection,
            LocalProjection,
            LearntProjection,
            Record,
            Ngram,
            Spatiotemporal,
            Hypervectors,
            StoredProjection,
        ]
    )
}


def setting_fields(kind: str) -> list[Field[Any]]:
    """Return the fields behind the `settings` of an encoder of this `kind`, in their order."""
    if kind in ENCODERS:
        return list(fields(ENCODERS[kind]))
    front_end, inner = Composite.split_kind(kind)
    # Both parts start with the field `features`, which the settings hold only once.
    return [*fields(ENCODERS[inner]), *fields(FRONT_ENDS[front_end])[1:]]


def encoder_from(kind: str, settings: dict[str, Any]) -> Encoder:
    """Make an encoder again from its `kind` and its `settings`."""
    if kind in ENCODERS:
        return ENCODERS[kind](**settings)
    front_end, inner = Composite.split_kind(kind)
    return Composite.from_settings(FRONT_ENDS[front_end], ENCODERS[inner], settings)
