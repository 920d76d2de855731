"""Turns data into the chip's inputs, and warns of anything that would make a score misleading."""

import logging
import zlib
from typing import Unpack

import numpy as np

from thermohd.data.dataset import Data, Samples
from thermohd.golden.arrays import Array, blocks
from thermohd.golden.errors import require_range
from thermohd.golden.inputs.samples import is_text
from thermohd.golden.model.model import Model
from thermohd.readers import read
from thermohd.reading_options import ReadingKeywords

log = logging.getLogger(__name__)


def learnt_from(model: Model, samples: Samples) -> int:
    """Count the samples that the model recognises as ones that it learnt from."""
    count = 0 if model.learnt is None else np.isin(samples.hashes, model.learnt).sum()
    # Model formats 1 and 2 remember a few of their samples by checksums of the chip's inputs.
    if sketch := set(model.training.get("sketch", ())):
        rows = map(bytes, model.inputs(samples.x))
        count = max(count, sum(zlib.crc32(row) << 32 | zlib.adler32(row) in sketch for row in rows))
    return int(count)


def missing_share(x: Array) -> float:
    """Return the share of the values in the raw samples `x` that are missing."""
    if x.dtype.kind != "f":
        return 0
    return sum(int(np.isnan(x[block]).sum()) for block in blocks(len(x), x[:1].size)) / x.size


def chip_inputs(model: Model, samples: Samples) -> Array:
    """Return the samples as int8, and warn of values that were missing, saturated or cut off."""
    features, encoder = model.features(samples.x), model.geometry.encoder
    if missing := 100 * missing_share(features):
        log.warning("%.3g %% of the input values were missing, and were taken as typical", missing)
    if saturation := model.scaler.saturation(features, encoder.usual_range):
        log.warning("%.3g %% of the input values were out of range and saturated", 100 * saturation)
    if is_text(samples.x):
        length = features.shape[1]
        if cut := np.mean([len(line.encode(errors="replace")) > length for line in samples.x]):
            log.info("%.3g %% of the lines are cut to %d bytes, the --length", 100 * cut, length)
    return model.scaler.quantize(features, encoder.input_range)


def require_limit(limit: int | None) -> None:
    """Refuse a `--limit` that is not a positive whole number."""
    if limit is not None:
        require_range("the limit", limit, 1, 1 << 62)


def scored_part(
    model: Model,
    data: Data,
    *,
    limit: int | None = None,
    scoring: bool = True,
    **reading: Unpack[ReadingKeywords],
) -> tuple[Samples, Array]:
    """Read `data`, and return the samples that a command works on and their int8 inputs.

    Those are the test part where the data has one, and otherwise all of it, up to `limit`.
    Without `scoring`, labels are not read, so they may be missing.
    """
    require_limit(limit)
    dataset = read(data, model=model, labelled=scoring, **reading)
    samples = dataset.samples if dataset.test is None else dataset.test
    samples = samples[:limit] if limit else samples
    inputs = chip_inputs(model, samples)
    if scoring and samples.codes is not None and (learnt := learnt_from(model, samples)):
        log.warning(
            "The model learnt from at least %d of these %d samples, or from copies of them, so "
            "this score is optimistic",
            learnt,
            len(samples),
        )
    return samples, inputs
