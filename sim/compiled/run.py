"""Runs whole data sets through the compiled core."""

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
    distance_chunks,
    mismatched,
    read_beats,
    sample_beats,
    split_distances,
    split_results,
    write_beats,
)

from . import compiler, translators

log = logging.getLogger(__name__)

#: The samples are split into batches of at least this many cycles, which run on separate threads.
_BATCH_CYCLES = 100_000
#: A batch loads the model first. To make up for that, it runs at least this many cycles a word.
_BATCH_CYCLES_PER_WRITE = 25
#: A short input is repeated to last this many cycles, so that the pipeline reaches a steady rate.
_SETTLING_CYCLES = 2000


@dataclass(frozen=True)
class Simulation:
    """The outcome of simulating a core.

    Attributes
    ----------
    classes : array of shape (n,)
        The class index that the core gave for each sample.
    mismatched : array of shape (n,)
        Whether any of a sample's distances, its class or its margin differed from the golden model.
    cycles_per_sample : float
        The mean number of cycles between results, with the samples sent back to back.
    latency_cycles : int
        The cycles from the first sample's first beat to its result.
    simulator : str
        The name of the simulator that was used.
    """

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
    simulator, library = _choose_simulator(image.design, simulator)
    writes = write_beats(image)
    batch_cycles = max(_BATCH_CYCLES, _BATCH_CYCLES_PER_WRITE * len(writes))
    batch_size = max(4, batch_cycles // cycles_per_sample(image.design))
    sample_count = max(2, _SETTLING_CYCLES // cycles_per_sample(image.design), len(inputs))
    stream = np.resize(inputs, (sample_count, inputs.shape[1]))
    batches = np.array_split(stream, max(1, len(stream) // batch_size))
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        runs = pool.map(lambda batch: _run(library, image.design, writes, batch), batches)
        distances, results, times, _ = zip(*track(runs, "simulating", len(batches)), strict=True)
    finally:
        pool.shutdown(cancel_futures=True)
    distance, result = (np.concatenate(parts)[: len(inputs)] for parts in (distances, results))
    # Throughput is taken from the second half of each batch, once the pipeline has settled.
    intervals = np.concatenate([np.diff(t[(len(t) - 1) // 2 :]) for t in times])
    return Simulation(
        classes=split_results(image.design, result)[0],
        mismatched=mismatched(image.design, model, inputs, distance, result),
        cycles_per_sample=float(intervals.mean()),
        latency_cycles=int(times[0][0]),
        simulator=simulator,
    )


def learn(
    image: MemoryImage, inputs: Array, classes: Array
) -> tuple[Array, Array, MemoryImage, float]:
    """Teach int8 `inputs` to a core loaded with `image`.

    `classes` has each sample's class index, or a negative number if the sample is only to be
    classified. Return the class and the margin that the core gave for each sample, the image that
    it holds at the end, and the mean cycles for a sample.
    """
    design = image.design
    _, library = _choose_simulator(design, None)
    addresses = image.writes()[:, 0]
    results, intervals = [], []
    for block in track(list(blocks(len(inputs), inputs.shape[1] // 8 + 1)), "learning"):
        _, found, times, words = _run(
            library, design, write_beats(image), inputs[block], classes[block], addresses
        )
        image = image.holding(words)
        results.append(found)
        intervals.append(np.diff(times))
    cycles = np.concatenate(intervals).mean() if len(inputs) > 1 else latency_cycles(design)
    return *split_results(design, np.concatenate(results)), image, float(cycles)


def record_waveforms(image: MemoryImage, inputs: Array, path: Path, clock_mhz: float) -> None:
    """Write every signal of the core, as `inputs` pass through it, to a VCD file."""
    library = _load_core(image.design, translators.Cxxrtl(waveforms=True))
    half_period_ps = round(5e5 / clock_mhz)
    with replacing(path) as scratch:
        _run(library, image.design, write_beats(image), inputs, vcd=(scratch, half_period_ps))


def _choose_simulator(design: Design, simulator: str | None) -> tuple[str, ctypes.CDLL]:
    """Return the name of `simulator`, or of the fastest if it is None, and the core compiled by it.

    If no simulator was named and Verilator fails, CXXRTL is used instead.
    """
    found = translators.installed()
    name = simulator or next(iter(found))
    require_choice("the simulator (Verilator needs version 5)", name, found)
    try:
        return name, _load_core(design, found[name])
    except ThermoHDError as error:
        if simulator or name == "cxxrtl":
            raise
        log.warning("Trying CXXRTL instead of Verilator: %s", error)
        return _choose_simulator(design, "cxxrtl")


def _load_core(design: Design, translator: translators.Translator) -> ctypes.CDLL:
    """Return core.cc compiled with a blank core of `design`, with the types of `run` declared."""
    library = compiler.load({"core": Core(MemoryImage.blank(design))}, "core", translator)
    array: Any = np.ctypeslib.ndpointer(flags="C")
    number = ctypes.c_int64
    library.run.restype = number
    library.run.argtypes = [
        *[array, number] * 4,
        *[number] * 3,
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
    teach_classes: Array | None = None,
    addresses: Array | None = None,
    vcd: tuple[Path, int] | None = None,
) -> tuple[Array, Array, Array, Array]:
    """Load the core with `writes`, stream `inputs` through it, and then read `addresses`.

    Return the distances, the raw results, the cycle of each result and the words that were read.
    `vcd` is the file for the waveforms, and half the clock period in picoseconds.
    """
    samples, chunks = len(inputs), distance_chunks(design)
    beats = sample_beats(design, inputs)
    distances = np.zeros((samples * design.readout_beats, chunks), np.uint32)
    results = np.zeros(samples, np.uint32)
    times = np.zeros(samples, np.int64)
    reads = read_beats(np.empty(0) if addresses is None else addresses)
    words = np.zeros(len(reads), np.uint32)
    timeout_cycles = 4 * latency_cycles(design) + lesson_cycles(design)
    teach_classes = np.ascontiguousarray(
        np.full(samples, -1) if teach_classes is None else teach_classes, np.int32
    )
    done = library.run(
        writes, len(writes), reads, len(reads), beats, len(beats), teach_classes, samples,
        design.readout_beats, chunks, timeout_cycles, words, distances, results, times,
        vcd and os.fsencode(vcd[0]), vcd[1] if vcd else 0,
    )  # fmt: skip
    if done != samples:
        if done < 0:
            problem = "gave too many distances, or did not answer a read"
        else:
            problem = f"stopped after {done} of {samples} results"
        raise ThermoHDError(f"the simulated core {problem}; this is a fault in ThermoHD: {design}")
    return split_distances(design, distances), results, times, words
