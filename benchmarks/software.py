"""Time training beside Torchhd, the compiled simulator beside cocotb, and the command's start.

    python benchmarks/software.py DATA_FOLDER [PART ...]

Everything except `simulate` runs on one thread. The part `torchhd` needs the `benchmarks` extra.
Exits with 1 if a target is missed.
"""

import contextlib
import io
import subprocess
import sys
import timeit
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import thermohd
from harness.commands import Metric, check_parts
from thermohd.flow.target import Target
from thermohd.rtl.core.core import cycles_per_sample
from thermohd.sim.cocotb import verification
from thermohd.sim.compiled import run as compiled
from thermohd.sim.compiled import translators

DIM = 1024
EPOCHS = (1, 2, 3, 5, 8, 12, 20, 30)
BATCHES = (64, 256)


class OnlinePeer:
    """Torchhd's OnlineHD, on centred rows of unit length.

    It is Torchhd's only classifier that comes near ThermoHD's accuracy and speed.
    """

    def __init__(self, epochs, batch):
        self.epochs, self.batch = epochs, batch

    def _rows(self, x):
        import torch

        rows = torch.as_tensor(x, dtype=torch.float32) - self._mean
        return torch.nn.functional.normalize(rows)

    def fit(self, x, y):
        import torch
        from torchhd.classifiers import OnlineHD

        torch.manual_seed(0)
        self._mean = torch.as_tensor(x.mean(axis=0), dtype=torch.float32)
        order = torch.randperm(len(y))
        parts = (part[order].split(self.batch) for part in (self._rows(x), torch.as_tensor(y)))
        self._model = OnlineHD(x.shape[1], DIM, int(y.max()) + 1, epochs=self.epochs)
        with torch.no_grad(), contextlib.redirect_stderr(io.StringIO()):
            self._model.fit(list(zip(*parts, strict=True)))
        return self

    def predict(self, x):
        import torch

        with torch.no_grad():
            return torch.cat(
                [self._model.predict(rows) for rows in self._rows(x).split(512)]
            ).numpy()


class Timing(NamedTuple):
    """A classifier's accuracy in percent, its seconds to fit, and its predictions per second."""

    accuracy: float
    seconds: float
    rate: float


def timed(model, x, y, test, fits=1):
    """Return the `Timing` of `model` on the pair of arrays `test`, with the best of `fits` fits."""
    test_x, test_y = test
    seconds = min(timeit.repeat(partial(model.fit, x, y), number=1, repeat=fits))
    rate = len(test_y) / min(timeit.repeat(partial(model.predict, test_x), number=1, repeat=5))
    return Timing(100 * np.mean(model.predict(test_x) == test_y), seconds, rate)


def tuned_peer(x, y):
    """Return OnlineHD at its fastest setting within 0.2 points of its best.

    The settings are compared on the last fifth of the training data.
    """
    cut = len(y) * 4 // 5
    settings = [(n, batch) for n in EPOCHS if n * len(y) < 10**6 for batch in BATCHES]
    tried = {s: timed(OnlinePeer(*s), x[:cut], y[:cut], (x[cut:], y[cut:])) for s in settings}
    goal = max(timing.accuracy for timing in tried.values()) - 0.2
    good = [setting for setting in settings if tried[setting].accuracy >= goal]
    return OnlinePeer(*min(good, key=lambda setting: tried[setting].seconds))


def torchhd(folder, _):
    """Compare `HDClassifier` with OnlineHD, whose tuning is not timed.

    The hadamard basis has the peer's D. Its `fit` is timed with its search for options, and given
    the options that it chose. The default classifier, which may learn its basis, has no targets.
    """
    import torch

    torch.set_num_threads(1)
    rows = []
    for name in ("isolet", "mnist"):
        data = thermohd.read(folder / name / f"{name}.npz")
        x, y = data.samples.x, data.samples.codes.astype(int)
        test = (data.test.x, data.test.codes)
        peer = tuned_peer(x, y)
        compared = partial(timed, x=x, y=y, test=test, fits=3)
        theirs = compared(peer)
        searched = compared(ours := thermohd.HDClassifier(basis="hadamard", dim=DIM))
        chosen = dict(ours.model_.training["options"])
        given = compared(thermohd.HDClassifier(random_state=chosen.pop("seed"), **chosen))
        default = timed(thermohd.HDClassifier(), x, y, test)
        rows += [
            Metric(f"{name}: OnlineHD epochs", peer.epochs),
            Metric("OnlineHD: accuracy", theirs.accuracy),
            Metric("OnlineHD: fit, s", theirs.seconds),
            Metric("OnlineHD: predictions/s", theirs.rate),
            Metric("hadamard: accuracy", searched.accuracy, at_least=theirs.accuracy),
            Metric("hadamard: fit, times as fast", theirs.seconds / searched.seconds, at_least=2),
            Metric("hadamard: without the search", theirs.seconds / given.seconds, at_least=2),
            Metric("hadamard: predict, times as fast", searched.rate / theirs.rate, at_least=6),
            Metric("default: accuracy", default.accuracy),
            Metric("default: fit, times as fast", theirs.seconds / default.seconds),
            Metric("default: predict, times as fast", default.rate / theirs.rate),
        ]
    return rows


def _isolet(folder):
    """Return ISOLET and a model of it that is quick to train."""
    data = thermohd.read(folder / "isolet/isolet.npz")
    fixed = {"basis": "hadamard", "points": 4, "sigma": 1.0, "scaling": "shared", "epochs": 5}
    return data, thermohd.train(data, dim=DIM, **fixed).model


def simulate(folder, _):
    """Measure each simulator's cycles per second, from the difference of a long and a short run."""
    data, model = _isolet(folder)
    plan, image = Target(board="icebreaker").plan_and_image(model)
    inputs = model.inputs(data.samples.x)

    def rate(run, few, many):
        run(inputs[:few])
        short, long = (timeit.timeit(partial(run, inputs[:n]), number=1) for n in (few, many))
        return (many - few) * cycles_per_sample(plan.design) / (long - short)

    slow = rate(lambda part: verification.verify(image, model, part, "icarus"), 2, 42)
    rows = [Metric("cocotb under Icarus, cycles/s", slow)]
    for name in translators.installed():
        ours = rate(partial(compiled.simulate, image, model, simulator=name), 2, len(inputs))
        rows += [
            Metric(f"{name}, cycles/s", ours),
            Metric("times as fast", ours / slow, at_least=200),
        ]
    return rows


def start(folder, work):
    """Time `--help`, and `predict` on one row, each in a new process."""
    data, model = _isolet(folder)

    def seconds(*arguments):
        command = [sys.executable, "-m", "thermohd", *arguments]
        run = partial(subprocess.run, command, check=True, capture_output=True)
        return min(timeit.repeat(run, number=1, repeat=5))

    thermohd.save(model, path := work / "model.thd")
    np.savetxt(row := work / "row.csv", data.test.x[:1], delimiter=",")
    return [
        Metric("--help, s", seconds("--help"), at_most=0.3),
        Metric("predict on one row of CSV, s", seconds("predict", path, row), at_most=1),
    ]


PARTS = {part.__name__: part for part in (torchhd, simulate, start)}


if __name__ == "__main__":
    threadpool_limits(1)
    sys.exit(check_parts(__doc__, PARTS))
