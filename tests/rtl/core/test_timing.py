"""The predicted latency and throughput of a core, against its simulation."""

from functools import partial

import numpy as np
import pytest
from amaranth.sim import Simulator

from tests.cases import (
    OTHER_KINDS,
    geometry,
    random_design,
    random_design_of,
    random_model,
    with_extras,
)
from tests.rtl.core.refolding import random_grouped, random_wide_readout, refolded
from thermohd.rtl.core.core import Core, cycles_per_sample, latency_cycles, queue_depth
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.memory_image import MemoryImage

# The splitter stalls this encoder so often that its pipeline holds several samples.
OFTEN_STALLED = Design(geometry("gaussian", 1, 17), Folding(input_lanes=1, steps=2, lanes=1))
SHORT_LAST_BEAT = Design(geometry("gaussian", 2, 34), Folding(input_lanes=1, steps=2, lanes=2))


def result_cycles(design, samples, **options):
    """Return the cycle of each result, counted from the first beat, with the input always valid."""
    model = random_model(np.random.default_rng(0), design.geometry)
    core = Core(MemoryImage.of(model, design), **options)
    times = []

    async def bench(ctx):
        await ctx.tick().repeat(8)
        ctx.set(core.samples.valid, 1)
        ctx.set(core.results.ready, 1)
        sent = now = 0
        while len(times) < samples and now < 2 * samples * latency_cycles(design):
            ctx.set(core.samples.payload.last, (sent + 1) % design.input_beats == 0)
            *_, taken, result = await ctx.tick().sample(core.samples.ready, core.results.valid)
            if result:
                times.append(now)
            sent, now = sent + taken, now + 1

    simulator = Simulator(core)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return times


def balanced_designs(count, draw=random_design, most_lanes=16, most_cycles=20):
    """Return small designs, in which any of input, encoder, memory and read-out may be slowest."""
    designs = (draw(np.random.default_rng(seed)) for seed in range(100_000))
    small = (
        d for d in designs if cycles_per_sample(d) < most_cycles and d.encoder_lanes <= most_lanes
    )
    return [next(small) for _ in range(count)]


DESIGNS = [
    *balanced_designs(30),
    OFTEN_STALLED,
    SHORT_LAST_BEAT,
    # Narrow products of wide weights take a stage more than any others.
    Design(geometry("stored", 5, 6, points=1, shift=4), Folding(input_lanes=1, steps=2, lanes=1)),
    *(
        with_extras(Design(shape, Folding(input_lanes=1, steps=1, lanes=lanes)), "classes")
        for shape, lanes in (
            (geometry(dim=30, classes=9), 4),
            (geometry(dim=41, classes=18), 2),
            (geometry(dim=8, classes=18), 4),
            (geometry("gaussian", 2, 34, classes=18), 4),
            (geometry("gaussian", 5, 34, classes=18), 2),
        )
    ),
    *(
        design
        for kind in OTHER_KINDS
        for design in balanced_designs(
            6, partial(random_design_of, kind), 32, 170 if kind == "framed" else 20
        )
    ),
    *balanced_designs(12, random_wide_readout, most_cycles=12),
    *balanced_designs(12, random_grouped, most_cycles=30),
    *balanced_designs(3, partial(random_grouped, spram="classes"), most_cycles=30),
    *balanced_designs(3, partial(random_wide_readout, kind="hypervectors")),
    *balanced_designs(3, partial(random_grouped, kind="hypervectors")),
]


@pytest.mark.parametrize("design", DESIGNS, ids=lambda design: design.geometry.encoder.kind)
def test_latency_and_steady_rate_are_as_predicted(design):
    times = result_cycles(design, 20)
    assert times[0] == latency_cycles(design)
    assert np.diff(times[9:]).tolist() == [cycles_per_sample(design)] * 10


def ten_classes(dim, **folding):
    """Return a design whose encoder makes 8 dimensions a cycle, from 4 input beats."""
    shape = geometry(features=16, dim=dim, points=8)
    return refolded(Design(shape, Folding(input_lanes=4, steps=1, lanes=8)), 10, **folding)


@pytest.mark.parametrize(
    ("design", "cycles"),
    [
        (ten_classes(64), 10),
        (ten_classes(64, readout=2), 8),
        (ten_classes(32, readout=2), 5),
        (ten_classes(16, readout=8), 4),
        (ten_classes(64, groups=2), 16),
        (ten_classes(64, groups=4, gather=2), 16),
        (ten_classes(96, groups=2, gather=2), 12),
    ],
)
def test_worked_examples_keep_their_timing_without_the_result_queue(design, cycles):
    samples = 3 * queue_depth(design)
    expected = [latency_cycles(design) + n * cycles for n in range(samples)]
    assert result_cycles(design, samples) == expected
    assert result_cycles(design, samples, back_pressure=False) == expected
