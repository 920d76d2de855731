"""Inputs and models that drive the core into its corners."""

from dataclasses import replace

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.inputs.scaling import FULL_SCALE
from thermohd.golden.model.model import Model
from thermohd.golden.model.online import Rule
from thermohd.golden.options import MAX_SEED


def full_scale(model: Model) -> Array:
    """Samples at both ends of the range, and two that push the first dimension far out."""
    signs = model.geometry.encoder.worst_case_signs(model.basis)
    high = np.stack([np.ones_like(signs), np.zeros_like(signs), signs, ~signs])
    return np.asarray(np.where(high, FULL_SCALE - 1, -FULL_SCALE), np.int8)


def awkward(model: Model, inputs: Array) -> Model:
    """Another model of the same geometry, awkward for the first two `inputs`.

    Every threshold equals one of the first sample's values. That sample is at distance zero from
    both the first and the last class, and the second is as far as can be from any class between.
    Each learning counter is at the outer edge of its level.
    """
    specs, bits = model.geometry.encoder.tables, model.geometry.bits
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
