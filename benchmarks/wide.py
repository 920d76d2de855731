"""Time every feature on small and large synthetic inputs that nothing was tuned to.

    python benchmarks/wide.py [PART ...]

A row gives the seconds at a small size, at a quarter of the large one, and at the large one. Four
times the work should take four times as long. Exits with 1 if any takes over eight times as long.

Each part yields its cases. A case is a name, the axis that varies, its small and large size, and a
function that prepares the work for a size.
"""

import itertools
import logging
import os
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import soundfile
from PIL import Image

import thermohd
from harness import commands

RNG = np.random.default_rng(7)
#: Options that leave nothing to search for: with a projection, with a learnt one, and with levels.
PROJECTION = {
    "basis": "hadamard",
    "framing": "none",
    "sigma": 1.0,
    "scaling": "feature",
    "epochs": 3,
}
LEARNT = {"feature_bits": 4, "fan_in": 8, "weight_bits": 2, "width": 1, "noise": 0.2, "margin": 1.0}
LEVELS = {"scaling": "shared", "epochs": 3}
#: The options that select each encoder and leave nothing to search for.
KINDS = {
    "hadamard": PROJECTION,
    "rp": PROJECTION | {"encoder": "rp", "sigma": None},
    "gaussian": PROJECTION | {"basis": "gaussian"},
    "learnt": PROJECTION | {"basis": "learnt"} | LEARNT,
    "local": PROJECTION | {"basis": "local", "jitter": 1},
    "frames": PROJECTION | {"framing": "frames", "frame": 32, "blocks": 2},
    "patches": PROJECTION | {"framing": "patches", "frame": 64, "blocks": 2},
    "record": LEVELS | {"encoder": "record"},
    "spatiotemporal": LEVELS | {"encoder": "spatiotemporal"},
    "ngram": {"encoder": "ngram", "epochs": 3},
}
#: The size along each axis that is not being varied.
DEFAULT_SIZES = {"rows": 400, "J": 256, "L": 4, "D": 1024}
#: The small and the large size along each axis: samples, features, classes and dimensions.
SIZES = {"rows": (200, 100_000), "J": (4, 65_536), "L": (2, 100), "D": (128, 50_000)}
BOARD = {"board": "icebreaker"}
VIRTUAL = BOARD | {"port": "virtual"}
MAX_GROWTH = 8
#: Work that takes fewer seconds than this is timed twice.
QUICK_SECONDS = 1.5


def table(rows, features, classes):
    """Return noisy samples around a random centre for each class, and their labels."""
    y = np.arange(rows) % classes
    x = RNG.normal(size=(classes, features))[y] + 2 * RNG.normal(size=(rows, features))
    return x.astype(np.float32), y


def encoders(_):
    """Yield the cases of `fit`, `predict` and `partial_fit` for each encoder."""

    def make(verb, kind, axis, size):
        rows, features, classes, dim = (DEFAULT_SIZES | {axis: size}).values()
        x, y = table(rows, features, classes)
        if kind == "ngram":
            x = ["".join(map(chr, row)) for row in RNG.integers(97, 123, (rows, 128))]
        elif kind == "spatiotemporal":
            x = x.reshape(rows, -1, 4)
        classifier = thermohd.HDClassifier(dim=dim, **KINDS.get(kind, {}))
        if verb == "fit":
            return partial(classifier.fit, x, y)
        method = getattr(classifier.fit(x, y), verb)
        return partial(method, x) if verb == "predict" else partial(method, x, y)

    everything = [*KINDS, "searched"]
    varied = {"D": everything, "L": ["hadamard", "learnt", "searched"], "rows": everything}
    varied["J"] = ["hadamard", "gaussian", "learnt", "record", "searched"]
    for verb, axis in itertools.product(("fit", "predict", "partial_fit"), SIZES):
        for kind in varied[axis] if verb != "partial_fit" else ["hadamard"]:
            if (kind, verb) != ("searched", "predict"):
                yield f"{verb} {kind}", axis, SIZES[axis], partial(make, verb, kind, axis)


def readers(folder):
    """Yield a case of `read` for each file format."""

    def frame(x, y):
        return pd.DataFrame(x).add_prefix("c").assign(label=y)

    def arff(path, x, y):
        names = "".join(f"@attribute c{n} real\n" for n in range(x.shape[1]))
        rows = frame(x, y).to_csv(header=False, index=False)
        path.write_text(f"@relation r\n{names}@attribute label {{0,1}}\n@data\n{rows}")

    def files(suffix, write):
        def each(path, x, y):
            for n in range(0, len(x), 256):
                (path / str(n // 256 % 2)).mkdir(parents=True, exist_ok=True)
                write(path / str(n // 256 % 2) / f"{n}{suffix}", x[n : n + 256])

        return each

    def text(path, x, y):
        path.mkdir()
        for label in (0, 1):
            (path / f"{label}.txt").write_text("the quick brown fox jumps over it\n" * len(x))

    writers = {
        ".csv": lambda path, x, y: frame(x, y).to_csv(path, index=False),
        ".xlsx": lambda path, x, y: frame(x, y).to_excel(path, index=False),
        ".parquet": lambda path, x, y: frame(x, y).to_parquet(path),
        ".arff": arff,
        ".npz": lambda path, x, y: np.savez(path, X=x, y=y),
        ".mat": lambda path, x, y: scipy.io.savemat(path, {"X": x, "y": y}),
        "images": files(".png", lambda path, x: Image.fromarray(x > 0).convert("L").save(path)),
        "recordings": files(".wav", lambda path, x: soundfile.write(path, x.ravel() / 9, 8000)),
        "text": text,
    }
    for name, write in writers.items():

        def make(rows, name=name, write=write):
            write(path := folder / f"{rows}{name}", *table(rows, 16, 2))
            return partial(thermohd.read, path)

        yield f"read {name}", "rows", (2048, 20_480 if name == ".xlsx" else 409_600), make


def command_arguments(folder, axis, size):
    """Write data and a model of this size, and return the arguments and options of each command."""
    rows, features, classes, dim = (DEFAULT_SIZES | {"J": 64, axis: size}).values()
    x, y = table(rows, features, classes)
    folder = Path(tempfile.mkdtemp(dir=folder))
    data, model, arrays, out = (folder / name for name in ("d.npz", "m.thd", "a.npz", "out"))
    np.savez(data, X=x, y=y)
    thermohd.train(data, model, dim=dim, **PROJECTION)
    projection = RNG.normal(0, 0.05, (dim, features))
    np.savez(arrays, class_vectors=RNG.normal(size=(classes, dim)), projection=projection)
    new = {"output": out}
    return {
        "train": ([data], new | BOARD),
        "tune": ([data], new | {"trials": 5, "dim": 1024, "encoder": "rff"}),
        "sweep": ([data], new | {"bits": [1, 3]}),
        "convert": ([arrays, data], new),
        "evaluate": ([model, data], {}),
        "predict": ([model, data], {}),
        "learn": ([model, data], new),
        "learn, in the core": ([model, data], new | BOARD),
        "simulate": ([model, data], BOARD),
        "verify": ([model, data], BOARD | {"limit": 2}),
        "report": ([model, data], new),
        "run": ([model, data], VIRTUAL),
        "upload": ([model], VIRTUAL),
        "download": ([model], new | VIRTUAL),
        "estimate": ([model], {"board": "ulx3s-85f"}),
        "export": ([model], new | BOARD),
        "build": ([model], new | BOARD),
    }


def _each_command(folder, interface):
    """Yield a case for each command, which `interface` runs."""

    def make(name, axis, size):
        arguments, options = command_arguments(folder, axis, size)[name]
        return partial(interface, name.partition(",")[0], arguments, options)

    for name in ("train", "tune", "sweep", "convert", "evaluate", "predict", "learn", "report"):
        yield name, "rows", (1200, 40_000), partial(make, name, "rows")
    for name in ("simulate", "learn, in the core", "run"):
        yield name, "rows", (200, 4000 if name == "run" else 40_000), partial(make, name, "rows")
    for name in ("estimate", "simulate", "upload", "download", "export", "verify"):
        yield name, "D", (128, 2048) if name == "verify" else SIZES["D"], partial(make, name, "D")


def _call_in_python(name, arguments, options):
    getattr(thermohd, name)(*arguments, **options)


def _run_in_shell(name, arguments, options):
    flags = (part for key, value in options.items() for part in (f"--{key}", *np.ravel(value)))
    commands.thermohd(name, *arguments, *flags, quiet=True)


def python(folder):
    """Yield the cases that call each command as a Python function."""
    return _each_command(folder, _call_in_python)


def shell(folder):
    """Yield the cases that run each command in a shell, with the simulators compiled so far."""
    return _each_command(folder, _run_in_shell)


def builds(folder):
    """Yield the case that builds a bitstream."""

    def make(size):
        return partial(_run_in_shell, "build", *command_arguments(folder, "D", size)["build"])

    yield "build", "D", SIZES["D"], make


PARTS = {part.__name__: part for part in (encoders, readers, python, shell, builds)}


def seconds(work, part):
    """Time `work`. Quick work is repeated, to leave out the cost of touching fresh memory.

    Commands are not repeated, because a second run would find its results in the cache.
    """
    first = timeit.timeit(work, number=1)
    again = first < QUICK_SECONDS and part in ("encoders", "readers")
    return min(first, timeit.timeit(work, number=1)) if again else first


def main():
    parts = commands.command_line(__doc__, PARTS, folders=()).parts
    missed = False
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["THERMOHD_CACHE"] = folder
        for part in parts:
            print(f"\n{part}, seconds")
            for name, axis, (small, large), make in PARTS[part](Path(folder)):
                times = [seconds(make(n), part) for n in (small, large // 4, large)]
                too_steep = times[2] > MAX_GROWTH * times[1]
                missed |= too_steep
                title = f"{name}, {axis} {small:,} to {large:,}"
                figures = map("{:9.3f}".format, times)
                print(f"  {title:48}", *figures, "MISSED" if too_steep else "", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
