"""A stand-alone board's view of a model: rows of raw readings, scaled and cut into windows."""

import math
from dataclasses import dataclass

import numpy as np

from thermohd.golden.arrays import Array, blocks
from thermohd.golden.encoders.base import Encoder
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.scaling import SENSOR_BITS, Scaler

from .model import Model


@dataclass(frozen=True)
class Sensor:
    """A source of rows of `channels` readings, which come over `bus`.

    A window of `window` rows starts every `stride` rows.
    """

    bus: str
    channels: int
    window: int
    stride: int

    @classmethod
    def of(cls, model: Model, bus: str) -> Sensor:
        """Make the sensor that would feed `model` over `bus`."""
        encoder = model.geometry.encoder
        shape = encoder.sample_shape or model.shape or (encoder.features,)
        return cls.for_samples(shape, model.schema.stride, bus)

    @classmethod
    def for_samples(cls, shape: tuple[int, ...], stride: int | None, bus: str) -> Sensor:
        """Make the sensor whose windows are raw samples of this `shape`."""
        window = shape[0] if len(shape) > 1 else 1
        return cls(bus, math.prod(shape) // window, window, stride or window)

    def order(self, encoder: Encoder) -> Array:
        """Return for each of the encoder's features its index among the readings of a window."""
        self.run(encoder)  # This refuses an encoder that a sensor cannot feed.
        return np.asarray(encoder.arrange(np.arange(self.window * self.channels)[None])[0])

    def run(self, encoder: Encoder) -> int:
        """Return how many instants of one channel follow each other in `order`."""
        if (run := encoder.sensor_run(self.window, self.channels)) is None:
            raise ThermoHDError(
                "a stand-alone board takes rows of readings, so it cannot serve text, patches, or "
                "arrays with a channel in each row: leave out --standalone, or give the samples "
                "the shape (instants, channels)"
            )
        return run

    def windows(self, rows: Array) -> Array:
        """Cut an unbroken stream of `rows` into raw samples, (n, `window`, `channels`)."""
        starts = np.arange(0, len(rows) - self.window + 1, self.stride)
        return np.asarray(rows[starts[:, None] + np.arange(self.window)])


def require_readings(rows: Array) -> None:
    """Refuse values that a sensor could not send: any but whole 16-bit numbers."""
    reach = 1 << SENSOR_BITS - 1
    for block in blocks(*rows.shape):
        values = rows[block].astype(float)
        if (odd := np.abs(values - np.rint(values).clip(-reach, reach - 1)) > 0).any():
            raise ThermoHDError(
                f"a stand-alone board takes whole readings from {-reach} to {reach - 1}, but the "
                f"data has {values[odd][0]:g}: use the sensor's raw counts"
            )


def channel_scales(model: Model) -> tuple[Array, Array, Array]:
    """Return each channel's offset, mantissa and exponent, which give exactly `model.inputs`."""
    sensor, scaler = Sensor.of(model, ""), model.scaler
    channel = sensor.order(model.geometry.encoder) % sensor.channels
    scales = Scaler(scaler.offset, scaler.gain).take(np.unique(channel, return_index=True)[1])
    chips = scales.snapped().take(channel)
    same = np.array_equal([chips.offset, chips.gain], [scaler.offset, scaler.gain])
    if not same or any(part is not None for part in (scaler.knee, scaler.knots, scaler.bias)):
        raise ThermoHDError(
            "a stand-alone board scales each channel in fixed point, and this model's scaling is "
            "another: train it with --standalone"
        )
    return scales.fixed_point()
