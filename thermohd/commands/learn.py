"""The `learn` command: labelled samples, one at a time, into a model or a board."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from thermohd.data.dataset import Data, Samples, listing
from thermohd.flow.board_file import BoardOrName
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError, require_range
from thermohd.golden.inputs.duplicates import remembered
from thermohd.golden.model import model_file, online
from thermohd.golden.model.model import MAX_CLASSES, Label, Model
from thermohd.golden.options import MAX_SEED
from thermohd.golden.train.forgetting import forgetting
from thermohd.readers import read
from thermohd.scoring.inputs import chip_inputs, require_limit
from thermohd.scoring.scores import accuracy, label_numbers
from thermohd.storage.files import FilePath, ModelOrPath, as_model, check_output

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Learning:
    """The model after its `lessons`, of which `updates` changed it.

    `accuracy` and `accuracy_before` are on the data's test part. Data that has none is all learnt,
    and `accuracy` is then that of the first pass, each sample's result before its lesson.
    `mismatches` counts the circuit's results, counters and levels that are not the golden model's.
    """

    model: Model = field(repr=False)
    accuracy: float | None
    accuracy_before: float | None
    lessons: int
    updates: int
    new_classes: list[Label]
    mismatches: int | None
    cycles_per_sample: float | None


@dataclass(frozen=True)
class _Course:
    """Each sample's int8 `inputs` and its slot among `labels`, and the order of each pass."""

    inputs: Array
    slots: Array
    labels: list[Label]
    epochs: int
    seed: int

    def passes(self) -> Iterator[tuple[Array, Array]]:
        """Shuffled, since a file that is sorted by class would leave only the last one learnt."""
        rng = np.random.default_rng(self.seed)
        for _ in range(self.epochs):
            order = rng.permutation(len(self.slots))
            yield self.inputs[order], self.slots[order]

    def taught(self, model: Model, rows: Array) -> Model:
        """`model` after the same course with only these `rows` in it."""
        learner = online.Learner(model, len(self.labels))
        for part in replace(self, inputs=self.inputs[rows], slots=self.slots[rows]).passes():
            learner.learn(*part)
        return online.with_state(model, learner.state, self.labels)


def learn(
    model: ModelOrPath,
    data: Data,
    output: FilePath | None = None,
    *,
    reset: bool = False,
    epochs: int = 1,
    seed: int = 0,
    board: BoardOrName | None = None,
    port: str | None = None,
    build: FilePath | None = None,
    limit: int | None = None,
    allow_forgetting: bool = False,
    force: bool = False,
    **reading: Any,
) -> Learning:
    """Go on learning by the chip's rule, or with `reset` from an empty memory; save to `output`.

    With `port`, the board there learns, and with only `board`, its core in the compiled simulator.
    Either is compared with the golden model.

    Lessons that may cost the old classes over 2 points are refused before anything changes, unless
    `allow_forgetting` is given. `force` lets `output` replace any file.
    """
    if build is not None and port is None:
        raise ThermoHDError("--build needs --port")
    if output is not None:
        check_output(output, model, data, build and _built_in_model(build), force=force)
    require_range("epochs", epochs, 1, 100_000)
    require_range("seed", seed, 0, MAX_SEED)
    require_limit(limit)
    model = as_model(model)
    dataset = read(data, model=model, learning=True, **reading)
    samples, test = dataset.samples[:limit] if limit else dataset.samples, dataset.test
    start = online.emptied(model) if reset else model
    course = _course(model, samples, epochs, seed)
    if new := course.labels[len(model.labels) :]:
        log.warning("New classes: %s", listing(new))

    learner = online.Learner(start, len(course.labels))
    expected = np.hstack([learner.learn(*part) for part in course.passes()])
    learnt = online.with_state(start, learner.state, course.labels)
    if learner.updates and not reset:
        _protect_old_classes(model, course, samples, allow_forgetting)
    mismatches = cycles = None
    seen = [hashes for hashes in (model.learnt, samples.hashes) if hashes is not None]
    learnt = replace(learnt, learnt=remembered(*seen))
    if port is not None:
        mismatches = _on_board(start, course, expected, learnt, output, port, board, build)
    else:
        if board is not None:
            mismatches, cycles = _in_core(start, course, expected, learnt, board)
        if output is not None:
            model_file.save(learnt, output)

    scored = test or samples
    inputs = chip_inputs(model, test) if test else course.inputs
    known = (
        scored.codes is not None and (label_numbers(model.labels, scored)[scored.codes] >= 0).any()
    )
    if test is None:
        log.info("The data has no test part, so each sample is scored just before its first lesson")
        score = float(np.mean(expected[0, : len(samples)] == next(course.passes())[1]))
    return Learning(
        model=learnt,
        accuracy=accuracy(learnt, test, learnt.nearest(inputs)) if test else score,
        accuracy_before=accuracy(model, scored, model.nearest(inputs)) if known else None,
        lessons=expected.shape[1],
        updates=learner.updates,
        new_classes=new,
        mismatches=mismatches,
        cycles_per_sample=cycles,
    )


def _course(model: Model, samples: Samples, epochs: int, seed: int) -> _Course:
    """New labels take their slots in the order in which they are first taught."""
    if samples.codes is None or samples.classes is None:
        raise ThermoHDError("the data has no labels: name their column with --label")
    slots, labels = label_numbers(model.labels, samples), list(model.labels)
    taught = samples.codes[np.random.default_rng(seed).permutation(len(samples))]
    for code in dict.fromkeys(taught.tolist()):
        if slots[code] < 0:
            label = samples.classes[code].item()
            if isinstance(label, str) and not isinstance(labels[0], str):
                raise ThermoHDError(
                    f"the model's labels are numbers, so {label!r} cannot join them"
                )
            slots[code] = len(labels)
            labels.append(str(label) if isinstance(labels[0], str) else label)
    require_range("the number of classes", len(labels), 2, MAX_CLASSES)
    return _Course(chip_inputs(model, samples), slots[samples.codes], labels, epochs, seed)


def _built_in_model(build: FilePath) -> Path:
    """The file of the model that a build starts with."""
    from thermohd.flow.build_folder import BUILT_IN_MODEL, build_folder

    return build_folder(build) / BUILT_IN_MODEL


def _protect_old_classes(
    model: Model, course: _Course, samples: Samples, allow_forgetting: bool
) -> None:
    taught = partial(course.taught, model)
    if not (danger := forgetting(model, course.inputs, course.slots, samples.grouping, taught)):
        return
    reason, classes = danger
    if not allow_forgetting:
        raise ThermoHDError(
            f"these lessons could harm the model's old classes: {reason}. Nothing was learnt. Add "
            f"more old examples, above all of {listing([model.labels[n] for n in classes])}; or "
            "accept the risk with --allow-forgetting"
        )
    log.warning("These lessons could harm the model's old classes: %s", reason)


def _in_core(
    start: Model, course: _Course, expected: Array, learnt: Model, board: BoardOrName
) -> tuple[int, float]:
    from thermohd.flow.target import Target
    from thermohd.sim.compiled import run

    target = Target(board=board, learn=True, spare=len(course.labels) - len(start.labels))
    (_, image), found, cycles = target.placed(start), [], []
    for part in course.passes():
        classes, margins, image, taken = run.learn(image, *part)
        found.append([classes, margins])
        cycles.append(taken)
    wrong = (np.hstack(found) != expected).any(axis=0).sum()
    wrong += (image.state() != online.state_of(learnt, len(course.labels))).sum()
    return int(wrong + (image.levels() != learnt.class_levels).sum()), float(np.mean(cycles))


def _on_board(
    start: Model,
    course: _Course,
    expected: Array,
    learnt: Model,
    output: FilePath | None,
    port: str,
    board: BoardOrName | None,
    build: FilePath | None,
) -> int:
    from thermohd.host.connection import connect, provide

    spare = len(course.labels) - len(start.labels)
    with connect(port, board=board, build=build, model=start, learn=True, spare=spare) as device:
        device.require_room(course.labels)
        provide(device, start)
        parts = [device.learn(x, [course.labels[n] for n in y]) for x, y in course.passes()]
        found = np.hstack([(part.classes, part.margins) for part in parts])
        wrong = ((found != expected).any(axis=0) & (found[0] >= 0)).sum() + device.check()
        theirs, ours = (online.state_of(m, len(course.labels)) for m in (device.read(), learnt))
        if output is not None:
            model_file.save(learnt, output)
            if (theirs == ours).all():
                device.saved(learnt)
    return int(wrong + (theirs != ours).sum())
