"""The manufacturing paper's Figures 12 to 14: HDC beside networks and two classical models.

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
from harness.manufacturing_data import tasks
from harness.tables import show

#: The encoder and D at which the paper's optimiser ended.
PAPERS = {"cnc": {"encoder": "rff", "dim": 5934}, "lpbf": {"encoder": "rp", "dim": 837}}


def hdc(**options):
    """Open options are settled on validation data first; only the final fit is timed."""

    def fit(learnt, test, meter):
        found = thermohd.train(thermohd.Dataset(learnt, test), **options)
        settled = found.options | {"width": learnt.x.shape[-1]}
        classifier = thermohd.HDClassifier(random_state=settled.pop("seed"), **settled)
        with meter:
            classifier.fit(learnt.x.reshape(len(learnt), -1), learnt.y)
        return found.model.predict, {"float accuracy": found.float_accuracy}

    return fit


def classical(*steps):
    def fit(learnt, _, meter):
        pipeline = make_pipeline(FunctionTransformer(lambda x: x.reshape(len(x), -1)), *steps)
        with meter:
            pipeline.fit(learnt.x, learnt.y)
        return pipeline.predict, {}

    return fit


def neural(network, per_channel):
    def fit(learnt, _, meter):
        network.prepare(learnt.x.shape[1:], len(np.unique(learnt.y)))
        with meter:
            network.fit(*thermohd.Dataset(learnt).split(), per_channel=per_channel)
        return network.predict, {"epochs": network.epochs, "pretrained": network.pretrained}

    return fit


def contestants(kind):
    nets = networks.SIGNALS if kind == "cnc" else networks.IMAGES
    return {
        "HDC, the paper's": hdc(basis="gaussian", training="perceptron", **PAPERS[kind]),
        "HDC, default": hdc(),
        "majority class": classical(DummyClassifier()),
        "logistic regression": classical(StandardScaler(), LogisticRegression(max_iter=2000)),
        "random forest": classical(RandomForestClassifier(random_state=0)),
        **{name: neural(network, kind == "cnc") for name, network in nets.items()},
    }


def measure(fit, learnt, test):
    training = thermohd.Meter()
    predict, notes = fit(learnt, test, training)
    times = []
    for _ in range(3):
        with thermohd.Meter() as inference:
            predicted = predict(test.x)
        times.append(inference.seconds)
    return {
        "samples": len(test),
        "accuracy": float(np.mean(predicted == test.y)),
        "inference, us a sample": 1e6 * min(times) / len(test),
        "training, s": training.seconds,
        f"training, J ({training.source})": training.joules,
        **notes,
    }


def summarize(rows):
    """Accuracy over the test samples of all the folds; times and energy are a fold's mean."""
    summary = {}
    for name, folds in rows.groupby("model", sort=False):
        means = folds.drop(columns=["model", "samples"]).astype(float).mean()
        for score in ("accuracy", "float accuracy"):
            means[score] = 100 * np.average(folds[score].astype(float), weights=folds["samples"])
        summary[name] = means
    return pd.DataFrame(summary).T


def plot(summary, path):
    figure = Figure((16, 4), layout="constrained")
    for axes, column in zip(figure.subplots(1, 4, sharey=True), summary, strict=False):
        axes.barh(summary.index, summary[column], log=column != "accuracy")
        axes.set_xlabel(column)
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    threadpool_limits(1)
    for task, splits in tasks(arguments.data).items():
        rows = []
        for name, fit in contestants(task.split("-")[0]).items():
            for fold, split in enumerate(splits):
                kept = arguments.output / f"{task} {name.replace('/', '-')} {fold}.json"
                if not kept.exists():
                    kept.write_text(json.dumps(measure(fit, *split)))
                rows.append({"model": name, **json.loads(kept.read_text())})
        summary = summarize(pd.DataFrame(rows))
        show(f"Figures 12 to 14, {task}", summary)
        plot(summary, arguments.output / f"figures-12-14-{task}.png")


if __name__ == "__main__":
    main()
