"""The plots that `sweep` saves and that `report` embeds."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import pandas as pd
from matplotlib.figure import Figure

from thermohd.golden.atomic import replacing
from thermohd.storage.files import has_signature

#: Numeric options get lines of their own only while a plot has at most this many lines.
_MAX_LINES = 10
#: An axis is logarithmic if its largest value is at least this many times its smallest.
_LOG_AXIS_RATIO = 20
#: Written into each PNG file, so that a later sweep knows that it may replace the file.
_AUTHOR = "thermohd sweep"


def sweep_plot_path(folder: Path, axis: str) -> Path:
    """Return the path of a sweep's plot of accuracy against `axis`."""
    return folder / f"accuracy-by-{axis.replace('_', '-')}.png"


def is_sweep_plot(path: Path, *, beside_journal: bool) -> bool:
    """Return whether a sweep drew this file.

    The plots of release 0.3.0 name only Matplotlib, so they count only beside a sweep's journal.
    """
    unsigned = beside_journal and has_signature(b"Software\0Matplotlib")(path)
    return unsigned or has_signature(f"Author\0{_AUTHOR}".encode())(path)


def _save(figure: Figure, path: Path) -> Path:
    with replacing(path) as scratch:
        figure.savefig(scratch, metadata={"Author": _AUTHOR})
    return path


def accuracy_plots(means: pd.DataFrame, varied: list[str], folder: Path) -> list[Path]:
    """Plot accuracy against each numeric option in `varied`, and against the bits of class memory.

    `means` has a row for each setting. The plots are saved in `folder`, and their paths returned.
    """
    numeric = [axis for axis in varied if means[axis].dtype.kind in "iuf"]
    categorical = [axis for axis in varied if axis not in numeric]
    paths = []
    for axis in (*numeric, "memory_bits"):
        # Options that change together with the axis get no lines of their own: the poles depend on
        # the bits, and the size of the memory on both and on the dimensions.
        tied = {"bits": {"poles"}, "memory_bits": {"bits", "poles", "dim"}}.get(axis, set())
        others = [name for name in numeric if name != axis and name not in tied]
        lines = [*categorical, *others]
        while len(lines) > len(categorical) and len(means[lines].drop_duplicates()) > _MAX_LINES:
            lines.pop()
        maximised = [name for name in others if name not in lines]
        paths.append(_save(_plot(means, axis, lines, maximised), sweep_plot_path(folder, axis)))
    return paths


def _plot(means: pd.DataFrame, axis: str, lines: list[str], maximised: list[str]) -> Figure:
    """Plot accuracy against `axis`, with a line for each combination of the options `lines`.

    Each point is the best over the options `maximised`. A setting to which `axis` does not apply is
    drawn as a horizontal line.
    """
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
    if means[axis].max() >= _LOG_AXIS_RATIO * means[axis].min() > 0:
        axes.set_xscale("log")
    axes.set(xlabel=axis.replace("_", " "), ylabel="accuracy, % (mean and deviation over seeds)")
    axes.set_title(f"At the best {', '.join(maximised)}".replace("_", " ") if maximised else "")
    axes.grid(alpha=0.3)
    if lines:
        figure.legend(loc="outside right upper", fontsize="small")
    return figure


def fault_plot(rows: pd.DataFrame, folder: Path) -> Path:
    """Plot accuracy against the share of flipped bits, save the plot and return its path.

    Each kind of memory has a line for its mean, and a band for its range over settings and seeds.
    """
    figure = Figure((8, 5), layout="constrained")
    axes = figure.subplots()
    for memory, memory_rows in rows.groupby("memory", sort=False):
        spread = memory_rows.groupby("fault_rate").accuracy.agg(["mean", "min", "max"])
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
    """Plot accuracy against latency for the trials that were trained, with the Pareto front."""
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
    if (span := axes.dataLim.intervalx)[1] >= _LOG_AXIS_RATIO * span[0]:
        axes.set_xscale("log")
    axes.set(xlabel="latency, µs", ylabel="validation accuracy, %")
    axes.legend()
    return figure


def sensitivity_plot(
    trials: Mapping[str, Sequence[Mapping[str, Any]]], chosen: Mapping[str, Any]
) -> Figure:
    """Plot validation accuracy against each option in a panel, and mark the `chosen` value."""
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


def svg_data_url(figure: Figure) -> str:
    """Return the figure as an SVG data URL, to embed in an HTML page."""
    figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
