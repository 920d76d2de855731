"""The `run` command, which classifies a file or live rows on a board and watches for drift."""

import logging
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from thermohd.data.dataset import Data
from thermohd.flow.board_file import BoardOrName
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Model
from thermohd.golden.search.validation import UNSURE_SHARE
from thermohd.host.connection import connect, ensure_model
from thermohd.host.device import Device
from thermohd.host.results import Results
from thermohd.reading_options import ReadingKeywords
from thermohd.rtl.spec.registers import WORD_BITS
from thermohd.scoring.inputs import require_limit, scored_part
from thermohd.scoring.scores import accuracy
from thermohd.signatures import spell_out_options
from thermohd.storage.files import FilePath, ModelOrPath, as_model

log = logging.getLogger(__name__)

#: The shares of unsure results and saturated values are logged after this many samples.
_SAMPLES_PER_NOTICE = 500
#: A timing replay lasts at least about this many cycles.
_REPLAY_CYCLES = 100_000


@dataclass(frozen=True)
class Run:
    """What a board did with the data.

    Attributes
    ----------
    samples, mismatches
        The number of samples, and of results that differ from the golden model's.
    accuracy
        The board's accuracy, if the data has labels.
    unsure, saturated
        The share of results that were unsure, and of input values that were out of range.
    repeats
        The number of requests that had to be sent again.
    replayed, cycles_per_sample
        The number of samples replayed on the chip, and the cycles that its counter gave each. Live
        rows and stand-alone boards are not timed.
    """

    samples: int
    mismatches: int
    accuracy: float | None
    unsure: float
    saturated: float
    repeats: int
    replayed: int | None
    cycles_per_sample: float | None


@spell_out_options
def run(
    model: ModelOrPath,
    data: Data,
    *,
    port: str,
    board: BoardOrName | None = None,
    build: FilePath | None = None,
    learn: bool = False,
    spare: int = 0,
    standalone: str | None = None,
    limit: int | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Run:
    """Classify data on a board, and then time the core by replaying samples on the chip.

    Parameters
    ----------
    model
        The model, or the path of its file.
    data
        Data in any form that `evaluate` takes. With "-", rows are read from standard input, and
        each result is printed at once.
    port
        The board's serial port, or "virtual" for a simulated board.
    board
        The name of a board, such as "icebreaker", or the path of a board's .toml file.
    build
        In place of `board`: the folder of the build that the board is running.
    learn, spare, standalone
        The circuit of a virtual board that has no `build`, as for `estimate`.
    limit
        Use only this many samples, from the start of the data.

    Returns
    -------
    Run
        The accuracy, the mismatches with the golden model, signs of drift, and the timing.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = thermohd.train((X, y), dim=64).model
    >>> result = thermohd.run(model, X[:4], port="virtual", board="icebreaker")
    >>> result.samples, result.mismatches
    (4, 0)
    """
    model = as_model(model)
    live = isinstance(data, str) and data == "-"
    scored = None if live else scored_part(model, data, limit=limit, **reading)
    with connect(
        port, board=board, build=build, model=model, learn=learn, spare=spare, standalone=standalone
    ) as device:
        ensure_model(device, model)
        monitor = _Monitor(device, model)
        score = replayed = cycles_per_sample = None
        if scored is None:
            _classify_live(monitor, model, limit, dict(reading))
        else:
            samples, inputs = scored
            classes = [
                monitor.classify(samples.x[start : start + _SAMPLES_PER_NOTICE]).classes
                for start in range(0, len(samples), _SAMPLES_PER_NOTICE)
            ]
            score = accuracy(model, samples, np.concatenate(classes))
            if not device.plan.design.extras.sensor:  # A replay would make it miss windows.
                replayed, cycles_per_sample = _time_core(device, model, inputs)
    unsure, saturated = monitor.totals / max(monitor.samples, 1)
    return Run(
        samples=monitor.samples,
        mismatches=monitor.mismatches,
        accuracy=score,
        unsure=float(unsure),
        saturated=float(saturated),
        repeats=device.session.repeats,
        replayed=replayed,
        cycles_per_sample=cycles_per_sample,
    )


class _Monitor:
    """Classifies on the board, compares with the golden model, and keeps the running counts."""

    def __init__(self, device: Device, model: Model) -> None:
        self._device, self._model = device, model
        self.samples = self.mismatches = self._samples_at_notice = 0
        #: The count of unsure results, and the sum of each sample's share of saturated values.
        self.totals, self._totals_at_notice = np.zeros(2), np.zeros(2)

    def classify(self, x: Array) -> Results:
        """Classify the raw samples `x`, and log the signs of drift when a notice is due."""
        model, inputs = self._model, self._model.inputs(x)
        found = self._device.classify(inputs)
        self.mismatches += int((found.words != Results.golden(model, inputs).words).sum())
        saturated = model.scaler.saturation(model.features(x), model.geometry.encoder.usual_range)
        self.totals = self.totals + np.array([found.unsure.sum(), saturated * len(x)])
        self.samples += len(x)
        if (recent := self.samples - self._samples_at_notice) >= _SAMPLES_PER_NOTICE:
            log.info(
                "Samples %d to %d: %.1f %% unsure (about %.0f %% is usual), %.3g %% of values "
                "saturated", self._samples_at_notice + 1, self.samples,
                100 * (self.totals - self._totals_at_notice)[0] / recent, 100 * UNSURE_SHARE,
                100 * (self.totals - self._totals_at_notice)[1] / recent,
            )  # fmt: skip
            self._samples_at_notice, self._totals_at_notice = self.samples, self.totals
        return found


def _classify_live(
    monitor: _Monitor, model: Model, limit: int | None, reading: dict[str, Any]
) -> None:
    """Answer rows from standard input until it ends, `limit` is reached or the user interrupts."""
    from thermohd.readers.tabular.live import live_samples

    require_limit(limit)
    with suppress(KeyboardInterrupt):
        for x in live_samples(sys.stdin.buffer, model, reading):
            found = monitor.classify(x[: limit and limit - monitor.samples])
            for index, unsure in zip(found.classes.tolist(), found.unsure.tolist(), strict=True):
                print(f"{model.labels[index]}\tunsure" if unsure else model.labels[index])
            sys.stdout.flush()
            if monitor.samples == limit:
                break


def _time_core(device: Device, model: Model, inputs: Array) -> tuple[int, float]:
    """Return a number of replayed samples, and the cycles that each took.

    The time is the difference between a replay and one twice as long, so the latency cancels.
    """
    stored, spans = device.replay_samples(inputs), []
    count = max(len(stored), _REPLAY_CYCLES // device.plan.cycles_per_sample)
    for samples in (count, 2 * count):
        total, cycles = device.replay(stored, samples)
        expected = np.resize(Results.golden(model, stored).words, samples).sum()
        if total != expected % (1 << WORD_BITS):
            raise ThermoHDError("the board's results at full rate are not the golden model's")
        spans.append(cycles)
    return count, (spans[1] - spans[0]) / count
