"""Verifies the emitted Verilog against the golden model, under cocotb."""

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
    distance_chunks,
    mismatched,
    read_beats,
    sample_beats,
    split_distances,
    split_results,
    write_beats,
)

from .runner import TOP, play

#: At most this many of a model's words are read back. They are picked at random.
_MAX_READS = 512
#: How many samples a core with a learner is given in the learning phase.
_LEARNING_SAMPLES = 12


@dataclass(frozen=True)
class _Phase:
    """One step of a verification, with what the core should do in it.

    Attributes
    ----------
    inputs : array of shape (n, features)
        The int8 samples to send.
    models : list of Model
        For each sample, the model that the core should classify it with.
    stall : bool
        Whether to add random gaps and back-pressure.
    load : MemoryImage, optional
        A model to write while the first sample is in the core.
    teach_classes : tuple of int
        For each sample, the class to learn it as, or -1.
    read_back : array of shape (m, 2), optional
        The addresses to read at the end, each with the word that should be there.
    reset_after : int, optional
        Reset the core after this many beats, and expect no results.
    """

    inputs: Array
    models: list[Model]
    stall: bool = True
    load: MemoryImage | None = None
    teach_classes: tuple[int, ...] = ()
    read_back: Array | None = None
    reset_after: int | None = None


def verify(
    image: MemoryImage,
    model: Model,
    inputs: Array,
    simulator: str,
    seed: int = 0,
    netlist: str | None = None,
) -> Array:
    """Simulate a core, and return whether each sample mismatched: `inputs`, then corner cases.

    The core starts with `image` and should behave as `model`. If the Verilog of a synthesised
    `netlist` is given, it is simulated instead. That is slow, so its only corner cases are the
    full-scale samples. An X, a hang, a breach of the stream rules or a wrong word in a memory
    raises an error.
    """
    design = image.design
    extremes = corners.full_scale(model)
    phases = []
    if design.boots:  # Its class memory starts empty, and there is no flash here to fill it.
        phases.append(_Phase(inputs[:0], [], stall=False, load=image))
    phases.append(_Phase(inputs, [model] * len(inputs)))
    if netlist:
        words = _random_words(image, seed)
        phases.append(_Phase(extremes, [model] * len(extremes), stall=False, read_back=words))
    else:
        phases += _corner_phases(design, model, np.concatenate([inputs[:1], extremes[2:3]]), seed)
    learning_cycles = lesson_cycles(design) if design.extras.learn else 0
    script = {
        "seed": seed,
        "timeout_cycles": 8 * latency_cycles(design) + 2 * learning_cycles,
        "phases": [_script(design, phase) for phase in phases],
    }
    source = netlist or emit.verilog(Core(image), TOP)
    mismatches: list[bool] = []
    for phase, recorded in zip(phases, play(source, script, simulator), strict=True):
        mismatches += _mismatches(design, phase, recorded)
    return np.array(mismatches)


def _corner_phases(design: Design, model: Model, pair: Array, seed: int) -> Iterator[_Phase]:
    """Yield the phases that test reset, full-scale input, a change of model, ties and learning.

    `pair` is two samples, for which the second model is made as difficult as possible.
    """
    extremes = corners.full_scale(model)
    other = corners.corner_case_model(model, pair)
    other_image = MemoryImage.of(other, design)
    beats = design.input_beats
    # Reset with one sample in the pipeline and another half loaded. Neither may leave a trace.
    yield _Phase(pair, [], reset_after=beats + beats // 2)
    yield _Phase(extremes, [model] * len(extremes), stall=False)
    yield _Phase(pair[[1, 0, 1]], [model, other, other], load=other_image)
    # Reset must keep the loaded model.
    yield _Phase(pair, [], reset_after=(beats + 1) // 2)
    yield _Phase(pair[:1], [other], read_back=_random_words(other_image, seed))
    if design.extras.learn:
        yield _learning_phase(design, other, np.concatenate([pair, extremes]), seed)


def _learning_phase(design: Design, model: Model, samples: Array, seed: int) -> _Phase:
    """Return a phase that teaches random classes, new ones too, to a core that holds `model`."""
    rng = np.random.default_rng(seed)
    slots = design.geometry.classes
    inputs = rng.permutation(np.resize(samples, (_LEARNING_SAMPLES, samples.shape[1])))
    learner = online.Learner(model, slots)
    models, classes = [model], []
    for row in inputs:
        known = len(models[-1].labels)
        classes.append(-1 if rng.random() < 0.3 else int(rng.integers(min(known + 1, slots))))
        learner.learn(row[None], np.array(classes[-1:]))
        labels = range(int(learner.enabled.sum()))
        models.append(online.with_state(replace(model, alarms=()), learner.state, labels))
    learnt_tables = replace(MemoryImage.of(models[-1], design), registers={})
    words = _random_words(learnt_tables, seed)
    return _Phase(inputs, models[:-1], teach_classes=tuple(classes), read_back=words)


def _random_words(image: MemoryImage, seed: int) -> Array:
    """Return a random choice of the image's words, as rows of (address, word)."""
    return np.random.default_rng(seed).permutation(image.writes())[:_MAX_READS]


def _script(design: Design, phase: _Phase) -> dict[str, Any]:
    """Return `phase` in the form that bench.py reads."""

    def numbers(payloads: Array) -> list[int]:
        return [int.from_bytes(row.tobytes(), "little") for row in payloads]

    return {
        "beats": numbers(sample_beats(design, phase.inputs)[: phase.reset_after]),
        "writes": numbers(write_beats(phase.load)) if phase.load else [],
        "reads": [] if phase.read_back is None else numbers(read_beats(phase.read_back[:, 0])),
        "teach_classes": phase.teach_classes,
        "sample_beats": design.input_beats,
        "results": len(phase.models),
        "stall": phase.stall,
        "reset": phase.reset_after is not None,
    }


def _mismatches(design: Design, phase: _Phase, recorded: dict[str, list[int]]) -> Iterator[bool]:
    """Yield whether each sample of `phase` mismatched, and raise an error for any other fault."""
    if phase.reset_after is not None:
        return
    given, expected = len(recorded["distances"]), len(phase.inputs) * design.readout_beats
    if given != expected:
        raise ThermoHDError(
            f"verification failed: the core gave {given} beats of distances, not {expected}"
        )
    if phase.read_back is not None and recorded["words"] != phase.read_back[:, 1].tolist():
        raise ThermoHDError("verification failed: the words read back differ from the model")
    chunks = distance_chunks(design)
    payloads = b"".join(beat.to_bytes(4 * chunks, "little") for beat in recorded["distances"])
    distances = split_distances(design, np.frombuffer(payloads, "<u4").reshape(-1, chunks))
    results = np.array(recorded["results"])
    for n, model in enumerate(phase.models):
        one = slice(n, n + 1)
        _, (margin,) = split_results(design, results[one])
        unsure = margin < model.unsure_below
        wrong = mismatched(design, model, phase.inputs[one], distances[one], results[one])[0]
        yield bool(wrong or recorded["unsure"][n] != unsure)
