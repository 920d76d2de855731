"""The error for a design that does not fit its board, with advice on what to change."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from thermohd.constraints import BOARDS
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.search.sizes import RuledOut
from thermohd.rtl.sensors import sensor_bus

from .plan import Plan, plan

_MIN_ADVISED_DIM = 64


class TooLarge(RuledOut):
    """A plan does not fit its board. Each remedy in the message has been planned, and does fit.

    A search raises many of these and shows few, so the message is made only when it is read.
    """

    def __init__(self, missed: Plan) -> None:
        super().__init__(missed)
        self._missed = missed

    @property
    def load(self) -> float:
        """The share that the design would take of the board's scarcest resource."""
        return self._missed.load

    def __str__(self) -> str:
        return _message(self._missed, [*_remedies(self._missed), *_smaller_dim(self._missed)])

    def at_this_dim(self) -> str:
        """Return the message without the advice to use fewer dimensions."""
        return _message(self._missed, list(_remedies(self._missed)))


def _message(missed: Plan, remedies: list[str]) -> str:
    geometry = missed.design.geometry
    lacking = [
        f"{needed:,} {resource} of {usable:,}"
        for resource, (needed, usable) in missed.demands.items()
        if needed > usable
    ]
    if remedies:
        advice = f"It would fit {', or '.join(remedies)}"
    else:
        advice = "No single change makes it fit: it needs fewer features, classes or dimensions"
    return (
        f"the model ({geometry.encoder.features:,} features, {geometry.classes} classes, dim "
        f"{geometry.encoder.dim:,}) is too large for {missed.board.name}: it needs at least "
        f"{' and '.join(lacking)}. {advice}"
    )


def _remedies(missed: Plan) -> Iterator[str]:
    """Yield each change of one option that makes the design fit, and the smallest board it fits."""
    geometry, extras, board = missed.design.geometry, missed.design.extras, missed.board
    changes = {}
    if extras.sensor and (smaller_bus := sensor_bus(extras.sensor.bus).smaller_bus):
        on_smaller_bus = replace(extras, sensor=replace(extras.sensor, bus=smaller_bus))
        changes[f"with the sensor on {smaller_bus}"] = (geometry, on_smaller_bus)
    no_spares = replace(geometry, classes=geometry.classes - missed.spare)
    changes |= {
        "with a host to send its samples": (geometry, replace(extras, sensor=None)),
        "without the learner": (geometry, replace(extras, learn=False)),
        "without spare class slots": (no_spares, extras),
        "if trained with --bits 1": (replace(geometry, bits=1), extras),
    }
    for remedy, (new_geometry, new_extras) in changes.items():
        changed = (new_geometry, new_extras) != (geometry, extras)
        if changed and plan(new_geometry, board, new_extras).fits:
            yield remedy
    for other in sorted(BOARDS.values(), key=lambda other: other.luts):
        if other != board and plan(geometry, other, extras).fits:
            yield f"on {other.name}"
            break


def _smaller_dim(missed: Plan) -> Iterator[str]:
    """Yield the advice to train with the largest power-of-two dimension that fits, if one does."""
    design = missed.design
    encoder = design.geometry.encoder
    if encoder.trained_elsewhere:
        return
    dim = 1 << (encoder.dim - 1).bit_length()
    while (dim := dim // 2) >= _MIN_ADVISED_DIM:
        with suppress(ThermoHDError):  # The encoder may not allow so few dimensions.
            smaller = replace(design.geometry, encoder=encoder.resized(dim))
            if plan(smaller, missed.board, design.extras).fits:
                yield f"if trained with --dim {dim}"
                return
