"""Inputs and models that reach the core's corner cases."""

from dataclasses import replace

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.model.model import Model
from thermohd.golden.model.online import Rule
from thermohd.golden.options import MAX_SEED


def full_scale(model: Model) -> Array:
    """Return four int8 samples in which every feature is at an end of its range.

    They are all high, all low, and the two that drive the first dimension furthest each way.
    """
    signs = model.geometry.encoder.worst_case_signs(model.basis)
    half = 1 << model.geometry.encoder.feature_bits - 1
    high = np.stack([np.ones_like(signs), np.zeros_like(signs), signs, ~signs])
    return np.asarray(np.where(high, half - 1, -half), np.int8)


def corner_case_model(model: Model, inputs: Array) -> Model:
    """Return another model of the same geometry, which makes corner cases of two `inputs`.

    Every threshold equals one of the first sample's encoded values. That sample is at distance zero
    from both the first and the last class, and the second is as far as possible from the class at
    index 1, if that is not the last. Each learning counter is at the outer edge of its level.
    """
    specs = model.geometry.encoder.tables
    bits = model.geometry.bits
    tables = {name: spec.low + spec.high - model.tables[name] for name, spec in specs.items()}
    rekeyed = replace(model, seed=MAX_SEED - model.seed, tables=tables, counters=None)
    values = np.sort(rekeyed.encode(inputs[:1])[0])
    thresholds = values[np.arange(1, bits + 1) * len(values) // (bits + 1)].astype(np.int32)
    rekeyed = replace(rekeyed, thresholds=thresholds)
    first, second = rekeyed.levels(inputs[:2])
    levels = bits - model.class_levels
    levels[1] = np.where(2 * second > bits, 0, bits)
    levels[0] = levels[-1] = first
    shift = Rule.of(model.geometry).shift
    counters = (levels << shift | (2 * levels > bits) * ((1 << shift) - 1)).astype(np.uint8)
    return replace(rekeyed, class_levels=levels, counters=counters, unsure_below=1)
