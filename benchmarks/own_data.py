"""Measure the defaults on what an engineer brings: small tables, tuning, and a large log.

    python benchmarks/own_data.py DATA_FOLDER [PART ...]

Exits with 1 if a target is missed.
"""

import sys

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv
from optuna._hypervolume import compute_hypervolume
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import thermohd
from harness.commands import Metric, check_parts
from harness.commands import thermohd as command
from harness.tables import show

SEEDS = 5
FOREST_TABLES = ("letter", "satimage", "phoneme", "ai4i", "shuttle")


def tables(folder, _):
    """Compare default `train` with a converged logistic regression, over five folds."""
    isolet = thermohd.read(folder / "isolet/isolet.npz")
    loaders = (
        datasets.load_iris,
        datasets.load_wine,
        datasets.load_breast_cancer,
        datasets.load_digits,
    )
    sets = {load.__name__.removeprefix("load_"): load(return_X_y=True) for load in loaders}
    sets["isolet"] = tuple(
        np.concatenate([getattr(p, a) for p in (isolet.samples, isolet.test)]) for a in "xy"
    )
    rows = []
    for name, arrays in sets.items():
        scores = []
        for training, test in map(thermohd.read(arrays).split, range(5)):
            peer = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
            ours = thermohd.train(thermohd.Dataset(training, test)).accuracy
            scores.append([ours, peer.fit(training.x, training.y).score(test.x, test.y)])
        ours, theirs = 100 * np.mean(scores, axis=0)
        rows += [
            Metric(f"{name}: logistic", theirs),
            Metric(f"{name}: ThermoHD", ours, at_least=theirs - 1.5),
        ]
    return rows


def forest(folder, work):
    """Compare default `train` with a random forest of 100 trees, on five public tables."""
    rows, deficits = [], []
    for name in FOREST_TABLES:
        path = folder / "tables" / f"{name}.npz"
        training, test = thermohd.read(path).split()
        ours, theirs, seconds = [], [], []
        for seed in range(SEEDS):
            result = command("train", path, "-o", work / "model.thd", "--seed", seed, quiet=True)
            peer = RandomForestClassifier(random_state=seed).fit(training.x, training.y)
            ours.append(100 * result["accuracy"])
            theirs.append(100 * peer.score(test.x, test.y))
            seconds.append(result["seconds"])
            print(name, f"{ours[-1]:.2f}", thermohd.Options(**result["options"]).describe())
        deficits.append(np.mean(theirs) - np.mean(ours))
        rows += [
            Metric(f"{name}: forest", np.mean(theirs)),
            Metric(f"{name}: ThermoHD", np.mean(ours), at_least=np.mean(theirs) - 1),
            Metric(f"{name}: train, s", np.mean(seconds)),
        ]
    return [*rows, Metric("points behind, on average", np.mean(deficits), at_most=0.3)]


def defaults(folder, work):
    """Time default `train` on ISOLET and on MNIST."""
    rows = []
    for name, seconds in (("isolet", 40), ("mnist", 240)):
        result = command("train", folder / name / f"{name}.npz", "-o", work / "model.thd")
        rows += [
            Metric(f"{name}: accuracy", 100 * result["accuracy"]),
            Metric(f"{name}: s", result["seconds"], at_most=seconds),
            Metric(f"{name}: peak GB", result["gigabytes"], at_most=1.5),
        ]
    return rows


def hypervolume(front):
    """Return the share of the objective space that a Pareto front dominates.

    The space runs from 90 to 100 % accuracy, and logarithmically from 1 to 1,000 microseconds of
    latency and from 0.1 to 100 s of training.
    """
    points = np.column_stack(
        [
            (1 - front.accuracy) / 0.1,
            np.log10(front.latency_us) / 3,
            (np.log10(front.training_seconds) + 1) / 3,
        ]
    )
    return compute_hypervolume(points[(points < 1).all(axis=1)], np.ones(3))


def tuning(folder, work):
    """Compare the Bayesian sampler with the random one, over fifty trials on ISOLET."""
    data = folder / "isolet/isolet.npz"
    results = []
    for seed in range(SEEDS):
        for sampler in ("bayesian", "random"):
            model = work / f"{sampler}{seed}.thd"
            result = command("tune", data, "-o", model, "--sampler", sampler, "--seed", seed)
            results.append(
                {
                    "sampler": sampler,
                    "seed": seed,
                    "best validation, %": 100 * result["pareto"][0]["accuracy"],
                    "test, %": 100 * result["accuracy"],
                    "hypervolume, %": 100 * hypervolume(pd.DataFrame(result["pareto"])),
                    "seconds": result["seconds"],
                }
            )
    runs = pd.DataFrame(results).set_index(["sampler", "seed"])
    show("Each run", runs, "{:.2f}")
    show("Means", means := runs.groupby("sampler").mean(), "{:.2f}")
    lead = means.loc["bayesian"] - means.loc["random"]
    rows = [Metric(f"lead in {name}", lead[name], at_least=0) for name in runs.columns[:3]]
    return [*rows, Metric("longest run, s", runs.loc["bayesian"].seconds.max(), at_most=300)]


def write_log(path, gigabytes, channels):
    """Write a CSV log of about this size, and return its number of rows.

    It has a timestamp, noisy channels, a stage, and a label that holds for 5,000 rows at a time.
    """
    rng = np.random.default_rng(0)
    start = np.datetime64("2026-01-01", "ms")
    block = 100_000
    centres = rng.normal(size=(4, channels))
    written = 0
    with path.open("wb") as file:
        while file.tell() < gigabytes * 1e9:
            y = np.repeat(rng.integers(4, size=block // 5000), 5000)
            x = (centres[y] + rng.normal(0, 0.4 * channels**0.5, (block, channels))).round(4)
            columns = {"time": start + 10 * np.arange(written, written + block)}
            columns |= {f"sensor {n}": x[:, n] for n in range(channels)}
            columns["stage"] = rng.choice(["cut", "move"], block)
            columns["state"] = np.array(["normal", "worn", "chatter", "broken"])[y]
            options = pyarrow.csv.WriteOptions(include_header=not written, quoting_style="none")
            pyarrow.csv.write_csv(pyarrow.table(columns), file, options)
            written += block
    return written


def scale(_, work):
    """Time `train` on logs of 0.1 GB and 1 GB, with many channels and with few."""
    rows = []
    for channels in (40, 3):
        seconds_per_row = []
        for gigabytes in (0.1, 1):
            count = write_log(work / "log.csv", gigabytes, channels)
            result = command("train", work / "log.csv", "--label", "state", "-o", work / "log.thd")
            name = f"{channels} channels, {gigabytes} GB"
            seconds_per_row.append(result["seconds"] / count)
            rows += [
                Metric(f"{name}: rows", count),
                Metric(f"{name}: s", result["seconds"]),
                Metric(f"{name}: peak GB", result["gigabytes"], at_most=4),
            ]
        rows.append(
            Metric("growth of the time a row", seconds_per_row[1] / seconds_per_row[0], at_most=1.1)
        )
    return rows


PARTS = {part.__name__: part for part in (tables, forest, defaults, tuning, scale)}


if __name__ == "__main__":
    sys.exit(check_parts(__doc__, PARTS))
