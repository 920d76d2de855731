"""The emitted Verilog under cocotb, compared with the golden model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model import online
from thermohd.golden.model.model import Model
from thermohd.rtl.core.core import Core, latency_cycles
from thermohd.rtl.core.learner import lesson_cycles
from thermohd.rtl.lib import emit
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.sim.stimulus import corners
from thermohd.sim.stimulus.payloads import (
    mismatched,
    read_beats,
    sample_beats,
    split_results,
    write_beats,
)

from .runner import TOP, play

#: Of a larger model, this many words are read back, picked at random.
_MOST_READS = 512
_LESSONS = 12


@dataclass(frozen=True)
class _Phase:
    """`inputs` to send, each with the model that should classify it."""

    inputs: Array
    models: list[Model]
    stall: bool = True
    load: MemoryImage | None = None
    lessons: tuple[int, ...] = ()
    #: Addresses to read at the end, each with the word that should be there.
    held: Array | None = None
    #: Stop after this many beats and reset, instead of waiting for results.
    reset_after: int | None = None


def verify(
    image: MemoryImage,
    model: Model,
    inputs: Array,
    simulator: str,
    seed: int = 0,
    netlist: str | None = None,
) -> Array:
    """Whether each sample sent mismatched: int8 `inputs` first, then the corner cases.

    The core starts with `image` and should behave as `model`. A `netlist` of it is slow, and gets
    only the inputs and those at full scale. An X, a hang, a breach of the stream rules or a wrong
    word in a memory raises an error.
    """
    design, extremes = image.design, corners.full_scale(model)
    phases = [_Phase(inputs[:0], [], stall=False, load=image)] * design.boots
    phases += [_Phase(inputs, [model] * len(inputs))]
    if netlist:
        phases += [_Phase(extremes, [model] * len(extremes), stall=False, held=_some(image, seed))]
    else:
        phases += _corners(design, model, np.concatenate([inputs[:1], extremes[2:3]]), seed)
    script = {
        "seed": seed,
        "patience": 8 * latency_cycles(design) + 2 * design.extras.learn * lesson_cycles(design),
        "phases": [_script(design, phase) for phase in phases],
    }
    source = netlist or emit.verilog(Core(image), TOP)
    seen = zip(phases, play(source, script, simulator), strict=True)
    return np.array([flag for phase, found in seen for flag in _flags(design, phase, found)])


def _corners(design: Design, model: Model, pair: Array, seed: int) -> Iterator[_Phase]:
    extremes, other, beats = (
        corners.full_scale(model),
        corners.awkward(model, pair),
        design.input_beats,
    )
    loaded = MemoryImage.of(other, design)
    # One sample in the pipeline and another half loaded; then no trace of either may be left.
    yield _Phase(pair, [], reset_after=beats + beats // 2)
    yield _Phase(extremes, [model] * len(extremes), stall=False)
    yield _Phase(pair[[1, 0, 1]], [model, other, other], load=loaded)
    # Reset must keep the loaded model.
    yield _Phase(pair, [], reset_after=(beats + 1) // 2)
    yield _Phase(pair[:1], [other], held=_some(loaded, seed))
    if design.extras.learn:
        rng, slots = np.random.default_rng(seed), design.geometry.classes
        inputs = rng.permutation(np.resize([*pair, *extremes], (_LESSONS, pair.shape[1])))
        learner, models, lessons = online.Learner(other, slots), [other], []
        for row in inputs:
            known = len(models[-1].labels)
            lessons.append(-1 if rng.random() < 0.3 else int(rng.integers(min(known + 1, slots))))
            learner.learn(row[None], np.array(lessons[-1:]))
            labels = range(int(learner.enabled.sum()))
            models.append(online.with_state(replace(other, alarms=()), learner.state, labels))
        learnt = MemoryImage.of(models[-1], design)
        learnt = replace(learnt, registers={})
        yield _Phase(inputs, models[:-1], lessons=tuple(lessons), held=_some(learnt, seed))


def _some(image: MemoryImage, seed: int) -> Array:
    return np.random.default_rng(seed).permutation(image.writes())[:_MOST_READS]


def _script(design: Design, phase: _Phase) -> dict[str, Any]:
    def numbers(payloads: Array) -> list[int]:
        return [int.from_bytes(row.tobytes(), "little") for row in payloads]

    return {
        "beats": numbers(sample_beats(design, phase.inputs)[: phase.reset_after]),
        "writes": numbers(write_beats(phase.load)) if phase.load else [],
        "reads": [] if phase.held is None else numbers(read_beats(phase.held[:, 0])),
        "lessons": phase.lessons,
        "sample_beats": design.input_beats,
        "results": len(phase.models),
        "stall": phase.stall,
        "reset": phase.reset_after is not None,
    }


def _flags(design: Design, phase: _Phase, seen: dict[str, list[int]]) -> Iterator[bool]:
    if phase.reset_after is not None:
        return
    slots = design.geometry.classes
    if len(seen["distances"]) != len(phase.inputs) * slots:
        raise ThermoHDError(f"verification failed: {len(seen['distances'])} distances came out")
    if phase.held is not None and seen["words"] != phase.held[:, 1].tolist():
        raise ThermoHDError("verification failed: the model that was read back is another")
    distances, results = np.reshape(seen["distances"], (-1, slots)), np.array(seen["results"])
    for n, model in enumerate(phase.models):
        one = slice(n, n + 1)
        unsure = split_results(design, results[one])[1][0] < model.unsure_below
        wrong = mismatched(design, model, phase.inputs[one], distances[one], results[one])[0]
        yield bool(wrong or seen["unsure"][n] != unsure)
