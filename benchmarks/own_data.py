"""What an engineer's own data asks of the defaults: small tables, tuning, and a large log.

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
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import thermohd
from harness.commands import check_parts
from harness.commands import thermohd as command
from harness.tables import show

SEEDS = 5


def tables(folder, _):
    """Default `train` beside a converged logistic regression, on five folds."""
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
        for learnt, test in map(thermohd.read(arrays).split, range(5)):
            peer = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
            ours = thermohd.train(thermohd.Dataset(learnt, test)).accuracy
            scores.append([ours, peer.fit(learnt.x, learnt.y).score(test.x, test.y)])
        ours, theirs = 100 * np.mean(scores, axis=0)
        rows += [
            (f"{name}: logistic", theirs, None, None),
            (f"{name}: ThermoHD", ours, theirs - 1.5, None),
        ]
    return rows


def tuning(folder, work):
    """Fifty trials on ISOLET with each sampler."""
    found = []
    for seed in range(SEEDS):
        for sampler in ("bayesian", "random"):
            model = work / f"{sampler}{seed}.thd"
            result = command(
                "tune",
                folder / "isolet/isolet.npz",
                "-o",
                model,
                "--sampler",
                sampler,
                "--seed",
                seed,
            )
            # The volume that the front dominates, from 90 % and within a millisecond and 100 s.
            front = pd.DataFrame(result["pareto"])
            points = np.column_stack(
                [
                    (1 - front.accuracy) / 0.1,
                    np.log10(front.latency_us) / 3,
                    (np.log10(front.training_seconds) + 1) / 3,
                ]
            )
            found.append(
                {
                    "sampler": sampler,
                    "seed": seed,
                    "best validation, %": 100 * result["pareto"][0]["accuracy"],
                    "test, %": 100 * result["accuracy"],
                    "hypervolume, %": 100
                    * compute_hypervolume(points[(points < 1).all(axis=1)], np.ones(3)),
                    "seconds": result["seconds"],
                }
            )
    runs = pd.DataFrame(found).set_index(["sampler", "seed"])
    show("Each run", runs, "{:.2f}")
    show("Means", means := runs.groupby("sampler").mean(), "{:.2f}")
    lead = means.loc["bayesian"] - means.loc["random"]
    rows = [(f"lead in {name}", lead[name], 0, None) for name in runs.columns[:3]]
    return [*rows, ("longest run, s", runs.loc["bayesian"].seconds.max(), None, 300)]


def write_log(path, gigabytes, channels):
    """A timestamp, noisy channels, a stage, and a label that holds for 5,000 rows at a time."""
    rng, start, block = np.random.default_rng(0), np.datetime64("2026-01-01", "ms"), 100_000
    centres = rng.normal(size=(4, channels))
    first = 0
    with path.open("wb") as file:
        while file.tell() < gigabytes * 1e9:
            y = np.repeat(rng.integers(4, size=block // 5000), 5000)
            x = (centres[y] + rng.normal(0, 0.4 * channels**0.5, (block, channels))).round(4)
            columns = {"time": start + 10 * np.arange(first, first + block)}
            columns |= {f"sensor {n}": x[:, n] for n in range(channels)}
            columns["stage"] = rng.choice(["cut", "move"], block)
            columns["state"] = np.array(["normal", "worn", "chatter", "broken"])[y]
            options = pyarrow.csv.WriteOptions(include_header=not first, quoting_style="none")
            pyarrow.csv.write_csv(pyarrow.table(columns), file, options)
            first += block
    return first


def scale(_, work):
    """A log of 0.1 GB and one of 1 GB, wide and narrow."""
    rows = []
    for channels in (40, 3):
        each = []
        for gigabytes in (0.1, 1):
            count = write_log(work / "log.csv", gigabytes, channels)
            result = command("train", work / "log.csv", "--label", "state", "-o", work / "log.thd")
            name = f"{channels} channels, {gigabytes} GB"
            each.append(result["seconds"] / count)
            rows += [
                (f"{name}: rows", count, None, None),
                (f"{name}: s", result["seconds"], None, None),
                (f"{name}: peak GB", result["gigabytes"], None, 4),
            ]
        rows.append(("growth of the time a row", each[1] / each[0], None, 1.1))
    return rows


PARTS = {part.__name__: part for part in (tables, tuning, scale)}


if __name__ == "__main__":
    sys.exit(check_parts(__doc__, PARTS))
