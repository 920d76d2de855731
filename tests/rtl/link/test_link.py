"""The real driver against the board's design, through its UART pins."""

import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest

from tests.boards import BOARD, golden, replies_to, slow_plan, virtual_device
from tests.cases import (
    OTHER_KINDS,
    geometry,
    inputs_for,
    random_design_of,
    random_inputs,
    random_model,
    with_extras,
    with_spares,
)
from thermohd import Device, ThermoHDError
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.spec.protocol import Command, Status, decode_packet, encode_packet, request
from thermohd.rtl.spec.registers import Region, Register
from thermohd.rtl.spec.transfers import FLASH_OFFSET, flash_contents
from thermohd.sim.compiled.virtual_board import VirtualBoard

DESIGN = Design(geometry(features=10), Folding(input_lanes=4, steps=1, lanes=2))
MODEL = random_model(np.random.default_rng(1), DESIGN.geometry)
HASH = MemoryImage.of(MODEL, DESIGN).model


@pytest.fixture
def device():
    with virtual_device(DESIGN, MODEL) as device:
        yield device


def test_a_packet_has_the_published_crc_and_escapes():
    assert encode_packet(b"123456789") == b"\x7e123456789\x26\x39\xf4\xcb\x7e"
    crc = zlib.crc32(b"\x7e\x7d\x5e").to_bytes(4, "little")
    assert encode_packet(b"\x7e\x7d\x5e") == b"\x7e\x7d\x5e\x7d\x5d\x5e" + crc + b"\x7e"
    assert (
        decode_packet(encode_packet(bytes(range(256)) + b"\x7d\x5e")[1:-1])
        == bytes(range(256)) + b"\x7d\x5e"
    )


def test_a_request_built_by_hand_from_the_manual_is_answered(device, rng):
    sample = random_inputs(rng, 3, 10)[2:]
    header = struct.pack("<BH3xI", 4, 0x7E7D, HASH)
    (reply,) = replies_to(device.port, encode_packet(header + sample.tobytes() + bytes(2)))
    (label,), (margin,), (unsure,) = golden(MODEL, sample)
    assert struct.unpack("<BHI", reply) == (0, 0x7E7D, label | margin << 10 | unsure << 31)


def test_the_board_reports_its_design_and_status(device):
    assert (device.plan.design, device.plan.clock_mhz) == (DESIGN, 16)
    assert device.status() == {
        "model": HASH, "changed": False, "results": 0, "unsure": 0, "damaged": 0
    }  # fmt: skip


def test_samples_are_sent_without_waiting_for_replies_and_are_counted(device, rng, monkeypatch):
    inputs = random_inputs(rng, 600, 10)
    inputs[2], inputs[3] = 0x7E, 0x7D
    read, waits = device.port.read, []
    monkeypatch.setattr(
        device.port, "read", lambda n: waits.append(n > device.port.in_waiting) or read(n)
    )
    found = device.classify(inputs)
    assert golden(MODEL, inputs) == tuple(part.tolist() for part in vars(found).values())
    # The driver waits only for the last replies to each batch of requests.
    assert device.session.repeats == 0 and sum(waits) < 3 * 30
    assert (device.status()["results"], device.status()["unsure"]) == (600, found.unsure.sum())


@pytest.mark.parametrize(("stored", "count"), [(1, 2), (3, 2), (3, 100), (16, 341)])
def test_replay_runs_at_the_planned_rate(device, rng, stored, count):
    inputs = random_inputs(rng, stored + 2, 10)[2:]
    words, (_, one) = device.classify(inputs).words, device.replay(inputs, 1)
    cycles = one + (count - 1) * device.plan.cycles_per_sample
    assert device.replay(inputs, count) == (np.resize(words, count).sum() % 2**32, cycles)


@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_every_encoder_takes_a_new_model(kind):
    rng = np.random.default_rng(5)
    design = random_design_of(kind, rng)
    first, second = (random_model(rng, design.geometry) for _ in range(2))
    inputs = inputs_for(rng, 8, design.geometry.encoder)
    with virtual_device(design, first) as device:
        for model in (first, second):
            assert device.load(model) == 0
            assert device.classify(inputs).margins.tolist() == golden(model, inputs)[1]
            assert (device.read().class_levels == model.class_levels).all()
        assert device.session.repeats == 0


def test_an_encoder_without_a_key_has_no_key_register(rng, monkeypatch):
    design = random_design_of("stored", rng)
    monkeypatch.setattr(type(design.geometry.encoder), "has_key", False)
    model = random_model(rng, design.geometry)
    inputs = inputs_for(rng, 4, design.geometry.encoder)
    assert Register.KEY not in MemoryImage.of(model, design).registers
    with virtual_device(design, random_model(rng, design.geometry)) as device:
        replies_to(device.port, request(Command.WRITE, Register.KEY, 5))
        assert replies_to(device.port, request(Command.READ, Register.KEY, 0)) == [bytes(7)]
        assert device.load(model) == 0
        assert device.classify(inputs).margins.tolist() == golden(model, inputs)[1]


def test_a_model_with_fewer_classes_loads_and_another_shape_is_refused(rng):
    design, inputs = with_spares(DESIGN, 2), random_inputs(rng, 20, 10)
    with virtual_device(design, random_model(rng, design.geometry)) as device:
        device.load(MODEL)
        assert device.predict(inputs).tolist() == MODEL.predict(inputs).tolist()
        for shape, message in (
            (geometry(features=11, dim=64), "it has features 11, not 10; it has dim 64, not 70"),
            (geometry(features=10, classes=6), "it has 6 classes, and there is room for 5"),
            (geometry("gaussian", features=10, bits=2), "encoder gaussian, not hadamard.*bits 2"),
        ):
            with pytest.raises(ThermoHDError, match=message):
                device.load(random_model(rng, shape))
        assert device.predict(inputs).tolist() == MODEL.predict(inputs).tolist()


def test_a_load_cut_short_anywhere_leaves_one_whole_model_or_none(device, rng, monkeypatch):
    other, sample = random_model(rng, DESIGN.geometry), random_inputs(rng, 3, 10)[2:]
    write, outcomes = device.port.write, []
    while not outcomes or outcomes[-1] != "new":
        device.port.power_cycle()
        # Each round lets one more write through before `next` raises and cuts the load short.
        budget = iter(range(len(outcomes)))
        monkeypatch.setattr(device.port, "write", lambda d, b=budget: write(d) + 0 * next(b))
        with pytest.raises((StopIteration, RuntimeError)):
            device.load(other)
        monkeypatch.undo()
        fresh = Device(device.port, BOARD)
        for outcome, model in (("old", MODEL), ("new", other), ("none", None)):
            if model is None:
                (reply,) = replies_to(device.port, request(Command.CLASSIFY, 0, 0, bytes(12)))
                assert reply[0] == Status.NO_MODEL
            elif fresh.attach(model):
                assert fresh.classify(sample).margins.tolist() == golden(model, sample)[1]
            else:
                continue
            outcomes.append(outcome)
            break
    assert outcomes.count("none") >= 8 and outcomes[0] == "old"


def test_a_restart_is_noticed(device, rng):
    device.load(random_model(rng, DESIGN.geometry))
    device.port.power_cycle()
    with pytest.raises(ThermoHDError, match="holds another model"):
        device.classify(random_inputs(rng, 2, 10))


def test_a_corrupted_memory_is_found_and_repaired(device, rng):
    word = int(MemoryImage.of(MODEL, DESIGN).words["classes"][7, 0])
    for address, value in (
        (Region.CLASSES + 7, word ^ 4),
        (Register.KEY, 0),
        (Register.MODEL, HASH),
    ):
        replies_to(device.port, request(Command.WRITE, address, value))
    assert (device.check(), device.load(MODEL), device.check()) == (2, 2, 0)


@pytest.mark.parametrize(
    ("line", "status"),
    [
        (request(Command.CLASSIFY, 0, HASH, bytes(11)), Status.BAD_LENGTH),
        (request(Command.CLASSIFY, 0, HASH, bytes(13)), Status.BAD_LENGTH),
        (request(Command.CLASSIFY, 0, HASH, bytes(24)), Status.BAD_LENGTH),
        (request(Command.CLASSIFY, 0, HASH), Status.BAD_LENGTH),
        (request(Command.CLASSIFY, 0, HASH ^ 1 << 31, bytes(12)), Status.OTHER_MODEL),
        (request(Command.REPLAY, 0, HASH, bytes(12)), Status.BAD_LENGTH),
        (request(Command.REPLAY, 1, HASH, bytes(4 * 513)), Status.BAD_LENGTH),
        (request(Command.WRITE, 0, 0, b"x"), Status.BAD_LENGTH),
        (request(Command.LOAD, Region.CLASSES, 0, bytes(8)), Status.SEQUENCE_ERROR),
        (request(Command.WRITE, Register.MODEL, 5), Status.OK),
        (request(Command.LEARN, 0, HASH, bytes(12)), Status.BAD_COMMAND),
        (request(77), Status.BAD_COMMAND),
        (encode_packet(b"\x01\x09"), None),
        (request(Command.READ)[:-1] + b"\x7d\x7e", None),
        (request(Command.CLASSIFY, 0, HASH, bytes(12))[:-8], None),
    ],
    ids=range(15),
)
def test_a_bad_request_changes_nothing_and_the_next_is_served(device, line, status, rng):
    expected = [] if status is None else [status]
    assert [reply[0] for reply in replies_to(device.port, line)] == expected
    inputs = random_inputs(rng, 3, 10)
    assert device.classify(inputs).margins.tolist() == golden(MODEL, inputs)[1]
    assert (device.session.repeats, device.status()["results"], device.check()) == (0, 3, 0)


def test_no_damaged_write_takes_effect(device):
    line = request(Command.WRITE)
    for n in range(1, len(line) - 1):
        for damaged in (line[:n] + line[n + 1 :], line[:n] + bytes([line[n] ^ 4]) + line[n + 1 :]):
            assert replies_to(device.port, damaged) == []
    assert (device.status()["model"], device.status()["damaged"]) == (HASH, 2 * (len(line) - 2))


def test_a_request_that_arrives_during_a_replay_is_ignored(device):
    line = request(Command.REPLAY, 100, HASH, bytes(12), 9) + request(Command.WRITE, tag=10)
    assert [reply[:3] for reply in replies_to(device.port, line)] == [b"\0\x09\0"]
    assert device.status()["model"] == HASH


def test_a_sample_larger_than_the_replay_buffer_is_timed_on_repeated_beats(rng):
    shape = geometry("framed", shape=(48, 56, 1), frame=64, blocks=2, points=4, shift=2)
    design = Design(shape, Folding(input_lanes=4, steps=1, lanes=2))
    model = random_model(rng, shape)
    with virtual_device(design, model) as device:
        stored = device.replay_samples(random_inputs(rng, 4, 48 * 56)[2:])
        (_, one), (total, three) = (device.replay(stored, count) for count in (1, 3))
        assert total == 3 * device.classify(stored).words[0] % 2**32
        assert three - one == 2 * device.plan.cycles_per_sample


def test_a_model_in_spram_comes_from_the_flash_unless_that_is_damaged(rng):
    folding = Folding(input_lanes=4, steps=1, lanes=2)
    design = with_extras(Design(geometry(dim=700, classes=18), folding), "classes")
    model, inputs = random_model(rng, design.geometry), random_inputs(rng, 4, 21)
    with virtual_device(design, model) as device:
        assert device.classify(inputs).margins.tolist() == golden(model, inputs)[1]
        assert device.status()["damaged"] == 0

    image = MemoryImage.of(model, design)
    good = flash_contents(b"", image)
    at = (FLASH_OFFSET + len(good)) // 2
    for flash in (b"", good[:-3], good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :]):
        with Device(VirtualBoard(slow_plan(design), image, flash), BOARD) as device:
            assert device.status()["model"] == 0
            device.load(replace(model, unsure_below=9))
            assert device.classify(inputs).margins.tolist() == golden(model, inputs)[1]
