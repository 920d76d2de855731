"""A design as a short line of JSON, which a board gives to a host that asks what it holds."""

import json
from dataclasses import astuple, fields
from typing import Any

from thermohd.golden.encoders import ENCODERS
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Geometry
from thermohd.golden.model.sensor import Sensor

from .design import Design, Extras, Folding
from .protocol import VERSION

#: The room for it.
WORDS = 32
#: Each byte takes logic, so these are written as -1, -2 and so on. New ones go at the end.
_NAMES = (
    None, "hadamard", "rff", "block", "replay", "local", "gaussian", "rp", "logic", "distributed",
    "framed", "stored", "record", "ngram", "spatiotemporal", "hypervectors", "thermometer",
    "correlated", "classes", "counters", "uart", "spi",
)  # fmt: skip


def descriptor_of(design: Design, clock_mhz: int) -> str:
    geometry, extras = design.geometry, design.extras
    parts = [
        VERSION,
        [geometry.encoder.kind, *astuple(geometry.encoder)],
        geometry.classes,
        geometry.bits,
        astuple(design.folding),
        clock_mhz,
        extras.learn,
        *(astuple(extras.sensor) if extras.sensor else ()),
    ]
    return json.dumps(_short(parts), separators=(",", ":"))


def parse_descriptor(text: str | bytes) -> tuple[Design, int]:
    """The design and its clock."""
    try:
        version, *parts = _long(json.loads(text))
        if version == VERSION:
            (kind, *encoder), classes, bits, folding, clock_mhz, learn, *sensor = parts
            geometry = Geometry(_made(ENCODERS[kind], encoder), classes, bits)
            extras = Extras(learn=bool(learn), sensor=Sensor(*sensor) if sensor else None)
            return Design(geometry, _made(Folding, folding), extras), clock_mhz
    except LookupError, TypeError, ValueError:
        pass
    raise ThermoHDError("that design is from another release of ThermoHD: build it again")


def _made(cls: Any, values: list[Any]) -> Any:
    pairs = zip(fields(cls), values, strict=True)
    return cls(**{f.name: bool(value) if f.type is bool else value for f, value in pairs})


def _short(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_short, value))
    if isinstance(value, int):
        return int(value)
    return -1 - _NAMES.index(value) if value in _NAMES else value


def _long(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_long, value))
    return value if isinstance(value, str) or value >= 0 else _NAMES[-1 - value]
