"""Random models and foldings, and the real data where it is present."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from thermohd.golden.model import BASES, Geometry, Model
from thermohd.golden.scaling import Scaler
from thermohd.rtl.folding import Design, Folding

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("THERMOHD_DATA", ROOT.parent / "shared" / "data"))

needs_icarus = pytest.mark.skipif(not shutil.which("iverilog"), reason="Icarus is not installed")


def real_data(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not in {DATA}; set THERMOHD_DATA to a folder that has it")
    return DATA / name


def random_inputs(rng, n, features):
    """Full-range samples, the first two at either end of the range."""
    inputs = rng.integers(-128, 128, (n, features), np.int8)
    inputs[0], inputs[1] = -128, 127
    return inputs


def random_model(rng, geometry):
    """An untrained model that takes int8 samples as they are and uses all its levels."""
    encoder, seed = geometry.encoder, int(rng.integers(1 << 32))
    values = encoder.encode(rng.integers(-128, 128, (8, encoder.features), np.int8), seed)
    return Model(
        geometry=geometry,
        seed=seed,
        scaler=Scaler(np.zeros(encoder.features), np.ones(encoder.features)),
        thresholds=np.sort(rng.choice(values.ravel(), geometry.bits)).astype(np.int32),
        class_levels=rng.integers(0, geometry.bits + 1, (geometry.classes, encoder.dim), np.uint8),
        labels=tuple(range(geometry.classes)),
    )


def geometry(basis="hadamard", features=21, dim=70, classes=3, bits=3, points=4, **encoder):
    encoder.setdefault("shift", 2)
    projection = BASES[basis](features=features, dim=dim, points=points, **encoder)
    return Geometry(projection, classes, bits)


def random_design(rng):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    basis = pick("hadamard", "hadamard", "gaussian")
    points, steps = pick(2, 4, 8, 16) if basis == "hadamard" else 4, pick(1, 1, 2, 3, 4)
    shape = geometry(
        basis,
        features=int(rng.integers(1, pick(6, 40, 200 if basis == "hadamard" else 40))),
        dim=int(rng.integers(1, pick(12, 60, 200))),
        classes=int(rng.integers(2, pick(4, 8, 12))),
        bits=pick(1, 2, 3, 3, 4, 7, 8),
        points=points,
        activation=pick("rff", "rp"),
        shift=int(rng.integers(6)),
    )
    lanes = pick(*(n for n in range(1, 17) if steps * points % n == 0))
    input_lanes = pick(*(n for n in (1, 2, 4, 8) if n <= points)) if basis == "hadamard" else 1
    folding = Folding(
        input_lanes=input_lanes, steps=steps, lanes=lanes, register_classes=pick(False, True)
    )
    return Design(shape, folding)


def flip_one_bit(model):
    levels = model.class_levels.copy()
    levels[-1, -1] ^= 1
    return replace(model, class_levels=levels)
