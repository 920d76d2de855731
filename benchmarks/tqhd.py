"""Reproduce the TQHD paper's Figures 2, 4, 5 and 6, and compare TQHD with other quantisers.

    python benchmarks/tqhd.py DATA_FOLDER OUTPUT_FOLDER [PART ...]

An interrupted run resumes. The part `control` needs the `benchmarks` extra. Exits with 1 if a
figure is more than a point from its reference.
"""

import sys

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import thermohd
from harness.commands import command_line
from harness.tables import show

RECORD = {"encoder": "record", "levels": 10, "scaling": "shared"}
#: For each data set, its files and its training options. Each file gets its own model.
RECIPES = {
    "ISOLET": (["isolet/isolet.npz"], RECORD),
    "MNIST": (["mnist/mnist.npz"], RECORD),
    "languages": (["languages"], {"encoder": "ngram"}),
    "EMG": (
        [f"emg/subject{n}.npz" for n in range(1, 6)],
        {"encoder": "spatiotemporal", "value_range": (0, 20)},
    ),
}
#: The floating-point accuracy and the losses of the same recipes on Torchhd 5.8.4's embeddings, at
#: D=1000, as means of 5 seeds.
REFERENCE = pd.DataFrame(
    [
        [87.5, 8.2, 4.7, 2.0, 1.0],
        [81.2, 5.1, 2.9, 1.4, 0.8],
        [95.8, 6.4, 3.7, 2.1, 1.8],
        [97.1, 5.4, -0.8, -0.9, -1.0],
    ],
    index=list(RECIPES),
    columns=["float accuracy", "sign", "B=2", "B=4", "B=8"],
)
SEEDS, FEW_SEEDS = 20, 3
BITS = range(2, 9)


class Paper:
    """The experiments of the paper, one in each method that `PARTS` names."""

    def __init__(self, folder, output):
        self.output = output
        self.missed = False
        self.data = {
            name: [thermohd.read(folder / file) for file in files]
            for name, (files, _) in RECIPES.items()
        }

    def sweep(self, part, seeds, **axes):
        """Return a row for each data set, seed and setting, with accuracies and loss in percent.

        The loss is the floating-point accuracy less the quantised one. EMG's rows are means over
        its subjects.
        """
        tables = []
        for name, models in self.data.items():
            for number, data in enumerate(models):
                # Each subject's model draws its own vectors.
                options = {"dim": 1000, "training": "centroid", **RECIPES[name][1], **axes}
                options["seed"] = range(number, seeds * len(models), len(models))
                rows = thermohd.sweep(data, self.output / part / f"{name}{number}", **options).rows
                tables.append(rows.assign(data=name, seed=rows.seed // len(models)))
        rows = pd.concat(tables)
        keys = ["data", "seed", "training", "quantizer", "dim", "bits", "poles", "first_pole"]
        means = rows.groupby(keys, dropna=False, sort=False)[
            ["accuracy", "float_accuracy", "memory_bits"]
        ].mean()
        means[["accuracy", "float_accuracy"]] *= 100
        means = means.astype(float).reset_index()
        method = np.where(means.bits.isna(), means.quantizer, "B=" + means.bits.astype(str))
        return means.assign(loss=means.float_accuracy - means.accuracy, method=method)

    def panels(self, name, draw, rows=None, **labels):
        """Save a figure with a panel for each data set.

        `draw` is called with the panel and that set's `rows`, or its name if there are no rows.
        """
        figure = Figure((13, 8), layout="constrained")
        for axes, data in zip(figure.subplots(2, 2).flat, RECIPES, strict=True):
            draw(axes, data if rows is None else rows[rows.data == data])
            axes.set(title=data, **labels)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
        figure.savefig(self.output / f"{name}.png")

    def curves(self, name, rows, x, y="loss", lines="method", **labels):
        """Plot the mean of `y` against `x` in each panel, with a curve for each of `lines`."""

        def draw(axes, rows):
            for number, (label, line) in enumerate(rows.groupby(lines, sort=False)):
                style = {"color": f"C{number}", "label": label}
                if line[x].isna().all():
                    axes.axhline(line[y].mean(), linestyle=":", **style)
                else:
                    axes.plot(line.groupby(x)[y].mean(), marker=".", **style)

        self.panels(name, draw, rows, **labels)

    def figure2(self):
        """The distribution of the values in class and query hypervectors, beside a normal one."""
        tails = {}

        def draw(axes, name):
            data = self.data[name][0]
            for number, dim in enumerate((1000, 5000, 10_000)):
                part = thermohd.Dataset(data.samples, data.test[:: len(data.test) // 100])
                trained = thermohd.train(part, training="centroid", dim=dim, **RECIPES[name][1])
                queries = trained.model.encode(trained.model.inputs(part.test.x))
                for kind, vectors in (("class", trained.class_vectors), ("query", queries)):
                    unit = vectors / np.linalg.norm(vectors.astype(float), axis=1, keepdims=True)
                    values = unit.ravel() / unit.std()
                    axes.hist(
                        values, 33, range=(-4, 4), density=True, histtype="step",
                        color=f"C{number}", linestyle="-" if kind == "class" else ":",
                        label=f"{kind}, D={dim}",
                    )  # fmt: skip
                    tails.setdefault(name, {})[f"{kind}, D={dim}"] = np.mean(abs(values) > 3)
            x = np.linspace(-4, 4, 200)
            axes.plot(x, np.exp(-x * x / 2) / np.sqrt(2 * np.pi), "k", lw=0.8, label="normal")

        self.panels("figure-2", draw, xlabel="value, in deviations", ylabel="density")
        title = "Figure 2: percent of values beyond 3 deviations (normal: 0.27)"
        show(title, 100 * pd.DataFrame(tails).T, "{:.2f}")

    def figure4(self):
        """The loss for each number of bits and poles, checked against `REFERENCE`."""
        rows = self.sweep("4", SEEDS, quantizer=["sign", "tqhd"], bits=BITS, poles=range(2, 10))
        full = rows[rows.bits.isna() | (rows.poles == rows.bits + 1)]
        table = full.pivot_table("loss", "data", "method", sort=False)
        table.insert(0, "float accuracy", full.groupby("data").float_accuracy.mean())
        show(f"Float accuracy and loss in points, I = B + 1, {SEEDS} seeds", table)
        spread = full.pivot_table("loss", "data", "method", "std", sort=False)
        show("The loss's deviation between seeds", spread)
        difference = table[REFERENCE.columns] - REFERENCE
        show("Less the reference; the target is within 1", difference, "{:+.2f}")
        self.missed |= bool((difference.abs() > 1).any(axis=None))

        rows = rows.dropna(subset="bits").sort_values(["bits", "poles"])
        rows["system"] = "I" + rows.poles.astype(str) + "B" + rows.bits.astype(str)
        losses = rows.pivot_table("loss", "system", "data", sort=False)[list(RECIPES)]
        show("Figure 4: loss in points", losses)

        def draw(axes, rows):
            seeds = rows.groupby("system", sort=False).loss.agg(list)
            axes.boxplot(seeds.tolist(), tick_labels=seeds.index)
            axes.tick_params("x", rotation=90)

        self.panels("figure-4", draw, rows, ylabel="loss, points")

    def figure5(self):
        """The loss against the position of the first pole."""
        poles = np.arange(1, 21) / 10
        rows = self.sweep("5", SEEDS, quantizer=["sign", "tqhd"], bits=BITS, first_pole=poles)
        self.curves("figure-5", rows, "first_pole", xlabel="first pole", ylabel="loss, points")
        losses = rows.pivot_table("loss", ["data", "method"], "first_pole", sort=False)
        best = {"best pole": losses.idxmin(axis=1).astype(float), "its loss": losses.min(axis=1)}
        show("Figure 5: loss in points", losses[[0.1, 0.5, 1, 1.5, 2]].assign(**best))

    def figure6(self):
        """The loss against D."""
        dims = range(1000, 10_001, 1000)
        rows = self.sweep("6", FEW_SEEDS, quantizer=["sign", "tqhd"], bits=[2, 4, 8], dim=dims)
        self.curves("figure-6", rows, "dim", xlabel="D", ylabel="loss, points")
        losses = rows.pivot_table("loss", ["data", "method"], "dim", sort=False)
        show(f"Figure 6: loss in points, {FEW_SEEDS} seeds", losses)

    def chip(self):
        """The loss with each query normalised, as in the paper, and with the chip's fixed scale."""
        rows = self.sweep("scale", SEEDS, quantizer=["tqhd", "chip"], bits=[2, 3, 4, 8])
        losses = rows.pivot_table("loss", ["data", "quantizer"], "method", sort=False)
        show(f"Loss with each query normalised, and with the fixed scale; {SEEDS} seeds", losses)

    def rivals(self):
        """The accuracy of each quantiser against the bits that it stores for a dimension."""
        names = ["float", "sign", "quanthd-binary", "quanthd-ternary", "rehd", "pqhdc", "tqhd"]
        rows = pd.concat(
            [
                self.sweep("rivals", FEW_SEEDS, quantizer=names, bits=[1, 2, 3, 4]),
                self.sweep("fixed", FEW_SEEDS, bits=[1, 3, 7], training=["centroid", "aware"]),
            ]
        )
        classes = {name: len(set(models[0].samples.y)) for name, models in self.data.items()}
        rows["stored"] = (rows.memory_bits / rows.dim / rows.data.map(classes)).astype(int)
        rows["method"] = rows.quantizer.where(rows.quantizer != "chip", "chip, " + rows.training)
        table = rows.pivot_table("accuracy", ["method", "stored"], "data", sort=False)
        title = f"Accuracy by stored bits a dimension, D=1000, {FEW_SEEDS} seeds"
        show(title, table.sort_index(level="stored", sort_remaining=False))
        rows["stored"] = rows.stored.where(rows.quantizer != "float")
        self.curves("rivals", rows, "stored", "accuracy", xlabel="bits", ylabel="accuracy, %")

    def control(self):
        """EMG's loss with sign quantisation on Torchhd's vectors too, since it varies widely."""
        import torch

        from harness import torchhd_recipes as peer

        seeds = 5 * SEEDS
        sign = thermohd.TQHD(bits=1, poles=2)
        losses = []
        for seed in range(5 * seeds):
            torch.manual_seed(seed)
            data, encoder = self.data["EMG"][seed % 5], peer.spatiotemporal(1000)
            training, queries = (peer.encode(encoder, p.x, 16) for p in (data.samples, data.test))
            vectors = np.eye(5)[data.samples.y].T @ training
            cosine = (queries @ vectors.T / np.linalg.norm(vectors, axis=1)).argmax(axis=1)
            signs = sign.distances(queries, vectors).argmin(axis=1)
            losses.append(100 * (np.mean(cosine == data.test.y) - np.mean(signs == data.test.y)))
        everything, self.data = self.data, {"EMG": self.data["EMG"]}
        ours = self.sweep("control", seeds, quantizer=["sign", "tqhd"]).query("method == 'sign'")
        self.data = everything
        both = {"Torchhd": np.reshape(losses, (-1, 5)).mean(axis=1), "ThermoHD": ours.loss.array}
        table = pd.DataFrame(both).agg(["mean", "std", "sem"]).T
        show(f"EMG: loss of sign quantisation, {seeds} seeds", table)


PARTS = ("figure2", "figure4", "figure5", "figure6", "chip", "rivals", "control")


def main():
    arguments = command_line(__doc__, PARTS, ("data", "output"))
    paper = Paper(arguments.data, arguments.output)
    for part in arguments.parts:
        getattr(paper, part)()
    return int(paper.missed)


if __name__ == "__main__":
    sys.exit(main())
