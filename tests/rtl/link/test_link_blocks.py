"""The link's blocks one at a time, at the limits of their timing, which a UART never reaches."""

import struct
import zlib
from itertools import pairwise

import numpy as np
import pytest
from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.sim import Simulator

from tests.cases import geometry
from thermohd.rtl.core.readout import read_multiplexer
from thermohd.rtl.lib.counting import last_of
from thermohd.rtl.lib.uart import Receiver, Transmitter
from thermohd.rtl.link.controller import LinkController
from thermohd.rtl.link.hdlc import Deframer, Framer
from thermohd.rtl.link.packer import Packer
from thermohd.rtl.link.replay import ReplayBuffer
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.protocol import Command, Status, decode_packet, encode_packet, request

#: The least spacing of bytes that a host link may have.
BYTE_CYCLES = 16
HASH = 0x7E7D_1234


def run(block, bench, *monitors):
    """Simulate `block` until `bench` returns."""
    simulator = Simulator(block)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    for monitor in monitors:
        simulator.add_testbench(monitor, background=True)
    simulator.run()


async def pulse(ctx, signal, cycles=1):
    """Raise `signal` for the first of `cycles` cycles."""
    ctx.set(signal, 1)
    await ctx.tick()
    ctx.set(signal, 0)
    for _ in range(cycles - 1):
        await ctx.tick()


async def send(ctx, port, line, spacing=BYTE_CYCLES):
    for byte in line:
        ctx.set(port.payload, byte)
        await pulse(ctx, port.valid, spacing)


def receiver_of(port, found, rng, readiness):
    """Return a testbench that takes from `port` in a share of the cycles, and fills `found`."""

    async def monitor(ctx):
        while True:
            ctx.set(port.ready, ready := bool(rng.random() < readiness))
            if ready and ctx.get(port.valid):
                found.append(ctx.get(port.payload))
            await ctx.tick()

    return monitor


@pytest.mark.parametrize("period", [1, 2, 3, 8, 16, 17, 33, 155])
def test_a_period_ends_after_its_steps_and_starts_again_when_cleared(period, rng):
    m, step, clear = Module(), Signal(), Signal()
    m.d.sync += Signal().eq(0)
    final = last_of(m, period, step, clear=clear, name="count")

    async def bench(ctx):
        count = 0
        for stepping, clearing in rng.random((1500, 2)) < (0.7, 0.2 / period):
            assert ctx.get(final) == (count == period - 1)
            ctx.set(step, int(stepping))
            ctx.set(clear, int(clearing))
            await ctx.tick()
            count = 0 if clearing else (count + stepping) % period

    run(m, bench)


@pytest.mark.parametrize("words", [1, 2, 7, 33, 161])
def test_the_read_multiplexer_gives_each_word_on_time_and_otherwise_zero(words, rng):
    m, index = Module(), Signal(range(words + 1))
    values = [Signal(int(width)) for width in rng.choice([1, 5, 12, 31, 32], words)]
    word, cycles = read_multiplexer(m, [(index == n, value) for n, value in enumerate(values)])

    async def bench(ctx):
        expected = [int(rng.integers(1 << len(value))) for value in values]
        for value, number in zip(values, expected, strict=True):
            ctx.set(value, number)
        for n in rng.permutation(words + 1).tolist():
            ctx.set(index, n)
            await ctx.tick().repeat(1 + cycles)
            assert ctx.get(word) == [*expected, 0][n]

    run(m, bench)


def line_levels(bits, cycles):
    """Return the level of a serial line in each cycle, for a string of bits."""
    return [int(bit) for bit in bits.replace(" ", "") for _ in range(cycles)]


@pytest.mark.parametrize("divisor", [8, 9, 16, 17, 54])
def test_the_transmitter_gives_each_bit_its_cycles(divisor):
    block, levels = Transmitter(divisor), []

    async def bench(ctx):
        for byte in (0x00, 0xFF, 0x35):
            ctx.set(block.i.payload, byte)
            assert ctx.get(block.i.ready)
            await pulse(ctx, block.i.valid)
            for _ in range(10 * divisor):
                levels.append(ctx.get(block.pin))
                await ctx.tick()

    run(block, bench)
    assert levels == line_levels("0 00000000 1  0 11111111 1  0 10101100 1", divisor)


@pytest.mark.parametrize(("divisor", "cycles"), [(8, 8), (9, 9), (17, 17), (54, 52), (54, 56)])
def test_the_receiver_drops_a_glitch_and_a_byte_with_no_stop_bit(divisor, cycles):
    block, found = Receiver(divisor), []
    levels = [1, 0, 0, *line_levels("1  0 00000000 1  0 10101100 1", cycles)]
    # The low stop bit ends soon after its middle, so that it is not taken for a start bit.
    levels += line_levels("0 11110000", divisor) + [0] * (3 * divisor // 4)
    levels += line_levels("11  0 11111111 1  1", cycles)

    async def bench(ctx):
        for level in levels:
            ctx.set(block.pin, level)
            await ctx.tick()
            if ctx.get(block.o.valid):
                found.append(ctx.get(block.o.payload))

    run(block, bench)
    assert found == [0x00, 0x35, 0xFF]


@pytest.mark.parametrize(("gap", "readiness"), [(1, 1), (1, 0.05), (40, 1), (40, 0.3)])
def test_the_framer_escapes_the_contents_and_the_crc(gap, readiness, rng):
    block, line = Framer(), []
    candidates = (bytes([n]) for n in range(256))
    reserved_crcs = [c for c in candidates if {0x7D, 0x7E} & {*struct.pack("<I", zlib.crc32(c))}]
    packets = [b"123456789", b"\x7e\x7d\x7c\x7f\x5e", *reserved_crcs]

    async def bench(ctx):
        for packet in packets:
            for n, byte in enumerate(packet, 1):
                await ctx.tick().repeat(int(rng.integers(1, gap + 1)))
                ctx.set(block.i.payload, {"data": [byte], "last": n == len(packet)})
                ctx.set(block.i.valid, 1)
                await ctx.tick().until(block.i.ready)
                ctx.set(block.i.valid, 0)
        await ctx.tick().repeat(1000)

    run(block, bench, receiver_of(block.o, line, rng, readiness))
    assert bytes(line).startswith(b"\x7e123456789\x26\x39\xf4\xcb\x7e") and len(reserved_crcs) > 3
    assert bytes(line) == b"".join(map(encode_packet, packets))


def test_the_deframer_keeps_the_crc_back_and_ignores_a_packet_no_longer_than_one():
    block, found = Deframer(), []
    good = [b"\x7e", bytes(range(0x70, 0x90))]
    line = encode_packet(good[0]) + b"abcd\x7e" + encode_packet(good[1]) + b"abcde\x7e"

    async def monitor(ctx):
        o = block.o
        async for _, _, valid, byte, *ends in ctx.tick().sample(
            o.valid, o.payload, o.intact, o.damaged
        ):
            found.extend([byte] * valid + ["intact"] * ends[0] + ["damaged"] * ends[1])

    async def bench(ctx):
        await send(ctx, block.i, line)

    run(block, bench, monitor)
    assert found == [*good[0], "intact", *good[1], "intact", ord("a"), "damaged"]


def exchange(requests, rng, model=0):
    """Play `requests` to a controller with a memory on its bus, and a core that takes any sample.

    Returns the replies, the writes, and the bytes that went to the data path.
    """
    block, line, writes, payload = LinkController(learn=False), [], [], []
    bus, path = block.bus, block.classifier

    async def memory(ctx):
        while True:
            await ctx.tick().until(bus.valid)
            await ctx.tick().repeat(2)
            access = ctx.get(bus.payload)
            if access.write:
                writes.append((access.address, access.word))
            ctx.set(block.core_word, 0 if access.write else dict(writes).get(access.address, 0))
            await pulse(ctx, bus.ready)
            ctx.set(block.core_word, 0)

    async def data_path(ctx):
        async for _, _, valid, byte in ctx.tick().sample(path.byte.valid, path.byte.payload):
            payload.extend([byte] * valid)

    async def bench(ctx):
        for signal, value in ((path.granted, 1), (path.length_valid, 1), (path.model, model)):
            ctx.set(signal, value)
        ctx.set(path.loaded, model != 0)
        await send(ctx, block.i, b"".join(requests))
        await ctx.tick().repeat(800)

    run(block, bench, memory, data_path, receiver_of(block.o, line, rng, 0.8))
    return [decode_packet(body) for body in bytes(line).split(b"\x7e") if body], writes, payload


def test_a_load_wraps_in_its_block_and_never_writes_its_crc(rng):
    words = [0x7E7D_7E7D, 0, 0xFFFF_FFFF, 0x1234_5678, 7]
    replies, writes, _ = exchange(
        [
            request(Command.WRITE, 0x20, 0xCAFE_F00D, tag=1),
            request(Command.LOAD, 0x80_01FE, payload=struct.pack("<5I", *words), tag=2),
            request(Command.LOAD, 0x80_0300, tag=3),
            request(Command.READ, 0x80_0100, 0x80_0102, tag=4),
        ],
        rng,
    )
    addresses = [0x80_01FE, 0x80_01FF, 0x80_0100, 0x80_0101, 0x80_0102]
    assert writes == [(0x20, 0xCAFE_F00D), *zip(addresses, words, strict=True)]
    plain = [struct.pack("<BHI", 0, tag, 0) for tag in (1, 2, 3)]
    assert replies == [*plain, struct.pack("<BH3I", 0, 4, *words[2:])]


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 16, 17])
def test_only_a_load_of_whole_words_may_have_a_payload(size, rng):
    commands = [
        (Command.WRITE, 0),
        (Command.LOAD, size),
        (Command.WRITE, size),
        (Command.READ, size),
    ]
    lines = [request(command, 0x80_0000, 0, bytes(length)) for command, length in commands]
    replies, _, _ = exchange(lines, rng)
    load = Status.BAD_LENGTH if size % 4 else Status.OK
    assert [reply[0] for reply in replies] == [0, load, Status.BAD_LENGTH, Status.BAD_LENGTH]


def test_a_sample_is_passed_on_only_if_every_bit_of_the_hash_is_right(rng):
    hashes = [HASH ^ 1 << bit for bit in range(32)]
    lines = [request(Command.CLASSIFY, 0, word, b"\x7dsample\x7e") for word in (*hashes, HASH)]
    replies, _, payload = exchange(lines, rng, HASH)
    assert [reply[0] for reply in replies] == [Status.OTHER_MODEL] * 32 + [Status.OK]
    assert bytes(payload) == b"\x7dsample\x7e"


def feeder(lanes, beats):
    """Return a module with a packer and a replay buffer that are joined as in `System`."""
    design = Design(geometry(features=lanes * beats), Folding(input_lanes=lanes, steps=1, lanes=2))
    m = Module()
    m.submodules.packer = packer = Packer(design)
    m.submodules.replay = replay = ReplayBuffer(design, "ice40")
    wiring.connect(m, packer.stored, replay.i)
    wiring.connect(m, replay.o, packer.replayed)
    m.d.comb += replay.clear.eq(~packer.storing)
    return m, packer, replay


def as_bytes(beats):
    return bytes(value % 256 for beat in beats for value in beat.data)


@pytest.mark.parametrize(("lanes", "beats"), [(1, 1), (3, 2), (6, 5), (12, 3), (32, 1)])
@pytest.mark.parametrize("readiness", [1, 0.7])
def test_the_packer_holds_the_last_beat_and_ends_a_sample_of_any_length(
    lanes, beats, readiness, rng
):
    (m, packer, _), found = feeder(lanes, beats), []

    async def bench(ctx):
        for size in lanes * beats + np.array([0, -1, 0, 1, 0]):
            sample, right = rng.bytes(size), size == lanes * beats
            await send(ctx, packer.i, sample)
            assert ctx.get(packer.length_valid) == right and not any(beat.last for beat in found)
            await pulse(ctx, packer.end, BYTE_CYCLES)
            assert [beat.last for beat in found] == [0] * (beats - 1) + [1]
            assert as_bytes(found) == sample or not right
            found.clear()

    run(m, bench, receiver_of(packer.o, found, rng, readiness))


@pytest.mark.parametrize("readiness", [1, 0.4])
@pytest.mark.parametrize(
    ("lanes", "beats", "stored"), [(1, 1, 1), (3, 1, 2), (6, 2, 3), (12, 20, 7), (1, 3, 256)]
)
def test_a_replay_feeds_its_count_of_samples_with_no_gap(lanes, beats, stored, readiness, rng):
    (m, packer, replay), found, cycles = feeder(lanes, beats), [], []
    m.submodules.link = link = LinkController(learn=False)
    path = link.classifier
    m.d.comb += [
        packer.i.payload.eq(path.byte.payload),
        packer.i.valid.eq(path.byte.valid),
        packer.end.eq(path.end),
        packer.storing.eq(path.storing),
        replay.start.eq(path.start),
        replay.last.eq(packer.at_last_beat & path.last_sample),
        path.sample_played.eq(packer.sample_played),
        path.length_valid.eq(packer.length_valid & ~replay.overflowed),
        path.busy.eq(replay.busy | packer.o.valid),
        path.model.eq(HASH),
        *(signal.eq(1) for signal in (path.granted, path.loaded, link.o.ready)),
    ]

    async def note_cycles(ctx):
        async for _, _, valid in ctx.tick().sample(packer.o.valid):
            cycles.append(valid)

    async def bench(ctx):
        for count in (1, 2, 3, 4, 5, 6, 259 // beats) if stored < 256 else (100,):
            data = rng.bytes(lanes * stored)
            await send(ctx, link.i, request(Command.REPLAY, count, HASH, data))
            await ctx.tick().until(~path.busy)
            await ctx.tick().repeat(10)
            assert as_bytes(found) == (data * count * beats)[: count * beats * lanes]
            assert [beat.last for beat in found] == ([0] * (beats - 1) + [1]) * count
            assert sum(now > before for before, now in pairwise(cycles)) == 1
            found.clear()
            cycles.clear()

    run(m, bench, receiver_of(packer.o, found, rng, readiness), note_cycles)
