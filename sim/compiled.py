"""Whole data sets through the compiled core."""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.atomic import replacing
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model import Model
from thermohd.golden.progress import track
from thermohd.rtl.core import Core, cycles_per_sample, latency_cycles
from thermohd.rtl.folding import Design
from thermohd.rtl.image import Image

from . import compiler
from .payloads import mismatched, sample_beats, split_results, write_beats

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


def simulate(image: Image, model: Model, inputs: Array) -> Simulation:
    """Stream int8 `inputs` through a core loaded with `image`, and compare it with `model`.

    The model goes in through the write port, so models of one design share a compiled core.
    """
    library, writes = _library(image.design), write_beats(image)
    cycles = max(_BATCH_CYCLES, _CYCLES_A_WRITE * len(writes))
    size = max(4, cycles // cycles_per_sample(image.design))
    # Throughput is taken from the second half of each batch, once the pipeline has settled.
    least = max(2, _SETTLING_CYCLES // cycles_per_sample(image.design), len(inputs))
    stream = np.resize(inputs, (least, inputs.shape[1]))
    batches = np.array_split(stream, max(1, len(stream) // size))
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        runs = pool.map(lambda batch: _run(library, image.design, writes, batch), batches)
        distances, results, times = zip(*track(runs, "simulating", len(batches)), strict=True)
    finally:
        pool.shutdown(cancel_futures=True)
    distance, result = (np.concatenate(parts)[: len(inputs)] for parts in (distances, results))
    return Simulation(
        classes=split_results(model, result)[0],
        mismatched=mismatched(model, inputs, distance, result),
        cycles_per_sample=float(
            np.concatenate([np.diff(t[(len(t) - 1) // 2 :]) for t in times]).mean()
        ),
        latency_cycles=int(times[0][0]),
    )


def record_waveforms(image: Image, inputs: Array, path: Path, clock_mhz: float) -> None:
    """Write every signal of the core, as `inputs` pass through it, to a VCD file."""
    library = _library(image.design, waveforms=True)
    with replacing(path) as scratch:
        _run(library, image.design, write_beats(image), inputs, scratch, round(5e5 / clock_mhz))


def _library(design: Design, *, waveforms: bool = False) -> ctypes.CDLL:
    library = compiler.load(Core(Image.blank(design)), "core", waveforms=waveforms)
    array, number = np.ctypeslib.ndpointer(flags="C"), ctypes.c_int64
    library.run.restype = number
    library.run.argtypes = [
        array,
        number,
        array,
        *[number] * 4,
        *[array] * 3,
        ctypes.c_char_p,
        number,
    ]
    return library


def _run(
    library: ctypes.CDLL,
    design: Design,
    writes: Array,
    inputs: Array,
    vcd: Path | None = None,
    half_period_ps: int = 0,
) -> tuple[Array, Array, Array]:
    samples, classes, beats = len(inputs), design.geometry.classes, sample_beats(design, inputs)
    distances, results = np.zeros((samples, classes), np.uint32), np.zeros(samples, np.uint32)
    times = np.zeros(samples, np.int64)
    done = library.run(
        writes, len(writes), beats, len(beats), samples, classes, 4 * latency_cycles(design),
        distances, results, times, vcd and os.fsencode(vcd), half_period_ps,
    )  # fmt: skip
    if done != samples:
        problem = "misbehaved" if done < 0 else f"stopped after {done} of {samples} results"
        raise ThermoHDError(f"the simulated core {problem}; this is a fault in ThermoHD: {design}")
    return distances, results, times
