"""From data to the chip's inputs, with the notices that keep a score honest."""

import heapq
import logging
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from .data import Data, Samples
from .golden.arrays import Array, blocks
from .golden.errors import require_range
from .golden.model import Model
from .golden.samples import is_text
from .readers import read

log = logging.getLogger(__name__)

_SKETCH_SIZE = 64
_SKETCHED_ROWS = 1 << 18


def sketch(model: Model, samples: Samples) -> list[int]:
    """The smallest few hashes of the int8 samples: enough to recognise the set again."""
    inputs = model.inputs(samples.x[:: 1 + len(samples) // _SKETCHED_ROWS])
    return heapq.nsmallest(_SKETCH_SIZE, set(_hashes(inputs)))


def learnt_from(model: Model, inputs: Array) -> bool:
    """Whether any of the int8 samples is in the model's sketch."""
    return not set(model.training.get("sketch", ())).isdisjoint(_hashes(inputs))


def _hashes(inputs: Array) -> Iterator[int]:
    return (zlib.crc32(row) << 32 | zlib.adler32(row) for row in map(bytes, inputs))


def chip_inputs(model: Model, samples: Samples) -> Array:
    """The int8 samples, with a notice of the values that were missing, saturated or cut off."""
    features, limits = model.features(samples.x), model.geometry.encoder.input_range
    if missing := sum(np.isnan(features[block]).sum() for block in blocks(*features.shape)):
        share = 100 * missing / features.size
        log.warning("%.3g %% of the input values were missing, and were taken as typical", share)
    if saturation := model.scaler.saturation(features, limits):
        log.warning("%.3g %% of the input values were out of range and saturated", 100 * saturation)
    if is_text(samples.x):
        length = features.shape[1]
        if cut := np.mean([len(line.encode(errors="replace")) > length for line in samples.x]):
            log.info("%.3g %% of the lines are cut to %d bytes, the --length", 100 * cut, length)
    return model.scaler.quantize(features, limits)


def require_limit(limit: int | None) -> None:
    if limit is not None:
        require_range("the limit", limit, 1, 1 << 62)


def scored_part(
    model: Model, data: Data, *, limit: int | None = None, scoring: bool = True, **reading: Any
) -> tuple[Samples, Array]:
    """The samples that a command works on, and their int8 form.

    That is the test part where the data has one, and otherwise all of it, up to `limit`.
    Without `scoring`, labels are not read, so they may be missing.
    """
    require_limit(limit)
    dataset = read(data, model=model, labelled=scoring, **reading)
    samples = dataset.samples if dataset.test is None else dataset.test
    samples = samples[:limit] if limit else samples
    inputs = chip_inputs(model, samples)
    if scoring and samples.codes is not None and not dataset.test and learnt_from(model, inputs):
        log.warning("The model learnt from some of these samples, so this score is optimistic")
    return samples, inputs
