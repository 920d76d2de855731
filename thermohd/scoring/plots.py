"""The plots of a sweep and of a report."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import pandas as pd
from matplotlib.figure import Figure

from thermohd.golden.atomic import replacing
from thermohd.storage.files import marked

_MOST_LINES = 10
#: Values that span this ratio get a logarithmic axis.
_WIDE = 20
_AUTHOR = "thermohd sweep"


def sweep_plot_path(folder: Path, axis: str) -> Path:
    """Where a sweep puts its plot of accuracy against `axis`."""
    return folder / f"accuracy-by-{axis.replace('_', '-')}.png"


def is_sweep_plot(path: Path, *, beside_journal: bool) -> bool:
    """Whether a sweep drew this file.

    The plots of release 0.3.0 name only Matplotlib, so they count only beside a sweep's journal.
    """
    unsigned = beside_journal and marked(b"Software\0Matplotlib")(path)
    return unsigned or marked(f"Author\0{_AUTHOR}".encode())(path)


def _save(figure: Figure, path: Path) -> Path:
    with replacing(path) as scratch:
        figure.savefig(scratch, metadata={"Author": _AUTHOR})
    return path


def accuracy_plots(means: pd.DataFrame, varied: list[str], folder: Path) -> list[Path]:
    """Accuracy against each numeric axis in `varied`, and against the bits of class memory."""
    numeric = [axis for axis in varied if means[axis].dtype.kind in "iuf"]
    named = [axis for axis in varied if axis not in numeric]
    paths = []
    for axis in (*numeric, "memory_bits"):
        # The poles follow the bits, and both decide the memory.
        along = {"bits": {"poles"}, "memory_bits": {"bits", "poles", "dim"}}.get(axis, set())
        others = [name for name in numeric if name != axis and name not in along]
        lines = [*named, *others]
        while len(lines) > len(named) and len(means[lines].drop_duplicates()) > _MOST_LINES:
            lines.pop()
        folded = [name for name in others if name not in lines]
        paths.append(_save(_plot(means, axis, lines, folded), sweep_plot_path(folder, axis)))
    return paths


def _plot(means: pd.DataFrame, axis: str, lines: list[str], folded: list[str]) -> Figure:
    """A line for each value of `lines`; a setting without this `axis` is drawn level."""
    figure = Figure((8, 5), layout="constrained")
    axes = figure.subplots()
    groups = list(means.groupby(lines, dropna=False, sort=False)) if lines else [((), means)]
    for number, (_, rows) in enumerate(groups):
        first = rows.iloc[0][lines].dropna()
        label = ", ".join(v if isinstance(v, str) else f"{k} {v}" for k, v in first.items())
        if rows[axis].isna().all():
            axes.axhline(100 * rows.accuracy.max(), color=f"C{number}", linestyle=":", label=label)
            continue
        best = rows.sort_values("accuracy").drop_duplicates(axis, keep="last").sort_values(axis)
        x, y, spread = best[[axis, "accuracy", "deviation"]].fillna(0).to_numpy(float).T
        axes.errorbar(x, 100 * y, 100 * spread, color=f"C{number}", marker="o", label=label)
    if means[axis].max() >= _WIDE * means[axis].min() > 0:
        axes.set_xscale("log")
    axes.set(xlabel=axis.replace("_", " "), ylabel="accuracy, % (mean and deviation over seeds)")
    axes.set_title(f"At the best {', '.join(folded)}".replace("_", " ") if folded else "")
    axes.grid(alpha=0.3)
    if lines:
        figure.legend(loc="outside right upper", fontsize="small")
    return figure


def fault_plot(rows: pd.DataFrame, folder: Path) -> Path:
    """A line for each memory: its mean, and its range over the settings and seeds."""
    figure = Figure((8, 5), layout="constrained")
    axes = figure.subplots()
    for memory, own in rows.groupby("memory", sort=False):
        spread = own.groupby("fault_rate").accuracy.agg(["mean", "min", "max"])
        rate, mean, low, high = 100 * spread.reset_index().to_numpy(float).T
        axes.plot(rate, mean, marker="o", label=str(memory))
        axes.fill_between(rate, low, high, alpha=0.2)
    axes.set_xscale("symlog", linthresh=rate[rate > 0].min(initial=100))
    axes.set(xlabel="stored bits flipped, %", ylabel="accuracy, % (mean and range)", xlim=(0, None))
    axes.set_xticks(rate, [f"{share:g}" for share in rate])
    axes.grid(alpha=0.3)
    axes.legend()
    return _save(figure, sweep_plot_path(folder, "fault_rate"))


def front_plot(trials: Sequence[Mapping[str, Any]]) -> Figure:
    """Accuracy against latency for the trials that were trained."""
    figure = Figure((8, 4), layout="constrained")
    axes = figure.subplots()
    for label, kind, style in (
        ("outside a limit", (False, False), {"c": "0.6", "marker": "x"}),
        ("beaten", (True, False), {"c": "0.6"}),
        ("on the front", (True, True), {"c": "C0"}),
    ):
        shown = [t for t in trials if "accuracy" in t and (t["feasible"], t["pareto"]) == kind]
        if shown:
            x, y = zip(*((t["latency_us"], 100 * t["accuracy"]) for t in shown), strict=True)
            axes.scatter(x, y, label=label, **cast(Any, style))
    if (span := axes.dataLim.intervalx)[1] >= _WIDE * span[0]:
        axes.set_xscale("log")
    axes.set(xlabel="latency, µs", ylabel="validation accuracy, %")
    axes.legend()
    return figure


def sensitivity_plot(
    trials: Mapping[str, Sequence[Mapping[str, Any]]], chosen: Mapping[str, Any]
) -> Figure:
    """A panel for each option, with the `chosen` value marked."""
    figure = Figure((10, 3), layout="constrained")
    panels = figure.subplots(1, len(trials), sharey=True)
    for axes, (name, rows) in zip(panels, trials.items(), strict=True):
        values = [row[name] for row in rows]
        axes.plot(values, [100 * row["accuracy"] for row in rows], marker="o")
        axes.axvline(chosen[name], color="0.4", linestyle=":")
        axes.set(
            xlabel=name.replace("_", " "), xscale="log" if name in ("dim", "sigma") else "linear"
        )
        axes.set_xticks(values, [f"{value:.4g}" for value in values])
        axes.minorticks_off()
    panels[0].set_ylabel("validation accuracy, %")
    return figure


def inline(figure: Figure) -> str:
    """A URL that holds the figure itself."""
    figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
