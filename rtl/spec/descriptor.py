"""The descriptor: a design as one short line of JSON, which a board gives to a host that asks."""

import json
from collections.abc import Sequence
from dataclasses import Field, asdict, astuple, fields
from typing import Any

from thermohd.golden.encoders import encoder_from, setting_fields
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Geometry
from thermohd.golden.model.sensor import Sensor

from .design import Design, Extras, Folding
from .protocol import VERSION
from .registers import DESCRIPTION_WORDS

#: The number of 32-bit words that the address map reserves for the descriptor.
WORDS = DESCRIPTION_WORDS
#: Each byte of the descriptor takes logic, so these words are written as -1, -2 and so on. Boards
#: in the field depend on their order. Any other word is written out in full.
_ABBREVIATED = (
    None, "hadamard", "rff", "block", "replay", "local", "gaussian", "rp", "logic", "distributed",
    "framed", "stored", "record", "ngram", "spatiotemporal", "hypervectors", "thermometer",
    "correlated", "classes", "counters", "uart", "spi", "learnt",
)  # fmt: skip
#: These fields come after all the others of their list, and are left out at its end while they have
#: their defaults. A design that does not use them thus has the descriptor that it always had.
_OPTIONAL = ("feature_bits", "readout", "groups", "gather")


def descriptor_of(design: Design, clock_mhz: int) -> str:
    """Write the descriptor of a design that runs at `clock_mhz`."""
    geometry, encoder, extras = design.geometry, design.geometry.encoder, design.extras
    parts = [
        VERSION,
        [encoder.kind, *_in_order(setting_fields(encoder.kind), encoder.settings())],
        geometry.classes,
        geometry.bits,
        _in_order(fields(Folding), asdict(design.folding)),
        clock_mhz,
        extras.learn,
        *(astuple(extras.sensor) if extras.sensor else ()),
    ]
    return json.dumps(_abbreviate(parts), separators=(",", ":"))


def parse_descriptor(text: str | bytes) -> tuple[Design, int]:
    """Return the design and the clock, in MHz, that a descriptor gives."""
    try:
        version, *parts = _expand(json.loads(text))
        if version == VERSION:
            (kind, *settings), classes, bits, widths, clock_mhz, learn, *sensor = parts
            encoder = encoder_from(kind, _by_name(setting_fields(kind), settings))
            folding = Folding(**_by_name(fields(Folding), widths))
            extras = Extras(learn=bool(learn), sensor=Sensor(*sensor) if sensor else None)
            return Design(Geometry(encoder, classes, bits), folding, extras), clock_mhz
    except LookupError, TypeError, ValueError:
        pass
    raise ThermoHDError("that design is from another release of ThermoHD: build it again")


def _ordered(known: Sequence[Field[Any]]) -> list[Field[Any]]:
    return sorted(known, key=lambda field: field.name in _OPTIONAL)


def _in_order(known: Sequence[Field[Any]], values: dict[str, Any]) -> list[Any]:
    """Return the `values` of the `known` fields as the descriptor lists them."""
    listed = _ordered(known)
    while listed[-1].name in _OPTIONAL and values[listed[-1].name] == listed[-1].default:
        listed.pop()
    return [values[field.name] for field in listed]


def _by_name(known: Sequence[Field[Any]], values: list[Any]) -> dict[str, Any]:
    """Pair the values with their fields. The descriptor writes a boolean as 0 or 1."""
    required = sum(field.name not in _OPTIONAL for field in known)
    pairs = zip(_ordered(known)[: max(required, len(values))], values, strict=True)
    return {field.name: bool(value) if field.type is bool else value for field, value in pairs}


def _abbreviate(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_abbreviate, value))
    if isinstance(value, int):
        return int(value)
    return -1 - _ABBREVIATED.index(value) if value in _ABBREVIATED else value


def _expand(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_expand, value))
    return value if isinstance(value, str) or value >= 0 else _ABBREVIATED[-1 - value]
