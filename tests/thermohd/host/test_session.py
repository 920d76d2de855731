"""Both ends of the link under faults, and the driver on a real serial device."""

import os
import select
import threading
from itertools import cycle

import numpy as np
import pytest

import thermohd
from tests.boards import BOARD, NoisyLine, golden, replies_to, virtual_device
from tests.cases import geometry, random_inputs, random_model, with_extras
from thermohd import Device, ThermoHDError
from thermohd.golden.model import online
from thermohd.host import serial_port, session
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.protocol import Command, encode_packet, request

DESIGN = with_extras(
    Design(geometry(features=10, dim=24), Folding(input_lanes=4, steps=1, lanes=2)), learn=True
)
MODEL = random_model(np.random.default_rng(1), DESIGN.geometry)


def test_ten_thousand_faults_give_no_wrong_answer_and_no_hang(rng):
    with virtual_device(DESIGN, MODEL) as clean:
        line = NoisyLine(clean.port, rng, gap=150)
        lessons = 0
        while line.faults < 10_000:
            line.gap = 3000  # A block of a model is a kilobyte.
            device, model = Device(line, BOARD), random_model(rng, DESIGN.geometry)
            device.load(model, discard=True)
            line.gap, inputs, labels = 150, random_inputs(rng, 1500, 10), rng.integers(3, size=100)
            found = device.classify(inputs)
            assert tuple(part.tolist() for part in vars(found).values()) == golden(model, inputs)

            learner, found = online.Learner(model, 3), device.learn(inputs[:100], labels)
            answered = found.classes >= 0
            assert (found.margins == learner.learn(inputs[:100], labels)[1])[answered].all()
            line.gap, lessons = 3000, lessons + 100
            assert (online.state_of(device.read(), 3) == learner.state).all()
            assert device.status()["lessons"] == lessons and device.session.repeats > 100


def test_noise_alone_leaves_the_board_as_it_was(rng):
    with virtual_device(DESIGN, MODEL) as device:
        noise = rng.choice([*range(256), *[0x7E] * 8, *[0x7D] * 4, *range(1, 7)], 100_000)
        device.port.write(noise.astype(np.uint8).tobytes())
        inputs = random_inputs(rng, 5, 10)
        assert device.classify(inputs).margins.tolist() == golden(MODEL, inputs)[1]
        assert device.check() == 0


@pytest.mark.parametrize(("flushed", "replies"), [(False, 0), (True, 1)])
def test_a_virtual_port_that_is_reconfigured_during_a_write_loses_it(flushed, replies):
    with virtual_device(DESIGN, MODEL) as device:
        device.port.write(request(Command.READ))
        if flushed:
            device.port.flush()
        device.port.timeout = 0.1
        assert len(replies_to(device.port, b"")) == replies


def test_the_driver_never_reconfigures_a_port_in_use(rng, monkeypatch):
    with virtual_device(DESIGN, MODEL) as device:
        monkeypatch.setattr(device.port, "_reconfigure_port", lambda: pytest.fail("reconfigured"))
        again = Device(device.port, BOARD)
        again.load(random_model(rng, DESIGN.geometry))
        assert (again.check(), again.session.repeats) == (0, 0)


@pytest.mark.parametrize(("work", "seconds"), [(0, 0.12), (50_000, 1.12)])
def test_a_silent_board_is_given_a_tenth_of_a_second_and_twice_the_time_on_the_line(work, seconds):
    port, waits = OtherDevice(b""), []
    port.read = lambda size: waits.append(size * port.timeout) or b""
    assert session.Session(port).attempt([session.Request(Command.READ, work=work)]) == [None]
    assert sum(waits) == pytest.approx(seconds)


class OtherDevice:
    """Another device on the port. It repeats `talk` for ever, or echoes if `talk` is None."""

    baudrate, timeout = 1_000_000, None

    def __init__(self, talk):
        self._talk, self._echo = talk and cycle(talk), b""
        self._echoes = talk is None

    def write(self, data):
        self._echo += data * self._echoes

    @property
    def in_waiting(self):
        return 50 if self._talk else len(self._echo)

    def read(self, size):
        data, self._echo = self._echo[:size], self._echo[size:]
        return bytes(next(self._talk) for _ in range(size)) if self._talk else data


@pytest.mark.parametrize(
    "talk",
    [
        b"",
        None,
        b"\x7e",
        b"$GPGGA,1234\r\n",
        encode_packet(bytes(7)),
        encode_packet(b"\0"),
        encode_packet(bytes(999)),
    ],
)
def test_the_driver_gives_up_on_another_device_on_the_port(talk):
    with pytest.raises(ThermoHDError, match="check the port"):
        Device(OtherDevice(talk), BOARD)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="there are no pseudo-terminals here")
def test_run_works_through_pyserial_and_a_pseudo_terminal(rng, monkeypatch):
    # A simulated board is slower than a real one.
    monkeypatch.setattr(serial_port, "_ADAPTER_SECONDS", 60)
    (near, far), done = os.openpty(), threading.Event()
    with virtual_device(DESIGN, MODEL) as virtual:

        def relay():
            virtual.port.timeout = 0.002
            while not done.is_set():
                if select.select([near], [], [], 0.002)[0]:
                    virtual.port.write(os.read(near, 4096))
                os.write(near, virtual.port.read(4096))

        thread = threading.Thread(target=relay)
        thread.start()
        try:
            other, x = random_model(rng, DESIGN.geometry), random_inputs(rng, 50, 10)
            result = thermohd.run(other, (x, other.predict(x)), board=BOARD, port=os.ttyname(far))
        finally:
            done.set()
            thread.join()
    assert (result.mismatches, result.accuracy) == (0, 1)
    assert result.cycles_per_sample == virtual.plan.cycles_per_sample
