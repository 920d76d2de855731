"""The `run` command: a file or live rows through a board, with an eye on drift."""

import logging
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from thermohd.data.dataset import Data
from thermohd.flow.board_file import BoardOrName
from thermohd.flow.target import Target
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Model
from thermohd.golden.search.validation import UNSURE_SHARE
from thermohd.host.connection import connect, provide
from thermohd.host.device import Device
from thermohd.host.results import Results
from thermohd.keywords import taken
from thermohd.rtl.spec.registers import WORD_BITS
from thermohd.scoring.inputs import require_limit, scored_part
from thermohd.scoring.scores import accuracy
from thermohd.storage.files import FilePath, ModelOrPath, as_model

log = logging.getLogger(__name__)

#: Samples between two notices of the running counts.
_STRETCH = 500
_REPLAY_CYCLES = 100_000


@dataclass(frozen=True)
class Run:
    """`cycles_per_sample` is from the board's own counter, over `replayed` samples.

    `unsure` is a share of the results, and `saturated` of the input values. `repeats` counts the
    requests that had to be sent again.
    """

    samples: int
    mismatches: int
    accuracy: float | None
    unsure: float
    saturated: float
    repeats: int
    replayed: int | None
    cycles_per_sample: float | None


def run(
    model: ModelOrPath,
    data: Data,
    *,
    port: str,
    board: BoardOrName | None = None,
    build: FilePath | None = None,
    limit: int | None = None,
    **options: Any,
) -> Run:
    """Classify the data on a board, then time the core by replaying samples on the chip.

    If `data` is "-", rows come from standard input, and a line is printed for each result at once.
    """
    model = as_model(model)
    target = taken(options, Target)
    live = isinstance(data, str) and data == "-"
    scored = None if live else scored_part(model, data, limit=limit, **options)
    with connect(port, board=board, build=build, model=model, **target) as device:
        provide(device, model)
        watch, score, timing = _Watch(device, model), None, (None, None)
        if scored is None:
            _follow(watch, model, limit, options)
        else:
            samples, inputs = scored
            parts = (samples.x[at : at + _STRETCH] for at in range(0, len(samples), _STRETCH))
            score = accuracy(
                model, samples, np.concatenate([watch.classify(x).classes for x in parts])
            )
            timing = _timed(device, model, inputs)
    unsure, saturated = watch.totals / max(watch.samples, 1)
    counts = watch.samples, watch.mismatches, score, float(unsure), float(saturated)
    return Run(*counts, device.session.repeats, *timing)


class _Watch:
    """Classifies on the board, compares with the golden model, and keeps the running counts."""

    def __init__(self, device: Device, model: Model) -> None:
        self._device, self._model = device, model
        self.samples = self.mismatches = self._told = 0
        #: Unsure results; and the saturated share of each sample, summed.
        self.totals, self._before = np.zeros(2), np.zeros(2)

    def classify(self, x: Array) -> Results:
        model, inputs = self._model, self._model.inputs(x)
        found = self._device.classify(inputs)
        self.mismatches += int((found.words != Results.golden(model, inputs).words).sum())
        saturated = model.scaler.saturation(model.features(x), model.geometry.encoder.input_range)
        self.totals = self.totals + np.array([found.unsure.sum(), saturated * len(x)])
        self.samples += len(x)
        if (recent := self.samples - self._told) >= _STRETCH:
            log.info(
                "Samples %d to %d: %.1f %% unsure (about %.0f %% is usual), %.3g %% of values "
                "saturated", self._told + 1, self.samples,
                100 * (self.totals - self._before)[0] / recent, 100 * UNSURE_SHARE,
                100 * (self.totals - self._before)[1] / recent,
            )  # fmt: skip
            self._told, self._before = self.samples, self.totals
        return found


def _follow(watch: _Watch, model: Model, limit: int | None, reading: dict[str, Any]) -> None:
    """Until the input ends, the limit is reached, or the user interrupts."""
    from thermohd.readers.tabular.live import arriving

    require_limit(limit)
    with suppress(KeyboardInterrupt):
        for x in arriving(sys.stdin.buffer, model, reading):
            found = watch.classify(x[: limit and limit - watch.samples])
            for index, unsure in zip(found.classes.tolist(), found.unsure.tolist(), strict=True):
                print(model.labels[index], *["unsure"] * unsure, sep="\t")
            sys.stdout.flush()
            if watch.samples == limit:
                break


def _timed(device: Device, model: Model, inputs: Array) -> tuple[Any, Any]:
    """A count of samples, and the cycles of each. Two replays differ by no latency."""
    if device.plan.design.extras.sensor:  # A replay would cost it windows.
        return None, None
    stored, spans = device.replayable(inputs), []
    count = max(len(stored), _REPLAY_CYCLES // device.plan.cycles_per_sample)
    for samples in (count, 2 * count):
        total, cycles = device.replay(stored, samples)
        expected = np.resize(Results.golden(model, stored).words, samples).sum()
        if total != expected % (1 << WORD_BITS):
            raise ThermoHDError("the board's results at full rate are not the golden model's")
        spans.append(cycles)
    return count, (spans[1] - spans[0]) / count
