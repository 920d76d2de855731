"""Reproduce the manufacturing paper's Figures 12 to 14: HDC beside neural and classical models.

    python benchmarks/manufacturing_rivals.py DATA_FOLDER OUTPUT_FOLDER

Needs the `benchmarks` extra. Everything runs on one thread. Finished fits are kept in the output
folder, so an interrupted run resumes.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_limits

import thermohd
from harness import networks
from harness.manufacturing_data import read_mill, tasks
from harness.tables import show

#: The encoder and D at which the paper's optimiser ended.
PAPER_OPTIONS = {"cnc": {"encoder": "rff", "dim": 5934}, "lpbf": {"encoder": "rp", "dim": 837}}


def hdc(**options):
    """Return a contestant that trains ThermoHD with these options.

    Options that are not given are chosen on validation data first. Only the final fit is timed.
    """

    def fit(training, test, meter):
        trained = thermohd.train(thermohd.Dataset(training, test), **options)
        chosen = trained.options | {"width": training.x.shape[-1]}
        classifier = thermohd.HDClassifier(random_state=chosen.pop("seed"), **chosen)
        with meter:
            classifier.fit(training.x.reshape(len(training), -1), training.y)
        return trained.model.predict, {"float accuracy": trained.float_accuracy}

    return fit


def classical(*steps):
    """Return a contestant that fits a scikit-learn pipeline of `steps` to flattened samples."""

    def fit(training, _, meter):
        pipeline = make_pipeline(FunctionTransformer(lambda x: x.reshape(len(x), -1)), *steps)
        with meter:
            pipeline.fit(training.x, training.y)
        return pipeline.predict, {}

    return fit


def neural(network, per_channel):
    """Return a contestant that trains a `networks.Network`."""

    def fit(training, _, meter):
        network.prepare(training.x.shape[1:], len(np.unique(training.y)))
        with meter:
            network.fit(*thermohd.Dataset(training).split(), per_channel=per_channel)
        return network.predict, {"epochs": network.epochs, "pretrained": network.pretrained}

    return fit


def contestants(kind):
    """Return the contestants for `cnc` or `lpbf` data, by name.

    A contestant is a function of the training samples, the test samples and a `Meter`. It trains
    under the meter, and returns a function that predicts and a dict of extra results.
    """
    nets = networks.SIGNALS if kind == "cnc" else networks.IMAGES
    return {
        "HDC, the paper's": hdc(basis="gaussian", training="perceptron", **PAPER_OPTIONS[kind]),
        "HDC, default": hdc(),
        "majority class": classical(DummyClassifier()),
        "logistic regression": classical(StandardScaler(), LogisticRegression(max_iter=2000)),
        "random forest": classical(RandomForestClassifier(random_state=0)),
        **{name: neural(network, kind == "cnc") for name, network in nets.items()},
    }


def measure(fit, training, test):
    """Train one contestant on one split, and return its accuracy, times and energy."""
    training_meter = thermohd.Meter()
    predict, notes = fit(training, test, training_meter)
    times = []
    for _ in range(3):
        with thermohd.Meter() as inference:
            predicted = predict(test.x)
        times.append(inference.seconds)
    return {
        "samples": len(test),
        "accuracy": float(np.mean(predicted == test.y)),
        "inference, us a sample": 1e6 * min(times) / len(test),
        "training, s": training_meter.seconds,
        f"training, J ({training_meter.source})": training_meter.joules,
        **notes,
    }


def summarize(rows):
    """Return each model's accuracy over all the folds, and its mean time and energy for a fold."""
    summary = {}
    for name, folds in rows.groupby("model", sort=False):
        means = folds.drop(columns=["model", "samples"]).astype(float).mean()
        for score in ("accuracy", "float accuracy"):
            means[score] = 100 * np.average(folds[score].astype(float), weights=folds["samples"])
        summary[name] = means
    return pd.DataFrame(summary).T


def plot(summary, path):
    """Save bar charts of accuracy, inference time, training time and energy."""
    figure = Figure((16, 4), layout="constrained")
    for axes, column in zip(figure.subplots(1, 4, sharey=True), summary, strict=False):
        axes.barh(summary.index, summary[column], log=column != "accuracy")
        axes.set_xlabel(column)
    figure.savefig(path)


def explain_forest(mill):
    """Print the channels on which a random forest relies most, and their commonest values."""
    x, y = mill.samples.x, mill.samples.y
    forest = RandomForestClassifier(random_state=0).fit(x.reshape(len(x), -1), y)
    importance = forest.feature_importances_.reshape(x.shape[1:]).sum(axis=0)
    table = pd.DataFrame({"importance, %": 100 * importance}, mill.columns)
    for label in np.unique(y):
        readings = pd.DataFrame(np.concatenate(x[y == label]), columns=mill.columns)
        table[f"commonest value, {label}"] = readings.mode().iloc[0]
    show("The forest's main channels for tool wear", table.nlargest(3, "importance, %"))


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    threadpool_limits(1)
    explain_forest(read_mill(arguments.data))
    for task, splits in tasks(arguments.data).items():
        rows = []
        for name, fit in contestants(task.split("-")[0]).items():
            for fold, split in enumerate(splits):
                saved = arguments.output / f"{task} {name.replace('/', '-')} {fold}.json"
                if not saved.exists():
                    saved.write_text(json.dumps(measure(fit, *split)))
                rows.append({"model": name, **json.loads(saved.read_text())})
        summary = summarize(pd.DataFrame(rows))
        show(f"Figures 12 to 14, {task}", summary)
        plot(summary, arguments.output / f"figures-12-14-{task}.png")


if __name__ == "__main__":
    main()
