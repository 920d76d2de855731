"""From settled options and training samples to an encoder and its input scaling."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.encoders import BASES
from thermohd.golden.encoders.base import Encoder, Tables
from thermohd.golden.encoders.framed import GAIN_FRACTION_BITS, ROW, Framed
from thermohd.golden.encoders.ngram import Ngram
from thermohd.golden.encoders.projection import PHASES, RandomProjection
from thermohd.golden.encoders.record import Record
from thermohd.golden.encoders.spatiotemporal import Spatiotemporal
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.samples import finite
from thermohd.golden.inputs.scaling import FULL_SCALE, Scaler
from thermohd.golden.inputs.shapes import image_shape, signal_shape
from thermohd.golden.model.sensor import require_readings

from .options import Options

#: A framed sample saturates at this many deviations, if it reaches that far.
_FRAMED_REACH = 6


def encoder_of(options: Options, shape: tuple[int, ...]) -> Encoder:
    """For options with their defaults, dim and points settled, and raw samples of `shape`."""
    chosen: Any = options
    size = {"dim": chosen.dim, "points": chosen.points}
    if options.encoder == "ngram":
        return Ngram(features=chosen.length, ngram=chosen.ngram, **size)
    if not shape:
        raise ThermoHDError(f"the data is text, which the {options.encoder} encoder cannot read")
    if options.projects:
        return _projecting(options, shape, size | {"activation": options.encoder})
    size |= {"levels": chosen.levels, "level_vectors": chosen.level_vectors}
    if options.encoder == "record":
        return Record(features=math.prod(shape), **size)
    if len(shape) < 2:
        raise ThermoHDError(
            "the spatiotemporal encoder needs windows: an array (samples, instants, channels), or "
            "a table with --window"
        )
    return Spatiotemporal(
        features=chosen.length * math.prod(shape[1:]),
        ngram=chosen.ngram,
        length=chosen.length,
        window=shape[0],
        **size,
    )


def _projecting(options: Options, shape: tuple[int, ...], fields: dict[str, Any]) -> Encoder:
    image = image_shape(shape, options.width)
    if image is None and (options.basis == "local" or options.framing == "patches"):
        raise ThermoHDError(f"samples of shape {shape} are no images: give their --width")
    if options.kind == "framed":
        signal, transposed = signal_shape(shape)
        patches = options.framing == "patches"
        framed = Framed.of(
            shape=image if patches and image else signal,
            transposed=transposed and not patches,
            frame=options.frame or 0,
            blocks=options.blocks or 0,
            **fields,
        )
        return replace(framed, shift=_shifted(framed.inner, options).shift)
    if options.basis == "local" and image:
        fields["width"] = image[1] * image[2]
    return _shifted(BASES[options.kind](features=math.prod(shape), **fields), options)


def _shifted(encoder: RandomProjection, options: Options) -> RandomProjection:
    if options.shift is not None:
        return replace(encoder, shift=options.shift)
    if encoder.activation == "rp":
        return encoder
    # Sigma goes into the host's gain, so that one circuit serves every usual bandwidth. Only
    # when that would leave under three deviations of headroom does the shift give way.
    encoder = replace(encoder, shift=math.ceil(math.log2(encoder.norm * math.sqrt(2)) - 1e-9))
    while encoder.shift and 3 * _input_gain(encoder, options.sigma) > FULL_SCALE:
        encoder = replace(encoder, shift=encoder.shift - 1)
    return encoder


def _input_gain(encoder: RandomProjection, sigma: float | None) -> float:
    """Input steps to one deviation of a feature."""
    if encoder.activation == "rp":
        return FULL_SCALE / 4
    return (sigma or 1) * (PHASES << encoder.shift) / math.tau / encoder.norm


def scaler_of(
    encoder: Encoder, features: Array, options: Options, shape: tuple[int, ...]
) -> Scaler:
    """The scaling of `features`, (n, J), as `encoder` arranged them from samples of `shape`."""
    features = finite(features)
    if options.scaling != "sensor":
        return _scaler_of(encoder, features, options, None)
    require_readings(features)
    channels = math.prod(shape[1:] if len(shape) > 1 else shape)
    return _scaler_of(encoder, features, options, channels).snapped()


def _scaler_of(encoder: Encoder, features: Array, options: Options, channels: int | None) -> Scaler:
    if isinstance(encoder, Framed):
        return _framed_scaler(encoder, features)
    if not isinstance(encoder, RandomProjection | Record):
        return Scaler.identity(encoder.features)
    each = options.scaling != "shared" and not options.value_range
    # A channel has one scale at every instant.
    width = encoder.features if not isinstance(encoder, Record) else encoder.channels if each else 1
    width = channels or width
    values, places = features.reshape(-1, width), np.arange(encoder.features) % width
    scaler = (
        Scaler.fit_tail_compression(values) if each and not channels else Scaler.identity(width)
    )
    if isinstance(encoder, RandomProjection):
        assert options.scaling
        scaler = scaler.standardizing(values, options.scaling)
        return scaler.amplified(_input_gain(encoder, options.sigma)).picked(places)
    low, high = options.value_range or (np.fmin.reduce(values), np.fmax.reduce(values))
    scaler = scaler.spanning(np.resize(low, width), np.resize(high, width), encoder.levels)
    return scaler.picked(places)


def _framed_scaler(encoder: Framed, features: Array) -> Scaler:
    """A channel has one scale at every position."""
    run = encoder.columns * ROW
    rows = features.reshape(-1, encoder.channels, run)
    offset, gain = np.zeros((2, encoder.channels))
    for channel in range(encoder.channels):
        values = rows[:, channel].reshape(-1, 1)
        unit = Scaler.identity(1).standardizing(values, "feature")
        ends = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
        reach = min(np.abs(unit.scale(ends)).max(), _FRAMED_REACH) or 1
        offset[channel], gain[channel] = unit.offset[0], unit.gain[0] * (FULL_SCALE - 1) / reach
    return Scaler(offset, gain).picked(np.arange(encoder.features) // run % encoder.channels)


def tables_of(encoder: Framed, logarithms: Array, options: Options) -> Tables:
    """The chip's own scaling of the training samples' `logarithms`."""
    assert options.scaling
    scaler = Scaler.identity(encoder.energies).standardizing(logarithms, options.scaling)
    gains = scaler.gain * _input_gain(encoder.inner, options.sigma) * (1 << GAIN_FRACTION_BITS)
    specs = encoder.tables
    arrays = {"centres": scaler.offset, "gains": gains}
    return Tables(options.seed, {name: specs[name].fitted(a) for name, a in arrays.items()})
