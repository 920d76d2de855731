"""The `learn` command, which teaches a model or a board labelled samples one at a time."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np

from thermohd.data.dataset import Data, Samples, format_list
from thermohd.flow.board_file import BoardOrName
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError, require_range
from thermohd.golden.inputs.duplicates import remembered
from thermohd.golden.model import model_file, online
from thermohd.golden.model.model import MAX_CLASSES, Label, Model
from thermohd.golden.options import MAX_SEED
from thermohd.golden.train.forgetting import forgetting
from thermohd.readers import read
from thermohd.reading_options import ReadingKeywords
from thermohd.scoring.inputs import chip_inputs, require_limit
from thermohd.scoring.scores import accuracy, indices_of_labels
from thermohd.signatures import spell_out_options
from thermohd.storage.files import FilePath, ModelOrPath, as_model, check_output

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Learning:
    """A model after online learning. A lesson is one labelled sample shown to the learner once.

    Attributes
    ----------
    model
        The model with all that it has learnt.
    accuracy, accuracy_before
        The accuracy on the data's test part, after and before the lessons. Data with no test part
        is all learnt, and `accuracy` then scores each sample just before its first lesson.
    lessons, updates
        The number of lessons, and of those that changed the model.
    new_classes
        The labels that the model did not have before.
    mismatches
        The number of the circuit's results, counters and levels that differ from the golden
        model's, if a circuit learnt.
    cycles_per_sample
        The cycles that a lesson took, if the core learnt in the simulator.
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
class _Lessons:
    """The samples to teach: their int8 `inputs`, and their class `slots` among `labels`."""

    inputs: Array
    slots: Array
    labels: list[Label]
    epochs: int
    seed: int

    def passes(self) -> Iterator[tuple[Array, Array]]:
        """Yield each epoch's inputs and slots.

        They are shuffled, since a file sorted by class would leave only the last class learnt.
        """
        rng = np.random.default_rng(self.seed)
        for _ in range(self.epochs):
            order = rng.permutation(len(self.slots))
            yield self.inputs[order], self.slots[order]

    def taught(self, model: Model, rows: Array) -> Model:
        """Return `model` as it would be after learning only these `rows`."""
        learner = online.Learner(model, len(self.labels))
        for part in replace(self, inputs=self.inputs[rows], slots=self.slots[rows]).passes():
            learner.learn(*part)
        return online.with_state(model, learner.state, self.labels)


@spell_out_options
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
    **reading: Unpack[ReadingKeywords],
) -> Learning:
    """Teach a model more samples by the chip's own learning rule.

    Learning runs in software, in a simulated core if `board` is given, or on the board at `port`. A
    circuit is compared with the golden model. Lessons that may cost the old classes over 2 points
    of accuracy are refused before anything changes.

    Parameters
    ----------
    model
        The model, or the path of its file.
    data
        A file or a folder; or a data frame, `(X, y)` or a `Dataset`.
    output
        The file to write the model to, once it has learnt. By default, nothing is written.
    reset
        Start from an empty class memory.
    epochs
        The number of passes over the data.
    seed
        The seed that shuffles the samples.
    board
        The name of a board, such as "icebreaker", or the path of a board's .toml file.
    port
        The board's serial port, or "virtual" for a simulated board.
    build
        In place of `board`: the folder of the build that the board is running.
    limit
        Use only this many samples, from the start of the data.
    allow_forgetting
        Learn even if the old classes may lose over 2 points of accuracy.
    force
        Replace an existing file even if it is an input, read-only or of another kind.

    Returns
    -------
    Learning
        The new model, its accuracy before and after, and the counts of lessons and updates.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = thermohd.train((X[:100], y[:100]), dim=64).model
    >>> result = thermohd.learn(model, (X, y), allow_forgetting=True)
    >>> result.lessons, result.new_classes
    (150, [2])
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
    lessons = _lessons_from(model, samples, epochs, seed)
    if new := lessons.labels[len(model.labels) :]:
        log.warning("New classes: %s", format_list(new))

    learner = online.Learner(start, len(lessons.labels))
    expected = np.hstack([learner.learn(*part) for part in lessons.passes()])
    learnt = online.with_state(start, learner.state, lessons.labels)
    if learner.updates and not reset:
        _protect_old_classes(model, lessons, samples, allow_forgetting)
    mismatches = cycles = None
    seen = [hashes for hashes in (model.learnt, samples.hashes) if hashes is not None]
    learnt = replace(learnt, learnt=remembered(*seen))
    if port is not None:
        mismatches = _learn_on_board(start, lessons, expected, learnt, output, port, board, build)
    else:
        if board is not None:
            mismatches, cycles = _learn_in_simulator(start, lessons, expected, learnt, board)
        if output is not None:
            model_file.save(learnt, output)

    scored = test or samples
    inputs = chip_inputs(model, test) if test else lessons.inputs
    known = (
        scored.codes is not None
        and (indices_of_labels(model.labels, scored)[scored.codes] >= 0).any()
    )
    if test is None:
        log.info("The data has no test part, so each sample is scored just before its first lesson")
        score = float(np.mean(expected[0, : len(samples)] == next(lessons.passes())[1]))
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


def _lessons_from(model: Model, samples: Samples, epochs: int, seed: int) -> _Lessons:
    """Prepare the samples for teaching. New labels take slots in the order they are taught."""
    if samples.codes is None or samples.classes is None:
        raise ThermoHDError("the data has no labels: name their column with --label")
    slots, labels = indices_of_labels(model.labels, samples), list(model.labels)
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
    return _Lessons(chip_inputs(model, samples), slots[samples.codes], labels, epochs, seed)


def _built_in_model(build: FilePath) -> Path:
    """Return the file of the model that a build starts with."""
    from thermohd.flow.build_folder import BUILT_IN_MODEL, build_folder

    return build_folder(build) / BUILT_IN_MODEL


def _protect_old_classes(
    model: Model, lessons: _Lessons, samples: Samples, allow_forgetting: bool
) -> None:
    """Refuse lessons that could harm the old classes, or only warn if that is allowed."""
    taught = partial(lessons.taught, model)
    if not (danger := forgetting(model, lessons.inputs, lessons.slots, samples.grouping, taught)):
        return
    reason, classes = danger
    if not allow_forgetting:
        raise ThermoHDError(
            f"these lessons could harm the model's old classes: {reason}. Nothing was learnt. Add "
            f"more old examples, above all of {format_list([model.labels[n] for n in classes])}; "
            "or accept the risk with --allow-forgetting"
        )
    log.warning("These lessons could harm the model's old classes: %s", reason)


def _learn_in_simulator(
    start: Model, lessons: _Lessons, expected: Array, learnt: Model, board: BoardOrName
) -> tuple[int, float]:
    """Teach a simulated core, and return its mismatches and its cycles for each lesson."""
    from thermohd.flow.target import Target
    from thermohd.sim.compiled import run

    target = Target(board=board, learn=True, spare=len(lessons.labels) - len(start.labels))
    _, image = target.plan_and_image(start)
    found, cycles = [], []
    for part in lessons.passes():
        classes, margins, image, taken = run.learn(image, *part)
        found.append([classes, margins])
        cycles.append(taken)
    wrong = (np.hstack(found) != expected).any(axis=0).sum()
    wrong += (image.state() != online.state_of(learnt, len(lessons.labels))).sum()
    return int(wrong + (image.levels() != learnt.class_levels).sum()), float(np.mean(cycles))


def _learn_on_board(
    start: Model,
    lessons: _Lessons,
    expected: Array,
    learnt: Model,
    output: FilePath | None,
    port: str,
    board: BoardOrName | None,
    build: FilePath | None,
) -> int:
    """Teach a board, save the model to `output`, and return the board's mismatches."""
    from thermohd.host.connection import connect, ensure_model

    spare = len(lessons.labels) - len(start.labels)
    with connect(port, board=board, build=build, model=start, learn=True, spare=spare) as device:
        device.require_slots(lessons.labels)
        ensure_model(device, start)
        parts = [device.learn(x, [lessons.labels[n] for n in y]) for x, y in lessons.passes()]
        found = np.hstack([(part.classes, part.margins) for part in parts])
        wrong = ((found != expected).any(axis=0) & (found[0] >= 0)).sum() + device.check()
        theirs, ours = (online.state_of(m, len(lessons.labels)) for m in (device.read(), learnt))
        if output is not None:
            model_file.save(learnt, output)
            if (theirs == ours).all():
                device.saved(learnt)
    return int(wrong + (theirs != ours).sum())
