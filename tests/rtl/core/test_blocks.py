"""Cases that the tests of the whole core do not reach, run in Amaranth's own simulator."""

import math

import numpy as np
import pytest
from amaranth.sim import Simulator

from tests.cases import geometry, random_inputs, random_model
from thermohd.golden.model.model import decide
from thermohd.rtl.core.argmin import Argmin
from thermohd.rtl.core.core import Core, latency_cycles, queue_depth
from thermohd.rtl.encoders.cosine import Cosine
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.spec.registers import Region, Register


def run(dut, *benches):
    """Simulate `dut` with the benches side by side, and check that each one finishes."""
    simulator = Simulator(dut)
    simulator.add_clock(1e-6)
    finished = []
    for bench in benches:

        async def wrapped(ctx, bench=bench):
            await bench(ctx)
            finished.append(bench)

        simulator.add_testbench(wrapped)
    simulator.run_until(5e-3)
    assert len(finished) == len(benches)


async def put(ctx, port, payload):
    ctx.set(port.payload, payload)
    ctx.set(port.valid, 1)
    await ctx.tick().until(port.ready)
    ctx.set(port.valid, 0)


async def put_sample(ctx, port, values):
    for n, value in enumerate(values, 1):
        await put(ctx, port, {"data": [int(value)], "last": n == len(values)})


async def write(ctx, core, address, word):
    """Write a word, and then mark the model as loaded again, which any write undoes."""
    for at, value in ((address, word), (Register.MODEL, 1)):
        await put(ctx, core.bus, {"address": int(at), "word": value, "write": 1})


async def get(ctx, port):
    ctx.set(port.ready, 1)
    (payload,) = await ctx.tick().sample(port.payload).until(port.valid)
    return payload


def test_cosine_of_every_phase():
    dut = Cosine(1)

    async def send(ctx):
        for phase in range(-32, 32):
            await put_sample(ctx, dut.i, [phase])

    async def receive(ctx):
        for phase in range(-32, 32):
            expected = math.floor(32 * math.cos((phase + 0.5) * math.pi / 32))
            assert (await get(ctx, dut.o)).data[0] == expected

    run(dut, send, receive)


@pytest.mark.parametrize("readout", [1, 2, 4, 8])
@pytest.mark.parametrize("enabled", [0b11111, 0b11010, 0b00100, 0])
def test_argmin_over_every_order_and_tie_with_samples_back_to_back(readout, enabled):
    folding = Folding(input_lanes=1, steps=1, lanes=1, readout=readout)
    dut = Argmin(Design(geometry(dim=2, classes=5), folding))
    samples = list(np.ndindex(3, 3, 3, 3, 3))

    async def send(ctx):
        ctx.set(dut.enabled, enabled)
        ctx.set(dut.i.valid, 1)
        for distances in samples:
            for first in range(0, 5, readout):
                beat = [*distances, *[0] * readout][first : first + readout]
                ctx.set(dut.i.payload, {"data": beat, "last": first + readout >= 5})
                await ctx.tick()

    async def receive(ctx):
        for distances in samples:
            distances = [d if enabled >> n & 1 else 7 for n, d in enumerate(distances)]
            best, second, *_ = sorted(distances)
            (result,) = await ctx.tick().sample(dut.o.payload).until(dut.o.valid)
            assert (result.label, result.margin) == (distances.index(best), second - best)

    run(dut, send, receive)


@pytest.mark.parametrize(("classes", "readout"), [(33, 1), (70, 2), (300, 1)])
def test_argmin_finds_the_enable_of_each_of_many_classes(classes, readout, rng):
    folding = Folding(input_lanes=1, steps=1, lanes=1, readout=readout)
    design = Design(geometry(classes=classes), folding)
    dut = Argmin(design)

    async def bench(ctx):
        for label in (0, classes - 1, *rng.integers(classes, size=8).tolist()):
            ctx.set(dut.enabled, 1 << label)
            for beat in range(1, design.readout_beats + 1):
                await put(ctx, dut.i, {"data": [5] * readout, "last": beat == design.readout_beats})
            await ctx.tick().repeat(Argmin.latency(design) - 1)
            assert ctx.get(dut.o.valid)
            assert (ctx.get(dut.o.payload.label), ctx.get(dut.o.payload.margin)) == (label, 255 - 5)

    run(dut, bench)


@pytest.mark.parametrize("features", [1, 6])
@pytest.mark.parametrize("kind", ["hadamard", "hypervectors"])
def test_a_full_result_queue_closes_the_input_and_loses_nothing(kind, features, rng):
    model = random_model(rng, geometry(kind, features=features, dim=features))
    design = Design(model.geometry, Folding(input_lanes=1, steps=1, lanes=1))
    core, depth = Core(MemoryImage.of(model, design)), queue_depth(design)
    inputs = random_inputs(rng, 2 * depth, features)
    sent = []

    async def send(ctx):
        for sample in inputs:
            await put_sample(ctx, core.samples, sample)
            sent.append(sample)

    async def receive(ctx):
        await ctx.tick().repeat(4 * latency_cycles(design))
        assert len(sent) == depth
        for expected in zip(*decide(model.distances(inputs)), strict=True):
            result = await get(ctx, core.results)
            assert (result.label, result.margin) == expected

    run(core, send, receive)


@pytest.fixture(
    params=[
        geometry(features=6, dim=40),
        geometry("hypervectors", features=6, dim=6),
        geometry("ngram", features=6, dim=40),
    ],
    ids=lambda shape: shape.encoder.kind,
)
def small_core(rng, request):
    """Return a small core, a sample, and that sample's distances in the golden model."""
    model = random_model(rng, request.param)
    inputs = random_inputs(rng, 3, 6)[2:]
    lanes = min(4, model.geometry.encoder.points)
    design = Design(model.geometry, Folding(input_lanes=1, steps=1, lanes=lanes))
    return Core(MemoryImage.of(model, design)), inputs[0], model.distances(inputs)[0]


def test_a_class_can_be_switched_off(small_core):
    core, sample, distances = small_core
    first, second, third = np.argsort(distances, kind="stable").tolist()

    async def bench(ctx):
        await write(ctx, core, Register.ENABLES, 7 & ~(1 << first))
        await put_sample(ctx, core.samples, sample)
        result = await get(ctx, core.results)
        assert (result.label, result.margin) == (second, distances[third] - distances[second])

    run(core, bench)


def test_stray_writes_and_samples_of_the_wrong_length_do_not_affect_later_results(small_core):
    core, sample, distances = small_core

    async def bench(ctx):
        for address in (
            3,
            Register.THRESHOLDS + 3,
            Region.CLASSES + 10,
            Region.CLASSES + 16,
            0x100,
        ):
            await write(ctx, core, address, 0xFFFFFFFF)
        for length in (2, 17, 1, 9):
            await put_sample(ctx, core.samples, [99] * length)
            await get(ctx, core.results)
            for _ in range(2):
                await put_sample(ctx, core.samples, sample)
                result = await get(ctx, core.results)
                assert (result.label, result.margin) == (
                    distances.argmin(),
                    np.diff(np.sort(distances))[0],
                )

    run(core, bench)
