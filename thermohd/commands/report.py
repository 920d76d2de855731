"""The `report` command, which writes one HTML page on a model, its data and its circuit."""

import logging
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import jinja2
import numpy as np

from thermohd.constraints import Board
from thermohd.data.dataset import Data, Dataset, Samples
from thermohd.flow.board_file import BoardOrName, board_named
from thermohd.flow.build_folder import BuildFolder
from thermohd.flow.target import Target, default_board
from thermohd.golden.atomic import replacing
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.duplicates import remembered
from thermohd.golden.model.model import Model
from thermohd.golden.search.trials import pareto
from thermohd.golden.studies.sensitivity import quantization, sensitivity
from thermohd.golden.train.options import Options
from thermohd.readers import read
from thermohd.reading_options import ReadingKeywords
from thermohd.scoring import plots
from thermohd.scoring.inputs import chip_inputs, learnt_from, missing_share
from thermohd.scoring.preparation import validation_of
from thermohd.scoring.scores import Score, indices_of_sample_labels, majority_warning, score
from thermohd.signatures import spell_out_options
from thermohd.storage.files import FilePath, ModelOrPath, as_model, check_output, has_signature

from .estimate import Estimate, estimate
from .simulate import Simulation, simulate
from .tune import trial_row

log = logging.getLogger(__name__)

#: Without a limit, the circuit is simulated on as many samples as fill these cycles.
_SIMULATED_CYCLES = 3_000_000


@dataclass(frozen=True, kw_only=True)
class Report(Score):
    """The page that was written, with its `Score` and its other main figures.

    Attributes
    ----------
    page
        The path of the HTML file.
    board, latency_us
        The board that the page describes, and the chip's latency if the model fits it.
    mismatches
        The simulated circuit's mismatches with the golden model, or None if it was not simulated.
    pareto
        The trials that no other beats in every objective.
    """

    page: Path
    board: str
    latency_us: float | None
    mismatches: int | None
    pareto: list[dict[str, Any]]


@spell_out_options
def report(
    model: ModelOrPath,
    data: Data,
    output: FilePath = "report.html",
    *,
    board: BoardOrName | None = None,
    build: FilePath | None = None,
    limit: int | None = None,
    force: bool = False,
    **reading: Unpack[ReadingKeywords],
) -> Report:
    """Write a self-contained HTML page on a model's data, scores, options and circuit.

    Parameters
    ----------
    model
        The model, or the path of its file.
    data
        A file or a folder; or a data frame, `(X, y)` or a `Dataset`.
    output
        The page to write.
    board
        The board to describe. The default is the one of `build`, or else the one that the model was
        trained for, or else the smallest that it fits.
    build
        The folder of this model's build, to take post-route figures from.
    limit
        Simulate the circuit on only this many samples.
    force
        Replace an existing file even if it is an input, read-only or of another kind.

    Returns
    -------
    Report
        The path of the page, and its main figures.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = thermohd.train((X, y), dim=64).model
    >>> result = thermohd.report(model, (X, y), "iris.html", limit=2)
    >>> result.page.name, result.board
    ('iris.html', 'icebreaker')
    """
    check_output(output, model, data, own=has_signature(b"<title>ThermoHD: "), force=force)
    title = "model" if isinstance(model, Model) else Path(model).name
    model = as_model(model)
    built = None if build is None else BuildFolder.open(build, board)
    if built and not built.holds(model):
        raise ThermoHDError(f"{build} holds no build of this model: run build again")
    target = _circuit_options(model, built)
    if built:
        board = built.plan.board
    else:
        board = default_board(model, **target) if board is None else board_named(board)
    estimated = estimate(model, board=board, **target)

    dataset = read(data, model=model, **reading)
    learnt, held = dataset.split()
    # Data with no split is scored whole, unless it is the very data that `train` split.
    same = model.learnt is not None and np.array_equal(remembered(learnt.hashes), model.learnt)
    own = dataset.test is not None or same
    scored = held if own else dataset.samples
    inputs = chip_inputs(model, scored)
    result = score(model, scored, model.nearest(inputs))

    studies = _studies(model, learnt, dataset.validation, held, board)
    check = _simulate_if_possible(model, scored, board, estimated, limit, target)
    figures = built.figures if built else vars(estimated)
    latency = figures["latency_cycles"] / figures["clock_mhz"] if estimated.fits else None
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("thermohd"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template("report.html").render(
        title=title,
        model=model,
        data=_data_summary(dataset),
        score=result,
        majority_warning=majority_warning(result),
        basis="test" if dataset.test is not None else "held" if own else "whole",
        optimistic=learnt_from(model, scored),
        board=board,
        alarm_rule=built.model if built else model,
        standalone=target.get("standalone"),
        estimate=estimated,
        figures=figures,
        built=built is not None,
        latency=latency,
        check=check,
        **studies,
    )
    with replacing(Path(output)) as scratch:
        scratch.write_text(page, encoding="utf-8")
    return Report(
        **vars(result),
        page=Path(output).resolve(),
        board=board.name,
        latency_us=latency,
        mismatches=None if isinstance(check, str) else check.mismatches,
        pareto=[row for row in studies["trials"] if row["pareto"]],
    )


def _circuit_options(model: Model, built: BuildFolder | None) -> dict[str, Any]:
    """Return the `Target` options of the build, or else those that the model was trained for."""
    if built is None:
        return dict(model.training.get("target", {}))
    design = built.plan.design
    return {
        "learn": design.extras.learn,
        "spare": design.geometry.classes - len(model.labels),
        "standalone": design.extras.sensor and design.extras.sensor.bus,
    }


def _run_count(dataset: Dataset) -> int:
    """Count the runs in all the parts. A named run may be in several parts, and counts once."""
    names, unnamed = set(), 0
    for part in dataset.parts:
        if part.runs is None:
            continue
        runs = np.unique(part.runs).tolist()
        is_stretches = part.block is not None or dataset.columns or dataset.schema.stride
        if part.run_names is None and is_stretches:
            unnamed += len(runs)
        else:
            names |= set(map(part.run_name, runs))
    return len(names) + unnamed


def _data_summary(dataset: Dataset) -> dict[str, Any]:
    """Return the figures of the page's Data section."""
    parts, counts = dataset.parts, Counter[str]()
    for part in parts:
        counts.update({str(label): count for label, count in part.counts().items()})
    return {
        "samples": sum(map(len, parts)),
        "shape": dataset.samples.x.shape[1:],
        "counts": counts,
        "runs": _run_count(dataset),
        "missing": missing_share(dataset.samples.x),
    }


def _studies(
    model: Model, learnt: Samples, part: Samples | None, held: Samples, board: Board
) -> dict[str, Any]:
    """Run short trials that vary each option, and return the page's plots and tables of them.

    They are scored on the validation `part`, or on folds. A converted model has no options to vary.
    """
    tuned = model.training.get("trials")
    found = {"tuned": bool(tuned), "trials": [], "front": None, "sensitivity": None, "losses": None}
    if "options" not in model.training:
        return found
    options, (labels, y) = Options(**model.training["options"]), learnt.indexed()
    validation = validation_of(learnt, part)
    if not validation.folds:
        return found
    log.info("Varying each option on validation data")
    varied = sensitivity(options, validation, Target(board=board).latency_and_load)
    rows = {name: [*map(trial_row, trials)] for name, trials in varied.items()}
    tried = list(dict.fromkeys(trial for trials in varied.values() for trial in trials))
    front = pareto(trial for trial in tried if (trial.load or 0) <= 1)
    trials = tuned or [
        trial_row(t) | {"feasible": (t.load or 0) <= 1, "pareto": t in front} for t in tried
    ]
    return found | {
        "trials": trials,
        "front": plots.svg_data_url(plots.front_plot(trials)),
        "sensitivity": plots.svg_data_url(plots.sensitivity_plot(rows, model.training["options"])),
        "losses": quantization(
            options, (learnt.x, y), (held.x, indices_of_sample_labels(labels, held))
        ),
    }


def _simulate_if_possible(
    model: Model,
    samples: Samples,
    board: Board,
    estimate: Estimate,
    limit: int | None,
    target: dict[str, Any],
) -> Simulation | str:
    """Return the simulation's result, or the reason why it cannot run."""
    from thermohd.sim.compiled.compiler import find_compiler

    if not estimate.fits:
        return "the model does not fit this board"
    if find_compiler() is None:
        return "there is no C++ compiler"
    limit = max(2, _SIMULATED_CYCLES // estimate.cycles_per_sample) if limit is None else limit
    return simulate(model, Dataset(samples, samples), board=board, limit=limit, **target)
