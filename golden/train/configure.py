"""From settled options and training samples to an encoder and its input scaling."""

import math

from thermohd.golden.arrays import Array
from thermohd.golden.encoders.base import Encoder
from thermohd.golden.encoders.composite import Composite
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.samples import finite
from thermohd.golden.inputs.scaling import Scaler
from thermohd.golden.model.sensor import require_readings

from .options import Options


def encoder_of(options: Options, shape: tuple[int, ...]) -> Encoder:
    """Make the encoder for raw samples of this `shape`, which is empty for text.

    The `options` must have their defaults filled in, and `dim` and `points` chosen.
    """
    encoder = options.encoder_class
    if not shape and not encoder.reads_text:
        raise ThermoHDError(f"the data is text, which the {options.encoder} encoder cannot read")
    if options.front_end_class is None:
        return encoder.configured(options, shape)
    front_end = options.front_end_class.configured(options, shape)
    return Composite(front_end=front_end, inner=encoder.configured(options, (front_end.outputs,)))


def scaler_of(
    encoder: Encoder, features: Array, options: Options, shape: tuple[int, ...]
) -> Scaler:
    """Fit the scaling of `features`, (n, J), which `encoder` arranged from samples of `shape`."""
    features = finite(features)
    if options.scaling != "sensor":
        return encoder.fit_scaler(features, options, None)
    require_readings(features)
    channels = math.prod(shape[1:] if len(shape) > 1 else shape)
    return encoder.fit_scaler(features, options, channels).snapped()
