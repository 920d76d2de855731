"""How an encoder's loadable memories are laid out for a design's folding."""

import math

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.encoders.composite import Composite
from thermohd.golden.encoders.learnt import LearntProjection
from thermohd.golden.model.model import Model
from thermohd.golden.tables import ChipTable, Per

from .design import Design
from .registers import ENCODER_REGIONS
from .table import Table


def encoder_tables(design: Design) -> dict[str, Table]:
    """Return the loadable memories of the encoder and its front end."""
    found = {}
    for name, table in design.geometry.encoder.chip_tables.items():
        beats, lanes, together = _layout(design, table)
        rows, row_bits = beats * table.rows // together, lanes * together * table.bits
        found[name] = Table(ENCODER_REGIONS[table.region], rows, row_bits)
    return found


def step_reads(design: Design) -> int:
    """Return the cycles over which a learnt projection spreads the words that one step reads.

    It takes as many as the memory leaves it, so that it needs the fewest adders. The number is a
    power of two, and one cycle's words are at least an input beat.
    """
    encoder = design.geometry.encoder
    beat_features = design.beat_features
    if isinstance(encoder, Composite):
        encoder, beat_features = encoder.inner, 1
    assert isinstance(encoder, LearntProjection)
    return min(1 << design.split.bit_length() - 1, encoder.fan_in // beat_features)


def activation_tables(design: Design) -> list[str]:
    """Return the names of those `encoder_tables` that the activation reads."""
    tables = design.geometry.encoder.chip_tables
    return [name for name, table in tables.items() if table.per is Per.ACTIVATION]


def encoder_table_bits(model: Model, design: Design) -> dict[str, Array]:
    """Return the contents of each of the `encoder_tables` as single bits, row after row.

    From its low end a row runs through the bits of a value, then the values of one cycle, and
    then the steps or dimensions. Those past the last hold 0.
    """
    encoder, found = design.geometry.encoder, {}
    contents = encoder.chip_contents(model.basis)
    for name, table in encoder.chip_tables.items():
        beats, lanes, together = _layout(design, table)
        values = contents[name].reshape(table.rows, -1).astype(f"<u{_bytes(table.bits)}")
        values = np.pad(values, ((0, 0), (0, beats * lanes - values.shape[1])))
        ordered = values.reshape(-1, together, beats, lanes).transpose(2, 0, 3, 1)
        octets = np.ascontiguousarray(ordered).reshape(-1, 1).view(np.uint8)
        found[name] = np.unpackbits(octets, axis=1, count=table.bits, bitorder="little")
    return found


def _layout(design: Design, table: ChipTable) -> tuple[int, int, int]:
    """Return the beats of a sample, the steps or dimensions in each, and the values in a cycle."""
    beats, lanes = {
        None: (1, 1),
        Per.STEP: (design.encoder_beats, design.folding.steps),
        Per.DIMENSION: (design.encoder_beats, design.encoder_lanes),
        Per.ACTIVATION: (design.rows, design.folding.lanes),
    }[table.per]
    return beats, lanes, table.rows // step_reads(design) if table.folds else 1


def _bytes(bits: int) -> int:
    """Return the size of the narrowest integer type that has so many `bits`."""
    return 1 << (math.ceil(bits / 8) - 1).bit_length()
