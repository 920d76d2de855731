"""Random models and foldings, and the real data where it is present."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from thermohd.golden.encoders import ENCODERS
from thermohd.golden.encoders.composite import Composite
from thermohd.golden.frontends.framed import Framed
from thermohd.golden.inputs.scaling import Scaler
from thermohd.golden.model.model import Geometry, Model
from thermohd.golden.tables import Tables
from thermohd.rtl.encoders import widths_of
from thermohd.rtl.spec.design import Design, Extras, Folding

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("THERMOHD_DATA", ROOT.parent / "shared" / "data"))

OTHER_KINDS = (
    *("record", "ngram", "spatiotemporal", "stored", "hypervectors", "local", "framed"),
    *("learnt", "narrow"),
)

needs_icarus = pytest.mark.skipif(not shutil.which("iverilog"), reason="Icarus is not installed")


def seeds(count):
    """Return `count` seeds for a slow random test, or $THERMOHD_SWEEP times as many."""
    return range(count * int(os.environ.get("THERMOHD_SWEEP", "1")))


def real_data(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not in {DATA}; set THERMOHD_DATA to a folder that has it")
    return DATA / name


def write_files(folder, files):
    """Write text, bytes or a picture under each name in `files`, and return `folder`."""
    for name, contents in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(contents, str | bytes):
            path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        else:
            contents.save(path, exif=contents.getexif())
    return folder


def random_inputs(rng, n, features):
    """Full-range samples, the first two at either end of the range."""
    inputs = rng.integers(-128, 128, (n, features), np.int8)
    inputs[0], inputs[1] = -128, 127
    return inputs


def random_model(rng, geometry):
    """An untrained model that takes int8 samples as they are and uses all its levels."""
    encoder, seed = geometry.encoder, int(rng.integers(1 << 32))
    tables = {
        name: rng.integers(spec.low, spec.high, spec.shape, spec.dtype, endpoint=True)
        for name, spec in encoder.tables.items()
    }
    inputs = inputs_for(rng, 10, encoder)[2:]
    if isinstance(encoder, Composite):  # Or nearly every feature would saturate.
        tables |= {"centres": encoder.front_end.measure(inputs)[0], "gains": tables["gains"] // 4}
    values = encoder.encode(inputs, Tables(seed, tables) if tables else seed)
    return Model(
        geometry=geometry,
        seed=seed,
        scaler=Scaler(np.zeros(encoder.features), np.ones(encoder.features)),
        thresholds=np.sort(rng.choice(values.ravel(), geometry.bits)).astype(np.int32),
        class_levels=rng.integers(0, geometry.bits + 1, (geometry.classes, encoder.dim), np.uint8),
        labels=tuple(range(geometry.classes)),
        tables=tables,
        unsure_below=int(rng.integers(4)),
    )


def inputs_for(rng, n, encoder):
    """Random samples, most of them inside the encoder's range."""
    inputs, (low, high) = random_inputs(rng, n, encoder.features), encoder.input_range
    inputs[3:] = low + (inputs[3:].astype(int) - low) % (high - low + 1)
    return inputs


def geometry(kind="hadamard", features=21, dim=70, classes=3, bits=3, **encoder):
    if kind in ("hadamard", "gaussian", "local"):
        encoder = {"shift": 2, "points": 4} | encoder
    if kind == "framed":
        front_end = Framed.of(**{name: encoder.pop(name) for name in ("shape", "frame", "blocks")})
        kind = encoder.pop("inner", "hadamard")
        inner = ENCODERS[kind](features=front_end.outputs, dim=dim, **encoder)
        return Geometry(Composite(front_end=front_end, inner=inner), classes, bits)
    return Geometry(ENCODERS[kind](features=features, dim=dim, **encoder), classes, bits)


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
    folding = Folding(input_lanes=input_lanes, steps=steps, lanes=lanes, ram_registers=pick(0, 1))
    return Design(shape, folding)


def random_design_of(kind, rng):
    """For the encoders that `random_design` leaves out."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    sizes = {"features": int(rng.integers(1, pick(6, 40))), "dim": int(rng.integers(1, 80))}
    if kind in ("record", "spatiotemporal"):
        sizes["levels"] = min(pick(2, 3, 4, 10, 21, 128), sizes["dim"] + 1)
        sizes["level_vectors"] = pick("thermometer", "correlated")
        sizes["points"] = pick(4, 8, 16, 32) if kind == "record" else pick(8, 8, 16)
    if kind == "spatiotemporal":
        channels, length = pick(1, 2, 3, 4, 4, 6, 8, 17), int(rng.integers(1, 7))
        sizes |= {"features": channels * length, "length": length, "window": length}
        sizes["ngram"] = min(pick(1, 2, 3, 4, 4, 5), length)
    elif kind == "ngram":
        sizes["features"] = pick(1, 2, 4, 8) * int(rng.integers(1, 6))
        sizes["ngram"] = min(pick(1, 2, 3, 3, 4, 8), sizes["features"])
    elif kind == "stored":
        sizes |= {"weight_bits": pick(2, 5, 8), "activation": pick("rff", "rp")}
        sizes |= {"shift": int(rng.integers(10)), "dim": int(rng.integers(1, 20))}
    elif kind == "local":
        width = int(rng.integers(8, 14))
        sizes |= {
            "width": width,
            "features": width * int(rng.integers(2, 12)),
            "points": pick(4, 8),
        }
    elif kind == "framed":
        frame, channels = pick(32, 32, 64), pick(1, 1, 2, 3)
        shape = pick(
            (frame + int(rng.integers(30)), channels),
            (int(rng.integers(8, 19)), pick(8, 17), channels),
        )
        sizes |= {"shape": shape, "frame": frame, "blocks": pick(1, 1, 2, 3), "points": pick(4, 8)}
        sizes |= {"activation": pick("rff", "rp"), "shift": 2, "dim": pick(sizes["dim"], 300)}
    elif kind == "learnt":
        bits, fan_in = pick(2, 4, 8), pick(4, 8, 16, 32)
        sizes |= {"feature_bits": bits, "fan_in": fan_in, "weight_bits": pick(2, 3)}
        sizes |= {"word": min(pick(8, 16, 32) // bits, fan_in), "points": pick(2, 3, 4, 6, 8)}
        sizes |= {"features": int(rng.integers(1, pick(12, 150))), "spread": pick(False, True)}
        sizes["shift"] = max(5 - bits, 0) + pick(0, 1, 2, 3, 4, 6)
    elif kind == "narrow":
        kind = "hadamard"
        sizes |= {"feature_bits": pick(2, 4), "activation": pick("rff", "rp")}
        sizes |= {"points": pick(4, 8, 16), "shift": int(rng.integers(6))}
    elif kind == "hypervectors":
        sizes["features"] = sizes["dim"]
    shape = geometry(kind, classes=int(rng.integers(2, 8)), bits=pick(1, 2, 3, 3, 7), **sizes)
    points = shape.encoder.points
    widths = widths_of(shape.encoder, pick(1, 4, 8))
    input_lanes, steps = pick(*(w for w in widths if w[1] * points <= max(2 * points, 8)))
    lanes = pick(*(n for n in range(1, 17) if steps * points % n == 0))
    folding = Folding(input_lanes=input_lanes, steps=steps, lanes=lanes)
    return Design(shape, replace(folding, ram_registers=pick(0, 0, 1, 2)))


def with_extras(design, spram=None, **extras):
    folding = replace(design.folding, spram=spram)
    return replace(design, folding=folding, extras=Extras(**extras))


def with_spares(design, spare):
    classes = design.geometry.classes + spare
    return replace(design, geometry=replace(design.geometry, classes=classes))


def flip_one_bit(model):
    levels = model.class_levels.copy()
    levels[-1, -1] ^= 1
    return replace(model, class_levels=levels)
