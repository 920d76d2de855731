"""Software beside Torchhd, the compiled simulator beside cocotb, and the command line's start.

    python benchmarks/software.py DATA_FOLDER [PART ...]

Everything runs on one thread, but for `simulate`. The part `torchhd` needs the `benchmarks` extra.
Exits with 1 if a target is missed.
"""

import contextlib
import io
import subprocess
import sys
import time
import timeit
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import thermohd
from harness.commands import check_parts
from thermohd.flow.target import Target
from thermohd.rtl.core.core import cycles_per_sample
from thermohd.sim.cocotb import verification
from thermohd.sim.compiled import run as compiled
from thermohd.sim.compiled import translators

DIM = 1024
EPOCHS = (1, 2, 3, 5, 8, 12, 20, 30)
BATCHES = (64, 256)


class Online:
    """Torchhd's OnlineHD, its only classifier near this accuracy and speed, on unit-length rows."""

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
        self._mean, order = (
            torch.as_tensor(x.mean(axis=0), dtype=torch.float32),
            torch.randperm(len(y)),
        )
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


def timed(model, x, y, test):
    start = time.perf_counter()
    model.fit(x, y)
    seconds = time.perf_counter() - start
    rate = len(test[1]) / min(timeit.repeat(partial(model.predict, test[0]), number=1, repeat=5))
    return 100 * np.mean(model.predict(test[0]) == test[1]), seconds, rate


def torchhd(folder, _):
    """Our default `fit`, with its search on the clock, and again with the options that it chose.

    The peer gets its quickest setting within 0.2 points of its best, on the last fifth of the
    training data, off the clock.
    """
    import torch

    torch.set_num_threads(1)
    rows = []
    for name in ("isolet", "mnist"):
        data = thermohd.read(folder / name / f"{name}.npz")
        x, y, cut = data.samples.x, data.samples.codes.astype(int), len(data.samples) * 4 // 5
        parts, test = (x[:cut], y[:cut], (x[cut:], y[cut:])), (data.test.x, data.test.codes)
        makers = [partial(Online, n, b) for n in EPOCHS if n * len(y) < 10**6 for b in BATCHES]
        tried = [timed(make(), *parts) for make in makers]
        goal = max(tried)[0] - 0.2
        peer = makers[min((t[1], n) for n, t in enumerate(tried) if t[0] >= goal)[1]]()
        theirs, ours = timed(peer, x, y, test), thermohd.HDClassifier(dim=DIM)
        searched, settled = timed(ours, x, y, test), dict(ours.model_.training["options"])
        told = timed(thermohd.HDClassifier(random_state=settled.pop("seed"), **settled), x, y, test)
        rows += [
            (f"{name}: OnlineHD epochs", peer.epochs, None, None),
            (f"{name}: OnlineHD accuracy", theirs[0], None, None),
            (f"{name}: OnlineHD fit, s", theirs[1], None, None),
            (f"{name}: OnlineHD predictions/s", theirs[2], None, None),
            (f"{name}: our accuracy", searched[0], theirs[0], None),
            (f"{name}: fit, times as fast", theirs[1] / searched[1], 2, None),
            (f"{name}: without the search", theirs[1] / told[1], 2, None),
            (f"{name}: predict, times as fast", searched[2] / theirs[2], 2, None),
        ]
    return rows


def _isolet(folder):
    data = thermohd.read(folder / "isolet/isolet.npz")
    fixed = {"basis": "hadamard", "points": 4, "sigma": 1.0, "scaling": "shared", "epochs": 5}
    return data, thermohd.train(data, dim=DIM, **fixed).model


def simulate(folder, _):
    """Cycles a second, as the difference between a long run and a short one."""
    data, model = _isolet(folder)
    (plan, image), inputs = Target(board="icebreaker").placed(model), model.inputs(data.samples.x)

    def rate(run, few, many):
        run(inputs[:few])
        short, long = (timeit.timeit(partial(run, inputs[:n]), number=1) for n in (few, many))
        return (many - few) * cycles_per_sample(plan.design) / (long - short)

    slow = rate(lambda part: verification.verify(image, model, part, "icarus"), 2, 42)
    rows = [("cocotb under Icarus, cycles/s", slow, None, None)]
    for name in translators.installed():
        ours = rate(partial(compiled.simulate, image, model, simulator=name), 2, len(inputs))
        rows += [(f"{name}, cycles/s", ours, None, None), ("times as fast", ours / slow, 200, None)]
    return rows


def start(folder, work):
    data, model = _isolet(folder)

    def seconds(*arguments):
        command = [sys.executable, "-m", "thermohd", *arguments]
        run = partial(subprocess.run, command, check=True, capture_output=True)
        return min(timeit.repeat(run, number=1, repeat=5))

    thermohd.save(model, path := work / "model.thd")
    np.savetxt(row := work / "row.csv", data.test.x[:1], delimiter=",")
    return [
        ("--help, s", seconds("--help"), None, 0.3),
        ("predict on one row of CSV, s", seconds("predict", path, row), None, 1),
    ]


PARTS = {part.__name__: part for part in (torchhd, simulate, start)}


if __name__ == "__main__":
    threadpool_limits(1)
    sys.exit(check_parts(__doc__, PARTS))
