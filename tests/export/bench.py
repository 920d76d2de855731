"""A cocotb bench for an exported core, on cocotbext-axi. It reads its vectors from vectors.npz."""

import random

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiResp,
    AxiStreamBus,
    AxiStreamFrame,
    AxiStreamSink,
    AxiStreamSource,
)

# The byte offsets are written out, as an integrator would copy them from the datasheet.
KEY, MODEL, STATUS, RESULTS, UNSURE, DAMAGED = 0x00, 0x04, 0x10, 0x20, 0x24, 0x28
HOLD, POINTER, DATA = 0x3C, 0x50, 0x54


def stalls(seed, share):
    """Yield whether to stall in each cycle: for about `share` of them, sometimes in long runs."""
    rng = random.Random(seed)
    while True:
        yield from [rng.random() < share] * rng.choice([1, 1, 1, 2, 50])


class Core:
    """The core under test, with AXI models that stall at random on every channel."""

    def __init__(self, dut):
        self.dut = dut
        self.vectors = np.load("vectors.npz")
        clock = (dut.aclk, dut.aresetn, False)
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), *clock)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), *clock)
        self.bus = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), *clock)
        writes, reads = self.bus.write_if, self.bus.read_if
        channels = (writes.aw_channel, writes.w_channel, writes.b_channel, reads.r_channel)
        for seed, part in enumerate((self.source, self.sink, *channels)):
            part.set_pause_generator(stalls(seed, 0.4 if seed == 1 else 0.1))

    async def start(self):
        self.dut.aresetn.value = 0
        Clock(self.dut.aclk, 2, "step").start(start_high=False)
        await ClockCycles(self.dut.aclk, 3)
        self.dut.aresetn.value = 1
        return self

    async def classify(self, samples):
        """Send `samples`, and return the TDATA and TUSER of each result."""
        for sample in samples:
            await self.source.send(sample)
        results = [await self.sink.recv() for _ in samples]
        return [(int.from_bytes(result.tdata, "little"), result.tuser) for result in results]

    async def hold(self):
        """Stop the input, and wait until the core is idle."""
        await self.bus.write_dword(HOLD, 1)
        while await self.bus.read_dword(HOLD) != 3:
            pass

    async def check(self, name):
        """Classify the samples, and compare the results with the vector called `name`."""
        found = await self.classify([row.tobytes() for row in self.vectors["samples"]])
        assert found == [(word, 0) for word in self.vectors[name].tolist()]


@cocotb.test(timeout_time=400_000, timeout_unit="step")
async def samples_of_the_wrong_length_are_marked_and_counted(dut):
    core, rng = await Core(dut).start(), random.Random(1)
    samples, lanes = core.vectors["samples"], len(dut.s_axis_tdata) // 8
    sent, expected = [], []
    for row, word in zip(samples, core.vectors["first"].tolist(), strict=True):
        sent.append(row.tobytes())
        expected.append((word, 0))
        for _ in range(rng.choice([0, 0, 1, 2])):
            size = rng.choice([n for n in range(lanes, 3 * len(row), lanes) if n != len(row)])
            # TUSER asks for a lesson, which the core must refuse.
            sent.append(AxiStreamFrame(rng.randbytes(size), tuser=1))
            expected.append((0x8000_0000, 1))
    assert await core.classify(sent) == expected
    counts = [await core.bus.read_dword(at) for at in (RESULTS, UNSURE, DAMAGED)]
    assert counts == [len(samples), sum(core.vectors["first"] >> 31), len(sent) - len(samples)]


@cocotb.test(timeout_time=400_000, timeout_unit="step")
async def a_blocked_stream_never_blocks_the_bus(dut):
    core = await Core(dut).start()
    core.sink.clear_pause_generator()
    core.sink.pause = True
    checking = cocotb.start_soon(core.check("first"))
    await ClockCycles(dut.aclk, 500)
    await core.bus.write_dword(HOLD, 1)
    assert (await core.bus.read_dword(HOLD), await core.bus.read_dword(STATUS)) == (1, 1)
    for address, size in ((KEY, 4), (DATA, 4), (RESULTS, 4), (0x3FC, 4), (HOLD, 1)):
        assert (await core.bus.write(address, bytes(size))).resp == AxiResp.SLVERR
    assert (await core.bus.read(DATA, 4)).resp == AxiResp.SLVERR
    await core.bus.write_dword(HOLD, 0)
    core.sink.pause = False
    await checking


@cocotb.test(timeout_time=900_000, timeout_unit="step")
async def a_new_model_loads_and_then_learns(dut):
    core = await Core(dut).start()
    await core.hold()
    await core.bus.write_dword(KEY, 0)
    await core.bus.write_dword(HOLD, 0)
    checking = cocotb.start_soon(core.check("second"))
    await ClockCycles(dut.aclk, 300)
    assert await core.bus.read_dword(RESULTS) == 0, "a half-loaded model classified"
    await core.hold()
    for address, word in core.vectors["writes"].tolist():
        await core.bus.write_dword(POINTER, address)
        await core.bus.write_dword(DATA, word)
    await core.bus.write_dword(HOLD, 0)
    await checking

    lessons = zip(core.vectors["samples"], core.vectors["lessons"].tolist(), strict=True)
    sent = [AxiStreamFrame(row.tobytes(), tuser=max(2 * n + 1, 0)) for row, n in lessons]
    found = await core.classify(sent)
    assert [word & 0x7FFF_FFFF for word, _ in found] == core.vectors["taught"].tolist()
    await core.hold()
    assert await core.bus.read_dword(STATUS) == 7
    for address, word in core.vectors["learnt"].tolist():
        await core.bus.write_dword(POINTER, address)
        assert await core.bus.read_dword(DATA) == word
