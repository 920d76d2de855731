"""Reproduce the manufacturing paper's Figures 5 to 11 and operation counts, on public data.

    python benchmarks/manufacturing.py DATA_FOLDER OUTPUT_FOLDER [PART ...]

This is the paper's floating-point model: a Gaussian basis, 20 epochs of retraining and a cosine
search. It runs on one thread, and an interrupted run resumes.
"""

from collections import defaultdict

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

import thermohd
from harness.commands import command_line
from harness.manufacturing_data import outcomes, tasks
from harness.tables import show

MODEL = {"basis": "gaussian", "training": "perceptron", "quantizer": "float"}
SIGMAS = (0.125, 0.25, 0.5, 1, 2, 4, 8, 16)
SCALINGS = defaultdict(lambda: "feature", lpbf="shared")
#: One task of signals and one of images.
MAIN_TASKS = ("cnc-random", "lpbf")


class Paper:
    """The experiments of the paper. Each method called `figure...` prints a table and plots it."""

    def __init__(self, folder, output):
        self.tasks = tasks(folder) | outcomes(folder)
        self.output = output

    def sweep(self, part, task, **axes):
        """Return a row for each setting, with its accuracy in percent over all the task's folds."""
        scaling = SCALINGS[task]
        by_fold = []
        for fold, (training, test) in enumerate(self.tasks[task]):
            data, folder = thermohd.Dataset(training, test), self.output / part / f"{task}{fold}"
            by_fold.append(thermohd.sweep(data, folder, scaling=scaling, **MODEL | axes).rows)
        weights = [len(test) for _, test in self.tasks[task]]
        accuracy = np.average([rows.accuracy.to_numpy(float) for rows in by_fold], 0, weights)
        rows = by_fold[0].assign(task=task, accuracy=100 * accuracy)
        sigma = rows.get("sigma", pd.Series(np.nan, rows.index)).astype(float)
        return rows.assign(line=np.where(sigma.isna(), "RP", "RFF, sigma " + sigma.astype(str)))

    def report(self, name, title, rows, value, index, columns, number_format="{:,.1f}"):
        """Print a table of `value` and plot it, with a panel for each value of `index[0]`."""
        table = rows.pivot_table(value, index, columns, sort=False).astype(float)
        show(f"Figure {name}: {title}", table, number_format)
        panels = list(table.groupby(level=0, sort=False))
        figure = Figure((5 * len(panels), 4), layout="constrained")
        for axes, (panel, lines) in zip(
            figure.subplots(1, len(panels), squeeze=False).flat, panels, strict=True
        ):
            for (_, label), line in lines.iterrows():
                axes.semilogx(
                    line.dropna(), marker=".", label=f"{index[1]} {label}".removeprefix("line ")
                )
            axes.set(title=f"{index[0]} {panel}", xlabel=columns, ylabel=title)
            axes.legend(fontsize="small")
        figure.savefig(self.output / f"figure-{name}.png")

    def figure5(self):
        """Accuracy against D, for RP and for RFF at several values of sigma."""
        dims = [500, 1000, 5000, 10_000]
        grid = {"encoder": ["rff", "rp"], "sigma": [0.25, 1, 4, 16]}
        rows = pd.concat(
            self.sweep("5", task, dim=[*dims, 50_000] if task in MAIN_TASKS else dims, **grid)
            for task in self.tasks
        )
        self.report("5", "accuracy, %", rows, "accuracy", ["task", "line"], "dim")

    def _by_training_size(self, name, task, sizes):
        rows = self.sweep(name, task, dim=[200, 2000, 20_000], samples=sizes, sigma=SIGMAS)
        self.report(name, f"{task} RFF accuracy, %", rows, "accuracy", ["dim", "samples"], "sigma")

    def figure6(self):
        """RFF accuracy on the mill's signals, by sigma, D and the number of training samples."""
        self._by_training_size("6", "cnc-random", [200, 1000, 2000])
        self._by_training_size("6-outcome", "outcome-random", [200, 1000, 2000])

    def figure7(self):
        """RFF accuracy on the images, by sigma, D and the number of training samples."""
        self._by_training_size("7", "lpbf", [50, 100, 200])

    def figure8(self):
        """RP accuracy on the images. Sigma only scales an RP hypervector, so it is not varied."""
        axes = {"dim": [200, 2000, 20_000], "samples": [50, 100, 200], "seeds": 5}
        rows = self.sweep("8", "lpbf", encoder="rp", **axes)
        self.report("8", "RP accuracy, %", rows, "accuracy", ["task", "dim"], "samples")

    def figure9(self):
        """Inference time against D, and the rate of Equation 11's operations."""
        axes = {"encoder": ["rp", "rff"], "dim": [200, 2000, 20_000, 40_000, 50_000], "sigma": 1}
        rows = pd.concat(
            self.sweep("9", t, training="centroid", samples=50, **axes) for t in MAIN_TASKS
        )
        title = "inference, us a sample"
        self.report("9", title, rows, "inference_us", ["task", "encoder"], "dim")
        rows["rate"] = rows.inference_operations / rows.inference_us / 1000
        table = rows.pivot_table("rate", ["task", "encoder"], "dim", sort=False)
        show("Eq. 11: its operations a nanosecond", table)

    def figure10(self):
        """Training time, energy and corrections against D, and the counts of operations."""
        axes = {"dim": [100, 1000, 8000], "sigma": [0.125, 1, 4, 16]}
        rows = pd.concat(self.sweep("10", task, **axes) for task in MAIN_TASKS)
        for name, title, value, number_format in (
            ("10-time", "training, s", "training_seconds", "{:.2f}"),
            ("10-energy", f"J ({rows.energy_source.iloc[0]})", "training_joules", "{:.1f}"),
            ("10-corrections", "corrections", "corrections", "{:,.0f}"),
        ):
            self.report(name, title, rows, value, ["task", "line"], "dim", number_format)
        counts = rows.set_index(["task", "line", "dim"]).filter(like="_operations")
        show("Eq. 11, 14 and 15: millions of operations", counts.astype(float) / 1e6, "{:,.2f}")

    def figure11(self):
        """The paper's search over RP or RFF, D and sigma, for the quantised model's accuracy."""
        figure, chosen = Figure((12, 10), layout="constrained"), {}
        for task, panels in zip(MAIN_TASKS, figure.subplots(5, 2, sharex=True).T, strict=True):
            fixed = {"basis": "gaussian", "training": "perceptron", "bits": 7, "first_pole": 1.5}
            data = thermohd.Dataset(*self.tasks[task][0])
            output = self.output / "11" / f"{task}.thd"
            tuned = thermohd.tune(data, output, scaling=SCALINGS[task], **fixed)
            trials = pd.DataFrame(tuned.model.training["trials"])
            trials["training_joules, estimated"] = trials.training_joules
            shown = ("accuracy", "dim", "sigma", "latency_us", "training_joules, estimated")
            for axes, column in zip(panels, shown, strict=True):
                for encoder, rows in trials.groupby("encoder"):
                    axes.plot(rows.index + 1, rows[column], "o", label=encoder)
                axes.set(ylabel=column, yscale="linear" if column == "accuracy" else "log")
            panels[0].set_title(task)
            panels[0].legend()
            panels[-1].set_xlabel("trial")
            chosen[task] = {name: tuned.options[name] for name in ("encoder", "dim", "sigma")} | {
                "RFF trials": (trials.encoder == "rff").sum(),
                "best validation, %": 100 * tuned.pareto[0]["accuracy"],
                "test, %": 100 * tuned.accuracy,
                "test in floating point, %": 100 * tuned.float_accuracy,
                "inference, us": tuned.latency_us,
                "training, s": tuned.training_seconds,
                f"J ({tuned.energy_source})": tuned.training_joules,
            }
        figure.savefig(self.output / "figure-11.png")
        show("Figure 11: the model chosen after 50 trials", pd.DataFrame(chosen))


PARTS = tuple(f"figure{number}" for number in range(5, 12))


def main():
    arguments = command_line(__doc__, PARTS, ("data", "output"))
    threadpool_limits(1)
    paper = Paper(arguments.data, arguments.output)
    for part in arguments.parts:
        getattr(paper, part)()


if __name__ == "__main__":
    main()
