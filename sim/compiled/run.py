"""Whole data sets through the compiled core."""

import ctypes
import logging
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from thermohd.golden.arrays import Array, blocks
from thermohd.golden.atomic import replacing
from thermohd.golden.errors import ThermoHDError, require_choice
from thermohd.golden.model.model import Model
from thermohd.golden.progress import track
from thermohd.rtl.core.core import Core, cycles_per_sample, latency_cycles
from thermohd.rtl.core.learner import lesson_cycles
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.sim.stimulus.payloads import (
    mismatched,
    read_beats,
    sample_beats,
    split_results,
    write_beats,
)

from . import compiler, translators

log = logging.getLogger(__name__)

_BATCH_CYCLES = 100_000
_SETTLING_CYCLES = 2000
#: A batch loads the model first; it runs at least this many cycles for each word loaded.
_CYCLES_A_WRITE = 25


@dataclass(frozen=True)
class Simulation:
    """What the RTL did: each sample's class index, whether it mismatched, and the timing."""

    classes: Array
    mismatched: Array
    cycles_per_sample: float
    latency_cycles: int
    simulator: str


def simulate(
    image: MemoryImage, model: Model, inputs: Array, simulator: str | None = None
) -> Simulation:
    """Stream int8 `inputs` through a core loaded with `image`, and compare it with `model`.

    The model goes in through the write port, so models of one design share a compiled core.
    """
    (simulator, library), writes = _chosen(image.design, simulator), write_beats(image)
    cycles = max(_BATCH_CYCLES, _CYCLES_A_WRITE * len(writes))
    size = max(4, cycles // cycles_per_sample(image.design))
    # Throughput is taken from the second half of each batch, once the pipeline has settled.
    least = max(2, _SETTLING_CYCLES // cycles_per_sample(image.design), len(inputs))
    stream = np.resize(inputs, (least, inputs.shape[1]))
    batches = np.array_split(stream, max(1, len(stream) // size))
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        runs = pool.map(lambda batch: _run(library, image.design, writes, batch), batches)
        distances, results, times, _ = zip(*track(runs, "simulating", len(batches)), strict=True)
    finally:
        pool.shutdown(cancel_futures=True)
    distance, result = (np.concatenate(parts)[: len(inputs)] for parts in (distances, results))
    return Simulation(
        classes=split_results(image.design, result)[0],
        mismatched=mismatched(image.design, model, inputs, distance, result),
        cycles_per_sample=float(
            np.concatenate([np.diff(t[(len(t) - 1) // 2 :]) for t in times]).mean()
        ),
        latency_cycles=int(times[0][0]),
        simulator=simulator,
    )


def learn(
    image: MemoryImage, inputs: Array, classes: Array
) -> tuple[Array, Array, MemoryImage, float]:
    """Teach a core loaded with `image` the class index of each int8 sample, unless it is negative.

    Returns each sample's class and margin, what the core then holds, and the cycles a sample.
    """
    design, library = image.design, _chosen(image.design, None)[1]
    addresses, results, spans = image.writes()[:, 0], [], []
    for block in track(list(blocks(len(inputs), inputs.shape[1] // 8 + 1)), "learning"):
        _, found, times, words = _run(
            library, design, write_beats(image), inputs[block], classes[block], addresses
        )
        image = image.holding(words)
        results.append(found)
        spans.append(np.diff(times))
    cycles = np.concatenate(spans).mean() if len(inputs) > 1 else latency_cycles(design)
    return *split_results(design, np.concatenate(results)), image, float(cycles)


def record_waveforms(image: MemoryImage, inputs: Array, path: Path, clock_mhz: float) -> None:
    """Write every signal of the core, as `inputs` pass through it, to a VCD file."""
    library = _library(image.design, translators.Cxxrtl(waveforms=True))
    with replacing(path) as scratch:
        _run(
            library, image.design, write_beats(image), inputs, vcd=(scratch, round(5e5 / clock_mhz))
        )


def _chosen(design: Design, simulator: str | None) -> tuple[str, ctypes.CDLL]:
    """That simulator, or else the fastest. A Verilator that does not work is passed over."""
    found = translators.installed()
    name = simulator or next(iter(found))
    require_choice("the simulator (Verilator needs version 5)", name, found)
    try:
        return name, _library(design, found[name])
    except ThermoHDError as error:
        if simulator or name == "cxxrtl":
            raise
        log.warning("Trying CXXRTL instead of Verilator: %s", error)
        return _chosen(design, "cxxrtl")


def _library(design: Design, translator: translators.Translator) -> ctypes.CDLL:
    library = compiler.load({"core": Core(MemoryImage.blank(design))}, "core", translator)
    array: Any = np.ctypeslib.ndpointer(flags="C")
    number = ctypes.c_int64
    library.run.restype = number
    library.run.argtypes = [
        *[array, number] * 4,
        number,
        number,
        *[array] * 4,
        ctypes.c_char_p,
        number,
    ]
    return library


def _run(
    library: ctypes.CDLL,
    design: Design,
    writes: Array,
    inputs: Array,
    lessons: Array | None = None,
    addresses: Array | None = None,
    vcd: tuple[Path, int] | None = None,
) -> tuple[Array, Array, Array, Array]:
    """Distances, results, their cycles, and the words read. `vcd` has half a period in ps."""
    samples, classes, beats = len(inputs), design.geometry.classes, sample_beats(design, inputs)
    distances, results = np.zeros((samples, classes), np.uint32), np.zeros(samples, np.uint32)
    times = np.zeros(samples, np.int64)
    reads = read_beats(np.empty(0) if addresses is None else addresses)
    words, patience = np.zeros(len(reads), np.uint32), 4 * latency_cycles(design)
    lessons = np.ascontiguousarray(np.full(samples, -1) if lessons is None else lessons, np.int32)
    done = library.run(
        writes, len(writes), reads, len(reads), beats, len(beats), lessons, samples, classes,
        patience + lesson_cycles(design), words, distances, results, times,
        vcd and os.fsencode(vcd[0]), vcd[1] if vcd else 0,
    )  # fmt: skip
    if done != samples:
        problem = "misbehaved" if done < 0 else f"stopped after {done} of {samples} results"
        raise ThermoHDError(f"the simulated core {problem}; this is a fault in ThermoHD: {design}")
    return distances, results, times, words
