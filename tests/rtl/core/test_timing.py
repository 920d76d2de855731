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
from thermohd.rtl.core.core import Core, cycles_per_sample, latency_cycles
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.memory_image import MemoryImage

SHORT_LAST_BEAT = Design(geometry("gaussian", 2, 34), Folding(input_lanes=1, steps=2, lanes=2))


def result_cycles(design, samples):
    """Return the cycle of each result, counted from the first beat, with the input always valid."""
    model = random_model(np.random.default_rng(0), design.geometry)
    core = Core(MemoryImage.of(model, design))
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
    SHORT_LAST_BEAT,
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
]


@pytest.mark.parametrize("design", DESIGNS, ids=lambda design: design.geometry.encoder.kind)
def test_latency_and_steady_rate_are_as_predicted(design):
    times = result_cycles(design, 20)
    assert times[0] == latency_cycles(design)
    assert np.diff(times[9:]).tolist() == [cycles_per_sample(design)] * 10
