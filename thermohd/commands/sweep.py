"""The `sweep` command: a grid of settings, each trained and scored."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from thermohd.data.dataset import Data
from thermohd.data.dependence import without_copies_of_test
from thermohd.golden.atomic import replacing
from thermohd.golden.errors import ThermoHDError, require_positive, require_range
from thermohd.golden.progress import track
from thermohd.golden.search import greedy
from thermohd.golden.search.energy import WATTS
from thermohd.golden.studies import grid
from thermohd.golden.studies.experiment import Experiment, Setting
from thermohd.golden.studies.faults import Faults
from thermohd.golden.train.options import Options
from thermohd.readers import read
from thermohd.reading_options import split_reading
from thermohd.scoring import plots
from thermohd.scoring.preparation import validation_of
from thermohd.scoring.scores import indices_of_sample_labels
from thermohd.signatures import ReadingAndSweepKeywords, spell_out_options
from thermohd.storage.files import FilePath, OwnKind, check_output, has_signature
from thermohd.storage.journal import is_journal, journal


@dataclass(frozen=True)
class Sweep:
    """The results of a sweep.

    Attributes
    ----------
    rows
        The table that `csv` holds, with a row for each setting.
    settings, computed
        The number of settings, and how many of them no earlier sweep had finished.
    accuracy, latency_us
        The accuracy, and the latency in software, of the most accurate setting.
    pareto
        The settings that no other beats in both accuracy and bits of class memory, as means over
        the seeds.
    csv, plots
        The files that were written.
    faults
        The table in faults.csv, if a fault rate was given.
    """

    rows: pd.DataFrame = field(repr=False)
    settings: int
    computed: int
    accuracy: float
    latency_us: float
    pareto: list[dict[str, Any]]
    csv: Path
    plots: list[Path]
    faults: pd.DataFrame | None = field(default=None, repr=False)


@spell_out_options
def sweep(
    data: Data,
    output: FilePath,
    *,
    quantizer: str | Sequence[str] = "chip",
    samples: int | Sequence[int] | None = None,
    seeds: int | None = None,
    watts: float = WATTS,
    fault_rate: Sequence[float] | float = (),
    force: bool = False,
    **options: Unpack[ReadingAndSweepKeywords],
) -> Sweep:
    """Train and score every combination of the values given, and write a table and plots.

    Each training option takes one value or a list. Scores are on the part of the data that `train`
    would score. Results for the same data that are already in `output` are not computed again.

    Parameters
    ----------
    data
        A file or a folder; or a data frame, `(X, y)` or a `Dataset`.
    output
        The folder for sweep.csv and the plots.
    quantizer
        The quantisers to compare: "chip", "tqhd", "float", "sign", "quanthd-binary",
        "quanthd-ternary", "rehd" or "pqhdc". With any but "chip", `training` defaults to
        "centroid".
    samples
        The numbers of training samples to learn from. The default is all of them.
    seeds
        Run each setting with this many seeds, counted from 0.
    watts
        The power of a busy processor core, for estimating energy where it cannot be measured.
    fault_rate
        Also score the chip with each of these shares of its stored bits flipped, into faults.csv.
    force
        Replace an existing file even if it is an input, read-only or of another kind.

    Returns
    -------
    Sweep
        The table of results, its Pareto front, and the paths of the files.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> result = thermohd.sweep((X, y), "study", dim=64, bits=[1, 3])
    >>> result.rows["bits"].tolist()
    [1, 3]
    """
    reading, given = split_reading({**options, "quantizer": quantizer, "samples": samples})
    axes = {name: values for name, values in given.items() if values is not None}
    require_positive("the wattage", watts)
    rates = sorted({*map(float, np.ravel(fault_rate))})
    if wrong := [rate for rate in rates if not 0 <= rate <= 1]:
        raise ThermoHDError(f"a fault rate is a share of the bits, from 0 to 1, not {wrong[0]:g}")
    if seeds is not None:
        require_range("the number of seeds", seeds, 1, grid.MAX_SETTINGS)
        if "seed" in axes:
            raise ThermoHDError("give --seed or --seeds, not both")
        axes["seed"] = range(seeds)
    axes, folder = grid.axes_of(axes), Path(output).resolve()
    if rates and not grid.has_chip_models(axes):
        raise ThermoHDError("--fault-rate needs the quantizer chip")
    _check_outputs(folder, data, with_faults=bool(rates), force=force)
    if isinstance(data, str | PathLike) and folder.is_relative_to(Path(data).resolve()):
        raise ThermoHDError(f"{output} is inside the data, where the results would be read as data")
    dataset = without_copies_of_test(read(data, **reading))
    learnt, test = dataset.split()
    labels, y = learnt.indexed()
    parts = (learnt.x, y), (test.x, indices_of_sample_labels(labels, test))

    @lru_cache(maxsize=1)
    def experiment(encoding: tuple[Options, int]) -> Experiment:
        return Experiment(*parts, encoding, watts)

    def measure(setting: Setting) -> dict[str, Any]:
        return experiment(setting.encoding).measure(setting)

    @lru_cache(maxsize=1)
    def faults(setting: Setting) -> Faults:
        return experiment(setting.encoding).faults(setting)

    def accuracies_with_faults(setting: Setting, rate: float) -> dict[str, float]:
        return faults(setting).accuracies(rate)

    seen = "".join(part.fingerprint() for part in (learnt, dataset.validation, test) if part)
    with journal(folder / "sweep.sqlite", seen) as done:

        def settle(options: Options) -> Any:
            def work() -> Any:
                return asdict(greedy.settle(validation_of(learnt, dataset.validation), options))

            return done.get(["settled", asdict(options)], work)

        sizes = range(len(labels), len(learnt) + 1)
        settings = grid.settings(axes, learnt.x.shape[1:], sizes, settle)
        # Settings that share an encoding run together, so the data is encoded once for them.
        order = {
            encoding: n for n, encoding in enumerate(dict.fromkeys(s.encoding for s in settings))
        }
        settings.sort(key=lambda setting: order[setting.encoding])
        rows, fault_rows, computed = [], [], 0
        for setting in track(settings, "sweeping"):
            columns, before = setting.columns(), done.added
            rows.append(columns | done.get([columns, watts], partial(measure, setting)))
            computed += done.added - before
            for rate in sorted({0.0, *rates}) if rates and setting.quantizer == "chip" else ():
                found = done.get(
                    ["faults", columns, rate], partial(accuracies_with_faults, setting, rate)
                ).items()
                fault_rows += [
                    columns | {"fault_rate": rate, "memory": k, "accuracy": v} for k, v in found
                ]
    result = _write_results(_table(rows), computed, folder)
    if not fault_rows:
        return result
    table = _table(fault_rows)
    with replacing(folder / "faults.csv") as scratch:
        table.to_csv(scratch, index=False)
    return replace(result, faults=table, plots=[*result.plots, plots.fault_plot(table, folder)])


def _check_outputs(folder: Path, data: Data, *, with_faults: bool, force: bool) -> None:
    """Check every file that the sweep may write. Which axes it will plot is not yet known."""
    kept = folder / "sweep.sqlite"
    is_plot = partial(plots.is_sweep_plot, beside_journal=kept.is_file() and is_journal(kept))
    outputs: dict[Path, OwnKind] = {kept: is_journal}
    outputs[folder / "sweep.csv"] = has_signature(b",memory_bits,")
    axes = [*grid.AXES, "memory_bits"]
    if with_faults:
        outputs[folder / "faults.csv"] = has_signature(b",fault_rate,memory,accuracy")
        axes.append("fault_rate")
    outputs |= {plots.sweep_plot_path(folder, axis): is_plot for axis in axes}
    for path, own in outputs.items():
        check_output(path, data, own=own, force=force)


def _table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Make a data frame of `rows`, without the columns that no row fills."""
    return pd.DataFrame(rows).dropna(axis=1, how="all").convert_dtypes()


def _write_results(rows: pd.DataFrame, computed: int, folder: Path) -> Sweep:
    """Write sweep.csv and the plots, and find the Pareto front of accuracy against memory."""
    with replacing(folder / "sweep.csv") as scratch:
        rows.to_csv(scratch, index=False)
    varied = [a for a in grid.AXES if a in rows and a != "seed" and rows[a].nunique() > 1]
    keys = list(dict.fromkeys(["encoder", "training", "quantizer", *varied, "memory_bits"]))
    means = (
        rows.groupby(keys, dropna=False, sort=False)
        .agg(
            accuracy=("accuracy", "mean"),
            deviation=("accuracy", "std"),
            inference_us=("inference_us", "mean"),
        )
        .reset_index()
    )
    ranked = means.sort_values(["memory_bits", "accuracy"], ascending=[True, False])
    front = ranked[ranked.accuracy > ranked.accuracy.cummax().shift(fill_value=-1)]
    pareto = [
        {str(name): value for name, value in row.items() if not pd.isna(value)}
        for row in front.to_dict("records")
    ]
    return Sweep(
        rows=rows,
        settings=len(rows),
        computed=computed,
        accuracy=float(pareto[-1]["accuracy"]),
        latency_us=float(pareto[-1]["inference_us"]),
        pareto=pareto,
        csv=folder / "sweep.csv",
        plots=plots.accuracy_plots(means, varied, folder),
    )
